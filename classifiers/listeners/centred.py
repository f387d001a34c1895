"""The pipeline baseline of Knutsen (2021): centre the cues by talker and context, then classify."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from ..catalogue import Classifier, State
from .base import Columns, Level, Priors, Table, as_list, compensated, read_levels, sum_by
from .gaussian import ContextListener


def _means(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return sums / np.where(counts > 1, counts, np.nan)


@dataclass(eq=False, repr=False)
class CentredListener(ContextListener):
    """An ideal listener that hears each cue less its mean in the token's cell (talker by context).

    The mean is taken over the cell's tokens in the batch being classified and in training; it uses no
    labels. A token alone in its cell says nothing once centred, so it gets the priors.

    Parameters
    ----------
    cues, covariance, priors, log
        As in `GaussianListener`.
    talker : str, optional
    context : str or list of str, optional
        The columns that make the cells.

    Attributes
    ----------
    classes_, priors_, categories_
        As in `GaussianListener`.
    cells_ : list of tuple
        The cells seen in training.
    cell_sums_, cell_counts_ : ndarray of shape (cells, cues)

    Examples
    --------
    >>> heard = pd.DataFrame({"ms": [90, 95, 130, 135, 150, 155, 190, 195], "who": list("aaaabbbb")})
    >>> listener = CentredListener(["ms"], talker="who").fit(heard, list("ttddttdd"))
    >>> listener.predict(pd.DataFrame({"ms": [200, 204, 240, 243], "who": "slow"})).tolist()
    ['t', 't', 'd', 'd']
    """

    cues: Columns = None
    _: KW_ONLY
    talker: str | None = None
    context: Columns = None
    covariance: str = "auto"
    priors: Priors = None
    log: bool | Sequence[str] = False

    def _learn(self, X: Table, values: np.ndarray, labels: np.ndarray) -> None:
        codes, self.cells_, self.cell_sums_, self.cell_counts_ = self._totals(X, values)
        centred = values - _means(self.cell_sums_, self.cell_counts_)[codes]
        if np.isnan(centred).all(axis=0).any():
            cell = " by ".join(self._grouping())
            raise ValueError(f"every token is alone in its {cell}; use fewer contexts")
        self._fit_categories(X, centred, labels, [])

    def centre(self, X: Table) -> pd.DataFrame:
        """The centred cues of some tokens.

        Parameters
        ----------
        X : DataFrame or array of shape (tokens, cues)

        Returns
        -------
        DataFrame of shape (tokens, cues)
            NaN for a token alone in its cell.
        """
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self._hear(X), index=index, columns=self.cues_)

    def _grouping(self) -> list[str]:
        return as_list(self.talker) + as_list(self.context)

    def _totals(self, X: Table, values: np.ndarray) -> tuple[np.ndarray, list[Level], np.ndarray, np.ndarray]:
        codes, cells = read_levels(X if self._grouping() else values, self._grouping())
        seen = ~np.isnan(values)
        sums = sum_by(codes, np.where(seen, values, 0), len(cells))
        return codes, cells, sums, sum_by(codes, seen, len(cells))

    def _hear(self, X: Table) -> np.ndarray:
        values = self._read_cues(X)
        codes, cells, sums, counts = self._totals(X, values)
        trained = {cell: number for number, cell in enumerate(self.cells_)}
        for number, cell in enumerate(cells):
            if cell in trained:
                sums[number] += self.cell_sums_[trained[cell]]
                counts[number] += self.cell_counts_[trained[cell]]
        return values - _means(sums, counts)[codes]

    def _state(self) -> State:
        return {
            **super()._state(),
            "talker": self.talker,
            "cell_context": as_list(self.context),
            "cells": [list(cell) for cell in self.cells_],
            "cell_sums": self.cell_sums_,
            "cell_counts": self.cell_counts_,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.talker, self.context = state["talker"], list(state["cell_context"])
        self.cells_ = [tuple(cell) for cell in state["cells"]]
        self.cell_sums_ = np.asarray(state["cell_sums"], float)
        self.cell_counts_ = np.asarray(state["cell_counts"], float)


CENTRED = Classifier(
    "centred",
    "the centring listener",
    "The centring listener was a Gaussian listener on features centred by speaker and context.",
    lambda task: CentredListener(**compensated(task, "centred")),
    CentredListener.from_state,
    listener=True,
    adapts=True,
)
