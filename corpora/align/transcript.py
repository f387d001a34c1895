"""Turn a transcript, as people type one, into the words that may have been spoken."""

import re
from collections.abc import Iterator
from itertools import chain, islice, product

from ..text import fold, fold_word
from .grammar import NOTE, Slot, is_optional, vocabulary
from .lexicon import Lexicon, plain_apostrophes
from .numbers import number_readings

_PARENTHESES = r"\((?:[^()]|\([^()]*\))*\)"
_NAME = r"\*?[^\W_][\w.'#-]{0,30}"
_ASIDE = re.compile(
    r"(?P<note>\[(?:[^\[\]]|\[[^\[\]]*\])*\]|<<?[^<>]*>+|\{\{?[^{}]*\}+|【[^【】]*】|⟨[^⟨⟩]*⟩|〈[^〈〉]*〉)"
    r"|(?P<clipped>(?<![\w'])(?:[\w']+\([a-z]{1,3}\)[\w']*|\([a-z]{1,3}\)[\w']+))"  # (be)cause, friend(s)
    rf"|(?P<aside>{_PARENTHESES}|（[^（）]*）|(?<!\w)\*\*?[^\W\d][\w ]{{0,40}}\*+)"
    # Before a colon: a few words that start a line, or a name that starts a sentence.
    rf"|(?:^[ \t>-]{{0,8}}|(?<=[.?!] )(?=[A-Z]))(?P<speaker>{_NAME}(?: {_NAME}){{0,3}}) ?"
    r"(?:\([^()\n]{0,40}\)|\[[^\[\]\n]{0,40}\])?[:：](?![0-9])",
    re.MULTILINE,
)
# These are never offered to the aligner, since it might find them in the very noise that they describe.
_NOISE = re.compile(
    r"(laugh|chuckl|giggl|cough|sigh|sniff|sneez|breath|inhal|exhal|paus|nois|silenc|click|inaudibl|unclear"
    r"|unintelligibl|crosstalk|applaus)(e|s|es|ing|ter)?|h+|x+|[0-9]*[.:][0-9:]*s?"
)
_INITIAL = re.compile(r"[a-z]\.?|[a-z]+[0-9]+")  # of a speaker
_BREAK = re.compile(r"--+|\.\.+|[—…]|(?<![0-9])[/–]|/(?![0-9])|[;!?]|[,:](?![0-9])|(?<![0-9])[,:]")
_LONGEST_NOTE = 3  # words; a longer aside with an unknown word may well be speech, so the word is reported
_MOST_READINGS = 64
_MOST_ASIDES = 8  # in a row


def _usable(readings: Slot, lexicon: Lexicon) -> Slot:
    """The readings that can be pronounced, or else the first, so that its unknown words are reported."""
    return tuple(each for each in readings if all(map(lexicon.pronounce, each))) or readings[:1]


def _word(typed: str, lexicon: Lexicon) -> list[Slot]:
    word = fold_word(typed)
    if typed.count(".") > 1 and lexicon.listed(word + "."):  # u.s.
        return [((word + ".",),)]
    if lexicon.pronounce(word):
        return [((word,),)]
    if word == "&":
        return [(("and",),)]
    if readings := number_readings("." + word if re.match(r"\.[0-9]", typed) else word):
        return [_usable(readings, lexicon)]
    if span := re.fullmatch(r"([^-–]*[0-9])[-–]([$£€]?[0-9][^-–]*)", word):
        return [*_word(span[1], lexicon), (("to",), ()), *_word(span[2], lexicon)]
    # In single quotes, a compound, or letters joined to a number.
    parts = [part.strip("'*_") for part in re.split("[-–]", word)]
    if parts == [word] and re.search("[0-9]", word):
        parts = re.findall(r"[$£€]?[0-9]+(?:[.:][0-9]+)?%?|[^\W\d_]+", word)
    if parts != [word]:
        return [slot for part in parts if part for slot in _word(part, lexicon)]
    return [((word,),)] if any(map(str.isalnum, word)) else []


def _speech(text: str, lexicon: Lexicon) -> list[Slot]:
    text = re.sub(r"(?<=[0-9]) (?=[%$£€](?![0-9]))|(?<![0-9])(?<=[$£€]) (?=[0-9])", "", fold(text))
    text = re.sub(r"([$£€¥][0-9.,]+) (thousand|[mb]illion|trillion)\b", r"\1_\2", text)
    return [slot for typed in _BREAK.sub(" ", text).split() for slot in _word(typed, lexicon)]


def _perhaps_spoken(text: str, lexicon: Lexicon) -> list[Slot]:
    """Words that were all spoken, or are a note."""
    slots = _speech(re.sub(r"[()（）*]|\[[^\[\]]*\]", " ", text), lexicon)
    if not all(map(lexicon.pronounce, vocabulary(slots))):
        return slots if len(slots) > _LONGEST_NOTE else [NOTE]
    readings = (tuple(chain(*choice)) for choice in islice(product(*slots), _MOST_READINGS))
    return [tuple(dict.fromkeys([*readings, ()]))]


def _marked(match: re.Match[str], lexicon: Lexicon) -> list[Slot]:
    if clipped := match["clipped"]:
        forms = re.sub("[()]", "", clipped), re.sub(r"\(.*\)", "", clipped)
        return [_usable(tuple((fold(form),) for form in forms), lexicon)]
    text = match["aside"] or match["speaker"]
    never_spoken = _NOISE if match["aside"] else _INITIAL
    if not text or never_spoken.fullmatch(fold(text).strip("()（）* ")):
        return [NOTE]
    return _perhaps_spoken(text, lexicon)


def _slots(text: str, lexicon: Lexicon) -> Iterator[Slot]:
    done = 0
    for match in _ASIDE.finditer(text):
        yield from _speech(text[done : match.start()], lexicon)
        yield from _marked(match, lexicon)
        done = match.end()
    yield from _speech(text[done:], lexicon)


def read_slots(transcript: str, lexicon: Lexicon) -> list[Slot]:
    """A slot for each word, number and aside, folded and without punctuation. Empty if there is no word.

    What is in square, angle or curly brackets is a note. What is in parentheses, or before a colon, may be.
    """
    slots, in_a_row = [], 0
    for slot in _slots(plain_apostrophes(transcript), lexicon):
        if slot == NOTE and in_a_row:
            continue
        in_a_row = in_a_row + 1 if is_optional(slot) else 0
        if in_a_row <= _MOST_ASIDES:
            slots.append(slot)
    return slots if vocabulary(slots) else []
