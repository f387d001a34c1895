"""Classes that were recorded through different equipment are heard alike, or refused."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal

from cochlearn.features.colouring import MEASURES, colouring
from cochlearn.pipeline import compare, train

RUN = {"jobs": 1, "cache": False}
CHANNELS = {
    "plain": lambda x: x,
    "thin": lambda x: signal.sosfilt(signal.butter(4, 250, "high", fs=16000, output="sos"), x),
    "dull": lambda x: signal.lfilter([0.1], [1, -0.9], x),
    "cut": lambda x: signal.resample(signal.resample(x, len(x) * 13 // 16), len(x)),
    "repeated": lambda x: np.repeat(x[::2], 2),
}


def corpus(folder, channel, *, of_the_speech=False, speakers=False):
    """Synthetic bursts in a quiet room. Class b passes the channel, or only its burst does."""
    rows = []
    for seed in range(24):
        rng, label = np.random.default_rng(seed), "ab"[seed % 2]
        through = CHANNELS[channel if label == "b" else "plain"]
        burst, room = np.pad(0.1 * rng.standard_normal(4800), 5600), 3e-4 * rng.standard_normal(16000)
        x = through(burst) + room if of_the_speech else through(burst + room)
        soundfile.write(path := folder / f"{seed}.wav", x, 16000, "FLOAT")
        speaker = f"s{seed % 4 if speakers else seed // 4}"
        rows.append({"path": str(path), "start": 0.35, "end": 0.65, "label": label, "speaker": speaker})
    return pd.DataFrame(rows)


def run(table, **options):
    return compare(table, "label", features="cochlear", classifiers="svm", shuffles=0, **RUN, **options)


@pytest.mark.parametrize(
    ("channel", "cause"), [("thin", "--band-low 250"), ("dull", "pauses"), ("repeated", "upsampled")]
)
def test_classes_from_two_channels_are_refused(tmp_path, channel, cause):
    table = corpus(tmp_path, channel)
    with pytest.raises(ValueError, match=f"'a' and 'b' differ .*{cause}.*--keep-confound"):
        run(table)
    with pytest.raises(ValueError, match=cause):
        train(table, "label", features="cochlear", **RUN)
    assert any("equipment" in note for note in run(table, keep_confound=True).notes)


def test_the_advised_band_is_accepted(tmp_path):
    assert not run(corpus(tmp_path, "thin"), band_low=250).data.notes


@pytest.mark.parametrize("channel", ["thin", "dull"])
def test_a_difference_of_the_speech_alone_is_a_result(tmp_path, channel):
    assert run(corpus(tmp_path, channel, of_the_speech=True)).summary["auc"].item() > 0.95


def test_the_rooms_of_a_few_speakers_are_left_to_the_tests(tmp_path):
    assert not any("equipment" in note for note in run(corpus(tmp_path, "thin", speakers=True)).notes)


def test_a_cut_near_the_top_of_the_ear_is_shared(tmp_path):
    assert 5000 < run(corpus(tmp_path, "cut")).recipe.settings.band < 6500


@pytest.mark.parametrize("pitch", [100, 125, 200, 250])
def test_a_steady_synthetic_voice_is_not_taken_for_upsampled(pitch):
    harmonics = np.arange(1, 7900 // pitch)
    x = np.sin(2 * np.pi * pitch * np.outer(np.arange(6400) / 16000, harmonics)) @ (0.2 / harmonics)
    assert colouring([x.astype(np.float32)], 16000, 0.4)[MEASURES.index("mirrored")] == 0
