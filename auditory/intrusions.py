"""Decide which beeps, claps and knocks a sound has, and what power of speech they leave.

Each candidate comes with a doubt. The higher that is, the further it must stand over the speech that is left
without it, and the more of that speech there must be. In a single word the candidate may be the word itself.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..runtime.types import Floats, Singles
from .impacts import impact, is_periodic, is_voice
from .sound import Sound
from .tones import UNSTEADY, tone
from .windows import (
    GAP,
    HOPS,
    MOST_DOUBT,
    TOKEN,
    TOKEN_DOUBT,
    TOKEN_HEIGHT,
    TOWERING,
    UTTERANCE,
    VOWEL,
    Intrusion,
)

_FAINTEST = 10 ** (-48 / 10)  # of the highest power: nothing fainter is taken for the speech
_WHISPER = 40  # the hops that a whispered word has within 10 dB of its peak, and a puff of breath has not
_APART = 4  # no sound that stands apart and has no voice is this many times as high as all the vowels
_NEAR = 50  # hops
_PATIENCE = 8  # so many doubtful peaks in a row are speech


def without(power: Singles, intrusions: list[Intrusion]) -> Singles:
    """The power that these leave."""
    left = power.copy()
    for each in intrusions:
        left[each.hops] = np.minimum(left[each.hops], each.left)
    return left


def _apart(power: Singles, left: Singles) -> Singles:
    """The power of the hops that no intrusion touches."""
    return np.where(left < power, 0, power)


def _tones(sound: Sound, slow: Singles, places: dict[int, bool]) -> list[Intrusion]:
    """Those that no voice could make."""
    found, unheard = [], slow > _FAINTEST * slow.max()
    for hop in sorted(filter(places.get, places), key=slow.item, reverse=True):
        if not unheard[hop]:
            continue
        if (each := tone(sound, slow, hop, is_sure=True)) is None:
            unheard[max(hop - UTTERANCE, 0) : hop + UTTERANCE] = False
            continue
        unheard[each.hops] &= each.left > 0.5 * slow[each.hops]
        if not each.doubt:
            found.append(each)
    # With speech elsewhere, what a tone leaves of a pause is only its echo.
    speech = _apart(slow, without(slow, found)).max()
    for each in found:
        beside = max(slow[max(each.hops.start - 1, 0)], slow[min(each.hops.stop, len(slow) - 1)])
        if beside < 0.01 * speech and each.left.max() < 50 * speech:
            each.left[:] = 0
    return found


def _peaks(sound: Sound, power: Singles, fast: Singles, places: dict[int, bool]) -> Iterator[Intrusion]:
    """The highest peaks of a power, down to the first vowel. Each is taken out of the power."""
    doubtful, high, least = 0, power.max(), 0.25  # what may be a vowel needs a rap of its height to clear it
    while doubtful < _PATIENCE and power[peak := int(power.argmax())] > least * high:
        each = impact(sound, power, fast, peak)
        near = [hop for hop in places if abs(hop - peak) < _NEAR and 10 * power[hop] > power[peak]]
        if near and (each is None or each.doubt > UNSTEADY):
            ringing = tone(sound, power, min(near, key=lambda hop: abs(hop - peak)), is_sure=False)
            each = ringing if ringing and ringing.hops.start <= peak < ringing.hops.stop else each
        if each is None:
            return
        yield each
        least = least if np.isinf(each.doubt) else _FAINTEST
        power[each.hops], doubtful = 0, doubtful + 1 if each.doubt > MOST_DOUBT else 0


def _doubts(peaks: list[Intrusion]) -> Floats:
    """Their doubts, where an echo is as sure as its source, and a rap as the surest of its series."""
    rows = [(each.doubt, each.height, each.hops.start, each.hops.stop) for each in peaks]
    doubts, heights, starts, stops = np.reshape(rows, (-1, 4)).T
    gaps, ratios = starts[:, None] - stops, heights[:, None] / heights  # of each row's to each column's
    is_echo = (np.abs(gaps) <= HOPS) & (ratios < 1)
    shared = is_echo | (np.maximum(gaps, gaps.T) < _NEAR) & (np.maximum(ratios, ratios.T) < 4)
    for _ in range(3):
        doubts = np.where(shared, doubts, np.inf).min(axis=1, initial=np.inf)
    return doubts


def _loud(power: Singles, top: float) -> tuple[NDArray[np.intp], list[int]]:
    """The hops within 10 dB of `top`, and five of the higher ones among them."""
    loud = np.flatnonzero(10 * power > top)
    higher = np.sort(loud[power[loud].argsort()[len(loud) // 3 :]])
    return loud, higher[len(higher) * np.arange(1, 10, 2) // 10].tolist() if len(loud) else []


def _is_believed(sound: Sound, slow: Singles, tones: list[Intrusion], peaks: list[Intrusion]) -> bool:
    """Whether these leave speech, and each peak stands far enough over it."""
    left = without(slow, tones + peaks)
    left[:HOPS] = left[-HOPS:] = 0  # an offset makes a step at each end
    top = left.max() if peaks else np.sort(left)[-VOWEL:][0]  # a click may outlast a tone, and is no speech
    if top <= _FAINTEST * slow.max():
        return False
    doubts, heights = _doubts(peaks), np.array([each.height / top for each in peaks])
    if len(slow) < TOKEN and (slow.max() < TOKEN_HEIGHT * left.max() or np.any(doubts > TOKEN_DOUBT)):
        return False
    if np.any(np.isinf(doubts) | (heights <= np.minimum(doubts, _APART))):
        return False
    apart = _apart(slow, left)
    background = apart[apart > 1e-9 * slow.max()]  # digital silence is no background
    if len(background) and np.mean(20 * background < top) < 0.1:
        return False
    loud, vowels = _loud(apart, top)
    if np.all(np.minimum(heights, MOST_DOUBT) > doubts):
        is_word = np.all(doubts < 1) or sum(is_periodic(sound, hop) for hop in vowels) >= 3
        if np.count_nonzero(10 * left > top) >= (VOWEL if is_word else _WHISPER):
            return True
    if any(np.any((each.hops.start - GAP < loud) & (loud < each.hops.stop + GAP)) for each in peaks):
        enough = len(loud) >= UTTERANCE and np.all(heights > np.minimum(doubts, TOWERING))
    else:
        enough = len(loud) >= VOWEL
    if not enough or sum(is_voice(sound, hop) for hop in vowels) >= 2:
        return bool(enough)
    # A rough voice shows few harmonics. That it is periodic is enough, where no peak is.
    tops = [each.hops.start + int(slow[each.hops].argmax()) for each in peaks]
    return (
        not any(is_periodic(sound, hop) for hop in tops)
        and sum(is_periodic(sound, hop) for hop in vowels) >= 4
    )


def find_intrusions(sound: Sound, slow: Singles, fast: Singles, places: dict[int, bool]) -> list[Intrusion]:
    """The beeps, claps and knocks of a sound that also holds speech.

    `slow` and `fast` are its power over 32 and 16 ms, and `places` are those of `tone_places`.
    """
    tones = _tones(sound, slow, places) if places else []
    rest = _apart(slow, without(slow, tones))
    peaks = list(_peaks(sound, rest, fast, places))
    # With a cue in every trial, each is judged alone, so that one odd one does not save all the others.
    if len(peaks) > _PATIENCE and not _is_believed(sound, slow, tones, peaks):
        loud, vowels = _loud(rest, top := rest.max())
        if len(loud) >= 3 * UTTERANCE and sum(is_voice(sound, hop) for hop in vowels) >= 2:
            margins = np.minimum(_doubts(peaks), TOWERING)
            return tones + [each for each, m in zip(peaks, margins, strict=True) if each.height > m * top]
    # The lowest are given up until the rest are believed. Only a step down in height can end the list.
    for count in range(len(peaks), -1, -1):
        is_step = count in (0, len(peaks)) or peaks[count - 1].height > 1.5 * peaks[count].height
        if is_step and (tones or count) and _is_believed(sound, slow, tones, peaks[:count]):
            return tones + peaks[:count]
    return []
