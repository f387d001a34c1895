"""What the two machines for sequences share: the kernel that they fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from ...runtime.types import Codes, Floats, Singles
from ..catalogue import State
from ..folds import Seed, inner_folds, sample_rows
from ..machine import LogitClassifier
from .kernel import WarpingKernel, make_terms, similarity
from .layout import Layout
from .weighting import weigh

WARPING = (
    "The time-warping kernel fell exponentially with a distance that joined the dynamic time warping "
    "distance between frames with distances between the other features. Their weights were chosen inside "
    "the training fold."
)
"""For the methods paragraph."""

_BLOCK = 2_048  # rows whose kernel values are made at a time
_WEIGHING_ROWS, _WEIGHING_FOLDS = 400, 10
# The tokens of one group are not independent evidence about new groups. With this correlation between them,
# a few speakers leave the weights near the expected ones, however much they said.
_ALIKE = 0.2


@dataclass(eq=False)
class Training:
    """Training rows, and the kernel that suits them."""

    X: Floats
    kernel: WarpingKernel
    shares: Floats

    @cached_property
    def distances(self) -> Singles:
        """Between all the rows."""
        return self.kernel.among(self.X)


_shared = ContextVar[dict[object, Training] | None]("kernels", default=None)


@contextmanager
def sharing_kernels() -> Iterator[None]:
    """Within this, machines with the same settings and data fit their kernel once. No result changes."""
    token = _shared.set({})
    try:
        yield
    finally:
        _shared.reset(token)


@dataclass(eq=False, repr=False)
class WarpingMachine(LogitClassifier):
    """A kernel machine for rows that have a `Layout`."""

    layout: Layout | None = None
    _: KW_ONLY
    band: float = 0.3
    random_state: Seed = 0

    def _fit_kernel(self, X: Floats, codes: Codes, groups: ArrayLike | None) -> Training:
        if not 0 <= self.band <= 1:
            raise ValueError(f"band is a share of a sequence's frames, from 0 to 1, not {self.band!r}")
        if (known := _shared.get()) is None or not isinstance(self.random_state, int):
            known = {}
        key = repr(self.get_params()), codes.tobytes(), np.asarray(groups).astype(str).tobytes()
        if key not in known or not np.array_equal(known[key].X, X):
            known[key] = Training(X, *self._weighed(X, codes, groups))
        self.kernel_, self.shares_ = known[key].kernel, dict[str, float]()
        for term, share in zip(self.kernel_.terms, known[key].shares.tolist(), strict=True):
            name = f"{term.part.name}, warped" if term.band else term.part.name
            self.shares_[name] = self.shares_.get(name, 0) + share
        return known[key]

    def _weighed(self, X: Floats, codes: Codes, groups: ArrayLike | None) -> tuple[WarpingKernel, Floats]:
        random = check_random_state(self.random_state)
        chosen = random.permutation(sample_rows(codes, _WEIGHING_ROWS, random))
        folds = inner_folds(codes, groups, _WEIGHING_FOLDS, random, chosen)
        terms = make_terms(self.layout or Layout(()), X[chosen], self.band)
        size = 1 if groups is None else len(chosen) / len(np.unique(np.asarray(groups).astype(str)[chosen]))
        return weigh(terms, X[chosen], codes[chosen], folds, len(chosen) / (1 + _ALIKE * (size - 1)))

    def _similarities(self, vectors: Floats, X: Floats, gamma: float) -> Singles:
        """The basis function of each vector at each row of X, of shape (vectors, rows)."""
        own, values = self.kernel_.embed(vectors), np.empty((len(vectors), len(X)), np.float32)
        for first in range(0, len(X), _BLOCK):
            block = self.kernel_.embed(X[first : first + _BLOCK])
            values[:, first : first + _BLOCK] = similarity(self.kernel_.distances(own, block), gamma)
        return values

    def to_state(self) -> State:
        """What prediction needs, for a model file.

        Returns
        -------
        dict
            Plain arrays and JSON values.
        """
        return {**super().to_state(), **self.kernel_.to_state(), "shares": self.shares_}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a fitted model.

        Parameters
        ----------
        state : mapping
            What `to_state` gave.

        Returns
        -------
        estimator
            Ready to predict.
        """
        model = super().from_state(state)
        model.kernel_, model.shares_ = WarpingKernel.from_state(state), state["shares"]
        return model
