"""The prefix study's baseline: an RBF support vector machine with C and gamma found by grid search."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from ...runtime.types import Codes, Floats
from ..catalogue import Classifier
from ..folds import Seed, grid_axis, inner_folds
from ..kernels import Kernel, log_rbf, width_rule
from ..machine import LogitClassifier
from .updates import fit_sigmoid, held_out_decisions

_SEARCH_ROWS = 4_000  # the search holds a square matrix, so past this it runs on a sample


@dataclass(eq=False, repr=False, kw_only=True)
class SVMClassifier(LogitClassifier):
    """An RBF support vector machine that tunes itself on its training data.

    Platt's sigmoid turns each pair of classes' held-out decisions into probabilities, and the point of
    the grid with the least log loss wins. Classes weigh equally in the margin, since otherwise a rare
    class that overlaps another is ignored; the sigmoids restore the base rates.
    Distances are shared by the whole grid, and each kernel matrix by all folds and values of C. The
    winner is refitted by `sklearn.svm.SVC`. Features are used as given: standardise them first.

    Parameters
    ----------
    Cs : sequence of float
        The values of C to try.
    gamma_factors : sequence of float
        The values of gamma to try, as multiples of the RVM's default.
    cv : int
        The number of folds.
    random_state : int, RandomState or None
        Seeds the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    C_, gamma_ : float
        The chosen point.
    cv_log_loss_ : ndarray of shape (gammas, Cs)
        The pairs' mean held-out log loss over the grid, both axes rising.
    vector_indices_ : ndarray of shape (vectors,)
        The training rows that are support vectors.
    support_vectors_ : ndarray of shape (vectors, features)
    dual_coef_ : ndarray of shape (pairs, vectors)
    intercept_ : ndarray of shape (pairs,)
        Each pair's decision, positive for its later class.
    sigmoids_ : ndarray of shape (pairs, 2)
        Platt's slope and offset.

    Examples
    --------
    >>> SVMClassifier().fit([[0], [1], [2], [7], [8], [9]], list("bbbppp")).predict([[1.5], [7.5]]).tolist()
    ['b', 'p']
    """

    Cs: Sequence[float] = (0.25, 1, 4, 16, 64, 256)
    gamma_factors: Sequence[float] = (1 / 64, 1 / 16, 1 / 4, 1, 4, 16)
    cv: int = 5
    random_state: Seed = 0
    _saved = ("vector_indices", "C", "gamma", "support_vectors", "dual_coef", "intercept", "sigmoids")

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search the grid, then train on all rows.

        Parameters
        ----------
        X : array of shape (rows, features)
        y : array of shape (rows,)
            The classes.
        groups : array of shape (rows,), optional
            Speakers, for example. The search holds out whole groups, and so tunes and calibrates for new
            ones, if that leaves every class in every training fold.

        Returns
        -------
        self
        """
        X, codes = self._training_set(X, y)
        Cs, factors = grid_axis(self.Cs, "Cs"), grid_axis(self.gamma_factors, "gamma_factors")
        random = check_random_state(self.random_state)
        rows = _sample(codes, random)
        folds = inner_folds(codes, groups, self.cv, random, rows)
        gammas, centred = factors * width_rule(X), X - X.mean(axis=0)
        costs = len(codes) / len(self.classes_) / np.bincount(codes)
        self.cv_log_loss_, sigmoids = _search(centred[rows], codes[rows], folds, gammas, Cs, costs)
        g, c = divmod(int(self.cv_log_loss_.argmin()), len(Cs))
        self.sigmoids_ = sigmoids[g, c].copy()
        self.gamma_, self.C_ = float(gammas[g]), float(Cs[c])

        machine: Any = SVC(C=self.C_, gamma=self.gamma_, class_weight="balanced").fit(centred, codes)  # pyright: ignore[reportArgumentType]
        self.vector_indices_ = machine.support_.astype(np.intp)
        self.support_vectors_ = X[self.vector_indices_]
        # SVC packs the pairs' coefficients, and with several classes favours each pair's earlier one.
        sign, owner = (1 if len(self.classes_) == 2 else -1), codes[self.vector_indices_]
        packed = sign * machine.dual_coef_
        self.dual_coef_ = np.array(
            [packed[b - 1] * (owner == a) + packed[a] * (owner == b) for a, b in _pairs(len(self.classes_))]
        )
        self.intercept_ = sign * machine.intercept_
        return self

    def _logits(self, X: Floats) -> Floats:
        kernel = Kernel("rbf", self.gamma_, self.support_vectors_.mean(axis=0))
        decisions = (self.dual_coef_ @ kernel(self.support_vectors_, X)).T + self.intercept_
        logits = decisions * self.sigmoids_[:, 0] + self.sigmoids_[:, 1]
        return logits if len(self.classes_) == 2 else np.log(_couple(expit(logits), len(self.classes_)))


def _pairs(classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(classes), 2))


def _sample(codes: Codes, random: np.random.RandomState) -> Codes:
    """The rows to search on: all, or a share of each class that spares the rare ones."""
    if len(codes) <= _SEARCH_ROWS:
        return np.arange(len(codes))
    counts = np.bincount(codes)
    quotas = np.maximum(counts * _SEARCH_ROWS // len(codes), 20)
    return np.concatenate([random.permutation(np.flatnonzero(codes == c))[:n] for c, n in enumerate(quotas)])


def _search(
    X: Floats, codes: Codes, folds: Codes, gammas: Floats, Cs: Floats, costs: Floats
) -> tuple[Floats, Floats]:
    """The log loss at each point of the grid, and there each pair's sigmoid."""
    pairs = _pairs(int(codes.max()) + 1)
    results, cases = np.empty((len(gammas), len(Cs), len(pairs), 3)), 0
    for pair, (a, b) in enumerate(pairs):
        rows = np.flatnonzero((codes == a) | (codes == b))
        signs, cases = np.where(codes[rows] == b, 1.0, -1.0), cases + len(rows)
        # In units of the widest kernel, so that single precision holds whatever the features' scale.
        exponents = np.minimum(log_rbf(X[rows], X[rows], gammas[0]), 0, dtype=np.float32)
        for g, gamma in enumerate(gammas):
            K = np.exp(np.maximum(exponents * np.float32(gamma / gammas[0]), -40))
            results[g, :, pair] = [
                fit_sigmoid(row, signs)
                for row in held_out_decisions(K, signs * costs[codes[rows]], folds[rows], Cs)
            ]
    return results[..., 2].sum(axis=2) / cases, results[..., :2]


def _couple(later: Floats, classes: int) -> Floats:
    """Class probabilities from each pair's, by the second method of Wu, Lin & Weng (2004)."""
    a, b = np.triu_indices(classes, 1)
    wins = np.zeros((len(later), classes, classes))
    wins[:, b, a] = np.clip(later, 1e-7, 1 - 1e-7)
    wins[:, a, b] = 1 - wins[:, b, a]
    quadratic = -wins * wins.transpose(0, 2, 1)
    quadratic[:, range(classes), range(classes)] = (wins**2).sum(axis=1)
    # On the plane Σp = 1, adding one to every entry moves no minimum, and makes the matrix invertible.
    p = np.maximum(np.linalg.solve(quadratic + 1, np.ones(classes)), 1e-15)
    return p / p.sum(axis=1, keepdims=True)


SVM = Classifier(
    "svm",
    "the SVM",
    "The support vector machine (SVM) had a Gaussian kernel, with C and gamma found by a grid search inside "
    "the training fold.",
    lambda task: SVMClassifier(),
    SVMClassifier.from_state,
)
