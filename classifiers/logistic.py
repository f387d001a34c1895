"""The linear baseline: L2-penalised logistic regression, with C found inside the training data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.utils import check_random_state

from ..runtime.types import Codes, Floats
from .catalogue import Classifier
from .folds import Seed, grid_axis, inner_folds
from .machine import LogitClassifier

_PATIENCE = 2  # values of C past the best before the search stops; weak penalties are the slow ones to fit
_TOLERANCE, _SEARCH_TOLERANCE = 1e-5, 5e-4  # on the gradient, in about the weights' standard errors


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticClassifier(LogitClassifier):
    """L2-penalised logistic regression, which tunes itself on its training data.

    The model and C are those of scikit-learn's `LogisticRegression`: with more than two classes it is
    multinomial. The search goes from the strongest penalty to the weakest, each fit starting from the last,
    and stops once two values in a row have not lowered the held-out log loss.
    Features are used as given: standardise them first.

    Parameters
    ----------
    Cs : sequence of float
        The values of C, the inverse of the penalty, to try.
    cv : int
        The number of folds.
    random_state : int, RandomState or None
        Seeds the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    C_ : float
        The chosen value.
    cv_log_loss_ : ndarray of shape (Cs,)
        The mean held-out log loss as C rises; NaN past where the search stopped.
    coef_ : ndarray of shape (outputs, features)
    intercept_ : ndarray of shape (outputs,)
        There is one output for two classes, the log odds of the second, and otherwise one a class.

    Examples
    --------
    >>> model = LogisticClassifier().fit([[0], [1], [2], [7], [8], [9]], list("bbbppp"))
    >>> model.predict([[1.5], [7.5]]).tolist()
    ['b', 'p']
    """

    Cs: Sequence[float] = (0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100, 1000)
    cv: int = 5
    random_state: Seed = 0
    _saved = ("C", "coef", "intercept")

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose C, then train on all rows.

        Parameters
        ----------
        X : array of shape (rows, features)
        y : array of shape (rows,)
            The classes. One with a single row is never held out.
        groups : array of shape (rows,), optional
            Speakers, for example. The search holds out whole groups, and so tunes for new ones, if that
            leaves every class in every training fold.

        Returns
        -------
        self
        """
        X, codes = self._training_set(X, y)
        Cs, centre = grid_axis(self.Cs, "Cs"), X.mean(axis=0)
        folds = inner_folds(codes, groups, self.cv, check_random_state(self.random_state))
        folds[np.bincount(codes)[codes] == 1] = -1
        # On the principal axes the penalty is the same, and the curvature is nearly diagonal.
        centred = X - centre
        axes = np.linalg.svd(centred if X.shape[1] > len(X) else centred.T @ centred, full_matrices=False)[2]
        features = np.vstack([axes @ centred.T, np.ones(len(X))])
        targets = codes == np.arange(len(self.classes_))[:, None]
        self.cv_log_loss_ = _search(features, targets, folds, Cs)
        self.C_ = float(Cs[np.nanargmin(self.cv_log_loss_)])
        weights = _fit(features, targets, np.ones((1, len(X)), dtype=bool), self.C_, None, _TOLERANCE)[:, 0]
        self.coef_ = weights[:, :-1] @ axes
        self.intercept_ = weights[:, -1] - self.coef_ @ centre
        return self

    def _logits(self, X: Floats) -> Floats:
        return X @ self.coef_.T + self.intercept_


def _log_p(weights: Floats, features: Floats) -> Floats:
    """Of shape (classes, models, rows), from weights of shape (outputs, models, features)."""
    logits = (weights.reshape(-1, len(features)) @ features).reshape(*weights.shape[:2], -1)
    return log_softmax(np.concatenate([0 * logits, logits]) if len(logits) == 1 else logits, axis=0)


def _fit(
    features: Floats, targets: np.ndarray, used: np.ndarray, C: float, start: Floats | None, tolerance: float
) -> Floats:
    """The weights of a model for each row of the mask `used`. The last feature is the intercept's.

    The models are fitted together, so that they share each pass over the features.
    """
    outputs = len(targets) if len(targets) > 2 else 1
    first = np.zeros((outputs, len(used), len(features))) if start is None else start
    hits, penalty = 1.0 * targets[:, None] * used, np.append(np.full(len(features) - 1, 1 / C), 0.0)
    p = np.exp(_log_p(first, features)[-outputs:])
    curvature = (used * p * (1 - p)).reshape(-1, used.shape[1]) @ (features**2).T
    unit = 1 / np.sqrt(curvature.reshape(first.shape).mean(axis=0) + penalty + 1e-6)

    def objective(step: Floats) -> tuple[float, Floats]:
        weights = first + unit * step.reshape(first.shape)
        log_p = _log_p(weights, features)
        errors = used * np.exp(log_p[-outputs:]) - hits[-outputs:]
        gradient = (errors.reshape(-1, used.shape[1]) @ features.T).reshape(first.shape) + penalty * weights
        return float((penalty * weights**2).sum() / 2 - np.vdot(hits, log_p)), (unit * gradient).ravel()

    options = {"maxiter": 2000, "gtol": tolerance, "ftol": 1e-15}
    found = minimize(objective, np.zeros(first.size), jac=True, method="L-BFGS-B", options=options)
    return first + unit * found.x.reshape(first.shape)


def _search(features: Floats, targets: np.ndarray, folds: Codes, Cs: Floats) -> Floats:
    """The held-out log loss at each of the rising `Cs`. Rows of fold -1 are always trained on."""
    tests, weights = folds == np.unique(folds[folds >= 0])[:, None], None
    losses = np.full(len(Cs), np.nan)
    if not len(tests):
        losses[0] = 0.0
        return losses
    for step, C in enumerate(Cs):
        weights = _fit(features, targets, ~tests, C, weights, _SEARCH_TOLERANCE)
        losses[step] = -_log_p(weights, features)[targets[:, None] & tests].mean()
        if step - np.nanargmin(losses) == _PATIENCE:
            break
    return losses


LOGISTIC = Classifier(
    "logistic",
    "logistic regression",
    "The logistic regression had an L2 penalty, whose strength was chosen by cross-validation inside the "
    "training fold.",
    lambda task: LogisticClassifier(),
    LogisticClassifier.from_state,
)
