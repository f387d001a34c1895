"""The table of tests: each result against chance, and each difference between two results."""

from dataclasses import replace
from itertools import combinations, cycle

import numpy as np
import pandas as pd

from ..runtime.types import Codes
from .groups import crossed, determines, group_codes
from .scores import METRICS, Estimate
from .statistics import SHARED_TRAINING, Spread, anova, bootstrap, holm, shuffled_auc_variance, spread_of_mean
from .trials import Result, Trials

COLUMNS = [
    *("test", "metric", "features", "classifier", "versus_features", "versus_classifier", "method"),
    *("estimate", "ci_low", "ci_high", "effect_size", "statistic", "df", "p", "p_holm", "decides"),
]
Row = dict[str, object]


def _independent(trials: Trials) -> bool:
    """Whether the speakers' scores are independent: each has their own models, and no words are sampled."""
    design = trials.design
    return trials.subject == design.per and trials.table["group"].nunique() > 1 and not design.hold_out


def _clusters(trials: Trials) -> list[Codes]:
    """The groupings that a result should generalise over: the speakers, and whatever is held out."""
    design = trials.design
    columns = [group_codes(trials.column(name)) for name in (trials.subject, *design.hold_out) if name]
    # A lone speaker, or one speaker for each class, is a fixed part of the data and no sample.
    fixed = [len(trials.classes) if determines(codes, trials.y) else 1 for codes in columns]
    columns = [codes for codes, count in zip(columns, fixed, strict=True) if codes.max() + 1 > count]
    return crossed(columns or [trials.tokens[trials.rows]])


def _bootstrap(trials: Trials, estimates: list[Estimate]) -> list[Spread]:
    if not estimates:
        return []
    influence = np.column_stack([estimate.influence for estimate in estimates])
    # A few groups can agree by luck, but never give more precision than independent tokens would.
    by_token = pd.DataFrame(influence).groupby(trials.rows).sum()
    least = [Spread(variance, len(by_token) - 1) for variance in (by_token**2).sum()]
    resampled = bootstrap(influence, _clusters(trials), trials.design.seed)
    spreads = [max(pair, key=lambda spread: spread.margin) for pair in zip(resampled, least, strict=True)]
    return [replace(spread, variance=spread.variance * SHARED_TRAINING) for spread in spreads]


def _eta_squared(t: float, df: float) -> float:
    """The partial eta squared of a t statistic."""
    return 1 - df / (t**2 + df)


def _row(method: str, estimate: float, spread: Spread, **more: object) -> Row:
    """A two-sided t test of `estimate`, unless `more` says otherwise."""
    return {
        "method": method,
        "estimate": estimate,
        "ci_low": estimate - spread.margin,
        "ci_high": estimate + spread.margin,
        "statistic": spread.t(estimate),
        "df": spread.df,
        "p": 2 * spread.p_above(abs(estimate)),
        "effect_size": _eta_squared(spread.t(estimate), spread.df),
        "decides": True,
        **more,
    }


def _against_chance(trials: Trials, result: Result, auc: Estimate, spread: Spread) -> Row:
    """AUC above one half. It must stand out from the spread of the groups, and from shuffled labels."""
    strata = trials.strata("auc")
    method = "bootstrap"
    if _independent(trials):
        method, spread = "t", spread_of_mean(trials.by_subject(result, "auc").to_numpy())
    # Where the label belongs to the word or the speaker, it is their labels that could have been otherwise.
    units = [codes for codes in _clusters(trials) if determines(codes, trials.y)]
    shuffled = max(
        shuffled_auc_variance(trials.y, result.probabilities, strata.codes, strata.weights, codes)
        for codes in [trials.rows, *units]
    )
    excess = auc.value - 0.5
    strictest = max(
        spread, Spread(shuffled * SHARED_TRAINING, np.inf), key=lambda spread: spread.p_above(excess)
    )
    return {
        "test": "chance",
        "metric": "auc",
        "features": result.features,
        "classifier": result.classifier,
        "method": method,
        "estimate": auc.value,
        "ci_low": max(0.0, auc.value - spread.margin),
        "ci_high": min(1.0, auc.value + spread.margin),
        "effect_size": 2 * excess,
        "statistic": strictest.t(excess),
        "df": strictest.df,
        "p": strictest.p_above(excess),
        "decides": True,
    }


def _by_anova(first: pd.Series, second: pd.Series) -> Row:
    scores = pd.concat({0: first, 1: second}, names=["result", "speaker"]).reset_index(name="score")
    test = anova(scores, "score", factor="result")
    differences = (first - second).to_numpy()
    spread = spread_of_mean(differences)
    return _row("anova", differences.mean(), spread, statistic=test.f, p=test.p)


def _by_folds(trials: Trials, differences: np.ndarray) -> Row:
    """Vectors belong to models, not speakers: a t test over the folds, widened for their overlap."""
    folds = len(trials.splits) / trials.design.repeats
    overlap = np.mean([len(split.test) / len(split.train) for split in trials.splits])
    spread = Spread(float(np.var(differences, ddof=1) * (1 / folds + overlap)), folds - 1)
    return _row("corrected t", float(trials.folds.weights @ differences), spread)


def _differences(trials: Trials, results: list[Result], metric: str) -> list[Row]:
    """The ANOVA where every speaker has a score; and the bootstrap, unless those scores are independent."""
    results = [result for result in results if metric != "vectors" or result.kept is not None]
    pairs = list(combinations(range(len(results)), 2))
    if not pairs:
        return []
    hardest = "vectors" if metric == "vectors" else "auc"  # the three scores are tested alike
    scored = trials.by_subject(results[0], hardest).notna() if trials.subject else []
    rows = []
    if len(scored) > 1 and all(scored):
        scores = [trials.by_subject(result, metric) for result in results]
        sound = metric == "vectors" or _independent(trials)
        rows += [_by_anova(scores[a], scores[b]) | {"decides": sound} for a, b in pairs]
    if metric == "vectors" and not rows:
        counts = np.array([result.vectors for result in results])
        rows += [_by_folds(trials, counts[a] - counts[b]) for a, b in pairs]
    elif not rows or not rows[0]["decides"]:
        estimates = [trials.estimate(result, metric) for result in results]
        gaps = [estimates[a] - estimates[b] for a, b in pairs]
        spreads = _bootstrap(trials, gaps)
        # An effect size counts groups, also where the interval had to be taken from single tokens.
        df = min(int(codes.max()) for codes in _clusters(trials))
        for gap, spread in zip(gaps, spreads, strict=True):
            rows.append(
                _row("bootstrap", gap.value, spread, effect_size=_eta_squared(spread.t(gap.value), df))
            )
    for row, (a, b) in zip(rows, cycle(pairs)):
        row.update(test="difference", metric=metric)
        row.update(features=results[a].features, classifier=results[a].classifier)
        row.update(versus_features=results[b].features, versus_classifier=results[b].classifier)
    return rows


def significance(trials: Trials, results: list[Result]) -> pd.DataFrame:
    """Test each result against chance, and each pair on each metric."""
    aucs = [trials.estimate(result, "auc") for result in results]
    rows = [
        _against_chance(trials, *case) for case in zip(results, aucs, _bootstrap(trials, aucs), strict=True)
    ]
    for metric in METRICS:
        rows += _differences(trials, results, metric)
    tests = pd.DataFrame(rows, columns=COLUMNS)
    tests["p_holm"] = tests.groupby(["test", "metric", "method"])["p"].transform(lambda p: holm(p.to_numpy()))
    return tests
