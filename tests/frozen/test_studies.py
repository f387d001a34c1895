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


def frozen_file(study, table):
    return DATA / "studies" / f"{study}-{table}.csv"


def read(path):
    return pd.read_csv(path).drop(columns=IGNORED, errors="ignore")


def allowed_error(study, table, expected, column):
    # The prefix study's features come from float32 kernels.
    allowed = (1e-3 if study == "prefix" else 1e-6) * expected[column].abs() + 1e-12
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
