"""One support vector machine for each pair of classes: tuning, training and joining them, on any kernel."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit

from ...runtime.types import Codes, Floats, Singles
from ..kernels import CACHED_VALUES
from .blocks import fit_in_blocks
from .updates import LARGE, TOLERANCE, fit_sigmoid, solve_dual

# On the optimality gap of a large problem. It moves a held-out log loss by about 0.0002, far less than
# dealing the folds again would, and saves most of the steps at a high C.
_SEARCH_TOLERANCE = 0.05


def _pairs(classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(classes), 2))


def _balanced(codes: Codes) -> Floats:
    """What multiplies C for each class, so that all weigh equally."""
    return len(codes) / (codes.max() + 1) / np.bincount(codes)


def _held_out_decisions(
    K: Singles, costs: Floats, folds: Codes, Cs: Floats, start: Floats | None, spare: Singles
) -> tuple[Floats, Floats]:
    """For each of the rising `Cs`, every row's decision by a machine trained without its fold.

    `costs` multiplies C for each row, and has the sign of its class. A row is held out by bounds of zero, so
    all folds work on the one matrix, and its decision is in the error that the solver keeps.
    Also returns the folds' solutions at the first C, which are a good `start` for the next kernel.
    """
    numbers, fold = np.unique(folds, return_inverse=True)
    y, costs = np.sign(costs), costs * (folds != numbers[:, None])
    duals = np.zeros((len(costs), 4, len(K)))
    beta, error, low, high = duals.transpose(1, 0, 2)
    error += y
    if start is not None and len(K) >= LARGE:
        beta[:] = start
        error -= start.astype(np.float32) @ K
    intercepts = np.where(costs.max(axis=1) > 0, 1.0, -1.0)  # for a machine that sees one class only
    mixed = np.flatnonzero((costs.max(axis=1) > 0) & (costs.min(axis=1) < 0))
    trained = np.count_nonzero(costs, axis=1, keepdims=True)
    tolerance = TOLERANCE if len(K) < LARGE else _SEARCH_TOLERANCE
    first, decisions, rows = beta, np.empty((len(Cs), len(K))), np.arange(len(K))
    for c, C in enumerate(Cs):
        bounds = costs * C
        if c:  # Start from the last solution: scaled up if much of it sat at the old bound, else as it is.
            bounded = abs(beta) > (1 - 1e-12) * (high - low)
            scaled = 50 * bounded.sum(axis=1, keepdims=True) > trained
            growth = np.where(scaled, C / Cs[c - 1], 1.0)
            beta[:] = np.where(bounded & scaled, bounds, growth * beta)
            error[:] = y + growth * (error - y)
        low[:], high[:] = np.minimum(bounds, 0), np.maximum(bounds, 0)
        for machine in mixed:
            intercepts[machine] = solve_dual(K, duals[machine], tolerance, spare)
        decisions[c] = y - error[fold, rows] + intercepts[fold]
        first = first if c else beta.copy()
    return decisions, first


def search(
    exponents: Callable[[Codes], Singles],
    codes: Codes,
    folds: Codes,
    gammas: Floats,
    Cs: Floats,
    all_codes: Codes,
) -> tuple[Floats, Floats]:
    """The log loss at each point of the grid, and there each pair's sigmoid.

    The kernel between some rows is exp(gamma * exponents(rows)). They may be a sample of `all_codes`.
    """
    costs = _balanced(all_codes)
    pairs = _pairs(len(costs))
    results, cases = np.empty((len(gammas), len(Cs), len(pairs), 3)), 0
    for pair, (a, b) in enumerate(pairs):
        rows = np.flatnonzero((codes == a) | (codes == b))
        signs, cases = np.where(codes[rows] == b, 1.0, -1.0), cases + len(rows)
        between = exponents(rows)
        K, spare = np.empty(between.shape, np.float32), np.empty(between.size // 4, np.float32)
        step, start = -(-CACHED_VALUES // len(K)), None
        for g, gamma in enumerate(gammas):
            for at in range(0, len(K), step):
                block = np.multiply(between[at : at + step], np.float32(gamma), out=K[at : at + step])
                np.exp(np.maximum(block, -40, out=block), out=block)
            decisions, start = _held_out_decisions(
                K, signs * costs[codes[rows]], folds[rows], Cs, start, spare
            )
            results[g, :, pair] = [fit_sigmoid(row, signs) for row in decisions]
    return results[..., 2].sum(axis=2) / cases, results[..., :2]


def fit_pairs(X: np.ndarray, codes: Codes, **settings: Any) -> tuple[Codes, Floats, Floats]:
    """Train an `SVC`: its vectors, and each pair's coefficients and intercept, in favour of the later."""
    from sklearn.svm import SVC  # slow to import, and large problems do without it

    machine: Any = SVC(class_weight="balanced", **settings).fit(X, codes)  # pyright: ignore[reportArgumentType]
    support, classes = machine.support_.astype(np.intp), len(machine.classes_)
    # SVC packs the pairs' coefficients, and with several classes favours each pair's earlier one.
    sign, owner = (1 if classes == 2 else -1), codes[support]
    packed = sign * machine.dual_coef_
    coefficients = [packed[b - 1] * (owner == a) + packed[a] * (owner == b) for a, b in _pairs(classes)]
    return support, np.array(coefficients), sign * machine.intercept_


def fit_large_pairs(X: Floats, codes: Codes, C: float, gamma: float) -> tuple[Codes, Floats, Floats]:
    """The same as `fit_pairs` with an RBF kernel, and faster on many rows. They must be centred."""
    costs, pairs = C * _balanced(codes), _pairs(codes.max() + 1)
    fits, intercepts = [], np.empty(len(pairs))
    for pair, (a, b) in enumerate(pairs):
        rows = np.flatnonzero((codes == a) | (codes == b))
        bounds = np.where(codes[rows] == b, costs[b], -costs[a])
        beta, intercepts[pair] = fit_in_blocks(X[rows], bounds, gamma)
        fits.append((rows[beta != 0], beta[beta != 0]))
    support = np.unique(np.concatenate([rows for rows, _ in fits]))
    coefficients = np.zeros((len(pairs), len(support)))
    for pair, (rows, beta) in enumerate(fits):
        coefficients[pair, np.searchsorted(support, rows)] = beta
    return support, coefficients, intercepts


def pair_logits(decisions: Floats, sigmoids: Floats, classes: int) -> Floats:
    """From the pairs' decisions (rows, pairs) to the log odds of two classes, or to log probabilities."""
    logits = decisions * sigmoids[:, 0] + sigmoids[:, 1]
    return logits if classes == 2 else np.log(_couple(expit(logits), classes))


def _couple(later: Floats, classes: int) -> Floats:
    """Class probabilities from each pair's, by the second method of Wu, Lin & Weng (2004)."""
    a, b = np.triu_indices(classes, 1)
    wins = np.zeros((len(later), classes, classes))
    wins[:, b, a] = np.clip(later, 1e-7, 1 - 1e-7)
    wins[:, a, b] = 1 - wins[:, b, a]
    quadratic = -wins * wins.transpose(0, 2, 1)
    quadratic[:, range(classes), range(classes)] = (wins**2).sum(axis=1)
    # On the plane Σp = 1, adding one to every entry moves no minimum, and makes the matrix invertible.
    p = np.maximum(np.linalg.solve(quadratic + 1, np.ones(classes)), 1e-15)
    return p / p.sum(axis=1, keepdims=True)
