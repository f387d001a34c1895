"""Take from a recording what other recordings lack: its upper band, its context, its silent ends."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import soxr

from ..auditory.level import survey
from ..auditory.sound import RATE, Clip, Readable, Sound, padded
from ..runtime.types import Singles
from .settings import FeatureSettings, band_and_rate

_REACH = 0.1  # seconds that the filter and the resampler look to either side, with room to spare
_TRANSITION = 150.0  # hertz from where the filter passes all to where it passes nothing
_KAISER, _CYCLES = 10.0, 6.5  # 100 dB of attenuation, from a filter of this many cycles of that width
_QUIET = 10 ** (-25 / 10)  # power this far under a clip's peak is silence
_SMOOTHING = 0.01  # seconds


@lru_cache(maxsize=8)
def _taps(fs: int, low: float | None, high: float | None) -> Singles:
    """A filter with no delay, whose transitions lie inside the band."""
    half = math.ceil(_CYCLES / 2 * fs / _TRANSITION)
    lags = np.arange(-half, half + 1)

    def below(hertz: float) -> np.ndarray:
        return 2 * hertz / fs * np.sinc(2 * hertz / fs * lags)

    taps = below(min(high - _TRANSITION / 2, fs / 2) if high else fs / 2)
    if low:
        taps -= below(low + _TRANSITION / 2)
    return (taps * np.kaiser(len(lags), _KAISER)).astype(np.float32)


def _filtered(x: Singles, taps: Singles) -> Singles:
    from scipy import fft  # slow to import, and few runs narrow the band

    size = fft.next_fast_len(len(x) + len(taps), real=True)
    spectrum = np.asarray(fft.rfft(x, size)) * np.asarray(fft.rfft(taps, size))
    whole = np.asarray(fft.irfft(spectrum, size))
    return whole[len(taps) // 2 :][: len(x)]


class Narrowed:
    """A recording at the sample rate `fs`, with nothing outside a band. It is read in pieces."""

    def __init__(self, recording: Readable, fs: int, low: float | None, high: float | None) -> None:
        self._recording, self.fs, self._band = recording, fs, (low, high)
        self.frames = max(round(recording.frames * fs / recording.fs), 1)

    def read(self, first: int, last: int, /) -> Singles:
        # Start where the two sample grids meet, early enough for the filters to settle.
        own, reach = round(self._recording.fs), round(_REACH * self.fs)
        period = self.fs // math.gcd(self.fs, own)
        start, last = (first - reach) // period * period, min(last, self.frames)
        begin, end = start * own // self.fs, (last + reach) * own // self.fs
        inside = self._recording.read(max(begin, 0), min(end, self._recording.frames))
        x = padded(inside, min(begin, 0), end - max(begin, 0))
        if own != self.fs:
            x = soxr.resample(x, own, self.fs)
        if any(self._band):
            x = _filtered(x, _taps(self.fs, *self._band))
        return padded(x, first - start, last - start)


def narrowed(recording: Readable, settings: FeatureSettings) -> Readable:
    """The recording in the settings' band."""
    high, rate = band_and_rate(settings)
    if high is None and settings.band_low is None and rate in (None, recording.fs):
        return recording
    return Narrowed(recording, round(rate or recording.fs), settings.band_low, high)


def sounding(x: np.ndarray, fs: float) -> tuple[int, int]:
    """The first and last sample of a clip's sound. Silence, a beep or a knock beside it moves neither."""
    found = survey(Sound.reading(Clip(x, fs)))
    return loud_part(x, fs, set(found.intrusions) - set(found.over_speech))


def loud_part(x: np.ndarray, fs: float, left_out: Iterable[tuple[int, int]] = ()) -> tuple[int, int]:
    """From the first to the last sample that is not silence. `left_out` are stretches at 16 kHz."""
    width, power = max(round(_SMOOTHING * fs), 1), np.square(x - np.median(x), dtype=float)
    for first, last in left_out:
        power[max(round(first * fs / RATE), 0) : max(round(last * fs / RATE), 0)] = 0
    sums = np.cumsum(np.pad(power, (width // 2 + 1, width - width // 2 - 1)))
    smooth = (sums[width:] - sums[:-width]) / width
    loud = np.flatnonzero(np.minimum(power, smooth) > _QUIET * smooth.max())
    return (int(loud[0]), int(loud[-1]) + 1) if len(loud) and loud[-1] - loud[0] >= width else (0, len(x))


def excerpt(
    recording: Readable, start: float, end: float, settings: FeatureSettings
) -> tuple[Clip, list[float]]:
    """One token with the settings' margin, or else without its silent ends, and its span in that clip."""
    fs, margin = recording.fs, settings.margin or 0.0
    first = min(max(round((start - margin) * fs), 0), recording.frames - 1)
    x = recording.read(first, min(max(round((end + margin) * fs), first + 1), recording.frames))
    if margin:
        return Clip(x, fs), [max(start - first / fs, 0), min(end - first / fs, len(x) / fs)]
    x = x[slice(*sounding(x, fs))]
    return Clip(x, fs), [0, len(x) / fs]
