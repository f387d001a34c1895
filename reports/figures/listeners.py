"""The figures of the ideal-compensator thesis (Knutsen 2021) and the social-cues paper (Wilbanks)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from ..text import printable
from .canvas import COLOURS, PAGE_WIDTH, add_legend, new_figure, styled

_GAIN, _LOSS, _NEUTRAL = COLOURS[0], COLOURS[5], "#bbbbbb"
_MANY = 2000  # marks; more are drawn as an image, to keep vector files small


def _density(axes: Axes, values: ArrayLike, colour: str) -> Line2D:
    """A Gaussian kernel density with Silverman's bandwidth."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    if len(values) < 2 or values.std() == 0:
        return axes.plot(values[:1], np.zeros(len(values[:1])), "|", color=colour)[0]
    width = 1.06 * values.std() * len(values) ** -0.2
    span = values.min() - 3 * width, values.max() + 3 * width
    heights, edges = np.histogram(values, 200, span, density=True)
    heights = gaussian_filter1d(heights, width / (edges[1] - edges[0]), mode="constant")
    centres = (edges[:-1] + edges[1:]) / 2
    axes.fill_between(centres, heights, color=colour, alpha=0.2, linewidth=0)
    return axes.plot(centres, heights, color=colour)[0]


def _grid(panels: int) -> tuple[Figure, list[Axes]]:
    columns = min(panels, 4)
    rows = -(-panels // columns)
    width, height = PAGE_WIDTH * max(columns, 2) / 4, 0.8 + 1.45 * rows
    figure, axes = new_figure(
        rows, columns, width=width, height=height, squeeze=False, sharex=True, sharey=True
    )
    for spare in axes.flat[panels:]:
        spare.remove()
    for each in axes.flat[:panels]:
        each.tick_params(labelbottom=True)
    return figure, list(axes.flat[:panels])


@styled()
def class_densities(panels: Mapping[str, ArrayLike], labels: ArrayLike, xlabel: str) -> Figure:
    """Each class's density of a cue, in one panel for each version of the cue, all on one scale."""
    labels, width = np.asarray(labels), PAGE_WIDTH if len(panels) > 1 else 4
    figure, axes = new_figure(1, len(panels), width=width, height=2.4, sharey=True, squeeze=False)
    classes, lines = np.unique(labels), []
    for panel, (title, values) in zip(axes.flat, panels.items(), strict=True):
        lines = [_density(panel, np.asarray(values)[labels == c], COLOURS[i]) for i, c in enumerate(classes)]
        panel.set(title=title, xlabel=xlabel)
        panel.locator_params(nbins=5)
    span = max(np.ptp(panel.get_xlim()) for panel in axes.flat)
    for panel in axes.flat:
        panel.set_xlim(np.mean(panel.get_xlim()) + np.array([-span, span]) / 2)
    axes[0, 0].set(ylabel="Density", ylim=(0, None))
    add_legend(figure, lines, classes.tolist(), loc="outside upper right", ncols=len(classes))
    return figure


@styled()
def offset_densities(draws: pd.DataFrame, estimates: pd.Series) -> Figure:
    """The posterior of one talker's offset in each context (the columns), and the pipeline's estimate."""
    figure, axes = _grid(draws.shape[1])
    lines = []
    for panel, context in zip(axes, draws.columns, strict=True):
        lines = [_density(panel, draws[context], COLOURS[0])]
        lines.append(panel.axvline(estimates[context], color=_LOSS, linestyle="--", linewidth=1))
        panel.set_title(printable(context, 20))
    axes[0].set_ylim(bottom=0)
    figure.supxlabel("Offset added to the log duration")
    figure.supylabel("Density")
    add_legend(figure, lines, ["Compensator's posterior", "Centring"], loc="outside upper right", ncols=2)
    return figure


@styled()
def compensated_against_centred(tokens: pd.DataFrame) -> Figure:
    """One panel for each `context`, with the tokens' `compensated` and `centred` values by `label`."""
    figure, axes = _grid(tokens["context"].nunique())
    classes, marks = sorted(tokens["label"].unique()), []
    for panel, (context, rows) in zip(axes, tokens.groupby("context"), strict=True):
        panel.axline((0, 0), slope=1, color=_NEUTRAL, linewidth=0.8)
        marks = [
            panel.plot("centred", "compensated", "o^"[i % 2], data=rows[rows["label"] == c], alpha=0.8)[0]
            for i, c in enumerate(classes)
        ]
        panel.set_title(printable(context, 20))
    figure.supxlabel("Centred log duration")
    figure.supylabel("Compensated log duration")
    add_legend(figure, marks, classes, loc="outside upper right", ncols=len(classes))
    return figure


def _swarm(values: np.ndarray) -> np.ndarray:
    """Sideways places that set tokens of nearly the same probability next to each other."""
    bins = pd.Series(np.round(values * 50))
    place = bins.groupby(bins).cumcount() - (bins.groupby(bins).transform("size") - 1) / 2
    return place.to_numpy(float) * min(0.03, 0.38 / max(place.max(), 1))


@styled()
def token_posteriors(before: pd.Series, after: pd.Series, names: tuple[str, str]) -> Figure:
    """Each token's probability of its true class under two models: the means, changes and decisions."""
    y = np.stack([before, after], axis=1)
    x = np.stack([_swarm(y[:, 0]), 1 + _swarm(y[:, 1])], axis=1)
    figure, axes = new_figure(1, 3, height=3.6, sharey=True)
    change, turned = y[:, 1] - y[:, 0], np.diff((y > 0.5).astype(int))[:, 0]
    many = len(y) > _MANY

    def dots(panel: Axes, rows: np.ndarray | slice, colour: str) -> Line2D:
        return panel.plot(x[rows].ravel(), y[rows].ravel(), "o", ms=1.8, mew=0, c=colour, rasterized=many)[0]

    dots(axes[0], slice(None), COLOURS[4])
    error = 1.96 * y.std(axis=0) / np.sqrt(len(y))
    mean = axes[0].errorbar([0, 1], y.mean(axis=0), error, fmt="o", ms=3, color=COLOURS[6], capsize=6)
    changes, decisions = {}, {}
    for rows, colour, word in ((change > 0, _GAIN, "Rose"), (change <= 0, _LOSS, "Fell")):
        if rows.any():
            alpha = np.clip(np.abs(change[rows]) * min(1, 300 / len(y)), 0.01, 1)
            lines = list(np.stack([x[rows], y[rows]], axis=2))
            axes[1].add_collection(LineCollection(lines, colors=colour, lw=0.5, alpha=alpha, rasterized=many))
        changes[f"{word} ({rows.sum()})"] = dots(axes[1], rows, colour)
    for sign, colour, word in ((0, _NEUTRAL, "Same"), (1, _GAIN, "Now right"), (-1, _LOSS, "Now wrong")):
        decisions[f"{word} ({(turned == sign).sum()})"] = dots(axes[2], turned == sign, colour)
    keys = {"a. Posteriors": {"Mean, 95% interval": mean}, "b. Changes": changes, "c. Decisions": decisions}
    for panel, (title, marks) in zip(axes, keys.items(), strict=True):
        panel.axhline(0.5, color=COLOURS[6], linestyle="--", linewidth=0.6)
        panel.set(title=title, xlim=(-0.5, 1.5), ylim=(-0.02, 1.02), xticks=[0, 1], xticklabels=names)
        scale = 1 if panel is axes[0] else 3
        panel.legend(marks.values(), marks, loc="upper center", bbox_to_anchor=(0.5, -0.1), markerscale=scale)
    axes[0].set_ylabel("Probability of the true class")
    return figure


@styled()
def cue_curves(panels: Mapping[str, pd.DataFrame], xlabel: str) -> Figure:
    """Curves over a cue, in stacked panels named by their y axes. The cue is each table's index."""
    height = 0.6 + 1.8 * len(panels)
    figure, axes = new_figure(len(panels), width=5.6, height=height, sharex=True, squeeze=False)
    for panel, (ylabel, curves) in zip(axes.flat, panels.items(), strict=True):
        lines = [
            panel.plot(curves.index, curves.iloc[:, i], linestyle=("-", "--", "-.", ":")[i % 4])[0]
            for i in range(curves.shape[1])
        ]
        panel.set(ylabel=printable(ylabel, 40), ylim=(0, None), xlim=(curves.index[0], curves.index[-1]))
        panel.grid(axis="y")
        add_legend(panel, lines, list(curves.columns), loc="upper left", bbox_to_anchor=(1, 1))
    axes[-1, 0].set_xlabel(xlabel)
    return figure
