"""The compiled ear: one filter step, one hair-cell step, and the loops that run them.

Each step is written once, and works on float64 numbers and on float32 `lanes` alike. They share this
file with the loops because Numba's cache notices no edit in another file.

A gammatone filter is the real part of four one-pole filters in a row, y[n] = p·y[n - 1] + x[n], with the
same complex pole p. Divided by pⁿ, each is a running sum. So the filter step divides a sample by pⁿ, sums it
four times over and multiplies the result by pⁿ, which takes a third of the multiplications of second-order
sections and rounds less. After every tick n starts again, so the powers of p fit in a small table.
"""

import numpy as np

from ..runtime.compiled import kernel, step
from ..runtime.lanes import FEW_REGISTERS, LANES, Number, add_lanes, aligned, load, splat, store
from ..runtime.types import Floats, Singles

TICK = 16
"""Samples in a tick, the 1 ms step of the summed nerve response."""
DELAY = 3
"""Samples by which the filter step answers late."""

# Where vectors lie in a group's design, after four for each sample of a tick, and in its state.
_WHOLE_TICK = 4 * TICK + 2
_RATE, _SUMMED, _EMPTY, _CONSTANTS = range(4 * TICK + 4, 4 * TICK + 8)
_REAL, _IMAGINARY, _CELL, _RISING = 0, 4, 8, 11
# The rows of the scratch array.
_A, _B, _BANDS, _RECENT, _CLEFTS, _FALLING, _SQUARES, _TOTAL = _ROWS = range(8)
_RING = 2 * TICK - 1  # masks the number of a band sample to its place among those that are held
_LEAST = 1e-9  # an empty cleft is rounded to this, so that a rate always has a logarithm


@step
def _sum(x: Number, sums: tuple) -> tuple:
    """Four running sums in a row. Each takes the old value of the one before, so none waits for another."""
    fourth, third, second = sums[3] + sums[2], sums[2] + sums[1], sums[1] + sums[0]
    return sums[0] + x, second, third, fourth


@step
def _filter_step(x: Number, real: tuple, imaginary: tuple, powers: tuple) -> tuple:
    """One sample through a gammatone filter. `powers` has both parts of gain/pⁿ, then both of pⁿ."""
    real, imaginary = _sum(x * powers[0], real), _sum(x * powers[1], imaginary)
    return real[3] * powers[2] - imaginary[3] * powers[3], real, imaginary


@step
def _next_tick(real: tuple, imaginary: tuple, a: Number, b: Number) -> tuple:
    """The sums times a + ib, the pⁿ of a whole tick, so that n can start again."""
    (r0, r1, r2, r3), (i0, i1, i2, i3) = real, imaginary
    real = r0 * a - i0 * b, r1 * a - i1 * b, r2 * a - i2 * b, r3 * a - i3 * b
    return real, (i0 * a + r0 * b, i1 * a + r1 * b, i2 * a + r2 * b, i3 * a + r3 * b)


@step
def _cell_step(s: Number, cell: tuple, constants: tuple) -> tuple:
    """One forward Euler step of Meddis's free pool q, cleft c and reprocessing store w.

    `Fibre.constants` gives the constants, and `Fibre.empty` the unit and origin of c. They are chosen
    to shorten the way from q through c and w back to q, which is what the processor waits for.

    The model refills the pool by y·max(M - q, 0). The max is left out, since q cannot pass M: with
    a = x/(x - y) and b = a·r/(l + r - y) < 1, V = q + a·w + b·c obeys V' ≤ y(M - V), and V < M at rest.
    """
    q, c, w = cell
    A, B, scale, released, keep_q, keep_c, keep_w = constants
    u = max(s + A, 0.0)
    opened = u / (u * scale + B)
    return q * (keep_q - opened * released) + w, c * keep_c + (opened * q + scale), w * keep_w + c


@kernel
def run_filters(x: Floats, tables: Floats, out: Floats) -> None:
    """Filter x, which runs on for `DELAY` samples, into each row of `out`, in float64."""
    for channel in range(len(tables)):
        table, band = tables[channel], out[channel]
        real = imaginary = (0.0, 0.0, 0.0, 0.0)
        for first in range(0, len(x), TICK):
            if abs(real[3]) + abs(imaginary[3]) + abs(real[0]) < 1e-200:  # stop short of subnormal numbers
                real = imaginary = (0.0, 0.0, 0.0, 0.0)
            source = x[first : first + TICK]
            for n in range(len(source)):
                powers = table[n, 0], table[n, 1], table[n, 2], table[n, 3]
                y, real, imaginary = _filter_step(source[n], real, imaginary, powers)
                band[np.uint64(max(first + n - DELAY, 0))] = y
            real, imaginary = _next_tick(real, imaginary, table[TICK, 2], table[TICK, 3])


@kernel
def run_cells(s: Floats, constants: tuple, rest: tuple, empty: float, spikes: float, out: Floats) -> None:
    """Drive one hair cell with each row of s, in float64."""
    for row in range(s.shape[0]):
        cell = rest
        for n in range(s.shape[1]):
            cell = _cell_step(s[row, n], cell, constants)
            out[row, n] = max(cell[1] - empty, _LEAST) * spikes


@step
def _four(vectors: Singles, i: int) -> tuple:
    return load(vectors, i), load(vectors, i + 1), load(vectors, i + 2), load(vectors, i + 3)


@step
def _constants(design: Singles, A: Singles, B: Singles, t: int) -> tuple:
    """The hair cell's, with the A and B of tick t."""
    released, keep_q, keep_c, keep_w = _four(design, _CONSTANTS + 3)
    return load(A, t), load(B, t), load(design, _CONSTANTS + 2), released, keep_q, keep_c, keep_w


@step
def _run_group(
    x: Singles,
    ticks: int,
    design: Singles,
    state: Singles,
    scratch: Singles,
    with_cells: bool,
    with_power: bool,
) -> None:
    """Run one vector of channels over x, and write three sums for each tick into `scratch`.

    They are of c, of c under a falling ramp, and of the squared band signal.

    The hair cell runs one tick behind the filter, through the ring `bands`, so that the processor has
    two short independent chains to interleave. That takes one extra turn, after which the filter's state
    is thrown away. The loop holds the 11 vectors of state and no others, so it fits 16 registers.
    """
    A, B, bands, recent = scratch[_A], scratch[_B], scratch[_BANDS], scratch[_RECENT]
    real, imaginary = _four(state, _REAL), _four(state, _IMAGINARY)
    cell = load(state, _CELL), load(state, _CELL + 1), load(state, _CELL + 2)
    for t in range(ticks + 1):
        if t == ticks:
            for i in range(4):
                store(state, _REAL + i, real[i])
                store(state, _IMAGINARY + i, imaginary[i])
        now, behind = t * TICK, (t - 1) * TICK + DELAY
        if t and with_cells:
            constants = _constants(design, A, B, t - 1)
            for n in range(TICK):
                if FEW_REGISTERS:  # read where they are used, the constants take no register from the state
                    constants = _constants(design, A, B, t - 1)
                cell = _cell_step(load(bands, (behind + n) & _RING), cell, constants)
                store(recent, n, cell[1])
                sample = splat(x[np.uint64(now + n)])
                y, real, imaginary = _filter_step(sample, real, imaginary, _four(design, 4 * n))
                store(bands, (now & _RING) + n, y)
            cleft = falling = splat(0.0)
            for n in range(TICK):
                cleft = cleft + load(recent, n)
                falling = falling + cleft
            store(scratch[_CLEFTS], t - 1, cleft)
            store(scratch[_FALLING], t - 1, falling)
        else:
            for n in range(TICK):
                sample = splat(x[np.uint64(now + n)])
                y, real, imaginary = _filter_step(sample, real, imaginary, _four(design, 4 * n))
                store(bands, (now & _RING) + n, y)
        real, imaginary = _next_tick(
            real, imaginary, load(design, _WHOLE_TICK), load(design, _WHOLE_TICK + 1)
        )
        if t and with_power:
            square = splat(0.0)
            for n in range(TICK):
                y = load(bands, (behind + n) & _RING)
                square = square + y * y
            store(scratch[_SQUARES], t - 1, square)
    for i in range(3):
        store(state, _CELL + i, cell[i])


@step
def _pool(ticks: Singles, first: int, hop: int) -> Number:
    total = splat(0.0)
    for t in range(hop):
        total = total + load(ticks, first + t)
    return total


def workspace(hop: int) -> tuple[Singles, Singles]:
    """`scaled` and `scratch` for as many frames of `hop` ticks as stay in the processor's cache."""
    ticks = max(1, 250 // hop) * hop
    scratch = aligned(len(_ROWS) * (ticks + _RING) * LANES).reshape(len(_ROWS), -1)
    return np.zeros((ticks + 1) * TICK, np.float32), scratch


@kernel
def run_cochlea(
    x: Singles,
    gain: float,
    design: Singles,
    state: Singles,
    hop: int,
    scaled: Singles,
    scratch: Singles,
    efferent: Singles,
    rate: Singles,
    power: Singles,
    summed: Singles,
) -> None:
    """The fused path: samples to frames of `hop` ticks, in float32. Empty outputs are left out.

    `design` and `state` have the axes group, quantity and lane; `Cochlea` lays them out. `efferent`
    is empty, or for each frame, group and lane a gain between the filter and the hair cell.
    """
    A, B, clefts, fallings, total = (
        scratch[_A],
        scratch[_B],
        scratch[_CLEFTS],
        scratch[_FALLING],
        scratch[_TOTAL],
    )
    stride = (len(scaled) // TICK - 1) // hop
    with_cells, with_power = len(rate) + len(summed) > 0, len(power) > 0
    frames = len(x) // (hop * TICK)
    for first in range(0, frames, stride):
        count = min(stride, frames - first)
        ticks = count * hop
        for n in range(ticks * TICK):
            # An offset 150 dB under speech keeps the filters from subnormal numbers in digital silence.
            scaled[n] = x[np.uint64(first * hop * TICK + n)] * np.float32(gain) + np.float32(1e-6)
        for group in range(len(design)):
            these, own, place = design[group], state[group], first * len(design) + group
            for frame in range(count if len(efferent) or place == 0 else 0):
                # Raising the cell's thresholds is the same as attenuating each sample on its way there.
                heard = load(efferent, place + frame * len(design)) if len(efferent) else splat(1.0)
                a, b = load(these, _CONSTANTS) / heard, load(these, _CONSTANTS + 1) / heard
                for t in range(hop):
                    store(A, frame * hop + t, a)
                    store(B, frame * hop + t, b)
            _run_group(scaled, ticks, these, own, scratch, with_cells, with_power)
            empty = load(these, _EMPTY) * float(TICK)  # the sum of c over a tick with nothing in the cleft
            for frame in range(count):
                if len(rate):
                    cleft = _pool(clefts, frame * hop, hop) - empty * float(hop)
                    store(rate, place + frame * len(design), max(cleft, _LEAST) * load(these, _RATE))
                if with_power:
                    square = _pool(scratch[_SQUARES], frame * hop, hop)
                    store(power, place + frame * len(design), square * (1 / (hop * TICK)))
            # The summed response is taken under a triangle two ticks wide. That keeps harmonics near 1 kHz
            # from aliasing into the sketch, which would then depend on where in a tick the speech begins.
            rising = load(own, _RISING)
            for t in range(0 if len(summed) else ticks - with_cells, ticks):
                falling = load(fallings, t)
                if len(summed):
                    share = (rising + falling - empty * float(TICK)) * load(these, _SUMMED)
                    store(total, t, share + load(total, t) if group else share)
                rising = load(clefts, t) * float(TICK) - falling  # half of the next triangle
            store(own, _RISING, rising)
        for t in range(ticks if len(summed) else 0):
            summed[first * hop + t] = add_lanes(load(total, t))
