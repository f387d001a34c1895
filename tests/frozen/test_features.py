"""Each version of each feature set keeps its columns and its values."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from cochlearn.auditory.ears import EARS
from cochlearn.features import FeatureSettings
from cochlearn.features.sets import SETS
from cochlearn.pipeline import extract_features

from . import inputs

# These are pinned by version in their own test files, on input of their own.
OWN_INPUT = {"wav2vec2", "stops"}
VERSIONS = {name: SETS[name].version for name in SETS if name not in OWN_INPUT}
# An ear that is no set's own is pinned through the set that uses the most of its response.
VERSIONS |= {
    f"auditory@{name}": f"{VERSIONS['auditory']}.{EARS[name].version}"
    for name in EARS
    if EARS[name] not in [SETS[each].ear for each in SETS if each not in OWN_INPUT]
}

# Of each column's greatest size. The kernels are float32: processors differ by up to 4e-5.
TOLERANCE = 1e-4

# The tokens and the settings of each case.
CASES = {
    "context": ("speech", {}),
    "phrases": ("phrases", {}),
    "edges": ("edges", {}),
    "clips": ("clips", {}),
    "isolated": ("speech", {"isolated": True}),
    "8000": ("8000", {}),
    "8000_clips": ("8000_clips", {}),
    "44100": ("44100", {}),
    "long": ("long", {}),
    "calibrated": ("speech", {"calibration": 85.0}),
    "level": ("speech", {"level": 60.0}),
    "sizes": ("phrases", {"n_channels": 20, "n_frames": 4, "n_neighbours": 2}),
    "tier": ("speech", {"segment_tier": "rhymes", "n_segments": 1}),
}


def frozen_file(name):
    return inputs.DATA / "sets" / f"{name}-{VERSIONS[name]}.npz"


@cache
def token_tables(folder):
    speech = inputs.in_context(folder, [1], 8)
    # Two sections: tokens at both ends, and on each side of the cut.
    long = inputs.recording(folder / "long.wav", 4, 36, pause=0.6)
    assert 30 < long["end"].max() < 59
    return {
        "speech": speech[:6],
        "phrases": speech[:3].assign(end=speech["end"][5:].to_numpy()),
        "edges": speech.iloc[[0, -1]].assign(
            start=[0, speech["start"].iloc[-1]], end=[speech["end"][0], speech["end"].iloc[-1] + 0.119]
        ),
        "clips": inputs.clips(folder, range(4)),
        "8000": inputs.in_context(folder, [2], 4, 8000),
        "8000_clips": inputs.clips(folder, range(2), 8000),
        "44100": inputs.in_context(folder, [3], 4, 44100),
        "long": long.iloc[[0, 16, 17, 18, 19, 35]],
    }


def measure(name, case, folder):
    source, settings = CASES[case]
    tokens = token_tables(folder)[source]
    found = extract_features(tokens, name, FeatureSettings(**settings), jobs=1, cache=False)
    assert found.skipped.empty
    return found.features


def freeze(name, folder):
    """The arrays of a set's file."""
    arrays = {}
    for case in CASES:
        table = measure(name, case, folder)
        arrays |= {case: table.to_numpy(float), f"{case}.columns": np.array(list(table.columns))}
    return arrays


@cache
def frozen_tables(name):
    path = frozen_file(name)
    assert path.exists(), f"{path.name} is missing; write it with `python -m tests.frozen.freeze set {name}`"
    with np.load(path) as file:
        return {case: pd.DataFrame(file[case], columns=file[f"{case}.columns"]) for case in CASES}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("frozen_features")


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", VERSIONS)
def test_a_set_gives_the_values_of_its_version(name, case, folder):
    frozen = frozen_tables(name)
    found, expected = measure(name, case, folder), frozen[case]
    assert list(found.columns) == list(expected.columns)
    assert found.shape == expected.shape
    allowed = TOLERANCE * pd.concat(frozen.values()).abs().max()[expected.columns].to_numpy()
    close = np.abs(found.to_numpy() - expected.to_numpy()) <= allowed
    changed = list(expected.columns[~close.all(axis=0)])
    assert not changed, f"these values changed, so {name} needs a new version: {changed}"


@pytest.mark.parametrize("name", VERSIONS)
def test_the_input_moves_every_column(name):
    spread = pd.concat(frozen_tables(name).values()).std()
    assert list(spread.index[~(spread > 0)]) == []
