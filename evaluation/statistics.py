"""The ANOVA of the prefix study, a test with the interval that inverts it, and Holm's adjustment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ..runtime.types import Floats

ALPHA = 0.05
STEP = 0.001
"""The precision to which an AUC is printed."""


@dataclass(frozen=True)
class Anova:
    """The outcome of `anova`.

    Attributes
    ----------
    f : float
    df : (int, int)
        Its degrees of freedom.
    p : float
    eta_squared : float
        The partial eta squared.

    Examples
    --------
    >>> Anova(12.0, (1, 2), 0.074, 0.86).df
    (1, 2)
    """

    f: float
    df: tuple[int, int]
    p: float
    eta_squared: float


def anova(scores: pd.DataFrame, metric: str, *, factor: str, subject: str = "speaker") -> Anova:
    """The mixed-effects ANOVA with one fixed factor, and the speaker as the random factor.

    Parameters
    ----------
    scores : DataFrame
        A row for each level of `factor` and each `subject`. Further rows, such as folds, are averaged.
    metric, factor, subject : str
        The columns that hold the score, the fixed factor and the random factor.

    Returns
    -------
    Anova

    Examples
    --------
    >>> scores = pd.DataFrame({"speaker": list("abcabc"), "classifier": ["rvm"] * 3 + ["svm"] * 3})
    >>> scores["auc"] = [0.80, 0.85, 0.90, 0.82, 0.86, 0.93]
    >>> result = anova(scores, "auc", factor="classifier")
    >>> round(result.f, 2), result.df, round(result.p, 3)
    (12.0, (1, 2), 0.074)
    """
    cells = scores.groupby([subject, factor])[metric].mean().unstack().to_numpy(dtype=float)
    subjects, levels = cells.shape
    if min(cells.shape) < 2 or np.isnan(cells).any():
        raise ValueError(f"the ANOVA needs {metric} for two or more of {subject}, at every {factor}")
    cells = cells - cells.mean(axis=1, keepdims=True)
    means = cells.mean(axis=0)
    effect, error = subjects * np.sum(means**2), np.sum((cells - means) ** 2)
    df = levels - 1, (levels - 1) * (subjects - 1)
    if np.allclose(means, 0, atol=1e-12):
        return Anova(0.0, df, 1.0, 0.0)
    f = float(effect / df[0] / (error / df[1])) if error else np.inf
    return Anova(f, df, float(special.fdtrc(*df, f)), float(effect / (effect + error)))


@dataclass(frozen=True)
class Spread:
    """The variance of an estimate, and the degrees of freedom that it rests on."""

    variance: float
    df: float

    def t(self, effect: float) -> float:
        """An effect in standard errors."""
        if abs(effect) < 1e-12:
            return 0.0
        return float(effect / np.sqrt(self.variance) if self.variance else np.copysign(np.inf, effect))

    def p_above(self, effect: float) -> float:
        """The one-sided p of an effect this large."""
        return float(special.stdtr(self.df, -self.t(effect)))

    def margin(self, tail: float = ALPHA / 2) -> float:
        """The effect whose `p_above` is `tail`."""
        if not 0 < tail < 1:
            return np.inf if tail <= 0 else -np.inf
        return float(-special.stdtrit(self.df, tail) * np.sqrt(self.variance))


def spread_of_mean(values: Floats) -> Spread:
    """The spread of the mean of independent values."""
    return Spread(float(np.var(values, ddof=1) / len(values)), len(values) - 1)


@dataclass(frozen=True)
class Inference:
    """A test of whether `estimate` is above `null`, or without `one_sided` whether it differs from it.

    The statistic is t. It is referred to Student's distribution, or else to its own values under shuffled
    labels. `draws` holds those as `nominal` p values, since their degrees of freedom differ (Beran 1988).
    If the models are `nested`, the draws say how t behaves at `null` alone, where it varies far less.
    """

    estimate: float
    spread: Spread
    null: float = 0.0
    one_sided: bool = False
    draws: tuple[float, ...] = ()
    nested: bool = False

    @property
    def nominal(self) -> float:
        """The p that Student's distribution gives."""
        effect = self.estimate - self.null
        return self.spread.p_above(effect) if self.one_sided else 2 * self.spread.p_above(abs(effect))

    @property
    def as_extreme(self) -> int:
        """The number of draws that are as extreme as the data."""
        return int(np.sum(np.array(self.draws) <= self.nominal * (1 + 1e-9)))

    @property
    def p(self) -> float:
        """The data count as one of the draws, which makes a permutation test exact."""
        return (self.as_extreme + 1) / (len(self.draws) + 1) if self.draws else self.nominal

    def _margin(self, level: float) -> float:
        """How far above `null` the estimate must be for p to be under `level`."""
        if self.draws:
            allowed = int(np.sum(np.arange(1, len(self.draws) + 1) / (len(self.draws) + 1) < level))
            level = sorted(self.draws)[allowed - 1] / (1 + 1e-9) if allowed else 0.0
        return max(0.0, self.spread.margin(level if self.one_sided else level / 2))

    def interval(self, level: float = ALPHA) -> tuple[float, float]:
        """The true values that the test does not reject, so that it holds `null` unless p is under `level`.

        Values within a `STEP` of `null` are tested as it is, at `level`; in a one-sided test, so are all
        below it. The others are tested at 5% on both sides, so any true value is covered 95% of the time.
        """
        effect, margin = self.estimate - self.null, self._margin(level)
        usual = self.spread.margin() if self.nested else self._margin(ALPHA / 2 if self.one_sided else ALPHA)

        def lower_limit(effect: float) -> float:
            if effect - margin > STEP:
                return max(effect - usual, STEP)
            if self.nested and effect <= margin:
                return effect - max(usual, margin)
            return effect - margin if self.one_sided else min(effect - usual, max(effect - margin, -STEP))

        if self.one_sided:
            return self.null + lower_limit(effect), self.null + max(effect + usual, STEP)
        return self.null + lower_limit(effect), self.null - lower_limit(-effect)


def holm(p: Floats) -> tuple[Floats, Floats]:
    """Adjust p values for their number by Holm's step-down method, and give the level that each must meet."""
    order, remaining = np.argsort(p, kind="stable"), np.arange(len(p), 0, -1)
    adjusted, levels = np.empty(len(p)), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * remaining)
    levels[order] = ALPHA / np.maximum(remaining, np.sum(adjusted >= ALPHA))
    return np.minimum(adjusted, 1), levels
