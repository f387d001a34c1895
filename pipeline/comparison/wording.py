"""A comparison in words: the finding and the caveats."""

import numpy as np

from ...corpora.columns import SPEAKER_COLUMNS, is_synthetic
from ...evaluation.groups import group_codes
from ...evaluation.statistics import ALPHA
from ...evaluation.trials import Trials
from ...runtime.wording import counted, joined, listing
from ..cues import cue_sentence
from .layout import subfolder_columns
from .results import Results
from .splits import word_column

TESTS = {
    "anova": "mixed-effects ANOVA",
    "t": "t test",
    "corrected t": "corrected t test",
    "permutation": "permutation test",
}


def _evidence(row: dict, results: int) -> str:
    """The interval, the p and the test of one row of `tests`, both adjusted for the number of `results`."""
    p = "p < 0.001" if row["p_holm"] < 0.001 else f"p = {row['p_holm']:.3f}"
    if row["p_holm"] < ALPHA <= round(row["p_holm"], 3):
        p = f"p < {ALPHA}"
    interval = f"{row['ci_low_holm']:z.3f} to {row['ci_high_holm']:z.3f}".replace("-", "−")
    sides = "" if row["test"] == "difference" else "one-sided "
    adjusted = f", adjusted for {results} tests" if results > 1 else ""
    return f"95% interval {interval}; {sides}{p}, {TESTS[row['method']]}{adjusted}"


def tested_on(trials: Trials) -> str:
    """What is held out, as a phrase."""
    design = trials.design
    held = f"with {joined(design.hold_out)} held out" if design.hold_out else "on held-out tokens"
    return f"{held}, in separate models for each {design.per}" if design.per else held


def _who(found: Results, row: dict) -> str:
    return f"{found.classifiers[row['classifier']].title} on {row['features']}"


def added_set(features: str, baseline: str) -> str:
    """The part of `features` that the baseline lacks."""
    return "+".join(part for part in features.split("+") if part not in baseline.split("+"))


def _gains(found: Results) -> list[str]:
    """For each set, whether it adds to the baseline, by the classifier with the strongest evidence."""
    rows, sentences = found.tests[found.tests["test"] == "baseline"], []
    ranked = rows.sort_values(["p_holm", "estimate"], ascending=[True, False], kind="stable")
    for row in ranked.drop_duplicates("features").to_dict("records"):
        verb = "adds" if row["p_holm"] < ALPHA else "is not shown to add"
        change = f"{row['estimate']:+z.3f}".replace("-", "−")
        sentences.append(
            f"Beyond {found.baseline}, {added_set(row['features'], str(found.baseline))} {verb} information: "
            f"with {found.classifiers[row['classifier']].title}, it changes AUC by {change} "
            f"({_evidence(row, len(rows))})."
        )
    return sentences


def _next_best(found: Results, best: dict, second: dict) -> str:
    pair = {(row["features"], row["classifier"]) for row in (best, second)}
    gaps = found.tests.query("test == 'difference' and metric == 'auc' and decides").to_dict("records")
    gap = next(
        row
        for row in gaps
        if {(row["features"], row["classifier"]), (row["versus_features"], row["versus_classifier"])} == pair
    )
    if (gap["features"], gap["classifier"]) != (best["features"], best["classifier"]):
        gap |= {"ci_low_holm": -gap["ci_high_holm"], "ci_high_holm": -gap["ci_low_holm"]}
    return (
        f"The next best, {_who(found, second)}, has AUC {second['estimate']:.3f}; the difference is "
        f"{'' if gap['p_holm'] < ALPHA else 'not '}significant ({_evidence(gap, len(gaps))})."
    )


def findings(found: Results) -> str:
    """What is added to any baseline; the best result, whether it is above chance, and whether it is ahead."""
    trials, tests = found.trials, found.tests
    chance = tests[tests["test"] == "chance"].assign(accuracy=found.summary["accuracy"])
    chance = chance.assign(shown=chance["p_holm"] < ALPHA)
    best, *others = chance.sort_values(["shown", "estimate"], ascending=False, kind="stable").to_dict(
        "records"
    )
    classes = trials.classes
    task = f"“{classes[0]}” from “{classes[1]}”" if len(classes) == 2 else f"the {len(classes)} classes apart"
    text = (
        f"Tested {tested_on(trials)}, {_who(found, best)} "
        f"{'tells' if best['shown'] else 'is not shown to tell'} "
        f"{task} better than chance: AUC {best['estimate']:.3f} ({_evidence(best, len(chance))}), "
        f"with {best['accuracy']:.1%} of tokens right."
    )
    gains = _gains(found)
    rival = [_next_best(found, best, others[0])] if others and not gains else []
    return " ".join([*gains, text, *rival, *([cue_sentence(found.cues)] if len(found.cues) else [])])


def _speakers(found: Results) -> list[str]:
    """Which values were taken as speakers."""
    data, design, notes = found.data, found.trials.design, []
    if design.speaker:
        names = sorted(data.values[design.speaker].unique())
        notes.append(
            f"Taken as speakers, from {design.speaker}: {listing(names, 8)} ({len(names):,} in all)."
        )
    for column in (name for name in subfolder_columns(data) if name in design.hold_out):
        notes.append(
            f"The speakers could be the inner folders {listing(sorted(data.values[column].unique()), 8)}, "
            f"so those are held out too, as {column}. If the outer ones are right, give --speaker speaker."
        )
    return notes


def copies(trials: Trials) -> list[str]:
    """What was done about tokens that are copies of others."""
    if not (extra := len(trials.tokens) - trials.tokens.max() - 1):
        return []
    text = (
        f"The audio or the values of another token recur in {counted(int(extra), 'token')}; no model was "
        "tested on a copy of a token that it had learned from."
    )
    for column, codes in zip(trials.design.hold_out, trials.held, strict=True):
        if codes.max() < group_codes(trials.columns[column]).max():
            text += f" Values of {column} that share such tokens counted as one."
    return [text]


def caveats(found: Results) -> list[str]:
    """What a reader must know to trust the figures."""
    data, trials, recipe = found.data, found.trials, found.recipe
    design = trials.design
    notes = [
        f"There is no result for {found.classifiers[name].title} on {features}: {reason.rstrip('.')}."
        for features, name, reason in found.failures
    ]
    notes += [*_speakers(found), *data.notes, *copies(trials)]
    notes += [each.caveat for each in recipe.sets.values() if each.caveat]
    if is_synthetic(data.tokens):
        notes.append("These scores are of synthetic data.")
    separated = {design.per, *design.hold_out}
    if design.speaker is None and not design.per and design.label != data.usual(*SPEAKER_COLUMNS):
        notes.append(
            "No column names the speaker, so a voice may be in both training and test (see --speaker)."
        )
    elif design.speaker and design.speaker not in separated:
        notes.append(
            f"A {design.speaker} can be in both training and test: the scores need not hold for new voices."
        )
    if (word := word_column(data, design.label, design.per)) and word not in separated:
        notes.append(
            f"The folds share values of {word}, which helps to predict the label: a model can score by "
            "recognising the word, so the scores need not hold for new words."
        )
    if (fewest := trials.table.groupby("group")["fold"].max().min()) < design.folds:
        notes.append(f"There are too few groups to hold out for {design.folds} folds, so {fewest} were made.")
    if trials.pooled:
        notes.append(
            f"{(~trials.complete).sum()} of the {len(trials.splits)} test folds lack a class, so AUC and "
            "balanced accuracy come from the pooled held-out predictions. That tends to understate them."
        )
    truth = found.results[0].probabilities[np.arange(len(trials.y)), trials.y]
    unlearned = sum(
        int(np.sum(~np.isin(trials.labels[split.test], trials.labels[split.train])))
        for split in (trials.splits if not truth.all() else [])
    )
    if unlearned:
        notes.append(
            f"For {counted(unlearned, 'prediction')}, the training fold had no token of the right class. "
            "Each is an error, and adds 36 nats to the summed log loss."
        )
    if adapting := [name for name, each in found.classifiers.items() if each.adapts]:
        notes.append(
            f"With {joined(adapting)}, a prediction also draws on the test speaker's other tokens, "
            "without their labels."
        )
    if recipe.normalise:
        notes.append(
            f"Features are z-scores over all the tokens of each {recipe.normalise}, without their labels."
        )
    return notes
