"""Shuffle the labels at the level where they vary, and deal new folds for them."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ..runtime.types import Codes, Floats
from .groups import association, class_counts, determines, renumber
from .splitters import deal_splits
from .trials import Trials

_ATTEMPTS = 100  # shuffles in a row that no folds can be made for
_SWEEPS = 50  # of the sampler of conditional shuffles, as its authors advise


def shuffled_classes(y: Codes, groups: Codes, rng: np.random.Generator) -> Codes:
    """Groups exchange their sets of labels, and deal them among their tokens (Winkler et al. 2015).

    So words of one class each exchange classes, and speakers who say all classes have them shuffled within.
    A set is stretched or shrunk to the size of the group that gets it.
    """
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    order = np.lexsort((rng.random(len(y)), groups))
    group, donor = groups[order], rng.permutation(len(sizes))[groups[order]]
    share = (np.arange(len(y)) - starts[group] + rng.random(len(sizes))[group]) / sizes[group]
    shuffled = np.empty_like(y)
    shuffled[order] = y[np.lexsort((y, groups))][starts[donor] + (share * sizes[donor]).astype(int)]
    return shuffled


def _sums(rows: Floats, groups: Codes) -> Floats:
    return np.array([np.bincount(groups, column) for column in rows.T], float).T


def _swapped(y: Codes, groups: Codes, log_p: Floats, rng: np.random.Generator) -> Codes:
    """Pairs within a group swap labels, each time as readily as the probabilities allow."""
    y = y.copy()
    for sweep in range(_SWEEPS):
        order = np.lexsort((rng.random(len(y)), groups))[sweep % 2 :]
        pairs = order[: len(order) // 2 * 2].reshape(-1, 2)
        i, j = pairs[groups[pairs[:, 0]] == groups[pairs[:, 1]]].T
        swap = log_p[i, y[j]] + log_p[j, y[i]] - log_p[i, y[i]] - log_p[j, y[j]] > rng.logistic(size=len(i))
        y[i[swap]], y[j[swap]] = y[j[swap]], y[i[swap]]
    return y


def conditional_classes(y: Codes, groups: Codes, given: Floats, rng: np.random.Generator) -> Iterator[Codes]:
    """Shuffles that agree with the `given` probabilities as well as the true labels do (Berrett et al. 2020).

    Groups of one class each swap whole. Otherwise labels move within the groups.
    """
    unit = np.arange(len(y))
    if determines(groups, y):
        unit, y, groups = groups, class_counts(groups, y).argmax(axis=1), np.zeros(groups.max() + 1, int)
    log_p = np.log(_sums(given, unit) + 1e-12)
    start = _swapped(y, groups, log_p, rng)  # so that the true labels are one more draw from it
    while True:
        yield _swapped(start, groups, log_p, rng)[unit]


def shuffles(trials: Trials, given: Floats | None = None) -> Iterator[Trials]:
    """The trials under one shuffle after another. Twins share a label; one without folds is passed over.

    `given` are a baseline's probabilities in each trial. The shuffles then keep what it knows of the labels.
    """
    design, classes = trials.design, len(trials.classes)
    _, first, twin = np.unique(
        trials.tokens * classes + trials.token_classes, return_index=True, return_inverse=True
    )
    y, scopes = trials.token_classes[first], {split.group: split.scope for split in trials.splits}
    model = np.zeros(len(twin), int)
    for number, rows in enumerate(scopes.values()):
        model[rows] = number
    # A word may have another label in each model group, so it is tried within those too.
    levels = [*trials.clusters, *(codes * len(scopes) + model for codes in trials.clusters)]
    groups = max((renumber(codes[first]) for codes in levels), key=lambda codes: association(codes, y))
    rng, failures = np.random.default_rng([design.seed, *b"shuffles"]), 0
    if given is None:
        draws = (shuffled_classes(y, groups, rng) for _ in count())
    else:
        draws = conditional_classes(y, groups, _sums(given, twin[trials.rows]), rng)
    while failures < _ATTEMPTS:
        shuffled, splits = next(draws)[twin], []
        try:
            for group, rows in scopes.items():
                splits += deal_splits(
                    design, group, rows, shuffled, trials.held or [trials.tokens], trials.tokens
                )
        except ValueError:
            failures += 1
            continue
        failures = 0
        yield trials.relabelled(shuffled, splits)
