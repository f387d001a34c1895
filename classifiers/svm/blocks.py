"""Train one RBF support vector machine on many rows, a block of them at a time (Joachims 1999)."""

import numpy as np

from ...runtime.types import Floats
from ..kernels import CACHED_VALUES, Kernel
from .updates import TOLERANCE, solve_duals, untrained_dual

# A block holds up to so many rows of three kinds:
_WORST = 64  # those whose beta should rise most, and as many whose beta should fall most;
_SPREAD = 384  # others that should move, since the worst lie close together and mend one place only;
_FREE = 1_024  # and the newest that are between their bounds, or else each block would undo the last.
_SLACK = 0.1  # a block is solved to this share of the whole problem's optimality gap


def fit_in_blocks(X: Floats, bounds: Floats, gamma: float) -> tuple[Floats, float]:
    """Each row's coefficient and the intercept, to LIBSVM's tolerance. The rows must be centred.

    `bounds` is C for each row, with the sign of its class.
    """
    kernel = Kernel("rbf", gamma, np.zeros(X.shape[1]))
    basis, step = kernel.among(X)(np.arange(len(X))), -(-CACHED_VALUES // len(X))
    dual = untrained_dual(bounds)
    beta, error, low, high = dual
    spare = np.empty((2 * _WORST + _SPREAD + _FREE) ** 2 // 4, dtype=np.float32)
    block, intercept, few = np.empty(0, dtype=np.intp), 0.0, min(_WORST, len(X) - 1)
    for turn in range(len(X)):
        rising, falling = np.where(beta < high, -error, np.inf), np.where(beta > low, error, np.inf)
        top, bottom, free = -rising.min(), falling.min(), (low < beta) & (beta < high)
        intercept = error[free].mean() if free.any() else (top + bottom) / 2
        if top - bottom <= TOLERANCE:
            break
        worst = [np.argpartition(each, few)[:few] for each in (rising, falling)]
        wrong = np.flatnonzero((rising < -intercept) | (falling < intercept))
        stride = max(len(wrong) // _SPREAD, 1)
        new = np.unique(np.concatenate([*worst, wrong[turn % stride :: stride][:_SPREAD]]))
        block = np.concatenate([new, block[free[block] & ~np.isin(block, new)][:_FREE]])
        part = np.ascontiguousarray(dual[:, block])
        part[1] -= intercept
        K = kernel(X[block], X[block]).astype(np.float32)
        solve_duals(K, part[None], max(TOLERANCE / 2, _SLACK * (top - bottom)), spare)
        moved = part[0] != beta[block]
        rows, changes = block[moved], (part[0] - beta[block])[moved]
        beta[block] = part[0]
        for at in range(0, len(rows), step):
            error -= changes[at : at + step] @ basis(rows[at : at + step])
    return beta, float(intercept)
