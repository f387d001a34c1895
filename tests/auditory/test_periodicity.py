import numpy as np
import parselmouth
import pytest
import soundfile

from cochlearn.auditory import pitch


@pytest.mark.parametrize("fs", [8000, 44100])
@pytest.mark.parametrize("start", [65, 120, 330])
def test_a_glide_with_no_fundamental_is_followed(start, fs):
    t = np.arange(fs) / fs
    phase = 2 * np.pi * start * (t + t**2 / 4)
    track = pitch(sum(np.sin(k * phase) / k for k in range(2, 8)), fs)
    np.testing.assert_allclose(track.f0[3:-3], start * (1 + track.times[3:-3] / 2), rtol=0.02)


@pytest.mark.parametrize("scale", [0, 1])
def test_noise_and_silence_are_unvoiced(scale):
    assert np.isnan(pitch(np.random.default_rng(0).normal(0, scale, 32000), 16000).f0).all()


def test_agrees_with_praat_on_speech(data):
    ours, theirs = [], []
    for path in sorted((data / "speech/librispeech_stress").glob("*/*.flac"))[::12]:
        x, fs = soundfile.read(path)
        reference = parselmouth.Sound(x, fs).to_pitch(0.01, 60, 500)
        ours.append(pitch(x, fs).f0[(reference.xs() * 100).astype(int)])
        theirs.append(reference.selected_array["frequency"])
    ours, theirs = np.concatenate(ours), np.concatenate(theirs)
    assert np.mean((ours > 0) == (theirs > 0)) > 0.9
    both = (ours > 0) & (theirs > 0)
    assert np.mean(np.abs(ours[both] / theirs[both] - 1) > 0.2) < 0.02
