"""The ways to say a number that is written in digits. The words come from Unicode's rules (CLDR)."""

import re
from functools import cache
from itertools import product
from typing import Any

from .grammar import Slot

_MOST_DIGITS = 15  # a longer number is read digit by digit
_WHOLE = r"[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+"
_AMOUNT = re.compile(
    rf"(?P<minus>[-−])?(?P<before>[$£€¥#])?(?P<whole>{_WHOLE})?(?:\.(?P<decimals>[0-9]+))?"
    r"(?P<scale>_thousand|_[mb]illion|_trillion|bn|k|m)?(?P<after>[$£€¥%¢°])?"
)
_UNITS = {
    "$": ["dollars", "dollar"],
    "£": ["pounds", "pound"],
    "€": ["euros", "euro"],
    "¥": ["yen"],
    "¢": ["cents", "cent"],
    "%": ["percent"],
    "°": ["degrees", "degree"],
}
_HUNDREDTHS = {"$": ["cents", "cent"], "£": ["pence", "p"], "€": ["cents", "cent"]}
_SCALES = {"k": ["thousand", "k"], "m": ["million", "meters", "m"], "bn": ["billion"]}


@cache
def _rules() -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language("en")


def _spell(number: int, rules: str = "numbering") -> str:
    text = _rules().format_number(number, ruleset_names=[f"spellout-{rules}"]).text
    return " ".join(re.findall("[a-z]+", text))


def _join(*parts: list[str]) -> list[str]:
    """Every way to say one part after another."""
    return [" ".join(filter(None, choice)) for choice in product(*parts)]


def _digit_by_digit(digits: str) -> list[str]:
    said = " ".join(_spell(int(digit)) for digit in digits)
    return list(dict.fromkeys([said, said.replace("zero", "oh")]))


def _pair(digits: str) -> list[str]:
    """The last two digits of a year, a room or a time: 05 is "oh five", and 00 "hundred"."""
    if digits == "00":
        return ["hundred"]
    return _digit_by_digit(digits)[1:] if digits[0] == "0" else [_spell(int(digits))]


def _quantity(digits: str, kind: str = "numbering") -> list[str]:
    """With and without "and", and with "a" for the "one" of "one hundred"."""
    said = [_spell(int(digits), kind), _spell(int(digits), f"{kind}-verbose")]
    return list(dict.fromkeys(said + [re.sub("^one ", "a ", each) for each in said]))


def _whole(written: str) -> list[str]:
    digits = written.replace(",", "")
    if len(digits) > _MOST_DIGITS:
        return _digit_by_digit(digits)
    said = _quantity(digits) + (["oh", "nought"] if digits == "0" else [])
    if len(digits) == 4 and digits[1] != "0":  # fifteen hundred and ten
        rest = _join(["", "and"], [_spell(int(digits[2:]))]) if int(digits[2:]) else [""]
        said += _join([_spell(int(digits[:2]))], ["hundred"], rest)
    if len(digits) in (3, 4) and digits == written:
        said += _join([_spell(int(digits[:-2]))], _pair(digits[-2:]))
    return said + (_digit_by_digit(digits) if digits == written else [])


def _amount(match: re.Match[str]) -> list[str]:
    whole, decimals, sign = match["whole"], match["decimals"], match["before"] or match["after"]
    number = _whole(whole) if whole else [""]
    if decimals:
        leading = [*number, ""] if whole == "0" else number
        as_pair = _pair(decimals) if len(decimals) == 2 else []
        number = _join(leading, ["point"], _digit_by_digit(decimals) + as_pair)
    scale = _SCALES.get(match["scale"], [match["scale"][1:]]) if match["scale"] else [""]
    units = _UNITS.get(sign, [""])
    said = _join(["number", ""] if sign == "#" else [""], number, scale, units)
    if sign in _HUNDREDTHS and decimals and len(decimals) == 2 and not match["scale"]:
        large, small = _whole(whole or "0"), [_spell(int(decimals))]
        if not int(decimals):
            said += _join(large, units)
        elif not (whole or "").strip("0"):
            said += _join(small, _HUNDREDTHS[sign])
        else:
            said += _join(large, units, ["", "and"], small, ["", *_HUNDREDTHS[sign]])
            said += _join(large, _pair(decimals))
    elif sign in _HUNDREDTHS and whole == "1" and not decimals:
        said += _join(["a"], scale, units)
    return _join(["minus", "negative", ""], said) if match["minus"] else said


def _plural(said: str) -> str:
    return re.sub("x$", "xe", re.sub("y$", "ie", said)) + "s"


def _time(hour: str, minute: str) -> list[str]:
    minutes = ["", "o'clock", "hundred"] if minute == "00" else _pair(minute)
    return _join([_spell(int(hour))], minutes)


def _fraction(above: str, below: str) -> list[str]:
    parts = {"2": ["half"], "4": ["quarter", "fourth"]}.get(below, [_spell(int(below), "ordinal")])
    if above == "1":
        said = _join(["one", "a", "and a"], parts) + parts
    else:
        said = _join(["", "and"], _quantity(above), [_plural(part) for part in parts])
    return said + _join(_quantity(above), ["", "over", "out of"], _quantity(below))


def _sayings(word: str) -> list[str]:
    if match := re.fullmatch(r"([0-9][0-9,]{0,14})(?:st|nd|rd|th)", word):
        return _quantity(match[1].replace(",", ""), "ordinal")
    if match := re.fullmatch(r"'?([0-9]{1,4})'?s", word):
        return [_plural(said) for said in _whole(match[1])]
    if match := re.fullmatch(r"([0-9]{1,2}):([0-9]{2})", word):
        return _time(*match.groups())
    if match := re.fullmatch(r"([0-9]{1,3})/([0-9]{1,3})", word):
        return _fraction(*match.groups())
    match = _AMOUNT.fullmatch(word)
    return _amount(match) if match and (match["whole"] or match["decimals"]) else []


def number_readings(word: str) -> Slot:
    """The readings of a folded word such as 1984, 21st, 80s, 2.5, $3.50, 12%, 9:30 or 3/4; else none."""
    return tuple(tuple(said.split()) for said in dict.fromkeys(_sayings(word)))
