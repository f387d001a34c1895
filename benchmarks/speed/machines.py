"""Speed of the RVM and of the SVM's grid search."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from ...classifiers import EMRVMClassifier, RVMClassifier, SVMClassifier
from ...classifiers.folds import deal_folds
from ...classifiers.kernels import width_rule
from ..studies.tipping.data import Split, draws, read_set
from ..tipping_peers import quality
from .timing import Row, cpu_seconds, peak_mb, peer

Fit = Callable[[Split], object]
_TEST_ROWS = 300  # a log loss on fewer is not worth giving


def _at_one_over_d(machine: Callable[..., Any]) -> Fit:
    return lambda part: machine(gamma=1 / part.X.shape[1]).fit(part.X, part.y)


def _dlib(part: Split) -> object:
    dlib = peer("dlib")
    trainer = dlib.rvm_trainer_radial_basis()
    trainer.gamma = 1 / part.X.shape[1]
    return trainer.train(
        dlib.vectors([dlib.vector(x) for x in part.X.tolist()]), dlib.array(2.0 * part.y - 1)
    )


def _grid_search(part: Split) -> GridSearchCV:
    ours = SVMClassifier()
    grid = {"C": ours.Cs, "gamma": np.multiply(ours.gamma_factors, width_rule(part.X))}
    folds = PredefinedSplit(deal_folds(part.y, ours.cv, np.random.RandomState(0).permutation(len(part.y))))
    return GridSearchCV(SVC(class_weight="balanced"), grid, cv=folds).fit(part.X, part.y)


def _row(task: str, name: str, parts: list[Split], ours: Fit, peers: Mapping[str, Fit]) -> Row:
    """Mean CPU seconds over the same draws, with the machines taking turns."""
    fits = {"ours": ours, **peers}
    models: dict[tuple[str, int], Any] = {}

    def job(who: str, draw: int) -> None:
        models[who, draw] = fits[who](parts[draw])

    job("ours", 0)  # compile
    times = [[cpu_seconds(partial(job, who, draw), 0.02) for who in fits] for draw in range(len(parts))]
    costs = dict(zip(fits, np.mean(times, axis=0).tolist(), strict=True))
    note = ""
    if "fastrvm" in peers:
        mine, theirs = (
            np.mean([quality(models[who, draw], part) for draw, part in enumerate(parts)], axis=0)
            for who in ("ours", "fastrvm")
        )
        loss, evidence = mine[0] / theirs[0] - 1, mine[1] - theirs[1]
        note = f"against fastrvm: test log loss {loss:+.0%}, log evidence {evidence:+.1f} nats"
    elif list(peers) == ["SVC"] and len(parts[0].y_test) >= _TEST_ROWS:
        fitted = [(models["ours", draw], part) for draw, part in enumerate(parts)]
        loss, vectors = np.mean(
            [(quality(model, part)[0], len(model.vector_indices_)) for model, part in fitted], axis=0
        )
        note = f"test log loss {loss:.3f}, {vectors:.0f} vectors"
    rows, features = parts[0].X.shape
    described = f"{name}, {rows:,} × {features}" + (f", mean of {len(parts)} draws" if len(parts) > 1 else "")
    return Row(task, described, costs.pop("ours"), costs, peak_mb(partial(ours, parts[0])), note)


def _synthetic(features: int, rows: int = 4000, classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
    informative = max(features // 3, 3)
    X, y = make_classification(
        rows,
        features,
        n_informative=informative,
        n_redundant=features // 3,
        n_classes=classes,
        random_state=0,
    )
    return np.asarray(X), np.asarray(y)


def _large_sets(data: Path | None) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Sets of thousands of rows, which are too many for the other RVMs."""
    sets = {}
    if data:
        X, y, _ = read_set(data / "tabular" / "magic.csv")
        sets["magic"], sets["magic, four columns"] = (X, y), (X[:, :4], y)
        for name, file in {"phoneme": "phoneme", "banana": "ida_banana", "waveform": "ida_waveform"}.items():
            sets[name] = read_set(data / "tabular" / f"{file}.csv")[:2]
        stops = pd.read_csv(data / "cues" / "chodroff_wilson_vot_isolated.csv").dropna()
        sets["six stops"] = stops.filter(regex="_(ms|hz)$").to_numpy(float), pd.factorize(stops["stop"])[0]
    return sets | {"synthetic": _synthetic(10, 22_000), "synthetic, 4 classes": _synthetic(10, 22_000, 4)}


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    """The RVM beside other RVMs and one SVC fit, and the SVM beside GridSearchCV."""
    if data is None:
        sets = {"synthetic": _synthetic(10, 22_000)}
    else:
        sets = {name: read_set(data / "tabular" / f"{name}.csv")[:2] for name in ("phoneme", "magic")}
    rvm, svc = _at_one_over_d(RVMClassifier), {"SVC": _at_one_over_d(SVC)}
    fastrvm = {"fastrvm": _at_one_over_d(peer("fastrvm").RVC)}
    for name, (X, y) in sets.items():
        others = fastrvm | {"dlib": _dlib} | svc
        em = {"sklearn-rvm": _at_one_over_d(EMRVMClassifier)}
        yield _row("RVM fit", name, draws(X, y, 160, 5), rvm, others | em)
        yield _row("RVM fit", name, draws(X, y, 800, 5 if full else 3), rvm, others)
    for features, size, count in [(30, 150, 5), (60, 150, 5), (30, 600, 2), *[(60, 600, 3)] * full]:
        yield _row("RVM fit", "synthetic", draws(*_synthetic(features), size, count), rvm, fastrvm)
    for name, (X, y) in _large_sets(data).items():
        for size in (2_000, 5_000, *[10_000, 19_000] * full):
            if size < len(y):
                count = 5 if size == 2_000 else 3 if size == 5_000 else 1
                yield _row("RVM fit", name, draws(X, y, size, count), rvm, svc)

    name, (X, y) = sets.popitem()
    searches = [(name, draws(X, y, 160, 3)), (name, draws(X, y, 800, 1))]
    searches += [("synthetic, 10 classes", draws(*_synthetic(150, classes=10), 1200, 1))] * full
    for name, parts in searches:
        yield _row(
            "SVM grid search",
            name,
            parts,
            lambda p: SVMClassifier().fit(p.X, p.y),
            {"GridSearchCV": _grid_search},
        )
