"""Two views of a token's frames that the kernel can weigh apart: its frication, and its formant pattern."""

import numpy as np

from ...auditory.filterbank import centre_frequencies
from ...runtime.types import Floats
from ..frames import numbered
from .spectrum import BANDS, CENTRES, FRAMES
from .voice import USUAL_PITCH

_HISS_FRAMES, _SHAPE_FRAMES, _CEPSTRA = 8, 4, 10
HISS = numbered("hiss_", _HISS_FRAMES)
SHAPE = [f"c{k}_{frame}" for frame in range(1, _SHAPE_FRAMES + 1) for k in range(1, _CEPSTRA + 1)]

_HISS_BANDS = (CENTRES > 3800) / np.sum(CENTRES > 3800)
_FORMANTS = centre_frequencies(24, 250, 3300)
_ORDERS = np.arange(1, _CEPSTRA + 1)
_COSINES = np.cos(np.pi * np.outer(np.arange(24) + 0.5, _ORDERS) / 24) * np.sqrt(_ORDERS)
_TRACT = 0.28  # across speakers, formants rise about as this power of the pitch
_TO_HISS, _TO_SHAPE = (
    np.repeat(np.eye(frames), FRAMES // frames, axis=1) * frames / FRAMES
    for frames in (_HISS_FRAMES, _SHAPE_FRAMES)
)


def _at_places(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each token's levels (tokens, frames, bands) at its own fractional band numbers (tokens, places)."""
    return levels @ np.maximum(1 - np.abs(np.arange(BANDS, dtype=places.dtype)[:, None] - places[:, None]), 0)


def hiss(levels: np.ndarray) -> Floats:
    """The log level above 3,800 Hz, from levels (tokens, frames, bands)."""
    return np.log(levels @ _HISS_BANDS @ _TO_HISS.T)


def shape(levels: np.ndarray, register: Floats) -> Floats:
    """Cepstra of the formants' region, moved to where a voice of usual pitch would have them."""
    scale = 2 ** (_TRACT * np.clip(register - USUAL_PITCH, -0.7, 0.8))
    places = np.interp(_FORMANTS * scale, CENTRES, np.arange(BANDS))
    return (_at_places(_TO_SHAPE @ levels, places) @ _COSINES).reshape(len(levels), -1)
