"""Tipping's (2001) table of test error and decision vectors for the SVM and the RVM."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ....classifiers import RVMClassifier, SVMClassifier
from ....corpora.public import data_folder
from ....reports import Report, grouped_bars
from ....reports.files import check_report
from ....runtime import StrPath
from ....runtime.options import takes_options
from ....runtime.workers import map_tasks
from ..common import finish
from ..options import Setup, Workers
from .data import FILES, Split, read_splits, regenerate

# Test error in percent and vectors, from Tipping (2001), Journal of Machine Learning Research 1, 211-244.
PUBLISHED = {
    "Ripley": {"SVM": (10.6, 38), "RVM": (9.3, 4)},
    "Pima": {"SVM": (20.1, 109), "RVM": (19.6, 4)},
    "Banana": {"SVM": (10.9, 135.2), "RVM": (10.8, 11.4)},
    "Breast cancer": {"SVM": (26.9, 116.7), "RVM": (29.9, 6.3)},
    "Titanic": {"SVM": (22.1, 93.7), "RVM": (23.0, 65.3)},
    "Waveform": {"SVM": (10.3, 146.4), "RVM": (10.9, 14.6)},
    "German": {"SVM": (22.6, 411.2), "RVM": (22.2, 12.5)},
    "Image": {"SVM": (3.0, 166.6), "RVM": (3.9, 34.6)},
}
_SOURCES = (
    "Ripley's and the Pima data are synth.tr/te and Pima.tr/te in R's package MASS. The other six sets are "
    "Rätsch, Onoda & Müller's (2001) benchmarks, doi:10.5281/zenodo.18110. "
    "To get them all, run `cochlearn data tipping`, and then this study again."
)
_NOTICE = "This data is synthetic: regenerated from definitions, not Tipping's samples."
_METHOD = (
    "Both machines use a Gaussian kernel. Features are standardised by the training rows, but for Ripley's. "
    "The RVM's width, and the SVM's width and C, are chosen for each split by five-fold log loss on its "
    "training rows alone. The SVM weighs the classes equally, which adds vectors where one class is rarer. "
    "Errors are percentages of the test rows, as mean ± standard error over the splits; with one split, the "
    "standard error is binomial. Published values are in brackets."
)
_CAVEATS = {
    "Ripley": "Tipping's 100 training rows of Ripley's data are unpublished, so ten random sets stand in.",
    "Pima": "Pima has one small test set, so a few rows move its error by a point.",
    "Titanic": "Titanic has few distinct inputs. This RVM never keeps one twice, and Tipping counts copies.",
}


@takes_options
def run(output: StrPath, setup: Setup, run: Workers) -> str:
    """Run the study, and write its tables, figures and report.html.

    `data` is a folder of the original data sets. By default it is the one that ``cochlearn data tipping``
    builds. If that is not there, the two sets that have a definition are regenerated. Nothing is downloaded.

    Parameters
    ----------
    output : path
        A folder.

    Returns
    -------
    str
        The result, in a few lines.
    """
    check_report(output, tables=["summary"], data=["scores"], figures=["figure"], pdf=setup.pdf)
    downloaded = data_folder() / "tabular"
    if setup.data is None and _present(downloaded):
        setup = replace(setup, data=downloaded)
    data, seed = setup.data, setup.seed
    sets = regenerate(seed) if data is None else _read(Path(data), seed)
    tasks = [(name, number, part, seed) for name in sets for number, part in enumerate(sets[name], 1)]
    scores = pd.DataFrame([row for rows in map_tasks(_score, tasks, run, "Fitting") for row in rows])
    scores.insert(1, "data", "regenerated" if data is None else "original")
    report = _report(_summarise(scores), synthetic=data is None).data("scores", scores)
    finish(report, output, setup, None)
    source = "" if data is None else f"Read the data sets in {data}"
    return f"{source}\n{report.lead}\n{report.notice or ''}".strip()


def _present(folder: Path) -> dict[str, Path]:
    paths = {name: folder / f"{stem}.csv" for name, stem in FILES.items()}
    return {name: path for name, path in paths.items() if path.is_file()}


def _read(folder: Path, seed: int) -> dict[str, list[Split]]:
    if not (paths := _present(folder)):
        files = ", ".join(f"{stem}.csv" for stem in FILES.values())
        raise ValueError(f"{folder}: not a folder with any of {files}; `cochlearn data tipping` builds one")
    return {name: read_splits(path, seed) for name, path in paths.items()}


def _score(task: tuple[str, int, Split, int]) -> list[dict[str, object]]:
    name, number, part, seed = task
    machines = {"SVM": SVMClassifier(random_state=seed), "RVM": RVMClassifier(gamma="cv", random_state=seed)}
    return [
        {
            "set": name,
            "classifier": classifier,
            "split": number,
            "error": 100 * np.mean(model.fit(part.X, part.y).predict(part.X_test) != part.y_test),
            "vectors": len(model.vector_indices_),
            "gamma": model.gamma_,
            "test_rows": len(part.y_test),
        }
        for classifier, model in machines.items()
    ]


def _summarise(scores: pd.DataFrame) -> pd.DataFrame:
    summary = scores.groupby(["set", "data", "classifier"], sort=False, as_index=False).agg(
        splits=("split", "size"),
        error=("error", "mean"),
        error_se=("error", "sem"),
        vectors=("vectors", "mean"),
        vectors_se=("vectors", "sem"),
        test_rows=("test_rows", "mean"),
    )
    binomial = (summary["error"] * (100 - summary["error"]) / summary.pop("test_rows")) ** 0.5
    summary["error_se"] = summary["error_se"].fillna(binomial)
    published = [PUBLISHED[name][c] for name, c in zip(summary["set"], summary["classifier"], strict=True)]
    summary[["published_error", "published_vectors"]] = published
    return summary


def _printed(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary in Tipping's layout, one row a data set."""
    rows: dict[str, dict[str, str]] = {}
    for measure in ("error", "vectors"):
        for row in summary.to_dict("records"):
            name = row["set"] + (" (regenerated)" if row["data"] == "regenerated" else "")
            spread = "" if np.isnan(row[f"{measure}_se"]) else f" ± {row[f'{measure}_se']:.1f}"
            cell = f"{row[measure]:.1f}{spread} ({row[f'published_{measure}']:.1f})"
            rows.setdefault(name, {"Data set": name})[f"{row['classifier']} {measure}"] = cell
    return pd.DataFrame(rows.values())


def _report(summary: pd.DataFrame, synthetic: bool) -> Report:
    rvm, svm = (summary[summary["classifier"] == name] for name in ("RVM", "SVM"))
    near = (rvm["error"] - rvm["published_error"]).abs() <= 1
    lead = (
        f"The RVM's error is within one point of Tipping's on {near.sum()} of {len(rvm)} data sets. "
        f"It averages {rvm['error'].mean():.1f}% with {rvm['vectors'].mean():.0f} vectors, "
        f"and the SVM's {svm['error'].mean():.1f}% with {svm['vectors'].mean():.0f}."
    )
    notices = [_NOTICE] if synthetic else []
    if missing := [name for name in FILES if name not in set(summary["set"])]:
        notices.append(f"Not run, for lack of data: {', '.join(missing)}. {_SOURCES}")

    report = Report("Tipping's SVM-against-RVM table", lead, " ".join(notices), synthetic=synthetic)
    caption = "Test error (%) and decision vectors, with Tipping's (2001) values in brackets."
    report.heading("Results").data("summary", summary).table(_printed(summary), caption, name="summary")
    values = {"error": "Test error (%)", "vectors": "Decision vectors"}
    bars = grouped_bars(summary, group="set", series="classifier", values=values)
    report.figure(bars, "Means over the splits.", name="figure").heading("Method").paragraph(_METHOD)
    return report.bullets(text for name, text in _CAVEATS.items() if name not in missing)
