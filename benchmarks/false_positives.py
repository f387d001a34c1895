"""How often the tests of `compare` find an effect in synthetic data that has none.

Run it with ``python -m cochlearn.benchmarks.false_positives``.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .. import reports
from ..features import FeatureSettings, find_set
from ..pipeline import Extraction, compare

DIMENSIONS = 5


@dataclass(frozen=True)
class Case:
    """A design in which every speaker says every item.

    `owner` is what the label belongs to: the `token`, the `word` or the `speaker`; with `habit`, each
    speaker has a class rate of their own. `slopes` gives each speaker a real cue, in a random direction.
    """

    speakers: int
    items: int
    owner: str = "token"
    classes: int = 2
    slopes: float = 0.0
    options: dict[str, Any] = field(default_factory=dict)


CASES = {
    "one speaker": Case(1, 150),
    "2 speakers held out": Case(2, 60),
    "5 speakers held out": Case(5, 40),
    "20 speakers held out": Case(20, 10),
    "10 speakers held out, 5 repeats": Case(10, 12, options={"repeats": 5}),
    "10 speakers held out, 4 classes": Case(10, 20, classes=4),
    "8 speakers, each with a cue of their own": Case(8, 30, slopes=1.5),
    "20 speakers, each with a class rate of their own": Case(20, 10, "habit"),
    "20 speakers, each of one class": Case(20, 10, "speaker"),
    "5 speakers, a model each": Case(5, 40, options={"per": "speaker"}),
    "20 words held out": Case(5, 40, "word", options={"hold_out": "word"}),
    "20 words and 6 speakers held out": Case(6, 40, "word"),
    "20 words, each held out alone (pooled AUC)": Case(
        5, 40, "word", options={"hold_out": "word", "folds": 20}
    ),
    "20 words held out, a model for each of 5 speakers": Case(5, 40, "word", options={"per": "speaker"}),
}


def null_data(case: Case, seed: int) -> Extraction:
    """Two feature sets in which speakers and words differ, but which say nothing of a new one's label."""
    rng = np.random.default_rng(seed)
    speaker, item = np.indices((case.speakers, case.items)).reshape(2, -1)
    word = item // 2
    habit = rng.random(len(item)) < rng.beta(1, 2, case.speakers)[speaker]
    y = {"token": item, "word": word, "speaker": speaker, "habit": habit}[case.owner] % case.classes

    def noise(codes: np.ndarray) -> np.ndarray:
        return rng.normal(size=(codes.max() + 1, 2 * DIMENSIONS))[codes]

    x = noise(np.arange(len(y))) + noise(speaker) + case.slopes * noise(speaker) * (y[:, None] - 0.5)
    tokens = pd.DataFrame({"speaker": speaker, "label": y})
    if case.owner == "word":
        x, tokens = x + noise(word), tokens.assign(word=word)
    # The noise goes by the names of two real sets.
    settings = FeatureSettings(n_frames=DIMENSIONS, n_neighbours=DIMENSIONS // 2)
    sets = {name: find_set(name) for name in ("energy", "prominence")}
    features = pd.DataFrame(
        x, columns=[column for each in sets.values() for column in each.columns(settings)]
    )
    return Extraction(tokens.astype(str), features, pd.DataFrame(), settings, sets)


def rates(case: Case, runs: int, classifier: str = "gaussian") -> dict[str, Any]:
    """The share of runs with p < 0.05 against chance, and for the difference in AUC of the two sets."""
    tests = pd.concat(
        compare(
            null_data(case, seed), "label", classifiers=classifier, seed=seed, jobs=1, **case.options
        ).tests
        for seed in range(runs)
    )
    chance = tests[tests["test"] == "chance"]
    difference = tests[(tests["test"] == "difference") & (tests["metric"] == "auc")]
    return {
        "above chance": (chance["p"] < 0.05).mean(),
        "interval holds 0.5": ((chance["ci_low"] <= 0.5) & (chance["ci_high"] >= 0.5)).mean(),
        "difference": (difference["p"][difference["decides"]] < 0.05).mean(),
        "ANOVA alone": (difference["p"][difference["method"] == "anova"] < 0.05).mean(),
    }


if __name__ == "__main__":
    table = pd.DataFrame([{"design": name, **rates(case, runs=200)} for name, case in CASES.items()])
    print(reports.markdown_table(table), end="")
