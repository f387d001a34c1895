"""Figures of results: intervals, bars by speaker, ROC and calibration curves, and confusions."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from ..text import printable
from .canvas import COLOURS, PAGE_WIDTH, add_legend, new_figure, styled

Curves = Mapping[str, tuple[ArrayLike, ArrayLike]]

_MOST_BARS = 64  # in one panel, side by side
_MOST_NAMES = 60  # along one axis
_MOST_COUNTS = 16  # classes whose confusions are printed as numbers
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 1.5)))


def _colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _name_columns(axes: Axes, names: Sequence[object], inches: float) -> None:
    """Name positions 0, 1, ... along the x axis, upright if they would collide."""
    step = -(-len(names) // _MOST_NAMES)
    labels = [printable(name, 22) for name in names[::step]]
    crowded = max(map(len, labels)) * len(labels) * 0.075 > inches
    size = 6.5 if len(labels) > 40 else 8
    axes.set_xticks(range(0, len(names), step), labels, rotation=90 if crowded else 0, fontsize=size)
    axes.tick_params(axis="x", length=0)


def _bars(axes: Axes, centres: np.ndarray, heights: np.ndarray, width: float, colour: str) -> None:
    """Bars as one collection, which draws many times faster than a patch for each."""
    known = np.isfinite(heights)
    x = centres[known, None] + width * np.array([-0.46, -0.46, 0.46, 0.46])
    y = heights[known, None] * np.array([0, 1, 1, 0])
    bars = PolyCollection(list(np.stack([x, y], axis=-1)), facecolors=colour, linewidths=0)
    bars.sticky_edges.y.append(0)  # pyright: ignore[reportOptionalMemberAccess]
    axes.add_collection(bars)
    axes.autoscale_view()


@styled()
def interval_plot(
    estimates: Mapping[str, tuple[float, float, float]],
    points: Mapping[str, ArrayLike] | None = None,
    *,
    label: str = "",
    chance: float | None = None,
) -> Figure:
    """A row for each result: its estimate and interval, above the single scores (of speakers, say).

    Parameters
    ----------
    estimates : mapping of name to (estimate, low, high)
    points : mapping of name to array-like, optional
    label : str
        Of the axis.
    chance : float, optional
        Draw a line at this level.

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = interval_plot({"rvm": (0.8, 0.7, 0.9)}, {"rvm": [0.72, 0.88]}, label="AUC", chance=0.5)
    >>> figure.axes[0].get_xlabel()
    'AUC'
    """
    figure, axes = new_figure(height=0.8 + 0.45 * len(estimates))
    for row, (name, (estimate, low, high)) in enumerate(estimates.items()):
        scores = np.sort(np.asarray((points or {}).get(name, []), float))
        scatter = 0.2 * (np.arange(len(scores)) * 0.618 % 1)  # so that neighbours do not hide each other
        axes.plot(scores, row + 0.14 + scatter, "o", color=_colour(row), ms=3, alpha=0.45, mew=0)
        axes.plot([low, high], [row - 0.08] * 2, "|-", color=_colour(row), linewidth=1.6, ms=6, mew=1.2)
        axes.plot(estimate, row - 0.08, "o", color=_colour(row), ms=5.5, mec="white", mew=0.6)
    if chance is not None:
        axes.axvline(chance, color="#555555", linewidth=0.7, linestyle=(0, (4, 3)))
    axes.set_yticks(range(len(estimates)), [printable(name, 44) for name in estimates])
    axes.set(ylim=(len(estimates) - 0.45, -0.45), xlabel=printable(label, 60))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return figure


@styled()
def grouped_bars(
    table: pd.DataFrame,
    *,
    group: str,
    series: str,
    values: str | Mapping[str, str],
    chance: float | None = None,
    title: str | None = None,
) -> Figure:
    """Bars for each group (a speaker, say), with one colour for each series (a classifier, say).

    When there are too many bars to set side by side, each series gets a panel of its own.

    Parameters
    ----------
    table : DataFrame
        Rows with the same group and series, such as folds, are averaged. Order of appearance is kept.
    group, series : str
        Column names.
    values : str, or mapping of column name to axis label
        One panel for each, as in ``{"auc": "AUC", "vectors": "Decision vectors"}``.
    chance : float, optional
        Marks the first value as a proportion: its axis runs from 0 to 1, with a line at this level.
    title : str, optional

    Returns
    -------
    Figure

    Examples
    --------
    >>> table = pd.DataFrame({"speaker": ["a", "b"], "model": "rvm", "auc": [0.8, 0.9]})
    >>> figure = grouped_bars(table, group="speaker", series="model", values={"auc": "AUC"}, chance=0.5)
    >>> figure.axes[0].get_ylabel()
    'AUC'
    """
    if table.empty:
        raise ValueError("there are no scores to draw")
    values = {values: values} if isinstance(values, str) else values
    groups, names = list(table[group].unique()), list(table[series].unique())
    together = len(groups) * len(names) <= _MOST_BARS and len(names) <= len(COLOURS)
    rows = [list(range(len(names)))] if together else [[index] for index in range(len(names))]
    width = min(PAGE_WIDTH, 3.2 + 0.2 * len(groups) * len(rows[0]))
    count = len(values) * len(rows)
    height = 1 + (1.6 if together else 1.0) * count
    figure, panels = new_figure(count, width=width, height=height, sharex=True, squeeze=False)
    means = table.groupby([group, series], sort=False)[list(values)].mean()
    for number, (value, label) in enumerate(values.items()):
        heights = means[value].unstack().reindex(index=groups, columns=names).to_numpy(float)
        block = panels[number * len(rows) : (number + 1) * len(rows), 0]
        for axes, members in zip(block, rows, strict=True):
            thickness = 0.8 / len(members)
            for place, index in enumerate(members):
                centres = np.arange(len(groups)) - 0.4 + thickness * (place + 0.5)
                _bars(axes, centres, heights[:, index], thickness, _colour(index))
            axes.set_ylabel(printable(label, 30))
            axes.grid(axis="y")
            axes.tick_params(axis="x", length=0)
            if not together:
                axes.set_title(printable(names[members[0]], 80), fontsize=8, pad=3)
                if axes is not block[0]:
                    axes.sharey(block[0])
            if number == 0 and chance is not None:
                axes.set_ylim(0, 1)
                axes.axhline(chance, color="#555555", linewidth=0.7, linestyle=(0, (4, 3)))
    bottom = panels[-1, 0]
    bottom.set(xlim=(-0.6, len(groups) - 0.4), xlabel=printable(group, 60))
    _name_columns(bottom, groups, width - 0.8)
    if together:
        inches = [0.5 + 0.065 * min(56, len(str(name))) for name in names]
        across = len(names) if sum(inches) <= width else max(1, int(width / max(inches)))
        handles = [Patch(color=_colour(index)) for index in range(len(names))]
        add_legend(figure, handles, names, loc="outside lower center", ncols=across, handlelength=1.1)
    if title:
        figure.suptitle(printable(title, 90))
    return figure


def _unit_square(
    lines: Mapping[str, tuple[np.ndarray, np.ndarray]], x: str, y: str, title: str | None, marker: str = ""
) -> Figure:
    """Curves on axes from 0 to 1, over the diagonal, told apart by dashes as well as colour."""
    longest = min(56, max((len(name) for name in lines), default=0))
    figure, axes = new_figure(width=4 + 0.065 * longest, height=max(3.2, 0.3 + 0.18 * len(lines)))
    axes.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=0.7)
    handles = [
        axes.plot(*line, color=_colour(i), linestyle=_DASHES[i % len(_DASHES)], marker=marker, ms=3)[0]
        for i, line in enumerate(lines.values())
    ]
    axes.set(xlim=(-0.015, 1.015), ylim=(-0.015, 1.015), xlabel=x, ylabel=y, title=printable(title or "", 70))
    axes.grid()
    add_legend(figure, handles, list(lines), loc="outside right center", handlelength=2.6)
    return figure


def _scored(truth: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Flat truths and scores, by rising score."""
    truth, scores = np.ravel(np.asarray(truth, bool)), np.ravel(np.asarray(scores, float))
    if len(truth) != len(scores) or not len(truth) or not np.isfinite(scores).all():
        raise ValueError("a curve needs one finite score for each token")
    order = np.argsort(scores)
    return truth[order], scores[order]


@styled()
def roc_curves(curves: Curves, *, title: str | None = None) -> Figure:
    """Receiver operating characteristics.

    Parameters
    ----------
    curves : mapping of name to (truth, scores)
        Whether each token is of the positive class, and its score for that class. For several
        classes, give both as (tokens, classes) arrays: all the one-against-rest decisions are pooled.
    title : str, optional

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = roc_curves({"rvm": ([False, True, True], [0.2, 0.6, 0.9])})
    >>> figure.axes[0].get_ylabel()
    'Hit rate'
    """
    lines = {}
    for name, pair in curves.items():
        truth, scores = (array[::-1] for array in _scored(*pair))
        ends = np.flatnonzero(np.append(np.diff(scores) != 0, True))  # tied scores move together
        hits = np.append(0, np.cumsum(truth)[ends]) / max(truth.sum(), 1)
        alarms = np.append(0, np.cumsum(~truth)[ends]) / max((~truth).sum(), 1)
        visible = np.diff(np.floor((hits + alarms) * 1000), prepend=-1) > 0
        visible[:-1] |= visible[1:]  # both ends of a long step
        lines[name] = alarms[visible], hits[visible]
    return _unit_square(lines, "False alarm rate", "Hit rate", title)


@styled()
def calibration_curves(curves: Curves, *, bins: int = 10, title: str | None = None) -> Figure:
    """How often a class occurs against the probability given to it. On the diagonal, the two agree.

    Parameters
    ----------
    curves : mapping of name to (truth, probabilities)
        As for `roc_curves`.
    bins : int
        Bins of equal width. One with fewer than ten tokens is joined to its neighbour.
    title : str, optional

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = calibration_curves({"rvm": ([False, True, True], [0.2, 0.6, 0.9])})
    >>> figure.axes[0].get_xlabel()
    'Predicted probability'
    """
    lines = {}
    for name, pair in curves.items():
        truth, probabilities = _scored(*pair)
        starts = [0]
        for start in np.searchsorted(probabilities, np.arange(1, bins) / bins):
            if min(start - starts[-1], len(truth) - start) >= 10:
                starts.append(start)
        sizes = np.diff([*starts, len(truth)])
        lines[name] = tuple(np.add.reduceat(a, starts, dtype=float) / sizes for a in (probabilities, truth))
    return _unit_square(lines, "Predicted probability", "Observed proportion", title, marker="o")


@styled()
def confusion_matrix(
    truth: ArrayLike,
    predicted: ArrayLike,
    *,
    classes: Sequence[object] | None = None,
    title: str | None = None,
) -> Figure:
    """Counts of each actual class (rows) by predicted class, shaded by their share of the row.

    Parameters
    ----------
    truth, predicted : array-like of shape (tokens,)
    classes : sequence, optional
        The order of rows and columns. By default, all the labels, sorted.
    title : str, optional

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = confusion_matrix(["s", "s", "ʃ"], ["s", "ʃ", "ʃ"])
    >>> [text.get_text() for text in figure.axes[0].texts]
    ['1', '1', '0', '1']
    """
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    names = sorted({*pd.unique(truth), *pd.unique(predicted)}) if classes is None else list(classes)
    actual, guessed = (pd.Index(names).get_indexer(pd.Index(labels)) for labels in (truth, predicted))
    if not len(truth) or len(truth) != len(predicted) or min(actual.min(), guessed.min()) < 0:
        raise ValueError("a confusion matrix needs a known class and a prediction for each token")
    size = len(names)
    counts = np.bincount(actual * size + guessed, minlength=size * size).reshape(size, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(5.2, 1.2 + 0.3 * size)
    labels = [printable(name, 22) for name in names]
    margin = 0.07 * max(map(len, labels))
    height = side + 0.7 + (margin if margin * size > side else 0)
    figure, axes = new_figure(width=side + margin + 1.3, height=height)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    figure.colorbar(image, label="Share of the actual class", ticks=[0, 0.5, 1]).outline.set_visible(False)
    _name_columns(axes, names, side)
    step = -(-size // _MOST_NAMES)
    axes.set_yticks(range(0, size, step), labels[::step], fontsize=6.5 if size > 40 else 8)
    axes.set(xlabel="Predicted", ylabel="Actual", title=printable(title or "", 60))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if size > _MOST_COUNTS:
        return figure
    for row, column in np.argwhere(counts >= (1 if size > 4 else 0)):  # zeros would crowd a larger matrix
        colour = "white" if shares[row, column] > 0.55 else "#222222"
        text = axes.text(column, row, str(counts[row, column]), ha="center", va="center", in_layout=False)
        text.set(color=colour, size=9 if size <= 6 else 7)
    return figure
