"""Synthetic closures, with a release or with none, for fitting. They are cleaner than any recording."""

from math import nan

import numpy as np
from scipy.signal import butter, lfilter, sosfilt

from ....runtime.types import Floats
from ..marks import Marked, rough

_FS = 16000


def _shaped(x: Floats, level: float, rise: float, fall: float = 0.005) -> Floats:
    """At `level` dB, fading in and out over so many seconds."""
    times = np.arange(len(x)) / _FS
    return x / x.std() * 10 ** (level / 20) * np.minimum(times / rise, times[::-1] / fall).clip(0, 1)


def _voice(seconds: float, f0: float, formants: Floats, rng: np.random.Generator) -> Floats:
    """Pulses through resonators, or harmonics in any phase. The first period starts at once."""
    times = np.arange(round(seconds * _FS)) / _FS
    periods = f0 * times * (1 + rng.normal(0, 0.3) * times)
    if rng.random() < 0.2:
        numbers = np.arange(1, rng.integers(2, int(4000 // f0) + 2))
        phases = rng.choice([0, 2 * np.pi]) * rng.random(len(numbers))
        return np.sin(2 * np.pi * np.outer(periods, numbers) + phases) @ numbers ** -rng.uniform(0.7, 2)
    x = np.diff(np.floor(periods), prepend=-1)
    x = lfilter([1, -1], np.poly([0.98, rng.uniform(0.3, 0.97)]), x)
    for hertz in formants:
        radius = np.exp(-np.pi * rng.uniform(50, 200) / _FS)
        x = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / _FS), radius**2], x)
    return np.asarray(x)


def _noise(seconds: float, lowest: tuple[float, float], rng: np.random.Generator) -> Floats:
    band = rng.uniform(*lowest), rng.uniform(4500, 7900)
    sections = butter(rng.integers(1, 3), band, "band", fs=_FS, output="sos")
    return np.asarray(sosfilt(sections, rng.standard_normal(round(seconds * _FS))))


def _sound(manner: str, f0: float, rng: np.random.Generator) -> Floats:
    seconds, rise = rng.uniform(0.1, 0.18), np.exp(rng.uniform(np.log(0.0005), np.log(0.02)))
    if manner == "vowel":
        formants = rng.uniform([280, 950, 2300, 3300], [850, 2200, 3100, 4300])[: rng.integers(2, 5)]
        return _shaped(_voice(seconds, f0, formants, rng), rng.uniform(-4, 2), rise)
    if manner == "nasal":
        formants = rng.uniform([200, 900, 2000], [330, 1500, 2800])[: rng.integers(1, 4)]
        return _shaped(_voice(seconds, f0, formants, rng), rng.uniform(-14, -3), rise)
    if manner == "fricative":
        return _shaped(
            _noise(seconds, (1000, 4200), rng), rng.uniform(-22, -4), rng.uniform(0.005, 0.04), 0.015
        )
    return np.zeros(round(seconds * _FS))


def _release(seconds: float, rng: np.random.Generator) -> Floats:
    """Aspiration after a burst that dies away, and sometimes a second burst."""
    level, times = rng.uniform(-20, 2), np.arange(round(seconds * _FS)) / _FS
    x = _shaped(_noise(seconds, (200, 1500), rng), min(level - rng.uniform(4, 20), -11), 0.001, 0.001)
    for delay in [0, rng.uniform(0.006, 0.018)][: 1 + (rng.random() < 0.2)]:
        decay = np.exp(-np.abs(times - delay) / rng.uniform(0.0015, 0.008)) * (times >= delay)
        x += decay * _shaped(_noise(seconds, (100, 3000), rng), level, 0.0002, 0.001)
    return x


def synthetic(rng: np.random.Generator) -> Marked:
    """Some sound, a closure that may have a voice bar, a release half of the time, and another sound."""
    f0, released = np.exp(rng.uniform(np.log(80), np.log(320))), rng.random() < 0.5
    manners = ["vowel", "nasal", "fricative", "silence"]
    before = rng.choice(manners, p=[0.5, 0.1, 0.2, 0.2])
    after = rng.choice(manners, p=[0.8, 0.04, 0.04, 0.12] if released else [0.45, 0.2, 0.25, 0.1])
    closure, lag = np.zeros(round(rng.uniform(0.04, 0.14) * _FS)), np.exp(rng.uniform(-5.1, -2.1))
    if rng.random() < 0.3:
        bar = _voice(len(closure) / _FS, f0, np.array([200.0]), rng)[rng.integers(len(closure) // 2) :]
        bar = np.asarray(sosfilt(butter(3, 400, fs=_FS, output="sos"), bar))
        closure[-len(bar) :], lag = _shaped(bar, rng.uniform(-22, -8), 0.005, 0.002), rng.uniform(0.005, 0.02)
    parts = [_sound(before, f0, rng), closure, _release(lag, rng) if released else closure[:0]]
    start, burst, end = np.cumsum([len(part) for part in parts]) / _FS
    x = np.concatenate([*parts, _sound(after, f0, rng), _sound(rng.choice(["vowel", "silence"]), f0, rng)])
    x += rng.normal(0, 10 ** (rng.uniform(-80, -35) / 20), len(x))
    marks = (burst, end if after in ("vowel", "nasal") else nan) if released else (nan, nan)
    return Marked("synthetic", "", x, _FS, *rough(start, end, rng), *marks)
