"""Compiled steps of the primal sketch: Gaussian smoothing, and maxima followed across widths.

Positions and widths are in samples of the envelope.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..runtime.compiled import kernel
from ..runtime.types import Floats

Ints = NDArray[np.int64]


_REACH = 6.0  # a Gaussian is cut at this many widths, where it has fallen to 1e-8
_COARSEST = 8.0  # once a width spans this many samples, every second sample is enough
_PLACE, _HEIGHT, _TROUGH = 0, 1, 2


@kernel
def smooth(x: Floats, width: float, out: Floats) -> None:
    """Convolve x, with zeros around it, with a zero-phase Gaussian of unit area."""
    reach = (int(_REACH * width) // 4 + 1) * 4
    taps, area = np.empty(reach + 1), -1.0
    for k in range(reach + 1):
        taps[k] = math.exp(-0.5 * (k / width) ** 2)
        area += 2 * taps[k]
    piece = np.empty(1024 + 2 * reach)
    for first in range(0, len(x), 1024):  # a piece stays in the first cache for all of its passes
        target = out[first : first + 1024]
        before = max(reach - first, 0)
        source = x[first - reach + before : first + 1024 + reach]
        if len(source) < len(piece):
            piece[:] = 0.0
        inside = piece[before:]
        for n in range(len(source)):
            inside[n] = source[n]
        middle, centre = piece[reach:], 1 / area
        for n in range(len(target)):
            target[n] = middle[n] * centre
        for k in range(1, reach + 1, 4):  # four pairs of taps a pass; slices keep the indices unsigned
            a, b, c, d = taps[k] / area, taps[k + 1] / area, taps[k + 2] / area, taps[k + 3] / area
            left, right = piece[reach - k - 3 :], piece[reach + k :]
            for n in range(len(target)):
                near = target[n] + a * (left[n + 3] + right[n]) + b * (left[n + 2] + right[n + 1])
                target[n] = near + c * (left[n + 1] + right[n + 2]) + d * (left[n] + right[n + 3])


@kernel
def smooth_at(x: NDArray[np.float32], places: Floats, widths: Floats) -> Floats:
    """The smoothed x at a few places only, for each width: (widths, places)."""
    out = np.empty((len(widths), len(places)))
    for i, width in enumerate(widths):
        shrink = math.exp(-1 / width**2)
        for j, place in enumerate(places):
            first = max(int(place - _REACH * width), 0)
            near = x[first : max(int(place + _REACH * width) + 2, 0)]
            # Along a Gaussian, the ratio of one value to the next shrinks by a constant factor.
            weight = math.exp(-0.5 * ((first - place) / width) ** 2)
            ratio = math.exp(-(first - place + 0.5) / width**2)
            total = 0.0
            for n in range(len(near)):
                total += weight * near[n]
                weight, ratio = weight * ratio, ratio * shrink
            out[i, j] = total / (width * math.sqrt(2 * math.pi))
    return out


@kernel
def _maxima(y: Floats, step: int, floor: float, out: Floats) -> int:
    """List the maxima above `floor`: place, height, and the place of the lowest point since the last.

    Slopes too slight to matter count as flat, and a flat top has one maximum, in its middle.
    """
    flat = floor * 1e-6
    count, turn, rising, trough = 0, 0, False, 0
    n = 1
    while n < len(y):
        if y[n] - y[n - 1] > flat:
            if y[n - 1] < y[trough]:
                trough = n - 1
            while n < len(y) and y[np.uint64(n)] - y[np.uint64(n - 1)] > flat:
                n += 1
            turn, rising = n - 1, True
        elif y[n] - y[n - 1] < -flat:
            if rising and y[turn] > floor:
                left, top, right = y[turn - 1], y[turn], y[turn + 1]
                shift = 0.5 * (left - right) / (left - 2 * top + right)  # the peak of a parabola
                out[count, _PLACE] = step * (0.5 * (turn + n - 1) + (shift if n - turn == 1 else 0.0))
                out[count, _HEIGHT] = top - 0.25 * (left - right) * shift
                out[count, _TROUGH] = step * trough
                count, trough = count + 1, n
            while n < len(y) and y[np.uint64(n)] - y[np.uint64(n - 1)] < -flat:
                n += 1
            rising = False
        else:
            n += 1
    return count


@kernel
def _survival(narrow: Floats, wide: Floats, n: int, floor: float) -> float:
    """How far from `narrow` to `wide`, 0 to 1, the maximum at n lasts.

    It ends when one of its flanks levels out or its top sinks to the floor. Counting this part of a
    step makes a score change smoothly with the sound, where whole steps would make it jump.
    """
    lasts = 1.0
    if wide[n] < floor:
        lasts = max(narrow[n] - floor, 0.0) / max(narrow[n] - wide[n], floor * 1e-6)
    for way in (-1, 1):
        flank, i = 0.0, n
        while 0 <= i + way < len(narrow) and narrow[i] > narrow[i + way] and flank < 1:
            fall = narrow[i] - narrow[i + way]
            flank = max(flank, fall / (fall + max(wide[i + way] - wide[i], 0.0)))
            i += way
        lasts = min(lasts, flank)
    return lasts


@kernel
def _basin(maxima: Floats, count: int, start: int, place: float) -> int:
    """The maximum, from `start` on, that is reached by climbing from `place`."""
    while start + 1 < count and maxima[start + 1, _TROUGH] < place:
        start += 1
    return start


@kernel
def trace_ridges(envelope: Floats, widths: Floats, floor: float) -> tuple[Floats, Ints, Ints, Floats]:
    """Follow each maximum of the narrowest width until widening removes it.

    Each width is smoothed from the one before, and the samples are thinned as the width grows.

    Returns
    -------
    scores, parents : arrays of shape (ridges,)
        Height integrated over log width, and the ridge that each merges into, or -1.
    bounds : array of shape (ridges + 1,)
        Ridge i is `points[bounds[i] : bounds[i + 1]]`, from the narrowest width on.
    points : array of shape (points, 2)
        Place and height.
    """
    size, step = len(envelope), 1
    narrow, wide = np.empty(size), np.empty(size)
    old, new = np.empty((size // 2 + 1, 3)), np.empty((size // 2 + 1, 3))
    smooth(envelope, widths[0], narrow)
    ridges = alive = _maxima(narrow, step, floor, old)
    scores, parents = np.zeros(ridges), np.full(ridges, -1)
    owners, heirs = np.arange(ridges), np.arange(ridges)
    bounds, found = np.zeros(ridges + 1, np.int64), np.empty((ridges * len(widths), 4))
    total = 0
    for level in range(len(widths)):
        for i in range(alive):
            found[total, 0], found[total, 1] = owners[i], level
            found[total, 2], found[total, 3] = old[i, _PLACE], old[i, _HEIGHT]
            bounds[owners[i] + 1] += 1
            total += 1
        if level + 1 == len(widths) or not alive:
            break
        while widths[level] >= _COARSEST * step:
            size, step = (size + 1) // 2, step * 2
            for n in range(size):
                narrow[n] = narrow[2 * n]
        smooth(narrow[:size], math.sqrt(widths[level + 1] ** 2 - widths[level] ** 2) / step, wide[:size])
        log_step = math.log(widths[level + 1] / widths[level])
        count, i = 0, -1
        for j in range(_maxima(wide[:size], step, floor, new)):
            if i + 1 == alive:
                break  # widening creates no maximum, so one with no ridge left for it is rounding noise
            i = _basin(old, alive, i + 1, new[j, _PLACE])
            scores[owners[i]] += log_step * (old[i, _HEIGHT] + new[j, _HEIGHT]) / 2
            heirs[count], owners[i] = owners[i], -1
            count += 1
        j = 0
        for i in range(alive):
            if owners[i] >= 0:
                place = old[i, _PLACE]
                n = min(int(place / step + 0.5), size - 1)
                lasts = _survival(narrow[:size], wide[:size], n, floor)
                scores[owners[i]] += log_step * lasts * (old[i, _HEIGHT] + lasts * (wide[n] - narrow[n]) / 2)
                j = _basin(new, count, j, place)
                if count and abs(new[j, _PLACE] - place) < 2 * _REACH * widths[-1]:
                    parents[owners[i]] = heirs[j]
        narrow, wide, old, new, owners, heirs, alive = wide, narrow, new, old, heirs, owners, count
    for i in range(ridges):
        bounds[i + 1] += bounds[i]
    points = np.empty((total, 2))
    for k in range(total):
        index = bounds[int(found[k, 0])] + int(found[k, 1])
        points[index, 0], points[index, 1] = found[k, 2], found[k, 3]
    return scores, parents, bounds, points
