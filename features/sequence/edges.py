"""Where the levels rise and fall, in time and along the cochlea.

Each direction is rectified apart and then pooled over a few bands. So an onset, or the side of a formant,
counts alike wherever in that region a speaker has it.
"""

import numpy as np

from ...auditory.ears.adaptive import gaussian_means
from ...runtime.types import Floats, Singles
from ..frames import divide, numbered, part_means
from .spectrum import BANDS, EMPHASIS, FRAMES

_COARSE_FRAMES = 4
_PLACES = np.linspace(4, 29, 9)  # the regions' middles, in bands
_LAG = 3  # a change is taken from 15 ms before to 15 ms after
_EXPONENT = 0.25  # on mean squares
_STEADY = 0.6  # the share of a track's mean over the token that its frames lose
EDGES = [
    name for kind in ("onset", "offset", "upslope", "downslope") for name in numbered(kind, len(_PLACES))
]
TEXTURE = [f"texture_{track}_{n}" for track in EDGES for n in range(1, _COARSE_FRAMES + 1)]

_BANDS, _FRAMES = np.arange(BANDS), np.arange(FRAMES)
_POOL = gaussian_means(_BANDS, _PLACES, 1.7)
_SLOPES = np.gradient(gaussian_means(_BANDS, _BANDS, 0.6), axis=1)
_WEIGHTS = np.tile(EMPHASIS @ _POOL, 4)[:, None]
_STEP = FRAMES / _COARSE_FRAMES
_FINE = gaussian_means(_FRAMES, _FRAMES, 0.5)
_COARSE = gaussian_means(_FRAMES, (np.arange(_COARSE_FRAMES) + 0.5) * _STEP - 0.5, _STEP / 2)


def _squares(levels: Singles) -> Singles:
    """(frames, tracks), and a last column of ones."""
    regions, frames = levels @ _POOL, np.arange(len(levels))
    changes = (regions[np.minimum(frames + _LAG, frames[-1])] - regions[np.maximum(frames - _LAG, 0)]) / 2
    slopes = levels @ _SLOPES
    sides = [side(changes, 0) ** 2 for side in (np.maximum, np.minimum)]
    sides += [side(slopes, 0) ** 2 @ _POOL for side in (np.maximum, np.minimum)]
    return np.concatenate([*sides, np.ones((len(levels), 1), np.float32)], axis=1)


def edges(levels: Singles, spans: Floats, whole: np.ndarray, presence: Floats | None) -> list[Floats]:
    """The columns of `EDGES` in each frame, and of `TEXTURE`. `spans` are in frames.

    The frames of a `whole` clip hold equal shares of its `presence`, not of its time.
    """
    squares = _squares(levels)
    means = part_means(squares, divide(spans, FRAMES))
    if presence is not None:
        passed = np.append(0, presence.cumsum())
        borders = np.interp(np.arange(FRAMES + 1) * passed[-1] / FRAMES, passed, np.arange(len(passed)))
        means[whole] = part_means(squares * presence[:, None].astype(np.float32), borders[None])
    means = (means[:, :, :-1] / means[:, :, -1:]).swapaxes(1, 2) + 1e-7
    fine, coarse = ((means @ over) ** _EXPONENT * _WEIGHTS for over in (_FINE, _COARSE))
    fine -= _STEADY / FRAMES * fine.sum(axis=2, keepdims=True)
    return [fine.reshape(len(spans), -1), coarse.reshape(len(spans), -1)]
