"""The durations of the segments inside each token, from an annotation."""

from bisect import bisect_left
from collections import Counter
from dataclasses import replace
from math import isnan

import numpy as np
import pandas as pd

from ..corpora import find_tier, is_silence
from ..corpora.annotations import annotation_of
from ..runtime.types import Floats
from .recording import token_times
from .settings import FeatureSettings


def text_column(tokens: pd.DataFrame, name: str) -> list[str]:
    return tokens[name].fillna("").tolist() if name in tokens else [""] * len(tokens)


def _segments(tokens: pd.DataFrame, tier: str) -> list[list[float] | str]:
    """For each token, the durations of the segments whose middle it holds, or why there are none."""
    found: list[list[float] | str] = [""] * len(tokens)
    times, groups = token_times(tokens), {}
    for row, key in enumerate(
        zip(*(text_column(tokens, n) for n in ("path", "annotation", "speaker")), strict=True)
    ):
        groups.setdefault(key, []).append(row)
    for (audio, named, speaker), rows in groups.items():
        try:
            if not (tiers := annotation_of(audio, named)):
                raise ValueError("no annotation to take durations from; add a TextGrid of the same name")
            intervals = find_tier(tiers, tier, speaker).intervals
        except ValueError as error:
            for row in rows:
                found[row] = str(error)
            continue
        spoken = sorted(
            ((a + b) / 2, round(b - a, 9)) for a, b, text in intervals if b > a and not is_silence(text)
        )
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
