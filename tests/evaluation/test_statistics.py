"""Scores and tests against scikit-learn, statsmodels and brute force."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests

from cochlearn.evaluation.scores import score
from cochlearn.evaluation.statistics import Inference, Spread, holm
from cochlearn.pipeline import anova


def predictions(seed, classes, n=90, signal=1.0):
    """Labels and probabilities, with ties."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % classes
    odds = np.exp(np.round(rng.normal(size=(n, classes)) + signal * np.eye(classes)[y]))
    return y, odds / odds.sum(axis=1, keepdims=True)


def reference_auc(y, p, weights=None):
    classes = range(p.shape[1]) if p.shape[1] > 2 else [1]
    return np.mean([metrics.roc_auc_score(y == k, p[:, k], sample_weight=weights) for k in classes])


@pytest.mark.parametrize(("levels", "speakers"), [(2, 5), (2, 2), (4, 9)])
def test_anova_matches_statsmodels(levels, speakers):
    scores = pd.DataFrame(list(np.ndindex(levels, speakers, 5)), columns=["classifier", "speaker", "fold"])
    scores["auc"] = np.random.default_rng(0).normal(0.3 * scores["classifier"] + scores["speaker"])
    theirs = AnovaRM(scores, "auc", "speaker", ["classifier"], aggregate_func="mean").fit().anova_table
    ours = anova(scores, "auc", factor="classifier")
    assert [ours.f, *ours.df, ours.p] == pytest.approx(theirs.iloc[0].tolist())
    assert ours.eta_squared == pytest.approx(ours.f * ours.df[0] / (ours.f * ours.df[0] + ours.df[1]))


def test_anova_of_equal_scores_finds_nothing_and_a_gap_is_refused():
    scores = pd.DataFrame({"speaker": list("abab"), "set": list("xxyy"), "auc": [0.7, 1, 0.7, 1]})
    assert anova(scores, "auc", factor="set").p == 1
    with pytest.raises(ValueError, match="at every set"):
        anova(scores[:3], "auc", factor="set")


def test_holm_matches_statsmodels():
    p = np.array([0.04, 0.001, 0.6, 0.04, 0.011, 0.012, 0.9, 0])
    assert holm(p)[0] == pytest.approx(multipletests(p, method="holm")[1])


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_match_scikit_learn_in_each_stratum(classes):
    y, p = predictions(1, classes)
    strata = np.arange(len(y)) % 3
    references = {
        "auc": reference_auc,
        "accuracy": lambda y, p: metrics.accuracy_score(y, p.argmax(axis=1)),
        "balanced_accuracy": lambda y, p: metrics.balanced_accuracy_score(y, p.argmax(axis=1)),
        "log_loss": metrics.log_loss,
    }
    for metric, reference in references.items():
        expected = [reference(y[strata == s], p[strata == s]) for s in range(3)]
        assert score(metric, y, p, strata).values == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_influence_is_the_derivative_of_the_weighted_auc(classes):
    y, p = predictions(2, classes, n=24)
    estimate = score("auc", y, p, np.zeros(24, int)).mean(np.ones(1))
    slopes = [(reference_auc(y, p, 1 + 1e-6 * row) - estimate.value) / 1e-6 for row in np.eye(24)]
    assert estimate.influence == pytest.approx(slopes, abs=1e-6)


def test_without_draws_a_plain_result_has_students_p_and_interval():
    values = np.array([0.71, 0.8, 0.66, 0.9, 0.78])
    spread, theirs = Spread(stats.sem(values) ** 2, 4), stats.ttest_1samp(values, 0.5)
    for one_sided in (False, True):
        ours = Inference(values.mean(), spread, 0.5, one_sided)
        assert ours.p == pytest.approx(theirs.pvalue / (1 + one_sided))
        assert ours.interval() == pytest.approx(tuple(theirs.confidence_interval()))


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0, 100, 159, 199]), st.integers(1, 4))
def test_p_and_interval_agree_with_and_without_holms_adjustment(seed, one_sided, draws, family):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        answers = [
            Inference(estimate, Spread(0.05**2, 9), 0, one_sided, tuple(rng.beta(1.5, 1.5, draws)))
            for estimate in rng.uniform(-0.15, 0.2, family)
        ]
        for answer, adjusted, level in zip(answers, *holm(np.array([a.p for a in answers])), strict=True):
            for p, (low, high) in ((answer.p, answer.interval()), (adjusted, answer.interval(level))):
                assert (p < 0.05) == (low > 0 or high < 0)
                assert low <= answer.estimate <= high


@pytest.mark.parametrize("truth", [0, 0.0005, 0.02, 0.3])
def test_the_interval_of_a_one_sided_test_covers_any_true_value(truth):
    estimates = truth + 0.1 * stats.norm.ppf(np.arange(0.5, 400) / 400)
    limits = np.array([Inference(each, Spread(0.01, np.inf), 0, True).interval() for each in estimates])
    assert np.mean((limits[:, 0] <= truth) & (truth <= limits[:, 1])) == pytest.approx(0.95, abs=0.003)
