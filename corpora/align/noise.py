"""Turn down a steady background, in which the model would take weak speech for a pause."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

_SPAN = 3  # frames in a window
_SECTION = 1500  # frames that share an estimate of the noise
# The model needs the speech intact more than it needs silence, so the noise is lowered only to this gain.
_FLOOR = 0.2
_OVER = 2.1  # from the quietest moments of the noise to somewhat more than its mean


def is_noisy(frames: NDArray[np.int16]) -> bool:
    """Whether the background comes within 22 dB of the speech. In a quiet room it is 30 dB below or more."""
    background, speech = np.percentile(np.abs(frames).max(axis=1), [10, 90])
    return bool(speech < 12.5 * background)


def denoised(frames: NDArray[np.int16]) -> NDArray[np.int16]:
    """The frames after a Wiener filter, whose noise is what each frequency has in its quietest moments."""
    hop = frames.shape[1]
    taper = np.sin(np.pi * (np.arange(_SPAN * hop, dtype=np.float32) + 0.5) / (_SPAN * hop))
    padded = np.pad(frames, ((_SPAN - 1, _SPAN - 1), (0, 0)))
    windows, out = sliding_window_view(padded.ravel(), _SPAN * hop)[::hop], np.zeros(padded.shape, np.float32)
    for rows in np.array_split(np.arange(len(windows)), max(len(windows) // _SECTION, 1)):
        spectra = np.fft.rfft(windows[rows] * taper)
        power = uniform_filter(np.abs(spectra) ** 2, 5).clip(1e-9)
        gain = np.maximum(1 - _OVER * np.quantile(power, 0.15, axis=0) / power, _FLOOR)
        parts = (np.fft.irfft(spectra * gain) * taper * (2 / _SPAN)).reshape(len(rows), _SPAN, hop)
        for n in range(_SPAN):
            out[rows + n] += parts[:, n]
    return np.rint(out[_SPAN - 1 : 1 - _SPAN]).clip(-32768, 32767).astype(np.int16)
