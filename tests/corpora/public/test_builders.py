"""The builders, on small synthetic files in their sources' formats."""

import gzip
import io
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn.benchmarks.studies.tipping.data import FILES, read_splits
from cochlearn.corpora import Interval, Tier, load_tokens, read_textgrid, write_textgrid
from cochlearn.corpora.public import download_data
from cochlearn.corpora.public.aligned import vowel_table
from cochlearn.corpora.public.rdata import read_data_frame


def wav(seconds=1.0, fs=16000):
    file = io.BytesIO()
    soundfile.write(file, 0.1 * np.sin(np.arange(round(seconds * fs)) / 10), fs, format="WAV")
    return file.getvalue()


def grid(path="grid.TextGrid", **tiers):
    write_textgrid([Tier(name, [Interval(*row) for row in rows]) for name, rows in tiers.items()], path)
    return Path(path).read_bytes()


def lines(rows):
    return "\n".join(" ".join(map(str, np.atleast_1d(row))) for row in rows)


def test_tippings_splits_hold_the_published_rows_even_where_rows_repeat(server):
    random = np.random.default_rng(0)
    rows = np.column_stack([random.integers(2, size=(30, 2)), np.tile([-1, 1], 15)])
    orders, files = [random.permutation(30) for _ in range(10)], {}
    for name in ("banana", "breast-cancer", "titanic", "waveform", "german", "image"):
        parts = [("train", n, order[:12]) for n, order in enumerate(orders, 1)] + [
            ("test", 1, orders[0][12:])
        ]
        for part, number, chosen in parts:
            files[f"{name}/{name}_{part}_data_{number}.asc"] = lines(rows[chosen, :2])
            files[f"{name}/{name}_{part}_labels_{number}.asc"] = lines(rows[chosen, 2])
    for part in ("train", "test"):
        files[f"ripley/ripleys_{part}.csv"] = '"","xs","ys","yc"\n"1",0.5,1,0\n"2",1.5,2,1'
        files[f"pima/pima_{part}.csv"] = " glu age type\n 86  24 No\n195 55 Yes"
    server.publish("tipping", files)
    folder = download_data("tipping").parent

    assert [len(read_splits(folder / f"{stem}.csv")) for stem in FILES.values()] == [10, 1, *[10] * 6]
    table = pd.read_csv(folder / "ida_titanic.csv").to_numpy()
    splits = pd.read_csv(folder / "ida_titanic_splits.csv").groupby("split")["train_row"]
    for order, (_, train) in zip(orders, splits, strict=True):
        assert table[train].tolist() == rows[order[:12]].tolist()
        assert sorted(np.delete(table, train, axis=0).tolist()) == sorted(rows[order[12:]].tolist())


def test_voicing_keeps_only_hand_marked_vots(server):
    words, phones = [(0, 0.3, "THE"), (0.3, 0.8, "PUN")], [(0.1, 0.3, "AH0"), (0.3, 0.5, "P")]
    marked = grid(phones=phones, words=words, vot=[(0.42, 0.5, "vot")])
    files = {}
    for stem in ("test/voiceless/x_7_1", "train/voiceless/x_7_2"):
        files |= {f"{stem}.wav": wav(), f"{stem}.TextGrid": marked}
    server.publish("voicing", files)
    tokens = load_tokens(download_data("voicing"))
    assert (
        tokens[["start", "end", "word", "label"]].to_numpy().tolist() == [[0.3, 0.8, "pun", "voiceless"]] * 2
    )
    np.testing.assert_equal(pd.read_csv("data/speech/autovot/manifest.csv")["vot_ms"].tolist(), [np.nan, 80])


def test_hillenbrands_tables_are_joined_by_name_and_zeros_become_blanks(server):
    files = {
        "timedata.dat": "File Start End\nm01ae 100.5 400 200 210\nb02iy 50 300 90 95",
        "iddata.dat": f"col1 = Filename\nb02iy.w 100.0 20{' 0' * 11} iy\nm01ae.w 0.0{' 0' * 11} 19 er *",
        "bigdata.dat": f"b02iy 250 240 400 0{' 900' * 25}\nm01ae 300 120 700 1800{' 900' * 25}",
        "m01ae.wav": wav(0.5),
        "b02iy.wav": wav(0.75),
    }
    server.publish("hillenbrand_audio", files)
    boy, man = pd.read_csv(download_data("hillenbrand_audio")).to_dict("records")
    assert (boy["word"], boy["group"], boy["heard_iy"], boy["file_dur"]) == ("heed", "boy", 20, 0.75)
    assert (man["start"], man["heard_er"], man["n_listeners"], man["F2"]) == (0.1005, 19, 19, 1800)
    assert np.isnan(boy["F2"])


def test_emodbs_marks_are_starts_and_a_stop_joins_its_parts(server):
    def xlabel(texts):
        return "signal x\n#\n" + "".join(f"    {n / 10:.6f}   -1 {text}\n" for n, text in enumerate(texts, 1))

    syllables = zip(["der", "la", "pen", "liegt", "auf", "dem", "eis", "schrank"], "02010021", strict=True)
    files = {
        "08a01Wa.wav": wav(),
        "lablaut/08a01Waxx.lablaut": xlabel(
            ["_d", "!d\t+asp", "E +hoe", "\t-hoe", "p", "!p", "pasp", "a", "."]
        ),
        "labsilb/08a01Wa.labsilb": xlabel([*(f"{text}\t{rating}.0" for text, rating in syllables), ".\t"]),
        "erkennung.txt": "Nr.\tSatz\n1\xa0\t08a01Wa.wav\t95,00\xa0\t62,50\n".encode("latin-1"),
    }
    server.publish("emodb", files)
    words = pd.read_csv(download_data("emodb"))
    assert words.loc[1, ["word", "start", "end", "prominence", "label"]].tolist() == [
        "Lappen",
        0.2,
        0.4,
        2,
        1,
    ]
    stops = pd.read_csv("data/speech/emodb/stops.csv").fillna(0)
    columns = ["label", "closure_start", "burst", "vowel_onset", "end", "aspiration_labelled"]
    assert stops[columns].to_numpy().tolist() == [["d", 0, 0.2, 0.3, 0.5, 0], ["p", 0.5, 0.6, 0.8, 0.9, 1]]
    phones = read_textgrid("data/speech/emodb/audio/08a01Wa.TextGrid")[1]
    assert [phone.label for phone in phones.intervals if phone.label] == ["d", "E", "p", "a"]
    token = pd.read_csv("data/speech/emodb/tokens.csv").loc[0]
    assert token[["label", "sex", "pct_natural"]].tolist() == ["anger", "f", 62.5]


def test_noise_is_mono_at_16_khz_and_cut_short(server):
    names = ("coffee-shop.ogg", "rain.ogg", "wind.ogg", "rir_clap.wav")
    server.publish("noise", dict.fromkeys(names, wav(0.1)) | {"rain.ogg": wav(31, 2000)})
    x, fs = soundfile.read(download_data("noise").with_name("rain.flac"))
    assert (fs, x.shape, np.abs(x).max()) == (16000, (480_000,), pytest.approx(0.9, abs=1e-4))


def test_vowels_without_a_digit_are_ambiguous(tmp_path):
    phones = [(0, 0.1, "AE1"), (0.1, 0.2, "F"), (0.2, 0.3, "ER0"), (0.4, 0.5, "IH"), (0.5, 0.6, "AO")]
    grid(tmp_path / "a.TextGrid", words=[(0, 0.3, "after"), (0.4, 0.6, "import")], phones=phones)
    table = vowel_table([tmp_path / "a.wav"])[["word", "label", "n_syllables", "stress_ambiguous"]]
    assert table.to_numpy().tolist() == [
        ["after", "1", 2, 0],
        ["after", "0", 2, 0],
        *[["import", "", 2, 1]] * 2,
    ]


def test_stress_is_aligned_as_in_the_manuals_table(data, server):
    pytest.importorskip("pocketsphinx")
    source = data / "speech/librispeech_stress/1089/1089-134686-0002.flac"
    text = source.with_suffix(".lab").read_text().strip()
    rated = "".join(
        f"{word.title()}\t1\t0\t{n}\t0\n,\tNA\tNA\tNA\tNA\n" for n, word in enumerate(text.split())
    )
    files = {
        f"1089/134686/{source.name}": source.read_bytes(),
        "1089/134686/1089-134686.trans.txt": f"{source.stem} {text.upper()}\n",
        "test.txt": f"<file>\t1089_134686_000001_000001.txt\nBefore\t0\t0\t9\t0\n{rated}",
    }
    server.publish("stress", files)
    built = pd.read_csv(download_data("stress", jobs=1))
    expected = pd.read_csv(data / "speech/stress.csv").query("path == @built.path[0]")
    assert built[["word", "label"]].to_numpy().tolist() == expected[["word", "label"]].to_numpy().tolist()
    assert np.median(np.abs(built["start"].to_numpy() - expected["start"].to_numpy())) <= 0.011
    words = pd.read_csv("data/speech/librispeech_stress/words.csv")
    assert list(zip(words["prominence_real"], words["word"], strict=True)) == list(enumerate(text.split()))


def test_rs_missing_values_and_factors_are_read(tmp_path):
    def integers(*values):
        return struct.pack(f">{len(values)}i", *values)

    def text(value):
        return integers(0x8009, len(value.encode())) + value.encode()

    def attribute(name, values):
        pair = integers(0x402, 1) + text(name) + integers(16, len(values)) + b"".join(map(text, values))
        return pair + integers(254)

    header = b"X\n" + integers(3, 0x40401, 0x30500, 5) + b"UTF-8"
    counts = integers(13, 2, 7, -(2**31))
    reals = integers(14, 2) + struct.pack(">d", 1.5) + integers(0x7FF00000, 1954)
    factor = integers(0x30D, 2, 2, 1) + attribute("levels", ["a", "ʃ"])
    frame = integers(0x313, 3) + counts + reals + factor + attribute("names", ["n", "x", "phone"])
    (tmp_path / "a.rds").write_bytes(gzip.compress(header + frame))
    assert read_data_frame(tmp_path / "a.rds").to_csv(index=False).split() == ["n,x,phone", "7,1.5,ʃ", ",,a"]


def test_a_set_with_no_aligned_sentence_is_refused(server):
    pytest.importorskip("pocketsphinx")
    server.publish("arctic", {"bdl/arctic_a0001.wav": wav(), "cmuarctic.data": '( arctic_a0001 "Xqzt." )'})
    with pytest.raises(ValueError, match=r"no sentence could be aligned: .*xqzt"):
        download_data("arctic", jobs=1)
    assert not Path("data").exists()
