"""A sound as the ear gets it: at one sample rate, with silence before and after."""

import math
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from .validation import waveform, within

RATE = 16000
"""The ear runs at this rate, so that results agree across rates and the hair cell is stable."""
BLOCK = 160_000
"""Samples worked on at a time."""
_HELD = 1 << 22  # a recording of up to this many samples is read and resampled once, and kept
_FILTER_REACH = 1024  # samples at RATE that the resampler looks to either side, with room to spare


class Readable(Protocol):
    """Audio that can be read in pieces, such as an open file."""

    @property
    def fs(self) -> float: ...
    @property
    def frames(self) -> int: ...
    def read(self, first: int, last: int, /) -> np.ndarray: ...


def check_rate(fs: float) -> None:
    within(fs, "the sample rate", 1000, 768_000)


def padded(x: np.ndarray, first: int, last: int, dtype: type = np.float32) -> np.ndarray:
    """x[first:last], with zeros outside x."""
    if first >= 0 and last <= len(x):
        return np.ascontiguousarray(x[first:last], dtype)
    out = np.zeros(last - first, dtype)
    inside = x[max(first, 0) : max(last, 0)]
    out[max(-first, 0) :][: len(inside)] = inside
    return out


def _resample(x: np.ndarray, fs: float) -> np.ndarray:
    return x if fs == RATE else soxr.resample(np.ascontiguousarray(x, np.float32), fs, RATE)


class Sound:
    """Random access to a waveform at 16 kHz. Make one with `Sound.of` or `Sound.reading`.

    Attributes
    ----------
    source : ndarray or Recording
    samples : int
        Its length.

    Examples
    --------
    >>> Sound.of(np.ones(44100), 44100).samples, Sound.of([1.0], 16000).read(-1, 2)
    (16000, array([0., 1., 0.], dtype=float32))
    """

    def __init__(self, source: "np.ndarray | Readable", samples: int) -> None:
        self._source, self.samples = source, samples

    @classmethod
    def of(cls, x: ArrayLike, fs: float) -> "Sound":
        """The sound of an array."""
        check_rate(fs)
        samples = _resample(waveform(x), fs)
        return cls(samples, len(samples))

    @classmethod
    def reading(cls, recording: Readable) -> "Sound":
        """The sound of a recording that stays open. A long one is never held in memory."""
        if recording.frames <= _HELD:
            return cls.of(recording.read(0, recording.frames), recording.fs)
        check_rate(recording.fs)
        return cls(recording, round(recording.frames * RATE / recording.fs))

    @property
    def duration(self) -> float:
        return self.samples / RATE

    def read(self, first: int, last: int) -> NDArray[np.float32]:
        """Samples `first` up to `last`, which may lie outside the recording."""
        source = self._source
        if isinstance(source, np.ndarray):
            return padded(source, first, last)
        # Start where the two sample grids meet, early enough for the resampler to settle.
        fs = round(source.fs)
        reach, period = 0 if fs == RATE else _FILTER_REACH, RATE // math.gcd(RATE, fs)
        start = max(first - reach, 0) // period * period
        begin, end = start * fs // RATE, min((last + reach) * fs // RATE, source.frames)
        piece = _resample(source.read(begin, end), source.fs) if begin < end else np.zeros(0)
        return padded(piece, first - start, last - start)

    def blocks(self, first: int, last: int, overlap: int = 0) -> Iterator[NDArray[np.float32]]:
        """The same in pieces, each of which starts `overlap` samples early."""
        for start in range(first, last, BLOCK):
            yield self.read(start - overlap, min(start + BLOCK, last))

    def without(self, spans: Sequence[tuple[int, int]]) -> "Sound":
        """The same with silence in these stretches, each from a first up to a last sample."""
        return Sound(_Silenced(self, spans), self.samples) if spans else self


class _Silenced:
    """A sound with gaps. A straight line crosses each, so that an offset makes no click."""

    def __init__(self, sound: Sound, spans: Sequence[tuple[int, int]]) -> None:
        self._sound, self._spans, self.fs, self.frames = sound, spans, RATE, sound.samples

    def read(self, first: int, last: int, /) -> np.ndarray:
        x = self._sound.read(first, last).copy()
        for start, end in self._spans:
            if start < last and first < end:
                ends = self._sound.read(start - 1, start)[0], self._sound.read(end, end + 1)[0]
                inside = np.arange(max(start, first), min(end, last))
                x[inside - first] = np.interp(inside, (start - 1, end), ends)
        return x


class Clip:
    """An array that stands in for an open file."""

    def __init__(self, samples: np.ndarray, fs: float) -> None:
        self.samples, self.fs, self.frames = samples, fs, len(samples)

    def read(self, first: int, last: int, /) -> np.ndarray:
        return self.samples[first:last]
