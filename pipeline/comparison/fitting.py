"""Fit every model of a comparison, and collect its held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...classifiers.catalogue import Classifier
from ...evaluation.groups import determines, group_codes, label_codes
from ...evaluation.trials import Result, Split, Trials
from ...runtime.options import Run
from ...runtime.types import Codes, Floats
from ...runtime.workers import map_tasks
from ..dataset import Dataset
from ..learners import Learner, fit_transformers, transformed
from ..recipe import Recipe

_Outcome = tuple[Floats, Codes | None]


@dataclass(frozen=True)
class _Problem:
    """What all the folds of one feature set share."""

    features: str
    frame: pd.DataFrame
    columns: list[str]
    tokens: pd.DataFrame  # for the user's transformers, and so without the label
    labels: np.ndarray
    classes: list[str]
    recipe: Recipe
    groups: Codes | None
    seed: int


def _heard_with(frame: pd.DataFrame, speaker: str, split: Split) -> Codes:
    """A new speaker's whole unlabelled batch, and not only the few words of one block of a crossed design."""
    heard = frame[speaker].isin(frame[speaker].iloc[split.test].unique()).to_numpy(copy=True)
    heard[split.train] = False
    return np.intersect1d(np.flatnonzero(heard), split.scope)


def _fit_and_test(task: tuple[_Problem, Split, Sequence[Classifier]]) -> list[_Outcome]:
    problem, split, classifiers = task
    recipe, labels, outcomes = problem.recipe, problem.labels[split.train], []
    own = fit_transformers(recipe, problem.features, problem.tokens.iloc[split.train], labels, problem.seed)

    def rows_of(rows: Codes) -> tuple[pd.DataFrame, list[str]]:
        return transformed(own, problem.tokens.iloc[rows], problem.frame.iloc[rows])

    training, added = rows_of(split.train)
    for classifier in classifiers:
        batch = (
            _heard_with(problem.frame, recipe.speaker, split)
            if classifier.listener and recipe.speaker
            else split.test
        )
        try:
            learner = Learner.fit(
                classifier,
                training,
                labels,
                columns=problem.columns + added,
                recipe=recipe,
                groups=None if problem.groups is None else problem.groups[split.train],
                seed=problem.seed,
            )
            probabilities = learner.probabilities(rows_of(batch)[0], problem.classes)
        except ValueError as error:
            raise ValueError(f"{classifier.name} on {problem.features}: {error}") from error
        kept = None if learner.kept is None else split.train[learner.kept]
        outcomes.append((probabilities[np.searchsorted(batch, split.test)], kept))
    return outcomes


def cross_validate(
    data: Dataset, trials: Trials, recipe: Recipe, classifiers: Sequence[Classifier], run: Run
) -> list[Result]:
    """Run every classifier on every feature set, over the same splits."""
    design, tasks = trials.design, []
    held, y = (
        [group_codes(data.values[column]) for column in design.hold_out],
        label_codes(data.values[design.label]),
    )
    # Tuning can hold out one column: above all one that gives the label away.
    groups = max(held, key=lambda codes: determines(codes, y), default=None)
    for features in recipe.features:
        columns, fitted = data.columns(features), features in recipe.transformers
        frame = data.values[[*columns, *recipe.covariates]].copy()
        tokens = data.tokens.drop(columns=design.label) if fitted else data.tokens[[]]
        problem = _Problem(
            features, frame, columns, tokens, trials.labels, trials.classes, recipe, groups, design.seed
        )
        # A transformer is fitted once in each fold, for all the classifiers.
        for together in [classifiers] if fitted else [[each] for each in classifiers]:
            tasks += [(problem, split, together) for split in trials.splits]
    found: dict[tuple[str, str], list[_Outcome]] = {}
    for (problem, _, together), outcomes in zip(
        tasks, map_tasks(_fit_and_test, tasks, run, "Cross-validating"), strict=True
    ):
        for classifier, outcome in zip(together, outcomes, strict=True):
            found.setdefault((problem.features, classifier.name), []).append(outcome)
    return [
        Result(
            *pair,
            np.concatenate([p for p, _ in folds]),
            [kept for _, kept in folds if kept is not None] or None,
        )
        for pair, folds in found.items()
    ]
