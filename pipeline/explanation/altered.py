"""Measure tokens again with some of their sound taken away. The sound is changed before any set hears it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft

from ...auditory.sound import Clip, Readable
from ...corpora import sample_span
from ...corpora.recordings import Request, file_statuses, requests, visit_recordings
from ...features.alike import sounding
from ...features.catalogue import FeatureSet
from ...features.recording import Measurer
from ...features.settings import FeatureSettings
from ...runtime.options import Run
from ...runtime.types import Floats, Singles

CONTEXT = 0.3
"""Seconds on each side of a token, which is as far as the built-in sets look."""

_RAMP = 0.003  # seconds, so that a cut does not click
_TRANSITION = 0.05  # of a band's edge frequency


class Excerpt(NamedTuple):
    """A token with its context. `first` and `last` are its samples in `x`."""

    x: Singles
    fs: float
    first: int
    last: int
    shares: Floats  # where its parts begin and end

    def silenced(self, first: float, last: float) -> "Excerpt":
        """With silence from one sample to another, and the ramps outside it."""
        places = np.arange(len(self.x))
        away = np.maximum(first - 1 - places, places - last) / (_RAMP * self.fs)
        return self._replace(x=self.x * away.clip(0, 1).astype(np.float32))


Change = Callable[[Excerpt], Excerpt]


def intact(excerpt: Excerpt) -> Excerpt:
    return excerpt


def without_context(excerpt: Excerpt) -> Excerpt:
    return excerpt.silenced(-np.inf, excerpt.first).silenced(excerpt.last, np.inf)


@dataclass(frozen=True)
class Gate:
    """The sound ends so many seconds into the token, or with the token if that ends sooner."""

    seconds: float

    def __call__(self, excerpt: Excerpt) -> Excerpt:
        last = round(min(excerpt.first + self.seconds * excerpt.fs, excerpt.last))
        return excerpt._replace(x=excerpt.x[:last], last=last).silenced(last, np.inf)


@dataclass(frozen=True)
class WithoutBand:
    low: float
    high: float

    def __call__(self, excerpt: Excerpt) -> Excerpt:
        size = fft.next_fast_len(len(excerpt.x) + round(0.1 * excerpt.fs), real=True)
        hertz = np.maximum(fft.rfftfreq(size, 1 / excerpt.fs), 1e-6)
        passed = (np.maximum(self.low / hertz, hertz / self.high) - 1) / _TRANSITION
        x = np.asarray(fft.irfft(fft.rfft(excerpt.x, size) * passed.clip(0, 1), size), np.float32)
        return excerpt._replace(x=x[: len(excerpt.x)])


@dataclass(frozen=True)
class WithoutPart:
    """One part is silent. It keeps its duration."""

    index: int

    def __call__(self, excerpt: Excerpt) -> Excerpt:
        edges = excerpt.first + excerpt.shares * (excerpt.last - excerpt.first)
        return excerpt.silenced(edges[self.index], edges[self.index + 1])


def context_of(settings: FeatureSettings) -> float:
    return 0.0 if settings.isolated or settings.trim else min(settings.margin or CONTEXT, CONTEXT)


def _excerpt(
    recording: Readable, times: tuple[float, float], shares: Floats, settings: FeatureSettings
) -> Excerpt:
    first, last = sample_span(*times, recording.fs, recording.frames)
    if settings.trim:
        first, last = (first + edge for edge in sounding(recording.read(first, last), recording.fs))
    reach = round(context_of(settings) * recording.fs)
    begin = max(first - reach, 0)
    x = recording.read(begin, min(last + reach, recording.frames))
    return Excerpt(np.asarray(x, np.float32), recording.fs, first - begin, last - begin, shares)


def _measure(
    measurer: Measurer,
    settings: FeatureSettings,
    changes: Sequence[Change],
    recording: Readable,
    request: Request,
    shares: Floats,
) -> Singles:
    values = np.full((len(changes), len(shares), sum(measurer.widths.values())), np.nan, np.float32)
    for token, (times, own) in enumerate(zip(request.times, shares, strict=True)):
        whole, before = _excerpt(recording, times, own, settings), None
        for number, change in enumerate(changes):
            x, fs, first, last, _ = change(whole)
            if before is not None and np.array_equal(x, before):  # as at every gate after the token's end
                values[number, token] = values[number - 1, token]
                continue
            found, before = measurer(Clip(x, fs), [(first / fs, last / fs)], list(measurer.sets)), x
            rows = [each.values[0] + (np.nan if each.faults else 0) for each in found.values()]
            values[number, token] = np.hstack(rows)
    return values


def measure_altered(
    tokens: pd.DataFrame,
    sets: Sequence[FeatureSet],
    settings: FeatureSettings,
    changes: Sequence[Change],
    run: Run,
    stage: str,
    shares: Floats | None = None,
) -> Singles:
    """The features after each change, (changes, tokens, columns), and NaN where a set has no value.

    `shares` are the edges of each token's parts.
    """
    measurer, wanted = Measurer(sets, replace(settings, trim=False)), requests(tokens)
    shares = np.zeros((len(tokens), 0)) if shares is None else shares
    values = np.full((len(changes), len(tokens), sum(measurer.widths.values())), np.nan, np.float32)
    work, jobs = (
        partial(_measure, measurer, settings, changes),
        [(each, shares[each.rows]) for each in wanted],
    )
    for visits in visit_recordings(work, jobs, file_statuses(wanted, run), run, stage, measurer.warm_up):
        for visit in visits:
            if visit.value is not None:
                values[:, visit.request.rows] = visit.value
    return values
