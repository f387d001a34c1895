"""Pitch by normalised cross-correlation, with a best path through each frame's candidates."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.compiled import kernel, step, summing_kernel
from ..runtime.lanes import LANES, load, splat, store
from ..runtime.types import Floats, Singles
from .hum import without_hum
from .level import survey
from .sound import BLOCK, RATE, Sound

PITCH_RATE = 100
"""Frames a second. Frame k is centred on (k + 0.5) / PITCH_RATE."""


_THIN, _LOW_RATE = 4, 4000  # the harmonics below 1.2 kHz carry the pitch, so a quarter of the samples do
_HOP, _WINDOW = 40, 96  # 10 and 24 ms
_SHORTEST, _LAGS = 7, 80  # 570 down to 51 Hz
_LEAD = 42  # centres the two compared windows on the frame, at a middling lag
_CANDIDATES = 4
_VOICED = 0.55  # the strength of "unvoiced", which a candidate has to beat
_QUIET = 0.05  # a frame under this part of the active RMS counts more and more as unvoiced
_OCTAVE, _JUMP, _SWITCH = (
    0.03,
    0.6,
    0.25,
)  # costs: of an octave down, of an octave's leap, of voicing on or off
_SINC = np.sinc((np.arange(32) - 15.5) * 2 * 1200 / RATE) * np.hanning(34)[1:-1]
_LOW_PASS = (_SINC / _SINC.sum()).astype(np.float32)
_TAPS = np.arange(-3, 5) - np.arange(17)[:, None] / 16  # from each sixteenth of a lag to the lags around it
_BETWEEN = np.sinc(_TAPS) * np.cos(np.pi * _TAPS / 9) ** 2
_CLEAR = 0.85  # only a frame this periodic is looked at for a shorter period
_FEWEST_MULTIPLES = 5  # frames that must follow a multiple of the period before a stretch is raised


@step
def _match_at(match: Singles, lag: float) -> float:
    """The correlation between whole lags, by sinc interpolation."""
    whole, total = int(lag), 0.0
    weights = _BETWEEN[int((lag - whole) * 16 + 0.5)]
    for tap in range(8):
        total += weights[tap] * match[min(whole - 3 + tap, _LAGS - 1)]
    return total


@step
def _periods_in(match: Singles, lag: float) -> int:
    """How many periods a lag spans.

    A high voice's peaks are so narrow that a parabola underrates those that fall between two lags, and a
    multiple of the period that falls on a lag wins.
    """
    for periods in range(int(lag / (_SHORTEST - 0.1)), 1, -1):
        part = lag / periods
        if max(match[int(part)], match[int(part) + 1]) > 0.5:
            shorter = _match_at(match, part)
            if shorter > _CLEAR and shorter > min(_match_at(match, lag), 1.0) - 0.02:
                return periods
    return 1


def _thinned(x: Singles, rms: float) -> Singles:
    """The low harmonics of x at a quarter of its rate, in units of `rms`."""
    y = np.zeros((len(x) - len(_LOW_PASS)) // _THIN, np.float32)
    _add_phases(x, _LOW_PASS, rms, np.empty(len(x) // _THIN, np.float32), y)
    return y


@summing_kernel
def _add_phases(x: Singles, low_pass: Singles, rms: float, phase: Singles, y: Singles) -> None:
    for offset in range(_THIN):  # filter each phase of x on its own, so that the loops run over neighbours
        for n in range(len(phase)):
            phase[n] = x[np.uint64(n * _THIN + offset)] * np.float32(1 / rms)
        for k in range(len(low_pass) // _THIN):
            tap, later = low_pass[k * _THIN + offset], phase[k:]
            for n in range(len(y)):
                y[n] += tap * later[n]


@summing_kernel
def _candidates(y: Singles, octaves: Floats, strengths: Floats, periods: Floats, powers: Floats) -> None:
    """Fill in each frame's best lags as log2 of hertz, their strengths and the periods that they span.

    Column 0 is "unvoiced". `powers` gets each frame's power, as a part of that of the active speech.
    """
    octaves[:], strengths[:], periods[:] = 0, -1e3, 1
    span, match = np.empty(_WINDOW + _LAGS, np.float32), np.empty(_LAGS, np.float32)
    energy = np.empty(_LAGS, np.float32)  # of the window at each lag
    for frame in range(len(octaves)):
        source, mean, own = y[frame * _HOP :], np.float32(0), np.float32(0)
        for n in range(_WINDOW + _LAGS):
            mean += source[n]
        for n in range(_WINDOW + _LAGS):
            span[n] = source[n] - mean / np.float32(_WINDOW + _LAGS)
        for n in range(_WINDOW):
            own += span[n] * span[n]
        powers[frame] = own / _WINDOW
        strengths[frame, 0] = _VOICED + max(1 - math.sqrt(own / _WINDOW) / _QUIET, 0.0)
        if strengths[frame, 0] > 1:  # no candidate could be stronger
            continue
        running = own
        for lag in range(_LAGS):
            energy[lag] = running
            running += span[lag + _WINDOW] * span[lag + _WINDOW] - span[lag] * span[lag]
        for first in range(0, _LAGS, LANES):  # a lag in each lane
            even = odd = splat(0.0)
            for n in range(0, _WINDOW, 2):
                even = even + load(span[np.uint64(first + n) :], 0) * span[n]
                odd = odd + load(span[np.uint64(first + n + 1) :], 0) * span[n + 1]
            store(match, first // LANES, even + odd)
        for lag in range(_LAGS):
            match[lag] /= np.sqrt(own * abs(energy[lag]) + np.float32(1e-6))
        for lag in range(_SHORTEST, _LAGS - 1):
            left, top, right = match[lag - 1], match[lag], match[lag + 1]
            if top > 0.3 and top > left and top >= right:
                shift = 0.5 * (left - right) / (left - 2 * top + right)
                down = math.log2((lag + shift) / _SHORTEST)
                strength = top - 0.25 * (left - right) * shift - _OCTAVE * down
                weakest = 1
                for j in range(2, _CANDIDATES + 1):
                    weakest = j if strengths[frame, j] < strengths[frame, weakest] else weakest
                if strength > strengths[frame, weakest]:
                    strengths[frame, weakest] = strength
                    octaves[frame, weakest] = math.log2(_LOW_RATE / _SHORTEST) - down
                    periods[frame, weakest] = _periods_in(match, lag + shift) if top > 0.7 else 1


@kernel
def _best_path(octaves: Floats, strengths: Floats) -> Floats:
    """Viterbi's path: log2 of the pitch in each frame, and 0 where unvoiced."""
    frames, states = octaves.shape
    came_from = np.empty((frames, states), np.int64)
    totals, before = np.empty(states), np.empty(states)
    totals[:] = 0
    for frame in range(frames):
        totals, before = before, totals
        for j in range(states):
            best, came_from[frame, j] = -1e30, 0
            for i in range(states if frame else 1):
                leap = abs(octaves[frame, j] - octaves[frame - 1, i])
                value = before[i] - (_JUMP * leap if i and j else _SWITCH if i or j else 0.0)
                if value > best:
                    best, came_from[frame, j] = value, i
            totals[j] = best + strengths[frame, j]
    state, path = 0, np.empty(frames)
    for j in range(states):
        state = j if totals[j] - _SWITCH > totals[state] - (_SWITCH if state else 0.0) else state
    for frame in range(frames - 1, -1, -1):
        path[frame] = octaves[frame, state]
        state = came_from[frame, state]
    return path


def _undo_multiples(path: Floats, octaves: Floats, periods: Floats) -> None:
    """Raise each stretch of the path, from leap to leap, that mostly follows a multiple of the period."""
    frames, states = np.nonzero((octaves == path[:, None]) & (periods > 1))
    if len(frames) < _FEWEST_MULTIPLES:
        return
    spanned = np.ones(len(path))
    spanned[frames] = periods[frames, states]
    leaps = np.r_[0, np.flatnonzero(abs(np.diff(path)) > 0.25) + 1, len(path)]
    counts = np.add.reduceat(spanned > 1, leaps[:-1], dtype=int)
    for number in np.flatnonzero(counts >= np.maximum(_FEWEST_MULTIPLES, 0.6 * np.diff(leaps))):
        stretch = slice(leaps[number], leaps[number + 1])
        path[stretch] += math.log2(np.sort(spanned[stretch])[len(spanned[stretch]) // 2])


def _is_misled(path: Floats, clean: Floats) -> bool:
    """Whether hum has passed for a voice, or has moved the median by half a semitone."""
    if not (path.any() and clean.any()):
        return True
    humming = (path > 0) & (path < math.log2(125)) & (np.abs(path - clean) > 0.25)
    moved = abs(np.median(path[path > 0]) - np.median(clean[clean > 0]))
    return bool(humming.sum() >= 15 or moved > 1 / 24)


def track_octaves(sound: Sound, first: int, last: int, rms: float) -> Floats:
    """log2 of the pitch in each frame from sample `first` to `last`, and 0 where unvoiced."""
    hop = RATE // PITCH_RATE
    frames = -((first - last) // hop)
    octaves, strengths, periods = np.empty((3, frames, _CANDIDATES + 1))
    powers, cleaned = np.empty(frames), []

    def best_path() -> Floats:
        path = _best_path(octaves, strengths)
        _undo_multiples(path, octaves, periods)
        return path

    for frame in range(0, frames, BLOCK // hop):
        part = slice(frame, frame + BLOCK // hop)
        start = first + frame * hop - _LEAD * _THIN - len(_LOW_PASS) // 2
        size = len(octaves[part]) * hop + (_WINDOW + _LAGS) * _THIN + len(_LOW_PASS)
        y = _thinned(sound.read(start, start + size), rms or 1.0)
        found = octaves[part], strengths[part], periods[part], powers[part]
        _candidates(y, *found)
        if (clean := without_hum(y, _LOW_RATE, _HOP, powers[part])) is not None:
            cleaned.append((clean, found))
    path = best_path()
    if not cleaned:
        return path
    for y, found in cleaned:
        _candidates(y, *found)
    clean_path = best_path()
    return clean_path if _is_misled(path, clean_path) else path


@dataclass(frozen=True, eq=False)
class Pitch:
    """A pitch track.

    Attributes
    ----------
    times : ndarray of shape (frames,)
    f0 : ndarray of shape (frames,)
        In hertz, and NaN where unvoiced.

    Examples
    --------
    >>> pitch(np.zeros(320), 16000).f0
    array([nan, nan])
    """

    times: Floats
    f0: Floats


def pitch(x: ArrayLike, fs: float) -> Pitch:
    """The fundamental frequency every 10 ms, from 51 to 570 Hz.

    Parameters
    ----------
    x : array of shape (samples,)
    fs : float
        The sample rate.

    Returns
    -------
    Pitch

    Examples
    --------
    >>> track = pitch(np.sin(2 * np.pi * 110 * np.arange(8000) / 16000), 16000)
    >>> np.nanmedian(track.f0).round()
    np.float64(110.0)
    """
    sound = Sound.of(x, fs)
    octaves = track_octaves(sound, 0, sound.samples, survey(sound).rms)
    return Pitch((np.arange(len(octaves)) + 0.5) / PITCH_RATE, np.where(octaves > 0, 2**octaves, np.nan))
