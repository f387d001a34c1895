"""Seeded, stratified folds in which no value of a held-out column is in both training and test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..runtime.types import Codes

FOLDS = 5
MOST_FOLDS = 20_000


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


def group_codes(values: pd.Series) -> Codes:
    """Number the values of a column. `Mistake` and `mistake ` are one word, so neither leaks the other."""
    codes, names = pd.factorize(values.astype(str))
    folded = pd.Series(names).str.normalize("NFC").str.strip().str.casefold()
    return pd.factorize(folded, sort=True)[0][codes]


def _renumber(codes: Codes) -> Codes:
    return np.unique(codes, return_inverse=True)[1]


def class_counts(groups: Codes, y: Codes) -> NDArray[np.float64]:
    """The number of tokens in each group (rows) and class (columns)."""
    counts = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(counts, (groups, y), 1)
    return counts


def determines(groups: Codes, y: Codes) -> bool:
    """Whether looking the group up gives the class.

    A few exceptions (a mistyped label, a homograph) do not stop a model from doing so: it is enough
    that the look-up removes nine tenths of the errors of always guessing the commonest class.
    """
    counts = class_counts(groups, y)
    return bool(len(y) - counts.max(axis=1).sum() <= 0.1 * (len(y) - counts.sum(axis=0).max()))


def confined(groups: Codes, y: Codes) -> NDArray[np.bool_]:
    """The tokens whose class lies in one group, and so cannot be both learned and tested."""
    return (np.count_nonzero(class_counts(groups, y), axis=0) < 2)[y]


def _lies_within(fine: Codes, coarse: Codes) -> bool:
    owner = np.zeros(fine.max() + 1, dtype=np.intp)
    owner[fine] = coarse
    return bool((owner[fine] == coarse).all())


def crossed(columns: Sequence[Codes]) -> list[Codes]:
    """The columns that need folds of their own: holding out a speaker holds out their recordings too."""
    kept: list[Codes] = []
    for codes in sorted(map(_renumber, columns), key=np.max):
        if not any(_lies_within(codes, coarse) for coarse in kept):
            kept.append(codes)
    return kept


def _deal(groups: Codes, y: Codes, folds: int, rng: np.random.Generator) -> Codes:
    """Give each token the fold of its group, sharing each class among the folds as evenly as it can."""
    if groups.max() + 1 == len(y):
        order = np.lexsort((rng.random(len(y))[groups], y))
        return np.argsort(order) % folds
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


def deal_folds(
    y: Codes, columns: Sequence[Codes], folds: int, rng: np.random.Generator
) -> Iterator[tuple[Codes, Codes]]:
    """Yield training and test rows such that every row is tested once.

    Each crossed column is dealt into folds of its own. A test set is then one block of the grid, such
    as a fifth of the speakers saying a fifth of the words, and its model learns from the other
    speakers saying the other words.
    """
    y = _renumber(y)
    dealt = np.stack([_deal(codes, y, min(folds, codes.max() + 1), rng) for codes in crossed(columns)])
    sizes = dealt.max(axis=1) + 1
    if (blocks := np.prod(sizes, dtype=float)) > MOST_FOLDS:
        raise ValueError(f"that makes {blocks:,.0f} folds, and the limit is {MOST_FOLDS:,}; lower --folds")
    for block in product(*map(range, sizes)):
        inside = dealt == np.array(block)[:, None]
        if len(test := np.flatnonzero(inside.all(axis=0))):
            yield np.flatnonzero(~inside.any(axis=0)), test
