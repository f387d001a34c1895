"""Model files of format 1 measure audio, and so predict, as they did when they were written."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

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
    """Every model hears every kind of token, whichever kind it learned from."""
    tables = [
        inputs.in_context(folder, [20], 6),
        inputs.clips(folder, range(200, 204)).assign(speaker="clips"),
        inputs.in_context(folder, [21], 4, 8000),
    ]
    return pd.concat(tables, ignore_index=True).drop(columns="label")


def predictions(path, folder):
    found = predict(load_model(path), new_tokens(folder), jobs=1, cache=False)
    assert found.skipped.empty
    return found.table[["predicted", "p.strong", "p.weak"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("frozen_models")


@pytest.mark.parametrize("name", MODELS)
def test_a_version_1_file_predicts_as_it_did(name, folder):
    expected = pd.read_csv(FOLDER / "expected.csv", dtype={"model": str}).query("model == @name")
    found = predictions(FOLDER / f"{name}.model", folder)
    assert np.ptp(expected["p.strong"]) > 0.2  # or the model would not notice what it hears
    decided = abs(expected["p.strong"].to_numpy() - 0.5) > 0.001  # far from all its vectors, an RVM ties
    assert found["predicted"][decided].tolist() == expected["predicted"][decided].tolist()
    columns = ["p.strong", "p.weak"]
    np.testing.assert_allclose(found[columns], expected[columns], rtol=0, atol=3e-4)
