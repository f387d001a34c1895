"""`pitch`: the melody, in semitones from the recording's median."""

import numpy as np

from ...auditory.periodicity import PITCH_RATE
from ...runtime.types import Floats, Singles
from ..catalogue import FeatureSet
from ..frames import divide, numbered, part_means
from ..passage import Passage
from ..settings import FeatureSettings

_PARTS = 5
_FLANK = 0.2  # seconds on each side that a token's pitch is compared with


def melody(passage: Passage) -> Singles:
    """Semitones and voicing, (frames, 2). Gaps are bridged, and a passage with no voicing is level at 0."""
    octaves = passage.octaves
    track, voiced = np.zeros((len(octaves), 2), np.float32), np.flatnonzero(octaves)
    if len(voiced):
        bridged = np.interp(np.arange(len(octaves)), voiced, octaves[voiced])
        ordered, middle = np.sort(octaves[voiced]), len(voiced) // 2
        median = (ordered[middle] + ordered[~middle]) / 2  # np.median is slow to call
        track[:, 0] = 12 * (bridged - median).clip(-1, 1)
        track[voiced, 1] = 1
    return track


def pitch_steps(track: Singles, spans: Floats) -> Floats:
    """The rise in semitones from the stretch before each token to the token, and from it to the next."""
    edges = spans[:, [0, 0, 1, 1]] + np.array([-_FLANK, 0, 0, _FLANK])
    return np.diff(part_means(track, edges * PITCH_RATE)[:, :, 0])


def pitch_names(settings: FeatureSettings) -> list[str]:
    return [*numbered("semitones_", _PARTS), "voiced", "rise_into", "rise_out_of"]


def pitch(passage: Passage, spans: Floats) -> Floats:
    track = melody(passage)
    means = part_means(track, divide(spans * PITCH_RATE, _PARTS))
    return np.column_stack([means[:, :, 0], means[:, :, 1].mean(1), pitch_steps(track, spans)])


SET = FeatureSet("pitch", "the pitch contour in semitones, and voicing", pitch_names, pitch, version=1)
