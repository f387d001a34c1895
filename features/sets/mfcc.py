"""`mfcc`: the usual baseline, framed and normalised as `cochlear` is."""

import numpy as np

from ...auditory.ears.mel import band_power, mel_bands
from ...auditory.sound import RATE
from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..contours import FLOOR, contour_names, contours
from ..passage import Passage

_MFCCS, _BANDS, _HOP = 13, 40, RATE // 100


def mfcc(passage: Passage, spans: Floats) -> Floats:
    """librosa's MFCCs: 40 mel bands up to 8 kHz or the recording's limit, 25 ms every 10 ms."""
    import librosa

    power = band_power(passage.stimulus, mel_bands(_BANDS, 0, min(passage.recording.fs, RATE) / 2)[1], _HOP)
    cepstra = librosa.feature.mfcc(S=10 * np.log10(power + FLOOR / 100), n_mfcc=_MFCCS)
    return contours(passage, spans, np.ascontiguousarray(cepstra.T), power.sum(0), RATE / _HOP, _MFCCS)[0]


SET = FeatureSet(
    "mfcc",
    "13 mel-frequency cepstral coefficients at six points, and duration",
    lambda settings: contour_names([f"c{k}" for k in range(_MFCCS)]),
    mfcc,
    version=1,
    libraries=("librosa",),
)
