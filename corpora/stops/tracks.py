"""Levels and periodicity at every millisecond of a short stretch of sound."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from ...runtime.types import Floats, Singles

RATE = 16000
STEP = RATE // 1000  # samples in a millisecond
_MARGIN = 20 * STEP  # mirrored at each end, so that an edge is no click
_BANDS = {"bar": (90, 400), "low": (120, 900), "mid": (600, 2000), "high": (1500, 7000), "top": (2800, 7000)}
_WINDOW = np.hanning(82)[1:-1].astype(np.float32)  # 5 ms, whose spectrum has a bin every 200 Hz
_EDGES = np.array([1, 3, 4, 6, 8, 10, 13, 16, 19, 23, 28, 36])  # the bins that its bands start and end at
_RANGE = 1e-6  # of the greatest power: anything weaker is as good as silence
_FARTHEST = 80  # milliseconds that a cue looks to either side
_LAGS = np.arange(8, 57)  # samples at 4 kHz, for a pitch from 500 down to 70 Hz
_COMPARED = 40  # samples that are compared with those a period later


@dataclass(frozen=True)
class Tracks:
    """Each has a value for every millisecond. Levels are in dB from the strongest millisecond of any band."""

    bar: Floats  # the voice bar
    low: Floats  # that, and the first formant
    mid: Floats
    high: Floats
    top: Floats
    periodic: Floats  # up to 1: how well the next 10 ms of `low` repeat a period later
    spectrum: Floats  # (bands, milliseconds): a broadband spectrogram, on a scale of its own
    samples: Floats  # the sound itself, at `RATE`

    def __len__(self) -> int:
        return len(self.low)

    @property
    def levels(self) -> Floats:
        """The five bands, from the lowest."""
        return np.array([self.bar, self.low, self.mid, self.high, self.top])


def repetition(x: Floats, count: int, step: int, lags: np.ndarray) -> Floats:
    """The greatest normalised correlation of a signal with its own future, at `count` times `step` apart."""
    frames = sliding_window_view(np.pad(x, (0, lags[-1] + _COMPARED)), _COMPARED)
    energy, now = np.sqrt(np.einsum("ij,ij->i", frames, frames)), slice(0, count * step, step)
    later = sliding_window_view(frames, len(lags), axis=0)[lags[0] :: step][:count]
    later_energy = sliding_window_view(energy, len(lags))[lags[0] :: step][:count]
    products = np.einsum("ti,til->tl", frames[now], later)
    return (products / (energy[now, None] * later_energy + 1e-12)).max(axis=1)


@cache
def _gains(size: int) -> Singles:
    """Gentle slopes and no phase shift, so that an onset is neither smeared nor delayed."""
    hertz = fft.rfftfreq(size, 1 / RATE).clip(1)
    gains = [1 / (1 + (low / hertz) ** 4) / (1 + (hertz / high) ** 4) for low, high in _BANDS.values()]
    return np.array(gains, np.float32)


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(power / (power.max() + 1e-30) + _RANGE)


def _spectrogram(x: Floats, length: int) -> Floats:
    """With the high frequencies raised, as for reading one by eye."""
    first = _MARGIN + (STEP - len(_WINDOW)) // 2
    frames = sliding_window_view(x[1:] - 0.9 * x[:-1], len(_WINDOW))[first::STEP][:length]
    power = np.abs(np.asarray(fft.rfft(frames * _WINDOW))) ** 2
    return _decibels(np.add.reduceat(power.T, _EDGES)[:-1])


def analyse(x: Floats, fs: float) -> Tracks:
    """The tracks of a sound that lasts a millisecond or more."""
    x = x - np.mean(x, dtype=float)
    x = (x / max(np.abs(x).max(), 1e-30)).astype(np.float32)
    x = soxr.resample(x, fs, RATE) if fs != RATE else x
    length = len(x) // STEP
    x = np.pad(x, _MARGIN, "reflect")
    size = -(-len(x) // 1024) * 1024
    analytic = np.asarray(fft.ifft(np.asarray(fft.rfft(x, size)) * _gains(size), size))
    analytic = analytic[:, _MARGIN : _MARGIN + length * STEP]
    parts = analytic.view(np.float32).reshape(len(_BANDS), length, 2 * STEP)
    levels = _decibels(np.einsum("bti,bti->bt", parts, parts))
    periodic, spectrum = repetition(np.real(analytic[1, ::4]), length, 4, _LAGS), _spectrogram(x, length)
    return Tracks(*levels, periodic=periodic, spectrum=spectrum, samples=x[_MARGIN:-_MARGIN])


class Around:
    """One track or several, as seen from each millisecond of `where`. A track's ends go on for ever."""

    def __init__(self, tracks: ArrayLike, where: range) -> None:
        times = np.arange(where.start - _FARTHEST, where.stop + _FARTHEST)
        self._values, self._count = np.asarray(tracks).take(times, axis=-1, mode="clip"), len(where)
        self._totals = self._values.cumsum(axis=-1, dtype=float)

    def _at(self, values: Floats, offset: int) -> Floats:
        return values[..., _FARTHEST + offset : _FARTHEST + offset + self._count]

    def mean(self, first: int, last: int) -> Floats:
        """The mean from `first` up to `last` milliseconds later."""
        return (self._at(self._totals, last - 1) - self._at(self._totals, first - 1)) / (last - first)

    def peak(self, first: int, last: int) -> Floats:
        """The same for the greatest value."""
        greatest, width = self._values, 1
        while 2 * width < last - first:
            greatest, width = np.maximum(greatest[..., :-width], greatest[..., width:]), 2 * width
        return np.maximum(self._at(greatest, first), self._at(greatest, last - width))


def mean(track: Floats, first: int, last: int, where: range | None = None) -> Floats:
    """`Around.mean`, by default at every millisecond."""
    return Around(track, where or range(len(track))).mean(first, last)


def peak(track: Floats, first: int, last: int, where: range | None = None) -> Floats:
    """`Around.peak`, by default at every millisecond."""
    return Around(track, where or range(len(track))).peak(first, last)
