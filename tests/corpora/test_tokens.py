import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cochlearn.corpora import Selection, find_annotation, load_corpus, load_tokens, read_table, write_table

WORDS = [(0.1, 0.2, "A"), (0.2, 0.7, "MISTAKE,"), (0.7, 0.8, "sp"), (0.8, 0.9, "spn")]
PHONES = [(n / 10, (n + 1) / 10, phone) for n, phone in enumerate("sil AH0 M IH0 S T EY1 sp spn".split())]  # noqa: SIM905
GRID = {"words": WORDS, "phones": PHONES}


@pytest.fixture
def corpus(put, tmp_path):
    for speaker in ("01", "1"):
        put(f"c/{speaker}/take.wav")
        put(f"c/{speaker}/take.TextGrid", GRID)
    return tmp_path / "c"


def rows(table, *columns):
    return [tuple(row) for row in table[list(columns)].to_numpy().tolist()]


def names(table, root):
    return [Path(path).relative_to(root).as_posix() for path in table["path"]]


def test_a_folder_as_people_keep_it(put, tmp_path):
    for audio, grid in [
        ("s1/TAKE2.WAV", "s1/take2.textgrid"),
        ("s1/t.v2 b.flac", "s1/t.v2 b.TextGrid"),
        ("s2/de\u0301cu.wav", "s2/d\xe9cu.TextGrid"),
    ]:
        put(audio), put(grid, GRID)
        assert find_annotation(tmp_path / audio).samefile(tmp_path / grid)
    for litter in ("s1/._TAKE2.WAV", "__MACOSX/s1/a.wav", ".DS_Store", "README.txt"):
        put(litter, b"\0\5\26\7")
    put("s1/same.wav"), put("s2/same.TextGrid", GRID), put("s2/bad.wav"), put("s2/bad.TextGrid", "junk")
    (tmp_path / "s1" / "loop").symlink_to(tmp_path)
    corpus = load_corpus(tmp_path, "words", "mis")
    assert names(corpus.tokens, tmp_path) == ["s1/TAKE2.WAV", "s1/t.v2 b.flac", "s2/de\u0301cu.wav"]
    assert corpus.tokens["speaker"].tolist() == ["s1", "s1", "s2"]
    reasons = dict(zip(names(corpus.skipped, tmp_path), corpus.skipped["reason"].str[:12], strict=True))
    assert reasons == {
        "s2/same.TextGrid": "no audio: no",
        "s1/same.wav": "no annotatio",
        "s2/bad.wav": "bad.TextGrid",
    }
    with pytest.warns(UserWarning, match="3 skipped"):
        load_tokens(tmp_path, "words")


def test_each_file_is_a_token_without_a_tier(corpus):
    assert load_tokens(corpus).to_dict("list") == {
        "path": [str(corpus / s / "take.wav") for s in ("01", "1")],
        "speaker": ["01", "1"],
    }
    assert rows(load_tokens(corpus / "1" / "take.wav", "words"), "speaker", "label") == [
        ("1", "A"),
        ("1", "MISTAKE,"),
        ("1", "spn"),
    ]


def test_first_phones_of_a_word(corpus):
    found = load_corpus(corpus / "01", phones=4)
    columns = ("start", "end", "word", "phones", "stress", "previous_phone", "next_phone")
    assert rows(found.tokens, *columns) == [(0.2, 0.6, "MISTAKE,", "M IH0 S T", "0", "AH0", "EY1")]
    assert found.skipped["reason"].tolist() == [
        f"{word!r} has {count} phones, fewer than 4" for word, count in (("A", 1), ("spn", 0))
    ]


def test_phones_know_their_word_and_keep_their_case(corpus):
    tokens = load_tokens(corpus / "01", "phones", r"\d", words=["mistake"])
    assert rows(tokens, "label", "phone", "stress", "previous_phone", "next_phone") == [
        ("IH0", "IH", "0", "M", "S"),
        ("EY1", "EY", "1", "T", ""),
    ]
    with pytest.raises(ValueError, match="nothing fits"):
        load_tokens(corpus, "phones", "^m$")


@pytest.mark.parametrize(
    "text", ["mistake\n", "Word\r\n Mistake \r\n\r\n", "a list\nword,label\nmistake,a\n", "x; mistake"]
)
def test_word_lists(corpus, put, text):
    assert load_tokens(corpus, words=put("list.txt", text))["word"].tolist() == ["MISTAKE,"] * 2


def test_joins(corpus, put):
    classes = put("classes.csv", "Word;Label;stress\nmistake;pseudo;second\nmistime;true;second\n")
    people = put("people.csv", "speaker,sex\n1,m\n01,f\n")
    found = load_corpus(corpus, "words", join=[classes, people])
    assert rows(found.tokens, "speaker", "word", "label", "sex") == [
        ("01", "MISTAKE,", "pseudo", "f"),
        ("1", "MISTAKE,", "pseudo", "m"),
    ]
    assert found.skipped["reason"].tolist()[:2] == [
        f"classes.csv has no row for word {w!r}" for w in ("a", "spn")
    ]
    assert {classes, people} < set(found.inputs)
    assert load_tokens(corpus, join=put("f.csv", "file,label\nTAKE.wav,x\n"))["label"].tolist() == ["x", "x"]
    tokens = load_tokens(corpus / "1", "phones", "^[ST]", join=put("p.csv", "phone,label\nS,a\ns,b\nT,c\n"))
    assert rows(tokens, "text", "label") == [("S", "a"), ("T", "c")]
    for text, cause in [("word,label\na,x\nA,y\n", "disagree"), ("item,class\na,x\n", "shares no column")]:
        with pytest.raises(ValueError, match=f"j.csv: .*{cause}"):
            load_tokens(corpus, "words", join=put("j.csv", text))


def test_a_list_of_files_names_the_speakers_of_a_flat_folder(put, tmp_path):
    put("a.wav"), put("b.wav")
    tokens = load_tokens(tmp_path, join=put("t.csv", "File,Speaker,label\nb,bob,x\na,ann,y\n"))
    assert rows(tokens, "speaker", "label") == [("ann", "y"), ("bob", "x")]


def test_classes_from_names(put, tmp_path):
    put("voiced/ann_bat_1.wav"), put("voiceless/bob_pat_2_b.wav"), put("voiced/notes.wav")
    found = load_corpus(tmp_path, names="{label}/{speaker}_{word}_*.wav")
    assert rows(found.tokens, "label", "speaker", "word") == [
        ("voiced", "ann", "bat"),
        ("voiceless", "bob", "pat"),
    ]
    assert names(found.skipped, tmp_path) == ["voiced/notes.wav"]


@pytest.mark.parametrize("tier", [None, "words"])
def test_parallel_trees(put, tmp_path, tier):
    grids = [str(put(f"TextGrids/{s}/a.TextGrid", {"words": [(0, 1, s)]})) for s in ("s1", "s2")]
    table = put("t.csv", "path,speaker\n" + "".join(f"{put(f'wav/{s}/a.wav')},{s}\n" for s in ("s1", "s2")))
    apart = {"annotations": tmp_path / "TextGrids"}
    for source, options in [(tmp_path, {}), (tmp_path / "wav", apart), (table, apart)]:
        assert rows(load_tokens(source, tier, **options), "speaker", "annotation") == list(
            zip(["s1", "s2"], grids, strict=True)
        )


def test_label_files_and_transcripts(put, tmp_path):
    (
        put("s/a.WAV", fs=8000),
        put("s/a.PHN", "0 4000 sh\n"),
        put("s/a.WRD", "0 4000 she\n"),
        put("s/a.TXT", "0 8000 She"),
    )
    put("s/b.wav"), put("s/b.lab", "only words")
    found = load_corpus(tmp_path, "phones")
    assert rows(found.tokens, "end", "label", "word") == [(0.5, "sh", "she")]
    assert "cochlearn align" in found.skipped["reason"].item()
    assert find_annotation(tmp_path / "s" / "b.wav") is None


def test_speakers_are_mapped_to_channels_by_name(put, tmp_path):
    shutil.copy(Path(__file__).parent / "data" / "dialogue.TextGrid", tmp_path)
    put("dialogue.wav", np.zeros((16000, 2)))
    tokens = load_tokens(tmp_path, "words", channel={"A": 1, "B": 2})
    assert sorted(rows(tokens, "speaker", "word", "channel")) == [("A", "mistake", 1), ("B", "mistime", 2)]
    with pytest.warns(UserWarning, match="names 'C'"):
        assert load_tokens(tmp_path, "words", channel={"C": 1})["channel"].isna().all()


def test_a_table_from_windows(corpus, put):
    text = (
        "Path ;START;End;Speaker;Note\r\n01\\TAKE.WAV;0,125;;01;NA\r\n;0;1;1;x\r\n1/take.wav;;0,5;1;007\r\n"
    )
    with pytest.warns(UserWarning, match="2 rows have no start or no end"):
        found = load_corpus(put("c/t.csv", text, encoding="cp1252"))
    assert found.tokens["path"].map(lambda path: Path(path).is_file()).all()
    assert rows(found.tokens.fillna(-1), "start", "end", "speaker", "Note") == [
        (0.125, -1, "01", "NA"),
        (-1, 0.5, "1", "007"),
    ]
    assert found.skipped["reason"].tolist() == ["the row has no path"]


def test_a_table_of_recordings_is_divided_by_a_tier(corpus, put):
    table = put("c/t.csv", "path,start,end,label\n1/take.wav,0,0.2,x\n1/take.wav,0.2,0.8,y\n")
    assert rows(load_tokens(table, "words"), "start", "word", "label") == [
        (0.1, "A", "x"),
        (0.2, "MISTAKE,", "y"),
    ]


def test_a_token_table_survives_saving(corpus, tmp_path):
    tokens = load_tokens(corpus, "phones", channel={"01": 1})
    write_table(tokens, path := tmp_path / "tokens.csv")
    pd.testing.assert_frame_equal(load_tokens(path), tokens)
    pd.testing.assert_frame_equal(load_tokens(tokens), tokens)


def test_a_table_of_cues(put):
    path = put("cues.csv", "speaker,word,vot\nAnn,bat,1\nann,pat,2\nAnn,pit,3\n")
    with pytest.warns(UserWarning, match="Ann/ann"):
        assert rows(load_tokens(path, match="^p"), "speaker", "vot") == [("Ann", "2"), ("Ann", "3")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tier": "tones"}, "no tier 'tones'; the tiers are 'words', 'phones'"),
        ({"match": "("}, "not a regular expression"),
        ({"channel": 0}, "counted from 1"),
        ({"names": "label"}, "needs 1 to 12"),
    ],
)
def test_refusals(corpus, options, cause):
    with pytest.raises(ValueError, match=cause):
        load_tokens(corpus, **options)


def test_the_prefix_tokens_come_from_their_textgrids(data, tmp_path):
    expected = load_tokens(data / "speech" / "prefix.csv")
    write_table(
        read_table(data / "speech" / "prefix.csv")[["word", "label"]], classes := tmp_path / "classes.csv"
    )
    found = load_corpus(data / "speech" / "misdis_read", phones=4, words=classes, join=classes).tokens
    columns = ("path", "start", "end", "speaker", "label")
    assert set(rows(expected, *columns)) <= set(rows(found, *columns))


def test_a_selection_is_given_whole_or_as_keywords(put, tmp_path):
    put("a.wav"), put("a.TextGrid", {"words": [(0, 0.5, "yes"), (0.5, 1, "no")]})
    corpus = load_corpus(tmp_path, selection=Selection(tier="words"))
    assert load_corpus(corpus, selection=Selection()) is corpus
    assert load_corpus(corpus, words=pd.Series(["no", "never"])).tokens["word"].tolist() == ["no"]
    assert load_tokens(tmp_path, "words", selection=Selection(match="y"))["word"].tolist() == ["yes"]
