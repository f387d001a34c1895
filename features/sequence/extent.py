"""Where the sound lies in a clip that has no boundaries of its own."""

import numpy as np

from ...auditory.response import FRAME_RATE
from ...runtime.types import Floats, Singles
from ..frames import time_to_reach
from .spectrum import EXPONENT

_SMOOTHING = np.array([0.06, 0.24, 0.4, 0.24, 0.06])
# In dB under the peak, and in seconds. The core is near a loud frame, so a stray noise does not stretch it.
_LOUD, _CORE, _WEAK = -6.0, -16.0, -28.0
_TO_LOUD, _GAP, _TO_CORE = 0.2, 0.3, 0.06
_ENDS = np.array([0.005, 0.995])


def _above(power: Floats, decibels: float, steepness: int) -> Floats:
    """From 0 to 1, and a half at so many decibels from the peak."""
    ratios = (power / (power.max() * 10 ** (decibels / 10) + 1e-30)) ** steepness + 1e-9
    return ratios / (1 + ratios)


def _trails(weights: Floats, seconds: float) -> tuple[Floats, Floats]:
    """The weights with an exponential trail after each, and with one before each."""
    logs, ramp = np.log(weights), np.arange(len(weights)) / (seconds * FRAME_RATE)
    after, before = np.maximum.accumulate(logs + ramp), np.maximum.accumulate((logs - ramp)[::-1])[::-1]
    return np.exp(after - ramp), np.exp(before + ramp)


def extent(power: Singles, levels: Singles) -> tuple[Floats, Floats]:
    """The first and last time of the clip's core, in frames, and how far each frame belongs to the sound.

    That presence is 1 in the core and its short gaps, up to a half in weak consonants beside it, and 0 in
    the silence around. Both move smoothly with the signal.
    """
    smooth = np.convolve(power.astype(float), _SMOOTHING)[2:-2]
    near = np.minimum(1.5 * np.maximum(*_trails(_above(smooth, _LOUD, 3), _TO_LOUD)), 1)
    core = np.maximum(_above(smooth, _CORE, 3) * near, 1e-12)
    filled = np.minimum(*_trails(core, _GAP))
    weak = (1 + _above(levels.sum(axis=1, dtype=float) ** (1 / EXPONENT), _WEAK, 2)) / 4
    presence = filled + (1 - filled) * weak * np.maximum(*_trails(filled, _TO_CORE))
    return time_to_reach(core.astype(np.float32), np.array([[0.0, len(core)]]), _ENDS), presence
