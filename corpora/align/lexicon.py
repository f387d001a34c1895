"""English pronunciations for the aligner: from dictionaries, or built from a word's stem."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from ...runtime import StrPath
from ..text import fold, fold_word, read_text

Pronunciation = tuple[str, ...]

_VOWELS = "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"
_CONSONANTS = "B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH"
_PHONES = {*_CONSONANTS.split(), *(vowel + stress for vowel in _VOWELS.split() for stress in ("", *"012"))}
_SIBILANTS = {"S", "Z", "SH", "ZH", "CH", "JH"}
_VOICELESS = {"P", "T", "K", "F", "TH", "S", "SH", "CH"}

_PREFIXES = {"mis": "M IH S", "dis": "D IH S", "un": "AH N", "non": "N AA N", "pre": "P R IY", "re": "R IY"}
# The sound of an ending marked None depends on the stem's last phone.
_SUFFIXES = {
    **dict.fromkeys(["'s", "s'", "s", "es", "ed", "'d"]),
    **{"ing": "IH NG", "in'": "IH N", "er": "ER", "est": "AH S T", "ly": "L IY", "ness": "N AH S"},
    **{"ment": "M AH N T", "ful": "F AH L", "less": "L AH S"},
}
_NOT_WORDS = re.compile(r"\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}|--+|\.\.+|[—–…/]|[,;!?](?!\d)")
_MOST_AFFIXES = 3
_LONGEST_WORD = 60


def _headword(entry: str) -> str:
    return re.sub(r"\(\d+\)$", "", fold(entry)).replace("’", "'")


def read_dictionary(path: StrPath) -> dict[str, list[Pronunciation]]:
    """Read lines of a word and its ARPAbet phones, as CMUdict and the Montreal Forced Aligner write them."""
    entries: dict[str, list[Pronunciation]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = re.findall(r'[^\s,;"]+', line.partition(" #")[0])
        if not fields or line.lstrip().startswith((";;;", "#", "sep=")):
            continue
        # Numbers after the word are probabilities.
        symbols = (field for field in fields[1:] if not re.fullmatch(r"[\d.]+", field))
        phones = tuple(symbol.upper() if symbol.isascii() else symbol for symbol in symbols)
        is_header = not entries and fold(fields[0]) in ("word", "words") and not _PHONES.issuperset(phones)
        if is_header or phones in (("SPN",), ("SIL",)):
            continue
        if not phones or not _PHONES.issuperset(phones):
            faults = (f"{phone[:20]!r} is not an ARPAbet phone" for phone in phones if phone not in _PHONES)
            wrong = next(faults, "no phones")
            raise ValueError(f"{path}: line {number}: {wrong}; write lines such as 'mistime M IH0 S T AY1 M'")
        known = entries.setdefault(_headword(fields[0]), [])
        known += [phones] if phones not in known[:100] else []
    if not entries:
        raise ValueError(f"{path}: the dictionary is empty")
    return entries


def _stems(word: str, suffix: str) -> Iterator[str]:
    """How the stem of `word` may be spelled on its own, likeliest first."""
    stem = word.removesuffix(suffix)
    if stem == word or len(stem) < 3:
        return
    if suffix[0] in "ei":
        closed = re.search("[^aeiou][aeiou][^aeiouwxy]$", stem)  # hoping is from hope, and hopping from hop
        yield from [stem + "e", stem] if closed else [stem, stem + "e"]
        yield from [stem[:-1]] if stem[-1] == stem[-2] else []
    else:
        yield stem
    if stem.endswith("i"):
        yield stem[:-1] + "y"


def _with_suffix(stem: Pronunciation, suffix: str) -> Pronunciation:
    last, sound = stem[-1], _SUFFIXES[suffix]
    if sound is None and suffix.endswith("d"):
        sound = "IH D" if last in ("T", "D") else "T" if last in _VOICELESS else "D"
    elif sound is None:
        sound = "IH Z" if last in _SIBILANTS else "S" if last in _VOICELESS else "Z"
    return _joined(stem, _affix(sound, stem))


def _affix(sound: str, stem: Pronunciation) -> Pronunciation:
    """An affix is unstressed, which is marked only if the stem marks stress."""
    marked = any(phone[-1].isdigit() for phone in stem)
    return tuple(phone + "0" if marked and phone + "0" in _PHONES else phone for phone in sound.split())


def _joined(first: Pronunciation, second: Pronunciation) -> Pronunciation:
    """A consonant that meets itself, as in misspell, is one segment: no boundary could be found in it."""
    return first + second[first[-1] == second[0] and second[0] in _CONSONANTS.split() :]


class Lexicon:
    """The pronunciations of words: the user's, or else the model's, or else built from a stem.

    Parameters
    ----------
    bundled : path
        The acoustic model's own dictionary.
    own : mapping
        The user's entries, from `read_dictionary`.
    """

    def __init__(self, bundled: StrPath, own: Mapping[str, list[Pronunciation]]) -> None:
        self._path, self._own = bundled, own

    @cached_property
    def _bundled(self) -> dict[str, str]:
        return dict(line.split(" ", 1) for line in Path(self._path).read_text("utf-8").splitlines())

    def listed(self, word: str) -> list[Pronunciation]:
        """The pronunciations that a dictionary gives."""
        if word in self._own:
            return self._own[word]
        entries = (self._bundled.get(entry) for entry in (word, *(f"{word}({n})" for n in range(2, 6))))
        return [tuple(entry.split()) for entry in entries if entry]

    def pronounce(self, word: str) -> list[Pronunciation]:
        """The pronunciations of a folded word, built with as few affixes as possible. Empty if unknown."""
        plain = "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
        built = (self._built(plain, affixes) for affixes in range(_MOST_AFFIXES + 1))
        return self.listed(word) or (next(filter(None, built), []) if len(word) <= _LONGEST_WORD else [])

    def _built(self, word: str, affixes: int) -> list[Pronunciation]:
        if not affixes:
            return self.listed(word)
        for suffix in _SUFFIXES:
            for stem in _stems(word, suffix):
                if found := self._built(stem, affixes - 1):
                    return [_with_suffix(each, suffix) for each in found]
        for prefix, sound in _PREFIXES.items():
            stem = word.removeprefix(prefix).lstrip("-")
            if word.startswith(prefix) and len(stem) >= 3 and (found := self._built(stem, affixes - 1)):
                return [_joined(_affix(sound, each), each) for each in found]
        return []

    def words(self, transcript: str) -> list[str]:
        """The words of a transcript, folded, without punctuation and without notes such as ``[laughs]``."""
        text = _NOT_WORDS.sub(" ", fold(transcript))
        words = []
        for typed in text.replace("‘", "'").split():
            word = fold_word(typed)
            if typed.count(".") > 1 and self.listed(word + "."):  # u.s.
                words.append(word + ".")
            elif self.pronounce(word):
                words.append(word)
            else:  # in single quotes, or a compound
                parts = (fold_word(part.strip("'*_")) for part in word.split("-"))
                words += [part for part in parts if part == "&" or any(map(str.isalnum, part))]
        return ["and" if word == "&" else word for word in words]
