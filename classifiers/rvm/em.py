"""An independent check on the RVM: the sklearn-rvm package, behind the same interface."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit

from ...runtime.types import Floats
from ..catalogue import Classifier
from ..kernels import Kernel, width_rule
from ..machine import LogitClassifier

MAX_EM_ROWS = 2_000


@dataclass(eq=False, repr=False, kw_only=True)
class EMRVMClassifier(LogitClassifier):
    """Tipping's (2001) original algorithm with an RBF kernel, as sklearn-rvm implements it.

    It starts from every training row and prunes, so its time grows with the cube of their number.
    More than 2,000 are refused. Several classes are handled one against the rest.

    Parameters
    ----------
    gamma : "scale" or float
        The kernel's coefficient; "scale" is `RVMClassifier`'s width rule.
    max_iter : int
        The most re-estimation steps.

    Attributes
    ----------
    classes_, gamma_, vector_indices_, relevance_vectors_, dual_coef_, intercept_
        As in `RVMClassifier`.

    Examples
    --------
    >>> model = EMRVMClassifier().fit([[0], [1], [2], [7], [8], [9]], list("bbbppp"))
    >>> model.predict([[1.5], [7.5]]).tolist()
    ['b', 'p']
    """

    gamma: float | str = "scale"
    max_iter: int = 5000
    _saved = ("vector_indices", "gamma", "relevance_vectors", "dual_coef", "intercept")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train with sklearn-rvm, and keep its vectors and weights.

        Parameters
        ----------
        X : array of shape (rows, features)
        y : array of shape (rows,)
            The classes.

        Returns
        -------
        self
        """
        from sklearn_rvm import EMRVC

        X, codes = self._training_set(X, y)
        if len(X) > MAX_EM_ROWS:
            raise ValueError(f"{len(X):,} training rows are past rvm-em's limit of {MAX_EM_ROWS:,}; use rvm")
        self.gamma_ = width_rule(X) if self.gamma == "scale" else float(self.gamma)
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        weights = np.zeros((len(positives), len(X)))
        self.intercept_ = np.zeros(len(positives))
        for output, positive in enumerate(positives):
            machine: Any = EMRVC(gamma=self.gamma_, max_iter=self.max_iter)  # pyright: ignore[reportArgumentType]
            with np.errstate(divide="ignore", invalid="ignore"):  # its line search takes log(0)
                machine.fit(X, (codes == positive).astype(int))
            biased = int(machine.bias_used)
            self.intercept_[output] = machine.mu_[:biased].sum()
            weights[output, machine.relevance_] = machine.mu_[biased:] / machine._scale
        self.vector_indices_ = np.flatnonzero(weights.any(axis=0))
        self.relevance_vectors_, self.dual_coef_ = X[self.vector_indices_], weights[:, self.vector_indices_]
        return self

    def _logits(self, X: Floats) -> Floats:
        vectors = self.relevance_vectors_
        kernel = Kernel("rbf", self.gamma_, vectors[:1].sum(axis=0))
        logits = (self.dual_coef_ @ kernel(vectors, X)).T + self.intercept_
        return logits if len(self.classes_) == 2 else log_expit(logits)


EM_RVM = Classifier(
    "rvm-em",
    "the EM-trained RVM",
    "The EM-trained RVM was that of the package sklearn-rvm.",
    lambda task: EMRVMClassifier(),
    EMRVMClassifier.from_state,
    prototypes=True,
)
