"""Formants against Hillenbrand's hand-edited ones, beside Praat's.

python -m cochlearn.benchmarks.formant_accuracy $COCHLEARN_DATA/speech/hillenbrand/tokens.csv
"""

import sys
from importlib import import_module

import numpy as np
import pandas as pd
import soxr

from ..auditory import add_noise
from ..auditory.sound import Clip
from ..corpora import load_tokens, numeric_column, read_audio
from ..features import Features, FeatureSettings, find_set
from ..features.recording import Measurer
from ..reports import markdown_table
from ..runtime.types import Floats

_CEILINGS = {"man": 5000, "woman": 5500, "boy": 6500, "girl": 6500}


def _ours(sounds: list[tuple[np.ndarray, int]], spans: Floats) -> Floats:
    measure = Measurer([find_set("formants")], FeatureSettings())
    rows = (
        measure(Clip(*sound), [tuple(span)], ["formants"]) for sound, span in zip(sounds, spans, strict=True)
    )
    return np.array([row["formants"].values[0, 1::3] for row in rows])


def _praat(sounds: list[tuple[np.ndarray, int]], spans: Floats, ceilings: list[int]) -> Floats:
    parselmouth, rows = import_module("parselmouth"), []
    for (x, fs), span, ceiling in zip(sounds, spans, ceilings, strict=True):
        tracks = parselmouth.Sound(x.astype(float), fs).to_formant_burg(maximum_formant=ceiling)
        rows.append([tracks.get_value_at_time(number, span.mean()) for number in (1, 2, 3)])
    return np.array(rows)


def accuracy(path: str) -> pd.DataFrame:
    """The share of vowels with F1 or F2 over 15% off at the middle, and the mean errors."""
    tokens = load_tokens(path)
    truth = np.column_stack([numeric_column(tokens, f"F{number}_50", path) for number in (1, 2, 3)])
    sounds, spans = list(map(read_audio, tokens["path"])), tokens[["start", "end"]].to_numpy()
    unseen = ~tokens["speaker"].isin(sorted(set(tokens["speaker"]))[::2]).to_numpy()
    everyone, ours = np.ones(len(tokens), bool), Features("formants").transform(tokens)[:, 1::3]
    noisy = [(add_noise(x, fs, "white", 20, seed=n), fs) for n, (x, fs) in enumerate(sounds)]
    rows = []
    for name, (found, chosen) in {
        "cochlearn": (ours, everyone),
        "cochlearn, the speakers left out of tuning": (ours, unseen),
        "Praat's defaults": (_praat(sounds, spans, [5500] * len(sounds)), everyone),
        "Praat, told the talker's group": (
            _praat(sounds, spans, tokens["group"].map(_CEILINGS).tolist()),
            everyone,
        ),
        "cochlearn, at 8 kHz": (
            _ours([(soxr.resample(x, fs, 8000), 8000) for x, fs in sounds], spans),
            everyone,
        ),
        "cochlearn, in white noise at 20 dB": (_ours(noisy, spans), everyone),
        "Praat's defaults, in that noise": (_praat(noisy, spans, [5500] * len(sounds)), everyone),
    }.items():
        chosen = chosen & ~np.isnan(truth[:, :2]).any(axis=1)
        errors = np.abs(found - truth)[chosen]
        wrong = ~(errors[:, :2] <= 0.15 * truth[chosen, :2]).all(axis=1)
        means = {f"F{n}, Hz": f"{mean:.0f}" for n, mean in enumerate(np.nanmean(errors, axis=0), 1)}
        rows.append({"method": name, "F1 or F2 over 15% off": f"{wrong.mean():.1%}", **means})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(markdown_table(accuracy(sys.argv[1])), end="")
