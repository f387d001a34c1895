"""A small source-filter synthesiser: voicing through formants, and shaped noise."""

from collections.abc import Sequence

import numpy as np

FS = 16_000
_PULSE = 512  # samples for which the response to one glottal pulse rings
_DELAY = np.exp(-2j * np.pi * np.fft.rfftfreq(_PULSE))  # z^-1 at each frequency
_GLOTTIS = (1 - _DELAY) / (1 - 0.96 * _DELAY) ** 2  # a source falling 12 dB an octave, and the lips' rise


def _resonances(delay: np.ndarray, formants: np.ndarray, bandwidths: np.ndarray) -> np.ndarray:
    """The response of two-pole resonators in cascade, from (..., formants) to (..., frequencies)."""
    radius = np.exp(-np.pi * bandwidths / FS)[..., None]
    cosine = np.cos(2 * np.pi * formants / FS)[..., None]
    return 1 / (1 - 2 * radius * cosine * delay + radius**2 * delay**2).prod(axis=-2)


def add_voicing(
    sound: np.ndarray, onsets: np.ndarray, gains: np.ndarray, formants: np.ndarray, bandwidths: np.ndarray
) -> None:
    """Add glottal pulses to `sound`, each ringing at the formants that hold when it starts.

    Parameters
    ----------
    sound : array of shape (samples,)
    onsets : array of shape (pulses,)
        In seconds.
    gains : array of shape (pulses,)
        The square root of each pulse's energy.
    formants, bandwidths : arrays of shape (pulses, formants)
    """
    pulses = np.fft.irfft(_GLOTTIS * _resonances(_DELAY, formants, bandwidths))
    pulses *= (gains / np.linalg.norm(pulses, axis=1))[:, None]
    for first, pulse in zip((onsets * FS).astype(int), pulses, strict=True):
        stretch = sound[first : first + _PULSE]
        stretch += pulse[: len(stretch)]


def add_noise(
    sound: np.ndarray,
    envelope: Sequence[tuple[float, float]],
    peaks: Sequence[tuple[float, float]],
    rng: np.random.Generator,
) -> None:
    """Add noise to `sound`.

    Parameters
    ----------
    sound : array of shape (samples,)
    envelope : sequence of (time, RMS amplitude)
        Joined by straight lines. The noise lasts from the first time to the last.
    peaks : sequence of (frequency, bandwidth)
        Resonances in parallel, of equal height.
    rng : Generator
    """
    times, amplitudes = np.transpose(envelope)
    first, last = round(times[0] * FS), round(times[-1] * FS)
    size = 1 << (last - first).bit_length()  # a power of two transforms fastest
    frequencies = np.fft.rfftfreq(size, 1 / FS)[1:]
    centres, bandwidths = np.transpose(peaks)[..., None]
    shape = (1 / (1 + ((frequencies**2 - centres**2) / (frequencies * bandwidths)) ** 2)).sum(axis=0) ** 0.5
    noise = np.fft.irfft(np.append(0, shape * rng.standard_normal(size).view(complex)))
    sound[first:last] += (
        noise[: last - first] / noise.std() * np.interp(np.arange(first, last) / FS, times, amplitudes)
    )
