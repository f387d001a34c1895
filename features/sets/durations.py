"""`durations`: the durations of the segments inside each token, from an annotation."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isnan

import numpy as np
import pandas as pd

from ...corpora import find_tier
from ...corpora.annotations import annotation_of, tier_names
from ...corpora.intervals import phone_and_stress, timed
from ...corpora.recordings import text_column, token_times
from ...corpora.stops.columns import SPLIT_MS, Segments, split_segments
from ...corpora.stops.symbols import CLOSURE, SPLIT_TIER
from ...runtime.tables import as_text
from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..frames import numbered
from ..settings import FeatureSettings

_MOST_POSITIONS, _MOST_LABELS = 12, 3  # that `positions` shows


def _annotated(tokens: pd.DataFrame, tier: str) -> list[Segments | str]:
    """For each token, the segments whose middle it holds, or why there are none."""
    found: list[Segments | str] = [""] * len(tokens)
    times, groups = token_times(tokens), {}
    columns = [text_column(tokens, name) for name in ("path", "annotation", "speaker")]
    for row, key in enumerate(zip(*columns, tier_names(tokens), strict=True)):
        groups.setdefault(key, []).append(row)
    for (audio, named, speaker, names), rows in groups.items():
        try:
            own = timed(find_tier(annotation_of(audio, named, names, needed=True), tier, speaker))
        except ValueError as error:
            remedy = "; give --split-stops, so that they are measured" if tier == SPLIT_TIER else ""
            for row in rows:
                found[row] = f"{error}{remedy}"
            continue
        intervals = (own if own.name else replace(own, holds=tier)).spoken()
        spoken = sorted(((a + b) / 2, text, round(b - a, 9)) for a, b, text in intervals if b > a)
        for row in rows:
            start, end = times[row]
            first = 0 if isnan(start) else bisect_left(spoken, (start,))
            inside = spoken[first : None if isnan(end) else bisect_left(spoken, (end,))]
            found[row] = [each[1:] for each in inside] or f"tier {tier!r} has no segment in the token"
    return found


def _were_split(tokens: pd.DataFrame, settings: FeatureSettings) -> bool:
    return SPLIT_MS in tokens and "phones" in tokens and settings.segment_tier in (None, "phones", SPLIT_TIER)


def _segments(tokens: pd.DataFrame, settings: FeatureSettings) -> list[Segments | str]:
    if _were_split(tokens, settings):
        return [each or f"its {SPLIT_MS} does not fit its phones" for each in split_segments(tokens)]
    return _annotated(tokens, settings.segment_tier or "phones")


def durations(
    tokens: pd.DataFrame, settings: FeatureSettings
) -> tuple[Floats, dict[int, str], FeatureSettings]:
    """Seconds (tokens, segments), the fault of each token that has none, and the settings with the count.

    Pauses are not segments. A token with another number of segments would put its durations in the
    wrong columns, so it is a fault.
    """
    found = _segments(tokens, settings)
    counts = Counter(len(each) for each in found if isinstance(each, list))
    count = settings.n_segments or max(sorted(counts), key=counts.__getitem__, default=1)
    values, faults = np.zeros((len(tokens), count)), {}
    for row, each in enumerate(found):
        if isinstance(each, str):
            faults[row] = each
        elif len(each) != count:
            faults[row] = f"the token has {len(each)} segments, where {count} are expected"
        else:
            values[row] = [seconds for _, seconds in each]
    if _were_split(tokens, settings) and tokens["phones"].str.contains(CLOSURE).any():
        settings = replace(settings, segment_tier=SPLIT_TIER)  # so that a saved model asks for the same
    return values, faults, replace(settings, n_segments=count)


def _shares(labels: Sequence[str]) -> str:
    counts = Counter(phone_and_stress(label.strip())[0] for label in labels).most_common()
    shown = [f"{label} {count / len(labels):.0%}" for label, count in counts[:_MOST_LABELS]]
    if rest := sum(count for _, count in counts[_MOST_LABELS:]):
        shown.append(f"others {rest / len(labels):.0%}")
    return ", ".join(shown)


def _listed(tokens: pd.DataFrame) -> list[list[str]]:
    return [phones.split() for phones in as_text(tokens["phones"])] if "phones" in tokens else []


def segment_labels(tokens: pd.DataFrame, settings: FeatureSettings) -> list[list[str]]:
    """The labels of the segments that were measured. The annotations are read again only if need be."""
    if not settings.segment_tier and {*map(len, rows := _listed(tokens))} == {settings.n_segments}:
        return rows
    return [[label for label, _ in each] for each in _segments(tokens, settings) if isinstance(each, list)]


def positions(tokens: pd.DataFrame, sets: Iterable[FeatureSet], settings: FeatureSettings) -> tuple[str, ...]:
    """A sentence on which phones each position held, if all the tokens have the same number."""
    rows = segment_labels(tokens, settings) if SET in sets else _listed(tokens)
    if len({len(row) for row in rows}) != 1 or not rows[0]:
        return ()
    shares = [f"{n}: {_shares(labels)}" for n, labels in enumerate(zip(*rows, strict=True), 1)]
    more = ["..."] if len(shares) > _MOST_POSITIONS else []
    return (f"The segments were {'; '.join(shares[:_MOST_POSITIONS] + more)}.",)


SET = FeatureSet(
    "durations",
    "the duration of each annotated segment",
    lambda settings: numbered("", settings.n_segments or 0),
    read=durations,
    version=1,
    logged=True,
)
