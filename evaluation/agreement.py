"""How well a model's probabilities agree with listeners' answers, and how well anything could.

`counts` has a row for each token: the answers for each class, and last those that are no class.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, stdtrit, xlogy

from ..runtime.types import Codes, Floats

MEASURES = ["token_r", "confusion_r", "cross_entropy"]
RESAMPLES, _HALVINGS = 1000, 20
FEWEST_GROUPS = 5
"""With fewer speakers or words than this, single tokens are resampled."""
_MOST_STEPS = 25  # a finer continuum is drawn in as many bins


def shares(counts: Floats) -> Floats:
    """Each token's share of answers for each class."""
    return counts[:, :-1] / counts.sum(axis=1, keepdims=True)


def _r(x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats) -> Floats:
    """Pearson's r from means. It is NaN where either side is constant."""
    spreads = np.maximum(xx - x * x, 0), np.maximum(yy - y * y, 0)
    varies = (spreads[0] > 1e-14) & (spreads[1] > 1e-14)
    return np.where(varies, xy - x * y, np.nan) / np.sqrt(np.where(varies, spreads[0] * spreads[1], 1))


def confusions(y: Codes, answers: Floats, weights: Floats) -> Floats:
    """For each row of token weights, each class's mean answers: (rows, classes, classes)."""
    classes = answers.shape[1]
    sums = np.stack([weights[:, y == k] @ answers[y == k] for k in range(classes)], axis=1)
    sizes = weights @ sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), y)), (len(y), classes))
    return sums / np.where(sizes, sizes, np.nan)[:, :, None]


def _correlations(y: Codes, a: Floats, b: Floats, weights: Floats) -> Floats:
    """For each row of weights: r of the intended class's share across tokens, and r of the confusions."""
    u, v = a[np.arange(len(y)), y], b[np.arange(len(y)), y]
    by_token = _r(*(weights @ np.column_stack([u, v, u * u, v * v, u * v])).T)
    if a.shape[1] < 3:  # two cells always correlate perfectly
        return np.column_stack([by_token, np.full(len(weights), np.nan)])
    u, v = (confusions(y, each, weights)[:, ~np.eye(a.shape[1], dtype=bool)] for each in (a, b))
    return np.column_stack(
        [by_token, _r(*(np.nanmean(each, axis=1) for each in (u, v, u * u, v * v, u * v)))]
    )


def _halves(counts: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each token's answers dealt at random into two halves."""
    whole = np.rint(counts).astype(int)
    half, left = np.zeros_like(whole), whole.sum(axis=1)
    wanted = left // 2
    for k in range(whole.shape[1]):
        left = left - whole[:, k]
        half[:, k] = rng.hypergeometric(whole[:, k], left, wanted)
        wanted = wanted - half[:, k]
    return shares(half.astype(float)), shares((whole - half).astype(float))


def _ceilings(y: Codes, counts: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """The r that the true probabilities would reach, and the cross-entropy of the answers with themselves."""
    known = counts[:, :-1].sum(axis=1)
    own = counts[:, :-1] / np.maximum(known, 1e-300)[:, None]
    entropy = weights @ -xlogy(own, own).sum(axis=1) / (weights @ (known > 0))
    # Shares in place of counts, or one answer a token, say nothing of how far listeners agree.
    twice = (counts.sum(axis=1) >= 2) & (counts == np.rint(counts)).all()
    if twice.sum() < 3:
        return np.column_stack([np.full((len(weights), 2), np.nan), entropy])
    weights = weights[:, twice] / np.maximum(weights[:, twice].sum(axis=1, keepdims=True), 1e-300)
    half = np.mean(
        [_correlations(y[twice], *_halves(counts[twice], rng), weights) for _ in range(_HALVINGS)], axis=0
    )
    half = np.maximum(half, 0)
    return np.column_stack([np.sqrt(2 * half / (1 + half)), entropy])  # Spearman and Brown's formula


def agreement(y: Codes, counts: Floats, models: list[Floats], groups: Codes, seed: int) -> pd.DataFrame:
    """A row for each model: each measure and its ceiling, with 95% intervals from resampling `groups`."""
    rng, size, batch = np.random.default_rng(seed), groups.max() + 1, max(4_000_000 // len(y), 1)
    heard, known = shares(counts), counts[:, :-1].sum(axis=1)
    of_known = counts[:, :-1] / np.maximum(known, 1e-300)[:, None]
    losses = [-(of_known * np.log(np.maximum(p, np.finfo(float).eps))).sum(axis=1) for p in models]
    parts = []
    for first in range(0, RESAMPLES + 1, batch):
        draws = rng.multinomial(size, np.full(size, 1 / size), min(batch, RESAMPLES + 1 - first))
        if first == 0:
            draws[0] = 1  # the data as it is
        weights = draws[:, groups] / draws[:, groups].sum(axis=1, keepdims=True)
        scores = [
            np.column_stack([_correlations(y, p, heard, weights), weights @ loss / (weights @ (known > 0))])
            for p, loss in zip(models, losses, strict=True)
        ]
        parts.append([*scores, _ceilings(y, counts, weights, np.random.default_rng(seed))])
    *scores, ceilings = (pd.DataFrame(each, columns=MEASURES) for each in np.concatenate(parts, axis=1))

    def summary(draws: pd.DataFrame) -> pd.Series:
        low, high = (draws[1:].quantile(q) for q in (0.025, 0.975))
        return pd.concat([draws.iloc[0], low.add_suffix("_low"), high.add_suffix("_high")])

    # A token that is drawn twice has the same noise twice, which lowers every resample's reliability.
    ceilings[1:] += ceilings.iloc[0] - ceilings[1:].mean()
    ceilings[MEASURES[:2]] = ceilings[MEASURES[:2]].clip(0, 1)
    ceiling = summary(ceilings.add_suffix("_ceiling"))
    return pd.DataFrame([pd.concat([summary(each), ceiling]) for each in scores])


def psychometric_fit(steps: Floats, share: Floats) -> tuple[float, float]:
    """Where a logistic curve through the shares passes one half, and its slope in logits a step."""
    from sklearn.linear_model import LogisticRegression

    centre, spread = steps.mean(), steps.std() or 1.0
    x = np.tile((steps - centre) / spread, 2)[:, None]
    # The slight penalty keeps the slope finite where the answers jump from one class to the other.
    fit = LogisticRegression(C=1e4 / len(steps), tol=1e-8, max_iter=1000)
    fit.fit(x, np.repeat([0, 1], len(steps)), sample_weight=np.r_[1 - share, share] + 1e-12)
    slope, intercept = float(np.ravel(fit.coef_)[0]), float(np.ravel(fit.intercept_)[0])
    return float(centre - spread * intercept / slope) if slope else np.nan, slope / float(spread)


def psychometric_curve(steps: Floats, boundary: float, slope: float) -> Floats:
    """The curve that `psychometric_fit` describes."""
    return expit(slope * (steps - boundary))


def psychometric(steps: Floats, sources: dict[str, Floats], classes: list[str]) -> pd.DataFrame:
    """Each source's mean share of each class at each step, and the half width of its 95% interval.

    Of two classes only the second is given, with the `boundary` and `slope` of its logistic fit.
    """
    bins = (
        steps
        if len(np.unique(steps)) <= _MOST_STEPS
        else pd.qcut(steps, _MOST_STEPS // 2, labels=False, duplicates="drop")
    )
    tables = []
    for k in range(len(classes)) if len(classes) > 2 else [1]:
        for source, values in sources.items():
            by_step = pd.DataFrame({"step": steps, "share": values[:, k]}).groupby(bins)
            table = by_step.mean().assign(margin=by_step["share"].sem() * stdtrit(by_step.size() - 1, 0.975))
            fit = (
                psychometric_fit(steps, values[:, k])
                if len(classes) == 2 and len(table) > 1
                else (np.nan, np.nan)
            )
            tables.append(table.assign(**{"class": classes[k]}, source=source, boundary=fit[0], slope=fit[1]))
    return pd.concat(tables, ignore_index=True)[
        ["class", "source", "step", "share", "margin", "boundary", "slope"]
    ]


def drawn_answers(counts: Floats, copies: int, seed: int) -> Codes:
    """`copies` classes for each token, in the proportions of its answers, by systematic sampling."""
    edges = np.cumsum(counts[:, :-1], axis=1) / counts[:, :-1].sum(axis=1, keepdims=True)
    marks = (np.random.default_rng(seed).random((len(counts), 1)) + np.arange(copies)) / copies
    return (marks[:, :, None] >= edges[:, None, :-1]).sum(axis=2)
