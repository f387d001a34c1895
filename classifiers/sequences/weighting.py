"""Weigh the kernel's terms on the training rows, by how well they predict groups that are left out.

Kernel ridge regression stands in for the machine, because its held-out errors and their gradient have a
closed form (An, Liu & Venkatesh 2007).
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import inv
from scipy.optimize import minimize

from ...runtime.types import Codes, Floats, Singles
from .kernel import Term, WarpingKernel, similarity, squared_distances

_DISTANCE = 1.5  # between two rows, typically, before any weighting
_RIDGE = 0.1
_SPREAD = 2.0  # the standard deviation of the prior on each log weight
_EVALUATIONS = 10
_NEGLIGIBLE = 0.01  # a warped term with less of the total weight is not worth its time


def held_out_error(
    logs: Floats, squares: Singles, targets: Singles, folds: list[slice]
) -> tuple[float, Floats]:
    """The log of the held-out squared error, and its gradient.

    `logs` are those of the terms' weights, and last of the ridge. `squares` is (terms, rows, rows).
    """
    weights = np.exp(logs).astype(squares.dtype)
    distances = np.sqrt(np.tensordot(weights[:-1], squares, 1))
    gram = similarity(distances)
    slope = gram / (-2 * np.maximum(distances, 0.01))  # of the kernel, against the squared distance
    gram[np.diag_indices_from(gram)] += weights[-1]
    inverse = inv(gram, check_finite=False)
    duals, total = inverse @ targets, 1e-9
    left, right = [], []
    for fold in folds:
        block = inv(inverse[fold, fold], check_finite=False)
        errors = block @ duals[fold]
        total += float(np.vdot(errors, errors))
        left.append(inverse[:, fold] @ (block @ errors))
        right.append(inverse[:, fold] @ errors - duals)
    by_entry = np.hstack(left) @ np.hstack(right).T
    gradient = np.append(squares.reshape(len(squares), -1) @ (by_entry * slope).ravel(), by_entry.trace())
    return float(np.log(total)), np.asarray(2 * weights * gradient.astype(float) / total, float)


def weigh(
    terms: list[Term], rows: Floats, codes: Codes, folds: Codes, evidence: float
) -> tuple[WarpingKernel, Floats]:
    """The kernel, and each of its terms' share of the distance. `rows` is a sample of some hundreds."""
    if not terms:
        return WarpingKernel([]), np.empty(0)
    order = np.argsort(folds, kind="stable")
    rows, edges = rows[order], np.flatnonzero(np.diff(folds[order], prepend=-1, append=-1))
    blocks = list(map(slice, edges[:-1], edges[1:]))
    frames = {part: term.frames(rows) for part, term in {term.part: term for term in terms}.items()}
    squares = np.array([squared_distances(frames[t.part], frames[t.part], t.band) for t in terms])
    means = squares.mean(axis=(1, 2)) + np.float32(1e-12)
    squares /= means[:, None, None]
    targets = np.eye(codes.max() + 1, dtype=np.float32)[codes[order]]
    targets -= targets.mean(axis=0)
    expected = np.array([term.weight for term in terms])
    prior = np.log(np.append(expected / expected.sum() * _DISTANCE**2, _RIDGE))

    def objective(steps: Floats) -> tuple[float, Floats]:
        error, gradient = held_out_error(prior + _SPREAD * steps, squares, targets, blocks)
        return evidence / 2 * error + float(steps @ steps) / 2, evidence / 2 * _SPREAD * gradient + steps

    options = {"maxfun": _EVALUATIONS, "maxls": 3, "ftol": 1e-4}
    found = minimize(
        objective, 0 * prior, jac=True, method="L-BFGS-B", bounds=[(-3, 3)] * len(prior), options=options
    )
    weights = np.exp(prior + _SPREAD * found.x)[:-1]
    shares = weights / weights.sum()
    kept = [n for n, term in enumerate(terms) if not term.band or shares[n] >= _NEGLIGIBLE]
    return WarpingKernel([replace(terms[n], weight=float(weights[n] / means[n])) for n in kept]), shares[kept]
