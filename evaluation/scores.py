"""AUC, accuracy, balanced accuracy and log loss, with each token's part in them."""

from dataclasses import dataclass

import numpy as np

from ..runtime.types import Codes, Floats

METRICS = ["auc", "accuracy", "balanced_accuracy", "log_loss", "vectors"]
BY_CLASS = ("auc", "balanced_accuracy")
"""The metrics that need every class."""


@dataclass(frozen=True)
class Estimate:
    """A score, and each prediction's influence on it.

    Counting prediction `i` once more would change `value` by about `influence[i]`, so resampling
    groups of tokens only needs sums.
    """

    value: float
    influence: Floats

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.influence - other.influence)


@dataclass(frozen=True)
class Scores:
    """One metric in each stratum (a fold, or a speaker), and each prediction's influence on its own."""

    strata: Codes
    values: Floats
    influence: Floats

    def mean(self, weights: Floats) -> Estimate:
        """The mean over strata, with weights that sum to one."""
        value = float(weights @ self.values)
        between = (self.values - value) / np.bincount(self.strata)
        return Estimate(value, weights[self.strata] * (self.influence + between[self.strata]))


def ranks(values: Floats, strata: Codes) -> Floats:
    """Ranks within each stratum, from one half, with ties sharing their mean."""
    order = np.lexsort((values, strata))
    sorted_values, sorted_strata = values[order], strata[order]
    new = np.append(
        True, (sorted_values[1:] != sorted_values[:-1]) | (sorted_strata[1:] != sorted_strata[:-1])
    )
    edges = np.append(np.flatnonzero(new), len(values))
    middles = (edges[1:] + edges[:-1])[np.cumsum(new) - 1] / 2
    found = np.empty(len(values))
    found[order] = middles - np.searchsorted(sorted_strata, sorted_strata)
    return found


def auc_scores(y: Codes, probabilities: Floats, strata: Codes) -> Scores:
    """The AUC of each class against the rest, averaged over the classes in the stratum.

    It is NaN in a stratum with one class. The influences are DeLong's placement values, centred.
    """
    size, classes = strata.max() + 1, probabilities.shape[1]
    total, present, influence = np.zeros(size), np.zeros(size), np.zeros(len(y))
    for k in range(classes) if classes > 2 else [1]:
        mine = y == k
        sides = 2 * strata + mine
        counts = np.bincount(sides, minlength=2 * size)
        usable = (counts[::2] > 0) & (counts[1::2] > 0)
        column = probabilities[:, k]
        below = (ranks(column, strata) - ranks(column, sides)) / np.maximum(counts[sides ^ 1], 1)
        placement = np.where(mine, below, 1 - below) / counts[sides]
        auc = np.bincount(strata, placement * mine) * usable
        influence += (placement - auc[strata] / counts[sides]) * usable[strata]
        total += auc
        present += usable
    present[present == 0] = np.nan
    return Scores(strata, total / present, influence / present[strata])


def _mean_scores(values: Floats, strata: Codes) -> Scores:
    counts = np.bincount(strata)
    means = np.bincount(strata, values) / counts
    return Scores(strata, means, (values - means[strata]) / counts[strata])


def _balanced_scores(right: Floats, y: Codes, strata: Codes) -> Scores:
    """The share of each class that is right, averaged over the classes in the stratum."""
    _, first, cells = np.unique(strata * (y.max() + 1) + y, return_index=True, return_inverse=True)
    recalls, classes = _mean_scores(right, cells), np.bincount(strata[first])
    values = np.bincount(strata[first], recalls.values) / classes
    return Scores(strata, values, recalls.influence / classes[strata])


def score(metric: str, y: Codes, probabilities: Floats, strata: Codes) -> Scores:
    """`auc`, `accuracy`, `balanced_accuracy` or `log_loss` (in nats) in each stratum."""
    if metric == "auc":
        return auc_scores(y, probabilities, strata)
    if metric in ("accuracy", "balanced_accuracy"):
        right = (probabilities.argmax(axis=1) == y).astype(float)
        return _mean_scores(right, strata) if metric == "accuracy" else _balanced_scores(right, y, strata)
    truth = probabilities[np.arange(len(y)), y]
    return _mean_scores(-np.log(np.maximum(truth, np.finfo(float).eps)), strata)
