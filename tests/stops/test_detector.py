"""The detector against synthetic stops with known landmarks, and against hand marks."""

import numpy as np
import pandas as pd
import pytest
import soxr
from scipy.signal import butter, sosfilt

from cochlearn.auditory.sound import Clip
from cochlearn.benchmarks.stops.__main__ import score
from cochlearn.benchmarks.stops.marks import marked
from cochlearn.corpora.stops.detector import find_stop
from cochlearn.corpora.stops.tracks import Around
from cochlearn.features import Features, find_set

from .speech import FS, closure, hiss, release, silence, utterance, vowel

VERSIONS = {1: [[76.0, 13.9], [71.2, -48.2], [78.0, 20.3], [124.0, -102.0]]}
KINDS = {
    "plain": {},
    "after s": {"after_s": True},
    "double burst": {"double": True},
    "8 kHz": {"fs": 8000},
    "44.1 kHz": {"fs": 44100},
    "noise": {"floor": 0.003},
    "release runs on": {"early": 0.04},
    "prevoiced": {"prevoiced": True},
    "prevoiced, in noise at 8 kHz": {"prevoiced": True, "floor": 0.003, "fs": 8000},
}


def token(seed, after_s=False, double=False, fs=FS, floor=2e-4, early=0.0, prevoiced=False):
    """The audio, rough boundaries, and the true closure start, burst and VOT."""
    rng = np.random.default_rng(seed)
    f0, shut, lead = rng.uniform([90, 0.06, 0.04], [260, 0.12, 0.12])
    lag = 0.01 if prevoiced else rng.uniform(0.05 if early else 0.025 if double else 0.012, 0.1)
    before = silence(0.1) if prevoiced else hiss(rng) if after_s else vowel(0.1, f0)
    closed = closure(lead + 0.02, lead, f0) if prevoiced else closure(shut)
    parts = [vowel(0.1, f0), before, closed, release(rng, lag, double), vowel(0.15, f0), silence(0.1)]
    x, times = utterance(rng, parts, floor)
    start, end = np.round(times[[2, 4]] + rng.uniform(-0.015, 0.015, 2) - [0, early], 2)
    return Clip(soxr.resample(x, FS, fs), fs), start, end, times[2], times[3], -lead if prevoiced else lag


@pytest.mark.parametrize("kind", KINDS)
def test_landmarks_from_rough_boundaries(kind):
    errors = []
    for seed in range(20):
        audio, start, end, _, burst, vot = token(seed, **KINDS[kind])
        stop = find_stop(audio, start, end)
        errors.append((stop.burst - burst, stop.vot - vot))
        assert stop.start == start
    assert (np.abs(errors) <= [0.002, 0.005]).mean(axis=0).min() >= 0.95


@pytest.mark.parametrize("after_s", [False, True])
def test_a_token_that_ends_in_a_stop_has_the_closure_of_that_stop(after_s):
    for seed in range(10):
        audio, _, end, closed, burst, _ = token(seed, after_s)
        stop = find_stop(audio, 0.0, end)
        assert (stop.start, stop.burst) == pytest.approx((closed, burst), abs=0.008)


def test_an_earlier_stop_is_not_taken_for_an_unreleased_one():
    rng = np.random.default_rng(0)
    parts = [silence(0.1), release(rng, 0.02), vowel(0.08), hiss(rng), closure(0.07), silence(0.3)]
    x, times = utterance(rng, parts)
    assert find_stop(Clip(x, FS), 0.03, times[5]) is None


@pytest.mark.parametrize("kind", ["unreleased", "vowel", "fricative", "silence", "digital silence"])
def test_what_has_no_burst_gets_no_value(kind):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        f0 = rng.uniform(90, 260)
        parts = {
            "unreleased": [vowel(0.2, f0), silence(0.4)],
            "vowel": [vowel(0.6, f0)],
            "fricative": [vowel(0.2, f0), hiss(rng), vowel(0.2, f0)],
        }.get(kind, [silence(0.6)])
        x, _ = utterance(rng, parts, 0 if kind == "digital silence" else 2e-4)
        assert find_stop(Clip(x, FS), 0.2, 0.3) is None


def test_a_release_into_silence_has_no_vot():
    rng = np.random.default_rng(0)
    x, times = utterance(rng, [vowel(0.2), closure(0.08), release(rng, 0.05), silence(0.3)])
    stop = find_stop(Clip(x, FS), 0.2, 0.33)
    assert stop.burst == pytest.approx(times[2], abs=0.002)
    assert np.isnan(stop.vot)


def test_a_token_at_any_edge_of_a_recording_is_no_error():
    x = token(0)[0].samples
    for frames in (1, 470, 500, 1000, 4500, len(x)):
        for start, end in [(0, 0.001), (0, 9), (frames / FS - 0.001, frames / FS), (5, 6)]:
            stop = find_stop(Clip(x[-frames:], FS), max(start, 0), end)
            assert stop is None or 0 <= stop.start < stop.burst < frames / FS


def test_the_set_gives_the_values_of_its_version():
    clips = [token(seed, prevoiced=seed % 2)[0].samples[3200:] for seed in range(4)]
    values = Features("stops", fs=FS).fit_transform(clips)
    assert values == pytest.approx(np.array(VERSIONS[find_set("stops").version]), abs=0.15)


def test_hand_marks_of_speakers_that_it_was_not_tuned_on(data):
    tokens = [
        each for each in marked(data / "speech") if not each.tuning and each.group in ("autovot", "deepvot")
    ]
    right = pd.DataFrame(map(score, tokens)).astype(float).mean()
    assert right["burst"] >= 0.97
    assert right["sign of VOT"] >= 0.9


def test_a_final_stop_has_no_vot_from_hum_or_from_the_next_word():
    rng = np.random.default_rng(0)
    word = [vowel(0.2), closure(0.08), release(rng, 0.04)]
    x, _ = utterance(rng, [*word, silence(0.3)])
    hum = 0.001 * np.sin(2 * np.pi * 120 * np.arange(len(x)) / FS)
    assert np.isnan(find_stop(Clip(x + hum, FS), 0.21, 0.32).vot)
    x, _ = utterance(rng, [*word, silence(0.09), vowel(0.2)])
    assert np.isnan(find_stop(Clip(x, FS), 0.2, 0.38).vot)


@pytest.mark.parametrize("after", ["vowel", "nasal", "fricative"])
def test_a_closure_that_runs_into_another_sound_gets_no_value(after):
    listed = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        f0 = rng.uniform(90, 260)
        sound = {
            "vowel": vowel(0.12, f0),
            "nasal": vowel(0.12, f0, (250, 1100, 2300), 0.04),
            "fricative": hiss(rng, 0.12),
        }[after]
        sound[:160] *= np.linspace(0, 1, 160)
        x, _ = utterance(rng, [vowel(0.2, f0), closure(0.08), sound, vowel(0.15, f0)])
        listed.append(find_stop(Clip(x, FS), 0.2, 0.28) is None)
    assert np.mean(listed) >= 0.9


def test_the_first_pulse_of_an_abrupt_vowel_is_no_burst():
    for f0 in range(150, 260, 10):
        times, numbers = np.arange(3200) / FS, np.arange(1, 3800 // f0)
        buzz = 0.1 * np.sin(2 * np.pi * f0 * np.outer(times, numbers)) @ (1 / numbers)
        x, _ = utterance(np.random.default_rng(f0), [vowel(0.2, f0), closure(0.08), buzz])
        assert find_stop(Clip(x, FS), 0.2, 0.28) is None


def test_another_voice_during_the_closure_is_no_prevoicing():
    rng = np.random.default_rng(0)
    x, _ = utterance(
        rng, [silence(0.25), release(rng, 0.015), vowel(0.2, rms=0.2, formants=(800, 1500, 2500))]
    )
    x[2400:3900] += sosfilt(butter(4, 900, fs=FS, output="sos"), vowel(1500 / FS, 200, (350, 900), 0.012))
    assert find_stop(Clip(x, FS), 0.14, 0.27).vot == pytest.approx(0.015, abs=0.005)


@pytest.mark.parametrize(("first", "last"), [(0, 1), (0, 2), (-4, 5), (-70, -10), (40, 80), (-16, 0)])
def test_windows_are_those_of_a_track_whose_ends_go_on(first, last):
    tracks, where = np.random.default_rng(0).normal(size=(2, 100)), range(3, 98)
    windows = tracks[:, np.add.outer(where, range(first, last)).clip(0, 99)]
    assert Around(tracks, where).mean(first, last) == pytest.approx(windows.mean(axis=2))
    assert np.array_equal(Around(tracks, where).peak(first, last), windows.max(axis=2))
