"""The relevance vector machine with the time-warping kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from ...runtime.types import Codes, Floats
from ..folds import inner_folds, sample_rows
from ..rvm.calibration import FOLDS, calibrate
from ..rvm.model import moderated_logits, train_on
from ..rvm.softmax import fit_softmax
from ..rvm.solver import Basis
from .machine import WarpingMachine

_CANDIDATES = 1_500  # the most tokens that may become vectors, so that cost grows only as the rows do
_COPIES = 10_000  # the most copies
_BLOCK = 2_048  # rows whose kernel values are made at a time
_PASSES = 100
_FEWEST_VECTORS, _ROWS_A_VECTOR = 40, 5


@dataclass(eq=False, repr=False)
class WarpingRVM(WarpingMachine):
    """A relevance vector machine that compares sequences by dynamic time warping.

    The kernel is exp(-d), where d² is a weighted sum over the parts of a row, and the weights are those that
    best predict groups left out of the training rows. Tipping & Faul's algorithm chooses the vectors, which
    are always real rows. Their weights are then fitted together, and calibrated on left-out groups.
    Give the rows as they are: the kernel does its own scaling.

    Parameters
    ----------
    layout : Layout, optional
        Such as `SequenceFrames.layout`. Without one, all the columns are one part.
    band : float
        The share of a sequence's frames by which warping may move one. 0 turns warping off.
    copies : bool
        Whether to train on the layout's varied copies of the rows too.
    random_state : int, RandomState or None
        Seeds the copies and the folds.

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
    >>> peaks = np.eye(12)[[2, 3, 4, 5, 6, 7, 8, 9]]
    >>> model = WarpingRVM(Layout((Part("pitch", 0, tracks=1, frames=12),)))
    >>> model.fit([*peaks, *-peaks], ["peak"] * 8 + ["dip"] * 8).predict(np.eye(12)[[10]]).tolist()
    ['peak']
    """

    _saved = ("vector_indices", "relevance_vectors", "dual_coef", "intercept", "covariance_factor")
    _saved += ("sharpness", "offset")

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
        random = check_random_state(self.random_state)
        self._fit_kernel(X, codes, groups, random)
        candidates = sample_rows(codes, _CANDIDATES, random)
        real = np.concatenate([candidates, np.setdiff1d(np.arange(len(X)), candidates)])
        copied = sample_rows(codes, _COPIES, random)
        copies = self._vary(X[copied], random)
        origins = np.concatenate([real, copied[: len(copies)]])

        phi = np.empty((len(candidates), len(origins)))
        self._fill(phi, X[candidates], X, real, copies)
        counts = np.eye(len(self.classes_))[codes[origins]]
        vectors = train_on(Basis.of_matrix(phi), counts, _PASSES).vectors
        vectors = _top_up(
            phi, counts, vectors, min(_FEWEST_VECTORS, max(len(X) // _ROWS_A_VECTOR, counts.shape[1]))
        )
        phi, counts = phi[vectors], counts * len(X) / len(origins)  # a copy is no new evidence
        folds = inner_folds(codes, groups, FOLDS, random)[origins]

        def held_out(test: np.ndarray) -> Floats:
            kept, scored = ~test[vectors], test & (np.arange(len(test)) < len(X))
            if not kept.any():
                return np.zeros((scored.sum(), len(weights)))
            places = np.cumsum(~test)[vectors[kept]] - 1
            fitted = _fit_weights(phi[np.ix_(kept, ~test)], places, counts[~test])
            return moderated_logits(phi[np.ix_(kept, scored)], *fitted)

        weights, self.covariance_factor_, sharpness = _fit_weights(phi, vectors, counts)
        factor, self.offset_ = calibrate(
            np.eye(len(self.classes_))[codes[real]],
            folds[: len(X)],
            lambda test: held_out(folds == folds[test.argmax()]),
        )
        self.sharpness_ = factor * sharpness
        self.dual_coef_, self.intercept_ = weights[:, :-1].copy(), weights[:, -1].copy()
        self.vector_indices_ = real[vectors]
        self.relevance_vectors_ = X[self.vector_indices_]
        return self

    def _fill(self, phi: Floats, vectors: Floats, X: Floats, real: Codes, copies: Floats) -> None:
        """The basis functions at the real rows, which begin with the vectors, and then at the copies."""
        kernel = self.kernel_
        own = kernel.embed(vectors)
        phi[:, : len(vectors)] = kernel(own, own)
        for first in range(len(vectors), len(X), _BLOCK):
            block = real[first : first + _BLOCK]
            phi[:, first : first + len(block)] = kernel(own, kernel.embed(X[block]))
        for first in range(0, len(copies), _BLOCK):
            phi[:, len(X) + first :][:, :_BLOCK] = kernel(own, kernel.embed(copies[first : first + _BLOCK]))

    def _logits(self, X: Floats) -> Floats:
        weights = np.column_stack([self.dual_coef_, self.intercept_])
        phi = self._similarities(self.relevance_vectors_, X)
        return moderated_logits(phi, weights, self.covariance_factor_, self.sharpness_) + self.offset_


def _fit_weights(phi: Floats, vectors: Codes, counts: Floats) -> tuple[Floats, Floats, float]:
    """The weights under a Gaussian process prior, a factor of their covariance, and the sharpness."""
    weights, factor, _, sharpness = fit_softmax(phi, vectors, counts)
    return np.diff(weights, axis=0) if len(weights) == 2 else weights, factor, sharpness


def _top_up(phi: Floats, counts: Floats, vectors: Codes, wanted: int) -> Codes:
    """Add vectors by orthogonal least squares (Chen, Cowan & Grant 1991), until there are enough.

    Once a handful of vectors part the training rows, the evidence asks for no more. But a handful of tokens
    hold too little of a class for new speakers.
    """
    if len(vectors) >= wanted:
        return vectors
    step = -(-phi.shape[1] // _BLOCK)
    phi, targets, chosen = np.ascontiguousarray(phi[:, ::step]), counts[::step], vectors.tolist()
    axes = np.linalg.qr(np.vstack([np.ones(phi.shape[1]), phi[vectors]]).T)[0]
    along = phi @ axes
    norms = np.einsum("ij,ij->i", phi, phi) - np.einsum("ij,ij->i", along, along)
    overlaps = phi @ targets - along @ (axes.T @ targets)
    while len(chosen) < wanted and norms.max() > 1e-6:
        chosen.append(
            best := int(
                np.argmax(((overlaps**2).sum(axis=1) + 1e-12) / np.maximum(norms, 1e-6) * (norms > 1e-6))
            )
        )
        axis = (phi[best] - axes @ (phi[best] @ axes)) / np.sqrt(norms[best])
        axes, along = np.column_stack([axes, axis]), phi @ axis
        norms -= along**2
        overlaps -= np.outer(along, axis @ targets)
    return np.unique(chosen or [0])
