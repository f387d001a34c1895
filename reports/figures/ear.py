"""A recording as the ear model sees it: rhythmograms, cochleagram, waveform and labels on one time axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from ..text import printable
from .canvas import COLOURS, PAGE_WIDTH, PlainFigure, styled

_COLUMNS = 2000  # about the pixels across a page at 300 dpi; longer signals are pooled down to this
_MOST_EVENTS = 400  # more ridges than this would hide the rhythmogram
_RIDGE, _INK = COLOURS[5], "#222222"

Span = tuple[float, float]
Labels = Sequence[tuple[float, float, str]]


class Sketch(NamedTuple):
    """A rhythmogram and its events. A plain tuple will do, and the events may be left off.

    Attributes
    ----------
    times : array of shape (frames,), or None
    widths : array of shape (widths,)
        The filters' widths in seconds, rising.
    values : array of shape (widths, frames), or None
        With neither times nor values, the events are drawn alone.
    ridges : sequence of (times, widths)
        The points along each event's ridge.
    parents : array of shape (events,)
        The index of the event that each event merges into; -1 for a root.
    scores : array of shape (events,)
        Each event's prominence.

    Examples
    --------
    >>> sketch = Sketch(np.arange(50) / 100, np.array([0.01, 0.1]), np.ones((2, 50)))
    >>> ear_figure(sketches={"Rhythmogram": sketch}).axes[0].get_ylabel()
    'Width (ms)'
    """

    times: np.ndarray | None
    widths: np.ndarray
    values: np.ndarray | None
    ridges: Sequence[tuple[np.ndarray, np.ndarray]] = ()
    parents: np.ndarray | Sequence[int] = ()
    scores: np.ndarray | Sequence[float] = ()


def _pool_starts(length: int) -> np.ndarray:
    return np.linspace(0, length, min(length, _COLUMNS), endpoint=False).astype(int)


def _frame_span(times: np.ndarray) -> Span:
    half = (times[-1] - times[0]) / (len(times) - 1) / 2 if len(times) > 1 else 0.0005
    return times[0] - half, times[-1] + half


def _image(axes: Axes, times: np.ndarray, values: np.ndarray, colours: str, unit: str | None) -> None:
    """Draw (rows, frames) with row i at height i, and a colour bar if there is a `unit`."""
    starts = _pool_starts(len(times))
    pooled = np.add.reduceat(values, starts, axis=1) / np.diff(starts, append=len(times))
    low, high = np.percentile(pooled, [0.5, 99.8])
    image = axes.imshow(
        pooled,
        extent=(*_frame_span(times), -0.5, len(values) - 0.5),
        origin="lower",
        aspect="auto",
        cmap=colours,
        vmin=max(low, 0),
        vmax=high if high > max(low, 0) else max(low, 0) + 1,
        interpolation="bilinear",
        interpolation_stage="data",
    )
    if unit is None:
        return
    bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.012, 0, 0.014, 1)), ticks=MaxNLocator(3))
    bar.set_label(unit, fontsize=7)
    bar.ax.tick_params(labelsize=7, length=2)
    bar.ax.spines[:].set_visible(False)


def _rows(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Where `values` fall among the rows of an image whose rows stand for the rising `scale`."""
    return np.interp(np.log(values), np.log(scale), np.arange(len(scale)))


def _mark_rows(axes: Axes, scale: np.ndarray, marks: Sequence[float], label: str) -> None:
    shown = [m for m in marks if scale[0] * 0.999 <= m <= scale[-1] * 1.001] or [round(scale[0])]
    axes.set_yticks(_rows(np.array(shown), scale), [f"{mark:g}" for mark in shown])
    axes.set(ylabel=label, ylim=(-0.5, len(scale) - 0.5))


def _draw_cochleagram(axes: Axes, times: np.ndarray, centres: np.ndarray, rate: np.ndarray) -> None:
    order = np.argsort(centres)
    _image(axes, times, rate[order], "magma", "Spikes/s")
    _mark_rows(axes, centres[order], [100, 500, 1000, 2000, 4000, 8000, 16000], "Frequency (Hz)")
    axes.set_title("Cochleagram", pad=3)


def _draw_sketch(axes: Axes, title: str, sketch: Sketch, unit: str | None) -> None:
    if sketch.times is not None and sketch.values is not None:
        _image(axes, sketch.times, sketch.values, "Blues", unit)
    _mark_rows(axes, sketch.widths * 1000, [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000], "Width (ms)")
    scores = np.asarray(sketch.scores, float)
    if len(scores) > _MOST_EVENTS:
        title += f" (the {_MOST_EVENTS} most prominent of {len(scores):,} events)"
    axes.set_title(printable(title, 100), pad=3)
    if not len(scores):
        return

    def ridge(event: int) -> np.ndarray:
        times, widths = sketch.ridges[event]
        return np.column_stack([times, _rows(widths, sketch.widths)])[np.argsort(widths)]

    shown = np.argsort(-scores)[:_MOST_EVENTS].tolist()
    ridges = [ridge(event) for event in shown]
    links = []
    for event, points in zip(shown, ridges, strict=True):
        if (parent := int(sketch.parents[event])) >= 0:
            along, row = ridge(parent), points[-1, 1] + 1
            links.append([points[-1], (np.interp(row, along[:, 1], along[:, 0]), row)])
    thin = min(1, max(0.35, (40 / len(shown)) ** 0.5))
    share = np.clip(scores[shown] / (scores.max() or 1), 0, 1)
    axes.add_collection(LineCollection(ridges, colors="white", linewidths=thin * (1.6 + 1.2 * share)))
    axes.add_collection(LineCollection(links, colors=_RIDGE, linewidths=0.7 * thin, linestyles=":"))
    axes.add_collection(LineCollection(ridges, colors=_RIDGE, linewidths=thin * (0.7 + 1.2 * share)))
    feet = np.array([points[0] for points in ridges])
    sizes = thin**2 * (4 + 50 * share)
    axes.scatter(feet[:, 0], feet[:, 1], sizes, _RIDGE, edgecolors="white", linewidths=0.4 * thin, zorder=3)
    axes.set_ylim(-2, len(sketch.widths) - 0.5)


def _draw_waveform(axes: Axes, samples: np.ndarray, fs: float, start: float) -> None:
    if len(samples) <= 8 * _COLUMNS:
        axes.plot(start + np.arange(len(samples)) / fs, samples, color=_INK, linewidth=0.4)
    else:
        starts = _pool_starts(len(samples))
        low, high = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
        axes.fill_between(start + starts / fs, low, high, color=_INK, linewidth=0.3)
    peak = 1.05 * max(-float(samples.min()), float(samples.max())) or 1
    axes.set(ylim=(-peak, peak), ylabel="Waveform", yticks=[])


def _fitted(text: str, room: float) -> dict[str, Any] | None:
    """How to set `text` within `room` points: smaller, upright or shortened, or not at all."""
    if (size := min(8, room / (0.66 * len(text)))) >= 5:
        return {"s": text, "size": size}
    if len(text) <= 4 and room >= 3.5:
        return {"s": text, "size": min(5.5, 1.1 * room), "rotation": 90}
    return {"s": printable(text, int(room / 3.1)), "size": 5} if room >= 16 else None


def _draw_tier(axes: Axes, name: str, labels: Labels, span: Span, inches: float) -> None:
    """Boundaries and labels, unless most have no room. A point's label stands to the right of its mark."""
    inside = [label for label in labels if label[1] >= span[0] and label[0] <= span[1]]
    axes.set(ylim=(0, 1), yticks=[])
    axes.set_ylabel(printable(name, 14), rotation=0, ha="right", va="center", fontsize=8)
    following = [label[0] for label in inside[1:]] + [span[1]]
    texts, count = [], 0
    for (start, end, label), after in zip(inside, following, strict=False):
        is_point = start == end
        start, end = max(start, span[0]), after if is_point else min(end, span[1])
        if end > start and (text := printable(label, 60).strip()):
            count += 1
            if setting := _fitted(text, 72 * inches * (end - start) / (span[1] - span[0])):
                place = {"x": start, "ha": "left"} if is_point else {"x": (start + end) / 2, "ha": "center"}
                texts.append(setting | place)
    if len(texts) < count / 2:
        note = f"{count:,} labels: plot a shorter stretch to read them"
        texts = [{"s": note, "x": sum(span) / 2, "ha": "center", "size": 7, "color": "#666666"}]
    else:
        axes.vlines(sorted({time for label in inside for time in label[:2]}), 0, 1, color="#888888", lw=0.5)
    for text in texts:
        axes.text(y=0.47, va="center", in_layout=False, **text)


@dataclass(frozen=True)
class EarView:
    """One recording's panels.

    Attributes
    ----------
    waveform, fs, cochleagram, sketches, tiers, start, title, formants
        The arguments of `ear_figure`.

    Examples
    --------
    >>> EarView(np.zeros(4000), 8000, start=2.0).span
    (2.0, 2.5)
    """

    waveform: np.ndarray | None = None
    fs: float | None = None
    cochleagram: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
    sketches: Mapping[str, tuple] = field(default_factory=dict)
    tiers: Mapping[str, Labels] = field(default_factory=dict)
    start: float = 0.0
    title: str | None = None
    formants: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def span(self) -> Span:
        """The times of the waveform, or else of the first other panel."""
        if self.waveform is not None and self.fs and len(self.waveform):
            return self.start, self.start + len(self.waveform) / self.fs
        sketches = [Sketch(*sketch) for sketch in self.sketches.values()]
        for times in [sketch.times for sketch in sketches] + list((self.cochleagram or ())[:1]):
            if times is not None and len(times):
                return _frame_span(times)
        if not sketches:
            raise ValueError("nothing to draw: give a waveform with its rate, a cochleagram or a sketch")
        feet = [times[0] for sketch in sketches for times, _ in sketch.ridges] or [self.start]
        return min(feet) - 0.1, max(feet) + 0.1

    @property
    def heights(self) -> list[float]:
        """Inches for each panel, from the top."""
        images = len(self.sketches) + (self.cochleagram is not None)
        return [1.3] * images + [0.7] * (self.waveform is not None) + [0.27] * len(self.tiers)


def _draw_view(owner: SubFigure, view: EarView, inches: float, alone: bool) -> None:
    column = owner.subplots(len(view.heights), height_ratios=view.heights, squeeze=False)[:, 0]
    panels, span = iter(column), view.span
    for name, sketch in view.sketches.items():
        _draw_sketch(next(panels), name, Sketch(*sketch), "Response" if alone else None)
    if view.cochleagram:
        _draw_cochleagram(axes := next(panels), *view.cochleagram)
        if view.formants:
            rows = _rows(view.formants[1].T, view.cochleagram[1])
            axes.plot(view.formants[0], rows, "o", ms=2.2, mfc="white", mec="black", mew=0.4, scaley=False)
    if view.waveform is not None:
        if not view.fs:
            raise ValueError("a waveform needs its sample rate")
        _draw_waveform(next(panels), np.asarray(view.waveform), view.fs, view.start)
    for name, labels in view.tiers.items():
        _draw_tier(next(panels), name, labels, span, inches - (1.4 if alone else 0.7))
    for axes in column:
        axes.set_xlim(span)
    for axes in column[:-1]:
        axes.set_xticks([])
    column[-1].set_xlabel("Time (s)")
    column[-1].ticklabel_format(axis="x", useOffset=False)
    if view.title:
        owner.suptitle(printable(view.title, int(13 * inches)))


@styled()
def side_by_side(views: Sequence[EarView], *, width: float | None = None) -> Figure:
    """Recordings in columns, each drawn as by `ear_figure` and about as wide as it is long.

    Parameters
    ----------
    views : sequence of EarView
    width : float, optional
        As for `ear_figure`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = side_by_side([EarView(np.zeros(4000), 8000), EarView(np.zeros(2000), 8000)])
    >>> len(figure.subfigs)
    2
    """
    seconds = np.array([view.span[1] - view.span[0] for view in views])
    width = width or float(np.clip(3 * seconds.sum(), PAGE_WIDTH, 2 * PAGE_WIDTH))
    inches = 0.7 + (width - 0.7 * len(views)) * np.maximum(seconds / seconds.sum(), 0.5 / len(views))
    height = max(1.2 * sum(view.heights) + 0.55 + 0.25 * bool(view.title) for view in views)
    figure = PlainFigure(figsize=(width, height), layout="constrained")
    owners = figure.subfigures(1, len(views), squeeze=False, width_ratios=inches)[0]
    for owner, view, across in zip(owners, views, inches, strict=True):
        _draw_view(owner, view, across, alone=len(views) == 1)
    return figure


def ear_figure(
    waveform: np.ndarray | None = None,
    fs: float | None = None,
    *,
    cochleagram: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None,
    sketches: Mapping[str, tuple] | None = None,
    tiers: Mapping[str, Labels] | None = None,
    start: float = 0.0,
    title: str | None = None,
    formants: tuple[np.ndarray, np.ndarray] | None = None,
    width: float | None = None,
) -> Figure:
    """Rhythmograms with their event trees, cochleagram, waveform and labels, on one time axis.

    Each event is a ridge across the filter widths, with a dot at its foot whose area grows with its
    prominence. A dotted line joins it to the event it merges into. Every panel is optional.

    Parameters
    ----------
    waveform : array of shape (samples,)
    fs : float
        The waveform's sample rate.
    cochleagram : (times, centres, rate)
        `rate` has shape (channels, frames).
    sketches : mapping of title to `Sketch`
    tiers : mapping of name to a sequence of (start, end, label)
    start : float
        The time of the waveform's first sample. All other times are drawn as they are given.
    title : str, optional
    formants : (times, frequencies)
        Drawn as dots on the cochleagram. `frequencies` has shape (formants, frames).
    width : float, optional
        In inches. By default a page's width, and up to twice that for a long stretch.

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = ear_figure(np.zeros(4000), 8000, tiers={"words": [(0.1, 0.4, "mistake")]})
    >>> [axes.get_ylabel() for axes in figure.axes]
    ['Waveform', 'words']
    """
    view = EarView(waveform, fs, cochleagram, sketches or {}, tiers or {}, start, title, formants)
    return side_by_side([view], width=width)
