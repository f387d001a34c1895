"""The first pass over a sound: its level, and the gain that presents it to the ear."""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.compiled import kernel, summing_kernel
from ..runtime.types import Floats, Singles
from .defaults import LEVEL
from .impacts import may_have_impact
from .intrusions import find_intrusions, without
from .sound import BLOCK, Sound
from .tones import tone_places
from .validation import NOT_FINITE, within
from .windows import HOP, HOPS, TOWERING, WINDOW, Intrusion

GRID = 1280
"""A common multiple of the analysis frames of 5, 10 and 16 ms, in samples."""
_UNIT_DB = 30.0  # the level of RMS 1 in the hair cell's units
_MARGIN = 10 ** (-15.9 / 10)  # a window this far under the level is half active; the margin of ITU-T P.56
_INTRUSIVE = 10 ** (1.3 / 10)  # beeps and knocks are left out once they move the level by 1.3 dB


def _tally_of(powers: Singles) -> Floats:
    """A histogram of counts and sums with 16 bins an octave: the exponent and four more bits."""
    bins = (powers.view(np.uint32) >> 19) & 4095
    return np.c_[np.bincount(bins, minlength=4096), np.bincount(bins, powers, 4096)]


@summing_kernel
def _tally(x: Singles, tally: Floats, slow: Singles, fast: Singles) -> None:
    """Count the variance of each window of x, and keep it, with that of the window's second half."""
    hops = len(x) // HOP
    sums = np.empty((hops + 1, 2))
    sums[0, 0] = sums[0, 1] = 0.0
    for hop in range(hops):
        total = squares = np.float32(0)
        for n in range(HOP):
            value = x[np.uint64(hop * HOP + n)]
            total += value
            squares += value * value
        sums[hop + 1, 0], sums[hop + 1, 1] = sums[hop, 0] + total, sums[hop, 1] + squares
    for hop in range(hops + 1 - HOPS):
        mean = (sums[hop + HOPS, 0] - sums[hop, 0]) / (HOP * HOPS)
        power = abs((sums[hop + HOPS, 1] - sums[hop, 1]) / (HOP * HOPS) - mean * mean)
        index = (np.float32(power).view(np.uint32) >> 19) & 4095  # as in `_tally_of`
        tally[index, 0] += 1
        tally[index, 1] += power
        slow[hop] = power
    for hop in range(hops + 1 - HOPS):
        end, middle, size = hop + HOPS, hop + HOPS // 2, HOP * HOPS // 2
        mean = (sums[end, 0] - sums[middle, 0]) / size
        fast[hop] = abs((sums[end, 1] - sums[middle, 1]) / size - mean * mean)


@kernel
def _active_power(tally: Floats) -> float:
    """The mean power of the windows, weighted by how active each is against that same mean."""
    counts, powers, shares = np.empty(len(tally)), np.empty(len(tally)), np.empty(len(tally))
    bins, total, level = 0, 0.0, 0.0
    for index in range(len(tally)):
        count, power = tally[index, 0], tally[index, 1]
        if power != 0:
            counts[bins], powers[bins] = count, power / count
            bins, total, level = bins + 1, total + power, level + power * power / count
    if not bins:
        return 0.0
    level /= total  # start from the loud end, where pauses have no say
    for _ in range(16):
        for index in range(bins):  # apart from the sums, so that the divisions are vectorised
            shares[index] = counts[index] / (1 + (_MARGIN * level / powers[index]) ** 2)
        weights = total = 0.0
        for index in range(bins):
            weights, total = weights + shares[index], total + shares[index] * powers[index]
        level = total / weights
    return level


class Survey(NamedTuple):
    """What a first pass over a sound finds."""

    rms: float
    """Of the active speech. Pauses, surrounding silence, a DC offset, beeps and knocks do not change it."""
    origin: int
    """The sample, at or just before 0, where analysis starts, so that the highest sample falls on `GRID`.

    Which of two near-equal peaks survives widening can turn on where the frames fall. Tying the frames
    to the sound keeps the silence before it from deciding that.
    """
    intrusions: tuple[tuple[int, int], ...] = ()
    """The first and last sample of each beep, clap or knock that would have set the level."""
    over_speech: tuple[tuple[int, int], ...] = ()
    """Those of them under which speech could be measured."""


def _stretches(intrusions: list[Intrusion], count: int) -> tuple[tuple[int, int], ...]:
    """The samples that only their windows hold, and half a window more on each side."""
    hops = np.zeros(count, np.bool_)
    for each in intrusions:
        hops[each.hops] = True
    edges = np.flatnonzero(np.diff(hops, prepend=False, append=False)).reshape(-1, 2).tolist()
    return tuple(((first - HOPS // 2) * HOP, (last - HOPS // 2) * HOP) for first, last in edges)


def _highest(sound: Sound) -> int:
    """The place of the highest sample."""
    blocks = enumerate(sound.blocks(0, sound.samples))
    return max((block.max(), index * BLOCK + int(block.argmax())) for index, block in blocks)[1]


def survey(sound: Sound) -> Survey:
    """Measure a sound before the ear hears it."""
    tally, count = np.zeros((4096, 2)), (sound.samples + WINDOW) // HOP
    slow, fast = np.zeros(count, np.float32), np.zeros(count, np.float32)
    highest, place, tones, struck = 0.0, 0, {}, False
    for index, block in enumerate(sound.blocks(0, sound.samples + WINDOW, overlap=WINDOW - HOP)):
        hop = index * BLOCK // HOP
        _tally(block, tally, slow[hop:], fast[hop:])
        if hop < count:
            own = slice(hop, hop + BLOCK // HOP)
            tones |= tone_places(block, slow[own], hop)
            struck = struck or may_have_impact(block, slow[own], fast[own])
        if block[top := int(block.argmax())] > highest:
            highest, place = block[top], index * BLOCK + HOP - WINDOW + top
    power = _active_power(tally)
    if not math.isfinite(power):
        raise ValueError(NOT_FINITE)
    if (tones or struck) and (found := find_intrusions(sound, slow, fast, tones)):
        left = without(slow, found)
        speech = _active_power(_tally_of(left))
        # In a long recording a knock hardly moves the level, but it moves what is measured near it.
        if slow.max() > TOWERING * left.max() or not power / _INTRUSIVE < speech < power * _INTRUSIVE:
            stretches = _stretches(found, count)
            shared = [each.hops.start for each in found if left[each.hops].max() > 0.3 * speech]
            over = tuple((a, b) for a, b in stretches if any(a <= hop * HOP < b for hop in shared))
            return Survey(math.sqrt(speech), -(-_highest(sound.without(stretches)) % GRID), stretches, over)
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
