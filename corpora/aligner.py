"""Align one utterance with pocketsphinx: first its words, then their phones."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from .lexicon import Pronunciation
from .tiers import Interval

MAX_SECONDS = 30 * 60
MAX_WORDS = 10_000

_RATE, _HOP = 16_000, 160  # the model's sample rate, and its samples in a frame
_FRAME_RATE = _RATE // _HOP
# A frame's window of 410 samples starts with its 10 ms. This much lead centres it on them instead.
_LEAD = (410 - _HOP) // 2
_SHORTEST_PHONE = 3  # frames: one for each state
# The second pass keeps a table of frames by states, which grows with the square of the length.
_PIECE = 20 * _FRAME_RATE
# The acoustic score of a frame, on average. Read speech scores about -11 with its own transcript, -22 in
# noise at 10 dB SNR, and -59 with another sentence's. A short clip has too few frames to tell.
_POOREST_SCORE, _FRAMES_TO_TELL = -45, 150
_MISMATCH = "the transcript does not fit the audio; check that it has every word spoken, and no others"

_Segment = tuple[int, int, str]  # first frame, frame after the last, entry


def pocketsphinx() -> Any:
    """Import pocketsphinx, or say how to install it."""
    try:
        import pocketsphinx
    except ModuleNotFoundError:
        raise ValueError(
            'aligning needs pocketsphinx: install the extra with pip install ".[align]"'
        ) from None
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


def _decode(pcm: NDArray[np.int16]) -> None:
    decoder = _decoder()
    decoder.reinit_feat()  # or the estimate of the noise would carry over from the last utterance
    decoder.start_utt()
    try:
        decoder.process_raw(pcm.tobytes(), full_utt=True)
    finally:
        decoder.end_utt()


def _is_word(entry: str) -> bool:
    return entry[0].isalpha()  # not <sil>, [NOISE] or (NULL)


def _word_pass(pcm: NDArray[np.int16], entries: Sequence[str]) -> list[_Segment]:
    _decoder().set_align_text(" ".join(entries))
    _decode(pcm)
    words = [(s.start_frame, s.end_frame + 1, s.word) for s in _decoder().seg() or () if _is_word(s.word)]
    if len(words) != len(entries):
        raise ValueError(_MISMATCH)
    return words


def _phone_pass(pcm: NDArray[np.int16], offset: int, lenient: bool) -> list[tuple[str, list[int]]]:
    """Each word's entry, and the frames at which its phones start and the last one ends."""
    _decoder().set_alignment()
    _decode(pcm)
    alignment = _decoder().get_alignment()
    frames = len(pcm) // _HOP
    if (
        not lenient
        and frames >= _FRAMES_TO_TELL
        and sum(w.score for w in alignment) < _POOREST_SCORE * frames
    ):
        span = f"{offset / _FRAME_RATE:g} to {(offset + frames) / _FRAME_RATE:g} s"
        raise ValueError(f"the transcript fits the audio poorly from {span}; correct it, or give --lenient")
    return [
        (word.name, [offset + phone.start for phone in word] + [offset + word.start + word.duration])
        for word in alignment
        if _is_word(word.name)
    ]


def _cuts(words: Sequence[_Segment]) -> Iterator[tuple[int, int]]:
    """Where to cut a long utterance: the longest pause of each stretch, as its next word and its middle."""
    start, best = 0, None
    for n, (before, after) in enumerate(pairwise(words), 1):
        if after[0] - start > _PIECE // 4:
            best = max(best or (0, 0, 0), (after[0] - before[1], n, (before[1] + after[0]) // 2))
        if best and after[1] - start > _PIECE:
            yield best[1:]
            start, best = best[2], None


def _two_passes(pcm: NDArray[np.int16], entries: Sequence[str], lenient: bool) -> list[tuple[str, list[int]]]:
    cuts = list(_cuts(_word_pass(pcm, entries)))
    if not cuts:
        return _phone_pass(pcm, 0, lenient)
    found = []
    for (first, start), (last, end) in pairwise([(0, 0), *cuts, (len(entries), len(pcm) // _HOP)]):
        piece = pcm[start * _HOP : end * _HOP]
        _word_pass(piece, entries[first:last])
        found += _phone_pass(piece, start, lenient)
    return found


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
    x = np.pad(x, _LEAD)
    # The model takes logarithms of energies, so digital silence needs a floor of noise.
    dither = np.random.default_rng(0).random(len(x), dtype=np.float32) * 2 - 1
    pcm = np.rint(x * (30_000 / peak) + dither).astype(np.int16)
    try:
        found = _two_passes(pcm, [_enter(pronunciations[word]) for word in words], lenient)
    except RuntimeError:
        _decoder.cache_clear()
        raise ValueError(_MISMATCH) from None
    if len(found) != len(words) or any(b <= a for _, frames in found for a, b in pairwise(frames)):
        raise ValueError(_MISMATCH)
    word_tier, phone_tier = [], []
    for word, (entry, frames) in zip(words, found, strict=True):
        times = [min(max(round(start + frame / _FRAME_RATE, 9), start), end) for frame in frames]
        phones = pronunciations[word][int(entry.partition("(")[2].rstrip(")") or 1) - 1]
        word_tier.append(Interval(times[0], times[-1], word))
        phone_tier += [Interval(*span, phone) for span, phone in zip(pairwise(times), phones, strict=True)]
    return word_tier, phone_tier
