"""The windows in which a sound's level is measured, and what an intrusion leaves of their power."""

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import step
from ..runtime.types import Singles
from .sound import Sound

HOP, HOPS = 64, 8
"""Power is measured over 32 ms, every 4 ms. A window is known by the hop that ends it."""
WINDOW = HOP * HOPS
TOWERING = 10
"""Hardly a syllable is this many times as high as all the others of an utterance."""
MOST_DOUBT = 60
"""An intrusion with more doubt is believed only if it towers over an utterance."""
VOWEL, UTTERANCE = 14, 80
"""The fewest hops that one syllable, and several, have within 10 dB of their peak."""
TOKEN, TOKEN_HEIGHT, TOKEN_DOUBT = 160, 20, 10
"""A sound of fewer hops may be cut from anywhere in speech. An intrusion in it must be this high and sure."""
GAP = 12
"""Sounds whose slopes are this many hops apart are not one syllable."""


class Intrusion(NamedTuple):
    """A sound that may not be speech."""

    hops: slice
    left: Singles  # the power of the speech in those hops; 0 where that cannot be told
    height: float  # its own highest power
    doubt: float  # how many times as high as a word it must be, to be no part of that word


@step
def highest(values: Singles, start: int, stop: int) -> int:
    """The place of the greatest magnitude between two others. This compiles far sooner than `argmax`."""
    top = start = min(max(start, 0), len(values) - 1)
    high = abs(values[top])
    for at in range(start, min(stop, len(values))):
        if abs(values[np.uint64(at)]) > high:
            top, high = at, abs(values[np.uint64(at)])
    return top


def around(sound: Sound, hop: int, size: int) -> Singles:
    """Samples centred on the window that ends with a hop."""
    start = (hop + 1) * HOP - (WINDOW + size) // 2
    return sound.read(start, start + size)
