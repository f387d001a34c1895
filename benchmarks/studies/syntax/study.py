"""The ideal-compensator study (Knutsen 2021): active or passive, from the duration of the verb's vowel."""

from pathlib import Path

import numpy as np
import pandas as pd

from ....classifiers import CentredListener, GaussianListener, IdealCompensator
from ....corpora import Selection
from ....corpora.columns import is_synthetic
from ....evaluation.talkers import TalkerFolds
from ....reports import Report
from ....reports.figures import listeners as figures
from ....reports.files import check_report
from ....runtime import StrPath
from ....runtime.options import takes_options
from ....runtime.workers import map_tasks
from ..common import HEADINGS, finish
from ..options import Columns, Setup, Workers
from .data import read_durations

CUE = "log_duration"
MODELS = ("raw", "centred", "compensated", "crossed")
PUBLISHED = {"model": MODELS[:3], "accuracy": [0.61, 0.752, 0.736], "mean_posterior": [0.552, 0.619, 0.602]}
_SHOWN_CONTEXTS = 12
_FIGURES = [
    "figure6_durations",
    "figure7_offsets",
    "figure8_compensated_and_centred",
    "figure9_variance",
    "figure10_posteriors",
]
_NOTICE = (
    "The data is synthetic. It has the design of the thesis's recordings, which are not public, so "
    "these results show the method at work and are no replication."
)


def _hold_out(task: tuple[pd.DataFrame, pd.DataFrame, str, int]) -> tuple[pd.DataFrame, ...]:
    """One fold: its tokens' results, its offsets, and the draws of the `shown` talker's offsets."""
    train, test, shown, seed = task
    labels, cells = train["label"], {"talker": "talker", "context": "context", "priors": "uniform"}
    raw = GaussianListener([CUE], covariance="separate", priors="uniform").fit(train, labels)
    centred = CentredListener([CUE], covariance="separate").set_params(**cells).fit(train, labels)
    thesis = IdealCompensator([CUE], model="thesis", random_state=seed).set_params(**cells).fit(train, labels)
    crossed = IdealCompensator([CUE], random_state=seed).set_params(**cells).fit(train, labels)
    posterior, fuller = thesis.posterior(test), crossed.posterior(test)
    probabilities = [raw.predict_proba(test), centred.predict_proba(test), posterior.proba, fuller.proba]
    truth = np.arange(len(test)), np.searchsorted(raw.classes_, test["label"].to_numpy())
    results = test.assign(
        raw=test[CUE],
        centred=centred.centre(test)[CUE],
        compensated=posterior.compensated[CUE],
        crossed=fuller.compensated[CUE],
        **{f"p.{name}": np.asarray(p)[truth] for name, p in zip(MODELS, probabilities, strict=True)},
    )
    offsets = posterior.summary(parameter="offset", talker=test["talker"].unique())
    draws = pd.DataFrame(posterior.draws["offset", shown]).droplevel(["class", "cue"], axis=1)
    return results, offsets.drop(columns=["parameter", "class", "cue"]), draws


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, from the probability that it gave each token's true class."""
    p = results[[f"p.{name}" for name in MODELS]].to_numpy()
    variance = results.groupby("label")[list(MODELS)].var().mean().to_numpy()
    return pd.DataFrame(
        {
            "model": MODELS,
            "accuracy": (p > 0.5).mean(axis=0) + (p == 0.5).mean(axis=0) / 2,
            "mean_posterior": p.mean(axis=0),
            "log_loss": -np.log(p.clip(1e-15)).mean(axis=0),
            "variance_reduction": 1 - variance / variance[0],
        }
    )


@takes_options
def run(output: StrPath, setup: Setup, columns: Columns, selection: Selection, run: Workers) -> str:
    """Run the study, and write its tables, figures and report.html.

    `data` is a table of durations or a folder of aligned sentences; by default, the synthetic set.

    Parameters
    ----------
    output : path
        A folder.

    Returns
    -------
    str
        The result, in a few lines.
    """
    check_report(
        output,
        tables=["summary", "published", "talkers"],
        data=["changes", "offsets"],
        figures=_FIGURES,
        pdf=setup.pdf,
        inputs=[setup.data] if setup.data else [],
    )
    corpus, description = read_durations(setup, selection, columns)
    tokens, shown, synthetic = corpus.tokens, corpus.tokens["talker"].min(), is_synthetic(corpus.tokens)
    folds = TalkerFolds(random_state=setup.seed).split(tokens, groups=tokens["talker"])
    tasks = [(tokens.iloc[train], tokens.iloc[test], shown, setup.seed) for train, test in folds]
    held_out, inferred, draws = zip(*map_tasks(_hold_out, tasks, run, "Holding out talkers"), strict=True)
    own_fold = next(fold for fold, rows in enumerate(held_out) if shown in set(rows["talker"]))
    centring = (-tokens.groupby(["talker", "context"])[CUE].mean()).rename("centring").reset_index()
    results, offsets = pd.concat(held_out).sort_index(), centring.merge(pd.concat(inferred))
    results["change"] = results["p.compensated"] - results["p.raw"]

    raw, centred, compensated, _ = summarise(results)["accuracy"]
    name = "synthetic durations" if synthetic else Path(str(setup.data)).name
    lead = (
        f"With talkers held out, accuracy on {name} is "
        f"{raw:.1%} raw, {centred:.1%} centred and {compensated:.1%} compensated."
    )
    report = Report("The ideal compensator", lead, _NOTICE if synthetic else None, synthetic=synthetic)
    _add_tables(report.paragraph(description), results, offsets)
    _add_figures(report, results, offsets, draws[own_fold].iloc[:, :_SHOWN_CONTEXTS], shown)
    skips = finish(report, output, setup, corpus, selection=selection.given, **vars(columns))
    return f"{lead}\n{skips}".strip()


def _add_tables(report: Report, results: pd.DataFrame, offsets: pd.DataFrame) -> None:
    report.heading("Accuracy").bullets(
        [
            "raw: an ideal listener who hears the log duration alone.",
            "centred: the same, after the mean of each talker and context is subtracted.",
            "compensated: the thesis's model, which infers the offsets and the hidden classes together.",
            "crossed: cochlearn's default compensator, which adds talker and context main effects.",
        ]
    ).paragraph("All but the first hear a held-out talker's tokens together, without their labels.")
    by_talker = {talker: summarise(rows)["accuracy"] for talker, rows in results.groupby("talker")}
    talkers = pd.DataFrame(by_talker).T.set_axis(list(MODELS), axis=1).reset_index(names="talker")
    summary, changes = summarise(results), results.drop(columns="raw")
    tables = {"summary": summary, "talkers": talkers, "changes": changes, "offsets": offsets}
    for name, table in tables.items():
        report.data(name, table.assign(data="synthetic") if report.synthetic else table)
    percent = dict.fromkeys(["accuracy", "variance_reduction", *MODELS], ".1%")
    caption = "The mean posterior is that of the true class; variance is within classes."
    report.table(summary, caption, name="summary", headings=HEADINGS, formats=percent)
    caption = "Knutsen's (2021) results, on other data."
    report.table(
        pd.DataFrame(PUBLISHED), caption, name="published", headings=HEADINGS, formats=percent, published=True
    )
    report.table(
        talkers, "Accuracy for each held-out talker.", name="talkers", headings=HEADINGS, formats=percent
    )


def _add_figures(
    report: Report, results: pd.DataFrame, offsets: pd.DataFrame, draws: pd.DataFrame, shown: str
) -> None:
    report.heading("Durations and offsets")
    figure = figures.class_densities({"": results["raw"]}, results["label"], "Log duration (s)")
    report.figure(figure, "Durations of all tokens (the thesis's figure 6).", name="figure6_durations")
    estimates = offsets[offsets["talker"] == shown].set_index("context")["centring"]
    caption = (
        f"Offsets of talker {shown}, inferred with the labels hidden (the thesis's figure 7). offsets.csv "
        "has every talker's, with 95% credible intervals, R-hat and effective sample sizes."
    )
    report.figure(figures.offset_densities(draws, estimates), caption, name="figure7_offsets")
    own = results[results["talker"].eq(shown) & results["context"].isin(draws.columns)]
    caption = f"Compensated against centred durations of talker {shown} (the thesis's figure 8)."
    report.figure(figures.compensated_against_centred(own), caption, name="figure8_compensated_and_centred")
    versions = {name.capitalize(): results[name] for name in ("raw", "compensated", "centred")}
    figure = figures.class_densities(versions, results["label"], "Log duration")
    caption = "Each class's durations before and after compensation, on one scale (the thesis's figure 9)."
    report.figure(figure, caption, name="figure9_variance")

    report.heading("Each token's change").paragraph(
        f"Compensation raises the probability of the true class for {(results['change'] > 0).sum()} of "
        f"{len(results)} tokens; the changes run from {results['change'].min():+.3f} to "
        f"{results['change'].max():+.3f}. changes.csv lists them."
    )
    figure = figures.token_posteriors(results["p.raw"], results["p.compensated"], ("Raw", "Compensated"))
    report.figure(figure, "A dot is a token (the thesis's figures 10a to 10c).", name="figure10_posteriors")
