"""Fit the test for a release to the tuning half, and print it as corpora/stops/release_weights.py.

python -m cochlearn.benchmarks.stops.fit_release $COCHLEARN_DATA/speech
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier

from ...corpora.stops.detector import candidate
from ...corpora.stops.tracks import Tracks
from .fit import analysed
from .marks import CONDITIONS, Marked, all_tokens, heard_in

_UNITS, _RIDGE = 12, 25
_TILT = {"bar": -0.5, "low": 0.0, "mid": 0.6, "high": 1.0, "top": 1.2}
_WEIGHTS = {"librispeech stop": 1.5, "spliced prevoiced": 2.0}  # other stops count 3, and the rest 1


def _coloured(tracks: Tracks, rng: np.random.Generator) -> Tracks:
    """As through another microphone: a random tilt, and a few dB more or less in each band."""
    tilt = rng.normal(0, 4)
    gains = {band: rng.normal(slope * tilt, 1.5) for band, slope in _TILT.items()}
    return replace(tracks, **{band: getattr(tracks, band) + gain for band, gain in gains.items()})


def examples(speech: Path) -> Iterator[tuple[Marked, dict[str, float]]]:
    """Each token twice in each condition, with the cues at its likeliest burst, unless that is misplaced."""
    rng = np.random.default_rng(0)
    for seed, condition in enumerate(2 * CONDITIONS, 1):
        for token in (each for each in all_tokens(speech, seed) if each.tuning):
            tracks, (start, end, burst, _) = analysed(heard_in(token, condition, rng))
            if rng.random() < 0.25:  # some aligners give the aspiration to the vowel
                end = np.fmin(end, max(burst + 10, start + 10))
            found = candidate(_coloured(tracks, rng), round(start), min(round(end), len(tracks)))
            slack = 20 if token.group == "deepvot" else 5  # which does not mark a prevoiced stop's burst
            if found and not abs(found.burst.time - burst) > slack:
                yield replace(token, x=np.empty(0)), found.cues


def fit(tokens: list[Marked], cues: pd.DataFrame) -> MLPClassifier:
    """Skipping a stop costs more than measuring something else, since whoever asks expects a stop."""
    weights = [_WEIGHTS.get(each.group, 3.0) if each.released else 1.0 for each in tokens]
    network = MLPClassifier((_UNITS,), "tanh", solver="lbfgs", alpha=_RIDGE, max_iter=2000, random_state=0)
    return network.fit(cues, [each.released for each in tokens], sample_weight=weights)


def main(speech: Path) -> None:
    """The hidden units' intercepts are added to the weights of the constant cue."""
    tokens, cues = zip(*examples(speech), strict=True)
    network = fit(list(tokens), table := pd.DataFrame(list(cues)))
    hidden = dict(zip(table.columns, network.coefs_[0], strict=True))
    hidden["constant"] += network.intercepts_[0]
    print('"""The network of release.py, as benchmarks/stops/fit_release.py prints it."""\n\nHIDDEN = {')
    for name, row in hidden.items():
        print(f'    "{name}": {(row.round(2) + 0).tolist()},')
    print(f"}}\nOUTPUT = {np.append(network.coefs_[1], network.intercepts_[1]).round(2).tolist()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
