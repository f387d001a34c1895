import json

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn.benchmarks.explanations import Token, band, false_reports, longer_last_segment
from cochlearn.corpora import Interval, Tier, write_textgrid
from cochlearn.features import FeatureSettings, find_set
from cochlearn.pipeline import explain
from cochlearn.pipeline.explanation.altered import Gate, measure_altered
from cochlearn.pipeline.recipe import DEFAULT_SET
from cochlearn.runtime.options import Run

FS = 16000
QUICK = {"features": "cochlear", "classifiers": "logistic", "folds": 2, "jobs": 1}


def syllable(rng, f0, lengths=(0.1, 0.15)):
    """A synthetic fricative and vowel, with other sound on each side."""
    edges = np.cumsum(FS * np.array([0.2, *lengths])).astype(int)
    n = np.arange(edges[-1] + FS // 5)
    pulses = np.diff(np.floor(n * f0 * rng.uniform(0.95, 1.05) / FS), prepend=0)
    voice = np.convolve(pulses, np.exp(-n[:200] / 25) * np.sin(2 * np.pi * 600 * n[:200] / FS), "same")
    x = np.where((edges[0] <= n) & (n < edges[1]), 0.05 * rng.normal(size=len(n)), voice)
    return Token(x * rng.uniform(0.8, 1.2) + 0.003 * rng.normal(size=len(n)), FS, edges)


def corpus(folder, change, *, clips=False, count=80):
    rng, rows = np.random.default_rng(0), []
    lengths = rng.uniform([0.08, 0.12], [0.12, 0.2], (count // 2, 2))  # the same for both classes
    for n in range(count):
        token = syllable(rng, 100 + 20 * (n // 2 % 4), lengths[n // 2])
        x, _, edges = change(token) if n % 2 else token
        if clips:
            x, edges = x[edges[0] : edges[-1]], edges - edges[0]
        soundfile.write(path := folder / f"{n}.wav", x / 10, FS, "FLOAT")
        a, b, c = edges / FS
        if not clips:
            phones = Tier("phones", [Interval(a, b, "S"), Interval(b, c, "AA1")])
            write_textgrid([phones], path.with_suffix(".TextGrid"))
        rows.append([str(path), a, c, f"s{n // 2 % 4}", "ab"[n % 2]])
    return pd.DataFrame(rows, columns=["path", "start", "end", "speaker", "label"])


@pytest.fixture(scope="module")
def longer(tmp_path_factory):
    tokens = corpus(tmp_path_factory.mktemp("longer"), lambda token: longer_last_segment(token, 0.08))
    return explain(tokens, "label", **QUICK)


def test_a_longer_segment_is_named_with_its_size(longer):
    cues = longer.cues.set_index("cue")
    vowel = cues.loc["segment 2 (vowel) duration"]
    assert vowel["ci_low"] < 80 < vowel["ci_high"] and vowel["survives"]
    assert (vowel["unit"], vowel["second"], vowel["speakers_showing"]) == ("ms", "b", 4)
    assert not cues.loc["segment 1 (S) duration", "survives"]
    assert "F1" in cues.index and "VOT" not in cues.index
    assert longer.finding.startswith("In “b”, compared with “a”, segment 2 (vowel) duration is")


def test_a_gate_does_not_give_the_length_away(longer):
    auc = longer.gating.set_index("heard")["auc"]
    assert abs(auc[:0.7].mean() - 0.5) < 0.08 and auc[:0.7].max() < 0.68
    assert auc[1.0] > 0.9


def test_a_cue_that_several_features_carry_survives_the_loss_of_any_one(longer):
    features = longer.importance.query("kind == 'features'")
    assert features["auc"].min() > 0.8 and "duration" in features["without"].tolist()


@pytest.mark.parametrize("clips", [False, True])
def test_a_raised_band_is_found_where_it_is_and_does_not_spread(tmp_path, clips):
    tokens = corpus(tmp_path, lambda token: band(token, 400, 900, 12, 0.6, 0.9), clips=clips)
    (region,) = explain(tokens, "label", **QUICK).regions.to_dict("records")
    assert region["stronger_in"] == "b" and region["difference_db"] == pytest.approx(11, abs=2)
    assert [region["start"], region["end"]] == pytest.approx([0.6, 0.9], abs=0.051)
    assert [region["low_hz"], region["high_hz"]] == pytest.approx([400, 900], rel=0.2)


def test_the_model_loses_most_without_the_band_and_the_part_that_have_the_cue(tmp_path):
    tokens = corpus(tmp_path, lambda token: band(token, 2400, 3400, 6, 0.8, 0.95), clips=True, count=60)
    losses = explain(tokens, "label", **QUICK).importance.sort_values("auc_lost")
    assert losses.groupby("kind")["without"].last()[["band", "part"]].tolist() == ["2000–4000 Hz", "75–100%"]


def test_louder_recordings_make_no_region_and_no_cue(tmp_path):
    found = explain(corpus(tmp_path, lambda token: token._replace(x=3 * token.x)), "label", **QUICK)
    assert found.regions.empty and found.finding.startswith("No single cue or region")


def test_shuffled_labels_seldom_have_a_finding(longer):
    assert false_reports(longer, None, runs=20)["either"] <= 0.15


@pytest.mark.parametrize("settings", [{}, {"isolated": True}, {"band": 3000}])
def test_nothing_after_a_gate_reaches_the_features(tmp_path, settings):
    x, _, (start, _, end) = syllable(np.random.default_rng(0), 120)
    other = np.concatenate([x[: start + 2400], 5 * np.sin(np.arange(FS) / 9)])
    for name, samples in {"a.wav": x, "b.wav": other}.items():
        soundfile.write(tmp_path / name, samples / 10, FS, "FLOAT")
    paths = [str(tmp_path / name) for name in ("a.wav", "b.wav")]
    tokens = pd.DataFrame({"path": paths, "start": start / FS, "end": [end / FS, end / FS + 0.3]})
    sets = [find_set(name) for name in {DEFAULT_SET, "auditory", "pitch", "sketch"}]
    gates = [Gate(0.15), Gate(0.17)]
    before, after = measure_altered(tokens, sets, FeatureSettings(**settings), gates, Run(jobs=1), "")
    assert np.isfinite(before).all() and np.array_equal(*before)
    assert not np.allclose(*after)


def test_the_report(longer, tmp_path, browser_tab):
    longer.write(tmp_path)
    for name in ("cues", "where", "gating", "importance", "learning"):
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert "Frequency (Hz)" in (tmp_path / "where.svg").read_text()
    assert list(pd.read_csv(tmp_path / "regions.csv"))[:6] == [
        "start",
        "end",
        "low_hz",
        "high_hz",
        "stronger_in",
        "p",
    ]
    assert len(pd.read_csv(tmp_path / "measures.csv")) == 80
    tab = browser_tab(tmp_path / "report.html")
    assert tab.inner_text(".lead") == longer.finding
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def cue_table():
    rng, n = np.random.default_rng(0), np.arange(240)
    table = pd.DataFrame({"speaker": n // 24, "word": n // 3 % 8, "stop": np.array(["b", "d", "p"])[n % 3]})
    table["vot_ms"] = 15 + 50 * (table["stop"] == "p") + rng.normal(0, 8, 240) + table["speaker"]
    table["f0"] = np.where(n % 5, rng.normal(200, 10, 240), np.nan)
    return table


def test_a_table_of_cues_with_several_classes_and_gaps():
    found = explain(
        cue_table(), "stop", cues="vot_ms,f0", normalise="speaker", classifiers="logistic", jobs=1
    )
    survivors = found.cues[found.cues["survives"]]
    assert survivors[["cue", "first", "second"]].to_numpy().tolist() == [
        ["vot_ms", "b", "p"],
        ["vot_ms", "d", "p"],
    ]
    assert survivors["difference"].tolist() == pytest.approx([50, 50], abs=3)
    assert survivors["tokens"].tolist() == [160, 160] and len(found.skipped) == 48
    assert "2 of the 3 pairs" in found.finding
    assert found.regions.empty and found.gating.empty
    lost = found.importance.set_index("without")["auc_lost"]
    assert lost["vot_ms"] > 0.2 > abs(lost["f0"])
    curves = found.learning.groupby("varied", sort=False)["count"]
    assert list(curves.groups) == ["tokens", "speakers", "words"] and curves.is_monotonic_increasing.all()


def test_the_command_spares_the_users_files(tmp_path, cochlearn):
    cue_table().to_csv(tmp_path / "cues.csv", index=False)
    arguments = "explain", tmp_path / "cues.csv", "--label", "stop", "--cues", "vot_ms", "-c", "gaussian"
    refused = cochlearn(*arguments, "-o", tmp_path)
    assert refused.returncode == 1 and "cues.csv" in refused.stderr
    done = cochlearn(*arguments, "--no-pdf", "-o", tmp_path / "out")
    assert done.returncode == 0 and "ms longer" in done.stderr
    assert json.loads((tmp_path / "out" / "settings.json").read_text())["explained"] == ["cues", "gaussian"]
    assert not list((tmp_path / "out").glob("*.pdf"))
