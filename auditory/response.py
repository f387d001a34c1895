"""The one interface of every ear: a `Stimulus` goes in, and a `Response` comes out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.catalogue import check_name
from ..runtime.types import Floats, Singles
from .defaults import N_CHANNELS
from .kernels import TICK
from .sound import RATE, Sound

TICK_RATE = RATE // TICK
FRAME_RATE = 200
LOW, HIGH = 60.0, 7000.0
"""The lowest and highest centre frequency."""
LOUDNESS = 0.3
"""Stevens's exponent from energy to loudness."""


@dataclass(frozen=True)
class Stimulus:
    """A stretch of sound as it is presented to an ear.

    Attributes
    ----------
    sound : Sound
        At 16 kHz. A long one can be read in blocks.
    first, last : int
        The samples to hear. Frames and ticks count from `first`.
    gain : float
        The factor from samples to model units, in which RMS 1 is 30 dB SPL.
    n_channels : int
    fibre : {"high", "medium"}
        For an ear that has nerve fibres.
    with_bands : bool
        False if only the summed envelope is wanted.

    Examples
    --------
    >>> stimulus = Stimulus(Sound.of(np.ones(1600), 16000), 0, 1600, gain=2.0)
    >>> stimulus.frames, float(stimulus.samples[0])
    (20, 2.0)
    """

    sound: Sound
    first: int
    last: int
    gain: float
    n_channels: int = N_CHANNELS
    fibre: str = "high"
    with_bands: bool = True

    @property
    def frames(self) -> int:
        """The 5 ms frames that cover the stretch."""
        return -((self.first - self.last) * FRAME_RATE // RATE)

    @property
    def samples(self) -> Singles:
        """The stretch in model units, filled out to whole frames."""
        return self.sound.read(self.first, self.first + self.frames * RATE // FRAME_RATE) * np.float32(
            self.gain
        )


class Response(NamedTuple):
    """What an ear made of a stimulus. Without bands, `power` and `rate` are empty.

    Attributes
    ----------
    centres : ndarray of shape (channels,)
        Rising, in hertz.
    power : ndarray of shape (frames, channels)
        The mean square of each band signal in model units, 200 frames a second.
    rate : ndarray of shape (frames, channels)
        The nerve's firing rate, or what stands for it.
    summed : ndarray of shape (ticks,)
        The envelope of the primal sketch, 1,000 ticks a second and 0 at rest. It may run on past the sound.

    Examples
    --------
    >>> Response.of_power([500, 1000], np.ones((20, 2))).summed.shape
    (100,)
    """

    centres: Floats
    power: Singles
    rate: Singles
    summed: Singles

    @classmethod
    def of_power(cls, centres: ArrayLike, power: ArrayLike) -> Self:
        """The response of an ear without hair cells: the rate is loudness, and the envelope its mean."""
        bands = np.asarray(power, np.float32)
        rate, hop = bands**LOUDNESS, TICK_RATE // FRAME_RATE
        summed = np.interp(
            np.arange(len(bands) * hop), (np.arange(len(bands)) + 0.5) * hop, rate.mean(axis=1)
        )
        return cls(np.asarray(centres, float), bands, rate, summed.astype(np.float32))


@dataclass(frozen=True)
class Ear:
    """An ear as feature sets know it. `SET@NAME` puts a set on a built-in one, and `FeatureSet.on` on any.

    Attributes
    ----------
    name : str
    description : str
        A phrase for the methods paragraph.
    listen : callable
        From a `Stimulus` to a `Response`.
    version : int, optional
        It goes up whenever the response changes. Without one, nothing that the ear hears is cached.
    has_bands : bool
        False if the response is only an envelope.

    Examples
    --------
    >>> def listen(stimulus):
    ...     power = (stimulus.samples.reshape(stimulus.frames, -1) ** 2).mean(axis=1, keepdims=True)
    ...     return Response.of_power([1000], power)
    >>> ear = Ear("broad", "one broad band", listen, has_bands=False)
    >>> ear.hear(Stimulus(Sound.of(np.ones(1600), 16000), 0, 1600, 1.0, with_bands=False)).summed.shape
    (100,)
    """

    name: str
    description: str
    listen: Callable[[Stimulus], Response]
    version: int | None = None
    has_bands: bool = True

    def __post_init__(self) -> None:
        check_name(self.name)

    def hear(self, stimulus: Stimulus) -> Response:
        """The response, in the types that the kernels take. `ValueError` says if its shapes are wrong."""
        centres, *tracks = self.listen(stimulus)
        power, rate, summed = (np.asarray(track, np.float32) for track in tracks)
        shape = stimulus.frames, len(centres)
        if (
            summed.ndim != 1
            or not len(summed)
            or (stimulus.with_bands and not power.shape == rate.shape == shape)
        ):
            raise ValueError(
                f"the ear {self.name!r} must give power and rate of shape {shape} and an envelope, not "
                f"{power.shape}, {rate.shape} and {summed.shape}"
            )
        return Response(np.asarray(centres, float), power, rate, summed)
