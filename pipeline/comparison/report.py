"""The figures and report.html of a comparison."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ... import reports
from ...corpora.columns import is_synthetic
from ...corpora.recordings import read_token
from ...evaluation.trials import Result
from ...reports.summary import HEADINGS, printed_summary
from .results import Results
from .wording import TESTS, caveats, findings, methods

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
        "bars": _bars(comparison, list(curves)),
        "roc": reports.roc_curves(curves, title=title),
        "calibration": reports.calibration_curves(curves, title=title),
        "confusion": reports.confusion_matrix(
            classes[trials.y[first]], guesses, classes=trials.classes, title=_name(ranked[0])
        ),
    }


def _add_differences(page: reports.Report, comparison: Results) -> None:
    tests = comparison.tests
    tests = tests[tests["test"] == "difference"]
    alike = (tests["features"] == tests["versus_features"]) | (
        tests["classifier"] == tests["versus_classifier"]
    )
    if not alike.any():
        return
    page.heading("Differences")
    for metric, digits in {"auc": 3, "accuracy": 3, "vectors": 1}.items():
        shown = tests[alike & (tests["metric"] == metric)]
        if shown.empty:
            continue
        rows, by_anova = shown[shown["decides"]], shown[shown["method"] == "anova"]
        table = {
            "First": rows["features"] + ", " + rows["classifier"],
            "Second": rows["versus_features"] + ", " + rows["versus_classifier"],
            "Difference": rows["estimate"],
            "95% interval": reports.intervals(rows["ci_low"], rows["ci_high"], digits),
            "p": rows["p"],
            "p (Holm)": rows["p_holm"],
            "Partial η²": rows["effect_size"],
        }
        how = TESTS[rows["method"].iloc[0]].format(subject=comparison.trials.subject)
        caption = f"{HEADINGS[metric]}: the first minus the second, tested by {how}."
        if len(by_anova):
            table[f"F(1,\u00a0{by_anova['df'].iloc[0]:.0f})"] = by_anova["statistic"].to_numpy()
        if not by_anova["decides"].all():
            del table["Partial η²"]
            table["ANOVA p"] = by_anova["p"].to_numpy()
            caption += (
                " The ANOVA stands beside it. It takes the speakers' scores to be independent; here they "
                "share training data or words, so its p is often too small."
            )
        page.table(pd.DataFrame(table), caption, formats={"Difference": f"z.{digits}f"})
    page.paragraph("tests.csv has every pair of results, their effect sizes, and log loss too.")


def _add_prototypes(page: reports.Report, comparison: Results) -> None:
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
    kept = [f"{a} of {b}" for a, b in zip(shown["kept"], shown["trained"], strict=True)]
    if "path" not in tokens:
        page.table(tokens[about].assign(**{"Models that kept it": kept}), "The most often kept tokens.")
        return
    for (_, token), times in zip(tokens.iterrows(), kept, strict=True):
        start = "" if pd.isna(token.get("start")) else f" at {token['start']:.2f} s"
        details = "".join(f"{column} {token[column]}, " for column in about[1:])
        caption = (
            f"{token[design.label]}: {details}{Path(token['path']).name}{start}. Kept by {times} models."
        )
        try:
            page.audio(*read_token(token, LONGEST_CLIP), caption)
        except ValueError:  # a table of cues may name recordings that are elsewhere
            page.paragraph(f"{caption} The recording could not be read.")


def make_report(comparison: Results) -> reports.Report:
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
    commonest = np.bincount(trials.y).max() / len(trials.y)
    page.heading("Scores").table(
        printed_summary(comparison.summary).rename(columns={"AUC": "Pooled AUC" if trials.pooled else "AUC"}),
        f"Scores on held-out tokens. Chance is an AUC of 0.5, which p tests; always guessing the commonest "
        f"class has an accuracy of {commonest:.3f}. Log loss is in nats, and lower is better."
        + (
            " Vectors are the training tokens that a model keeps."
            if any(r.kept for r in comparison.results)
            else ""
        ),
        name="summary",
    )
    if notes := caveats(comparison):
        page.bullets(notes)
    few = f" The best {MOST_DRAWN} results are drawn." if len(comparison.results) > MOST_DRAWN else ""
    is_auc = figures["bars"].axes[0].get_ylabel() == "AUC"
    lacking = is_auc and _units(comparison)["auc"].isna().any()
    gaps = " Where a class is too rare for an AUC, there is no bar." if lacking else ""
    caption = f"The score of each {trials.subject or 'fold'}. The dashed line is chance.{gaps}{few}"
    page.figure(figures["bars"], caption, name="bars")
    _add_differences(page, comparison)
    page.heading("Curves and confusions")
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
    _add_prototypes(page, comparison)
    page.skipped(comparison.skipped)
    page.heading("Methods").paragraph(methods(comparison))
    return page.settings(comparison.settings)
