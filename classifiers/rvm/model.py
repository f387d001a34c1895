"""From a training set to a relevance vector model for any number of classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...runtime.types import Codes, Floats
from ..kernels import Kernel
from .softmax import fit_softmax
from .solver import MAX_VECTORS, Basis, Machine, Problem, climb, escape, restart
from .stepwise import choose_vectors
from .updates import BIAS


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
    sharpness: float = 1.0
    machines: tuple[Machine, ...] = ()  # what a warm start continues from
    passes: int = 0
    converged: bool = True

    def renumbered(self, position: Codes) -> Self:
        """The same model, after its training rows have moved."""
        position = np.append(position, BIAS)
        machines = tuple(replace(machine, indices=position[machine.indices]) for machine in self.machines)
        return replace(self, vectors=position[self.vectors], machines=machines)


def moderated_logits(phi: Floats, weights: Floats, factor: Floats, sharpness: float) -> Floats:
    """Logits of shape (rows, outputs), shrunk for the weights' uncertainty as in MacKay (1992)."""
    phi = np.vstack([phi, np.ones(phi.shape[1])])
    return (sharpness * (weights @ phi) / np.sqrt(1 + np.pi / 8 * ((factor @ phi) ** 2).sum(axis=0))).T


def train(
    examples: Examples, kernel: Kernel, max_passes: int, start: Model | None = None, thorough: bool = False
) -> Model:
    """Fit one machine for two classes. For more, choose vectors and join them in a softmax.

    If `thorough`, a two-class machine does not settle for the first maximum of the evidence.
    """
    basis, counts = examples.basis(kernel), examples.counts
    if counts.shape[1] == 2 or basis.stored is not None or kernel.name != "rbf":
        return _from_machines(basis, counts, max_passes, start.machines if start else (), thorough)
    known = start.vectors if start else np.empty(0, dtype=np.intp)
    vectors, guess, passes, converged = choose_vectors(basis, counts, max_passes, known)
    if len(vectors):
        model = Model(vectors, *fit_softmax(basis.take(vectors), vectors, counts, guess))
    else:
        model = _base_rate(counts.sum(axis=0))
    return replace(model, passes=passes, converged=converged)


def _from_machines(
    basis: Basis, counts: Floats, max_passes: int, starts: tuple[Machine, ...], thorough: bool
) -> Model:
    """One machine for two classes, and otherwise one for each against the rest."""
    totals = counts.sum(axis=1)
    binary = counts.shape[1] == 2
    targets = np.ascontiguousarray(counts.T[1:] if binary else counts.T)
    problems = [Problem(basis, totals, hits, max_passes, MAX_VECTORS // len(targets)) for hits in targets]
    machines = []
    for output, problem in enumerate(problems):
        machine = climb(problem, starts[output] if starts else bias_alone(problem))
        machine = restart(problem, machine, cold=binary and not starts)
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
        model = _base_rate(counts.sum(axis=0))
    elif binary:
        placement = machines[0].indices[:, None] == np.append(vectors, BIAS)
        model = Model(vectors, machines[0].weights[None] @ placement, machines[0].factor @ placement, 0.0)
    else:
        model = Model(vectors, *fit_softmax(basis.take(vectors), vectors, counts))
    return replace(
        model,
        log_evidence=float(machines[0].log_evidence) if binary else model.log_evidence,
        machines=tuple(machines),
        passes=max(machine.passes for machine in machines),
        converged=all(machine.converged for machine in machines),
    )


def bias_alone(problem: Problem) -> Machine:
    odds = (problem.hits.sum() + 1) / ((problem.totals - problem.hits).sum() + 1)
    return Machine.untrained(np.array([BIAS]), np.array([1 + np.log(odds) ** 2]))


def _base_rate(totals: Floats) -> Model:
    """The model with no vectors. A class that has not been seen yet counts as half a token."""
    logits = np.log(np.where(totals > 0, totals, min(1, totals.max()) / 2))
    evidence = totals @ (logits - np.log(totals.sum()))
    weights = (np.diff(logits) if len(totals) == 2 else logits)[:, None]
    return Model(np.empty(0, dtype=np.intp), weights, np.zeros((1, 1)), float(evidence))
