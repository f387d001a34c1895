"""The cochlea: filterbank and hair cells fused into one streaming pass."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from ..runtime.lanes import LANES, aligned
from ..runtime.types import Floats, Singles
from .defaults import LEVEL, N_CHANNELS
from .filterbank import centre_frequencies, design_filters, filter_tables
from .haircell import find_fibre
from .kernels import TICK, run_cochlea, workspace
from .level import presentation_gain, survey
from .pictures import Drawable
from .response import FRAME_RATE, HIGH, LOW, TICK_RATE, Response
from .sound import RATE, Sound, check_rate
from .validation import NOT_FINITE, positive, waveform, within

NOMINAL_GAIN = 3500.0
"""Presents speech at the usual recording level, 26 dB under full scale, at 75 dB SPL."""


def _single(poles: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """The poles of second-order sections with float32 coefficients, which define the features' values."""
    real, squared = (each.astype(np.float32).astype(float) for each in (np.real(poles), np.abs(poles) ** 2))
    return np.asarray(real + 1j * np.sqrt(squared - real**2), np.complex128)


@lru_cache(maxsize=32)
def _layout(
    n_channels: int, low: float, high: float, fibre: str, hop: int
) -> tuple[Floats, Singles, Singles]:
    """The centres, and the design and resting state that `run_cochlea` takes."""
    within(n_channels, "n_channels", 1, 1024)
    within(low, "low", 20, high)
    within(high, "high", low, 0.475 * RATE)
    cell, centres = find_fibre(fibre), centre_frequencies(n_channels, low, high)
    channel = np.arange(-(-n_channels // LANES) * LANES)  # spare lanes repeat the last channel
    poles, gains = design_filters(centres[np.minimum(channel, n_channels - 1)], RATE)
    tables = filter_tables(_single(poles), gains)
    spikes = np.full(len(channel), cell.spikes(RATE) / TICK)
    rows = [
        *tables.reshape(len(channel), -1).T,
        spikes / hop,
        spikes * (channel < n_channels) / (n_channels * TICK),
        *(np.full(len(channel), each) for each in (cell.empty(RATE), *cell.constants(RATE))),
    ]
    design = aligned(len(rows) * len(channel)).reshape(-1, len(rows), LANES)
    design[:] = np.reshape(rows, (len(rows), -1, LANES)).swapaxes(0, 1)
    rest = np.zeros((len(design), 12, LANES), np.float32)
    q, c, w = cell.rest(RATE)
    rest[:, 8:] = np.array([q, c, w, c * sum(range(TICK))])[:, None]
    centres.flags.writeable = False
    return centres, design, rest


class Cochlea:
    """A streaming cochlea at a fixed gain. The result is the same for any block size.

    Parameters
    ----------
    fs : float
        The sample rate of the blocks.
    n_channels, low, high : int, float, float
        The number of channels, and the lowest and highest centre frequency (20 to 7,600 Hz).
    fibre : {"high", "medium"}
    gain : float
        The factor from samples to model units, in which RMS 1 is 30 dB SPL.
    frame_rate : int
        Frames a second; a divisor of 1,000. A frame holds the mean rate over its span.

    Examples
    --------
    >>> ear = Cochlea(16000, n_channels=8)
    >>> ear.process(np.zeros(200)).shape, ear.process(np.zeros(40)).shape
    ((8, 2), (8, 1))
    """

    def __init__(
        self,
        fs: float = RATE,
        n_channels: int = N_CHANNELS,
        *,
        low: float = LOW,
        high: float = HIGH,
        fibre: str = "high",
        gain: float = NOMINAL_GAIN,
        frame_rate: int = FRAME_RATE,
    ) -> None:
        check_rate(fs)
        if TICK_RATE % positive(frame_rate, "frame_rate"):
            raise ValueError(f"frame_rate must divide {TICK_RATE}, and {frame_rate} does not")
        self.gain, self.frame_rate = positive(gain, "gain"), frame_rate
        self._hop = int(TICK_RATE // frame_rate)
        self.centres, self._design, rest = _layout(n_channels, low, high, fibre, self._hop)
        self._resting_rate = find_fibre(fibre).resting_rate
        self._state = rest.copy()
        self._resampler = None if fs == RATE else soxr.ResampleStream(fs, RATE, 1)
        self._waiting = np.zeros(0, np.float32)

    def process(self, block: ArrayLike, *, last: bool = False) -> Singles:
        """Take the next samples, and return the frames they complete: spikes/s, (channels, frames).

        With `last`, the resampler is drained and the final frame is completed with silence.
        """
        x = np.ascontiguousarray(waveform(block) if np.size(block) else (), np.float32)
        if not np.isfinite(x).all():
            raise ValueError(NOT_FINITE)
        if self._resampler:
            x = self._resampler.resample_chunk(x, last=last)
        if len(self._waiting):
            x = np.concatenate([self._waiting, x])
        size = self._hop * TICK
        frames = -(-len(x) // size) if last else len(x) // size
        self._waiting = x[frames * size :].copy()
        return self.listen(Sound(x, len(x)), 0, frames * size).rate.T

    def listen(
        self,
        sound: Sound,
        first: int,
        last: int,
        *,
        rate: bool = True,
        power: bool = False,
        summed: bool = False,
        efferent: Singles | None = None,
    ) -> Response:
        """Run on from the present state over samples `first` to `last`, rounded up to whole frames.

        `efferent`, of shape (frames, channels), is a positive gain ahead of the hair cells. With neither
        `rate` nor `summed` the hair cells hear nothing, which saves a third of the time.
        """
        size = self._hop * TICK
        frames, groups = -((first - last) // size), len(self._design)
        rates = np.empty((frames * rate, groups, LANES), np.float32)
        powers = np.empty((frames * power, groups, LANES), np.float32)
        sums = np.empty(frames * self._hop * summed, np.float32)
        gains = np.ones((0 if efferent is None else frames, groups * LANES), np.float32)
        if efferent is not None:
            gains[:, : len(self.centres)] = efferent
        done, (scaled, scratch) = 0, workspace(self._hop)
        for block in sound.blocks(first, first + frames * size):
            tracks = gains[done:], rates[done:], powers[done:], sums[done * self._hop :]
            run_cochlea(block, self.gain, self._design, self._state, self._hop, scaled, scratch, *tracks)
            done += len(block) // size
        sums -= self._resting_rate
        shape, channels = (-1, groups * LANES), np.s_[:, : len(self.centres)]
        return Response(self.centres, powers.reshape(shape)[channels], rates.reshape(shape)[channels], sums)


@dataclass(frozen=True, eq=False)
class Cochleagram(Drawable):
    """The nerve's firing rate by place and time.

    Attributes
    ----------
    rate : ndarray of shape (channels, frames)
        Spikes/s.
    times : ndarray of shape (frames,)
        The middle of each frame.
    centres : ndarray of shape (channels,)
        Rising, in hertz.
    gain : float
        The factor from samples to model units that was used.

    Examples
    --------
    >>> nerve = cochleagram(np.sin(2 * np.pi * 1000 * np.arange(8000) / 16000), 16000)
    >>> float(nerve.centres[nerve.rate.mean(axis=1).argmax()].round(-3))
    1000.0
    """

    rate: Singles
    times: Floats
    centres: Floats
    gain: float

    def panels(self) -> dict[str, object]:
        return {"cochleagram": (self.times, self.centres, self.rate)}


def cochleagram(
    x: ArrayLike,
    fs: float,
    n_channels: int = N_CHANNELS,
    *,
    low: float = LOW,
    high: float = HIGH,
    fibre: str = "high",
    frame_rate: int = FRAME_RATE,
    level: float = LEVEL,
    calibration: float | None = None,
) -> Cochleagram:
    """The response of the auditory nerve to a waveform of any rate and gain.

    Parameters
    ----------
    x : array of shape (samples,)
    fs : float
        The sample rate.
    n_channels, low, high, fibre, frame_rate
        As for `Cochlea`.
    level : float
        The level in dB SPL at which the active speech is presented.
    calibration : float, optional
        The level in dB SPL of a signal with RMS 1. If given, the true level is kept instead.

    Returns
    -------
    Cochleagram

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 1000 * np.arange(44100) / 44100)
    >>> cochleagram(tone, 44100).rate.shape
    (32, 200)
    """
    sound = Sound.of(x, fs)
    gain = presentation_gain(survey(sound).rms, level, calibration)
    ear = Cochlea(RATE, n_channels, low=low, high=high, fibre=fibre, gain=gain, frame_rate=frame_rate)
    rate = ear.listen(sound, 0, sound.samples).rate
    return Cochleagram(rate.T, (np.arange(len(rate)) + 0.5) / frame_rate, ear.centres, gain)
