"""A token's tracks: as it was recorded, or as if from another voice, room and microphone."""

from math import isnan

import numpy as np
import soxr
from scipy import fft

from ....corpora.stops.detector import AFTER, BEFORE
from ....corpora.stops.tracks import Tracks, analyse
from ....runtime.types import Floats
from ..marks import Marked


def analysed(token: Marked) -> tuple[Tracks, Floats]:
    """A token's tracks, and the milliseconds into them of its start, end, burst and voicing."""
    origin = round(max(token.start - BEFORE, 0), 2)
    tracks = analyse(token.x[round(origin * token.fs) : round((token.end + AFTER) * token.fs)], token.fs)
    return tracks, 1000 * (np.array([token.start, token.end, token.burst, token.voicing]) - origin)


def _filtered(x: Floats, fs: int, rng: np.random.Generator) -> Floats:
    """Through a random microphone, and sometimes in a room, in noise, or with no low frequencies."""
    size = -(-(len(x) + fs // 8) // 2048) * 2048
    hertz = fft.rfftfreq(size, 1 / fs).clip(20)
    knots = np.geomspace(100, 8000, 7)
    decibels = rng.normal(0, 2.5, 7) + rng.normal(0, 5) * np.linspace(-1, 1, 7)
    gain = 10 ** (np.interp(hertz, knots, decibels) / 20)
    if rng.random() < 0.12:
        gain /= 1 + (rng.uniform(100, 300) / hertz) ** 4
    if rng.random() < 0.2:
        times = np.arange(fs // 8) / fs
        room = rng.standard_normal(len(times)) * np.exp(-times / rng.uniform(0.015, 0.07)) * (times > 0.003)
        gain = gain * (1 + np.asarray(fft.rfft(room / np.linalg.norm(room), size)) * rng.uniform(0.05, 0.35))
    spectrum = np.asarray(fft.rfft(x, size)) * gain
    if rng.random() < 0.45:
        noise = rng.standard_normal(2 * len(hertz)).view(complex) / hertz.clip(80) ** rng.choice(
            [0, 0, 0.5, 1]
        )
        spectrum += (
            noise * np.linalg.norm(spectrum) / np.linalg.norm(noise) / 10 ** (rng.uniform(18, 45) / 20)
        )
    return np.asarray(fft.irfft(spectrum, size))[: len(x)]


def varied(token: Marked, rng: np.random.Generator) -> tuple[Tracks, Floats]:
    """The same at another speed and sample rate, and through another microphone."""
    start, end = token.start, token.end
    if not isnan(token.burst) and rng.random() < 0.2:  # some aligners give the aspiration to the vowel
        end = min(end, max(token.burst + rng.uniform(-0.01, 0.02), start + 0.01))
    origin = max(start - BEFORE, 0)
    if rng.random() < 0.05:  # a recording that was trimmed closely
        origin = max(np.fmax(token.burst - rng.uniform(0.008, 0.04), start - 0.01), 0)
    first = round(origin * token.fs)
    x, fs = _filtered(token.x[first : round((end + AFTER) * token.fs)], token.fs, rng), token.fs
    speed = np.exp(rng.uniform(-0.16, 0.16))
    rate = rng.choice([16000, 11025, 8000, 6000], p=[0.72, 0.05, 0.21, 0.02])
    times = np.array([start, end, token.burst, token.voicing]) - first / fs
    return analyse(soxr.resample(x, fs * speed, rate, "MQ"), rate), (1000 * times / speed).clip(0)
