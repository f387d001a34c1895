"""Whether the likeliest burst is a release, and not the start of a vowel, a nasal or a fricative.

Each of those rises from a closure too, and no weighted sum of cues tells a release from all of them.
So the sound around the burst goes through a small network with one hidden layer.
"""

from itertools import pairwise

import numpy as np

from .cues import Cues, ramp, soft
from .release_weights import HIDDEN, OUTPUT
from .tracks import BANDS, Tracks

_EDGES = (-40, -20, -8, -2, 1, 4, 8, 14, 25, 50)  # milliseconds from the burst


def release_cues(
    tracks: Tracks, onsets: Cues, burst: int, odds: float, voicing: float, end: int
) -> dict[str, float]:
    """What the sound is like around a burst with those log `odds`. `onsets` are the cues that found it."""
    times = np.arange(burst + _EDGES[0], burst + 100).clip(0, len(tracks) - 1)
    levels = np.array([getattr(tracks, band)[times] for band in BANDS])
    at, lag = -_EDGES[0], voicing - burst
    levels -= levels[:, at:].max()
    starts, widths = np.array(_EDGES) + at, np.diff(_EDGES)
    means = np.add.reduceat([*levels, tracks.periodic[times]], starts, axis=1)[:, :-1] / widths
    profile = [*np.maximum(means[:-1] / 20 + 1, -1.5), 2 * means[-1] - 1]  # below -50 dB, all is silence
    cues = {
        f"{name} {first} to {last}": value
        for name, row in zip([*BANDS, "periodic"], profile, strict=True)
        for (first, last), value in zip(pairwise(_EDGES), row, strict=True)
    }
    decay = soft(levels[:, at - 1 : at + 4].max(axis=1) - levels[:, at + 4 : at + 10].mean(axis=1), 10)
    cues |= {f"{band} decay": value for band, value in zip(BANDS, decay, strict=True)}
    cues |= {name: cue[burst] for name, cue in onsets.items() if name.endswith(("jump", "novelty"))}
    hiss = ramp(tracks.top[times] - tracks.low[times], 0, 15)
    return cues | {
        "hiss": hiss[at + 15 : at + 50].mean(),
        "hiss later": hiss[at + 50 : at + 90].mean(),
        "odds": np.tanh(odds / 8),
        "no lag": np.exp(-lag / 6),
        "short lag": np.exp(-lag / 20),
        "long lag": np.interp(lag, [50, 120], [0, 1]),
        "voicing late": np.interp(voicing - end, [20, 70], [0, 1]),
        "constant": 1.0,
    }


def chance_of_release(cues: dict[str, float]) -> float:
    """From 0 to 1."""
    hidden = np.tanh(np.array([*cues.values()]) @ np.array([HIDDEN[name] for name in cues]))
    return float(1 / (1 + np.exp(-np.append(hidden, 1) @ OUTPUT)))
