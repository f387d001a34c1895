"""The logistic baseline against statsmodels and GridSearchCV."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from cochlearn.classifiers import LogisticClassifier, Task
from cochlearn.classifiers.catalogue import CLASSIFIERS
from cochlearn.classifiers.folds import deal_folds


@parametrize_with_checks([LogisticClassifier(Cs=(0.1, 10), cv=3)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_search_matches_grid_search(classes):
    X, y = make_classification(200, 20, n_informative=5, n_classes=classes, shift=3, random_state=0)
    model = LogisticClassifier().fit(X, y)
    folds = PredefinedSplit(deal_folds(y, 5, np.random.RandomState(0).permutation(len(y))))
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-9)
    peer = GridSearchCV(exact, {"C": model.Cs}, scoring="neg_log_loss", cv=folds).fit(X, y)
    tried = ~np.isnan(model.cv_log_loss_)
    assert peer.best_params_["C"] == model.C_
    assert tried.sum() == peer.best_index_ + 3
    expected = -peer.cv_results_["mean_test_score"]
    np.testing.assert_allclose(model.cv_log_loss_[tried], expected[tried], atol=1e-4)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-4)


def test_with_no_penalty_it_is_maximum_likelihood():
    X, y = make_classification(300, 4, n_redundant=0, flip_y=0.3, shift=5, random_state=0)
    model = LogisticClassifier(Cs=[1e9]).fit(X, y)
    expected = sm.Logit(y, sm.add_constant(X)).fit(disp=0).params
    np.testing.assert_allclose([*model.intercept_, *model.coef_[0]], expected, atol=1e-3)


def test_holding_out_speakers_gives_no_credit_for_recognising_them():
    rng = np.random.default_rng(0)
    speaker = np.repeat(np.arange(20), 10)
    X, y = rng.normal(size=(20, 30))[speaker] + rng.normal(0, 0.1, (200, 30)), speaker % 2
    by_token, by_speaker = LogisticClassifier().fit(X, y), LogisticClassifier().fit(X, y, groups=speaker)
    assert np.nanmin(by_token.cv_log_loss_) < 0.05 < 0.5 < np.nanmin(by_speaker.cv_log_loss_)
    assert by_speaker.C_ < by_token.C_ / 100
    a_class_each = LogisticClassifier().fit(X, y, groups=y)
    np.testing.assert_allclose(a_class_each.cv_log_loss_, by_token.cv_log_loss_, atol=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sizes", [(1, 1), (1, 9), (2, 2), (1, 1, 1), (3, 1, 3), (40, 40), (2,) * 15])
@pytest.mark.parametrize("features", [1, 100])
@pytest.mark.parametrize("gap", [0, 20])
def test_tiny_and_separable_data_raise_no_warning(sizes, features, gap):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(size=(len(y), features)) + gap * y[:, None]
    model = LogisticClassifier().fit((X - X.mean(axis=0)) / X.std(axis=0), y)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.filterwarnings("error")
def test_constant_features_give_the_base_rates():
    model = LogisticClassifier().fit(np.ones((20, 3)), [0] * 15 + [1] * 5)
    np.testing.assert_allclose(model.predict_proba(np.ones((1, 3))), [[0.75, 0.25]], atol=1e-4)


@pytest.mark.parametrize("classes", ["bp", "bdg"])
def test_saved_state_predicts_the_same(classes):
    X, y = make_classification(60, 5, n_informative=3, n_classes=len(classes), random_state=0)
    X, declared = pd.DataFrame(X, columns=list("vwxyz")), CLASSIFIERS["logistic"]
    model = declared.make(Task(list(X), [], None, [])).fit(X, pd.Series(list(classes))[y])
    state = model.to_state()
    assert all(value.dtype != object for value in state.values() if isinstance(value, np.ndarray))
    state = {k: v if isinstance(v, np.ndarray) else json.loads(json.dumps(v)) for k, v in state.items()}
    reopened = declared.restore(state)
    np.testing.assert_array_equal(reopened.predict_proba(X), model.predict_proba(X))
    assert reopened.predict(X).tolist() == model.predict(X).tolist()
    assert not hasattr(model, "vector_indices_")


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [({"Cs": [0, 1]}, None, "positive"), ({"cv": 1}, None, "at least 2"), ({}, [1, 2], "each of 4 rows")],
)
def test_bad_input_is_named(options, groups, message):
    with pytest.raises(ValueError, match=message):
        LogisticClassifier(**options).fit(np.eye(4), [0, 0, 1, 1], groups)
