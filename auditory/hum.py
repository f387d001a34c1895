"""Find mains hum that a pitch track has taken for a voice."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.types import Floats, Singles
from .sound import RATE, Sound

_PERIODS = [round(RATE / 50), round(RATE / 60)]
_COMMON = RATE // 10  # both repeat after 100 ms, and no voice keeps its phase for so long
_WINDOW = RATE // 40
_FEWEST, _MOST = 4, 12  # frames that are looked at
_LOUDEST = 0.15  # of the speech's power
_SPREAD = 2.0  # by which the power of a frame of hum varies with its phase


class Hum(NamedTuple):
    """A steady hum."""

    power: float  # in the unit of the frames' powers
    match: Floats  # its correlation at each lag, up to 20 ms


def find_hum(
    sound: Sound, first: int, hop: int, low_pass: Singles, powers: Floats, voiced: NDArray[np.bool_]
) -> Hum | None:
    """The hum, if the faintest voiced frames repeat at the period of the mains, and again after 100 ms.

    Frames are `hop` samples apart from sample `first`, and `powers` are parts of the speech's power.
    """
    faint = np.sort(powers[voiced & (powers < _LOUDEST)])
    if len(faint) < 2 * _FEWEST:
        return None
    floor = faint[len(faint) // 5]
    alike = (powers > floor / _SPREAD) & (powers < floor * _SPREAD)
    frames = np.flatnonzero((alike & voiced)[: -_COMMON // hop] & alike[_COMMON // hop :])
    if len(frames) < _FEWEST:
        return None
    matches = []
    for frame in frames[:: -(-len(frames) // _MOST)].tolist():
        start = first + frame * hop - _WINDOW // 2
        x = np.convolve(sound.read(start, start + _COMMON + _WINDOW + len(low_pass)), low_pass, "valid")
        x = x.astype(float) - x.mean()
        sums = np.r_[0, np.cumsum(x * x)]
        energies = sums[_WINDOW:] - sums[:-_WINDOW]
        matches.append(np.correlate(x, x[:_WINDOW]) / (np.sqrt(energies * energies[0]) + 1e-30))
    match = np.median(matches, axis=0)
    if min(match[_PERIODS].max(), match[_COMMON]) < 0.6:
        return None
    return Hum(float(np.median(powers[frames])), match[: max(_PERIODS) + 1])
