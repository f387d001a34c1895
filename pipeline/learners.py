"""A classifier fitted to features, with the scaling that it needs and any transformers before it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from ..classifiers.catalogue import CLASSIFIERS, Classifier, Task
from ..classifiers.sequences.layout import Layout
from ..runtime.types import Codes, Floats
from .recipe import Recipe, named

Fitted = Any
"""A scikit-learn estimator. Which methods it has is known only when it runs."""


def _declared(name: str, estimator: BaseEstimator) -> Classifier:
    """A user's classifier. One that gives no probabilities gets Platt's, from its training data."""
    described = f"{name} was {' '.join(repr(estimator).split())}, on standardised features."
    if not hasattr(estimator, "predict_proba"):
        from sklearn.calibration import CalibratedClassifierCV

        estimator = CalibratedClassifierCV(estimator, cv=3, ensemble=False)  # pyright: ignore[reportArgumentType]
        described += " Its scores became probabilities by Platt's method, inside the training fold."
    return Classifier(name, name, described, lambda task: clone(estimator))  # pyright: ignore[reportArgumentType]


def find_classifiers(chosen: Iterable[object], recipe: Recipe) -> dict[str, Classifier]:
    """Look up classifiers, and refuse an option that none of them would use before any work is done."""
    found: dict[str, Classifier] = {}
    for item in chosen:
        if isinstance(item, str):
            item = CLASSIFIERS[item]
        elif not isinstance(item, Classifier):
            item = _declared(*named(item, {*found, *CLASSIFIERS}))
        item.make(Task([], [], recipe.speaker, list(recipe.context)))
        found[item.name] = item
    if recipe.context and not any(each.listener for each in found.values()):
        listeners = ", ".join(name for name in CLASSIFIERS if CLASSIFIERS[name].listener)
        raise ValueError(f"--context is for the listeners: add -c with one of {listeners}")
    return found


def _seeded(estimator: Fitted, seed: int, *, unset_only: bool) -> Fitted:
    parameters = estimator.get_params()
    names = [name for name in parameters if name.rpartition("__")[2] == "random_state"]
    return estimator.set_params(
        **{name: seed for name in names if not unset_only or parameters[name] is None}
    )


def fit_transformers(
    recipe: Recipe, features: str, tokens: pd.DataFrame, labels: np.ndarray, seed: int
) -> dict[str, Fitted]:
    """Fit a copy of each of the user's transformers in `features` to training tokens."""
    own = {name: recipe.transformers[name] for name in features.split("+") if name in recipe.transformers}
    return {
        name: _seeded(clone(each), seed, unset_only=True).fit(tokens, labels) for name, each in own.items()
    }


def transformed(
    transformers: Mapping[str, Fitted], tokens: pd.DataFrame, values: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """`values` with what the fitted transformers make of the same tokens, and the columns that adds."""
    added = []
    for name, transformer in transformers.items():
        made = transformer.transform(tokens)
        made = np.asarray(made.toarray() if sparse.issparse(made) else made, float).reshape(len(tokens), -1)
        added.append(pd.DataFrame(made, values.index).add_prefix(f"{name}."))
    columns = [column for part in added for column in part.columns]
    return pd.concat([values, *added], axis=1) if added else values, columns


def _layout(columns: list[str], recipe: Recipe) -> Layout | None:
    """Where `columns` hold sequences, if any do."""
    placed = []
    for name, each in recipe.sets.items():
        own = [place for place, column in enumerate(columns) if column.startswith(f"{name}.")]
        if each.layout and own:
            placed.append((each.layout, slice(own[0], own[-1] + 1)))
    return Layout.joined(placed) if placed else None


def predicted_columns(probabilities: Floats, classes: list[str]) -> pd.DataFrame:
    """`predicted`, the likeliest class, and `p.CLASS` for each class."""
    table = pd.DataFrame(probabilities, columns=[f"p.{name}" for name in classes])
    table.insert(0, "predicted", np.array(classes, dtype=object)[probabilities.argmax(axis=1)])
    return table


@dataclass(frozen=True)
class Learner:
    """A fitted classifier. A listener has no `mean` and `scale`; others have those of their training data."""

    classifier: Classifier
    columns: list[str]
    estimator: Fitted
    mean: Floats | None = None
    scale: Floats | None = None

    @classmethod
    def fit(
        cls,
        classifier: Classifier,
        frame: pd.DataFrame,
        labels: np.ndarray,
        *,
        columns: list[str],
        recipe: Recipe,
        groups: Codes | None,
        seed: int,
    ) -> "Learner":
        """Fit a classifier to the `columns` of `frame`, which also holds speaker and context.

        One that tunes itself holds out whole `groups`, so that it tunes for new ones.
        """
        on_logs = (
            () if recipe.normalise else tuple(f"{name}." for name, each in recipe.sets.items() if each.logged)
        )
        logged = [column for column in columns if column.startswith(on_logs)]
        layout = _layout(columns, recipe)
        estimator = classifier.make(Task(columns, logged, recipe.speaker, list(recipe.context), layout))
        estimator = _seeded(estimator, seed, unset_only=classifier.name not in CLASSIFIERS)
        if classifier.listener:
            return cls(classifier, columns, estimator.fit(frame, labels))
        x = frame[columns].to_numpy(dtype=float)
        mean, scale = np.zeros(len(columns)), np.ones(len(columns))
        if not (layout and classifier.on_sequences):  # scaling each frame apart would spoil a sequence
            x = (scaler := StandardScaler()).fit_transform(x)
            mean, scale = np.asarray(scaler.mean_), np.asarray(scaler.scale_)
        estimator.fit(x, labels, **({"groups": groups} if has_fit_parameter(estimator, "groups") else {}))
        return cls(classifier, columns, estimator, mean, scale)

    @property
    def kept(self) -> Codes | None:
        """The training rows that are decision vectors, if the classifier has such."""
        return getattr(self.estimator, "vector_indices_", None)

    def probabilities(self, frame: pd.DataFrame, classes: Sequence[str]) -> Floats:
        """The probability of each of `classes`; one that the training data lacked has none."""
        x = frame
        if self.mean is not None and self.scale is not None:
            x = (frame[self.columns].to_numpy(dtype=float) - self.mean) / self.scale
        known = self.estimator.predict_proba(x)
        if not np.isfinite(known).all():
            raise ValueError(f"{self.classifier.name} gave probabilities that are not numbers")
        result = np.zeros((len(frame), len(classes)))
        result[:, [classes.index(label) for label in self.estimator.classes_]] = known
        return result
