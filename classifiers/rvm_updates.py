"""Tipping & Faul's (2003) sequential updates on a working set of basis functions, compiled.

The model is p = σ(Φ'w) with w_j ~ N(0, v_j); a basis function with v_j = 0 is out of the model.
`phi` holds one basis function a row. Training row i stands for `totals[i]` tokens, of which `hits[i]`
are in the positive class. Everything is a plain loop or a matrix product, so that it compiles quickly.
"""

import math

import numpy as np
from numba import njit

from .kernels import Floats

_MATH = {"reassoc", "contract", "nsz", "arcp"}  # lets sums vectorise, and keeps infinities
_inner = njit(fastmath=_MATH, error_model="numpy")
_entry = njit(fastmath=_MATH, error_model="numpy", cache=True, nogil=True)

# A basis function whose sparsity factor is a smaller share of k'Bk than this is, to rounding
# error, a combination of those in the model.
_ALIGNED = 1e-10


@_inner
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


@_entry
def addition_gains(phi: Floats, projected: Floats, b: Floats) -> Floats:
    """The gain from adding each row of `phi`, given its products with `refine`'s probes."""
    gains = np.empty(len(phi))
    for j in range(len(phi)):
        norm = explained = 0.0
        for i in range(len(b)):
            norm += phi[j, i] * phi[j, i] * b[i]
        for k in range(projected.shape[1] - 1):
            explained += projected[j, k] ** 2
        gains[j] = _step(0.0, norm - explained, projected[j, projected.shape[1] - 1], norm)[1]
    return gains


@_inner
def _matrix(rows: int, columns: int) -> Floats:
    return np.empty((rows, columns))


@_inner
def _gram(phi: Floats, b: Floats, scratch: Floats) -> Floats:
    """ΦBΦ'."""
    scaled = scratch[: len(phi)]
    for j in range(len(phi)):
        for i in range(len(b)):
            scaled[j, i] = phi[j, i] * b[i]
    return np.dot(scaled, phi.T)


@_inner
def _inverse_factor(gram: Floats, v: Floats) -> Floats:
    """L⁻¹, where LL' = ΦBΦ' + diag(1/v) over the basis functions that `gram` covers.

    No pivot can be less than 1/v but by rounding, so with that floor the factorisation cannot fail.
    """
    m = len(gram)
    lower, inverse = _matrix(m, m), _matrix(m, m)
    for j in range(m):
        for k in range(m):
            inverse[j, k] = 0.0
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


@_inner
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


@_inner
def _find_mode(
    phi: Floats,
    v: Floats,
    w: Floats,
    totals: Floats,
    hits: Floats,
    b: Floats,
    residual: Floats,
    scratch: Floats,
) -> tuple[float, Floats]:
    """Move w to the posterior mode by damped Newton steps. Returns Laplace's log evidence and L⁻¹."""
    m = len(phi)
    work = _matrix(2, m)
    gradient, step = work[0], work[1]
    value = _log_posterior(phi, v, w, totals, hits, b, residual)
    iteration = 0
    while True:
        inverse = _inverse_factor(_gram(phi, b, scratch), v)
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


@_inner
def _factors(gram: Floats, inverse: Floats, v: Floats) -> Floats:
    """ΦC⁻¹Φ', whose diagonal is the sparsity factors S. The model's basis functions come first."""
    m, size = len(inverse), len(gram)
    whitened = np.dot(inverse, gram[:m])
    factors = np.dot(whitened.T, whitened)
    solved = np.dot(inverse.T, whitened)
    for j in range(size):
        for k in range(size):
            factors[j, k] = gram[j, k] - factors[j, k]
    for j in range(m):  # in the model that difference cancels badly, and this form does not
        for k in range(j, size):
            factors[j, k] = factors[k, j] = solved[j, k] / v[j]
    return factors


@_inner
def _sweep(gram: Floats, factors: Floats, Q: Floats, v: Floats, w: Floats, reach: float, tol: float) -> float:
    """Make the best update again and again, with B held fixed. Returns the gain.

    B is trusted until the logits f have moved by Σ B δf² = `reach`.
    """
    size = len(v)
    work = _matrix(2, size)
    column, moved = work[0], work[1]
    gained = 0.0
    for _ in range(10 * size):
        chosen, target, most, priority = -1, 0.0, 0.0, tol
        for j in range(size):
            best, gain = _step(v[j], factors[j, j], Q[j], gram[j, j])
            rank = gain + 1e9 if best == 0 and v[j] > 0 else gain  # deletions first
            if rank > priority:
                chosen, target, most, priority = j, best, gain, rank
        if chosen < 0:
            break
        change = target - v[chosen]
        scale, quality = change / (1 + change * factors[chosen, chosen]), Q[chosen]
        v[chosen] = target
        gained += max(most, tol)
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


@_entry
def refine(
    phi: Floats, model: Floats, totals: Floats, hits: Floats, rounds: int, reach: float, tol: float
) -> tuple[float, float, Floats, Floats, Floats]:
    """Raise the evidence over a working set, relinearising up to `rounds` times.

    `model` has three rows: the basis functions' numbers, v and w. It and `phi` are changed in place,
    and sorted so that the basis functions in the model come first.

    Returns the log evidence, the gain that the updates promised, L⁻¹, B, and the probes: the rows
    of L⁻¹ΦB and then y - p, whose products with any basis function give its S and Q.
    """
    size, n = phi.shape
    v, w = model[1], model[2]
    scratch, work = _matrix(size + 1, n), _matrix(2, n)
    b, residual, Q = work[0], work[1], _matrix(1, size)[0]
    promised = 0.0
    while True:
        m = 0
        for j in range(size):
            if v[j] > 0:
                if j > m:
                    for i in range(n):
                        phi[m, i], phi[j, i] = phi[j, i], phi[m, i]
                    for i in range(3):
                        model[i, m], model[i, j] = model[i, j], model[i, m]
                m += 1
        evidence, inverse = _find_mode(phi[:m], v, w, totals, hits, b, residual, scratch)
        if rounds == 0:
            break
        gram = _gram(phi, b, scratch)
        factors = _factors(gram, inverse, v)
        mass = 0.0
        for i in range(n):
            mass += b[i]
        for j in range(size):
            total = 0.0
            for i in range(n):
                total += phi[j, i] * residual[i]
            Q[j] = w[j] / v[j] if j < m else total
        gained = _sweep(gram, factors, Q, v, w, reach * mass, tol)
        if gained == 0:
            break
        promised += gained
        rounds = rounds - 1 if gained > 30 * tol else 0
    probes = scratch[: m + 1]
    whitened = np.dot(inverse, phi[:m])
    for j in range(m + 1):
        for i in range(n):
            probes[j, i] = whitened[j, i] * b[i] if j < m else residual[i]
    return evidence, promised, inverse, b, probes
