"""Bad cells in a table: wild values among the cues, and labels that stand for a missing one."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..corpora.columns import MISSING
from ..runtime.tables import as_text
from ..runtime.types import Floats

_NO_LABEL = set(MISSING) - {"", "-", "none"}  # as in -voice, and an accent of none, these are classes
_CODES = [sign * (10.0**digits - 1) for digits in range(3, 10) for sign in (1, -1)]  # 999, -9999 and so on
_MOST = 0.1  # the share of a column that may be wild; more is a mode of its own
_FEWEST = 5  # values that it takes to call another wild
_FAR, _FARTHEST = 8.0, 100.0  # times the others' range: for a light tail, and for the heaviest
_DISCRETE = 12  # a cue with fewer distinct values may be a count or a code
_TINY = 100.0  # times smaller than the least of the others


def missing_labels(labels: pd.Series, keep: Container[str]) -> pd.Series:
    """Each label that is a way of writing a missing value, and a blank for the others."""
    text = as_text(labels).str.strip()
    return text.where(text.isin([x for x in text.unique() if x.lower() in _NO_LABEL and x not in keep]), "")


class Extent(NamedTuple):
    """The range of a cue's ordinary values, and how many times that range a wild one lies from it."""

    low: float
    high: float
    far: float

    def excludes(self, values: Floats) -> NDArray[np.bool_]:
        """Which values are wild: far off and far larger, far smaller, or a code for a missing value."""
        low, high, far = self
        gap, width = np.maximum(low - values, values - high), high - low
        wild = np.isin(values, _CODES) & (gap > width * np.where(values == 999, 1, 0.25))
        if width:
            wild |= (gap > far * width) & (np.abs(values) > _FAR * max(abs(low), abs(high)))
        if width and low > 0:
            wild |= (values > 0) & (values < low / max(_TINY, (high / low) ** 2))
        return wild


def _extent(ordered: Floats) -> Extent:
    """A value must lie the farther, the heavier the tails already are and the fewer the distinct values."""
    quartiles = np.linspace(0, len(ordered) - 1, 5).round().astype(int)
    low, lower, middle, upper, high = ordered[quartiles].tolist()
    distinct = 1 + np.count_nonzero(np.diff(ordered))
    if upper == lower or distinct < min(_DISCRETE, len(ordered) / 2):
        return Extent(low, high, _FARTHEST)
    tails = max(high - middle, middle - low) / (upper - lower)
    return Extent(low, high, float(min(max(2 * tails, _FAR) * (1 + _DISCRETE / distinct), _FARTHEST)))


def ordinary_extent(values: Floats) -> Extent | None:
    """The extent of a column without its wild values, or None if it has too few to tell."""
    ordered = np.sort(values[~np.isnan(values) & ~np.isin(values, _CODES)])
    if len(ordered) < _FEWEST:
        return None
    most = max(int(_MOST * len(ordered)), min(3, len(ordered) // _FEWEST))
    # Wild values hide one another, so grow outward from the middle until the next on each side is wild.
    low, high = most, len(ordered) - most
    if ordered[low] == ordered[high - 1]:  # mostly constant, so the scale is that of the other values
        low = int(np.searchsorted(ordered, ordered[low])) // 2
        high = (int(np.searchsorted(ordered, ordered[high - 1], "right")) + len(ordered) + 1) // 2
    while True:
        extent = _extent(ordered[low:high])
        tame = np.flatnonzero(~extent.excludes(ordered))
        first, last = min(int(tame[0]), low), max(int(tame[-1]) + 1, high)
        if (first, last) == (low, high):
            return extent
        low, high = first, last
