"""Find beeps, buzzers and chimes by their steady spectral lines, and measure the speech between the lines.

A voice's harmonics stray by about 1% of their frequency. A tone's stray by a few hertz at most, in a room.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..runtime.compiled import kernel, step, summing_kernel
from ..runtime.types import Floats, Singles
from .sound import RATE, Sound
from .windows import HOP, HOPS, TOKEN, TOWERING, UTTERANCE, WINDOW, Intrusion, highest

_TAPER = np.hanning(WINDOW).astype(np.float32)
_COSINE = np.cos(2 * np.pi * np.arange(WINDOW) / WINDOW).astype(np.float32)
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
def _probes(x: Singles, power: Singles, count: int) -> tuple[NDArray[np.int64], Singles]:
    """The highest window, and up to `count` more that share out the amplitude evenly: hops and samples."""
    hops, found, total = np.empty(count + 1, np.int64), 1, 0.0
    hops[0] = top = highest(power, 0, len(power))
    for hop in range(0, len(power), HOPS):
        total += np.sqrt(power[hop])
    due = total / count / 2
    for hop in range(0, len(power), HOPS):
        if (due := due - np.sqrt(power[hop])) < 0:
            due = max(due + total / count, 0.0)
            if abs(hop - top) >= HOPS and found <= count and power[hop] > 0.002 * power[top]:
                hops[found], found = hop, found + 1
    frames = np.empty((found, WINDOW), np.float32)
    for row in range(found):
        frame, samples = frames[row], x[hops[row] * HOP :]
        for n in range(WINDOW):
            frame[n] = samples[n] * _TAPER[n]
    return hops[:found], frames


@step
def _take_line(power: Singles, whole: float) -> tuple[int, float]:
    """Take the strongest line out of a spectrum: its bin and its share of the `whole` power."""
    line, total = highest(power, 2, len(power) - 2), 0.0
    for k in range(line - 2, line + 3):
        total += power[k]
        power[k] = 0
    return line, total / whole


@summing_kernel
def _follow(x: Singles, start: int, line: int, reach: NDArray[np.int64], faintest: float) -> float:
    """How far a line's frequency strays, as a share of it, in the steps around the window at `start`.

    The `reach` before and after is cut short where the line falls to the `faintest` share of its power.
    """
    cosine, sine = np.empty(WINDOW, np.float32), np.empty(WINDOW, np.float32)
    for n in range(WINDOW):
        cosine[n] = _TAPER[n] * _COSINE[line * n & WINDOW - 1]
        sine[n] = _TAPER[n] * _COSINE[line * n + WINDOW // 4 & WINDOW - 1]
    track = np.empty(2 * _STEPS + 1, np.complex128)
    for side in range(2):
        steps = faint = 0
        while steps <= reach[side] and faint < 3:  # an echo may cancel it briefly
            at = start + (2 * side - 1) * steps * _STEP
            if not 0 <= at <= len(x) - WINDOW:
                break
            samples, real, imaginary = x[at:], np.float32(0), np.float32(0)
            for n in range(WINDOW):
                real += samples[n] * cosine[n]
                imaginary += samples[n] * sine[n]
            track[_STEPS + (2 * side - 1) * steps] = complex(real, imaginary)
            own = track[_STEPS].real ** 2 + track[_STEPS].imag ** 2
            faint = 0 if real * real + imaginary * imaginary >= faintest * own else faint + 1
            steps += 1
        reach[side] = max(steps - 1 - faint, 0)
    if reach[0] + reach[1] < 4:
        return 1.0
    usual, off, weight = 0j, 0.0, 0.0
    for n in range(_STEPS - reach[0], _STEPS + reach[1]):
        track[n] = track[n + 1] * track[n].conjugate()  # the turn of its phase in a step
        usual += track[n]
    for n in range(_STEPS - reach[0], _STEPS + reach[1]):
        turn = track[n] * usual.conjugate()
        size = np.sqrt(turn.real**2 + turn.imag**2)
        off, weight = off + np.sqrt(2 * size * max(size - turn.real, 0.0)), weight + size  # chords for angles
    return 1e-7 + off / weight * WINDOW / (2 * np.pi * _STEP * line)


@summing_kernel
def _steady(x: Singles, hops: NDArray[np.int64], spectra: NDArray[np.complexfloating]) -> Floats:
    """The hop, the strongest line and the unsteadiness of each of these windows that may hold a tone."""
    found, count = np.empty((len(hops), 3)), 0
    power, reach = np.empty(spectra.shape[1], np.float32), np.empty(2, np.int64)
    for row in range(len(hops)):
        total = 1e-30
        for k in range(len(power)):
            power[k] = spectra[row, k].real ** 2 + spectra[row, k].imag ** 2 if k > 1 else 0
            total += power[k]
        reach[0], reach[1], strongest = _STEPS, _STEPS, 0
        rest, least, mean, weight = 1.0, 1.0, 0.0, 0.0
        for _ in range(_LINES):
            line, share = _take_line(power, total)
            if not strongest and (line < _LOWEST or share < 0.2):
                break
            stray = _follow(x, hops[row] * HOP, line, reach, 0.0 if strongest else 0.05)
            if not strongest and stray > min(0.008, 5 * WINDOW / (RATE * line)):  # as most vowels do
                break
            strongest, rest, least = (
                strongest or line,
                rest - share,
                min(least, stray if share > 0.005 else 1),
            )
            mean, weight = mean + np.sqrt(share) * np.log(stray), weight + np.sqrt(share)
        unsteadiness = np.sqrt(np.exp(mean / weight) * least * np.sqrt(max(rest, 1e-5))) if strongest else 1
        if unsteadiness < _DOUBTFUL:
            found[count, 0], found[count, 1], found[count, 2] = hops[row], strongest, unsteadiness
            count += 1
    return found[:count]


def _search(x: Singles, power: Singles, count: int) -> list[list[float]]:
    hops, frames = _probes(x, power, count)
    return _steady(x, hops, np.fft.rfft(frames)).tolist()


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
    return {first + int(hop): line in sure for hop, line, _ in found}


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
