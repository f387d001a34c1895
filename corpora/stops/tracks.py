"""Levels and periodicity at every millisecond of a short stretch of sound."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d

from ...runtime.types import Floats

RATE = 16000
_STEP = RATE // 1000
BANDS = {"bar": (90, 400), "low": (120, 900), "mid": (600, 2000), "high": (1500, 7000), "top": (2800, 7000)}
_RANGE = 1e-6  # of the greatest power: anything weaker is as good as silence
_LAGS = np.arange(8, 57)  # samples at 4 kHz, for a pitch from 500 down to 70 Hz
_COMPARED = 40  # samples at 4 kHz that are compared with those a period later


@dataclass(frozen=True)
class Tracks:
    """Each has a value for every millisecond. Levels are in dB from the strongest millisecond of any band."""

    bar: Floats  # the voice bar
    low: Floats  # that, and the first formant
    mid: Floats
    high: Floats
    top: Floats
    periodic: Floats  # up to 1: how well the next 10 ms of `low` repeat a period later

    def __len__(self) -> int:
        return len(self.low)


def _periodicity(low: Floats) -> Floats:
    """The greatest normalised correlation of a signal at 4 kHz with its own future."""
    frames = sliding_window_view(np.pad(low, (0, _LAGS[-1] + _COMPARED)), _COMPARED)
    energy = np.sqrt(np.einsum("ij,ij->i", frames, frames))
    later = sliding_window_view(frames, len(_LAGS), axis=0)[_LAGS[0] :: 4][: len(low) // 4]
    later_energy = sliding_window_view(energy, len(_LAGS))[_LAGS[0] :: 4][: len(later)]
    products = np.einsum("ti,til->tl", frames[: len(low) : 4], later)
    return (products / (energy[: len(low) : 4, None] * later_energy + 1e-12)).max(axis=1)


def analyse(x: Floats, fs: float) -> Tracks:
    """The tracks of a sound that lasts a millisecond or more and is not constant."""
    x = np.asarray(x - np.mean(x, dtype=float), float)
    x = np.asarray(soxr.resample(x, fs, RATE), float) if fs != RATE else x
    length = len(x) // _STEP
    x = np.pad(x / np.abs(x).max(), 20 * _STEP, "reflect")  # so that an edge is no click
    size = -(-len(x) // 1024) * 1024
    spectrum, hertz = np.fft.rfft(x, size)[1:], np.fft.rfftfreq(size, 1 / RATE)[1:]
    # Gentle slopes and no phase shift, so that an onset is neither smeared nor delayed.
    gains = [1 / (1 + (low / hertz) ** 4) / (1 + (hertz / high) ** 4) for low, high in BANDS.values()]
    analytic = np.fft.ifft(np.pad(spectrum * gains, ((0, 0), (1, 0))), size)
    analytic = analytic[:, 20 * _STEP : (20 + length) * _STEP]
    power = (analytic.real**2 + analytic.imag**2).reshape(len(BANDS), length, _STEP).mean(axis=2)
    levels = 10 * np.log10(power / power.max() + _RANGE)
    return Tracks(*levels, periodic=_periodicity(analytic[1, ::4].real))


def _extended(track: Floats, first: int, last: int) -> Floats:
    return track.take(np.arange(first, len(track) + last - 1), mode="clip")


def mean(track: Floats, first: int, last: int) -> Floats:
    """At each millisecond, the mean from `first` up to `last` milliseconds later."""
    return np.convolve(_extended(track, first, last), np.full(last - first, 1 / (last - first)), "valid")


def peak(track: Floats, first: int, last: int) -> Floats:
    """The same for the greatest value."""
    width = last - first
    return maximum_filter1d(_extended(track, first, last), width)[width // 2 :][: len(track)]
