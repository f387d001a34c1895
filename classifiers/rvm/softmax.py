"""Several classes: one softmax over the relevance vectors of all of them.

Machines that each separate one class from the rest disagree about new speakers, and their normalised
outputs are badly calibrated. So they only choose the vectors, and the weights are fitted jointly. The
prior is a Gaussian process restricted to those vectors, w ~ N(0, s K⁻¹), and the evidence sets s.
"""

from typing import Any

import numpy as np
from scipy.linalg import cholesky, eigh, get_lapack_funcs
from scipy.optimize import minimize

from ...runtime.types import Codes, Floats
from .updates import weighted_products

_BIAS_VARIANCE = 100.0
_SCALES = (0.1, 1e4)  # the limits of s, the prior variance of a logit
_MANY_ROWS = 1_400  # past this, the last hundredths of a nat take half the steps and are not sought


def fit_softmax(phi: Floats, vectors: Codes, counts: Floats) -> tuple[Floats, Floats, float, float]:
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

    scale, weights = 20.0, np.zeros((classes, len(features)))
    b = np.tile(totals * (classes - 1) / classes**2, (classes, 1))
    free = (classes - 1) / classes  # only the differences between classes count
    estimates = 0
    while True:
        prior = np.append(np.full(len(features) - 1, scale), _BIAS_VARIANCE)
        weights, log_posterior, p = _find_mode(features, targets, prior, weights, _factor(features, b, prior))
        b = totals * p * (1 - p)
        distinct = b[:1] if classes == 2 else b  # two classes have the same B
        determined, volume = (
            free * classes * np.mean([_learned(features, row, scale) for row in distinct], axis=0)
        )
        previous, scale = scale, np.clip((weights[:, :-1] ** 2).sum() / max(determined, 1e-9), *_SCALES)
        estimates += 1
        if abs(np.log(scale / previous)) < 0.1 or estimates == 15:
            break
    evidence = log_posterior - volume / 2 - free / 2 * np.log1p(_BIAS_VARIANCE * b.sum(axis=1)).sum()
    factor = _factor(features, b, prior)
    # Laplace's variance is far too wide for well separated classes. So it only says which rows are less
    # certain than others: one that is as uncertain as the average training row keeps its logits.
    typical = ((factor @ features) ** 2).sum(axis=0) @ totals / totals.sum()
    weights -= weights.mean(axis=0)
    return weights @ change, factor @ change, float(evidence), float(np.sqrt(1 + np.pi / 8 * typical))


def _factor(features: Floats, b: Floats, prior: Floats) -> Floats:
    """L⁻¹, where LL' is the mean over the classes of the posterior precision of their weights."""
    return _inverse_factor(weighted_products(features, features, b.mean(axis=0)) + np.diag(1 / prior))


def _inverse_factor(precision: Floats) -> Floats:
    """L⁻¹, where LL' has the lower triangle of `precision`."""
    invert: Any = get_lapack_funcs("trtri", dtype=np.float64)
    return invert(cholesky(precision, lower=True), lower=1)[0]


def _learned(features: Floats, b: Floats, scale: float) -> tuple[float, float]:
    """MacKay's number of well-determined weights for one class, and log |I + sΦBΦ'|.

    The bias, which is the last feature, is integrated out, and only the rows that matter are used.
    """
    rows = np.flatnonzero(b * scale > 1e-3)
    if not len(rows):
        return 0.0, 0.0
    near, b = features[:-1].take(rows, axis=1), b[rows]
    near -= (near @ b / b.sum())[:, None]
    if len(rows) > len(near):
        gram = weighted_products(near, near, b)
    else:  # smaller, with the same eigenvalues but for zeros
        near *= np.sqrt(b)
        gram = near.T @ near
    inverse = _inverse_factor(scale * gram + np.eye(len(gram)))
    return len(gram) - float((inverse**2).sum()), -2 * float(np.log(inverse.diagonal()).sum())


def _find_mode(
    features: Floats, targets: Floats, prior: Floats, start: Floats, factor: Floats
) -> tuple[Floats, float, Floats]:
    """The most probable weights, their log posterior and the probabilities, by preconditioned L-BFGS."""
    totals = targets.sum(axis=0)

    def evaluate(step: Floats) -> tuple[Floats, float, Floats]:
        weights = start + step.reshape(start.shape) @ factor
        logits = weights @ features
        logits -= logits.max(axis=0)
        p = np.exp(np.maximum(logits, -50))
        sums = p.sum(axis=0)
        value = np.vdot(targets, logits) - totals @ np.log(sums) - (weights**2 / prior).sum() / 2
        return weights, float(value), p / sums

    def objective(step: Floats) -> tuple[float, Floats]:
        weights, value, p = evaluate(step)
        return -value, (((totals * p - targets) @ features.T + weights / prior) @ factor.T).ravel()

    options = {"maxiter": 300, "ftol": 1e-6 if len(totals) <= _MANY_ROWS else 3e-5}
    return evaluate(minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x)
