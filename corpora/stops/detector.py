"""Find a stop's burst and the onset of voicing, from rough boundaries."""

from collections.abc import Mapping
from math import isnan, nan
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from scipy.special import expit

from ...runtime.types import Floats, Singles
from ..formats.audio import AudioError
from . import network, release
from .cues import (
    EARLIEST_BURST,
    LATEST_BURST,
    LATEST_VOICING,
    Cues,
    burst_cues,
    burst_place,
    voicing_cues,
    voicing_place,
    vowel_like,
)
from .tracks import Tracks, analyse, mean, peak
from .weights import BURST, VOICING, fitted

_Score = TypeVar("_Score", float, Floats)

NO_BURST = "no burst: it is an unreleased stop, or no stop"
NO_VOICING = "no voicing follows the stop's release, so it has no VOT"

BEFORE, AFTER = 0.1, 0.2  # seconds of context
LONGEST = 0.8  # seconds at a token's end that are searched
_LEAST_RATE = 6000  # below this there is little of a burst
_ROUGHEST = 50  # milliseconds of the sound before it that a stop's rough start may take in
# The weight of the two scores of there being a burst, beside that of its being a release.
_SUPPORT = 0.5
_PLAIN = 2.0  # more than this adds nothing, since a click or a cut is as sudden as any release
_RELEASED = -1.1  # the least log odds of a release, one in four: whoever asks expects a stop there
# The network's share of each score, beside the cues'. Cross-validation over the tuning speakers chose them.
_SHARES = {"burst": 0.5, "release": 0.8, "voicing": 0.25}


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
    certainty: float


class Candidate(NamedTuple):
    """The likeliest burst in a token, which may be no release. Times are milliseconds into the tracks."""

    start: int  # of the search
    end: int
    burst: Landmark
    onset: Landmark  # the likeliest one of voicing after it
    by_network: float  # the log odds that there is a burst
    by_cues: float

    def surroundings(self, tracks: Tracks) -> Singles:
        """What it is judged by."""
        return release.inputs(tracks, round(self.burst.time), self.onset.time, self.start, self.end)


def _landmark(where: range, score: Floats) -> Landmark:
    """The time that has the most probability within 4 ms of it."""
    chance = np.exp(score - score.max())
    chance /= chance.sum()
    best = int(np.convolve(chance, np.ones(9))[4:-4].argmax())
    near = slice(max(best - 4, 0), best + 5)
    certainty = float(chance[near].sum())
    return Landmark(float(chance[near] @ where[near]) / certainty, certainty)


def _runs(mask: np.ndarray) -> list[list[int]]:
    """The start and the end of each stretch that is true."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()


def _after_last_vowel(tracks: Tracks, vowel: Floats, start: int, end: int) -> int:
    """Where to search from. A stop before a vowel that ends well inside the token is not its last sound."""
    vowels = _runs((vowel > 0.5) & (peak(tracks.mid, -4, 5) > tracks.mid.max() - 20))
    ends = [last for first, last in vowels if last - max(first, start) >= 30 and last <= end - 50]
    return max(ends[-1] - 20, start) if ends else start


def _closure_start(tracks: Tracks, burst: int) -> int:
    """Where the level above the voice bar last fell halfway from the sound before to the closure."""
    level = peak(np.maximum(tracks.mid, tracks.high), -3, 4)[: max(burst - 4, 1)]
    quietest = max(len(level) - 25, 0) + int(level[-25:].argmin())
    rise = max(level[max(quietest - 120, 0) : quietest + 1].max() - level[quietest], 16)
    loud = _runs(level[:quietest] > level[quietest] + rise / 2)
    return next((last - 3 for first, last in reversed(loud) if last - first > 12 or not first), 0)


def _pause_between(tracks: Tracks, burst: int, voicing: int, end: int) -> bool:
    """Whether the release dies away long before the voicing, which then belongs to the next word.

    Weak aspiration can sink as far, so it takes more to show a pause inside the token than after its `end`.
    """
    late = voicing > max(end, burst) + 30
    if voicing - burst < 100 and not late:
        return False
    noise = mean(np.maximum(tracks.mid, tracks.high), -5, 5)[burst:voicing]
    length, fall = (20, 15) if late else (40, 20)
    return any(last - first >= length for first, last in _runs(noise < noise[:40].max() - fall))


def _is_first_pulse(tracks: Tracks, burst: int) -> bool:
    """Whether it is only the first period of a vowel that starts abruptly: the next ones are just like it."""
    periodic, low, top, bar = tracks.periodic, tracks.low, tracks.top, tracks.bar
    return (
        burst + 10 < len(tracks)
        and periodic[burst + 2 : burst + 10].min() > 0.9
        and periodic[burst - 1 : burst + 2].max() > 0.85
        and low[burst : burst + 10].max() > low[burst + 10 : burst + 40].max() - 3
        and top[burst - 1 : burst + 6].max() < top[burst + 6 : burst + 30].max() + 3
        and bar[max(burst - 15, 0) : burst - 4].mean() < bar[burst : burst + 30].mean() - 15  # no prevoicing
    )


def _weighted(cues: Cues, weights: Mapping[str, list[float]]) -> Floats:
    return np.array([weight for name in cues for weight in weights[name]]) @ np.vstack([*cues.values()])


def _blend(landmark: str, by_network: _Score, by_cues: _Score) -> _Score:
    return _SHARES[landmark] * by_network + (1 - _SHARES[landmark]) * by_cues


def likeliest(tracks: Tracks, start: int, end: int, alone: bool) -> Candidate | None:
    """The best of the times between rough boundaries, or None if there is no room for a burst."""
    vowel = vowel_like(tracks)
    start = start if alone else _after_last_vowel(tracks, vowel, start, end)
    weights, (where, place) = fitted("network"), burst_place(vowel, start, end)
    if not where:
        return None
    heard = range(where.start, min(end + LATEST_BURST + LATEST_VOICING, len(tracks)))
    bursts, onsets, between = network.forward(network.inputs(tracks, heard), weights).T
    by_network = bursts[: len(where)] + weights["burst cues"] @ [*place.values()]
    by_cues = _weighted(place | burst_cues(tracks, vowel, where), BURST)
    burst = _landmark(where, _blend("burst", by_network, by_cues))
    at = round(burst.time)
    near = by_network[max(at - where.start - 4, 0) : at - where.start + 5]
    odds = float(np.logaddexp.reduce(near)), float(np.logaddexp.reduce(by_cues))
    where, place = voicing_place(vowel, at, end)
    by_network = (onsets + between.cumsum())[where.start - heard.start : where.stop - heard.start]
    by_network = by_network + weights["voicing cues"] @ [*place.values()]
    by_cues = _weighted(place | voicing_cues(tracks, vowel, where, at, end), VOICING)
    return Candidate(start, end, burst, _landmark(where, _blend("voicing", by_network, by_cues)), *odds)


def _release_odds(tracks: Tracks, found: Candidate) -> float:
    judged = release.forward(found.surroundings(tracks), fitted("release")).mean()
    support = _SUPPORT * (min(found.by_network, _PLAIN) + min(found.by_cues, _PLAIN))
    # The judge has seen few rises that the others reject, so it cannot overrule them. The cues take any
    # sudden rise for a release, and the network now and then sees one in a steady sound.
    return float(min(judged + support, _blend("release", found.by_network, found.by_cues), found.by_cues + 1))


def _is_voiced(tracks: Tracks, burst: int, onset: Landmark, end: int) -> bool:
    after = slice(round(onset.time), round(onset.time) + 30)
    periodic = mean(tracks.periodic, 0, 10)[after].max() > 0.6
    voiced = periodic and tracks.low[after].max() > -25
    return voiced and not _pause_between(tracks, burst, after.start, end)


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
    if np.median((tracks.bar - tracks.mid)[inside]) < 14:  # a closure muffles the voice, but not babble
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
    if not (found := likeliest(tracks, first, last, alone)):
        return None
    burst, onset, at = found.burst, found.onset, round(found.burst.time)
    if (odds := _release_odds(tracks, found)) < _RELEASED or _is_first_pulse(tracks, at):
        return None
    closed = _closure_start(tracks, at)
    if at <= first + 1 or (not alone and closed > first + _ROUGHEST):
        first = max(closed, first - EARLIEST_BURST - 5)
        start = origin + first / 1000
    voicing = onset if _is_voiced(tracks, at, onset, last) else None
    lead = _prevoicing(tracks, first, at, voicing.time - at) if voicing else nan
    return Stop(
        start,
        origin + burst.time / 1000,
        origin + voicing.time / 1000 if voicing else nan,
        max(origin + lead / 1000, 0.0) if not isnan(lead) else nan,
        float(expit(odds)) * burst.certainty,
        voicing.certainty if voicing else 1.0,
    )
