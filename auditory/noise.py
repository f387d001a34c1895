"""Noise and reverberation, for hearing speech under other conditions than it was recorded in."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.types import Floats, Singles
from .level import survey
from .sound import Clip, Readable, Sound, check_rate, padded
from .validation import finite, waveform, within

SPECTRA: dict[str, Callable[[Floats], Floats]] = {
    "white": np.ones_like,
    "pink": lambda hertz: (hertz >= 20) / np.sqrt(np.maximum(hertz, 20)),
    # The long-term spectrum of speech, idealised: level from 100 to 500 Hz, then 9 dB less each octave.
    "speech": lambda hertz: np.minimum(hertz / 100, 1) ** 2 * np.maximum(hertz / 500, 1) ** -1.5,
}
"""The amplitude at each frequency, for each kind of steady noise."""


def steady_noise(kind: str, samples: int, fs: float, seed: int = 0) -> Singles:
    """Gaussian noise with RMS 1, which can be looped without a seam.

    Parameters
    ----------
    kind : {"white", "pink", "speech"}
        `speech` has the long-term spectrum of speech.
    samples : int
    fs : float
        The sample rate.
    seed : int

    Returns
    -------
    ndarray of shape (samples,)

    Examples
    --------
    >>> float(steady_noise("pink", 16000, 16000).std().round(3))
    1.0
    """
    if kind not in SPECTRA:
        raise ValueError(f"unknown noise {kind!r}; choose from {', '.join(SPECTRA)}")
    check_rate(fs)
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(samples))
    noise = np.fft.irfft(spectrum * SPECTRA[kind](np.fft.rfftfreq(samples, 1 / fs).astype(float)), samples)
    return (noise / np.sqrt(np.mean(noise**2))).astype(np.float32)


def seamless(noise: Singles, fs: float) -> Singles:
    """A recorded noise whose end fades into its start, so that it loops without a click."""
    overlap = min(round(0.05 * fs), len(noise) // 4)
    loop, angle = noise[: len(noise) - overlap].copy(), np.linspace(0, np.pi / 2, overlap)
    loop[:overlap] = loop[:overlap] * np.sin(angle) + noise[len(loop) :] * np.cos(angle)
    return loop


class InNoise:
    """A recording with a loop of noise added, from its sample `offset` on. It is read in pieces.

    The noise that falls on the recording is `snr` decibels under the active speech. Both are measured in the
    ear's band, up to 8 kHz, so that a recording's rate does not change what the ear is given.
    """

    def __init__(self, speech: Readable, loop: Singles, snr: float, offset: int = 0) -> None:
        within(snr, "the SNR in dB", -60, 120)
        self.fs, self.frames = speech.fs, speech.frames
        self._speech, self._loop, self._offset = speech, loop, offset
        heard = Sound.of(self._noise(0, min(self.frames, len(loop))), self.fs)
        level = np.sqrt(np.mean(np.square(heard.read(0, max(heard.samples, 1)), dtype=float)))
        if not level:
            raise ValueError("the noise has a silence as long as the recording; choose a steadier one")
        self._gain = np.float32(survey(Sound.reading(speech)).rms / level * 10 ** (-snr / 20))

    def _noise(self, first: int, last: int) -> Singles:
        return self._loop[(np.arange(first, last) + self._offset) % len(self._loop)]

    def read(self, first: int, last: int, /) -> Singles:
        return self._speech.read(first, last) + self._gain * self._noise(first, last)


class InRoom:
    """A recording convolved with a room's impulse response. It is read in pieces.

    The direct sound keeps its time, so that boundaries still hold, and the response gets an energy of 1.
    """

    def __init__(self, speech: Readable, response: Singles) -> None:
        self.fs, self.frames, self._speech = speech.fs, speech.frames, speech
        self._response = response / np.linalg.norm(response)
        # The first strong arrival: in a large room, a reflection can be the highest.
        self._direct = int(np.argmax(np.abs(response) >= 0.5 * np.abs(response).max()))

    def read(self, first: int, last: int, /) -> Singles:
        from scipy.signal import oaconvolve

        start, end = first + self._direct - len(self._response) + 1, last + self._direct
        held = max(start, 0)
        dry = padded(self._speech.read(held, min(end, self.frames)), start - held, end - held)
        return oaconvolve(dry, self._response, "valid")[: last - first].astype(np.float32)


def add_noise(x: ArrayLike, fs: float, noise: str | ArrayLike, snr: float, *, seed: int = 0) -> Singles:
    """Add noise at a signal-to-noise ratio that is set against the active speech, whatever its pauses.

    Parameters
    ----------
    x : array of shape (samples,)
    fs : float
        The sample rate.
    noise : {"white", "pink", "speech"} or array
        A kind of steady noise, or a recorded one at the same rate, which is looped if need be.
    snr : float
        In decibels.
    seed : int
        For the noise, or for where in the recorded one to start.

    Returns
    -------
    ndarray of shape (samples,)

    Examples
    --------
    >>> tone = np.sin(np.arange(16000))
    >>> float((tone.std() / (add_noise(tone, 16000, "white", 20) - tone).std()).round())
    10.0
    """
    speech = Clip(finite(waveform(x)).astype(np.float32), fs)
    if isinstance(noise, str):
        loop = steady_noise(noise, speech.frames, fs, seed)
    else:
        loop = seamless(finite(waveform(noise)).astype(np.float32), fs)
    offset = int(np.random.default_rng(seed).integers(len(loop)))
    return InNoise(speech, loop, snr, offset).read(0, speech.frames)
