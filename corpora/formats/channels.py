"""Tell which channels of a recording are dead, and whether the others carry one sound."""

import numpy as np
from numpy.typing import NDArray

from ...runtime.types import Singles

_WINDOW = 0.05  # seconds
_DITHER = 3e-8  # the power of noise-shaped dither at 16 bits: -75 dB
_CODING = 0.03  # coding noise stays 15 dB under the sound, in every half second
_CROSSTALK = 1e-4


class Channels:
    """The power of each channel in short windows, and of its difference from the first."""

    def __init__(self, fs: int) -> None:
        self._size = max(round(_WINDOW * fs), 1)
        self._powers: list[Singles] = []
        self._differences: list[Singles] = []

    def add(self, block: Singles) -> None:
        """Take the next block of (frames, channels)."""
        rows = np.ascontiguousarray(block.T)
        self._powers.append(self._variances(rows))
        self._differences.append(self._variances(rows[1:] - rows[0]))

    def _variances(self, rows: Singles) -> Singles:
        edges = np.arange(max(rows.shape[1] // self._size, 1)) * self._size  # the last window takes the rest
        sizes = np.diff(edges, append=rows.shape[1]).astype(np.float32)
        with np.errstate(all="ignore"):  # samples that are not finite are reported when they are read
            rows = rows - rows[:, :1]  # an offset would cost precision
            means = np.add.reduceat(rows, edges, axis=1) / sizes
            return np.abs(np.add.reduceat(rows * rows, edges, axis=1) / sizes - means * means)

    def live(self) -> NDArray[np.intp]:
        """The channels, from 0, that hold more than a click, crosstalk and a faint steady hiss or hum."""
        powers = np.hstack(self._powers)
        loudest, floors = powers.max(axis=0), np.median(powers, axis=1, keepdims=True)
        events = (powers > 4 * floors + _CROSSTALK * loudest + 1e-8 * loudest.max()).sum(axis=1)
        faint = floors[:, 0] < 1e-3 * loudest.max()
        clicks = np.where(powers.max(axis=1) < loudest.max(), min(2, len(loudest) // 10), -1)
        return np.flatnonzero(~(faint & (events <= clicks)))

    def are_one(self, channels: NDArray[np.intp]) -> bool:
        """Whether these channels differ by no more than dither or coding noise."""
        if len(channels) == 1:
            return True
        powers, differences = np.hstack(self._powers)[0], np.hstack(self._differences)
        edges = np.arange(max(len(powers) // 10, 1)) * 10
        sizes = np.diff(edges, append=len(powers))
        powers = np.add.reduceat(powers, edges) / sizes
        apart = np.add.reduceat(differences[channels[1:] - 1], edges, axis=1) / sizes
        floor = 1e-3 * np.quantile(powers, 0.9) + min(_DITHER, _CODING * powers.max())
        return channels[0] == 0 and not (apart > _CODING * powers + floor).any()
