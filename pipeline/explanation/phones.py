"""The cues that only some tokens have: the durations of segments, a vowel's formants and a stop's VOT."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...corpora.recordings import requests, text_column, token_times
from ...corpora.stops.columns import SPLIT_MS, split_segments
from ...corpora.stops.phones import Phones
from ...corpora.stops.split import by_owner, owners
from ...corpora.stops.symbols import Alphabet, closed_by
from ...features.catalogue import find_set
from ...features.corpus import measure_tokens
from ...features.settings import FeatureSettings
from ...runtime.options import Run
from ...runtime.types import Codes, Floats
from .hearing import Heard

_MOST_SEGMENTS = 12
_VOWEL_LONGEST, _VOWEL_VOICED = 0.6, 0.8  # seconds, and the voiced share, of a vowel that is not annotated
_ARPABET_VOWEL = re.compile(r"(A[AEHOWXY]|E[HRY]|I[HXY]|O[WY]|U[HWX])R?[012]?(_.)?", re.IGNORECASE)
_VOWELS = "aeiouyɑɐɒæɛɜɝəɚɪɨɔøœʊʉʌɯɤʏɘɵ@{AEIOUYVQ2369"  # the IPA's, then SAMPA's
_NOWHERE = nan, nan

Cues = dict[tuple[str, str], Floats]
"""The values of each cue, by its name and unit."""


class Phone(NamedTuple):
    start: float
    end: float
    label: str
    kind: str  # "vowel", "stop" (one that voicing may follow) or a blank


def _is_vowel(label: str, alphabet: Alphabet) -> bool:
    if alphabet.arpabet:
        return bool(_ARPABET_VOWEL.fullmatch(label))
    return unicodedata.normalize("NFD", label.lstrip("ˈˌ'\"%"))[:1] in set(_VOWELS)


def _kind(phones: Phones, n: int) -> str:
    if _is_vowel(phones[n].label, phones.alphabet):
        return "vowel"
    return "stop" if phones.alphabet.is_stop(phones[n].label) and phones.voicing_may_follow(n) else ""


def token_phones(tokens: pd.DataFrame) -> list[list[Phone]]:
    """The annotated phones of each token, if it has any."""
    found: list[list[Phone]] = [[] for _ in range(len(tokens))]
    owned = owners(tokens)
    for request in requests(tokens):
        for positions, phones in by_owner(request.path, [owned[row] for row in request.rows], ()):
            if not isinstance(phones, Phones):
                continue
            for position in positions:
                found[request.rows[position]] = [
                    Phone(phones.rough[n].start, phones.rough[n].end, phones[n].label, _kind(phones, n))
                    for n in phones.inside(*request.times[position])
                ]
    return found


def applies(has: ArrayLike, y: Codes, share: float = 2 / 3) -> bool:
    """Whether so many of the tokens have a cue, in two classes or more."""
    return bool((np.bincount(y, np.asarray(has, float)) >= np.maximum(share * np.bincount(y), 1)).sum() >= 2)


@dataclass(frozen=True)
class Segments:
    """The structure that the tokens share, which may be one segment."""

    names: list[str]
    seconds: Floats
    """(tokens, segments), and NaN for a token with another structure."""
    shares: Floats
    """Each token's boundaries from 0 to 1, (tokens, segments + 1). One that has none gets the mean."""

    @property
    def boundaries(self) -> Floats:
        return self.shares.mean(axis=0)

    def title(self, n: int) -> str:
        return f"segment {n + 1} ({self.names[n]})" if self.names[n] else f"segment {n + 1}"


def _segment_names(labels: list[list[str]], count: int) -> list[str]:
    """Each segment's kind or its symbol, if nearly all the tokens agree on it, or else a blank."""
    if not labels or any(len(own) != count for own in labels):
        return [""] * count
    alphabet = Alphabet.of({label for own in labels for label in own})
    names, before = [], ""
    for column in zip(*labels, strict=True):
        kinds = Counter(
            "closure" if closed_by(label) else "vowel" if _is_vowel(label, alphabet) else label
            for label in column
        )
        name, tokens = kinds.most_common(1)[0]
        before = "release" if before == "closure" else name if tokens >= 0.9 * len(column) else ""
        names.append(before)
    return names


def shared_segments(
    tokens: pd.DataFrame,
    phones: list[list[Phone]],
    y: Codes,
    lengths: Floats,
    settings: FeatureSettings,
    run: Run,
) -> Segments:
    table, reasons, _ = measure_tokens(tokens, [find_set("durations")], settings, run)
    has, count = reasons == "", table.shape[1]
    if not 1 < count <= _MOST_SEGMENTS or not applies(has, y):
        return Segments([""], lengths[:, None], np.tile([0.0, 1.0], (len(y), 1)))
    seconds = np.where(has[:, None], table.to_numpy(), nan)
    shares = np.pad(seconds.cumsum(axis=1), ((0, 0), (1, 0))) / seconds.sum(axis=1, keepdims=True)
    filled = abs(seconds.sum(axis=1) / lengths - 1) < 0.2  # pauses would put the boundaries out of place
    shares[~filled] = shares[filled if filled.any() else has].mean(axis=0)
    labels = [
        text.split() if split else [phone.label for phone in own]
        for text, split, own in zip(
            text_column(tokens, "phones"), split_segments(tokens), phones, strict=True
        )
    ]
    named = [] if settings.segment_tier else [labels[row] for row in np.flatnonzero(has)]
    return Segments(_segment_names(named, count), seconds, shares)


def _measured_at(
    name: str, tokens: pd.DataFrame, spans: Floats, settings: FeatureSettings, run: Run
) -> pd.DataFrame:
    """A built-in set on a part of each token, in its recording. NaN stands where there is no value."""
    has = np.isfinite(spans).all(axis=1)
    parts = tokens[has].drop(columns=SPLIT_MS, errors="ignore").assign(start=spans[has, 0], end=spans[has, 1])
    settings = replace(settings, isolated=False, trim=False, margin=None)
    table, reasons, _ = measure_tokens(parts, [find_set(name)], settings, run)
    return table[reasons == ""].rename(columns=lambda column: column.partition(".")[2]).reindex(tokens.index)


def _own_spans(tokens: pd.DataFrame, heard: Heard) -> Floats:
    starts, ends = np.array(token_times(tokens)).T
    starts = np.nan_to_num(starts)
    return np.column_stack([starts, np.where(np.isnan(ends), starts + heard.seconds, ends)])


def vowel_cues(
    tokens: pd.DataFrame,
    phones: list[list[Phone]],
    y: Codes,
    heard: Heard,
    settings: FeatureSettings,
    run: Run,
) -> Cues:
    """Of the first vowel, if most tokens have only one. A short voiced token with no annotation is one."""
    vowels = [[phone[:2] for phone in own if phone.kind == "vowel"] for own in phones]
    spans = np.array([own[0] if own else _NOWHERE for own in vowels])
    bare = (
        np.array([not own for own in phones])
        & (heard.seconds < _VOWEL_LONGEST)
        & (heard.voiced > _VOWEL_VOICED)
    )
    if not settings.trim:
        spans[bare] = _own_spans(tokens, heard)[bare]
    if not applies(np.isfinite(spans[:, 0]), y) or np.mean([len(own) > 1 for own in vowels]) > 1 / 3:
        return {}
    found = _measured_at("formants", tokens, spans, settings, run)
    cues = {(f"F{n}", "Hz"): found[f"f{n}_50"].to_numpy() for n in (1, 2, 3)}
    if applies([len(own) > 1 for own in phones], y):
        cues["vowel duration", "ms"] = 1000 * (spans[:, 1] - spans[:, 0])
    return cues


def name_stops(classes: list[str]) -> bool:
    return all(map(Alphabet.of(classes).is_stop, classes))


def stop_cues(
    tokens: pd.DataFrame,
    phones: list[list[Phone]],
    are_stops: bool,
    y: Codes,
    heard: Heard,
    settings: FeatureSettings,
    run: Run,
) -> Cues:
    """Of a stop that begins or ends the token. Without an annotation, only if they all `are_stops`."""
    places = {}
    last = np.array([own[-1][:2] if own and own[-1].kind == "stop" else _NOWHERE for own in phones])
    first = np.array([own[0][:2] if len(own) > 1 and own[0].kind == "stop" else _NOWHERE for own in phones])
    bare = np.array([not own for own in phones]) & are_stops
    last[bare] = _own_spans(tokens, heard)[bare]
    for place, spans in {"first": first, "last": last}.items():
        if applies(np.isfinite(spans[:, 0]), y):
            places[place] = _measured_at("stops", tokens, spans, settings, run)
    cues: Cues = {}
    for place, found in places.items():
        which = f" ({place} phone)" if applies([len(own) > 1 for own in phones], y) else ""
        if applies(found["vot_ms"].notna(), y):
            cues[f"VOT{which}", "ms"] = found["vot_ms"].to_numpy()
            if not bare.any():  # a clip starts wherever it was cut
                cues[f"closure{which}", "ms"] = found["closure_ms"].to_numpy()
    return cues
