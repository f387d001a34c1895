"""The classifiers that the commands know by name, each with the scaling that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from .. import classifiers
from ..runtime.types import Codes, Floats
from .dataset import Recipe
from .listeners import LISTENERS, make_listener

# By name, so that a run imports only the machines it uses.
MACHINES = {
    "rvm": "RVMClassifier",
    "rvm-cv": "RVMClassifier",
    "svm": "SVMClassifier",
    "rvm-em": "EMRVMClassifier",
}

# These listeners adjust to each speaker and context from the unlabelled tokens that they are given.
ADAPTING = ("centred", "compensator")


def estimator_class(name: str) -> Any:
    """The estimator behind a name such as `rvm`."""
    if name in MACHINES:
        return getattr(classifiers, MACHINES[name])
    if name in LISTENERS:
        return LISTENERS[name]
    raise ValueError(f"unknown classifier {name!r}; choose from {', '.join([*MACHINES, *LISTENERS])}")


def check_classifiers(names: list[str], recipe: Recipe) -> None:
    """Refuse an unknown classifier, or an option that none of them would use, before any work is done."""
    for name in names:
        if name not in MACHINES:
            estimator_class(name)
            make_listener(name, [], speaker=recipe.speaker, context=recipe.context, seed=0)
    if recipe.context and all(name in MACHINES for name in names):
        raise ValueError(f"--context is for the listeners: add -c with one of {', '.join(LISTENERS)}")


def predicted_columns(probabilities: Floats, classes: list[str]) -> pd.DataFrame:
    """`predicted`, the likeliest class, and `p.CLASS` for each class."""
    table = pd.DataFrame(probabilities, columns=[f"p.{name}" for name in classes])
    table.insert(0, "predicted", np.array(classes, dtype=object)[probabilities.argmax(axis=1)])
    return table


@dataclass(frozen=True)
class Learner:
    """A fitted classifier. A machine has the `mean` and `scale` of its training data; a listener has none."""

    name: str
    columns: list[str]
    estimator: Any
    mean: Floats | None = None
    scale: Floats | None = None

    @classmethod
    def fit(
        cls,
        name: str,
        frame: pd.DataFrame,
        labels: np.ndarray,
        *,
        columns: list[str],
        recipe: Recipe,
        groups: Codes | None,
        seed: int,
    ) -> "Learner":
        """Fit the classifier `name` to the `columns` of `frame`, which also holds speaker and context.

        A machine that tunes itself holds out whole `groups`, so that it tunes for new ones.
        """
        if name not in MACHINES:
            told = {
                "speaker": recipe.speaker,
                "context": recipe.context,
                "normalised": bool(recipe.normalise),
            }
            return cls(name, columns, make_listener(name, columns, seed=seed, **told).fit(frame, labels))
        machine = estimator_class(name)(**({"gamma": "cv"} if name == "rvm-cv" else {}))
        if "random_state" in machine.get_params():
            machine.set_params(random_state=seed)
        scaler = StandardScaler()
        x = scaler.fit_transform(frame[columns].to_numpy(dtype=float))
        machine.fit(x, labels, **({"groups": groups} if has_fit_parameter(machine, "groups") else {}))
        return cls(name, columns, machine, np.asarray(scaler.mean_), np.asarray(scaler.scale_))

    def probabilities(self, frame: pd.DataFrame, classes: Sequence[str]) -> Floats:
        """The probability of each of `classes`; one that the training data lacked has none."""
        x = frame
        if self.mean is not None and self.scale is not None:
            x = (frame[self.columns].to_numpy(dtype=float) - self.mean) / self.scale
        known = self.estimator.predict_proba(x)
        if not np.isfinite(known).all():
            raise ValueError(f"{self.name} gave probabilities that are not numbers")
        result = np.zeros((len(frame), len(classes)))
        result[:, [classes.index(label) for label in self.estimator.classes_]] = known
        return result
