"""Find claps, knocks and coughs among the highest peaks of a sound's power.

A clap or knock is highest at its very start, and then dies away. A cough may have any shape, but like them
it has no row of harmonics. Stop bursts and fricatives are the same, only fainter, so the less a peak looks
struck and the more it sounds like a voice, the further it must stand over the speech.
"""

import numpy as np

from ..runtime.compiled import kernel, summing_kernel
from ..runtime.types import Singles
from .sound import RATE, Sound
from .windows import (
    HOP,
    HOPS,
    MOST_DOUBT,
    TOKEN,
    TOKEN_DOUBT,
    TOKEN_HEIGHT,
    VOWEL,
    WINDOW,
    Intrusion,
    around,
    highest,
)

_SIZE = 1024  # samples that are listened to
_TAPER = np.hanning(_SIZE).astype(np.float32)
_LEAD = (_SIZE - WINDOW) // 2
_BINS = 2048
_SHORTEST, _LONGEST = RATE // 500, RATE // 60  # a voice's periods, in samples
_SMOOTH = np.full(65, 1 / 65, np.float32)  # over 500 Hz
_NO_HARMONICS, _HARMONICS = 0.025, 0.05  # the strength of their row in a knock, and in most vowels at least
_THUD = (2 * np.pi * 150 / RATE) ** 2  # the power of the slope of a sinusoid at 150 Hz, over its own
_LEAST = 0.003  # no share of a peak counts as smaller


@summing_kernel
def _listen(x: Singles, start: int) -> tuple[bool, bool]:
    """Whether the samples from `start` repeat with a voice's period, and whether they are low as a thud."""
    y, first, last = np.empty(_SIZE, np.float32), max(-start, 0), min(len(x) - start, _SIZE)
    part, own, slope = x[start + first : start + last], np.float32(0), np.float32(0)
    total = np.float32(0)
    for n in range(_SIZE):
        y[n] = 0
    for n in range(len(part)):
        total += part[n]
    inside, taper, mean = y[first:], _TAPER[first:], total / np.float32(len(part))
    for n in range(len(part)):
        inside[n] = (part[n] - mean) * taper[n]
    for n in range(_SIZE - 1):
        own, slope = own + y[n] * y[n], slope + (y[n + 1] - y[n]) ** 2
    for lag in range(_SHORTEST, _LONGEST):
        later, shared = y[lag:], np.float32(0)
        for n in range(len(later)):
            shared += y[n] * later[n]
        if shared > 0.42 * own:
            return True, bool(slope < _THUD * own)
    return False, bool(slope < _THUD * own)


def is_periodic(sound: Sound, hop: int) -> bool:
    """Whether the sound around a hop repeats as a voice does."""
    return _listen(around(sound, hop, _SIZE), 0)[0]


def _harmonics(sound: Sound, hop: int) -> float:
    """The strength of a row of harmonics."""
    x = around(sound, hop, _SIZE)
    spectrum = np.abs(np.fft.rfft((x - x.mean()) * _TAPER, _BINS)) ** 2 + 1e-30
    low = spectrum[: 3000 * _BINS // RATE]
    peaks = np.sqrt(low / (np.convolve(low, _SMOOTH, "same") + 1e-4 * spectrum.max()))
    return float(np.fft.irfft(peaks - np.convolve(peaks, _SMOOTH, "same"), _BINS)[_SHORTEST:_LONGEST].max())


def is_voice(sound: Sound, hop: int) -> bool:
    """Whether it is periodic, unlike a clap, and has a row of harmonics, unlike a knock that rings."""
    return is_periodic(sound, hop) and _harmonics(sound, hop) > _HARMONICS


@kernel
def _shape(x: Singles, start: int, fast: Singles, peak: int) -> tuple[int, float, float, float]:
    """The top of a peak whose window is in x from `start`, and the shares of it at three other times.

    They are 24 ms before the top, 40 ms or more after it, and 6 ms or more before its first high sample.
    """
    top = highest(fast, peak - HOPS // 2, peak + 1)
    after = max(fast[highest(fast, top + 10, top + 16)] / fast[top], _LEAST)
    if top + 12 >= len(fast) - HOPS:  # any sound may end with the recording
        after = max(after, 0.5)
    if top < HOPS + 2:  # any sound may start with the recording
        return top, 0.3, after, 0.3
    onset = early = max(start + (top - peak - 10) * HOP, 0)
    high = abs(x[highest(x, early, early + 20 * HOP)])
    while abs(x[onset]) < 0.6 * high:
        onset += 1
    attack = (x[highest(x, early, onset - 96)] / high) ** 2
    return top, max(fast[top - 6] / fast[top], _LEAST), after, max(attack, _LEAST)


def _doubt(before: float, after: float, attack: float, harmonics: float, periodic: bool) -> float:
    """The form is a logistic regression's, which told synthetic impacts from the peaks of real speech."""
    return 2e9 * attack * before * after**0.6 * harmonics**2.9 * (30 if periodic else 1)


@kernel
def _foot(power: Singles, start: int, way: int, patience: int, fall: float) -> int:
    """Where a slope stops falling by this factor within so many hops. An echo may ripple on the way."""
    foot = at = start
    while 0 <= at + way < len(power) and abs(at - foot) < patience and 0 < power[at + way] < 5 * power[foot]:
        at += way
        foot = at if power[at] < fall * power[foot] else foot
    return foot


def _interrupts(fast: Singles, top: int) -> bool:
    """Whether the power leaps from a held level to this top and is soon nearly back, unlike a syllable's."""
    if len(fast) < TOKEN or not 14 <= top < len(fast) - 20:
        return False
    before, after = fast[top - 9 : top - 4].max(), fast[top + 14 : top + 20].max()
    is_held = 3 * fast[top - 14 : top - 10].max() > before
    return bool(is_held and 7 * max(before, after) < fast[top] and 8 * after > before)


def _may_tower(x: Singles, slow: Singles, peak: int) -> bool:
    """Whether there is other sound than a peak, and no vowel in it comes near the peak's height."""
    others = slow.copy()
    others[_foot(slow, peak, -1, 3 * HOPS, 0.9) : _foot(slow, peak, 1, 3 * HOPS, 0.9) + 1] = 0
    rival = int(others.argmax())
    if 4 * others[rival] < slow[peak]:
        return bool(np.count_nonzero(10 * others > others[rival]) >= VOWEL)
    periodic, low = _listen(x, rival * HOP - _LEAD)
    return not periodic or low or 4 * slow[max(rival - 10, 0)] < slow[rival] > 4 * slow[rival:][:16][-1]


def may_have_impact(x: Singles, slow: Singles, fast: Singles) -> bool:
    """Whether the highest peak of x, which has these powers, looks struck, or may tower and be no voice."""
    if not slow[peak := int(slow.argmax())] > 0:
        return False
    top, before, after, attack = _shape(x, peak * HOP, fast, peak)
    periodic, low = _listen(x, peak * HOP - _LEAD)
    doubt = _doubt(before, after, attack, 1.4 * _NO_HARMONICS, periodic)
    if len(slow) < TOKEN:
        return doubt < TOKEN_DOUBT and slow[peak] > TOKEN_HEIGHT * slow[min(peak + 30, len(slow) - 1)]
    if doubt < MOST_DOUBT or (attack < 0.08 and _interrupts(fast, top)):
        return True
    return (low or not periodic or before < 0.1) and _may_tower(x, slow, peak)


def _reach(sound: Sound, power: Singles, peak: int, way: int) -> int:
    """The foot of a slope, or the place where it levels off because a voice lies under it."""
    foot, at = _foot(power, peak, way, 3 * HOPS, 0.9), peak
    while way * (foot - (at := _foot(power, at, way, HOPS, 0.5))) > HOPS:
        if power[at] < 0.3 * power[peak] and all(is_voice(sound, at + way * n) for n in (HOPS, 12)):
            return at
        at += way * HOPS
    return foot


def impact(sound: Sound, power: Singles, fast: Singles, peak: int) -> Intrusion | None:
    """The clap, knock or cough that makes a peak of the power, or None if that is a vowel."""
    top, before, after, attack = _shape(around(sound, peak, 5 * WINDOW), 2 * WINDOW, fast, peak)
    periodic = is_periodic(sound, peak)
    harmonics = max((_harmonics(sound, peak) + _harmonics(sound, peak + 6)) / 2, _NO_HARMONICS)
    if periodic and before * after > 0.01 and harmonics > 0.9 * _HARMONICS:
        return None
    last = _reach(sound, power, peak, 1) + 1
    if before < 0.1:  # it starts at once, and has ended when the sound is back to what it was
        first = top - 6
        last = peak + 1 + int(np.r_[power[peak + 1 : last] < 1.5 * power[first], True].argmax())
    else:
        first = _reach(sound, power, peak, -1)
    doubt = _doubt(before, after, attack, harmonics, periodic)
    under = 0.0
    if attack < 0.08 and _interrupts(fast, top) and is_voice(sound, top - 12):
        doubt, under = min(doubt, 4), 0.99 * min(power[first], power[last - 1])  # the vowel goes on
    elif doubt > 2 * MOST_DOUBT:  # then its shape says little, and a vowel may be rough at its peak
        loud = first + np.flatnonzero(30 * power[first:last] > power[peak])
        if any(is_periodic(sound, hop) for hop in loud[len(loud) * np.arange(1, 6) // 6].tolist()):
            doubt = np.inf
    return Intrusion(slice(first, last), np.full(last - first, under, np.float32), power[peak], doubt)
