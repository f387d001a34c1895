"""`cochlear`: spectral shape over time, from the ear's bands."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...auditory.ears import meddis
from ...auditory.filterbank import centre_frequencies, erb_place
from ...auditory.response import FRAME_RATE, HIGH, LOW
from ...runtime.types import Floats, Singles
from ..catalogue import FeatureSet
from ..contours import FLOOR, FRAMES, contour_names, contours
from ..frames import numbered, time_to_reach
from ..passage import Passage
from ..settings import FeatureSettings

_CEPSTRA = 7  # more of them describe the voice rather than the sound
_DETAILED = 5  # the later, noisier cepstra get half as many frames
_SHAPE_TOP = 3600.0  # the shape stays inside the telephone band, so that 8 kHz recordings have it too
_HISS_BOTTOM = 3800.0
_LOW_TOP = 700.0  # the fibres below answer to the onset of voicing
_CENTROIDS = (250.0, 1000.0), (850.0, 2700.0)  # where the first and second formants move
_ONSETS = np.array([0.1, 0.3, 0.5])  # parts of the token's loudness in the first formant's band
_TRACKS = [
    *(f"c{k}" for k in range(_CEPSTRA)),
    "hiss_db",
    "hiss_rate",
    "low_rate",
    "low_centroid",
    "high_centroid",
]
_COARSE = slice(_DETAILED * FRAMES, _CEPSTRA * FRAMES)


class _Weights(NamedTuple):
    """Matrices that act on a frame's channels."""

    blur: Singles  # hides the single harmonics of a voice
    levels: Singles  # from log10 power to the cepstra and the hiss, in dB
    rates: Singles  # the mean of the hiss band and of the low band
    moments: Singles  # for each centroid the sum of power × place, then for each the sum of power
    total: Singles


@lru_cache(maxsize=8)
def _weights(channels: bytes) -> _Weights:
    centres = np.frombuffer(channels)
    n_channels, place = len(centres), 31 * erb_place(centres, LOW, HIGH)  # about one ERB a step
    if min(centres) >= _LOW_TOP or max(centres) < _HISS_BOTTOM:
        raise ValueError(f"the ear needs channels below {_LOW_TOP:g} Hz and above {_HISS_BOTTOM:g} Hz")
    blur = np.exp(-0.5 * (place[:, None] - place) ** 2)
    grid = centre_frequencies(48, LOW, _SHAPE_TOP)
    onto_grid = np.array([np.interp(grid, centres, row) for row in np.eye(n_channels)])
    cosines = np.cos(np.pi * np.outer(np.arange(48) + 0.5, np.arange(_CEPSTRA)) / 48) / 48
    hiss = (centres >= _HISS_BOTTOM) / np.sum(centres >= _HISS_BOTTOM)
    tilt = centres / 1000  # 3 dB an octave, against the fall of the voice's spectrum
    bands = [tilt * ((low < centres) & (centres < high)) for low, high in _CENTROIDS]
    matrices = (
        blur / blur.sum(0),
        10 * np.column_stack([onto_grid @ cosines, hiss]),
        np.column_stack([hiss, (centres < _LOW_TOP) / np.sum(centres < _LOW_TOP)]),
        np.column_stack([*(band * place for band in bands), *bands]),
        np.full(n_channels, 32 / n_channels),
    )
    return _Weights(*(matrix.astype(np.float32) for matrix in matrices))


def cochlear_names(settings: FeatureSettings) -> list[str]:
    names = contour_names(_TRACKS)
    names[_COARSE] = [
        name for track in _TRACKS[_DETAILED:_CEPSTRA] for name in numbered(f"{track}_", FRAMES // 2)
    ]
    return names + numbered("onset_", len(_ONSETS))


def cochlear_contours(passage: Passage, spans: Floats) -> tuple[Floats, Floats]:
    """The `cochlear` features, and the spans after trimming."""
    weights, bands = _weights(passage.response.centres.tobytes()), passage.response.power
    power = bands + FLOOR
    moments = power @ weights.moments
    tracks = np.empty((len(power), len(_TRACKS)), np.float32)
    tracks[:, : _CEPSTRA + 1] = np.log10(power @ weights.blur) @ weights.levels
    tracks[:, _CEPSTRA + 1 : -2] = passage.response.rate @ weights.rates
    tracks[:, -2:] = moments[:, :2] / moments[:, 2:]
    if passage.recording.fs < 2.4 * _HISS_BOTTOM:  # those bands hold only what leaks from below
        tracks[:, _CEPSTRA : _CEPSTRA + 2] = 0
    values, spans = contours(passage, spans, tracks, bands @ weights.total, FRAME_RATE, _CEPSTRA + 1)
    coarse = values[:, _COARSE]
    onsets = np.sqrt(time_to_reach(moments[:, 2] ** 0.6, spans * FRAME_RATE, _ONSETS) / FRAME_RATE)
    parts = (
        values[:, : _COARSE.start],
        (coarse[:, ::2] + coarse[:, 1::2]) / 2,
        values[:, _COARSE.stop :],
        onsets,
    )
    return np.concatenate(parts, axis=1), spans


def cochlear(passage: Passage, spans: Floats) -> Floats:
    return cochlear_contours(passage, spans)[0]


SET = FeatureSet(
    "cochlear",
    "the shape of the band levels at six points, and duration",
    cochlear_names,
    cochlear,
    version=1,
    ear=meddis.EAR,
    needs_bands=True,
)
