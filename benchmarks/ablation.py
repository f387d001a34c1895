"""What each piece of sequence adds: `python -m cochlearn.benchmarks.ablation DATA [TABLE...]`.

DATA holds `speech` and `noise`, as `cochlearn data` makes them. The folds and the models are `compare`'s.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..classifiers import Classifier, Layout, WarpingRVM
from ..classifiers.catalogue import CLASSIFIERS
from ..corpora import load_tokens
from ..evaluation.groups import group_codes, label_codes
from ..evaluation.scores import Estimate, score
from ..evaluation.splitters import HeldOutFolds
from ..features import FeatureSettings, find_set
from ..features.corpus import measure_tokens
from ..features.listening import find_conditions
from ..features.sets.sequence import LAYOUT
from ..pipeline.learners import Learner
from ..pipeline.options import FeatureOptions
from ..pipeline.recipe import Recipe
from ..reports import markdown_table
from ..runtime.options import Run
from ..runtime.types import Floats


class Table(NamedTuple):
    file: str
    source: str  # its name for `cochlearn data`
    label: str = "label"
    held_out: str = "speaker"
    repeats: int = 1
    in_noise: bool = False
    untuned: Callable[[int], bool] | None = None  # which of the sorted speakers no setting was chosen on


TABLES = {
    "digits": Table("digits.csv", "digits", in_noise=True, untuned=lambda n: n >= 4),
    "vowels": Table(
        "hillenbrand/tokens.csv", "hillenbrand_audio", in_noise=True, untuned=lambda n: n % 2 == 1
    ),
    "voicing": Table("voicing.csv", "voicing", in_noise=True),
    "stress": Table("stress.csv", "stress", untuned=lambda n: n % 2 == 1),
    "prefix": Table("prefix.csv", "prefix", held_out="word", repeats=10, untuned=lambda n: n % 3 == 2),
    "emotion": Table("emodb/tokens.csv", "emodb"),
    "German stops": Table("emodb/stops.csv", "emodb", "voicing"),
    "prominence": Table("emodb/words.csv", "emodb"),
}
TUNED_NOISES = ["white:10", "{}/cafe.flac:10"]
OTHER_CONDITIONS = {
    "pink": "pink:10",
    "babble": "babble:10",
    "rain": "{}/rain.flac:10",
    "wind": "{}/wind.flac:10",
    "seminar room": "room:{}/rooms/seminar_room.flac",
}
_NO_CONTEXT = tuple(replace(p, weight=0) if p.name in ("context", "flanks") else p for p in LAYOUT.parts)


def _rvm(model: WarpingRVM) -> Classifier:
    return replace(CLASSIFIERS["rvm"], make=lambda task: WarpingRVM(**model.get_params()))


FULL = "sequence"
VARIANTS = {
    FULL: ("sequence", CLASSIFIERS["rvm"]),
    "on meddis": ("sequence@meddis", CLASSIFIERS["rvm"]),
    "on mel": ("sequence@mel", CLASSIFIERS["rvm"]),
    "without warping": ("sequence", _rvm(WarpingRVM(LAYOUT, band=0))),
    "without context": ("sequence", _rvm(WarpingRVM(Layout(_NO_CONTEXT)))),
    "with the SVM": ("sequence", CLASSIFIERS["svm"]),
    "auditory": ("auditory", CLASSIFIERS["rvm"]),
    "mfcc": ("mfcc", CLASSIFIERS["rvm"]),
}
CEILING = "wav2vec2, with the SVM"  # in quiet alone, and only where the extra `neural` is installed
IN_OTHER_CONDITIONS = [FULL, "on mel", "mfcc"]


@dataclass
class Outcome:
    """One variant's held-out probabilities in each condition, and the vectors that it kept."""

    probabilities: dict[str, Floats]
    vectors: float


class Trial:
    """One table, in `compare`'s folds."""

    def __init__(self, data: Path, table: Table) -> None:
        self.table, self.noise = table, data / "noise"
        self.tokens = load_tokens(data / "speech" / table.file)
        self.labels = self.tokens[table.label].to_numpy(str)
        self.groups, codes = group_codes(self.tokens[table.held_out]), label_codes(self.tokens[table.label])
        splitter = HeldOutFolds(n_splits=5, n_repeats=table.repeats, random_state=0)
        self.splits = [split[2:] for split in splitter.numbered(codes, [self.groups], "all")]
        self.rows = np.concatenate([test for _, test in self.splits])
        self.folds = np.repeat(np.arange(len(self.splits)), [len(test) for _, test in self.splits])
        self.classes, y = np.unique(self.labels, return_inverse=True)
        self.y, self.metric = y[self.rows], "auc" if len(self.classes) == 2 else "accuracy"
        self.features = cache(self._measure)

    def _measure(self, name: str, condition: str) -> pd.DataFrame:
        heard = find_conditions(condition.format(self.noise), 0, self.tokens)[0] if condition else None
        return measure_tokens(self.tokens, [find_set(name)], FeatureSettings(), Run(jobs=1), heard).features

    def run(self, name: str, classifier: Classifier, conditions: list[str]) -> Outcome:
        quiet, recipe = self.features(name, ""), Recipe.of(FeatureOptions((name,)), None, {})
        found, vectors = {condition: [] for condition in ["", *conditions]}, []
        for train, test in self.splits:
            learner = Learner.fit(
                classifier,
                quiet.iloc[train],
                self.labels[train],
                columns=quiet.columns.tolist(),
                recipe=recipe,
                groups=self.groups[train],
                seed=0,
            )
            vectors.append(len(learner.estimator.vector_indices_))
            for condition, parts in found.items():
                parts.append(
                    learner.probabilities(self.features(name, condition).iloc[test], [*self.classes])
                )
        return Outcome({key: np.concatenate(parts) for key, parts in found.items()}, float(np.mean(vectors)))

    def estimate(self, outcome: Outcome, conditions: list[str], metric: str = "") -> Estimate:
        """The mean over the folds and the conditions."""
        weights = np.full(len(self.splits), 1 / len(self.splits))
        each = [
            score(metric or self.metric, self.y, outcome.probabilities[condition], self.folds).mean(weights)
            for condition in conditions
        ]
        return Estimate(float(np.mean([e.value for e in each])), np.mean([e.influence for e in each], axis=0))

    def margin(self, estimate: Estimate) -> float:
        """Half of a 95% interval, clustered by what is held out; by token if those are under five."""
        clusters = self.groups[self.rows] if self.groups.max() >= 4 else self.rows
        sums = np.bincount(clusters, estimate.influence)
        return float(stats.t.ppf(0.975, len(sums) - 1) * np.sqrt(len(sums)) * sums.std(ddof=1))

    def on_untuned_speakers(self, outcome: Outcome) -> str:
        if not (untuned := self.table.untuned):
            return ""
        speakers = [name for n, name in enumerate(sorted(set(self.tokens["speaker"]))) if untuned(n)]
        theirs = self.tokens["speaker"].isin(speakers).to_numpy()[self.rows]
        pooled = score(
            self.metric, self.y[theirs], outcome.probabilities[""][theirs], np.zeros(theirs.sum(), int)
        )
        return f"{pooled.values[0]:.3f}"


def _column(trial: Trial, outcomes: dict[str, Outcome], conditions: list[str]) -> dict[str, str]:
    """The full system's score, and each variant's difference from it, in points."""
    full, column = trial.estimate(outcomes[FULL], conditions), {}
    for name, outcome in outcomes.items():
        shown = full if name == FULL else trial.estimate(outcome, conditions) - full
        column[name] = (
            f"{100 * shown.value:{'' if name == FULL else '+'}.1f} ± {100 * trial.margin(shown):.1f}"
        )
    return column


def main(data: Path, names: list[str]) -> None:
    """Print the tables of docs/sequence.md."""
    quiet, noisy, others, machines = {}, {}, {}, {}
    for name in names or TABLES:
        table = TABLES[name]
        if not (data / "speech" / table.file).exists():
            print(f"{name} is left out; `cochlearn data {table.source}` makes its table")
            continue
        trial, outcomes = Trial(data, table), {}
        for variant, (features, classifier) in VARIANTS.items():
            conditions = TUNED_NOISES + (
                [*OTHER_CONDITIONS.values()] if variant in IN_OTHER_CONDITIONS else []
            )
            outcomes[variant] = trial.run(features, classifier, conditions if table.in_noise else [])
        ceiling = (
            {CEILING: trial.run("wav2vec2", CLASSIFIERS["svm"], [])} if find_spec("transformers") else {}
        )
        quiet[name] = _column(trial, outcomes | ceiling, [""])
        if table.in_noise:
            noisy[name] = _column(trial, outcomes, TUNED_NOISES)
            for variant in IN_OTHER_CONDITIONS:
                others[f"{name}, {variant}"] = {
                    title: f"{100 * trial.estimate(outcomes[variant], [condition]).value:.1f}"
                    for title, condition in OTHER_CONDITIONS.items()
                }
        both = outcomes[FULL], outcomes["with the SVM"]
        machines[name] = {
            "log loss, RVM / SVM": " / ".join(
                f"{trial.estimate(o, [''], 'log_loss').value:.3f}" for o in both
            ),
            "vectors, RVM / SVM": " / ".join(f"{outcome.vectors:.0f}" for outcome in both),
            "score on the untuned speakers": trial.on_untuned_speakers(outcomes[FULL]),
        }
    tables = pd.DataFrame(quiet), pd.DataFrame(noisy), pd.DataFrame(others).T, pd.DataFrame(machines).T
    for title, rows in zip(["in quiet", "at 10 dB", "other conditions", "table"], tables, strict=True):
        if not rows.empty:
            print(markdown_table(rows.reset_index(names=title)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
