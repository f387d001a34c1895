"""Tipping & Faul's (2003) sequential updates on a working set of basis functions, compiled.

The model is p = σ(Φ'w) with w_j ~ N(0, v_j); a basis function with v_j = 0 is out of the model.
`phi` holds one basis function a row. Training row i stands for `totals[i]` tokens, of which `hits[i]`
are in the positive class. Everything is a plain loop, so that it compiles quickly.
"""

import math

import numpy as np

from ...runtime.compiled import pasted
from ...runtime.types import Codes, Floats
from ..compiled import entry, inner

BIAS = -1  # the number of the constant basis function
# A basis function whose sparsity factor is a smaller share of k'Bk than this is, to rounding
# error, a combination of those in the model.
_ALIGNED = 1e-10
# Updates hold B fixed. The mode is found again once the logits have moved by this mean square, each
# weighted by its B: seldom where the classes overlap, and often where they are nearly separable.
_REACH = 0.05
# A row that is confidently wrong has B near zero, so the quadratic model promises thousands of nats
# for it. In choosing updates, its B is raised to this share of its residual.
_LEAST_CURVATURE = 0.02
_SETBACK = 0.5  # nats; updates that turn out to lose more are taken back in part
_CHUNK = 512  # training rows whose products are summed at a time, to stay in the cache
LEAST_GAIN = 1e-3  # nats; smaller updates are not made


@inner
def _step(v: float, S: float, Q: float, norm: float) -> tuple[float, float]:
    """The best prior variance of one basis function, and the log evidence gained by moving to it.

    One formula covers addition, re-estimation and deletion (Tipping & Faul's appendix).
    """
    rest = 1 - v * S
    if S <= 0 or rest <= 0 or (v == 0 and _ALIGNED * norm >= S):
        return v, 0.0
    s, q = S / rest, Q / rest
    best = max(0.0, (q * q - s) / (s * s))
    if best == v:
        return v, 0.0
    ratio = rest + best * S
    return best, 0.5 * ((best - v) * Q * Q / ratio - math.log(ratio))


@entry
def weighted_products(left: Floats, right: Floats, b: Floats) -> Floats:
    """left·diag(b)·right' over the columns that b covers. Of a matrix with itself, only the lower triangle.

    Most of the time goes here. Three rows meet four, so that the twelve sums stay in AVX2's sixteen
    registers. On these flat shapes that is faster than scaling a copy and calling BLAS.
    """
    out = np.zeros((len(left), len(right)))
    triangle = left is right
    last_j, last_k = len(left) - 1, len(right) - 1
    for at in range(0, len(b), _CHUNK):
        weights = b[at : at + _CHUNK]
        for j in range(0, len(left), 3):
            a0, a1, a2 = left[j, at:], left[min(j + 1, last_j), at:], left[min(j + 2, last_j), at:]
            for k in range(0, min(j + 3, len(right)) if triangle else len(right), 4):
                c0, c1 = right[k, at:], right[min(k + 1, last_k), at:]
                c2, c3 = right[min(k + 2, last_k), at:], right[min(k + 3, last_k), at:]
                p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = r0 = r1 = r2 = r3 = 0.0
                for i in range(len(weights)):
                    p, q, r = a0[i] * weights[i], a1[i] * weights[i], a2[i] * weights[i]
                    p0, q0, r0 = p0 + p * c0[i], q0 + q * c0[i], r0 + r * c0[i]
                    p1, q1, r1 = p1 + p * c1[i], q1 + q * c1[i], r1 + r * c1[i]
                    p2, q2, r2 = p2 + p * c2[i], q2 + q * c2[i], r2 + r * c2[i]
                    p3, q3, r3 = p3 + p * c3[i], q3 + q * c3[i], r3 + r * c3[i]
                sums = (p0, p1, p2, p3, q0, q1, q2, q3, r0, r1, r2, r3)
                for i in range(12):
                    if j + i // 4 <= last_j and k + i % 4 <= last_k:
                        out[j + i // 4, k + i % 4] += sums[i]
    return out


@entry
def _inverse_factor(gram: Floats, v: Floats) -> Floats:
    """L⁻¹, where LL' = ΦBΦ' + diag(1/v) over the basis functions that `v` covers.

    No pivot can be less than 1/v but by rounding, so with that floor the factorisation cannot fail.
    """
    m = len(v)
    lower, inverse = np.zeros((m, m)), np.zeros((m, m))
    for j in range(m):
        pivot = gram[j, j]
        for k in range(j):
            total = gram[j, k]
            for i in range(k):
                total -= lower[j, i] * lower[k, i]
            total *= inverse[k, k]
            lower[j, k] = total
            pivot -= total * total
            for i in range(k + 1):
                inverse[j, i] -= total * inverse[k, i]
        inverse[j, j] = 1.0
        scale = 1 / math.sqrt(max(pivot, 1e-14 * gram[j, j]) + 1 / v[j])
        for k in range(j + 1):
            inverse[j, k] *= scale
    return inverse


@inner
def _log_posterior(
    phi: Floats, v: Floats, w: Floats, totals: Floats, hits: Floats, b: Floats, residual: Floats
) -> float:
    """Log likelihood plus the prior's exponent. Fills in B and the residuals y - p."""
    value = 0.0
    f = residual
    for i in range(len(f)):
        f[i] = 0.0
    for j in range(len(phi)):
        weight = w[j]
        value -= 0.5 * weight * weight / v[j]
        for i in range(len(f)):
            f[i] += weight * phi[j, i]
    for i in range(len(f)):
        odds = math.exp(-min(abs(f[i]), 50.0))
        likelier = 1 / (1 + odds)
        value += hits[i] * f[i] + totals[i] * (math.log(likelier) - max(f[i], 0.0))
        b[i] = totals[i] * odds * likelier * likelier
        residual[i] = hits[i] - totals[i] * (likelier if f[i] > 0 else odds * likelier)
    return value


@pasted
def _find_mode(
    phi: Floats, v: Floats, w: Floats, totals: Floats, hits: Floats, b: Floats, residual: Floats
) -> tuple[float, Floats]:
    """Move w to the posterior mode by damped Newton steps. Returns Laplace's log evidence and L⁻¹."""
    m = len(phi)
    gradient, step = np.zeros(m), np.zeros(m)
    value = _log_posterior(phi, v, w, totals, hits, b, residual)
    chance = 0.0
    for total in totals:
        chance -= total * math.log(2.0)
    if not value > chance:  # a start that is worse than none
        for j in range(m):
            w[j] = 0.0
        value = _log_posterior(phi, v, w, totals, hits, b, residual)
    iteration = 0
    while True:
        inverse = _inverse_factor(weighted_products(phi, phi, b), v)
        decrement = 0.0
        for j in range(m):
            total = -w[j] / v[j]
            for i in range(len(b)):
                total += phi[j, i] * residual[i]
            gradient[j], step[j] = total, 0.0
            total = 0.0
            for k in range(j + 1):
                total += inverse[j, k] * gradient[k]
            for k in range(j + 1):
                step[k] += total * inverse[j, k]
            decrement += total * total
        iteration += 1
        if decrement < 1e-4 or iteration > 100:
            break
        before, move = value, 1.0
        for halving in range(40):
            for j in range(m):
                w[j] += move * step[j]
            value = _log_posterior(phi, v, w, totals, hits, b, residual)
            if value >= before:
                break
            move = -(0.5 ** (halving + 1.0))
        if not value > before:
            iteration = 100
    for j in range(m):
        value += math.log(inverse[j, j] / math.sqrt(v[j]))
    return value, inverse


@pasted
def _factors(gram: Floats, inverse: Floats, v: Floats) -> Floats:
    """ΦC⁻¹Φ', whose diagonal is the sparsity factors S. The model's basis functions come first."""
    m, size = len(inverse), len(gram)
    for j in range(size):
        for k in range(j):
            gram[k, j] = gram[j, k]
    ones, transposed = np.ones(m), np.zeros((m, m))
    for j in range(m):
        for k in range(j + 1):
            transposed[k, j] = inverse[j, k]
    whitened = weighted_products(gram, inverse, ones)
    factors, solved = (
        weighted_products(whitened, whitened, ones),
        weighted_products(whitened, transposed, ones),
    )
    for j in range(size):
        for k in range(j + 1):  # in the model the difference cancels badly, and the other form does not
            factors[j, k] = factors[k, j] = solved[j, k] / v[k] if k < m else gram[j, k] - factors[j, k]
    return factors


@pasted
def _sweep(
    gram: Floats, factors: Floats, Q: Floats, v: Floats, w: Floats, reach: float, boost: float
) -> float:
    """Make the best update again and again, with B held fixed. Returns the gain.

    B is trusted until the logits f have moved by Σ B δf² = `reach`.
    """
    size = len(v)
    column, moved = np.zeros(size), np.zeros(size)
    gained = 0.0
    for _ in range(10 * size):
        chosen, target, most, priority = -1, 0.0, 0.0, LEAST_GAIN
        for j in range(size):
            best, gain = _step(v[j], factors[j, j], boost * Q[j], gram[j, j])
            rank = gain + 1e9 if best == 0 and v[j] > 0 else gain  # deletions first
            if rank > priority:
                chosen, target, most, priority = j, best, gain, rank
        if chosen < 0:
            break
        change = target - v[chosen]
        scale, quality = change / (1 + change * factors[chosen, chosen]), Q[chosen]
        v[chosen] = target
        gained += max(most, LEAST_GAIN)
        for j in range(size):
            column[j] = factors[chosen, j]
        for j in range(size):
            share = scale * column[j]
            Q[j] -= share * quality
            moved[j] = v[j] * Q[j] - w[j]
            for k in range(size):
                factors[j, k] -= share * column[k]
        distance = 0.0
        for j in range(size):
            if moved[j] != 0:
                total = 0.0
                for k in range(size):
                    total += gram[j, k] * moved[k]
                distance += total * moved[j]
        if distance > reach:
            break
    if gained > 0:
        for j in range(size):
            w[j] = moved[j] + w[j] if v[j] > 0 else 0.0
    return gained


@pasted
def _model_first(phi: Floats, model: Floats) -> int:
    """Sort the working set so that the basis functions in the model come first, and count them."""
    m = 0
    for j in range(len(phi)):
        if model[1, j] > 0:
            if j > m:
                for i in range(phi.shape[1]):
                    phi[m, i], phi[j, i] = phi[j, i], phi[m, i]
                for i in range(len(model)):
                    model[i, m], model[i, j] = model[i, j], model[i, m]
            m += 1
    return m


@entry
def refine(
    phi: Floats, model: Floats, totals: Floats, hits: Floats, rounds: int, tolerance: float, boost: float
) -> tuple[float, float, Floats, Floats, Floats, Floats]:
    """Raise the evidence over a working set, relinearising up to `rounds` times or to within `tolerance`.

    `model` has five rows: the basis functions' numbers, v, w, and room for the previous v and w. It and
    `phi` are changed in place, and sorted so that the basis functions in the model come first. A `boost`
    above one overstates every quality factor Q, which lets more of them in.

    Returns the log evidence, the gain that the updates promised and L⁻¹; then, for `addition_gains`,
    L⁻¹ and B with the floor on B, and y - p.
    """
    size, n = phi.shape
    v, w, previous_v, previous_w = model[1], model[2], model[3], model[4]
    b, residual, Q = np.zeros(n), np.zeros(n), np.zeros(size)
    promised, previous, retreats = 0.0, -math.inf, 0
    while True:
        m = _model_first(phi, model)
        evidence, inverse = _find_mode(phi[:m], v[:m], w, totals, hits, b, residual)
        if boost == 1 and evidence < previous - _SETBACK and retreats < 8:
            # Go half way back on a log scale, on which zero counts as a hundredth of the other end.
            for j in range(size):
                v[j] = math.sqrt(max(v[j], previous_v[j] / 100) * max(previous_v[j], v[j] / 100))
                w[j] = previous_w[j]
            retreats += 1
            continue
        mass = 0.0
        for i in range(n):
            b[i] = max(b[i], _LEAST_CURVATURE * abs(residual[i]))
            mass += b[i]
        needed = phi[: size if rounds else m]
        gram = weighted_products(needed, needed, b)
        floored = _inverse_factor(gram, v[:m])
        if rounds == 0:
            break
        for j in range(size):
            total = 0.0
            for i in range(n):
                total += phi[j, i] * residual[i]
            Q[j] = w[j] / v[j] if j < m else total
            previous_v[j], previous_w[j] = v[j], w[j]
        gained = _sweep(gram, _factors(gram, floored, v), Q, v, w, _REACH * mass, boost)
        if gained == 0:
            break
        promised, previous, retreats = promised + gained, evidence, 0
        rounds = rounds - 1 if gained > tolerance / 2 else 0
    return evidence, promised, inverse, floored, b, residual


@entry
def addition_gains(candidates: Floats, phi: Floats, inverse: Floats, b: Floats, residual: Floats) -> Floats:
    """The log evidence to be gained by adding each of `candidates` to the model `phi`."""
    whitened = weighted_products(weighted_products(candidates, phi, b), inverse, np.ones(len(phi)))
    gains = np.zeros(len(candidates))
    for j in range(len(candidates)):
        norm = quality = explained = 0.0
        for i in range(len(b)):
            norm += candidates[j, i] * candidates[j, i] * b[i]
            quality += candidates[j, i] * residual[i]
        for k in range(len(phi)):
            explained += whitened[j, k] * whitened[j, k]
        gains[j] = _step(0.0, norm - explained, quality, norm)[1]
    return gains


def with_candidates(model: Floats, indices: Codes) -> Floats:
    """A working set: the model, and then these basis functions, which are not yet in it."""
    grown = np.zeros((len(model), model.shape[1] + len(indices)))
    grown[:, : model.shape[1]], grown[0, model.shape[1] :] = model, indices
    return grown
