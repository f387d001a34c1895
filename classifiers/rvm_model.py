"""From a training set to a relevance vector model for any number of classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .kernels import Floats, Indices, Kernel
from .rvm_solver import BIAS, Basis, Machine, solve


@dataclass(frozen=True)
class Examples:
    """A training set as its distinct rows, in an order that does not depend on the caller's.

    So no vector can be kept twice, and a weight is exactly the same as repeated rows.
    """

    rows: Floats
    counts: Floats  # the weight of each class at each row
    origins: Indices  # where each row first stood among the caller's
    seen: int  # how many rows the caller has given

    @classmethod
    def collect(cls, X: Floats, counts: Floats) -> Self:
        """Merge equal rows, and drop those without weight."""
        return cls(X[:0], counts[:0], np.empty(0, dtype=np.intp), 0).extended(X, counts)[0]

    def extended(self, X: Floats, counts: Floats) -> tuple[Self, Indices]:
        """These examples and more, and the new position of each old row."""
        used = np.flatnonzero(counts.any(axis=1))
        rows = np.concatenate([self.rows, X[used]]) + 0.0  # -0.0 becomes 0.0
        _, first, position = np.unique(
            rows.view(f"V{rows[0].nbytes}")[:, 0], return_index=True, return_inverse=True
        )
        merged = np.zeros((len(first), counts.shape[1]))
        np.add.at(merged, position, np.concatenate([self.counts, counts[used]]))
        origins = np.concatenate([self.origins, self.seen + used])[first]
        return type(self)(rows[first], merged, origins, self.seen + len(X)), position[: len(self.rows)]

    def basis(self, kernel: Kernel) -> Basis:
        """One basis function centred on each row."""
        if kernel.name == "precomputed":
            return Basis(lambda indices: self.rows.T[self.origins[indices]].copy(), len(self.rows))
        return Basis(lambda indices: kernel(self.rows[indices], self.rows), len(self.rows))


@dataclass(frozen=True)
class Model:
    """The posterior over the weights of the vectors and, last, of the bias."""

    vectors: Indices
    weights: Floats  # (outputs, vectors + 1)
    factors: Floats  # (outputs, rank, vectors + 1); F'F is an output's covariance
    log_evidence: float
    machines: list[Machine]  # what a warm start continues from

    def renumbered(self, position: Indices) -> Self:
        """The same model, after its training rows have moved."""
        position = np.append(position, BIAS)
        machines = [replace(machine, indices=position[machine.indices]) for machine in self.machines]
        return replace(self, vectors=position[self.vectors], machines=machines)


def moderated_logits(phi: Floats, weights: Floats, factors: Floats) -> Floats:
    """Logits of shape (rows, outputs), shrunk for the weights' uncertainty as in MacKay (1992)."""
    phi = np.vstack([phi, np.ones(phi.shape[1])])
    variances = np.array([((factor @ phi) ** 2).sum(axis=0) for factor in factors])
    return (weights @ phi / np.sqrt(1 + np.pi / 8 * variances)).T


def train(examples: Examples, kernel: Kernel, max_passes: int, start: Model | None = None) -> Model:
    """Fit one machine for two classes, or one for each class against the rest."""
    basis, totals = examples.basis(kernel), examples.counts.sum(axis=1)
    hits = np.ascontiguousarray(examples.counts.T[1:] if examples.counts.shape[1] == 2 else examples.counts.T)
    machines = [
        solve(basis, totals, row, max_passes, start and start.machines[c]) for c, row in enumerate(hits)
    ]
    vectors = np.unique(np.concatenate([machine.indices[machine.indices != BIAS] for machine in machines]))
    weights = np.zeros((len(machines), len(vectors) + 1))
    factors = np.zeros((len(machines), max(len(machine.indices) for machine in machines), len(vectors) + 1))
    for c, machine in enumerate(machines):
        columns = np.where(machine.indices == BIAS, -1, np.searchsorted(vectors, machine.indices))
        weights[c, columns] = machine.weights
        factors[c][: len(columns), columns] = machine.factor
    return Model(vectors, weights, factors, sum(machine.log_evidence for machine in machines), machines)
