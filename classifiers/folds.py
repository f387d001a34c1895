"""The dealing of rows into folds, for the machines' own tuning and for the splitters."""

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.types import Codes, Floats

Seed = int | np.random.RandomState | None


def deal_folds(classes: Codes, folds: int, order: Codes) -> Codes:
    """A fold number for each row: every class, however rare, is dealt out in turn, in this `order`."""
    dealt = np.empty(len(classes), dtype=np.intp)
    dealt[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % folds
    return dealt


def inner_folds(
    classes: Codes,
    groups: ArrayLike | None,
    cv: int,
    random: np.random.RandomState,
    rows: Codes | None = None,
) -> Codes:
    """Folds for tuning on these `rows`, or on all: whole groups, unless a fold would hold all of a class."""
    if not isinstance(cv, int | np.integer) or cv < 2:
        raise ValueError(f"cv must be a whole number of folds, at least 2, not {cv!r}")
    rows = np.arange(len(classes)) if rows is None else rows
    if groups is not None:
        if (shape := np.shape(groups)) != classes.shape:
            raise ValueError(f"groups has shape {shape}; give one value for each of {len(classes)} rows")
        _, first, member = np.unique(np.asarray(groups).astype(str), return_index=True, return_inverse=True)
        folds = deal_folds(classes[first], cv, random.permutation(len(first)))[member]
        if all(np.ptp(folds[classes == c]) for c in range(classes.max() + 1)):
            return folds[rows]
    return deal_folds(classes[rows], cv, random.permutation(len(rows)))


def sample_rows(classes: Codes, most: int, random: np.random.RandomState) -> Codes:
    """All the rows, or past the `most` a share of each class that spares the rare ones."""
    if len(classes) <= most:
        return np.arange(len(classes))
    counts = np.bincount(classes)
    quotas = np.maximum(counts * most // len(classes), min(20, max(2 * most // len(counts), 2)))
    return np.concatenate(
        [random.permutation(np.flatnonzero(classes == c))[:n] for c, n in enumerate(quotas)]
    )


def grid_axis(values: ArrayLike, name: str) -> Floats:
    """The values of a parameter to try, checked and in rising order."""
    axis = np.unique(np.asarray(values, dtype=float))
    if not (len(axis) and axis[0] > 0 and axis[-1] < np.inf):
        raise ValueError(f"{name} must hold positive numbers")
    return axis
