from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

from cochlearn.benchmarks.studies.tipping import study as tipping
from cochlearn.benchmarks.studies.tipping.data import read_set, read_splits, ripley, waveform


@pytest.fixture(autouse=True)
def _nothing_downloaded(tmp_path, monkeypatch):
    monkeypatch.delenv("COCHLEARN_DATA", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path):
    """A small synthetic stand-in for two of the sets."""
    X, y = ripley(160, np.random.default_rng(0))
    table = pd.DataFrame(X, columns=["x1", "x2"]).assign(label=np.array(["No", "Yes"])[y])
    table.assign(split=["train"] * 60 + ["test"] * 100).to_csv(tmp_path / "pima.csv", index=False)
    table.to_csv(tmp_path / "ida_banana.csv", index=False)
    splits = pd.DataFrame({"split": np.repeat([1, 2], 60), "train_row": range(120)})
    splits.to_csv(tmp_path / "ida_banana_splits.csv", index=False)
    return tmp_path


def test_regenerated_table_is_marked_and_near_the_published_one(tmp_path):
    said = tipping.run(tmp_path, jobs=1)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary["set"].tolist() == ["Ripley", "Ripley", "Waveform", "Waveform"]
    assert (summary["data"] == "regenerated").all()
    assert (summary["error"] - summary["published_error"]).abs().max() < 1.5
    assert summary["vectors"][1::2].sum() < 0.15 * summary["vectors"][::2].sum()
    assert "synthetic" in said and "zenodo" in said and "cochlearn data tipping" in said
    assert "regenerated" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_folder_runs_what_it_holds_and_names_the_rest(folder):
    said = tipping.run(folder / "out", data=folder, jobs=1)
    scores, summary = (pd.read_csv(folder / "out" / f"{name}.csv") for name in ("scores", "summary"))
    assert "Not run, for lack of data: Ripley, Breast cancer" in said
    assert summary["splits"].tolist() == [1, 1, 2, 2]
    error = summary["error"][0]
    assert summary["error_se"][0] == pytest.approx(np.sqrt(error * (100 - error) / 100))
    banana = scores.query("set == 'Banana' and classifier == 'RVM'")["error"]
    assert summary["error_se"][3] == pytest.approx(np.ptp(banana) / 2)


@pytest.mark.parametrize("home", ["data", "elsewhere"])
def test_downloaded_sets_are_found_without_being_named(folder, monkeypatch, home):
    (folder / home / "tabular").mkdir(parents=True)
    (folder / "pima.csv").rename(folder / home / "tabular" / "pima.csv")
    if home != "data":
        monkeypatch.setenv("COCHLEARN_DATA", home)
    said = tipping.run("out", jobs=1, pdf=False)
    summary = pd.read_csv("out/summary.csv")
    assert set(zip(summary["set"], summary["data"], strict=True)) == {("Pima", "original")}
    assert str(Path(home, "tabular")) in said and "synthetic" not in said


def test_test_rows_play_no_part_in_scaling(folder):
    part = read_splits(folder / "ida_banana.csv")[0]
    assert (len(part.y), len(part.y_test)) == (60, 100)
    np.testing.assert_allclose([part.X.mean(axis=0), part.X.std(axis=0)], [[0, 0], [1, 1]], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("ida_banana_splits.csv", "split,train_row\n1,160\n", "from 0 to 159"),
        ("ida_banana_splits.csv", "split,train_row\n1,0\n", "two classes"),
        ("ida_image.csv", "x,label\n1,a\n2,b\n", "ida_image_splits.csv: no such file"),
        ("pima.csv", "x,label,split\n1,a,train\n,b,test\n", "row 2 has a blank"),
        ("pima.csv", "x,label\n1,a\n2,b\n", "no column 'split'"),
    ],
)
def test_bad_files_are_named_and_leave_no_output(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        tipping.run(folder / "out", data=folder)
    assert not (folder / "out").exists()


def test_a_folder_without_any_set_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a folder with any of ripley_synth"):
        tipping.run(tmp_path / "out", data=tmp_path)


def test_ripleys_mixture_has_a_bayes_error_near_9_percent():
    X, y = ripley(20_000, np.random.default_rng(0))
    a, b, c, d = (
        multivariate_normal(m, 0.03).pdf(X) for m in [(-0.7, 0.3), (0.3, 0.3), (-0.3, 0.7), (0.4, 0.7)]
    )
    assert 0.08 < np.mean((c + d > a + b) != y) < 0.095


@pytest.mark.parametrize(("make", "name"), [(ripley, "ripley_synth"), (waveform, "ida_waveform")])
def test_regenerated_classes_have_the_originals_means_and_correlations(data, make, name):
    ours = np.column_stack(make(20_000, np.random.default_rng(0)))
    original = np.column_stack(read_set(data / "tabular" / f"{name}.csv")[:2])
    np.testing.assert_allclose(np.corrcoef(ours.T), np.corrcoef(original.T), atol=0.06)
    assert ours[:, -1].mean() == pytest.approx(original[:, -1].mean(), abs=0.02)
