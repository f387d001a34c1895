"""What a microphone, a filter or a resampler did to a recording, read from a few seconds of its spectra."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..runtime.types import Floats, Singles

BANDS = np.array([62, 125, 250, 375, 500, 1000, 2000, 2500, 3000, 4000, 5000, 6000, 6500, 7000])
"""The edges in hertz of the bands in which the speech and the pauses are measured."""

SPEECH, PAUSE = ([f"{part} {hertz}" for hertz in BANDS[:-1]] for part in ("speech", "pause"))
MEASURES = ["edge", "mirrored", "bass", *SPEECH, *PAUSE]
"""`edge` is the frequency where the content ends, and `mirrored` is 1 if above it lies only its mirror image.
`bass` is the level under 250 Hz against that from 375 to 1000 Hz, in dB. The rest are blank with no pause.
"""

_MIDDLE = slice(4, 6)  # the bands from 500 to 2000 Hz, which every channel passes
_LOUD, _DEEP, _NOTHING = 10**-1.5, 10**-2.5, 1e-12  # power against the loudest frame's
_STEADY = 4.0  # the most that a pause's frames differ in power
_PAUSE = 6  # frames, which is 0.11 s
_NARROW_RATES = 8000, 11025
_ALIKE, _FILTERED = 0.8, 30.0  # a mirror image's correlation, and the dB that a filter would take off it
_FRAME, _POOLED = 0.032, 4  # seconds in a frame, and frequencies in one step of the spectrum
_STEP = _POOLED / _FRAME  # hertz
_LOWEST_EDGE = 2500.0  # below this, a steep fall belongs to the sound and not to the channel
_BRIEF = 0.4  # seconds
_KNEE = 1.08  # a filter's nominal edge over the frequency where it starts to fall


class _Cut(NamedTuple):
    """A fall that a filter makes and speech does not."""

    width: float  # hertz
    fall: float  # dB within that width
    depth: float  # dB under the peak, for all that lies beyond
    highest: float = np.inf  # a softer fall counts only near the telephone's band, where voices are strong


_CUTS = _Cut(750, 34, 55), _Cut(1750, 46, 72), _Cut(750, 28, 50, 4700), _Cut(1750, 38, 60, 4700)
_BRIEF_CUTS = _Cut(750, 38, 65), _Cut(1750, 54, 80)  # a lone vowel can fall steeply by itself


@lru_cache(maxsize=8)
def _window(size: int) -> Singles:
    return np.kaiser(size, 12).astype(np.float32)  # its side lobes lie under the noise of 16 bits


def _frames(pieces: list[np.ndarray], fs: float) -> Singles:
    """The power spectrum of each frame."""
    size = round(_FRAME * fs)
    frames = np.concatenate([sliding_window_view(x, size)[:: size // 2] for x in pieces if len(x) >= size])
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _window(size)
    return np.square(np.abs(np.asarray(fft.rfft(frames))))


def _cut_off(levels: Floats, seconds: float) -> float:
    """The frequency where a filter cut the spectrum off, or infinity."""
    beyond, first = np.maximum.accumulate(levels[::-1])[::-1], round(_LOWEST_EDGE / _STEP)
    for width, fall, depth, highest in _BRIEF_CUTS if seconds < _BRIEF else _CUTS:
        steps = round(width / _STEP)
        places = np.arange(first, len(levels) - steps - 1)
        places = places[beyond[places + steps] < -depth]
        if not len(places):
            continue
        below = np.median(levels[places[:, None] - np.arange(8)], axis=1)
        falls = below - beyond[places + steps]
        if falls.max() > fall:
            best = falls.argmax()
            knee = int(np.flatnonzero(levels > below[best] - falls[best] / 2)[-1])
            while knee > first and levels[knee - 4 : knee].max() - levels[knee] > 5:
                knee -= 1
            if (edge := _KNEE * (knee + 0.5) * _STEP) < highest:
                return edge
    return np.inf


def _correlate(a: Floats, b: Floats) -> bool:
    return bool(a @ b > _ALIKE * np.sqrt((a @ a) * (b @ b)))


def _is_comb(ripple: Floats) -> bool:
    """The harmonics of a steady synthetic voice can be their own mirror image."""
    return any(_correlate(ripple[lag:], ripple[:-lag]) for lag in range(3, 34))


def _mirror(spectrum: Floats, fs: float) -> float:
    """Half the rate that a recording was upsampled from with no filter, or infinity.

    Repeating or interpolating samples mirrors the spectrum's fine structure about that frequency.
    """
    levels = 10 * np.log10(spectrum + _NOTHING * spectrum.max())
    for rate in _NARROW_RATES:
        away = np.arange(_FRAME * 400, _FRAME * min(rate / 2, fs / 2 - rate / 2) - 8)
        if len(away) > 32:
            centre = rate / 2 * round(_FRAME * fs) / fs
            sides = np.interp([centre - away, centre + away], np.arange(len(levels)), levels)
            below, above = np.diff(sides, 2)
            if _correlate(below, above) and np.mean(sides[0] - sides[1]) < _FILTERED and not _is_comb(above):
                return rate / 2
    return np.inf


def _shapes(power: Singles) -> Floats:
    """The band levels of the loudest frames and of a pause, each in dB against its own middle bands.

    A pause is the quietest frames, if they are alike and far under the speech. Digital silence is none.
    """
    edges = np.round(BANDS * _FRAME).astype(int)
    edges = edges[edges < power.shape[1]]
    bands = np.add.reduceat(power, edges, axis=1, dtype=float)[:, :-1]
    levels, total = np.full((2, len(BANDS) - 1), np.nan), bands.sum(axis=1)
    above = bands[:, _MIDDLE.start :].sum(axis=1)  # rumble comes and goes
    quietest = np.argsort(np.where(above > _NOTHING * total.max(), above, np.inf))[:_PAUSE]
    least, most = above[quietest[[0, -1]]]
    if (
        len(quietest) == _PAUSE
        and least <= most < _STEADY * least
        and total[quietest].mean() < _DEEP * total.max()
    ):
        means = bands[total > _LOUD * total.max()].mean(axis=0), bands[quietest].mean(axis=0)
        levels[:, : bands.shape[1]] = 10 * np.log10(np.add(means, 1e-30))
    return levels - levels[:, _MIDDLE].mean(axis=1, keepdims=True)


def colouring(pieces: list[np.ndarray], fs: float, seconds: float) -> Floats:
    """A value for each of `MEASURES`, from pieces of a recording that lasts `seconds`."""
    found = np.full(len(MEASURES), np.nan)
    found[:2] = fs / 2, 0
    if fs <= 18 * _STEP or max(map(len, pieces)) < round(_FRAME * fs):
        return found
    spectrum = (power := _frames(pieces, fs)).sum(axis=0, dtype=float)
    pooled = spectrum[: len(spectrum) // _POOLED * _POOLED].reshape(-1, _POOLED).sum(axis=1)
    if 0 < (peak := pooled[1:].max()) < np.inf:
        levels = 10 * np.log10(pooled / peak + _NOTHING)
        mirror, bass = _mirror(spectrum, fs), levels[:2].mean() - levels[3:8].mean()
        found[:3] = min(fs / 2, mirror, _cut_off(levels, seconds)), mirror < np.inf, bass
        found[3:] = _shapes(power).ravel()
    return found
