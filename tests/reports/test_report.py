import base64
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn.reports import Report, confusion_matrix, versions

TONE = 0.001 * np.sin(np.arange(8000))


def test_a_browser_shows_hostile_labels_as_text_and_needs_no_network(hostile, tmp_path, browser_tab):
    page = Report(hostile[0], hostile[1], notice=hostile[1]).table(
        pd.DataFrame({hostile[0]: hostile}), hostile[1]
    )
    page.figure(confusion_matrix(hostile, hostile), '"><script>alert(1)</script>').bullets(hostile)
    for label in hostile:
        page.heading(label).paragraph(label).audio(TONE, 16000, label)
    (tmp_path / "report.html").write_text(page.html(), encoding="utf-8")

    tab = browser_tab(tmp_path / "report.html")
    assert tab.title() == hostile[0]
    for selector in ("td", "h2", "main > p", "li", "nav a", ".audio figcaption"):
        assert tab.locator(selector).all_text_contents() == hostile
    assert tab.locator("script").count() == 0
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    seconds = tab.locator("audio").first.evaluate(
        "a => a.duration || new Promise(done => a.onloadedmetadata = () => done(a.duration))"
    )
    assert seconds == pytest.approx(0.6)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_quiet_clip_is_audible_and_the_input_is_unchanged():
    samples = TONE.copy()
    encoded = re.search(r'audio/wav;base64,([^"]+)', Report("", "").audio(samples, 8000).html())[1]
    sound, fs = soundfile.read(io.BytesIO(base64.b64decode(encoded)))
    assert fs == 8000
    np.testing.assert_allclose(sound[500:-500], 700 * TONE[100:-100], atol=1e-4)
    assert (samples == TONE).all()


def test_a_long_table_says_how_much_is_left_out():
    html = Report("", "").table(pd.DataFrame({"a": range(5000)}), max_rows=20).html()
    assert html.count("<td") == 20
    assert "The first 20 of 5,000 rows" in html


def test_an_undecodable_file_name_can_be_written():
    assert b"caf .wav" in Report("caf\udce9.wav", "").html().encode()


def full_report(**options):
    scores = pd.DataFrame({"auc": [0.91249]})
    skipped = pd.DataFrame({"path": ["/home/ann/a.wav"], "reason": ["/home/ann/a.wav: silent"]})
    report = Report("Title", "Lead.", **options).data("summary", scores.assign(fold=1))
    report.table(scores, name="summary").table(scores, name="paper", published=True)
    report.figure(confusion_matrix(["a", "b"], ["a", "a"]), name="confusion")
    return report.skipped(skipped).settings({"seed": 3})


def test_named_parts_become_files(tmp_path):
    full_report().write(tmp_path)
    tables = {f"{name}.{kind}" for name in ("summary", "paper") for kind in ("csv", "md", "tex")}
    others = {"report.html", "skipped.csv", "settings.json", "confusion.png", "confusion.svg"}
    assert {file.name for file in tmp_path.iterdir()} == tables | others | {".cochlearn"}
    assert pd.read_csv(tmp_path / "summary.csv").to_dict("list") == {"auc": [0.91249], "fold": [1]}
    assert json.loads((tmp_path / "settings.json").read_text()) == {"seed": 3, "versions": versions()}
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "a.wav: silent" in page and "/home/ann" not in page
    assert not any(b"ynthetic" in file.read_bytes() for file in tmp_path.iterdir())


def test_synthetic_results_are_marked_wherever_they_show(tmp_path):
    full_report(synthetic=True, notice="Few speakers.").write(tmp_path, pdf=True)
    marked = {file.name for file in tmp_path.iterdir() if b"synthetic" in file.read_bytes().lower()}
    assert marked == {"report.html", "summary.csv", "summary.md", "summary.tex", "confusion.svg"}
    assert (tmp_path / "confusion.pdf").exists()


def test_a_report_never_replaces_an_input(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(ValueError, match="this is an input"):
        full_report().write(tmp_path, [tmp_path / "summary.csv"])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
