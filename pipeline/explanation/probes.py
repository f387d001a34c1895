"""Gating, and what the model uses: the held-out AUC when some of the sound or of the features is taken away."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...classifiers.catalogue import CLASSIFIERS
from ...evaluation.gates import SHARES, gate_times, gated_scores
from ...features.catalogue import find_set
from ...runtime.types import Codes
from ..recipe import DEFAULT_SET
from .altered import (
    Change,
    Gate,
    WithoutBand,
    WithoutPart,
    context_of,
    intact,
    measure_altered,
    without_context,
)
from .description import Audio
from .refits import Model

BAND_EDGES = 0.0, 400.0, 1000.0, 2000.0, 4000.0, np.inf
IMPORTANCE = ["kind", "without", "auc", "auc_lost", "ci_low", "ci_high", "start", "end", "low_hz", "high_hz"]

_PARTS = 4  # of a token that has no segments


class Gating(NamedTuple):
    by_share: pd.DataFrame
    by_time: pd.DataFrame
    model: Model
    in_context: bool
    """Whether the sound before each token was heard too."""


def audible(model: Model, audio: Audio, index: pd.Index) -> tuple[Model, Codes]:
    """The model on a sample of the tokens whose sound was measured, and their rows in `audio`.

    `index` is that of the described tokens.
    """
    heard = index[audio.rows]
    model = model.only(model.data.tokens.index.isin(heard[audio.heard.usable])).sampled()
    settings = model.recipe.settings if model.heard_sets else None
    if settings is None or audio.settings.trim:
        settings = replace(audio.settings, n_segments=(model.recipe.settings or audio.settings).n_segments)
    model = replace(model, recipe=replace(model.recipe, settings=settings))
    return model, heard.get_indexer(model.data.tokens.index)


def gating(model: Model, audio: Audio, rows: Codes) -> Gating:
    """Annotations and cues know the whole token, so only the sets that are measured from the sound take part."""
    sets, classifier = model.heard_sets, model.classifier
    if not sets:
        sets, classifier = [find_set(DEFAULT_SET)], CLASSIFIERS["rvm"]
    named = {each.name: each for each in sets}
    recipe = replace(model.recipe, features=("+".join(named),), sets=named, transformers={})
    model, lengths = replace(model, recipe=recipe, classifier=classifier), audio.heard.seconds[rows]
    times, trials, results = gate_times(lengths), model.trials, []
    gates = [Gate(seconds) for seconds in [*times.tolist(), np.inf]]
    assert recipe.settings
    values = measure_altered(
        model.data.tokens, sets, recipe.settings, gates, model.run, "Cutting at each gate"
    )
    for done, own in enumerate(values):
        model.run.progress("Gating", done, len(gates))
        results.append(model.with_values(sets, own).fit())
    model.run.progress("Gating", len(gates), len(gates))
    strata, probabilities, by_share = trials.strata("auc"), [each.probabilities for each in results], []
    for share in SHARES:
        reached = np.searchsorted(times, share * lengths[trials.rows] + 1e-6, "right") - 1
        by_share.append(gated_scores(trials.y, probabilities, reached, strata.codes).mean(strata.weights))
    *by_time, whole = map(model.auc, results)

    def table(name: str, places: list[float], aucs: list) -> pd.DataFrame:
        pairs = zip(places, aucs, strict=True)
        return pd.DataFrame([{name: place, "auc": auc.value, **model.interval(auc)} for place, auc in pairs])

    timed = table("ms", (1000 * times).round().tolist(), by_time)
    timed["ended"] = (lengths[:, None] <= times).mean(axis=0)
    in_context = bool(context_of(recipe.settings) and np.isfinite(audio.heard.flanks[rows, 0]).any())
    return Gating(table("heard", [*SHARES, 1.0], [*by_share, whole]), timed, model, in_context)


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
