"""The figures and report.html of a comparison."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .. import reports
from ..corpora import open_audio, sample_span
from ..runtime.wording import counted
from .validation import Result
from .wording import TESTS, TITLES, methods

if TYPE_CHECKING:
    from .results import Comparison

MOST_DRAWN = 8
MOST_CLIPS = 12
LONGEST_CLIP = 4.0  # seconds

HEADINGS = {
    "features": "Features",
    "classifier": "Classifier",
    "auc": "AUC",
    "accuracy": "Accuracy",
    "log_loss": "Log loss",
    "vectors": "Vectors",
}


def _name(result: Result) -> str:
    return f"{result.features}, {result.classifier}"


def _ranked(comparison: "Comparison") -> list[Result]:
    """The results, best AUC first."""
    return [comparison.results[i] for i in np.argsort(-comparison.summary["auc"].to_numpy(), kind="stable")]


def _intervals(low: pd.Series, high: pd.Series, digits: int = 3) -> list[str]:
    return [f"{a:z.{digits}f} to {b:z.{digits}f}" for a, b in zip(low, high, strict=True)]


def printed_summary(comparison: "Comparison") -> pd.DataFrame:
    """The summary as a paper would head it."""
    summary = comparison.summary
    table = summary[list(HEADINGS)].dropna(axis=1, how="all").rename(columns=HEADINGS)
    table.insert(3, "95% interval", _intervals(summary["auc_low"], summary["auc_high"]))
    table.insert(4, "p", summary["p"])
    return table.rename(columns={"AUC": "Pooled AUC"}) if comparison.trials.pooled else table


def _units(comparison: "Comparison") -> pd.DataFrame:
    """The scores of each `unit`: the speakers, or without them the folds."""
    if comparison.trials.subject:
        return comparison.speakers.rename(columns={"speaker": "unit"})
    return comparison.scores.rename(columns={"fold": "unit"})


def _bars(comparison: "Comparison", names: list[str]) -> Figure:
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


def draw_figures(comparison: "Comparison") -> dict[str, Figure]:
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


def _add_differences(page: reports.Page, comparison: "Comparison") -> None:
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
            "95% interval": _intervals(rows["ci_low"], rows["ci_high"], digits),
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


def _clip(token: pd.Series) -> tuple[np.ndarray, float]:
    channel = token.get("channel")
    with open_audio(token["path"], None if pd.isna(channel) else int(channel)) as sound:  # pyright: ignore[reportArgumentType]
        first, last = sample_span(
            token.get("start", np.nan), token.get("end", np.nan), sound.fs, sound.frames
        )
        return sound.read(first, min(last, first + round(LONGEST_CLIP * sound.fs))), sound.fs


def _add_prototypes(page: reports.Page, comparison: "Comparison") -> None:
    found = ((result, comparison.prototype_counts(result)) for result in _ranked(comparison))
    result, counts = next(((result, counts) for result, counts in found if len(counts)), (None, None))
    if result is None or counts is None:
        return
    data, design = comparison.trials.data, comparison.trials.design
    counts = counts.assign(label=data.values[design.label].to_numpy()[counts["row"]])
    turn = counts.groupby("label").cumcount().to_numpy()  # the classes take turns
    shown = counts.iloc[np.argsort(turn, kind="stable")[:MOST_CLIPS]].sort_values("label", kind="stable")
    page.heading("Prototypes").paragraph(
        f"An RVM decides by a few real tokens that it keeps. These are the ones that "
        f"{TITLES[result.classifier]} on {result.features} kept most often; "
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
            page.audio(*_clip(token), caption)
        except ValueError:  # a table of cues may name recordings that are elsewhere
            page.paragraph(f"{caption} The recording could not be read.")


def _add_skipped(page: reports.Page, skipped: pd.DataFrame) -> None:
    page.heading("Skipped tokens")
    if skipped.empty:
        page.paragraph("Every token was used.")
        return
    table = skipped.dropna(axis=1, how="all")
    if "path" in table:  # a report is passed on, so it names no folders
        paths = table["path"].fillna("").astype(str)
        reasons = [
            str(why).replace(path, Path(path).name) for path, why in zip(paths, table["reason"], strict=True)
        ]
        table = table.assign(path=[Path(path).name for path in paths], reason=reasons)
    table = table[[*table.columns.drop("reason")[:4], "reason"]]
    commonest = table["reason"].value_counts().head(5)
    page.bullets(f"{counted(count, 'token')}: {reason}." for reason, count in commonest.items())
    page.table(table, f"{counted(len(skipped), 'token')} could not be used; see skipped.csv.", max_rows=10)


def make_page(comparison: "Comparison", figures: dict[str, Figure]) -> reports.Page:
    """The report: the finding first, then the evidence, and last how it was got."""
    trials = comparison.trials
    classes = trials.classes
    task = " or ".join(classes) if len(classes) == 2 else f"{len(classes)} classes of {trials.design.label}"
    page = reports.Page(
        f"{Path(trials.data.name).absolute().name}: {task}",
        comparison.finding,
        "This data is synthetic. The results say nothing about real speech."
        if trials.data.synthetic
        else None,
    )
    commonest = np.bincount(trials.y).max() / len(trials.y)
    page.heading("Scores").table(
        printed_summary(comparison),
        f"Scores on held-out tokens. Chance is an AUC of 0.5, which p tests; always guessing the commonest "
        f"class has an accuracy of {commonest:.3f}. Log loss is in nats, and lower is better."
        + (
            " Vectors are the training tokens that a model keeps."
            if any(r.kept for r in comparison.results)
            else ""
        ),
    )
    if comparison.notes:
        page.bullets(comparison.notes)
    few = f" The best {MOST_DRAWN} results are drawn." if len(comparison.results) > MOST_DRAWN else ""
    is_auc = figures["bars"].axes[0].get_ylabel() == "AUC"
    lacking = is_auc and _units(comparison)["auc"].isna().any()
    gaps = " Where a class is too rare for an AUC, there is no bar." if lacking else ""
    caption = f"The score of each {trials.subject or 'fold'}. The dashed line is chance.{gaps}{few}"
    page.figure(figures["bars"], caption)
    _add_differences(page, comparison)
    page.heading("Curves and confusions")
    page.figure(
        figures["roc"], f"ROC curves of the pooled held-out predictions. The diagonal is chance.{few}"
    )
    page.figure(
        figures["calibration"], "Calibration. On the diagonal, a stated probability can be taken at its word."
    )
    repeat = " in the first repeat" if trials.design.repeats > 1 else ""
    page.figure(figures["confusion"], f"Confusions of the best result{repeat}, in tokens.")
    _add_prototypes(page, comparison)
    _add_skipped(page, comparison.skipped)
    page.heading("Methods").paragraph(
        methods(trials, comparison.recipe, comparison.results, comparison.tests)
    )
    versions = ", ".join(f"{name} {number}" for name, number in comparison.settings["versions"].items())
    return page.paragraph(f"Versions: {versions}. settings.json holds every setting.")
