"""From the poles of many predictors to three formants.

No one ceiling suits every voice and vowel: too high a one merges close formants, and too low a one invents
some. So each predictor offers readings of its poles as F1 to F3, and the plausible readings outvote the rest.
"""

import math

import numpy as np

from ...runtime.compiled import kernel
from ...runtime.types import Codes, Floats

REACH = 2
"""The frames on each side that have a say."""
# Which poles a reading takes, and the one that it passes over: none, a spurious one, or the voice's own.
_READINGS = np.array([[0, 1, 2, -1], [0, 2, 3, 1], [0, 1, 3, 2], [1, 2, 3, 0]])
_BROAD, _SHARP = 300.0, 500.0  # hertz: a formant is seldom broader than the one, or a spurious pole sharper
# For a voice at 120 Hz: the ceiling that holds five formants, the one that places them best, and F3.
_COUNTING, _PLACING, _THIRD = 4800.0, 4400.0, 2500.0
_NEAR = 0.1  # in log hertz: how close to the winner a pole must be to refine it
_STEP, _BINS, _LOWEST = 0.02, 200, math.log(120.0)  # the ballot, in log hertz


@kernel
def _ballots(
    logs: Floats, widths: Floats, ceilings: Floats, scale: float, bins: Codes, votes: Floats
) -> None:
    """One frame's readings: where each puts the formants, and its share of the frame's vote."""
    total, third = 0.0, math.log(_THIRD * scale)
    for c in range(len(ceilings)):
        prior = 0.5 * (math.log(ceilings[c] / (_COUNTING * scale)) / 0.12) ** 2
        for r in range(len(_READINGS)):
            n, breadth = c * len(_READINGS) + r, 1.0
            for k in range(3):
                pole = _READINGS[r, k]
                breadth *= 1 + (widths[c, pole] / _BROAD) ** 2
                bins[n, k] = min(max(int((logs[c, pole] - _LOWEST) / _STEP), 0), _BINS - 1)
            off = logs[c, _READINGS[r, 2]] - third  # F3 falls far in r, but never rises far
            cost = prior + 50 * max(off - 0.1, 0.0) ** 2 + 5 * max(-off - 0.1, 0.0) ** 2
            votes[n] = math.exp(-cost) / math.sqrt(breadth)
            if r:
                votes[n] *= 0.6 / (1 + (_SHARP / widths[c, _READINGS[r, 3]]) ** 2)
            total += votes[n]
    for n in range(len(votes)):
        votes[n] /= total + 1e-300


@kernel
def elect(hertz: Floats, widths: Floats, ceilings: Floats, scale: float, centres: Codes, out: Floats) -> None:
    """F1 to F3 at each of the frames `centres`, for a vocal tract `scale` times as high as a man's.

    `hertz` and `widths` have the axes frame, predictor and pole. The readings' weighted median says which
    resonance is which formant. The mean of all the predictors' sharp poles near it says where it is.
    """
    frames, count, poles = hertz.shape
    logs, trust = np.empty_like(hertz), np.empty_like(hertz)
    bins, votes = (
        np.empty((frames, count * len(_READINGS), 3), np.int64),
        np.empty((frames, count * len(_READINGS))),
    )
    for c in range(count):
        prior = math.exp(-0.5 * (math.log(ceilings[c] / (_PLACING * scale)) / 0.2) ** 2)
        for frame in range(frames):
            for pole in range(poles):
                logs[frame, c, pole] = math.log(hertz[frame, c, pole])
                trust[frame, c, pole] = prior / (widths[frame, c, pole] + 100)
    for frame in range(frames):
        _ballots(logs[frame], widths[frame], ceilings, scale, bins[frame], votes[frame])
    tally = np.empty(_BINS)
    for row in range(len(centres)):
        centre = centres[row]
        for k in range(3):
            tally[:], total = 0.0, 0.0
            for frame in range(centre - REACH, centre + REACH + 1):
                say = math.exp(-0.5 * ((frame - centre) / 1.5) ** 2)
                total += say
                for n in range(votes.shape[1]):
                    tally[bins[frame, n, k]] += say * votes[frame, n]
            winner, left = 0, total / 2 - tally[0]
            while left > 0 and winner < _BINS - 1:
                winner += 1
                left -= tally[winner]
            place = _LOWEST + (winner + 0.5) * _STEP
            for _ in range(2):
                weights, weighted = 1e-12, 1e-12 * place
                for frame in range(centre - REACH, centre + REACH + 1):
                    say = math.exp(-0.5 * (frame - centre) ** 2)
                    for c in range(count):
                        nearest = 0
                        for pole in range(1, poles):
                            if abs(logs[frame, c, pole] - place) < abs(logs[frame, c, nearest] - place):
                                nearest = pole
                        closeness = max(1 - ((logs[frame, c, nearest] - place) / (2.5 * _NEAR)) ** 2, 0.0)
                        weight = say * trust[frame, c, nearest] * closeness**3
                        weights += weight
                        weighted += weight * logs[frame, c, nearest]
                place = weighted / weights
            out[row, k] = math.exp(place)
