"""A small convolutional network that scores each millisecond as a burst and as the onset of voicing.

benchmarks/stops/fitting/network.py fits the weights.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...runtime.types import Floats
from .tracks import Tracks

DILATIONS = (1, 2, 4, 8, 16, 32)  # milliseconds between the three times that each layer looks at
REACH = sum(DILATIONS)


def frames(tracks: Tracks, times: np.ndarray) -> Floats:
    """(milliseconds, inputs): the tracks at those times, scaled to about -2 to 2."""
    levels = np.vstack([tracks.levels, tracks.spectrum])
    return np.vstack([levels / 15 + 2, 4 * tracks.periodic - 2.5]).T.take(times, axis=0, mode="clip")


def inputs(tracks: Tracks, times: range) -> Floats:
    """The frames of `times`, and as far to each side as the network looks."""
    return frames(tracks, np.arange(times.start - REACH, times.stop + REACH))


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
