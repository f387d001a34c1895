import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal

from cochlearn.benchmarks.studies.options import Columns, Setup
from cochlearn.benchmarks.studies.social import study as social
from cochlearn.benchmarks.studies.syntax import data as durations
from cochlearn.benchmarks.studies.syntax import study as syntax
from cochlearn.corpora import Interval, Selection, Tier, synthetic_syntax, write_textgrid
from cochlearn.corpora.columns import is_synthetic
from cochlearn.evaluation.talkers import TalkerFolds
from cochlearn.runtime.options import Run


def read_durations(source, **selection):
    return durations.read_durations(Setup(source), Selection(**selection), Columns())[0]


def record(path, samples, **tiers):
    """A recording with a TextGrid, whose tiers are given as (label, seconds) pairs."""
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, 16000)
    made = []
    for name, parts in tiers.items():
        edges = np.cumsum([0, *(seconds for _, seconds in parts)]).round(4).tolist()
        made.append(Tier(name, [Interval(*edges[i : i + 2], label) for i, (label, _) in enumerate(parts)]))
    write_textgrid(made, path.with_suffix(".TextGrid"))


def test_the_synthetic_set_has_the_thesis_design(tmp_path):
    table = pd.read_csv(synthetic_syntax.write(tmp_path, seed=3))
    assert table[["speaker", "pair", "vowel", "label"]].nunique().tolist() == [8, 28, 7, 2]
    assert len(table) == 448 and "synthetic" in table
    np.testing.assert_array_equal(table.vowel_ms, synthetic_syntax.tokens(3).vowel_ms)
    assert not table.vowel_ms.equals(synthetic_syntax.tokens(4).vowel_ms)
    assert is_synthetic(read_durations(tmp_path).tokens)


def test_syntax_study(tmp_path):
    assert "synthetic" in syntax.run(tmp_path, jobs=1)
    summary = pd.read_csv(tmp_path / "summary.csv", index_col="model")
    assert (summary.accuracy[1:] > summary.accuracy["raw"] + 0.08).all()
    changes, offsets = pd.read_csv(tmp_path / "changes.csv"), pd.read_csv(tmp_path / "offsets.csv")
    assert changes["p.compensated"].mean() == pytest.approx(summary.mean_posterior["compensated"])
    assert len(offsets) == 56 and offsets.centring.between(offsets.lower, offsets.upper).all()
    assert len(list(tmp_path.glob("figure*.png"))) == 5
    assert "The data is synthetic" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_users_table_in_any_unit(tmp_path):
    table = synthetic_syntax.tokens().drop(columns="synthetic")
    expected = np.log(table.vowel_ms / 1000)
    table = table.rename(columns={"speaker": "Talker", "label": "Voice"})
    for values in (table.pop("vowel_ms"), np.exp(expected), expected):
        table.assign(Duration=values.where(table.index > 0)).to_csv(tmp_path / "t.csv", sep=";", index=False)
        found = read_durations(tmp_path / "t.csv")
        np.testing.assert_allclose(found.tokens.log_duration, expected[1:])
        assert found.skipped.reason.tolist() == ["no positive duration"] and not is_synthetic(found.tokens)
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match=r"t\.csv: the study needs a column called one of duration"):
        read_durations(tmp_path / "t.csv")


def test_stem_vowels_come_from_textgrids(tmp_path, tmp_path_factory):
    silence = np.zeros(16000)
    for speaker in "ab":
        for verb, after, vowel in [("Attacking", "him", 0.1), ("attacked", "by", 0.15), ("here", "now", 0.1)]:
            words = [("was", 0.2), (verb, 0.5), (after, 0.2)]
            phones = [
                ("AH1", 0.2),
                ("AH0", 0.05),
                ("T", 0.05),
                ("AE1", vowel),
                ("K", 0.4 - vowel),
                ("AY1", 0.2),
            ]
            record(tmp_path / speaker / f"{verb}.wav", silence, words=words, phones=phones)
    found = read_durations(tmp_path)
    found.tokens["seconds"] = np.exp(found.tokens.pop("log_duration")).round(3)
    expected = [[speaker, "AE", *rest] for speaker in "ab" for rest in (["active", 0.1], ["passive", 0.15])]
    assert sorted(found.tokens.to_numpy().tolist()) == expected
    assert found.skipped.reason.tolist() == ["no active or passive"] * 2

    apart = tmp_path_factory.mktemp("annotations")
    for grid in tmp_path.glob("*/*.TextGrid"):
        (apart / grid.parent.name).mkdir(exist_ok=True)
        grid.rename(apart / grid.parent.name / grid.name)
    (apart / "rates.csv").write_text("speaker,context\na,fast\nb,slow\n")
    found = read_durations(tmp_path, annotations=apart, join=apart / "rates.csv")
    assert sorted(found.tokens.context) == ["fast", "fast", "slow", "slow"] and len(found.skipped) == 2


def test_only_verbs_with_a_known_stressed_vowel_are_taken(tmp_path):
    sentences = {  # the vowels, and the one that is measured
        "established by": ("IH0 AE1 IH0", "AE"),
        "destroying it": ("ɪ ˈɔɪ ɪ", "ɔɪ"),
        "kicking it": ("IH IH", "IH"),
        "hit by": ("IH", "IH"),
        "wugging it": ("AH1 IH0", "AH"),
        "wugged by": ("AH1", "AH"),
        "boring the": ("AO1 IH0", "AO"),
        "attacked by": ("AH AE", "stressed vowel"),
        "remaking it": ("IY1 EY1 IH0", "stressed vowel"),
        "interesting to": ("IH1 AH0 IH0", "adjective"),
        **dict.fromkeys(["nothing to", "something to", "morning in", "evening in"], ("AH1 IH0", "as a verb")),
        **dict.fromkeys(["red by", "close by", "being chased", "during the"], ("EH1", "as a verb")),
    }
    for text, (vowels, _) in sentences.items():
        words = [(word, 0.3) for word in ["was", *text.split()]]
        phones = [("Z", 0.3), *((vowel, 0.1) for vowel in vowels.split())]
        record(tmp_path / "a" / f"{text}.wav", np.zeros(16000), words=words, phones=phones)
    found = durations.stem_vowels(tmp_path, None)
    measured, skipped = found.tokens.set_index("path").vowel, found.skipped.set_index("path").reason
    assert (len(measured), len(skipped)) == (7, 11)
    for text, (_, expected) in sentences.items():
        path = str(tmp_path / "a" / f"{text}.wav")
        assert measured[path] == expected if path in measured else expected in skipped[path]


def test_social_study(tmp_path):
    assert "4075 to 5065 Hz" in social.run(tmp_path)
    assert pd.read_csv(tmp_path / "pooled.csv").boundary_hz[0] == pytest.approx(5292.73, abs=0.005)
    assert len(list(tmp_path.glob("figure*.pdf"))) == 4
    assert "LibriSpeech" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_social_study_from_recordings(tmp_path):
    rng, corpus = np.random.default_rng(0), tmp_path / "corpus"
    corpus.mkdir()
    genders = {"a": "F", "b": "f", "c": "<m>", "d": "<m>"}
    for speaker, gender in genders.items():
        centres = np.tile([5000, 3500], 4) + 900 * (gender != "<m>") + rng.normal(0, 100, 8)
        bands = [signal.butter(4, [hz - 300, hz + 300], "bandpass", fs=16000, output="sos") for hz in centres]
        samples = np.concatenate([signal.sosfilt(band, rng.normal(0, 0.1, 1600)) for band in bands])
        record(corpus / speaker / "x.wav", samples, phones=[("S", 0.1), ("SH", 0.1)] * 4)
    with pytest.raises(ValueError, match=r"add speakers\.csv"):
        social.run(tmp_path / "out", data=corpus)
    pd.Series(genders, name="gender").to_csv(corpus / "speakers.csv", index_label="speaker")
    assert "100.0% when inferring" in social.run(tmp_path / "out", data=corpus, jobs=1)
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out/categories.csv").mean_hz, [5000, 3500, 5900, 4400], atol=150
    )
    assert "<m>" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    (corpus / "speakers.csv").rename(tmp_path / "people.csv")
    assert "100.0% when inferring" in social.run(tmp_path / "out", data=corpus, join=tmp_path / "people.csv")


def test_inferring_gender_is_as_good_as_being_told(data):
    tokens = social.read_sibilants(
        data / "cues/librispeech_sibilants.csv", Selection(), Columns(), Run()
    ).tokens
    told, inferred, even, wrong = social.held_out_accuracy(tokens).balanced_accuracy
    np.testing.assert_allclose([told, even, wrong], [0.909, 0.856, 0.701], atol=0.002)
    assert inferred > told - 0.02


@pytest.mark.parametrize(("study", "context"), [("syntax", "v,half"), ("social", "half")])
def test_a_study_is_told_which_columns_to_use(cochlearn, tmp_path, study, context):
    table = synthetic_syntax.tokens().query("speaker <= 'S4' and pair <= 8")
    table = table.rename(columns={"speaker": "who", "label": "kind", "vowel": "v", "vowel_ms": "x"})
    table.assign(half=table.who > "S2", synthetic="no").to_csv(tmp_path / "t.csv", index=False)
    options = ["--label", "kind", "--speaker", "who", "--cues", "x", "--context", context, "--no-pdf"]
    done = cochlearn("reproduce", study, "--data", tmp_path / "t.csv", "-o", tmp_path / "out", *options)
    assert done.returncode == 0, done.stderr
    assert "held" in done.stderr and "synthetic" not in pd.read_csv(tmp_path / "out/summary.csv")
    core = {"report.html", "summary.csv", "summary.md", "summary.tex", "skipped.csv", "settings.json"}
    assert core <= {file.name for file in (tmp_path / "out").iterdir()}
    assert {file.suffix for file in tmp_path.glob("out/figure*")} == {".png", ".svg"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tipping --data . --tier words", "--tier does not apply to the tipping study"),
        ("syntax --no-cache", "--no-cache does not apply"),
        ("social --label phone", "--label is for your own tokens, so it needs --data"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cochlearn, tmp_path, arguments, message):
    done = cochlearn("reproduce", *arguments.split(), "-o", tmp_path / "out")
    assert done.returncode == 1 and message in done.stderr


@pytest.mark.parametrize("count", [3, 97])
def test_talker_folds_deal_shuffled_talkers_in_turn(count):
    talkers = np.tile(np.arange(count), 2)
    expected = np.random.default_rng(5).permutation(count)[talkers] % 40
    splitter = TalkerFolds(random_state=5)
    folds = list(splitter.split(talkers, groups=talkers))
    assert len(folds) == splitter.get_n_splits(groups=talkers) == min(count, 40)
    for fold, (train, test) in enumerate(folds):
        assert (expected[test] == fold).all() and (expected[train] != fold).all()
    with pytest.raises(ValueError, match="groups"):
        next(splitter.split(talkers))
