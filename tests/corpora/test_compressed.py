import io
import tracemalloc

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import lfilter

from cochlearn.corpora import AudioError, check_corpus, open_audio, read_audio
from cochlearn.corpora.formats import decoders
from cochlearn.features import corpus
from cochlearn.features.recording import Measured
from cochlearn.pipeline import extract_features


def talk(seconds=3.0, fs=16000, seed=0):
    """Coloured noise in syllables. No stretch is like another, so a sample out of place shows."""
    t = np.arange(round(seconds * fs)) / fs
    x = lfilter([1], [1, -1.6, 0.7], np.random.default_rng(seed).normal(size=len(t)))
    return (0.02 * x * np.sin(2 * np.pi * 2 * t + seed) ** 2).astype(np.float32)


def encode(path, x, fs, codec, container=None, video=False, **options):
    rows = np.ascontiguousarray(np.atleast_2d(x.T), np.float32)
    layout = "mono" if len(rows) == 1 else "stereo"
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w", container, options) as file:
        picture = file.add_stream("mpeg4", 10, width=16, height=16) if video else None
        stream = file.add_stream(codec, fs, layout=layout)
        if picture:
            file.mux([*picture.encode(av.VideoFrame(16, 16, "yuv420p")), *picture.encode(None)])
        frame = av.AudioFrame.from_ndarray(rows, "fltp", layout)
        frame.sample_rate, frame.pts = fs, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def assert_any_order(path, whole):
    with open_audio(path) as recording:
        assert recording.frames == len(whole)
        for first, last in np.sort(np.random.default_rng(0).integers(0, len(whole), (20, 2))).tolist():
            np.testing.assert_allclose(recording.read(first, last), whole[first:last], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("a.ogg", "VORBIS"), ("a.ogg", "OPUS"), ("a.mp3", None), ("a.wav", "GSM610"), ("a.wav", "G721_32")],
)
def test_stretches_are_those_of_libsndfiles_whole_decoding(name, subtype, tmp_path, monkeypatch):
    monkeypatch.setattr(decoders, "BLOCK", 5000)
    soundfile.write(path := tmp_path / name, talk(), 16000, subtype)
    with soundfile.SoundFile(path) as file:
        assert_any_order(path, file.read(file.frames))


@pytest.mark.parametrize(
    ("name", "codec", "options", "delay"),
    [
        ("live.webm", "libopus", {"live": "1"}, 0),  # as a browser writes it: no duration and no cues
        ("named.wav", "libopus", {"container": "webm"}, 0),
        ("a.m4a", "aac", {}, 0),
        ("a.3gp", "aac", {}, 0),
        ("film.mp4", "aac", {"video": True}, 0),
        ("a.oga", "flac", {}, 0),
        ("bare.mp3", "libmp3lame", {"write_xing": "0"}, 1105),  # nothing says how long the delay is
    ],
)
def test_other_formats_keep_their_length_and_timing(name, codec, options, delay, tmp_path):
    x = talk(fs=48000)
    found, fs = read_audio(path := encode(tmp_path / name, x, 48000, codec, **options))
    assert fs == 48000
    assert 0 <= len(found) - delay - len(x) < 1152
    assert np.corrcoef(found[delay:][: len(x)], x)[0, 1] > 0.97
    assert_any_order(path, found)
    assert check_corpus(tmp_path).usable == 1


@pytest.mark.parametrize("encoder", [b"GOGO", bytes(36)])
def test_the_delay_of_any_mp3_encoder_is_removed(encoder, tmp_path):
    data = encode(path := tmp_path / "a.mp3", talk(), 16000, "libmp3lame", id3v2_version="0").read_bytes()
    at = data.index(b"Lav")
    path.write_bytes(data[:at] + encoder + data[at + len(encoder) :])
    assert_any_order(path, soundfile.read(path)[0])


def test_a_chained_ogg_is_read_to_its_end(tmp_path):
    links = io.BytesIO(), io.BytesIO()
    for link in links:
        soundfile.write(link, talk(), 16000, format="OGG")
    (path := tmp_path / "a.ogg").write_bytes(b"".join(link.getvalue() for link in links))
    assert len(read_audio(path)[0]) / 16000 == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.webm", "libopus")])
def test_truncation_is_reported(name, codec, tmp_path):
    path = encode(tmp_path / name, talk(), 16000, codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.warns(UserWarning, match="truncated"):
        read_audio(path)


@pytest.mark.parametrize("codec", ["VORBIS", "OPUS"])
def test_an_ogg_that_was_cut_short_is_reported(codec, tmp_path):
    soundfile.write(path := tmp_path / "a.ogg", talk(), 16000, codec)
    whole = path.read_bytes()
    for size in len(whole) - 5, whole.rfind(b"OggS"):
        path.write_bytes(whole[:size])
        with pytest.warns(UserWarning, match="truncated"):
            read_audio(path)


def test_a_damaged_packet_does_not_shift_what_follows(tmp_path):
    path = encode(tmp_path / "a.m4a", talk(), 16000, "aac")
    whole, data = read_audio(path)[0], bytearray(path.read_bytes())
    with av.open(path) as file:
        start, size = [(packet.pos, packet.size) for packet in file.demux()][10]
    data[start : start + size] = bytes(size)
    path.write_bytes(data)
    with pytest.warns(UserWarning, match="damaged"):
        assert np.corrcoef(read_audio(path)[0][20000:], whole[20000:])[0, 1] > 0.99


def test_a_long_file_is_not_held_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(decoders, "_HELD", 10_000)
    soundfile.write(path := tmp_path / "a.mp3", talk(100), 16000)
    tracemalloc.start()
    with open_audio(path) as recording:
        recording.read(1_000_000, 1_001_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < recording.frames  # a quarter of its samples


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8", "list.ffconcat"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile a.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\na.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(name, text, tmp_path):
    soundfile.write(tmp_path / "a.mp3", talk(1), 16000)
    (tmp_path / name).write_text(text)
    with pytest.raises(AudioError, match="cannot be read as audio"):
        read_audio(tmp_path / name)


def test_cached_values_depend_on_pyav_only_where_it_decoded(monkeypatch):
    entries = [corpus._pack(Measured(np.ones((1, 2))), by_ffmpeg) for by_ffmpeg in (False, True)]
    assert all(corpus._unpack(entry, 1) for entry in entries)
    monkeypatch.setattr(corpus, "_version", lambda name: "another")
    assert [corpus._unpack(entry, 1) is None for entry in entries] == [False, True]


def test_unused_files_are_counted(put, tmp_path):
    put("a.wav", talk(1))
    for name in ("a.mp4", "b.xyz", "c.XYZ", "notes", ".hidden"):
        put(name, b"?")
    report = check_corpus(tmp_path)
    assert report.unused == {".xyz": 2, ".mp4": 1, "no extension": 1}
    assert "Not used    4 files: .xyz (2)" in str(report)


@pytest.mark.parametrize("name", ["a.wav", "a.ogg"])
@pytest.mark.parametrize("hiss", [0, 3e-5, 1e-3])
def test_a_dead_channel_gives_way_to_the_live_one(name, hiss, tmp_path):
    x = talk()
    soundfile.write(
        path := tmp_path / name, np.c_[np.random.default_rng(1).normal(0, hiss, len(x)), x], 16000
    )
    with pytest.warns(UserWarning, match="channel 1 is silent, so channel 2 is used"):
        np.testing.assert_array_equal(read_audio(path)[0], read_audio(path, 2)[0])
    assert "channel 2" in check_corpus(path, channel=1).problems["remedy"][0]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wav", "pcm_s16le"), ("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.webm", "libopus")],
)
def test_channels_that_differ_by_dither_and_coding_are_one(name, codec, tmp_path):
    x = np.r_[np.zeros(16000), talk()]
    path = encode(
        tmp_path / name, x[:, None] + np.random.default_rng(0).normal(0, 3e-5, (len(x), 2)), 16000, codec
    )
    np.testing.assert_array_equal(read_audio(path)[0], read_audio(path, 1)[0])


@pytest.mark.parametrize("kind", ["faint", "brief", "late", "bleeding"])
def test_a_second_speaker_is_refused_wherever_one_reads(kind, put):
    a, b = talk(20), talk(20, seed=1)
    late = np.arange(len(a)) > len(a) - 8000
    channels = {
        "faint": (a, 0.01 * b),
        "brief": (a, b * late),
        "late": (a, np.where(late, b, a)),
        "bleeding": (a + 0.6 * b, b + 0.6 * a),
    }
    with open_audio(put("a.wav", np.transpose(channels[kind]))) as recording:  # noqa: SIM117
        with pytest.raises(AudioError, match="channels differ"):
            recording.read(0, 100)


@pytest.mark.parametrize("dither", [0, 1])
def test_a_token_with_no_signal_is_skipped_but_a_closure_is_not(dither, put):
    x = np.r_[talk(1), np.zeros(1600), talk(1), np.zeros(32000)]
    x += dither * np.random.default_rng(0).integers(-1, 2, len(x)) / 2**15
    paths = [str(put("a.wav", x))] * 2 + [str(put("blank.wav", x[-16000:]))]
    tokens = pd.DataFrame({"path": paths, "start": [1.01, 3, 0], "end": [1.09, 3.5, 1]})
    found = extract_features(tokens, "energy", cache=False, jobs=1)
    assert found.tokens["start"].tolist() == [1.01]
    assert found.skipped["reason"].str.contains("no signal").tolist() == [True, True]


def test_a_tag_in_another_encoding_does_not_matter(tmp_path):
    path = encode(tmp_path / "a.mka", talk(), 16000, "flac")
    whole, content = read_audio(path)[0], path.read_bytes()
    assert b"Lavf" in content
    path.write_bytes(content.replace(b"Lavf", "Тест".encode("cp1251")))
    np.testing.assert_array_equal(read_audio(path)[0], whole)
