"""Scores and tests against scikit-learn, statsmodels and brute force."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests

from cochlearn.evaluation.scores import score
from cochlearn.evaluation.statistics import bootstrap, holm, shuffled_auc_variance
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
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_match_scikit_learn_in_each_stratum(classes):
    y, p = predictions(1, classes)
    strata = np.arange(len(y)) % 3
    references = {
        "auc": reference_auc,
        "accuracy": lambda y, p: metrics.accuracy_score(y, p.argmax(axis=1)),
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


def test_bootstrap_agrees_with_recomputing_the_auc_on_resampled_speakers():
    y, p = predictions(3, 2, n=400)
    speakers = np.arange(400) // 10
    p[speakers % 3 == 0] = p[speakers % 3 == 0, ::-1]  # speakers differ, so tokens are not independent
    rng = np.random.default_rng(0)
    draws = [reference_auc(y, p, rng.multinomial(40, [1 / 40] * 40)[speakers]) for _ in range(400)]
    influence = score("auc", y, p, np.zeros(400, int)).mean(np.ones(1)).influence
    (spread,) = bootstrap(influence[:, None], [speakers], seed=0)
    assert np.sqrt(spread.variance) == pytest.approx(np.std(draws), rel=0.1)
    assert spread.df == pytest.approx(39)


def test_shuffled_variance_is_mann_and_whitneys():
    y = np.repeat([0, 1], [30, 12])
    p = np.random.default_rng(0).dirichlet([1, 1], 42)
    variance = shuffled_auc_variance(y, p, np.zeros(42, int), np.ones(1), np.arange(42))
    assert variance == pytest.approx(43 / (12 * 30 * 12))


def test_shuffled_variance_matches_shuffling_whole_words():
    rng = np.random.default_rng(0)
    words, strata = np.arange(120) // 5, np.zeros(120, int)
    p = rng.dirichlet([1, 1, 1], 24)[words] + 0.1 * rng.random((120, 3))
    draws = [score("auc", rng.permutation(24)[words] % 3, p, strata).values[0] for _ in range(400)]
    variance = shuffled_auc_variance(words % 3, p, strata, np.ones(1), words)
    assert np.sqrt(variance) == pytest.approx(np.std(draws), rel=0.1)
