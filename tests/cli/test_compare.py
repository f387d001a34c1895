"""`compare`, `train` and `predict` from the command line, on a small synthetic corpus."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn import pipeline
from cochlearn.corpora import Interval, Tier, write_textgrid
from cochlearn.features import FeatureSettings

LABELS = ["</td><script>alert(1)</script>", r"_ʃ $\nosuch{x^$ & 5%"]
FS = 16000


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Three speakers' noise bursts. In the second class the loud part is the longer one."""
    folder, rng, rows = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0), []
    for speaker in ("<img src=x onerror=alert(1)>", "01", "1"):
        name = f"{len(rows)}.wav"
        sound, phones = 1e-3 * rng.normal(size=8 * FS), []
        for i in range(16):
            start, cut = i / 2, i / 2 + 0.1 + 0.1 * (i % 2) + rng.uniform(0, 0.05)
            sound[int(start * FS) : int(cut * FS)] *= 100
            end = start + 0.3 + rng.uniform(0, 0.02)
            phones += [Interval(start, cut, "a"), Interval(cut, end, "s"), Interval(end, start + 0.5, "")]
            rows.append((name, start, end, speaker, LABELS[i % 2]))
        soundfile.write(folder / name, sound, FS)
        write_textgrid([Tier("parts", phones)], (folder / name).with_suffix(".TextGrid"))
    rows.append(("0.wav", 20, 21, "01", LABELS[0]))  # past the end
    pd.DataFrame(rows, columns=["path", "start", "end", "speaker", "label"]).to_csv(
        folder / "tokens.csv", index=False
    )
    return folder / "tokens.csv"


@pytest.fixture(scope="module")
def compared(cochlearn, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared") / "out"
    options = ["--label", "label", "-f", "energy", "-f", "durations", "--segment-tier", "parts"]
    done = cochlearn("compare", corpus, *options, "-o", folder)
    assert done.returncode == 0, done.stderr
    return folder, done


def test_compare_writes_every_table_and_counts_what_it_skipped(compared):
    folder, done = compared
    summary = pd.read_csv(folder / "summary.csv")
    assert (summary["features"] + summary["classifier"]).tolist() == [
        "energyrvm",
        "energysvm",
        "durationsrvm",
        "durationssvm",
    ]
    assert (summary["auc"] > 0.95).all()
    assert pd.read_csv(folder / "skipped.csv")["start"].tolist() == [20]
    assert pd.read_csv(folder / "speakers.csv")["speaker"].nunique() == 3
    assert len(pd.read_csv(folder / "predictions.csv")) == 4 * 48
    assert set(pd.read_csv(folder / "prototypes.csv")["classifier"]) == {"rvm"}
    assert r"\toprule" in (folder / "summary.tex").read_text()
    assert "| durations | svm" in (folder / "summary.md").read_text()
    assert "Skipped 1;" in done.stderr
    assert not done.stdout


def test_in_a_browser_the_report_is_whole_and_shows_labels_as_text(corpus, browser_tab, tmp_path):
    options = {"features": ["energy", "durations"], "segment_tier": "parts"}
    pipeline.compare(corpus, "label", **options).write(tmp_path, embed_audio=True)
    assert not (tmp_path / "report_audio").exists()
    tab = browser_tab(tmp_path / "report.html")
    assert f"“{LABELS[0]}” from “{LABELS[1]}”" in tab.locator(".lead").inner_text()
    sections = ["Scores", "Differences", "Curves and confusions", "Prototypes", "Skipped tokens", "Methods"]
    assert tab.locator("h2").all_inner_texts() == sections
    assert tab.locator("script, [onerror]").count() == 0
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
    tab.locator("h1").click()  # a browser plays sound only after a gesture
    assert 0.3 < tab.locator("audio").first.evaluate("a => a.play().then(() => a.duration)") < 0.5
    assert str(corpus.parent) not in tab.content()
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_by_default_the_page_holds_no_voice_and_plays_clips_from_beside_it(compared):
    page = (compared[0] / "report.html").read_text(encoding="utf-8")
    assert "data:audio" not in page
    clips = re.findall(r'<audio controls src="([^"]+)"', page)
    assert clips
    assert all(soundfile.info(compared[0] / clip).duration > 0.3 for clip in clips)


def test_the_listeners_hear_durations_from_textgrids(corpus):
    summary = pipeline.compare(
        corpus,
        "label",
        features="durations",
        classifiers=["gaussian", "centred", "compensator"],
        settings=FeatureSettings(segment_tier="parts"),
    ).summary
    assert (summary["accuracy"] > 0.9).all()


def test_predict_measures_new_tokens_as_train_did(cochlearn, corpus, tmp_path):
    options = ["-f", "energy", "-f", "durations", "--isolated", "--segment-tier", "parts", "-c", "gaussian"]
    assert (
        cochlearn("train", corpus, "--label", "label", *options, "-o", "m.model", cwd=tmp_path).returncode
        == 0
    )
    settings = pipeline.load_model(tmp_path / "m.model").recipe.settings
    assert (settings.isolated, settings.n_segments) == (True, 2)
    assert cochlearn("predict", "m.model", corpus, "-o", "p.csv", cwd=tmp_path).returncode == 0
    table = pd.read_csv(tmp_path / "p.csv")
    assert list(table)[-3:] == ["predicted", *(f"p.{label}" for label in LABELS)]
    assert (table["predicted"] == table["label"]).all()
    assert {path.name for path in tmp_path.iterdir()} == {
        ".cochlearn",
        "m.model",
        "m.skipped.csv",
        "p.csv",
        "p.skipped.csv",
    }
    with pytest.raises(ValueError, match="other settings"):
        pipeline.predict(tmp_path / "m.model", pipeline.extract_features(corpus, "energy"))


@pytest.mark.parametrize("fault", ["missing", "non-finite"])
def test_a_bad_recording_gets_one_line_and_leaves_no_output(cochlearn, corpus, tmp_path, fault):
    folder = shutil.copytree(corpus.parent, tmp_path / "corpus")
    (folder / "16.wav").unlink()
    if fault == "non-finite":
        soundfile.write(folder / "16.wav", np.full(8 * FS, np.nan), FS, "FLOAT")
    done = cochlearn(
        "compare", folder / "tokens.csv", "--label", "label", "-f", "energy", "-o", tmp_path / "out"
    )
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "16.wav" in done.stderr
    assert list(tmp_path.iterdir()) == [folder]
    kept = pipeline.compare(folder / "tokens.csv", "label", features="energy", keep_going=True)
    assert len(kept.skipped) == 17
