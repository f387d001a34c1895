"""The adaptive ear and the `sequence` set, on synthetic sounds."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.pipeline import make_pipeline

from cochlearn.auditory import Sound, Stimulus, find_ear, gammatone, meddis
from cochlearn.auditory.cochlea import Cochlea
from cochlearn.classifiers import WarpingRVM
from cochlearn.features import SequenceFrames
from cochlearn.pipeline import compare, load_model, predict, train

FS = 16000


def syllable(random, rise):
    """A buzz whose pitch moves by `rise` octaves, between pauses."""
    ramp = np.linspace(-0.5, 0.5, random.integers(3000, 5000))
    phase = np.cumsum(random.uniform(110, 220) * 2 ** (rise * ramp)) * 2 * np.pi / FS
    buzz = sum(np.sin(k * phase) / k for k in range(1, 12)) * np.hanning(len(ramp)) ** 0.3
    return 0.1 * np.pad(buzz, 2400)


def hear(ear, x):
    return find_ear(ear).hear(Stimulus(Sound.of(x, FS), 0, len(x), 3000.0))


def test_an_efferent_gain_scales_what_reaches_the_hair_cell():
    x, ear = syllable(np.random.default_rng(0), 0)[:6400], Cochlea(FS, 8, gain=3000.0)
    gains = np.random.default_rng(1).uniform(0.1, 1, (80, 8)).astype(np.float32)
    expected = meddis(gammatone(3000 * x, FS, ear.centres) * np.repeat(gains.T, 80, axis=1), FS)
    found = ear.listen(Sound.of(x, FS), 0, len(x), efferent=gains).rate
    np.testing.assert_allclose(found, expected.reshape(8, 80, 80).mean(axis=2).T, rtol=5e-3)


def test_noise_moves_the_adaptive_ear_less():
    random = np.random.default_rng(0)
    x = np.concatenate([syllable(random, 0) for _ in range(4)])
    noisy, moved = x + random.normal(0, 0.025, len(x)), {}
    for ear in ("meddis", "adaptive"):
        a, b = hear(ear, x), hear(ear, noisy)
        moved[ear] = np.array(
            [abs(a.power - b.power)[:20].mean(), (b.rate - a.rate).mean(), (b.summed - a.summed).mean()]
        )
    assert (abs(moved["adaptive"]) < 0.8 * abs(moved["meddis"])).all()


@pytest.mark.parametrize("seconds", [0.05, 2])
def test_a_sound_with_no_pause_is_not_taken_for_noise(seconds):
    x = 0.05 * np.sign(np.sin(np.arange(int(seconds * FS)) * 0.06))
    assert hear("adaptive", x).power.sum() > 0.9 * hear("meddis", x).power.sum()


@pytest.mark.parametrize(("samples", "fs"), [(40, 16000), (320, 16000), (160, 8000), (80000, 16000)])
def test_any_length_and_silence_give_finite_rows(samples, fs):
    sounds = [(np.sin(np.arange(samples) * 0.1), fs), (np.zeros(samples), fs)]
    rows = SequenceFrames().transform(sounds)
    assert np.isfinite(rows).all()


def test_a_pipeline_hears_intonation():
    random, y = np.random.default_rng(0), np.arange(80) % 2
    clips = [syllable(random, 0.3 if rises else -0.3) for rises in y]
    model = make_pipeline(SequenceFrames(fs=FS), WarpingRVM(SequenceFrames.layout)).fit(clips[:50], y[:50])
    assert model.score(clips[50:], y[50:]) > 0.95


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    random, folder, rows = np.random.default_rng(0), tmp_path_factory.mktemp("tunes"), []
    for n in range(48):
        soundfile.write(folder / f"{n}.wav", syllable(random, 0.6 * (n % 2) - 0.3), FS)
        rows.append((str(folder / f"{n}.wav"), 0.15, 0.33, f"s{n // 8}", ["fall", "rise"][n % 2]))
    return pd.DataFrame(rows, columns=["path", "start", "end", "speaker", "tune"])


@pytest.mark.parametrize("classifier", ["rvm", "svm"])
def test_a_saved_model_of_joined_sets_predicts_the_same(tokens, classifier, tmp_path):
    model = train(tokens, "tune", features="energy+sequence", classifier=classifier, jobs=1)
    assert "spectrum" in model.learner.estimator.shares_ and "others" in model.learner.estimator.shares_
    model.save(tmp_path / "tune.model")
    again = predict(load_model(tmp_path / "tune.model"), tokens, jobs=1).table
    pd.testing.assert_frame_equal(again, predict(model, tokens, jobs=1).table)
    assert (again["predicted"] == tokens["tune"]).all()


def test_it_works_normalised_and_without_warping(tokens):
    options = {"normalise": "speaker", "classifiers": ["rvm", "logistic"], "folds": 2, "jobs": 1}
    assert (compare(tokens, "tune", features="sequence@mel", **options).scores["auc"] > 0.9).all()


def columns(sounds):
    frames = SequenceFrames(fs=FS).fit(sounds)
    return pd.DataFrame(
        frames.transform(sounds), columns=[n.split(".")[-1] for n in frames.get_feature_names_out()]
    )


def test_a_swelling_sound_has_onsets_where_a_fading_one_has_offsets():
    swell = np.random.default_rng(0).normal(0, 0.05, 6000) * np.geomspace(0.03, 1, 6000)
    found = columns([np.pad(swell, 2400), np.pad(swell[::-1], 2400)])
    onsets, offsets = (
        found.filter(regex=f"texture_{kind}._[23]").sum(axis=1) for kind in ("onset", "offset")
    )
    assert onsets[0] > offsets[0] and offsets[1] > onsets[1]


def test_a_tone_has_an_upslope_below_it_and_a_downslope_above():
    found = columns([np.pad(0.1 * np.sin(2 * np.pi * 1000 * np.arange(6000) / FS), 2400)]).iloc[0]
    up, down = (found.filter(regex=f"texture_{kind}._2").argmax() for kind in ("upslope", "downslope"))
    assert down - up in (1, 2)


def test_a_weak_consonant_beside_the_vowel_counts_and_a_distant_noise_does_not():
    vowel = np.pad(syllable(np.random.default_rng(0), 0), (12000, 0))
    hiss = np.diff(np.random.default_rng(1).normal(0, 0.004, 1602), 2)  # about 19 dB under the vowel
    beside, far = vowel.copy(), vowel.copy()
    beside[12800:14400] += hiss
    far[1000:2600] += hiss
    found = columns([vowel, beside, far])
    moved = (found - found.iloc[0]).filter(regex="^(on|off)set").abs().sum(axis=1)
    assert moved[1] > 2 * moved[2]
    assert found["log_duration"][2] == pytest.approx(found["log_duration"][0], abs=0.1)


def test_the_last_rise_of_a_long_sentence_is_heard_though_it_is_weak():
    def sentence(rise):
        random = np.random.default_rng(0)
        return np.concatenate([*(syllable(random, 0) for _ in range(8)), 0.2 * syllable(random, rise)])

    rises = columns([sentence(0.5), sentence(-0.5)])["last_rise_3"]
    assert rises[0] > 0.3 and rises[1] < -0.3
