"""`durations`: the durations of the segments inside each token, from an annotation."""

from bisect import bisect_left
from collections import Counter
from dataclasses import replace
from math import isnan

import numpy as np
import pandas as pd

from ...corpora import find_tier
from ...corpora.annotations import annotation_of, tier_names
from ...corpora.intervals import timed
from ...corpora.recordings import text_column, token_times
from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..frames import numbered
from ..settings import FeatureSettings


def _segments(tokens: pd.DataFrame, tier: str) -> list[list[float] | str]:
    """For each token, the durations of the segments whose middle it holds, or why there are none."""
    found: list[list[float] | str] = [""] * len(tokens)
    times, groups = token_times(tokens), {}
    columns = [text_column(tokens, name) for name in ("path", "annotation", "speaker")]
    for row, key in enumerate(zip(*columns, tier_names(tokens), strict=True)):
        groups.setdefault(key, []).append(row)
    for (audio, named, speaker, names), rows in groups.items():
        try:
            own = timed(find_tier(annotation_of(audio, named, names, needed=True), tier, speaker))
        except ValueError as error:
            for row in rows:
                found[row] = str(error)
            continue
        intervals = (own if own.name else replace(own, holds=tier)).spoken()
        spoken = sorted(((a + b) / 2, round(b - a, 9)) for a, b, _ in intervals if b > a)
        for row in rows:
            start, end = times[row]
            first = 0 if isnan(start) else bisect_left(spoken, (start,))
            inside = spoken[first : None if isnan(end) else bisect_left(spoken, (end,))]
            found[row] = [length for _, length in inside] or f"tier {tier!r} has no segment in the token"
    return found


def durations(
    tokens: pd.DataFrame, settings: FeatureSettings
) -> tuple[Floats, dict[int, str], FeatureSettings]:
    """Seconds (tokens, segments), the fault of each token that has none, and the settings with the count.

    Pauses are not segments. A token with another number of segments would put its durations in the
    wrong columns, so it is a fault.
    """
    found = _segments(tokens, settings.segment_tier or "phones")
    counts = Counter(len(each) for each in found if isinstance(each, list))
    count = settings.n_segments or max(sorted(counts), key=counts.__getitem__, default=1)
    values, faults = np.zeros((len(tokens), count)), {}
    for row, each in enumerate(found):
        if isinstance(each, str):
            faults[row] = each
        elif len(each) != count:
            faults[row] = f"the token has {len(each)} segments, where {count} are expected"
        else:
            values[row] = each
    return values, faults, replace(settings, n_segments=count)


SET = FeatureSet(
    "durations",
    "the duration of each annotated segment",
    lambda settings: numbered("", settings.n_segments or 0),
    read=durations,
    version=1,
    logged=True,
)
