"""The evidence, at every millisecond, that a burst or the voicing after it begins there.

A landmark's score is a weighted sum of its cues. A cue has a value for each time that the landmark may
have, and may have a row for each band. Times here are whole milliseconds into the tracks.
"""

import numpy as np

from ...runtime.types import Floats
from .tracks import Around, Tracks, mean, peak

Cues = dict[str, Floats]

LATEST_BURST = 40  # after the stop's rough end
EARLIEST_BURST = 20  # before its rough start
LATEST_VOICING = 90  # after its rough end


def _soft(values: Floats, scale: float) -> Floats:
    """Saturate, so that no one cue can outvote the rest."""
    return np.tanh(values / scale)


def _ramp(values: Floats, low: float, high: float) -> Floats:
    return np.minimum(np.maximum((values - low) / (high - low), 0), 1)


def vowel_like(tracks: Tracks) -> Floats:
    """From 0 to 1: how loud and periodic each millisecond is. The cues take this as `vowel`."""
    low = peak(tracks.low, -4, 5)
    return _ramp(low - low.max(), -18, -8) * _ramp(mean(tracks.periodic, -8, 1), 0.55, 0.8)


def burst_place(vowel: Floats, start: int, end: int) -> tuple[range, Cues]:
    """Where the burst may be, and the cues that come from the rough boundaries."""
    where = range(max(start - EARLIEST_BURST, 5), min(end + LATEST_BURST, len(vowel) - 3))
    times, passed = np.arange(where.start, where.stop), vowel.cumsum()
    return where, {
        "late": np.maximum(times - end, 0) / 20,
        "early": np.maximum(start + 15 - times, 0) / 20,
        "rough end near": np.exp(-np.maximum(end - times, 0) / 60),
        "vowel passed": _soft(np.maximum(passed[times] - passed[min(end, len(vowel) - 1)], 0), 20),
    }


def burst_cues(tracks: Tracks, vowel: Floats, where: range) -> Cues:
    """A sudden rise from a quiet closure. The bands are low, mid, high and top."""
    bands = Around([tracks.low, tracks.mid, tracks.high, tracks.top], where)
    vowels, periodic = Around(vowel, where), Around(tracks.periodic, where)
    now, before = bands.peak(0, 2), bands.mean(-12, -1)
    return {
        "jump": _soft(now - bands.mean(-4, -1), 15),
        "novelty": _soft(now - bands.peak(-15, -1), 10),  # a second burst or a pulse has none
        "step": _soft(bands.mean(0, 20) - bands.mean(-20, -1), 15),
        "before": before / 20,
        "above closure": _soft(before - before.min(axis=1, keepdims=True), 15),
        "after": bands.peak(0, 8) / 20,
        "fall": _soft(bands.peak(-70, -10) - before, 15),
        "loud closure": _ramp(mean(tracks.low, -20, -2, where), -18, -4),
        "open closure": _ramp(peak(tracks.mid, -20, -3, where) - tracks.mid.max(), -25, -5),
        "noisy closure": _ramp(mean(tracks.top, -20, -3, where) - tracks.top.max(), -25, -5),
        "noisy release": _soft(mean(tracks.high - tracks.bar, 0, 10, where) + 10, 15),
        "vowel before": vowels.mean(-25, -3),
        "vowel soon": vowels.peak(10, 70),
        "fricative after": _ramp(mean(tracks.top - tracks.low, 40, 80, where), -10, 10),
        "periodic after": periodic.mean(0, 10),
        "periodic before": periodic.mean(-25, -15),
        "constant": np.ones(len(where)),  # against a score of 0 for there being no burst
    }


def voicing_place(vowel: Floats, burst: int, end: int) -> tuple[range, Cues]:
    """Where voicing may begin after a burst, and the cues that come from that and the rough end.

    The rough end counts only against times far from it, since each aligner has a bias of its own there.
    """
    where = range(burst + 2, min(max(end, burst) + LATEST_VOICING, len(vowel)))
    times = np.arange(where.start, where.stop, dtype=float)
    # A token may take in the vowel, which is no reason to put the voicing later.
    reached = min(end, burst + int(vowel[burst:].cumsum().searchsorted(15)))
    return where, {
        "just released": np.exp((burst - times) / 5),
        "early": _ramp(reached - times, 15, 45),
        "late": _ramp(times - end, 30, 70),
    }


def voicing_cues(tracks: Tracks, vowel: Floats, where: range, burst: int, end: int) -> Cues:
    """Periodic low frequencies take over from noise. The bands are bar, low, mid, high and top."""
    levels, following = tracks.levels, slice(burst, max(end, burst) + 60)
    bands = Around(levels - levels[:, following].max(axis=1, keepdims=True), where)
    share = 1 / (1 + 2 * 10 ** (mean(tracks.high - tracks.low, -1, 2) / 10))  # of low frequencies
    voice, tilt = Around([share, tracks.periodic], where), Around(tracks.low - tracks.top, where)
    low = peak(tracks.low, -2, 3)
    signs = [vowel, _ramp(low - low[following].max(), -12, -4), _ramp(tracks.periodic, 0.7, 0.9), share**2]
    passed = np.array(signs)[:, burst + 1 : where.stop].cumsum(axis=1)[:, where.start - burst - 1 :]
    return {
        "jump": _soft(bands.mean(0, 3) - bands.mean(-3, 0), 8),
        "step": _soft(bands.mean(0, 20) - bands.mean(-20, 0), 15),
        "before": _soft(bands.mean(-6, -1), 20),
        "after": _soft(bands.mean(0, 10), 20),
        "later": _soft(bands.mean(10, 30), 20),
        "share and periodicity earlier": voice.mean(-18, -8),
        "share and periodicity before": voice.mean(-8, -2),
        "share and periodicity now": voice.mean(0, 4),
        "share and periodicity after": voice.mean(4, 18),
        "tilt jump": _soft(tilt.mean(0, 4) - tilt.mean(-4, 0), 10),
        "tilt before": _soft(tilt.mean(-6, 0), 20),
        "tilt after": _soft(tilt.mean(0, 10), 20),
        "signs of voicing passed": np.log1p(passed / 5),
    }
