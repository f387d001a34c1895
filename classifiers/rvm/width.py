"""Choose the RVM's kernel width, and notice one that makes the kernel degenerate."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.utils import check_random_state

from ..folds import Seed, deal_folds
from ..kernels import Kernel, log_rbf
from ..machine import log_probabilities
from .calibration import FOLDS, Calibration
from .model import Examples, Model, moderated_logits, train

_FOLDS = 5
_OCTAVES = 7  # gamma is sought within a factor of 2⁷ of the width rule
_NARROWING = 2.0  # nats that each doubling of gamma must gain, since a narrow kernel can win by chance
_PATIENCE = 2  # steps without improvement before the search turns back


def degeneracy(examples: Examples, kernel: Kernel) -> str | None:
    """A warning, if the RBF kernel is nearly the identity or nearly constant on the training rows."""
    if kernel.name != "rbf" or len(examples.rows) < 2:
        return None
    rows = examples.rows - kernel.centre
    probes = np.arange(0, len(rows), -(-len(rows) // 16))
    exponents = log_rbf(rows[probes], rows, kernel.gamma)
    remedy = 'gamma, or standardise the features and use gamma="scale" or "evidence"'
    if exponents.min() > -1e-4:
        return f"at gamma={kernel.gamma:.3g} the kernel is degenerate: all rows look alike. Raise {remedy}"
    exponents[np.arange(len(probes)), probes] = -np.inf
    if 2 * np.count_nonzero(exponents.max(axis=1) < -7) > len(probes):
        return f"at gamma={kernel.gamma:.3g} the kernel is degenerate: no row is near another. Lower {remedy}"
    return None


def widen(
    kernel: Kernel, calibrated: Callable[[Kernel], Calibration], groups: int
) -> tuple[Kernel, Calibration]:
    """Lower gamma unless held-out rows clearly object. A wide kernel is sparser and carries over better.

    Gamma is quartered once, or twice if there are too few `groups` to show how new ones differ.
    """
    best = calibrated(kernel)
    if not best.loss:  # nothing could be held out
        return kernel, best
    for _ in range(1 if groups >= FOLDS else 2):
        wider = replace(kernel, gamma=kernel.gamma / 4)
        if (found := calibrated(wider)).loss > best.loss + 2 * _NARROWING:
            break
        kernel, best = wider, found
    return kernel, best


def search_width(
    examples: Examples, kernel: Kernel, criterion: str, max_passes: int, seed: Seed
) -> tuple[Kernel, Model]:
    """Halve and double gamma while "evidence" or "cv" improves. Each fit starts from its neighbour's."""

    def by_evidence(kernel: Kernel, starts: list[Model] | None) -> tuple[float, list[Model]]:
        model = train(examples, kernel, max_passes, starts[0] if starts else None)
        # A two-class model's evidence takes its vectors as given, and so favours narrow kernels that
        # memorise rows. Charge it for having chosen them: m of n rows cost about m log(en/m) nats.
        m = len(model.vectors) if len(model.machines) == 1 else 0
        return model.log_evidence - m * (1 + np.log(len(examples.rows) / max(m, 1))), [model]

    if criterion == "evidence" or len(examples.rows) < _FOLDS:
        kernel, models = _walk(by_evidence, examples, kernel)
        return kernel, train(examples, kernel, max_passes, models[0], thorough=True)

    order = check_random_state(seed).permutation(len(examples.counts))
    folds = deal_folds(examples.counts.argmax(axis=1), _FOLDS, order)

    def by_held_out_likelihood(kernel: Kernel, starts: list[Model] | None) -> tuple[float, list[Model]]:
        score, models = 0.0, []
        for fold in range(_FOLDS):
            test, rest = folds == fold, folds != fold
            part = Examples(examples.rows[rest], examples.counts[rest], examples.origins[rest], examples.seen)
            model = train(part, kernel, max_passes, starts[fold] if starts else None)
            phi = kernel(part.rows[model.vectors], examples.rows[test])
            logits = moderated_logits(phi, model.weights, model.factor, model.sharpness)
            score += float((examples.counts[test] * log_probabilities(logits)).sum())
            models.append(model)
        return score, models

    kernel, _ = _walk(by_held_out_likelihood, examples, kernel)
    return kernel, train(examples, kernel, max_passes, thorough=True)


def _walk(
    evaluate: Callable[[Kernel, list[Model] | None], tuple[float, list[Model]]],
    examples: Examples,
    origin: Kernel,
) -> tuple[Kernel, list[Model]]:
    top, first = evaluate(origin, None)
    best = origin, first
    for ratio in (0.5, 2.0):
        models, misses = first, 0
        for octave in range(1, _OCTAVES + 1):
            kernel = replace(origin, gamma=origin.gamma * ratio**octave)
            if ratio > 1 and degeneracy(examples, kernel):
                break
            score, models = evaluate(kernel, models)
            score -= _NARROWING * octave * (ratio > 1)
            misses = 0 if score > top else misses + 1
            if score > top:
                top, best = score, (kernel, models)
            if misses == _PATIENCE:
                break
    return best
