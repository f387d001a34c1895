import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn.auditory.ears import meddis
from cochlearn.corpora import read_table, recordings
from cochlearn.features import AuditoryFeatures, FeatureSettings, find_set
from cochlearn.features.recording import Measurer
from cochlearn.pipeline import extract_features, normalise_by
from cochlearn.runtime import cache


@pytest.fixture
def folder(tmp_path, babble, monkeypatch):
    monkeypatch.setenv("COCHLEARN_CACHE", str(tmp_path / "cache"))
    for n in range(6):
        (speaker := tmp_path / "corpus" / f"s{n % 2}").mkdir(parents=True, exist_ok=True)
        soundfile.write(speaker / f"{n}.wav", babble(1, seed=n), 16000)
    return tmp_path / "corpus"


@pytest.fixture
def opened(monkeypatch):
    """The files that are measured, and with which sets."""
    calls, measure = [], Measurer.__call__

    def spy(self, recording, times, names):
        calls.append((os.path.basename(recording.path), *names))
        return measure(self, recording, times, names)

    monkeypatch.setattr(Measurer, "__call__", spy)
    return calls


def test_rows_keep_their_order_and_unusable_ones_are_listed(folder):
    (folder / "bad.wav").write_bytes(b"not audio")
    paths = [str(folder / name) for name in ("s1/1.wav", "s0/0.wav", "bad.wav", "s1/1.wav", "s1/1.wav")]
    tokens = pd.DataFrame({"path": paths, "start": 0.1, "end": [0.5, 0.6, 0.3, 9, 0.2]}, index=list("edcba"))
    for _ in "fresh", "cached":
        found = extract_features(tokens)
        assert list(found.features.index) == list(found.tokens.index) == list("eda")
        np.testing.assert_array_equal(found.features, AuditoryFeatures().transform(tokens.loc[list("eda")]))
        unreadable, outside = found.skipped["reason"]
        assert "cannot be read" in unreadable
        assert "only 1 s long" in outside


def test_the_cochlea_runs_once_for_all_tokens_and_sets(folder, monkeypatch):
    ears, cochlea = [], meddis.Cochlea
    monkeypatch.setattr(meddis, "Cochlea", lambda *a, **k: ears.append(1) or cochlea(*a, **k))
    tokens = pd.DataFrame({"path": str(folder / "s0/0.wav"), "start": [0.1, 0.3, 0.5], "end": 0.9})
    together = extract_features(tokens, ["auditory+sketch", "prominence", "cochlear"], cache=False)
    assert len(ears) == 1
    alone = extract_features(tokens, "sketch", cache=False).features
    pd.testing.assert_frame_equal(together.features[alone.columns], alone, check_exact=True)


def test_any_number_of_workers_gives_the_same_table(folder, monkeypatch):
    monkeypatch.setattr(recordings, "_OPENING", 3e6)
    one, three = (extract_features(folder, "auditory+energy", jobs=n, cache=False) for n in (1, 3))
    pd.testing.assert_frame_equal(one.features, three.features, check_exact=True)


def test_a_rerun_does_only_what_is_left(folder, opened):
    first = extract_features(folder, "energy", jobs=1)
    opened.clear()
    pd.testing.assert_frame_equal(extract_features(folder, "energy", jobs=1).features, first.features)
    assert opened == []
    shutil.copy(folder / "s0/0.wav", folder / "s0/new.wav")
    extract_features(folder, "energy+pitch", jobs=1)
    assert [call for call in opened if call[1:] != ("pitch",)] == [("new.wav", "energy", "pitch")]


def test_nothing_stale_is_served(folder, opened, monkeypatch):
    path = folder / "s0/0.wav"
    before, status = extract_features(path, "energy").features, path.stat()
    soundfile.write(path, soundfile.read(path)[0][::-1], 16000)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # the same size and date
    assert not np.allclose(extract_features(path, "energy").features, before)
    extract_features(path, "energy", FeatureSettings(level=60))
    extract_features(path, replace(find_set("energy"), version=2))
    assert len(opened) == 4
    sketch = find_set("sketch")
    for ear in sketch.ear, sketch.ear, replace(sketch.ear, version=2):
        extract_features(path, sketch.on(ear))
    assert len(opened) == 6


def test_what_has_no_version_is_never_cached(folder, opened):
    sketch = find_set("sketch")
    for unversioned in 2 * [replace(sketch, version=None), sketch.on(replace(sketch.ear, version=None))]:
        extract_features(folder / "s0/0.wav", unversioned)
    assert len(opened) == 4


def test_the_cache_keeps_to_its_limit_and_drops_the_oldest(tmp_path, monkeypatch):
    monkeypatch.setenv("COCHLEARN_CACHE", str(tmp_path))
    monkeypatch.setenv("COCHLEARN_CACHE_MB", "0.2")
    store, keys = cache.Cache(True), [bytes([n]) for n in range(40)]
    for key in keys:
        store.put({key: key * 20_000})
    assert store.path.stat().st_size <= 200_000
    kept = store.get(keys)
    assert len(kept) > 5
    assert kept == {key: key * 20_000 for key in keys[-len(kept) :]}


def test_a_damaged_cache_is_gone_around(folder):
    expected = extract_features(folder, "energy").features
    cache.Cache(True).path.write_bytes(b"damaged" * 999)
    with pytest.warns(UserWarning, match="without the cache"):
        pd.testing.assert_frame_equal(extract_features(folder, "energy").features, expected)


def test_a_fatal_file_loses_no_finished_work(folder, opened, tmp_path):
    soundfile.write(folder / "s1/nan.wav", np.r_[np.zeros(900), np.nan], 16000, subtype="FLOAT")
    with pytest.raises(ValueError, match=r"nan\.wav: .*not finite"):
        extract_features(folder, "energy", output=tmp_path / "out.csv", jobs=1)
    assert not list(tmp_path.glob("out*"))
    opened.clear()
    extract_features(folder, "energy", output=tmp_path / "out.csv", keep_going=True, jobs=1)
    assert opened == []  # the others come from the cache, and that one fails as it is read
    assert (len(read_table(tmp_path / "out.csv")), len(read_table(tmp_path / "out.skipped.csv"))) == (6, 1)


def test_a_truncated_file_is_reported_on_every_run(folder):
    path = folder / "s0/0.wav"
    path.write_bytes(path.read_bytes()[:20000])
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"0\.wav: truncated"):
            extract_features(folder, "energy")


def test_normalising_is_within_each_group():
    found = normalise_by(pd.DataFrame({"a": [1, 3, 10, 30], "b": [0.1, 0.1, 5, 7]}), list("xxyy"))
    np.testing.assert_allclose(found, [[-1, 0], [1, 0], [-1, -1], [1, 1]])
