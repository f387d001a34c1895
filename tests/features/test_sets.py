import numpy as np
import pandas as pd
import parselmouth
import pytest
import soundfile
from scipy.signal import resample_poly
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cochlearn import features
from cochlearn.auditory import prominence, rhythmogram
from cochlearn.classifiers import RVMClassifier
from cochlearn.corpora import Interval, Tier, write_textgrid
from cochlearn.features import passage

SETS = [
    features.AuditoryFeatures(),
    features.CochlearShape(),
    features.EnergyFrames(),
    features.MFCCFrames(),
    features.PitchContour(),
    features.ProminenceScores(),
    features.ProminenceScores(cochlea=False),
    features.SketchFrames(),
    features.SpectralMoments(),
]
each_set = pytest.mark.parametrize("transformer", SETS, ids=repr)


def table(path, x, spans, fs=16000):
    soundfile.write(path, x, fs, subtype="FLOAT")
    return pd.DataFrame(spans, columns=["start", "end"]).assign(path=str(path))


@pytest.fixture(scope="module")
def long(tmp_path_factory, babble):
    """Tokens of 70 s of sound, which is three sections, with some across their edges."""
    spans = [(1, 1.2), (23.2, 23.5), (23.3, 23.6), (20, 28), (46.6, 46.9), (50, 50.02), (69.5, 70)]
    return table(tmp_path_factory.mktemp("long") / "long.wav", babble(70), spans)


@each_set
def test_a_token_does_not_depend_on_the_others(transformer, long):
    together = transformer.transform(long)
    assert together.shape == (len(long), len(set(transformer.get_feature_names_out())))
    alone = [transformer.transform(long.iloc[[row]])[0] for row in (4, 1, 3)]
    np.testing.assert_array_equal(together[[4, 1, 3]], alone)


@pytest.mark.parametrize("transformer", [features.SketchFrames(), features.ProminenceScores()], ids=repr)
def test_sections_give_what_the_whole_recording_gives(transformer, long, monkeypatch):
    pieced = transformer.transform(long)
    monkeypatch.setattr(passage, "SECTION", 1000.0)
    np.testing.assert_allclose(pieced, transformer.transform(long), atol=0.02)


@each_set
@pytest.mark.parametrize("isolated", [False, True])
def test_features_are_always_finite(transformer, isolated, babble, tmp_path):
    transformer = clone(transformer).set_params(isolated=isolated)
    noise = np.random.default_rng(0).normal(size=4000)
    clips = [(np.zeros(320), 16000), (np.ones(900), 44100), (noise[:160], 8000), (noise * 1e4, 96000)]
    assert np.isfinite(transformer.transform(clips)).all()
    spans = [(0, 0.02), (0.2, 0.22), (0.3, 0.303), (2.5, 2.6), (2.98, 3)]
    tokens = table(tmp_path / "a.wav", np.r_[babble(1), np.zeros(32000)], spans)
    assert np.isfinite(transformer.transform(tokens[:3])).all()
    with pytest.raises(ValueError, match="no signal"):
        transformer.transform(tokens[3:])


@each_set
def test_gain_and_digital_silence_do_not_matter(transformer, babble, tmp_path):
    x, spans = babble(), np.array([(0.1, 0.3), (0.6, 0.9), (1.2, 1.5)])
    plain = transformer.transform(table(tmp_path / "a.wav", x, spans))
    changed = table(tmp_path / "b.wav", np.pad(x / 300, 5927), spans + 5927 / 16000)
    np.testing.assert_allclose(transformer.transform(changed), plain, rtol=2e-3, atol=0.02)


@each_set
def test_an_isolated_token_is_its_own_recording(transformer, babble, tmp_path):
    x = babble().astype(np.float32)
    cut = clone(transformer).set_params(isolated=True).transform(table(tmp_path / "a.wav", x, [(0.5, 0.9)]))
    np.testing.assert_array_equal(cut, clone(transformer).set_params(fs=16000).transform([x[8000:14400]]))


def test_energy_is_compressed_by_the_power_0_3():
    amplitudes = np.arange(1, 11)
    x = np.repeat(amplitudes, 800) * np.sqrt(2) * np.sin(np.pi / 8 * np.arange(8000))
    found = features.EnergyFrames(fs=16000, calibration=30).transform([x])[0]
    np.testing.assert_allclose(found, amplitudes**0.6, rtol=1e-5)


def test_scores_are_aligned_on_the_most_prominent(babble):
    x = babble()
    scores = np.pad(prominence(x, 16000).scores, 30)
    expected = scores[scores.argmax() - 30 : scores.argmax() + 31]
    np.testing.assert_allclose(features.ProminenceScores(30).transform([(x, 16000)])[0], expected, rtol=1e-4)


def test_sketch_samples_the_rhythmogram(babble, tmp_path):
    x = babble()
    smooth = rhythmogram(x, 16000, widths=[0.008, 0.016, 0.032, 0.064])
    expected = [np.interp(0.515 + 0.03 * np.arange(10), smooth.times, row) for row in smooth.values]
    found = features.SketchFrames().transform(table(tmp_path / "a.wav", x, [(0.5, 0.8)]))
    np.testing.assert_allclose(found[0], np.ravel(expected), atol=0.03)


@pytest.mark.parametrize("fs", [16000, 44100])
def test_spectral_moments_are_praats(fs, tmp_path):
    x = np.convolve(np.random.default_rng(0).normal(0, 0.05, fs), [1, -1.2, 0.5])
    found = features.SpectralMoments().transform(table(tmp_path / "s.wav", x, [(0.2, 0.3)], fs))[0]
    s = parselmouth.Sound(x[fs // 5 : fs * 3 // 10], fs).to_spectrum()
    expected = s.get_centre_of_gravity(), s.get_standard_deviation(), s.get_skewness(), s.get_kurtosis()
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_pitch_is_in_semitones_from_the_recording(tmp_path):
    f0 = np.repeat([100, 100 * 2 ** (4 / 12), 100], [16000, 4800, 16000])
    x = np.r_[0.3 * np.sin(2 * np.pi * np.cumsum(f0) / 16000), np.random.default_rng(0).normal(0, 0.1, 8000)]
    raised, hiss = features.PitchContour().transform(table(tmp_path / "a.wav", x, [(1, 1.3), (2.4, 2.6)]))
    np.testing.assert_allclose(raised, [4, 4, 4, 4, 4, 1, 4, -4], atol=0.4)
    np.testing.assert_allclose(hiss, 0, atol=0.4)


def test_a_clip_is_trimmed_to_its_sound():
    tone = np.sin(0.2 * np.arange(4800))
    padded = np.pad(tone, 30000) + np.random.default_rng(0).normal(0, 0.003, 64800)
    for transformer in features.CochlearShape(fs=16000), features.MFCCFrames(fs=16000):
        found = transformer.set_output(transform="pandas").fit_transform([tone, padded])
        np.testing.assert_allclose(np.exp(found.filter(like="log_duration")), 0.3, atol=0.025)


def test_auditory_agrees_across_rates(babble, tmp_path):
    x, spans = babble(4), [(start, start + 0.25) for start in np.arange(0.1, 3.5, 0.2)]
    transformer = features.AuditoryFeatures()
    low = transformer.transform(table(tmp_path / "a.wav", x, spans))
    high = transformer.transform(table(tmp_path / "b.wav", resample_poly(x, 3, 1), spans, 48000))
    assert (np.abs(high - low).mean(0) <= 0.05 * low.std(0) + 1e-9).all()


def test_an_impossible_calibration_names_the_file(tmp_path, babble):
    tokens = table(tmp_path / "scaled.wav", 32768 * babble(), [(0.1, 0.3)])
    with pytest.raises(ValueError, match=r"scaled\.wav: with this calibration the sound is at 1\d\d dB"):
        features.AuditoryFeatures(calibration=110).transform(tokens)


def test_in_a_pipeline():
    rng = np.random.default_rng(0)
    rising = np.arange(30) % 2
    ramps = [np.linspace(1 - up, up, rng.integers(2000, 4000)) for up in rising]
    clips = [ramp * rng.normal(size=len(ramp)) for ramp in ramps]
    model = make_pipeline(features.SketchFrames(fs=16000), StandardScaler(), RVMClassifier())
    assert cross_val_score(model, clips, rising, cv=3).min() == 1


def test_durations_are_never_misaligned(tmp_path):
    tokens = table(tmp_path / "a.wav", np.zeros(16000), [(0.1, 0.4), (0.5, 0.8), (0.5, 1)])
    edges = [0, 0.1, 0.15, 0.4, 0.5, 0.7, 0.8, 1]
    phones = map(Interval, edges, edges[1:], ["sil", "m", "i", "", "d", "i", "s"])
    write_textgrid([Tier("phones", list(phones))], tmp_path / "a.TextGrid")
    fitted = features.SegmentDurations().fit(tokens)
    assert list(fitted.get_feature_names_out()) == ["durations.1", "durations.2"]
    np.testing.assert_allclose(fitted.transform(tokens[:2]), [[0.05, 0.25], [0.2, 0.1]])
    with pytest.raises(ValueError, match=r"a\.wav: the token has 3 segments, where 2"):
        fitted.transform(tokens)


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ([np.zeros(500)], "array 0: its sample rate is unknown"),
        ([(np.zeros(500), 8000), (np.full(500, np.nan), 8000)], "array 1: .*non-finite"),
        ([(np.zeros((500, 2)), 8000)], "one channel"),
        (pd.DataFrame({"path": ["gone.wav"]}), r"gone\.wav: no such"),
        (pd.DataFrame({"vot": [1.0]}), "column called path"),
        ("tokens.csv", "load_tokens"),
    ],
)
def test_bad_input(tokens, message):
    with pytest.raises(ValueError, match=message):
        features.EnergyFrames().transform(tokens)
