import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn.reports import Report, confusion_matrix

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
