"""A passage's band powers as compressed levels, relative to its own mean spectrum."""

from functools import lru_cache

import numpy as np

from ...auditory.ears.adaptive import across_channels
from ...auditory.filterbank import centre_frequencies
from ...auditory.response import HIGH, LOW
from ...runtime.types import Singles
from ..passage import Passage

BANDS, FRAMES = 32, 16
CENTRES = centre_frequencies(BANDS, LOW, HIGH)
"""Every ear's channels are brought onto these."""
EMPHASIS = np.minimum(np.minimum((CENTRES / 250) ** 2, 3000 / CENTRES), 1)
"""The lowest bands hold hum and the fundamental, and the highest mostly tell of the speaker."""
_FLOOR = 10 ** (-33 / 10)  # added to every band, as a share of the mean band's power in active speech
EXPONENT = 1 / 6
_ACTIVE = 0.03  # at this share of the loud frames' power, a frame counts half in the mean spectrum
# The mean spectrum is the microphone and the voice, but in a short clip also the word itself. So only its
# broad shape is taken away, and only in part.
_BROAD = across_channels(CENTRES.tobytes(), 4.0) + np.float32(1e-3 / BANDS)  # so that no gain is boundless
_NORMALISE = 0.6


@lru_cache(maxsize=16)
def _onto_bands(channels: bytes, fs: float) -> Singles:
    """From an ear's channels to the bands. Those past the recording's limit hold only leakage, and get 0."""
    centres = np.frombuffer(channels)
    between = np.array([np.interp(CENTRES, centres, row) for row in np.eye(len(centres))])
    return (across_channels(channels, 0.5) @ between * (0.475 * fs > CENTRES)).astype(np.float32)


def band_levels(passage: Passage) -> tuple[Singles, Singles, Singles]:
    """The levels (frames, bands), each frame's power, and the gains that flatten the mean spectrum."""
    response = passage.response
    power = response.power @ _onto_bands(response.centres.tobytes(), passage.recording.fs)
    total = power.sum(axis=1, dtype=float) + 1e-3
    weights = 1 / (1 + (_ACTIVE * (total @ total) / total.sum() / total) ** 2)
    mean = (weights / weights.sum()).astype(np.float32) @ power + 1e-3
    unit = mean.sum() / BANDS
    gains = (mean / unit @ _BROAD + 1e-20) ** -_NORMALISE
    gains *= BANDS / (mean / unit @ gains + 1e-20)
    return (power * (gains / unit) + _FLOOR) ** EXPONENT, total.astype(np.float32), gains
