"""The SVM's compiled loops: SMO on a stored kernel matrix, and Platt's sigmoid."""

import math

import numpy as np

from ...runtime.compiled import pasted
from ...runtime.types import Floats, Singles
from ..compiled import entry, inner

TOLERANCE = 1e-3  # on the optimality gap, as in LIBSVM
_WHOLE_ROWS = 250  # a smaller problem is solved whole;
_ROWS_A_STEP = 32  # a larger one takes a step on all rows for each so many,
_SHRUNK_STEPS = 2  # and then so many steps for each unsettled row on those alone
_POSITION = 0xFFFF
_FLATTEST, _STEEPEST = 1e-3, 10.0  # the limits of the sigmoid's slope


@inner
def _key(value: float, position: int) -> int:
    """A positive value with its position in the lowest bits, so one vectorised maximum finds both."""
    return (np.float64(value).view(np.int64) & ~_POSITION) | position  # pyright: ignore[reportReturnType]


@inner
def _smo(K: Singles, dual: Floats, tolerance: float, steps: int) -> bool:
    """Take up to so many `steps` on the dual, and say whether it is solved.

    Pairs are chosen by second-order gain (Fan, Chen & Lin 2005), for a kernel with ones on its diagonal.
    """
    beta, error, low, high = dual[0], dual[1], dual[2], dual[3]
    n = len(K)
    i = j = 0
    step = 0.0
    while True:
        first = 0
        for k in range(n):
            error[k] -= step * (np.float64(K[i, k]) - K[j, k])
            key = _key(error[k] + 4096.0, k)
            first = max(first, key if beta[k] < high[k] else 0)
        if first == 0:  # no beta can rise
            return True
        i = first & _POSITION
        top = error[i]
        second = violations = 0
        for k in range(n):
            rise = top - error[k]
            rise = rise if (beta[k] > low[k]) & (rise > 0) else 0.0
            violations += rise > tolerance
            gain = np.float32(rise * rise) / (np.float32(1.000001) - K[i, k])
            second = max(second, _key(gain, k))
        j = second & _POSITION
        gap = top - error[j]
        if violations == 0 or steps == 0:
            return violations == 0
        steps -= 1
        step = min(gap / max(2.0 - 2.0 * K[i, j], 1e-12), min(high[i] - beta[i], beta[j] - low[j]))
        beta[i] = high[i] if step == high[i] - beta[i] else beta[i] + step
        beta[j] = low[j] if step == beta[j] - low[j] else beta[j] - step


@pasted
def _solve(K: Singles, dual: Floats, tolerance: float, spare: Singles) -> float:
    """Solve one dual, and return its intercept.

    Most of beta soon settles at a bound, so in a large problem most steps are taken on a copy of the
    rest alone: Joachims's (1999) shrinking.
    """
    n = len(K)
    beta, error, low, high = dual[0], dual[1], dual[2], dual[3]
    part, active = np.empty((4, n)), np.empty(n, dtype=np.uintp)
    budget = 1000 * n
    while True:
        steps = budget if n < _WHOLE_ROWS else n // _ROWS_A_STEP
        solved = _smo(K, dual, tolerance, steps)
        budget -= steps
        top, bottom, free, total = -math.inf, math.inf, 0, 0.0
        for k in range(n):
            if beta[k] < high[k] and error[k] > top:
                top = error[k]
            if beta[k] > low[k] and error[k] < bottom:
                bottom = error[k]
            if low[k] < beta[k] < high[k]:
                free, total = free + 1, total + error[k]
        if solved or budget <= 0:
            if math.isinf(top) or math.isinf(bottom):  # it has seen one class only
                return -1.0 if math.isinf(top) else 1.0
            return total / free if free else (top + bottom) / 2
        m = 0
        for k in range(n):
            if (beta[k] < high[k] and error[k] >= bottom) or (beta[k] > low[k] and error[k] <= top):
                active[m] = k
                part[0, m], part[1, m], part[2, m], part[3, m] = beta[k], error[k], low[k], high[k]
                m += 1
        if 2 * m > n:
            continue
        among = spare[: m * m].reshape(m, m)
        for j in range(m):
            source = K[active[j]]
            for k in range(m):
                among[j, k] = source[active[k]]
        _smo(among, part, tolerance, _SHRUNK_STEPS * m)
        for j in range(m):
            row = active[j]
            change, beta[row] = part[0, j] - beta[row], part[0, j]
            if change != 0:
                for k in range(n):
                    error[k] -= change * K[row, k]


@pasted
def _raise_bounds(dual: Floats, y: Floats, growth: float) -> None:
    """Multiply C by `growth`. The solution is scaled up too if much of it sat at the old bounds."""
    beta, error, low, high = dual[0], dual[1], dual[2], dual[3]
    bounded = trained = 0
    for k in range(len(y)):
        bounded += beta[k] != 0 and beta[k] == low[k] + high[k]
        trained += low[k] < high[k]
    scale = growth if 50 * bounded > trained else 1.0
    for k in range(len(y)):
        low[k], high[k] = low[k] * growth, high[k] * growth
        bound = low[k] + high[k]
        beta[k] = bound if abs(beta[k]) * scale > (1 - 1e-12) * abs(bound) else beta[k] * scale
        error[k] = y[k] + scale * (error[k] - y[k])


@entry
def solve_duals(
    K: Singles, y: Floats, duals: Floats, growth: float, tolerance: float, spare: Singles, intercepts: Floats
) -> None:
    """Solve several machines' `duals` in place, after multiplying C by `growth`, and fill in `intercepts`.

    A dual's rows are beta = y·alpha, the error y - K·beta, and the lower and upper bounds of beta. `spare`
    is room for a quarter of K.
    """
    for machine in range(len(duals)):
        if growth != 1:
            _raise_bounds(duals[machine], y, growth)
        intercepts[machine] = _solve(K, duals[machine], tolerance, spare)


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
