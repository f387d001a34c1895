"""Wild cues and missing labels are listed, and leave the other tokens' results as they were."""

import numpy as np
import pandas as pd
import pytest

from cochlearn.pipeline import compare, load_model, predict, train
from cochlearn.pipeline.cells import ordinary_extent


@pytest.fixture
def table():
    rng, label = np.random.default_rng(0), np.arange(80) // 4 % 2
    cues = {"vot": rng.normal(25 + 40 * label, 7), "f0": rng.normal(180, 25, 80)}
    return pd.DataFrame({"speaker": list("abcd") * 20, "label": np.array(["b", "p"])[label], **cues})


@pytest.mark.parametrize("log", [False, True])
def test_wild_cells_change_nothing_for_the_other_tokens(table, log):
    spoiled = table.copy()
    spoiled.loc[[3, 9, 20], "vot"] = -9999, 999, 61_000
    spoiled.loc[30, "f0"] = 0.18
    options = {"cues": "vot,f0", "classifiers": "rvm,svm,gaussian,centred", "log": log, "jobs": 1}
    found, clean = (compare(each, "label", **options) for each in (spoiled, table.drop([3, 9, 20, 30])))
    assert found.skipped["reason"].str.extract(r"is (\S+),")[0].tolist() == ["-9999", "999", "61000", "0.18"]
    np.testing.assert_array_equal(found.predictions["p.b"], clean.predictions["p.b"])
    assert any("-9999" in note for note in found.notes)


def test_a_model_knows_a_wild_cell_in_a_small_batch(table, tmp_path):
    new = pd.DataFrame({"vot": [-9999, 20, 160]})
    train(table, "label", cues="vot", classifier="gaussian").save(tmp_path / "m")
    found = predict(load_model(tmp_path / "m"), new)
    assert found.table["predicted"].tolist() == ["b", "p"]
    assert found.skipped["vot"].tolist() == [-9999]
    train(table, "label", cues="vot", classifier="gaussian", keep_extremes=True).save(tmp_path / "m")
    assert predict(load_model(tmp_path / "m"), new).skipped.empty


HONEST = {
    "skewed": lambda rng: rng.lognormal(0, 1.5, 300),
    "heavy-tailed": lambda rng: rng.standard_t(2, 300),
    "prevoiced": lambda rng: np.r_[rng.normal(12, 4, 290), rng.normal(-100, 25, 10)],
    "counts": lambda rng: np.r_[rng.poisson(0.5, 299), 40.0],
    "mostly zero": lambda rng: np.r_[np.zeros(285), rng.exponential(9, 15)],
    "formant": lambda rng: np.r_[rng.uniform(300, 900, 299), 999],
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_cues_are_left_alone_and_a_wild_cell_among_them_is_not(name):
    values = np.r_[HONEST[name](np.random.default_rng(1)), -9999, 3e6]
    assert np.flatnonzero(ordinary_extent(values).excludes(values)).tolist() == [300, 301]


def test_a_common_code_for_missing_is_wild():
    values = np.r_[np.linspace(800, 3400, 60), np.full(40, 9999.0)]
    assert ordinary_extent(values).excludes(values).tolist() == [False] * 60 + [True] * 40


def test_missing_labels_are_listed_and_can_be_kept(table):
    table.loc[:7, "label"], table.loc[8:9, "label"] = "?", ["NA", "#N/A"]
    table["speaker"] = table["speaker"].replace("a", "NA")
    model = train(table, "label", cues="vot", classifier="gaussian")
    assert (model.classes, model.tokens) == (["b", "p"], 70)
    assert model.skipped["label"].tolist() == ["?"] * 8 + ["NA", "#N/A"]
    assert "--keep-label '?'" in model.skipped["reason"][0]
    assert train(table, "label", cues="vot", classifier="gaussian", keep_labels="?").classes == [
        "?",
        "b",
        "p",
    ]
