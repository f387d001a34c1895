"""The prefix study's baseline: an RBF support vector machine with C and gamma found by grid search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from ...runtime.types import Codes, Floats, Singles
from ..catalogue import Classifier
from ..folds import Seed, grid_axis, inner_folds, sample_rows
from ..kernels import CACHED_VALUES, Kernel, rbf_factors, width_rule
from ..machine import LogitClassifier
from ..sequences.svm import WarpingSVM
from .pairs import fit_large_pairs, fit_pairs, pair_logits, search

_SEARCH_ROWS = 4_000  # the search holds a square matrix, so past this it runs on a sample
_LIBSVM_ROWS = 1_000  # in the average pair of classes; past this, training in blocks is faster


@dataclass(eq=False, repr=False, kw_only=True)
class SVMClassifier(LogitClassifier):
    """An RBF support vector machine that tunes itself on its training data.

    Platt's sigmoid turns each pair of classes' held-out decisions into probabilities, and the point of
    the grid with the least log loss wins. Classes weigh equally in the margin, since otherwise a rare
    class that overlaps another is ignored; the sigmoids restore the base rates.
    Distances are shared by the whole grid, and each kernel matrix by all folds and values of C. The
    winner is refitted by `sklearn.svm.SVC`, or past a thousand rows by a faster solver of the same problem.
    Features are used as given: standardise them first.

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
        The pairs' mean held-out log loss over the grid, both axes rising. With two classes and 1,000 rows
        or more, it is infinite at the high values of C that were not tried, since lower ones overfitted.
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
        rows = sample_rows(codes, _SEARCH_ROWS, random)
        folds = inner_folds(codes, groups, self.cv, random, rows)
        gammas, centred = factors * width_rule(X), X - X.mean(axis=0)

        def exponents(pair: Codes) -> Singles:
            """In units of the widest kernel, so that single precision holds whatever the features' scale."""
            left, right = rbf_factors(centred[rows[pair]], centred[rows[pair]], gammas[0])
            values, step = np.empty((len(pair), len(pair)), np.float32), -(-CACHED_VALUES // len(pair))
            for at in range(0, len(pair), step):
                np.minimum(left[at : at + step] @ right.T, 0, out=values[at : at + step])
            return values

        self.cv_log_loss_, sigmoids = search(exponents, codes[rows], folds, gammas / gammas[0], Cs, codes)
        g, c = divmod(int(self.cv_log_loss_.argmin()), len(Cs))
        self.sigmoids_ = sigmoids[g, c].copy()
        self.gamma_, self.C_ = float(gammas[g]), float(Cs[c])
        fit = fit_large_pairs if 2 * len(X) / len(self.classes_) > _LIBSVM_ROWS else fit_pairs
        self.vector_indices_, self.dual_coef_, self.intercept_ = fit(
            centred, codes, C=self.C_, gamma=self.gamma_
        )
        self.support_vectors_ = X[self.vector_indices_]
        return self

    def _logits(self, X: Floats) -> Floats:
        kernel = Kernel("rbf", self.gamma_, self.support_vectors_.mean(axis=0))
        decisions = (self.dual_coef_ @ kernel(self.support_vectors_, X)).T + self.intercept_
        return pair_logits(decisions, self.sigmoids_, len(self.classes_))


SVM = Classifier(
    "svm",
    "the SVM",
    "The support vector machine (SVM) had a Gaussian kernel, with C and gamma found by a grid search inside "
    "the training fold.",
    lambda task: WarpingSVM(task.layout) if task.layout else SVMClassifier(),
    lambda state: (WarpingSVM if "terms" in state else SVMClassifier).from_state(state),
    version=2,
    on_sequences="On sequences, the support vector machine (SVM) had a time-warping kernel, with C and gamma "
    "found by a grid search inside the training fold.",
)
