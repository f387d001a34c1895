"""A comparison in words: the finding, the caveats and the methods paragraph."""

from dataclasses import asdict
from importlib.metadata import version

import numpy as np

from ...corpora.columns import SPEAKER_COLUMNS, is_synthetic
from ...evaluation.statistics import RESAMPLES, SHARED_TRAINING
from ...evaluation.trials import Trials
from ...runtime.wording import counted, joined
from .results import Results
from .splits import word_column

TESTS = {
    "anova": "a mixed-effects ANOVA with {subject} as the random factor",
    "bootstrap": f"a paired bootstrap ({RESAMPLES:,} resamples of whole groups)",
    "corrected t": "a t test over folds, corrected for their overlap",
}


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _tested_on(trials: Trials) -> str:
    design = trials.design
    held = f"with {joined(design.hold_out)} held out" if design.hold_out else "on held-out tokens"
    return f"{held}, in separate models for each {design.per}" if design.per else held


def _who(found: Results, row: dict) -> str:
    return f"{found.classifiers[row['classifier']].title} on {row['features']}"


def findings(found: Results) -> str:
    """The best result, whether it is above chance, and whether it is ahead of the next."""
    trials, tests = found.trials, found.tests
    chance = tests[tests["test"] == "chance"].assign(accuracy=found.summary["accuracy"])
    chance = chance.sort_values("estimate", ascending=False, kind="stable")
    best, *others = chance.to_dict("records")
    classes = trials.classes
    task = f"“{classes[0]}” from “{classes[1]}”" if len(classes) == 2 else f"the {len(classes)} classes apart"
    who = _who(found, best)
    verb = (
        "is not shown to tell" if best["p_holm"] >= 0.05 else "tells" if best["ci_low"] > 0.5 else "may tell"
    )
    text = (
        f"Tested {_tested_on(trials)}, {who} {verb} {task} better than chance: AUC {best['estimate']:.3f} "
        f"(95% interval {best['ci_low']:.3f} to {best['ci_high']:.3f}; one-sided {_p(best['p_holm'])}"
        f"{f', adjusted for {len(chance)} results' if others else ''}), "
        f"with {best['accuracy']:.1%} of tokens right."
    )
    if not others:
        return text
    second = others[0]
    pair = {(row["features"], row["classifier"]) for row in (best, second)}
    gap = next(
        row
        for row in tests[(tests["metric"] == "auc") & tests["decides"]].to_dict("records")
        if {(row["features"], row["classifier"]), (row["versus_features"], row["versus_classifier"])} == pair
    )
    return (
        f"{text} The next best, {_who(found, second)}, has AUC "
        f"{second['estimate']:.3f}; the difference is {'' if gap['p_holm'] < 0.05 else 'not '}significant "
        f"({_p(gap['p_holm'])}{', adjusted' if len(others) > 1 else ''})."
    )


def caveats(found: Results) -> list[str]:
    """What a reader must know to trust the figures."""
    data, trials, recipe = found.data, found.trials, found.recipe
    design, notes = trials.design, list(data.notes)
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
            f"The folds share values of {word}, which determines the label: a model can score by recognising "
            "the word, so the scores need not hold for new words."
        )
    if (fewest := trials.table.groupby("group")["fold"].max().min()) < design.folds:
        notes.append(f"There are too few groups to hold out for {design.folds} folds, so {fewest} were made.")
    if trials.pooled:
        notes.append(
            f"{(~trials.complete).sum()} of the {len(trials.splits)} test folds lack a class, so AUC comes "
            "from the pooled held-out predictions. That tends to understate it."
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


def _material(found: Results) -> str:
    data, design = found.data, found.trials.design
    counts = data.values[design.label].value_counts().sort_index()
    classes = joined(f"{name} ({n:,})" for name, n in counts.items()) if len(counts) <= 12 else len(counts)
    speakers = f" from {counted(data.values[design.speaker].nunique(), 'speaker')}" if design.speaker else ""
    tokens = counted(len(data.tokens), "token")
    return f"We classified {tokens}{speakers} by {design.label}; the classes were {classes}."


def _features(found: Results) -> str:
    recipe = found.recipe
    sizes = {name: len(found.data.columns(name)) for name in recipe.features}
    sets = joined(f"{name} ({counted(size, 'value')})" if size else name for name, size in sizes.items())
    text = f"Each token was described by {sets}."
    for name, each in recipe.sets.items():
        text += (
            f" The set {name} is {each.description}{f', from {each.ear.description}' if each.ear else ''}."
        )
    for name, transformer in recipe.transformers.items():
        text += (
            f" The set {name} came from {' '.join(repr(transformer).split())}, fitted in each training fold."
        )
    if recipe.cues:
        text += f" The cues were {'the logarithms of ' if recipe.log else ''}{joined(recipe.cues)}."
    if recipe.settings and recipe.sets:
        chosen = [f"{key} = {value}" for key, value in asdict(recipe.settings).items() if value is not None]
        text += f" The feature settings were {joined(chosen)}."
    if recipe.normalise:
        text += f" Features were turned into z-scores within each {recipe.normalise}."
    if recipe.context:
        text += f" The listeners' context was {joined(recipe.context)}."
    return text


def _folds(trials: Trials) -> str:
    design = trials.design
    text = f"Scores come from stratified {trials.table['fold'].max()}-fold cross-validation"
    text += f", run {design.repeats} times" if design.repeats > 1 else ""
    text += f" (seed {design.seed}), {_tested_on(trials)}."
    if len(design.hold_out) > 1:
        text += " No value of any held-out column was in both training and test."
    return f"{text} All scaling and tuning used the training fold alone."


def methods(found: Results) -> str:
    """A paragraph to start a paper's methods section from."""
    trials, tests = found.trials, found.tests
    auc = "AUC" if len(trials.classes) == 2 else "AUC, the mean over classes of each against the rest,"
    source = "computed from the pooled held-out predictions" if trials.pooled else "averaged over folds"
    by_t = (tests["method"] == "t").any()
    spread = f"a t test over {trials.subject}" if by_t else "a bootstrap of whole groups"
    sentences = [
        _material(found),
        _features(found),
        *(each.description for each in found.classifiers.values()),
        _folds(trials),
        f"{auc} was {source}. It was tested against 0.5, one-sided, by {spread} and against "
        "the variance under shuffled labels, taking the larger p. Where models shared training data, "
        f"these variances were multiplied by {SHARED_TRAINING}.",
    ]
    for method, rows in tests[(tests["test"] == "difference") & tests["decides"]].groupby(
        "method", sort=False
    ):
        metrics = joined(name.replace("auc", "AUC").replace("_", " ") for name in rows["metric"].unique())
        sentences.append(
            f"Differences in {metrics} were tested by {TESTS[str(method)].format(subject=trials.subject)}."
        )
    if len(found.results) > 1:
        sentences.append("Holm's method adjusted p values for the number of tests of each measure.")
    return " ".join([*sentences, f"The analysis was run with cochlearn {version('cochlearn')}."])
