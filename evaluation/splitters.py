"""Seeded, stratified folds in which no value of a held-out column is in both training and test."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from ..classifiers.folds import deal_folds
from ..runtime.options import Names, listed
from ..runtime.types import Codes
from .design import FOLDS, Design
from .groups import class_counts, crossed, group_codes, renumber
from .trials import Split

MOST_FOLDS = 20_000

Table = pd.DataFrame | ArrayLike


def _deal(groups: Codes, y: Codes, folds: int, rng: np.random.Generator) -> Codes:
    """Give each token the fold of its group, sharing each class among the folds as evenly as it can."""
    if groups.max() + 1 == len(y):
        return deal_folds(y, folds, np.argsort(rng.random(len(y))[groups]))
    shares = class_counts(groups, y)
    shares /= shares.sum(axis=0)
    # Large groups go first, but only roughly: scikit-learn's strict order would give every seed
    # much the same folds.
    order = np.argsort(-shares.sum(axis=1) * rng.lognormal(sigma=0.5, size=len(shares)))
    filled = np.zeros((folds, shares.shape[1]))
    fold_of = np.empty(len(shares), dtype=np.intp)
    for group in order:
        fold_of[group] = fold = np.lexsort((filled.sum(axis=1), filled @ shares[group]))[0]
        filled[fold] += shares[group]
    return fold_of[groups]


class HeldOutFolds(BaseCrossValidator):
    """The folds of `compare`, as a scikit-learn splitter. Every row is tested once in each repeat.

    Each crossed column is dealt into folds of its own. A test set is then one block of the grid, such as a
    fifth of the speakers saying a fifth of the words, and its model learns from the other speakers saying
    the other words. With nothing to hold out, the folds are plain stratified ones.

    Parameters
    ----------
    hold_out : str or list of str, optional
        Columns of `X` to hold out. `groups`, of shape (rows,) or (rows, columns), is held out too.
    n_splits : int
        For each column; fewer where it has fewer values.
    n_repeats : int
        Each repeat deals new folds.
    random_state : int

    Examples
    --------
    >>> tokens = pd.DataFrame({"speaker": list("aabbcc"), "label": list("xyxyxy")})
    >>> folds = HeldOutFolds("speaker").split(tokens, tokens["label"])
    >>> sorted(test.tolist() for train, test in folds)
    [[0, 1], [2, 3], [4, 5]]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self, hold_out: Names = None, n_splits: int = FOLDS, *, n_repeats: int = 1, random_state: int = 0
    ) -> None:
        self.hold_out, self.n_splits = hold_out, n_splits
        self.n_repeats, self.random_state = n_repeats, random_state

    def split(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, X: Table, y: ArrayLike | None = None, groups: Table | None = None
    ) -> Iterator[tuple[Codes, Codes]]:
        """Yield the training and the test rows of each fold."""
        table = (
            pd.DataFrame(index=range(np.shape(X)[0])) if groups is None else pd.DataFrame(np.asarray(groups))
        )
        if self.hold_out and not (
            isinstance(X, pd.DataFrame) and set(listed(self.hold_out)) <= set(X.columns)
        ):
            raise ValueError(
                f"X must be a table with the columns {self.hold_out}; or else pass them as groups"
            )
        named = [X[name] for name in listed(self.hold_out)] if isinstance(X, pd.DataFrame) else []
        columns = [group_codes(column.fillna("")) for column in (*named, *(table[name] for name in table))]
        if self.n_splits < 2 or not all(codes.any() for codes in columns):
            raise ValueError("cross-validation needs two or more folds, and two or more groups to hold out")
        classes = np.zeros(len(table), int) if y is None else np.asarray(y)
        for _, _, train, test in self.numbered(classes, columns or [np.arange(len(table))]):
            yield train, test

    def numbered(
        self, y: np.ndarray, columns: Sequence[Codes], stream: str = "all"
    ) -> Iterator[tuple[int, int, Codes, Codes]]:
        """Yield repeat, fold, training rows and test rows. Each `stream` has random numbers of its own."""
        y, columns = renumber(y), crossed(columns)
        for repeat in range(1, self.n_repeats + 1):
            rng = np.random.default_rng([self.random_state, repeat, *stream.encode(errors="replace")])
            dealt = np.stack([_deal(codes, y, min(self.n_splits, codes.max() + 1), rng) for codes in columns])
            sizes = dealt.max(axis=1) + 1
            if (count := np.prod(sizes, dtype=float)) > MOST_FOLDS:
                raise ValueError(
                    f"that makes {count:,.0f} folds, and the limit is {MOST_FOLDS:,}; lower --folds"
                )
            blocks = (dealt == np.array(block)[:, None] for block in product(*map(range, sizes)))
            for fold, inside in enumerate((each for each in blocks if each.all(axis=0).any()), 1):
                yield repeat, fold, np.flatnonzero(~inside.any(axis=0)), np.flatnonzero(inside.all(axis=0))

    def get_n_splits(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, X: Table | None = None, y: ArrayLike | None = None, groups: Table | None = None
    ) -> int:
        """The number of folds in all, which depends on the data."""
        if X is None:
            raise ValueError("the number of folds depends on the data; give X, y and any groups")
        return sum(1 for _ in self.split(X, y, groups))


def deal_splits(
    design: Design, group: str, rows: Codes, y: Codes, held: Sequence[Codes], twins: Codes | None = None
) -> list[Split]:
    """The splits of the tokens in `rows`. No model learns from the `twins` of a token that tests it."""
    splitter = HeldOutFolds(n_splits=design.folds, n_repeats=design.repeats, random_state=design.seed)
    splits = []
    for repeat, fold, train, test in splitter.numbered(y[rows], [codes[rows] for codes in held], group):
        train, test, left = rows[train], rows[test], len(train)
        if twins is not None and twins.max() + 1 < len(twins):
            train = train[~np.isin(twins[train], twins[test])]
        if not len(train) or np.ptp(y[train]) == 0:
            apart = f"{' and '.join(design.hold_out) or 'a fold'} held out"
            remedy = "choose another --hold-out"
            if len(train) < left:
                apart, remedy = f"{apart}, and every copy of it", "give tokens that do not repeat or overlap"
            raise ValueError(
                f"too few tokens for the folds: with {apart}, fewer than two classes are left to learn "
                f"from; {remedy}"
            )
        splits.append(Split(group, repeat, fold, train, test, rows))
    return splits
