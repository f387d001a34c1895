"""The evidence, at every millisecond, that a burst or the voicing after it begins there.

A landmark's score is a weighted sum of its cues. Times here are whole milliseconds into the tracks.
"""

import numpy as np

from ...runtime.types import Floats
from .tracks import Tracks, mean, peak

Cues = dict[str, Floats]

LATEST_BURST = 40  # after the stop's rough end
EARLIEST_BURST = 20  # before its rough start
LATEST_VOICING = 90  # after its rough end


def soft(values: Floats, scale: float) -> Floats:
    """Saturate, so that no one cue can outvote the rest."""
    return np.tanh(values / scale)


def ramp(values: Floats, low: float, high: float) -> Floats:
    """From 0 at `low` to 1 at `high`."""
    return np.clip((values - low) / (high - low), 0, 1)


def vowel_like(tracks: Tracks) -> Floats:
    """From 0 to 1: how loud and periodic each millisecond is."""
    low = peak(tracks.low, -4, 5)
    return ramp(low - low.max(), -18, -8) * ramp(mean(tracks.periodic, -8, 1), 0.55, 0.8)


def burst_cues(tracks: Tracks, start: int, end: int) -> tuple[range, Cues]:
    """Where the burst may be, and its cues: a sudden rise from a quiet closure, near the rough boundaries."""
    times = np.arange(len(tracks))
    where = range(max(start - EARLIEST_BURST, 5), min(end + LATEST_BURST, len(tracks) - 3))
    cues = {}
    for band in ("low", "mid", "high", "top"):
        level = getattr(tracks, band)
        now, before = peak(level, 0, 2), mean(level, -12, -1)
        cues |= {
            f"{band} jump": soft(now - mean(level, -4, -1), 15),
            f"{band} novelty": soft(now - peak(level, -15, -1), 10),  # a second burst or a pulse has none
            f"{band} step": soft(mean(level, 0, 20) - mean(level, -20, -1), 15),
            f"{band} before": before / 20,
            f"{band} above closure": soft(before - before[where].min(), 15),
            f"{band} after": peak(level, 0, 8) / 20,
            f"{band} fall": soft(peak(level, -70, -10) - before, 15),
        }
    vowel = np.cumsum(vowel_like(tracks))
    vowel -= vowel[min(end, len(tracks) - 1)]
    return where, cues | {
        "loud closure": ramp(mean(tracks.low, -20, -2), -18, -4),
        "open closure": ramp(peak(tracks.mid, -20, -3) - tracks.mid.max(), -25, -5),
        "noisy closure": ramp(mean(tracks.top, -20, -3) - tracks.top.max(), -25, -5),
        "noisy release": soft(mean(tracks.high - tracks.bar, 0, 10) + 10, 15),
        "vowel before": mean(vowel_like(tracks), -25, -3),
        "vowel soon": peak(vowel_like(tracks), 10, 70),
        "fricative after": ramp(mean(tracks.top - tracks.low, 40, 80), -10, 10),
        "periodic after": mean(tracks.periodic, 0, 10),
        "periodic before": mean(tracks.periodic, -25, -15),
        "vowel passed": soft(np.maximum(vowel, 0), 20),
        "late": np.maximum(times - end, 0) / 20,
        "early": np.maximum(start + 15 - times, 0) / 20,
        "rough end near": np.exp(-np.maximum(end - times, 0) / 60),
        "constant": np.ones(len(tracks)),  # against a score of 0 for there being no burst
    }


def voicing_cues(tracks: Tracks, burst: int, end: int) -> tuple[range, Cues]:
    """Where voicing may begin after a burst, and its cues: periodic low frequencies take over from noise.

    The rough end counts only against times far from it, since each aligner has a bias of its own there.
    """
    where = range(burst + 2, min(max(end, burst) + LATEST_VOICING, len(tracks)))
    times, vowel, cues = np.arange(len(tracks), dtype=float), slice(burst, max(end, burst) + 60), {}

    def passed(amount: Floats) -> Floats:
        """How much of it lies between the burst and each time."""
        total = np.cumsum(amount)
        return np.log1p(np.maximum(total - total[burst], 0) / 5)

    for band in ("bar", "low", "mid", "high", "top"):
        level = getattr(tracks, band)
        level = level - level[vowel].max()
        cues |= {
            f"{band} jump": soft(mean(level, 0, 3) - mean(level, -3, 0), 8),
            f"{band} step": soft(mean(level, 0, 20) - mean(level, -20, 0), 15),
            f"{band} before": soft(mean(level, -6, -1), 20),
            f"{band} after": soft(mean(level, 0, 10), 20),
            f"{band} later": soft(mean(level, 10, 30), 20),
        }
    tilt, low = tracks.low - tracks.top, peak(tracks.low, -2, 3)
    share = 1 / (1 + 2 * 10 ** (mean(tracks.high - tracks.low, -1, 2) / 10))  # of low frequencies
    for name, track in {"share": share, "periodic": tracks.periodic}.items():
        cues |= {
            f"{name} earlier": mean(track, -18, -8),
            f"{name} before": mean(track, -8, -2),
            f"{name} now": mean(track, 0, 4),
            f"{name} after": mean(track, 4, 18),
        }
    # A token may take in the vowel, which is no reason to put the voicing later.
    reached = min(end, burst + int(np.searchsorted(np.cumsum(vowel_like(tracks)[burst:]), 15)))
    return where, cues | {
        "tilt jump": soft(mean(tilt, 0, 4) - mean(tilt, -4, 0), 10),
        "tilt before": soft(mean(tilt, -6, 0), 20),
        "tilt after": soft(mean(tilt, 0, 10), 20),
        "vowel passed": passed(vowel_like(tracks)),
        "loudness passed": passed(ramp(low - low[vowel].max(), -12, -4)),
        "periodicity passed": passed(ramp(tracks.periodic, 0.7, 0.9)),
        "share passed": passed(share**2),
        "just released": np.exp(-np.maximum(times - burst, 0) / 5),
        "early": ramp(reached - times, 15, 45),
        "late": ramp(times - end, 30, 70),
    }
