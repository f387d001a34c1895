"""Samples of a large training set's rows and of its basis functions, which are the same in every fit."""

import numpy as np

from ...runtime.types import Codes, Floats
from .updates import BIAS

LARGE = 1_400  # distinct rows; up to here nothing is sampled, and the whole kernel matrix is kept

_GOLDEN = (5**0.5 - 1) / 2
_LEAST_ROWS, _ROWS_EACH = 200, 3  # rows for a Gram matrix, and more for each of its basis functions
_WORST = 4  # the worst-fitted rows join every batch, so that no rare class waits for its turn


def luck(size: int) -> Floats:
    """A number from 0 to 1 for each row, spread evenly over any run of rows."""
    return np.modf(np.arange(size, dtype=np.float64) * _GOLDEN)[0]


def thinned(b: Floats, functions: int) -> tuple[Codes, Floats]:
    """Rows and weights that stand for all rows and `b`, in the Gram matrix of so many basis functions.

    A row's chance is in proportion to its b.
    """
    if len(b) <= LARGE:
        return np.flatnonzero(b), b[b != 0]
    unit = b.sum() / (_LEAST_ROWS + _ROWS_EACH * functions)
    rows = np.flatnonzero(luck(len(b)) * unit < b)
    return rows, np.maximum(b[rows], unit)


class Candidates:
    """The basis functions of `size` rows, which take turns to be screened."""

    def __init__(self, size: int) -> None:
        self._order, self._taken = np.argsort(luck(size)), 0

    def batch(self, count: int, model: Codes, rows: Codes, misfit: Floats) -> Codes:
        """The next `count`, those of the `rows` with most `misfit`, and the bias, but none of the `model`."""
        fresh = np.zeros(len(self._order) + 1, dtype=bool)
        fresh[self._order.take(self._taken + np.arange(count), mode="wrap")] = True
        fresh[rows[np.argpartition(-misfit, _WORST)[:_WORST]]] = fresh[BIAS] = True
        fresh[model] = False
        self._taken += count
        members = np.flatnonzero(fresh)
        members[members == len(self._order)] = BIAS
        return members
