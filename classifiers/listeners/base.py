"""What the Bayesian listeners share: reading cues, labels, grouping columns and priors from a table."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from ..catalogue import State, Task

Table = pd.DataFrame | np.ndarray | Sequence[Sequence[float]]
Level = tuple[str, ...]
"""A combination of the values of some columns."""
Columns = str | Sequence[str] | None
Priors = str | Mapping[Any, float] | ArrayLike | None


def as_list(columns: Columns) -> list[str]:
    """No name, one name or several, as a list."""
    return [] if columns is None else [columns] if isinstance(columns, str) else list(columns)


def column(table: object, name: str) -> pd.Series:
    """One column of a table, or a `ValueError` that lists the columns there are."""
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"X must be a DataFrame with the column {name!r}")
    if name not in table.columns:
        raise ValueError(f"no column {name!r}; the table has {', '.join(map(str, table.columns))}")
    return table[name]


def read_levels(table: Table, columns: Columns) -> tuple[np.ndarray, list[Level]]:
    """Number the combinations of values in `columns`, which are read as text (a missing value is "").

    Returns each row's number and the combinations in sorted order. With no columns, all rows are alike.
    """
    codes, levels = np.zeros(len(table), np.intp), [()]
    for name in as_list(columns):
        raw, values = column(table, name).factorize()
        texts = [str(value).strip() for value in values.tolist()] + [""]  # a missing value has code -1
        names, ranks = np.unique(texts, return_inverse=True)
        codes, pairs = pd.factorize(codes * len(names) + ranks[raw], sort=True)
        levels = [(*levels[pair // len(names)], str(names[pair % len(names)])) for pair in pairs.tolist()]
    return codes, levels


def has_cues(values: np.ndarray) -> np.ndarray:
    """Which tokens have at least one cue."""
    return np.asarray(~np.isnan(values).all(axis=1))


def sum_by(codes: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The sums of the rows of `values` that have each code: shape (size, columns)."""
    return np.stack([np.bincount(codes, each, size) for each in values.T], axis=1, dtype=float)


def read_priors(priors: Priors, classes: np.ndarray, default: np.ndarray) -> np.ndarray:
    """Class priors in the order of `classes`."""
    if priors is None:
        return default
    if isinstance(priors, str):
        if priors != "uniform":
            raise ValueError(f"priors must be 'uniform' or a probability for each class, not {priors!r}")
        return np.full(len(classes), 1 / len(classes))
    if isinstance(priors, Mapping | pd.Series):
        stated = dict(priors.items())
        if set(stated) != set(classes.tolist()):
            raise ValueError(f"priors name {list(stated)}, but the classes are {classes.tolist()}")
        priors = [stated[name] for name in classes.tolist()]
    values = np.asarray(priors, float)
    if values.shape != classes.shape or not (values >= 0).all() or abs(values.sum() - 1) > 1e-3:
        raise ValueError(f"priors must be {len(classes)} probabilities that sum to 1, not {values.tolist()}")
    return values / values.sum()


def safe_log(probabilities: np.ndarray) -> np.ndarray:
    """The logarithm, with minus infinity for an impossible event and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


class Listener(ClassifierMixin, BaseEstimator):
    """Base of the listeners. A subclass has the parameters `cues`, `log` and `priors`."""

    cues: Columns
    log: bool | Sequence[str]
    priors: Priors

    def predict_proba(self, X: Table) -> np.ndarray:
        """The posterior probability of each class: shape (tokens, classes)."""
        raise NotImplementedError

    def predict(self, X: Table, **options: object) -> np.ndarray:
        """The most probable class of each token.

        Parameters
        ----------
        X : DataFrame or array of shape (tokens, cues)
        **options
            Those of `predict_proba`.

        Returns
        -------
        ndarray of shape (tokens,)
        """
        best = self.predict_proba(X, **options).argmax(axis=1)
        return self.classes_[best]

    def _grouping(self) -> list[str]:
        """The columns that are not cues."""
        raise NotImplementedError

    def _learn(self, X: Table, values: np.ndarray, labels: np.ndarray) -> None:
        """Fit to the cue values and class numbers, once the cues, classes and priors are settled."""
        raise NotImplementedError

    def fit(self, X: Table, y: ArrayLike) -> Self:
        """Learn from labelled tokens.

        Parameters
        ----------
        X : DataFrame or array of shape (tokens, cues)
            A table also holds the columns of talker, context or group. A cue may be missing (NaN).
        y : array of shape (tokens,)
            The classes.

        Returns
        -------
        self
        """
        if isinstance(X, pd.DataFrame):
            self.cues_ = as_list(self.cues) or [name for name in X.columns if name not in self._grouping()]
            if not self.cues_:
                raise ValueError("the table has no cue columns")
        else:
            X = self._checked(X)
            self.cues_ = as_list(self.cues) or list(range(X.shape[1]))
        self.n_features_in_ = len(self.cues_)
        logged = self.cues_ if self.log is True else as_list(self.log or None)
        if unknown := [name for name in logged if name not in self.cues_]:
            raise ValueError(f"log names {unknown[0]!r}, which is not a cue")
        self.logged_ = np.array([name in logged for name in self.cues_])
        labels = self._read_labels(y)
        values = self._read_cues(X)
        if len(values) != len(labels):
            raise ValueError(f"there are {len(values)} tokens but {len(labels)} labels")
        if (empty := np.isnan(values).all(axis=0)).any():
            raise ValueError(f"the cue {self.cues_[empty.argmax()]!r} has no values")
        self.class_shares_ = np.bincount(labels) / len(labels)
        self.priors_ = read_priors(self.priors, self.classes_, self.class_shares_)
        self._learn(X, values, labels)
        return self

    def _read_labels(self, y: ArrayLike) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        flat = y if isinstance(y, pd.Series | np.ndarray) and y.ndim == 1 else column_or_1d(y, warn=True)
        labels, classes = pd.factorize(flat, sort=True)
        self.classes_ = np.asarray(classes)
        if (labels < 0).any():
            raise ValueError(f"the label of token {labels.argmin()} is missing (NaN)")
        if self.classes_.dtype.kind not in "biu" and not all(isinstance(c, str) for c in self.classes_):
            check_classification_targets(self.classes_[labels])
        if len(classes) < 2:
            raise ValueError(
                f"a listener needs at least two classes, but the labels hold {len(classes)} class"
            )
        return labels

    def _checked(self, X: Table) -> np.ndarray:
        """`X` as a float array. scikit-learn's check takes longer than a small fit, so most skip it."""
        if type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size and not np.isinf(X).any():
            return X
        return check_array(X, estimator=self, dtype="float64", ensure_all_finite="allow-nan")  # pyright: ignore[reportArgumentType]

    def _read_cues(self, X: Table) -> np.ndarray:
        """The cues on the model's scale: shape (tokens, cues), NaN where one is missing."""
        check_is_fitted(self, "cues_")
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in self.cues_):
            values = np.empty((len(X), len(self.cues_)), order="F")
            for j, name in enumerate(self.cues_):
                cue = column(X, str(name))
                try:
                    values[:, j] = cue.to_numpy(float, na_value=np.nan)
                except (TypeError, ValueError) as error:
                    raise ValueError(f"the cue {name!r} is not numeric: {error}") from error
            if (infinite := np.isinf(values).any(axis=0)).any():
                raise ValueError(f"the cue {self.cues_[infinite.argmax()]!r} holds an infinite value")
        else:
            if isinstance(X, pd.DataFrame) and set(self.cues_) <= set(X.columns):
                X = X[self.cues_]
            values = np.array(self._checked(X), order="F")
            if values.shape[1] != len(self.cues_):
                raise ValueError(
                    f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{len(self.cues_)} features as input"
                )
        for j in np.flatnonzero(self.logged_):
            if (values[:, j] <= 0).any():
                raise ValueError(
                    f"the cue {self.cues_[j]!r} holds {np.nanmin(values[:, j]):g}, which has no log"
                )
            values[:, j] = np.log(values[:, j])
        return values

    def _usable(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Which training tokens have at least one cue. Every class needs one."""
        heard = has_cues(values)
        if not (counts := np.bincount(labels[heard], minlength=len(self.classes_))).all():
            raise ValueError(f"no token of the class {self.classes_.tolist()[counts.argmin()]!r} can be used")
        return heard

    def to_state(self) -> State:
        """The fitted listener, for a model file.

        Returns
        -------
        dict
            Plain arrays and JSON values.
        """
        check_is_fitted(self, "cues_")
        return {
            "cues": list(self.cues_),
            "logged": self.logged_,
            "classes": self.classes_.tolist(),
            "class_shares": self.class_shares_,
            "priors": self.priors_,
            **self._state(),
        }

    def _state(self) -> State:
        """What this kind of listener saves besides."""
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a fitted listener.

        Parameters
        ----------
        state : mapping
            What `to_state` gave.

        Returns
        -------
        listener
            Ready to predict.
        """
        listener = cls()
        listener._restore(state)
        return listener

    def _restore(self, state: State) -> None:
        self.cues = self.cues_ = list(state["cues"])
        self.n_features_in_ = len(self.cues_)
        self.logged_ = np.asarray(state["logged"], bool)
        self.log = [name for name, logged in zip(state["cues"], self.logged_, strict=True) if logged]
        self.classes_ = np.asarray(state["classes"])
        self.class_shares_ = np.asarray(state["class_shares"], float)
        self.priors = self.priors_ = np.asarray(state["priors"], float)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def compensated(task: Task, name: str) -> dict[str, Any]:
    """The parameters of a listener that compensates for speaker and context."""
    if task.speaker is None and not task.context:
        raise ValueError(
            f"{name} needs something to compensate for: name a column with --speaker or --context"
        )
    return {"cues": task.columns, "talker": task.speaker, "context": task.context, "log": task.logged}
