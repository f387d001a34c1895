"""The table of tests: each result against chance, what a set adds to a baseline, and each difference."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from .permutation import Question, Refit, permutation_tests, plan_shuffles
from .scores import METRICS
from .statistics import Inference, Spread, holm, spread_of_mean
from .trials import Result, Trials
from .variance import Sandwich

COLUMNS = [
    *("test", "metric", "features", "classifier", "versus_features", "versus_classifier", "method"),
    *("estimate", "ci_low", "ci_high", "effect_size", "statistic", "df", "p", "p_holm", "decides"),
    *("ci_low_holm", "ci_high_holm", "shuffles"),
]
Pairs = Sequence[tuple[int, int]]


def _families(results: Sequence[Result], gains: Pairs) -> list[list[Question]]:
    """The questions, in the sets whose p values are adjusted together."""
    everyone = range(len(results))
    asked: dict[tuple[str, str], list] = {("chance", "auc"): [(i,) for i in everyone]}
    asked["baseline", "auc"] = list(gains)
    for metric in METRICS:
        scored = [i for i in everyone if metric != "vectors" or results[i].kept is not None]
        asked["difference", metric] = [
            (a, b) for a, b in combinations(scored, 2) if metric != "auc" or not {(a, b), (b, a)} & set(gains)
        ]
    return [
        [Question(*kind, *members, family=len(family)) for members in family]
        for kind, family in asked.items()
        if family
    ]


def _by_anova(trials: Trials, results: Sequence[Result], family: list[Question]) -> list[Inference]:
    """The prefix study's ANOVA, which for two results is a paired t test. It needs every speaker's score."""
    metric = family[0].metric
    if family[0].test != "difference" or not trials.subject:
        return []
    scored = trials.by_subject(results[family[0].first], "vectors" if metric == "vectors" else "auc").notna()
    if len(scored) < 2 or not scored.all():
        return []
    scores = [trials.by_subject(result, metric).to_numpy() for result in results]
    gaps = [np.subtract(*(scores[i] for i in question.results)) for question in family]
    return [Inference(float(gap.mean()), spread_of_mean(gap)) for gap in gaps]


def _by_folds(trials: Trials, results: Sequence[Result], question: Question) -> Inference:
    """Vectors belong to models, not speakers: a t test over the folds, widened for their overlap."""
    gaps = np.subtract(*(np.array(results[i].vectors) for i in question.results))
    folds = len(trials.splits) / trials.design.repeats
    overlap = np.mean([len(split.test) / len(split.train) for split in trials.splits])
    spread = Spread(float(np.var(gaps, ddof=1) * (1 / folds + overlap)), folds - 1)
    return Inference(float(trials.folds.weights @ gaps), spread)


def _rows(
    trials: Trials,
    results: Sequence[Result],
    family: list[Question],
    answers: list[Inference],
    method: str,
    decides: bool = True,
) -> list[dict[str, object]]:
    rows = []
    adjusted, levels = holm(np.array([answer.p for answer in answers]))
    groups = min(int(codes.max()) for codes in trials.clusters)
    for question, answer, p_holm, level in zip(family, answers, adjusted, levels, strict=True):
        row: dict[str, object] = {"test": question.test, "metric": question.metric, "decides": decides}
        for prefix, i in zip(("", "versus_"), question.results, strict=False):
            row |= {f"{prefix}features": results[i].features, f"{prefix}classifier": results[i].classifier}
        t, df = answer.spread.t(answer.estimate - answer.null), answer.spread.df
        row |= {"method": "permutation" if answer.draws else method, "shuffles": len(answer.draws)}
        row |= {"estimate": answer.estimate, "statistic": t**2 if method == "anova" else t, "df": df}
        row |= {"p": answer.p, "p_holm": p_holm}
        # Partial eta squared counts groups, also where the variance had to be taken from single tokens.
        counted = df if method == "anova" or question.metric == "vectors" else groups
        row["effect_size"] = (
            2 * answer.estimate - 1 if question.test == "chance" else 1 - counted / (t**2 + counted)
        )
        bounds = (
            (0 if question.test == "chance" else -1, 1) if question.metric == "auc" else (-np.inf, np.inf)
        )
        row["ci_low"], row["ci_high"] = np.clip(answer.interval(), *bounds)
        row["ci_low_holm"], row["ci_high_holm"] = np.clip(answer.interval(level), *bounds)
        rows.append(row)
    return rows


def significance(
    trials: Trials,
    results: Sequence[Result],
    refit: Refit | None = None,
    costs: Sequence[float] | None = None,
    gains: Pairs = (),
) -> pd.DataFrame:
    """Test each result against chance, and each pair on each metric.

    With `refit`, an AUC that the corrected t test leaves in doubt gets a permutation test, as far as the
    `costs` of `plan_shuffles` allow. Each of `gains` is the places of a result and of its baseline.
    """
    sandwich, families = Sandwich(trials), _families(results, gains)
    answers: dict[Question, Inference] = {}
    anovas = [_by_anova(trials, results, family) for family in families]
    for family, anova in zip(families, anovas, strict=True):
        metric = family[0].metric
        if anova and (trials.independent or metric == "vectors"):
            continue
        if metric == "vectors":
            answers |= {question: _by_folds(trials, results, question) for question in family}
        else:
            estimates = {i: trials.estimate(result, metric) for i, result in enumerate(results)}
            answers |= {question: question.ask(trials, estimates, sandwich) for question in family}
    if refit and (plan := plan_shuffles(trials, results, sandwich, answers, costs or [0.0] * len(results))):
        answers = permutation_tests(trials, results, sandwich, answers, plan, refit)
    rows = []
    for family, anova in zip(families, anovas, strict=True):
        if anova:
            rows += _rows(trials, results, family, anova, "anova", decides=family[0] not in answers)
        if family[0] in answers:
            method = "t" if trials.independent else "corrected t"
            rows += _rows(trials, results, family, [answers[question] for question in family], method)
    return pd.DataFrame(rows, columns=COLUMNS)
