"""Fit every model of a comparison, and score its held-out predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..evaluation.scores import Estimate, score
from ..evaluation.splitters import Split, class_counts, determines, group_codes
from ..runtime.options import Run
from ..runtime.progress import Progress
from ..runtime.types import Codes, Floats
from ..runtime.workers import run_tasks
from .dataset import Dataset, Recipe
from .design import Design, label_codes
from .learners import MACHINES, Learner


@dataclass(frozen=True)
class Result:
    """One classifier on one feature set: the probabilities of each trial, and each model's vectors."""

    features: str
    classifier: str
    probabilities: Floats
    kept: list[Codes] | None

    @property
    def vectors(self) -> Floats | None:
        """The number of decision vectors in each split; a listener has none."""
        return None if self.kept is None else np.array([len(rows) for rows in self.kept], dtype=float)


@dataclass(frozen=True)
class Strata:
    """A division of the trials into parts that are scored apart, and how those scores are averaged."""

    codes: Codes
    owners: pd.Series
    """The speaker or model group of each stratum. Owners count equally in a mean."""

    @property
    def weights(self) -> Floats:
        return 1 / (self.owners.map(self.owners.value_counts()).to_numpy(dtype=float) * self.owners.nunique())

    def by_owner(self, values: Floats) -> pd.Series:
        """The mean of each owner's strata."""
        return pd.Series(values).groupby(self.owners.to_numpy()).mean()


class Trials:
    """Every test of a token, in the order of the splits: each token once in each repeat."""

    def __init__(self, data: Dataset, design: Design, splits: list[Split]) -> None:
        self.data, self.design, self.splits = data, design, splits
        self.classes = data.classes(design.label)
        self.rows = np.concatenate([split.test for split in splits])
        self.labels = data.values[design.label].to_numpy(dtype=str)
        self.y = label_codes(data, design.label)[self.rows]
        self.table = pd.DataFrame(
            [(split.group, split.repeat, split.fold, len(split.test)) for split in splits],
            columns=["group", "repeat", "fold", "tokens"],
        )
        self.folds = Strata(np.repeat(np.arange(len(splits)), self.table["tokens"]), self.table["group"])
        self.of_split = self.table.iloc[self.folds.codes].reset_index(drop=True)
        # A fold is complete if it has every class that its model group has.
        present = pd.DataFrame(class_counts(self.folds.codes, self.y) > 0)
        self.complete = (present == present.groupby(self.table["group"]).transform("any")).all(axis=1)
        self.pooled = not self.complete.all()

    def column(self, name: str) -> pd.Series:
        """A text column, for each trial."""
        return self.data.values[name].iloc[self.rows].reset_index(drop=True)

    def _pools(self, owners: pd.Series) -> Strata:
        keys = pd.DataFrame({"owner": owners, **self.of_split[["group", "repeat"]]})
        codes = keys.groupby(list(keys)).ngroup().to_numpy()
        return Strata(codes, owners.groupby(codes).first())

    @cached_property
    def _groups(self) -> Strata:
        return self._pools(self.of_split["group"])

    def strata(self, metric: str) -> Strata:
        """The folds; but for AUC where a fold lacks a class, the pooled folds of each repeat."""
        return self._groups if metric == "auc" and self.pooled else self.folds

    @property
    def subject(self) -> str | None:
        """The column that is the random factor."""
        return self.design.speaker or self.design.per

    @cached_property
    def _speakers(self) -> Strata:
        return self._pools(self.column(str(self.subject)))

    def estimate(self, result: Result, metric: str) -> Estimate:
        """A score as the summary gives it."""
        strata = self.strata(metric)
        return score(metric, self.y, result.probabilities, strata.codes).mean(strata.weights)

    def by_subject(self, result: Result, metric: str) -> pd.Series:
        """A score for each speaker: over their own folds, or else over their held-out tokens."""
        own_models = self.subject == self.design.per
        strata = self.strata(metric) if own_models else self._speakers
        if metric == "vectors":
            counts = result.vectors if own_models else None
            return strata.by_owner(np.full(len(strata.owners), np.nan) if counts is None else counts)
        return strata.by_owner(score(metric, self.y, result.probabilities, strata.codes).values)


@dataclass(frozen=True)
class _Task:
    features: str
    classifier: str
    frame: pd.DataFrame
    labels: np.ndarray
    classes: list[str]
    split: Split
    columns: list[str]
    recipe: Recipe
    groups: Codes | None
    seed: int


def _fit_and_test(task: _Task) -> tuple[Floats, Codes | None]:
    frame, split, speaker = task.frame, task.split, task.recipe.speaker
    batch = split.test
    try:
        learner = Learner.fit(
            task.classifier,
            frame.iloc[split.train],
            task.labels[split.train],
            columns=task.columns,
            recipe=task.recipe,
            groups=None if task.groups is None else task.groups[split.train],
            seed=task.seed,
        )
        if task.classifier not in MACHINES and speaker:
            # A listener adapts to a new speaker's whole unlabelled batch, not only to the few words
            # that one block of a crossed design happens to hold.
            heard = frame[speaker].isin(frame[speaker].iloc[split.test].unique()).to_numpy(copy=True)
            heard[split.train] = False
            batch = np.intersect1d(np.flatnonzero(heard), split.scope)
        probabilities = learner.probabilities(frame.iloc[batch], task.classes)
    except ValueError as error:
        raise ValueError(f"{task.classifier} on {task.features}: {error}") from error
    kept = split.train[learner.estimator.vector_indices_] if task.classifier in MACHINES else None
    return probabilities[np.searchsorted(batch, split.test)], kept


def cross_validate(
    trials: Trials,
    recipe: Recipe,
    classifiers: list[str],
    *,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
) -> list[Result]:
    """Run every classifier on every feature set, over the same splits."""
    data, design = trials.data, trials.design
    held = [group_codes(data.values[column]) for column in design.hold_out]
    # Tuning can hold out one column: above all one that gives the label away.
    groups = max(held, key=lambda codes: determines(codes, label_codes(data, design.label)), default=None)
    tasks = []
    for features in recipe.features:
        columns = data.columns(features)
        frame = data.values[[*columns, *recipe.covariates]].copy()
        tasks += [
            _Task(
                features,
                name,
                frame,
                trials.labels,
                trials.classes,
                split,
                columns,
                recipe,
                groups,
                design.seed,
            )
            for name in classifiers
            for split in trials.splits
        ]
    done = {}
    progress("Cross-validating", 0, len(tasks))
    for index, outcome in run_tasks(_fit_and_test, tasks, Run(jobs, scheduler=scheduler)):
        done[index] = outcome
        progress("Cross-validating", len(done), len(tasks))
    results = []
    for first in range(0, len(tasks), len(trials.splits)):
        task = tasks[first]
        probabilities, kept = zip(*(done[first + i] for i in range(len(trials.splits))), strict=True)
        vectors = list(kept) if task.classifier in MACHINES else None
        results.append(Result(task.features, task.classifier, np.concatenate(probabilities), vectors))
    return results
