"""The report's sections on noise and on listeners."""

import numpy as np
import pandas as pd

from ... import reports
from ...evaluation.agreement import confusions, psychometric_curve, shares
from ...reports.figures.listening import agreement_figure, psychometric_figure, scores_in_conditions
from ...reports.summary import printed_summary
from .results import Results

_MOST_DRAWN = 8
_MEASURES = {"token_r": "r by token", "confusion_r": "r by confusion", "cross_entropy": "Cross-entropy"}


def _names(table: pd.DataFrame) -> pd.Series:
    return table["features"] + ", " + table["classifier"]


def add_conditions(page: reports.Report, found: Results) -> None:
    """The scores in each listening condition, if there are any."""
    if (table := found.conditions).empty:
        return
    drawn, y = table.assign(result=_names(table)), found.trials.y
    drawn = drawn[drawn["result"].isin(_names(found.summary.nlargest(_MOST_DRAWN, "auc")))]
    if len(found.trials.classes) == 2:
        drawn = drawn.assign(score=drawn["auc"], low=drawn["auc_low"], high=drawn["auc_high"])
        figure, what = scores_in_conditions(drawn, "AUC", 0.5), "AUC with its 95% interval"
    else:
        drawn = drawn.assign(score=drawn["accuracy"], low=np.nan, high=np.nan)
        figure, what = scores_in_conditions(drawn, "Accuracy", np.bincount(y).max() / len(y)), "Accuracy"
    caption = f"{what}, of models that were trained on the recordings as they are. The dashed line is chance."
    page.heading("In noise and rooms").data("conditions", table).figure(figure, caption, name="conditions")
    printed = printed_summary(table).drop(columns="Vectors", errors="ignore")
    printed.insert(0, "Condition", table["condition"])
    page.table(printed, "Scores on held-out tokens in each condition.", name="conditions")


def _agreement_table(table: pd.DataFrame) -> pd.DataFrame:
    def column(measure: str, rows: pd.DataFrame) -> list[str]:
        spans = reports.intervals(rows[f"{measure}_low"], rows[f"{measure}_high"], 2)
        return [
            "" if np.isnan(v) else f"{v:.2f} ({span})".replace("-", "−")
            for v, span in zip(rows[measure], spans, strict=True)
        ]

    printed = {"Model": [*_names(table), "The listeners' own limit"]}
    for measure, heading in _MEASURES.items():
        if table[measure].notna().any():
            printed[heading] = column(measure, table) + column(f"{measure}_ceiling", table[:1])
    return pd.DataFrame(printed)


def add_listeners(page: reports.Report, found: Results) -> None:
    """How the models agree with the listeners, if their answers were given."""
    if (counts := found.listening.counts) is None:
        return
    table, classes, answered = found.agreement, found.trials.classes, counts.any(axis=1)
    caption = (
        "Agreement with the listeners, with 95% intervals. r by token is of the intended class's "
        "probability; r by confusion is of the confusion matrix off its diagonal. Cross-entropy is in nats, "
        "and lower is better. The last row is what the listeners' agreement with each other allows."
    )
    page.heading("Beside the listeners").data("agreement", table)
    page.table(_agreement_table(table), caption, name="agreement")
    best = int(np.argmin(table["cross_entropy"]))
    y = found.trials.token_classes[answered]
    heard, modelled = shares(counts[answered]), found.token_probabilities(found.results[best])[answered]
    own, cells = (
        (np.arange(len(y)), y),
        [confusions(y, each, np.ones((1, len(y))))[0] for each in (heard, modelled)],
    )
    figure = agreement_figure((heard[own], modelled[own]), (cells[0], cells[1]), classes, _names(table)[best])
    page.figure(
        figure,
        "The model with the least cross-entropy. On the dashed line it does as the listeners do.",
        name="agreement",
    )
    if (points := found.psychometric).empty:
        return
    fits = points.drop_duplicates(["class", "source"]).dropna(subset="boundary")
    steps, name = (
        np.linspace(points["step"].min(), points["step"].max(), 200),
        str(getattr(found.listening.steps, "name", "")),
    )
    curves = {
        (row["class"], row["source"]): (steps, psychometric_curve(steps, row["boundary"], row["slope"]))
        for row in fits.to_dict("records")
    }
    caption = "Psychometric curves. Each point is the mean over a step's tokens, with its 95% interval."
    page.data("psychometric", points).figure(
        psychometric_figure(points, curves, name), caption, name="psychometric"
    )
    if len(fits):
        printed = fits[["source", "boundary", "slope"]].set_axis(["Answers of", "Boundary", "Slope"], axis=1)
        page.table(
            printed, f"Logistic fits: the {name} at which the curve passes one half, and its slope in logits."
        )
