"""Saved models: exact round trips, the version 1 files, and files that must be refused."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn.pipeline import load_model, predict, train
from cochlearn.pipeline.models import archive as model_file

VERSION_1 = Path(__file__).parent / "data/models-v1"
CLASSIFIERS = ["rvm", "rvm-cv", "svm", "rvm-em", "gaussian", "centred", "compensator", "mixture"]


@pytest.fixture(scope="module")
def cues():
    """Synthetic cues of three classes, from six talkers."""
    return pd.read_csv(VERSION_1 / "cues.csv")


def trained(cues, classifier, **options):
    context = "sex" if classifier in CLASSIFIERS[-3:] else None
    return train(cues, "stop", cues="vot,f0", log=True, classifier=classifier, context=context, **options)


@pytest.fixture
def saved(cues, tmp_path):
    trained(cues, "rvm").save(tmp_path / "stops.model")
    return tmp_path / "stops.model"


def rewrite(path, header=None, members=None):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    content["model.json"] = json.dumps(json.loads(content["model.json"]) | (header or {}))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in (content | (members or {})).items():
            if value is not None:
                archive.writestr(name, value)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_every_classifier_round_trips_exactly(cues, classifier, tmp_path):
    model, new = trained(cues[:60], classifier), cues[60:]
    model.save(first := tmp_path / "first.model")
    expected = predict(model, new.drop(columns="stop")).table
    pd.testing.assert_frame_equal(predict(first, new.drop(columns="stop")).table, expected, check_exact=True)
    assert np.mean(expected["predicted"].to_numpy() == new["stop"].to_numpy()) > 0.7
    load_model(first).save(second := tmp_path / "second.model")
    assert second.read_bytes() == first.read_bytes()


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_version_1_files_still_open(cues, classifier):
    expected = pd.read_csv(VERSION_1 / "expected.csv").query("classifier == @classifier").filter(like="p.")
    found = predict(VERSION_1 / f"{classifier}.model", cues[60:]).table[expected.columns]
    tolerance = 0.05 if classifier == "compensator" else 1e-5  # it samples
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=tolerance)


def test_a_version_1_file_still_measures_audio_as_it_did(babble, tmp_path):
    soundfile.write(path := tmp_path / "babble.wav", babble(6), 16000, "FLOAT")
    tokens = pd.DataFrame({"path": str(path), "start": [0, 0.2, 0.4, 0.6], "end": [0.1, 0.6, 0.5, 1.0]})
    found = predict(VERSION_1 / "energy.model", tokens).table["p.long"]
    assert found.tolist() == pytest.approx([0.0756, 0.7546, 0.2662, 0.7309], abs=1e-3)


def test_a_prediction_does_not_depend_on_the_other_tokens(cues, saved):
    whole, one = (predict(saved, table).table["p.b"] for table in (cues, cues[["f0", "vot"]][:1]))
    assert one[0] == pytest.approx(whole[0])


def test_only_a_listener_that_compensates_needs_the_speaker_and_context(cues):
    bare = cues[["vot", "f0"]]
    for classifier in ("gaussian", "mixture"):
        assert (predict(trained(cues, classifier), bare).table["predicted"] == cues["stop"]).mean() > 0.7
    model = trained(cues, "centred")
    with pytest.raises(ValueError, match="no column 'talker'"):
        predict(model, bare)
    renamed = predict(model, cues.rename(columns={"talker": "speaker", "sex": "Sex"}))
    assert renamed.table["p.b"].tolist() == predict(model, cues).table["p.b"].tolist()


def test_new_speakers_are_normalised_too_if_they_have_enough_tokens(cues):
    model = trained(cues, "rvm", normalise="talker")
    slow = predict(model, cues.assign(vot=cues["vot"] * 3))
    assert slow.table["p.b"].to_numpy() == pytest.approx(predict(model, cues).table["p.b"].to_numpy())
    assert "too few to normalise" in predict(model, cues[:16]).skipped["reason"].item()


def test_skipped_tokens_are_listed_beside_the_output_until_there_are_none(cues, saved, tmp_path):
    predict(saved, cues.assign(vot=cues["vot"].mask(cues.index == 2))).write(tmp_path / "p.csv")
    assert len(pd.read_csv(tmp_path / "p.csv")) == len(cues) - 1
    assert "vot is missing" in pd.read_csv(tmp_path / "p.skipped.csv")["reason"].item()
    predict(saved, cues).write(tmp_path / "p.csv")
    assert not (tmp_path / "p.skipped.csv").exists()


def test_an_output_never_replaces_an_input(cues, tmp_path):
    cues.to_csv(source := tmp_path / "cues.csv", index=False)
    model = trained(source, "gaussian")
    for write in (model.save, predict(model, source).write):
        with pytest.raises(ValueError, match="this is an input"):
            write(source)


def test_a_cut_or_altered_file_is_refused_or_gives_the_same_predictions(cues, saved):
    content, rng = saved.read_bytes(), np.random.default_rng(0)
    expected, refused = predict(saved, cues).table, 0
    for place in rng.integers(len(content), size=60):
        saved.write_bytes(content[:place])
        with pytest.raises(ValueError, match=r"stops\.model: .*damaged"):
            load_model(saved)
        saved.write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            assert predict(saved, cues).table.equals(expected)  # the byte was in a date or the like
        except ValueError as error:
            refused += "stops.model" in str(error) and "\n" not in str(error)
    assert refused > 40


@pytest.mark.parametrize(
    ("header", "members", "message"),
    [
        ({"version": 3, "recipe": None}, {}, "version 3, which is newer.*upgrade"),
        ({"version": "one"}, {}, "damaged"),
        ({"format": "other"}, {}, "not a cochlearn model"),
        ({"classifier": "tree"}, {}, "unknown classifier"),
        ({"classes": ["x", "y"]}, {}, "damaged"),
        ({"classes": ["b", "p", "ph", "x"]}, {}, "damaged"),
        ({}, {"model.json": None}, "not a cochlearn model"),
        ({}, {"model.json": "[" * 100_000}, "damaged"),
        ({}, {"model.json": " " * 2**24 + "{}"}, "too large"),
        ({}, {"mean.npy": None}, "lacks 'mean'"),
        ({}, {"mean.npy": npy(np.zeros(5))}, "damaged"),
        ({}, {"mean.npy": npy(np.zeros(1))}, "damaged"),
        ({}, {"mean.npy": npy(np.array([np.nan, 0]))}, "damaged"),
        ({}, {"mean.npy": npy(np.array([{}, {}]))}, "not the numbers or text"),
        ({}, {"mean.npy": npy(np.zeros(2)).replace(b"(2,), }" + b" " * 11, b"(200000000000,), }")}, "claims"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_newer_or_unsound_file_gets_a_clear_error(saved, header, members, message):
    rewrite(saved, header, members)
    with pytest.raises(ValueError, match=rf"stops\.model: .*{message}"):
        load_model(saved)


def test_a_model_past_the_limit_is_neither_opened_nor_written(cues, saved, monkeypatch):
    monkeypatch.setattr(model_file, "LARGEST_MODEL", 100)
    with pytest.raises(ValueError, match="too large"):
        load_model(saved)
    with pytest.raises(ValueError, match="too large"):
        trained(cues, "rvm").save(saved.with_name("other.model"))
    assert list(saved.parent.iterdir()) == [saved]
