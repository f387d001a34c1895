"""Spectral shape over time: from the cochlea's bands, and from mel bands as a baseline."""

from functools import lru_cache

import numpy as np

from ..auditory.cochlea import FRAME_RATE, HIGH, LOW
from ..auditory.filterbank import centre_frequencies
from ..auditory.kernels import Floats, Singles
from ..auditory.sound import BLOCK, RATE
from .contours import contour_names, contours
from .passage import Passage
from .settings import FeatureSettings

_CEPSTRA = 7  # more of them describe the voice rather than the sound
_SHAPE_TOP = 3600.0  # the shape stays inside the telephone band, so that 8 kHz recordings have it too
_HISS_BOTTOM = 3800.0
_CENTROIDS = (250.0, 1000.0), (850.0, 2700.0)  # where the first and second formants move
_FLOOR = 10 ** ((25 - 30) / 10)  # 25 dB SPL in a band, in model units
_MFCCS = 13


@lru_cache(maxsize=8)
def _weights(n_channels: int) -> tuple[Singles, Singles, Singles]:
    """Matrices from band powers to blurred powers, from their logs to levels, and from powers to moments."""
    centres = centre_frequencies(n_channels, LOW, HIGH)
    place = np.linspace(0, 31, n_channels)  # about one ERB a step
    blur = np.exp(-0.5 * (place[:, None] - place) ** 2)  # hides the single harmonics of a voice
    grid = centre_frequencies(48, LOW, _SHAPE_TOP)
    onto_grid = np.array([np.interp(grid, centres, row) for row in np.eye(n_channels)])
    cosines = np.cos(np.pi * np.outer(np.arange(48) + 0.5, np.arange(_CEPSTRA)) / 48) / 48
    hiss = centres >= _HISS_BOTTOM
    levels = 10 * np.column_stack([onto_grid @ cosines, hiss / hiss.sum()])
    inside = [
        centres / 1000 * ((low < centres) & (centres < high)) for low, high in _CENTROIDS
    ]  # +3 dB an octave
    moments = np.column_stack(
        [*(band * place for band in inside), *inside, np.full(n_channels, 32 / n_channels)]
    )
    return (blur / blur.sum(0)).astype(np.float32), levels.astype(np.float32), moments.astype(np.float32)


def cochlear_names(settings: FeatureSettings) -> list[str]:
    return contour_names([*(f"c{k}" for k in range(_CEPSTRA)), "hiss", "low_centroid", "high_centroid"])


def cochlear_contours(passage: Passage, spans: Floats) -> tuple[Floats, Floats]:
    """The `cochlear` features, and the spans after trimming."""
    blur, to_levels, to_moments = _weights(passage.settings.n_channels)
    power = passage.band_power + np.float32(_FLOOR)
    moments = power @ to_moments
    tracks = np.empty((len(power), _CEPSTRA + 3), np.float32)
    tracks[:, :-2] = np.log10(power @ blur) @ to_levels
    tracks[:, -2:] = moments[:, :2] / moments[:, 2:4]
    if passage.recording.fs < 2.4 * _HISS_BOTTOM:  # those bands hold only what leaks from below
        tracks[:, _CEPSTRA] = 0
    return contours(passage, spans, tracks, passage.band_power @ to_moments[:, -1], FRAME_RATE, _CEPSTRA + 1)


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
    cepstra = librosa.feature.mfcc(S=10 * np.log10(power + np.float32(_FLOOR / 100)), n_mfcc=_MFCCS)
    return contours(passage, spans, np.ascontiguousarray(cepstra.T), power.sum(0), RATE / hop, _MFCCS)[0]
