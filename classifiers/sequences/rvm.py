"""The relevance vector machine with the time-warping kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from ...runtime.types import Codes, Floats
from ..folds import inner_folds, sample_rows
from ..rvm.calibration import FOLDS, base_logits, calibrate
from ..rvm.model import bias_alone, moderated_logits
from ..rvm.softmax import fit_softmax
from ..rvm.solver import BIAS, MAX_VECTORS, Basis, Problem, climb
from .machine import WarpingMachine

_CANDIDATES = 800  # the most tokens that may become vectors, so that cost grows only as the rows do
_COPIED = 10_000  # the most tokens that get a copy
_REAL = 0.7  # a copy is no new evidence: it takes the rest of its token's weight
_GAMMA = 0.5  # a few vectors need a wider kernel than the many that the terms were weighed with
_PASSES = 8
_ROWS_A_VECTOR, _ENOUGH_VECTORS = 4, 120
_TOP_UP_ROWS = 2_000


@dataclass(eq=False, repr=False)
class WarpingRVM(WarpingMachine):
    """A relevance vector machine that compares sequences by dynamic time warping.

    The kernel is exp(-d), where d² is a weighted sum over the parts of a row, and the weights are those that
    best predict groups left out of the training rows. Tipping & Faul's algorithm chooses the vectors, which
    are always real rows, and least squares adds more if they are few. Their weights are then fitted
    together, and calibrated on left-out groups.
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
        targets = np.eye(len(self.classes_))[codes]
        copied = sample_rows(codes, _COPIED, random)
        copies = self._vary(X[copied], random)
        copied = copied[: len(copies)]
        vectors = self._choose_vectors(X, targets, copied, copies, random)

        origins = np.concatenate([np.arange(len(X)), copied])
        phi = np.hstack([self._similarities(X[vectors], rows, _GAMMA) for rows in (X, copies)], dtype=float)
        counts = targets[origins]
        counts[copied] *= _REAL
        counts[len(X) :] *= 1 - _REAL
        weights, self.covariance_factor_, sharpness = _fit_weights(phi, vectors, counts)

        def held_out(test: np.ndarray) -> Floats:
            """The weights are fitted again, without the test rows, their copies or their vectors."""
            kept, rest = ~test[vectors], ~test[origins]
            if not kept.any():
                return np.tile(base_logits(targets[~test]), (test.sum(), 1))
            fitted = _fit_weights(phi[np.ix_(kept, rest)], np.cumsum(rest)[vectors[kept]] - 1, counts[rest])
            return moderated_logits(phi[np.ix_(kept, np.flatnonzero(test))], *fitted)

        factor, self.offset_ = calibrate(targets, inner_folds(codes, groups, FOLDS, random), held_out)
        self.sharpness_ = factor * sharpness
        self.dual_coef_, self.intercept_ = weights[:, :-1].copy(), weights[:, -1].copy()
        self.vector_indices_, self.relevance_vectors_ = vectors, X[vectors]
        return self

    def _choose_vectors(
        self, X: Floats, targets: Floats, copied: Codes, copies: Floats, random: np.random.RandomState
    ) -> Codes:
        """The rows that best explain the classes, with each token heard once: as it is, or as its copy."""
        candidates = sample_rows(targets.argmax(axis=1), _CANDIDATES, random)
        swapped = random.permutation(len(copies))[: len(copies) // 2]
        phi = self._similarities(X[candidates], X, _GAMMA).astype(float)
        phi[:, copied[swapped]] = self._similarities(X[candidates], copies[swapped], _GAMMA)
        basis, totals, chosen = Basis.of_matrix(phi), np.ones(len(X)), []
        outputs = np.ascontiguousarray(targets.T[1:] if targets.shape[1] == 2 else targets.T)
        for hits in outputs:
            problem = Problem(basis, totals, hits, _PASSES, MAX_VECTORS // len(outputs))
            chosen.append(climb(problem, bias_alone(problem)).indices)
        fewest = min(max(len(X) // _ROWS_A_VECTOR, targets.shape[1]), _ENOUGH_VECTORS)
        return np.sort(candidates[_top_up(phi, targets, np.setdiff1d(np.concatenate(chosen), BIAS), fewest)])

    def _logits(self, X: Floats) -> Floats:
        weights = np.column_stack([self.dual_coef_, self.intercept_])
        phi = self._similarities(self.relevance_vectors_, X, _GAMMA).astype(float)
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
    step = -(-phi.shape[1] // _TOP_UP_ROWS)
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
