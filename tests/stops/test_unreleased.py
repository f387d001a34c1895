"""A stop with no release gets no value, whatever ends its closure."""

import numpy as np
import pytest
import soundfile
import soxr

from cochlearn.auditory.sound import Clip
from cochlearn.corpora import Interval, Tier, write_textgrid
from cochlearn.corpora.stops.detector import find_stop
from cochlearn.pipeline import extract_features, segment

from .speech import FS, closure, hiss, noise, release, silence, utterance, vowel


def faded(x, seconds):
    return x * np.minimum(np.arange(len(x)) / (seconds * FS), 1)


def voice(rng, seconds=0.15):
    return vowel(seconds, rng.uniform(90, 260), rng.uniform([300, 1000, 2300], [800, 2100, 3000]))


ENDINGS = {
    "a pause": lambda rng: [silence(0.3)],
    "the file's end": lambda rng: [],
    "the room's noise": lambda rng: [rng.normal(0, rng.uniform(0.0005, 0.002), FS // 3)],
    "a breath": lambda rng: [noise(rng, 0.3, (500, 3000), 0.003, 0.04)],
    "a rising vowel": lambda rng: [faded(voice(rng), rng.uniform(0.01, 0.04))],
    "an abrupt vowel": lambda rng: [voice(rng)],
    "a vowel that was cut into": lambda rng: [voice(rng, 0.2)[rng.integers(300, 600) :]],
    "a nasal": lambda rng: [
        faded(vowel(0.1, rng.uniform(90, 260), (250, 1100, 2300), 0.04), 0.01),
        voice(rng),
    ],
    "a fricative": lambda rng: [hiss(rng, 0.12), voice(rng)],
    "a word after a pause": lambda rng: [silence(rng.uniform(0.04, 0.15)), voice(rng)],
    "another stop": lambda rng: [closure(rng.uniform(0.05, 0.09)), release(rng, 0.04), voice(rng)],
}
RECORDINGS = [(FS, 2e-4), (FS, 0), (FS, 0.002), (8000, 2e-4), (44100, 2e-5)]  # sample rates and noise


def found(parts_of, last):
    """What comes of 30 tokens that run from the end of the first part to that of part number `last`."""
    for seed in range(30):
        rng, (fs, floor) = np.random.default_rng(seed), RECORDINGS[seed % len(RECORDINGS)]
        x, times = utterance(rng, parts_of(rng), floor)
        start, end = np.round(times[[1, last + 1]] + rng.uniform(-0.01, 0.01, 2), 2)
        yield find_stop(Clip(soxr.resample(x, FS, fs), fs), start, end)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_closure_that_ends_in(ending):
    stops = found(lambda rng: [voice(rng), closure(rng.uniform(0.05, 0.12)), *ENDINGS[ending](rng)], 1)
    assert not any(stops)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_release_is_still_found_before(ending):
    stops = found(lambda rng: [voice(rng), closure(0.08), release(rng, 0.03), *ENDINGS[ending](rng)], 2)
    assert [stop and stop.burst for stop in stops] == pytest.approx([0.23] * 30, abs=0.002)


@pytest.mark.parametrize("depth", [6, 12, 20])
def test_a_dip_in_the_voice_is_no_closure(depth):
    """As in a flap, or a stop that has become an approximant."""

    def parts(rng):
        x = voice(rng, 0.35)
        x[2400:3040] *= 10 ** (-depth * np.hanning(640) / 20)
        return np.split(x, [2400, 3040])

    assert not any(found(parts, 1))


def test_the_release_of_the_stop_before_is_not_taken():
    def parts(rng):
        return [np.concatenate([voice(rng), closure(0.06), release(rng, 0.02)]), closure(0.08), silence(0.3)]

    assert not any(found(parts, 1))


def write_cluster(path, parts, edges):
    """Write "acting" with the boundaries of its two stops, and return the times between the parts."""
    rng = np.random.default_rng(0)
    x, times = utterance(rng, [vowel(0.2), *parts, vowel(0.2)])
    edges = [0, *edges, times[-1]]
    soundfile.write(path, x, FS)
    phones = list(map(Interval, edges, edges[1:], ["AE1", "K", "T", "IH0"]))
    write_textgrid([Tier("phones", phones)], path.with_suffix(".TextGrid"))
    return times


@pytest.mark.parametrize("parted", [0.25, 0.3, 0.33, 0.35, 0.37])
def test_the_one_burst_of_two_stops_is_never_the_first_one_s(tmp_path, parted):
    parts = [closure(0.13), release(np.random.default_rng(1), 0.06)]
    times = write_cluster(tmp_path / "a.wav", parts, [0.2, parted, 0.4])
    result = segment(tmp_path / "a.wav", tmp_path / "split", jobs=1)
    assert "K" in result.skipped["phone"].tolist()
    if parted < times[2]:
        assert result.stops["burst"].tolist() == pytest.approx([times[2]], abs=0.002)


def test_two_stops_that_are_both_released_keep_their_bursts(tmp_path):
    rng = np.random.default_rng(1)
    parts = [closure(0.06), release(rng, 0.02), closure(0.05), release(rng, 0.06)]
    times = write_cluster(tmp_path / "a.wav", parts, [0.2, 0.29, 0.39])
    stops = segment(tmp_path / "a.wav", tmp_path / "split", jobs=1).stops.sort_values("start")
    assert stops["burst"].tolist() == pytest.approx(times[[2, 4]], abs=0.002)
    assert stops["vot_ms"].isna().tolist() == [True, False]


@pytest.mark.parametrize("pause", [0.05, 0.07, 0.1])
def test_the_next_word_gives_a_final_stop_no_vot(tmp_path, pause):
    rng = np.random.default_rng(0)
    words = [vowel(0.2), closure(0.08), release(rng, 0.02), silence(pause), vowel(0.2)]
    x, times = utterance(rng, [*words, closure(0.08), release(rng, 0.05), vowel(0.2)])
    soundfile.write(tmp_path / "a.wav", x, FS)
    edges = times[[0, 1, 3, 4, 5, 7, 8]].tolist()
    phones = list(map(Interval, edges, edges[1:], ["AE1", "T", "", "AH0", "P", "IY1"]))
    write_textgrid([Tier("phones", phones)], tmp_path / "a.TextGrid")
    result = extract_features(tmp_path, "stops", tier="phones", match="^[PT]$", jobs=1, cache=False)
    assert result.tokens["phone"].tolist() == ["P"]
    assert "no VOT" in result.skipped["reason"].item()
