"""The relevance vector machine as a scikit-learn classifier."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if

from ...runtime.types import Codes, Floats
from ..catalogue import Classifier, State
from ..folds import Seed, inner_folds
from ..kernels import Kernel, width_rule
from ..machine import LogitClassifier, check_size
from ..sequences.rvm import WarpingRVM
from .calibration import FOLDS, Calibration, calibrate
from .model import Examples, Model, moderated_logits, train
from .solver import MAX_VECTORS
from .width import degeneracy, search_width, widen

_KERNELS = ("rbf", "linear", "poly", "precomputed")
_WIDTHS = ("scale", "auto", "evidence", "cv")


def _basis(kernel: Kernel, X: Floats, indices: Codes, vectors: Floats) -> Floats:
    return X[:, indices].T if kernel.name == "precomputed" else kernel(vectors, X)


@dataclass(eq=False, repr=False)
class RVMClassifier(LogitClassifier):
    """A relevance vector machine (Tipping 2001), trained by Tipping & Faul's (2003) sequential algorithm.

    It keeps a few training rows as prototypes, and its probabilities allow for the uncertainty of their
    weights. Features are used as given: standardise them first.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable
        A callable takes two arrays of rows and returns their kernel matrix. The linear kernel measures
        from the training mean.
    gamma : {"scale", "auto", "evidence", "cv"} or float
        The coefficient in exp(-gamma |x - x'|²) and (gamma x·x' + coef0)^degree. "scale" is the prefix
        study's rule, 1 / (d w²) for d features of mean standard deviation w, and "auto" is 1 / d.
        "evidence" and "cv" search around "scale", by log evidence or by five-fold log loss.
    degree : int
    coef0 : float
        For the polynomial kernel.
    class_weight : dict, "balanced" or None
        Multiplies the sample weights of each class.
    max_iter : int
        The most passes over the candidate vectors in one climb of the evidence.
    calibrate : bool
        Whether to calibrate the probabilities for new groups, when `fit` is given `groups`.
    random_state : int, RandomState or None
        Seeds the folds of calibration and of `gamma="cv"`. Nothing else is random.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    vector_indices_ : ndarray of shape (vectors,)
        The training rows that are relevance vectors, counted over all calls of `partial_fit`.
    relevance_vectors_ : ndarray of shape (vectors, features)
    dual_coef_ : ndarray of shape (outputs, vectors)
    intercept_ : ndarray of shape (outputs,)
        The most probable weights. There is one output for two classes, and otherwise one a class.
    covariance_factor_ : ndarray of shape (rank, vectors + 1)
        A matrix F such that F'F is the covariance of an output's weights, the intercept last.
    sharpness_ : float
    offset_ : ndarray of shape (outputs,)
        A logit f of variance v becomes `sharpness_` f / sqrt(1 + πv/8) + `offset_`. For two classes and
        without calibration, they are 1 and 0.
    log_evidence_ : float
        The log marginal likelihood in nats, by Laplace's approximation.
    gamma_ : float
    n_iter_ : int

    Examples
    --------
    >>> model = RVMClassifier().fit([[0], [1], [2], [7], [8], [9]], list("bbbppp"))
    >>> model.predict([[1.5], [7.5]]).tolist()
    ['b', 'p']
    """

    kernel: str | Callable[[Floats, Floats], Floats] = "rbf"
    _: KW_ONLY
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    class_weight: Mapping[Any, float] | str | None = None
    max_iter: int = 1000
    calibrate: bool = True
    random_state: Seed = 0
    _saved = ("vector_indices", "gamma", "centre", "relevance_vectors", "dual_coef", "intercept")
    _saved += ("covariance_factor", "sharpness", "offset", "log_evidence")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train from nothing.

        Parameters
        ----------
        X : array of shape (rows, features)
        y : array of shape (rows,)
            The classes.
        sample_weight : array of shape (rows,), optional
            A weight of k is the same as k copies of the row.
        groups : array of shape (rows,), optional
            Speakers, for example. The model is then also trained without each third of the groups, and its
            logits are scaled to suit those. With `gamma="scale"`, they may also widen the kernel.

        Returns
        -------
        self
        """
        self._check_parameters()
        X, codes = self._training_set(X, y)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"a precomputed kernel must be square, not {X.shape[0]} by {X.shape[1]}")
        counts = self._counts(codes, sample_weight)
        examples = Examples.collect(X, counts)
        if not self.calibrate or groups is None:
            return self._learn(examples, None)
        folds = inner_folds(codes, groups, FOLDS, check_random_state(self.random_state))
        counts = counts * self._class_weights(counts.sum(axis=0))

        def calibrated(kernel: Kernel) -> Calibration:
            return calibrate(counts, folds, partial(self._held_out, X, counts, kernel))

        if self.kernel == "rbf" and self.gamma == "scale":
            first = self._first_kernel(self._weighted(examples))
            kernel, found = widen(first, calibrated, len(set(np.asarray(groups))))
            self._learn(examples, None, kernel)
        else:
            self._learn(examples, None)
            found = calibrated(self._kernel())
        if len(self.vector_indices_):
            self.sharpness_, self.offset_ = self.sharpness_ * found.factor, found.offsets
        return self

    def _held_out(self, X: Floats, counts: Floats, kernel: Kernel, test: np.ndarray) -> Floats:
        """The logits of the `test` rows, from a model of the others."""
        rest = Examples.collect(X, counts * ~test[:, None])
        model = train(rest, kernel, self.max_iter)
        phi = _basis(kernel, X[test], rest.origins[model.vectors], rest.rows[model.vectors])
        return moderated_logits(phi, model.weights, model.factor, model.sharpness)

    @available_if(lambda self: self.kernel != "precomputed")
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows to those seen so far, and continue from the current model.

        Earlier rows are remembered, so nothing is forgotten and any of them may yet become a vector.
        The width rule, or the search for a width, is applied afresh. Not available with a precomputed kernel.

        Parameters
        ----------
        X : array of shape (rows, features)
        y : array of shape (rows,)
            The classes.
        classes : array, optional
            Every class. Give it in the first call, unless that batch holds them all.
        sample_weight : array of shape (rows,), optional
            A weight of k is the same as k copies of the row.

        Returns
        -------
        self
        """
        self._check_parameters()
        first = not hasattr(self, "vector_indices_")
        if not first and not hasattr(self, "_examples"):
            raise ValueError(
                "a model from from_state has no training rows to continue from; pickle keeps them"
            )
        X, y = self._checked(X, y, reset=first)
        known = np.unique(y if classes is None else classes) if first else self.classes_
        if classes is not None and not np.array_equal(np.unique(classes), known):
            raise ValueError(f"classes differs from the model's classes, {known.tolist()}")
        if len(known) < 2 or not np.isin(y, known).all():
            raise ValueError("list every class in `classes` in the first call of partial_fit")
        check_size(len(X) + (0 if first else len(self._examples.rows)), len(known))
        self.classes_ = known
        counts = self._counts(np.searchsorted(known, y), sample_weight)
        if first:
            return self._learn(Examples.collect(X, counts), None)
        examples, moved = self._examples.extended(X, counts)
        return self._learn(examples, self._model.renumbered(moved))

    def _check_parameters(self) -> None:
        if not callable(self.kernel) and self.kernel not in _KERNELS:
            raise ValueError(
                f"kernel must be a callable or one of {', '.join(_KERNELS)}, not {self.kernel!r}"
            )
        if not (0 < float(self.gamma) < np.inf if isinstance(self.gamma, Real) else self.gamma in _WIDTHS):
            raise ValueError(f"gamma must be positive or one of {', '.join(_WIDTHS)}, not {self.gamma!r}")
        for name, value in (("degree", self.degree), ("max_iter", self.max_iter)):
            if not isinstance(value, Integral) or value < 1:
                raise ValueError(f"{name} must be a positive whole number, not {value!r}")

    def _counts(self, codes: Codes, sample_weight: ArrayLike | None) -> Floats:
        """How many tokens of each class each row stands for."""
        weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
        if weights.shape not in ((), codes.shape):
            raise ValueError(
                f"sample_weight has shape {weights.shape}; give one for each of {len(codes)} rows"
            )
        if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
            raise ValueError("sample weights must be finite, not negative, and not all zero")
        counts = np.zeros((len(codes), len(self.classes_)))
        counts[np.arange(len(codes)), codes] = weights
        return counts

    def _class_weights(self, totals: Floats) -> Floats:
        if self.class_weight == "balanced":
            return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        if not (weights.min() >= 0 and 0 < weights @ totals < np.inf):
            raise ValueError("class weights must be finite, not negative, and not all zero")
        return weights

    def _weighted(self, examples: Examples) -> Examples:
        if self.class_weight is None:
            return examples
        return replace(examples, counts=examples.counts * self._class_weights(examples.counts.sum(axis=0)))

    def _first_kernel(self, weighted: Examples) -> Kernel:
        """The kernel as given, or by the width rule, before any search."""
        rows, weights = weighted.rows, weighted.counts.sum(axis=1)
        gamma = width_rule(rows, weights) if isinstance(self.gamma, str) else float(self.gamma)
        gamma = 1 / self.n_features_in_ if self.gamma == "auto" else gamma
        return Kernel(self.kernel, gamma, weights @ rows / weights.sum(), self.degree, self.coef0)

    def _learn(self, examples: Examples, start: Model | None, kernel: Kernel | None = None) -> Self:
        weighted = self._weighted(examples)
        kernel = kernel or self._first_kernel(weighted)
        if self.gamma in ("evidence", "cv") and self.kernel in ("rbf", "poly"):
            kernel, model = search_width(weighted, kernel, self.gamma, self.max_iter, self.random_state)
        else:
            model = train(weighted, kernel, self.max_iter, start, thorough=start is None)

        self._examples, self._model = examples, model
        self.gamma_, self.centre_ = kernel.gamma, kernel.centre
        self.vector_indices_ = examples.origins[model.vectors]
        self.relevance_vectors_ = examples.rows[model.vectors]
        self.dual_coef_, self.intercept_ = model.weights[:, :-1].copy(), model.weights[:, -1].copy()
        self.covariance_factor_, self.log_evidence_ = model.factor, model.log_evidence
        self.sharpness_, self.offset_ = model.sharpness, np.zeros(len(model.weights))
        self.n_iter_ = model.passes
        if problem := degeneracy(weighted, kernel):
            warnings.warn(problem, UserWarning, stacklevel=3)
        elif not model.converged and model.passes >= self.max_iter:
            problem = f"the RVM did not converge in {self.max_iter} passes; raise max_iter"
            warnings.warn(problem, ConvergenceWarning, stacklevel=3)
        elif not model.converged and len(self.classes_) == 2:  # with more, the softmax makes do
            problem = f"the RVM did not converge within {MAX_VECTORS:,} vectors; lower gamma"
            warnings.warn(problem, ConvergenceWarning, stacklevel=3)
        return self

    def _kernel(self) -> Kernel:
        return Kernel(self.kernel, self.gamma_, self.centre_, self.degree, self.coef0)

    def _logits(self, X: Floats) -> Floats:
        phi = _basis(self._kernel(), X, self.vector_indices_, self.relevance_vectors_)
        weights = np.column_stack([self.dual_coef_, self.intercept_])
        return moderated_logits(phi, weights, self.covariance_factor_, self.sharpness_) + self.offset_

    def to_state(self) -> State:
        """What prediction needs, for a model file. Only the vectors are kept of the rows.

        Returns
        -------
        dict
            Plain arrays and JSON values.
        """
        if callable(self.kernel):
            raise ValueError("a model with a callable kernel has no plain state; use pickle")
        settings = {"kernel": self.kernel, "degree": int(self.degree), "coef0": float(self.coef0)}
        return {**super().to_state(), **settings}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a fitted model.

        Parameters
        ----------
        state : mapping
            What `to_state` gave.

        Returns
        -------
        RVMClassifier
            Ready to predict, but not for `partial_fit`.
        """
        settings = {name: state[name] for name in ("kernel", "gamma", "degree", "coef0")}
        return super().from_state({"offset": 0.0, **state}).set_params(**settings)


_CALIBRATED = "Where groups were held out, its probabilities were calibrated on groups of the training fold."
PAPER_RVM = Classifier(
    "rvm",
    "the RVM",
    "The relevance vector machine (RVM) had a Gaussian kernel whose width was set from the spread of the "
    "training data, and was fitted by Tipping and Faul's (2003) sequential algorithm.",
    lambda task: RVMClassifier(calibrate=False),
    prototypes=True,
)
"""The prefix study's method, with no calibration and no warping."""
RVM = replace(
    PAPER_RVM,
    description=f"{PAPER_RVM.description} {_CALIBRATED} "
    "They also chose whether to double the width, which with one or two groups could be done twice.",
    make=lambda task: WarpingRVM(task.layout) if task.layout else RVMClassifier(),
    restore=lambda state: (WarpingRVM if "terms" in state else RVMClassifier).from_state(state),
    version=2,
    on_sequences="On sequences, the relevance vector machine (RVM) had a time-warping kernel and a Gaussian "
    "likelihood. Its vectors were added by Tipping and Faul's (2003) rule, and it was regularised and "
    "calibrated by cross-validation inside the training fold.",
)
TUNED_RVM = Classifier(
    "rvm-cv",
    "the tuned RVM",
    "The tuned RVM had a Gaussian kernel whose width was chosen by cross-validation inside the training "
    f"fold. {_CALIBRATED}",
    lambda task: RVMClassifier(gamma="cv"),
    RVMClassifier.from_state,
    version=2,
    prototypes=True,
)
