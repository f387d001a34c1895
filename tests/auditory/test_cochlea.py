import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cochlearn.auditory import Cochlea, Sound, cochleagram, gammatone, meddis, prominence, rhythmogram
from cochlearn.auditory.level import survey
from cochlearn.auditory.sound import Clip


@pytest.mark.parametrize(
    "options",
    [{"n_channels": n} for n in (1, 7, 33, 64)] + [{"fibre": "medium"}, {"low": 20}, {"frame_rate": 1000}],
    ids=str,
)
def test_fused_path_matches_the_float64_chain(babble, options):
    x = np.concatenate([babble(1), np.zeros(8000), babble(1, seed=1)])
    found = cochleagram(x, 16000, **options)
    exact = meddis(gammatone(x * found.gain, 16000, found.centres), 16000, options.get("fibre", "high"))
    exact = exact.reshape(*found.rate.shape, -1).mean(2)
    assert (np.abs(found.rate - exact).max(1) / exact.max(1)).max() < 1e-3
    assert found.rate.min() > 0


def test_summed_response_and_band_power_match_the_float64_chain(babble):
    x, ear = babble(1), Cochlea(n_channels=20)
    found = ear.listen(Sound.of(x, 16000), 0, len(x), power=True, summed=True)
    bands = gammatone(x * ear.gain, 16000, ear.centres)
    power = (bands**2).reshape(20, -1, 80).mean(2)
    np.testing.assert_allclose(found.power.T, power, atol=1e-3 * power.max())
    summed = np.convolve(meddis(bands, 16000).mean(0) - 64.7677, np.bartlett(33) / 16, "same")[::16]
    np.testing.assert_allclose(found.summed, summed, atol=0.03)


def test_band_power_alone_is_the_same_in_any_pieces(babble):
    sound, ear = Sound.of(babble(1), 16000), Cochlea(n_channels=20)
    whole = Cochlea(n_channels=20).listen(sound, 0, 16000, power=True).power
    pieces = [ear.listen(sound, *span, rate=False, power=True).power for span in ((0, 4080), (4080, 16000))]
    np.testing.assert_array_equal(np.vstack(pieces), whole)


def test_efferent_gains_scale_what_the_hair_cells_get(babble):
    x, ear = babble(1), Cochlea(n_channels=20)
    gains = np.random.default_rng(0).uniform(0.02, 1, (200, 20)).astype(np.float32)
    found = ear.listen(Sound.of(x, 16000), 0, len(x), efferent=gains).rate.T
    bands = gammatone(x * ear.gain, 16000, ear.centres) * gains.T.repeat(80, axis=1)
    exact = meddis(bands, 16000).reshape(20, -1, 80).mean(2)
    assert (np.abs(found - exact).max(1) / exact.max(1)).max() < 1e-3


def test_the_plainest_processor_hears_the_same(babble, tmp_path):
    """It has 8 lanes and few registers, as AVX2 and NEON do, and on x86 it fuses no operations."""
    x, file = babble(1), tmp_path / "x.npy"
    np.save(file, x)
    code = (
        "import sys, numpy; from cochlearn.auditory import Cochlea;"
        "numpy.save(sys.argv[1], Cochlea(n_channels=20).process(numpy.load(sys.argv[1])))"
    )
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", code, file], env=plain, check=True)
    expected = Cochlea(n_channels=20).process(x)
    np.testing.assert_allclose(np.load(file), expected, atol=1e-4 * expected.max())


@given(cuts=st.lists(st.integers(0, 8000), max_size=8), fs=st.sampled_from([8000, 16000, 44100]))
def test_any_blocks_give_the_same_result(cuts, fs):
    x = np.random.default_rng(0).normal(0, 0.05, 8000)
    ear = Cochlea(fs, 10)
    parts = [ear.process(block) for block in np.split(x, sorted(cuts))] + [ear.process([], last=True)]
    np.testing.assert_array_equal(np.hstack(parts), Cochlea(fs, 10).process(x, last=True))


def test_streaming_equals_the_function_at_its_gain(babble):
    x = babble(11)
    whole = cochleagram(x, 16000)
    np.testing.assert_array_equal(Cochlea(gain=whole.gain).process(x, last=True), whole.rate)


def test_level_is_that_of_the_active_sound():
    tone = 0.1 * np.sqrt(2) * np.sin(np.arange(48000))
    hum = np.random.default_rng(0).normal(0, 1e-3, 480000)
    for x in tone, np.r_[np.zeros(99999), tone], np.r_[tone, hum], tone + 0.05:
        assert survey(Sound.of(x, 16000)).rms == pytest.approx(0.1, rel=0.01)
    assert cochleagram(tone, 16000, level=70).gain == pytest.approx(1000, rel=0.01)


def test_calibration_keeps_the_true_level(babble):
    for x in babble(1), babble(1) / 10:
        expected = Cochlea(gain=10 ** ((110 - 30) / 20)).process(x)
        np.testing.assert_allclose(cochleagram(x, 16000, calibration=110).rate, expected, rtol=1e-6)


@pytest.mark.parametrize("fs", [16000, 44100])
def test_a_streamed_recording_reads_as_a_held_one(fs):
    x = np.random.default_rng(0).normal(0, 0.1, 3 * fs).astype(np.float32)
    held = Sound.of(x, fs)
    streamed = Sound(Clip(x, fs), held.samples)
    for span in (-500, 700), (12345, 23456), (47000, 49000), (60000, 60010):
        np.testing.assert_allclose(
            streamed.read(*span), held.read(*span), atol=1e-3 if span[1] > 48000 else 1e-5
        )


@pytest.mark.parametrize("function", [cochleagram, rhythmogram, prominence])
@pytest.mark.parametrize(("bad", "fs"), [(np.nan, 16000), (np.inf, 44100)])
def test_a_non_finite_sample_is_refused(function, bad, fs):
    with pytest.raises(ValueError, match="non-finite"):
        function(np.r_[np.ones(900), bad], fs)


@pytest.mark.parametrize("function", [cochleagram, rhythmogram, prominence])
def test_results_draw_themselves(babble, function):
    assert function(babble(1), 16000)._repr_png_().startswith(b"\x89PNG")
