"""The detector's weights, which benchmarks/stops/fitting makes."""

from functools import cache
from pathlib import Path

import numpy as np

from ...runtime.types import Floats

FOLDER = Path(__file__).parent

# One for each row of each cue.
BURST = {
    "late": [-3.14],
    "early": [-1.79],
    "rough end near": [-0.2],
    "vowel passed": [-0.85],
    "jump": [-0.34, 2.98, 1.6, 3.49],
    "novelty": [-0.42, 0.24, -0.02, 1.45],
    "step": [0.81, 0.28, 1.03, 0.96],
    "before": [0.49, -1.14, 0.71, 1.54],
    "above closure": [-1.37, -1.65, -2.3, -2.99],
    "after": [1.7, -0.34, -1.63, 1.39],
    "fall": [1.13, -0.25, -0.97, -0.47],
    "loud closure": [-0.17],
    "open closure": [-0.92],
    "noisy closure": [-0.8],
    "noisy release": [0.87],
    "vowel before": [-0.89],
    "vowel soon": [0.92],
    "fricative after": [-0.8],
    "periodic after": [-2.24],
    "periodic before": [-0.96],
    "constant": [-0.21],
}
VOICING = {
    "just released": [-2.99],
    "early": [-4.3],
    "late": [-1.15],
    "jump": [0.08, 0.65, 1.17, -0.92, 0.78],
    "step": [0.54, -0.82, 0.63, -0.68, -0.41],
    "before": [0.9, -2.36, -0.08, -0.38, -0.48],
    "after": [2.96, 0.48, -0.01, -1.26, -0.96],
    "later": [-1.1, 0.37, 2.34, 0.01, 0.26],
    "share and periodicity earlier": [-0.19, -0.71],
    "share and periodicity before": [-3.24, 1.12],
    "share and periodicity now": [3.2, 2.42],
    "share and periodicity after": [-0.86, 1.89],
    "tilt jump": [2.29],
    "tilt before": [2.71],
    "tilt after": [-0.09],
    "signs of voicing passed": [1.54, -3.45, -0.63, -1.77],
}


@cache
def fitted(name: str) -> dict[str, Floats]:
    """The weights of `network` or `release`."""
    with np.load(FOLDER / f"{name}.npz") as stored:
        return {key: values.astype(np.float32) for key, values in stored.items()}
