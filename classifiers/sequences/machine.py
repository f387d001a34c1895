"""What the two machines for sequences share: the kernel that they fit, and the copies that they train on."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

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
COPIES = "The training fold gained copies of its tokens, with simulated noise and a shift along the cochlea."
"""For the methods paragraph, unless the features were normalised."""

_BLOCK = 2_048  # rows whose kernel values are made at a time
_WEIGHING_ROWS, _WEIGHING_FOLDS = 400, 10
_COPY_EVERY = 3  # of the rows that the terms are weighed on, so that they are weighed for noise too
# The tokens of one group are not independent evidence about new groups. With this correlation between them,
# a few speakers leave the weights near the expected ones, however much they said.
_ALIKE = 0.2


@dataclass(eq=False, repr=False)
class WarpingMachine(LogitClassifier):
    """A kernel machine for rows that have a `Layout`."""

    layout: Layout | None = None
    _: KW_ONLY
    band: float = 0.3
    copies: bool = True
    random_state: Seed = 0

    def _vary(self, rows: Floats, random: np.random.RandomState) -> Floats:
        """A copy of each row, or no rows at all."""
        vary = self.layout.vary if self.layout and self.copies else None
        return vary(rows, random) if vary and len(rows) else rows[:0]

    def _fit_kernel(
        self, X: Floats, codes: Codes, groups: ArrayLike | None, random: np.random.RandomState
    ) -> None:
        if not 0 <= self.band <= 1:
            raise ValueError(f"band is a share of a sequence's frames, from 0 to 1, not {self.band!r}")
        chosen = random.permutation(sample_rows(codes, _WEIGHING_ROWS, random))
        folds = inner_folds(codes, groups, _WEIGHING_FOLDS, random, chosen)
        rows = X[chosen]
        terms = make_terms(self.layout or Layout(()), X[:: -(-len(X) // 2000)], self.band)
        if len(copies := self._vary(rows[::_COPY_EVERY], random)):
            rows[::_COPY_EVERY] = copies
        size = 1 if groups is None else len(rows) / len(np.unique(np.asarray(groups).astype(str)[chosen]))
        self.kernel_, shares = weigh(terms, rows, codes[chosen], folds, len(rows) / (1 + _ALIKE * (size - 1)))
        self.shares_: dict[str, float] = {}
        for term, share in zip(self.kernel_.terms, shares.tolist(), strict=True):
            name = f"{term.part.name}, warped" if term.band else term.part.name
            self.shares_[name] = self.shares_.get(name, 0) + share

    def _similarities(self, vectors: Floats, X: Floats, gamma: float) -> Singles:
        """The basis function of each vector at each row of X, of shape (vectors, rows)."""
        own, values = self.kernel_.embed(vectors), np.empty((len(vectors), len(X)), np.float32)
        for first in range(0, len(X), _BLOCK):
            block = self.kernel_.embed(X[first : first + _BLOCK])
            values[:, first : first + _BLOCK] = similarity(gamma * self.kernel_.distances(own, block))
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
