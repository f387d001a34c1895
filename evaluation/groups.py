"""Speakers, words and other groups of tokens, and how they relate to the classes and to each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ..runtime.types import Codes


def group_codes(values: pd.Series) -> Codes:
    """Number the values of a column. `Mistake` and `mistake ` are one word, so neither leaks the other."""
    codes, names = pd.factorize(values.astype(str))
    folded = pd.Series(names).str.normalize("NFC").str.strip().str.casefold()
    return pd.factorize(folded, sort=True)[0][codes]


def renumber(codes: Codes) -> Codes:
    return np.unique(codes, return_inverse=True)[1]


def class_counts(groups: Codes, y: Codes) -> NDArray[np.float64]:
    """The number of tokens in each group (rows) and class (columns)."""
    size, classes = groups.max() + 1, y.max() + 1
    return np.bincount(groups * classes + y, minlength=size * classes).reshape(size, classes).astype(float)


def determines(groups: Codes, y: Codes) -> bool:
    """Whether looking the group up gives the class.

    A few exceptions (a mistyped label, a homograph) do not stop a model from doing so: it is enough
    that the look-up removes nine tenths of the errors of always guessing the commonest class.
    """
    counts = class_counts(groups, y)
    return bool(len(y) - counts.max(axis=1).sum() <= 0.1 * (len(y) - counts.sum(axis=0).max()))


def _explained(groups: Codes, y: Codes) -> tuple[float, int, int, int]:
    """The share of the labels' variation that lies between groups, and the groups, tokens and classes.

    A group of one token says nothing either way, and is left out.
    """
    counts = class_counts(groups, y)
    counts = counts[counts.sum(axis=1) > 1]
    totals = counts.sum(axis=0)
    if len(counts) < 2 or np.count_nonzero(totals) < 2:
        return 0.0, len(counts), int(totals.sum()), 1
    guessed = np.sum(totals**2) / totals.sum()
    looked_up = np.sum(counts**2 / counts.sum(axis=1, keepdims=True))
    share = (looked_up - guessed) / (totals.sum() - guessed)
    return float(share), len(counts), int(totals.sum()), int(np.count_nonzero(totals))


def association(groups: Codes, y: Codes) -> float:
    """How far a token's group predicts its class: 1 if wholly, and about 0 or less if not at all."""
    share, size, tokens, classes = _explained(groups, y)
    return 1 - (1 - share) * (tokens - 1) / (tokens - size) if classes > 1 else 0.0


def predicts(groups: Codes, y: Codes) -> bool:
    """Whether knowing the group helps to predict the class, by Light and Margolin's (1971) test at 5%."""
    if groups.max() + 1 < len(groups) and determines(groups, y):
        return True
    share, size, tokens, classes = _explained(groups, y)
    statistic, df = (tokens - 1) * (classes - 1) * share, (size - 1) * (classes - 1)
    return classes > 1 and bool(special.chdtrc(df, statistic) < 0.05)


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
    for codes in sorted(map(renumber, columns), key=np.max):
        if not any(_lies_within(codes, coarse) for coarse in kept):
            kept.append(codes)
    return kept


def label_codes(labels: pd.Series) -> Codes:
    """Each token's place among the sorted classes."""
    return pd.Index(sorted(labels.unique())).get_indexer(pd.Index(labels))
