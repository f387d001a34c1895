"""Unreleased stops and prevoiced ones, spliced from real speech."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import butter, oaconvolve, sosfilt

from ...runtime.types import Floats


def pause_like(closed: Floats, length: int, fs: int, rng: np.random.Generator) -> Floats:
    """Noise with the spectrum of the quietest 10 ms near the end of a closure."""
    ends = sliding_window_view(closed[-fs // 25 :], fs // 100)
    colour = ends[ends.var(axis=1).argmin()] * np.hanning(fs // 100)
    return oaconvolve(rng.standard_normal(length), colour, "same") / (fs // 100) ** 0.5


def without_release(
    x: Floats, fs: int, times: tuple[float, float, float], following: Floats | None, rng: np.random.Generator
) -> tuple[Floats, float, float]:
    """The samples, and the start and end of a closure that runs into another sound or into a pause.

    `times` are the stop's start, burst and onset of voicing. The closure is drawn out over some or
    all of the release, and the next sound fades in over 3 to 20 ms.
    """
    start, burst, voicing = times
    origin = max(start - 0.3, 0)
    closed = x[round(origin * fs) : round((burst - 0.004) * fs)]
    end = max(rng.uniform(burst, voicing), start + 0.03) - origin
    onset = round(end * fs)
    spliced = pause_like(closed, onset + fs // 4, fs, rng)  # which fades in so as not to click
    kept = np.minimum(np.arange(len(closed))[::-1] / (fs // 100), 1)
    spliced[: len(closed)] += kept * (closed - spliced[: len(closed)])
    if following is not None:
        share = np.minimum(np.arange(len(following)) / (rng.uniform(0.003, 0.02) * fs), 1)
        spliced = spliced[: onset + len(following)]
        spliced[onset:] += share * (following - spliced[onset:])
    return spliced, start - origin, end


def with_prevoicing(
    x: Floats, fs: int, burst: float, voicing: float, nasal: Floats, rng: np.random.Generator
) -> tuple[Floats, float, float]:
    """The samples, the start and the burst of a stop after a pause, with a muffled nasal as its voice bar.

    The voice bar is 6 to 20 dB under the vowel, and dies away between the burst and the vowel.
    """
    shut, lag = round((burst - 0.004) * fs), round((voicing - burst + 0.004) * fs)
    pause = np.pad(x[shut - fs // 100 : shut], (fs // 4 - fs // 100, 0), "reflect") / 4
    spliced = np.concatenate([pause, x[shut : shut + fs // 3]])
    bar = np.asarray(sosfilt(butter(3, rng.uniform(250, 500), fs=fs, output="sos"), nasal[: fs // 8]))
    bar *= spliced[len(pause) + lag :][: fs // 20].std() / bar.std() / 10 ** (rng.uniform(6, 20) / 20)
    bar *= np.interp(np.arange(len(bar)), [0, fs // 100, len(bar) - lag, len(bar)], [0, 1, 1, 0])
    first = len(pause) + lag - len(bar)
    spliced[first : first + len(bar)] += bar
    return spliced, first / fs, len(pause) / fs + 0.004
