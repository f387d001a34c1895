import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import butter, sosfiltfilt, welch

from cochlearn.auditory import add_noise, steady_noise
from cochlearn.auditory.noise import InRoom
from cochlearn.auditory.sound import Clip
from cochlearn.features.listening import find_conditions


def decibels(x):
    return 10 * np.log10(np.mean(np.square(x, dtype=float)))


@pytest.mark.parametrize(("kind", "slope"), [("white", 0), ("pink", -3), ("speech", -9)])
def test_each_noise_falls_as_its_name_says(kind, slope):
    hertz, power = welch(steady_noise(kind, 2**18, 16000), 16000)
    band = (hertz > 700) & (hertz < 7000)
    assert np.polyfit(np.log2(hertz[band]), 10 * np.log10(power[band]), 1)[0] == pytest.approx(slope, abs=0.2)


@pytest.mark.parametrize("fs", [8000, 16000, 44100])
@pytest.mark.parametrize("pause", [0, 9])
def test_noise_is_set_against_the_active_speech_in_the_ears_band(fs, pause):
    tone = np.sqrt(2) * np.sin(2 * np.pi * 440 * np.arange(2 * fs) / fs)
    x = np.r_[tone, np.zeros(pause * fs)]
    noise = add_noise(x, fs, "white", 10) - x
    heard = sosfiltfilt(butter(16, 7800, fs=fs, output="sos"), noise) if fs > 16000 else noise
    assert decibels(heard) == pytest.approx(-10, abs=0.4)


def test_a_short_recorded_noise_is_looped_without_a_click():
    hum = np.cos(2 * np.pi * 50.5 * np.arange(16000) / 16000)  # it ends half a period from its start
    x = np.sin(np.arange(80000))
    noise = add_noise(x, 16000, hum, 0) - x
    assert decibels(noise) == pytest.approx(decibels(x), abs=0.3)
    assert np.abs(np.diff(noise)).max() < 0.05


def test_a_room_is_a_convolution_that_keeps_the_direct_sounds_time():
    rng = np.random.default_rng(0)
    x, response = rng.normal(size=5000), np.r_[np.zeros(40), 1, 0.1 * rng.normal(size=900)]
    room = InRoom(Clip(x, 16000), response)
    expected = np.convolve(x, response / np.linalg.norm(response))[40:5040]
    pieces = [room.read(a, b) for a, b in [(0, 7), (7, 3000), (3000, 5000)]]
    np.testing.assert_allclose(np.concatenate(pieces), expected, atol=1e-5)


@pytest.fixture
def tokens(tmp_path, babble):
    for n in range(3):
        soundfile.write(tmp_path / f"{n}.wav", babble(2, seed=n), 16000)
    return pd.DataFrame({"path": [str(tmp_path / f"{n}.wav") for n in range(3)]})


def test_conditions_are_seeded_and_the_same_however_they_are_read(tokens, babble):
    texts = [
        "White:10",
        "babble: −5 dB",
        f"{tokens['path'][0]}:2,5",
        f"room:{tokens['path'][1]}",
        "white:10.0",
    ]
    found, again, other = (find_conditions(texts, seed, tokens) for seed in (0, 0, 1))
    assert [each.name for each in found] == ["white:10", "babble:-5", "0:2.5", "room:1"]
    clip = Clip(babble(1, 22050).astype(np.float32), 22050)
    for a, b, c in zip(found[:3], again, other, strict=False):
        whole = a.apply(clip).read(0, 22050)
        np.testing.assert_array_equal(whole[9000:], b.apply(clip).read(9000, 22050))
        assert not np.allclose(whole, c.apply(clip).read(0, 22050))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("white", "KIND:SNR"),
        ("brown:5", "no noise and no file"),
        ("pink:nan", "SNR"),
        ("room:no.wav", "no.wav"),
    ],
)
def test_a_condition_that_is_not_understood_is_named(text, cause, tokens):
    with pytest.raises(ValueError, match=cause):
        find_conditions(text, 0, tokens)
