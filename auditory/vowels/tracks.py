"""F1 to F3 in hertz, for any voice and with no setting to choose."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ...runtime.types import Codes, Floats
from ..level import survey
from ..periodicity import PITCH_RATE, track_octaves
from ..sound import RATE, Sound
from .poles import resonances
from .vote import REACH, elect

_HOP, _WINDOW, _SIZE = RATE // PITCH_RATE, 400, 512
_TAPER = np.hamming(_WINDOW).astype(np.float32)
_HERTZ = np.arange(_SIZE // 2 + 1) * RATE / _SIZE
_CEILINGS = np.power(1.07, np.arange(10), dtype=float) * 4000  # of five formants each, as in Praat
_BLUR = 30.0  # hertz; it keeps a pole from sitting on one harmonic
_MISSING = 9000.0  # the frequency and the bandwidth of a pole that a predictor lacks
_FRAMES = 1000  # analysed at a time


def _to_correlations() -> Floats:
    """The matrix from a power spectrum to the 11 correlations of each predictor.

    Each is fitted to the spectrum below its ceiling alone, as in Makhoul's selective linear prediction, so
    nothing is resampled.
    """
    hertz = _HERTZ[:, None, None]
    emphasis = np.abs(1 - 0.9 * np.exp(-2j * np.pi * hertz / RATE)) ** 2
    inside = ((_CEILINGS[:, None] - hertz) / _HERTZ[1] + 0.5).clip(0, 1)
    turns = np.pi * np.arange(11) / _CEILINGS[:, None]
    matrix = emphasis * inside * np.cos(hertz * turns) * np.exp(-0.5 * (_BLUR * turns) ** 2)
    matrix[:, :, 0] *= 1 + 1e-4  # an empty band must not make the predictor unstable
    return matrix.reshape(len(_HERTZ), -1)


_TO_CORRELATIONS = _to_correlations()


def tract_scale(octaves: Floats) -> float:
    """How much higher than a man's the formants are likely to be, from a track of log2 pitch."""
    voiced = np.sort(octaves[octaves > 0])
    f0 = 2 ** voiced[len(voiced) // 2] if len(voiced) else 160.0
    return float((min(max(f0, 90.0), 280.0) / 120) ** 0.28)


def _analyse(x: np.ndarray, starts: Codes, centres: Codes, scale: float, fs: float) -> Floats:
    """The formants at `centres`, which count the frames that begin at the samples `starts` of x."""
    frames = x[starts[:, None] + np.arange(_WINDOW)]
    spectra = fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * _TAPER, _SIZE)
    power = np.abs(np.asarray(spectra)).astype(float) ** 2 + 1e-30
    # Noise fills the valleys, and close formants then merge. So the floor, the weakest 500 Hz, comes off.
    bands = max(int(0.475 * min(fs, RATE) / 500) - 1, 1)
    floor = (
        power[:, 16 : 16 + 16 * bands].reshape(len(power), bands, 16).mean(axis=2).min(axis=1, keepdims=True)
    )
    power = np.maximum(power - 3 * floor, 0.03 * power)
    found = np.full((2, len(starts) * len(_CEILINGS), 5), _MISSING)
    resonances((power @ _TO_CORRELATIONS).reshape(-1, 11), np.tile(_CEILINGS, len(starts)), *found)
    hertz, widths = found.reshape(2, len(starts), len(_CEILINGS), 5)
    elect(hertz, widths, _CEILINGS, scale, centres, out := np.empty((len(centres), 3)))
    return np.sort(out)


def formants_at(sound: Sound, times: Floats, scale: float, fs: float) -> Floats:
    """F1 to F3 at any times of a sound that was recorded at the rate `fs`: (times, 3)."""
    size, around = _WINDOW + 2 * REACH * _HOP, np.arange(2 * REACH + 1)
    parts = []
    for first in range(0, len(times), _FRAMES // len(around)):
        starts = [
            round(time * RATE) - size // 2 for time in times[first : first + _FRAMES // len(around)].tolist()
        ]
        x, each = (
            np.concatenate([sound.read(start, start + size) for start in starts]),
            np.arange(len(starts)),
        )
        parts.append(
            _analyse(x, (each[:, None] * size + around * _HOP).ravel(), each * len(around) + REACH, scale, fs)
        )
    return np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class Formants:
    """Formant tracks.

    Attributes
    ----------
    times : ndarray of shape (frames,)
    frequencies : ndarray of shape (3, frames)
        In hertz, and NaN where the sound is not voiced. `f1`, `f2` and `f3` are its rows.

    Examples
    --------
    >>> formants(np.zeros(320), 16000).f1
    array([nan, nan])
    """

    times: Floats
    frequencies: Floats

    @property
    def f1(self) -> Floats:
        """The first formant."""
        return self.frequencies[0]

    @property
    def f2(self) -> Floats:
        """The second formant."""
        return self.frequencies[1]

    @property
    def f3(self) -> Floats:
        """The third formant."""
        return self.frequencies[2]


def track_formants(sound: Sound, first: int, octaves: Floats, fs: float) -> Formants:
    """The tracks from sample `first` on, in the frames of its pitch track. Only voiced ones are analysed."""
    tracks, scale = np.full((len(octaves), 3), np.nan), tract_scale(octaves)
    for start in range(0, len(octaves), _FRAMES):
        if len(voiced := np.flatnonzero(octaves[start : start + _FRAMES])):
            needed = np.unique(voiced[:, None] + np.arange(2 * REACH + 1))
            begin = first + (start - REACH) * _HOP + (_HOP - _WINDOW) // 2
            x = sound.read(begin, begin + int(needed[-1]) * _HOP + _WINDOW)
            tracks[start + voiced] = _analyse(
                x, needed * _HOP, np.searchsorted(needed, voiced + REACH), scale, fs
            )
    return Formants(first / RATE + (np.arange(len(octaves)) + 0.5) / PITCH_RATE, tracks.T)


def formants(x: ArrayLike, fs: float) -> Formants:
    """F1 to F3 every 10 ms, for a man, a woman or a child.

    Parameters
    ----------
    x : array of shape (samples,)
        One voice: its median pitch says which formant ceilings to trust most.
    fs : float
        The sample rate.

    Returns
    -------
    Formants

    Examples
    --------
    >>> from scipy.signal import lfilter
    >>> vowel = lfilter([1], [1, -0.97], np.arange(8000) % 160 == 0)
    >>> for hertz in 500, 1500, 2500, 3500, 4500:
    ...     vowel = lfilter([1], [1, -1.97 * np.cos(2 * np.pi * hertz / 16000), 0.97], vowel)
    >>> np.nanmedian(formants(vowel, 16000).frequencies, axis=1).round(-2)
    array([ 500., 1500., 2500.])
    """
    sound = Sound.of(x, fs)
    return track_formants(sound, 0, track_octaves(sound, 0, sound.samples, survey(sound).rms), fs)
