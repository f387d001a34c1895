"""The pipeline baseline of Knutsen (2021): centre the cues by talker and context, then classify."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from ..catalogue import Classifier
from .base import Columns, Priors, as_list, compensated, read_levels, sum_by
from .gaussian import ContextListener


def _means(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return sums / np.where(counts > 1, counts, np.nan)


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
    """

    def __init__(
        self,
        cues: Columns = None,
        *,
        talker: str | None = None,
        context: Columns = None,
        covariance: str = "auto",
        priors: Priors = None,
        log: bool | Sequence[str] = False,
    ) -> None:
        self.cues = cues
        self.talker = talker
        self.context = context
        self.covariance = covariance
        self.priors = priors
        self.log = log

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the categories of the centred cues."""
        values, labels = self._start_fit(X, y, self._grouping())
        codes, self.cells_, self.cell_sums_, self.cell_counts_ = self._totals(X, values)
        centred = values - _means(self.cell_sums_, self.cell_counts_)[codes]
        if np.isnan(centred).all(axis=0).any():
            raise ValueError(
                f"every token is alone in its {' by '.join(self._grouping())}; use fewer contexts"
            )
        self._fit_categories(X, centred, labels, [])
        return self

    def centre(self, X: Any) -> pd.DataFrame:
        """The centred cues of some tokens; NaN for a token alone in its cell."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self._hear(X), index=index, columns=self.cues_)

    def _grouping(self) -> list[str]:
        return as_list(self.talker) + as_list(self.context)

    def _totals(self, X: Any, values: np.ndarray) -> tuple[np.ndarray, list[Any], np.ndarray, np.ndarray]:
        codes, cells = read_levels(X if self._grouping() else values, self._grouping())
        seen = ~np.isnan(values)
        sums = sum_by(codes, np.where(seen, values, 0), len(cells))
        return codes, cells, sums, sum_by(codes, seen, len(cells))

    def _hear(self, X: Any) -> np.ndarray:
        values = self._read_cues(X)
        codes, cells, sums, counts = self._totals(X, values)
        trained = {cell: number for number, cell in enumerate(self.cells_)}
        for number, cell in enumerate(cells):
            if cell in trained:
                sums[number] += self.cell_sums_[trained[cell]]
                counts[number] += self.cell_counts_[trained[cell]]
        return values - _means(sums, counts)[codes]

    def to_state(self) -> dict[str, Any]:
        """The fitted listener as arrays and JSON values."""
        return super().to_state() | {
            "talker": self.talker,
            "cell_context": as_list(self.context),
            "cells": [list(cell) for cell in self.cells_],
            "cell_sums": self.cell_sums_,
            "cell_counts": self.cell_counts_,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Rebuild a listener from `to_state`."""
        listener = cls(talker=state["talker"], context=list(state["cell_context"]))
        listener._restore_categories(state)
        listener.cells_ = [tuple(cell) for cell in state["cells"]]
        listener.cell_sums_ = np.asarray(state["cell_sums"], float)
        listener.cell_counts_ = np.asarray(state["cell_counts"], float)
        return listener


CENTRED = Classifier(
    "centred",
    "the centring listener",
    "The centring listener was a Gaussian listener on features centred by speaker and context.",
    lambda task: CentredListener(**compensated(task, "centred")),
    CentredListener.from_state,
    listener=True,
    adapts=True,
)
