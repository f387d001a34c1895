"""From a waveform to its primal sketch, with the cochlea or without it."""

from numpy.typing import ArrayLike

from .cochlea import TICK_RATE, Cochlea
from .kernels import Singles
from .level import LEVEL, active_rms, presentation_gain
from .rectifier import rectified
from .sketch import WIDTHS, Prominence, Rhythmogram, find_events, smooth_envelope
from .sound import RATE, Sound

RECOVERY = 4 * RATE // 10
"""Samples of silence that the ear hears after a sound, since its rate dips and takes time to recover."""


def envelope(
    sound: Sound,
    *,
    cochlea: bool = True,
    n_channels: int = 32,
    level: float = LEVEL,
    calibration: float | None = None,
) -> Singles:
    """What the sketch smooths, at 1 kHz: the mean firing rate above rest, or the rectified waveform."""
    gain = presentation_gain(active_rms(sound), level, calibration)
    if not cochlea:
        return rectified(sound, 0, sound.samples, gain)
    ear = Cochlea(RATE, n_channels, gain=gain)
    return ear.listen(sound, 0, sound.samples + RECOVERY, rate=False, summed=True).summed


def rhythmogram(
    x: ArrayLike,
    fs: float,
    cochlea: bool = True,
    *,
    n_channels: int = 32,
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
    widths : array of shape (widths,)
        The standard deviations of the Gaussians in seconds, increasing.
    n_channels, level, calibration
        As for `cochleagram`.

    Examples
    --------
    >>> rhythmogram(np.sin(np.arange(8000)), 16000).values.shape
    (24, 500)
    """
    sound = Sound.of(x, fs)
    drive = envelope(sound, cochlea=cochlea, n_channels=n_channels, level=level, calibration=calibration)
    return smooth_envelope(drive, widths, -(-sound.samples * TICK_RATE // RATE))


def prominence(
    x: ArrayLike,
    fs: float,
    n_channels: int = 32,
    *,
    cochlea: bool = True,
    widths: ArrayLike = WIDTHS,
    level: float = LEVEL,
    calibration: float | None = None,
) -> Prominence:
    """A sound's events, with their prominence scores, parents and ridges.

    The parameters are those of `rhythmogram`.

    Examples
    --------
    >>> x = np.zeros(16000)
    >>> x[8000:8160] = np.sin(np.arange(160))
    >>> events = prominence(x, 16000)
    >>> events.times[events.scores.argmax()].round(1)
    np.float64(0.5)
    """
    sound = Sound.of(x, fs)
    drive = envelope(sound, cochlea=cochlea, n_channels=n_channels, level=level, calibration=calibration)
    return find_events(drive, widths)
