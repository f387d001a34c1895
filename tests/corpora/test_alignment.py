import shutil

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import fftconvolve

from cochlearn.corpora import align_corpus, is_silence, load_tokens, read_table, read_textgrid
from cochlearn.corpora.align.decoder import check_length
from cochlearn.corpora.align.lexicon import Lexicon, read_dictionary
from cochlearn.corpora.align.noise import denoised, is_noisy
from cochlearn.corpora.align.transcript import read_slots

pocketsphinx = pytest.importorskip("pocketsphinx")


@pytest.fixture(scope="module")
def lexicon():
    own = {"wug": [("W", "AH1", "G")]}
    return Lexicon(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"), own)


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    """Synthetic speech from Praat, and the times at which it says its words."""
    praat = pytest.importorskip("parselmouth").praat
    voice = praat.call("Create SpeechSynthesizer", "English (America)", "Male1")
    pause, parts, middles = np.zeros(4800), [], []
    for word in ("she", "mistimes", "six", "fishes"):
        sound = praat.call(voice, "To Sound", word, False)[0]
        x = soxr.resample(sound.values[0], sound.sampling_frequency, 16000)
        x = x[slice(*np.flatnonzero(abs(x) > 0.01)[[0, -1]])]
        middles.append((sum(map(len, parts)) + len(pause) + len(x) / 2) / 16000)
        parts += [pause, x / 2]
    return np.concatenate([*parts, pause]), middles


def shown(text, lexicon):
    slots = ["|".join(map(" ".join, slot)) for slot in read_slots(text, lexicon)]
    return " ".join(f"({slot})" if "|" in slot else slot for slot in slots if slot)


def spoken(tier):
    return [each for each in tier.intervals if not is_silence(each.label)]


@pytest.mark.parametrize(
    ("word", "phones"),
    [
        ("mistime", "M IH0 S T AY1 M"),
        ("mistimes", "M IH0 S T AY1 M Z"),
        ("mistyped", "M IH0 S T AY1 P T"),
        ("mistiming", "M IH0 S T AY1 M IH0 NG"),
        ("mis-sort", "M IH0 S AO1 R T"),
        ("wugs", "W AH1 G Z"),
        ("diswugged", "D IH0 S W AH1 G D"),
        ("misbatches", "M IH0 S B AE1 CH IH0 Z"),
        ("xqzt", ""),
    ],
)
def test_words_are_built_from_stems(lexicon, word, phones):
    found = [" ".join(each) for each in lexicon.pronounce(word)]
    assert phones in found if phones else not found


def test_transcripts_as_people_type_them(lexicon):
    text = "“Don’t,” said Mr. Wug—a 'well-known' wug-keeper [laughs]… in the U.S. & more!"
    assert shown(text, lexicon) == "don't said mr wug a well known wug keeper in the u.s. and more"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I´m sure itʼs Ann`s", "i'm sure it's ann's"),
        ("(laughs) so ((cough)) {LG} <<fast>> [a [b] c] *sighs* (0.4) (.) on", "so on"),
        ("it was (I think) red ((door slams))", "it was (i think|) red (door slams|)"),
        (
            "Interviewer: yes. Mary Ann: no\nS1: well\n*XQZ: so\nB: on",
            "(interviewer|) yes (mary ann|) no well so on",
        ),
        ("and then at last he said: no", "and then at last he said no"),
        ("(be)cause", "(because|cause)"),
        ("an mp3, 2-3 days", "an mp three two (to|) three days"),
        ("(the xqzt that we saw) fell", "the xqzt that we saw fell"),
        ("[noise] (laughs)", ""),
    ],
)
def test_notes_and_speakers_are_not_words(lexicon, text, words):
    assert shown(text, lexicon) == words


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("121", "one hundred twenty one|a hundred and twenty one|one twenty one|one two one"),
        ("1,500.", "one thousand five hundred|fifteen hundred"),
        ("1905", "nineteen oh five|nineteen hundred and five"),
        ("2019", "twenty nineteen|two thousand and nineteen"),
        ("1980s", "nineteen eighties"),
        ("22nd", "twenty second"),
        ("0.05", "zero point zero five|point oh five"),
        ("-4", "minus four"),
        ("$3.50", "three dollars and fifty cents|three fifty"),
        ("£1", "one pound|a pound"),
        ("$2.5 million", "two point five million dollars"),
        ("12 %", "twelve percent"),
        ("9:05", "nine oh five"),
        ("3/4", "three quarters"),
        ("007", "oh oh seven"),
    ],
)
def test_numbers_are_spoken(lexicon, written, said):
    (slot,) = read_slots(written, lexicon)
    assert set(said.split("|")) <= {" ".join(reading) for reading in slot}


@pytest.mark.parametrize(
    ("word", "patterns"),
    [
        ("established", {"010"}),
        ("undestroying", {"0010"}),
        ("record", {"10", "01"}),  # the vowels tell the noun from the verb
        ("import", {""}),  # and here they do not
    ],
)
def test_stress(lexicon, word, patterns):
    assert {"".join(phone[2:] for phone in each) for each in lexicon.pronounce(word)} == patterns


def test_dictionaries(put):
    text = ";;; mine\nWUG  W AH1 G\nwug(2)\t0.5\tw uh1 g # rare\n\n<unk> spn\n"
    assert read_dictionary(put("d.dict", text)) == {"wug": [("W", "AH1", "G"), ("W", "UH1", "G")]}
    with pytest.raises(ValueError, match=r"d\.dict: line 2: 'ʌ' is not an ARPAbet phone"):
        read_dictionary(put("d.dict", "a AH\nwug w ʌ g\n"))


def test_aligning_a_folder(put, tmp_path, speech):
    x, middles = speech
    texts = {"good": "She mistimes six fishes.", "new": "she mistimes syx fishes", "wrong": "she " * 60}
    for name, text in texts.items():
        put(f"in/s1/{name}.wav", soxr.resample(x, 16000, 44100), fs=44100), put(f"in/s1/{name}.lab", text)
    put("in/s1/bare.wav", x)
    done = align_corpus(tmp_path / "in", out := tmp_path / "out")
    assert (done.written, done.unknown) == ([out / "s1" / "good.TextGrid"], {"syx": 1})
    reasons = read_table(out / "skipped.csv")["reason"].str[:14].tolist()
    assert reasons == ["no transcript;", "not in the dic", "the transcript"]
    words, phones = map(spoken, read_textgrid(done.written[0]))
    assert all(word.start < middle < word.end for word, middle in zip(words, middles, strict=True))
    assert [phone.label for phone in phones[:6]] == ["SH", "IY1", "M", "IH0", "S", "T"]
    assert min(phone.end - phone.start for phone in phones) > 0.0299

    done.written[0].write_text("corrected by hand")
    again = align_corpus(tmp_path / "in", out, dictionary=put("d.txt", "syx S IH1 K S"))
    assert (again.kept, done.written[0].read_text()) == (done.written, "corrected by hand")
    with pytest.warns(UserWarning, match="skipped"):
        tokens = load_tokens(tmp_path / "in", match="syx", annotations=out)
    assert tokens[["phones", "stress"]].to_numpy().tolist() == [["S IH1 K S", "1"]]


def test_a_long_recording_is_aligned_in_pieces(put, tmp_path, speech):
    x, middles = speech
    put("a.wav", np.r_[np.tile(x, 10), np.zeros(45 * 16000), x, x])
    put("a.txt", "she mistimes six fishes\n" * 12)
    words = spoken(read_textgrid(align_corpus(tmp_path, tmp_path).written[0])[0])
    expected = np.add.outer(np.arange(12) * len(x) / 16000, middles).ravel()
    expected[40:] += 45
    assert expected[-1] > 30
    assert all(word.start < middle < word.end for word, middle in zip(words, expected, strict=True))


def test_noise_is_turned_down_and_speech_is_not(speech):
    clean = np.pad(speech[0], (0, -len(speech[0]) % 160)) * 8000 / abs(speech[0]).max()
    noisy = clean + np.random.default_rng(0).normal(0, clean.std(), len(clean))
    frames = np.rint(noisy).astype(np.int16).reshape(-1, 160)
    assert is_noisy(frames)
    heard = denoised(frames).ravel()
    assert heard[:4000].std() < 0.4 * noisy[:4000].std()
    assert (heard - clean).std() < 0.5 * clean.std()


def test_a_long_noisy_recording_aligns(data, put, tmp_path):
    paths = sorted((data / "speech" / "librispeech_stress").glob("2[36]*/*.flac"))[:7]
    parts = [x / x.std() for x in (soundfile.read(path)[0] for path in paths)]
    x, rain = np.concatenate(parts), soundfile.read(data / "noise" / "rain.flac")[0]
    x += 0.56 * np.resize(rain, len(x)) / rain.std()  # 5 dB under the speech
    put("a.wav", 0.9 * x / abs(x).max())
    put("a.lab", " ".join(path.with_suffix(".lab").read_text() for path in paths))
    (written,) = align_corpus(tmp_path, tmp_path, jobs=1).written
    starts = np.cumsum([0, *map(len, parts[:-1])]) / 16000
    grids = (read_textgrid(path.with_suffix(".TextGrid")) for path in paths)
    clean = [
        start + word.start for start, grid in zip(starts, grids, strict=True) for word in spoken(grid[0])
    ]
    found = [word.start for word in spoken(read_textgrid(written)[0])]
    assert np.mean(np.abs(np.subtract(found, clean)) < 0.1) > 0.9


def test_a_dialogue_with_utterance_tiers(put, tmp_path, speech):
    (x, middles), text = speech, "she mistimes six fishes"
    length = len(x) / 16000
    put("in/d.wav", np.c_[np.r_[x, 0 * x], np.r_[0 * x, x]])
    grid = put("in/d.TextGrid", {"A": [(0, length, text)], "B": [(length, 2 * length, text)]})
    before, options = grid.read_bytes(), {"tiers": ["A", "B"], "channel": {"A": 1, "B": 2}}
    tiers = read_textgrid(align_corpus(tmp_path / "in", tmp_path / "out", **options).written[0])
    assert [tier.name for tier in tiers] == ["A - words", "A - phones", "B - words", "B - phones"]
    assert spoken(tiers[2])[1].start < length + middles[1] < spoken(tiers[2])[1].end
    assert not align_corpus(tmp_path / "in", tmp_path / "in", **options).written
    assert grid.read_bytes() == before


def test_a_users_own_skipped_csv_is_not_replaced(put, tmp_path):
    put("a.wav"), put("skipped.csv", "speaker,why\ns1,had a cold\n")
    with pytest.raises(ValueError, match=r"skipped\.csv"):
        align_corpus(tmp_path, tmp_path)


def test_another_sentences_transcript_is_refused(data, put, tmp_path):
    source = data / "speech" / "arctic_stress" / "bdl"
    shutil.copy(source / "arctic_a0002.wav", tmp_path / "a.wav")
    put("a.lab", "the cat sat on a mat")
    assert "fits the audio poorly" in align_corpus(tmp_path, tmp_path).skipped["reason"].item()
    assert align_corpus(tmp_path, tmp_path, lenient=True).written


def test_the_sound_chooses_among_readings(put, tmp_path, speech):
    texts = ["Teacher: she mistimes 6 fishes (door slams)", "She mistimes (leans forward) six fishes"]
    for n, text in enumerate(texts):
        put(f"{n}.wav", speech[0]), put(f"{n}.txt", text)
    found = [spoken(read_textgrid(path)[0]) for path in align_corpus(tmp_path, tmp_path, jobs=1).written]
    assert [[word.label for word in words] for words in found] == [["she", "mistimes", "six", "fishes"]] * 2


def test_spoken_words_in_parentheses_or_before_a_colon_are_kept(data, put, tmp_path):
    shutil.copy(data / "speech/arctic_stress/slt/arctic_a0003.wav", tmp_path / "a.wav")
    put("a.txt", "For the 20th time: (that evening) the 2 men (turns the page)\nNarrator: shook hands.")
    words = spoken(read_textgrid(align_corpus(tmp_path, tmp_path, jobs=1).written[0])[0])
    said = "for the twentieth time that evening the two men shook hands"
    assert [word.label for word in words] == said.split()


@pytest.mark.parametrize("condition", ["noisy room", "click", "beep", "other speech"])
def test_right_transcripts_align_and_wrong_ones_do_not(data, put, tmp_path, condition):
    source = data / "speech" / "arctic_stress"
    x, other = (soundfile.read(source / name)[0] for name in ("slt/arctic_a0011.wav", "bdl/arctic_a0020.wav"))
    before = np.zeros(32000)
    if condition == "noisy room":
        room, cafe = (soundfile.read(data / f"noise/{n}.flac")[0] for n in ("rooms/auditorium", "cafe"))
        x = fftconvolve(x, room[abs(room).argmax() :])[: len(x)]
        x, before = x / x.std() + 0.3 * cafe[: len(x)] / cafe[: len(x)].std(), before[:0]
    elif condition == "other speech":
        before[:20000] = other[8000:28000]
    else:
        length = 8 if condition == "click" else 4000
        before[1000 : 1000 + length] = 150 * abs(x).max() * np.sin(0.4 * np.arange(length))
    x = np.r_[before, x]
    for name, sentence in {"right": "a0011", "wrong": "a0012"}.items():
        put(f"{name}.wav", 0.9 * x / abs(x).max())
        shutil.copy(source / f"slt/arctic_{sentence}.lab", tmp_path / f"{name}.lab")
    (written,) = align_corpus(tmp_path, tmp_path, jobs=1).written
    found, clean = (
        spoken(read_textgrid(path)[0]) for path in (written, source / "slt/arctic_a0011.TextGrid")
    )
    assert written.stem == "right"
    starts = [word.start - len(before) / 16000 for word in found]
    np.testing.assert_allclose(starts, [word.start for word in clean], atol=0.15)


def test_limits():
    with pytest.raises(ValueError, match="limit of"):
        check_length(7200, 10)


def test_voicing_onsets_agree_with_the_autovot_authors(data, put, tmp_path):
    source = data / "speech" / "autovot"
    marks = read_table(source / "manifest.csv", ["word_start", "vot_end"]).query("vot_hand_marked == '1'")
    for mark in marks.itertuples():
        words = spoken(read_textgrid(source / mark.textgrid)[1])
        put(f"in/{mark.path[:-4]}.lab", " ".join(word.label for word in words))
        shutil.copy(source / mark.path, tmp_path / "in" / mark.path)
    assert len(align_corpus(tmp_path / "in", tmp_path / "out", jobs=2).written) == 150
    errors = []
    for mark in marks.itertuples():
        words, phones = map(spoken, read_textgrid(tmp_path / "out" / mark.textgrid))
        start = min((w.start for w in words if w.label == mark.word), key=lambda t: abs(t - mark.word_start))
        errors.append(1000 * abs(next(p.end for p in phones if p.start == start) - mark.vot_end))
    print(f"median {np.median(errors):.1f} ms; {np.mean(np.array(errors) <= 20):.0%} within 20 ms")
    assert np.median(errors) <= 10
