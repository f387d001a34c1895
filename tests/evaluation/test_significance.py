"""The tests against chance, on synthetic data."""

from itertools import combinations, islice

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from cochlearn.benchmarks.false_positives import CASES, discriminant, null_rates, run_tests, simulate
from cochlearn.evaluation.shuffling import conditional_classes, shuffled_classes
from cochlearn.evaluation.variance import Sandwich
from cochlearn.pipeline import compare


def compared(case, effect, seed=0, **options):
    tokens, x = simulate(CASES[case], seed, effect)
    options = {"cues": "a", "classifiers": "gaussian", **CASES[case].options, **options}
    return compare(tokens.assign(a=x[:, 0]), "label", **options), x


def test_the_variance_is_statsmodels_cluster_robust_one_times_nadeau_and_bengios_factor():
    found, _ = compared("8 speakers, each with a cue of their own", 0, folds=4, shuffles=0)
    trials, result = found.trials, found.results[0]
    right = (result.probabilities.argmax(axis=1) == trials.y).astype(float)
    groups = trials.column("speaker").astype(int)
    theirs = sm.OLS(right, np.ones(len(right))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    estimate = trials.estimate(result, "accuracy")
    ours = Sandwich(trials).spread(trials, estimate, "accuracy", estimate.value)
    assert (ours.variance, ours.df) == pytest.approx((theirs.bse[0] ** 2 * (1 + 4 * 1 / 3), 7))


def test_words_exchange_labels_whole_and_speakers_shuffle_theirs_within():
    rng = np.random.default_rng(0)
    words = np.repeat(np.arange(6), [1, 2, 3, 5, 8, 13])
    seen = set()
    for _ in range(300):
        labels = pd.Series(shuffled_classes((words < 2).astype(int), words, rng)).groupby(words)
        assert (labels.nunique() == 1).all()
        seen.add(tuple(np.flatnonzero(labels.first())))
    assert seen == set(combinations(range(6), 2))
    speakers, y = np.arange(40) // 10, (np.arange(40) % 10 < 3).astype(int)
    shuffled = shuffled_classes(y, speakers, rng)
    assert np.bincount(speakers, shuffled).tolist() == [3] * 4
    assert (shuffled != y).any()


def test_the_simulations_classifier_ranks_tokens_as_scikit_learns_does():
    found, x = compared("5 speakers held out", 1)
    trials, split = found.trials, found.trials.splits[0]
    model = LinearDiscriminantAnalysis().fit(x[split.train, :5], trials.token_classes[split.train])
    ours = discriminant(x, trials, ["first"])[0][: len(split.test)]
    assert ours == pytest.approx(model.predict_proba(x[split.test, :5]), abs=0.01)


@pytest.mark.parametrize("case", ["10 words held out", "8 speakers, each with a cue of their own"])
def test_grouped_noise_is_seldom_significant(case):
    found = null_rates(CASES[case], runs=30)
    assert found["above chance"] <= 0.12
    assert found["difference"] <= 0.17
    assert found["interval holds 0.5"] == pytest.approx(1 - found["above chance"])


def test_a_plain_or_hopeless_result_is_not_refitted_and_noise_stops_early():
    case = CASES["20 words held out"]
    assert run_tests(case, 0, 6, ["first"])[["method", "shuffles"]].iloc[0].tolist() == ["corrected t", 0]
    noise = pd.concat(run_tests(case, seed, 0, ["first"]) for seed in range(40))
    assert set(noise.loc[noise["estimate"] < 0.5, "shuffles"]) == {0}
    assert set(noise.query("method == 'permutation' and p > 0.1")["shuffles"]) == {60}


def test_refitting_finds_an_effect_over_few_words_that_the_t_test_misses():
    without, _ = compared("12 similar words held out", 0.6, seed=1, shuffles=0)
    first, second = (
        compared("12 similar words held out", 0.6, seed=1, shuffles=60, jobs=n)[0] for n in (1, 2)
    )
    assert "is not shown to tell" in without.finding
    assert without.summary["auc_low"].item() <= 0.5
    assert " tells " in first.finding
    assert "permutation test" in first.finding
    assert first.summary["auc_low"].item() > 0.5
    pd.testing.assert_frame_equal(first.tests, second.tests, check_exact=True)


@pytest.mark.parametrize("groups", [[0, 0, 0, 0], [0, 0, 1, 1, 2, 2, 3, 3]])
def test_conditional_shuffles_are_as_frequent_as_their_likelihood(groups):
    """One of four tokens, or of four words, is in the class: each as often as its odds say."""
    p, each = np.array([0.1, 0.3, 0.5, 0.8]), len(groups) // 4
    given, y = np.repeat(np.c_[1 - p, p], each, axis=0), np.repeat([1, 0, 0, 0], each)
    draws = conditional_classes(y, np.array(groups), given, np.random.default_rng(0))
    shares = np.mean(list(islice(draws, 500)), axis=0)
    assert shares == pytest.approx(np.repeat(p / (1 - p) / np.sum(p / (1 - p)), each), abs=0.05)


def test_a_small_gain_over_a_baseline_is_found_and_noise_is_not():
    case = CASES["one speaker"]

    def gains(added):
        tests = pd.concat(run_tests(case, seed, case.effect, ["first", "both"], added) for seed in range(8))
        return tests[tests["test"] == "baseline"]

    real, none = gains(0.8), gains(0)
    assert (real["p"] < 0.05).sum() >= 6 and (none["p"] < 0.05).sum() <= 1
    assert (real["statistic"][real["p"] < 0.05] < 1.65).any()  # the t test would have missed it
    for rows in real, none:
        assert ((rows["p"] < 0.05) == (rows["ci_low"] > 0)).all()
