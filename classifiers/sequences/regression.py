"""A relevance vector machine with a Gaussian likelihood, on one indicator for each class.

A logistic likelihood is satisfied by the few tokens at the border between classes, and a new speaker's tokens
lie elsewhere. Least squares fits all of a class, carries over better, and needs no iteration.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.special import log_softmax

from ...runtime.types import Codes, Floats, Singles

_NOISE = 0.2  # the share of the indicators' variance that is taken for noise while vectors are chosen
_RIDGES = np.array([0.1, 0.5, 2.5])
_STEEPEST = 60.0  # logits for each unit of output; a model that made no held-out error has no best slope


def relevant(phi: Singles, targets: Floats, most: int) -> Codes:
    """Add basis functions (candidates, rows) while the evidence rises, as Tipping and Faul (2003) do.

    The outputs share each function's prior precision.
    """
    phi = phi - phi.mean(axis=1, keepdims=True, dtype=float)
    targets = targets - targets.mean(axis=0)
    free = targets.shape[1] - 1  # the indicators sum to 1
    noise = _NOISE * np.vdot(targets, targets) / len(targets) / free
    gram, quality = phi @ phi.T / noise, phi @ targets / noise
    sparsity, factor, chosen = gram.diagonal() + 1e-9, np.empty((most, len(phi))), []
    for n in range(min(most, len(phi))):
        relevance = np.einsum("ij,ij->i", quality, quality) / free / sparsity
        relevance[chosen] = 0
        best = int(relevance.argmax())
        if n and relevance[best] <= 1:
            break
        chosen.append(best)
        scale = np.sqrt(max(1 - 1 / max(relevance[best], 1), 0) / sparsity[best])
        factor[n] = (gram[best] - factor[:n, best] @ factor[:n]) * scale
        quality -= np.outer(factor[n], quality[best] * scale)
        sparsity = np.maximum(sparsity - factor[n] ** 2, 1e-9)
    return np.sort(chosen)


@dataclass(frozen=True)
class _Sums:
    """All that least squares needs of some rows. The last basis function is the constant."""

    gram: Floats
    overlaps: Floats

    @classmethod
    def of(cls, phi: Singles, targets: Floats) -> Self:
        basis = np.vstack([phi, np.ones(phi.shape[1])], dtype=float)
        return cls(basis @ basis.T, basis @ targets)

    def weights(self, kept: np.ndarray, prior: Floats, ridges: Floats) -> tuple[Floats, Floats]:
        """For each ridge, the weights (classes, vectors) of the `kept` vectors, and the intercepts.

        `prior` is the kernel between all the vectors, so the prior is a Gaussian process restricted to them.
        The outputs are relative to the classes' shares of these rows.
        """
        total, at = self.gram[-1, -1], np.flatnonzero(kept)
        means = self.gram[at, -1] / total
        scatter = self.gram[np.ix_(at, at)] - total * np.outer(means, means)
        overlaps = self.overlaps[at] - np.outer(means, self.overlaps[-1])
        weights = np.linalg.solve(scatter + ridges[:, None, None] * prior[np.ix_(at, at)], overlaps[None])
        return weights.swapaxes(1, 2), -means @ weights


def _definite(kernel: Singles) -> Floats:
    """The nearest positive definite matrix. One of warped distances may fall just short."""
    values, axes = eigh((kernel + kernel.T) / 2)
    return (axes * np.maximum(values, 1e-4).astype(float)) @ axes.T


def _calibrated(outputs: Floats, codes: Codes, classes: int) -> tuple[float, float, Floats]:
    """The least log loss of held-out outputs (rows, classes), with its slope and its offsets.

    The slope stays positive, so that chance results never turn the model round. The loss counts half a row
    of each class as in doubt: Platt's (1999) targets, with Jeffreys's prior.
    """
    sizes = np.bincount(codes, minlength=classes)
    doubt = 0.5 / (sizes[codes, None] + 1)
    targets = np.where(np.arange(classes) == codes[:, None], 1 - doubt, doubt / (classes - 1))

    def loss(point: Floats) -> tuple[float, Floats]:
        logs = log_softmax(_STEEPEST * point[0] * outputs + point[1:], axis=1)
        errors = np.exp(logs) - targets
        gradient = np.append(_STEEPEST * np.vdot(errors, outputs), errors.sum(axis=0))
        return -float(np.vdot(targets, logs)) / len(codes), gradient / len(codes)

    start, bounds = np.append(0.1, np.log(sizes + 0.5)), [(1e-3, 1), *[(None, None)] * classes]
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    return float(found.fun), float(_STEEPEST * found.x[0]), found.x[1:]


def fit_calibrated(phi: Singles, vectors: Codes, targets: Floats, folds: Codes) -> tuple[Floats, Floats]:
    """The weights (classes, vectors) and the intercepts of logits, with the ridge that does best held out.

    `phi` has the basis functions of the rows `vectors` at every row. A fold is left out with its vectors.
    """
    prior, whole = _definite(phi[:, vectors]), _Sums.of(phi, targets)
    outputs = np.empty((len(_RIDGES), *targets.shape))
    for fold in np.unique(folds):
        test, kept = folds == fold, folds[vectors] != fold
        own = _Sums.of(phi[:, test], targets[test])
        rest = _Sums(whole.gram - own.gram, whole.overlaps - own.overlaps)
        weights, intercepts = rest.weights(kept, prior, _RIDGES)
        outputs[:, test] = (weights @ phi[np.ix_(kept, test)]).swapaxes(1, 2) + intercepts[:, None]
    fits = [_calibrated(outputs[n], targets.argmax(axis=1), targets.shape[1]) for n in range(len(_RIDGES))]
    best = int(np.argmin([loss for loss, _, _ in fits]))
    _, slope, offsets = fits[best]
    weights, intercepts = whole.weights(np.ones(len(vectors), bool), prior, _RIDGES[best : best + 1])
    return slope * weights[0], slope * intercepts[0] + offsets
