"""The auditory primal sketch (Todd 1994) of an envelope: its rhythmogram and its tree of events."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.types import Floats
from .pictures import Drawable
from .response import TICK_RATE
from .scale_space import Ints, smooth, trace_ridges
from .sound import padded
from .validation import finite, waveform

WIDTHS = np.geomspace(0.004, 0.1, 24)
"""The default standard deviations of the Gaussians, in seconds."""
WIDTHS.flags.writeable = False
FLOOR = 0.05
"""A maximum must be this high to count. The float32 cochlea rests within 0.01 spikes/s of zero."""
_SECTION = 1 << 16  # ticks sketched at a time


class Ridge(NamedTuple):
    """The path of one maximum, from the narrowest width on.

    Attributes
    ----------
    times, widths, heights : ndarray of shape (widths survived,)

    Examples
    --------
    >>> ridge = find_events(1000 * np.eye(1000)[500]).ridges[0]
    >>> len(ridge.widths), float(ridge.times[-1].round(2))
    (24, 0.5)
    """

    times: Floats
    widths: Floats
    heights: Floats


@dataclass(frozen=True, eq=False)
class Prominence(Drawable):
    """The events of a sound, in order of time.

    Attributes
    ----------
    times : ndarray of shape (events,)
        Where each ridge meets the narrowest width.
    scores : ndarray of shape (events,)
        The ridge's height, integrated over log width.
    parents : ndarray of shape (events,)
        The index of the event that each merges into, or -1 for a root.
    widths : ndarray of shape (widths,)
        Of the filters.

    Examples
    --------
    >>> events = find_events(1000 * np.eye(1000)[[200, 800]].sum(axis=0))
    >>> len(events), len(events.between(0.5, 1))
    (2, 1)
    """

    times: Floats
    scores: Floats
    parents: Ints
    widths: Floats
    _bounds: Ints
    _points: Floats

    def __len__(self) -> int:
        return len(self.times)

    @property
    def lifetimes(self) -> Floats:
        """The widest filter that still shows each event."""
        return self.widths[np.diff(self._bounds) - 1]

    @cached_property
    def centres(self) -> Floats:
        """Each ridge's mean time, weighted by height.

        An event belongs to the interval that holds its centre. Its time would not do: the foot of a
        ridge sits on the onset, within a few milliseconds of where boundaries are placed.
        """
        times, heights = self._points.T
        starts = self._bounds[:-1]
        return np.add.reduceat(times * heights, starts) / np.add.reduceat(heights, starts)

    @cached_property
    def ridges(self) -> list[Ridge]:
        """Each event's ridge."""
        paths = np.split(self._points, self._bounds[1:])[:-1]
        return [Ridge(path[:, 0], self.widths[: len(path)], path[:, 1]) for path in paths]

    def between(self, start: float, end: float) -> "Prominence":
        """The events from `start` to `end`. One whose parent is left out is a root."""
        a, b = np.searchsorted(self.times, [start, end])
        parents, bounds = self.parents[a:b], self._bounds[a : b + 1]
        parents = np.where((a <= parents) & (parents < b), parents - a, -1)
        points = self._points[bounds[0] : bounds[-1]]
        return Prominence(self.times[a:b], self.scores[a:b], parents, self.widths, bounds - bounds[0], points)

    def panels(self) -> dict[str, object]:
        return {"sketches": {"Events": (None, self.widths, None, *self.tree())}}

    def tree(self) -> tuple:
        """Ridges, parents and scores, as `ear_figure` takes them."""
        return [ridge[:2] for ridge in self.ridges], self.parents, self.scores


@dataclass(frozen=True, eq=False)
class Rhythmogram(Drawable):
    """An envelope smoothed by Gaussians of increasing width.

    Attributes
    ----------
    values : ndarray of shape (widths, frames)
    times, widths : ndarray
        In seconds.

    Examples
    --------
    >>> smooth_envelope(np.ones(100), [0.004, 0.008]).widths
    array([0.004, 0.008])
    """

    values: Floats
    times: Floats
    widths: Floats
    _envelope: Floats  # before smoothing; it may run on past both ends
    _start: float

    def with_events(self) -> tuple:
        """The rhythmogram and its events, as `ear_figure` takes them."""
        events = find_events(self._envelope, self.widths, self._start).between(self.times[0], self.times[-1])
        return self.times, self.widths, self.values, *events.tree()

    def panels(self) -> dict[str, object]:
        return {"sketches": {"Rhythmogram": self.with_events()}}


def check_widths(widths: ArrayLike) -> Floats:
    sigma = np.array(widths, np.float64, ndmin=1)
    if widths is WIDTHS:
        return sigma
    if sigma.ndim != 1 or not 0 < len(sigma) <= 256 or not np.all(np.diff(sigma) > 0):
        raise ValueError("widths must be an increasing list of 1 to 256 numbers")
    if not 0.002 <= sigma[0] <= sigma[-1] <= 5:
        raise ValueError("widths are in seconds, and must be from 0.002 to 5")
    return sigma


def smooth_envelope(
    envelope: ArrayLike,
    widths: ArrayLike = WIDTHS,
    start: float = 0.0,
    span: tuple[float, float] | None = None,
) -> Rhythmogram:
    """The rhythmogram of an envelope of your own.

    Parameters
    ----------
    envelope : array of shape (ticks,)
        At 1 kHz, with zeros around it.
    widths : array of shape (widths,)
        The standard deviations of the Gaussians in seconds, increasing.
    start : float
        The time of its first value.
    span : (float, float), optional
        The times to keep.

    Returns
    -------
    Rhythmogram

    Examples
    --------
    >>> smooth_envelope(np.ones(300)).values.shape
    (24, 300)
    """
    sigma, source = check_widths(widths), finite(waveform(envelope))
    margin = math.ceil(4 * sigma[-1] * TICK_RATE)
    values = np.empty((len(sigma), len(source) + 2 * margin))
    previous, reached = padded(source, -margin, values.shape[1] - margin, np.float64), 0.0
    unsmoothed = previous
    for row, width in zip(values, sigma * TICK_RATE, strict=True):
        if width**2 - reached**2 < 2:  # too small a step for sampled Gaussians to add their variances
            previous, reached = unsmoothed, 0.0
        smooth(previous, math.sqrt(width**2 - reached**2), row)
        previous, reached = row, width
    times = start + np.arange(len(source)) / TICK_RATE
    kept = slice(*np.searchsorted(times + 1e-9, span)) if span else slice(None)
    return Rhythmogram(values[:, margin:-margin][:, kept], times[kept], sigma, source, start)


def find_events(envelope: ArrayLike, widths: ArrayLike = WIDTHS, start: float = 0.0) -> Prominence:
    """The events of an envelope of your own.

    Parameters
    ----------
    envelope : array of shape (ticks,)
        At 1 kHz, with zeros around it.
    widths : array of shape (widths,)
        The standard deviations of the Gaussians in seconds, increasing.
    start : float
        The time of its first value.

    Returns
    -------
    Prominence

    Examples
    --------
    >>> envelope = np.zeros(1000)
    >>> envelope[[400, 500]] = 1000, 500
    >>> events = find_events(envelope)
    >>> events.times.round(2), events.parents
    (array([0.4, 0.5]), array([-1,  0]))
    """
    sigma, source = check_widths(widths), waveform(envelope)
    # Sections overlap by more than any ridge can feel, and start on the grid of the widest filter.
    grid = 1 << math.ceil(math.log2(sigma[-1] * TICK_RATE))
    edge, overlap, section = 4 * grid, 24 * grid, max(_SECTION, 256 * grid)
    parts = []
    for tick in range(0, len(source), section):
        first, last = max(tick - overlap, -edge), min(tick + section + overlap, len(source) + edge)
        piece = finite(padded(source, first, last, np.float64))
        scores, parents, bounds, points = trace_ridges(piece, sigma * TICK_RATE, FLOOR)
        points[:, 0] = start + (points[:, 0] + first) / TICK_RATE
        times = points[bounds[:-1], 0]
        if len(source) <= section:
            return Prominence(times, scores, parents, sigma, bounds, points)
        # Cut between ticks, at an odd fraction, so that rounding never puts an event in both sections.
        a, b = np.searchsorted(times, start + (np.array([tick, tick + section]) - np.pi / 10) / TICK_RATE)
        parent_times = np.where(parents[a:b] < 0, np.nan, times[parents[a:b]])
        parts.append(
            (times[a:b], scores[a:b], parent_times, np.diff(bounds[a : b + 1]), points[bounds[a] : bounds[b]])
        )
    times, scores, parent_times, lengths, points = map(np.concatenate, zip(*parts, strict=True))
    parents = np.where(np.isnan(parent_times), -1, np.searchsorted(times, parent_times - 1e-6))
    return Prominence(times, scores, parents, sigma, np.concatenate([[0], np.cumsum(lengths)]), points)
