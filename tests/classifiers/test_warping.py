"""The warping kernel and its machines, on synthetic sequences."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.metrics import log_loss

from cochlearn.classifiers import Layout, Part, WarpingRVM, WarpingSVM, warped_distances
from cochlearn.classifiers.sequences.machine import sharing_kernels
from cochlearn.classifiers.sequences.regression import relevant
from cochlearn.classifiers.sequences.weighting import held_out_error

LAYOUT = Layout((Part("track", 0, tracks=1, frames=16), Part("cue", 16, 3, weight=0.3)))
MACHINES = [WarpingRVM, WarpingSVM]


def tokens(seed, count=120):
    """A peak and a dip in one order or the other, at any time, and three columns of noise."""
    random, y = np.random.default_rng(seed), np.arange(count) % 2
    time = np.arange(16) - random.uniform(4, 11, (count, 1))
    track = (2 * y[:, None] - 1) * time * np.exp(-(time**2) / 2) + random.normal(0, 0.05, time.shape)
    return np.hstack([track, random.normal(size=(count, 3))]), y, np.arange(count) // 4


@pytest.mark.parametrize("band", [0, 2, 30])
def test_the_distance_is_librosas(band):
    import librosa

    A, B = np.split(np.random.default_rng(0).normal(size=(22, 9, 3)), [3])
    outside = 1e6 * (abs(np.arange(9)[:, None] - np.arange(9)) > band)

    def expected(a, b):
        costs = cdist(a, b) + outside
        total = librosa.sequence.dtw(C=costs, weights_mul=np.array([2.0, 1, 1]), backtrack=False)
        return (total[-1, -1] + costs[0, 0]) / 18

    np.testing.assert_allclose(warped_distances(A, B, band), [[expected(a, b) for b in B] for a in A], 1e-5)
    np.testing.assert_allclose(warped_distances(B, B, band), warped_distances(B, B.copy(), band), 1e-5)


def test_sequences_of_other_shapes_are_refused():
    with pytest.raises(ValueError, match="frames"):
        warped_distances(np.ones((2, 4, 1)), np.ones((2, 5, 1)), 1)


def test_the_held_out_error_is_that_of_refitting():
    random = np.random.default_rng(0)
    squares = np.array([cdist(x, x, "sqeuclidean") for x in random.normal(size=(2, 12, 3))])
    y, folds, logs = random.normal(size=(12, 2)), [slice(0, 5), slice(5, 12)], np.array([-1, 0.3, -2])

    def refitted(logs):
        K, total = np.exp(-np.sqrt(np.tensordot(np.exp(logs[:2]), squares, 1))), 0
        for test, train in (folds, folds[::-1]):
            duals = np.linalg.solve((K + np.exp(logs[2]) * np.eye(12))[train, train], y[train])
            total += ((y[test] - K[test, train] @ duals) ** 2).sum()
        return np.log(total)

    value, gradient = held_out_error(logs, squares, y, folds)
    assert value == pytest.approx(refitted(logs))
    np.testing.assert_allclose(gradient, approx_fprime(logs, refitted), atol=1e-5)


@pytest.mark.parametrize("machine", MACHINES)
def test_a_machine_finds_the_part_that_matters_and_survives_saving(machine):
    (X, y, groups), (new, truth, _) = tokens(0), tokens(1)
    model = clone(machine(LAYOUT)).fit(X, y, groups)
    assert model.score(new, truth) > 0.95
    assert model.shares_["cue"] < 0.15  # down from 0.2; where the short search stops depends on rounding
    np.testing.assert_array_equal(
        machine.from_state(model.to_state()).predict_proba(new), model.predict_proba(new)
    )
    X[:, 16] = y + np.random.default_rng(2).normal(0, 0.1, len(y))
    X[:, :16] = np.random.default_rng(3).normal(size=(len(y), 16))
    assert machine(LAYOUT).fit(X, y, groups).shares_["cue"] > 0.5


@pytest.mark.parametrize("rows", [200, 2100])
def test_the_vectors_are_real_rows(rows):
    (X, y, groups), (new, truth, _) = tokens(0, rows), tokens(1)
    model = WarpingRVM(LAYOUT).fit(X, y, groups)
    np.testing.assert_array_equal(model.relevance_vectors_, X[model.vector_indices_])
    assert len(model.vector_indices_) <= len(X) / 4 + 1 and model.score(new, truth) > 0.95


def test_a_shared_kernel_changes_no_result_and_serves_no_other_data():
    (X, y, groups), (new, _, _) = tokens(0), tokens(1)
    fits = [(WarpingSVM, X, y), (WarpingRVM, X, y), (WarpingRVM, new, y), (WarpingSVM, new, np.sort(y))]
    with sharing_kernels():
        models = [machine(LAYOUT).fit(rows, labels, groups) for machine, rows, labels in fits]
    assert models[0].kernel_ is models[1].kernel_
    for model, (machine, rows, labels) in zip(models, fits, strict=True):
        alone = machine(LAYOUT).fit(rows, labels, groups)
        np.testing.assert_array_equal(model.predict_proba(new), alone.predict_proba(new))


@pytest.mark.parametrize("machine", MACHINES)
def test_rows_that_say_nothing_give_the_base_rate(machine):
    model = machine(LAYOUT).fit(np.ones((40, 19)), [0] * 30 + [1] * 10)
    assert model.predict_proba(np.ones((1, 19)))[0, 1] == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize("machine", MACHINES)
def test_a_wild_cell_spoils_no_other_row(machine):
    (X, y, groups), (new, truth, _) = tokens(0), tokens(1)
    X[0, 17] = -9999
    assert machine(LAYOUT).fit(X, y, groups).score(new, truth) > 0.95


def test_each_vector_is_the_one_that_raises_the_evidence_most():
    random = np.random.default_rng(0)
    phi, y = random.normal(size=(8, 30)), np.arange(30) % 2
    phi += np.linspace(0, 1, 8)[:, None] * y
    centred, target = phi - phi.mean(axis=1, keepdims=True), y - y.mean()
    covariance, expected = 0.2 * target.var() * np.eye(30), []
    for count in range(1, 4):
        trials = [
            (n, covariance + variance * np.outer(centred[n], centred[n]))
            for n in set(range(8)) - set(expected)
            for variance in np.geomspace(1e-3, 1, 60)
        ]
        best, covariance = max(trials, key=lambda trial: multivariate_normal(cov=trial[1]).logpdf(target))
        expected.append(best)
        assert relevant(phi, np.eye(2)[y], count).tolist() == sorted(expected)


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.9, 0.1], [0.7, 0.2, 0.1]])
def test_the_rvm_comes_near_the_true_probabilities(shares):
    random, means = np.random.default_rng(0), 1.5 * np.eye(len(shares), 3)
    y = random.choice(len(shares), 3000, p=shares)
    X = means[y] + random.normal(size=(len(y), 3))
    truth = softmax(np.log(shares) - cdist(X, means, "sqeuclidean") / 2, axis=1)
    found = WarpingRVM().fit(X[:800], y[:800]).predict_proba(X[800:])
    assert log_loss(y[800:], found) < 1.15 * log_loss(y[800:], truth[800:])


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0, 1, 2], [0, 0, 0, 0, 0, 1, 2, 2]])
def test_the_rvm_trains_on_a_handful_of_rows(y):
    X = tokens(0, len(y))[0]
    np.testing.assert_allclose(WarpingRVM(LAYOUT).fit(X, y).predict_proba(X).sum(axis=1), 1)
