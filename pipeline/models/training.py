"""`train`: one model fitted to all the tokens."""

from dataclasses import replace
from typing import Annotated

from ...corpora import Selection
from ...evaluation.design import DesignOptions
from ...features.settings import FeatureSettings
from ...runtime.options import Run, listed, takes_options
from ..comparison.splits import training_groups
from ..dataset import Dataset, Source
from ..learners import Learner, find_classifiers, fit_transformers, transformed
from ..options import FeatureOptions
from .model import Model


@takes_options
def train(
    source: Source,
    label: str,
    *,
    classifier: object = "rvm",
    options: FeatureOptions,
    design: Annotated[DesignOptions, "seed"],
    settings: FeatureSettings | None,
    selection: Selection,
    run: Run,
) -> Model:
    """Fit one classifier to all the tokens. Several feature sets, or sets and cues, are joined into one.

    Parameters
    ----------
    source : path, DataFrame, Corpus or Extraction
    label : str
        The column that holds the classes.
    classifier : str or scikit-learn classifier
        A model with a classifier, transformer, set or ear of your own can predict, but cannot be saved.
    options, design, settings, selection, run : optional
        The options below, as whole groups.

    Returns
    -------
    Model

    Examples
    --------
    >>> table = pd.DataFrame({"stop": ["b"] * 20 + ["p"] * 20, "vot": [*range(5, 25), *range(50, 70)]})
    >>> train(table, "stop", cues="vot", classifier="gaussian").classes
    ['b', 'p']
    """
    data = Dataset.open(source, selection)
    label = data.find(label)
    recipe = data.recipe(label, options, settings)
    features = "+".join(listed(",".join(recipe.features).split("+")))
    (chosen,) = find_classifiers([classifier], recipe).values()
    data = data.labelled(label, recipe, complete=not chosen.listener)
    data, recipe = data.with_features(replace(recipe, features=(features,)), run, label, portable=True)
    classes, labels = data.classes(label), data.values[label].to_numpy(dtype=str)
    run.progress("Training", 0, 1)
    unlabelled = data.tokens.drop(columns=label)
    transformers = fit_transformers(recipe, features, unlabelled, labels, design.seed)
    frame, added = transformed(transformers, unlabelled, data.values)
    groups = training_groups(data, label, recipe.speaker)
    columns = data.columns(features) + added
    learner = Learner.fit(
        chosen, frame, labels, columns=columns, recipe=recipe, groups=groups, seed=design.seed
    )
    run.progress("Training", 1, 1)
    return Model(
        label,
        classes,
        recipe,
        learner,
        len(data.tokens),
        transformers,
        data.skipped,
        data.inputs,
        data.needs,
        data.extents,
        data.notes,
    )
