"""Tiers of labelled intervals, and the names that aligners give to tiers and to silence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..runtime.wording import listing
from .text import fold, tidy

MAX_INTERVALS = 1_000_000
"""The most intervals and points in one annotation file."""

_ROLES = {
    **dict.fromkeys(["words", "word", "wrd", "ort", "ort-mau"], "words"),
    **dict.fromkeys(
        ["phones", "phone", "phn", "mau", "phonemes", "phoneme", "segments", "segment"], "phones"
    ),
}
_SILENCES = frozenset(
    ["", "sil", "sp", "pau", "h#", "epi", "#", "_", "!sil", "[sil]", "{sl}", "{sil}"]
    + [f"<{name}>" for name in ("sil", "sp", "p:", "p", "eps", "s", "/s", "silence", "pause")]
)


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

    @property
    def speaker(self) -> str | None:
        """NAME, for a tier called ``NAME - words``."""
        return tidy(self.name).rpartition(" - ")[0] or None

    @property
    def role(self) -> str:
        """``words`` or ``phones`` for any of their usual names, or else the name without its speaker."""
        return role_of(self.name)


def role_of(name: str) -> str:
    """The `Tier.role` of a tier with this name."""
    own = fold(name).rpartition(" - ")[2]
    return _ROLES.get(own, own)


def is_silence(label: str) -> bool:
    """Whether a label marks a pause. ``spn`` and ``<unk>`` do not: they mark an unknown word.

    Parameters
    ----------
    label : str
        An interval's text.

    Returns
    -------
    bool
        True for a blank, ``sil``, ``sp``, ``<p:>`` and their like, in any letter case.

    Examples
    --------
    >>> is_silence("sil"), is_silence("spn")
    (True, False)
    """
    return label.strip().lower() in _SILENCES


def matching_tiers(tiers: Sequence[Tier], name: str) -> list[Tier]:
    """The tiers that answer to `name`: one for each speaker, unless a name is repeated.

    For each speaker, the name itself is preferred to another letter case, and that to another usual name.
    A number that names no tier counts tiers from 1, as in Praat.
    """
    wanted = fold(name)
    ranked: dict[str | None, dict[int, list[Tier]]] = {}
    for tier in tiers:
        folded = fold(tier.name)
        tests = [tier.name == name, wanted in (folded, folded.rpartition(" - ")[2])]
        tests.append(" - " not in wanted and tier.role == role_of(name))
        if any(tests):
            ranked.setdefault(tier.speaker, {}).setdefault(tests.index(True), []).append(tier)
    if ranked:
        return [tier for ranks in ranked.values() for tier in ranks[min(ranks)]]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(tiers):
        return [tiers[int(wanted) - 1]]
    return list(tiers) if len(tiers) == 1 and not tiers[0].name else []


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
    return ValueError(f"no tier {name!r}; the tiers are {names}")
