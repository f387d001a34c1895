import subprocess
import sys

import numpy as np
import pandas as pd
import parselmouth
import pytest
import soundfile
from parselmouth.praat import call

from cochlearn.auditory import prominence
from cochlearn.corpora import Interval, Tier, read_audio, read_textgrid, write_textgrid
from cochlearn.pipeline import corpus_events, plot_recording

WORDS = [Interval(0.05, 0.9, '=sum("a")'), Interval(0.9, 1.0, "sil"), Interval(1.0, 1.9, "déçu $x^")]


@pytest.fixture
def corpus(tmp_path, babble):
    for n, speaker in enumerate(["01", "1"]):
        (folder := tmp_path / "corpus" / speaker).mkdir(parents=True)
        soundfile.write(folder / "take.wav", babble(fs=22050, seed=n), 22050)
        write_textgrid([Tier("words", WORDS, end=2), Tier("events", [], end=2)], folder / "take.TextGrid")
    return tmp_path / "corpus"


def test_extract_writes_tokens_features_and_skips(cochlearn, corpus, tmp_path):
    (corpus / "1/take.TextGrid").unlink()
    done = cochlearn("extract", corpus, "--tier", "words", "-f", "energy+sketch", "-o", tmp_path / "f.csv")
    assert (done.returncode, done.stdout) == (0, "")
    assert "Skipped 1" in done.stderr
    table = pd.read_csv(tmp_path / "f.csv", dtype={"speaker": str})
    assert table[["speaker", "start"]].to_numpy().tolist() == [["01", 0.05], ["01", 1.0]]
    assert table.filter(regex=r"^(energy|sketch)\.").shape == (2, 50)
    assert "no annotation" in pd.read_csv(tmp_path / "f.skipped.csv")["reason"].item()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("01/take.wav\ngone.wav", ["-o", "out.csv"], "gone.wav: No such file"),
        ("01/take.wav", ["-o", "out.csv", "-f", "loudness"], "unknown feature set 'loudness'"),
        ("01/take.wav", ["-o", "tokens.csv"], "tokens.csv: this is an input"),
    ],
)
def test_an_error_is_one_line_and_leaves_nothing(cochlearn, corpus, rows, options, message):
    (corpus / "tokens.csv").write_text(f"path\n{rows}\n")
    done = cochlearn("extract", "tokens.csv", *options, cwd=corpus)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert message in done.stderr
    assert sorted(file.name for file in corpus.iterdir()) == ["01", "1", "tokens.csv"]
    assert (corpus / "tokens.csv").read_text() == f"path\n{rows}\n"


def test_prominence_writes_events_and_textgrids(cochlearn, corpus, tmp_path):
    done = cochlearn("prominence", corpus, "-o", tmp_path / "e.csv", "--textgrids", tmp_path / "grids")
    assert done.returncode == 0, done.stderr
    events = prominence(*read_audio(corpus / "1/take.wav"))
    table = pd.read_csv(tmp_path / "e.csv", dtype={"speaker": str}).query("speaker == '1'")
    np.testing.assert_allclose(table[["time", "score"]], np.c_[events.times, events.scores], atol=1e-6)
    np.testing.assert_array_equal(table["parent"].fillna(0), events.parents + 1)
    path = tmp_path / "grids/1/take.TextGrid"
    assert read_textgrid(path)[:2] == read_textgrid(corpus / "1/take.TextGrid")
    grid = parselmouth.read(str(path))
    assert [call(grid, "Get tier name", n) for n in (3, 4)] == ["words score", "events_2"]
    assert call(grid, "Get number of points", 4) == len(events)
    last = events.scores[events.centres > 1].sum()
    assert call(grid, "Get label of interval", 3, 4) == f"{last:.1f}"


def test_a_users_textgrids_are_never_replaced(corpus):
    before = (corpus / "1/take.TextGrid").read_bytes()
    with pytest.raises(ValueError, match="this is an input"):
        corpus_events(corpus, textgrids=corpus)
    assert (corpus / "1/take.TextGrid").read_bytes() == before


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_plot_formats(corpus, tmp_path, suffix, magic):
    figure = plot_recording(corpus / "1/take.wav", start=0.5, end=1.5, output=tmp_path / f"a.{suffix}")
    assert {axes.get_xlim() for axes in figure.axes} == {(0.5, 1.5)}
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(magic)


def test_plot_shows_labels_as_text(cochlearn, corpus, tmp_path):
    assert cochlearn("plot", corpus / "1/take.wav", "-o", tmp_path / "a.svg").returncode == 0
    drawn = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert all(text in drawn for text in ("déçu $x^", "Rhythmogram without the cochlea", "Cochleagram"))


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], ["numpy", "pandas", "numba", "sklearn", "matplotlib"]),
        (["extract", "corpus", "-o", "f.csv"], ["sklearn", "scipy.signal", "matplotlib", "librosa"]),
    ],
)
def test_commands_import_only_what_they_use(corpus, arguments, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "cochlearn.cli", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=corpus.parent, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint(heavy)
