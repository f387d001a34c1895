"""The rule for outputs, through the commands and the functions behind them."""

import ntpath
import os
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from typer.testing import CliRunner

from cochlearn.cli import app
from cochlearn.corpora import Interval, Tier, read_textgrid, write_textgrid
from cochlearn.pipeline import corpus_events, events, extract_features
from cochlearn.reports import Report, new_figure


@pytest.fixture
def corpus(tmp_path, babble, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "corpus", "aligned":
        (tmp_path / folder).mkdir()
    for n in range(2):
        soundfile.write(f"corpus/{n}.wav", babble(0.8, seed=n), 16000)
        write_textgrid([Tier("words", [Interval(0.1, 0.5, "ʃu")])], f"aligned/{n}.TextGrid")
    for name in "speakers.csv", "summary.csv", "f.skipped.csv":
        (tmp_path / "corpus" / name).write_text("mine")
    (tmp_path / "corpus/tokens.csv").write_text("path\n0.wav\n1.wav\n")
    return tmp_path / "corpus"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "spared"),
    [
        ("prominence corpus -o e.csv --textgrids aligned", "0.TextGrid"),
        ("prominence corpus -o corpus/speakers.csv", "speakers.csv"),
        ("extract corpus -o corpus/speakers.csv", "speakers.csv"),
        ("train corpus/tokens.csv --label absent -o corpus/speakers.csv", "speakers.csv"),
        ("extract corpus/0.wav -o corpus/f.csv", "f.skipped.csv"),
        ("train corpus --label absent -o aligned/0.TextGrid", "0.TextGrid"),
        ("train corpus --label absent -o corpus/0.wav", "0.wav"),
        ("predict absent.model corpus -o corpus/tokens.csv", "tokens.csv"),
        ("check corpus -o corpus/speakers.csv", "speakers.csv"),
        ("synth prefix -o corpus", "tokens.csv"),
        ("synth syntax -o corpus", "tokens.csv"),
        ("reproduce prefix --data absent.csv -o corpus", "speakers.csv"),
        ("reproduce social --data absent.csv -o corpus", "summary.csv"),
        ("reproduce tipping --data absent -o corpus", "summary.csv"),
    ],
)
def test_a_users_file_is_refused_before_any_work(corpus, monkeypatch, line, spared):
    before = contents(corpus.parent)
    monkeypatch.delattr(soundfile, "SoundFile")  # no sound can be read or written
    with pytest.raises(ValueError, match=f"{spared}: this .* not replaced"):
        run(line)
    assert contents(corpus.parent) == before


@pytest.mark.parametrize("line", ["extract corpus -f energy", "prominence corpus", "check corpus/tokens.csv"])
def test_an_output_in_the_source_folder_is_replaced_until_it_is_edited(corpus, line):
    for _ in range(2):
        assert run(f"{line} --jobs 1 -o corpus/out.csv").exit_code == 0
    (corpus / "out.csv").write_text("mine")
    with pytest.raises(ValueError, match="edited"):
        run(f"{line} -o corpus/out.csv")


@pytest.mark.parametrize("source", ["corpus", "corpus/tokens.csv"])
def test_an_extraction_spares_its_source_folder(corpus, source):
    found = extract_features(source, "energy", jobs=1)
    with pytest.raises(ValueError, match=r"speakers\.csv: .* no record"):
        found.write(corpus / "speakers.csv")


def test_a_folder_of_results_below_a_token_table_is_no_source_folder(corpus):
    (output := corpus / "results/f.csv").parent.mkdir()
    output.write_text("old")
    extract_features("corpus/tokens.csv", "energy", output=output, jobs=1)
    assert os.listdir(output.parent) == ["f.csv"]
    assert len(pd.read_csv(output)) == 2


def test_textgrids_go_stale_only_with_their_own_source(corpus, babble):
    soundfile.write("other.wav", babble(0.8), 16000)
    for source in corpus, "other.wav":
        corpus_events(source, textgrids="grids", jobs=1)
    (corpus / "1.wav").unlink()
    corpus_events(corpus, textgrids="grids", jobs=1)
    assert sorted(os.listdir("grids")) == [".cochlearn", "0.TextGrid", "other.TextGrid"]


def test_textgrids_among_the_recordings_can_be_written_again(corpus):
    (corpus / "1.wrd").write_text("1600 8000 shoe")
    corpus_events(corpus, textgrids=corpus, jobs=1)
    before = contents(corpus)
    corpus_events(corpus, textgrids=corpus, jobs=1)
    assert contents(corpus) == before
    assert [tier.name for tier in read_textgrid(corpus / "1.TextGrid")] == ["words", "words score", "events"]


def test_textgrids_are_taken_back_if_the_table_fails(corpus, monkeypatch):
    def full(*_):
        raise OSError("the disk is full")

    before = contents(corpus.parent)
    monkeypatch.setattr(events, "write_table", full)
    with pytest.raises(OSError, match="full"):
        corpus_events(corpus, output="e.csv", textgrids="grids", jobs=1)
    assert contents(corpus.parent) == before


def test_a_report_leaves_no_old_pdf_or_clip(tmp_path):
    report = Report("A", "").figure(new_figure()[0], name="bars")
    report.audio(np.sin(np.arange(800)), 16000, name="clip 1").write(tmp_path, pdf=True)
    assert soundfile.info(tmp_path / "report_audio/clip 1.wav").frames == 800 + 2 * 800
    assert 'src="report_audio/clip%201.wav"' in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "bars.pdf").exists()
    Report("B", "").figure(new_figure()[0], name="bars").write(tmp_path)
    assert sorted(os.listdir(tmp_path)) == [".cochlearn", "bars.png", "bars.svg", "report.html"]


def test_extract_skips_groups_too_small_to_normalise(corpus):
    speakers = ["lone", *["pair"] * 2, *["enough"] * 4, *["short"] * 4]
    starts = np.linspace(0.1, 0.3, len(speakers))
    tokens = pd.DataFrame({"path": "corpus/0.wav", "start": starts, "end": starts + 0.2, "speaker": speakers})
    tokens.loc[10, ["start", "end"]] = 5, 6  # past the end, which leaves three
    found = extract_features(tokens, "spectral", normalise="speaker", jobs=1)
    assert found.tokens["speaker"].tolist() == ["enough"] * 4
    np.testing.assert_allclose(found.features.std(ddof=0), 1)
    assert found.skipped["reason"].str.contains("too few to normalise").sum() == 6


def test_recordings_on_two_windows_drives_get_a_folder_each(monkeypatch):
    monkeypatch.setattr(events, "os", SimpleNamespace(path=ntpath))
    paths = [r"C:\talk\S1\a.wav", r"c:\talk\S2\a.wav", r"D:\more\a.wav", r"\\lab\share\a.wav"]
    wanted = events.requests(pd.DataFrame({"path": paths}))
    expected = [r"C\S1\a", r"c\S2\a", r"D\a", r"lab_share\a"]
    assert list(events._textgrid_names(wanted)) == [f"{name}.TextGrid" for name in expected]


def test_a_summary_can_be_saved_under_a_windows_code_page(cochlearn, tmp_path):
    (tmp_path / "cues.csv").write_text("label,cog\nʃ,4000\ns,7000\n", "utf-8")
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = cochlearn("check", tmp_path / "cues.csv", env=windows, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "ʃ" in done.stdout
