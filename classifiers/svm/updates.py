"""The compiled loops of the SVM's grid search: SMO along a path of C, and Platt's sigmoid."""

import math

import numpy as np

from ...runtime.types import Codes, Floats, Singles
from ..compiled import entry, inner

_TOLERANCE = 1e-3  # on the optimality gap, as in LIBSVM
_POSITION = 0xFFFF
_FLATTEST, _STEEPEST = 1e-3, 10.0  # the limits of the sigmoid's slope


@inner
def _key(value: float, position: int) -> int:
    """A positive value with its position in the lowest bits, so one vectorised maximum finds both."""
    return (np.float64(value).view(np.int64) & ~_POSITION) | position  # pyright: ignore[reportReturnType]


@inner
def _smo(K: Singles, beta: Floats, error: Floats, low: Floats, high: Floats) -> float:
    """Solve the dual for beta = y·alpha within [low, high], and return the intercept.

    `error` is y - K·beta throughout. Pairs are chosen by second-order gain (Fan, Chen & Lin 2005),
    for a kernel with ones on its diagonal.
    """
    n = len(K)
    i = j = 0
    step = top = gap = 0.0
    for _ in range(1000 * n):
        first = 0
        for k in range(n):
            error[k] -= step * (np.float64(K[i, k]) - K[j, k])
            key = _key(error[k] + 4096.0, k)
            first = max(first, key if beta[k] < high[k] else 0)
        i = first & _POSITION
        top = error[i]
        second = violations = 0
        for k in range(n):
            rise = top - error[k]
            rise = rise if (beta[k] > low[k]) & (rise > 0) else 0.0
            violations += rise > _TOLERANCE
            gain = np.float32(rise * rise) / (np.float32(1.000001) - K[i, k])
            second = max(second, _key(gain, k))
        j = second & _POSITION
        gap = top - error[j]
        if violations == 0:
            break
        step = min(gap / max(2.0 - 2.0 * K[i, j], 1e-12), min(high[i] - beta[i], beta[j] - low[j]))
        beta[i] = high[i] if step == high[i] - beta[i] else beta[i] + step
        beta[j] = low[j] if step == beta[j] - low[j] else beta[j] - step
    free, total, bottom = 0, 0.0, math.inf
    for k in range(n):
        if low[k] < beta[k] < high[k]:
            free, total = free + 1, total + error[k]
        if beta[k] > low[k]:
            bottom = min(bottom, error[k])
    return total / free if free else (top + bottom) / 2


@entry
def held_out_decisions(K: Singles, costs: Floats, folds: Codes, Cs: Floats) -> Floats:
    """For each of the rising `Cs`, every row's decision by a machine trained without its fold.

    `costs` multiplies C for each row, and has the sign of its class.
    """
    out, work = np.empty((len(Cs), len(K))), np.empty((6, len(K)))
    store, train = np.empty(K.size, dtype=np.float32), np.empty(len(K), dtype=np.uintp)
    y, cost, error, beta, low, high = work[0], work[1], work[2], work[3], work[4], work[5]
    everywhere, last = np.empty(len(K)), 0
    for fold in folds:
        last = max(last, fold)
    for fold in range(last + 1):
        n = positives = 0
        for k in range(len(K)):
            if folds[k] != fold:
                train[n], y[n], cost[n], beta[n] = k, math.copysign(1.0, costs[k]), costs[k], 0.0
                error[n] = y[n]
                n, positives = n + 1, positives + (costs[k] > 0)
        within = store[: n * n].reshape(n, n)
        for j in range(n):
            for k in range(n):
                within[j, k] = K[train[j], train[k]]
        for c in range(len(Cs)):
            bounded = 0
            for k in range(n):
                bounded += c > 0 and beta[k] == cost[k] * Cs[c - 1]
            # Start from the last solution: scaled up if much of it sat at the old bound, else as it is.
            growth = Cs[c] / Cs[c - 1] if 50 * bounded > n else 1.0
            for k in range(n):
                bound = cost[k] * Cs[c]
                low[k], high[k] = min(0.0, bound), max(0.0, bound)
                beta[k] = bound if beta[k] * growth / bound > 1 - 1e-12 else beta[k] * growth
                error[k] = y[k] + growth * (error[k] - y[k])
            intercept = (
                _smo(within, beta, error, low, high) if 0 < positives < n else 2.0 * (positives > 0) - 1
            )
            for k in range(len(K)):
                everywhere[k] = 0.0
            for k in range(n):
                everywhere[train[k]] = beta[k]
            for j in range(len(K)):
                if folds[j] == fold:
                    total = intercept
                    for k in range(len(K)):
                        total += everywhere[k] * K[j, k]
                    out[c, j] = total
    return out


@entry
def fit_sigmoid(decisions: Floats, signs: Floats) -> tuple[float, float, float]:
    """The slope, offset and loss of Platt's (1999) sigmoid, with his smoothed targets.

    The slope stays positive, so that chance results on held-out rows never turn the machine round.
    It is capped, since decisions far inside the margin do not carry over from the folds to the final fit.
    """
    positives = 0.0
    for sign in signs:
        positives += sign > 0
    negatives = len(signs) - positives
    slope, offset = _FLATTEST, math.log((positives + 1) / (negatives + 1))
    least, slope_step, offset_step = math.inf, 0.0, 0.0
    for _ in range(200):
        new_slope, new_offset = slope + slope_step, offset + offset_step
        loss = g_slope = g_offset = h_mixed = 0.0
        h_slope = h_offset = 1e-9
        for k in range(len(signs)):
            target = (positives + 1) / (positives + 2) if signs[k] > 0 else 1 / (negatives + 2)
            f = new_slope * decisions[k] + new_offset
            p = 1 / (1 + math.exp(-f))
            loss += max(f, 0.0) + math.log1p(math.exp(-abs(f))) - target * f
            g_slope += (target - p) * decisions[k]
            g_offset += target - p
            h_slope += p * (1 - p) * decisions[k] * decisions[k]
            h_mixed += p * (1 - p) * decisions[k]
            h_offset += p * (1 - p)
        if loss <= least:
            least, slope, offset = loss, new_slope, new_offset
            slope_step = (h_offset * g_slope - h_mixed * g_offset) / (h_slope * h_offset - h_mixed * h_mixed)
            slope_step = min(max(slope_step, _FLATTEST - slope), _STEEPEST - slope)
            offset_step = (g_offset - h_mixed * slope_step) / h_offset
        else:
            slope_step, offset_step = slope_step / 2, offset_step / 2
        if abs(slope_step) + abs(offset_step) < 1e-5:
            break
    return slope, offset, least
