"""Twins: tokens that are copies of each other, so that learning from one gives the other away."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..runtime.types import Codes

_FEW_ROWS = 20  # so few distinct rows are the cells of a design, such as the steps of a continuum
_FEW_LEVELS = 10


def linked(groupings: Sequence[Codes]) -> Codes:
    """Number the sets of tokens that are joined, however indirectly, by a group of any of the groupings."""
    size = len(groupings[0])
    joining = [codes for codes in groupings if codes.max() + 1 < size]
    if len(joining) < 2:
        return joining[0] if joining else groupings[0]
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    leaders = np.concatenate([np.unique(codes, return_index=True)[1][codes] for codes in joining])
    links = coo_array(
        (np.ones(len(leaders)), (np.tile(np.arange(size), len(joining)), leaders)), (size, size)
    )
    return connected_components(links, directed=False)[1].astype(np.intp)


def united(groups: Codes, twins: Codes) -> Codes:
    """Join the groups that share twins, such as one speaker under two names, unless few would be left."""
    joined = linked([groups, twins])
    before, after = np.bincount(groups), np.bincount(joined)
    lopsided = after.max() > max(2 * before.max(), len(groups) / 2)
    return groups if len(after) == len(before) or len(after) < max(2, len(before) / 2) or lopsided else joined


def _chance_of_a_tie(values: pd.Series) -> float:
    """The chance that two different tokens agree in a column, from its ties and from its precision."""
    counts = values.value_counts(dropna=False).to_numpy()
    ties = np.sum(counts * (counts - 1)) / (len(values) * (len(values) - 1))
    numbers = np.unique(pd.to_numeric(pd.Series(values.unique()), errors="coerce").dropna().to_numpy(float))
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < max(3, len(counts) - 1):
        return max(ties, 1 / len(counts))
    step, quartiles = np.quantile(np.diff(numbers), 0.1), np.quantile(numbers, [0.25, 0.75])
    return max(ties, step / (2 * np.ptp(quartiles)))


def equal_rows(table: pd.DataFrame) -> Codes:
    """Number the rows, with one number for equal ones, unless the columns are so coarse that rows recur.

    Equal rows are taken for copies if there are ten times as many pairs of them as chance would give.
    """
    apart = np.arange(len(table))
    if table.empty:
        return apart
    codes = pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]
    counts = np.bincount(codes)
    if len(counts) == len(table):
        return apart
    distinct = table.iloc[np.unique(codes, return_index=True)[1]]
    often = len(table) > 4 * len(distinct)
    if len(distinct) < 3 or (
        often and (len(distinct) <= _FEW_ROWS or distinct.nunique().max() <= _FEW_LEVELS)
    ):
        return apart
    expected, pairs = len(table) * (len(table) - 1.0), np.sum(counts * (counts - 1))
    for _, values in distinct.items():
        if 10 * (expected := expected * _chance_of_a_tie(values)) < pairs:
            return codes
    return apart
