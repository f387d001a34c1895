"""Whether a path can be trusted. Scores are pocketsphinx's, in tenths of a nat, and lengths are in frames."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

import numpy as np

from .search import Segment

# In a quick search a frame of clean read speech scores about -11 with its own transcript. Another sentence's
# scores -50, but only -30 in noise, where the right one does no better. So the score can only acquit.
_USUAL_SCORE, _PASSABLE_SCORE, _USUAL_SHORTFALL = -20, -28, 900
_EDGE_WORDS, _EDGE_PAUSE = 3, 45
# In a thorough search the words score about -30 in quiet and -50 in noise. The best run of any phones falls
# as much, so the words' lead over it hardly changes: about 5 if they are right, and -30 if not.
_GOOD_SCORE = -40
_LEAST_LEAD, _LEAST_LEAD_IN_NOISE, _LEAST_LEAD_AMONG_OTHER_SOUNDS = -13, -25, 3
_SHORT_PHONE, _SQUEEZE = 5, 14  # a run is squeezed if it is this much shorter than as many short phones


def words_of(path: Sequence[Segment]) -> list[Segment]:
    """Without pauses and other sounds."""
    return [segment for segment in path if segment.word]


def _other_frames(path: Sequence[Segment]) -> int:
    return sum(segment.frames for segment in path if segment.phones and not segment.word)


def _mean_score(path: Sequence[Segment]) -> float:
    return sum(segment.score for segment in path) / sum(segment.frames for segment in path)


def _edge_pause(path: Sequence[Segment]) -> int:
    """How far a word at an edge stands apart from the rest, as one does that other speech has drawn away."""
    pauses = [b.edges[0] - a.edges[-1] for a, b in pairwise(words_of(path))]
    usual = median_low([0, *pauses])  # long in a word list
    return max(pauses[:_EDGE_WORDS] + pauses[-_EDGE_WORDS:], default=0) - usual


def is_plain(path: Sequence[Segment]) -> bool:
    """Whether a quick path fits so well throughout that it needs no second search."""
    shortfall = max(_USUAL_SCORE * each.frames - each.score for each in path)
    pause = _edge_pause(path)
    allowed = _USUAL_SHORTFALL if pause < _EDGE_PAUSE else _USUAL_SHORTFALL // 3
    return _mean_score(path) >= _USUAL_SCORE and shortfall <= allowed and pause < 2 * _EDGE_PAUSE


def is_passable(quick: Sequence[Segment], thorough: Sequence[Segment]) -> bool:
    """Whether a quick path can stand alone. An odd voice or a telephone can spoil a thorough search."""
    in_place = _edge_pause(quick) < _EDGE_PAUSE or confirms(thorough, quick)
    return _mean_score(quick) >= _PASSABLE_SCORE and in_place and not has_squeezed_words(quick)


def same_words(one: Sequence[Segment], other: Sequence[Segment]) -> bool:
    """Whether two paths read the transcript alike."""
    return [each.word for each in words_of(one)] == [each.word for each in words_of(other)]


def confirms(thorough: Sequence[Segment], quick: Sequence[Segment]) -> bool:
    """Whether two paths have the same words in the same places, but for the doubt in any boundary."""
    ours, theirs = words_of(thorough), words_of(quick)
    doubt = 4 if _other_frames(thorough) else 10
    return same_words(thorough, quick) and all(
        abs(a.edges[n] - b.edges[n]) <= doubt for a, b in zip(ours, theirs, strict=True) for n in (0, -1)
    )


def scores_well(path: Sequence[Segment]) -> bool:
    """Whether the words of a thorough path score as only right ones do."""
    return _mean_score(words_of(path)) >= _GOOD_SCORE


def _leads(path: Sequence[Segment], free: Sequence[Segment]) -> list[float]:
    """How much better each word scores than the `free` path of any phones does in the same frames."""
    edges, totals = [0, *(each.edges[-1] for each in free)], np.cumsum([0, *(each.score for each in free)])
    return [
        word.score - np.diff(np.interp([word.edges[0], word.edges[-1]], edges, totals)).item()
        for word in words_of(path)
    ]


def rivals(path: Sequence[Segment], free: Sequence[Segment], noisy: bool) -> bool:
    """Whether the words of a thorough path explain the sound about as well as any phones can."""
    frames, others = sum(word.frames for word in words_of(path)), _other_frames(path)
    if others > frames:  # words that choose a small part of the speech have more chances to fit by luck
        least = _LEAST_LEAD_AMONG_OTHER_SOUNDS
    elif noisy and others < frames / 4 and not has_squeezed_words(path):  # wrong words seldom fill the time
        least = _LEAST_LEAD_IN_NOISE
    else:
        least = _LEAST_LEAD
    return sum(_leads(path, free)) >= least * frames


def has_squeezed_words(path: Sequence[Segment], noisy: bool = False) -> bool:
    """Whether a run of phones is close to the least length, as those of words that were never spoken are.

    Noise hides weak sounds, so it shortens some that were spoken.
    """
    spare = [b - a - _SHORT_PHONE for word in words_of(path) for a, b in pairwise(word.edges)]
    totals = np.cumsum([0, *spare])
    return bool((np.maximum.accumulate(totals) - totals).max() >= _SQUEEZE * (1.5 if noisy else 1))
