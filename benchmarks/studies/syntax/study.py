"""The ideal-compensator study (Knutsen 2021): active or passive, from the duration of the verb's vowel."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ....classifiers import CentredListener, GaussianListener, IdealCompensator
from ....corpora import synthetic_syntax, write_table
from ....reports import Page
from ....reports.figures import listeners as figures
from ....runtime import StrPath
from ....runtime.output import staged_folder
from ....runtime.progress import Progress, silent
from ....runtime.workers import run_tasks
from ..talkers import Report, talker_folds
from .data import read_durations

CUE = "log_duration"
MODELS = ("raw", "centred", "compensated", "crossed")
PUBLISHED = {"model": MODELS[:3], "accuracy": [0.61, 0.752, 0.736], "mean_posterior": [0.552, 0.619, 0.602]}
_SHOWN_CONTEXTS = 12


def _hold_out(task: tuple[pd.DataFrame, np.ndarray, str, int]) -> tuple[pd.DataFrame, pd.DataFrame, Any]:
    """One fold: its tokens' results, its offsets, and the draws of the `shown` talker's offsets."""
    tokens, held, shown, seed = task
    train, test = tokens[~held], tokens[held]
    cells: dict[str, Any] = {"talker": "talker", "context": "context", "priors": "uniform"}
    listeners: list[Any] = [
        GaussianListener([CUE], covariance="separate", priors="uniform"),
        CentredListener([CUE], covariance="separate", **cells),
        IdealCompensator([CUE], model="thesis", random_state=seed, **cells),
        IdealCompensator([CUE], random_state=seed, **cells),
    ]
    raw, centred, thesis, crossed = (listener.fit(train, train["label"]) for listener in listeners)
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
    draws = posterior.draws["offset", shown].droplevel(["class", "cue"], axis=1)
    return (
        results,
        offsets.drop(columns=["parameter", "class", "cue"]),
        draws if shown in set(test["talker"]) else None,
    )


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


def run(
    output: StrPath,
    *,
    data: StrPath | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> str:
    """Run the study, write its tables, figures and report.html in the folder `output`, and return a summary.

    `data` is a table of durations or a folder of aligned sentences; by default, the synthetic set.
    """
    found = read_durations(data or synthetic_syntax.tokens(seed), data or "the synthetic set")
    tokens, shown = found.tokens, found.tokens["talker"].min()
    tasks = [(tokens, held, shown, seed) for held in talker_folds(tokens["talker"], seed)]
    with staged_folder(output, found.inputs) as stage:
        folds = {}
        for index, fold in run_tasks(_hold_out, tasks, jobs=jobs):
            folds[index] = fold
            progress("Holding out talkers", len(folds), len(tasks))
        results = pd.concat([fold[0] for fold in folds.values()]).sort_index()
        results["change"] = results["p.compensated"] - results["p.raw"]
        centring = (-tokens.groupby(["talker", "context"])[CUE].mean()).rename("centring").reset_index()
        offsets = centring.merge(pd.concat([fold[1] for fold in folds.values()]))
        draws = next(fold[2] for fold in folds.values() if fold[2] is not None)
        summary = summarise(results)
        raw, centred, compensated, _ = summary["accuracy"]
        name = "synthetic durations" if found.synthetic else Path(str(data)).name
        lead = (
            f"With talkers held out, accuracy on {name} is "
            f"{raw:.1%} raw, {centred:.1%} centred and {compensated:.1%} compensated."
        )
        notice = (
            "The data is synthetic. It has the design of the thesis's recordings, which are not public, so "
            "these results show the method at work and are no replication."
        )
        report = Report(Page("The ideal compensator", lead, notice if found.synthetic else None), stage)
        report.page.paragraph(found.description)
        _write(report, summary, results, offsets, draws.iloc[:, :_SHOWN_CONTEXTS], shown)
        return f"{lead}\n{report.finish(found.skipped)}".strip()


def _write(
    report: Report,
    summary: pd.DataFrame,
    results: pd.DataFrame,
    offsets: pd.DataFrame,
    draws: pd.DataFrame,
    shown: str,
) -> None:
    page = report.page
    page.heading("Accuracy").bullets(
        [
            "raw: an ideal listener who hears the log duration alone.",
            "centred: the same, after the mean of each talker and context is subtracted.",
            "compensated: the thesis's model, which infers the offsets and the hidden classes together.",
            "crossed: cochlearn's default compensator, which adds talker and context main effects.",
        ]
    ).paragraph("All but the first hear a held-out talker's tokens together, without their labels.")
    marks = {"data": "synthetic"} if page.notice else {}
    percent = dict.fromkeys(["accuracy", "variance_reduction", *MODELS], ".1%")
    caption = "The mean posterior is that of the true class; variance is within classes."
    report.table("summary", summary.assign(**marks), caption, percent)
    report.table("published", pd.DataFrame(PUBLISHED), "Knutsen's (2021) results, on other data.", percent)
    by_talker = {talker: summarise(rows)["accuracy"] for talker, rows in results.groupby("talker")}
    talkers = pd.DataFrame(by_talker).T.set_axis(list(MODELS), axis=1).reset_index(names="talker")
    report.table("talkers", talkers.assign(**marks), "Accuracy for each held-out talker.", percent)

    page.heading("Durations and offsets")
    labels, own = (
        results["label"],
        results[results["talker"].eq(shown) & results["context"].isin(draws.columns)],
    )
    report.figure(
        "figure6_durations",
        figures.class_densities({"": results["raw"]}, labels, "Log duration (s)"),
        "Durations of all tokens (the thesis's figure 6).",
    )
    estimates = offsets[offsets["talker"] == shown].set_index("context")["centring"]
    report.figure(
        "figure7_offsets",
        figures.offset_densities(draws, estimates),
        f"Offsets of talker {shown}, inferred with the labels hidden (the thesis's figure 7). offsets.csv "
        "has every talker's, with 95% credible intervals, R-hat and effective sample sizes.",
    )
    report.figure(
        "figure8_compensated_and_centred",
        figures.compensated_against_centred(own),
        f"Compensated against centred durations of talker {shown} (the thesis's figure 8).",
    )
    versions = {name.capitalize(): results[name] for name in ("raw", "compensated", "centred")}
    report.figure(
        "figure9_variance",
        figures.class_densities(versions, labels, "Log duration"),
        "Each class's durations before and after compensation, on one scale (the thesis's figure 9).",
    )

    page.heading("Each token's change").paragraph(
        f"Compensation raises the probability of the true class for {(results['change'] > 0).sum()} of "
        f"{len(results)} tokens; the changes run from {results['change'].min():+.3f} to "
        f"{results['change'].max():+.3f}. changes.csv lists them."
    )
    report.figure(
        "figure10_posteriors",
        figures.token_posteriors(results["p.raw"], results["p.compensated"], ("Raw", "Compensated")),
        "A dot is a token (the thesis's figures 10a to 10c).",
    )
    write_table(results.drop(columns="raw").assign(**marks), report.folder / "changes.csv")
    write_table(offsets.assign(**marks), report.folder / "offsets.csv")
