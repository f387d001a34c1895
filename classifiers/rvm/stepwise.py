"""Choose the vectors of a large training set with several classes, for all of the classes at once.

The model is the softmax of `softmax.py`. Each pass takes its log posterior as a quadratic, adds the
candidates that raise it most, and removes the vectors that they have made idle. All classes share one
curvature, so a pass costs little more for many classes than for three.
"""

from typing import NamedTuple

import numpy as np

from ...runtime.types import Codes, Floats
from .sampling import Candidates, thinned
from .softmax import BIAS_VARIANCE, FIRST_SCALE, SCALES, Guess, find_mode, inverse_factor
from .solver import MAX_VECTORS, Basis
from .updates import BIAS, weighted_products

_BATCH = 48  # candidates in a pass, and one more for every two vectors
_TO_ADD, _TO_STAY = 0.5, 0.4  # nats that a vector must be worth
_STEPS = 4  # towards the mode, between passes
# The nth pass is the last if it promises less than n times this share of the log posterior,
_TOLERANCE = 0.01
_STEADY = 0.4  # and if log s has moved less than this
_JITTER = 0.003  # on the kernel's diagonal, so that no two vectors are kept for their difference alone
_ROUNDING = 1e-10  # of the diagonal; it keeps the precision positive under enormous sample weights
_DETERMINED = 0.65  # a shared curvature overcounts the well-determined weights; about this share of them are


class Choice(NamedTuple):
    vectors: Codes
    guess: Guess
    passes: int
    converged: bool


def choose_vectors(basis: Basis, counts: Floats, max_passes: int, known: Codes) -> Choice:
    """Vectors for a Gaussian kernel's `basis`. Those `known` from an earlier fit are the first candidates."""
    targets, totals, free = np.ascontiguousarray(counts.T), counts.sum(axis=1), counts.shape[1] - 1
    every, ones, candidates = np.arange(basis.size), np.ones(basis.size), Candidates(basis.size)
    shares = (counts.sum(axis=0)[:, None] + 0.5) / (totals.sum() + len(targets) / 2)
    model, weights, p = np.array([BIAS]), np.log(shares), shares * ones  # the bias stays first
    everywhere, phi, scale, log_posterior, passes = basis.at(every), ones[None], FIRST_SCALE, 0.0, 0
    previous = scale
    while True:
        residuals, size, passes = targets - totals * p, len(model), passes + 1
        fresh = candidates.batch(_BATCH + size // 2, np.append(model, known), every, residuals.max(axis=0))
        members, known = np.concatenate([model, known, fresh]), known[:0]
        prior = (basis.at(members)(members) + _JITTER * np.eye(len(members))) / scale
        prior[0], prior[:, 0], prior[0, 0] = 0.0, 0.0, 1 / BIAS_VARIANCE
        precision = prior + _gram(basis, members, totals * np.einsum("ci,ci->i", p, 1 - p) / free)
        pulls = [weighted_products(part, residuals, ones) for part in (phi, everywhere(members[size:]))]
        kept, promised = _stepwise(precision, np.concatenate(pulls).T - weights @ prior[:size], weights)

        factor, prior = inverse_factor(_block(precision, kept)), _block(prior, kept)
        model, weights = members[kept], weights @ precision[:size, kept] @ factor.T @ factor
        converged = (
            promised <= _TOLERANCE * passes * -log_posterior and abs(np.log(scale / previous)) < _STEADY
        )
        if converged or passes == max_passes or len(model) > MAX_VECTORS:
            order = np.argsort(model[1:]) + 1
            return Choice(model[order], Guess(weights[:, np.append(order, 0)], scale), passes, converged)
        phi = everywhere(model)
        weights, log_posterior, p = find_mode(phi, targets, prior, weights, factor, _STEPS)
        determined = _DETERMINED * free * (len(model) - np.vdot(factor @ prior, factor))
        norm = scale * np.vdot(weights[:, 1:] @ prior[1:, 1:], weights[:, 1:])
        previous, scale = scale, float(np.clip(norm / max(determined, 1e-9), *SCALES))


def _gram(basis: Basis, members: Codes, b: Floats) -> Floats:
    """ΦBΦ' for these basis functions, from a sample of the rows."""
    rows, b = thinned(b, len(members))
    phi = basis.at(rows)(members)
    lower = np.tril(weighted_products(phi, phi, b))
    return lower + np.tril(lower, -1).T + np.diag(_ROUNDING * lower.diagonal())


def _block(matrix: Floats, members: Codes) -> Floats:
    return matrix.take(members, axis=0).take(members, axis=1)


def _stepwise(precision: Floats, gradient: Floats, weights: Floats) -> tuple[Codes, float]:
    """The members of a working set to keep, and the gain. Those with `weights` are in the model now."""
    size = weights.shape[1]
    factor = inverse_factor(precision[:size, :size])
    explained = factor @ precision[:size, size:]
    remaining = precision[size:, size:] - explained.T @ explained
    pulls = gradient[:, size:] - gradient[:, :size] @ factor.T @ explained
    added, gain = _best_pivots(remaining, pulls, _TO_ADD, MAX_VECTORS + 1 - size)

    grown = np.append(np.arange(size), size + added)
    factor = inverse_factor(_block(precision, grown))
    covariance = factor.T @ factor
    best = gradient[:, grown] @ covariance
    best[:, :size] += weights
    idle, saving = _best_pivots(covariance[1:, 1:], best[:, 1:], -_TO_STAY, len(grown))
    return np.delete(grown, 1 + idle), gain + saving


def _best_pivots(matrix: Floats, right: Floats, bar: float, most: int) -> tuple[Codes, float]:
    """Factorise by Cholesky, best pivot first, while the pivots are over a `bar`. Gives their surplus too.

    A pivot is worth |right|²/2 over its diagonal. For a precision and gradients that is the gain from adding
    a vector. For a covariance and weights it is the loss from removing one, and the `bar` is negative.
    """
    size, sign = len(matrix), np.sign(bar)
    diagonal, right, pivots, surplus = matrix.diagonal().copy(), right.copy(), [], 0.0
    columns = np.empty((min(most, size), size))
    for step, column in enumerate(columns):
        worth = np.full(size, -np.inf)
        np.divide(np.einsum("cj,cj->j", right, right), 2 * sign * diagonal, out=worth, where=diagonal > 0)
        if worth[j := worth.argmax()] <= bar:
            break
        root = np.sqrt(diagonal[j])
        column[:] = (matrix[j] - columns[:step, j] @ columns[:step]) / root
        right -= right[:, j, None] / root * column
        diagonal -= column * column
        diagonal[j], surplus = 0.0, surplus + worth[j] - bar
        pivots.append(j)
    return np.array(pivots, dtype=np.intp), surplus
