"""The support vector machine with the time-warping kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from ...runtime.types import Floats
from ..folds import inner_folds, sample_rows
from ..svm.pairs import fit_stored_pairs, pair_logits, search
from .kernel import similarity
from .machine import WarpingMachine

_ROWS = 5_000  # the kernel matrix is square, so past this the machine trains on a sample
_SEARCH_ROWS = 1_500  # of one pair of classes
_GAMMAS, _CS = np.array([0.5, 1.0, 2.0]), np.array([1.0, 4.0, 16.0, 64.0])
_FOLDS = 5


@dataclass(eq=False, repr=False)
class WarpingSVM(WarpingMachine):
    """A support vector machine with the kernel of `WarpingRVM`, tuned as `SVMClassifier` is.

    Past 5,000 rows it trains on a sample of that many. Give the rows as they are: the kernel scales them.

    Parameters
    ----------
    layout, band, random_state
        As for `WarpingRVM`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    C_, gamma_ : float
        The chosen point. The kernel is exp(-gamma d).
    vector_indices_ : ndarray of shape (vectors,)
        The training rows that are support vectors.
    support_vectors_ : ndarray of shape (vectors, features)
    shares_ : dict
        Each part's share of the squared distance.

    Examples
    --------
    >>> from cochlearn.classifiers import Layout, Part
    >>> peaks = np.eye(12)[[2, 3, 4, 5, 7, 8, 9, 10]]
    >>> model = WarpingSVM(Layout((Part("pitch", 0, tracks=1, frames=12),)))
    >>> model.fit([*peaks, *-peaks], ["peak"] * 8 + ["dip"] * 8).predict(np.eye(12)[[6]]).tolist()
    ['peak']
    """

    _saved = ("vector_indices", "C", "gamma", "support_vectors", "dual_coef", "intercept", "sigmoids")

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Weigh the kernel's parts, search the grid, and train.

        Parameters
        ----------
        X : array of shape (rows, features)
        y : array of shape (rows,)
            The classes.
        groups : array of shape (rows,), optional
            Speakers, for example. Weighing and the search leave out whole groups, and so suit new ones.

        Returns
        -------
        self
        """
        X, codes = self._training_set(X, y)
        training, random = self._fit_kernel(X, codes, groups), check_random_state(self.random_state)
        rows = np.sort(sample_rows(codes, _ROWS, random))
        distances = training.distances if len(rows) == len(X) else self.kernel_.among(X[rows])
        tried = sample_rows(codes[rows], _SEARCH_ROWS * len(self.classes_) // 2, random)
        folds = inner_folds(codes, groups, _FOLDS, random, rows[tried])
        losses, sigmoids = search(
            lambda pair: -distances[np.ix_(tried[pair], tried[pair])],
            codes[rows[tried]],
            folds,
            _GAMMAS,
            _CS,
            codes,
        )
        g, c = divmod(int(losses.argmin()), len(_CS))
        self.gamma_, self.C_, self.sigmoids_ = float(_GAMMAS[g]), float(_CS[c]), sigmoids[g, c].copy()
        K = similarity(distances, self.gamma_)
        support, self.dual_coef_, self.intercept_ = fit_stored_pairs(K, codes[rows], self.C_)
        self.vector_indices_, self.support_vectors_ = rows[support], X[rows[support]]
        return self

    def _logits(self, X: Floats) -> Floats:
        phi = self._similarities(self.support_vectors_, X, self.gamma_)
        return pair_logits((self.dual_coef_ @ phi).T + self.intercept_, self.sigmoids_, len(self.classes_))
