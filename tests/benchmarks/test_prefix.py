import shutil

import pandas as pd
import pytest

from cochlearn.benchmarks.studies.options import Columns
from cochlearn.benchmarks.studies.prefix import study as prefix
from cochlearn.benchmarks.studies.prefix.corpus import prefix_corpus
from cochlearn.corpora import Selection, load_tokens, synthetic_prefix


def read(folder, name):
    return pd.read_csv(folder / f"{name}.csv", dtype={"label": str, "speaker": str})


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return synthetic_prefix.write(tmp_path_factory.mktemp("corpus"), speakers=3, repetitions=1).parent


@pytest.fixture
def tokens(corpus):
    return load_tokens(corpus / "tokens.csv").drop(columns="synthetic")


@pytest.fixture(scope="module")
def study(cochlearn, tmp_path_factory):
    output = tmp_path_factory.mktemp("study")
    done = cochlearn("reproduce", "prefix", "-o", output)
    assert done.returncode == 0, done.stderr
    return output


def test_the_folds_are_the_papers(study):
    scores = read(study, "scores")
    sizes = scores.groupby("design", sort=False)["tokens"].unique().map(list).to_dict()
    assert sizes == {"per speaker": [40], "pooled": [200], "new words": [200]}
    predictions = read(study, "predictions")
    assert (predictions.groupby(["design", "path"])["fold"].nunique() == 1).all()  # the same for every model
    folds_of_a_word = predictions.groupby(["design", "word"])["fold"].nunique()
    assert folds_of_a_word["new words"].max() == 1 < folds_of_a_word["per speaker"].min()
    assert predictions["path"].str.startswith("S").all()


def test_every_anova_agrees_with_statsmodels(study):
    anova = pytest.importorskip("statsmodels.stats.anova")
    scores = read(study, "scores").query("design == 'per speaker'")
    findings = read(study, "findings").query("design == 'per speaker'")
    assert len(findings) == (read(study, "findings")["method"] == "anova").sum() == 10
    for row in findings.itertuples():
        pair = scores[scores["model"].isin([row.first, row.second])]
        table = anova.AnovaRM(pair, row.metric, "group", ["model"], aggregate_func="mean").fit().anova_table
        assert (row.f, row.df, row.p) == pytest.approx(tuple(table.iloc[0][["F Value", "Den DF", "Pr > F"]]))
        means = pair.groupby("model")[row.metric].mean()
        assert row.difference == pytest.approx(means[row.first] - means[row.second])
        assert row.ci_low <= row.difference <= row.ci_high
        if row.p < 0.05:
            winner = means.idxmax() + " higher" if row.metric == "auc" else means.idxmin() + " sparser"
            assert row.outcome == winner


def test_the_report_says_what_it_rests_on(study):
    html = page(study)
    assert html.index("The corpus is synthetic") < html.index('class="lead"')
    assert "folds share words" in html
    papers = "7.31 34.42 11.94 0.02 12.27 54.49 0.053 0.0018"
    assert all(f">{value}<" in html for value in papers.split())
    assert len(list(study.glob("*.p[nd][gf]"))) == 2 * html.count("<img") == 16
    assert {"figure5.pdf", "cues.pdf", "where.pdf", "gating.pdf"} <= {file.name for file in study.iterdir()}
    assert all("synthetic" in file.read_text(encoding="utf-8") for file in study.glob("*.[mt][de]*"))


def test_a_speaker_with_too_few_tokens_counts_only_in_the_pool(tokens, tmp_path):
    tokens = tokens.drop(tokens.query("speaker == 'S3' and label == 'true'").index[4:])
    tokens.loc[0, "label"], tokens.loc[1, "speaker"] = "unsure", ""
    tokens.rename(columns={"speaker": "Talker"}).to_csv(tmp_path / "mine.csv", index=False)
    summary = prefix.run(tmp_path / "out", data=tmp_path / "mine.csv")
    assert "leaves out 1 of the 3" in summary
    heard = read(tmp_path / "out", "predictions").groupby("design")["speaker"].agg(set)
    assert (heard["per speaker"], heard["pooled"]) == ({"S1", "S2"}, {"S1", "S2", "S3"})
    reasons = read(tmp_path / "out", "skipped")["reason"].tolist()
    assert reasons == ["its class is neither pseudo nor true", "its speaker is blank"]
    assert "is synthetic" in page(tmp_path / "out")  # the recordings are named so


def test_a_bare_table_with_other_class_names_runs_the_pooled_design(tokens, tmp_path):
    tokens["label"] = tokens["label"].map({"true": "<b>$x^$", "pseudo": "_root"})
    tokens[["path", "start", "end", "label"]].to_csv(tmp_path / "mine.csv", index=False)
    assert "No column names the speaker" in prefix.run(tmp_path / "out", data=tmp_path / "mine.csv")
    assert set(read(tmp_path / "out", "summary")["design"]) == {"pooled"}
    assert "&lt;b&gt;$x^$" in page(tmp_path / "out")


def test_a_folder_gives_the_same_tokens_by_table_tier_or_word_list(corpus, tokens, tmp_path):
    def listed(folder, **selection):
        found = prefix_corpus(folder, Selection(**selection), Columns()).tokens
        return sorted(zip(found["speaker"], found["start"], found["end"], found["label"], strict=True))

    bare = shutil.copytree(corpus, tmp_path / "bare", ignore=shutil.ignore_patterns("*.csv"))
    classes = tokens.assign(status=tokens["label"].str.upper())[["word", "status"]].drop_duplicates()
    classes.to_csv(tmp_path / "classes.csv", index=False, sep=";")
    assert len(listed(corpus)) == 120
    assert listed(corpus) == listed(bare) == listed(bare, join=[tmp_path / "classes.csv"], phones=5)


def test_the_class_and_the_speaker_may_be_named(tokens, tmp_path):
    tokens.assign(initial=tokens["word"].str[0], who="me").to_csv(tmp_path / "mine.csv", index=False)
    found = prefix_corpus(tmp_path / "mine.csv", Selection(), Columns(label="initial", speaker="who")).tokens
    assert (set(found["label"]), set(found["speaker"])) == ({"d", "m"}, {"me"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.query("label == 'true'"), "two classes.* only one"),
        (lambda t: t.drop(columns="label"), "label"),
        (lambda t: t.drop(columns="path"), "path"),
        (lambda t: t.groupby("label").head(2), "too few"),
        (lambda t: t.assign(path=t["path"].str.replace("S2_mistook", "gone")), "gone"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(change, message, tokens, tmp_path):
    change(tokens).to_csv(tmp_path / "mine.csv", index=False)
    with pytest.raises(ValueError, match=message) as error:
        prefix.run(tmp_path / "out", data=tmp_path / "mine.csv")
    assert "mine.csv" in str(error.value) or "gone" in str(error.value)
    assert [file.name for file in tmp_path.iterdir()] == ["mine.csv"]


def test_real_speech_has_too_few_tokens_a_speaker(data, tmp_path):
    assert "188 tokens used, 43 skipped" in prefix.run(tmp_path, data=data / "speech/misdis_read")
    assert "speaker-dependent models and its ANOVA over them could not be run" in page(tmp_path)
    assert set(read(tmp_path, "findings")["method"]) <= {"corrected t", "permutation"}
    assert "is synthetic" not in page(tmp_path)
