"""The RVM's numbers against independent answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax
from scipy.stats import norm
from sklearn.datasets import make_classification, make_moons
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler

from cochlearn.classifiers import EMRVMClassifier, RVMClassifier, SVMClassifier
from cochlearn.classifiers.kernels import Kernel
from cochlearn.classifiers.rvm.solver import Basis, Machine, Problem, climb
from cochlearn.classifiers.rvm.stepwise import _stepwise
from cochlearn.classifiers.rvm.updates import BIAS

X, Y = make_moons(150, noise=0.35, random_state=0)
K = rbf_kernel(X, gamma=1.0)


def basis_of(kernel):
    return Basis(lambda rows: lambda indices: kernel[np.ix_(indices, rows)], len(kernel))


@pytest.fixture(scope="module")
def machine():
    start = Machine.untrained(np.array([BIAS]), np.ones(1))
    return climb(Problem(basis_of(K), np.ones(len(Y)), Y.astype(float), 100), start)


def design(machine):
    return np.column_stack([K, np.ones(len(K))])[:, machine.indices]


def test_mode_covariance_and_evidence_match_a_direct_calculation(machine):
    phi, v = design(machine), machine.variances
    best = minimize(lambda w: (w**2 / v).sum() / 2 - log_expit((2 * Y - 1) * (phi @ w)).sum(), 0 * v)
    p = expit(phi @ best.x)
    hessian = phi.T * p * (1 - p) @ phi + np.diag(1 / v)
    np.testing.assert_allclose(machine.weights, best.x, atol=0.02)
    np.testing.assert_allclose(
        machine.factor.T @ machine.factor, np.linalg.inv(hessian), rtol=0.02, atol=0.01
    )
    assert machine.log_evidence == pytest.approx(-best.fun - np.linalg.slogdet(hessian * v)[1] / 2, abs=0.02)


def test_evidence_is_near_the_integral_it_approximates(machine):
    z = np.random.default_rng(0).standard_normal((20_000, len(machine.weights)))
    w = machine.weights + 1.3 * z @ machine.factor
    proposal = norm.logpdf(z).sum(axis=1) - np.linalg.slogdet(1.3 * machine.factor)[1]
    prior = norm.logpdf(w, scale=np.sqrt(machine.variances)).sum(axis=1)
    joint = log_expit((2 * Y - 1) * (w @ design(machine).T)).sum(axis=1) + prior
    assert machine.log_evidence == pytest.approx(np.log(np.exp(joint - proposal).mean()), abs=0.3)


def test_no_single_variance_can_raise_the_evidence(machine):
    """Tipping & Faul's conditions, from their definitions with the full matrix C."""
    phi, columns = design(machine), np.column_stack([K, np.ones(len(K))])
    f = phi @ machine.weights
    b = expit(f) * expit(-f)
    targets, C = f + (Y - expit(f)) / b, np.diag(1 / b) + phi * machine.variances @ phi.T
    variances = np.zeros(columns.shape[1])
    variances[machine.indices] = machine.variances
    for k, v in zip(columns.T, variances, strict=True):
        solved = np.linalg.solve(C - v * np.outer(k, k), k)
        s, q = solved @ k, solved @ targets
        now, best = ((q * q * u / (1 + u * s) - np.log1p(u * s)) / 2 for u in (v, max(0, (q * q - s) / s**2)))
        assert best - now < 0.05


def test_probabilities_average_over_the_weights():
    model = RVMClassifier(gamma=1.0).fit(X, Y)
    new = np.random.default_rng(0).uniform(-2, 3, (200, 2))
    phi = np.column_stack([rbf_kernel(new, model.relevance_vectors_, gamma=1.0), np.ones(len(new))])
    mode, factor = np.append(model.dual_coef_, model.intercept_), model.covariance_factor_
    draws = mode + np.random.default_rng(1).standard_normal((20_000, len(factor))) @ factor
    averaged = expit(draws @ phi.T).mean(axis=0)
    error = abs(model.predict_proba(new)[:, 1] - averaged)
    assert error.max() < 0.02
    assert error.mean() < abs(expit(phi @ mode) - averaged).mean() / 2


def test_several_classes_come_near_the_true_probabilities():
    random = np.random.default_rng(0)
    means, shares = 1.2 * random.standard_normal((5, 3)), np.array([0.4, 0.3, 0.15, 0.1, 0.05])
    y = random.choice(5, 3000, p=shares)
    x = means[y] + random.standard_normal((3000, 3))
    truth = softmax(np.log(shares) - ((x[800:, None] - means) ** 2).sum(axis=2) / 2, axis=1)
    p = RVMClassifier(gamma="evidence").fit(x[:800], y[:800]).predict_proba(x[800:])
    assert (truth * np.log(truth / p)).sum(axis=1).mean() < 0.02
    assert p.max(axis=1).mean() == pytest.approx((p.argmax(axis=1) == y[800:]).mean(), abs=0.03)


@pytest.mark.parametrize("gamma", [1e-6, 0.3, 50.0])
def test_blocks_of_the_kernel_are_scikit_learns(gamma):
    rows, indices = np.arange(0, len(X), 2), np.array([7, 0, 149])
    block = Kernel("rbf", gamma, X.mean(axis=0)).among(X)(rows)(indices)
    expected = np.maximum(rbf_kernel(X[indices], X[rows], gamma=gamma), np.exp(-40))
    np.testing.assert_allclose(block, expected, rtol=1e-12)


def test_growth_stops_near_the_limit_on_vectors():
    narrow = basis_of(rbf_kernel(X, gamma=100.0))
    start = Machine.untrained(np.array([BIAS]), np.ones(1))
    free, limited = (
        climb(Problem(narrow, np.ones(len(Y)), Y.astype(float), 100, m), start) for m in (150, 5)
    )
    assert free.converged and len(free.indices) > 20
    assert not limited.converged and len(limited.indices) <= 12


@pytest.mark.parametrize("classes", [2, 3])
def test_large_sets_are_fitted_nearly_as_well_as_by_screening_every_row(classes, monkeypatch):
    """Either way may find the better maximum on one set, by several per cent, so this compares means."""
    options = {"n_informative": 4, "n_redundant": 0, "n_classes": classes}
    sets = [make_classification(6000, 4, random_state=seed, **options) for seed in range(5)]

    def losses():
        fits = [(RVMClassifier().fit(x[:1500], y[:1500]), x[1500:], y[1500:]) for x, y in sets]
        return np.array([(log_loss(y, fit.predict_proba(x)), -fit.log_evidence_) for fit, x, y in fits])

    sampled = losses()
    for module in ("sampling", "softmax", "solver"):
        monkeypatch.setattr(f"cochlearn.classifiers.rvm.{module}.LARGE", 1500)
    ratios = sampled / losses()
    assert (ratios != 1).all()
    assert (ratios.mean(axis=0) < 1.04).all()


def test_the_weights_of_a_large_set_are_the_mode_for_all_of_its_rows():
    """The precision less that of the data must be a diagonal prior, which balances the gradient."""
    x, y = make_moons(3000, noise=0.3, random_state=0)
    model = RVMClassifier(gamma=2.0).fit(x, y)
    used = model.covariance_factor_.any(axis=0)
    phi = np.column_stack([rbf_kernel(x, model.relevance_vectors_, gamma=2.0), np.ones(len(x))])[:, used]
    weights, factor = np.append(model.dual_coef_, model.intercept_)[used], model.covariance_factor_[:, used]
    p = expit(phi @ weights)
    prior = np.linalg.inv(factor.T @ factor) - phi.T * p * (1 - p) @ phi
    np.testing.assert_allclose(prior - np.diag(np.diag(prior)), 0, atol=1e-6)
    np.testing.assert_allclose(phi.T @ (y - p), prior @ weights, atol=0.1)


@pytest.mark.parametrize("kernel", ["precomputed", rbf_kernel])
def test_every_way_of_giving_a_kernel_works_on_a_large_set(kernel):
    x, y = make_moons(1600, noise=0.3, random_state=0)
    given = rbf_kernel(x) if kernel == "precomputed" else x
    ours = RVMClassifier(kernel).fit(given, y).predict_proba(given)
    assert abs(ours - RVMClassifier(gamma=0.5).fit(x, y).predict_proba(x)).mean() < 0.02


def test_agrees_with_sklearn_rvm():
    ours, theirs = RVMClassifier().fit(X[:80], Y[:80]), EMRVMClassifier().fit(X[:80], Y[:80])
    assert ours.gamma_ == pytest.approx(theirs.gamma_)
    assert abs(ours.predict_proba(X) - theirs.predict_proba(X)).mean() < 0.04


def test_the_adapter_predicts_what_sklearn_rvm_does():
    from sklearn_rvm import EMRVC

    expected = EMRVC(gamma=1.0).fit(X[:40], Y[:40]).predict_proba(X)
    adapter = EMRVMClassifier(gamma=1.0).fit(X[:40], Y[:40])
    np.testing.assert_allclose(adapter.predict_proba(X), expected, atol=1e-9)
    with pytest.raises(ValueError, match="limit of 2,000"):
        adapter.fit(np.tile(X, (14, 1)), np.tile(Y, 14))


def test_vowels_of_new_speakers_are_calibrated_like_the_svm(data):
    table = pd.read_csv(data / "tabular" / "vowel.csv")
    train, x = table["split"] == "train", table.filter(regex=r"^x\d")
    x = StandardScaler().fit(x[train]).transform(x)
    rvm, svm = (
        log_loss(table["label"][~train], model.fit(x[train], table["label"][train]).predict_proba(x[~train]))
        for model in (RVMClassifier(), SVMClassifier())
    )
    assert rvm < 1.15 * svm


def gaussian_classes(rows, shares, spread=1.2):
    """Rows, their classes and their true probabilities."""
    random = np.random.default_rng(0)
    means, y = spread * random.standard_normal((len(shares), 3)), random.choice(len(shares), rows, p=shares)
    x = means[y] + random.standard_normal((rows, 3))
    return x, y, softmax(np.log(shares) - ((x[:, None] - means) ** 2).sum(axis=2) / 2, axis=1)


@pytest.mark.parametrize("gamma", [0.1, "evidence"])
def test_a_large_set_of_several_classes_comes_near_the_true_probabilities(gamma):
    x, y, truth = gaussian_classes(5000, [0.4, 0.3, 0.15, 0.1, 0.05])
    model = RVMClassifier(gamma=gamma).fit(x[:2500], y[:2500])
    assert (truth[2500:] * np.log(truth[2500:] / model.predict_proba(x[2500:]))).sum(axis=1).mean() < 0.02
    assert len(model.vector_indices_) < 50


def test_a_large_set_of_several_classes_finds_a_class_of_five_rows():
    x, y, _ = gaussian_classes(4000, [0.5, 0.5])
    x[:5], y[:5] = x[:5] / 4 + 9, 2
    assert RVMClassifier().fit(x, y).predict([[9, 9, 9]]) == 2


def test_a_large_set_of_random_labels_gives_their_shares():
    x, y, _ = gaussian_classes(4000, [0.5, 0.3, 0.1, 0.1], spread=0)
    model = RVMClassifier().fit(x[:2000], y[:2000])
    assert abs(model.predict_proba(x[2000:]) - [0.5, 0.3, 0.1, 0.1]).mean() < 0.02
    assert len(model.vector_indices_) < 40


def test_a_large_set_of_several_classes_learns_online():
    x, y, _ = gaussian_classes(4000, [0.5, 0.3, 0.2])
    online = RVMClassifier()
    for first in range(0, 3000, 1000):
        online.partial_fit(x[first : first + 1000], y[first : first + 1000], classes=[0, 1, 2, 3])
    expected = RVMClassifier().fit(x[:3000], y[:3000]).predict_proba(x[3000:])
    assert abs(online.predict_proba(x[3000:])[:, :3] - expected).mean() < 0.02
    np.testing.assert_array_equal(online.relevance_vectors_, x[online.vector_indices_])


def test_stepwise_selection_finds_the_members_that_matter():
    """The model starts with the bias, member 1, which matters, and member 2, which only resembles 5."""
    random = np.random.default_rng(0)
    phi, truth = random.standard_normal((8, 200)), np.zeros((3, 8))
    phi[2] += 2 * phi[5]
    truth[:, [1, 5, 7]] = random.standard_normal((3, 3))
    precision = phi @ phi.T
    weights = np.linalg.solve(precision[:3, :3], precision[:3] @ truth.T).T
    residuals = truth @ phi - weights @ phi[:3]
    kept, gain = _stepwise(precision, residuals @ phi.T, weights)
    assert sorted(kept) == [0, 1, 5, 7]
    assert gain == pytest.approx((residuals**2).sum() / 2, abs=1)
