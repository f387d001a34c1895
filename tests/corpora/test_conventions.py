"""The marks, tier names and formats of other people's corpora."""

import numpy as np
import pytest
import soundfile

from cochlearn.corpora import Interval, Tier, load_corpus, read_tiers, write_textgrid
from cochlearn.pipeline import corpus_events, extract_features


@pytest.fixture
def folder(tmp_path):
    soundfile.write(tmp_path / "a.wav", 0.1 * np.sin(np.arange(48000)) * np.hanning(48000), 16000)
    return tmp_path


def tier(name, labels, step):
    return Tier(name, [Interval(n * step, (n + 1) * step, label) for n, label in enumerate(labels.split())])


def grid(folder, *tiers):
    write_textgrid(tiers, folder / "a.TextGrid")


@pytest.mark.parametrize(
    ("names", "word_mark", "phone_mark"),
    [
        (("words", "phones"), "<IVER>", "IVER"),
        (("words", "phones"), "{B_TRANS}", "VOCNOISE"),
        (("words", "phones"), "<CUTOFF-s=see>", "UNKNOWN"),
        (("Ann - word", "Ann - phone"), "{LG}", "lg"),
        (("TokensAlign", "PhonAlign"), "dummy", "@@"),
        (("ORT-MAU", "MAU"), "<usb>", "<nib>"),
        (("Wörter", "Laute"), "[bracketed]", "spn"),
        (("wd@Ann", "ph@Ann"), "<p:>", "+"),
    ],
)
def test_marks_are_neither_words_nor_context(folder, names, word_mark, phone_mark):
    words = tier(names[0], f"{word_mark} NOISE {word_mark} laugh", 0.2)
    marks = f"{phone_mark} {phone_mark}"
    grid(folder, words, tier(names[1], f"{marks} N OY1 {marks} {{ @", 0.1))
    tokens = load_corpus(folder, "words").tokens
    assert tokens[["word", "phones", "previous_phone", "next_phone"]].to_numpy().tolist() == [
        ["NOISE", "N OY1", "", ""],
        ["laugh", "{ @", "", ""],
    ]


def test_other_tiers_keep_their_symbols(folder):
    grid(folder, tier("class", "+ * noise [a] <th>", 0.2), tier("phones", "br ns a", 0.5))
    assert len(load_corpus(folder, "class").tokens) == 5
    assert load_corpus(folder, "phones").tokens["label"].tolist() == ["br", "ns", "a"]


@pytest.mark.parametrize("wrong", [-1, 0.05, 99])
def test_one_wrong_time_costs_only_its_neighbours(folder, wrong):
    lines = zip([0.1, 0.2, wrong, 0.4, 0.5, 0.6], ["s", "ey+1", "t", "uw", "n", "ow"], strict=True)
    (folder / "a.phones").write_text("#\n" + "".join(f"{end} 122 {label}\n" for end, label in lines))
    with pytest.warns(UserWarning, match="'t' at 0.2 s"):
        found = extract_features(folder, "energy", tier="phones", jobs=1)
    assert found.tokens["label"].tolist() == ["s", "ey", "n", "ow"]
    assert found.tokens["start"].tolist() == [0, 0.1, 0.4, 0.5]
    assert found.skipped["label"].tolist() == ["t", "uw"]


def test_utterances_are_not_phones(folder):
    words = tier("TokensAlign", "sac mal", 0.3)
    for label in ("s-a-k-m-a-l", "sakmal"):
        grid(folder, tier("phones", label, 0.6), tier("PhonAlign", "s a k m a l", 0.1), words)
        assert load_corpus(folder, "words").tokens["phones"].tolist() == ["s a k", "m a l"]
        assert len(load_corpus(folder, "phones").tokens) == 6
    grid(folder, tier("Phones", "sakmal", 0.6), words)
    with pytest.raises(ValueError, match="holds utterances"):
        load_corpus(folder, "phones")
    assert len(load_corpus(folder, "phones", phone_tier="Phones").tokens) == 1


def test_named_tiers_reach_durations_and_prominence(folder):
    grid(folder, tier("phones", "x", 0.2), tier("mine", "ab cd", 1.5), tier("fine", "a b c d", 0.75))
    named = {"word_tier": "Mine", "phone_tier": "3", "jobs": 1}
    found = extract_features(folder, "durations", phones=2, **named)
    assert found.tokens["phones"].tolist() == ["a b", "c d"]
    assert found.features.to_numpy().tolist() == [[0.75, 0.75]] * 2
    assert {"ab", "cd"} & set(corpus_events(folder, cochlea=False, **named).table["word"])
    with pytest.raises(ValueError, match="no tier 'nope'"):
        load_corpus(folder, "words", phone_tier="nope")


def elan(folder, tiers, header=""):
    def annotation(name, place, label):
        kind = "REF" if isinstance(place, str) else "ALIGNABLE"
        link = 'ANNOTATION_REF="{}"' if kind == "REF" else 'TIME_SLOT_REF1="t{0[0]}" TIME_SLOT_REF2="t{0[1]}"'
        return (
            f'<ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID="{name}" {link.format(place)}>'
            f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></{kind}_ANNOTATION></ANNOTATION>"
        )

    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{500 * n}"/>' for n in range(5))
    body = "".join(f"<TIER {head}>{''.join(annotation(*a) for a in rows)}</TIER>" for head, rows in tiers)
    (folder / "a.eaf").write_text(
        f'<ANNOTATION_DOCUMENT><HEADER>{header}</HEADER><TIME_ORDER>{slots}<TIME_SLOT TIME_SLOT_ID="t9"/>'
        f"</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>",
        "utf-8",
    )


def test_elan(folder):
    tiers = [
        ('TIER_ID="A_words" PARTICIPANT="Ann"', [("a1", (0, 1), "ʃe"), ("a2", (1, 9), "loose")]),
        ('TIER_ID="word@B" PARTICIPANT="Bo"', [("a3", (2, 4), "undo")]),
        ('TIER_ID="gloss" PARENT_REF="word@B"', [("a4", "a3", "V"), ("a5", "a5", "circle")]),
        ('TIER_ID="morphs" PARENT_REF="word@B"', [("a6", "a3", "un"), ("a7", "a3", "do")]),
    ]
    elan(folder, tiers, '<MEDIA_DESCRIPTOR MEDIA_URL="a.wav" TIME_ORIGIN="250"/>')
    columns = ["start", "end", "speaker", "label"]
    words = load_corpus(folder, "words")
    assert words.tokens[columns].to_numpy().tolist() == [
        [0.25, 0.75, "Ann", "ʃe"],
        [1.25, 2.25, "Bo", "undo"],
    ]
    assert words.skipped["label"].tolist() == ["loose"]
    assert load_corpus(folder, "gloss").tokens[columns].to_numpy().tolist() == [[1.25, 2.25, "Bo", "V"]]
    with pytest.raises(ValueError, match=r"2 skipped.*no times of its own"):
        load_corpus(folder, "morphs")
    (folder / "a.eaf").write_text("<ANNOTATION_DOCUMENT>")
    with pytest.raises(ValueError, match=r"a\.eaf: this is not a readable ELAN file"):
        read_tiers(folder / "a.eaf")


@pytest.mark.parametrize(
    ("name", "kind"), [("a.exb", "EXMARaLDA"), ("a.cha", "CHAT"), ("a.SRT", "SRT"), ("a_annot.json", "EMU")]
)
def test_a_format_that_is_not_read_is_named(folder, name, kind):
    (folder / name).write_text("x")
    assert load_corpus(folder).skipped.empty
    with pytest.raises(ValueError, match=f"{name}: annotations in {kind}"):
        load_corpus(folder, "words")
    with pytest.raises(ValueError, match=f"{name}: annotations in {kind}"):
        extract_features(folder, "durations", jobs=1)
