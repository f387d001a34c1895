"""What the model uses: the held-out AUC that it loses without some of the sound or of the features."""

from itertools import pairwise

import numpy as np

from ...runtime.types import Codes
from .altered import Change, WithoutBand, WithoutPart, context_of, intact, measure_altered, without_context
from .description import Audio
from .refits import Model

BAND_EDGES = 0.0, 400.0, 1000.0, 2000.0, 4000.0, np.inf
IMPORTANCE = ["kind", "without", "auc", "auc_lost", "ci_low", "ci_high", "start", "end", "low_hz", "high_hz"]

_PARTS = 4  # of a token that has no segments


def _bands(low: float, high: float) -> list[tuple[dict, Change]]:
    bands = []
    for a, b in pairwise(BAND_EDGES):
        if b > low and 1.1 * a < high:
            name = (
                f"below {b:.0f} Hz" if not a else f"above {a:.0f} Hz" if b > high else f"{a:.0f}–{b:.0f} Hz"
            )
            row = {"kind": "band", "without": name, "low_hz": a, "high_hz": min(b, high)}
            bands.append((row, WithoutBand(a, b)))
    return bands


def _parts(audio: Audio, rows: Codes) -> tuple[list[tuple[dict, Change]], np.ndarray]:
    """The segments, or else equal parts; and each token's edges of them."""
    segments = audio.segments
    if len(segments.names) > 1:
        edges, shares = segments.boundaries, segments.shares[rows]
        names = [segments.title(n) for n in range(len(segments.names))]
    else:
        edges = np.linspace(0, 1, _PARTS + 1)
        names, shares = [f"{100 * a:.0f}–{b:.0%}" for a, b in pairwise(edges)], np.tile(edges, (len(rows), 1))
    parts: list[tuple[dict, Change]] = [
        ({"kind": "part", "without": name, "start": edges[n], "end": edges[n + 1]}, WithoutPart(n))
        for n, name in enumerate(names)
    ]
    return parts, shares


def _losses(model: Model, lesser: list[tuple[dict, Model]], stage: str) -> list[dict]:
    if not lesser:
        return []
    model.run.progress(stage, 0, len(lesser))
    whole, rows = model.auc(model.fit()), []
    for row, each in lesser:
        auc = each.auc(each.fit())
        rows.append(
            row | {"auc": auc.value, "auc_lost": whole.value - auc.value, **model.interval(whole - auc, -1)}
        )
        model.run.progress(stage, len(rows), len(lesser))
    return rows


def feature_losses(model: Model) -> list[dict]:
    groups = model.feature_groups().items()
    lesser = [({"kind": "features", "without": name}, model.without(columns)) for name, columns in groups]
    return _losses(model, lesser, "Leaving out features")


def sound_losses(model: Model, audio: Audio, rows: Codes) -> list[dict]:
    """Each is against the same excerpts, left intact."""
    sets, settings = model.heard_sets, model.recipe.settings
    if not sets or settings is None:
        return []
    parts, shares = _parts(audio, rows)
    removals = [*_bands(*audio.heard.band), *parts]
    if context_of(settings) and np.isfinite(audio.heard.flanks[rows]).any():
        removals.append(({"kind": "part", "without": "context"}, without_context))
    changes = [intact, *(change for _, change in removals)]
    whole, *values = measure_altered(
        model.data.tokens, sets, settings, changes, model.run, "Removing sound", shares
    )
    lesser = [(row, model.with_values(sets, own)) for (row, _), own in zip(removals, values, strict=True)]
    return _losses(model.with_values(sets, whole), lesser, "Leaving out bands and parts")
