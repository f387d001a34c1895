"""What the network is fitted to: the tuning half, as if from many other voices, rooms and microphones."""

from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....corpora.stops import network
from ....corpora.stops.cues import Cues, burst_place, voicing_place, vowel_like
from ....runtime.types import Floats
from ..marks import Marked, all_tokens
from .hearing import varied
from .synthetic import synthetic

Halves = NDArray[np.float16]  # to save memory

SPAN = 112  # milliseconds of a token that are scored
# How often a token is used in each round. The default is once.
_USES = {"autovot": 3, "deepvot": 2, "emodb voiceless": 3, "emodb voiced": 2, "librispeech no stop": 0.6}
_USES |= {"emodb fricative": 0.7, "spliced to silence": 0.2, "spliced to nasal": 0.5, "emodb no stop": 1.3}
_USES |= {"spliced to fricative": 0.7, "spliced prevoiced": 0.7}
_SYNTHETIC = 500  # in each round
# The chance that a token has a burst against its label, or none. The default is 0.002.
_DOUBT = {"emodb unreleased": 0.05, "librispeech stop": 0.03, "librispeech no stop": 0.01}


class Choice(NamedTuple):
    """The times that one landmark may have."""

    allowed: Halves  # (SPAN,): 0, or minus infinity
    cues: Halves  # (SPAN, cues)
    credit: Halves  # (SPAN + 1,): up to 1 for choosing each time, and last for choosing none


class Example(NamedTuple):
    """One token, as it was heard once."""

    inputs: Halves
    burst: Choice
    voicing: Choice


def _choice(times: range, found: tuple[range, Cues], credit: Floats, none: float) -> Choice:
    where, cues = found
    places = np.array(times) - where.start
    allowed = np.where((places >= 0) & (places < len(where)), 0, -np.inf)
    parts = allowed, np.array([*cues.values()]).T.take(places, axis=0, mode="clip"), np.append(credit, none)
    return Choice(*(part.astype(np.float16) for part in parts))


def _near(times: range, mark: float, spread: float) -> Floats:
    return np.exp(-0.5 * ((np.array(times) - mark) / spread) ** 2)


def _span(
    token: Marked, start: int, end: int, burst: float, voicing: float, rng: np.random.Generator
) -> range:
    """The milliseconds to score. They hold the marks, or else as many of the burst's times as fit."""
    if not isnan(burst):
        room = SPAN - 25 - np.nan_to_num(voicing - burst)
        first = round(burst) - rng.integers(8, np.clip(room, 12, 70))
    else:
        first = end + (40 if end - start < SPAN - 60 else 25) - SPAN
        if not token.released and isnan(voicing):
            first = rng.integers(min(start - 20, first), first + 16)
    return range(first, first + SPAN)


def _example(token: Marked, rng: np.random.Generator) -> Example:
    tracks, (start, end, burst, voicing) = varied(token, rng)
    doubt, spread = _DOUBT.get(token.group, 0.002), 1.5
    if token.group == "deepvot":
        # It marks the vowel of a prevoiced stop, a little after the burst, and voicing a period late.
        burst, spread = (burst - 5, 5) if voicing < burst else (burst, spread)
        voicing -= 5
    vowel, start, end = vowel_like(tracks), round(start), min(round(end), len(tracks))
    times, anywhere = _span(token, start, end, burst, voicing, rng), np.ones(SPAN)
    if not token.released:
        credit, none = doubt * anywhere, 1.0
    else:
        credit, none = anywhere if isnan(burst) else _near(times, burst, spread) + doubt, doubt
    voiceless = np.fmax(start, voicing - 50) if isnan(burst) else burst  # a fricative has no burst
    voiceless = int(np.clip(round(voiceless), max(times.start, 0), min(times.stop, len(tracks)) - 4))
    onset = _near(times, voicing, 2.5) + 0.003 if voiceless < voicing < times.stop - 5 else anywhere
    return Example(
        network.inputs(tracks, times).astype(np.float16),
        _choice(times, burst_place(vowel, start, end), credit, none),
        _choice(times, voicing_place(vowel, voiceless, end), onset, 0),
    )


def examples(speech: Path, rounds: int) -> Iterator[Example]:
    """Each round has other errors in its boundaries, other splices and other synthetic tokens."""
    rng = np.random.default_rng(0)
    for seed in range(1, rounds + 1):
        for token in (each for each in all_tokens(speech, seed) if each.tuning):
            for _ in range(int(_USES.get(token.group, 1) + rng.random())):
                yield _example(token, rng)
        for _ in range(_SYNTHETIC):
            yield _example(synthetic(rng), rng)
