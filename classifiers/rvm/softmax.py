"""Several classes: one softmax over the relevance vectors of all of them.

Machines that each separate one class from the rest disagree about new speakers, and their normalised
outputs are badly calibrated. So they only choose the vectors, and the weights are fitted jointly. The
prior is a Gaussian process restricted to those vectors, w ~ N(0, s K⁻¹), and the evidence sets s.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cholesky, eigh, get_lapack_funcs
from scipy.optimize import minimize
from scipy.special import softmax

from ...runtime.types import Codes, Floats
from .sampling import LARGE, thinned
from .updates import weighted_products

BIAS_VARIANCE = 100.0
SCALES = (0.1, 1e4)  # the limits of s, the prior variance of a logit
FIRST_SCALE = 20.0
# A large set's fit stops sooner: its last hundredths of a nat would take half the steps.
_SCALE_TOLERANCE, _LARGE_SCALE_TOLERANCE = 0.1, 0.4  # on log s
_MODE_TOLERANCE, _LARGE_MODE_TOLERANCE = 1e-6, 3e-4  # on a step's gain, as a share of the log posterior
_LARGE_STRIDE = 5.0  # L-BFGS's first step is one standard deviation long, and the mode is farther than that


class Guess(NamedTuple):
    """Where the search for the weights and for s starts."""

    weights: Floats  # as in `Model`
    scale: float


def fit_softmax(
    phi: Floats, vectors: Codes, counts: Floats, guess: Guess | None = None
) -> tuple[Floats, Floats, float, float]:
    """Fit the basis functions `phi`, centred on the training rows `vectors`, to the rows' class `counts`.

    Returns the weights, a factor of their covariance, the log evidence and the sharpness, as in `Model`.
    """
    targets, totals = np.ascontiguousarray(counts.T), counts.sum(axis=1)
    classes = len(targets)
    # Coordinates in which the prior is spherical, and the average row has unit length.
    values, axes = eigh(phi[:, vectors])
    kept = abs(values) > 1e-10 * abs(values).max()
    whitening = (axes[:, kept] / np.sqrt(abs(values[kept]))).T
    features = np.ones((len(whitening) + 1, len(totals)))
    np.matmul(whitening, phi, out=features[:-1])
    length = np.sqrt(np.einsum("ji,ji,i", features[:-1], features[:-1], totals) / totals.sum())
    features[:-1] /= length
    change = np.zeros((len(features), len(phi) + 1))
    change[:-1, :-1], change[-1, -1] = whitening / length, 1.0

    scale, weights = FIRST_SCALE, np.zeros((classes, len(features)))
    b = np.tile(totals * (classes - 1) / classes**2, (classes, 1))
    if guess:
        weights[:, :-1] = guess.weights[:, :-1] @ phi[:, vectors] @ whitening.T * length
        weights[:, -1], scale = guess.weights[:, -1], guess.scale * length**2
        p = softmax(weights @ features, axis=0)
        b = totals * p * (1 - p)
    free = (classes - 1) / classes  # only the differences between classes count
    estimates, tolerance = 0, _LARGE_SCALE_TOLERANCE if len(totals) > LARGE else _SCALE_TOLERANCE
    while True:
        prior = np.diag(1 / np.append(np.full(len(features) - 1, scale), BIAS_VARIANCE))
        weights, log_posterior, p = find_mode(features, targets, prior, weights, _factor(features, b, prior))
        b = totals * p * (1 - p)
        distinct = b[:1] if classes == 2 else b  # two classes have the same B
        determined, volume = (
            free * classes * np.mean([_learned(features, row, scale) for row in distinct], axis=0)
        )
        previous, scale = scale, np.clip((weights[:, :-1] ** 2).sum() / max(determined, 1e-9), *SCALES)
        estimates += 1
        if abs(np.log(scale / previous)) < tolerance or estimates == 15:
            break
    evidence = log_posterior - volume / 2 - free / 2 * np.log1p(BIAS_VARIANCE * b.sum(axis=1)).sum()
    factor = _factor(features, b, prior)
    # Laplace's variance is far too wide for well separated classes. So it only says which rows are less
    # certain than others: one that is as uncertain as the average training row keeps its logits.
    rows, shares = thinned(totals, 0)
    typical = ((factor @ features.take(rows, axis=1)) ** 2).sum(axis=0) @ shares / shares.sum()
    weights -= weights.mean(axis=0)
    return weights @ change, factor @ change, float(evidence), float(np.sqrt(1 + np.pi / 8 * typical))


def _factor(features: Floats, b: Floats, prior: Floats) -> Floats:
    """L⁻¹, where LL' is the mean over the classes of the posterior precision of their weights."""
    rows, mean = thinned(b.mean(axis=0), len(features))
    near = features.take(rows, axis=1)
    return inverse_factor(weighted_products(near, near, mean) + prior)


def inverse_factor(precision: Floats) -> Floats:
    """L⁻¹, where LL' has the lower triangle of `precision`."""
    invert: Any = get_lapack_funcs("trtri", dtype=np.float64)
    return invert(cholesky(precision, lower=True), lower=1)[0]


def _learned(features: Floats, b: Floats, scale: float) -> tuple[float, float]:
    """MacKay's number of well-determined weights for one class, and log |I + sΦBΦ'|.

    The bias, which is the last feature, is integrated out, and only the rows that matter are used.
    """
    rows, b = thinned(np.where(b * scale > 1e-3, b, 0.0), len(features))
    if not len(rows):
        return 0.0, 0.0
    near = features[:-1].take(rows, axis=1)
    near -= (near @ b / b.sum())[:, None]
    if len(rows) > len(near):
        gram = weighted_products(near, near, b)
    else:  # smaller, with the same eigenvalues but for zeros
        near *= np.sqrt(b)
        gram = near.T @ near
    inverse = inverse_factor(scale * gram + np.eye(len(gram)))
    return len(gram) - float((inverse**2).sum()), -2 * float(np.log(inverse.diagonal()).sum())


def find_mode(
    features: Floats, targets: Floats, prior: Floats, start: Floats, factor: Floats, steps: int = 300
) -> tuple[Floats, float, Floats]:
    """The most probable weights, their log posterior and the probabilities, by preconditioned L-BFGS.

    `prior` is the prior precision of a class's weights, and `factor` is like `_factor`'s.
    """
    totals, ones = targets.sum(axis=0), np.ones(targets.shape[1])
    tolerance = _MODE_TOLERANCE
    if len(totals) > LARGE:
        factor, tolerance = _LARGE_STRIDE * factor, _LARGE_MODE_TOLERANCE

    def evaluate(step: Floats) -> tuple[Floats, float, Floats]:
        weights = start + step.reshape(start.shape) @ factor
        logits = weights @ features
        logits -= logits.max(axis=0)
        p = np.exp(np.maximum(logits, -50))
        sums = p.sum(axis=0)
        value = np.vdot(targets, logits) - totals @ np.log(sums) - np.vdot(weights, weights @ prior) / 2
        return weights, float(value), p / sums

    def objective(step: Floats) -> tuple[float, Floats]:
        weights, value, p = evaluate(step)
        gradient = weighted_products(features, totals * p - targets, ones).T + weights @ prior
        return -value, (gradient @ factor.T).ravel()

    options = {"maxiter": steps, "ftol": tolerance}
    return evaluate(minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x)
