"""The gammatone and Meddis chain, with efferent feedback that adapts each channel to its noise floor.

The ear listens twice. The first pass finds each channel's floor. In the second, a gain between filter and
hair cell falls where the channel holds little more than that floor, so the nerve rests in steady noise and
answers to what stands out of it.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from ...runtime.compiled import kernel
from ...runtime.types import Singles
from ..cochlea import Cochlea
from ..filterbank import erb_place
from ..response import FRAME_RATE, HIGH, LOW, Ear, Response, Stimulus
from ..sound import RATE
from .meddis import RECOVERY

_HOP = RATE // FRAME_RATE
_SECTION = 40 * FRAME_RATE  # the most frames that share a floor, and that are held at a time
_WINDOW = np.exp(-0.5 * (np.arange(-5, 6) / 2) ** 2, dtype=np.float32)  # a standard deviation of 10 ms
_WINDOW /= _WINDOW.sum()
_SPREAD = 1.5  # the same across channels, in steps of about one ERB
_QUIETEST = 0.1  # the floor is this quantile of a channel's smoothed power
# In a clip with no pause the quietest frames are speech. So a floor is believed only as far as it lies under
# this share of the loud frames' power, and in less than these seconds the share is lower in proportion.
_HIGHEST_FLOOR, _LONG_ENOUGH = 0.4, 1.2
_LEAST_GAIN = 0.02


def gaussian_means(places: np.ndarray, middles: np.ndarray, spread: float) -> Singles:
    """The matrix (places, middles) that takes a weighted mean of the values around each middle."""
    weights = np.exp(-np.minimum(0.5 * ((places[:, None] - middles) / spread) ** 2, 30))
    return (weights / weights.sum(axis=0)).astype(np.float32)


@lru_cache(maxsize=8)
def across_channels(centres: bytes, spread: float) -> Singles:
    """A matrix that smooths a frame along the cochlea, by a Gaussian of `spread` steps of about one ERB."""
    place = 31 * erb_place(np.frombuffer(centres), LOW, HIGH)
    return gaussian_means(place, place, spread)


@kernel
def _over_time(power: Singles, window: Singles, smooth: Singles) -> None:
    for frame in range(len(power)):
        for k in range(len(window)):
            source = power[min(max(frame + k - len(window) // 2, 0), len(power) - 1)]
            for channel in range(len(source)):
                smooth[frame, channel] += window[k] * source[channel]


def noise_floor(smooth: Singles) -> Singles:
    """Each channel's floor, from its smoothed power (frames, channels). It is 0 if there is no pause."""
    total = smooth.sum(axis=1, dtype=float) + 1e-20
    ordered = np.ascontiguousarray(smooth.T)
    ordered.partition(rank := int(_QUIETEST * len(smooth)), axis=1)
    floor, loud = ordered[:, rank], total @ total / total.sum()
    highest = _HIGHEST_FLOOR * min(len(smooth) / FRAME_RATE / _LONG_ENOUGH, 1) * loud
    return floor / np.float32(1 + (floor.sum() / highest) ** 4)


def listen(stimulus: Stimulus) -> Response:
    scout, cochlea = (
        Cochlea(RATE, stimulus.n_channels, fibre=stimulus.fibre, gain=stimulus.gain) for _ in range(2)
    )
    blur, sound, bands = (
        across_channels(cochlea.centres.tobytes(), _SPREAD),
        stimulus.sound,
        stimulus.with_bands,
    )
    sections = -(-stimulus.frames // _SECTION)
    edges = [stimulus.first + stimulus.frames * n // sections * _HOP for n in range(sections + 1)]
    powers, rates, sums = [], [], []
    for first, last in pairwise(edges):
        power = np.ascontiguousarray(scout.listen(sound, first, last, rate=False, power=True).power)
        _over_time(power, _WINDOW, smooth := np.zeros_like(power))
        smooth = smooth @ blur
        floor = noise_floor(smooth[max(-first // _HOP, 0) :])  # the silence before the sound is no pause
        gain = np.maximum(1 - floor / (smooth + 1e-20), _LEAST_GAIN)  # Wiener's, on the amplitude
        efferent = np.ones((len(gain) + RECOVERY // _HOP * (last == edges[-1]), len(floor)), np.float32)
        efferent[: len(gain)] = gain
        heard = cochlea.listen(
            sound, first, first + len(efferent) * _HOP, rate=bands, summed=True, efferent=efferent
        )
        powers.append(power * gain**2 if bands else heard.power)
        rates.append(heard.rate[: len(gain)])
        sums.append(heard.summed)
    return Response(cochlea.centres, *map(np.concatenate, (powers, rates, sums)))


EAR = Ear(
    "adaptive",
    "a gammatone filterbank with Meddis hair cells, and efferent gains that follow the noise floor",
    listen,
    version=1,
)
