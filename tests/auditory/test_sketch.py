import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.special import erf

from cochlearn.auditory import find_events, prominence, rhythmogram, sketch, smooth_envelope
from cochlearn.auditory.scale_space import smooth_at


def impulses(*ticks):
    """Impulses of area 1 in an envelope at 1 kHz."""
    envelope = np.zeros(2000)
    envelope[list(ticks)] = 1000
    return envelope


def test_an_impulse_peaks_as_a_unit_gaussian():
    found = smooth_envelope(impulses(1000))
    np.testing.assert_allclose(found.values[:, 1000], 1 / (found.widths * np.sqrt(2 * np.pi)), rtol=1e-6)


@pytest.mark.parametrize("length", [31, 201, 1201])
def test_a_box_peaks_at_the_error_function(length):
    envelope = np.pad(np.ones(length), 300)
    found, events = smooth_envelope(envelope), find_events(envelope)
    expected = erf(length / 1000 / (2 * np.sqrt(2) * found.widths))
    np.testing.assert_allclose(found.values.max(1), expected, rtol=1e-3)
    np.testing.assert_allclose(events.ridges[0].heights, expected, rtol=1e-3)
    assert events.times == pytest.approx([(300 + length // 2) / 1000])


@pytest.mark.parametrize("count", [12, 24, 96])
def test_an_impulse_scores_the_integral_over_log_width(count):
    events = find_events(impulses(700), np.geomspace(0.004, 0.1, count))
    assert events.scores == pytest.approx([(1 / 0.004 - 1 / 0.1) / np.sqrt(2 * np.pi)], rel=0.01)


@pytest.mark.parametrize("apart", [20, 60, 150])
def test_two_impulses_merge_at_half_their_distance(apart):
    events = find_events(impulses(900, 900 + apart), np.geomspace(0.004, 0.1, 96))
    child = events.lifetimes.argmin()
    assert events.lifetimes[child] == pytest.approx(apart / 2000, rel=0.04)
    assert (events.parents[child], events.parents[1 - child]) == (1 - child, -1)


@given(seed=st.integers(0, 10**6))
def test_ridges_are_the_maxima_of_each_width(seed):
    envelope = np.pad(np.random.default_rng(seed).exponential(10, 1200), 500)
    found, events = smooth_envelope(envelope), find_events(envelope)
    counts = np.array([len(find_peaks(row, height=0.05)[0]) for row in found.values])
    assert (np.diff(counts) <= 0).all()
    ridges = (events.lifetimes >= found.widths[:, None]).sum(1)
    assert ridges[0] == counts[0]
    assert np.abs(ridges - counts).max() <= 2  # thinning may lose a maximum that is about to vanish
    children = events.parents >= 0
    assert (events.lifetimes[events.parents[children]] > events.lifetimes[children]).all()


def test_smoothing_matches_scipy():
    envelope = np.random.default_rng(0).normal(0, 10, 3000).astype(np.float32)
    widths = np.array([4, 4.05, 9, 100])
    expected = np.array(
        [gaussian_filter1d(envelope, w, output=float, mode="constant", truncate=8) for w in widths]
    )
    np.testing.assert_allclose(smooth_envelope(envelope, widths / 1000).values, expected, atol=1e-6)
    places = np.array([0, 17, 1500, 2999])
    np.testing.assert_allclose(smooth_at(envelope, places * 1.0, widths), expected[:, places], atol=1e-6)


def test_sections_leave_no_seam(monkeypatch):
    envelope = np.random.default_rng(0).normal(3, 30, 140_000)
    pieced = find_events(envelope)
    monkeypatch.setattr(sketch, "_SECTION", 1 << 20)
    whole = find_events(envelope)
    np.testing.assert_array_equal(pieced.parents, whole.parents)
    for name in "times", "scores", "centres":
        np.testing.assert_allclose(getattr(pieced, name), getattr(whole, name), atol=1e-9)


@pytest.mark.parametrize("cochlea", [True, False])
class TestEventsOfSound:
    def check(self, found, expected, delay=0.0):
        large = expected.scores > 0.05 * expected.scores.max()
        nearest = np.abs(found.times - delay - expected.times[large, None]).argmin(1)
        assert large.sum() >= 5
        np.testing.assert_allclose(found.times[nearest] - delay, expected.times[large], atol=0.005)
        np.testing.assert_allclose(found.scores[nearest], expected.scores[large], rtol=0.05)

    @pytest.mark.parametrize(
        ("gain", "fs"), [(1e-4, 16000), (30000, 16000), (1, 22050), (1, 44100), (1, 96000)]
    )
    def test_gain_and_rate_do_not_matter(self, babble, cochlea, gain, fs):
        self.check(
            prominence(gain * babble(fs=fs), fs, cochlea=cochlea),
            prominence(babble(), 16000, cochlea=cochlea),
        )

    @pytest.mark.parametrize("noise", [0, 1e-6])
    def test_silence_does_not_matter(self, babble, cochlea, noise):
        x = np.trim_zeros(babble())
        quiet = np.random.default_rng(0).normal(0, noise, 50007)
        self.check(
            prominence(np.r_[quiet, x, quiet], 16000, cochlea=cochlea),
            prominence(x, 16000, cochlea=cochlea),
            len(quiet) / 16000,
        )

    def test_silence_has_no_events(self, babble, cochlea):
        assert prominence(np.zeros(50000), 16000, cochlea=cochlea).ridges == []
        assert prominence(np.r_[babble(1), np.zeros(160000)], 16000, cochlea=cochlea).times.max() < 1

    def test_8_khz_speech_has_its_syllables(self, babble, cochlea):
        narrow, wide = (prominence(babble(fs=fs), fs, cochlea=cochlea) for fs in (8000, 16000))
        np.testing.assert_allclose(
            narrow.centres[narrow.lifetimes > 0.03], wide.centres[wide.lifetimes > 0.03], atol=0.01
        )

    def test_events_lie_on_the_rhythmogram(self, babble, cochlea):
        x = babble()
        smooth, events = rhythmogram(x, 16000, cochlea=cochlea), prominence(x, 16000, cochlea=cochlea)
        assert smooth.values.shape == (24, 2000)
        ridge = events.ridges[events.scores.argmax()]
        heights = [
            np.interp(t, smooth.times, row) for t, row in zip(ridge.times, smooth.values, strict=False)
        ]
        np.testing.assert_allclose(ridge.heights, heights, rtol=5e-3)
