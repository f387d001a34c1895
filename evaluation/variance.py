"""The variance of a cross-validated score, allowing for grouped tokens and for shared training data."""

import numpy as np
from scipy import special

from ..runtime.types import Codes
from .groups import association, determines
from .scores import BY_CLASS, Estimate
from .statistics import ALPHA, Spread
from .trials import Trials


def label_units(trials: Trials) -> Codes | None:
    """The grouping that the label belongs to, such as the words. None if it varies from token to token."""
    y = trials.token_classes
    owners = [
        codes for codes in trials.clusters if codes.max() < trials.tokens.max() and determines(codes, y)
    ]
    return max(owners, key=lambda codes: association(codes, y), default=None)


class Sandwich:
    """The cluster-robust variance (Liang and Zeger 1986) of estimates from trials of one design.

    Crossed groupings, such as speakers and words, add their variances (Owen 2007), with Satterthwaite's
    degrees of freedom. Shared training data widens it by Nadeau and Bengio's (2003) factor.
    """

    def __init__(self, trials: Trials) -> None:
        self.units = label_units(trials)
        self.size = int((trials.tokens if self.units is None else self.units).max()) + 1
        self.folds = min([trials.design.folds, *(int(codes.max()) + 1 for codes in trials.held)])
        self.overlap = 1 + self.folds / max(self.folds - 1, 1)

    def _between(self, trials: Trials, estimate: Estimate, codes: Codes, metric: str) -> Spread:
        sums = np.bincount(codes[trials.rows], estimate.influence)
        df = len(sums) - 1
        if codes is self.units and metric in BY_CLASS:
            # Each class of each fold has a mean of its own, and that costs the groups a degree of freedom.
            folds = 1 if trials.pooled else min(trials.design.folds, len(sums))
            df = max(df - folds * (len(trials.classes) - 1), folds - 1, 1)
        return Spread(float(sums @ sums) * len(sums) / df, df)

    def groups_differ(self, trials: Trials, estimate: Estimate) -> bool:
        """Whether an AUC varies more than its tokens explain, between groups that do not own the label.

        That is so where each speaker has a cue of their own, which no shuffle of the labels imitates.
        """
        tokens = self._between(trials, estimate, trials.tokens, "auc").variance
        parts = [
            self._between(trials, estimate, codes, "auc")
            for codes in trials.clusters
            if codes is not self.units
        ]
        return any(part.variance > tokens * special.chdtri(part.df, ALPHA) / part.df for part in parts)

    def spread(self, trials: Trials, estimate: Estimate, metric: str, null: float = 0.0) -> Spread:
        """The spread of an estimate from the trials, or from a relabelling of them."""
        parts = [self._between(trials, estimate, codes, metric) for codes in trials.clusters]
        total, weights = sum(part.variance for part in parts), sum(p.variance**2 / p.df for p in parts)
        df = total**2 / weights if weights else min(part.df for part in parts)
        # A few groups can agree by luck, but never give more precision than independent tokens would.
        tokens = self._between(trials, estimate, trials.tokens, metric)
        # Nor is a flawless result certain: one more word, or token, might have gone the other way.
        unseen = (2 * (estimate.value - null) / self.size) ** 2
        return max(
            Spread((total + unseen) * (1 if trials.independent else self.overlap), df),
            Spread((tokens.variance + unseen) * self.overlap, tokens.df),
            key=Spread.margin,
        )
