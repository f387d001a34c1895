"""Scores against SNR, and a model beside listeners."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...runtime.types import Floats
from ..text import printable
from .canvas import COLOURS, PAGE_WIDTH, add_legend, new_figure, styled

_MARKERS = "os^Dv<>P"
_MOST_PANELS = 9


def _style(index: int) -> dict[str, str]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


@styled()
def scores_in_conditions(table: pd.DataFrame, measure: str, chance: float) -> Figure:
    """A panel for each noise, with each result's score against SNR; and one for the rooms.

    `table` has `result`, `noise`, `snr` (NaN for a room), `score`, `low` and `high`. Quiet has no noise.
    """
    quiet, table = table[table["noise"] == ""], table[table["noise"] != ""]
    panels = list(table.groupby(table["noise"].where(table["snr"].notna(), "rooms"), sort=False))[
        :_MOST_PANELS
    ]
    columns, results = min(len(panels), 3), list(quiet["result"])
    rows = -(-len(panels) // columns)
    height = 0.4 + 2.1 * rows + 0.2 * -(-len(results) // 2)
    figure, grid = new_figure(
        rows, columns, width=min(PAGE_WIDTH, 1.6 + 2.4 * columns), height=height, sharey=True, squeeze=False
    )
    handles = []
    for axes, (name, part) in zip(grid.flat, panels, strict=False):
        rooms = part["snr"].isna().all()
        keys = part["noise"] if rooms else part["snr"]
        levels = list(keys.unique()) if rooms else sorted(keys.unique())
        places = np.arange(len(levels), dtype=float) if rooms else np.array(levels)
        step = np.ptp(places) / (len(places) - 1) if len(places) > 1 else 1.0
        handles = []
        for index, result in enumerate(results):
            own = part[part["result"] == result].set_index(keys[part["result"] == result]).loc[levels]
            own, x = pd.concat([own, quiet[quiet["result"] == result]]), np.append(places, places[-1] + step)
            x = x + 0.06 * step * (index - (len(results) - 1) / 2)
            axes.vlines(x, own["low"], own["high"], color=_style(index)["color"], linewidth=0.8)
            if not rooms:
                axes.plot(x[:-1], own["score"][:-1], color=_style(index)["color"])
                axes.plot(x[-2:], own["score"][-2:], color=_style(index)["color"], linestyle=":")
            handles += axes.plot(x, own["score"], linestyle="", **_style(index))
        names = [printable(level, 14) if rooms else f"{level:g}".replace("-", "−") for level in levels]
        axes.set_xticks([*places, places[-1] + step], [*names, "quiet"])
        axes.axhline(chance, color="#777777", linestyle="--", linewidth=0.8)
        axes.set(title=printable(name, 30), xlabel="" if rooms else "SNR (dB)")
        axes.margins(x=0.12)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(measure)
    add_legend(figure, handles, results, loc="outside lower center", ncols=2)
    return figure


@styled()
def agreement_figure(
    tokens: tuple[Floats, Floats], cells: tuple[Floats, Floats], classes: Sequence[str], title: str
) -> Figure:
    """Listeners' shares against a model's probabilities: of each token's class, and of each confusion."""
    with_cells = len(classes) > 2
    figure, grid = new_figure(
        1, 1 + with_cells, width=PAGE_WIDTH if with_cells else 3.6, height=3.3, squeeze=False
    )
    axes, (heard, modelled) = grid[0, 0], tokens
    # Shares of a few listeners take few values, so the points are spread a little to show how many there are.
    spread = min(np.diff(np.unique(heard)).min(initial=0.1), 0.1) * np.random.default_rng(0).uniform(
        -0.3, 0.3, len(heard)
    )
    axes.plot(
        heard + spread,
        modelled,
        "o",
        ms=2.5,
        mew=0,
        alpha=min(1, 0.2 + 60 / len(heard)),
        rasterized=len(heard) > 2000,
    )
    axes.axline((0, 0), slope=1, color="#777777", linestyle="--", linewidth=0.8)
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), title="Tokens: the intended class")
    axes.set(xlabel="Listeners' share of answers", ylabel="Model's probability")
    if with_cells:
        axes, (said, taken) = grid[0, 1], np.nonzero(~np.eye(len(classes), dtype=bool))
        x, y = (100 * each[said, taken] for each in cells)
        axes.plot(x, y, "o", ms=3.5, mew=0, alpha=0.8)
        top = 1.15 * max(np.nanmax(x), np.nanmax(y), 1)
        placed: list[tuple[float, float]] = []
        for cell in map(int, np.argsort(-np.nan_to_num(x + y))[:8]):
            if all(abs(x[cell] - a) > 0.22 * top or abs(y[cell] - b) > 0.05 * top for a, b in placed):
                text = f"{printable(classes[said[cell]], 10)} as {printable(classes[taken[cell]], 10)}"
                axes.annotate(text, (x[cell], y[cell]), xytext=(4, 2), textcoords="offset points", fontsize=7)
                placed.append((x[cell], y[cell]))
        axes.axline((0, 0), slope=1, color="#777777", linestyle="--", linewidth=0.8)
        axes.set(xlim=(-0.03 * top, top), ylim=(-0.03 * top, top), title="Confusions")
        axes.set(xlabel="Listeners (% of answers)", ylabel="Model (mean probability, %)")
    figure.suptitle(printable(title, 70))
    return figure


@styled()
def psychometric_figure(
    points: pd.DataFrame, curves: Mapping[tuple[str, str], tuple[Floats, Floats]], continuum: str
) -> Figure:
    """A panel for each class, with the share of it at each step for listeners and for each model.

    `points` has `class`, `source`, `step`, `share` and `margin`; `curves` are by class and source.
    """
    classes, sources = list(points["class"].unique())[:_MOST_PANELS], list(points["source"].unique())
    columns = min(len(classes), 3)
    rows = -(-len(classes) // columns)
    height = 0.6 + 2.2 * rows + 0.2 * -(-len(sources) // 2)
    figure, grid = new_figure(
        rows, columns, width=min(PAGE_WIDTH, 1.8 + 2.4 * columns), height=height, squeeze=False
    )
    handles = []
    for axes, name in zip(grid.flat, classes, strict=False):
        handles = []
        for index, source in enumerate(sources):
            own = points[(points["class"] == name) & (points["source"] == source)]
            style = _style(index - 1) if index else {"color": "#222222", "marker": "o"}
            low, high = ((own["share"] + sign * own["margin"]).clip(0, 1) for sign in (-1, 1))
            axes.vlines(own["step"], low, high, color=style["color"], linewidth=0.8)
            line = curves.get((name, source), (own["step"], own["share"]))
            axes.plot(*line, color=style["color"], linestyle="--" if index else "-")
            handles += axes.plot(
                own["step"], own["share"], linestyle="", mfc="white" if index else None, **style
            )
        axes.set(
            ylim=(-0.03, 1.03), xlabel=printable(continuum, 40), ylabel=f"Share of “{printable(name, 20)}”"
        )
    for axes in grid.flat[len(classes) :]:
        axes.remove()
    add_legend(figure, handles, sources, loc="outside lower center", ncols=2)
    return figure
