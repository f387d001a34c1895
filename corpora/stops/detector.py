"""Find a stop's burst and the onset of voicing, from rough boundaries."""

from collections.abc import Mapping
from math import isnan, nan
from typing import NamedTuple, Protocol

import numpy as np

from ..formats.audio import AudioError
from .cues import EARLIEST_BURST, Cues, burst_cues, voicing_cues, vowel_like
from .release import chance_of_release, release_cues
from .tracks import Tracks, analyse, mean, peak
from .weights import BURST, VOICING

NO_BURST = "no burst: it is an unreleased stop, or no stop"
NO_VOICING = "no voicing follows the stop's release, so it has no VOT"

BEFORE, AFTER = 0.1, 0.2  # seconds of context
LONGEST = 0.8  # seconds at a token's end that are searched
_LEAST_RATE = 6000  # below this there is little of a burst
_ROUGHEST = 50  # milliseconds of the sound before it that a stop's rough start may take in
_RELEASED = 0.2  # the least chance of a release: whoever asks expects a stop there


class Audio(Protocol):
    """An open recording, or an array that stands in for one."""

    @property
    def fs(self) -> float: ...
    @property
    def frames(self) -> int: ...
    def read(self, first: int, last: int, /) -> np.ndarray: ...


class Stop(NamedTuple):
    """The landmarks of a released stop, in seconds."""

    start: float
    burst: float
    voicing: float  # where it begins after the burst, or NaN if none follows
    prevoicing: float  # where it begins before the burst, or NaN
    burst_certainty: float = 1.0  # the probability of being within 5 ms
    voicing_certainty: float = 1.0

    @property
    def vot(self) -> float:
        """Voice onset time: negative with prevoicing, and NaN with no voicing at all."""
        return (self.voicing if isnan(self.prevoicing) else self.prevoicing) - self.burst


class Landmark(NamedTuple):
    time: float  # milliseconds
    certainty: float  # given that there is one
    odds: float  # the log odds that there is one


class Candidate(NamedTuple):
    """The landmarks that a token has if it is a released stop, and the cues to whether it is."""

    burst: Landmark
    voicing: Landmark
    cues: dict[str, float]


def _landmark(where: range, cues: Cues, weights: Mapping[str, float]) -> Landmark:
    """The time that has the most probability within 4 ms of it."""
    score = (np.array([weights[name] for name in cues]) @ np.array([*cues.values()]))[where]
    odds = np.logaddexp.reduce(score)
    chance = np.exp(score - odds)
    best = int(mean(np.pad(chance, 4), -4, 5)[4:-4].argmax())
    near = slice(max(best - 4, 0), best + 5)
    return Landmark(float(np.average(where[near], weights=chance[near])), float(chance[near].sum()), odds)


def _runs(mask: np.ndarray) -> list[list[int]]:
    """The start and the end of each stretch that is true."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()


def _after_last_vowel(tracks: Tracks, start: int, end: int) -> int:
    """Where to search from. A stop before a vowel that ends well inside the token is not its last sound."""
    vowels = _runs((vowel_like(tracks) > 0.5) & (peak(tracks.mid, -4, 5) > tracks.mid.max() - 20))
    ends = [last for first, last in vowels if last - max(first, start) >= 30 and last <= end - 50]
    return max(ends[-1] - 20, start) if ends else start


def _stands_out(tracks: Tracks, burst: int) -> bool:
    """Whether some band rises above all that came just before. In a steady sound, weak cues can add up."""
    bands = np.array([tracks.mid, tracks.high, tracks.top])
    rise = bands[:, burst - 1 : burst + 8].max(axis=1) - bands[:, max(burst - 15, 0) : burst - 2].max(axis=1)
    return rise.max() >= 5


def _closure_start(tracks: Tracks, burst: int) -> int:
    """Where the level above the voice bar last fell halfway from the sound before to the closure."""
    level = peak(np.maximum(tracks.mid, tracks.high), -3, 4)[: max(burst - 4, 1)]
    quietest = max(len(level) - 25, 0) + int(level[-25:].argmin())
    rise = max(level[max(quietest - 120, 0) : quietest + 1].max() - level[quietest], 16)
    loud = _runs(level[:quietest] > level[quietest] + rise / 2)
    return next((last - 3 for first, last in reversed(loud) if last - first > 12 or not first), 0)


def _pause_between(tracks: Tracks, burst: int, voicing: int) -> bool:
    """Whether the release dies away long before the voicing, which then belongs to the next word."""
    if voicing - burst < 100:
        return False
    noise = mean(np.maximum(tracks.mid, tracks.high), -5, 5)[burst:voicing]
    return any(last - first >= 40 for first, last in _runs(noise < noise[:40].max() - 20))


def candidate(tracks: Tracks, start: int, end: int) -> Candidate | None:
    """The likeliest burst between rough boundaries and the voicing after it, unless nothing stands out."""
    where, cues = burst_cues(tracks, start, end)
    burst = _landmark(where, cues, BURST)
    if not _stands_out(tracks, at := round(burst.time)):
        return None
    voicing = _landmark(*voicing_cues(tracks, at, end), VOICING)
    return Candidate(burst, voicing, release_cues(tracks, cues, at, burst.odds, voicing.time, end))


def _is_voiced(tracks: Tracks, burst: int, onset: Landmark) -> bool:
    after = slice(round(onset.time), round(onset.time) + 30)
    periodic = mean(tracks.periodic, 0, 10)[after].max() > 0.6
    voiced = periodic and tracks.low[after].max() > -25
    return voiced and not _pause_between(tracks, burst, after.start)


def _prevoicing(tracks: Tracks, start: int, burst: int, lag: float) -> float:
    """Where voicing begins in the closure, or NaN.

    Voicing that runs on from the sound before counts only if it stays strong up to the burst.
    """
    if lag > 40:
        return nan
    bar = mean(tracks.bar, -4, 5) - mean(tracks.bar, -4, 5)[burst : burst + 80].max()
    runs = [run for run in _runs(bar[: burst - 4] > -20) if run[1] - run[0] >= 15]
    if not runs or runs[-1][1] < burst - 40:
        return nan
    first, last = runs[-1]
    inside = slice(max(first, start), last)
    if last - inside.start < 15 or np.median(mean(tracks.periodic, -10, 0)[inside]) < 0.55:
        return nan
    # A voice bar of its own has no formants, and nor has the silence that it rises from.
    formants = mean(np.maximum(tracks.mid, tracks.high), -4, 5)
    earlier = formants[max(first - (0 if first >= start else 30), 0) : max(last - 15, first + 1)]
    if first > start - _ROUGHEST and earlier.max() < formants[burst : burst + 80].max() - 20:
        return first + float(np.argmax(bar[first:last] > np.median(bar[first:last]) - 6))
    strong = last == burst - 4 and bar[max(last - 15, 0) : last].mean() > -12
    return start if strong and burst - max(start, _closure_start(tracks, burst)) >= 40 else nan


def find_stop(audio: Audio, start: float, end: float, *, alone: bool = False) -> Stop | None:
    """The landmarks of the stop that a token is or ends in, or None if there is no burst.

    If the token is known to be the stop `alone`, the stop starts where it does.
    """
    if (fs := audio.fs) < _LEAST_RATE:
        raise AudioError(f"a sample rate of {fs:g} Hz is too low to find bursts; {_LEAST_RATE} Hz is needed")
    skip = min(int(max(max(start, end - LONGEST) - BEFORE, 0) * fs), audio.frames)
    x, origin = audio.read(skip, min(round((end + AFTER) * fs), audio.frames)), skip / fs
    if len(x) < 0.03 * fs or start * fs >= audio.frames or x.min() == x.max():
        return None
    tracks = analyse(x, fs)
    first = round(1000 * (max(start, end - LONGEST) - origin))
    last = min(round(1000 * (end - origin)), len(tracks))
    found = candidate(tracks, first if alone else _after_last_vowel(tracks, first, last), last)
    if not found or (released := chance_of_release(found.cues)) < _RELEASED:
        return None
    burst, at = found.burst, round(found.burst.time)
    closed = _closure_start(tracks, at)
    if at <= first + 1 or (not alone and closed > first + _ROUGHEST):
        first = max(closed, first - EARLIEST_BURST - 5)
        start = origin + first / 1000
    voicing = found.voicing if _is_voiced(tracks, at, found.voicing) else None
    lead = _prevoicing(tracks, first, at, voicing.time - at) if voicing else nan
    return Stop(
        start,
        origin + burst.time / 1000,
        origin + voicing.time / 1000 if voicing else nan,
        max(origin + lead / 1000, 0.0) if not isnan(lead) else nan,
        float(released * burst.certainty),
        voicing.certainty if voicing else 1.0,
    )
