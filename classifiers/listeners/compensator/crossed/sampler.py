"""The Gibbs sampler of `model.CrossedModel`.

Plain Gibbs steps crawl in a crossed design, so three exact moves join them: a *shift* trades a constant
between a level and the levels nested in it; a *stretch* rescales a term's effects together with their
covariance; and a *jump* takes an effect that only hidden tokens inform to another mode.

The matrices are a few cues wide, so the algebra is written as loops: a call to LAPACK would cost more than
the sum itself.
"""

from math import exp, log, sqrt
from typing import Any

import numpy as np

from .....runtime.compiled import compiler
from .arrays import Data, Design, Jumps, Loose, Moments, Noise, State

FIXED = 2  # the first two terms, intercept and class, have these standard deviations
INTERCEPT_SD, CLASS_SD = 1.0, 3.0
EFFECT_SD = 0.5  # the scale of the half-t prior (2 degrees of freedom) of every other term's
OWN_COVARIANCE = 10.0  # the weight, in tokens, of the classes' common covariance in the prior of each one's
_JITTER = 1e-10  # a variance added to every token, in case one cue is a function of the others

Random = np.random.Generator
kernel = compiler("reassoc", "contract", "arcp")


@kernel
def _cholesky(a: np.ndarray) -> None:
    """Replace the lower triangle of `a` by its Cholesky factor."""
    for i in range(len(a)):
        for j in range(i + 1):
            total = a[i, j]
            for m in range(j):
                total -= a[i, m] * a[j, m]
            a[i, j] = sqrt(total) if i == j else total / a[j, j]


@kernel
def _normal(rng: Random, precision: np.ndarray, x: np.ndarray) -> None:
    """Replace `x`, a precision-weighted mean, by a draw. Overwrites `precision`."""
    _cholesky(precision)
    for i in range(len(x)):
        for j in range(i):
            x[i] -= precision[i, j] * x[j]
        x[i] /= precision[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] += rng.standard_normal()
        for j in range(i + 1, len(x)):
            x[i] -= precision[j, i] * x[j]
        x[i] /= precision[i, i]


@kernel
def _invert(a: np.ndarray, seen: np.ndarray, out: np.ndarray) -> float:
    """Invert the part of `a` for the cues `seen` into `out`, zero elsewhere. Returns its log determinant."""
    d, log_det = len(a), 0.0
    for i in range(d):
        for j in range(d):
            out[i, j] = a[i, j] if seen[i] and seen[j] else 0.0
    for p in range(d):  # Gauss-Jordan, which needs no pivoting on a positive definite matrix
        if seen[p]:
            pivot, out[p, p] = out[p, p], 1.0
            log_det += log(pivot)
            for j in range(d):
                out[p, j] /= pivot
            for i in range(d):
                if i != p:
                    factor, out[i, p] = out[i, p], 0.0
                    for j in range(d):
                        out[i, j] -= factor * out[p, j]
    return log_det


@kernel
def _wishart(rng: Random, dof: float, rate: np.ndarray, out: np.ndarray) -> None:
    """Draw from Wishart(dof, inverse of `rate`) by Bartlett's method. Overwrites `rate`."""
    d = len(rate)
    _cholesky(rate)
    root = np.zeros((d, d))
    for c in range(d):
        for i in range(d - 1, -1, -1):
            x = sqrt(2 * rng.standard_gamma((dof - i) / 2)) if i == c else rng.standard_normal() * (i > c)
            for j in range(i + 1, d):
                x -= rate[j, i] * root[j, c]
            root[i, c] = x / rate[i, i]
    for i in range(d):
        for j in range(d):
            out[i, j] = 0.0
            for c in range(d):
                out[i, j] += root[i, c] * root[j, c]


@kernel
def _add_up(design: Design, effects: np.ndarray, fit: np.ndarray) -> None:
    """Each group's mean."""
    levels, loadings = design.levels, design.loadings
    for first in range(0, len(fit), loadings.shape[1]):
        for k in range(loadings.shape[1]):
            for a in range(fit.shape[1]):
                total = 0.0
                for term in range(len(levels)):
                    total += effects[levels[term, first + k], a] * loadings[term, k, a]
                fit[first + k, a] = total


@kernel
def _classify(
    i: Any, loose: Loose, fit: np.ndarray, move: np.ndarray, noise: Noise, r: np.ndarray, p: np.ndarray
) -> float:
    """Token i's residuals `r` and class probabilities `p`, were each class's mean moved by `move`.

    The last entry of `p` is the chance that it is a stray. Returns its log likelihood, the label summed out.
    """
    y, group, log_prior, pattern, _ = loose
    precision, log_det = noise
    m, best, total = pattern[i], -1e300, 0.0
    for k in range(len(r)):
        squares = log_det[m, k]
        for a in range(y.shape[1]):
            x = r[k, a] = y[i, a] - fit[group[i] + k, a] - move[k, a]
            row = 0.0
            for b in range(a):
                row += precision[m, k, a, b] * r[k, b]
            squares += x * (2 * row + precision[m, k, a, a] * x)
        p[k] = log_prior[i, k] - squares / 2
        best = p[k] if p[k] > best else best
    for k in range(len(r)):
        p[k] = exp(p[k] - best) if p[k] > best - 40 else 0.0
        total += p[k]
    for k in range(len(r)):
        p[k] /= total
    top = best if best > log_prior[i, -1] else log_prior[i, -1]
    stray = exp(log_prior[i, -1] - top)
    total = stray + (total if top == best else total * exp(best - top))
    p[-1] = stray / total
    return top + log(total)


@kernel
def _pick(p: np.ndarray, uniform: float) -> int:
    """A class drawn from the probabilities of `_classify`, or -1 for a stray."""
    chosen, uniform = -1, (uniform - p[-1]) / (1 - p[-1])
    for k in range(len(p) - 1):
        if p[k] > 0 and uniform >= 0:
            chosen, uniform = k, uniform - p[k]
    return chosen


@kernel
def _jump(rng: Random, design: Design, loose: Loose, jumps: Jumps, s: State, noise: Noise) -> None:
    """Metropolis moves between modes, with the labels summed out.

    The sign flip mirrors a talker's contrast. The other move proposes an effect from its posterior given
    one of its tokens, which leaves only the other tokens in the acceptance ratio.
    """
    effects, fit, (n_classes, d, _), moved = s.effects, s.fit, s.sigmas.shape, False
    move, still, r = np.zeros((n_classes, d)), np.zeros((n_classes, d)), np.zeros((n_classes, d))
    p, x, work = np.zeros(n_classes + 1), np.zeros(d), np.zeros((d, d))
    wide = Noise(noise.precision.copy(), noise.log_det.copy())
    for n in range(len(jumps.moves)):
        term, level, first, last = jumps.moves[n]
        if moved and term != jumps.moves[n - 1, 0]:  # one term's levels share no tokens
            _add_up(design, effects, fit)
            moved = False
        if rng.random() > 0.05 + 1 / (last - first):  # the fewer the tokens, the more the modes
            continue
        odds, pivot = 0.0, -1
        if term == design.gain:
            for a in range(d):
                x[a] = -2 - effects[level, a]
                for b in range(d):
                    odds -= 2 * s.inverses[term, a, b] * (1 + effects[level, a])
        else:
            pivot = jumps.members[first + int(rng.random() * (last - first))]
            m = loose.pattern[pivot]
            for k in range(n_classes):
                for a in range(d):
                    move[k, a] = -effects[level, a]
                    for b in range(d):
                        work[a, b] = s.sigmas[k, a, b] + s.spreads[term, a, b]
                wide.log_det[m, k] = _invert(work, loose.masks[m], wide.precision[m, k])
            _classify(pivot, loose, fit, move, wide, r, p)
            k = _pick(p, rng.random())
            for a in range(d):
                x[a] = 0.0
                for b in range(d):
                    work[a, b] = s.inverses[term, a, b] + noise.precision[m, k, a, b] * (k >= 0)
                    x[a] += noise.precision[m, k, a, b] * r[k, b] * (k >= 0)
            _normal(rng, work, x)
        for k in range(n_classes):
            for a in range(d):
                move[k, a] = (x[a] - effects[level, a]) * design.loadings[term, k, a]
        for place in range(first, last):
            if jumps.members[place] != pivot:
                odds += _classify(jumps.members[place], loose, fit, move, noise, r, p)
                odds -= _classify(jumps.members[place], loose, fit, still, noise, r, p)
        if log(1 - rng.random()) <= odds:
            moved = True
            for a in range(d):
                effects[level, a] = x[a]
    if moved:
        _add_up(design, effects, fit)


@kernel
def _complete(
    rng: Random, loose: Loose, fit: np.ndarray, noise: Noise, seen: Moments, proba: np.ndarray
) -> None:
    """Draw each loose token's label and missing cues, and add the token to `seen`."""
    y, group, _, pattern, masks = loose
    counts, sums, products = seen
    precision, n_classes, d = noise.precision, len(products), y.shape[1]
    still, r, p = np.zeros((n_classes, d)), np.zeros((n_classes, d)), np.zeros(n_classes + 1)
    x, work, first_hidden = np.zeros(d), np.zeros((d, d)), len(y) - len(proba)
    for i in range(len(y)):
        _classify(i, loose, fit, still, noise, r, p)
        for k in range(n_classes if i >= first_hidden else 0):
            proba[i - first_hidden, k] += p[k]
        k, m = _pick(p, rng.random()), pattern[i]
        if k < 0:
            continue
        if m < len(masks) - 1:  # the last pattern has every cue
            for a in range(d):
                x[a] = 0.0
                for b in range(d):
                    work[a, b] = 1.0 * (a == b) if masks[m, a] or masks[m, b] else precision[-1, k, a, b]
                    x[a] -= precision[-1, k, a, b] * r[k, b] * masks[m, b]
            _normal(rng, work, x)
        g = group[i] + k
        counts[g] += 1
        for a in range(d):
            x[a] = y[i, a] if masks[m, a] else fit[g, a] + x[a]
            sums[g, a] += x[a]
            for b in range(a + 1):
                products[k, a, b] += x[a] * x[b]


@kernel
def _term(rng: Random, term: int, design: Design, s: State, precision: np.ndarray, seen: Moments) -> None:
    """Draw one term's effects and their covariance, then stretch both."""
    levels, first, last, d = design.levels, design.starts[term], design.starts[term + 1], len(s.common)
    effects, fit, spread, inverse = s.effects, s.fit, s.spreads[term], s.inverses[term]
    (counts, sums, _), loading = seen, design.loadings[term]
    # Each level's likelihood: its precision, and in the last row its precision-weighted mean.
    own, x, work = np.zeros((last - first, d + 1, d)), np.zeros(d), np.zeros((d, d))
    k = -1
    for g in range(len(fit)):
        k, level = k + 1 if k + 1 < len(precision) else 0, levels[term, g]
        for a in range(d if counts[g] else 0):
            residual = sums[g, a] - counts[g] * (fit[g, a] - effects[level, a] * loading[k, a])
            for b in range(d):
                own[level - first, a, b] += counts[g] * loading[k, a] * precision[k, a, b] * loading[k, b]
                own[level - first, d, b] += residual * precision[k, a, b] * loading[k, b]
    for level in range(first, last):
        for a in range(d):
            x[a] = own[level - first, d, a]
            for b in range(d):
                work[a, b] = own[level - first, a, b] + inverse[a, b]
        _normal(rng, work, x)
        for a in range(d):
            effects[level, a] = x[a]
    if term < FIXED:
        return
    rate, work, x = np.zeros((d, d)), np.zeros((d, d)), np.zeros(d)
    for a in range(d):
        auxiliary = rng.standard_gamma(1 + d / 2) / (2 * inverse[a, a] + 1 / EFFECT_SD**2)
        rate[a, a], work[a, a] = 4 * auxiliary, 2 * auxiliary / EFFECT_SD**2
    for level in range(first, last):
        for a in range(d):
            x[a] += effects[level, a] * own[level - first, d, a]
            for b in range(a + 1):
                rate[a, b] += effects[level, a] * effects[level, b]
                work[a, b] += effects[level, a] * effects[level, b] * own[level - first, a, b]
    _wishart(rng, d + 1.0 + last - first, rate, inverse)
    _invert(inverse, np.ones(d, np.bool_), spread)
    _normal(rng, work, x)
    for a in range(d):
        for level in range(first, last):
            effects[level, a] *= x[a]
        for b in range(d):
            spread[a, b] *= x[a] * x[b]
            inverse[a, b] /= x[a] * x[b]


@kernel
def _shift(rng: Random, design: Design, effects: np.ndarray, inverses: np.ndarray) -> None:
    """Move a constant from nested levels to their parent. No mean changes, so only the priors matter."""
    starts, pairs, parents, d = design.starts, design.pairs, design.parents, effects.shape[1]
    x, work = np.zeros(d), np.zeros((d, d))
    for n in range(len(pairs)):
        outer, inner = pairs[n, 0], pairs[n, 1]
        first, last = starts[outer], starts[outer + 1]
        totals, sizes = np.zeros((last - first, d)), np.zeros(last - first)
        for level in range(starts[inner], starts[inner + 1]):
            sizes[parents[n, level] - first] += 1
            for a in range(d):
                totals[parents[n, level] - first, a] += effects[level, a]
        for i in range(last - first):
            for a in range(d):
                x[a] = 0.0
                for b in range(d):
                    work[a, b] = inverses[outer, a, b] + sizes[i] * inverses[inner, a, b]
                    x[a] += (
                        inverses[inner, a, b] * totals[i, b] - inverses[outer, a, b] * effects[first + i, b]
                    )
            _normal(rng, work, x)
            for a in range(d):
                totals[i, a] = x[a]
                effects[first + i, a] += x[a]
        for level in range(starts[inner], starts[inner + 1]):
            for a in range(d):
                effects[level, a] -= totals[parents[n, level] - first, a]
    if design.gain > 0:  # and from every talker's gain to the class effects
        first, last, contrast = starts[design.gain], starts[design.gain + 1], design.loadings[design.gain]
        for a in range(d):
            x[a] = 0.0
            for b in range(d):
                work[a, b] = (last - first) * inverses[design.gain, a, b]
                for level in range(first, last):
                    x[a] += inverses[design.gain, a, b] * effects[level, b]
            for k in range(len(contrast)):
                work[a, a] += (contrast[k, a] / CLASS_SD) ** 2
                x[a] -= contrast[k, a] * effects[1 + k, a] / CLASS_SD**2
        _normal(rng, work, x)
        for a in range(d):
            for level in range(first, last):
                effects[level, a] -= x[a]
            for k in range(len(contrast)):
                effects[1 + k, a] += x[a] * contrast[k, a]


@kernel
def _noise(rng: Random, s: State, seen: Moments) -> None:
    """Draw each class's covariance, then their common scale. Overwrites the moments' products."""
    sigmas, common, fit, (counts, sums, products) = s.sigmas, s.common, s.fit, seen
    n_classes, d = len(sigmas), fit.shape[1]
    rate, precision = np.zeros((d, d)), np.zeros((d, d))
    every, dof = np.ones(d, np.bool_), d + 1 + OWN_COVARIANCE
    for k in range(n_classes):
        scatter, n = products[k], 0.0
        for g in range(k, len(fit), n_classes):
            n += counts[g]
            for a in range(d if counts[g] else 0):
                residual = sums[g, a] - counts[g] * fit[g, a]
                for b in range(a + 1):
                    scatter[a, b] -= residual * fit[g, b] + fit[g, a] * sums[g, b]
        for a in range(d):
            for b in range(a + 1):
                scatter[a, b] += common[a, b] + n * _JITTER * (a == b)
        _wishart(rng, dof + n, scatter, precision)
        _invert(precision, every, sigmas[k])
        for a in range(d):
            for b in range(a + 1):
                rate[a, b] += precision[a, b] + (a == b and k == 0) * d / OWN_COVARIANCE
    _wishart(rng, d + n_classes * dof, rate, common)


@kernel
def advance(rng: Random, thin: int, draws: np.ndarray, proba: np.ndarray, s: State, data: Data) -> None:
    """Sweep `thin` times for each row of `draws`: log standard deviations, then effects."""
    (design, settled, loose, jumps), (n_classes, d, _) = data, s.sigmas.shape
    noise = Noise(np.zeros((len(loose.masks), n_classes, d, d)), np.zeros((len(loose.masks), n_classes)))
    scales = n_classes + len(s.spreads) - FIXED
    for row in range(len(draws)):
        for _ in range(thin):
            for m in range(len(loose.masks)):
                for k in range(n_classes):
                    noise.log_det[m, k] = _invert(s.sigmas[k], loose.masks[m], noise.precision[m, k])
            _jump(rng, design, loose, jumps, s, noise)
            seen = Moments(settled.counts.copy(), settled.sums.copy(), settled.products.copy())
            _complete(rng, loose, s.fit, noise, seen, proba)
            for term in range(1, len(s.spreads)):  # shifts are enough to move the intercept
                _term(rng, term, design, s, noise.precision[-1], seen)
                _add_up(design, s.effects, s.fit)
            _shift(rng, design, s.effects, s.inverses)
            _noise(rng, s, seen)
        for j in range(draws.shape[1]):
            i, a = divmod(j, d)
            if i < scales:
                spread = s.sigmas[i] if i < n_classes else s.spreads[i - n_classes + FIXED]
                draws[row, j] = log(spread[a, a]) / 2
            else:
                draws[row, j] = s.effects[i - scales, a]
