"""The charts of an explanation: cues, gating, what the model uses, and learning curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..text import printable
from .canvas import COLOURS, PlainFigure, new_figure, styled

_LINE, _GUIDE = COLOURS[0], "#777777"
_KINDS = {"features": "Without features", "band": "Without a band", "part": "Without a part"}


def _forest(axes: Axes, names: Sequence[str], values: np.ndarray, filled: np.ndarray) -> None:
    """A point with its interval for each name. `values` has the columns estimate, low and high."""
    places = np.arange(len(names))
    axes.axvline(0, color=_GUIDE, linewidth=0.7, linestyle="--")
    axes.hlines(places, values[:, 1], values[:, 2], color=_LINE, linewidth=1.2)
    faces = np.where(filled, _LINE, "white").tolist()
    axes.scatter(values[:, 0], places, 22, facecolors=faces, edgecolors=_LINE, linewidths=1, zorder=3)
    axes.set_yticks(places, [printable(name, 32) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y")


@styled()
def cue_figure(cues: pd.DataFrame, sizes: Sequence[str]) -> Figure:
    """One pair's rows of cues.csv on one scale, each with its size in words. Survivors are filled."""
    figure, axes = new_figure(height=0.8 + 0.21 * len(cues))
    spread = cues[["sd"]].to_numpy(float)
    values = cues[["difference", "ci_low", "ci_high"]].to_numpy(float) / np.where(spread > 0, spread, np.nan)
    _forest(axes, cues["cue"].tolist(), values, cues["survives"].to_numpy())
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(np.arange(len(cues)), [printable(size, 48) for size in sizes])
    beside.tick_params(length=0)
    beside.spines[:].set_visible(False)
    first, second = (printable(cues[name].iloc[0], 16) for name in ("first", "second"))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.set_xlabel(f"{second} − {first} (standard deviations)")
    return figure


def _curve(axes: Axes, x: pd.Series, table: pd.DataFrame) -> None:
    axes.axhline(0.5, color=_GUIDE, linewidth=0.7, linestyle="--")
    axes.fill_between(x, table["ci_low"], table["ci_high"], color=_LINE, alpha=0.18, linewidth=0)
    axes.plot(x, table["auc"], marker="o", color=_LINE, clip_on=False)
    axes.grid(axis="y")


def _auc_axis(axes: Axes, lowest: float) -> None:
    axes.set(ylabel="Held-out AUC", ylim=(min(0.4, lowest - 0.02), 1))


@styled()
def gating_figure(gating: pd.DataFrame) -> Figure:
    """The AUC against the share of the token that is heard."""
    figure, axes = new_figure(width=4.0, height=2.8)
    _curve(axes, gating["heard"], gating)
    axes.set(xlabel="Share of the token heard", xlim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    whole = gating["ms"].iloc[-1]
    above = axes.secondary_xaxis("top", (lambda x: np.multiply(x, whole), lambda x: np.divide(x, whole)))
    above.set_xlabel("Time in a token of mean duration (ms)")
    _auc_axis(axes, gating["auc"].min())
    return figure


@styled()
def importance_figure(losses: pd.DataFrame) -> Figure:
    """The AUC that is lost without each thing. A filled point's interval lies above zero."""
    panels = {kind: rows for kind in _KINDS if len(rows := losses[losses["kind"] == kind])}
    sound = [kind for kind in panels if kind != "features"]
    layout = [["features", kind] if "features" in panels else [kind] for kind in sound] or [["features"]]
    lines = max(len(panels.get("features", ())), sum(len(panels[kind]) + 1 for kind in sound))
    figure = PlainFigure(figsize=(1.3 + 2.7 * len(layout[0]), 0.8 + 0.2 * lines), layout="constrained")
    heights = [len(panels[row[-1]]) for row in layout]
    for kind, axes in figure.subplot_mosaic(layout, sharex=True, height_ratios=heights).items():  # pyright: ignore
        values = panels[kind][["auc_lost", "ci_low", "ci_high"]].to_numpy(float)
        _forest(axes, panels[kind]["without"].tolist(), values, values[:, 1] > 0)
        axes.set(title=_KINDS[kind], xlabel="Held-out AUC lost" if kind in layout[-1] else "")
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure


@styled()
def learning_figure(curves: pd.DataFrame) -> Figure:
    """The AUC against the amount of training data, with a panel for each thing that is varied."""
    kinds = list(curves.groupby("varied", sort=False))
    figure, grid = new_figure(
        1, len(kinds), width=1.3 + 1.8 * len(kinds), height=2.3, sharey=True, squeeze=False
    )
    for axes, (kind, rows) in zip(grid.flat, kinds, strict=True):
        _curve(axes, rows["count"], rows)
        axes.set(xscale="log", xlabel=f"Training {kind}")
        axes.set_xticks(rows["count"], [f"{count:,.0f}" for count in rows["count"]])
        axes.minorticks_off()
    _auc_axis(grid[0, 0], curves["auc"].min())
    return figure
