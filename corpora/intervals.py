"""Choose tokens among the intervals of an annotation, and describe their context."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import isnan, nan
from typing import NamedTuple

from .text import fold_word, tidy
from .tiers import Tier, find_tier, matching_tiers, role_of, tier_error

_STRESS_DIGIT = re.compile(r"([A-Za-z]{2,3})([012])")
_ADJACENT = 0.001  # seconds; phones further apart have a pause between them


class Token(NamedTuple):
    """An interval that was chosen. A field is None if the annotation has no tier to tell it."""

    start: float
    end: float
    speaker: str | None
    label: str
    word: str | None = None
    phone: str | None = None
    phones: str | None = None
    stress: str | None = None
    previous_phone: str | None = None
    next_phone: str | None = None
    fault: str | None = None  # why it cannot be used


@dataclass(frozen=True)
class Wanted:
    """Which intervals are tokens: a `Selection` whose word list has been read."""

    tier: str
    match: str | None
    words: frozenset[str] | None  # folded
    phones: int | None

    def __post_init__(self) -> None:
        try:
            re.compile(self.match or "")
        except re.error as error:
            raise ValueError(f"--match {self.match!r} is not a regular expression: {error}") from None

    def matcher(self, any_case: bool) -> Callable[[str], object]:
        """The test of a label. Case is ignored in words, and counts in phone symbols."""
        return re.compile(tidy(self.match or ""), re.IGNORECASE if any_case else 0).search

    def lists(self, word: str) -> bool:
        """Whether the word list, if there is one, has `word`."""
        return self.words is None or fold_word(word) in self.words


_tidy = lru_cache(maxsize=2**16)(tidy)


@lru_cache(maxsize=2**12)
def phone_and_stress(label: str) -> tuple[str, str]:
    """Split ARPAbet's stress digit, or the IPA's stress mark, from a phone."""
    if match := _STRESS_DIGIT.fullmatch(label):
        return match[1], match[2]
    return (label[1:], "12"["ˈˌ".index(label[0])]) if label.startswith(("ˈ", "ˌ")) else (label, "")


class _Speech:
    """The intervals of a tier that are not silent, indexed by time."""

    def __init__(self, tier: Tier) -> None:
        spoken = tier.spoken()
        self.starts, self.ends = [each.start for each in spoken], [each.end for each in spoken]
        self.labels = [_tidy(each.label) for each in spoken]
        self.middles = [(each.start + each.end) / 2 for each in spoken]

    def inside(self, start: float, end: float) -> tuple[int, int]:
        """The range of those whose middle lies between two times."""
        return bisect_left(self.middles, start), bisect_left(self.middles, end)

    def label_at(self, time: float) -> str:
        n = bisect_right(self.starts, time) - 1
        return self.labels[n] if n >= 0 and time <= self.ends[n] else ""

    def neighbours(self, first: int, last: int) -> tuple[str, str]:
        """The labels on either side of a range, blank at a pause."""
        before = first > 0 and self.starts[first] - self.ends[first - 1] < _ADJACENT
        after = last < len(self.labels) and self.starts[last] - self.ends[last - 1] < _ADJACENT
        return self.labels[first - 1] if before else "", self.labels[last] if after else ""


def timed(tier: Tier) -> Tier:
    """Refuse a tier in which some labels have no times, since its neighbours and counts would be wrong."""
    if tier.untimed:
        raise ValueError(f"tier {tier.name!r} has labels with no times of their own; align them in ELAN")
    return tier


def _companion(tiers: Sequence[Tier], role: str, tier: Tier, needed: bool) -> _Speech | None:
    """The same speaker's tier of words or phones."""
    own = [each for each in tiers if (each.name or each.holds) and each.kind != "point"]
    try:
        return _Speech(timed(find_tier(own, role, tier.speaker)))
    except ValueError as error:
        if needed:
            raise ValueError(
                f"{error} (--{role} needs a tier of {role}, which --phone-tier can name)"
            ) from None
        return None


def _tokens(tiers: Sequence[Tier], tier: Tier, role: str, wanted: Wanted) -> Iterator[Token]:
    own, count = _Speech(replace(tier, holds=role)), wanted.phones
    words = own if role == "words" else _companion(tiers, "words", tier, needed=False)
    phones = own if role == "phones" else _companion(tiers, "phones", tier, needed=count is not None)
    matches, speaker = wanted.matcher(any_case=role == "words"), tier.speaker
    for n, (start, end, label) in enumerate(zip(own.starts, own.ends, own.labels, strict=True)):
        if not matches(label):
            continue
        word = label if words is own else words.label_at(own.middles[n]) if words else None
        if not wanted.lists(label if word is None else word):
            continue
        if phones is None:
            yield Token(start, end, speaker, label, word)
        elif phones is own:
            phone, stress = phone_and_stress(label)
            yield Token(start, end, speaker, label, word, phone, None, stress, *own.neighbours(n, n + 1))
        else:
            first, last = phones.inside(start, end)
            if count is not None:
                if last - first < count:
                    fault = f"{label!r} has {last - first} phones, fewer than {count}"
                    yield Token(start, end, speaker, label, word, fault=fault)
                    continue
                last = first + count
                start, end = phones.starts[first], phones.ends[last - 1]
            inner = phones.labels[first:last]
            stress = "".join([phone_and_stress(phone)[1] for phone in inner])
            sides = phones.neighbours(first, last) if inner else ("", "")
            yield Token(start, end, speaker, label, word, None, " ".join(inner), stress, *sides)


def select(tiers: Sequence[Tier], wanted: Wanted) -> list[Token]:
    """The tokens of the wanted tier, for every speaker who has such a tier."""
    by_speaker: dict[str | None, list[Tier]] = {None: []}
    for tier in tiers:
        by_speaker.setdefault(tier.speaker, []).append(tier)
    found, tokens = matching_tiers(tiers, wanted.tier), []
    if not found or len({tier.speaker for tier in found}) < len(found):
        raise tier_error(tiers, wanted.tier, found)
    for tier in found:
        if tier.kind == "point":
            raise ValueError(f"tier {tier.name!r} holds points; tokens need a tier of intervals")
        role = tier.role or role_of(wanted.tier)
        if role == "phones" and wanted.phones is not None:
            raise ValueError("--phones takes the first phones of a word; give a tier of words")
        company = by_speaker[tier.speaker] + (by_speaker[None] if tier.speaker else [])
        tokens += _tokens(company, tier, role, wanted)
        matches = wanted.matcher(any_case=role == "words")
        for label in map(tidy, tier.untimed):
            if matches(label) and (role != "words" or wanted.lists(label)):
                fault = f"{label[:40]!r} has no times of its own in tier {tier.name!r}; align it in ELAN"
                tokens.append(Token(nan, nan, tier.speaker, label, fault=fault))
    return tokens


class Within:
    """The tokens of one recording in order of time, to be shared out among the rows of a table."""

    def __init__(self, tokens: list[Token]) -> None:
        self.untimed = [token for token in tokens if isnan(token.start)]
        placed = (token for token in tokens if not isnan(token.start))
        self.tokens = sorted(placed, key=lambda token: token.start + token.end)
        self.middles = [(token.start + token.end) / 2 for token in self.tokens]
        self.speakers = {token.speaker for token in tokens}

    def between(self, start: float, end: float, speaker: str | None) -> list[Token]:
        """Those centred between two times (NaN for an edge); only `speaker`'s, if the tiers name them."""
        first = 0 if isnan(start) else bisect_left(self.middles, start)
        tokens = self.tokens[first : None if isnan(end) else bisect_left(self.middles, end)]
        if speaker and speaker in self.speakers:
            tokens = [each for each in tokens if each.speaker == speaker]
        untimed, self.untimed = self.untimed, []  # they go to the first row, to be listed once
        return tokens + untimed
