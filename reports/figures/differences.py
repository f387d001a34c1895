"""The classes' mean cochleagrams and rhythmograms, and their difference with its regions outlined."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..text import printable
from .canvas import add_legend, new_figure, styled

_INK = "#111111"
_FINE = 8  # points in a cell, so that an outline follows the cells' edges
_SHORT = {"vowel": "V", "closure": "cl.", "release": "rel."}
_OUTLINES: dict[int, Literal["solid", "dashed"]] = {1: "solid", -1: "dashed"}


class Scale(NamedTuple):
    """The rows of a picture, and how its values are shown."""

    name: str
    rows: np.ndarray
    label: str
    marks: Sequence[float]
    unit: str
    difference_unit: str
    colours: str


class Timeline(NamedTuple):
    """The mean token: its duration, and the shares of it at which its named segments begin and end."""

    milliseconds: float
    boundaries: np.ndarray
    names: Sequence[str]


class Panel(NamedTuple):
    """Two classes' pictures, (rows, columns), and the cells where the second minus the first survives."""

    scale: Scale
    first: np.ndarray
    second: np.ndarray
    difference: np.ndarray
    surviving: np.ndarray


def cochlear_scale(centres: np.ndarray) -> Scale:
    marks = 100, 250, 500, 1000, 2000, 4000
    return Scale("Cochleagram", centres, "Frequency (Hz)", marks, "dB SPL", "dB", "magma")


def rhythm_scale(widths: np.ndarray) -> Scale:
    return Scale("Rhythmogram", widths, "Width (ms)", (4, 8, 16, 32, 64), "Spikes/s", "Spikes/s", "Blues")


def _draw(
    axes: Axes, values: np.ndarray, scale: Scale, time: Timeline, colours: str, limits: tuple[float, float]
) -> AxesImage:
    extent = 0, time.milliseconds, -0.5, len(values) - 0.5
    image = axes.imshow(
        values, colours, aspect="auto", interpolation="bilinear", origin="lower", extent=extent
    )
    image.set_clim(*limits)
    marks = [mark for mark in scale.marks if 0.999 * scale.rows[0] <= mark <= 1.001 * scale.rows[-1]]
    heights = np.interp(np.log(marks), np.log(scale.rows), np.arange(len(scale.rows)))
    axes.set_yticks(heights, [f"{mark:g}" for mark in marks])
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    for share in time.boundaries[1:-1]:
        axes.axvline(share * time.milliseconds, color="white", linewidth=1.5)
        axes.axvline(share * time.milliseconds, color=_INK, linewidth=0.5)
    return image


def _name_segments(axes: Axes, time: Timeline) -> None:
    for name, start, end in zip(time.names, time.boundaries[:-1], time.boundaries[1:], strict=True):
        text = printable(_SHORT.get(name, name) if end - start < 0.25 else name, 8)
        axes.text((start + end) / 2, 1.01, text, transform=axes.transAxes, ha="center", va="bottom", size=7)


def _bar(image: AxesImage, axes: Axes | list[Axes], unit: str, aspect: float = 18) -> None:
    assert image.figure
    bar = image.figure.colorbar(image, ax=axes, ticks=MaxNLocator(4), fraction=0.08, pad=0.02, aspect=aspect)
    bar.set_label(unit, fontsize=7.5)
    bar.ax.tick_params(labelsize=7, length=2)
    bar.ax.spines[:].set_visible(False)


def _outline(axes: Axes, cells: np.ndarray, time: Timeline, sign: int) -> None:
    if not cells.any():
        return
    fine = np.pad(np.kron(cells, np.ones((_FINE, _FINE))), 1)
    heights, times = ((np.arange(size) - 0.5) / _FINE for size in fine.shape)
    places = times / cells.shape[1] * time.milliseconds, heights - 0.5
    for colour, width, style in (("white", 2.0, "solid"), (_INK, 1.0, _OUTLINES[sign])):
        axes.contour(*places, fine, [0.5], colors=colour, linewidths=width, linestyles=style, clip_on=False)
    axes.set(xlim=(0, time.milliseconds), ylim=(-0.5, len(cells) - 0.5))


def _limits(pictures: Sequence[np.ndarray]) -> tuple[float, float]:
    low, high = np.percentile(pictures, [1, 100])
    return low, max(high, low + 1e-6)


@styled()
def difference_figure(panels: Sequence[Panel], classes: tuple[str, str], time: Timeline) -> Figure:
    """A row for each panel: the first class, the second, and the second minus the first."""
    ratios = [len(panel.scale.rows) + 8 for panel in panels]
    figure, grid = new_figure(len(panels), 3, height=3.7, sharex=True, sharey="row", height_ratios=ratios)
    first, second = (printable(name, 14) for name in classes)
    for (left, middle, right), (scale, *means, difference, surviving) in zip(grid, panels, strict=True):
        limits, reach = _limits(means), float(np.abs(difference).max()) or 1.0
        _draw(left, means[0], scale, time, scale.colours, limits)
        _bar(_draw(middle, means[1], scale, time, scale.colours, limits), middle, scale.unit)
        _bar(_draw(right, difference, scale, time, "RdBu_r", (-reach, reach)), right, scale.difference_unit)
        for sign in _OUTLINES:
            _outline(right, surviving & (sign * difference > 0), time, sign)
        left.set_ylabel(f"{scale.name}\n{scale.label}")
    for axes, title in zip(grid[0], (first, second, f"{second} − {first}"), strict=True):
        axes.set_title(title, pad=12 if any(time.names) else 4)
        _name_segments(axes, time)
    grid[-1, 1].set_xlabel("Time in a token of mean duration (ms)")
    figure.align_ylabels(grid[:, 0])
    lines = [Line2D([], [], color=_INK, linewidth=1, linestyle=style) for style in _OUTLINES.values()]
    labels = f"stronger in {second}", f"stronger in {first}"
    add_legend(figure, lines, labels, loc="outside lower right", ncols=2)
    return figure


@styled()
def class_figure(means: dict[str, np.ndarray], scale: Scale, time: Timeline) -> Figure:
    """One picture for each class."""
    columns = min(len(means), 4)
    rows, limits = -(-len(means) // columns), _limits(list(means.values()))
    figure, grid = new_figure(
        rows, columns, height=0.5 + 1.45 * rows, sharex=True, sharey=True, squeeze=False
    )
    images = []
    for axes, (name, values) in zip(grid.flat, means.items(), strict=False):
        images.append(_draw(axes, values, scale, time, scale.colours, limits))
        axes.set_title(printable(name, 20), pad=3)
    for axes in grid.flat[len(means) :]:
        axes.set_visible(False)
    _bar(images[0], list(grid.flat), scale.unit, 14 * rows)
    figure.supxlabel("Time in a token of mean duration (ms)")
    figure.supylabel(scale.label)
    return figure
