"""Tiers of labelled intervals, and the names that aligners give to them."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from ..runtime.wording import listing
from .marks import is_silence as is_silence
from .marks import marks_among
from .text import fold, tidy

MAX_INTERVALS = 1_000_000
"""The most intervals and points in one annotation file."""

_USUAL_NAMES = {
    "words": "words word wrd ort ort-mau tokensalign",
    "phones": "phones phone phn mau phonemes phoneme segments segment phonalign",
}
# These count only where no tier has one of the names above.
_OTHER_NAMES = {
    "words": "wd mot mots wort wörter woerter worte palabra palabras palavra palavras parola parole woord "
    "woorden ord sana sanat słowo słowa slovo slova kelime sözcük слово слова 単語 词 詞 单词 單詞 단어 어절",
    "phones": "ph phon seg phonème phonèmes phonem laut laute segmente fonema fonemas fono fonos fone fones "
    "segmento segmentos fonemi foni foneem fonemen fonem fonemy foner äänne äänteet hláska hlásky "
    "фонема фонемы звук звуки 音素 音位 음소",
}
_ROLES = {
    name: role for names in (_USUAL_NAMES, _OTHER_NAMES) for role in names for name in names[role].split()
}
_SAMPLE = 200  # the intervals from which a tier of utterances is told


class TierNames(NamedTuple):
    """The tiers that the user says hold the words and the phones. A blank leaves it to the usual names."""

    words: str = ""
    phones: str = ""


class Interval(NamedTuple):
    """A labelled stretch of time.

    Attributes
    ----------
    start, end : float
        Seconds. A point has ``start == end``.
    label : str
        Its text.

    Examples
    --------
    >>> vowel = Interval(0.25, 0.5, "IH1")
    >>> vowel.end - vowel.start
    0.25
    """

    start: float
    end: float
    label: str


@dataclass(frozen=True)
class Tier:
    """One tier of an annotation.

    Attributes
    ----------
    name : str
        Empty for a label file that does not say what it labels. Such a tier answers to any name.
    intervals : sequence of Interval
        In order of time. There may be gaps and overlaps.
    kind : {"interval", "point"}
        Whether it holds stretches or instants.
    start, end : float, optional
        The time that the tier covers. By default, from 0 to the end of its last interval.
    participant : str, optional
        The speaker, where the file gives one apart from the name, as ELAN does.
    untimed : tuple of str
        The labels that have no times of their own, and so are not among the intervals.
    holds : str, optional
        The tier's role, where its name does not tell it.

    Examples
    --------
    >>> tier = Tier("Ann - ORT", [Interval(0, 0.5, "yes")])
    >>> tier.speaker, tier.role
    ('Ann', 'words')
    """

    name: str
    intervals: Sequence[Interval]
    kind: Literal["interval", "point"] = "interval"
    start: float | None = None
    end: float | None = None
    participant: str | None = field(default=None, repr=False)
    untimed: tuple[str, ...] = field(default=(), repr=False)
    holds: str | None = field(default=None, repr=False, compare=False)

    @cached_property
    def speaker(self) -> str | None:
        """The participant, or NAME for a tier called ``NAME - words`` or ``words@NAME``."""
        return self.participant or _speaker_and_rest(self.name)[0] or None

    @cached_property
    def bare_name(self) -> str:
        """The name in lower case, without its speaker."""
        name = fold(_speaker_and_rest(self.name)[1])
        if self.participant and name not in _ROLES:  # as in A_words, or Words-Ann for Ann Smith
            parts = re.split("[-_ .]+", name)
            speaker = re.escape(fold(self.participant))
            name = re.sub(f"^{speaker}[-_ .]+|[-_ .]+{speaker}$", "", name)
            if len(parts) == 2 and name not in _ROLES:
                name = next(
                    (a for a, b in (parts, parts[::-1]) if a in _ROLES and b[:1] == speaker[:1]), name
                )
        return name

    @property
    def role(self) -> str:
        """``words`` or ``phones`` for any of their usual names, or else the name without its speaker."""
        return self.holds or _ROLES.get(self.bare_name, self.bare_name)

    def spoken(self) -> list[Interval]:
        """The intervals that are not pauses or noises.

        Returns
        -------
        list of Interval

        Examples
        --------
        >>> [each.label for each in Tier("phones", [Interval(0, 1, "LAUGH"), Interval(1, 2, "{")]).spoken()]
        ['{']
        """
        marks = marks_among({each.label for each in self.intervals}, self.role, self.bare_name)
        return [each for each in self.intervals if each.label not in marks]


def _speaker_and_rest(name: str) -> tuple[str, str]:
    speaker, _, rest = tidy(name).rpartition(" - ")
    before, _, after = rest.partition("@")
    return (after, before) if before and after and not speaker else (speaker, rest)


def role_of(name: str) -> str:
    """The `Tier.role` of a tier with this name."""
    return Tier(name, []).role


def _holds_utterances(tier: Tier, words: Tier | None) -> bool:
    """Whether most intervals are too long for a phone, and have a string of phones or several words."""
    spoken = replace(tier, intervals=tier.intervals[:_SAMPLE]).spoken()
    long = [each for each in spoken if each.end - each.start > 0.3]
    if 2 * len(long) <= len(spoken):
        return False
    middles = [(each.start + each.end) / 2 for each in words.spoken()] if words else []
    count = 0
    for start, end, label in long:
        several_phones = len(re.split(r"[-\s.|]+", label.strip())) > 2
        phrase = end - start > 1 and len(label.split()) > 1 and len(label) > 8
        count += several_phones or phrase or bisect_left(middles, end) - bisect_left(middles, start) > 1
    return 2 * count > len(spoken)


def with_roles(tiers: Sequence[Tier], names: TierNames | None = None) -> list[Tier]:
    """Give the named tiers their roles, and take the role of phones from a tier of whole utterances."""
    settled = list(tiers)
    for role, name in (names or TierNames())._asdict().items():
        if not name:
            continue
        if not (chosen := set(map(id, _named(tiers, name)))):
            raise tier_error(tiers, name, [])
        for n, tier in enumerate(tiers):
            if id(tier) in chosen:
                settled[n] = replace(tier, holds=role)
            elif settled[n].role == role:
                settled[n] = replace(tier, holds="other")
    words = {tier.speaker: tier for tier in settled if tier.role == "words"}
    for n, tier in enumerate(settled):
        if tier.role == "phones" and not tier.holds and _holds_utterances(tier, words.get(tier.speaker)):
            settled[n] = replace(tier, holds="utterances")
    return settled


def _named(tiers: Sequence[Tier], name: str) -> list[Tier]:
    """For each speaker, the name itself is preferred to another letter case, and that to a usual name."""
    wanted, role = fold(name), role_of(name)
    ranked: dict[str | None, dict[int, list[Tier]]] = {}
    for tier in tiers:
        same_role = not _speaker_and_rest(name)[0] and tier.role == role
        usual = tier.bare_name in _USUAL_NAMES.get(role, "").split()
        tests = [
            tier.name == name,
            wanted in (fold(tier.name), tier.bare_name),
            same_role and usual,
            same_role,
        ]
        if any(tests):
            ranked.setdefault(tier.speaker, {}).setdefault(tests.index(True), []).append(tier)
    if ranked:
        return [tier for ranks in ranked.values() for tier in ranks[min(ranks)]]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(tiers):
        return [tiers[int(wanted) - 1]]
    return list(tiers) if len(tiers) == 1 and not tiers[0].name else []


def matching_tiers(tiers: Sequence[Tier], name: str) -> list[Tier]:
    """The tiers that answer to `name`: one for each speaker, unless a name is repeated.

    ``words`` and ``phones`` ask for a role, so a tier that is known to hold something else does not answer.
    A number that names no tier counts tiers from 1, as in Praat.
    """
    tiers = with_roles(tiers)
    if name in _USUAL_NAMES:
        able = [tier for tier in tiers if tier.holds in (None, name)]
        return _named(able, name) if len(tiers) == 1 else _named([t for t in able if t.name or t.holds], name)
    return _named(tiers, name)


def find_tier(tiers: Sequence[Tier], name: str, speaker: str | None = None) -> Tier:
    """Find one tier by its name, its number, or its role (``words`` or ``phones``).

    Parameters
    ----------
    tiers : list of Tier
        An annotation.
    name : str
        A name in any letter case, a role, or a number from 1.
    speaker : str, optional
        Chooses among tiers called ``NAME - words``.

    Returns
    -------
    Tier
        The one that fits.

    Raises
    ------
    ValueError
        If no tier fits, or several do.

    Examples
    --------
    >>> find_tier([Tier("ORT", []), Tier("MAU", [])], "phones").name
    'MAU'
    """
    found = matching_tiers(tiers, name)
    if len(found) > 1:
        own = [tier for tier in found if fold(tier.speaker or "") == fold(speaker or "")]
        found = own or [tier for tier in found if tier.speaker is None] or found
    if len(found) != 1:
        raise tier_error(tiers, name, found)
    return found[0]


def tier_error(tiers: Sequence[Tier], name: str, found: Sequence[Tier]) -> ValueError:
    """The error for a name that fits no tier, or too many."""
    names = listing(tier.name for tier in found or tiers)
    if found:
        return ValueError(f"several tiers answer to {name!r} ({names}); give the tier's full name or number")
    if name == "phones" and (long := [t.name for t in with_roles(tiers) if t.holds == "utterances"]):
        return ValueError(f"tier {long[0]!r} holds utterances; name the tier of phones with --phone-tier")
    return ValueError(f"no tier {name!r}; the tiers are {names}")
