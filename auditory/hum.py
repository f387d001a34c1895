"""Find mains hum in a sound's quietest frames, and subtract it from all of them."""

import math

import numpy as np
from numpy.typing import NDArray

from ..runtime.compiled import summing_kernel
from ..runtime.types import Floats, Singles

_MAINS, _TOLERANCE = (50, 60), 0.4  # hertz
_TOP = 1300  # hertz: the sound has been filtered above this
_FAINTEST, _LOUDEST = 5e-4, 0.15  # of the speech's power
_SPREAD = 2.5  # by which the power of a frame of hum varies with its phase
_FEWEST, _MOST = 6, 24  # quiet frames that are listened to
_BRIEFEST = 15  # frames from the first quiet one to the last: no voice keeps its phase for so long
_DRIFT = np.hanning(401)  # frames over which the hum is taken to be the same


@summing_kernel
def _repeating(y: Singles, starts: NDArray[np.intp], lag: int) -> int:
    """At how many of the `starts` a stretch of `lag` samples correlates with the next by more than a half."""
    count = 0
    for at in starts:
        early, late = y[at:], y[at + lag :]
        early_sum = late_sum = 0.0
        for n in range(lag):
            early_sum, late_sum = early_sum + early[n], late_sum + late[n]
        own = other = shared = 1e-12
        for n in range(lag):
            a, b = early[n] - early_sum / lag, late[n] - late_sum / lag
            own, other, shared = own + a * a, other + b * b, shared + a * b
        count += shared > 0.5 * math.sqrt(own * other)
    return count


def _humming(y: Singles, fs: int, hop: int, powers: Floats) -> NDArray[np.intp]:
    """The quietest frames, if they repeat at a period of the mains, and otherwise none."""
    heard = powers[powers > _FAINTEST]  # an editor may have added silence
    floor = np.partition(heard, len(heard) // 20)[len(heard) // 20] if len(heard) else 0.0
    loudest = max(_LOUDEST, 0.03 * powers.max())  # long hum around one word pulls the level down
    quiet = np.flatnonzero((powers > _FAINTEST) & (powers < min(_SPREAD * floor, loudest)))
    if len(quiet) >= _FEWEST and quiet[-1] - quiet[0] >= _BRIEFEST:
        starts = quiet[:: -(-len(quiet) // _MOST)] * hop
        if any(2 * _repeating(y, starts, round(fs / mains)) > len(starts) for mains in _MAINS):
            return quiet
    return quiet[:0]


def _harmonics(weighted: NDArray[np.floating], fs: int) -> Floats:
    """The frequencies of those harmonics of the mains that are present."""
    size = 4 << len(weighted).bit_length()
    spectrum = np.abs(np.fft.rfft(weighted, size)) ** 2
    tried = np.add.outer(_MAINS, np.linspace(-_TOLERANCE, _TOLERANCE, 401)).ravel()
    hertz = np.outer(tried, np.arange(1, _TOP // _MAINS[1]))
    powers = np.interp(hertz * size / fs, np.arange(len(spectrum)), spectrum)
    best = powers.sum(axis=1).argmax()
    return hertz[best, powers[best] > 0.002 * powers[best].max()]


def _smooth(values: np.ndarray) -> np.ndarray:
    return np.convolve(values, _DRIFT)[len(_DRIFT) // 2 :][: len(values)]


def without_hum(y: Singles, fs: int, hop: int, powers: Floats) -> Singles | None:
    """The samples y less their hum, or None if they have none.

    Frames are `hop` samples apart, y reaches 40 ms past the last one's start, and `powers` are the frames'
    parts of the speech's power.
    """
    quiet = _humming(y, fs, hop, powers)
    if not len(quiet):
        return None
    frames = -(-len(y) // hop)
    # The quieter a frame, the more it says about the hum. Its power is that of its hop and the next.
    trust = np.where(powers > _FAINTEST, np.maximum(powers, np.median(powers[quiet])), np.inf) ** -2.0
    trust = np.minimum(*(np.pad(trust, (late, frames - len(trust) - late), "edge") for late in (0, 1)))
    weights, totals = trust.repeat(hop), hop * _smooth(trust) + 1e-9
    rest = np.pad(y - np.average(y, weights=weights[: len(y)]), (0, len(weights) - len(y)))
    before = np.mean(rest.reshape(frames, hop)[quiet + 1] ** 2)
    for hertz in _harmonics(rest * weights, fs):
        wave = np.exp(2j * np.pi * hertz / fs * np.arange(len(rest)))
        amplitudes = _smooth((rest * weights / wave).reshape(frames, hop).sum(axis=1)) / totals
        rest -= 2 * (amplitudes.repeat(hop) * wave).real
    after = np.mean(rest.reshape(frames, hop)[quiet + 1] ** 2)
    if not after < 0.55 * before:
        return None
    # Where the hum has been edited out, subtracting it would put it back.
    silent = np.pad(powers < 0.1 * before, (0, frames - len(powers)), "edge")
    silent = np.convolve(silent, np.ones(4))[:frames].repeat(hop)[: len(y)] > 0
    return np.where(silent, y, rest[: len(y)]).astype(np.float32)
