"""The held-out predictions of a cross-validation, and how they are divided up for scoring."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..runtime.types import Codes, Floats
from .design import Design
from .groups import class_counts, label_codes
from .scores import Estimate, score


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
    """Every test of a token, in the order of the splits: each token once in each repeat.

    `columns` holds the design's text columns for each token, and `tokens` numbers the distinct ones.
    """

    def __init__(self, columns: pd.DataFrame, tokens: Codes, design: Design, splits: list[Split]) -> None:
        self.columns, self.tokens, self.design, self.splits = columns, tokens, design, splits
        self.classes: list[str] = sorted(columns[design.label].unique())
        self.rows = np.concatenate([split.test for split in splits])
        self.labels = columns[design.label].to_numpy(dtype=str)
        self.y = label_codes(columns[design.label])[self.rows]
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
        return self.columns[name].iloc[self.rows].reset_index(drop=True)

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
