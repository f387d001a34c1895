"""The result tables of `cochlearn reproduce`, on each study's default data."""

import os
from functools import cache

import numpy as np
import pandas as pd
import pytest

from .inputs import DATA

TABLES = {
    "prefix": ["summary", "findings", "scores"],
    "syntax": ["summary", "talkers", "offsets"],
    "social": ["boundaries", "categories", "pooled"],
    "tipping": ["summary", "scores"],
}
# The sampler's diagnostics are not results.
IGNORED = ["r_hat", "ess"]
# Another processor's rounding can send the chains along another path. These are the Monte Carlo errors
# allowed: in the rows of the sampled models, and in the sampled columns.
SAMPLED_ROWS = {"compensated": 0.01, "crossed": 0.01}
SAMPLED_COLUMNS = {
    "talkers": {"compensated": 0.06, "crossed": 0.06},
    "offsets": {"mean": 0.01, "sd": 0.01, "lower": 0.03, "upper": 0.03},
}
# In the prefix study, rounding in the ear or in the SVM's search can swap two tokens, add a vector or flip a
# near tie on the grid. Compiled without fused operations, the released code moves 4 of the sketch's 35 folds,
# by up to 0.006 in AUC, 0.03 in accuracy and 0.022 in log loss. So a few folds of these models may move a
# little. A change of 1% in a constant of the hair cell or in the SVM's gamma moves two thirds of them.
ROUNDED = ["APS", "sketch", "SVM"]
MOVED_FOLDS = 1 / 3
MOVES = {
    "scores": {"auc": 0.02, "accuracy": 0.04, "log_loss": 0.04},
    "summary": dict.fromkeys(["auc", "accuracy", "log_loss", "auc_low", "auc_high"], 0.008),
}


def frozen_file(study, table):
    return DATA / "studies" / f"{study}-{table}.csv"


def read(path):
    return pd.read_csv(path).drop(columns=IGNORED, errors="ignore")


def allowed_move(table, expected, column):
    if table == "findings":
        rounded = expected[["first", "second"]].isin(ROUNDED).any(axis=1)
        if column == "difference":
            return np.where(rounded, 0.1 * (expected["ci_high"] - expected["ci_low"]), 0)
        # A test on five folds magnifies one fold's move, so of these only the outcome is pinned.
        derived = column in ("ci_low", "ci_high", "df", "f", "p", "eta_squared")
        return np.where(rounded & derived, np.inf, 0)
    if column == "p":  # they are corrected together
        return 1e-3
    move = MOVES[table].get(column, 0)
    if column == "vectors":  # a neighbour on the SVM's grid can have many more
        move = (0.5 if table == "scores" else 0.05) * expected[column]
    return np.where(expected["model"].isin(ROUNDED), move, 0)


def allowed_error(study, table, expected, column):
    # The prefix study's features come from float32 kernels.
    allowed = (1e-3 if study == "prefix" else 1e-6) * expected[column].abs() + 1e-12
    if study == "prefix":
        allowed += allowed_move(table, expected, column)
    if study == "syntax":
        allowed += SAMPLED_COLUMNS.get(table, {}).get(column, 0)
        if table == "summary":
            allowed += expected["model"].map(SAMPLED_ROWS).fillna(0)
    return allowed


@pytest.fixture(scope="module")
def reproduce(cochlearn, tmp_path_factory):
    @cache
    def run(study):
        output = tmp_path_factory.mktemp(study)
        # With no downloaded sets in sight, Tipping's study regenerates its samples.
        environment = {name: value for name, value in os.environ.items() if name != "COCHLEARN_DATA"}
        done = cochlearn("reproduce", study, "-o", output, "--jobs", 1, env=environment)
        assert done.returncode == 0, done.stderr
        return output

    return run


@pytest.mark.parametrize(("study", "table"), [(study, table) for study in TABLES for table in TABLES[study]])
def test_a_study_gives_the_same_table(reproduce, study, table):
    """A table may gain columns."""
    found, expected = read(reproduce(study) / f"{table}.csv"), read(frozen_file(study, table))
    assert len(found) == len(expected)
    for column in expected:
        if expected[column].dtype.kind in "if":
            same = np.abs(found[column] - expected[column]) <= allowed_error(study, table, expected, column)
        else:
            same = found[column] == expected[column]
        same |= found[column].isna() & expected[column].isna()
        assert same.all(), f"{column} was\n{expected[column][~same]}\nand is\n{found[column][~same]}"


def test_most_folds_of_the_prefix_study_are_the_same(reproduce):
    found, expected = read(reproduce("prefix") / "scores.csv"), read(frozen_file("prefix", "scores"))
    columns = ["auc", "accuracy", "log_loss", "vectors"]
    moved = ((found[columns] - expected[columns]).abs() > 1e-3 * expected[columns]).any(axis=1)
    assert moved.groupby(expected["model"]).mean().max() <= MOVED_FOLDS
