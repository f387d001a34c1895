"""`compare` on synthetic tables of cues."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.anova import AnovaRM

from cochlearn.classifiers import RVMClassifier
from cochlearn.pipeline import compare

CUES = ["a", "b"]


def cue_table(speakers=5, words=20, effect=2.0, word_effect=0.0, classes=2):
    """Each speaker says each word twice, and the word determines the label."""
    rng = np.random.default_rng(0)
    speaker, word, _ = np.indices((speakers, words, 2)).reshape(3, -1)
    y = word % classes
    x = rng.normal(size=(len(y), 2)) + effect * y[:, None] + word_effect * rng.normal(size=(words, 2))[word]
    table = pd.DataFrame(x, columns=CUES)
    return table.assign(speaker=[f"s{s}" for s in speaker], word=[f"w{w}" for w in word], label=y.astype(str))


def run(table, classifiers="gaussian", **options):
    return compare(table, "label", **{"cues": CUES, "classifiers": classifiers, "shuffles": 0, **options})


def shared(comparison, column):
    values = comparison.data.tokens[column].to_numpy()
    return any(set(values[split.train]) & set(values[split.test]) for split in comparison.trials.splits)


def test_predictions_are_those_of_a_scikit_learn_pipeline_on_the_same_folds():
    table = cue_table(effect=1)
    result = run(table, "rvm", hold_out="speaker")
    folds, expected = result.predictions["fold"], []
    for fold in range(1, 6):
        train, test = table[folds != fold], table[folds == fold]
        model = make_pipeline(StandardScaler(), RVMClassifier(random_state=0))
        model.fit(train[CUES], train["label"], rvmclassifier__groups=train["speaker"])
        p = model.predict_proba(test[CUES])[:, 1]
        assert result.predictions["p.1"][folds == fold].to_numpy() == pytest.approx(p)
        truth = test["label"] == "1"
        scores = metrics.roc_auc_score(truth, p), np.mean(truth == (p > 0.5)), metrics.log_loss(truth, p)
        expected.append([*scores, len(model[-1].relevance_vectors_)])
    names = ["auc", "accuracy", "log_loss", "vectors"]
    assert result.scores[names].to_numpy() == pytest.approx(np.array(expected))
    assert result.summary[names].to_numpy()[0] == pytest.approx(np.mean(expected, axis=0))
    assert result.prototypes["kept"].sum() == result.scores["vectors"].sum()


@pytest.mark.parametrize("classifier", ["rvm", "svm", "centred", "compensator"])
def test_a_test_speakers_labels_do_not_reach_their_predictions(classifier):
    table = cue_table(speakers=3).drop(columns="word")
    theirs = table["speaker"] == "s0"
    changed = table.assign(label=table["label"].mask(table.index < 12, "1"))
    first, second = (run(t, classifier).predictions["p.1"] for t in (table, changed))
    assert first[theirs].tolist() == second[theirs].tolist()
    assert first[~theirs].tolist() != second[~theirs].tolist()


@pytest.mark.parametrize("per", [None, "speaker"])
def test_by_default_a_model_cannot_score_by_recognising_the_word(per):
    table = cue_table(speakers=3, words=40, effect=0, word_effect=100)
    safe = run(table, "svm", per=per, folds=3)
    assert not shared(safe, "word")
    assert shared(safe, "speaker") == bool(per)
    assert safe.summary["p"].item() > 0.05
    assert safe.predictions["a"].tolist() == table["a"].tolist()
    leaky = run(table, "svm", per=per, folds=3, hold_out="none")
    assert leaky.summary["auc"].item() > safe.summary["auc"].item() + 0.1
    assert any("recognising the word" in note for note in leaky.notes)


@pytest.mark.parametrize(
    ("change", "options", "held"),
    [
        (lambda t: t.rename(columns={"speaker": "Talker", "word": "WORD"}), {}, ["Talker", "word"]),
        (lambda t: t.assign(word=np.arange(len(t)) % 2), {}, ["speaker"]),  # either class
        (lambda t: t.assign(word=t["label"]), {}, ["speaker"]),  # the words are the classes
        (lambda t: t.assign(speaker="one"), {}, ["word"]),
        (lambda t: t.assign(speaker=t["label"]), {}, ["word"]),
        (lambda t: t.assign(sex=t["speaker"] < "s2"), {"per": "sex"}, ["speaker", "word"]),
    ],
)
def test_what_is_held_out_by_default(change, options, held):
    assert run(change(cue_table()), folds=2, **options).settings["hold_out"] == held


def test_a_token_listed_twice_is_not_tested_against_its_copy():
    table = cue_table(speakers=1).assign(path=[f"{i // 2}.wav" for i in range(40)])
    assert not shared(run(table, hold_out=[]), "path")


def test_auc_is_pooled_within_each_repeat_where_a_fold_lacks_a_class():
    result = run(cue_table(effect=1), hold_out="word", folds=20, repeats=2)
    pooled = [metrics.roc_auc_score(p["label"], p["p.1"]) for _, p in result.predictions.groupby("repeat")]
    assert result.summary["auc"].item() == pytest.approx(np.mean(pooled))
    assert result.summary["auc_pooled"].item()
    assert result.scores["auc"].isna().all()
    assert any("pooled" in note for note in result.notes)


def test_separate_models_are_compared_by_the_anova_of_the_paper():
    result = run(cue_table(effect=1), ["rvm", "svm"], per="speaker", hold_out=[])
    assert len(result.scores) == 2 * 5 * 5
    differences = result.tests[result.tests["test"] == "difference"].set_index("metric")
    assert differences["decides"].all()
    for metric in ("auc", "accuracy", "log_loss", "vectors"):
        theirs = AnovaRM(result.scores, metric, "group", ["classifier"], aggregate_func="mean").fit()
        expected = theirs.anova_table.iloc[0][["F Value", "Den DF", "Pr > F"]].tolist()
        assert differences.loc[metric, ["statistic", "df", "p"]].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("drop", "methods"), [(0, {"anova": False, "corrected t": True}), (38, {"corrected t": True})]
)
def test_the_corrected_t_decides_for_held_out_speakers_and_finds_a_real_gain(drop, methods):
    table = cue_table(speakers=10, effect=1.5)[drop:]  # one speaker may be left with one class, and so no AUC
    table = table.assign(a=table["a"] + 3 * table["speaker"].str[1].astype(int))
    tests = run(table, ["centred", "gaussian"], cues="a", hold_out="speaker").tests
    rows = tests[(tests["test"] == "difference") & (tests["metric"] == "accuracy")]
    assert dict(zip(rows["method"], rows["decides"], strict=True)) == methods
    assert (rows["p"] < 0.01).all()
    assert (rows["ci_low"] > 0).all()
    assert tests["p"][0] < 0.001


def test_the_seed_sets_the_result_and_the_number_of_jobs_does_not():
    table = cue_table(speakers=3, effect=1)
    first, second, other = (
        run(table, ["rvm", "svm", "compensator"], folds=2, jobs=jobs, seed=seed)
        for jobs, seed in [(1, 0), (2, 0), (1, 1)]
    )
    pd.testing.assert_frame_equal(first.predictions, second.predictions, check_exact=True)
    pd.testing.assert_frame_equal(first.tests, second.tests, check_exact=True)
    assert not first.predictions["fold"].equals(other.predictions["fold"])


def test_a_dask_cluster_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    table, options = cue_table(effect=1), {"classifiers": ["rvm", "svm", "centred"], "folds": 2}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = run(table, scheduler=cluster.scheduler_address, **options)
    pd.testing.assert_frame_equal(remote.predictions, run(table, **options).predictions, check_exact=True)


def test_the_independent_rvm_agrees():
    summary = run(cue_table(speakers=2, effect=1), ["rvm", "rvm-em"], hold_out="speaker").summary
    assert summary["auc"][0] == pytest.approx(summary["auc"][1], abs=0.05)


def test_a_missing_cue_is_marginalised_by_listeners_and_listed_for_machines():
    table = cue_table()
    table.loc[[3, 4], "a"] = table.loc[4, "b"] = np.nan
    table.loc[5, "label"] = table.loc[6, "speaker"] = " "
    before = table.copy()
    assert run(table, hold_out="speaker").skipped["reason"].tolist() == [
        "it has no value for any cue",
        "its label is blank",
        "its speaker is blank",
    ]
    both = run(table, ["gaussian", "rvm"], hold_out="speaker")
    assert both.skipped["reason"].str.contains("its a is missing").sum() == 2
    assert len(both.predictions) == 2 * (len(table) - 4)
    pd.testing.assert_frame_equal(table, before)


def test_a_class_of_one_speaker_is_listed_and_one_of_two_tokens_is_tested():
    table = cue_table(classes=3)
    table.loc[0, "label"], table.loc[[1, 100], "label"] = "typo", "rare"
    result = run(table, ["rvm", "svm", "gaussian", "centred"], hold_out="speaker")
    assert result.skipped["label"].tolist() == ["typo"]
    assert result.predictions.filter(regex=r"^p\.").sum(axis=1).to_numpy() == pytest.approx(1)
    assert result.trials.classes == ["0", "1", "2", "rare"]
    assert (result.summary["accuracy"] > 0.7).all()


def test_a_class_that_training_lacked_gets_no_probability_and_a_note():
    table = cue_table(speakers=2)
    table.loc[[0, 2, 40], "label"] = "rare"
    result = run(table, hold_out="speaker,word", folds=2)
    assert (result.predictions["p.rare"][[0, 2, 40]] == 0).any()
    assert np.isfinite(result.summary[["auc", "log_loss", "p"]]).all(axis=None)
    assert any("no token of the right class" in note for note in result.notes)


def test_a_speaker_with_too_few_tokens_stops_the_run_unless_told_to_keep_going():
    table = cue_table()[36:]
    with pytest.raises(ValueError, match=r"speaker 's0': too few tokens for 5 folds.*--keep-going"):
        run(table, per="speaker")
    result = run(table, per="speaker", keep_going=True)
    assert result.skipped["speaker"].tolist() == ["s0"] * 4
    assert result.scores["group"].nunique() == 4


def test_normalising_removes_the_speakers_offsets():
    table = cue_table()
    shifted = table.assign(a=table["a"] * 7 + 50 * table["speaker"].str[1].astype(int))
    first, second = (run(t, normalise="speaker").predictions["p.1"] for t in (table, shifted))
    assert first.to_numpy() == pytest.approx(second.to_numpy())


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (slice(None), {"cues": "vot"}, "no column 'vot'"),
        (slice(None), {"cues": "word"}, "not a number"),
        (slice(None), {"cues": None}, "--cues"),
        (slice(None), {"cues": "a,label"}, "give the answer away"),
        (slice(None), {"log": True}, "--log needs positive cues"),
        (slice(None), {"classifiers": "tree"}, "unknown classifier 'tree'"),
        (slice(None), {"classifiers": "rvm", "context": "word"}, "--context is for the listeners"),
        (slice(None), {"hold_out": "label"}, "is the label"),
        (slice(None), {"hold_out": "speaker", "per": "speaker"}, "both --per and --hold-out"),
        (slice(None), {"folds": 1}, "--folds of 2 or more"),
        (slice(None), {"folds": 500}, "too few tokens for 500 folds"),
        (slice(40), {"hold_out": "speaker"}, "only one speaker"),
        (slice(2), {}, "only one class"),
        (slice(7), {}, "too few tokens for 5 folds"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused_in_one_line(rows, options, message):
    with pytest.raises(ValueError, match=message) as error:
        run(cue_table()[rows], **options)
    assert "\n" not in str(error.value)


def test_writing_keeps_the_users_columns_and_never_replaces_the_input(tmp_path):
    table = cue_table().assign(fold="mine", predicted="too")
    table.to_csv(source := tmp_path / "scores.csv", index=False)
    result = run(source, hold_out="speaker")
    with pytest.raises(ValueError, match="this is an input"):
        result.write(tmp_path)
    assert list(tmp_path.iterdir()) == [source]
    result.write(tmp_path / "out", pdf=True)
    written = pd.read_csv(tmp_path / "out/predictions.csv")
    assert set(written["fold.input"] + written["predicted.input"]) == {"minetoo"}
    assert json.loads((tmp_path / "out/settings.json").read_text())["hold_out"] == ["speaker"]
    assert (tmp_path / "out/roc.pdf").read_bytes().startswith(b"%PDF")


def test_compensating_for_talker_and_context_on_corettas_vowels(data):
    result = compare(
        data / "cues/coretta2019_english_durations.csv",
        "voicing",
        cues="vowel_ms",
        log=True,
        context="vowel,syllables",
        hold_out="talker",
        folds=15,
        classifiers="gaussian,centred",
    )
    assert result.summary["accuracy"].tolist() == pytest.approx([0.605, 0.744], abs=0.005)
