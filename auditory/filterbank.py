"""The gammatone filterbank: Patterson's filter, with the response of Slaney's four second-order sections."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..runtime.types import Floats
from .kernels import DELAY, TICK, run_filters
from .validation import finite, positive, waveform

EAR_Q = 9.26449
NARROWEST_ERB = 24.7
_CORNER = EAR_Q * NARROWEST_ERB


def centre_frequencies(n_channels: int, low: float, high: float) -> Floats:
    """Frequencies from `low` to `high` in equal steps of the ERB-rate scale.

    Parameters
    ----------
    n_channels : int
    low, high : float
        The first and the last, in hertz.

    Returns
    -------
    ndarray of shape (n_channels,)

    Examples
    --------
    >>> centre_frequencies(3, 100, 4000).round()
    array([ 100.,  950., 4000.])
    """
    return (low + _CORNER) * ((high + _CORNER) / (low + _CORNER)) ** np.linspace(0, 1, n_channels) - _CORNER


def erb_place(hertz: Floats, low: float, high: float) -> Floats:
    """Where frequencies lie on the ERB-rate scale, from 0 at `low` to 1 at `high`."""
    return np.log((hertz + _CORNER) / (low + _CORNER)) / np.log((high + _CORNER) / (low + _CORNER))


def design_filters(centres: Floats, fs: float) -> tuple[NDArray[np.complex128], Floats]:
    """Each channel's pole p, and the gain that makes the peak of Re{1/(1 - p/z)⁴} 1."""
    if centres.ndim != 1 or not np.all((centres > 0) & (centres < fs / 2)):
        raise ValueError(f"centres must be a list of frequencies between 0 and {fs / 2:g} Hz, half the rate")
    decay = 2 * np.pi * 1.019 * (NARROWEST_ERB + centres / EAR_Q) / fs
    r = np.exp(-np.minimum(decay, 30))  # a pole nearer to 0 does no more, and its powers would overflow
    turn = np.exp(2j * np.pi * centres / fs)
    return r * turn, 2 / np.abs((1 - r) ** -4.0 + (1 - r / turn**2) ** -4.0)


def filter_tables(poles: NDArray[np.complex128], gains: Floats) -> Floats:
    """What the filter step takes for each sample n of a tick: both parts of gain/pⁿ, then of pⁿ⁻³.

    The shape is (channels, TICK + 1, 4). The extra row ends with the pⁿ of a whole tick.
    """
    n = np.arange(1, TICK + 2)
    late = np.where(n > TICK, TICK, n - DELAY)
    return np.stack([gains[:, None] / poles[:, None] ** n, poles[:, None] ** late], axis=-1).view(np.float64)


def gammatone(x: ArrayLike, fs: float, centres: ArrayLike) -> Floats:
    """Filter a waveform into bands, in float64.

    Parameters
    ----------
    x : array of shape (samples,)
    fs : float
        The sample rate.
    centres : array of shape (channels,)
        Centre frequencies, below fs/2. Each filter has gain 1 at its centre.

    Returns
    -------
    array of shape (channels, samples)
        The motion of the basilar membrane, in the order of `centres`.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 1000 * np.arange(8000) / 16000)
    >>> gammatone(tone, 16000, [1000, 2000])[:, 4000:].max(axis=1).round(2)
    array([1., 0.])
    """
    samples = finite(waveform(x))
    tables = filter_tables(
        *design_filters(np.atleast_1d(np.asarray(centres, np.float64)), positive(fs, "fs"))
    )
    bands = np.empty((len(tables), len(samples)))
    run_filters(np.append(samples, np.zeros(DELAY)), tables, bands)
    return bands
