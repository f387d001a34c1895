"""The rows of a spreadsheet that are not tokens."""

import pandas as pd
import pytest

from cochlearn.corpora import class_labels, load_corpus, read_table

CUES = "label,vot\np,60\np,70\np,80\nb,10\nb,20\nb,12\n"
NAMED = "speaker,label,vot\nA,p,60\nA,p,70\nA,b,20\nB,p,80\nB,b,10\nB,b,12\n"


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        (CUES + "Total,252\n", 1),
        (CUES + "total,9999\n", 1),
        (CUES + "sum,252\n", 1),
        (CUES + "Mean,40\n", 1),
        (CUES + "Mean,42\nSD,31.5\n", 2),
        (CUES + "Итого:,252\n", 1),
        (CUES.replace("b,10", "p Average,70\nb,10") + "b Average,14\nGrand Average,42\n", 3),
        (NAMED + "Grand Total,,1\n", 1),
        (NAMED + "all,合計,252\n", 1),
        (NAMED.replace("\nB,p", "\nA Total,,150\nB,p"), 1),
        (NAMED.replace("vot\n", "vot\n,,(ms)\n") + ",Summe,252\n", 2),
        ("path,start,end\n,s,s\n" + "a.wav,0,1\n" * 6 + "Total,,6\n", 2),
    ],
)
def test_totals_and_units_are_listed(put, text, skipped):
    corpus = load_corpus(put("t.csv", text))
    assert (len(corpus.tokens), len(corpus.skipped)) == (6, skipped)
    assert corpus.skipped["reason"].str.endswith("is not a token").all()


@pytest.mark.parametrize(
    "text",
    [
        CUES + "mean,55\n",
        NAMED + "Max,p,80.5\nB,total,33\n",
        "word,label,vot\nsum,a,10\nmean,a,20\ntea,b,10\npea,b,30\nmean,b,20\n",
        "path,label\na.wav,sum\nb.wav,x\nc.wav,y\nd.wav,total\n",
        "label,vot\ns,NA\ns,10\nz,20\n",
    ],
)
def test_real_words_stay(put, text):
    assert load_corpus(put("t.csv", text)).skipped.empty


def test_totals_in_a_data_frame():
    frame = pd.DataFrame({"label": ["p", "b", "p", "Total"], "vot": [60.0, 10.0, 70.0, 140.0]})
    assert load_corpus(frame).tokens["label"].tolist() == ["p", "b", "p"]


@pytest.mark.parametrize(
    "text",
    [
        'label,vot\nWhich,"How\nlong"\n"{""ImportId"":""Q1""}","{""ImportId"":""Q2""}"\np,60\nb,10\n',
        "ResponseId,label,vot\nResponse ID,Which,How long\nR_1,p,60\nR_2,b,10\n",
        '"label" "vot"\n"one" "p" 60\n"two" "b" 10\n',
        '"label","vot"\n"one","p",60\n"two","b",10\n',
    ],
)
def test_qualtrics_and_r(put, text):
    table = read_table(put("t.txt", text), numeric=["vot"])
    assert table[["label", "vot"]].to_numpy().tolist() == [["p", 60], ["b", 10]]


def test_null_is_missing(put):
    table = read_table(put("t.csv", "label,vot\n#NULL!,1\np,#NULL!\n"), numeric=["vot"])
    assert (class_labels(table, "label").tolist(), table["vot"].isna().tolist()) == (["", "p"], [False, True])
