"""The RVM's interface, and the failures that users of other RVM packages report."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_blobs, make_classification, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cochlearn.classifiers import EMRVMClassifier, RVMClassifier, SVMClassifier

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::sklearn.exceptions.ConvergenceWarning"
)

X, Y = make_moons(200, noise=0.25, random_state=0)
X_NEW, Y_NEW = make_moons(1000, noise=0.25, random_state=1)


def blobs(classes, n=120, seed=0):
    centres = 3 * np.column_stack([np.cos(np.arange(classes)), np.sin(np.arange(classes))])
    return make_blobs(n, centers=centres, random_state=seed)


@parametrize_with_checks([RVMClassifier(), RVMClassifier("linear")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_auc():
    pipeline = make_pipeline(StandardScaler(), RVMClassifier())
    search = GridSearchCV(pipeline, {"rvmclassifier__gamma": [0.001, 1]}, scoring="roc_auc", cv=3).fit(X, Y)
    assert search.best_params_ == {"rvmclassifier__gamma": 1}
    assert search.best_score_ > 0.97
    assert cross_val_score(RVMClassifier("precomputed"), rbf_kernel(X, gamma=1), Y).mean() > 0.9


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("rbf", lambda a, b: rbf_kernel(a, b, gamma=0.3)),
        ("poly", lambda a, b: polynomial_kernel(a, b, gamma=0.3)),
    ],
)
def test_named_callable_and_precomputed_kernels_agree(name, function, classes):
    (x, y), (new, _) = blobs(classes), blobs(classes, seed=1)
    expected = RVMClassifier(name, gamma=0.3).fit(x, y).predict_proba(new)
    np.testing.assert_allclose(RVMClassifier(function).fit(x, y).predict_proba(new), expected, atol=2e-3)
    precomputed = RVMClassifier("precomputed").fit(function(x, x), y)
    np.testing.assert_allclose(precomputed.predict_proba(function(new, x)), expected, atol=2e-3)


def test_width_rule_is_one_over_d_times_the_mean_deviation_squared():
    expected = 1 / (2 * X.std(axis=0).mean() ** 2)
    assert RVMClassifier().fit(X, Y).gamma_ == pytest.approx(expected)
    assert RVMClassifier().fit(np.column_stack([X, np.full(len(X), 0.1)]), Y).gamma_ == pytest.approx(
        expected
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("options", [{}, {"gamma": "cv"}, {"class_weight": "balanced"}])
def test_a_weight_equals_repeated_rows_in_any_order(classes, options):
    x, y = blobs(classes, 60)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = RVMClassifier(**options).fit(x, y, sample_weight=weights)
    repeated = RVMClassifier(**options).fit(x.repeat(weights, axis=0)[::-1], y.repeat(weights)[::-1])
    assert weighted.gamma_ == repeated.gamma_
    np.testing.assert_allclose(weighted.predict_proba(x), repeated.predict_proba(x), rtol=1e-9)


def test_class_weights_equal_sample_weights():
    by_class = RVMClassifier(class_weight={1: 3}).fit(X, Y)
    by_row = RVMClassifier().fit(X, Y, sample_weight=1 + 2 * Y)
    np.testing.assert_allclose(by_class.predict_proba(X_NEW), by_row.predict_proba(X_NEW))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("counts", [[14, 6], [11, 9], [10, 6, 4]])
def test_constant_inputs_give_the_base_rate(kernel, counts):
    model = RVMClassifier(kernel).fit(np.full((20, 3), 0.7), np.repeat(range(len(counts)), counts))
    assert len(model.vector_indices_) == 0
    np.testing.assert_allclose(model.predict_proba([[0.7] * 3, [9, 0, 1]]), [np.divide(counts, 20)] * 2)


def test_every_vector_pruned_gives_the_base_rate():
    x = np.repeat(np.arange(10.0), 5)[:, None]  # three to two at every value
    model = RVMClassifier().fit(x, [0, 0, 0, 1, 1] * 10)
    assert model.relevance_vectors_.shape == (0, 1)
    np.testing.assert_allclose(model.predict_proba([[3.0], [50.0]]), [[0.6, 0.4]] * 2)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_two_points_are_right_and_symmetric(kernel):
    model = RVMClassifier(kernel).fit([[-1], [1]], ["a", "b"])
    assert model.predict([[-1], [1]]).tolist() == ["a", "b"]
    p = model.predict_proba(np.linspace(-2, 2, 9)[:, None])
    np.testing.assert_allclose(p, p[::-1, ::-1], atol=1e-9)


def test_one_point_a_class():
    assert RVMClassifier().fit([[0], [1], [2]], list("abc")).predict([[0], [1], [2]]).tolist() == list("abc")


@pytest.mark.parametrize("spread", [1, 1e5])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_features_near_1e5(kernel, spread):
    x, y = make_blobs(100, centers=[[3, -3], [-3, 3]], random_state=0)
    assert RVMClassifier(kernel).fit(1e5 + spread * x, y).score(1e5 + spread * x, y) == 1


def test_vectors_are_distinct_training_rows():
    x, y = np.tile(X, (3, 1)), np.tile(Y, 3)
    model = RVMClassifier().fit(x, y)
    np.testing.assert_array_equal(model.relevance_vectors_, x[model.vector_indices_])
    assert 1 < len(np.unique(model.relevance_vectors_, axis=0)) == len(model.vector_indices_) < 20


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_separable_data(kernel):
    x, y = make_blobs(200, centers=[[-10, 0], [10, 0]], random_state=0)
    model = RVMClassifier(kernel).fit(x, y)
    assert model.score(x, y) == 1
    assert len(model.vector_indices_) <= 4
    assert log_loss(y, model.predict_proba(x)) < 0.2


@pytest.mark.parametrize("gamma", [1e-3, 1e-4])
def test_a_wide_kernel_does_not_collapse_to_the_empty_model(gamma):
    y = np.arange(600) % 2
    x = np.random.default_rng(0).standard_normal((600, 40)) + y[:, None]
    assert RVMClassifier(gamma=gamma).fit(x[:100], y[:100]).score(x[100:], y[100:]) > 0.95


def test_integer_gamma():
    as_integer, as_float = RVMClassifier(gamma=1).fit(X, Y), RVMClassifier(gamma=1.0).fit(X, Y)
    np.testing.assert_array_equal(as_integer.predict_proba(X), as_float.predict_proba(X))


@pytest.mark.parametrize("machine", [RVMClassifier, SVMClassifier, EMRVMClassifier])
@pytest.mark.parametrize("dtype", ["string", "category", object])
def test_pandas_string_labels(machine, dtype):
    labels = pd.Series(np.array(["true", "pseudo"])[Y[:30]], dtype=dtype)
    frame = pd.DataFrame(X[:30], columns=["closure", "vot"])
    assert (machine().fit(frame, labels).predict(frame) == labels).mean() > 0.8


def test_column_shaped_labels():
    with pytest.warns(UserWarning, match="column-vector"):
        model = RVMClassifier().fit(X, Y[:, None])
    np.testing.assert_array_equal(model.predict(X), RVMClassifier().fit(X, Y).predict(X))


@pytest.mark.parametrize("counts", [[300, 3], [300, 1], [150, 150, 3], [3500, 4]])
def test_a_rare_class(counts):
    x, y = make_blobs(counts, centers=[[0, 0], [8, 0], [0, 8]][: len(counts)], random_state=0)
    np.testing.assert_array_equal(RVMClassifier().fit(x, y).predict(x), y)


def test_confidently_wrong_outliers_do_not_derail_it():
    x, y = load_digits(return_X_y=True)
    x = StandardScaler().fit_transform(x)  # rarely inked pixels become outliers of 40 standard deviations
    order = np.random.default_rng(0).permutation(len(y))
    model = RVMClassifier().fit(x[order[:1200]], y[order[:1200]])
    assert model.score(x[order[1200:]], y[order[1200:]]) > 0.96
    assert len(model.vector_indices_) < 200


def test_warnings_name_the_remedy():
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        RVMClassifier(max_iter=1).fit(X, Y)
    with pytest.warns(UserWarning, match="degenerate.*Lower gamma"):
        RVMClassifier(gamma=1e6).fit(X, Y)
    with pytest.warns(UserWarning, match="degenerate.*Raise gamma"):
        RVMClassifier(gamma=1e-9).fit(X, Y)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"kernel": "gauss"}, (X, Y), "kernel must be"),
        ({"gamma": -1}, (X, Y), "gamma must be"),
        ({"gamma": "wide"}, (X, Y), "gamma must be"),
        ({"max_iter": 0}, (X, Y), "max_iter must be"),
        ({"kernel": "precomputed"}, (X, Y), "square"),
        ({"kernel": lambda a, b: 1.0}, (X, Y), "must return"),
        ({"class_weight": {0: -1}}, (X, Y), "class weights"),
        ({"kernel": "poly", "gamma": 1e80}, (X, Y), "too large"),
        ({}, (X * 1e200, Y), "too large"),
        ({}, (X, Y, -np.ones(200)), "not negative"),
        ({}, (X, 0 * Y), "one class"),
        ({}, (np.zeros((100_001, 1)), np.arange(100_001) % 2), "limit of 100,000"),
        ({}, (np.zeros((603, 1)), np.arange(603) % 201), "limit of 200"),
    ],
)
def test_refusals(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        RVMClassifier(**options).fit(*arguments)


@pytest.mark.parametrize("criterion", ["evidence", "cv"])
def test_width_search_finds_a_pattern_too_fine_for_the_rule(criterion):
    x = np.random.default_rng(0).uniform(0, 10, (1300, 1))
    y = np.floor(x[:, 0]) % 2
    assert RVMClassifier().fit(x[:300], y[:300]).score(x[300:], y[300:]) < 0.8
    assert RVMClassifier(gamma=criterion).fit(x[:300], y[:300]).score(x[300:], y[300:]) > 0.93


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("batch", [1, 30])
def test_partial_fit_ends_near_the_batch_fit(classes, batch):
    (x, y), (new, truth) = blobs(classes, 150), blobs(classes, 1000, seed=1)
    x, y = x[np.argsort(y)], np.sort(y)  # one class after another: the worst order
    model = RVMClassifier()
    for first in range(0, len(y), batch):
        model.partial_fit(x[first : first + batch], y[first : first + batch], classes=range(classes))
        assert model.predict_proba(new[:1]).sum() == pytest.approx(1)
    whole = RVMClassifier().fit(x, y)
    assert log_loss(truth, model.predict_proba(new)) < log_loss(truth, whole.predict_proba(new)) + 0.04
    np.testing.assert_array_equal(model.relevance_vectors_, x[model.vector_indices_])


def test_partial_fit_continues_from_the_current_model():
    model = pickle.loads(pickle.dumps(RVMClassifier().fit(X[:-1], Y[:-1])))
    passes, vectors = model.n_iter_, set(model.vector_indices_)
    model.partial_fit(X[-1:], Y[-1:])
    assert model.n_iter_ < passes / 2
    assert len(vectors - set(model.vector_indices_)) <= 1
    with pytest.raises(ValueError, match="every class"):
        model.partial_fit(X[:1], [7])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model", [RVMClassifier(), RVMClassifier("linear"), SVMClassifier(), EMRVMClassifier()]
)
def test_state_is_plain_and_predicts_the_same(model, classes):
    x, y = blobs(classes, 30)
    frame = pd.DataFrame(x, columns=["f1", "f2"])
    state = model.fit(frame, pd.Series(list("iau"))[y]).to_state()
    arrays = {key: value.copy() for key, value in state.items() if isinstance(value, np.ndarray)}
    assert all(array.dtype.kind in "ifU" for array in arrays.values())
    rest = json.loads(json.dumps({key: value for key, value in state.items() if key not in arrays}))
    restored = type(model).from_state(arrays | rest)
    np.testing.assert_array_equal(restored.predict_proba(frame), model.predict_proba(frame))
    np.testing.assert_array_equal(restored.predict(frame), model.predict(frame))


def test_training_set_too_large_to_store_its_kernel():
    x, y = make_classification(6000, 6, n_informative=4, flip_y=0.05, random_state=0)
    large, small = RVMClassifier().fit(x[:4000], y[:4000]), RVMClassifier().fit(x[:1000], y[:1000])
    losses = [log_loss(y[4000:], model.predict_proba(x[4000:])) for model in (large, small)]
    assert losses[0] < losses[1]
    assert len(large.vector_indices_) < 100
