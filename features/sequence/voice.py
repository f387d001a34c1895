"""What a token's frames are too coarse to show: how much its pitch and its bands move, and how fast."""

import numpy as np

from ...auditory.periodicity import PITCH_RATE
from ...auditory.response import FRAME_RATE
from ...runtime.types import Floats, Singles
from ..frames import numbered, part_means, time_to_reach

BROAD_BANDS = 8
_STEP = 4  # frames over which a band's change is taken: 20 ms
_ENDING = np.array([0.5, 0.3, 0.18, 0.1, 0.05, 0.0]) * PITCH_RATE  # borders, back from the last voicing
ENDING = numbered("last_rise_", len(_ENDING) - 2)
USUAL_PITCH = 7.3  # log2 of hertz: between men and women, and for a passage with no voicing
VOICE = [
    *(name for each in ("mean", "spread", "change") for name in numbered(f"{each}_band", BROAD_BANDS)),
    *(f"{each}_{track}" for each in ("mean", "spread", "change") for track in ("semitones", "voicing")),
]


def _statistics(track: Singles, spans: Floats, step: int) -> list[Floats]:
    """The mean, the standard deviation and the mean size of a step of a track (frames, values)."""
    change = np.zeros_like(track)
    change[step // 2 :][: max(len(track) - step, 0)] = np.abs(track[step:] - track[:-step])
    means = part_means(np.concatenate([track, track**2, change], axis=1), spans)
    mean, square, steps = means.reshape(len(spans), 3, -1).swapaxes(0, 1)
    return [mean, np.sqrt(np.maximum(square - mean**2, 0) + 1e-4), steps]


def voice(broad: np.ndarray, tune: Singles, spans: Floats) -> list[Floats]:
    """The columns of `VOICE`, from the levels of broad bands and from the melody."""
    return _statistics(broad, spans * FRAME_RATE, _STEP) + _statistics(tune, spans * PITCH_RATE, 1)


def register(octaves: Floats) -> float:
    """log2 of a passage's median pitch."""
    voiced = np.sort(octaves[octaves > 0])
    return float(voiced[len(voiced) // 2]) if len(voiced) else USUAL_PITCH


def voiced_spans(tune: Singles, spans: Floats) -> Floats:
    """From the first to the last voicing in each span, in frames of the melody."""
    return spans[:, :1] + time_to_reach(tune[:, 1] + 1e-6, spans, np.array([0.005, 0.995]))


def ending(tune: Singles, voiced: Floats) -> Floats:
    """The semitones to the last voicing from several stretches before it, in a token of any length."""
    borders = np.maximum(voiced[:, 1:] - _ENDING, voiced[:, :1])
    means = part_means(tune, borders)[:, :, 0]
    return means[:, -1:] - means[:, :-1]
