"""`compare`: cross-validate classifiers on feature sets, and test the results."""

from typing import TYPE_CHECKING, Any

from ..runtime.progress import Progress, silent
from .dataset import Dataset, Names, listed, make_recipe
from .design import make_design, make_splits
from .learners import MACHINES, check_classifiers
from .results import Comparison
from .validation import Trials, cross_validate

if TYPE_CHECKING:
    from ..features import FeatureSettings
    from .dataset import Source


def compare(
    source: "Source",
    label: str,
    *,
    features: Names = None,
    classifiers: Names = None,
    cues: Names = None,
    log: bool = False,
    per: str | None = None,
    hold_out: Names = None,
    folds: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    speaker: str | None = None,
    context: Names = None,
    normalise: str | None = None,
    settings: "FeatureSettings | None" = None,
    selection: dict[str, Any] | None = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    keep_going: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Cross-validate every classifier on every feature set, with the same tokens and folds for all.

    Parameters
    ----------
    source : path, DataFrame, Corpus or Extraction
        A folder, a token table or a table of cues.
    label : str
        The column that holds the classes.
    features : list of str, optional
        Feature sets; ``a+b`` joins two. By default `cues` if they are given, and otherwise `auditory`.
    classifiers : list of str, default ``["rvm", "svm"]``
        Also `rvm-em`, `gaussian`, `centred`, `compensator` and `mixture`.
    cues : list of str, optional
        Numeric columns, which make the set `cues`. With `log`, their logarithms do.
    per : str, optional
        Build separate models for each value of this column.
    hold_out : list of str, optional
        No value of these columns is in both training and test. By default the speaker, and `word` where
        it determines the label. ``[]`` gives plain stratified folds.
    folds : int, default 5
        Fewer are made where there are fewer groups to hold out.
    repeats, seed : int
        The cross-validation is run `repeats` times, with other folds each time.
    speaker : str, optional
        The speaker's column. By default the one called speaker, talker, subject or participant.
    context : list of str, optional
        The columns that a listener conditions on.
    normalise : str, optional
        Turn the features into z-scores within each value of this column, without using the labels.
    settings : FeatureSettings, optional
    selection : dict, optional
        Arguments for `load_corpus`, such as `tier`.
    jobs, cache, scheduler, progress
        As for `extract_features`. None of them changes the result.
    keep_going : bool
        Also skip and list missing files, and a `per` group with too few tokens for the folds.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"speaker": list("abcd") * 10, "stop": ["b"] * 20 + ["p"] * 20})
    >>> table["vot"] = [*range(5, 25), *range(50, 70)]
    >>> compare(table, "stop", cues="vot", classifiers="gaussian").summary[["classifier", "auc"]]
      classifier  auc
    0   gaussian  1.0
    """
    names = [name.lower() for name in listed(classifiers)] or ["rvm", "svm"]
    data = Dataset.open(source, selection)
    label, per = data.find(label), data.find(per) if per else None
    recipe = make_recipe(
        data,
        label,
        features=features,
        cues=cues,
        log=log,
        speaker=speaker,
        context=context,
        normalise=normalise,
        settings=settings,
    )
    check_classifiers(names, recipe)
    data = data.with_cues(recipe, complete=any(name in MACHINES for name in names))
    data = data.with_text([label, per, recipe.normalise], required=True).with_text(recipe.covariates)
    data.classes(label)
    design = make_design(
        data,
        label,
        speaker=recipe.speaker,
        per=per,
        hold_out=hold_out,
        folds=folds,
        repeats=repeats,
        seed=seed,
    )
    data = data.with_groups(design.hold_out)
    if recipe.audio_sets:
        make_splits(data, design, keep_going=keep_going)  # refuse a hopeless design before the slow step
    data, recipe = data.with_audio(
        recipe, jobs=jobs, cache=cache, scheduler=scheduler, keep_going=keep_going, progress=progress
    )
    data, splits = make_splits(data.normalised(recipe), design, keep_going=keep_going)
    trials = Trials(data, design, splits)
    results = cross_validate(trials, recipe, names, jobs=jobs, scheduler=scheduler, progress=progress)
    return Comparison(trials, recipe, results)
