"""The resonances of linear predictors, for many frames at once."""

import math

import numpy as np

from ...runtime.compiled import kernel
from ...runtime.types import Floats

_BATCH = 64  # predictors solved side by side, so that the inner loops are vectorised
_MOST_STEPS = 50


@kernel
def _predictors(correlations: Floats, a: Floats) -> None:
    """Levinson's recursion. Both arrays have the axes lag and predictor, and a[0] is 1."""
    error, reflection, earlier = correlations[0].copy(), np.empty(a.shape[1]), np.empty_like(a)
    for order in range(1, len(a)):
        for n in range(a.shape[1]):
            a[0, n], a[order, n], reflection[n] = 1.0, 0.0, 0.0
        for k in range(order + 1):
            for n in range(a.shape[1]):
                reflection[n] -= a[k, n] * correlations[order - k, n] / error[n]
                earlier[k, n] = a[k, n]
        for k in range(1, order + 1):
            for n in range(a.shape[1]):
                a[k, n] += reflection[n] * earlier[order - k, n]
        for n in range(a.shape[1]):
            error[n] *= 1 - reflection[n] ** 2


@kernel
def _roots(a: Floats, re: Floats, im: Floats) -> None:
    """All the roots of each polynomial by Aberth's method, in real arithmetic, which is vectorised."""
    order, count = re.shape
    pr, pi, dr, di = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    sr, si, moved = np.empty(count), np.empty(count), np.empty(count)
    for k in range(order):  # start where a uniform tube has its poles, a little askew
        angle = 2 * math.pi * (k + 0.43) / order
        for n in range(count):
            re[k, n], im[k, n] = 0.9 * math.cos(angle), 0.9 * math.sin(angle)
    for _ in range(_MOST_STEPS):
        for n in range(count):
            moved[n] = 0.0
        for k in range(order):
            x, y = re[k], im[k]
            for n in range(count):
                pr[n], pi[n], dr[n], di[n], sr[n], si[n] = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
            for j in range(order):
                c = a[j + 1]
                for n in range(count):  # Horner's rule, for the polynomial p and its slope d
                    dr[n], di[n] = dr[n] * x[n] - di[n] * y[n] + pr[n], dr[n] * y[n] + di[n] * x[n] + pi[n]
                    pr[n], pi[n] = pr[n] * x[n] - pi[n] * y[n] + c[n], pr[n] * y[n] + pi[n] * x[n]
                if j != k:
                    other_x, other_y = re[j], im[j]
                    for n in range(count):  # the other roots repel this one
                        u, v = x[n] - other_x[n], y[n] - other_y[n]
                        scale = 1 / (u * u + v * v + 1e-30)
                        sr[n] += u * scale
                        si[n] -= v * scale
            for n in range(count):  # the step is p / (d - p·s)
                u, v = dr[n] - pr[n] * sr[n] + pi[n] * si[n], di[n] - pr[n] * si[n] - pi[n] * sr[n]
                scale = 1 / (u * u + v * v + 1e-60)
                u, v = (pr[n] * u + pi[n] * v) * scale, (pi[n] * u - pr[n] * v) * scale
                x[n] -= u
                y[n] -= v
                moved[n] += u * u + v * v
        largest = 0.0
        for n in range(count):
            largest = max(largest, moved[n])
        if largest < 1e-6:  # convergence is cubic, so the next step would be about 1e-9
            return


@kernel
def resonances(correlations: Floats, ceilings: Floats, hertz: Floats, widths: Floats) -> None:
    """Fill in each predictor's frequencies, rising, and their bandwidths. Places left over keep their values.

    `correlations` has the axes predictor and lag, and each predictor spans the band up to its ceiling.
    """
    order = correlations.shape[1] - 1
    r, a = np.empty((order + 1, _BATCH)), np.empty((order + 1, _BATCH))
    re, im = np.empty((order, _BATCH)), np.empty((order, _BATCH))
    for first in range(0, len(correlations), _BATCH):
        count = min(_BATCH, len(correlations) - first)
        for lag in range(order + 1):
            for n in range(_BATCH):
                r[lag, n] = correlations[first + min(n, count - 1), lag]
        _predictors(r, a)
        _roots(a, re, im)
        for n in range(count):
            row, found = first + n, 0
            scale = ceilings[row] / math.pi
            for k in range(order):
                if im[k, n] > 1e-3 and found < hertz.shape[1]:
                    f, place = scale * math.atan2(im[k, n], re[k, n]), found
                    while place and hertz[row, place - 1] > f:
                        hertz[row, place], widths[row, place] = hertz[row, place - 1], widths[row, place - 1]
                        place -= 1
                    hertz[row, place], widths[row, place] = (
                        f,
                        -scale * math.log(re[k, n] ** 2 + im[k, n] ** 2),
                    )
                    found += 1
