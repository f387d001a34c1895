"""The ANOVA of the prefix study, and the tests that allow for grouped tokens and shared training data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ..runtime.types import Codes, Floats
from .groups import class_counts
from .scores import ranks

RESAMPLES = 2000

# A token is tested in one fold and trains the models of the others, so a chance likeness between two
# tokens is counted twice. With no real effect, that doubles the variance of a cross-validated score,
# and skews it; the further half covers the skew (see benchmarks/false_positives.py).
SHARED_TRAINING = 2.5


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

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return float(special.stdtrit(self.df, 0.975) * np.sqrt(self.variance))


def spread_of_mean(values: Floats) -> Spread:
    """The spread of the mean of independent values."""
    return Spread(float(np.var(values, ddof=1) / len(values)), len(values) - 1)


def bootstrap(influence: Floats, clusters: Sequence[Codes], seed: int) -> list[Spread]:
    """The spread of each estimate when whole groups are drawn with replacement.

    Parameters
    ----------
    influence : ndarray of shape (predictions, estimates)
        All estimates see the same draws, which is what pairs the test of a difference.
    clusters : sequence of ndarray of shape (predictions,)
        Crossed groupings, such as speakers and words. Each is resampled, and their variances add, with
        Satterthwaite's degrees of freedom, so that a result must hold for new speakers and new words.
    """
    rng = np.random.default_rng(seed)
    variances, dfs = [], []
    for codes in clusters:
        sums = pd.DataFrame(influence).groupby(codes).sum().to_numpy()
        n = len(sums)
        draws = [np.bincount(rng.integers(n, size=n), minlength=n) @ sums for _ in range(RESAMPLES)]
        variances.append(np.var(draws, axis=0) * n / (n - 1))
        dfs.append(n - 1)
    return [
        Spread(float(parts.sum()), parts.sum() ** 2 / np.sum(parts**2 / dfs) if parts.any() else min(dfs))
        for parts in np.transpose(variances)
    ]


def shuffled_auc_variance(
    y: Codes, probabilities: Floats, strata: Codes, weights: Floats, units: Codes
) -> float:
    """The variance of the mean AUC if the labels of whole `units` were shuffled.

    A few speakers can agree by luck, and then their spread says too little. AUC - 1/2 is a sum of
    centred labels times centred ranks, whose variance under permutation has a closed form.
    """
    counts = class_counts(strata, y)
    sizes = counts.sum(axis=1, keepdims=True)
    pairs = counts * (sizes - counts)
    scale = (
        weights[:, None] * sizes / np.where(pairs, pairs, np.inf) / np.count_nonzero(pairs, axis=1)[:, None]
    )
    labels = (np.eye(counts.shape[1])[y] - (counts / sizes)[strata]) * scale[strata]
    places = ranks(probabilities[:, : counts.shape[1]], strata) / sizes[strata] - 0.5
    a = pd.DataFrame(labels).groupby(units).sum().to_numpy()
    b = pd.DataFrame(places).groupby(units).mean().to_numpy()
    b = b - b.mean(axis=0)
    return float(np.sum((a.T @ a) * (b.T @ b)) / (len(a) - 1))


def holm(p: Floats) -> Floats:
    """Adjust p values for their number, by Holm's step-down method."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
