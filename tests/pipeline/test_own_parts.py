"""A user's own transformers, classifiers, sets and ears, and the options that go with them."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from cochlearn.auditory import Ear, Response, Sound, Stimulus, find_ear
from cochlearn.evaluation import HeldOutFolds
from cochlearn.features import Features, FeatureSettings, SketchFrames, find_set
from cochlearn.pipeline import compare, extract_features, load_model, predict, train


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    return pd.DataFrame(
        {"speaker": np.arange(120) // 20, "label": y, "x": rng.normal(size=120) + 2 * y, "id": np.arange(120)}
    )


@pytest.fixture
def clips(tmp_path, babble):
    for n in range(12):
        soundfile.write(tmp_path / f"{n}.wav", babble(0.6 + 0.6 * (n % 2), seed=n), 16000)
    return pd.DataFrame({"path": [str(tmp_path / f"{n}.wav") for n in range(12)], "label": np.arange(12) % 2})


class Memory(TransformerMixin, BaseEstimator):
    """Gives a token's label if it has ever been told it, as `y` or as a column."""

    def fit(self, X, y):
        self.known_ = dict(zip(X["id"], np.asarray(y, float), strict=True))
        return self

    def transform(self, X):
        return np.asarray(X.get("label", X["id"].map(self.known_).fillna(0.5)))[:, None]


def test_own_parts_give_what_scikit_learn_gives(table):
    columns = make_column_transformer(("passthrough", ["x"]))
    found = compare(table, "label", features=[columns], classifiers=[LogisticRegression()])
    whole = make_pipeline(columns, StandardScaler(), LogisticRegression())
    expected = cross_val_predict(
        whole, table, table["label"], cv=HeldOutFolds("speaker"), method="predict_proba"
    )
    np.testing.assert_allclose(found.predictions["p.1"], expected[:, 1])
    assert found.summary[["features", "classifier"]].values.tolist() == [
        ["columntransformer", "logisticregression"]
    ]
    assert not hasattr(columns, "transformers_")


def test_a_transformer_learns_nothing_of_the_test_labels(table):
    assert compare(table, "label", features=Memory(), classifiers="logistic").summary[
        "auc"
    ].item() == pytest.approx(0.5)


def test_names_sparse_output_and_a_classifier_without_probabilities(table, tmp_path):
    both = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["id"]), ("passthrough", ["x"]))
    classifiers = [LinearSVC(), LinearSVC(C=0.1), ("weak", LogisticRegression(C=0.01))]
    found = compare(table, "label", features=[("mine", both)], cues="x", classifiers=classifiers)
    assert found.summary["classifier"].tolist() == 2 * ["linearsvc", "linearsvc-2", "weak"]
    assert found.summary["features"].unique().tolist() == ["mine", "cues"]
    assert (found.summary["auc"] > 0.8).all()
    found.write(tmp_path / "out")
    assert "fitted in each training fold" in (tmp_path / "out/report.html").read_text("utf-8")
    with pytest.raises(ValueError, match="neither a name nor an instance"):
        compare(table, "label", cues="x", classifiers=[LinearSVC])


def test_a_model_with_own_parts_predicts_but_is_not_saved(table, clips, tmp_path):
    model = train(table, "label", features=make_column_transformer(("passthrough", ["x"])))
    assert predict(model, pd.DataFrame({"x": [-1.0, 3.0], "speaker": 0, "id": 0})).table[
        "predicted"
    ].tolist() == ["0", "1"]
    impostor = find_set("sketch").on(replace(find_ear("meddis"), name="mel"))
    for own in (
        model,
        train(table, "label", cues="x", classifier=LinearSVC()),
        train(clips, "label", features=impostor),
    ):
        with pytest.raises(ValueError, match="holds no code"):
            own.save(tmp_path / "own.model")
    assert not list(tmp_path.glob("own*"))


def test_a_set_on_another_ear(clips):
    found = extract_features(clips, "prominence@rectifier+prominence_ncm+sketch@MEDDIS+sketch+sketch@mel")

    def values(name):
        return found.features[found.columns(name)].to_numpy()

    np.testing.assert_array_equal(values("prominence@rectifier"), values("prominence_ncm"))
    np.testing.assert_array_equal(values("sketch@meddis"), values("sketch"))
    np.testing.assert_array_equal(values("sketch@mel"), SketchFrames(ear="mel").transform(clips))
    assert not np.allclose(values("sketch@mel"), values("sketch"))
    for name, cause in {
        "auditory@rectifier": "bands",
        "pitch@mel": "not taken",
        "sketch@cat": "unknown ear",
    }.items():
        with pytest.raises(ValueError, match=cause):
            extract_features(clips, name)


@pytest.mark.parametrize("ear", ["meddis", "mel"])
def test_a_tone_has_its_power_in_its_own_band(ear):
    tone = np.sin(2 * np.pi * 1000 * np.arange(16000) / 16000) * np.sqrt(2)
    response = find_ear(ear).hear(Stimulus(Sound.of(tone, 16000), 0, 16000, gain=10.0))
    power = response.power[50:150].mean(axis=0)
    assert response.centres[power.argmax()] == pytest.approx(1000, rel=0.07)
    assert 30 < power.max() <= 101


def test_the_medium_fibre_reaches_a_set(clips):
    high, medium = (SketchFrames(fibre=fibre).transform(clips) for fibre in ("high", "medium"))
    assert np.abs(high - medium).max() > 1
    np.testing.assert_array_equal(extract_features(clips, "sketch", fibre="medium").features, medium)


def test_an_own_ear_runs_in_workers_and_a_misshapen_one_is_named(clips, monkeypatch):
    monkeypatch.setattr("cochlearn.corpora.recordings._OPENING", 3e6)
    flat = Ear(
        "flat", "", lambda heard: Response.of_power([1000], np.ones((heard.frames, 1))), has_bands=False
    )
    found = extract_features(clips, find_set("sketch").on(flat), jobs=2)
    np.testing.assert_allclose(found.features["sketch@flat.8ms_5"], 1, atol=1e-3)
    short = Ear("short", "", lambda heard: Response.of_power([100, 5000], np.ones((3, 2))))
    with pytest.raises(ValueError, match="the ear 'short' must give"):
        Features("cochlear", ear=short).transform(clips)


def test_a_model_file_records_versions_and_refuses_others(clips, tmp_path):
    model = train(clips, "label", features="sketch@mel+energy", classifier="logistic", fibre="medium")
    model.save(path := tmp_path / "a.model")
    pd.testing.assert_frame_equal(predict(path, clips).table, predict(model, clips).table)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["model.json"])
    assert header["version"] == 2
    assert header["feature_versions"] == {"sketch@mel": {"set": 1, "mel": 1}, "energy": {"set": 1}}
    header["feature_versions"]["energy"]["set"] = 2
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(header)}).items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match=r"a\.model: its energy .*upgrade"):
        load_model(path)


def test_settings_that_an_extraction_lacks_are_not_ignored(clips):
    found = extract_features(clips, "energy", n_frames=3)
    for same in {}, {"settings": FeatureSettings(n_frames=3)}:
        assert (
            compare(found, "label", classifiers="gaussian", **same).settings["feature_settings"]["n_frames"]
            == 3
        )
    with pytest.raises(ValueError, match="other settings: isolated"):
        compare(found, "label", settings=FeatureSettings(isolated=True, n_frames=3))


@pytest.mark.parametrize(
    ("value", "marked"), [("no", False), (False, False), ("No ", False), (0, False), ("yes", True)]
)
def test_a_column_says_whether_data_is_synthetic(table, value, marked):
    notes = compare(table.assign(synthetic=value), "label", cues="x", classifiers="gaussian").notes
    assert any("synthetic" in note for note in notes) == marked
