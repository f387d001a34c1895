"""All the tokens of a comparison are heard alike, and a model refuses tokens that lack its conditions."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal

from cochlearn.auditory.sound import Clip
from cochlearn.features import FeatureSettings
from cochlearn.features.alike import narrowed, sounding
from cochlearn.pipeline import compare, extract_features, load_model, predict, train

pytestmark = pytest.mark.filterwarnings("ignore:.*no start or no end")
RUN = {"jobs": 1, "cache": False}


def token(folder, seed, kind):
    """A burst of synthetic, falling noise between two others. Odd seeds give a longer one."""
    rng, fs = np.random.default_rng(seed), 16000
    start, end = 0.5, 0.5 + round(rng.uniform(0.1, 0.14) + 0.1 * (seed % 2), 2)
    x = signal.lfilter([0.03], [1, -rng.uniform(0.5, 0.9)], rng.standard_normal(round(1.2 * fs)))
    x *= 0.6 + 0.4 * np.sin(np.arange(len(x)) / 500 + rng.uniform(0, 6))
    if kind == "8000":
        x, fs = signal.resample_poly(x, 1, 2), 8000
    elif kind == "44100":
        x, fs = signal.resample_poly(x, 441, 160), 44100
    elif kind == "upsampled":
        x = signal.resample(signal.resample(x, len(x) // 2), len(x))
    elif kind == "margin":
        x, start, end = x[round(0.48 * fs) : round((end + 0.02) * fs)], 0.02, end - 0.48
    elif kind in ("clip", "padded"):
        x = np.pad(x[round(start * fs) : round(end * fs)], 2000 if kind == "padded" else 0)
        start = end = np.nan
    soundfile.write(path := folder / f"{kind}{seed}.wav", x, fs)
    return {
        "path": str(path),
        "start": start,
        "end": end,
        "kind": kind,
        "length": ["short", "long"][seed % 2],
    }


def tokens(folder, **seeds):
    return pd.DataFrame([token(folder, seed, kind) for kind, each in seeds.items() for seed in each])


@pytest.mark.parametrize("kind", ["8000", "44100", "upsampled", "clip", "padded", "margin"])
def test_one_sound_has_the_same_features_under_two_conditions(tmp_path, kind):
    table = tokens(tmp_path, plain=range(10), **{kind: range(10)})
    sets = "auditory+mfcc+spectral+energy+sketch"
    data = compare(table, "length", features=sets, classifiers="svm", **RUN).data
    assert data.notes and data.skipped.empty
    for name, columns in data.parts.items():
        values = data.values[columns].to_numpy()
        spread = values[:10].std(axis=0) + 1e-6
        assert np.abs((values[:10] - values[10:]).mean(axis=0) / spread).max() < 0.3, name


def test_tokens_that_are_alike_keep_their_values(tmp_path):
    table = tokens(tmp_path, plain=range(10))
    data = compare(table, "length", features="cochlear+spectral", classifiers="svm", **RUN).data
    expected = extract_features(table, "cochlear+spectral", **RUN).features
    assert not data.notes
    np.testing.assert_array_equal(data.values[expected.columns], expected)


@pytest.mark.parametrize(("kind", "option"), [("8000", {"band": 3400}), ("clip", {"isolated": True})])
def test_one_odd_token_is_listed_and_can_be_kept(tmp_path, kind, option):
    table = tokens(tmp_path, plain=range(60), **{kind: [60]})
    model = train(table, "length", features="energy", classifier="svm", **RUN)
    assert model.recipe.settings == FeatureSettings()
    assert model.skipped["kind"].tolist() == [kind]
    assert f"--{next(iter(option))}" in model.skipped["reason"].item()
    assert train(table, "length", features="energy", classifier="svm", **option, **RUN).tokens == 61


def test_an_extraction_is_measured_again_unless_it_was_changed(tmp_path):
    table = tokens(tmp_path, plain=range(10), **{"8000": range(10, 20)})
    found = compare(extract_features(table, "spectral", **RUN), "length", classifiers="svm", **RUN)
    assert found.data.values["spectral.cog"].max() < 1700  # the middle of the shared band
    changed = extract_features(table, "spectral", normalise="length", **RUN)
    with pytest.raises(ValueError, match="extract them again with band=3400"):
        compare(changed, "length", classifiers="svm", **RUN)


def saved(table, folder, **options):
    train(table, "length", features="auditory+spectral", classifier="svm", **options, **RUN).save(
        folder / "m"
    )
    return load_model(folder / "m")


def test_a_model_skips_tokens_that_lack_its_band_or_context(tmp_path):
    model = saved(tokens(tmp_path, plain=range(16)), tmp_path)
    new = tokens(tmp_path, **dict.fromkeys(["plain", "44100", "8000", "upsampled", "clip", "margin"], (20,)))
    found = predict(model, new, **RUN)
    assert found.table["kind"].tolist() == ["plain", "44100"]
    assert found.skipped["reason"].str.extract(r"(--\w+)")[0].tolist() == ["--band"] * 2 + ["--isolated"] * 2
    with pytest.raises(ValueError, match="train with --band 3400"):
        predict(model, new[new["kind"] == "8000"], **RUN)


@pytest.mark.parametrize("kind", ["8000", "upsampled", "clip", "margin"])
def test_a_model_brings_richer_tokens_down(tmp_path, kind):
    model = saved(tokens(tmp_path, **{kind: range(16)}), tmp_path)
    alike, richer = (predict(model, tokens(tmp_path, **{k: range(20, 26)}), **RUN) for k in (kind, "plain"))
    np.testing.assert_allclose(richer.table["p.long"], alike.table["p.long"], atol=0.1)
    assert np.ptp(alike.table["p.long"]) > 0.3


@pytest.mark.parametrize("fs", [8000, 16000, 44100])
def test_narrowing_passes_the_band_alone_in_any_pieces(fs):
    def tone(hertz, rate):
        return np.sin(2 * np.pi * hertz * np.arange(2 * rate) / rate)

    clip = Clip((tone(100, fs) + tone(3000, fs) + tone(3600, fs)).astype(np.float32), fs)
    heard = narrowed(clip, FeatureSettings(band=4000, band_low=300))
    assert (heard.fs, heard.frames) == (8000, 16000)
    for first, last in (1000, 15000), (7001, 7013):
        np.testing.assert_allclose(heard.read(first, last), tone(3000, 8000)[first:last], atol=2e-3)


def test_silence_around_a_clip_does_not_move_its_ends():
    x = np.random.default_rng(0).standard_normal(2000)
    first, last = sounding(x, 16000)
    assert sounding(np.pad(x, 900), 16000) == (first + 900, last + 900)
