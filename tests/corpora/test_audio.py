import csv
import shutil
from concurrent.futures import ThreadPoolExecutor
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from cochlearn.corpora import AudioError, FatalAudioError, open_audio, read_audio, sample_span

AUDIO = Path(__file__).parent / "data" / "audio"
ROWS = list(csv.DictReader((AUDIO / "expected.csv").read_text("utf-8").splitlines()))
REFUSED = {"no_samples.wav": "no samples", "streamed_zero.wav": "header claims no samples"}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_each_kind_of_file(row, tmp_path, recwarn):
    path = AUDIO / row["file"]
    if not row["file"].isascii():
        path = shutil.copy(AUDIO / "pcm16.wav", tmp_path / row["file"])
    if row["file"] in REFUSED:
        with pytest.raises(AudioError, match=f"{row['file']}: .*{REFUSED[row['file']]}"):
            read_audio(path)
        return
    for channel, (rms, peak) in enumerate(
        zip(row["rms"].split(";"), row["peak_hz"].split(";"), strict=True), 1
    ):
        x, fs = read_audio(path, channel)
        assert (fs, len(x)) == (int(row["rate"]), int(row["frames"]))
        assert x.std() == pytest.approx(float(rms), abs=1e-3)
        assert np.abs(np.fft.rfft(x, fs)).argmax() == float(peak)
    assert [row["file"] in str(w.message) for w in recwarn] == [True] * ("warn" in row["right_behaviour"])


@pytest.mark.parametrize(
    "name", ["plain.aiff", "SPHERE.WAV", "rf64.wav", "extensible24.wav", "broadcast.wav"]
)
def test_truncation_is_reported_in_any_container(name, put):
    with pytest.warns(UserWarning, match=f"{name}: truncated"):
        read_audio(put(name, (AUDIO / name).read_bytes()[:-500]))


def test_truncated_flac_is_refused(put):
    with pytest.raises(AudioError, match=r"a\.flac: truncated"):
        read_audio(put("a.flac", (AUDIO / "plain.flac").read_bytes()[:-500]))


def test_channels_are_never_mixed(put):
    for name in ("stereo_antiphase.wav", "stereo_two_speakers.wav"):
        with pytest.raises(AudioError, match="channels differ"):
            read_audio(AUDIO / name)
    with pytest.raises(AudioError, match="no channel 3"):
        read_audio(AUDIO / "stereo_antiphase.wav", 3)
    x, _ = read_audio(AUDIO / "pcm16.wav")
    np.testing.assert_array_equal(read_audio(put("twin.wav", np.c_[x, x], subtype="FLOAT"))[0], x)


def test_fatal_faults(put, tmp_path):
    for path in (tmp_path / "missing.wav", put("nan.wav", np.array([0, nan, 0]), subtype="FLOAT")):
        with pytest.raises(FatalAudioError, match=path.name):
            read_audio(path)


def test_limits(put):
    with pytest.raises(AudioError, match="rate of 2 Hz"):
        open_audio(put("slow.wav", np.zeros(10), fs=2))
    flac = bytearray((AUDIO / "plain.flac").read_bytes())
    flac[21] |= 0x0F  # the top bits of the length
    with pytest.raises(AudioError, match="48 hours"):
        open_audio(put("endless.flac", bytes(flac)))
    flac[21:23] = flac[21] & 0xF0, 0x7F  # 37 hours
    with pytest.raises(AudioError, match="truncated"):
        read_audio(put("boastful.flac", bytes(flac)))


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_random_access_from_several_threads(name, put):
    rng = np.random.default_rng(0)
    pcm = rng.integers(-(2**15), 2**15, (600_000, 2), dtype=np.int16)
    spans = [(0, len(pcm)), (5, 5), *np.sort(rng.integers(0, len(pcm), (12, 2))).tolist()]
    with open_audio(put(name, pcm), 2) as recording, ThreadPoolExecutor(4) as pool:
        for (first, last), x in zip(spans, pool.map(lambda span: recording.read(*span), spans), strict=True):
            np.testing.assert_array_equal(x, pcm[first:last, 1] / 2**15)


def test_sample_span():
    assert sample_span(nan, nan, 8000, 100) == (0, 100)
    assert sample_span(0.29, 0.57, 100, 100) == (29, 57)  # 0.29 * 100 is just under 29
    assert sample_span(-0.002, 1.002, 1000, 1000) == (0, 1000)
    for start, end in [(0, 1.003), (-0.003, 1), (0.5, 0.5), (0.6, 0.5), (1, 1.001), (2, nan), (0, inf)]:
        with pytest.raises(ValueError, match="the token"):
            sample_span(start, end, 1000, 1000)
