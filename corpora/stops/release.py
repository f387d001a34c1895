"""Whether the likeliest burst is the stop's release.

Every closure ends in some rise: a vowel, a nasal, a fricative, the next word, another stop's burst or the
room's noise. Small networks judge the rise as a whole, with what surrounds it and where the token lies.
benchmarks/stops/fitting/release.py fits them.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...runtime.types import Floats, Singles
from . import network
from .tracks import STEP, Tracks, repetition

_BEFORE, _AFTER = 64, 96  # milliseconds around the burst that are judged
_TIMES = np.arange(-_BEFORE, _AFTER)
_FOLLOWING = slice(_BEFORE + 15, _BEFORE + 45)  # the sound that the rise may be the mere start of
_RISE = slice(_BEFORE - 8, _BEFORE + 24)
_WINDOW = np.hanning(8 * STEP).astype(np.float32)
_LAGS = np.arange(16, 112)  # samples at 8 kHz, for a pitch from 500 down to 70 Hz
_FAINT = 1e-6  # of the greatest power
LAYERS = 4  # each of which halves the number of times


def _unlike_following(x: Floats) -> list[Floats]:
    """Two distances of each millisecond's spectral shape, up to 4 kHz, from that of the following sound."""
    frames = sliding_window_view(np.pad(x, (len(_WINDOW) - STEP) // 2), len(_WINDOW))[::STEP]
    power = np.abs(np.asarray(fft.rfft(frames * _WINDOW))[:, 1:33]) ** 2
    power /= power.max() + 1e-20
    ratio = (power + _FAINT) / (power[_FOLLOWING].mean(axis=0) + _FAINT)
    logs = np.log(ratio)
    return [logs.std(axis=1) / 1.5 - 1, (np.log(ratio.mean(axis=1)) - logs.mean(axis=1)) / 1.5 - 0.7]


def _fine_detail(x: Floats) -> list[Floats]:
    """Each millisecond's highest sample, and how well the rise's waveform comes again a period later."""
    peaks = (x * x).reshape(-1, STEP).max(axis=1)
    halved = (x[::2] + x[1::2])[_RISE.start * STEP // 2 :]
    again = np.zeros(len(peaks))
    again[_RISE] = 4 * repetition(halved, _RISE.stop - _RISE.start, STEP // 2, _LAGS) - 2.5
    return [np.log10(peaks / (peaks.max() + 1e-20) + _FAINT) / 1.5 + 2, again]


def inputs(tracks: Tracks, burst: int, voicing: float, start: int, end: int) -> Singles:
    """(milliseconds, inputs) around a burst, for a token between `start` and `end`."""
    times = burst + _TIMES
    x = np.pad(tracks.samples, (_BEFORE * STEP + 1, _AFTER * STEP))[burst * STEP :][: len(times) * STEP + 1]
    x = x[1:] - 0.95 * x[:-1]
    places = [np.tanh((times - start) / 20), np.tanh((times - end) / 20), np.tanh((times - voicing) / 5)]
    outside = (times < 0) | (times >= len(tracks))
    rows = [network.frames(tracks, times), *places, outside, *_unlike_following(x), *_fine_detail(x)]
    return np.column_stack(rows).astype(np.float32)


def forward(
    x: Any, weights: Mapping[str, Any], join: Callable[..., Any] = np.concatenate, kept: Any = 1
) -> Any:
    """The log odds of a release. Weights with a first axis for several networks give those of each.

    For fitting, the arrays are PyTorch's, `join` is `torch.cat` and `kept` is the mask of dropout.
    """
    for layer in range(LAYERS):
        pairs = x.shape[-2] // 2
        x = x[..., : 2 * pairs, :].reshape(*x.shape[:-2], pairs, -1)
        x = join([x[..., :-1, :], x[..., 1:, :]], -1)
        x = (x @ weights[f"kernel {layer}"] + weights[f"bias {layer}"]).clip(min=0)
    x = (kept * x.reshape(len(x), 1, -1) @ weights["hidden"] + weights["hidden bias"]).clip(min=0)
    return (x @ weights["output"] + weights["offset"])[:, 0, 0]
