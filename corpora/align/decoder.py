"""Align one utterance with pocketsphinx: first its words, then their phones."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from ..tiers import Interval
from .lexicon import Pronunciation

MAX_SECONDS = 30 * 60
MAX_WORDS = 10_000

_RATE, _HOP = 16_000, 160  # the model's sample rate, and its samples in a frame
_FRAME_RATE = _RATE // _HOP
# A frame's window of 410 samples starts with its 10 ms. This much lead centres it on them instead.
_LEAD = (410 - _HOP) // 2
_PEAK = 30_000  # of the 16-bit samples that it is given
_SHORTEST_PHONE = 3  # frames: one for each state
# Both passes cost the square of an utterance's length, so a long one is cut into pieces, in frames.
_PIECE, _LOOK_AHEAD = 20 * _FRAME_RATE, 10 * _FRAME_RATE
_MOST_WORDS = 300  # more than anyone says in a piece and its look-ahead
# The acoustic score of a frame, on average. Read speech scores about -11 with its own transcript, -22 in
# noise at 10 dB SNR, and -59 with another sentence's. A short clip has too few frames to tell.
_POOREST_SCORE, _FRAMES_TO_TELL = -45, 150
_MISMATCH = "the transcript does not fit the audio; check that it has every word spoken, and no others"

_IN_USE = Lock()  # threads share their process's decoder

_Spans = list[tuple[int, int]]  # first frame, and the frame after the last


class _PoorFitError(Exception):
    """Holds the first and last frame of a piece that scores poorly."""


def pocketsphinx() -> ModuleType:
    """Import pocketsphinx, or say how to install it."""
    try:
        import pocketsphinx
    except ModuleNotFoundError:
        remedy = 'install the extra with pip install ".[align]"'
        raise ValueError(f"aligning needs pocketsphinx: {remedy}") from None
    return pocketsphinx


@cache
def _decoder() -> Any:
    """One for each process. It starts with no words, so that it loads quickly."""
    # Rescoring (bestpath) can return words too short for their phones, which fails the second pass.
    beams = {"beam": 1e-80, "pbeam": 1e-80, "wbeam": 1e-60}
    return pocketsphinx().Decoder(lm=None, dict=None, bestpath=False, loglevel="FATAL", **beams)


def _enter(pronunciations: Sequence[Pronunciation]) -> str:
    """Give the decoder a word. It is named after its phones, so that no entry can go out of date."""
    phones = [" ".join(phone.rstrip("012") for phone in each) for each in pronunciations]
    name = "|".join(phones).replace(" ", "_")
    if _decoder().lookup_word(name) is None:
        for n, each in enumerate(phones, 1):
            _decoder().add_word(name if n == 1 else f"{name}({n})", each, False)
    return name


@contextmanager
def _decoding(pcm: NDArray[np.int16]) -> Iterator[None]:
    """Search the audio. Inside the block the best path may end on any word; after it, only on the last."""
    decoder = _decoder()
    decoder.reinit_feat()  # or the estimate of the noise would carry over from the last utterance
    decoder.start_utt()
    try:
        decoder.process_raw(pcm.tobytes(), full_utt=True)
        yield
    finally:
        decoder.end_utt()


def _is_word(entry: str) -> bool:
    return entry[0].isalpha()  # not <sil>, [NOISE] or (NULL)


def _words_found() -> _Spans:
    return [(s.start_frame, s.end_frame + 1) for s in _decoder().seg() or () if _is_word(s.word)]


def _word_pass(pcm: NDArray[np.int16], entries: Sequence[str]) -> tuple[_Spans, _Spans]:
    """The frames of the words: on the best path through any first few of them, and through them all."""
    _decoder().set_align_text(" ".join(entries))
    with _decoding(pcm):
        partial = _words_found()
    return partial, _words_found()


def _phone_pass(pcm: NDArray[np.int16], offset: int, lenient: bool) -> list[tuple[str, list[int]]]:
    """Each word's entry, and the frames at which its phones start and the last one ends."""
    _decoder().set_alignment()
    with _decoding(pcm):
        pass
    alignment = _decoder().get_alignment()
    frames = len(pcm) // _HOP
    fits_poorly = frames >= _FRAMES_TO_TELL and sum(w.score for w in alignment) < _POOREST_SCORE * frames
    if fits_poorly and not lenient:
        raise _PoorFitError(offset, offset + frames - 1)
    return [
        (word.name, [offset + phone.start for phone in word] + [offset + word.start + word.duration])
        for word in alignment
        if _is_word(word.name)
    ]


def _cuts(pcm: NDArray[np.int16], entries: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The word and the frame at which each piece starts, and then the ends of both. Cuts fall in pauses."""
    word, frame, frames, window = 0, 0, len(pcm) // _HOP, _PIECE + _LOOK_AHEAD
    yield word, frame
    while frames - frame > window and word < len(entries):
        spans, _ = _word_pass(pcm[frame * _HOP :][: window * _HOP], entries[word : word + _MOST_WORDS])
        gaps = [(a[1], b[0]) for a, b in pairwise([(0, 0), *spans, (window, window)])]
        usable = [n for n, (start, end) in enumerate(gaps) if start <= _PIECE and end >= _PIECE // 2]
        if not usable:
            raise ValueError(_MISMATCH)
        n = max(usable, key=lambda n: gaps[n][1] - gaps[n][0])
        word, frame = word + n, frame + min(max(sum(gaps[n]) // 2, _PIECE // 2), _PIECE)
        yield word, frame
    yield len(entries), frames


def _two_passes(pcm: NDArray[np.int16], entries: Sequence[str], lenient: bool) -> list[tuple[str, list[int]]]:
    found = []
    for (first, start), (last, end) in pairwise(_cuts(pcm, entries)):
        if last > first:
            piece = pcm[start * _HOP : end * _HOP]
            if len(_word_pass(piece, entries[first:last])[1]) != last - first:
                raise ValueError(_MISMATCH)
            found += _phone_pass(piece, start, lenient)
    return found


def _near_sound(frames: NDArray[np.int16]) -> NDArray[np.intp]:
    """The frames within a second of one that comes within 40 dB of the peak.

    The model subtracts the mean spectrum, so a long silence would distort the speech around it.
    """
    loud = np.abs(frames).max(axis=1) > _PEAK // 100
    near = np.convolve(loud, np.ones(2 * _FRAME_RATE + 1))[_FRAME_RATE:-_FRAME_RATE]
    return np.flatnonzero(near)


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
    words: Sequence[str],
    pronunciations: Mapping[str, Sequence[Pronunciation]],
    start: float = 0.0,
    lenient: bool = False,
) -> tuple[list[Interval], list[Interval]]:
    """The intervals of the words and of their phones, on a grid of 10 ms from `start`.

    A poor fit raises `ValueError`, unless `lenient`.
    """
    end = start + len(x) / fs
    x = x - x.mean() if fs == _RATE else soxr.resample(x - x.mean(), fs, _RATE)
    if not (peak := np.abs(x).max()) > 0:
        raise ValueError("the audio is silent")
    x = np.pad(x, (_LEAD, -(len(x) + _LEAD) % _HOP))
    # The model takes logarithms of energies, so digital silence needs a floor of noise.
    dither = np.random.default_rng(0).random(len(x), dtype=np.float32) * 2 - 1
    pcm = np.rint(x * (_PEAK / peak) + dither).astype(np.int16).reshape(-1, _HOP)
    kept = _near_sound(pcm)
    try:
        with _IN_USE:
            found = _two_passes(pcm[kept].ravel(), [_enter(pronunciations[word]) for word in words], lenient)
    except _PoorFitError as error:
        span = " to ".join(f"{start + kept[frame] / _FRAME_RATE:.1f}" for frame in error.args)
        raise ValueError(
            f"the transcript fits the audio poorly from {span} s; correct it, or give --lenient"
        ) from None
    except RuntimeError:
        _decoder.cache_clear()
        raise ValueError(_MISMATCH) from None
    if len(found) != len(words) or any(b <= a for _, frames in found for a, b in pairwise(frames)):
        raise ValueError(_MISMATCH)
    word_tier, phone_tier = [], []
    for word, (entry, frames) in zip(words, found, strict=True):
        edges = [*kept[frames[:-1]].tolist(), int(kept[frames[-1] - 1]) + 1]
        times = [min(max(round(start + frame / _FRAME_RATE, 9), start), end) for frame in edges]
        phones = pronunciations[word][int(entry.partition("(")[2].rstrip(")") or 1) - 1]
        word_tier.append(Interval(times[0], times[-1], word))
        phone_tier += [Interval(*span, phone) for span, phone in zip(pairwise(times), phones, strict=True)]
    return word_tier, phone_tier
