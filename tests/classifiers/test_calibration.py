"""The RVM's probabilities for new speakers, on synthetic cues."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from cochlearn.classifiers import RVMClassifier
from cochlearn.classifiers.rvm.calibration import calibrate
from cochlearn.classifiers.rvm.model import train


def speakers(seed, count):
    """Each speaker has a voice, and makes the contrast in a way of their own."""
    random, groups = np.random.default_rng(seed), np.repeat(np.arange(count), 30)
    y, (voices, ways) = np.arange(len(groups)) % 2, random.normal(size=(2, count, 4))
    X = voices[groups] + (y[:, None] - 0.5) * (0.5 + 1.5 * ways[groups]) + random.normal(0, 0.3, (len(y), 4))
    return X, y, groups


def test_calibration_finds_the_factor_that_was_put_in():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (6000, 1))
    counts = np.eye(2)[(random.random(6000) < expit(logits[:, 0])).astype(int)]
    factor, *_ = calibrate(counts, np.arange(6000) % 3, lambda test: 2.5 * logits[test])
    assert factor == pytest.approx(0.4, rel=0.07)


def test_groups_cure_overconfidence_and_keep_it_sparse():
    (X, y, groups), (new, truth, _) = speakers(0, 9), speakers(1, 60)
    plain, model = (
        RVMClassifier(calibrate=False).fit(X, y, groups=groups),
        RVMClassifier().fit(X, y, groups=groups),
    )
    found = model.predict_proba(new)
    assert log_loss(truth, found) < min(0.8 * log_loss(truth, plain.predict_proba(new)), 0.72)
    assert len(model.vector_indices_) <= len(plain.vector_indices_)
    np.testing.assert_allclose(RVMClassifier.from_state(model.to_state()).predict_proba(new), found)


def straight(X):
    return X.sum(axis=1)


def winding(X):
    return np.sin(3 * X[:, 0])


@pytest.mark.parametrize(
    ("border", "count", "share"),
    [(straight, 15, 1 / 4), (straight, 1, 1 / 16), (winding, 15, 1), (winding, 1, 1)],
)
def test_groups_widen_the_kernel_for_a_straight_border_and_not_for_a_winding_one(border, count, share):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 20 if share < 1 else 2))
    y = border(X) + random.normal(0, 0.3, len(X)) > 0
    model, plain = RVMClassifier().fit(X, y, groups=np.arange(300) * count // 300), RVMClassifier().fit(X, y)
    assert model.gamma_ == pytest.approx(share * plain.gamma_)


def test_the_final_model_is_trained_once_and_at_the_chosen_width(monkeypatch):
    (X, y, groups), fits = speakers(0, 9), []

    def recorded(examples, kernel, *rest, **options):
        fits.append((len(examples.rows), kernel.gamma))
        return train(examples, kernel, *rest, **options)

    monkeypatch.setattr("cochlearn.classifiers.rvm.estimator.train", recorded)
    model = RVMClassifier().fit(X, y, groups=groups)
    assert [gamma for rows, gamma in fits if rows == len(X)] == [model.gamma_]
    assert model.gamma_ < fits[0][1]
