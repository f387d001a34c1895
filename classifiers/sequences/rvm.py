"""The relevance vector machine with the time-warping kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from ...runtime.types import Floats
from ..folds import inner_folds, sample_rows
from .kernel import similarity
from .machine import WarpingMachine
from .regression import fit_calibrated, relevant

_ALL_PAIRS = 2_000  # up to so many rows, any may become a vector
_CANDIDATES, _CHOOSING_ROWS = 1_000, 2_500  # past that, samples keep the cost in step with the rows
_GAMMA = 0.25  # a few vectors need a wider kernel than the many that the terms were weighed with
_ROWS_A_VECTOR, _VECTORS_A_CLASS, _MOST_VECTORS = 4, 100, 300
_FOLDS, _FEW_ROWS = 5, 500  # fewer rows get twice the folds, so that each fit is more like the whole


@dataclass(eq=False, repr=False)
class WarpingRVM(WarpingMachine):
    """A relevance vector machine that compares sequences by dynamic time warping.

    The kernel is exp(-d), where d² is a weighted sum over the parts of a row, and the weights are those that
    best predict groups left out of the training rows. Tipping & Faul's algorithm, with a Gaussian
    likelihood, chooses the vectors: real rows, and at most about a quarter of them. Their weights are then
    fitted together, and regularised and calibrated on left-out groups.
    Give the rows as they are: the kernel does its own scaling.

    Parameters
    ----------
    layout : Layout, optional
        Such as `SequenceFrames.layout`. Without one, all the columns are one part.
    band : float
        The share of a sequence's frames by which warping may move one. 0 turns warping off.
    random_state : int, RandomState or None
        Seeds the samples and the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    vector_indices_ : ndarray of shape (vectors,)
        The training rows that are relevance vectors.
    relevance_vectors_ : ndarray of shape (vectors, features)
    shares_ : dict
        Each part's share of the squared distance.

    Examples
    --------
    >>> from cochlearn.classifiers import Layout, Part
    >>> peaks = np.eye(12)[[2, 3, 4, 5, 7, 8, 9, 10]]
    >>> model = WarpingRVM(Layout((Part("pitch", 0, tracks=1, frames=12),)))
    >>> model.fit([*peaks, *-peaks], ["peak"] * 8 + ["dip"] * 8).predict(np.eye(12)[[6]]).tolist()
    ['peak']
    """

    _saved = ("vector_indices", "relevance_vectors", "dual_coef", "intercept")

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Weigh the kernel's parts, choose the vectors, and calibrate.

        Parameters
        ----------
        X : array of shape (rows, features)
        y : array of shape (rows,)
            The classes.
        groups : array of shape (rows,), optional
            Speakers, for example. Weighing and calibration leave out whole groups, and so suit new ones.

        Returns
        -------
        self
        """
        X, codes = self._training_set(X, y)
        training, random = self._fit_kernel(X, codes, groups), check_random_state(self.random_state)
        classes = len(self.classes_)
        targets = np.eye(classes)[codes]
        most = min(len(X) // _ROWS_A_VECTOR + classes - 1, _VECTORS_A_CLASS * classes, _MOST_VECTORS)
        if len(X) <= _ALL_PAIRS:
            phi = similarity(training.distances, _GAMMA)
            phi = phi[vectors := relevant(phi, targets, most)]
        else:
            candidates, rows = (np.sort(sample_rows(codes, n, random)) for n in (_CANDIDATES, _CHOOSING_ROWS))
            phi = self._similarities(X[candidates], X[rows], _GAMMA)
            vectors = candidates[relevant(phi, targets[rows], most)]
            phi = self._similarities(X[vectors], X, _GAMMA)
        folds = inner_folds(codes, groups, _FOLDS * (2 if len(X) < _FEW_ROWS else 1), random)
        weights, intercepts = fit_calibrated(phi, vectors, targets, folds)
        self.dual_coef_ = np.diff(weights, axis=0) if classes == 2 else weights
        self.intercept_ = np.diff(intercepts) if classes == 2 else intercepts
        self.vector_indices_, self.relevance_vectors_ = vectors, X[vectors]
        return self

    def _logits(self, X: Floats) -> Floats:
        return (self.dual_coef_ @ self._similarities(self.relevance_vectors_, X, _GAMMA)).T + self.intercept_
