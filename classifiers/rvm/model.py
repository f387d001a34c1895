"""From a training set to a relevance vector model for any number of classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...runtime.types import Codes, Floats
from ..kernels import Kernel
from .softmax import fit_softmax
from .solver import MAX_VECTORS, Basis, Machine, Problem, climb, escape, restart
from .updates import BIAS

_CHOOSING_SLACK = 4.0  # a machine that only chooses vectors for the softmax may stop sooner


@dataclass(frozen=True)
class Examples:
    """A training set as its distinct rows, in an order that does not depend on the caller's.

    So no vector can be kept twice, and a weight is exactly the same as repeated rows.
    """

    rows: Floats
    counts: Floats  # the weight of each class at each row
    origins: Codes  # where each row first stood among the caller's
    seen: int  # how many rows the caller has given

    @classmethod
    def collect(cls, X: Floats, counts: Floats) -> Self:
        """Merge equal rows, and drop those without weight."""
        return cls(X[:0], counts[:0], np.empty(0, dtype=np.intp), 0).extended(X, counts)[0]

    def extended(self, X: Floats, counts: Floats) -> tuple[Self, Codes]:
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
            return Basis(
                lambda rows: lambda indices: self.rows[np.ix_(rows, self.origins[indices])].T.copy(),
                len(self.rows),
            )
        return Basis(kernel.among(self.rows), len(self.rows))


@dataclass(frozen=True)
class Model:
    """The posterior over the weights of the vectors and, last, of the bias."""

    vectors: Codes
    weights: Floats  # (outputs, vectors + 1)
    factor: Floats  # (rank, vectors + 1); F'F is the covariance of an output's weights
    log_evidence: float
    machines: list[Machine]  # what a warm start continues from
    sharpness: float = 1.0

    def renumbered(self, position: Codes) -> Self:
        """The same model, after its training rows have moved."""
        position = np.append(position, BIAS)
        machines = [replace(machine, indices=position[machine.indices]) for machine in self.machines]
        return replace(self, vectors=position[self.vectors], machines=machines)


def moderated_logits(phi: Floats, weights: Floats, factor: Floats, sharpness: float) -> Floats:
    """Logits of shape (rows, outputs), shrunk for the weights' uncertainty as in MacKay (1992)."""
    phi = np.vstack([phi, np.ones(phi.shape[1])])
    return (sharpness * (weights @ phi) / np.sqrt(1 + np.pi / 8 * ((factor @ phi) ** 2).sum(axis=0))).T


def train(
    examples: Examples, kernel: Kernel, max_passes: int, start: Model | None = None, thorough: bool = False
) -> Model:
    """Fit one machine for two classes. For more, fit one a class and join their vectors in a softmax.

    If `thorough`, a two-class machine does not settle for the first maximum of the evidence.
    """
    basis, counts, totals = examples.basis(kernel), examples.counts, examples.counts.sum(axis=1)
    binary = counts.shape[1] == 2
    targets = np.ascontiguousarray(counts.T[1:] if binary else counts.T)
    limits = max_passes, MAX_VECTORS // len(targets), 1.0 if binary else _CHOOSING_SLACK
    problems = [Problem(basis, totals, hits, *limits) for hits in targets]
    machines = []
    for output, problem in enumerate(problems):
        machine = climb(problem, bias_alone(problem) if start is None else start.machines[output])
        machine = restart(problem, machine, cold=start is None and binary)
        machines.append(escape(problem, machine) if thorough and binary else machine)

    if len(counts) > 1 and np.count_nonzero(counts) == len(counts) == np.count_nonzero(counts.any(axis=0)):
        # Each class has one distinct row. There is nothing to select, and too little evidence to keep it.
        vectors = np.arange(len(counts))
        if binary:
            variance = totals.sum() / max((basis.take(vectors) ** 2).max(), 1e-300)
            both = climb(replace(problems[0], max_passes=0), Machine.untrained(vectors, np.full(2, variance)))
            machines = [replace(both, passes=machines[0].passes, converged=True)]
    else:
        vectors = np.unique(np.concatenate([m.indices[m.indices != BIAS] for m in machines]))
    if not len(vectors) or len(counts) == 1:
        return _base_rate(counts.sum(axis=0), machines)
    if not binary:
        weights, factor, evidence, sharpness = fit_softmax(basis.take(vectors), vectors, counts)
        return Model(vectors, weights, factor, evidence, machines, sharpness)
    (machine,) = machines
    placement = machine.indices[:, None] == np.append(vectors, BIAS)
    weights, factor = machine.weights[None] @ placement, machine.factor @ placement
    return Model(vectors, weights, factor, float(machine.log_evidence), machines)


def bias_alone(problem: Problem) -> Machine:
    odds = (problem.hits.sum() + 1) / ((problem.totals - problem.hits).sum() + 1)
    return Machine.untrained(np.array([BIAS]), np.array([1 + np.log(odds) ** 2]))


def _base_rate(totals: Floats, machines: list[Machine]) -> Model:
    """The model with no vectors. A class that has not been seen yet counts as half a token."""
    logits = np.log(np.where(totals > 0, totals, min(1, totals.max()) / 2))
    evidence = machines[0].log_evidence if len(totals) == 2 else totals @ (logits - np.log(totals.sum()))
    weights = (np.diff(logits) if len(totals) == 2 else logits)[:, None]
    return Model(np.empty(0, dtype=np.intp), weights, np.zeros((1, 1)), float(evidence), machines)
