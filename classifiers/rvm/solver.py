"""One two-class relevance vector machine: screen the basis functions, refine the best, repeat.

Tipping & Faul rescore every basis function after each change. Here one matrix product ranks them all,
and their updates run on a small working set: the model and the most promising candidates.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...runtime.types import Codes, Floats
from .updates import LEAST_GAIN, addition_gains, refine

BIAS = -1  # the number of the constant basis function
MAX_VECTORS = 1_000  # about the most in a model; several classes share them

_STORED_ROWS = 3_000  # up to here the whole kernel matrix is kept, and every pass screens all of it
_BATCH = 500  # past that, a pass screens this many basis functions,
_BLOCK = 1_000_000  # whose values are made this many at a time,
_QUIET_BATCHES = 4  # and so many passes in a row must find nothing
_CANDIDATES = 32  # join the working set in a pass, and one more for every two in the model
_ROUNDS = 4  # relinearisations in a pass
_TOLERANCE = 0.05  # nats; a pass that gains less has found nothing; more for large training sets
_SEPARABLE = 0.4  # the share of the labels' variance left unexplained, below which maxima are many
_FEW = 6  # basis functions; so small a model has few maxima
_FLAT = 0.1  # the variance of a wide kernel's values is less than this share of their mean square
_BOOST = 1.5


class Basis:
    """The basis functions of the first `size` training rows; `compute(indices)` gives some, one a row.

    If they are `stored` already, there may be more training rows than basis functions.
    """

    def __init__(self, compute: Callable[[Codes], Floats], size: int, stored: Floats | None = None) -> None:
        self.size = size
        self._compute = compute
        self._stored = compute(np.arange(size)) if stored is None and size <= _STORED_ROWS else stored
        self.batches = 1 if self._stored is not None else -(-size // _BATCH)

    @classmethod
    def of_matrix(cls, values: Floats) -> "Basis":
        """From the values of every basis function at every training row."""
        return cls(values.__getitem__, len(values), values)

    def take(self, indices: Codes) -> Floats:
        """The given basis functions, among which may be the bias."""
        phi = self._compute(indices) if self._stored is None else self._stored[indices]
        phi[indices == BIAS] = 1.0
        return phi

    def screen(self, batch: int, model: Floats, factor: Floats, b: Floats, residual: Floats) -> Floats:
        """The gain from adding each basis function of a batch, and zero for the others."""
        if self._stored is not None:
            return addition_gains(self._stored, model, factor, b, residual)
        worst = np.argsort(-abs(residual))[: _BATCH // 10]  # so that no rare class waits for its turn
        members = np.union1d(np.arange(batch % self.batches, self.size, self.batches), worst)
        gains = np.zeros(self.size)
        for block in np.array_split(members, -(-len(members) * self.size // _BLOCK)):
            gains[block] = addition_gains(self._compute(block), model, factor, b, residual)
        return gains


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
    highest, stalls, quiet, passes, patience = -np.inf, 0, 0, 0, min(basis.batches, _QUIET_BATCHES)
    tolerance = _TOLERANCE * (1 + basis.batches) / 2
    while True:
        phi = basis.take(model[0].astype(np.intp))
        boost = _BOOST if passes <= boosted_passes else 1.0
        evidence, promised, factor, floored, b, residual = refine(
            phi, model, totals, hits, passes and _ROUNDS, tolerance, boost
        )
        model = model[:, : len(factor)]
        indices = model[0].astype(np.intp)
        if passes > boosted_passes:
            # Relinearising can undo an update, so updates can cycle. Then the bar rises until they stop.
            stalls = 0 if evidence > highest + tolerance else stalls + 1
            highest = max(highest, evidence)
            quiet = quiet + 1 if promised < tolerance * 2 ** (stalls / patience) else 0
        room = problem.max_vectors + 1 - len(indices)  # one more, for the bias
        if quiet == patience or passes == problem.max_passes or (passes and room <= 0):
            unexplained = b.sum() * totals.sum() / max(hits.sum() * (totals - hits).sum(), 1e-300)
            converged = quiet == patience
            return Machine(indices, model[1], model[2], factor, evidence, unexplained, passes, converged)
        if passes < boosted_passes:
            residual *= _BOOST
        gains = basis.screen(passes, phi[: len(indices)], floored, b, residual)
        gains = np.append(gains, np.inf)  # the bias is always a candidate
        gains[indices] = 0.0
        ranked = np.argsort(-gains)[: min(_CANDIDATES + len(indices) // 2, 2 * max(room, 0))]
        ranked = ranked[gains[ranked] > LEAST_GAIN]
        grown = np.zeros((5, len(indices) + len(ranked)))
        grown[:, : len(indices)] = model
        grown[0, len(indices) :] = np.where(ranked == basis.size, BIAS, ranked)
        model, passes = grown, passes + 1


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

    Too many vectors are let in and pruned again, for as long as that pays.
    """
    if machine.unexplained > _SEPARABLE or len(machine.indices) <= _FEW or not machine.converged:
        return machine
    passes, gain = machine.passes, np.inf
    while gain > problem.basis.batches and passes < problem.max_passes:
        other = climb(problem, machine, boosted_passes=2)
        passes += other.passes
        gain = other.log_evidence - machine.log_evidence if other.converged else 0
        machine = other if gain > 0 else machine
    return replace(machine, passes=passes)
