"""Which columns of a row are sequences of frames, and which belong together."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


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

    Examples
    --------
    >>> layout = Layout((Part("formants", 0, tracks=3, frames=8), Part("duration", 24, 1, weight=0.1)))
    >>> [part.start for part in Layout.joined([(layout, slice(2, 27))]).parts]
    [2, 26]
    """

    parts: tuple[Part, ...]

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
        return Layout(tuple(replace(p, start=p.start + at.start) for each, at in placed for p in each.parts))
