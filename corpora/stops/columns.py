"""How a token table holds the segments of tokens whose stops were split."""

import pandas as pd

from ...runtime.tables import as_text

SPLIT_MS = "split_ms"
"""The column with the milliseconds of each segment that the column `phones` names."""

Segments = list[tuple[str, float]]  # the label and the seconds of each


def as_columns(segments: Segments) -> tuple[str, str]:
    """A token's `phones` and `split_ms`."""
    labels = " ".join(label.replace(" ", "_") for label, _ in segments)
    return labels, " ".join(f"{1000 * seconds:.9g}" for _, seconds in segments)


def _parsed(labels: str, milliseconds: str) -> Segments:
    try:
        seconds = [round(float(each) / 1000, 9) for each in milliseconds.split()]
        return list(zip(labels.split(), seconds, strict=True)) if all(each > 0 for each in seconds) else []
    except ValueError:
        return []


def split_segments(tokens: pd.DataFrame) -> list[Segments]:
    """The segments of each token, and none if its columns are missing or do not fit each other."""
    if SPLIT_MS not in tokens or "phones" not in tokens:
        return [[] for _ in range(len(tokens))]
    return list(map(_parsed, as_text(tokens["phones"]), as_text(tokens[SPLIT_MS])))
