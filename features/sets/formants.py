"""`formants`: F1 to F3 in hertz, at 20, 50 and 80% of the token."""

import numpy as np

from ...auditory.sound import RATE
from ...auditory.vowels.tracks import formants_at, tract_scale
from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..passage import Passage

_PERCENTS = 20, 50, 80


def formants(passage: Passage, spans: Floats) -> Floats:
    times = passage.first / RATE + spans[:, :1] + (spans[:, 1:] - spans[:, :1]) * np.divide(_PERCENTS, 100)
    found = formants_at(passage.sound, times.ravel(), tract_scale(passage.octaves), passage.recording.fs)
    return found.reshape(len(spans), len(_PERCENTS), 3).swapaxes(1, 2).reshape(len(spans), -1)


SET = FeatureSet(
    "formants",
    "F1 to F3 at 20, 50 and 80% of the token, by a vote among linear predictors with ten ceilings",
    lambda settings: [f"f{number}_{percent}" for number in (1, 2, 3) for percent in _PERCENTS],
    formants,
    version=1,
)
