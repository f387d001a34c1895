"""The framing, trimming, duration and normalisation that `cochlear`, `auditory` and `mfcc` share."""

import math

import numpy as np

from ..runtime.compiled import kernel
from ..runtime.types import Floats, Singles
from .frames import numbered, time_to_reach
from .passage import Passage

FRAMES = 6
FLOOR = np.float32(10 ** ((25 - 30) / 10))  # 25 dB SPL in a band, in model units
_SPREAD = 0.5  # the standard deviation of a frame's Gaussian window, in frames
_TRIM_LEVEL = 10 ** (-17 / 10)  # this far under its peak, a frame of a clip counts half as sound
_TRIM_SHARES = np.array([0.005, 0.995])  # of the sound, at the trimmed start and end
_ACTIVE = 0.03  # at this part of the active speech's power, a frame counts half in the recording's mean
# The recording's mean spectrum is its microphone and voice, but in a short clip also the word itself.
# Taking half of it away serves both better than all or none.
_NORMALISE = 0.5


def trim(power: Singles, level: float = _TRIM_LEVEL) -> Floats:
    """The first and last time, in frames, of the sound in a clip. Both move smoothly with the signal."""
    cubes = (power / (level * power.max() or 1)) ** 3 + 1e-12
    return time_to_reach(cubes / (1 + cubes), np.array([[0.0, len(power)]]), _TRIM_SHARES)


@kernel
def _contours(tracks: Singles, power: Singles, active: float, normalised: int, spans: Floats) -> Floats:
    """Each track in Gaussian windows along each span, with two columns left for the duration."""
    count = tracks.shape[1]
    mean, total = np.zeros(count), 1e-30
    for n in range(len(tracks)):
        weight = 1 / (1 + (_ACTIVE * active / (power[n] + 1e-30)) ** 2)
        total += weight
        for k in range(normalised):
            mean[k] += weight * tracks[n, k]
    out, sums = np.empty((len(spans), count * FRAMES + 2)), np.empty(count)
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        for frame in range(FRAMES):
            sums[:], weights = 0.0, 0.0
            for n in range(int(start), int(end) + 1):
                low, high = max(n, start), min(n + 1, end)
                away = ((low + high) / 2 - start) / (end - start) * FRAMES - (frame + 0.5)
                weight = (high - low) * math.exp(-0.5 * (away / _SPREAD) ** 2)
                weights += weight
                row = min(n, len(tracks) - 1)
                for k in range(count):
                    sums[k] += weight * tracks[row, k]
            for k in range(count):
                out[token, k * FRAMES + frame] = sums[k] / weights - _NORMALISE * mean[k] / total
    return out


def contour_names(tracks: list[str]) -> list[str]:
    return [
        *(name for track in tracks for name in numbered(f"{track}_", FRAMES)),
        "log_duration",
        "root_duration",
    ]


def contours(
    passage: Passage, spans: Floats, tracks: Singles, power: Singles, frame_rate: float, normalised: int
) -> tuple[Floats, Floats]:
    """Sample tracks (frames, values) along each token. Returns the features and the spans that were used.

    A token that is its whole recording has no boundaries of its own, so its silent ends are trimmed.
    `power` is each frame's, in model units. The first `normalised` tracks are taken relative to the passage.
    """
    whole = passage.is_whole(spans)
    if whole.any():
        spans = np.where(whole[:, None], trim(power) / frame_rate, spans)
    values = _contours(tracks, power, (passage.rms * passage.gain) ** 2, normalised, spans * frame_rate)
    lengths = spans[:, 1] - spans[:, 0]
    values[:, -2], values[:, -1] = np.log(lengths), np.sqrt(lengths)
    return values, spans
