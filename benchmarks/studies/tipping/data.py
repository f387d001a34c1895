"""The data sets of Tipping's (2001) table: read from a folder, or regenerated from their definitions."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....corpora import class_labels, find_column, numeric_column, read_table
from ....runtime.types import Codes, Floats

SPLITS = 10
FILES = {
    "Ripley": "ripley_synth",
    "Pima": "pima",
    "Banana": "ida_banana",
    "Breast cancer": "ida_breast_cancer",
    "Titanic": "ida_titanic",
    "Waveform": "ida_waveform",
    "German": "ida_german",
    "Image": "ida_image",
}
_RIPLEY_ROWS = 100  # Tipping trained on this many of Ripley's 250


class Split(NamedTuple):
    """Training and test rows."""

    X: Floats
    y: Codes
    X_test: Floats
    y_test: Codes


def split(X: Floats, y: Codes, train: Codes, test: Codes, standardise: bool = True) -> Split:
    """Take the given rows, and standardise them by the training rows."""
    if standardise:
        X = (X - X[train].mean(axis=0)) / np.where(np.ptp(X[train], axis=0), X[train].std(axis=0), 1)
    return Split(X[train], y[train], X[test], y[test])


def draws(X: Floats, y: Codes, rows: int, count: int) -> list[Split]:
    """Seeded random training sets of `rows` rows, each tested on up to 3,000 others."""
    orders = (np.random.default_rng(seed).permutation(len(y)) for seed in range(count))
    return [split(X, y, order[:rows], order[rows : rows + 3000]) for order in orders]


def read_set(path: Path) -> tuple[Floats, Codes, pd.DataFrame]:
    """The features and class numbers of a table with a `label` column, and the table itself."""
    table = read_table(path)
    names = [name for name in table.columns if name.lower() not in ("label", "split", "speaker", "sex")]
    labels = class_labels(table, "label", path)
    if not names or labels.nunique() < 2:
        raise ValueError(f"{path}: a data set needs columns of numbers, and two or more classes in `label`")
    X = np.column_stack([numeric_column(table, name, path) for name in names])
    if (gaps := np.isnan(X).any(axis=1) | (labels == "").to_numpy()).any():
        raise ValueError(f"{path}: data row {gaps.argmax() + 1} has a blank cell")
    return X, np.unique(labels.to_numpy(str), return_inverse=True)[1], table


def read_splits(path: Path, seed: int = 0) -> list[Split]:
    """A data set's published splits: those in NAME_splits.csv for ida_NAME, or else its `split` column."""
    X, y, table = read_set(path)
    if path.stem.startswith("ida_"):
        listing = path.with_stem(f"{path.stem}_splits")
        if not listing.is_file():
            raise ValueError(f"{listing}: no such file; it lists the training rows of {path.name}")
        listed = read_table(listing, numeric=["split", "train_row"])
        if listed.empty or not listed["train_row"].isin(range(len(y))).all():
            raise ValueError(f"{listing}: train_row must hold row numbers from 0 to {len(y) - 1}")
        trains = [rows.to_numpy(int) for _, rows in listed.groupby("split")["train_row"]][:SPLITS]
        parts = [(train, np.setdiff1d(np.arange(len(y)), train)) for train in trains]
    else:
        roles = table[find_column(table, "split", path)].str.lower()
        if set(roles) != {"train", "test"}:
            raise ValueError(f"{path}: the split column must hold both `train` and `test`, and nothing else")
        train, test = np.flatnonzero(roles == "train"), np.flatnonzero(roles == "test")
        parts = [(train, test)]
        if path.stem == FILES["Ripley"]:  # his subset is unpublished, so take random ones
            random = np.random.default_rng(seed)
            parts = [(random.permutation(train)[:_RIPLEY_ROWS], test) for _ in range(SPLITS)]
    if not parts or any(len(set(y[train])) < 2 or not len(test) for train, test in parts):
        raise ValueError(f"{path}: every split needs test rows, and training rows of two classes")
    # Ripley's two coordinates share one scale, and Tipping leaves them as they are.
    return [split(X, y, train, test, path.stem != FILES["Ripley"]) for train, test in parts]


def ripley(rows: int, random: np.random.Generator) -> tuple[Floats, Codes]:
    """Ripley's synthetic problem: each class is an equal mixture of two Gaussians of variance 0.03."""
    centres = np.array([[[-0.7, 0.3], [0.3, 0.3]], [[-0.3, 0.7], [0.4, 0.7]]])
    y = np.arange(rows) % 2
    return random.normal(centres[y, random.integers(2, size=rows)], np.sqrt(0.03)), y


def waveform(rows: int, random: np.random.Generator) -> tuple[Floats, Codes]:
    """Breiman's waveforms: noisy blends of two of three triangles. Positive, as in Rätsch's: 7 with 11."""
    triangles = np.maximum(6 - abs(np.arange(1, 22) - np.array([[7], [15], [11]])), 0)
    kind, blend = random.integers(3, size=rows), random.random((rows, 1))
    first, second = np.array([[0, 1], [0, 2], [1, 2]])[kind].T
    waves = random.normal(blend * triangles[first] + (1 - blend) * triangles[second])
    return waves, (kind == 1).astype(np.intp)


def regenerate(seed: int = 0) -> dict[str, list[Split]]:
    """Fresh samples, of the published sizes, of the two sets that have a definition."""
    random = np.random.default_rng(seed)
    designs = {"Ripley": (ripley, _RIPLEY_ROWS, 1100), "Waveform": (waveform, 400, 5000)}
    return {
        name: [
            split(*make(rows, random), np.arange(train), np.arange(train, rows), name != "Ripley")
            for _ in range(SPLITS)
        ]
        for name, (make, train, rows) in designs.items()
    }
