"""One two-class relevance vector machine: screen the basis functions, refine the best, repeat.

Tipping & Faul rescore every basis function after each change. Here one matrix product ranks them all,
and their updates run on a small working set: the model and the most promising candidates.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...runtime.types import Codes, Floats
from .batches import climb_in_batches
from .sampling import LARGE
from .updates import BIAS, LEAST_GAIN, addition_gains, refine, with_candidates

MAX_VECTORS = 1_000  # about the most in a model; several classes share them

_CANDIDATES = 32  # join the working set in a pass, and one more for every two in the model
_ROUNDS = 4  # relinearisations in a pass
_TOLERANCE = 0.05  # nats; a pass that gains less has found nothing
_SEPARABLE = 0.4  # the share of the labels' variance left unexplained, below which maxima are many
_FEW = 6  # basis functions; so small a model has few maxima
_SMALL = 16  # basis functions; on a large set, a better maximum hardly helps a model with more
_FLAT = 0.1  # the variance of a wide kernel's values is less than this share of their mean square
_BOOST = 1.5


class Basis:
    """A basis function for each of `size` training rows.

    `compute(rows)(indices)` gives some of them, one a row, at some of the training rows.
    """

    def __init__(self, compute: Callable[[Codes], Callable[[Codes], Floats]], size: int) -> None:
        self.size, self._compute, every = size, compute, np.arange(size)
        self.stored = compute(every)(every) if size <= LARGE else None

    def at(self, rows: Codes) -> Callable[[Codes], Floats]:
        """A function that gives basis functions at these rows. Among them may be the bias."""
        compute = self._compute(rows)
        return lambda indices: _with_bias(compute(indices), indices)

    def take(self, indices: Codes) -> Floats:
        """Some basis functions at all rows. Among them may be the bias."""
        if self.stored is None:
            return self.at(np.arange(self.size))(indices)
        return _with_bias(self.stored[indices], indices)


def _with_bias(phi: Floats, indices: Codes) -> Floats:
    phi[indices == BIAS] = 1.0
    return phi


@dataclass(frozen=True)
class Machine:
    """A two-class model: its basis functions, and their weights' prior variances and posterior."""

    indices: Codes
    variances: Floats
    weights: Floats
    factor: Floats  # F'F is the weights' covariance
    log_evidence: float = -np.inf
    unexplained: float = 1.0  # Σ p(1 - p), as a share of its value at the base rate
    passes: int = 0
    converged: bool = True

    @classmethod
    def untrained(cls, indices: Codes, variances: Floats) -> "Machine":
        """A starting point, with all weights at zero."""
        return cls(indices, variances, np.zeros(len(indices)), np.diag(np.sqrt(variances)))


@dataclass(frozen=True)
class Problem:
    """Training row i stands for `totals[i]` tokens, of which `hits[i]` are in the positive class."""

    basis: Basis
    totals: Floats
    hits: Floats
    max_passes: int
    max_vectors: int = MAX_VECTORS


def climb(problem: Problem, start: Machine, boosted_passes: int = 0) -> Machine:
    """Go from `start` to a maximum of the evidence. With no passes allowed, only find the weights."""
    basis, totals, hits = problem.basis, problem.totals, problem.hits
    model = np.zeros((5, len(start.indices)))
    model[:3] = start.indices, start.variances, start.weights
    if basis.stored is None:
        passes, converged = 0, False
        if problem.max_passes:
            limits = problem.max_passes, problem.max_vectors, boosted_passes
            model, passes, converged = climb_in_batches(basis.at, totals, hits, model, *limits)
        phi = basis.take(model[0].astype(np.intp))  # that saw samples of the rows, and this sees them all
        evidence, _, factor, _, b, _ = refine(phi, model, totals, hits, min(passes, 1), _TOLERANCE, 1.0)
        return _machine(problem, model, factor, evidence, b, passes, converged)
    highest, stalls, quiet, passes = -np.inf, 0, False, 0
    while True:
        phi = basis.take(model[0].astype(np.intp))
        boost = _BOOST if passes <= boosted_passes else 1.0
        evidence, promised, factor, floored, b, residual = refine(
            phi, model, totals, hits, passes and _ROUNDS, _TOLERANCE, boost
        )
        model = model[:, : len(factor)]
        if passes > boosted_passes:
            # Relinearising can undo an update, so updates can cycle. Then the bar rises until they stop.
            stalls = 0 if evidence > highest + _TOLERANCE else stalls + 1
            highest = max(highest, evidence)
            quiet = promised < _TOLERANCE * 2**stalls
        room = problem.max_vectors + 1 - len(factor)  # one more, for the bias
        if quiet or passes == problem.max_passes or (passes and room <= 0):
            return _machine(problem, model, factor, evidence, b, passes, quiet)
        if passes < boosted_passes:
            residual *= _BOOST
        gains = addition_gains(basis.stored, phi[: len(factor)], floored, b, residual)
        gains = np.append(gains, np.inf)  # the bias is always a candidate
        gains[model[0].astype(np.intp)] = 0.0
        ranked = np.argsort(-gains)[: min(_CANDIDATES + len(factor) // 2, 2 * max(room, 0))]
        ranked = ranked[gains[ranked] > LEAST_GAIN]
        model, passes = with_candidates(model, np.where(ranked == basis.size, BIAS, ranked)), passes + 1


def _machine(
    problem: Problem, model: Floats, factor: Floats, evidence: float, b: Floats, passes: int, converged: bool
) -> Machine:
    indices, variances, weights = model[:3, : len(factor)]
    totals, hits = problem.totals, problem.hits
    unexplained = b.sum() * totals.sum() / max(hits.sum() * (totals - hits).sum(), 1e-300)
    indices = indices.astype(np.intp)
    return Machine(indices, variances, weights, factor, evidence, unexplained, passes, converged)


def restart(problem: Problem, machine: Machine, cold: bool) -> Machine:
    """Try pruning a crowd of basis functions, where adding them one at a time may have stalled.

    Those of a wide kernel are nearly constant, and help only in pairs of opposite sign. So this runs
    if `machine` is nearly empty, or if it grew from a `cold` start under such a kernel.
    """
    nearly_empty = len(machine.indices) <= _FEW // 2
    if not (machine.converged and (cold or nearly_empty)):
        return machine
    crowd = np.arange(0, problem.basis.size, -(-problem.basis.size // _CANDIDATES))
    phi = problem.basis.take(crowd)
    spread, square = phi.var(axis=1).mean(), np.vdot(phi, phi) / phi.size
    if spread <= 1e-10 * square or not (nearly_empty or spread < _FLAT * square):
        return machine
    variances = np.append(np.full(len(crowd), 10 / len(crowd) / spread), 100.0)  # logits of about ±3
    other = climb(problem, Machine.untrained(np.append(crowd, BIAS), variances))
    better = other.converged and other.log_evidence > machine.log_evidence + 1
    return replace(other if better else machine, passes=machine.passes + other.passes)


def escape(problem: Problem, machine: Machine) -> Machine:
    """Look for a higher maximum, where the classes are nearly separable and the first is often poor.

    Too many vectors are let in and pruned again, for as long as that pays, or on a large set once.
    """
    if machine.unexplained > _SEPARABLE or len(machine.indices) <= _FEW or not machine.converged:
        return machine
    if problem.basis.stored is None and len(machine.indices) > _SMALL:
        return machine
    passes, gain = machine.passes, np.inf
    while gain > 1 and passes < problem.max_passes:
        other = climb(problem, machine, boosted_passes=2)
        passes += other.passes
        gain = other.log_evidence - machine.log_evidence if other.converged else 0
        machine = other if gain > 0 else machine
        if problem.basis.stored is None:
            break
    return replace(machine, passes=passes)
