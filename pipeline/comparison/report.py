"""The figures and report.html of a comparison."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ... import reports
from ...corpora.columns import is_synthetic, numeric_column
from ...corpora.recordings import read_token
from ...evaluation.trials import Result
from ...reports.summary import HEADINGS, printed_summary
from ...reports.tables import rounded
from .beside import add_conditions, add_listeners
from .methods import methods
from .results import Results
from .wording import TESTS, added_set, caveats, findings

Clips = Literal["beside", "embedded", "none"]

MOST_DRAWN = 8
MOST_CLIPS = 12
LONGEST_CLIP = 4.0  # seconds


def _name(result: Result) -> str:
    return f"{result.features}, {result.classifier}"


def _ranked(comparison: Results) -> list[Result]:
    """The results, best AUC first."""
    return [comparison.results[i] for i in np.argsort(-comparison.summary["auc"].to_numpy(), kind="stable")]


def _units(comparison: Results) -> pd.DataFrame:
    """The scores of each `unit`: the speakers, or without them the folds."""
    if comparison.trials.subject:
        return comparison.speakers.rename(columns={"speaker": "unit"})
    return comparison.scores.rename(columns={"fold": "unit"})


def _bars(comparison: Results, names: list[str]) -> Figure:
    """Each unit's AUC, or their accuracy if there are several classes or most have no AUC."""
    trials, table = comparison.trials, _units(comparison)
    table = table.assign(result=table["features"] + ", " + table["classifier"])
    table = table[table["result"].isin(names)]
    has_auc = len(trials.classes) == 2 and table["auc"].notna().mean() >= 0.5
    values = {"auc": "AUC"} if has_auc else {"accuracy": "Accuracy"}
    if trials.design.per and table["vectors"].notna().any():
        values["vectors"] = "Decision vectors"
    chance = 0.5 if has_auc else np.bincount(trials.y).max() / len(trials.y)
    figure = reports.grouped_bars(table, group="unit", series="result", values=values, chance=chance)
    figure.axes[-1].set_xlabel(reports.printable(trials.subject or "fold", 40))
    return figure


def _scores(comparison: Results, names: list[str]) -> Figure:
    """Each result's AUC and interval, over a point for each speaker, or without them each fold."""
    summary, units = (
        table.assign(result=table["features"] + ", " + table["classifier"])
        for table in (comparison.summary, _units(comparison))
    )
    summary = summary[summary["result"].isin(names)]
    estimates = {
        row["result"]: (row["auc"], row["auc_low"], row["auc_high"]) for row in summary.to_dict("records")
    }
    points = {name: units.loc[units["result"] == name, "auc"] for name in names}
    return reports.interval_plot(estimates, points, label="AUC", chance=0.5)


def draw_figures(comparison: Results) -> dict[str, Figure]:
    """The figures, by file name. Of many results, the best few are drawn."""
    trials, ranked = comparison.trials, _ranked(comparison)
    drawn = [result for result in comparison.results if any(result is r for r in ranked[:MOST_DRAWN])]
    classes = np.array(trials.classes, dtype=object)
    columns = [1] if len(classes) == 2 else np.arange(len(classes))
    first = (trials.of_split["repeat"] == 1).to_numpy()
    curves = {_name(r): (trials.y[:, None] == columns, r.probabilities[:, columns]) for r in drawn}
    title = f"“{classes[1]}” against “{classes[0]}”" if len(classes) == 2 else "Each class against the rest"
    guesses = classes[ranked[0].probabilities[first].argmax(axis=1)]
    return {
        "scores": _scores(comparison, list(curves)),
        "bars": _bars(comparison, list(curves)),
        "roc": reports.roc_curves(curves, title=title),
        "calibration": reports.calibration_curves(curves, title=title),
        "confusion": reports.confusion_matrix(
            classes[trials.y[first]], guesses, classes=trials.classes, title=_name(ranked[0])
        ),
    }


def _signed(values: pd.Series, digits: int = 3) -> list[str]:
    return [f"{value:+z.{digits}f}".replace("-", "−") for value in values]


def _evidence(rows: pd.DataFrame, digits: int = 3) -> dict[str, object]:
    """The columns that go with an estimate."""
    return {
        "95% interval": reports.intervals(rows["ci_low_holm"], rows["ci_high_holm"], digits),
        "p": rows["p_holm"],
        "Test": rows["method"].map(TESTS).str.removesuffix(" test").str.removeprefix("mixed-effects "),
    }


def _add_gains(page: reports.Report, comparison: Results) -> None:
    rows, baseline = comparison.tests[comparison.tests["test"] == "baseline"], str(comparison.baseline)
    if rows.empty:
        return
    alone = rows["classifier"].map(
        comparison.summary.query("features == @baseline").set_index("classifier")["auc"]
    )
    table = {
        "Added": [added_set(name, baseline) for name in rows["features"]],
        "Classifier": rows["classifier"],
        "AUC without": alone,
        "AUC with": alone + rows["estimate"],
        "Gain": _signed(rows["estimate"]),
        **_evidence(rows),
    }
    caption = f"What each set adds to {baseline}. p is one-sided, and adjusted for the number of rows."
    page.heading(f"Beyond {baseline}").table(pd.DataFrame(table), caption)


def _add_differences(page: reports.Report, comparison: Results) -> None:
    tests = comparison.tests
    tests = tests[(tests["test"] == "difference") & tests["decides"]]
    alike = (tests["features"] == tests["versus_features"]) | (
        tests["classifier"] == tests["versus_classifier"]
    )
    if not alike.any():
        return
    page.heading("Differences")
    for metric, digits in {"auc": 3, "accuracy": 3, "vectors": 1}.items():
        rows = tests[alike & (tests["metric"] == metric)]
        if rows.empty:
            continue
        table = {
            "First": rows["features"] + ", " + rows["classifier"],
            "Second": rows["versus_features"] + ", " + rows["versus_classifier"],
            "Difference": _signed(rows["estimate"], digits),
            **_evidence(rows, digits),
        }
        if (rows["method"] == "anova").all():
            table[f"F(1,\u00a0{rows['df'].iloc[0]:.0f})"] = rows["statistic"]
        table["Partial η²"] = rows["effect_size"]
        caption = f"{HEADINGS[metric]}: the first minus the second. p is adjusted for the number of pairs."
        page.table(pd.DataFrame(table), caption, formats={"Partial η²": ".2f"})
    page.paragraph("tests.csv has every pair of results, unadjusted p values, and the other scores too.")


def _add_prototypes(page: reports.Report, comparison: Results, clips: Clips) -> None:
    found = ((result, comparison.prototype_counts(result)) for result in _ranked(comparison))
    result, counts = next(((result, counts) for result, counts in found if len(counts)), (None, None))
    if result is None or counts is None:
        return
    data, design = comparison.data, comparison.trials.design
    counts = counts.assign(label=data.values[design.label].to_numpy()[counts["row"]])
    turn = counts.groupby("label").cumcount().to_numpy()  # the classes take turns
    shown = counts.iloc[np.argsort(turn, kind="stable")[:MOST_CLIPS]].sort_values("label", kind="stable")
    page.heading("Prototypes").paragraph(
        f"An RVM decides by a few real tokens that it keeps. These are the ones that "
        f"{comparison.classifiers[result.classifier].title} on {result.features} kept most often; "
        f"prototypes.csv lists all {len(counts):,}."
    )
    about = list(
        dict.fromkeys(
            filter(None, [design.label, design.speaker, data.usual("word"), *comparison.recipe.cues])
        )
    )
    tokens = data.tokens.iloc[shown["row"].to_numpy()]
    cues = {cue: rounded(numeric_column(tokens, cue, data.name)) for cue in comparison.recipe.cues}
    described = tokens[about].assign(**cues)
    kept = [f"{a} of {b}" for a, b in zip(shown["kept"], shown["trained"], strict=True)]
    if "path" not in tokens or clips == "none":
        page.table(described.assign(**{"Models that kept it": kept}), "The most often kept tokens.")
        return
    if clips == "beside":
        page.paragraph("The clips are in the folder report_audio, so this page alone holds nobody's voice.")
    for number, times in enumerate(kept):
        token, words = tokens.iloc[number], described.iloc[number]
        start = "" if pd.isna(token.get("start")) else f" at {token['start']:.2f} s"
        details = "".join(f"{column} {words[column]}, " for column in about[1:])
        caption = (
            f"{token[design.label]}: {details}{Path(token['path']).name}{start}. Kept by {times} models."
        )
        try:
            name = f"clip{number + 1:02}" if clips == "beside" else None
            page.audio(*read_token(token, LONGEST_CLIP), caption, name=name)
        except ValueError:  # a table of cues may name recordings that are elsewhere
            page.paragraph(f"{caption} The recording could not be read.")


def make_report(comparison: Results, clips: Clips = "beside") -> reports.Report:
    """The report: the finding first, then the evidence, and last how it was got."""
    trials, figures = comparison.trials, draw_figures(comparison)
    classes = trials.classes
    task = " or ".join(classes) if len(classes) == 2 else f"{len(classes)} classes of {trials.design.label}"
    page = reports.Report(
        f"{Path(comparison.data.name).absolute().name}: {task}",
        findings(comparison),
        synthetic=is_synthetic(comparison.data.tokens),
    )
    for name in ("summary", "scores", "speakers", "predictions", "tests", "prototypes"):
        page.data(name, getattr(comparison, name))
    if len(comparison.cues):
        page.data("cues", comparison.cues)
    commonest = np.bincount(trials.y).max() / len(trials.y)
    _add_gains(page, comparison)
    few = f" The best {MOST_DRAWN} results are drawn." if len(comparison.results) > MOST_DRAWN else ""
    unit, scored = trials.subject or "fold", _units(comparison)["auc"].notna()
    points = f" Each small point is one {unit}{'' if scored.all() else ' with two classes or more'}."
    caption = f"AUC and its 95% interval.{points if scored.any() else ''} The dashed line is chance.{few}"
    page.heading("Scores").figure(figures["scores"], caption, name="scores")
    table = printed_summary(comparison.summary).rename(
        columns={"AUC": "Pooled AUC" if trials.pooled else "AUC"}
    )
    methods_used = comparison.tests.loc[comparison.tests["test"] == "chance", "method"].map(TESTS)
    if methods_used.nunique() > 1:
        table.insert(list(table).index("p") + 1, "Test", methods_used.str.removesuffix(" test"))
    caption = (
        f"Scores on held-out tokens. p is one-sided, against an AUC of 0.5 "
        f"({' or '.join(methods_used.unique())})"
        f"{', and adjusted for the number of rows' if len(table) > 1 else ''}. Always guessing the commonest "
        f"class has an accuracy of {commonest:.3f} and a balanced accuracy of {1 / len(classes):.3f}. "
        "Log loss is in nats, and lower is better."
    )
    if any(result.kept for result in comparison.results):
        caption += " Vectors are the training tokens that a model keeps."
    page.table(table, caption, name="summary")
    if notes := caveats(comparison):
        page.bullets(notes)
    add_conditions(page, comparison)
    add_listeners(page, comparison)
    _add_differences(page, comparison)
    page.heading("Curves and confusions")
    is_auc = figures["bars"].axes[0].get_ylabel() == "AUC"
    gaps = " Where a class is too rare for an AUC, there is no bar." if is_auc and not scored.all() else ""
    page.figure(
        figures["bars"], f"The score of each {unit}. The dashed line is chance.{gaps}{few}", name="bars"
    )
    page.figure(
        figures["roc"],
        f"ROC curves of the pooled held-out predictions. The diagonal is chance.{few}",
        name="roc",
    )
    page.figure(
        figures["calibration"],
        "Calibration. On the diagonal, a stated probability can be taken at its word.",
        name="calibration",
    )
    repeat = " in the first repeat" if trials.design.repeats > 1 else ""
    page.figure(figures["confusion"], f"Confusions of the best result{repeat}, in tokens.", name="confusion")
    _add_prototypes(page, comparison, clips)
    page.skipped(comparison.skipped)
    page.heading("Methods").paragraph(methods(comparison))
    return page.settings(comparison.settings)
