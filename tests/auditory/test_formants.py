"""Formants of synthetic vowels, whose resonances are known."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from cochlearn.auditory import add_noise, formants
from cochlearn.auditory.vowels.poles import resonances
from cochlearn.pipeline import extract_features

# A man's vowels, after Peterson and Barney (1952); and each voice's pitch, and the scale of its formants.
VOWELS = {
    "i": (270, 2290, 3010),
    "ae": (660, 1720, 2410),
    "a": (730, 1090, 2440),
    "u": (300, 870, 2240),
    "er": (490, 1350, 1690),
}
VOICES = {"man": (110, 1.0), "woman": (205, 1.17), "child": (260, 1.3)}


def vowel(hertz, f0, scale, seconds=0.4):
    """A gliding voice through a cascade of resonators, at 48 kHz."""
    t = np.arange(round(seconds * 48000)) / 48000
    x = lfilter(
        [1, -1],
        [1, -1.97, 0.985**2],
        np.diff(np.floor(f0 * (t + 0.3 * (t - seconds / 2) ** 2)), prepend=0).clip(0),
    )
    for f in scale * np.array([*hertz, *range(3500, 18000, 1000)]):
        r = np.exp(-np.pi * (50 + f / 30) / 48000)
        x = lfilter([1], [1, -2 * r * np.cos(2 * np.pi * f / 48000), r * r], x)
    return 0.5 * x / np.abs(x[2000:]).max() * np.minimum(t / 0.03, 1)


@pytest.mark.parametrize(("fs", "snr"), [(48000, None), (16000, None), (8000, None), (16000, 30)])
@pytest.mark.parametrize("voice", VOICES)
def test_any_voice_with_no_setting(voice, fs, snr):
    f0, scale = VOICES[voice]
    for name, hertz in VOWELS.items():
        x = soxr.resample(vowel(hertz, f0, scale), 48000, fs)
        found = np.nanmedian(formants(add_noise(x, fs, "white", snr) if snr else x, fs).frequencies, axis=1)
        truth = scale * np.array(hertz)
        # A resonance is known only at the harmonics. F3 can lie under the noise, or over the band.
        checked = 2 if snr or truth[2] > 0.42 * fs else 3
        assert (np.abs(found - truth) < np.maximum(0.05 * truth, 0.3 * f0))[:checked].all(), (
            name,
            found,
            truth,
        )


def test_the_set_measures_its_percentages_and_agrees_with_the_tracks(tmp_path):
    x = np.concatenate(
        [np.zeros(9600), *(vowel(VOWELS[name], 110, 1, 0.2) for name in ("i", "a", "u")), np.zeros(9600)]
    )
    soundfile.write(tmp_path / "a.wav", x, 48000, "FLOAT")
    token = pd.DataFrame({"path": [str(tmp_path / "a.wav")], "start": 0.205, "end": 0.805})
    row, tracks = extract_features(token, "formants").features.iloc[0], formants(x, 48000)
    for percent, name in {20: "i", 50: "a", 80: "u"}.items():
        found = [row[f"formants.f{number}_{percent}"] for number in (1, 2, 3)]
        assert found == pytest.approx(VOWELS[name], rel=0.05, abs=30)
        assert found == pytest.approx(tracks.frequencies[:, round(20 + 0.6 * percent)], rel=1e-3)
    assert np.isnan(tracks.f1[:15]).all()


def test_the_poles_are_numpys():
    x = lfilter([1], [1, -0.5, 0.3], np.random.default_rng(0).normal(size=(70, 60)))
    correlations = np.array([np.correlate(row, row, "full")[59:70] for row in x])
    hertz, widths = np.full((2, 70, 5), np.nan)
    resonances(correlations, np.full(70, np.pi), hertz, widths)
    for r, angles, breadths in zip(correlations, hertz, widths, strict=True):
        roots = np.roots(np.r_[1, -solve_toeplitz(r[:-1], r[1:])])
        roots = np.array(sorted(roots[roots.imag > 1e-3], key=np.angle))
        np.testing.assert_allclose(angles[: len(roots)], np.angle(roots), atol=1e-6)
        np.testing.assert_allclose(breadths[: len(roots)], -2 * np.log(np.abs(roots)), atol=1e-6)
        assert np.isnan(angles[len(roots) :]).all()
