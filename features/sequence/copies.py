"""A token's frames as they might have been in noise, or from a longer or shorter vocal tract.

They are worked out from its own row, so a copy can only ever be in the fold that its token is in.
"""

import numpy as np

from ...auditory.ears.adaptive import across_channels, efferent_gain
from ...auditory.filterbank import EAR_Q, NARROWEST_ERB
from ...runtime.types import Floats, Singles
from .shape import at_places
from .spectrum import BANDS, CENTRES, band_gains, compress, expand

_SNR = 0.0, 20.0  # dB
_SLOPES = -1.5, 0.2  # the exponent of frequency in the noise's spectrum: 0 is white and -1 is pink
_RIPPLE = 1.5  # the size of the bumps in that spectrum
_UNSTEADY = 0.5  # the most by which the noise's log power varies from frame to frame
_FOUND = 0.7  # the share of the noise that the ear takes for its floor
_SHIFT = 0.35  # the standard deviation of the shift along the cochlea, in bands
_WIDTHS = (NARROWEST_ERB + CENTRES / EAR_Q).astype(np.float32)
_FREEDOM = np.maximum(0.03 * _WIDTHS, 1.5)  # the independent samples of a band in a frame


def _noise_spectra(mean: Singles, random: np.random.Generator) -> Singles:
    """A noise for each token, in the bands that its recording has."""
    bumps = random.normal(size=mean.shape) @ across_channels(CENTRES.tobytes(), 3.0)
    shape = _WIDTHS * CENTRES ** random.uniform(*_SLOPES, (len(mean), 1)) * np.exp(_RIPPLE * bumps)
    shape *= np.where(mean > 1e-6, 1, 1e-9)
    level = 10 ** (-random.uniform(*_SNR, (len(mean), 1)) / 10)
    return (shape * level / shape.mean(axis=1, keepdims=True)).astype(np.float32)


def in_noise(levels: Floats, mean: Floats, random: np.random.Generator) -> Singles:
    """Add noise to levels (tokens, frames, bands), and adapt to it. `mean` is the passages' spectra."""
    spectra = np.maximum(mean, 1e-12).astype(np.float32)
    power = expand(levels.astype(np.float32)) / band_gains(spectra)[:, None]
    noise = _noise_spectra(spectra, random)[:, None]
    swell = random.normal(size=(*power.shape[:2], 1)) * random.uniform(0, _UNSTEADY, (len(power), 1, 1))
    own, crossed = random.standard_normal((2, *power.shape), np.float32) / np.sqrt(_FREEDOM)
    mixed = np.abs(power + noise * np.exp(own + swell.astype(np.float32)) + np.sqrt(power * noise) * crossed)
    mixed *= efferent_gain(mixed @ across_channels(CENTRES.tobytes(), 1.5), _FOUND * noise) ** 2
    # The passage's mean spectrum changes as the token's does, but by no more than the noise that is left.
    change = (mixed.mean(axis=1) + 1e-6) / (power.mean(axis=1) + 1e-6)
    spectra = np.minimum(spectra * change, spectra + (1 - _FOUND) * noise[:, 0])
    return compress(mixed * band_gains(spectra)[:, None])


def shifted(levels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Move each token's levels (tokens, frames, bands) along the cochlea."""
    shifts = _SHIFT * random.standard_normal((len(levels), 1), np.float32)
    return at_places(levels, np.clip(np.arange(BANDS, dtype=np.float32) + shifts, 0, BANDS - 1))
