"""Beeps, knocks and hum, on synthetic vowels, and on real speech where that is at hand."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import lfilter

from cochlearn.auditory import level, pitch
from cochlearn.auditory.sound import Clip, Sound
from cochlearn.features import FeatureSettings
from cochlearn.features.alike import sounding
from cochlearn.features.passage import passages
from cochlearn.pipeline import extract_features

FS = 16000
GAP = np.zeros(FS // 2)
NOISE = np.random.default_rng(0).normal(size=20 * FS)


def times(seconds):
    return np.arange(round(seconds * FS)) / FS


def vowel(hertz, seconds=0.3, formants=(850, 1220, 2800), glide=0.0):
    t = times(seconds)
    phase = 2 * np.pi * hertz * (t + glide * t**2 / seconds / 2)
    x = sum(np.cos(k * phase) / k for k in range(1, int(6000 / hertz)))
    for formant in formants:
        x = lfilter([1], [1, -2 * 0.98 * np.cos(2 * np.pi * formant / FS), 0.98**2], x)
    return x / np.abs(x).max()


def speech(hertz=180, syllables=4, glide=0.1):
    one = vowel(hertz, glide=glide) * np.hanning(round(0.3 * FS)) ** 0.5
    return np.tile(np.r_[one, np.zeros(800)], syllables)


def decibels(x):
    return 20 * np.log10(level.survey(Sound.of(x, FS)).rms)


def struck(hertz, decay):
    t = times(8 * decay)
    return sum(np.sin(2 * np.pi * each * t) for each in hertz) * np.exp(-t / decay) / len(hertz)


ROOM = np.r_[1, 0.03 * NOISE[:4000] * np.exp(-times(0.25) / 0.05)]
INTRUSIONS = {
    "chime": struck([880, 2390], 0.1),
    "rap": struck([310, 640, 930], 0.02),
    "beep in a room": np.convolve(np.sin(2 * np.pi * 1000 * times(0.2)), ROOM),
    "pip": np.sin(2 * np.pi * 1000 * times(0.05)),
    "beep": np.sin(2 * np.pi * 440 * times(1)),
    "buzz": np.sign(np.sin(2 * np.pi * 500 * times(0.3) + 0.1)),
    "soft beep": np.sin(2 * np.pi * 800 * times(0.3)) * np.hanning(4800),
    "clap": NOISE[:3200] * np.exp(-times(0.2) / 0.03) / 2,
    "knock": np.sin(2 * np.pi * 120 * times(0.15)) * np.exp(-times(0.15) / 0.02),
}


@pytest.mark.parametrize("kind", INTRUSIONS)
def test_an_intrusion_does_not_set_the_level(kind):
    for x in speech(syllables=1), speech(syllables=20):
        for gain, count in (1, 1), (3, 3), (30, 1), (30, 3):
            mixed = np.r_[GAP, np.tile(np.r_[gain * INTRUSIONS[kind], GAP], count), x]
            assert decibels(mixed + 1e-3 * NOISE[: len(mixed)]) == pytest.approx(decibels(x), abs=1.5)


@pytest.mark.parametrize("kind", ["chime", "rap", "pip", "beep", "buzz", "soft beep", "clap", "knock"])
@pytest.mark.parametrize("syllables", [1, 6])
def test_nor_does_one_that_lies_on_the_speech(kind, syllables):
    # A single word loses the harmonic that a chime's line lies on, and a rap that is hardly louder stays.
    allowed = 3 if syllables == 1 and kind in ("chime", "rap") else 1.5
    x = np.r_[GAP, speech(syllables=syllables), GAP, GAP]
    x += 1e-3 * NOISE[: len(x)]
    for gain in 3, 10:
        mixed = x.copy()
        mixed[len(GAP) + 2400 :][: len(INTRUSIONS[kind])] += gain * INTRUSIONS[kind]
        assert decibels(mixed) == pytest.approx(decibels(x), abs=allowed)


@pytest.mark.parametrize("kind", ["beep", "chime", "clap", "knock"])
def test_nor_does_one_beside_whispers(kind):
    breath = lfilter([1], [1, -1.6, 0.9], NOISE[:19200]) * np.sin(np.pi * times(1.2) / 0.3) ** 2 / 10
    mixed = np.r_[GAP, 10 * INTRUSIONS[kind], GAP, breath, GAP]
    assert decibels(mixed + 1e-3 * NOISE[: len(mixed)]) == pytest.approx(decibels(breath), abs=1.5)


def test_every_beep_of_a_long_recording_is_found():
    x = np.tile(np.r_[GAP, 5 * INTRUSIONS["soft beep"], GAP, speech(), GAP[:333]], 12)
    found = level.survey(Sound.of(x + 1e-3 * np.resize(NOISE, len(x)), FS))
    assert len(found.intrusions) == 12
    assert 20 * np.log10(found.rms) == pytest.approx(decibels(speech()), abs=0.3)


def test_knocks_of_many_sizes_in_a_long_recording():
    rng, boom = np.random.default_rng(1), np.sin(2 * np.pi * 90 * times(0.12)) * np.hanning(1920)
    knocks = [10 ** rng.uniform(0, 1.3) * struck([hertz], 0.02) for hertz in rng.uniform(80, 190, 20)]
    x = np.concatenate([np.r_[GAP, each, GAP, speech(syllables=2)] for each in [*knocks, 6 * boom]])
    assert decibels(x + 1e-3 * np.resize(NOISE, len(x))) == pytest.approx(decibels(speech()), abs=1.5)


def test_a_burst_in_a_cut_out_token_is_speech_unless_it_towers():
    word = speech(syllables=1)
    for gain, found in (3, False), (20, True):
        x = np.r_[np.zeros(1000), gain * INTRUSIONS["clap"][:1600] * np.exp(-times(0.1) / 0.03), word]
        assert bool(level.survey(Sound.of(x + 1e-3 * NOISE[: len(x)], FS)).intrusions) == found


def test_a_steady_or_a_loud_vowel_is_no_intrusion():
    steady, loud = speech(130, 1, glide=0), 20 * speech(210, 1)
    for x in np.r_[2 * steady, speech()], np.r_[speech(), GAP, loud], np.r_[GAP, vowel(220), GAP]:
        assert not level.survey(Sound.of(x + 1e-3 * NOISE[: len(x)], FS)).intrusions


def test_a_word_under_a_long_beep_is_kept():
    x = np.r_[GAP, GAP, speech(syllables=1), GAP, GAP] / 40
    x[len(GAP) + 3200 :][:FS] += 0.1 * np.sin(2 * np.pi * 2000 * times(1))
    passage = next(passages(Clip(x, FS), np.array([[0, len(x) / FS]]), FeatureSettings()))[0]
    assert 20 * np.log10(40 * passage.rms) == pytest.approx(decibels(speech(syllables=1)), abs=1.5)
    np.testing.assert_allclose(passage.sound.read(0, len(x)), x, atol=1e-6)
    first, last = sounding(x, FS)
    assert first < FS < FS + 4800 < last


def test_a_beep_with_no_speech_is_the_sound():
    x = np.r_[GAP, INTRUSIONS["beep"], GAP]
    assert decibels(x + 1e-3 * NOISE[: len(x)]) == pytest.approx(-3, abs=0.3)


@pytest.mark.parametrize("kind", ["beep", "buzz", "clap"])
def test_nor_is_an_offset_speech(kind):
    assert not level.survey(Sound.of(np.r_[GAP, INTRUSIONS[kind], GAP] + 0.1, FS)).intrusions


def test_real_speech_keeps_its_level_with_and_without_them(data, monkeypatch):
    paths = sorted((data / "speech").glob("[eh]*/audio/*.flac"))[::20]
    clips = [soundfile.read(path)[0] for path in paths]
    levels = [decibels(x) for x in clips]
    for kind in "beep", "clap", "knock":
        mixed = [decibels(np.r_[GAP, 10 * INTRUSIONS[kind], GAP, x]) for x in clips]
        np.testing.assert_allclose(mixed, levels, atol=1.5)
    monkeypatch.setattr(level, "find_intrusions", lambda *_: [])
    assert [decibels(x) for x in clips] == levels


@pytest.mark.parametrize("mains", [50, 59.9])
@pytest.mark.parametrize("harmonics", [[1], [0.3, 1, 0.2, 0.5]])
@pytest.mark.parametrize("hertz", [60, 100, 120, 190])
def test_hum_is_not_a_voice_even_beside_one_of_its_pitch(mains, harmonics, hertz):
    x = np.r_[GAP, GAP, speech(hertz, glide=0), GAP, GAP]
    hum = sum(a * np.sin(2 * np.pi * k * mains * times(len(x) / FS)) for k, a in enumerate(harmonics, 1))
    f0 = pitch(x + hum / hum.std() * 10 ** (decibels(x) / 20 - 1), FS).f0
    assert np.isnan(f0[3:95]).all()
    assert np.mean(np.abs(f0[100:240] / hertz - 1) < 0.03) > 0.65


@pytest.mark.parametrize("formants", [(850, 1220, 2800), (1030, 1370, 3170), (310, 2790, 3300), (590, 920)])
def test_a_high_steady_vowel_is_not_an_octave_low(formants):
    for hertz in range(200, 560, 15):
        assert np.nanmedian(pitch(vowel(hertz, formants=formants), FS).f0) == pytest.approx(hertz, rel=0.02)


def test_a_knock_or_beep_moves_no_other_token(tmp_path):
    x = np.r_[GAP, GAP, GAP, speech(), GAP] / 40
    x += 1e-5 * NOISE[: len(x)]
    soundfile.write(tmp_path / "clean.wav", x, FS, "FLOAT")
    for kind in "beep", "rap":
        mixed = x.copy()
        mixed[1600:][: len(INTRUSIONS[kind])] += 0.3 * INTRUSIONS[kind]
        soundfile.write(tmp_path / f"{kind}.wav", mixed, FS, "FLOAT")

    def features(start, end):
        paths = [str(tmp_path / f"{name}.wav") for name in ("clean", "beep", "rap")]
        tokens = pd.DataFrame({"path": paths, "start": start, "end": end})
        return extract_features(tokens, ["auditory", "pitch"], jobs=1, cache=False).features.to_numpy()

    for span in (1.85, 2.15), (0, len(x) / FS):
        clean, *others = features(*span)
        np.testing.assert_allclose(others, [clean, clean], atol=0.02)
    clean, *others = features(0.1, 0.2)  # a token that was marked out around it still has it
    assert (np.abs(others - clean).max(axis=1) > 10).all()


@pytest.mark.parametrize("mains", [50, 60.05])
def test_hum_hides_no_faint_voice_and_fills_no_silence(mains):
    x = np.r_[GAP, speech(220, 2), speech(140, 3) / 8, GAP]
    hum = np.sin(2 * np.pi * mains * times(len(x) / FS)) * 10 ** (decibels(x) / 20 - 0.85)
    clean, mixed = (pitch(np.r_[GAP, each, GAP], FS).f0 for each in (x, x + hum))
    assert np.nanmedian(mixed) == pytest.approx(np.nanmedian(clean), rel=0.02)
    assert np.mean(np.isnan(mixed) != np.isnan(clean)) < 0.04


def test_a_clip_keeps_the_speech_that_a_beep_lies_on():
    x = np.r_[GAP, speech(), vowel(180, 1.2), GAP] / 40
    start, beep = len(x) - len(GAP) - 12000, INTRUSIONS["beep"]
    x[start:][: len(beep)] += 0.3 * beep
    assert level.survey(Sound.of(x, FS)).intrusions
    passage = next(passages(Clip(x, FS), np.array([[0, len(x) / FS]]), FeatureSettings()))[0]
    np.testing.assert_allclose(passage.sound.read(0, len(x)), x, atol=1e-6)


def test_a_beep_does_not_set_the_ends_of_a_trimmed_clip():
    beep, quiet = INTRUSIONS["beep"], np.r_[GAP, speech(), GAP] / 40
    with_beep, without = (np.r_[GAP, each, quiet].astype(np.float32) for each in (beep, 0 * beep))
    np.testing.assert_allclose(sounding(with_beep, FS), sounding(without, FS), atol=2)
