"""Folds of whole talkers, for listeners that hear all of a new talker's tokens together."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from ..classifiers.folds import deal_folds
from ..runtime.types import Codes


class TalkerFolds(BaseCrossValidator):
    """Hold out each talker in turn, or a random share of them if they outnumber the folds.

    Parameters
    ----------
    n_splits : int
        The most folds to make.
    random_state : int
        The seed of the deal.

    Examples
    --------
    >>> talkers = ["ann", "bo", "ann", "cy"]
    >>> sorted(test.tolist() for _, test in TalkerFolds().split(talkers, groups=talkers))
    [[0, 2], [1], [3]]
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, n_splits: int = 40, *, random_state: int = 0) -> None:
        self.n_splits = n_splits
        self.random_state = random_state

    def _folds(self, groups: ArrayLike | None) -> Codes:
        talkers, codes = np.unique(np.asarray([] if groups is None else groups), return_inverse=True)
        if min(len(talkers), self.n_splits) < 2:
            raise ValueError("TalkerFolds needs two or more folds, and `groups` with two or more talkers")
        order = np.argsort(np.random.default_rng(self.random_state).permutation(len(talkers)))
        return deal_folds(np.zeros(len(talkers), int), self.n_splits, order)[codes]

    def get_n_splits(self, X: object = None, y: object = None, groups: ArrayLike | None = None) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The number of folds that these `groups` give."""
        return int(self._folds(groups).max()) + 1

    def split(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, X: object, y: object = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Codes, Codes]]:
        """Yield the training and test rows of each fold. `groups` holds each row's talker."""
        folds = self._folds(groups)
        for fold in np.unique(folds):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
