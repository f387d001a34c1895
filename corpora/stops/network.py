"""A small convolutional network that scores each millisecond as a burst and as the onset of voicing.

A vowel, a nasal and a fricative rise from a closure too, and no weighted sum of levels tells a release
from all of them. benchmarks/stops/fit_network.py fits the weights.
"""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...runtime.types import Floats
from .tracks import Tracks

WEIGHTS = Path(__file__).with_name("network.npz")
DILATIONS = (1, 2, 4, 8, 16, 32)  # milliseconds between the three times that each layer looks at
REACH = sum(DILATIONS)


@cache
def weights() -> dict[str, Floats]:
    """The network's, and those that it gives to the cues of `burst_place` and `voicing_place`."""
    with np.load(WEIGHTS) as stored:
        return dict(stored)


def inputs(tracks: Tracks, times: range) -> Floats:
    """(milliseconds, inputs), for `times` and as far to each side as the network looks."""
    levels = np.vstack([tracks.levels, tracks.spectrum])
    rows = np.vstack([levels / 15 + 2, 4 * tracks.periodic - 2.5])
    return rows.T.take(np.arange(times.start - REACH, times.stop + REACH), axis=0, mode="clip")


def forward(x: Any, weights: Mapping[str, Any], join: Callable[..., Any] = np.concatenate) -> Any:
    """The scores of a burst, of an onset of voicing, and of lying between the two, along the last axis.

    For fitting, the arrays are PyTorch's and `join` is `torch.cat`.
    """
    state = x @ weights["input"]
    for step, kernel, bias in zip(DILATIONS, weights["kernels"], weights["biases"], strict=True):
        now = state[..., step:-step, :]
        around = join([state[..., : -2 * step, :], now, state[..., 2 * step :, :]], -1)
        state = now + (around @ kernel + bias).clip(min=0)
    return state @ weights["output"] + weights["offset"]
