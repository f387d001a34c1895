"""`compare`, `train` and `predict` beside the same jobs written with scikit-learn."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from ...classifiers import SVMClassifier
from ...pipeline import compare, predict, train
from .timing import Row, command, cpu_seconds, peak_mb, process

_UNIT = "import pandas, sklearn.svm, matplotlib.pyplot"
# The SVM's own grid and number of inner folds, in each of the same outer folds. It prints the search's time.
_GRID_SEARCH = """
import json, sys, time
import pandas as pd
from sklearn.model_selection import GridSearchCV, PredefinedSplit, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

x = pd.read_csv(sys.argv[1])
y, folds = x.pop("label").to_numpy(), x.pop("fold")
start = time.process_time()
inner = StratifiedKFold(int(sys.argv[3]), shuffle=True, random_state=0)
model = make_pipeline(StandardScaler(), GridSearchCV(SVC(), json.loads(sys.argv[2]), cv=inner))
cross_val_score(model, x.to_numpy(), y, cv=PredefinedSplit(folds), scoring="roc_auc")
print(time.process_time() - start)
"""


def _table(data: Path | None, name: str, size: int) -> tuple[pd.DataFrame, str]:
    """Rows of a public table, or synthetic ones, with their description."""
    if data:
        table = pd.read_csv(data / "tabular" / f"{name}.csv").sample(size, random_state=0)
        return table.reset_index(drop=True), f"{name}, {size:,} rows"
    x = np.random.default_rng(0).normal(size=(size, 11))
    label = x[:, 0] + x[:, 1] * x[:, 2] + x[:, 10] > 0
    return pd.DataFrame(x[:, :10]).add_prefix("x").assign(label=label), f"synthetic, {size:,} rows"


def _command_row(task: str, about: str, *arguments: object, **more: Any) -> Row:
    used = command(*arguments, runs=2)
    return Row(task, about, used.cpu, peak_mb=used.peak_mb, **more)


def _svm_rows(table: pd.DataFrame, about: str, folder: Path) -> Iterator[Row]:
    cues, ours = [str(name) for name in table.columns.drop("label")], SVMClassifier()

    def job() -> pd.DataFrame:
        return compare(table, "label", cues=cues, classifiers="svm", jobs=1).summary

    folds = compare(table, "label", cues=cues, classifiers="svm").predictions["fold"]
    table.assign(fold=folds).to_csv(source := folder / "table.csv", index=False)
    grid = {"C": list(ours.Cs), "gamma": [factor / len(cues) for factor in ours.gamma_factors]}
    search = process("-c", _GRID_SEARCH, source, json.dumps(grid), ours.cv)
    yield Row(
        "compare(), SVM",
        about,
        cpu_seconds(job),
        {"GridSearchCV": float(search.stdout)},
        peak_mb(job),
        "same grid and folds",
    )
    options = ["--label", "label", "--cues", ",".join(cues), "-c", "svm", "--jobs", 1, "-o", folder / "out"]
    note = "whole processes; only ours draws figures and writes a report"
    peers = {"GridSearchCV": search.cpu}
    yield _command_row("cochlearn compare, SVM", about, "compare", source, *options, peers=peers, note=note)


def _model_rows(table: pd.DataFrame, about: str, folder: Path) -> Iterator[Row]:
    cues = [str(name) for name in table.columns.drop("label")]
    model, source = folder / "table.model", folder / "table.csv"
    table.to_csv(source, index=False)
    jobs = {
        "train() and save, RVM": lambda: train(table, "label", cues=cues).save(model),
        "load and predict(), RVM": lambda: predict(model, table),
        "compare(), RVM": lambda: compare(table, "label", cues=cues, classifiers="rvm", jobs=1).summary,
    }
    for task, job in jobs.items():
        yield Row(task, about, cpu_seconds(job), peak_mb=peak_mb(job))
    options = ["--label", "label", "--cues", ",".join(cues), "-o", model]
    yield _command_row("cochlearn train, RVM", about, "train", source, *options)
    yield _command_row("cochlearn predict, RVM", about, "predict", model, source, "-o", folder / "p.csv")


def _default_commands(
    data: Path | None, folder: Path, full: bool
) -> Iterator[tuple[str, list[object], bool]]:
    """Each input, its arguments, and whether it starts with nothing compiled."""
    for size in (1_900, *[19_000] * full):
        table, about = _table(data, "magic", size)
        cues = [str(name) for name in table.columns[:4]]
        table[[*cues, "label"]].to_csv(source := folder / "cues.csv", index=False)
        yield f"{about} of four columns", [source, "--cues", ",".join(cues)], False
    if data:
        stress = data / "speech" / "stress.csv"
        tokens = pd.read_csv(stress, dtype=str)
        yield f"stress, {len(tokens):,} tokens", [stress, "--hold-out", "speaker"], False
        first = tokens[:200].assign(path=[stress.parent / path for path in tokens["path"][:200]])
        first.to_csv(source := folder / "tokens.csv", index=False)
        yield "stress, 200 tokens, nothing compiled", [source, "--hold-out", "speaker"], True


def _default_rows(data: Path | None, folder: Path, full: bool) -> Iterator[Row]:
    """`compare` as most people run it. It takes turns with the unit, so that both meet the same load."""
    options = ["--label", "label", "--jobs", 1, "--no-cache", "-o", folder / "default"]
    for about, arguments, cold in _default_commands(data, folder, full):
        units, runs = [], []
        for _ in range(3):
            with patch.dict(os.environ):
                os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
                if cold:
                    os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
                units.append(process("-c", _UNIT).cpu)
                runs.append(command("compare", *arguments, *options))
        used, unit = min(runs, key=lambda run: run.cpu), min(units)
        note = f"{used.cpu / unit:.1f} times importing pandas, sklearn.svm and pyplot ({unit:.2f} s)"
        yield Row("cochlearn compare", about, used.cpu, peak_mb=used.peak_mb, note=note)


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    """Time the three commands as functions and as processes."""
    with tempfile.TemporaryDirectory() as folder:
        for name, size in [("phoneme", 200), ("magic", 800), *([("phoneme", 2000)] if full else [])]:
            yield from _svm_rows(*_table(data, name, size), Path(folder))
        yield from _model_rows(*_table(data, "magic", 2000), Path(folder))
        yield from _default_rows(data, Path(folder), full)
