"""`train` and `predict`: one model fitted to all the tokens, saved, and used on new ones."""

from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import features as feature_sets
from ..corpora import class_labels, write_table
from ..evaluation.splitters import group_codes
from ..runtime import StrPath
from ..runtime.progress import Progress, silent
from ..runtime.skipped import with_skipped
from ..runtime.tables import beside
from .dataset import SPEAKER_COLUMNS, Dataset, Names, Recipe, listed, make_recipe
from .learners import ADAPTING, MACHINES, Learner, check_classifiers, estimator_class, predicted_columns
from .model_file import blamed_on, read_model_file, write_model_file

if TYPE_CHECKING:
    from ..features import FeatureSettings
    from .dataset import Source


@dataclass(frozen=True)
class Prediction:
    """`table` has the tokens' columns, `predicted` and `p.CLASS`; `skipped` lists the tokens left out."""

    table: pd.DataFrame
    skipped: pd.DataFrame
    inputs: list[Any]

    def write(self, path: StrPath) -> None:
        """Write the table, and NAME.skipped.csv beside it if any token was left out."""
        with with_skipped(path, self.skipped, self.inputs):
            write_table(self.table, path)


@dataclass(frozen=True)
class Model:
    """A classifier together with the way its input is made. `train` and `load_model` return one.

    `skipped` lists the tokens that training could not use. It is not saved in the model.
    """

    label: str
    classes: list[str]
    recipe: Recipe
    learner: Learner
    tokens: int
    skipped: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    inputs: list[Any] = field(default_factory=list, repr=False)

    def __str__(self) -> str:
        return (
            f"{self.learner.name} on {self.recipe.features[0]}, trained on {self.tokens:,} tokens of "
            f"{len(self.classes)} classes of {self.label}"
        )

    def save(self, path: StrPath) -> None:
        """Write the model, and NAME.skipped.csv beside it if training left any token out."""
        learner, state = self.learner, self.learner.estimator.to_state()
        arrays = {f"state/{key}": value for key, value in state.items() if isinstance(value, np.ndarray)}
        if learner.mean is not None and learner.scale is not None:
            arrays |= {"mean": learner.mean, "scale": learner.scale}
        header = {
            "written_by": f"cochlearn {version('cochlearn')}",
            "label": self.label,
            "classes": self.classes,
            "tokens": self.tokens,
            "recipe": asdict(self.recipe),
            "classifier": learner.name,
            "columns": learner.columns,
            "state": {key: value for key, value in state.items() if f"state/{key}" not in arrays},
        }
        with with_skipped(path, self.skipped, self.inputs):
            write_model_file(path, header, arrays)


def load_model(path: StrPath) -> Model:
    """Open a saved model. Nothing in the file is run as code.

    Raises `ValueError` if the file is damaged, too large, or from a newer release.
    """
    header, arrays = read_model_file(path)
    with blamed_on(path):
        name, recipe = header["classifier"], Recipe(**header["recipe"])
        if settings := header["recipe"]["settings"]:
            recipe = replace(recipe, settings=feature_sets.FeatureSettings(**settings))
        state = {
            key.removeprefix("state/"): array for key, array in arrays.items() if key.startswith("state/")
        }
        estimator = estimator_class(name).from_state({**header["state"], **state})
        scaling = (arrays["mean"], arrays["scale"]) if name in MACHINES else ()
        learner = Learner(name, header["columns"], estimator, *scaling)
        model = Model(header["label"], header["classes"], recipe, learner, header["tokens"], inputs=[path])
        # Parts that do not fit together show up now, and not after an hour of extraction.
        trial = pd.DataFrame(
            {**dict.fromkeys(learner.columns, 1.0), **dict.fromkeys(recipe.covariates, "")}, [0]
        )
        if name != "compensator":  # it would start its sampler, and `from_state` has checked it
            learner.probabilities(trial, model.classes)
        shapes = {array.shape for array in scaling} - {(len(learner.columns),)}
        if shapes or list(estimator.classes_) != model.classes:
            raise ValueError("its parts disagree about the features or the classes")
    return model


def train(
    source: "Source",
    label: str,
    *,
    features: Names = None,
    classifier: str = "rvm",
    cues: Names = None,
    log: bool = False,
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
) -> Model:
    """Fit one classifier to all the tokens.

    The arguments are those of `compare`. Several feature sets, or sets and cues, are joined into one.

    Examples
    --------
    >>> table = pd.DataFrame({"stop": ["b"] * 20 + ["p"] * 20, "vot": [*range(5, 25), *range(50, 70)]})
    >>> model = train(table, "stop", cues="vot", classifier="gaussian")
    >>> predict(model, pd.DataFrame({"vot": [12, 61]})).table["predicted"].tolist()
    ['b', 'p']
    """
    name = classifier.lower()
    data = Dataset.open(source, selection)
    label = data.find(label)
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
    recipe = replace(recipe, features=["+".join(listed(",".join(recipe.features).split("+")))])
    check_classifiers([name], recipe)
    data = data.with_cues(recipe, complete=name in MACHINES)
    data = data.with_text([label, recipe.normalise], required=True).with_text(recipe.covariates)
    data.classes(label)
    data, recipe = data.with_audio(
        recipe, jobs=jobs, cache=cache, scheduler=scheduler, keep_going=keep_going, progress=progress
    )
    data = data.normalised(recipe)
    classes = data.classes(label)
    progress("Training", 0, 1)
    learner = Learner.fit(
        name,
        data.values,
        data.values[label].to_numpy(dtype=str),
        columns=data.columns(recipe.features[0]),
        recipe=recipe,
        groups=group_codes(data.values[recipe.speaker]) if recipe.speaker else None,
        seed=seed,
    )
    progress("Training", 1, 1)
    return Model(label, classes, recipe, learner, len(data.tokens), data.skipped, data.inputs)


def _with_covariates(data: Dataset, model: Model, speaker: str | None) -> Dataset:
    """Add the text columns that the model needs, under the names they had in training.

    Only a listener that compensates must be told speaker and context: the mixture copes without them.
    """
    recipe = model.recipe
    speaker = data.find(speaker) if speaker else data.usual(str(recipe.speaker).casefold(), *SPEAKER_COLUMNS)
    needed = [recipe.normalise, *(recipe.covariates if model.learner.name in ADAPTING else [])]
    for name in dict.fromkeys(filter(None, [recipe.normalise, *recipe.covariates])):
        column = speaker if name == recipe.speaker else data.usual(name.casefold())
        text = class_labels(data.tokens, column or name, data.name) if column or name in needed else ""
        data = replace(data, values=data.values.assign(**{name: text}))
    return data.with_groups([recipe.normalise] if recipe.normalise else [])


def predict(
    model: Model | StrPath,
    source: "Source",
    *,
    speaker: str | None = None,
    calibration: float | None = None,
    segment_tier: str | None = None,
    selection: dict[str, Any] | None = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    keep_going: bool = False,
    progress: Progress = silent,
) -> Prediction:
    """Classify new tokens, whose features are made exactly as the model's were.

    Parameters
    ----------
    model : Model or path
    source : path, DataFrame, Corpus or Extraction
        It needs no label column.
    speaker, calibration, segment_tier : optional
        What differs in the new recordings from those the model was trained on.
    selection, jobs, cache, scheduler, keep_going, progress
        As for `compare`.
    """
    model = model if isinstance(model, Model) else load_model(model)
    recipe, learner = model.recipe, model.learner
    if calibration is not None and (recipe.settings is None or recipe.settings.calibration is None):
        raise ValueError(
            "the model was trained without --calibration, so it cannot use the recordings' level"
        )
    if recipe.settings:
        given = {"calibration": calibration, "segment_tier": segment_tier}
        changes = {key: value for key, value in given.items() if value is not None}
        recipe = replace(recipe, settings=replace(recipe.settings, **changes))
    data = Dataset.open(source, selection).with_cues(recipe, complete=learner.name in MACHINES)
    if recipe.audio_sets and data.settings not in (None, recipe.settings):
        raise ValueError("these features were extracted with other settings than the model's")
    data, _ = _with_covariates(data, model, speaker).with_audio(
        recipe, jobs=jobs, cache=cache, scheduler=scheduler, keep_going=keep_going, progress=progress
    )
    data = data.normalised(recipe)
    if (columns := data.columns(recipe.features[0])) != learner.columns:
        raise ValueError(
            f"{data.name}: these tokens give {len(columns)} values of {recipe.features[0]}, which are "
            f"not the {len(learner.columns)} that the model was trained on"
        )
    results = predicted_columns(learner.probabilities(data.values, model.classes), model.classes)
    return Prediction(beside(data.tokens, results), data.skipped, [*data.inputs, *model.inputs])
