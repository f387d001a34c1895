"""Synthetic stops whose landmarks are known. Nothing here uses the package's own synthesiser."""

import numpy as np
import soundfile
from scipy.signal import butter, lfilter, sosfilt

from cochlearn.corpora import Interval, Tier, write_textgrid

FS = 16000


def _samples(seconds):
    return round(seconds * FS)


def _scaled(x, rms, fade=0.003):
    edge = np.minimum(np.arange(len(x)), np.arange(len(x))[::-1]) / (fade * FS)
    return rms * x / x.std() * edge.clip(0, 1)


def vowel(seconds, f0=130, formants=(600, 1500, 2500), rms=0.1):
    x = np.zeros(_samples(seconds))
    x[:: round(FS / f0)] = 1
    x = lfilter([1, -1], np.poly([0.97, 0.9]), x)
    for hertz in formants:
        radius = np.exp(-np.pi * 110 / FS)
        x = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / FS), radius**2], x)
    return _scaled(x, rms, 0.001)


def noise(rng, seconds, band, rms, fade=0.0003):
    x = sosfilt(butter(2, band, "band", fs=FS, output="sos"), rng.standard_normal(_samples(seconds)))
    return _scaled(x, rms, fade)


def hiss(rng, seconds=0.1):
    return noise(rng, seconds, (3000, 7500), 0.04, 0.015)


def silence(seconds):
    return np.zeros(_samples(seconds))


def closure(seconds, prevoicing=0.0, f0=130):
    if not prevoicing:
        return silence(seconds)
    bar = np.sin(2 * np.pi * f0 * np.arange(_samples(prevoicing)) / FS)
    return np.concatenate([silence(seconds - prevoicing), _scaled(bar, 0.025)])


def release(rng, seconds, double=False):
    """A burst and aspiration, or two bursts with a gap of 6 ms between them."""
    x = noise(rng, seconds, (800, 6000), 0.012)
    burst = noise(rng, 0.006, (500, 6000), 0.06) * np.linspace(1, 0.2, _samples(0.006))
    x[: len(burst)] += burst
    if double:
        x[len(burst) : 2 * len(burst)] *= 0.1
        x[2 * len(burst) : 3 * len(burst)] += burst
    return x


def utterance(rng, parts, floor=2e-4):
    """The samples of some sounds in a row, over faint noise, and the times between them."""
    x = np.concatenate(parts)
    return x + floor * rng.standard_normal(len(x)), np.cumsum([0, *map(len, parts)]) / FS


def write_word(path, word, closed, lag, seed=0, labels=("D", "IH0", "S", "T", "EY1"), speaker=""):
    """Write "dis-", a stop and a vowel, with a TextGrid on a grid of 10 ms. A `lag` of 0 is no release.

    Returns the true times of the stop's closure, burst and voicing.
    """
    rng = np.random.default_rng(seed)
    f0 = rng.uniform(100, 220)
    parts = [silence(0.1), closure(0.05), release(rng, 0.012), vowel(rng.uniform(0.05, 0.07), f0), hiss(rng)]
    parts += [closure(closed), *([release(rng, lag), vowel(0.15, f0)] if lag else [silence(0.1)] * 2)]
    x, times = utterance(rng, [*parts, silence(0.1)])
    edges = times[[1, 3, 4, 5, 7, 8]].round(2).tolist()
    prefix = f"{speaker} - " if speaker else ""
    words = Tier(prefix + "words", [Interval(edges[0], edges[-1], word)], end=times[-1])
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, x, FS)
    phones = Tier(prefix + "phones", list(map(Interval, edges, edges[1:], labels)))
    write_textgrid([words, phones], path.with_suffix(".TextGrid"))
    return times[5:8]
