"""One support vector machine for each pair of classes: tuning, training and joining them, on any kernel."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit

from ...runtime.types import Codes, Floats, Singles
from ..kernels import CACHED_VALUES
from .blocks import fit_in_blocks
from .updates import (
    TOLERANCE,
    decide,
    find_intercepts,
    fit_sigmoid,
    raise_bounds,
    solve_duals,
    untrained_dual,
)

_LARGE = 1_000  # rows of a pair of classes
# On the optimality gap of a large problem. It moves a held-out log loss by about 0.0002, far less than
# dealing the folds again would, and saves most of the steps at a high C.
_SEARCH_TOLERANCE = 0.05
# A kernel overfits once its loss has risen by the first factor, and is behind the best by the second.
# Higher values of C would then be the slowest points of the search.
_RISEN, _BEHIND = 1.004, 1.02
_STEADY = 200  # rows in the rarer class; with fewer, a loss can rise so by chance


def _pairs(classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(classes), 2))


def _balanced(codes: Codes) -> Floats:
    """What multiplies C for each class, so that all weigh equally."""
    return len(codes) / (codes.max() + 1) / np.bincount(codes)


def _search_pair(kernels: Iterable[Singles], costs: Floats, folds: Codes, Cs: Floats, stops: bool) -> Floats:
    """For each kernel and each of the rising `Cs`, the slope, offset and loss of the held-out sigmoid.

    `costs` multiplies C for each row, and has the sign of its class. A row is held out by bounds of zero, so
    all folds work on the one matrix, and its decision is in the error that the solver keeps.
    If it `stops`, a large pair leaves a kernel once that overfits, and the rest of its losses are infinite.
    """
    numbers, fold = np.unique(folds, return_inverse=True)
    y, rows, bounds = np.sign(costs), np.arange(len(costs)), Cs[0] * costs * (folds != numbers[:, None])
    start = np.stack([0 * bounds, y + 0 * bounds, np.minimum(bounds, 0), np.maximum(bounds, 0)], axis=1)
    intercepts, spare = np.empty(len(numbers)), np.empty(len(y) ** 2 // 4, np.float32)
    large, growths = len(y) >= _LARGE, (Cs / np.append(Cs[0], Cs[:-1])).tolist()
    results, least = [], np.inf
    for K in kernels:
        duals, fits = start.copy(), np.full((len(Cs), 3), np.inf)
        results.append(fits)
        if large:
            duals[:, 1] -= duals[:, 0].astype(np.float32) @ K
        for c, growth in enumerate(growths):
            if c:
                raise_bounds(duals, y, growth)
            solve_duals(K, duals, _SEARCH_TOLERANCE if large else TOLERANCE, spare)
            find_intercepts(duals, intercepts)
            if large and c == 0:  # the next kernel starts from here
                start[:, 0] = duals[:, 0]
            decisions = y - duals[fold, 1, rows] + intercepts[fold]
            if not large:  # Points of the grid can tie but for rounding. These sums keep 0.1.0's winner.
                decide(K, duals, intercepts, fold, decisions)
            fits[c] = fit = fit_sigmoid(decisions, y)
            least = min(least, fit[2])
            if stops and large and fit[2] > max(_RISEN * fits[:, 2].min(), _BEHIND * least):
                break
    return np.array(results)


def _kernels(exponents: Singles, gammas: Floats) -> Iterator[Singles]:
    """The kernel at each gamma, each written over the last."""
    K, step = np.empty(exponents.shape, np.float32), -(-CACHED_VALUES // len(exponents))
    for gamma in gammas:
        for at in range(0, len(K), step):
            block = np.multiply(exponents[at : at + step], np.float32(gamma), out=K[at : at + step])
            np.exp(np.maximum(block, -40, out=block), out=block)
        yield K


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
    stops = len(pairs) == 1 and bool(np.bincount(codes).min() >= _STEADY)
    for pair, (a, b) in enumerate(pairs):
        rows = np.flatnonzero((codes == a) | (codes == b))
        signs, cases = np.where(codes[rows] == b, 1.0, -1.0), cases + len(rows)
        kernels = _kernels(exponents(rows), gammas)
        results[:, :, pair] = _search_pair(kernels, signs * costs[codes[rows]], folds[rows], Cs, stops)
    return results[..., 2].sum(axis=2) / cases, results[..., :2]


def fit_pairs(X: Floats, codes: Codes, C: float, gamma: float) -> tuple[Codes, Floats, Floats]:
    """Train an `SVC`: its vectors, and each pair's coefficients and intercept, in favour of the later."""
    from sklearn.svm import SVC  # slow to import, and large problems do without it

    machine: Any = SVC(C=C, gamma=gamma, class_weight="balanced").fit(X, codes)  # pyright: ignore[reportArgumentType]
    support, classes = machine.support_.astype(np.intp), len(machine.classes_)
    # SVC packs the pairs' coefficients, and with several classes favours each pair's earlier one.
    sign, owner = (1 if classes == 2 else -1), codes[support]
    packed = sign * machine.dual_coef_
    coefficients = [packed[b - 1] * (owner == a) + packed[a] * (owner == b) for a, b in _pairs(classes)]
    return support, np.array(coefficients), sign * machine.intercept_


def fit_large_pairs(X: Floats, codes: Codes, C: float, gamma: float) -> tuple[Codes, Floats, Floats]:
    """The same as `fit_pairs`, and faster on many rows. They must be centred."""
    return _fit_each_pair(lambda rows, bounds: fit_in_blocks(X[rows], bounds, gamma), codes, C)


def fit_stored_pairs(K: Singles, codes: Codes, C: float) -> tuple[Codes, Floats, Floats]:
    """The same as `fit_pairs`, from a kernel matrix with ones on its diagonal."""

    def fit(rows: Codes, bounds: Floats) -> tuple[Floats, float]:
        among = np.ascontiguousarray(K if len(rows) == len(K) else K[np.ix_(rows, rows)], np.float32)
        duals, intercepts = untrained_dual(bounds)[None], np.empty(1)
        solve_duals(among, duals, TOLERANCE, np.empty(among.size // 4, np.float32))
        find_intercepts(duals, intercepts)
        return duals[0, 0], intercepts[0]

    return _fit_each_pair(fit, codes, C)


def _fit_each_pair(
    fit: Callable[[Codes, Floats], tuple[Floats, float]], codes: Codes, C: float
) -> tuple[Codes, Floats, Floats]:
    """`fit` takes a pair's rows and their bounds, and gives their coefficients and the intercept."""
    costs, pairs = C * _balanced(codes), _pairs(codes.max() + 1)
    fits, intercepts = [], np.empty(len(pairs))
    for pair, (a, b) in enumerate(pairs):
        rows = np.flatnonzero((codes == a) | (codes == b))
        bounds = np.where(codes[rows] == b, costs[b], -costs[a])
        beta, intercepts[pair] = fit(rows, bounds)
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
