"""From a waveform to its primal sketch, with the cochlea or without it."""

from typing import Any

from numpy.typing import ArrayLike

from ..runtime.types import Singles
from .cochlea import Cochlea
from .level import LEVEL, presentation_gain, survey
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
) -> tuple[Singles, float]:
    """The mean rate above rest or the rectified wave, at 1 kHz, and the time of its first value."""
    rms, origin = survey(sound)
    gain = presentation_gain(rms, level, calibration)
    if not cochlea:
        return rectified(sound, origin, sound.samples, gain), origin / RATE
    ear = Cochlea(RATE, n_channels, gain=gain)
    return ear.listen(sound, origin, sound.samples + RECOVERY, rate=False, summed=True).summed, origin / RATE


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
    drive, start = envelope(
        sound, cochlea=cochlea, n_channels=n_channels, level=level, calibration=calibration
    )
    return smooth_envelope(drive, widths, start, (0, sound.duration))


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
    options = {"cochlea": cochlea, "n_channels": n_channels, "level": level, "calibration": calibration}
    return sound_events(Sound.of(x, fs), widths, **options)


def sound_events(sound: Sound, widths: ArrayLike = WIDTHS, **options: Any) -> Prominence:
    """`prominence` for a `Sound`, which may be too long to hold in memory."""
    drive, start = envelope(sound, **options)
    return find_events(drive, widths, start)
