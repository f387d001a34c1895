from itertools import product

import numpy as np
import pytest

from cochlearn.evaluation.gates import by_length, gate_times, gated_scores
from cochlearn.evaluation.scores import auc_scores


def test_each_pair_is_compared_at_the_last_gate_that_both_have_reached():
    rng = np.random.default_rng(0)
    y, reached = rng.integers(2, size=60), rng.integers(-1, 3, size=60)
    probabilities = rng.random((3, 60, 2)).round(1)
    wins = []
    for a, b in product(np.flatnonzero(y == 0), np.flatnonzero(y == 1)):
        gate = min(reached[a], reached[b])
        wins.append(
            0.5 if gate < 0 else 0.5 + np.sign(probabilities[gate][b, 1] - probabilities[gate][a, 1]) / 2
        )
    assert gated_scores(y, probabilities, reached, np.zeros(60, int)).values == pytest.approx([np.mean(wins)])


def test_at_one_gate_it_is_the_plain_auc():
    rng = np.random.default_rng(1)
    y, strata, probabilities = rng.integers(3, size=90), np.arange(90) % 2, rng.random((90, 3))
    found, expected = (
        gated_scores(y, probabilities[None], np.zeros(90, int), strata),
        auc_scores(y, probabilities, strata),
    )
    assert found.values == pytest.approx(expected.values)
    assert found.influence == pytest.approx(expected.influence)


def test_tokens_of_one_length_are_gated_at_its_tenths():
    assert gate_times(np.full(50, 0.3)) == pytest.approx(0.03 * np.arange(1, 10))


def test_the_short_tokens_of_each_class_meet_even_if_the_classes_do_not_overlap():
    y, lengths = np.repeat([0, 1], [12, 24]), np.append(np.arange(12.0), np.full(24, 50))
    assert by_length(lengths, y, np.zeros(36, int)).tolist() == [*np.arange(12) // 3, *np.arange(24) // 6]
