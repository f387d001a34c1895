"""The SVM's compiled loops: SMO on a stored kernel matrix, and Platt's sigmoid.

A machine's dual has four rows: beta = y·alpha, the error y - K·beta, and the lower and upper bounds of beta.
"""

import math

import numpy as np

from ...runtime.compiled import kernel, pasted
from ...runtime.types import Codes, Floats, Singles
from ..compiled import entry, inner

TOLERANCE = 1e-3  # on the optimality gap, as in LIBSVM
_MOST_STEPS = 1000  # for each row
_WHOLE_ROWS = 1_000  # a smaller problem is solved whole;
_ROWS_A_STEP = 32  # a larger one takes a step on all rows for each so many,
_SHRUNK_STEPS = 2  # and then so many steps for each unsettled row on those alone
_POSITION = 0xFFFF
_FLATTEST, _STEEPEST = 1e-3, 10.0  # the limits of the sigmoid's slope


def untrained_dual(bounds: Floats) -> Floats:
    """The dual at beta = 0. `bounds` is C for each row, with the sign of its class."""
    return np.array([np.zeros(len(bounds)), np.sign(bounds), np.minimum(bounds, 0), np.maximum(bounds, 0)])


@inner
def _key(value: float, position: int) -> int:
    """A positive value with its position in the lowest bits, so one vectorised maximum finds both."""
    return (np.float64(value).view(np.int64) & ~_POSITION) | position  # pyright: ignore[reportReturnType]


@pasted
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


@entry
def _take_steps(K: Singles, duals: Floats, tolerance: float, steps: int) -> bool:
    """Take up to so many `steps` on each of the `duals`, and say whether all are solved."""
    solved = True
    for machine in range(len(duals)):
        solved &= _smo(K, duals[machine], tolerance, steps)
    return solved


@inner
def _extremes(dual: Floats) -> tuple[float, float]:
    """The largest error of a row whose beta can rise, and the smallest of one whose beta can fall."""
    top, bottom = -math.inf, math.inf
    for k in range(dual.shape[1]):
        beta, error, low, high = dual[0, k], dual[1, k], dual[2, k], dual[3, k]
        top = error if beta < high and error > top else top
        bottom = error if beta > low and error < bottom else bottom
    return top, bottom


@entry
def _shrink(K: Singles, dual: Floats, active: Codes, part: Floats, among: Singles) -> int:
    """Count the unsettled rows, and list them with their `part` of the dual and the kernel `among` them.

    If they are more than half, the count is zero.
    """
    top, bottom = _extremes(dual)
    m = 0
    for k in range(len(K)):
        beta, error, low, high = dual[0, k], dual[1, k], dual[2, k], dual[3, k]
        if (beta < high and error >= bottom) or (beta > low and error <= top):
            active[m], part[0, m], part[1, m], part[2, m], part[3, m] = k, beta, error, low, high
            m += 1
    if 2 * m > len(K):
        return 0
    for j in range(m):
        source, target = K[active[j]], among[j * m :]
        for k in range(m):
            target[k] = source[np.uintp(active[k])]
    return m


@entry
def _expand(K: Singles, dual: Floats, active: Codes, part: Floats) -> None:
    """Take the `active` rows' beta back into the whole dual, and bring every error up to date."""
    for j in range(len(active)):
        row = active[j]
        change, dual[0, row] = part[0, j] - dual[0, row], part[0, j]
        if change != 0:
            for k in range(len(K)):
                dual[1, k] -= change * K[row, k]


def solve_duals(K: Singles, duals: Floats, tolerance: float, spare: Singles) -> None:
    """Solve several machines' `duals` in place. `spare` is room for a quarter of K.

    Most of beta soon settles at a bound, so in a large problem most steps are taken on a copy of the
    rest alone: Joachims's (1999) shrinking.
    """
    n = len(K)
    if n < _WHOLE_ROWS:
        _take_steps(K, duals, tolerance, _MOST_STEPS * n)
        return
    active, part = np.empty(n, dtype=np.intp), np.empty((1, 4, n))
    for dual in duals:
        for _ in range(_MOST_STEPS * _ROWS_A_STEP):
            if _take_steps(K, dual[None], tolerance, n // _ROWS_A_STEP):
                break
            if m := _shrink(K, dual, active, part[0], spare):
                _take_steps(spare[: m * m].reshape(m, m), part, tolerance, _SHRUNK_STEPS * m)
                _expand(K, dual, active[:m], part[0])


@kernel
def find_intercepts(duals: Floats, intercepts: Floats) -> None:
    """Fill in the intercept of each solved dual."""
    for machine in range(len(duals)):
        dual, free, total = duals[machine], 0, 0.0
        for k in range(dual.shape[1]):
            if dual[2, k] < dual[0, k] < dual[3, k]:
                free, total = free + 1, total + dual[1, k]
        top, bottom = _extremes(dual)
        if math.isinf(top) or math.isinf(bottom):  # it has seen one class only
            intercepts[machine] = -1.0 if math.isinf(top) else 1.0
        else:
            intercepts[machine] = total / free if free else (top + bottom) / 2


@entry
def decide(K: Singles, duals: Floats, intercepts: Floats, machines: Codes, decisions: Floats) -> None:
    """Fill in the decision for each row of K, by its own one of the `machines`."""
    for j in range(len(K)):
        machine = machines[j]
        total = intercepts[machine]
        for k in range(len(K)):
            total += duals[machine, 0, k] * K[j, k]
        decisions[j] = total


@entry
def raise_bounds(duals: Floats, y: Floats, growth: float) -> None:
    """Multiply C by `growth`. A solution is scaled up too if much of it sat at the old bounds."""
    for machine in range(len(duals)):
        beta, error, low, high = duals[machine, 0], duals[machine, 1], duals[machine, 2], duals[machine, 3]
        bounded = trained = 0
        for k in range(len(y)):
            bounded += (beta[k] != 0) & (beta[k] == low[k] + high[k])
            trained += low[k] < high[k]
        scale = growth if 50 * bounded > trained else 1.0
        for k in range(len(y)):
            low[k], high[k] = low[k] * growth, high[k] * growth
            bound = low[k] + high[k]
            beta[k] = bound if abs(beta[k]) * scale > (1 - 1e-12) * abs(bound) else beta[k] * scale
            error[k] = y[k] + scale * (error[k] - y[k])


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
