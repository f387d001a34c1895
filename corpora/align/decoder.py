"""Align one utterance: prepare its audio, search quickly, and search again if the result is in doubt."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from threading import Lock

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..tiers import Interval
from . import fit
from .grammar import NOTE, Slot, is_optional, readings_of, vocabulary
from .noise import denoised, is_noisy
from .phones import Pronunciation
from .search import Search, Segment

MAX_SECONDS = 30 * 60
MAX_WORDS = 10_000

_RATE, _HOP = 16_000, 160  # the model's sample rate, and its samples in a frame
_FRAME_RATE = _RATE // _HOP
# A frame's window of 410 samples starts with its 10 ms. This much lead centres it on them instead.
_LEAD = (410 - _HOP) // 2
_PEAK = 30_000  # of the 16-bit samples that it is given
_SHORTEST_PHONE = 3  # frames: one for each state
_LONGEST_CLICK = 4  # frames
# Both passes cost the square of an utterance's length, so a long one is cut into pieces, in frames.
_PIECE, _LOOK_AHEAD = 20 * _FRAME_RATE, 10 * _FRAME_RATE
_MOST_WORDS = 300  # more than anyone says in a piece and its look-ahead
_FRAMES_TO_TELL = 150  # a shorter clip has too few to tell a poor fit from an odd voice
_MISMATCH = "the transcript does not fit the audio; check that it has every word spoken, and no others"

_IN_USE = Lock()  # threads share their process's decoders

_Frames = NDArray[np.int16]  # of shape (frames, _HOP)
_Pronunciations = Mapping[str, Sequence[Pronunciation]]


class _MisfitError(Exception):
    """Holds the first and last frame of a piece that scores poorly, or nothing if there is no path at all."""


def _frames(x: NDArray[np.float32], fs: int) -> _Frames:
    """The model's samples, with the speech near full scale. Anything much louder and briefer is clipped."""
    x = x - x.mean() if fs == _RATE else soxr.resample(x - x.mean(), fs, _RATE)
    x = np.pad(x, (_LEAD, -(len(x) + _LEAD) % _HOP)).reshape(-1, _HOP)
    peaks = np.abs(x).max(axis=1)
    if not (peak := peaks.max()) > 0:
        raise ValueError("the audio is silent")
    lasting = np.median(sliding_window_view(np.pad(peaks, _LONGEST_CLICK), 2 * _LONGEST_CLICK + 1), 1).max()
    if 0 < lasting < peak / 4:
        peak = 2 * lasting
        x = x.clip(-peak, peak)
    # The model takes logarithms of energies, so digital silence needs a floor of noise.
    dither = np.random.default_rng(0).random(x.shape, dtype=np.float32) * 2 - 1
    return np.rint(x * (_PEAK / peak) + dither).astype(np.int16)


def _near_sound(frames: _Frames, quiet_too: bool) -> NDArray[np.intp]:
    """The frames within a second of one that comes within 40 dB of the peak, or 20 dB over the background.

    The model subtracts the mean spectrum, so a long silence would distort the speech around it.
    """
    peaks, least = np.abs(frames).max(axis=1), _PEAK // 100
    if quiet_too:
        least = min(least, 10 * np.percentile(peaks, 10))
    near = np.convolve(peaks > least, np.ones(2 * _FRAME_RATE + 1))[_FRAME_RATE:-_FRAME_RATE]
    return np.flatnonzero(near)


def _cuts(frames: _Frames, slots: Sequence[Slot], search: Search) -> Iterator[tuple[int, int]]:
    """The slot and the frame at which each piece starts, and then the ends of both. Cuts fall in pauses."""
    slot, frame, window = 0, 0, _PIECE + _LOOK_AHEAD
    yield slot, frame
    while len(frames) - frame > window and vocabulary(ahead := slots[slot : slot + _MOST_WORDS]):
        found = search.opening(frames[frame : frame + window], ahead)
        spans = [(0, 0), *(span[1:] for span in found), (window, window)]
        gaps = [(a[1], b[0]) for a, b in pairwise(spans)]
        readings = readings_of(ahead, [word for word, _, _ in found])
        filled: dict[int, int] = {}  # by the number of words that fill them
        for n, words in enumerate(accumulate(map(len, readings), initial=0)):
            filled.setdefault(words, n)
        usable = [n for n in filled if gaps[n][0] <= _PIECE and gaps[n][1] >= _PIECE // 2]
        if not usable:
            raise _MisfitError
        n = max(usable, key=lambda n: gaps[n][1] - gaps[n][0])
        slot, frame = slot + filled[n], frame + min(max(sum(gaps[n]) // 2, _PIECE // 2), _PIECE)
        yield slot, frame
    yield len(slots), len(frames)


def _takes_an_aside(slots: Sequence[Slot], path: Sequence[Segment]) -> bool:
    readings = readings_of(slots, [each.word for each in fit.words_of(path)])
    return any(reading and is_optional(slot) for slot, reading in zip(slots, readings, strict=False))


def _piece(
    frames: _Frames, slots: Sequence[Slot], pronunciations: _Pronunciations, noisy: bool
) -> tuple[list[Segment], bool]:
    """The path through a piece, and whether it fits."""
    quick = Search(pronunciations, thorough=False).path(frames, slots)
    if quick and fit.is_plain(quick) and not _takes_an_aside(slots, quick):
        return quick, True
    search = Search(pronunciations, thorough=True)
    path = search.path(frames, slots)
    # Words that were never spoken stop a quick search, but a thorough one makes room for them.
    possible = bool(path) and (bool(quick) or not fit.has_squeezed_words(path, noisy))
    if possible and (fit.scores_well(path) or fit.rivals(path, search.path(frames, []), noisy)):
        return (quick if quick and fit.confirms(path, quick) else path), True
    if not quick:
        return path, False
    if possible and _takes_an_aside(slots, quick) and not fit.same_words(path, quick):
        return path, False
    return quick, len(frames) < _FRAMES_TO_TELL or fit.is_passable(quick, path)


def _words(
    frames: _Frames, slots: Sequence[Slot], pronunciations: _Pronunciations, again: bool, lenient: bool
) -> list[Segment]:
    """The words of every piece, with their edges counted in `frames`."""
    found, kept = [], _near_sound(frames, quiet_too=again)
    frames = frames[kept]
    if (noisy := is_noisy(frames)) and len(frames) >= _FRAMES_TO_TELL:  # a shorter clip may have no pause
        frames = denoised(frames)
    for (first, start), (last, end) in pairwise(_cuts(frames, slots, Search(pronunciations, thorough=again))):
        if not vocabulary(piece := slots[first:last]):
            continue
        path, fits = _piece(frames[start:end], piece, pronunciations, noisy)
        if not (fits and path) and all(map(is_optional, piece)) and len(piece) < len(slots):
            continue
        if not path:
            raise _MisfitError
        if not fits and not lenient:
            raise _MisfitError(kept[start], kept[end - 1])
        for word in fit.words_of(path):
            edges = [*kept[start:][word.edges[:-1]].tolist(), int(kept[start + word.edges[-1] - 1]) + 1]
            found.append(word._replace(edges=edges))
    return found


def _best_words(
    frames: _Frames, slots: Sequence[Slot], pronunciations: _Pronunciations, lenient: bool
) -> list[Segment]:
    """After a misfit, start again if the fault may lie in the cuts, or in passing over quiet speech."""
    kept = len(_near_sound(frames, quiet_too=False))
    if kept > _PIECE + _LOOK_AHEAD or kept < len(_near_sound(frames, quiet_too=True)):
        with suppress(_MisfitError):
            return _words(frames, slots, pronunciations, again=False, lenient=False)
    return _words(frames, slots, pronunciations, again=True, lenient=lenient)


def check_length(seconds: float, words: int) -> None:
    """Raise `ValueError` if an utterance is past the limits, or too short for its words."""
    if seconds > MAX_SECONDS or words > MAX_WORDS:
        raise ValueError(
            f"longer than the limit of {MAX_SECONDS // 60} minutes or {MAX_WORDS:,} words for one utterance; "
            "mark its utterances in a TextGrid and give --tier"
        )
    if seconds * _FRAME_RATE < words * _SHORTEST_PHONE:
        raise ValueError(f"{seconds:g} s of audio is too short for {words} words; check the transcript")


def align_utterance(
    x: NDArray[np.float32],
    fs: int,
    slots: Sequence[Slot],
    pronunciations: _Pronunciations,
    start: float = 0.0,
    lenient: bool = False,
) -> tuple[list[Interval], list[Interval]]:
    """The intervals of the words and of their phones, on a grid of 10 ms from `start`.

    Other sounds may come before and after the words. A poor fit raises `ValueError`, unless `lenient`.
    """
    end, frames = start + len(x) / fs, _frames(x, fs)
    try:
        with _IN_USE:
            found = _best_words(frames, [NOTE, *slots, NOTE], pronunciations, lenient)
    except _MisfitError as error:
        span = " to ".join(f"{start + frame / _FRAME_RATE:.1f}" for frame in error.args)
        poorly = f"the transcript fits the audio poorly from {span} s; correct it, or give --lenient"
        raise ValueError(poorly if span else _MISMATCH) from None
    if not found or any(b <= a for word in found for a, b in pairwise(word.edges)):
        raise ValueError(_MISMATCH)
    word_tier, phone_tier = [], []
    for word, phones, edges, _ in found:
        times = [min(max(round(start + frame / _FRAME_RATE, 9), start), end) for frame in edges]
        word_tier.append(Interval(times[0], times[-1], word))
        phone_tier += [Interval(*span, phone) for span, phone in zip(pairwise(times), phones, strict=True)]
    return word_tier, phone_tier
