"""Gating: the held-out AUC as more of the token is heard."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...classifiers.catalogue import CLASSIFIERS
from ...evaluation.gates import SHARES, by_length, gate_times, gated_scores
from ...evaluation.scores import Estimate
from ...evaluation.trials import Strata, Trials
from ...features.catalogue import find_set
from ...runtime.types import Codes, Singles
from ..recipe import DEFAULT_SET
from .altered import Gate, context_of, measure_altered
from .description import Audio
from .refits import Model


class Gating(NamedTuple):
    table: pd.DataFrame
    model: Model
    in_context: bool
    """Whether the sound before each token was heard too."""


def _from_sound_alone(model: Model) -> Model:
    """Annotations and cues know the whole token, so they cannot be gated."""
    sets, classifier = model.heard_sets, model.classifier
    if not sets:
        sets, classifier = [find_set(DEFAULT_SET)], CLASSIFIERS["rvm"]
    named = {each.name: each for each in sets}
    recipe = replace(model.recipe, features=("+".join(named),), sets=named, transformers={})
    return replace(model, recipe=recipe, classifier=classifier)


def _auc(model: Model, values: Singles, reached: Codes, strata: Strata) -> Estimate:
    """Train on each token at the last gate that it has `reached`, and test at each gate where pairs meet.

    `values` are the features at every gate. The table has a row for each token, and then one for each test.
    """
    trials, tokens = model.trials, len(reached)
    own, earliest = reached[trials.rows], np.full(len(strata.owners), len(values))
    np.minimum.at(earliest, strata.codes, own)
    wanted = np.arange(len(values))
    tests, gates = np.nonzero((earliest[strata.codes, None] <= wanted) & (wanted <= own.clip(0)[:, None]))
    rows, folds = np.append(np.arange(tokens), trials.rows[tests]), trials.folds.codes[tests]
    splits = []
    for fold, split in enumerate(trials.splits):
        test = tokens + np.flatnonzero(folds == fold)
        splits.append(replace(split, test=test, scope=test))
    table = model.data.values[model.data.values.columns.difference(model.data.columns(model.features))]
    data = replace(
        model.data,
        tokens=model.data.tokens.iloc[rows].reset_index(drop=True),
        values=table.iloc[rows].reset_index(drop=True),
    )
    stacked = replace(
        model, data=data, trials=Trials(data.values, trials.tokens[rows], trials.design, splits)
    )
    result = stacked.with_values(model.heard_sets, values[np.append(reached.clip(0), gates), rows]).fit()
    probabilities = np.zeros((len(values), len(own), len(trials.classes)))
    probabilities[gates, tests] = result.probabilities
    return gated_scores(trials.y, probabilities, own, strata.codes).mean(strata.weights)


def gating(model: Model, audio: Audio, rows: Codes) -> Gating:
    """`rows` are the model's tokens in `audio`."""
    model, lengths = _from_sound_alone(model), audio.heard.seconds[rows]
    trials, sets, settings, times = model.trials, model.heard_sets, model.recipe.settings, gate_times(lengths)
    assert settings
    gates = [Gate(seconds) for seconds in [*times.tolist(), np.inf]]
    values = measure_altered(model.data.tokens, sets, settings, gates, model.run, "Cutting at each gate")
    folds = trials.strata("auc")
    codes = by_length(lengths[trials.rows], trials.y, folds.codes)
    strata, aucs = Strata(codes, folds.owners[folds.codes][np.unique(codes, return_index=True)[1]]), []
    for share in SHARES:
        model.run.progress("Gating", len(aucs), len(SHARES) + 1)
        reached = np.searchsorted(times, share * lengths + 1e-6, "right") - 1
        aucs.append(_auc(model, values, reached, strata))
    aucs.append(model.auc(model.with_values(sets, values[-1]).fit()))
    model.run.progress("Gating", len(aucs), len(aucs))
    table = pd.DataFrame([{"auc": auc.value, **model.interval(auc)} for auc in aucs])
    table.insert(0, "heard", [*SHARES, 1.0])
    table["ms"] = (1000 * lengths.mean() * table["heard"]).round(1)
    in_context = bool(context_of(settings) and np.isfinite(audio.heard.flanks[rows, 0]).any())
    return Gating(table, model, in_context)
