"""The SVM's grid search against scikit-learn's."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit
from sklearn.datasets import make_blobs, make_classification
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from cochlearn.classifiers import SVMClassifier
from cochlearn.classifiers.folds import deal_folds
from cochlearn.classifiers.kernels import width_rule
from cochlearn.classifiers.svm.pairs import _couple, fit_large_pairs, fit_pairs, fit_stored_pairs
from cochlearn.classifiers.svm.updates import fit_sigmoid


@parametrize_with_checks([SVMClassifier(Cs=(1, 16), gamma_factors=(0.25, 1))])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def platt(decisions, positive):
    """The sigmoid's slope, offset and loss, by a general optimiser."""
    targets = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))

    def loss(point):
        f = point[0] * decisions + point[1]
        return -(targets * log_expit(f) + (1 - targets) * log_expit(-f)).sum()

    best = minimize(loss, [1, 0], bounds=[(1e-3, 10), (None, None)], tol=1e-12)
    return [*best.x, best.fun]


def test_the_whole_grid_matches_libsvm():
    X, y = make_classification(200, 6, n_informative=4, weights=[0.7], flip_y=0.1, random_state=0)
    model = SVMClassifier().fit(X, y)
    folds = PredefinedSplit(deal_folds(y, 5, np.random.RandomState(0).permutation(len(y))))
    expected, weights = np.empty((6, 6)), dict(enumerate(100 / np.bincount(y)))
    for g, c in np.ndindex(6, 6):
        peer = SVC(C=model.Cs[c], gamma=model.gamma_factors[g] * width_rule(X), class_weight=weights)
        expected[g, c] = platt(cross_val_predict(peer, X, y, cv=folds, method="decision_function"), y == 1)[2]
    np.testing.assert_allclose(model.cv_log_loss_, expected / len(y), atol=2e-3)
    assert model.Cs.index(model.C_) == expected.argmin() % 6


@pytest.mark.parametrize("classes", [2, 4])
def test_vectors_and_decisions_are_those_of_svc(classes):
    X, y = make_classification(200, 6, n_informative=4, n_classes=classes, flip_y=0.1, random_state=0)
    model = SVMClassifier().fit(X, y)
    peer = SVC(C=model.C_, gamma=model.gamma_, class_weight="balanced", decision_function_shape="ovo").fit(
        X, y
    )
    assert len(set(model.vector_indices_) ^ set(peer.support_)) <= 2
    kernel = np.exp(-model.gamma_ * ((X[:, None] - model.support_vectors_) ** 2).sum(axis=2))
    decisions = peer.decision_function(X).reshape(len(X), -1) * (1 if classes == 2 else -1)
    np.testing.assert_allclose(kernel @ model.dual_coef_.T + model.intercept_, decisions, atol=0.01)


def test_a_large_grid_matches_libsvm():
    X, y = make_classification(1100, 4, n_informative=3, n_redundant=0, flip_y=0.2, random_state=0)
    model = SVMClassifier(Cs=(1, 16, 256), gamma_factors=(0.25, 4)).fit(X, y)
    folds = PredefinedSplit(deal_folds(y, 5, np.random.RandomState(0).permutation(len(y))))
    expected = np.empty((2, 3))
    for g, c in np.ndindex(2, 3):
        peer = SVC(C=model.Cs[c], gamma=model.gamma_factors[g] * width_rule(X), class_weight="balanced")
        loss = platt(cross_val_predict(peer, X, y, cv=folds, method="decision_function"), y == 1)[2]
        expected[g, c] = loss / len(y)
    tried = np.isfinite(model.cv_log_loss_)
    np.testing.assert_allclose(model.cv_log_loss_[tried], expected[tried], atol=1e-3)
    assert model.cv_log_loss_.argmin() == expected.argmin()
    assert tried.sum() == 5  # the narrow kernel overfits before the highest C


@pytest.mark.parametrize(("C", "gamma"), [(0.01, 0.1), (64, 0.2), (4, 8)])
@pytest.mark.parametrize("sizes", [(1500, 700), (1200, 30, 1)])
def test_both_solvers_give_the_machine_of_svc(sizes, C, gamma):
    X, y = make_blobs(list(sizes), 3, center_box=(-1, 1), random_state=0)
    K = rbf_kernel(X, gamma=gamma)
    fits = fit_pairs(X, y, C, gamma), fit_large_pairs(X, y, C, gamma), fit_stored_pairs(K, y, C)
    theirs, *ours = (weights @ K[support] + intercepts[:, None] for support, weights, intercepts in fits)
    np.testing.assert_allclose(ours, [theirs, theirs], atol=0.02)


def test_sigmoid_matches_a_general_optimiser():
    random = np.random.default_rng(0)
    signs = np.repeat([1.0, -1.0], [30, 70])
    decisions = signs + random.standard_normal(100)
    np.testing.assert_allclose(fit_sigmoid(decisions, signs), platt(decisions, signs > 0), atol=1e-4)
    assert fit_sigmoid(-decisions, signs)[0] > 0
    assert fit_sigmoid(decisions / 1e4, signs)[0] == pytest.approx(10)


def test_coupling_recovers_consistent_probabilities():
    p = np.random.default_rng(0).dirichlet(np.ones(5), 20)
    a, b = np.triu_indices(5, 1)
    np.testing.assert_allclose(_couple(p[:, b] / (p[:, a] + p[:, b]), 5), p, atol=1e-9)


def test_noise_is_not_learned():
    random = np.random.default_rng(0)
    X, y = random.standard_normal((1200, 10)), random.integers(0, 2, 1200)
    assert log_loss(y[200:], SVMClassifier().fit(X[:200], y[:200]).predict_proba(X[200:])) < 0.73


def test_a_rare_class_is_still_ranked():
    X, y = make_blobs([2000, 200], centers=[[0, 0], [1, 1]], random_state=0)
    model = SVMClassifier().fit(X[:300], y[:300])
    assert roc_auc_score(y[300:], model.predict_proba(X[300:])[:, 1]) > 0.78  # the best possible is 0.84


def test_groups_stop_the_search_from_rewarding_memory():
    random = np.random.default_rng(0)
    speakers = np.repeat(np.arange(40), 5)
    X, y = random.standard_normal((40, 4))[speakers] + 0.01 * random.standard_normal((200, 4)), speakers % 2
    assert SVMClassifier().fit(X, y).cv_log_loss_.min() < 0.1
    assert SVMClassifier().fit(X, y, groups=speakers).cv_log_loss_.min() > 0.55
    assert SVMClassifier().fit(X, y, groups=y).cv_log_loss_.min() < 0.1  # no fold of these is usable


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1, 1], [0, 0, 0, 1, 1, 1, 2, 2]])
def test_fewer_rows_than_folds(y):
    X = 5.0 * np.array(y)[:, None] + np.linspace(0, 1, len(y))[:, None]
    assert SVMClassifier().fit(X, y).predict(X).tolist() == y


def test_large_sets_are_searched_on_a_sample_and_trained_in_full():
    X, y = make_blobs([4500, 10], centers=[[0, 0], [6, 6]], random_state=0)
    model = SVMClassifier(Cs=[1], gamma_factors=[1]).fit(X, y)
    assert model.score(X, y) == 1
    assert model.vector_indices_.max() > 4000


@pytest.mark.parametrize("options", [{"Cs": []}, {"gamma_factors": [0, 1]}, {"cv": 1}])
def test_refusals(options):
    with pytest.raises(ValueError, match="must"):
        SVMClassifier(**options).fit([[0], [1]], [0, 1])
