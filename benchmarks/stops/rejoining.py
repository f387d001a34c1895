"""A real stop's closure, joined to every sound that can follow one: its own release, or anything else.

Released and unreleased tokens are edited alike, so that the traces of editing tell nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import nan

import numpy as np
import soxr

from ...runtime.types import Floats
from .marks import Marked, rough
from .splicing import pause_like

KINDS = ("release", "vowel", "cut vowel", "onset", "pause", "edge", "noise", "next word", "second stop")


def _faded(x: Floats, samples: float) -> Floats:
    return x * np.minimum((np.arange(len(x)) + 1) / max(samples, 1), 1)


def _from(token: Marked, time: float, fs: int) -> Floats:
    x = token.x[max(round(time * token.fs), 0) :][: token.fs // 3]
    return x if token.fs == fs else soxr.resample(x, token.fs, fs)


def _as_loud(token: Marked, level: float) -> Marked:
    return replace(token, x=token.x * (level / _from(token, token.start, token.fs).std()))


def _following(
    stop: Marked, kind: str, other: Marked, onset: Marked, rng: np.random.Generator
) -> tuple[Floats, float, float]:
    """The sound after the closure, the seconds that it fades in over, and those of a pause before it."""
    fs, abrupt = stop.fs, np.exp(rng.uniform(np.log(0.0002), np.log(0.03)))
    if kind == "release":
        return _from(stop, stop.burst - 0.003, fs), rng.uniform(0, 0.003), 0
    if kind == "vowel":
        return _from(stop, stop.voicing + rng.uniform(0, 0.02), fs), abrupt, 0
    if kind == "cut vowel":  # as when the release is silenced in an editor
        return _from(stop, max(stop.voicing, stop.burst + 0.01) + rng.uniform(0, 0.002), fs), 0, 0
    if kind == "onset":
        return _from(onset, onset.start - 0.01, fs), rng.uniform(0.005, 0.03), 0
    if kind == "noise":  # as where a gate opens
        level = _from(stop, stop.voicing, fs).std() / 10 ** (rng.uniform(28, 55) / 20)
        return rng.normal(0, level, fs // 2), rng.choice([0, abrupt]), 0
    if kind == "second stop":
        return _from(other, other.burst - 0.003, fs), 0.001, rng.uniform(0.04, 0.09)
    if kind == "next word":
        word, time = ((other, other.burst - 0.003), (onset, onset.start - 0.01))[rng.integers(2)]
        return _from(word, time, fs), abrupt / 3, rng.uniform(0.04, 0.15)
    return np.zeros(0), 0, 0.3 if kind == "pause" else 0


def rejoined(stop: Marked, kind: str, other: Marked, onset: Marked, rng: np.random.Generator) -> Marked:
    """The stop, with a sound of one of the `KINDS` in place of its release.

    Half of the closures are the stop's own, and the rest are digital silence or faint noise. One in seven
    comes after the release of the `other` stop. `onset` is a phone that is no stop.
    """
    fs, start, shut = stop.fs, stop.start, stop.burst - 0.004
    own, origin = rng.random() < 0.5, max(stop.start - 0.3, 0)
    kept = stop.x[round(origin * fs) : round((shut if own else min(start + rng.uniform(0, 0.02), shut)) * fs)]
    start -= origin
    if rng.random() < 1 / 7:
        lead, lag = min(other.burst, 0.15), rng.uniform(0.2, 0.8) * (other.voicing - other.burst)
        kept, own = _from(other, other.burst - lead, fs)[: round((lead + lag) * fs)], False
        start = len(kept) / fs + rng.uniform(-0.01, 0.01)
    sound, fade, wait = _following(stop, kind, other, onset, rng)
    end = max(len(kept) / fs + rng.uniform(0.005, 0.03), start + rng.uniform(0.03, 0.11))
    at = round((end + wait) * fs)
    if own and rng.random() < 0.7:
        x = pause_like(kept, at + len(sound), fs, rng)
    else:
        level = rng.choice([0, 1]) * _from(stop, stop.voicing, fs).std() / 10 ** (rng.uniform(35, 65) / 20)
        x = rng.normal(0, level, at + len(sound))
    share = _faded(np.ones(len(kept)), rng.choice([0, 1, 1]) * rng.uniform(0, 0.015) * fs)[::-1]
    x[: len(kept)] += share * (kept - x[: len(kept)])
    x[at:] += _faded(sound - x[at:], fade * fs)
    marks = (nan, nan)
    if kind == "release":
        marks = end + 0.003, (end := end + 0.003 + stop.voicing - stop.burst)
    elif kind in ("vowel", "cut vowel", "onset", "noise"):
        end += rng.uniform(0, 0.01)
    start, end = rough(max(start, 0), end, rng)
    return Marked(f"rejoined to {kind}", stop.speaker, x, fs, start, min(end, len(x) / fs), *marks)


def all_rejoined(
    stops: Sequence[Marked], tokens: Sequence[Marked], uses: dict[str, float], rng: np.random.Generator
) -> Iterator[Marked]:
    """Each stop with a closure of its own, before each kind of sound so many times on average.

    The phones that are no stops come from `tokens`, and those after a pause five times as often.
    """
    onsets = [each for each in tokens if each.group.endswith(("no stop", "emodb fricative"))]
    onsets += 5 * [each for each in tokens if each.group == "emodb after a pause"]
    stops = [each for each in stops if each.start + 0.015 < each.burst < each.voicing]
    for stop in stops:
        for kind, times in uses.items():
            for _ in range(int(times + rng.random())):
                other, onset = stops[rng.integers(len(stops))], onsets[rng.integers(len(onsets))]
                level = _from(stop, stop.voicing, stop.fs).std()
                other, onset = _as_loud(other, level), _as_loud(onset, level)
                yield rejoined(stop, kind, other, onset, rng)
