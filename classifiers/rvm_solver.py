"""One two-class relevance vector machine: screen the basis functions, refine the best, repeat.

Tipping & Faul rescore every basis function after each change. Here one matrix product ranks them all,
and their updates run on a small working set: the model and the most promising candidates.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .kernels import Floats, Indices
from .rvm_updates import addition_gains, refine

BIAS = -1  # the number of the constant basis function
MAX_VECTORS = 1_000
_STORED_ROWS = 2_000  # up to here the whole kernel matrix is kept
_BLOCK = 2_000_000  # past it, kernel values are made this many at a time
_BATCH = 1_000  # and this many candidates are screened in a pass
P = {"cand": 32, "rounds": 4, "reach": 0.25, "tol": 1e-3, "stop": 0.05, "pat": 2}


class Basis:
    """The basis functions of `size` training rows; `compute(indices)` gives some, one a row."""

    def __init__(self, compute: Callable[[Indices], Floats], size: int) -> None:
        self.size = size
        self._compute = compute
        self._stored = compute(np.arange(size)) if size <= _STORED_ROWS else None
        self.batches = 1 if self._stored is not None else -(-size // _BATCH)

    def take(self, indices: Indices) -> Floats:
        """The given basis functions, among which may be the bias."""
        phi = self._compute(indices) if self._stored is None else self._stored[indices]
        phi[indices == BIAS] = 1.0
        return phi

    def screen(self, batch: int, probes: Floats, b: Floats) -> Floats:
        """The gain from adding each basis function of a batch, and zero for the others."""
        if self._stored is not None:
            return addition_gains(self._stored, self._stored @ probes.T, b)
        gains = np.zeros(self.size)
        members = np.arange(batch % self.batches, self.size, self.batches)
        for block in np.array_split(members, -(-len(members) * self.size // _BLOCK)):
            phi = self._compute(block)
            gains[block] = addition_gains(phi, phi @ probes.T, b)
        return gains


@dataclass(frozen=True)
class Machine:
    """A fitted two-class model. The weights' covariance is `factor.T @ factor`."""

    indices: Indices
    variances: Floats
    weights: Floats
    factor: Floats
    log_evidence: float
    passes: int = 0
    converged: bool = True


def solve(
    basis: Basis, totals: Floats, hits: Floats, max_passes: int, start: Machine | None = None
) -> Machine:
    """Maximise the evidence, from the bias alone or from the model `start`."""
    if start is None:
        model = np.array([[BIAS], [1.0], [0.0]])
    else:
        model = np.array([start.indices, start.variances, start.weights])
    best, stalled, rounds, passes = None, 0, 0, 0
    while True:
        phi = basis.take(model[0].astype(np.intp))
        evidence, promised, factor, b, probes = refine(phi, model, totals, hits, rounds, P["reach"], P["tol"])
        model = model[:, : len(factor)]
        indices = model[0].astype(np.intp)
        stalled = 0 if best is None or evidence > best[0] + P["stop"] else stalled + 1
        if best is None or evidence > best[0]:
            best = evidence, indices, model, factor
        converged = stalled >= P["pat"] * basis.batches or (stalled >= basis.batches and promised < P["stop"])
        if converged or passes == max_passes or len(indices) > MAX_VECTORS:
            evidence, indices, model, factor = best
            return Machine(indices, model[1], model[2], factor, evidence, passes, converged)
        gains = np.append(basis.screen(passes, probes, b), np.inf)  # the bias is always a candidate
        gains[indices] = 0.0
        ranked = np.argsort(-gains)[: P["cand"] + len(indices) // 2]
        ranked = ranked[gains[ranked] > P["tol"]]
        candidates = np.zeros((3, len(ranked)))
        candidates[0] = np.where(ranked == basis.size, BIAS, ranked)
        model = np.concatenate([model, candidates], axis=1)
        rounds, passes = P["rounds"], passes + 1
