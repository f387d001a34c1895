"""Fit every model of a comparison, and collect its held-out predictions."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...classifiers.catalogue import CLASSIFIERS, Classifier
from ...classifiers.sequences.machine import sharing_kernels
from ...evaluation.trials import Result, Split, Trials
from ...runtime.options import Run
from ...runtime.types import Codes, Floats
from ...runtime.workers import map_tasks
from ..dataset import Dataset
from ..learners import Learner, fit_transformers, transformed
from ..recipe import Recipe
from .listening import Listening
from .splits import tuning_groups

_Outcome = tuple[list[Floats], Codes | None] | ValueError
_Task = tuple["_Problem", Split, Sequence[Classifier]]

_BUDGET = 1e6  # for all the shuffles of a comparison, in the units of `refit_cost`: about ten seconds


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
    listening: Listening


def _heard_with(frame: pd.DataFrame, speaker: str, split: Split) -> Codes:
    """A new speaker's whole unlabelled batch, and not only the few words of one block of a crossed design."""
    heard = frame[speaker].isin(frame[speaker].iloc[split.test].unique()).to_numpy(copy=True)
    heard[split.train] = False
    return np.intersect1d(np.flatnonzero(heard), split.scope)


def _in_condition(
    problem: _Problem, learner: Learner, batch: Codes, features: pd.DataFrame, guess: Floats
) -> Floats:
    """The probabilities of tokens in a condition. One that could not be measured gets the `guess`."""
    frame, heard = problem.frame.iloc[batch].copy(), features.iloc[batch].filter(problem.columns)
    frame[heard.columns] = heard.fillna(frame)
    return np.where(
        heard.isna().any(axis=1).to_numpy()[:, None], guess, learner.probabilities(frame, problem.classes)
    )


@sharing_kernels()
def _fit_and_test(task: _Task) -> list[_Outcome]:
    problem, split, classifiers = task
    recipe, targets, outcomes = problem.recipe, problem.listening.targets, []
    train, labels = split.train, problem.labels[split.train]
    if targets is not None:
        train, labels = np.repeat(train, targets.shape[1]), targets[train].ravel()
    own = fit_transformers(recipe, problem.features, problem.tokens.iloc[train], labels, problem.seed)

    def rows_of(rows: Codes) -> tuple[pd.DataFrame, list[str]]:
        return transformed(own, problem.tokens.iloc[rows], problem.frame.iloc[rows])

    training, added = rows_of(train)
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
                groups=None if problem.groups is None else problem.groups[train],
                seed=problem.seed,
            )
            probabilities = [learner.probabilities(rows_of(batch)[0], problem.classes)]
            for heard in problem.listening.conditions:
                guess = np.mean(labels[:, None] == problem.classes, axis=0)
                probabilities.append(_in_condition(problem, learner, batch, heard.features, guess))
        except ValueError as error:
            outcomes.append(error)
            continue
        kept = None if learner.kept is None else np.unique(train[learner.kept])
        outcomes.append(([each[np.searchsorted(batch, split.test)] for each in probabilities], kept))
    return outcomes


def _problem(data: Dataset, trials: Trials, recipe: Recipe, features: str, listening: Listening) -> _Problem:
    columns, fitted = data.columns(features), not recipe.transformers.keys().isdisjoint(features.split("+"))
    frame = data.values[[*columns, *recipe.covariates]].copy()
    tokens = data.tokens.drop(columns=trials.design.label) if fitted else data.tokens[[]]
    groups = tuning_groups(trials.held, trials.tokens, trials.token_classes)
    if groups is None and listening.targets is not None:
        groups = trials.tokens  # so that tuning keeps a token's copies together
    return _Problem(
        features,
        frame,
        columns,
        tokens,
        trials.labels,
        trials.classes,
        recipe,
        groups,
        trials.design.seed,
        listening,
    )


def _result(features: str, classifier: str, outcomes: Sequence[_Outcome]) -> Result | ValueError:
    """The outcomes of all the folds as one, or else the first failure."""
    folds = []
    for outcome in outcomes:
        if isinstance(outcome, ValueError):
            return outcome
        folds.append(outcome)
    kept = [rows for _, rows in folds if rows is not None]
    as_recorded, *in_conditions = map(np.concatenate, zip(*(each for each, _ in folds), strict=True))
    return Result(features, classifier, as_recorded, kept or None, tuple(in_conditions))


def _tasks(problem: _Problem, splits: Sequence[Split], classifiers: Sequence[Classifier]) -> list[_Task]:
    """A task for each fold and classifier, unless they can share a transformer or a warping kernel."""
    warped = any(
        each.layout for name, each in problem.recipe.sets.items() if name in problem.features.split("+")
    )
    teams = [classifiers] if warped or not problem.tokens.empty else [[each] for each in classifiers]
    return [(problem, split, team) for team in teams for split in splits]


def _ends(
    runs: Sequence[list[_Task]], run: Run, title: str
) -> list[dict[tuple[str, str], Result | ValueError]]:
    """For each cross-validation, what came of each feature set and classifier."""
    outcomes, ends = (
        iter(map_tasks(_fit_and_test, [task for tasks in runs for task in tasks], run, title)),
        [],
    )
    for tasks in runs:
        found: dict[tuple[str, str], list[_Outcome]] = {}
        for problem, _, team in tasks:
            for classifier, outcome in zip(team, next(outcomes), strict=True):
                found.setdefault((problem.features, classifier.name), []).append(outcome)
        ends.append({pair: _result(*pair, folds) for pair, folds in found.items()})
    return ends


def cross_validate(
    data: Dataset,
    trials: Trials,
    recipe: Recipe,
    classifiers: Sequence[Classifier],
    run: Run,
    on_failure: Callable[[str, str, str], object] | None = None,
    listening: Listening | None = None,
) -> list[Result]:
    """Run every classifier on every feature set, over the same splits.

    A failure raises ValueError. With `on_failure`, it does so only if no result is left; until then, that is
    called with the features, the classifier and the reason.
    """
    tasks: list[_Task] = []
    for features in recipe.features:
        problem = _problem(data, trials, recipe, features, listening or Listening())
        tasks += _tasks(problem, trials.splits, classifiers)
    (ends,) = _ends([tasks], run, "Cross-validating")
    results = [end for end in ends.values() if isinstance(end, Result)]
    for (features, name), end in ends.items():
        if isinstance(end, ValueError):
            if not (on_failure and results):
                raise ValueError(f"{name} on {features}: {end}") from end
            on_failure(features, name, str(end))
    return results


def refit(
    data: Dataset,
    recipe: Recipe,
    classifiers: Mapping[str, Classifier],
    run: Run,
    shuffles: Sequence[Trials],
    results: Sequence[Result],
) -> list[list[Floats | None]]:
    """The held-out probabilities of each result's models, refitted under each relabelling."""
    problems = {
        name: _problem(data, shuffles[0], recipe, name, Listening()) for name in {r.features for r in results}
    }
    runs: list[list[_Task]] = []
    for trials in shuffles:
        runs.append([])
        groups = tuning_groups(trials.held, trials.tokens, trials.token_classes)
        for name, problem in problems.items():
            used = [classifiers[result.classifier] for result in results if result.features == name]
            runs[-1] += _tasks(replace(problem, labels=trials.labels, groups=groups), trials.splits, used)
    with warnings.catch_warnings(action="ignore"):  # they would be about labels that the user never gave
        ends = _ends(runs, run, "Refitting under shuffled labels")
    rows = [[found[result.features, result.classifier] for result in results] for found in ends]
    return [[end.probabilities if isinstance(end, Result) else None for end in row] for row in rows]


def refit_cost(data: Dataset, trials: Trials, recipe: Recipe, features: str, classifier: Classifier) -> float:
    """The share of the budget that one refit takes. It comes from sizes, so no clock decides a result."""
    weight = 1 if classifier.listener else 5
    if classifier.samples or classifier.name not in CLASSIFIERS or recipe.transformers:
        weight = 25
    elif classifier.on_sequences and any(each.layout for each in recipe.sets.values()):
        weight = 10
    tokens = sum(len(split.train) + 100 for split in trials.splits)
    return weight * tokens * (1 + len(data.columns(features)) / 500) / _BUDGET
