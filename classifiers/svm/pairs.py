"""One support vector machine for each pair of classes: tuning, training and joining them, on any kernel."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.svm import SVC

from ...runtime.types import Codes, Floats, Singles
from .updates import fit_sigmoid, held_out_decisions


def _pairs(classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(classes), 2))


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
    costs = len(all_codes) / (all_codes.max() + 1) / np.bincount(all_codes)
    pairs = _pairs(len(costs))
    results, cases = np.empty((len(gammas), len(Cs), len(pairs), 3)), 0
    for pair, (a, b) in enumerate(pairs):
        rows = np.flatnonzero((codes == a) | (codes == b))
        signs, cases = np.where(codes[rows] == b, 1.0, -1.0), cases + len(rows)
        between = exponents(rows)
        for g, gamma in enumerate(gammas):
            K = np.exp(np.maximum(between * np.float32(gamma), -40))
            results[g, :, pair] = [
                fit_sigmoid(row, signs)
                for row in held_out_decisions(K, signs * costs[codes[rows]], folds[rows], Cs)
            ]
    return results[..., 2].sum(axis=2) / cases, results[..., :2]


def fit_pairs(X: np.ndarray, codes: Codes, **settings: Any) -> tuple[Codes, Floats, Floats]:
    """Train an `SVC`: its vectors, and each pair's coefficients and intercept, in favour of the later."""
    machine: Any = SVC(class_weight="balanced", **settings).fit(X, codes)  # pyright: ignore[reportArgumentType]
    support, classes = machine.support_.astype(np.intp), len(machine.classes_)
    # SVC packs the pairs' coefficients, and with several classes favours each pair's earlier one.
    sign, owner = (1 if classes == 2 else -1), codes[support]
    packed = sign * machine.dual_coef_
    coefficients = [packed[b - 1] * (owner == a) + packed[a] * (owner == b) for a, b in _pairs(classes)]
    return support, np.array(coefficients), sign * machine.intercept_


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
