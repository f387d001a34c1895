"""Spectral shape over time: from the cochlea's bands, and from mel bands as a baseline."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..auditory.cochlea import FRAME_RATE, HIGH, LOW
from ..auditory.filterbank import centre_frequencies
from ..auditory.sound import BLOCK, RATE
from ..runtime.types import Floats, Singles
from .contours import FRAMES, contour_names, contours
from .frames import numbered, time_to_reach
from .passage import Passage
from .settings import FeatureSettings

_CEPSTRA = 7  # more of them describe the voice rather than the sound
_DETAILED = 5  # the later, noisier cepstra get half as many frames
_SHAPE_TOP = 3600.0  # the shape stays inside the telephone band, so that 8 kHz recordings have it too
_HISS_BOTTOM = 3800.0
_LOW_TOP = 700.0  # the fibres below answer to the onset of voicing
_CENTROIDS = (250.0, 1000.0), (850.0, 2700.0)  # where the first and second formants move
_ONSETS = np.array([0.1, 0.3, 0.5])  # parts of the token's loudness in the first formant's band
_FLOOR = np.float32(10 ** ((25 - 30) / 10))  # 25 dB SPL in a band, in model units
_MFCCS = 13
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
def _weights(n_channels: int) -> _Weights:
    centres = centre_frequencies(n_channels, LOW, HIGH)
    place = np.linspace(0, 31, n_channels)  # about one ERB a step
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
    weights, bands = _weights(passage.settings.n_channels), passage.band_power
    power = bands + _FLOOR
    moments = power @ weights.moments
    tracks = np.empty((len(power), len(_TRACKS)), np.float32)
    tracks[:, : _CEPSTRA + 1] = np.log10(power @ weights.blur) @ weights.levels
    tracks[:, _CEPSTRA + 1 : -2] = passage.response.rate[: len(power)] @ weights.rates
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


def mfcc_names(settings: FeatureSettings) -> list[str]:
    return contour_names([f"c{k}" for k in range(_MFCCS)])


@lru_cache(maxsize=8)
def _mel_bands(top: float) -> Singles:
    import librosa

    return librosa.filters.mel(sr=RATE, n_fft=512, n_mels=40, fmax=top, norm=None)


def mfcc(passage: Passage, spans: Floats) -> Floats:
    """librosa's MFCCs: 40 mel bands up to 8 kHz or the recording's limit, 25 ms every 10 ms."""
    import librosa

    hop, parts, bands = RATE // 100, [], _mel_bands(min(passage.recording.fs, RATE) / 2)
    for first in range(passage.first, passage.last, BLOCK):
        frames = -(-min(passage.last - first, BLOCK) // hop)
        start = first + hop // 2 - 256  # each window is centred on its frame
        x = passage.sound.read(start, start + (frames - 1) * hop + 512) * np.float32(passage.gain)
        spectrum = librosa.stft(x, n_fft=512, hop_length=hop, win_length=400, center=False)
        parts.append(bands @ np.abs(spectrum) ** 2 / np.float32(256 * 150))  # 150 is the window's energy
    power = np.hstack(parts)
    cepstra = librosa.feature.mfcc(S=10 * np.log10(power + _FLOOR / 100), n_mfcc=_MFCCS)
    return contours(passage, spans, np.ascontiguousarray(cepstra.T), power.sum(0), RATE / hop, _MFCCS)[0]
