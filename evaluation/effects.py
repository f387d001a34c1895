"""How far two classes differ in a cue, with an interval that allows for speakers and words."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..runtime.progress import Progress, silent
from ..runtime.types import Codes, Floats
from .groups import renumber
from .mixed import FEWEST_FOR_SLOPES, MixedModel
from .scores import auc_scores
from .statistics import ALPHA, Spread

FEWEST_TOKENS = 3
"""Of each class, for a difference to be estimated."""
MOST_PAIRED = 15
"""Of more classes than this, each is set against the commonest only."""

COLUMNS = [
    *("cue", "unit", "first", "second", "difference", "ci_low", "ci_high", "auc", "p", "p_corrected"),
    *("survives", "speakers_showing", "speakers", "tokens", "sd"),
]


class Effect(NamedTuple):
    """The second class minus the first."""

    difference: float
    spread: Spread


def class_pairs(y: Codes) -> list[tuple[int, int]]:
    """The pairs of classes that are tested."""
    counts = np.bincount(y)
    if len(counts) <= MOST_PAIRED:
        return list(combinations(range(len(counts)), 2))
    commonest = int(counts.argmax())
    return [(commonest, other) for other in range(len(counts)) if other != commonest]


def _effective(parts: Floats) -> float:
    """The number of equal parts that would estimate a variance as well as these do."""
    return float(parts.sum() ** 2 / (parts @ parts))


def class_effect(values: Floats, second: NDArray[np.bool_], groups: Mapping[str, Codes]) -> Effect:
    """The difference by a mixed model, with Satterthwaite's degrees of freedom as for a quasi-F ratio."""
    if not np.ptp(values):
        return Effect(0.0, Spread(0.0, len(values) - 2))
    model = MixedModel.fit(values[:, None], second, groups)
    weights, difference = model.weights, float(model.weights @ (values - values.mean()))
    remainder = values - difference * second
    residuals = model.residuals(remainder)
    noise = max(float(residuals @ (remainder - remainder.mean())), 0) / (len(values) - 2)
    if not residuals.any() or not noise:
        return Effect(difference, Spread(0.0, len(values) - 2))
    # If the rarer class is the more variable one, a pooled residual variance is too small.
    own = np.where(second, np.mean(residuals[second] ** 2), np.mean(residuals[~second] ** 2))
    by_token = max(weights**2, weights**2 * own / np.mean(residuals**2), key=np.sum)
    variance, doubt = by_token.sum(), by_token.sum() ** 2 / max(_effective(by_token) - 2, 1)
    for factor in model.factors:
        parts = model.variances(weights, factor)
        variance += parts.sum()
        if factor.owns_label or factor.paired >= FEWEST_FOR_SLOPES:
            parts = parts + np.bincount(factor.codes, by_token)
        if parts.any():
            doubt += parts.sum() ** 2 / np.clip(_effective(parts) - 1, 1, factor.size - 1 - factor.owns_label)
    return Effect(difference, Spread(float(noise * variance), max(float(variance**2 / doubt), 1)))


def _row(
    values: Floats, second: NDArray[np.bool_], groups: Mapping[str, Codes], speakers: Codes | None
) -> dict:
    difference, spread = class_effect(values, second, groups)
    aligned = values if difference >= 0 else -values
    auc = auc_scores(second.astype(np.intp), np.c_[-aligned, aligned], np.zeros(len(values), np.intp))
    row = {
        "difference": difference,
        "ci_low": difference - spread.margin(),
        "ci_high": difference + spread.margin(),
        "auc": auc.values[0],
        "p": 2 * spread.p_above(abs(difference)),
        "tokens": len(values),
        "sd": np.sqrt((values[second].var(ddof=1) + values[~second].var(ddof=1)) / 2),
    }
    if speakers is not None:
        means = [pd.Series(aligned[side]).groupby(speakers[side]).mean() for side in (~second, second)]
        if len(own := (means[1] - means[0]).dropna()):
            row |= {"speakers_showing": int((own > 0).sum()), "speakers": len(own)}
    return row


def cue_effects(
    cues: pd.DataFrame,
    units: Mapping[str, str],
    y: Codes,
    classes: Sequence[str],
    groups: Mapping[str, Codes],
    speakers: Codes | None = None,
    share: float = 1.0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row for each cue and pair of classes. Each cue uses all the tokens that have it.

    `p_corrected` is Bonferroni's, over all the rows, which have a `share` of the error rate.
    """
    rows, pairs = [], class_pairs(y)
    for done, (first, second) in enumerate(pairs):
        progress("Estimating differences", done, len(pairs))
        for cue in map(str, cues):
            values = cues[cue].to_numpy(dtype=float)
            used = np.isfinite(values) & np.isin(y, (first, second))
            later = y[used] == second
            if min(later.sum(), (~later).sum()) >= FEWEST_TOKENS:
                own = {name: codes[used] for name, codes in groups.items()}
                row = _row(values[used], later, own, None if speakers is None else speakers[used])
                rows.append(
                    row | {"cue": cue, "unit": units[cue], "first": classes[first], "second": classes[second]}
                )
    progress("Estimating differences", len(pairs), len(pairs))
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"speakers_showing": "Int64", "speakers": "Int64"})
    table["p_corrected"] = np.minimum(table["p"].to_numpy(dtype=float) * len(table) / share, 1)
    return table.assign(survives=table["p_corrected"] <= ALPHA)


def score_spread(influence: Floats, y: Codes, tokens: Codes, groups: Mapping[str, Codes]) -> Spread:
    """The spread of a held-out score, by the grouping that makes it widest.

    The variance is doubled, because each token also trains the models of the other folds.
    """
    spreads = []
    for codes in map(renumber, [tokens, *groups.values()]):
        count = codes.max() + 1
        if count >= max(FEWEST_FOR_SLOPES, y.max() + 2) or not spreads:
            spreads.append(Spread(2 * float(np.sum(np.bincount(codes, influence) ** 2)), count - 1))
    return max(spreads, key=lambda spread: spread.margin())
