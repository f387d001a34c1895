"""Calibrate a model for new groups, from the logits that it gives to groups that it was not trained on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from ...runtime.types import Codes, Floats
from ..machine import log_probabilities

FOLDS = 3
# The factor stays positive, so that chance results never turn the model round. It is capped, since a
# model that made no held-out error has no best one.
_FACTORS = 0.02, 3.0


class Calibration(NamedTuple):
    factor: float
    offsets: Floats
    loss: float  # held out, and 0 if nothing could be


def base_logits(counts: Floats) -> Floats:
    """The logits of the classes' shares: one for two classes, and otherwise one a class."""
    logs = np.log(counts.sum(axis=0) + 0.5)
    return np.diff(logs) if len(logs) == 2 else logs - logs.mean()


def calibrate(counts: Floats, folds: Codes, held_out: Callable[[np.ndarray], Floats]) -> Calibration:
    """The factor and the offsets that draw logits towards the base rate, for the least held-out log loss.

    `counts` is the weight of each class at each row. `held_out(test)` trains without the rows of the mask
    `test`, and gives their logits. As Platt (1999) does, the loss counts one row of each class as in doubt.
    """
    base, classes = base_logits(counts), counts.shape[1]
    tests = [folds == fold for fold in np.unique(folds[folds >= 0])]
    tests = [test for test in tests if counts[~test].any(axis=0).all()]
    if not tests:
        return Calibration(1.0, 0 * base, 0.0)
    gains = np.concatenate([held_out(test) - base_logits(counts[~test]) for test in tests])
    seen = np.concatenate([counts[test] for test in tests])
    doubt = seen @ (1 / (seen.sum(axis=0) + 2))
    targets = seen + (doubt[:, None] - seen / (seen.sum(axis=0) + 2) * classes) / (classes - 1)

    def loss(log_factor: float) -> float:
        return -float(np.vdot(targets, log_probabilities(np.exp(log_factor) * gains + base)))

    found = minimize_scalar(loss, bounds=np.log(_FACTORS), method="bounded", options={"xatol": 0.01})
    factor = float(np.exp(found.x))  # pyright: ignore[reportAttributeAccessIssue]
    return Calibration(factor, (1 - factor) * base, loss(np.log(factor)))
