"""`predict`: a trained model's classes for new tokens."""

from dataclasses import dataclass, replace
from typing import Annotated

import pandas as pd

from ...corpora import Selection, class_labels
from ...corpora.columns import SPEAKER_COLUMNS
from ...features.settings import FeatureSettings
from ...runtime import StrPath
from ...runtime.options import Run, takes_options
from ...runtime.skipped import with_skipped
from ...runtime.tables import beside, write_table
from ..dataset import Dataset, Source
from ..learners import predicted_columns, transformed
from ..options import FeatureOptions
from .model import Model, load_model


@dataclass(frozen=True)
class Prediction:
    """The outcome of `predict`.

    Attributes
    ----------
    table : DataFrame
        The tokens' columns, `predicted`, and `p.CLASS` for each class.
    skipped : DataFrame
        The tokens that were left out, and why.
    inputs : list of path
        The files that were read.
    notes : tuple of str
        What was done to the tokens.

    Examples
    --------
    >>> from cochlearn.pipeline import train
    >>> table = pd.DataFrame({"stop": ["b"] * 20 + ["p"] * 20, "vot": [*range(5, 25), *range(50, 70)]})
    >>> predict(train(table, "stop", cues="vot", classifier="gaussian"), table).write("predictions.csv")
    """

    table: pd.DataFrame
    skipped: pd.DataFrame
    inputs: list[StrPath]
    notes: tuple[str, ...] = ()

    def write(self, path: StrPath) -> None:
        """Write the table, and NAME.skipped.csv beside it if any token was left out."""
        with with_skipped(path, self.skipped, self.inputs):
            write_table(self.table, path)


def _with_covariates(data: Dataset, model: Model, speaker: str | None) -> Dataset:
    """Add the text columns that the model needs, under the names they had in training.

    Only a listener that compensates must be told speaker and context: the mixture copes without them.
    """
    recipe = model.recipe
    speaker = data.find(speaker) if speaker else data.usual(str(recipe.speaker), *SPEAKER_COLUMNS)
    needed = [recipe.normalise, *(recipe.covariates if model.learner.classifier.adapts else [])]
    for name in dict.fromkeys(filter(None, [recipe.normalise, *recipe.covariates])):
        column = speaker if name == recipe.speaker else data.usual(name)
        text = class_labels(data.tokens, column or name, data.name) if column or name in needed else ""
        data = replace(data, values=data.values.assign(**{name: text}))
    return data.with_groups([recipe.normalise] if recipe.normalise else [])


def _for_new_recordings(trained: FeatureSettings | None, given: FeatureSettings) -> FeatureSettings | None:
    """The model's settings, with what differs in the new recordings."""
    if given.calibration is not None and (trained is None or trained.calibration is None):
        raise ValueError(
            "the model was trained without --calibration, so it cannot use the recordings' level"
        )
    changes = {"calibration": given.calibration, "segment_tier": given.segment_tier}
    return trained and replace(trained, **{key: value for key, value in changes.items() if value is not None})


@takes_options
def predict(
    model: Model | StrPath,
    source: Source,
    *,
    options: Annotated[FeatureOptions, "speaker"],
    settings: Annotated[FeatureSettings, "calibration", "segment_tier"],
    selection: Selection,
    run: Run,
) -> Prediction:
    """Classify new tokens, whose features are made exactly as the model's were.

    Parameters
    ----------
    model : Model or path
    source : path, DataFrame, Corpus or Extraction
        It needs no label column.
    options, settings, selection, run : optional
        The options below, as whole groups. The first three say what differs in the new recordings.

    Returns
    -------
    Prediction

    Examples
    --------
    >>> from cochlearn.pipeline import train
    >>> table = pd.DataFrame({"stop": ["b"] * 20 + ["p"] * 20, "vot": [*range(5, 25), *range(50, 70)]})
    >>> model = train(table, "stop", cues="vot", classifier="gaussian")
    >>> predict(model, pd.DataFrame({"vot": [12, 61]})).table["predicted"].tolist()
    ['b', 'p']
    """
    model = model if isinstance(model, Model) else load_model(model)
    learner, data = model.learner, Dataset.open(source, selection)
    wanted = _for_new_recordings(model.recipe.settings, settings)
    recipe = replace(model.recipe, settings=data.settled(wanted) if model.recipe.sets else wanted)
    extents = None if recipe.normalise else model.extents  # z-scores may come from other units
    data = data.with_cues(recipe, complete=not learner.classifier.listener, extents=extents)
    data = _with_covariates(data, model, options.speaker).with_features_for(model.needs, recipe, run)
    frame, added = transformed(
        model.transformers, data.tokens.drop(columns=model.label, errors="ignore"), data.values
    )
    if (columns := data.columns(recipe.features[0]) + added) != learner.columns:
        raise ValueError(
            f"{data.name}: these tokens give {len(columns)} values of {recipe.features[0]}, which are "
            f"not the {len(learner.columns)} that the model was trained on"
        )
    results = predicted_columns(learner.probabilities(frame, model.classes), model.classes)
    return Prediction(beside(data.tokens, results), data.skipped, [*data.inputs, *model.inputs], data.notes)
