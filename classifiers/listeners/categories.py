"""Gaussian categories: their posterior predictive distributions, estimated from tokens.

A *cell* is one class in one context. Its mean is the sum of a class effect and a context effect (flat
priors) and a departure of its own, whose prior is worth one token; so an empty cell still has a mean. Its
covariance has an inverse-Wishart prior made of the cues' own variances and a share of the other cells'
scatter. The predictive distribution is then a multivariate Student t.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaln

COVARIANCES = ("auto", "shared", "separate")
_SHARES = np.array([0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1])  # of the other cells' scatter
_STRENGTHS = 3.0 ** np.arange(8)  # of the prior that the cues are uncorrelated, in tokens
_SHARED_ODDS = 3.0  # log odds by which the evidence must favour unequal covariances ("strong" evidence)
_BLOCK = 1 << 16  # numbers whitened at a time, so that they stay in the processor's cache


def patterns(values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Group tokens by the cues they have. Yields the numbers of those cues and of the tokens."""
    seen = ~np.isnan(values)
    if seen.all():
        yield np.arange(values.shape[1]), np.arange(len(values))
        return
    for rows in pd.DataFrame(seen).groupby(list(range(seen.shape[1]))).indices.values():
        yield np.flatnonzero(seen[rows[0]]), np.asarray(rows)


@dataclass(frozen=True)
class Categories:
    """A Student t distribution for each context and class; a normal one where `dof` is infinite."""

    means: np.ndarray  # (contexts, classes, cues)
    scales: np.ndarray  # (contexts, classes, cues, cues)
    dof: np.ndarray  # (contexts, classes)

    def log_density(self, values: np.ndarray, context: int) -> np.ndarray:
        """log p(token | class, context), with missing cues marginalised: shape (classes, tokens)."""
        if not np.isnan(values).any():
            return _log_t(values.T, self.means[context], self.scales[context], self.dof[context])
        result = np.zeros((self.means.shape[1], len(values)))
        for cues, rows in patterns(values):
            if len(cues):
                means, scales = self.means[context][:, cues], self.scales[context][:, cues[:, None], cues]
                result[:, rows] = _log_t(values[np.ix_(rows, cues)].T, means, scales, self.dof[context])
        return result


def _log_t(x: np.ndarray, means: np.ndarray, scales: np.ndarray, dof: np.ndarray) -> np.ndarray:
    """Log densities (classes, tokens) of `x` (cues, tokens). One product whitens for every class."""
    k, d = means.shape
    roots = np.linalg.cholesky(scales)
    whiten = np.linalg.inv(roots)
    centre = means.mean(axis=0)[:, None]
    affine = np.concatenate([whiten, whiten @ (centre - means[:, :, None])], axis=2).reshape(k * d, d + 1)
    result = np.empty((k, x.shape[1]))
    step = max(256, _BLOCK // (k * d))
    for first in range(0, x.shape[1], step):
        part = x[:, first : first + step]
        padded = np.ones((d + 1, part.shape[1]))
        np.subtract(part, centre, out=padded[:d])
        z = (affine @ padded).reshape(k, d, -1)
        np.einsum("kdn,kdn->kn", z, z, out=result[:, first : first + step])
    constant = -np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    if np.isinf(dof).all():
        return (constant - d / 2 * np.log(2 * np.pi))[:, None] - result / 2
    result *= 1 / dof[:, None]
    result += 1
    np.log(result, out=result)
    result *= -(dof[:, None] + d) / 2
    result += (constant + gammaln((dof + d) / 2) - gammaln(dof / 2) - d / 2 * np.log(dof * np.pi))[:, None]
    return result


def fit_categories(
    values: np.ndarray, labels: np.ndarray, contexts: np.ndarray, shape: tuple[int, ...], covariance: str
) -> Categories:
    """Estimate the categories, by expectation-maximisation if some cues are missing.

    Parameters
    ----------
    values : ndarray of shape (tokens, cues)
    labels, contexts : ndarray of shape (tokens,)
        Class numbers, and flat indices into the crossed context variables.
    shape : tuple of int
        The number of levels of each context variable, then the number of classes.
    covariance : {"auto", "shared", "separate"}
    """
    if covariance not in COVARIANCES:
        raise ValueError(f"covariance must be one of {', '.join(COVARIANCES)}, not {covariance!r}")
    cells, d = contexts * shape[-1] + labels, values.shape[1]
    missing = np.isnan(values)
    unsure = np.zeros((int(np.prod(shape)), d, d))  # the covariance of what is filled in, summed by cell
    if not missing.any():
        return _estimate(values, cells, shape, covariance, unsure)
    heard = ~missing.all(axis=1)
    values, cells, missing = values[heard], cells[heard], missing[heard]
    filled = np.where(missing, np.nanmean(values, axis=0), values)
    tolerance = 1e-4 * np.nanstd(values, axis=0) + 1e-12 * np.abs(filled[0])
    gaps = [(seen, rows) for seen, rows in patterns(values) if len(seen) < d]
    for _ in range(200):
        fitted, before = _estimate(filled, cells, shape, covariance, unsure), filled.copy()
        means, scales = fitted.means.reshape(-1, d), fitted.scales.reshape(-1, d, d)
        unsure[:] = 0
        for seen, rows in gaps:
            used, which, counts = np.unique(cells[rows], return_inverse=True, return_counts=True)
            scale, mean = scales[used], means[cells[rows]]
            slopes = np.linalg.solve(scale[:, seen[:, None], seen], scale[:, seen])
            heard_part = values[np.ix_(rows, seen)] - mean[:, seen]
            filled[rows] = mean + np.einsum("ns,nsd->nd", heard_part, slopes[which])
            unsure[used] += counts[:, None, None] * (scale - scale[:, :, seen] @ slopes)
        if (np.abs(filled - before) <= tolerance).all():
            break
    return _estimate(filled, cells, shape, covariance, unsure)


def _estimate(
    values: np.ndarray, cells: np.ndarray, shape: tuple[int, ...], covariance: str, unsure: np.ndarray
) -> Categories:
    size, d = len(unsure), values.shape[1]
    counts = np.bincount(cells, minlength=size)
    # Measured from the first token, a cue that never varies is exactly zero. A stable sort of 16-bit
    # numbers is a radix sort.
    order = np.argsort(cells.astype(np.min_scalar_type(size)), kind="stable")
    ordered = values.T.take(order, axis=1)
    ordered -= values[0][:, None]
    averages, scatter, ends = np.zeros((size, d)), unsure.copy(), np.cumsum(counts)
    for cell in np.flatnonzero(counts):
        part = ordered[:, ends[cell] - counts[cell] : ends[cell]]
        averages[cell] = part.sum(axis=1) / counts[cell]
        part -= averages[cell][:, None]
        scatter[cell] += part @ part.T

    additive, leverage, weights = _additive_fit(averages, counts, shape)
    departure = averages - additive
    means = additive + weights[:, None] * departure
    scatter += weights[:, None, None] * departure[:, :, None] * departure[:, None, :]
    freedom = np.maximum(counts - weights * leverage, 0)
    mean_variance = 1 / (counts + 1) + leverage / (counts + 1) ** 2

    # Work in units of each cue's spread within cells. Where it has none, a small part of its spread
    # between cells stands in; a cue that never varies gets the same scale in every cell, and is ignored.
    within = np.einsum("cdd->d", scatter) / max(freedom.sum(), 1)
    between = averages[counts > 0].var(axis=0)
    unit = np.sqrt(np.where(within + between > 0, np.maximum(within, 1e-6 * between), 1))
    units = unit[:, None] * unit
    sums, tokens = _pool(scatter / units, freedom, covariance)
    dof = tokens + 2
    scales = sums * units * ((1 + mean_variance) / dof)[:, None, None]
    constant = np.flatnonzero(within + between == 0)
    scales[:, constant, constant] = 1
    k = shape[-1]
    return Categories((means + values[0]).reshape(-1, k, d), scales.reshape(-1, k, d, d), dof.reshape(-1, k))


def _additive_fit(
    averages: np.ndarray, counts: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's mean from main effects alone, that mean's variance in tokens, and the cell's weight."""
    weights = counts / (counts + 1)
    if len(shape) == 1 and counts.all():
        return averages, 1 / weights, weights
    levels = np.unravel_index(np.arange(len(counts)), shape)
    design = np.hstack([np.eye(n)[level] for n, level in zip(shape, levels, strict=True)])
    solved = design @ np.linalg.pinv(design.T * weights @ design, rcond=1e-10, hermitian=True)
    centre = weights @ averages / weights.sum()
    fitted = centre + solved @ (design.T * weights @ (averages - centre))
    return fitted, (solved * design).sum(axis=1), weights


def _pool(scatter: np.ndarray, freedom: np.ndarray, covariance: str) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's scatter with its prior's added, and the number of tokens that this is worth."""
    d, total, n = scatter.shape[1], scatter.sum(axis=0), freedom.sum()
    strength = 1.0
    if d > 1:
        spectrum = np.maximum(np.linalg.eigvalsh(total), 0)
        after = np.log(_STRENGTHS[:, None] + spectrum).sum(axis=1)
        strength = _STRENGTHS[_evidence(d * np.log(_STRENGTHS), after, _STRENGTHS, n, d).argmax()]
    base, others = strength * np.eye(d), total - scatter
    share = float(covariance == "shared")
    if covariance == "auto":
        # How well each cell's tokens are foreseen from the other cells', for each share.
        used = np.flatnonzero(freedom > 0)
        evidence = np.zeros(len(_SHARES))
        for part in np.array_split(used, 1 + len(used) * d * d // _BLOCK):
            prior = base + _SHARES[:, None, None, None] * others[part]
            before, after = np.linalg.slogdet(prior)[1], np.linalg.slogdet(prior + scatter[part])[1]
            worth = strength + _SHARES[:, None] * (n - freedom[part])
            evidence += _evidence(before, after, worth, freedom[part], d).sum(axis=1)
        evidence[-1] += _SHARED_ODDS
        share = _SHARES[evidence.argmax()]
    return base + scatter + share * others, strength + freedom + share * (n - freedom)


def _evidence(before: np.ndarray, after: np.ndarray, worth: np.ndarray, n: np.ndarray, d: int) -> np.ndarray:
    """The log marginal likelihood of `n` tokens' scatter under an inverse-Wishart prior, less a constant.

    `before` and `after` are the log determinants of the prior's and the posterior's scale.
    """
    first, last = (worth + d + 1) / 2, (worth + d + 1 + n) / 2
    steps = np.arange(d) / 2
    gammas = gammaln(last[..., None] - steps) - gammaln(first[..., None] - steps)
    return first * before - last * after + gammas.sum(axis=-1)
