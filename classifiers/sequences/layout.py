"""Which columns of a row are sequences of frames, and which belong together."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...runtime.types import Floats

Vary = Callable[[Floats, np.random.RandomState], Floats]


@dataclass(frozen=True)
class Part:
    """Neighbouring columns that share one weight in the kernel.

    Attributes
    ----------
    name : str
    start : int
        Its first column.
    tracks, frames : int
        It has tracks × frames columns, one track after another. With several frames it is a sequence.
    weight : float
        The share of the distance that it is expected to have. With 0 the kernel leaves it out.
    one_unit : bool
        Whether its tracks are in the same unit, and so keep their proportions instead of being standardised.
    emphasis : tuple of float, optional
        A factor for each track, after that scaling.

    Examples
    --------
    >>> Part("formants", 0, tracks=3, frames=8).columns
    slice(0, 24, None)
    """

    name: str
    start: int
    tracks: int
    frames: int = 1
    weight: float = 1.0
    one_unit: bool = False
    emphasis: tuple[float, ...] | None = None

    @property
    def columns(self) -> slice:
        """Where it lies in a row."""
        return slice(self.start, self.start + self.tracks * self.frames)


@dataclass(frozen=True)
class Layout:
    """The parts of a row. Columns that belong to no part make one more.

    Attributes
    ----------
    parts : tuple of Part
    vary : callable, optional
        From rows and a `RandomState` to a copy of each, as it might have been in noise or in another voice.
        The machines train on these too.

    Examples
    --------
    >>> layout = Layout((Part("formants", 0, tracks=3, frames=8), Part("duration", 24, 1, weight=0.1)))
    >>> [part.start for part in Layout.joined([(layout, slice(2, 27))]).parts]
    [2, 26]
    """

    parts: tuple[Part, ...]
    vary: Vary | None = None

    @staticmethod
    def joined(placed: Iterable[tuple["Layout", slice]]) -> "Layout":
        """The layout of a wider row, in which each of these has the given columns.

        Parameters
        ----------
        placed : iterable of (Layout, slice)

        Returns
        -------
        Layout
        """
        placed = list(placed)
        parts = (replace(part, start=part.start + at.start) for each, at in placed for part in each.parts)
        varied = [(each.vary, at) for each, at in placed if each.vary]
        return Layout(tuple(parts), partial(_vary_each, varied) if varied else None)


def _vary_each(varied: list[tuple[Vary, slice]], rows: Floats, random: np.random.RandomState) -> Floats:
    copies = rows.copy()
    for vary, columns in varied:
        copies[:, columns] = vary(rows[:, columns], random)
    return copies
