"""`spectral`: spectral moments, as Praat gives them for an extracted selection with power 2."""

import numpy as np

from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..passage import Passage


def spectral(passage: Passage, spans: Floats) -> Floats:
    """The moments of each token's power spectrum, over the recording's whole band. Silence gives zeros."""
    rows = np.zeros((len(spans), 4))
    for row, (start, end) in zip(rows, spans.tolist(), strict=True):
        x = passage.original(start, end).astype(np.float64)
        size = max(1 << (len(x) - 1).bit_length(), 2)
        spectrum = np.fft.rfft(x, size)
        power = spectrum.real**2 + spectrum.imag**2
        if total := power.sum():
            hertz = np.arange(len(power)) * (passage.recording.fs / size)
            row[0] = power @ hertz / total
            hertz -= row[0]
            weights = power * hertz * hertz / total
            if (variance := weights.sum()) > 1e-12:
                third, fourth = weights @ hertz, weights @ (hertz * hertz)
                row[1:] = variance**0.5, third / variance**1.5, fourth / variance**2 - 3
    return rows


SET = FeatureSet(
    "spectral",
    "the four moments of the power spectrum",
    lambda settings: ["cog", "spread", "skew", "kurtosis"],
    spectral,
    version=1,
    raw=True,
)
