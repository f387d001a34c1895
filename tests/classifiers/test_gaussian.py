import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from cochlearn.classifiers import CentredListener, GaussianListener, MixtureListener
from cochlearn.classifiers.catalogue import CLASSIFIERS, Task


def vowels(n=400, seed=0):
    """Durations that depend on voicing, tenseness and talker, and a second cue correlated with them."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "stop": rng.choice(["d", "t"], n),
            "vowel": rng.choice(["lax", "tense"], n),
            "talker": rng.choice(["01", "1", "NA"], n),
        }
    )
    noise = rng.normal(0, 8, n)
    ms = 100 + 20 * (table.stop == "d") + 30 * (table.vowel == "tense") + 15 * (table.talker == "1") + noise
    return table.assign(ms=ms, closure=80 - 10 * (table.stop == "d") + noise / 2 + rng.normal(0, 5, n))


@parametrize_with_checks([GaussianListener(), MixtureListener()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_one_cue_gives_the_textbook_student_t():
    a, b = np.array([1.0, 2, 4, 5]), np.array([5.0, 7, 8, 9, 12])
    listener = GaussianListener(covariance="shared").fit(np.r_[a, b][:, None], [0] * 4 + [1] * 5)
    pooled = (3 * a.var(ddof=1) + 4 * b.var(ddof=1)) / 7
    # The prior is a scaled inverse chi-square with 3 degrees of freedom whose mean is the pooled variance.
    expected = [stats.t(10, x.mean(), np.sqrt(pooled * 8 / 10 * (1 + 1 / len(x)))).pdf(6) for x in (a, b)]
    np.testing.assert_allclose(listener.likelihood([[6]])[0], expected)


@pytest.mark.parametrize(
    ("covariance", "peer"),
    [("shared", LinearDiscriminantAnalysis), ("separate", QuadraticDiscriminantAnalysis)],
)
def test_many_tokens_give_discriminant_analysis(covariance, peer):
    table = vowels(20_000)
    x = table[["ms", "closure"]].to_numpy()
    ours = GaussianListener(covariance=covariance).fit(x, table.stop).predict_proba(x)
    np.testing.assert_allclose(ours, peer().fit(x, table.stop).predict_proba(x), atol=0.005)


def test_a_dozen_tokens_a_class_are_not_overconfident():
    rng, losses = np.random.default_rng(0), []
    y = np.arange(1024) % 2
    for _ in range(10):
        x = rng.normal(size=(len(y), 8)) + 0.5 * y[:, None]
        models = GaussianListener(), QuadraticDiscriminantAnalysis()
        losses.append([log_loss(y[24:], m.fit(x[:24], y[:24]).predict_proba(x[24:])) for m in models])
    ours, plug_in = np.mean(losses, axis=0)
    assert ours < np.log(2) < plug_in


def test_more_cues_than_tokens_and_useless_cues():
    rng, y = np.random.default_rng(0), np.arange(221) % 2
    x = rng.normal(size=(221, 60)) + y[:, None]
    y[20] = 2  # a class of one token
    plain = GaussianListener().fit(x[:21], y[:21])
    assert plain.score(x[21:], y[21:]) > 0.95
    padded = np.c_[x, np.full(221, 0.1), x[:, 0]]
    assert GaussianListener().fit(padded[:21], y[:21]).score(padded[21:], y[21:]) > 0.95


def test_units_do_not_matter():
    table = vowels()
    x = table[["ms", "closure"]].to_numpy()
    p, q = (GaussianListener().fit(each, table.stop).predict_proba(each) for each in (x, x * [1e-6, 1e3] + 7))
    np.testing.assert_allclose(p, q, atol=1e-7)


def test_context_known_believed_or_marginalised():
    table = vowels()
    listener = GaussianListener(["ms"], context="vowel").fit(table, table.stop)
    new = pd.DataFrame({"ms": [120.0, 130.0]})
    lax, tense = (listener.likelihood(new.assign(vowel=v)) for v in ("lax", "tense"))
    assert listener.predict(new.assign(vowel=["lax", "tense"])).tolist() == ["d", "t"]
    joint = (0.2 * lax + 0.8 * tense) * listener.priors_  # the thesis's equations 4 and 5
    believed = listener.predict_proba(new, {"tense": 0.8, "lax": 0.2})
    np.testing.assert_allclose(believed, joint / joint.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(listener.likelihood(new, {"tense": [1, 0]}), [tense[0], lax[1]])
    usual = listener.predict_proba(new, table.vowel.value_counts(normalize=True))
    for unknown in (new, new.assign(vowel=[None, "schwa"])):
        np.testing.assert_allclose(listener.predict_proba(unknown), usual, atol=1e-3)


def test_a_cell_with_no_tokens_follows_the_main_effects():
    table = vowels(2000).query("talker != '1' and not (stop == 'd' and vowel == 'tense')")
    listener = GaussianListener(["ms"], context="vowel").fit(table, table.stop)
    assert listener.categories_.means[1, 0, 0] == pytest.approx(150, abs=2)


def test_missing_cues_are_marginalised():
    table = vowels()
    listener = GaussianListener(["ms", "closure"]).fit(table, table.stop)
    grid = pd.DataFrame({"ms": 120.0, "closure": np.linspace(0, 160, 2001)})
    integral = np.trapezoid(listener.likelihood(grid), grid.closure, axis=0)
    np.testing.assert_allclose(listener.likelihood([[120, np.nan]])[0], integral, rtol=1e-6)
    np.testing.assert_allclose(listener.predict_proba([[np.nan, np.nan]])[0], listener.priors_)


def test_gaps_in_training_do_not_bias_the_categories():
    rng, y = np.random.default_rng(0), np.arange(8000) % 2
    x = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], len(y)) + y[:, None]
    x[x[:, 0] > 1, 1] = np.nan  # leaving these tokens out would lower the second cue's means
    fitted = GaussianListener().fit(x, y).categories_
    np.testing.assert_allclose(fitted.means[0], [[0, 0], [1, 1]], atol=0.06)
    np.testing.assert_allclose(fitted.scales[0, 1], [[1, 0.8], [0.8, 1]], atol=0.06)


def test_posterior_after_each_segment():
    table = vowels()
    listener = GaussianListener(["ms", "closure"], log=True).fit(table, table.stop)
    first, second = listener.staged_predict_proba(table)
    np.testing.assert_allclose(first, listener.predict_proba(table.assign(closure=np.nan)))
    np.testing.assert_allclose(second, listener.predict_proba(table))
    (both,) = listener.staged_predict_proba(table, segments=[["closure", "ms"]])
    np.testing.assert_allclose(both, second)


def test_centring_removes_a_new_talkers_offset():
    table = vowels()
    listener = CentredListener(["ms"], talker="talker", context="vowel").fit(table, table.stop)
    new = vowels(seed=1).query("talker == '01'").assign(talker="new")
    expected = new.ms - new.groupby("vowel").ms.transform("mean")
    np.testing.assert_allclose(listener.centre(new.assign(ms=new.ms + 500)).ms, expected)
    assert listener.score(new, new.stop) > 0.85
    np.testing.assert_allclose(listener.predict_proba(new[:1])[0], listener.priors_)
    assert listener.predict_proba(new[:1].assign(talker="01", ms=70))[0, 1] > 0.99


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if CLASSIFIERS[name].listener])
def test_saved_state_predicts_the_same(name):
    table = vowels(120).rename(columns={"ms": "durations.1"})
    before = table.copy()
    listener = CLASSIFIERS[name].make(Task(["durations.1", "closure"], ["durations.1"], "talker", ["vowel"]))
    state = listener.fit(table, table.stop).to_state()
    assert state["logged"].tolist() == [True, False]
    assert all(value.dtype != object for value in state.values() if isinstance(value, np.ndarray))
    state = {k: v if isinstance(v, np.ndarray) else json.loads(json.dumps(v)) for k, v in state.items()}
    reopened = CLASSIFIERS[name].restore(state)
    np.testing.assert_array_equal(reopened.predict_proba(table[:20]), listener.predict_proba(table[:20]))
    assert reopened.predict_proba(table[:0]).shape == (0, 2)
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"cues": ["vot"]}, {}, "no column 'vot'"),
        ({"cues": ["vowel"]}, {}, "'vowel' is not numeric"),
        ({"log": True}, {"ms": 0.0}, "'ms' holds 0, which has no log"),
        ({}, {"ms": np.inf}, "infinite"),
        ({}, {"ms": np.nan}, "'ms' has no values"),
        ({}, {"stop": "t"}, "two classes"),
        ({"priors": {"t": 0.5, "p": 0.5}}, {}, "the classes are"),
        ({"priors": [0.8, 0.8]}, {}, "sum to 1"),
        ({"covariance": "full"}, {}, "covariance must be"),
        ({"context": ["ms", "closure"]}, {}, "the limit is"),
    ],
)
def test_bad_input_is_named(options, change, message):
    table = vowels().assign(**change)
    with pytest.raises(ValueError, match=message):
        GaussianListener(**{"cues": ["ms"]} | options).fit(table, table.stop)
