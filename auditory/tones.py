"""Find beeps, buzzers and chimes by their steady spectral lines, and measure the speech between the lines.

A voice's harmonics stray by about 1% of their frequency. A tone's stray by a few hertz at most, in a room.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..runtime.compiled import kernel, step, summing_kernel
from ..runtime.types import Floats, Singles
from .sound import RATE, Sound
from .windows import HOP, HOPS, TOKEN, TOWERING, UTTERANCE, WINDOW, Intrusion, highest

_TAPER = np.hanning(WINDOW).astype(np.float32)
_TURNS = np.outer(np.arange(WINDOW // 2), np.arange(WINDOW))[:, None] + [[0], [WINDOW // 4]]
_WAVES = np.cos(2 * np.pi * np.arange(WINDOW) / WINDOW).astype(np.float32)[_TURNS % WINDOW] * _TAPER
"""For each bin, the two waves whose products with a window are its complex amplitude."""
_LOWEST = round(200 * WINDOW / RATE)  # bin; mains hum and thuds lie below
_VOICE_TOP = round(400 * WINDOW / RATE)  # few voices have harmonics further apart
_STEP, _STEPS = 2 * HOP, 32  # a line is followed in steps of 8 ms, for up to this many each way
_LINES = 5
_SKIRT = np.array(
    [1e-5, 1e-4, 1e-3, 0.05, 1, 1, 1, 0.05, 1e-3, 1e-4, 1e-5]
)  # of a line's power, in the bins around it
# How far lines may stray, times the fourth root of the share of the power that lies outside them.
_SURE, _DOUBTFUL = 3e-4, 7e-4
UNSTEADY = 100
"""The doubt of a tone that is no steadier than a voice can be."""
_LONGEST = 3 * RATE // HOP  # hops to either side of its peak


@kernel
def _probes(x: Singles, power: Singles, taper: Singles, hops: NDArray[np.int64], frames: Singles) -> int:
    """Fill in the highest window, and more that share out the amplitude evenly. Returns their number."""
    count, found, total = len(hops) - 1, 1, 0.0
    hops[0] = top = highest(power, 0, len(power))
    for hop in range(0, len(power), HOPS):
        total += np.sqrt(power[hop])
    due = total / count / 2
    for hop in range(0, len(power), HOPS):
        if (due := due - np.sqrt(power[hop])) < 0:
            due = max(due + total / count, 0.0)
            if abs(hop - top) >= HOPS and found <= count and power[hop] > 0.002 * power[top]:
                hops[found], found = hop, found + 1
    for row in range(found):
        for n in range(len(taper)):
            frames[row, n] = x[np.uint64(hops[row] * HOP + n)] * taper[n]
    return found


@step
def _take_line(power: Singles, whole: float) -> tuple[int, float]:
    """Take the strongest line out of a spectrum: its bin and its share of the `whole` power."""
    line, total = highest(power, 2, len(power) - 2), 0.0
    for k in range(line - 2, line + 3):
        total += power[k]
        power[k] = 0
    return line, total / whole


@summing_kernel
def _amplitude(x: Singles, start: int, waves: Singles, line: int) -> tuple[float, float]:
    real = imaginary = np.float32(0)
    for n in range(waves.shape[2]):
        sample = x[np.uint64(start + n)]
        real += sample * waves[np.uint64(line), 0, n]
        imaginary += sample * waves[np.uint64(line), 1, n]
    return float(real), float(imaginary)


@step
def _follow(
    x: Singles,
    start: int,
    waves: Singles,
    line: int,
    reach: NDArray[np.int64],
    faintest: float,
    turns: Floats,
) -> float:
    """How far a line's frequency strays, as a share of it, in the steps around the window at `start`.

    The `reach` before and after is cut short where the line falls to the `faintest` share of its power.
    """
    count, middle = 0, _amplitude(x, start, waves, line)
    for side in range(2):
        (a, b), way, steps, faint = middle, 2 * side - 1, 0, 0
        while steps < reach[side] and faint < 3:  # an echo may cancel it briefly
            at = start + way * (steps + 1) * _STEP
            if not 0 <= at <= len(x) - WINDOW:
                break
            c, d = _amplitude(x, at, waves, line)
            turns[count + steps, 0], turns[count + steps, 1] = a * c + b * d, way * (a * d - b * c)
            faint = 0 if c * c + d * d >= faintest * (middle[0] ** 2 + middle[1] ** 2) else faint + 1
            a, b, steps = c, d, steps + 1
        reach[side] = steps - faint
        count += steps - faint
    if count < 4:
        return 1.0
    a = b = off = weight = 0.0  # first the usual turn of its phase in a step
    for n in range(count):
        a, b = a + turns[n, 0], b + turns[n, 1]
    for n in range(count):
        size = math.sqrt((a * a + b * b) * (turns[n, 0] ** 2 + turns[n, 1] ** 2))
        along = a * turns[n, 0] + b * turns[n, 1]
        off, weight = off + math.sqrt(2 * size * abs(size - along)), weight + size  # chords for angles
    return 1e-7 + off / weight * WINDOW / (2 * np.pi * _STEP * line)


@kernel
def _unsteadiness(
    x: Singles, start: int, power: Singles, waves: Singles, reach: NDArray[np.int64], turns: Floats
) -> tuple[int, float]:
    """The strongest line of the window at `start`, which has this spectrum, and how far its lines stray."""
    total = 1e-30
    for k in range(len(power)):
        total += power[k]
    reach[0] = reach[1] = _STEPS
    strongest, rest, least, mean, weight = 0, 1.0, 1.0, 0.0, 0.0
    for _ in range(_LINES):
        line, share = _take_line(power, total)
        if not strongest and (line < _LOWEST or share < 0.2):
            return 0, 1.0
        stray = _follow(x, start, waves, line, reach, 0.0 if strongest else 0.05, turns)
        if not strongest and stray > min(0.008, 5 * WINDOW / (RATE * line)):  # as most vowels do
            return 0, 1.0
        strongest, rest, least = strongest or line, rest - share, min(least, stray if share > 0.005 else 1.0)
        mean, weight = mean + math.sqrt(share) * math.log(stray), weight + math.sqrt(share)
    return strongest, math.sqrt(math.exp(mean / weight) * least * math.sqrt(max(rest, 1e-5)))


def _search(x: Singles, power: Singles, count: int) -> list[tuple[int, int, float]]:
    """The hop, the strongest line and the unsteadiness of each of some windows that may hold a tone."""
    hops, frames = np.empty(count + 1, np.int64), np.empty((count + 1, WINDOW), np.float32)
    spectra = np.abs(np.fft.rfft(frames[: _probes(x, power, _TAPER, hops, frames)])) ** 2
    spectra[:, :2] = 0
    spare = np.empty(2, np.int64), np.empty((2 * _STEPS, 2))
    found = [
        (hop, *_unsteadiness(x, hop * HOP, each, _WAVES, *spare))
        for hop, each in zip(hops.tolist(), spectra, strict=False)
    ]
    return [each for each in found if each[2] < _DOUBTFUL]


def tone_places(x: Singles, power: Singles, first: int) -> dict[int, bool]:
    """Hops that may hold a tone, each with whether it surely does. x has the `power` of hops from `first`.

    A tone that could move the level holds much of the sound, so a few windows tell if there is any.
    """
    if not (found := _search(x, power, 1 + 2 * len(x) // RATE)):
        return {}
    if min(unsteadiness for _, _, unsteadiness in found) < _SURE:
        found += _search(x, power, 1 + len(power) // HOPS)
    else:  # a doubtful one counts only if nothing far from it comes near its height
        loud, hops = np.flatnonzero(TOWERING * power > power.max()), np.array(found)[:, :1]
        if (
            len(power) < max(TOKEN, len(loud) + UTTERANCE)
            or np.abs(loud - hops).min(axis=0).max() > 2 * UTTERANCE
        ):
            return {}
    sure = {line for _, line, unsteadiness in found if unsteadiness < _SURE}  # a beep is often repeated
    return {first + hop: line in sure for hop, line, _ in found}


def _running(pick: np.ufunc, values: np.ndarray, size: int) -> np.ndarray:
    return pick.reduce(sliding_window_view(np.pad(values, size // 2, "edge"), size), axis=1)


def _strays(spectra: NDArray[np.complexfloating], line: int) -> Floats:
    """How far the turn of each bin's phase in 16 ms usually strays while the `line` sounds, in radians."""
    lag = min(4, len(spectra) // 2)
    turns = spectra[lag:] * spectra[:-lag].conj().astype(complex)
    usual = np.abs(turns[:, line]) @ np.sign(turns)
    return np.quantile(np.abs(np.angle(turns * usual.conj())), 0.4, axis=0)


def _is_vowel(partials: NDArray[np.intp], line: int) -> bool:
    """Whether steady partials are a synthetic vowel's: close, and low or led by a formant's."""
    close = len(partials) >= 4 and np.median(np.diff(partials[:6])) <= _VOICE_TOP
    return bool(close and partials[0] < max(line, _VOICE_TOP * 3 // 4))


def _envelope(own: Floats, peak: int) -> Floats:
    """A line's power, with the ripples of an echo bridged. Once it has fallen, a later rise is speech."""
    envelope = _running(np.maximum, own, HOPS + 1)
    for side in envelope[peak:], envelope[peak::-1]:
        lowest = np.minimum.accumulate(side)
        np.copyto(side, lowest, where=lowest < 0.1 * own[peak])
    return envelope


def _between(cells: Singles, shape: Floats, envelope: Floats) -> Singles:
    """The power of the cells that stand well over a tone. Its switching splashes over them, but briefly."""
    left = (cells * (cells > 20 * shape * envelope[:, None])).sum(axis=1)
    return _running(np.maximum, _running(np.minimum, left, 11), 11)


def tone(sound: Sound, power: Singles, hop: int, is_sure: bool) -> Intrusion | None:
    """The tone that sounds at a hop, unless it lasts for 3 s or throughout the sound."""
    before, after = (
        int(np.r_[side[:_LONGEST] < 0.01 * power[hop], True].argmax())
        for side in (power[hop::-1], power[hop:])
    )
    first, last = max(hop - before - 3 * HOPS, 0), min(hop + min(3 * after + 100, _LONGEST), len(power))
    x, at = sound.read((first + 1) * HOP - WINDOW, last * HOP), hop - first
    spectra = np.fft.rfft(sliding_window_view(x, WINDOW)[::HOP] * _TAPER)
    cells = np.abs(spectra) ** 2 * (2 / WINDOW / (_TAPER @ _TAPER))
    cells[:, :2] = 0
    line = int(cells[at].argmax())
    own = cells[:, line - 2 : line + 3].sum(axis=1) + 1e-30
    envelope = _envelope(own, at)
    core = np.flatnonzero(np.minimum(own, envelope) > 0.1 * own[at])
    if len(core) < 5 or core[-1] - core[0] >= _LONGEST - HOPS:
        return None
    # The tone's spectrum is what each bin nearly always has while the line sounds. Speech that lasts as long
    # is in that too, so where speech runs into the tone, only the steady peaks are taken.
    shape = np.quantile(cells[core] / own[core, None], 0.25, axis=0)
    strays, peaks = _strays(spectra[core[0] : core[-1] + 1], line), shape == _running(np.maximum, shape, 3)
    steady = peaks & (strays <= max(4 * strays[line], 0.15))
    left = _between(cells, np.convolve(shape * steady, _SKIRT, "same"), envelope)
    covered = _running(
        np.logical_or, (left < 0.6 * cells.sum(axis=1)) & (envelope > 1e-7 * own[at]), HOPS + 1
    )
    covered[max(core[0] - 6, 0) : core[-1] + 7] = True
    covered &= own < np.maximum(10 * envelope, 0.1 * own[at])  # or else the next one has begun
    gaps = np.flatnonzero(~covered)
    start, end = gaps[gaps < at].max(initial=-1) + 1, gaps[gaps > at].min(initial=len(own))
    if end - start >= len(power) - HOPS:
        return None
    if (
        max(power[max(first + start - 1, 0)], power[min(first + end, len(power) - 1)])
        < 0.02 * left[core].max()
    ):
        left = _between(cells, shape, envelope)
    partials = np.flatnonzero(peaks & (shape > 1e-4) & (strays < 0.1))
    doubt = 0 if is_sure and not _is_vowel(partials, line) else UNSTEADY
    return Intrusion(slice(first + start, first + end), left[start:end], own[core].max(), doubt)
