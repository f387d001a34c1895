"""Model files of format 1 measure audio, and so predict, as they did when they were written."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

from cochlearn.pipeline import load_model, predict

from . import inputs

pytestmark = pytest.mark.filterwarnings("ignore:.*no start or no end")

FOLDER = inputs.DATA / "models-v1"
# The sets that format 1 could name. This list never grows.
SETS = [
    "auditory",
    "cochlear",
    "sketch",
    "prominence",
    "prominence_ncm",
    "energy",
    "durations",
    "spectral",
    "pitch",
    "mfcc",
]
# The training tokens of each file, and the options that `cochlearn train` was given.
MODELS = {
    **{name: ("context", f"-f {name}") for name in SETS},
    **{f"{name}-clips": ("clips", f"-f {name}") for name in SETS},
    "default": ("context", "-c svm"),
    "joined": ("context", "-f energy+pitch+durations"),
    "isolated": ("context", "-f auditory --isolated"),
    "calibrated": ("context", "-f sketch+cochlear --calibration 85"),
    "normalised": ("context", "-f cochlear --normalise speaker"),
    "listener": ("context", "-f durations -c gaussian"),
    "tier": ("context", "-f durations --segment-tier rhymes"),
    "8000": ("8000", "-f auditory+mfcc"),
    # From Python, with FeatureSettings(level=65, n_channels=20, n_frames=4, n_neighbours=2).
    "sizes": ("context", "-f cochlear+sketch+prominence"),
}


def training_tokens(kind, folder):
    if kind == "clips":
        return inputs.clips(folder, range(100, 130))
    return inputs.in_context(folder, [10, 11, 12], 10, 8000 if kind == "8000" else 16000)


@cache
def new_tokens(folder):
    """Every model is given every kind of token, whichever kind it learned from."""
    tables = [
        inputs.in_context(folder, [20], 6),
        inputs.clips(folder, range(200, 204)).assign(speaker="clips"),
        inputs.in_context(folder, [21], 4, 8000),
    ]
    return pd.concat(tables, ignore_index=True).drop(columns="label")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("frozen_models")


KINDS = np.repeat(["context", "clips", "8000"], [6, 4, 4])
# Where a file's means show how it was trained: the kinds that it now skips, and those that it brings down.
CHANGED = {
    **dict.fromkeys(["auditory", "default"], (["clips", "8000"], [])),
    **dict.fromkeys(
        ["cochlear", "cochlear-clips", "isolated", "calibrated", "normalised", "sizes"], (["8000"], [])
    ),
    "auditory-clips": (["8000"], ["context"]),
    "8000": (["clips"], ["context"]),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_version_1_file_predicts_as_it_did(name, folder):
    expected = pd.read_csv(FOLDER / "expected.csv", dtype={"model": str}).query("model == @name")
    assert np.ptp(expected["p.strong"]) > 0.2  # or the model would not notice what it hears
    tokens = new_tokens(folder).assign(kind=KINDS)
    prediction = predict(load_model(FOLDER / f"{name}.model"), tokens, jobs=1, cache=False)
    skipped, lowered = CHANGED.get(name, ([], []))
    assert prediction.table["kind"].tolist() == KINDS[~np.isin(KINDS, skipped)].tolist()
    assert len(prediction.skipped) == np.isin(KINDS, skipped).sum()
    found = prediction.table[~prediction.table["kind"].isin(lowered)]
    expected = expected[~np.isin(KINDS, skipped + lowered)]
    decided = abs(expected["p.strong"].to_numpy() - 0.5) > 0.001  # far from all its vectors, an RVM ties
    assert found["predicted"][decided].tolist() == expected["predicted"][decided].tolist()
    columns = ["p.strong", "p.weak"]
    np.testing.assert_allclose(found[columns], expected[columns], rtol=0, atol=3e-4)


@pytest.mark.parametrize("name", ["auditory-clips", "8000"])
def test_a_version_1_file_hears_richer_tokens_as_it_was_trained(name, folder):
    tokens = inputs.in_context(folder, [20], 6)
    model = load_model(FOLDER / f"{name}.model")
    found = predict(model, tokens, jobs=1, cache=False)
    poorer = []
    for row in tokens.itertuples():
        x, path = soundfile.read(row.path)[0], folder / f"{name}{row.Index}.wav"
        if name == "8000":
            soundfile.write(path, soxr.resample(x, 16000, 8000), 8000, "FLOAT")
            poorer.append({"path": str(path), "start": row.start, "end": row.end})
        else:
            soundfile.write(path, x[round(row.start * 16000) : round(row.end * 16000)], 16000, "FLOAT")
            poorer.append({"path": str(path)})
    expected = predict(model, pd.DataFrame(poorer), jobs=1, cache=False)
    np.testing.assert_allclose(found.table["p.strong"], expected.table["p.strong"], atol=0.01)
    assert found.notes and not expected.notes
