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
_COPIED = 0.5  # the share of the rows that get a copy
_SEARCH_ROWS = 1_500  # of one pair of classes
_GAMMAS, _CS = np.array([0.5, 1.0, 2.0]), np.array([1.0, 4.0, 16.0, 64.0])
_FOLDS = 5


@dataclass(eq=False, repr=False)
class WarpingSVM(WarpingMachine):
    """A support vector machine with the kernel and the copies of `WarpingRVM`, tuned as `SVMClassifier` is.

    Past 5,000 rows it trains on a sample of that many. Give the rows as they are: the kernel scales them.

    Parameters
    ----------
    layout, band, copies, random_state
        As for `WarpingRVM`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    C_, gamma_ : float
        The chosen point. The kernel is exp(-gamma d).
    vector_indices_ : ndarray of shape (tokens,)
        The training rows that are support vectors, themselves or through their copies.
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
        random = check_random_state(self.random_state)
        self._fit_kernel(X, codes, groups, random)
        real = sample_rows(codes, _ROWS, random)
        copied = random.permutation(real)[: int(len(real) * _COPIED)]
        copies = self._vary(X[copied], random)
        rows, origins = np.vstack([X[real], copies]), np.concatenate([real, copied[: len(copies)]])
        embedded = self.kernel_.embed(rows)
        distances = self.kernel_.distances(embedded, embedded)
        np.fill_diagonal(distances, 0)

        # The search is on real rows, since the probabilities are for those.
        tried = sample_rows(codes[real], _SEARCH_ROWS * len(self.classes_) // 2, random)
        folds = inner_folds(codes, groups, _FOLDS, random, real[tried])
        losses, sigmoids = search(
            lambda pair: -distances[np.ix_(tried[pair], tried[pair])],
            codes[real[tried]],
            folds,
            _GAMMAS,
            _CS,
            codes,
        )
        g, c = divmod(int(losses.argmin()), len(_CS))
        self.gamma_, self.C_, self.sigmoids_ = float(_GAMMAS[g]), float(_CS[c]), sigmoids[g, c].copy()
        distances *= self.gamma_
        support, self.dual_coef_, self.intercept_ = fit_stored_pairs(
            similarity(distances), codes[origins], self.C_
        )
        self.support_vectors_, self.vector_indices_ = rows[support], np.unique(origins[support])
        return self

    def _logits(self, X: Floats) -> Floats:
        phi = self._similarities(self.support_vectors_, X, self.gamma_)
        return pair_logits((self.dual_coef_ @ phi).T + self.intercept_, self.sigmoids_, len(self.classes_))
