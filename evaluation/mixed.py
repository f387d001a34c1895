"""The linear mixed model of a difference between two classes, with crossed random factors, fitted by REML.

Each factor has a random intercept, and an uncorrelated random slope if enough of its groups have both
classes. In lme4's notation: `y ~ class + (class || speaker) + (class || word)`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.sparse.linalg import splu

from ..runtime.types import Codes, Floats
from .groups import class_counts, determines, renumber

FEWEST_FOR_SLOPES = 5
"""Fewer groups with both classes cannot show how a difference varies, so they are taken as they are."""

_DENSE = 200_000  # cells of a matrix that is quicker to multiply dense than sparse
_LOG_RATIOS = -12.0, 14.0  # the bounds of a random effect's variance over the residual's


@dataclass(frozen=True)
class Factor:
    """A grouping of the tokens, such as their speakers."""

    name: str
    codes: Codes
    owns_label: bool
    """Whether the class belongs to the group, as a dialect does to a speaker."""
    paired: int
    """The groups that have both classes."""

    @property
    def size(self) -> int:
        return int(self.codes.max()) + 1

    def indicator(self, values: Floats | None = None) -> sparse.csr_array:
        """A matrix (tokens, groups) with each token's value, or 1, in its group's column."""
        rows = np.arange(len(self.codes))
        return sparse.csr_array((np.ones(len(rows)) if values is None else values, (rows, self.codes)))


def random_factors(second: NDArray[np.bool_], groups: Mapping[str, Codes]) -> list[Factor]:
    """The groupings that are samples, largest first. A lone speaker is none, nor is one word a class."""
    factors, y = [], second.astype(np.intp)
    for name, given in groups.items():
        codes = renumber(given)
        owns_label = determines(codes, y)
        if (2 if owns_label else 1) < codes.max() + 1 < len(codes):
            factors.append(Factor(name, codes, owns_label, int(class_counts(codes, y).all(axis=1).sum())))
    return sorted(factors, key=lambda factor: -factor.size)


class Term(NamedTuple):
    """A random intercept or slope, and its variance over the residual's."""

    factor: Factor
    is_slope: bool
    columns: Any  # a sparse matrix (tokens, groups)
    ratio: float = 1.0


def _variance_ratios(values: Floats, side: Floats, terms: Sequence[Term]) -> Floats:
    """Maximise the restricted likelihood. The largest factor's diagonal blocks are eliminated first."""
    count, measures = values.shape
    scaled = (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    large = [term.columns for term in terms if term.factor is terms[0].factor]
    small = [term.columns for term in terms[len(large) :]]
    rest: Any = sparse.hstack([*small, sparse.csr_array(np.c_[np.ones(count), side, scaled])], format="csr")
    products, links = (rest.T @ rest).toarray(), [columns.T @ rest for columns in large]
    if np.prod(links[0].shape) < _DENSE:
        links = [link.toarray() for link in links]
    sizes, balance = large[0].sum(axis=0), large[-1].sum(axis=0)
    widths = np.array([term.factor.size for term in terms])

    def deviance(logs: Floats) -> float:
        precision = np.exp(-logs)
        pivots, rows = [sizes + precision[0]], [links[0]]
        if len(large) == 2:
            pivots.append(sizes / 4 + precision[1] - balance**2 / pivots[0])
            rows.append(links[1] - links[0] * (balance / pivots[0])[:, None])
        ridge = np.repeat(precision[len(large) :], widths[len(large) :])
        left = products + np.diag(np.concatenate([ridge, [0, 0], np.full(measures, 1e-7 * count)]))
        for pivot, row in zip(pivots, rows, strict=True):
            left = left - row.T @ (row * (1 / pivot)[:, None])
        diagonal = 2 * np.log(np.linalg.cholesky(left).diagonal())
        determinant = widths @ logs + np.log(pivots).sum() + diagonal[:-measures].sum()
        return determinant + (count - 2) * diagonal[-measures:].mean()

    start, bounds = np.full(len(widths), -1.0), [_LOG_RATIOS] * len(widths)
    options: Any = {"eps": 1e-5, "gtol": 0.01, "ftol": 0.001 / max(abs(deviance(start)), 1)}
    return np.exp(optimize.minimize(deviance, start, method="L-BFGS-B", bounds=bounds, options=options).x)


class MixedModel:
    """The covariance of tokens that share speakers or words, in units of the residual variance."""

    def __init__(self, second: NDArray[np.bool_], terms: Sequence[Term]) -> None:
        self.second, self.terms, side = second, terms, np.where(second, 0.5, -0.5)
        self.factors = [term.factor for term in terms if not term.is_slope]
        if terms:
            self._random: Any = sparse.hstack([term.columns for term in terms], format="csr")
            precision = np.concatenate([np.full(term.factor.size, 1 / term.ratio) for term in terms])
            system = (self._random.T @ self._random + sparse.diags_array(precision)).tocsc()
            self._solver = splu(system, permc_spec="NATURAL", diag_pivot_thresh=0)
        self._ones = self.solve(np.ones(len(side)))
        self.contrast = side - self._ones @ side / self._ones.sum()
        """The class, less its generalised mean."""
        weights = self.solve(self.contrast)
        self.weights = weights / (weights @ self.contrast)
        """Each token's weight in the difference, second class minus first."""

    @classmethod
    def fit(cls, values: Floats, second: NDArray[np.bool_], groups: Mapping[str, Codes]) -> "MixedModel":
        """`values` has a column for each measure. They share one set of variance ratios."""
        side, terms = np.where(second, 0.5, -0.5), []
        for factor in random_factors(second, groups):
            terms.append(Term(factor, False, factor.indicator()))
            if factor.paired >= FEWEST_FOR_SLOPES:
                terms.append(Term(factor, True, factor.indicator(side)))
        ratios = _variance_ratios(values, side, terms) if terms else []
        return cls(second, [term._replace(ratio=ratio) for term, ratio in zip(terms, ratios, strict=True)])

    def solve(self, values: Floats) -> Floats:
        """The inverse covariance times `values`, which takes the predicted random effects out of them."""
        if not self.terms:
            return values
        return values - self._random @ self._solver.solve(self._random.T @ values)

    def residuals(self, values: Floats) -> Floats:
        """What is left of `values` without their mean and the predicted random effects."""
        return self.solve(values - self._ones @ values / self._ones.sum())

    def variances(self, weights: Floats, factor: Factor) -> Floats:
        """What each group of a factor adds to the variance of a weighted sum of the tokens."""
        own = [term for term in self.terms if term.factor is factor]
        return np.sum([term.ratio * (term.columns.T @ weights) ** 2 for term in own], axis=0)
