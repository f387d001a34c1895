"""A paragraph to start a paper's methods section from. It says only what this run did."""

from importlib.metadata import version

import numpy as np

from ...classifiers.sequences.machine import WARPING
from ...evaluation.agreement import RESAMPLES
from ...evaluation.groups import crossed, group_codes
from ...evaluation.permutation import HOPELESS, NO_GAIN, PLAIN
from ...evaluation.trials import Trials
from ...evaluation.variance import Sandwich
from ...features.settings import FeatureSettings
from ...runtime.types import Codes
from ...runtime.wording import counted, joined
from .results import Results
from .wording import TESTS, copies, tested_on


def _material(found: Results) -> str:
    data, design = found.data, found.trials.design
    counts = data.values[design.label].value_counts().sort_index()
    classes = joined(f"{name} ({n:,})" for name, n in counts.items()) if len(counts) <= 12 else len(counts)
    speakers = f" from {counted(data.values[design.speaker].nunique(), 'speaker')}" if design.speaker else ""
    tokens = counted(len(data.tokens), "token")
    if len(counts) > 12:
        text = f"We classified {tokens}{speakers} into {classes} classes of {design.label}."
    else:
        text = f"We classified {tokens}{speakers} by {design.label}; the classes were {classes}."
    skipped = f" Another {len(data.skipped):,} could not be used." if len(data.skipped) else ""
    return text + skipped


def _hearing(found: Results, settings: FeatureSettings) -> list[str]:
    """The settings that bear on the sets of this run."""
    sets, sentences = found.recipe.sets.values(), []
    if settings.isolated and any(each.measure for each in sets):
        sentences.append("Each token was cut out of its recording and analysed alone.")
    if any(each.ear for each in sets):
        sentences.append(
            f"Speech was presented to the ear at {settings.level:g} dB SPL."
            if settings.calibration is None
            else f"Recordings kept their level, with an RMS of 1 taken as {settings.calibration:g} dB SPL."
        )
    if settings.segment_tier and any(each.read for each in sets):
        sentences.append(f"Segments were those of the tier {settings.segment_tier}.")
    usual = vars(FeatureSettings())
    if any(vars(settings)[name] != usual[name] for name in usual):
        sentences.append("The other settings of the features are listed in settings.json.")
    return sentences


def _features(found: Results) -> list[str]:
    recipe = found.recipe
    sizes = {name: len(found.data.columns(name)) for name in recipe.features}
    sets = joined(f"{name} ({counted(size, 'value')})" if size else name for name, size in sizes.items())
    sentences = [f"Each token was described by {sets}."]
    for name, each in recipe.sets.items():
        ear = f", from {each.ear.description}" if each.ear else ""
        sentences.append(f"The set {name} is {each.description}{ear}.")
    for name, transformer in recipe.transformers.items():
        made = " ".join(repr(transformer).split())
        sentences.append(f"The set {name} came from {made}, fitted in each training fold.")
    if recipe.cues:
        sentences.append(f"The cues were {'the logarithms of ' if recipe.log else ''}{joined(recipe.cues)}.")
    if recipe.settings and recipe.sets:
        sentences += _hearing(found, recipe.settings)
    if recipe.context:
        sentences.append(f"The listeners' context was {joined(recipe.context)}.")
    return sentences


def _classifiers(found: Results) -> list[str]:
    """Each classifier that gave a result, and what the machines do differently on a sequence."""
    sentences, warped, sets = [], False, found.recipe.sets
    for result in found.results:
        used, names = found.classifiers[result.classifier], {result.features, *result.features.split("+")}
        warps = bool(used.on_sequences) and any(sets[name].layout for name in names & sets.keys())
        sentences.append(used.on_sequences if warps else used.description)
        warped |= warps
    return [*dict.fromkeys(sentences), *[WARPING] * warped]


def _folds(trials: Trials) -> str:
    design, made = trials.design, trials.table.groupby("group")["fold"].max()
    count = f"{made.max()}" if made.min() == made.max() else f"{made.min()}- to {made.max()}"
    text = f"Scores come from {count}-fold cross-validation, stratified by class"
    if design.hold_out:
        text = f"Scores come from {count}-fold cross-validation, stratified as far as groups allowed"
    if len(grid := crossed(trials.held)) > 1:
        shape = " × ".join(str(min(design.folds, codes.max() + 1)) for codes in grid)
        text = f"Scores come from cross-validation over a {shape} grid of folds"
    text += f", run {design.repeats} times" if design.repeats > 1 else ""
    text += f" (seed {design.seed}), {tested_on(trials)}."
    if len(grid) > 1:
        text += (
            " Each block of the grid was tested by a model that had learned from no token of the same "
            f"{' or '.join(design.hold_out)}."
        )
    return text


def _sharing(found: Results) -> list[str]:
    """What a model drew on besides its training fold."""
    sentences = []
    if by := found.recipe.normalise:
        sentences.append(
            f"Before the folds were made, features became z-scores within each {by}, using all its tokens "
            "but none of their labels."
        )
    used = [found.classifiers[name] for name in dict.fromkeys(result.classifier for result in found.results)]
    if adapting := [each.title for each in used if each.adapts]:
        sentences.append(f"The test speakers' unlabelled tokens were also heard by {joined(adapting)}.")
    other = "other " if sentences or found.data.notes else ""
    return [*sentences, f"All {other}fitting, scaling and tuning used the training fold alone."]


def _against(found: Results) -> list[str]:
    """How the scores were tested."""
    trials, tests = found.trials, found.tests[found.tests["decides"]]
    design, sandwich = trials.design, Sandwich(trials)
    columns = {name: group_codes(trials.columns[name]) for name in (trials.subject, *design.hold_out) if name}
    columns |= dict(zip(design.hold_out, trials.held, strict=True))

    def named(groupings: list[Codes]) -> str:
        names = [n for n, codes in columns.items() if any(np.array_equal(codes, each) for each in groupings)]
        return joined(names or ["token"])

    asked = "AUC was tested against 0.5" + (
        f", and its gain over {found.baseline} against 0" if found.baseline else ""
    )
    if trials.independent:
        how = f"a t test of each {trials.subject}'s score"
    else:
        how = (
            f"a t test with a cluster-robust variance by {named(trials.clusters)}, corrected for the folds' "
            "shared training data (Nadeau & Bengio, 2003)"
        )
    sentences = [f"{asked}, one-sided, by {how}."]
    differences = tests[tests["test"] == "difference"]
    ways = np.select(
        [differences["method"] == "anova", differences["metric"] == "vectors"],
        [f"a {TESTS['anova']} with {trials.subject} as the random factor", "a corrected t test over folds"],
        "the same test",
    )
    for by, rows in differences.groupby(ways, sort=False):
        metrics = joined(name.replace("auc", "AUC").replace("_", " ") for name in rows["metric"].unique())
        sentences.append(f"Differences in {metrics} were tested, two-sided, by {by}.")
    shuffled = tests[tests["method"] == "permutation"]
    whose = "" if sandwich.units is None else f" of each {named([sandwich.units])} as a whole"
    for gain, rows in shuffled.groupby(shuffled["test"] == "baseline"):
        which, way = counted(len(rows), "close result"), "(Ojala & Garriga, 2010)"
        if gain:
            which = counted(len(rows), "small gain")
            way = f"given the probabilities from {found.baseline} (Berrett et al., 2020)"
        sentences.append(
            f"For {which} (p from {PLAIN:g} to {NO_GAIN if gain else HOPELESS:g}), a permutation test "
            f"decided instead: the labels{whose} were shuffled {way} and the whole cross-validation run "
            f"again, up to {rows['shuffles'].max():,} times, stopping once p could no longer fall below 0.05 "
            "(Besag & Clifford, 1991)."
        )
    sentences.append("Each interval holds the values that its test does not reject.")
    if len(found.results) > 1:
        sentences.append("Holm's method adjusted for the number of tests of each kind and measure.")
    return sentences


def _listening(found: Results) -> list[str]:
    listening, sentences = found.listening, []
    if names := [each.name for each in listening.conditions]:
        sentences.append(
            f"The same models were also tested in {joined(names)}, by the t test alone. The whole recording "
            "had noise added at the stated level under its active speech, or was convolved with a room's "
            "response."
        )
    if listening.targets is not None:
        sentences.append(
            "Models learned from the listeners' answers: each training token was given "
            f"{listening.targets.shape[1]} times, with classes in the proportions of its answers. Scores are "
            "still of the intended classes."
        )
    if listening.counts is not None:
        sentences.append(
            f"Intervals of the agreement with listeners come from {RESAMPLES:,} bootstrap samples. Its "
            "ceiling is the square root of the answers' split-half reliability, after Spearman and Brown's "
            "correction."
        )
    return sentences


def methods(found: Results) -> str:
    """The paragraph."""
    trials = found.trials
    auc = "AUC" if len(trials.classes) == 2 else "AUC, the mean over classes of each against the rest,"
    source = "computed from the pooled held-out predictions" if trials.pooled else "averaged over folds"
    sentences = [
        _material(found),
        *found.data.notes,
        *_features(found),
        *_classifiers(found),
        _folds(trials),
        *copies(trials),
        *_sharing(found),
        f"{auc} was {source}.",
        *_against(found),
        *_listening(found),
        f"The analysis was run with cochlearn {version('cochlearn')}.",
    ]
    return " ".join(sentences)
