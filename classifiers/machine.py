"""What the classifiers of arrays share: input checks, prediction from logits, and the saved state."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..runtime.types import Codes, Floats
from .catalogue import State

MAX_ROWS = 100_000
MAX_CLASSES = 200
_MAX_VALUE = 1e30  # the solvers take eighth powers of the features
_PREDICTION_ROWS = 512  # rows are predicted in blocks, so that memory does not grow with their number


def check_size(rows: int, classes: int) -> None:
    """Refuse a training set that has one class only, or is past the limits."""
    if classes < 2:
        raise ValueError("the training labels hold one class only; two or more are needed")
    if rows > MAX_ROWS:
        raise ValueError(f"{rows:,} training rows are past the limit of {MAX_ROWS:,}; train on a sample")
    if classes > MAX_CLASSES:
        raise ValueError(f"{classes:,} classes are past the limit of {MAX_CLASSES}; is this the right label?")


def log_probabilities(logits: Floats) -> Floats:
    """The log probability of each class, from one column of log odds or from a logit for each."""
    return log_expit(logits * [-1, 1]) if logits.shape[1] == 1 else log_softmax(logits, axis=1)


class LogitClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of arrays whose probabilities come from logits."""

    n_features_in_: int
    feature_names_in_: np.ndarray
    _saved: tuple[str, ...]  # the fitted attributes that prediction needs, each without its underscore

    def _logits(self, X: Floats) -> Floats:
        """One column of log odds for two classes; otherwise log probabilities, up to a constant a row."""
        raise NotImplementedError

    def decision_function(self, X: ArrayLike) -> Floats:
        """The logits, whose sigmoid or softmax is `predict_proba`.

        Parameters
        ----------
        X : array of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            The log odds of the second class, or with more classes one logit for each.
        """
        check_is_fitted(self, "intercept_")
        rows = np.asarray(validate_data(self, X, reset=False, dtype=np.float64))  # pyright: ignore[reportArgumentType]
        blocks = (rows[first : first + _PREDICTION_ROWS] for first in range(0, len(rows), _PREDICTION_ROWS))
        logits = np.concatenate([self._logits(block) for block in blocks])
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class.

        Parameters
        ----------
        X : array of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        logits = self.decision_function(X)
        return expit(np.column_stack([-logits, logits])) if logits.ndim == 1 else softmax(logits, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row.

        Parameters
        ----------
        X : array of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        logits = self.decision_function(X)
        return self.classes_[(logits > 0).astype(np.intp) if logits.ndim == 1 else logits.argmax(axis=1)]

    def _checked(self, X: ArrayLike, y: ArrayLike, reset: bool = True) -> tuple[Floats, np.ndarray]:
        checked: Any = validate_data(self, X, y, reset=reset, dtype=np.float64, order="C")  # pyright: ignore[reportArgumentType]
        if checked[1].dtype.kind not in "biuU":  # these are always classes, and the check is slow
            check_classification_targets(checked[1])
        if max(checked[0].max(), -checked[0].min()) > _MAX_VALUE:
            raise ValueError(f"features past {_MAX_VALUE:g} are too large; standardise them")
        return checked

    def _training_set(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Codes]:
        """The checked rows and their class numbers. Sets `classes_`."""
        X, y = self._checked(X, y)
        classes, codes = np.unique(y, return_inverse=True)
        check_size(len(X), len(classes))
        self.classes_ = classes
        return X, codes

    def to_state(self) -> State:
        """What prediction needs, for a model file.

        Returns
        -------
        dict
            Plain arrays and JSON values.
        """
        check_is_fitted(self, "intercept_")
        state = {name: getattr(self, f"{name}_") for name in ("n_features_in", *self._saved)}
        for name in ("classes", "feature_names_in"):
            if hasattr(self, f"{name}_"):
                state[name] = np.array(getattr(self, f"{name}_").tolist())  # text, never objects
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a fitted model.

        Parameters
        ----------
        state : mapping
            What `to_state` gave.

        Returns
        -------
        estimator
            Ready to predict.
        """
        model = cls()
        for name in ("classes", "n_features_in", *cls._saved):
            setattr(model, f"{name}_", state[name])
        if "feature_names_in" in state:
            model.feature_names_in_ = np.asarray(state["feature_names_in"], dtype=object)
        return model
