from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from cochlearn.auditory import gammatone, meddis

ORACLES = Path(__file__).parent / "data"


def error(found, expected):
    return (np.abs(found - expected).max(-1) / np.abs(expected).max(-1)).max()


@pytest.mark.parametrize("fs", [16000, 44100])
def test_gammatone_matches_the_auditory_toolbox(fs):
    oracle = np.load(ORACLES / f"gammatone_{fs}.npz")
    assert error(gammatone(oracle["x"], fs, oracle["cf"]), oracle["y"]) < 1e-9
    impulse = np.eye(1, oracle["impulse_response"].shape[1])[0]
    assert error(gammatone(impulse, fs, oracle["cf"][::-1]), oracle["impulse_response"][::-1]) < 1e-9


@pytest.mark.parametrize("centre", [20, 160, 40000])
def test_gammatone_at_96_khz_matches_four_complex_poles(centre):
    fs, x = 96000, np.random.default_rng(0).standard_normal(30000)
    pole = np.exp(2 * np.pi * (1j * centre - 1.019 * (24.7 + centre / 9.26449)) / fs)

    def cascade(signal):
        for _ in range(4):
            signal = lfilter([1], [1, -pole], signal)
        return signal.real

    response = cascade(np.eye(1, fs)[0])
    peak = abs(response @ np.exp(-2j * np.pi * centre * np.arange(fs) / fs))
    assert error(gammatone(x, fs, [centre])[0], cascade(x) / peak) < 1e-9


@pytest.mark.parametrize("fibre", ["high", "medium"])
def test_meddis_matches_other_implementations(fibre):
    oracle = np.load(ORACLES / "meddis_tones_20000.npz")
    assert error(meddis(oracle["x"], 20000, fibre=fibre), oracle[f"rate_{fibre}"]) < 1e-9


def test_chain_matches():
    oracle = np.load(ORACLES / "chain_16000.npz")
    assert error(meddis(gammatone(oracle["x"], 16000, oracle["cf"]), 16000), oracle["rate"]) < 1e-9


def test_rate_level_function():
    level, _, steady = np.loadtxt(ORACLES / "meddis_rate_level_20000.csv", delimiter=",", skiprows=1).T
    tone = np.sqrt(2) * np.sin(2 * np.pi * 1000 * np.arange(20000) / 20000)
    rate = meddis(10 ** ((level[:, None] - 30) / 20) * tone, 20000)
    np.testing.assert_allclose(rate[:, 18000:].mean(1), steady, rtol=1e-6)


def test_meddis_matches_the_equations_when_the_pool_fills_and_empties():
    fs = 10000
    s = np.repeat(np.tile([-100.0, 1e5], 4), [15000, 2, 3000, 40, 200, 1, 5000, 300])
    k = 2000 * 5 / 305
    c = 5.05 * k / (2500 * k + 5.05 * 9080)
    q, w, expected = c * 9080 / k, c * 6580 / 66.31, []
    for u in np.maximum(s + 5, 0).tolist():
        k = 2000 * u / (u + 300)
        dq, dc, dw = 5.05 * max(1 - q, 0) + 66.31 * w - k * q, k * q - 9080 * c, 6580 * c - 66.31 * w
        q, c, w = q + dq / fs, c + dc / fs, w + dw / fs
        expected.append(50000 * c)
    assert error(meddis(s, fs), np.array(expected)) < 1e-9


@pytest.mark.parametrize(("fibre", "rate"), [("high", 64.768), ("medium", 15.489)])
def test_resting_rate_in_any_shape(fibre, rate):
    found = meddis(np.zeros((2, 3, 50)), 96000, fibre)
    assert found.shape == (2, 3, 50)
    np.testing.assert_allclose(found, rate, atol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: meddis([0.0], 8000), "resample"),
        (lambda: meddis([0.0], 16000, "low"), "fibre"),
        (lambda: meddis([np.nan], 16000), "non-finite"),
        (lambda: gammatone([1.0], 16000, [8000]), "half the rate"),
        (lambda: gammatone(np.ones((9, 2)), 16000, [100]), "one channel"),
        (lambda: gammatone([], 16000, [100]), "no samples"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
