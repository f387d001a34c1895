"""Kernels, and the prefix study's width rule."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..runtime.compiled import kernel
from ..runtime.types import Codes, Floats

CACHED_VALUES = 60_000  # kernel values that are made at a time, to stay in the processor's cache
_FLOOR = -40.0  # on exponents: it keeps products of kernel values clear of subnormal numbers, which are slow
_LN2, _ROUNDER = math.log(2), 1.5 * 2**52 + 1023
_TAYLOR = tuple(1 / math.factorial(n) for n in range(12, -1, -1))


def width_rule(X: Floats, weights: Floats | None = None) -> float:
    """The prefix study's kernel width, as gamma = 1 / (d w²).

    w is the mean standard deviation of the d features that vary. The paper gives w but no formula.
    """
    X = X[:, (X[0] != X).any(axis=0)]
    if not X.size:
        return 1.0
    share = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    deviations = np.sqrt(share @ (X - share @ X) ** 2)
    return float(X.shape[1] / deviations.sum() ** 2)


def log_rbf(A: Floats, B: Floats, gamma: float) -> Floats:
    """-gamma |a - b|² for each pair of rows, by one matrix product. Centre the rows first."""
    left, right = rbf_factors(A, B, gamma)
    return left @ right.T


def rbf_factors(A: Floats, B: Floats, gamma: float) -> tuple[Floats, Floats]:
    """A row for each of A's and for each of B's, whose dot products are `log_rbf`."""
    left, right = np.ones((len(A), A.shape[1] + 2)), np.ones((len(B), B.shape[1] + 2))
    left[:, 2:], left[:, 0] = 2 * gamma * A, -gamma * np.einsum("ij,ij->i", A, A)
    right[:, 2:], right[:, 1] = B, -gamma * np.einsum("ij,ij->i", B, B)
    return left, right


@kernel
def _exponentiate(values: Floats) -> None:
    """Take exp in place, to within rounding, of numbers clipped to between the floor and zero.

    NumPy's double-precision exp is vectorised only for AVX-512, and elsewhere takes several times as long.
    """
    for i in range(len(values)):
        x = min(max(values[i], _FLOOR), 0.0)
        shifted = np.float64(
            x * (1 / _LN2) + _ROUNDER
        )  # its lowest bits are the exponent field of a power of two
        rest, series = x - (shifted - _ROUNDER) * _LN2, 0.0
        for coefficient in _TAYLOR:
            series = series * rest + coefficient
        values[i] = series * np.int64(shifted.view(np.int64) << 52).view(np.float64)


@dataclass(frozen=True)
class Kernel:
    """A kernel with all of its parameters settled.

    The RBF and linear kernels measure from `centre`, the training mean. That leaves the first
    unchanged, and keeps both accurate on features that lie far from zero.
    """

    name: str | Callable[[Floats, Floats], Floats]
    gamma: float
    centre: Floats
    degree: int = 3
    coef0: float = 1.0

    def __call__(self, vectors: Floats, X: Floats) -> Floats:
        """The basis function of each vector at each row of X, of shape (vectors, rows)."""
        if not len(vectors):
            return np.empty((0, len(X)))
        if callable(self.name):
            values = np.asarray(self.name(X, vectors), dtype=np.float64)
            if values.shape != (len(X), len(vectors)) or not np.isfinite(values).all():
                raise ValueError("kernel(A, B) must return finite values, of shape (len(A), len(B))")
            return values.T.copy()
        if self.name == "poly":
            values = self.gamma * vectors @ X.T + self.coef0
            if abs(values).max() > 1e60 ** (1 / self.degree):
                raise ValueError("the polynomial kernel's values are too large; standardise the features")
            return values**self.degree
        if self.name == "linear":
            return (vectors - self.centre) @ (X - self.centre).T
        values = log_rbf(vectors - self.centre, X - self.centre, self.gamma)
        return np.exp(np.clip(values, _FLOOR, 0.0, out=values), out=values)

    def among(self, X: Floats) -> Callable[[Codes], Callable[[Codes], Floats]]:
        """For many calls: `among(X)(rows)(indices)` is the kernel between `X[indices]` and `X[rows]`."""
        if self.name != "rbf":
            return lambda rows: lambda indices: self(X[indices], X[rows])
        left, right = rbf_factors(X - self.centre, X - self.centre, self.gamma)

        def at(rows: Codes) -> Callable[[Codes], Floats]:
            columns = np.ascontiguousarray(right[rows].T)

            def values(indices: Codes) -> Floats:
                block = left[indices] @ columns
                _exponentiate(block.reshape(-1))
                return block

            return values

        return at
