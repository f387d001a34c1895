"""Climb the evidence of a large training set: a batch of candidates at a time, on the rows that matter.

A row that the model fits well says little about the weights. So each row is kept with a chance that grows
with its misfit, and weighted by the inverse of that chance, as in local case-control sampling.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from ...runtime.types import Codes, Floats
from .sampling import Candidates, luck
from .updates import LEAST_GAIN, addition_gains, refine, with_candidates

_BATCH = 128  # the most basis functions that a pass screens:
_SCREENED = 36  # it takes one for so many rows, and one for each in the model
_CANDIDATES = 24  # join the working set in a pass, and one more for every two in the model
_EARLY_PASSES, _EARLY_ROUNDS = 5, 4  # at first the logits move far, so a pass relinearises several times
_MISFIT = 0.2  # a row whose probability is this far from its label is always kept,
_LEAST_CHANCE = 0.05  # and none has less chance than this
_SAMPLE_PASSES = 5  # before the rows are sampled again
_TOLERANCE = 3e-4  # a pass that gains less than this share of the log evidence has found nothing,
_LEAST_TOLERANCE = 0.12  # as has one that gains fewer nats than this,
_QUIET_PASSES = 3  # and so many in a row end the climb
_TIRING = 50  # the tolerance doubles in so many passes, and then ever faster, so that no cycle lasts
_BOOST = 2.5  # more than for a small set, since a batch has fewer candidates to let in


def climb_in_batches(
    basis_at: Callable[[Codes], Callable[[Codes], Floats]],
    totals: Floats,
    hits: Floats,
    model: Floats,
    max_passes: int,
    max_vectors: int,
    boosted_passes: int,
) -> tuple[Floats, int, bool]:
    """Improve a `model`, which is as in `refine`. Returns it, the passes made, and whether it converged.

    `basis_at(rows)(indices)` gives basis functions at some rows, among which may be the bias.
    """
    size = len(totals)
    draws = luck(size)
    candidates, everywhere = Candidates(size), basis_at(np.arange(size))
    chances, passes, quiet = np.zeros(size), 0, 0
    while True:
        indices = model[0].astype(np.intp)
        phi = everywhere(indices)
        p = expit(model[2] @ phi)
        misfit = (hits * (1 - p) + (totals - hits) * p) / totals.mean()
        sure = _MISFIT if model[2].any() else 1.0  # the first vectors are plain from fewer rows
        chances = np.clip(np.maximum(misfit / sure, chances / 2), _LEAST_CHANCE, 1)
        rows = np.flatnonzero(draws < chances)
        basis, counts = basis_at(rows), (totals[rows] / chances[rows], hits[rows] / chances[rows])
        phi = phi.take(rows, axis=1)
        evidence, _, _, floored, b, residual = refine(phi, model, *counts, 0, 0.0, 1.0)
        for _ in range(min(2 + passes // 2, _SAMPLE_PASSES)):
            count = min(size // _SCREENED + len(phi), _BATCH)
            members = candidates.batch(count, model[0].astype(np.intp), rows, abs(residual))
            values, boost = basis(members), _BOOST if passes < boosted_passes else 1.0
            gains = addition_gains(values, phi, floored, b, boost * residual)
            room = max_vectors + 1 - len(phi)  # one more, for the bias
            ranked = np.argsort(-gains)[: min(_CANDIDATES + len(phi) // 2, 2 * max(room, 0))]
            ranked = ranked[gains[ranked] > LEAST_GAIN]
            passes, promised = passes + 1, 0.0
            tolerance = max(-_TOLERANCE * evidence, _LEAST_TOLERANCE) * 2 ** min(passes / _TIRING, 9) ** 2
            if not quiet or gains[ranked].sum() > tolerance / 2:
                model = with_candidates(model, members[ranked])
                phi = np.concatenate([phi, values[ranked]])
                rounds = _EARLY_ROUNDS if passes <= _EARLY_PASSES else 1
                evidence, promised, _, floored, b, residual = refine(
                    phi, model, *counts, rounds, tolerance, boost
                )
                model, phi = model[:, : len(floored)].copy(), phi[: len(floored)]
            quiet = quiet + 1 if promised < tolerance and boost == 1 else 0
            if quiet == _QUIET_PASSES or passes == max_passes or room <= 0:
                return model, passes, quiet == _QUIET_PASSES
