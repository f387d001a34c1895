"""From a waveform to its primal sketch, with the cochlea or without it."""

from numpy.typing import ArrayLike

from ..runtime.types import Singles
from .defaults import LEVEL, N_CHANNELS
from .ears import find_ear
from .level import presentation_gain, survey
from .response import Ear, Stimulus
from .sketch import WIDTHS, Prominence, Rhythmogram, find_events, smooth_envelope
from .sound import RATE, Sound


def sketch_ear(cochlea: bool, ear: str | Ear = "meddis") -> Ear:
    """The ear whose envelope is sketched: without the `cochlea`, the rectifier."""
    return find_ear(ear if cochlea else "rectifier")


def envelope(
    sound: Sound, ear: Ear, n_channels: int, level: float, calibration: float | None, fibre: str = "high"
) -> tuple[Singles, float]:
    """An ear's summed envelope of a whole sound, at 1 kHz, and the time of its first value."""
    rms, origin, *_ = survey(sound)
    gain = presentation_gain(rms, level, calibration)
    stimulus = Stimulus(sound, origin, sound.samples, gain, n_channels, fibre, with_bands=False)
    return ear.hear(stimulus).summed, origin / RATE


def rhythmogram(
    x: ArrayLike,
    fs: float,
    cochlea: bool = True,
    *,
    n_channels: int = N_CHANNELS,
    ear: str | Ear = "meddis",
    widths: ArrayLike = WIDTHS,
    level: float = LEVEL,
    calibration: float | None = None,
) -> Rhythmogram:
    """A sound's envelope at each of many time scales, with 1,000 frames a second.

    Parameters
    ----------
    x : array of shape (samples,)
    fs : float
        The sample rate.
    cochlea : bool
        Smooth the nerve's response, or else the rectified waveform.
    ear : str or Ear
        The ear that stands for the cochlea.
    widths : array of shape (widths,)
        The standard deviations of the Gaussians in seconds, increasing.
    n_channels, level, calibration
        As for `cochleagram`.

    Returns
    -------
    Rhythmogram

    Examples
    --------
    >>> rhythmogram(np.sin(np.arange(8000)), 16000).values.shape
    (24, 500)
    """
    sound = Sound.of(x, fs)
    drive, start = envelope(sound, sketch_ear(cochlea, ear), n_channels, level, calibration)
    return smooth_envelope(drive, widths, start, (0, sound.duration))


def prominence(
    x: ArrayLike,
    fs: float,
    n_channels: int = N_CHANNELS,
    *,
    cochlea: bool = True,
    ear: str | Ear = "meddis",
    widths: ArrayLike = WIDTHS,
    level: float = LEVEL,
    calibration: float | None = None,
) -> Prominence:
    """A sound's events, with their prominence scores, parents and ridges.

    Parameters
    ----------
    x, fs, n_channels, cochlea, ear, widths, level, calibration
        As for `rhythmogram`.

    Returns
    -------
    Prominence

    Examples
    --------
    >>> x = np.zeros(16000)
    >>> x[8000:8160] = np.sin(np.arange(160))
    >>> events = prominence(x, 16000)
    >>> events.times[events.scores.argmax()].round(1)
    np.float64(0.5)
    """
    drive, start = envelope(Sound.of(x, fs), sketch_ear(cochlea, ear), n_channels, level, calibration)
    return find_events(drive, widths, start)
