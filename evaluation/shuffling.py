"""Shuffle the labels at the level where they vary, and deal new folds for them."""

from collections.abc import Iterator

import numpy as np

from ..runtime.types import Codes
from .groups import association, renumber
from .splitters import deal_splits
from .trials import Trials

_ATTEMPTS = 100  # shuffles in a row that no folds can be made for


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


def shuffles(trials: Trials) -> Iterator[Trials]:
    """The trials under one shuffle after another. Twins share a label; one without folds is passed over."""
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
    while failures < _ATTEMPTS:
        shuffled, splits = shuffled_classes(y, groups, rng)[twin], []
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
