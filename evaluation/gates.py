"""The AUC after a share of each token, from gates at fixed times.

A cut at a share of a token's own length would tell the model that length. So gates fall at the same times in
every token, and two tokens are compared at the last gate at which neither is past the share.
"""

import numpy as np
from numpy.typing import NDArray

from ..runtime.types import Codes, Floats
from .groups import renumber
from .scores import Scores, ranks

SHARES = np.arange(1, 10) / 10
_GATES = 16
_STEP = 0.005  # seconds
_MOST_RANKS, _PER_RANK = (
    4,
    3,
)  # groups by length, and the trials of a class that each should have in a stratum


def gate_times(lengths: Floats) -> Floats:
    """Times from the start of the token, in seconds, that lie close under its shares for most tokens."""
    times = np.quantile(np.outer(lengths, SHARES), (np.arange(_GATES) + 0.5) / _GATES, method="lower")
    return np.unique(np.maximum(np.floor(times / _STEP + 1e-6), 1)) * _STEP


def by_length(lengths: Floats, y: Codes, strata: Codes) -> Codes:
    """Divide each stratum into the short and the long tokens of each class, in up to four steps.

    Then few pairs are so unequal that the longer token has hardly begun when the shorter one is cut.
    """
    cells = strata * (y.max() + 1) + y
    counts = np.bincount(cells)[cells]
    fewest = np.full(strata.max() + 1, len(y))
    np.minimum.at(fewest, strata, counts)
    steps = np.clip(fewest // _PER_RANK, 1, _MOST_RANKS)[strata]
    turns = ranks(np.argsort(np.argsort(lengths, kind="stable")).astype(float), cells)  # with no ties
    return renumber(strata * _MOST_RANKS + (turns / counts * steps).astype(int))


def _wins(scores: Floats, mine: NDArray[np.bool_], strata: Codes, among: NDArray[np.bool_]) -> Floats:
    """For each trial `among` those, its pairs that are ranked rightly less half of all its pairs."""
    wins = np.zeros(len(scores))
    if among.any():
        sides = 2 * strata[among] + mine[among]
        below = ranks(scores[among], strata[among]) - ranks(scores[among], sides)
        others = np.bincount(sides, minlength=sides.max() + 2)[sides ^ 1]
        wins[among] = np.where(mine[among], 1, -1) * (below - others / 2)
    return wins


def gated_scores(y: Codes, probabilities: Floats, reached: Codes, strata: Codes) -> Scores:
    """As `auc_scores`, with each gate's `probabilities`, and the last gate that each trial has `reached`.

    A pair in which one trial has reached no gate, which is -1, is a tie.
    """
    size, classes = strata.max() + 1, probabilities.shape[2]
    total, present, influence = np.zeros(size), np.zeros(size), np.zeros(len(y))
    for k in range(classes) if classes > 2 else [1]:
        mine, wins = y == k, np.zeros(len(y))
        for gate in np.unique(reached[reached >= 0]):
            scores = probabilities[gate, :, k]
            wins += _wins(scores, mine, strata, reached >= gate) - _wins(scores, mine, strata, reached > gate)
        sides = 2 * strata + mine
        counts = np.bincount(sides, minlength=2 * size)
        usable = (counts[::2] > 0) & (counts[1::2] > 0)
        placement = (0.5 + wins / np.maximum(counts[sides ^ 1], 1)) / counts[sides]
        auc = np.bincount(strata, placement * mine) * usable
        influence += (placement - auc[strata] / counts[sides]) * usable[strata]
        total += auc
        present += usable
    present[present == 0] = np.nan
    return Scores(strata, total / present, influence / present[strata])
