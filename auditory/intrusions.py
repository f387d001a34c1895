"""Find the beeps, claps and knocks in a sound, so that they do not count towards the level of its speech.

The power over time is cut into hills, each a peak and its slopes down to a tenth of it. A syllable's hill is
rounded and long. A beep's is flat, and a knock's or a clap's is highest at its very start. The few hills
that look so are then listened to, since a vowel can have any shape.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.compiled import kernel, pasted, step, summing_kernel
from ..runtime.types import Floats, Singles
from .sound import RATE, Sound
from .tones import FRAME, is_sinusoid, is_tone, lasting

HOP, HOPS = 64, 8
"""Power is measured over 32 ms, every 4 ms. Lengths below are counted in these hops."""

Hops = NDArray[np.bool_]

_ROUNDED, _FLAT, _STRUCK, _SUDDEN, _SWITCHED, _TONE, _NOISE = range(7)
_SHORTEST_VOWEL = 16
_BRIEF = 30  # a hill this short is no stressed syllable
_APART = 50  # a burst lies nearer than this to its vowel
_LONGEST_SLOPE = 500
_FAINTEST = 1e-6  # of the highest power: no hill is lower
_BINS = 2048
_SHORTEST, _LONGEST = RATE // 500, RATE // 60  # a voice's periods, in samples
_SMOOTH = np.full(65, 1 / 65)  # over 500 Hz
_HARMONIC = 0.032  # the strength of a row of harmonics
_TAPER = np.hanning(1024).astype(np.float32)


class Powers(NamedTuple):
    """The variance of a sound in windows that end with each hop."""

    slow: Singles  # 32 ms
    fast: Singles  # 16 ms


@step
def _edge(power: Singles, start: int, way: int, low: float, high: float, most: int) -> int:
    """The last hop from `start`, going one way, up to which the power stays within bounds."""
    at = start
    while 0 <= at + way < len(power) and low <= power[at + way] <= high and abs(at - start) < most:
        at += way
    return at


@step
def _highest(power: Singles, start: int, stop: int) -> int:
    """The hop of the most power between two others. This compiles far sooner than `argmax`."""
    top = start
    for at in range(start, min(stop, len(power))):
        top = at if power[at] > power[top] else top
    return top


@pasted
def _shape(fast: Singles, first: int, last: int, is_flat: bool) -> int:
    top = _highest(fast, max(first - 1, 0), last + 1)
    high = fast[top]
    left, right = (
        _edge(fast, top, -1, 0.8 * high, np.float64(high), len(fast)),
        _edge(fast, top, 1, 0.8 * high, np.float64(high), len(fast)),
    )
    if left >= 6 and left + 2 <= right < len(fast) - 6 and max(fast[left - 6], fast[right + 6]) < 0.02 * high:
        return _SWITCHED  # on and off faster than a mouth can move
    if is_flat:
        return _FLAT
    half = _edge(fast, top, 1, 0.5 * high, np.inf, _LONGEST_SLOPE) - top
    tenth = _edge(fast, top, 1, 0.1 * high, np.inf, _LONGEST_SLOPE) - top
    later = min(top + 8, len(fast) - 1)
    before, after = fast[max(top - 6, 0)] / high, fast[_highest(fast, later, later + 4)] / high
    if (top >= 6 and before >= 0.1) or half > 2 + 0.45 * tenth:
        return _ROUNDED
    return _SUDDEN if before * after < 1e-3 else _STRUCK


@kernel
def _hills(slow: Singles, fast: Singles, highest: float) -> NDArray[np.int64]:
    """The first hop, peak, last hop and shape of each hill."""
    found, count = np.empty((len(slow) // HOPS + 1, 4), np.int64), 0
    faintest, peak, plateau = _FAINTEST * highest, 0, 0
    while (peak := peak + 1) < len(slow) - 1 and count < len(found):
        top = slow[peak]
        if top <= faintest or top < slow[peak - 1] or top <= slow[peak + 1]:
            continue
        # A flat top may ripple, so its slopes are taken from its ends.
        left, right = peak, peak
        if peak > plateau:
            left = _edge(slow, peak, -1, 0.87 * top, 1.15 * top, len(slow))
            plateau = right = _edge(slow, peak, 1, 0.87 * top, 1.15 * top, len(slow))
        first = _edge(slow, left, -1, 0.1 * top, 1.15 * top, _LONGEST_SLOPE)
        last = _edge(slow, right, 1, 0.1 * top, 1.15 * top, _LONGEST_SLOPE)
        width = right - left
        is_flat = width >= 12 and max(left - first, last - right) <= HOPS + 1 + width // 12
        if not is_flat:
            first = _edge(slow, peak, -1, 0.1 * top, np.float64(top), _LONGEST_SLOPE)
            last = _edge(slow, peak, 1, 0.1 * top, np.float64(top), _LONGEST_SLOPE)
        if slow[max(first - 1, 0)] > top or slow[min(last + 1, len(slow) - 1)] > top:
            continue  # the shoulder of a higher hill
        found[count, 0], found[count, 1], found[count, 2] = first, peak, last
        found[count, 3] = _shape(fast, first, last, is_flat)
        count, peak = count + 1, last
    return found[:count]


@kernel
def _foot(slow: Singles, start: int, way: int) -> int:
    """Where a slope stops falling. An echo may ripple on the way."""
    foot = at = start
    while 0 <= at + way < len(slow) and abs(at - foot) < 3 * HOPS and slow[at + way] < 4 * slow[foot]:
        at += way
        foot = at if slow[at] < 0.9 * slow[foot] else foot
    return foot


def _cover(slow: Singles, hills: NDArray[np.int64]) -> Hops:
    """The hops of these hills, down to their feet."""
    covered = np.zeros(len(slow), np.bool_)
    for first, _, last, _ in hills.tolist():
        covered[_foot(slow, first, -1) : _foot(slow, min(last, len(slow) - 1), 1) + 1] = True
    return covered


@pasted
def _gaps(slow: Singles, hills: NDArray[np.int64], faintest: float) -> Floats:
    """The hops between each hill and the nearest vowel: a rounded hill that is higher than `faintest`."""
    gaps, end, start = np.empty(len(hills)), -np.inf, np.inf
    for hill in range(len(hills)):
        gaps[hill] = hills[hill, 0] - end
        end = hills[hill, 2] if hills[hill, 3] == _ROUNDED and slow[hills[hill, 1]] > faintest else end
    for hill in range(len(hills) - 1, -1, -1):
        gaps[hill] = min(gaps[hill], start - hills[hill, 2])
        start = hills[hill, 0] if hills[hill, 3] == _ROUNDED and slow[hills[hill, 1]] > faintest else start
    return gaps


@kernel
def _is_alone(slow: Singles, hills: NDArray[np.int64], highest: float) -> bool:
    """Whether all hills but one are too brief for a voice and too faint to count, as around a word."""
    rivals = 0
    for first, peak, last, _ in hills:
        rivals += last - first > _SHORTEST_VOWEL or slow[peak] > 0.05 * highest
    return bool(rivals < 2)


@kernel
def _suspects(slow: Singles, hills: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which hills are not shaped like speech. None is, unless another could be a syllable."""
    suspect, speech, vowel = np.zeros(len(hills), np.bool_), 0.0, 0.0
    for first, peak, last, shape in hills:
        if shape == _ROUNDED:
            vowel = max(vowel, slow[peak])
            speech = max(speech, slow[peak] if last - first > _BRIEF else 0.0)
    if not vowel:
        return suspect
    speech = speech or vowel
    loudest = vowel if vowel < 10 * speech else speech
    gaps = _gaps(slow, hills, float(0.03 * speech))
    for hill, (first, peak, last, shape) in enumerate(hills):
        height, gap = slow[peak] / loudest, gaps[hill]
        if shape == _ROUNDED:
            suspect[hill] = last - first <= _BRIEF and slow[peak] > 10 * speech
        elif shape == _NOISE:  # or else it is a fricative
            suspect[hill] = height > (16 if gap < _APART or first < HOPS else 3)
        elif shape in (_STRUCK, _SUDDEN):  # or else it is the burst of a stop
            suspect[hill] = height > (8 if gap < _APART // 3 else 2 if gap < _APART else 0.05)
        else:
            suspect[hill] = True
    return suspect


def _around(sound: Sound, hop: int, size: int) -> Singles:
    """Samples centred on the window that ends with a hop."""
    start = (hop + 1 - HOPS // 2) * HOP - size // 2
    return sound.read(start, start + size)


def _tapered(sound: Sound, hop: int) -> Singles:
    x = _around(sound, hop, len(_TAPER))
    return (x - x.sum() / len(x)) * _TAPER


def _spectrum(sound: Sound, hop: int) -> Singles:
    return np.abs(np.fft.rfft(_tapered(sound, hop), _BINS)) ** 2


@summing_kernel
def _repeats(y: Singles, own: float) -> bool:
    """Whether the autocorrelation of y nears its `own` power at any lag that could be a voice's period."""
    for lag in range(_SHORTEST, _LONGEST):
        later, shared = y[lag:], np.float32(0)
        for n in range(len(later)):
            shared += y[n] * later[n]
        if shared > 0.42 * own:
            return True
    return False


def _is_periodic(sound: Sound, hop: int) -> bool:
    y = _tapered(sound, hop)
    return _repeats(y, float(y @ y))


def _is_voiced(sound: Sound, first: int, peak: int, last: int, places: int = 1) -> bool:
    """Whether a hill is periodic at its peak, or else, as a creaky vowel is, at this many other places."""
    quarters = (first + (last - first) * part // 4 for part in (1, 2, 3))
    return _is_periodic(sound, peak) or sum(_is_periodic(sound, hop) for hop in quarters) >= places


def _is_voice(sound: Sound, hop: int, strength: float) -> bool:
    """Whether it is periodic, unlike a clap, and has a row of harmonics, unlike a knock that rings."""
    if not _is_periodic(sound, hop):
        return False
    spectrum = _spectrum(sound, hop)
    level = spectrum / (np.convolve(spectrum, _SMOOTH, "same") + 1e-4 * spectrum.max())
    peaks = np.sqrt(level[: 3000 * _BINS // RATE])
    comb = np.fft.irfft(peaks - np.convolve(peaks, _SMOOTH, "same"), _BINS)
    return bool(comb[_SHORTEST:_LONGEST].max() > strength)


def _is_tone(sound: Sound, first: int, peak: int, last: int) -> bool:
    if is_sinusoid(_around(sound, peak, min(max(last - first - 4, HOPS), 3 * HOPS) * HOP)):
        return True
    return is_tone(sound.read(first * HOP, max(min(last + 2 - HOPS, first + _LONGEST_SLOPE), first) * HOP))


def _ringing(sound: Sound, first: int, peak: int, last: int) -> tuple[int, int]:
    """The hops for which a tone is most of the sound. In a room it swells, ripples and lingers."""
    reference = _around(sound, peak, FRAME)
    size, start, end = _LONGEST_SLOPE * HOP, (first + 1 - HOPS) * HOP, (last + 1) * HOP
    before = lasting(sound.read(start - size, start + FRAME)[::-1], reference) // HOP
    after = lasting(sound.read(end - FRAME, end + size), reference) // HOP
    return max(first - before, 0), last + after


def _is_intrusion(sound: Sound, first: int, peak: int, last: int, shape: int) -> bool:
    if shape in (_TONE, _SWITCHED) or is_sinusoid(_around(sound, peak, HOP * HOPS)):
        return True
    if shape == _FLAT:  # no mouth holds so still
        inset = min(max(HOPS + 4, (last - first) // 5), (last - first) // 2 - 3)
        early, late = _spectrum(sound, first + inset), _spectrum(sound, last - inset)
        return np.abs(early - late).sum() < 0.05 * (early + late).sum()
    # The resonances of a table can pass for a few harmonics.
    strength = _HARMONIC
    if shape == _SUDDEN:
        strength *= 2.5 if last - first <= _BRIEF else 1.5
    return not any(_is_voice(sound, hop, strength) for hop in (peak, (first + last) // 2))


def _listen_from_the_top(sound: Sound, hills: NDArray[np.int64], highest: NDArray[np.intp]) -> None:
    """Correct the shapes of the hills by their sound, from the highest down to the first that is a vowel."""
    for hill in highest:
        first, peak, last, shape = hills[hill].tolist()
        if shape == _TONE:
            continue
        if _is_tone(sound, first, peak, last):
            first, last = _ringing(sound, first, peak, last)
            hills[(first <= hills[:, 1]) & (hills[:, 1] <= last), 3] = _TONE  # the ripples of its echo
            hills[hill] = first, peak, last, _TONE
        elif shape != _ROUNDED and _is_intrusion(sound, first, peak, last, shape):
            continue
        elif _is_voiced(sound, first, peak, last):
            hills[hill, 3] = _ROUNDED
            return
        else:
            hills[hill, 3] = _NOISE


def _reach(sound: Sound, slow: Singles, edge: int, way: int, speech: float) -> int:
    """The foot of an intrusion's slope, or, if it lies over speech, where it falls to that height."""
    foot = _foot(slow, edge, way)
    low = _edge(slow, edge, way, speech, np.inf, abs(foot - edge))
    beyond = min(max(low + way * (HOPS + 2), 0), len(slow) - 1)
    # A knock that rings on can pass for a voice, but it does not stop falling.
    levels_off = slow[beyond] > 0.1 * slow[low]
    if abs(foot - low) > HOPS and levels_off and _is_voice(sound, beyond, 2 * _HARMONIC):
        return low + way * HOPS // 2
    return foot


def find_intrusions(sound: Sound, powers: Powers, matter: Callable[[Hops], bool]) -> Hops | None:
    """The hops that hold beeps, claps and knocks, if they `matter` or tower over the voice that is left."""
    slow, most = powers.slow, float(powers.slow.max())
    hills = _hills(*powers, most)
    if _is_alone(slow, hills, most):
        return None
    highest = (-slow[hills[:, 1]]).argsort()
    _listen_from_the_top(sound, hills, highest)
    suspect = _suspects(slow, hills)

    def towers() -> bool:
        """In a long recording such a knock hardly moves the level, but it moves what is measured near it."""
        return slow[hills[suspect, 1]].max(initial=0) > 10 * slow[hills[~suspect, 1]].max(initial=0)

    if not suspect.any() or not (towers() or matter(_cover(slow, hills[suspect]))):
        return None
    suspect[suspect] = [_is_intrusion(sound, *hill) for hill in hills[suspect].tolist()]
    left = hills[highest[~suspect[highest]][:5]].tolist()
    if not any(
        last - first > _SHORTEST_VOWEL and _is_voiced(sound, first, at, last, 2)
        for first, at, last, _ in left
    ):
        return None
    hops, speech = np.zeros(len(slow), np.bool_), float(slow[left[0][1]])
    for first, _, last, _ in hills[suspect].tolist():
        last = min(last, len(slow) - 1)
        hops[_reach(sound, slow, first, -1, speech) : _reach(sound, slow, last, 1, speech) + 1] = True
    return hops if towers() or matter(hops) else None
