"""The compiled ear: one filter step, one hair-cell step, and the loops that run them.

Each step is written once, and works on float64 numbers and on float32 `lanes` alike. They share this
file with the loops because Numba's cache notices no edit in another file.
"""

import numpy as np

from ..runtime.compiled import kernel, step
from ..runtime.lanes import LANES, Number, add_lanes, load, splat, store
from ..runtime.types import Floats, Singles

TICK = 16
"""Samples in a tick, the 1 ms step of the summed nerve response."""


@step
def _section(x: Number, last: Number, before: Number, a1: Number, a2: Number, b: Number) -> tuple:
    """One second-order section in direct form II: its output and its new state."""
    shared = before * a2 + x
    return last * b + shared, last * a1 + shared


@step
def _filter_step(x: Number, last: tuple, before: tuple, taps: tuple) -> tuple:
    """One sample through the four sections of a gammatone filter, which share their poles."""
    a1, a2, b0, b1, b2, b3 = taps
    x, y0 = _section(x, last[0], before[0], a1, a2, b0)
    x, y1 = _section(x, last[1], before[1], a1, a2, b1)
    x, y2 = _section(x, last[2], before[2], a1, a2, b2)
    x, y3 = _section(x, last[3], before[3], a1, a2, b3)
    return x, (y0, y1, y2, y3), last


@step
def _cell_step(s: Number, cell: tuple, A: Number, B: Number, flows: tuple) -> tuple:
    """One forward Euler step of Meddis's free pool q, cleft c and reprocessing store w.

    `Fibre.flows` gives the constants, and the units of c and w. The model refills the pool by
    y·max(M - q, 0). The max is left out, since q cannot pass M: with a = x/(x - y) and
    b = a·r/(l + r - y) < 1, V = q + a·w + b·c obeys V' ≤ y(M - V), and V < M at rest.
    """
    q, c, w = cell
    keep_q, refill, returned, released, keep_c, keep_w = flows
    u = max(s + A, 1e-12)  # not 0, or the cleft would decay into slow subnormal numbers
    opened = u / (u + B) * q
    # The brackets keep the chain from one q to the next at two operations.
    return (q * keep_q + (w * returned + refill)) - opened * released, c * keep_c + opened, w * keep_w + c


@kernel
def run_filters(x: Floats, taps: Floats, gains: Floats, out: Floats) -> None:
    """Filter x into each row of `out`, in float64."""
    for channel in range(len(gains)):
        t = taps[channel]
        these, gain = (t[0], t[1], t[2], t[3], t[4], t[5]), gains[channel]
        last = before = (0.0, 0.0, 0.0, 0.0)
        for first in range(0, len(x), 64):
            if abs(last[3]) + abs(before[3]) + abs(last[0]) < 1e-200:  # stop short of subnormal numbers
                last = before = (0.0, 0.0, 0.0, 0.0)
            source, target = x[first : first + 64], out[channel, first : first + 64]
            for n in range(len(source)):
                y, last, before = _filter_step(source[n], last, before, these)
                target[n] = y * gain


@kernel
def run_cells(s: Floats, A: float, B: float, flows: tuple, rest: tuple, spikes: float, out: Floats) -> None:
    """Drive one hair cell with each row of s, in float64."""
    for row in range(s.shape[0]):
        cell = rest
        for n in range(s.shape[1]):
            cell = _cell_step(s[row, n], cell, A, B, flows)
            out[row, n] = cell[1] * spikes


@step
def _four(vectors: Singles, i: int) -> tuple:
    return load(vectors, i), load(vectors, i + 1), load(vectors, i + 2), load(vectors, i + 3)


@step
def _run_group(
    x: Singles, design: Singles, state: Singles, flows: tuple, scratch: Singles, with_power: bool
) -> None:
    """Run one vector of channels over x, and write three sums for each tick into `scratch`.

    They are of c, of c under a triangle two ticks wide, and of the squared band signal. The triangle
    keeps harmonics near 1 kHz from aliasing into the sketch, which would then depend on where in a
    tick the speech begins.

    The hair cell runs one tick behind the filter, through the 1 ms buffer `bands`, so that the
    processor has two short independent chains to interleave. That takes one extra turn, in which
    the filter's work is thrown away, as the cell's is in the first.
    """
    bands, clefts, triangles, squares, attenuation = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[5],
    )
    taps = (*_four(design, 0), load(design, 4), load(design, 5))
    last, before = _four(state, 0), _four(state, 4)
    cell = start = load(state, 8), load(state, 9), load(state, 10)
    ticks = len(x) // TICK - 1
    for t in range(ticks + 1):
        if t == ticks:
            for i in range(4):
                store(state, i, last[i])
                store(state, 4 + i, before[i])
        # Raising the cell's thresholds is the same as attenuating each sample on its way there.
        A, B = load(design, 6) * load(attenuation, t), load(design, 7) * load(attenuation, t)
        cleft = falling = square = splat(0.0)
        for pair in range(0, TICK, 2):  # two steps a turn let `last` and `before` swap without a copy
            for odd in range(2):
                n = pair + odd
                cell = _cell_step(load(bands, n), cell, A, B, flows)
                cleft = cleft + cell[1]
                falling = falling + cleft
                y, last, before = _filter_step(splat(x[np.uint64(t * TICK + n)]), last, before, taps)
                store(bands, n, y)
        if t == 0:
            cell = start
        else:
            store(clefts, t - 1, cleft)
            store(triangles, t - 1, load(state, 11) + falling)
            store(state, 11, cleft * float(TICK) - falling)  # the rising half of the next triangle
        if with_power:
            for n in range(TICK):
                square = square + load(bands, n) * load(bands, n)
            store(squares, t, square)
    for i in range(3):
        store(state, 8 + i, cell[i])


@step
def _pool(ticks: Singles, hop: int, scale: Number, out: Singles, first: int, count: int, group: int) -> None:
    """Sum `hop` ticks into each of `count` frames of `out`, whose axes are frame, group and lane."""
    for frame in range(count if len(out) else 0):
        total = splat(0.0)
        for t in range(hop):
            total = total + load(ticks, frame * hop + t)
        store(out, (first + frame) * out.shape[1] + group, total * scale)


@kernel
def run_cochlea(
    x: Singles,
    gain: float,
    design: Singles,
    state: Singles,
    flows: tuple,
    hop: int,
    efferent: Singles,
    rate: Singles,
    power: Singles,
    summed: Singles,
) -> None:
    """The fused path: samples to frames of `hop` ticks, in float32. Empty outputs are left out.

    `design` and `state` have the axes group, quantity and lane; `Cochlea` lays them out. `efferent`
    is empty, or for each frame, group and lane a gain between the filter and the hair cell.
    """
    stride = max(1, 250 // hop)  # frames at a time, so that the scratch arrays stay in the first cache
    scaled = np.zeros((stride * hop + 1) * TICK, np.float32)
    scratch = np.ones((6, (stride * hop + TICK) * LANES), np.float32)
    clefts, triangles, squares, total = scratch[1], scratch[2], scratch[3], scratch[4]
    frames = len(x) // (hop * TICK)
    for first in range(0, frames, stride):
        count = min(stride, frames - first)
        ticks = count * hop
        source = x[first * hop * TICK :]
        for n in range(ticks * TICK):
            # An offset 150 dB under speech keeps the filters from subnormal numbers in digital silence.
            scaled[n] = source[n] * np.float32(gain) + np.float32(1e-6)
        for group in range(len(design)):
            these = design[group]
            for t in range(ticks if len(efferent) else 0):
                store(
                    scratch[5], t + 1, splat(1.0) / load(efferent, (first + t // hop) * len(design) + group)
                )
            _run_group(scaled[: (ticks + 1) * TICK], these, state[group], flows, scratch, len(power) > 0)
            _pool(clefts, hop, load(these, 8), rate, first, count, group)
            _pool(squares, hop, load(these, 9), power, first, count, group)
            for t in range(ticks if len(summed) else 0):
                so_far = load(total, t) if group else splat(0.0)
                store(total, t, load(triangles, t) * load(these, 10) + so_far)
        for t in range(ticks if len(summed) else 0):
            summed[first * hop + t] = add_lanes(load(total, t))
