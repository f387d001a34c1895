"""Cross-validate a model again with less to go on: fewer features, less sound or less training data."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...classifiers.catalogue import Classifier
from ...evaluation.effects import FEWEST_TOKENS, score_spread
from ...evaluation.groups import determines, group_codes, label_codes
from ...evaluation.scores import Estimate
from ...evaluation.trials import Result, Split, Trials
from ...features.catalogue import FeatureSet
from ...runtime.options import Run
from ...runtime.progress import silent
from ...runtime.types import Codes
from ..comparison.copies import token_codes
from ..comparison.fitting import cross_validate
from ..comparison.splits import make_splits
from ..cues import groupings
from ..dataset import Dataset
from ..extraction import normalise_by
from ..recipe import Recipe
from .description import Audio, sample

MOST_REFITTED = 800
"""Of more tokens than this, a sample is gated and has parts taken away."""

_MOST_GROUPS = 16
_FRACTIONS = 1 / 2, 1 / 4, 1 / 8, 1 / 16
_QUALIFIERS = {"log", "root", "mean", "peak", "over"}


def _stem(column: str) -> str:
    """What a column measures: `beat` for `beat16ms_3`, and `duration` for `log_duration`."""
    words = re.findall(r"[^\W\d_]+", column.partition(".")[2])
    return next((word for word in words if word not in _QUALIFIERS), "")


def _set_groups(columns: list[str], declared: FeatureSet | None) -> dict[str, list[str]]:
    """The parts that a set declares; or else its columns, singly if they are few."""
    if declared and declared.layout:
        return {part.name: columns[part.columns] for part in declared.layout.parts if part.weight}
    if len(columns) <= _MOST_GROUPS:
        return {column.partition(".")[2]: [column] for column in columns}
    groups = pd.Series(columns).groupby([_stem(column) for column in columns], sort=False)
    if not 1 < len(groups) <= _MOST_GROUPS:
        return {}
    ends = {stem: " to ".join(own.iloc[[0, -1]].str.partition(".")[2]) for stem, own in groups}
    return {str(stem) if len(str(stem)) > 2 else ends[stem]: list(own) for stem, own in groups}


@dataclass(frozen=True)
class Model:
    """One classifier on the recipe's one choice of features, with its tokens and folds."""

    data: Dataset
    trials: Trials
    recipe: Recipe
    classifier: Classifier
    run: Run

    @property
    def features(self) -> str:
        return self.recipe.features[0]

    @property
    def heard_sets(self) -> list[FeatureSet]:
        """Those of its sets that are measured from the sound alone."""
        names = self.features.split("+")
        return [each for name, each in self.recipe.sets.items() if name in names and not each.read]

    @cached_property
    def _groups(self) -> dict[str, Codes]:
        return {
            name: codes[self.trials.rows] for name, codes in groupings(self.data, self.trials.design).items()
        }

    def fit(self) -> Result:
        quiet = replace(self.run, progress=silent)
        return cross_validate(self.data, self.trials, self.recipe, [self.classifier], quiet)[0]

    def auc(self, result: Result) -> Estimate:
        return self.trials.estimate(result, "auc")

    def interval(self, estimate: Estimate, least: float = 0.0) -> dict[str, float]:
        margin = score_spread(estimate.influence, self.trials.y, self.trials.rows, self._groups).margin()
        return {"ci_low": max(estimate.value - margin, least), "ci_high": min(estimate.value + margin, 1.0)}

    def only(self, kept: np.ndarray) -> "Model":
        """On some of the tokens, in new folds."""
        design = self.trials.design
        if kept.all():
            return self
        data, splits = make_splits(self.data.without(~kept, "not sampled"), design, keep_going=True)
        return replace(self, data=data, trials=Trials(data.values, token_codes(data), design, splits))

    def sampled(self) -> "Model":
        """On at most `MOST_REFITTED` tokens. Separate models for each speaker have none to spare."""
        design = self.trials.design
        y = label_codes(self.data.values[design.label])
        return self if design.per else self.only(sample(y, MOST_REFITTED, design.seed))

    def with_values(self, sets: Sequence[FeatureSet], values: np.ndarray) -> "Model":
        """With other values of some sets. One that is missing gets its column's median."""
        assert self.recipe.settings
        parts = {each.name: each.columns(self.recipe.settings) for each in sets}
        columns = [column for part in parts.values() for column in part]
        table = pd.DataFrame(
            np.where(np.isfinite(values), values, np.nan), self.data.values.index, columns, float
        )
        if table.isna().any(axis=None):
            table = table.fillna(table.median()).fillna(0.0)
        if self.recipe.normalise:
            table = normalise_by(table, self.data.values[self.recipe.normalise])
        merged = pd.concat([self.data.values.drop(columns=columns, errors="ignore"), table], axis=1)
        return replace(self, data=replace(self.data, values=merged, parts=self.data.parts | parts))

    def feature_groups(self) -> dict[str, list[str]]:
        """The groups of columns that can be left out, with others remaining."""
        names, groups = self.features.split("+"), {}
        for name in names:
            columns = self.data.columns(name)
            own = _set_groups(columns, self.recipe.sets.get(name))
            if len(names) > 1 and len(own) != 1:
                groups[name] = columns
            groups |= {f"{name}: {key}" if len(names) > 1 else key: part for key, part in own.items()}
        total = len(self.data.columns(self.features))
        return {name: part for name, part in groups.items() if 0 < len(part) < total}

    def without(self, columns: list[str]) -> "Model":
        """A listener loses the columns. Any other classifier may count on their places, so they become 0."""
        if self.classifier.listener:
            parts = {name: [c for c in part if c not in columns] for name, part in self.data.parts.items()}
            return replace(self, data=replace(self.data, parts=parts))
        values = self.data.values.copy()
        values[columns] = np.zeros((len(values), len(columns)))
        return replace(self, data=replace(self.data, values=values))


def audible(model: Model, audio: Audio, index: pd.Index) -> tuple[Model, Codes]:
    """The model on a sample of the tokens whose sound was measured, and their rows in `audio`.

    `index` is that of the described tokens.
    """
    heard = index[audio.rows]
    model = model.only(model.data.tokens.index.isin(heard[audio.heard.usable])).sampled()
    settings = model.recipe.settings if model.heard_sets else None
    if settings is None or audio.settings.trim:
        settings = replace(audio.settings, n_segments=(model.recipe.settings or audio.settings).n_segments)
    model = replace(model, recipe=replace(model.recipe, settings=settings))
    return model, heard.get_indexer(model.data.tokens.index)


def _fewer(split: Split, units: Codes, y: Codes, fraction: float, seed: int) -> Split:
    """Train on a fraction of the `units`, and on as many more as it takes to have a few tokens of each class.

    If each unit has one class, the classes keep their proportions. The smaller sets lie within the larger.
    """
    own, labels = units[split.train], y[split.train]
    turns = pd.Series(np.random.default_rng([seed, split.repeat, split.fold]).random(units.max() + 1)[own])
    by_class = turns.groupby(labels)
    place = (by_class if determines(units, y) else turns).rank(method="dense", pct=True)
    chosen = own[(place <= fraction) | (by_class.rank(method="min") <= FEWEST_TOKENS)]
    return replace(split, train=split.train[np.isin(own, chosen)])


def _smaller(model: Model, units: Codes, y: Codes) -> Iterator[Model]:
    trials, size = model.trials, sum(len(split.train) for split in model.trials.splits)
    for fraction in _FRACTIONS:
        splits = [_fewer(split, units, y, fraction, trials.design.seed) for split in trials.splits]
        if (fewer := sum(len(split.train) for split in splits)) < 0.8 * size:
            size = fewer
            yield replace(model, trials=Trials(trials.columns, trials.tokens, trials.design, splits))


def learning_curves(model: Model, whole: Result) -> pd.DataFrame:
    """The AUC on the same test folds, from a half, a quarter and so on of the training data."""
    data, design = model.data, model.trials.design
    y, kinds = label_codes(data.values[design.label]), {"tokens": model.trials.tokens}
    for kind, column in {"speakers": design.speaker, "words": data.usual("word")}.items():
        if column and column not in (design.label, design.per):
            kinds[kind] = group_codes(data.tokens[column].fillna(""))
    steps, rows = [], []
    for kind, units in kinds.items():
        if smaller := list(_smaller(model, units, y)):
            steps += [(kind, each) for each in [*reversed(smaller), model]]
    for done, (kind, each) in enumerate(steps):
        model.run.progress("Learning curves", done, len(steps))
        with suppress(ValueError):  # a classifier may refuse so little data, and its curve then starts later
            auc, splits = each.auc(whole if each is model else each.fit()), each.trials.splits
            count = np.mean([len(np.unique(kinds[kind][split.train])) for split in splits])
            tokens = np.mean([len(split.train) for split in splits])
            rows.append(
                {"varied": kind, "count": count, "tokens": tokens, "auc": auc.value, **model.interval(auc)}
            )
    model.run.progress("Learning curves", len(steps), len(steps))
    return pd.DataFrame(rows, columns=["varied", "count", "tokens", "auc", "ci_low", "ci_high"])
