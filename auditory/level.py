"""The first pass over a sound: its level, and the gain that presents it to the ear."""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.compiled import kernel, summing_kernel
from ..runtime.types import Floats, Singles
from .defaults import LEVEL
from .sound import BLOCK, Sound
from .validation import NOT_FINITE, within

GRID = 1280
"""A common multiple of the analysis frames of 5, 10 and 16 ms, in samples."""
_UNIT_DB = 30.0  # the level of RMS 1 in the hair cell's units
_HOP, _HOPS = 64, 8  # power is measured over 32 ms, every 4 ms
_MARGIN = 10 ** (-15.9 / 10)  # a window this far under the level is half active; the margin of ITU-T P.56


@summing_kernel
def _tally(x: Singles, tally: Floats) -> None:
    """Add the variance of each window of x to a histogram of counts and sums with 16 bins an octave."""
    hops = len(x) // _HOP
    sums = np.zeros((hops + 1, 2))
    for hop in range(hops):
        total = squares = np.float32(0)
        for n in range(_HOP):
            value = x[np.uint64(hop * _HOP + n)]
            total += value
            squares += value * value
        sums[hop + 1, 0], sums[hop + 1, 1] = sums[hop, 0] + total, sums[hop, 1] + squares
    for hop in range(hops + 1 - _HOPS):
        mean = (sums[hop + _HOPS, 0] - sums[hop, 0]) / (_HOP * _HOPS)
        power = abs((sums[hop + _HOPS, 1] - sums[hop, 1]) / (_HOP * _HOPS) - mean * mean)
        index = (np.float32(power).view(np.uint32) >> 19) & 4095  # the exponent and four more bits
        tally[index, 0] += 1
        tally[index, 1] += power


@kernel
def _active_power(tally: Floats) -> float:
    """The mean power of the windows, weighted by how active each is against that same mean."""
    used = np.empty((len(tally), 2))
    bins, total, level = 0, 0.0, 0.0
    for index in range(len(tally)):
        count, power = tally[index, 0], tally[index, 1]
        if power != 0:
            used[bins, 0], used[bins, 1] = count, power / count
            bins, total, level = bins + 1, total + power, level + power * power / count
    if not bins:
        return 0.0
    level /= total  # start from the loud end, where pauses have no say
    for _ in range(16):
        weights = total = 0.0
        for index in range(bins):
            weight = used[index, 0] / (1 + (_MARGIN * level / used[index, 1]) ** 2)
            weights, total = weights + weight, total + weight * used[index, 1]
        level = total / weights
    return level


class Survey(NamedTuple):
    """What a first pass over a sound finds."""

    rms: float
    """Of the active speech. Pauses, surrounding silence and a DC offset do not change it."""
    origin: int
    """The sample, at or just before 0, where analysis starts, so that the highest sample falls on `GRID`.

    Which of two near-equal peaks survives widening can turn on where the frames fall. Tying the frames
    to the sound keeps the silence before it from deciding that.
    """


def survey(sound: Sound) -> Survey:
    """Measure a sound before the ear hears it."""
    tally, window = np.zeros((4096, 2)), _HOP * _HOPS
    highest, place, first = 0.0, 0, _HOP - window
    for block in sound.blocks(0, sound.samples + window, overlap=window - _HOP):
        _tally(block, tally)
        if block[top := int(block.argmax())] > highest:
            highest, place = block[top], first + top
        first += BLOCK
    power = _active_power(tally)
    if not math.isfinite(power):
        raise ValueError(NOT_FINITE)
    return Survey(math.sqrt(power), -(-place % GRID))


def presentation_gain(rms: float, level: float = LEVEL, calibration: float | None = None) -> float:
    """The factor from samples to model units.

    It brings speech whose active RMS is `rms` to `level` dB SPL, or, if `calibration` gives the level
    in dB SPL of a signal with RMS 1, keeps the true level.
    """
    within(level, "level in dB SPL", 0, 140)
    if calibration is not None:
        within(calibration, "calibration in dB SPL", -40, 160)
        if rms and (true := calibration + 20 * math.log10(rms)) > 160:
            raise ValueError(f"with this calibration the sound is at {true:.0f} dB SPL; the limit is 160")
        level, rms = calibration, 1.0
    return 10 ** ((level - _UNIT_DB) / 20) / (rms or 1.0)
