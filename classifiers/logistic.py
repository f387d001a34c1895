"""The linear baseline: L2-penalised logistic regression, with C found inside the training data."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state

from ..runtime.types import Codes, Floats
from .catalogue import Classifier
from .folds import Seed, grid_axis, inner_folds
from .machine import LogitClassifier, log_probabilities

_PATIENCE = 2  # values of C past the best before the search stops; weak penalties are the slow ones to fit


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticClassifier(LogitClassifier):
    """scikit-learn's L2-penalised logistic regression, which tunes itself on its training data.

    With more than two classes it is multinomial. The search goes from the strongest penalty to the weakest,
    each fit starting from the last, and stops once two values in a row have not lowered the held-out log
    loss. Features are used as given: standardise them first.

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
        centred = X - centre  # which changes only the intercept, and speeds the solver
        with warnings.catch_warnings():
            # scikit-learn takes many small classes for a regression target.
            warnings.filterwarnings("ignore", "The number of unique classes")
            self.cv_log_loss_ = _search(centred, codes, folds, Cs)
            self.C_ = float(Cs[np.nanargmin(self.cv_log_loss_)])
            model = _regression().set_params(C=self.C_).fit(centred, codes)
        self.coef_, self.intercept_ = model.coef_, model.intercept_ - model.coef_ @ centre
        return self

    def _logits(self, X: Floats) -> Floats:
        return X @ self.coef_.T + self.intercept_


def _regression() -> LogisticRegression:
    """Newton's method copes with correlated features, on which L-BFGS runs out of steps."""
    return LogisticRegression(solver="newton-cg", tol=1e-6, max_iter=1000, warm_start=True)


def _search(X: Floats, codes: Codes, folds: Codes, Cs: Floats) -> Floats:
    """The held-out log loss at each of the rising `Cs`. Rows of fold -1 are always trained on."""
    models = {fold: _regression() for fold in np.unique(folds[folds >= 0])}
    losses = np.full(len(Cs), np.nan)
    for step, C in enumerate(Cs):
        total = 0.0
        for fold, model in models.items():
            test = folds == fold
            model.set_params(C=C).fit(X[~test], codes[~test])
            log_p = log_probabilities(X[test] @ model.coef_.T + model.intercept_)
            total -= log_p[np.arange(len(log_p)), codes[test]].sum()
        losses[step] = total / max(np.count_nonzero(folds >= 0), 1)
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
