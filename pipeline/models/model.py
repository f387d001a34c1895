"""A trained model, and saving and opening it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version

import numpy as np
import pandas as pd

from ...classifiers.catalogue import CLASSIFIERS
from ...features.catalogue import find_set
from ...features.settings import FeatureSettings
from ...runtime import StrPath
from ...runtime.skipped import none_skipped, with_skipped
from ..cells import Extent
from ..conditions import Needs, inferred_needs
from ..learners import Fitted, Learner
from ..options import FeatureOptions
from ..recipe import Recipe
from .archive import Refused, blamed_on, read_model_file, write_model_file


@dataclass(frozen=True)
class Model:
    """A classifier together with the way its input is made. `train` and `load_model` return one.

    Attributes
    ----------
    label : str
    classes : list of str
    tokens : int
        How many it was trained on.
    recipe, learner, transformers
        How its input is made, and what was fitted to that.
    inputs : list of path
        The files that were read.
    skipped : DataFrame
        The tokens that training could not use. They are not saved in the model.
    needs, extents
        The band and the context that new tokens must have, and the ordinary range of each cue.
    notes : tuple of str
        What training did to the tokens.

    Examples
    --------
    >>> from cochlearn.pipeline import train
    >>> table = pd.DataFrame({"stop": ["b"] * 20 + ["p"] * 20, "vot": [*range(5, 25), *range(50, 70)]})
    >>> print(train(table, "stop", cues="vot", classifier="gaussian"))
    gaussian on cues, trained on 40 tokens of 2 classes of stop
    """

    label: str
    classes: list[str]
    recipe: Recipe
    learner: Learner
    tokens: int
    transformers: Mapping[str, Fitted] = field(default_factory=dict, repr=False)
    skipped: pd.DataFrame = field(default_factory=none_skipped, repr=False)
    inputs: list[StrPath] = field(default_factory=list, repr=False)
    needs: Needs = Needs()
    extents: Mapping[str, Extent] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return (
            f"{self.learner.classifier.name} on {self.recipe.features[0]}, trained on {self.tokens:,} tokens "
            f"of {len(self.classes)} classes of {self.label}"
        )

    def _own_code(self) -> list[str]:
        """The parts that `load_model` could not find by name."""
        classifier, own = self.learner.classifier, list(self.transformers)
        if not (
            classifier.restore
            and classifier.name in CLASSIFIERS
            and classifier == CLASSIFIERS[classifier.name]
        ):
            own.append(classifier.name)
        for name, each in self.recipe.sets.items():
            try:
                built_in = find_set(name) == each and None not in each.versions.values()
            except ValueError:
                built_in = False
            if not built_in:
                own.append(name)
        return own

    def save(self, path: StrPath) -> None:
        """Write the model, and NAME.skipped.csv beside it if training left any token out."""
        if own := self._own_code():
            raise ValueError(f"{path}: a model file holds no code, so it cannot hold your own {own[0]}")
        learner, state = self.learner, self.learner.estimator.to_state()
        arrays = {f"state/{key}": value for key, value in state.items() if isinstance(value, np.ndarray)}
        if learner.mean is not None and learner.scale is not None:
            arrays |= {"mean": learner.mean, "scale": learner.scale}
        header = {
            "written_by": f"cochlearn {version('cochlearn')}",
            "label": self.label,
            "classes": self.classes,
            "tokens": self.tokens,
            "recipe": self.recipe.as_json(),
            "feature_versions": {name: each.versions for name, each in self.recipe.sets.items()},
            "classifier": learner.classifier.name,
            "classifier_version": learner.classifier.version,
            "needs": asdict(self.needs),
            "extents": self.extents,
            "columns": learner.columns,
            "state": {key: value for key, value in state.items() if f"state/{key}" not in arrays},
        }
        with with_skipped(path, self.skipped, self.inputs):
            write_model_file(path, header, arrays)


def _recipe(header: dict) -> Recipe:
    saved: dict = {
        key: tuple(value) if isinstance(value, list) else value for key, value in header["recipe"].items()
    }
    settings = saved.pop("settings")
    recipe = Recipe.of(FeatureOptions(**saved), settings and FeatureSettings(**settings), {})
    for name, each in recipe.sets.items():
        # Format 1 is from when every set and ear had version 1.
        needed = (
            header["feature_versions"][name] if header["version"] > 1 else dict.fromkeys(each.versions, 1)
        )
        if needed != each.versions:
            raise Refused(f"its {name} has the versions {needed}, not {each.versions}; upgrade cochlearn")
    return recipe


def _needs(header: dict, arrays: dict[str, np.ndarray], recipe: Recipe) -> Needs:
    if header["version"] == 1:
        means = dict(zip(header["columns"], arrays.get("mean", []), strict=False))
        return inferred_needs(means, recipe.settings)
    needs = Needs(**header["needs"])
    FeatureSettings(rate=needs.rate, margin=needs.margin or None)  # which checks their ranges
    return replace(needs, edge=float(needs.edge), room=float(needs.room))


def load_model(path: StrPath) -> Model:
    """Open a saved model. Nothing in the file is run as code.

    Parameters
    ----------
    path : path

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is damaged, too large, or from a newer release.

    Examples
    --------
    >>> from cochlearn.pipeline import train
    >>> table = pd.DataFrame({"stop": ["b"] * 20 + ["p"] * 20, "vot": [*range(5, 25), *range(50, 70)]})
    >>> train(table, "stop", cues="vot", classifier="gaussian").save("stop.model")
    >>> load_model("stop.model").classes
    ['b', 'p']
    """
    header, arrays = read_model_file(path)
    with blamed_on(path):
        classifier, recipe = CLASSIFIERS[header["classifier"]], _recipe(header)
        if not classifier.restore or header.get("classifier_version", 1) > classifier.version:
            raise Refused(f"its {classifier.name} is newer than this release's; upgrade cochlearn")
        state = {
            key.removeprefix("state/"): array for key, array in arrays.items() if key.startswith("state/")
        }
        scaling = () if classifier.listener else (arrays["mean"], arrays["scale"])
        learner = Learner(
            classifier, header["columns"], classifier.restore(header["state"] | state), *scaling
        )
        model = Model(header["label"], header["classes"], recipe, learner, header["tokens"], inputs=[path])
        extents = {cue: Extent(*map(float, each)) for cue, each in header.get("extents", {}).items()}
        model = replace(model, needs=_needs(header, arrays, recipe), extents=extents)
        # Parts that do not fit together show up now, and not after an hour of extraction.
        trial = pd.DataFrame(
            {**dict.fromkeys(learner.columns, 1.0), **dict.fromkeys(recipe.covariates, "")}, [0]
        )
        if not classifier.samples:
            learner.probabilities(trial, model.classes)
        shapes = {array.shape for array in scaling} - {(len(learner.columns),)}
        if shapes or list(learner.estimator.classes_) != model.classes:
            raise ValueError("its parts disagree about the features or the classes")
    return model
