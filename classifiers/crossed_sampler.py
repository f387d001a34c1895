"""The Gibbs sampler of `crossed_model`.

Plain Gibbs steps crawl in a crossed design, so three exact moves join them: a *shift* trades a constant
between a level and the levels nested in it; a *stretch* rescales a term's effects together with their
covariance; and a *jump* takes an effect that only hidden tokens inform to another mode.

The matrices are a few cues wide, so the algebra is written as loops: a call to LAPACK would cost more than
the sum itself. Each step is a kernel of its own, which compiles much faster than one large one.
"""

from math import exp, log, sqrt

import numpy as np
from numba import njit

FIXED = 2  # the first two terms, intercept and class, have these standard deviations
INTERCEPT_SD, CLASS_SD = 1.0, 3.0
EFFECT_SD = 0.5  # the scale of the half-t prior (2 degrees of freedom) of every other term's
OWN_COVARIANCE = 10.0  # the weight, in tokens, of the classes' common covariance in the prior of each one's
_JITTER = 1e-10  # a variance added to every token, in case one cue is a function of the others

Arrays = tuple[np.ndarray, ...]
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})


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
def _normal(rng: np.random.Generator, precision: np.ndarray, x: np.ndarray) -> None:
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
def _wishart(rng: np.random.Generator, dof: float, rate: np.ndarray, out: np.ndarray) -> None:
    """Draw from Wishart(dof, inverse of `rate`) by Bartlett's method. Overwrites `rate`."""
    d = len(rate)
    _cholesky(rate)
    root = np.empty((d, d))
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
def _add_up(effects: np.ndarray, levels: np.ndarray, fit: np.ndarray) -> None:
    """Each group's mean."""
    for g in range(len(fit)):
        for a in range(fit.shape[1]):
            total = 0.0
            for term in range(len(levels)):
                total += effects[levels[term, g], a]
            fit[g, a] = total


@kernel
def _classify(
    i: int, loose: Arrays, fit: np.ndarray, move: np.ndarray, noise: Arrays, r: np.ndarray, p: np.ndarray
) -> float:
    """Token i's residuals `r` and class probabilities `p`, were each class's mean moved by `move`.

    Returns its log likelihood with the label summed out.
    """
    y, group, log_prior, pattern, _ = loose
    precision, log_det = noise
    m, best, total = pattern[i], -1e300, 0.0
    for k in range(len(p)):
        squares = log_det[m, k]
        for a in range(y.shape[1]):
            x = r[k, a] = y[i, a] - fit[group[i] + k, a] - move[k, a]
            row = 0.0
            for b in range(a):
                row += precision[m, k, a, b] * r[k, b]
            squares += x * (2 * row + precision[m, k, a, a] * x)
        p[k] = log_prior[i, k] - squares / 2
        best = p[k] if p[k] > best else best
    for k in range(len(p)):
        p[k] = exp(p[k] - best) if p[k] > best - 40 else 0.0
        total += p[k]
    for k in range(len(p)):
        p[k] /= total
    return best + log(total)


@kernel
def _pick(p: np.ndarray, uniform: float) -> int:
    chosen = 0
    for k in range(len(p)):
        if p[k] > 0 and uniform >= 0:
            chosen, uniform = k, uniform - p[k]
    return chosen


@kernel
def _jump(
    rng: np.random.Generator,
    state: Arrays,
    inverses: np.ndarray,
    levels: np.ndarray,
    loose: Arrays,
    jumps: Arrays,
    fit: np.ndarray,
    noise: Arrays,
) -> None:
    """Metropolis moves between modes, with the labels summed out.

    The sign flip swaps a talker's means for two classes. The other move proposes an effect from its
    posterior given one of its tokens, which leaves only the other tokens in the acceptance ratio.
    """
    effects, spreads, sigmas, _ = state
    (moves, members), pattern, masks = jumps, loose[3], loose[4]
    n_classes, d = len(sigmas), fit.shape[1]
    move, still, r = np.zeros((n_classes, d)), np.zeros((n_classes, d)), np.zeros((n_classes, d))
    p, x, work = np.empty(n_classes), np.empty(d), np.empty((d, d))
    wide = (np.empty(noise[0].shape), np.empty(noise[1].shape))
    moved = False
    for n in range(len(moves)):
        term, level, first, last, flip = moves[n, 0], moves[n, 1], moves[n, 2], moves[n, 3], moves[n, 4]
        if moved and term != moves[n - 1, 0]:  # one term's levels share no tokens
            _add_up(effects, levels, fit)
            moved = False
        if rng.random() > (0.1 if flip else 0.05 + 1 / (last - first)):  # few tokens make many modes
            continue
        gain, pivot = 0.0, -1
        if flip:
            one = int(rng.random() * n_classes)
            two = (one + 1 + int(rng.random() * (n_classes - 1))) % n_classes
            for a in range(d):
                x[a] = (
                    effects[1 + two, a]
                    + effects[level + two, a]
                    - effects[1 + one, a]
                    - effects[level + one, a]
                )
                for k in range(n_classes):
                    move[k, a] = x[a] if k == one else -x[a] if k == two else 0.0
            for a in range(d):
                for b in range(d):
                    gain -= (
                        x[a]
                        * inverses[term, a, b]
                        * (x[b] + effects[level + one, b] - effects[level + two, b])
                    )
        else:
            pivot = members[first + int(rng.random() * (last - first))]
            m = pattern[pivot]
            for k in range(n_classes):
                for a in range(d):
                    move[k, a] = -effects[level, a]
                    for b in range(d):
                        work[a, b] = sigmas[k, a, b] + spreads[term, a, b]
                wide[1][m, k] = _invert(work, masks[m], wide[0][m, k])
            _classify(pivot, loose, fit, move, wide, r, p)
            label = _pick(p, rng.random())
            for a in range(d):
                x[a] = 0.0
                for b in range(d):
                    work[a, b] = inverses[term, a, b] + noise[0][m, label, a, b]
                    x[a] += noise[0][m, label, a, b] * r[label, b]
            _normal(rng, work, x)
            for k in range(n_classes):
                for a in range(d):
                    move[k, a] += x[a]
        for place in range(first, last):
            if members[place] != pivot:
                gain += _classify(members[place], loose, fit, move, noise, r, p)
                gain -= _classify(members[place], loose, fit, still, noise, r, p)
        if log(1 - rng.random()) < gain:
            moved = True
            for k in range(n_classes if flip else 1):
                for a in range(d):
                    effects[level + k, a] += move[k, a]
    if moved:
        _add_up(effects, levels, fit)


@kernel
def _complete(
    rng: np.random.Generator,
    loose: Arrays,
    fit: np.ndarray,
    noise: Arrays,
    moments: Arrays,
    proba: np.ndarray,
) -> None:
    """Draw each loose token's label and missing cues, and add the token to `moments`."""
    y, group, _, pattern, masks = loose
    counts, sums, products = moments
    precision, n_classes, d = noise[0], len(products), y.shape[1]
    still, r, p = np.zeros((n_classes, d)), np.zeros((n_classes, d)), np.empty(n_classes)
    x, work, first_hidden = np.empty(d), np.empty((d, d)), len(y) - len(proba)
    for i in range(len(y)):
        _classify(i, loose, fit, still, noise, r, p)
        for k in range(n_classes if i >= first_hidden else 0):
            proba[i - first_hidden, k] += p[k]
        k, m = _pick(p, rng.random()), pattern[i]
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
def _term(
    rng: np.random.Generator,
    term: int,
    design: Arrays,
    state: Arrays,
    inverse: np.ndarray,
    precision: np.ndarray,
    moments: Arrays,
    fit: np.ndarray,
) -> None:
    """Draw one term's effects and their covariance, then stretch both."""
    levels, first, last = design[0], design[1][term], design[1][term + 1]
    effects, spread, counts, sums, d = state[0], state[1][term], moments[0], moments[1], fit.shape[1]
    # Each level's likelihood: its precision, and in the last row its precision-weighted mean.
    own, x, work = np.zeros((last - first, d + 1, d)), np.empty(d), np.empty((d, d))
    k = -1
    for g in range(len(fit)):
        k, level = k + 1 if k + 1 < len(precision) else 0, levels[term, g]
        for a in range(d if counts[g] else 0):
            residual = sums[g, a] - counts[g] * (fit[g, a] - effects[level, a])
            for b in range(d):
                own[level - first, a, b] += counts[g] * precision[k, a, b]
                own[level - first, d, b] += residual * precision[k, a, b]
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
def _shift(rng: np.random.Generator, design: Arrays, effects: np.ndarray, inverses: np.ndarray) -> None:
    """Move a constant from nested levels to their parent. No mean changes, so only the priors matter."""
    _, starts, pairs, parents = design
    d = effects.shape[1]
    x, work = np.empty(d), np.empty((d, d))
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


@kernel
def _noise(rng: np.random.Generator, state: Arrays, moments: Arrays, fit: np.ndarray) -> None:
    """Draw each class's covariance, then their common scale. Overwrites the moments' products."""
    sigmas, common, (counts, sums, products) = state[2], state[3], moments
    n_classes, d = len(sigmas), fit.shape[1]
    rate, precision, every, dof = (
        np.zeros((d, d)),
        np.empty((d, d)),
        np.ones(d, np.bool_),
        d + 1 + OWN_COVARIANCE,
    )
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
def advance(
    rng: np.random.Generator,
    thin: int,
    draws: np.ndarray,
    proba: np.ndarray,
    state: Arrays,
    design: Arrays,
    settled: Arrays,
    loose: Arrays,
    jumps: Arrays,
) -> None:
    """Sweep `thin` times for each row of `draws`: log standard deviations, then effects."""
    effects, spreads, sigmas, _ = state
    levels, masks, n_classes, d = design[0], loose[4], len(sigmas), effects.shape[1]
    noise = (np.empty((len(masks), n_classes, d, d)), np.empty((len(masks), n_classes)))
    fit, inverses = np.empty((levels.shape[1], d)), np.empty(spreads.shape)
    _add_up(effects, levels, fit)
    for term in range(len(levels)):
        _invert(spreads[term], masks[-1], inverses[term])
    for row in range(len(draws)):
        for _ in range(thin):
            for m in range(len(masks)):
                for k in range(n_classes):
                    noise[1][m, k] = _invert(sigmas[k], masks[m], noise[0][m, k])
            _jump(rng, state, inverses, levels, loose, jumps, fit, noise)
            moments = (settled[0].copy(), settled[1].copy(), settled[2].copy())
            _complete(rng, loose, fit, noise, moments, proba)
            for term in range(1, len(levels)):  # shifts are enough to move the intercept
                _term(rng, term, design, state, inverses[term], noise[0][-1], moments, fit)
                _add_up(effects, levels, fit)
            _shift(rng, design, effects, inverses)
            _noise(rng, state, moments, fit)
        scales = n_classes + len(levels) - FIXED
        for i in range(draws.shape[1] // d):
            for a in range(d):
                if i >= scales:
                    draws[row, i * d + a] = effects[i - scales, a]
                else:
                    variance = sigmas[i, a, a] if i < n_classes else spreads[i - n_classes + FIXED, a, a]
                    draws[row, i * d + a] = log(variance) / 2
