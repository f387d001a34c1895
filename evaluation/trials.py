"""The held-out predictions of a cross-validation, and how they are divided up for scoring."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..runtime.types import Codes, Floats
from .design import Design
from .groups import class_counts, crossed, determines, group_codes, label_codes
from .scores import BY_CLASS, Estimate, score
from .twins import united


@dataclass(frozen=True)
class Split:
    """The rows that one model learns from, and those it is tested on. Numbering starts at 1."""

    group: str
    repeat: int
    fold: int
    train: Codes
    test: Codes
    scope: Codes
    """All the rows of the group."""


@dataclass(frozen=True)
class Result:
    """One classifier on one feature set: the probabilities of each trial, and each model's vectors."""

    features: str
    classifier: str
    probabilities: Floats
    kept: list[Codes] | None
    in_conditions: tuple[Floats, ...] = ()
    """The probabilities of the same trials in each listening condition."""

    @property
    def vectors(self) -> Floats | None:
        """The number of decision vectors in each split; a listener has none."""
        return None if self.kept is None else np.array([len(rows) for rows in self.kept], dtype=float)


@dataclass(frozen=True)
class Strata:
    """A division of the trials into parts that are scored apart, and how those scores are averaged."""

    codes: Codes
    owners: np.ndarray
    """The speaker or model group of each stratum. Owners count equally in a mean."""

    @cached_property
    def weights(self) -> Floats:
        _, owner, counts = np.unique(self.owners, return_inverse=True, return_counts=True)
        return 1 / (counts[owner] * len(counts))

    def by_owner(self, values: Floats) -> pd.Series:
        """The mean of each owner's strata."""
        return pd.Series(values).groupby(self.owners).mean()


class Trials:
    """Every test of a token, in the order of the splits: each token once in each repeat.

    `columns` holds the design's text columns for each token, and `tokens` numbers the distinct ones.
    """

    def __init__(self, columns: pd.DataFrame, tokens: Codes, design: Design, splits: list[Split]) -> None:
        self.columns, self.tokens, self.design = columns, tokens, design
        self.classes: list[str] = sorted(columns[design.label].unique())
        self.held = [united(group_codes(columns[name]), tokens) for name in design.hold_out]
        self._arrange(label_codes(columns[design.label]), splits)
        self.clusters = self._clusters()

    def _arrange(self, token_classes: Codes, splits: list[Split]) -> None:
        self.token_classes, self.splits = token_classes, splits
        self.labels = np.array(self.classes, dtype=str)[token_classes]
        self.rows = np.concatenate([split.test for split in splits])
        self.y = token_classes[self.rows]
        owners = np.array([split.group for split in splits])
        self.folds = Strata(np.repeat(np.arange(len(splits)), [len(split.test) for split in splits]), owners)
        # A fold is complete if it has every class that its model group has.
        group = np.unique(owners, return_inverse=True)[1]
        present = class_counts(self.folds.codes, self.y) > 0
        self.complete = (present == (class_counts(group[self.folds.codes], self.y) > 0)[group]).all(axis=1)
        self.pooled = not self.complete.all()
        runs = group * self.design.repeats + [split.repeat - 1 for split in splits]
        _, first, run = np.unique(runs, return_index=True, return_inverse=True)
        self._runs = Strata(run[self.folds.codes], owners[first])

    def _clusters(self) -> list[Codes]:
        """The groupings of tokens that a result should generalise over: speakers, and what is held out."""
        columns = list(self.held)
        if self.subject and self.subject not in self.design.hold_out:
            columns.insert(0, group_codes(self.columns[self.subject]))
        # A lone speaker, or one speaker for each class, is a fixed part of the data and no sample.
        fixed = [len(self.classes) if determines(codes, self.token_classes) else 1 for codes in columns]
        columns = [codes for codes, count in zip(columns, fixed, strict=True) if codes.max() + 1 > count]
        return crossed(columns or [self.tokens])

    def relabelled(self, token_classes: Codes, splits: list[Split]) -> "Trials":
        """The same tokens and design, with other classes and the splits that go with them."""
        other = copy(self)
        other._arrange(token_classes, splits)
        return other

    @property
    def table(self) -> pd.DataFrame:
        """A row for each split."""
        return pd.DataFrame(
            [(split.group, split.repeat, split.fold, len(split.test)) for split in self.splits],
            columns=["group", "repeat", "fold", "tokens"],
        )

    @property
    def of_split(self) -> pd.DataFrame:
        """For each trial, its split's row of `table`."""
        return self.table.iloc[self.folds.codes].reset_index(drop=True)

    def column(self, name: str) -> pd.Series:
        """A text column, for each trial."""
        return self.columns[name].iloc[self.rows].reset_index(drop=True)

    def strata(self, metric: str) -> Strata:
        """The folds; but where one lacks a class that the metric needs, the pooled folds of each repeat."""
        return self._runs if metric in BY_CLASS and self.pooled else self.folds

    @property
    def subject(self) -> str | None:
        """The column that is the random factor."""
        return self.design.speaker or self.design.per

    @property
    def independent(self) -> bool:
        """Whether speakers' scores are independent: each has their own models, and no words are sampled."""
        own_models = self.subject == self.design.per and self.splits[0].group != self.splits[-1].group
        return own_models and not self.design.hold_out

    def _speakers(self) -> Strata:
        speaker, names = pd.factorize(self.columns[str(self.subject)], sort=True)
        runs = len(self._runs.owners)
        cells, codes = np.unique(speaker[self.rows] * runs + self._runs.codes, return_inverse=True)
        return Strata(codes, np.asarray(names)[cells // runs])

    def estimate(self, result: Result, metric: str) -> Estimate:
        """A score as the summary gives it."""
        strata = self.strata(metric)
        return score(metric, self.y, result.probabilities, strata.codes).mean(strata.weights)

    def by_subject(self, result: Result, metric: str) -> pd.Series:
        """A score for each speaker: over their own folds, or else over their held-out tokens."""
        own_models = self.subject == self.design.per
        strata = self.strata(metric) if own_models else self._speakers()
        if metric == "vectors":
            counts = result.vectors if own_models else None
            return strata.by_owner(np.full(len(strata.owners), np.nan) if counts is None else counts)
        return strata.by_owner(score(metric, self.y, result.probabilities, strata.codes).values)
