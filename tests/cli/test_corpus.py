import shutil
from pathlib import Path

import pytest

from cochlearn.corpora import read_table
from cochlearn.corpora.selection import parse_channels

AUDIO = Path(__file__).parents[1] / "corpora" / "data" / "audio"


def test_channels():
    assert parse_channels(None) is None
    assert parse_channels(["2"]) == 2
    assert parse_channels(["A=1, B=2", "1"]) == {"A": 1, "B": 2, "*": 1}
    for bad in ("0", "left", "1,2", "A=1,A=2"):
        with pytest.raises(ValueError, match="--channel"):
            parse_channels([bad])


def test_check_prints_and_saves_but_replaces_nothing_else(cochlearn, tmp_path):
    result = cochlearn("check", AUDIO, "--channel", "1", "-o", tmp_path / "problems.csv")
    assert result.returncode == 0 and "21 usable of 23" in result.stdout
    assert str(AUDIO / "truncated.wav") in read_table(tmp_path / "problems.csv")["path"].tolist()
    (own := tmp_path / "own.csv").write_text("word,label\na,b\n")
    shutil.copy(AUDIO / "pcm16.wav", tmp_path)
    assert cochlearn("check", tmp_path, "-o", own).returncode == 1
    assert own.read_text() == "word,label\na,b\n"


def test_align_fails_if_nothing_is_aligned(cochlearn, tmp_path):
    pytest.importorskip("pocketsphinx")
    shutil.copy(AUDIO / "pcm16.wav", tmp_path)
    (tmp_path / "pcm16.lab").write_text("xqzt")
    result = cochlearn("align", tmp_path, "-o", tmp_path / "out")
    assert result.returncode == 1 and "not in the dictionary: 'xqzt'" in result.stderr


def test_extract_accounts_for_every_file_and_token(cochlearn, data, tmp_path):
    corpus = data / "awkward" / "corpus"
    options = ["--tier", "words", "--channel", "A=1,B=2", "-f", "energy"]
    assert cochlearn("extract", corpus, *options, "-o", tmp_path / "f.csv").returncode == 0
    expected = read_table(corpus / "expected.csv", ["start", "end"])
    expected["path"] = [str(corpus / name) for name in expected["audio"]]
    ok, columns = expected["outcome"].str.startswith("ok"), ["path", "speaker", "word", "start", "end"]
    found = read_table(tmp_path / "f.csv", ["start", "end"])
    found["path"] = found["path"].str.normalize("NFC")
    assert sorted(found[columns].to_numpy().tolist()) == sorted(expected[ok][columns].to_numpy().tolist())
    assert sorted(read_table(tmp_path / "f.skipped.csv")["path"]) == sorted(expected[~ok]["path"])
