"""The front end of MFCCs as an ear: the baseline that shows what a model of the cochlea adds."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...runtime.types import Floats, Singles
from ..response import FRAME_RATE, HIGH, LOW, Ear, Response, Stimulus
from ..sound import BLOCK, RATE

_SIZE = 512
_WINDOW = np.pad(np.hanning(401)[:-1], 56).astype(np.float32)  # 25 ms
_AT_ONCE = 256  # frames, whose spectra then stay in the processor's cache


def band_power(stimulus: Stimulus, bands: Singles, hop: int) -> Singles:
    """The mean square in each of `bands` (bands, bins), every `hop` samples: (bands, frames)."""
    from scipy import fft  # in single precision, which is twice as fast as librosa's `stft`

    parts, weights = [], bands / np.float32(256 * 150)  # 150 is the window's energy
    for first in range(stimulus.first, stimulus.last, BLOCK):
        frames = -(-min(stimulus.last - first, BLOCK) // hop)
        start = first + hop // 2 - _SIZE // 2  # each window is centred on its frame
        x = stimulus.sound.read(start, start + (frames - 1) * hop + _SIZE) * np.float32(stimulus.gain)
        windows = sliding_window_view(x, _SIZE)[::hop]
        for at in range(0, frames, _AT_ONCE):
            parts.append(weights @ np.abs(np.asarray(fft.rfft(windows[at : at + _AT_ONCE] * _WINDOW))).T ** 2)
    return np.hstack(parts)


@lru_cache(maxsize=8)
def mel_bands(count: int, low: float, high: float) -> tuple[Floats, Singles]:
    """The centres and the weights of triangles of height 1 that span `low` to `high`."""
    import librosa

    weights = librosa.filters.mel(sr=RATE, n_fft=_SIZE, n_mels=count, fmin=low, fmax=high, norm=None)
    return librosa.mel_frequencies(count + 2, fmin=low, fmax=high)[1:-1], weights


def listen(stimulus: Stimulus) -> Response:
    centres, bands = mel_bands(stimulus.n_channels, LOW / 2, HIGH + 600)  # about the cochlea's span
    return Response.of_power(centres, band_power(stimulus, bands, RATE // FRAME_RATE).T.copy())


EAR = Ear("mel", "mel bands of 25 ms spectra, compressed by the power 0.3", listen, version=1)
