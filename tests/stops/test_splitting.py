"""`--split-stops`, `segment`, and the use of a corrected tier."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from cochlearn.corpora import (
    Interval,
    Tier,
    find_tier,
    load_corpus,
    load_tokens,
    read_tiers,
    synthetic_prefix,
    write_textgrid,
)
from cochlearn.corpora.stops.symbols import Alphabet
from cochlearn.pipeline import extract_features, load_model, predict, segment, train

from .speech import write_word

QUICK = {"jobs": 1, "cache": False}


@pytest.fixture
def corpus(tmp_path):
    """A folder of two released stops and one that is not, with the true times of the two."""
    times = [
        write_word(tmp_path / "corpus/ann/a.wav", "distaste", 0.06, 0.073, 1),
        write_word(tmp_path / "corpus/bob/b.wav", "distinct", 0.08, 0.018, 2),
    ]
    write_word(tmp_path / "corpus/bob/c.wav", "dist", 0.08, 0, 3)
    return tmp_path / "corpus", np.array(times)


@pytest.mark.parametrize(
    ("stops", "others"),
    [
        ("P T K B D G", "AH0 TH DH CH JH S NG DX"),
        ("p t k b d g", "aa ih th dh ch dx"),
        ("T_B K_E", "AH0_I S_I"),
        ("P K", ""),
        ("p t_h k_w b d g c J\\ p: t_>", "@ a: T D B G P K S ts tS pf ?"),
        ("pʰ t̪ ʈ kʲ ɡ ɟ q kʼ ɓ k͡p ᵐb nd tː ˈt th", "ə θ ð t͡ʃ dʒ ts ç ɾ ʔ m ai"),
    ],
)
def test_the_stops_of_each_alphabet(stops, others):
    labels = [*stops.split(), *others.split()]
    assert list(filter(Alphabet.of(labels).is_stop, labels)) == stops.split()


def test_each_stop_counts_as_two_segments(corpus):
    folder, times = corpus
    found = extract_features(folder, "durations", phones=6, split_stops=True, **QUICK)
    assert set(found.tokens["phones"]) == {"D-closure D-release IH0 S T-closure T-release"}
    assert found.tokens["end"].to_numpy() == pytest.approx(times[:, 2], abs=0.004)
    assert found.features.iloc[:, 5].to_numpy() == pytest.approx(np.diff(times)[:, 1], abs=0.004)
    assert found.features.sum(axis=1).to_numpy() == pytest.approx(found.tokens["end"] - found.tokens["start"])
    assert "'T' cannot be split: no burst" in found.skipped["reason"].item()
    assert found.notes[0].endswith("4: S 100%; 5: T-closure 100%; 6: T-release 100%.")


def test_a_token_can_end_at_the_burst(corpus):
    folder, times = corpus
    tokens = load_corpus(folder, phones=4, stops="T").tokens
    assert tokens["end"].to_numpy() == pytest.approx(times[:, 1], abs=0.002)
    assert set(tokens["next_phone"]) == {"T-release"}


def test_the_user_names_the_stops(tmp_path):
    write_word(tmp_path / "a.wav", "word", 0.06, 0.05, labels=["C1", "V1", "F", "X9", "V2"])
    assert load_tokens(tmp_path, "words", stops="X9")["phones"].item() == "C1 V1 F X9-closure X9-release V2"
    with pytest.raises(ValueError, match=r"no token has a stop to split.*'X9'"):
        load_tokens(tmp_path, "words", split_stops=True)


def test_a_saved_table_of_split_tokens_gives_the_same(corpus, tmp_path):
    direct = extract_features(corpus[0], "durations", phones=5, stops="T", **QUICK)
    direct.tokens.to_csv(tmp_path / "tokens.csv", index=False)
    for options in {}, {"split_stops": True}:
        again = extract_features(tmp_path / "tokens.csv", "durations", **options, **QUICK)
        assert again.features.equals(direct.features)


def test_a_corpus_that_marks_closures_is_left_alone(tmp_path):
    synthetic_prefix.write(tmp_path, speakers=1, repetitions=1)
    plain, split = (
        extract_features(tmp_path, "durations", match="is|ys", phones=5, split_stops=flag, **QUICK)
        for flag in (False, True)
    )
    assert split.features.to_numpy() == pytest.approx(plain.features.to_numpy())
    assert split.settings == plain.settings


def test_the_positions_show_a_vowel_taken_for_the_release(corpus):
    found = extract_features(corpus[0], "energy", phones=5, **QUICK)
    assert found.notes == ("The segments were 1: D 100%; 2: IH 100%; 3: S 100%; 4: T 100%; 5: EY 100%.",)


def test_a_model_needs_the_split_that_it_was_trained_on(tmp_path):
    for n in range(12):
        write_word(tmp_path / f"corpus/{n}.wav", ["short", "long"][n % 2], 0.07, [0.02, 0.07][n % 2], n)
    selection = {"phones": 5, "stops": "T"}
    train(tmp_path / "corpus", "label", features="durations", **selection, **QUICK).save(tmp_path / "m.model")
    model = load_model(tmp_path / "m.model")
    table = predict(model, tmp_path / "corpus", **selection, **QUICK).table
    assert table["predicted"].tolist() == table["label"].tolist()
    with pytest.raises(ValueError, match="give --split-stops"):
        predict(model, tmp_path / "corpus", phones=5, **QUICK)


def test_segment_adds_tiers_and_lists_the_least_certain_first(corpus, tmp_path, cochlearn):
    (folder, times), output = corpus, tmp_path / "split"
    assert (done := cochlearn("segment", folder, "-o", output, "--jobs", 1)).returncode == 0, done.stderr
    stops = pd.read_csv(output / "stops.csv")
    assert len(stops) == 5
    assert stops["certainty"].is_monotonic_increasing
    assert stops.query("phone == 'T'").sort_values("path")["burst"].tolist() == pytest.approx(
        times[:, 1], abs=0.002
    )
    assert pd.read_csv(output / "skipped.csv")["phone"].tolist() == ["T"]
    tiers = read_tiers(output / "ann/a.TextGrid")
    assert [tier.name for tier in tiers] == ["words", "phones", "split-stops", "prevoicing"]
    assert [tier.spoken() for tier in tiers[:2]] == [
        tier.spoken() for tier in read_tiers(folder / "ann/a.TextGrid")
    ]
    assert all(one.end == other.start for one, other in pairwise(tiers[2].spoken()))
    assert "T-unreleased" in [each.label for each in read_tiers(output / "bob/c.TextGrid")[2].intervals]


def correct(path, shift):
    """Move the burst of /t/, as a user would in Praat."""
    tiers = read_tiers(path)
    edges = {"T-closure": (0, shift), "T-release": (shift, 0)}
    moved = [Interval(*np.add(each[:2], edges.get(each.label, 0)), each.label) for each in tiers[2].intervals]
    write_textgrid([*tiers[:2], replace(tiers[2], intervals=moved), tiers[3]], path)


def test_later_commands_use_the_corrected_tier(corpus, tmp_path):
    folder, output = corpus[0], tmp_path / "split"
    segment(folder, output, jobs=1)
    measured = extract_features(folder, "durations", phones=5, stops="T", **QUICK).features.iloc[:, 3:]
    correct(output / "ann/a.TextGrid", 0.02)
    expected = measured.to_numpy() + np.array([[0.02, -0.02], [0, 0]])
    found = extract_features(folder, "durations", phones=6, split_stops=True, annotations=output, **QUICK)
    assert found.features.iloc[:, 4:].to_numpy() == pytest.approx(expected, abs=1e-6)
    assert "marked as unreleased" in found.skipped["reason"].item()
    found = extract_features(folder, "durations", phones=5, stops="T", annotations=output, **QUICK)
    assert found.features.iloc[:, 3:].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_segment_replaces_no_textgrid_of_the_user(corpus, tmp_path):
    folder, output = corpus[0], tmp_path / "split"
    segment(folder, output, jobs=1)
    segment(folder, output, jobs=1)
    correct(output / "ann/a.TextGrid", 0.02)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.TextGrid")}
    for target in folder, output:
        with pytest.raises(ValueError, match=r"\.TextGrid"):
            segment(folder, target, jobs=1)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.TextGrid")} == before


def test_each_speaker_of_a_dialogue_gets_tiers(tmp_path):
    write_word(tmp_path / "corpus/a.wav", "distaste", 0.06, 0.05, speaker="Ann")
    path = tmp_path / "corpus/a.TextGrid"
    others = [Tier(tier.name.replace("Ann", "Bob"), tier.intervals) for tier in read_tiers(path)]
    write_textgrid([*read_tiers(path), *others], path)
    found = segment(tmp_path / "corpus", tmp_path / "split", jobs=1)
    assert found.stops["speaker"].value_counts().to_dict() == {"Ann": 2, "Bob": 2}
    assert len(find_tier(read_tiers(found.textgrids[0]), "split-stops", "Bob").spoken()) == 7


@pytest.mark.parametrize(
    "selection", [{"tier": "phones", "match": "^T$"}, {"phones": 4}, {"phones": 5, "stops": "T"}], ids=str
)
def test_stops_measures_a_token_that_is_or_ends_in_one(corpus, tmp_path, selection):
    folder, times = corpus
    found = extract_features(folder, "stops", **selection, **QUICK)
    expected = 1000 * np.diff(np.column_stack([times[:, 0].round(2), times[:, 1:]]))
    assert found.features.to_numpy() == pytest.approx(expected, abs=4)
    assert "no burst" in found.skipped["reason"].item()

    segment(folder, tmp_path / "split", jobs=1)
    correct(tmp_path / "split/ann/a.TextGrid", 0.02)
    corrected = extract_features(folder, "stops", annotations=tmp_path / "split", **selection, **QUICK)
    assert (corrected.features - found.features).to_numpy() == pytest.approx(
        np.array([[20, -20], [0, 0]]), abs=0.5
    )


def test_stops_says_why_a_token_has_no_value(corpus):
    found = extract_features(corpus[0] / "ann", "stops", tier="phones", **QUICK)
    assert found.tokens["phone"].tolist() == ["D", "T"]
    assert found.skipped["reason"].tolist() == [
        f"its last phone, {each!r}, is no stop" for each in ("IH0", "S", "EY1")
    ]


def test_corrected_prevoicing_gives_a_negative_vot(corpus, tmp_path):
    segment(corpus[0] / "ann", tmp_path / "split", jobs=1)
    *tiers, prevoicing = read_tiers(path := tmp_path / "split/a.TextGrid")
    burst = tiers[2].spoken()[0].end
    write_textgrid([*tiers, replace(prevoicing, intervals=[Interval(burst - 0.03, burst, "D")])], path)
    found = extract_features(tmp_path / "split/stops.csv", "stops", **QUICK)
    assert found.features.loc[found.tokens["phone"] == "D", "stops.vot_ms"].item() == -30


def test_a_label_file_gives_a_textgrid_that_can_be_read_back(tmp_path):
    times = write_word(tmp_path / "corpus/a.wav", "distaste", 0.06, 0.05)
    phones = read_tiers(grid := tmp_path / "corpus/a.TextGrid")[1].spoken()
    grid.with_suffix(".lab").write_text("".join(f"{a:.3f} {b:.3f} {label}\n" for a, b, label in phones))
    grid.unlink()
    segment(tmp_path / "corpus", tmp_path / "split", jobs=1)
    found = extract_features(tmp_path / "split/stops.csv", "durations", split_stops=True, **QUICK)
    assert found.tokens["end"].max() == pytest.approx(times[2], abs=0.004)
