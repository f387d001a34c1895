import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import butter, sosfiltfilt

from cochlearn.corpora import (
    Interval,
    Tier,
    find_tier,
    load_tokens,
    read_audio,
    read_textgrid,
    write_textgrid,
)
from cochlearn.pipeline import predict, stimuli, train

# Synthetic words: a tone whose pitch names the word, and whose first part is long in a true prefix.
WORDS = {"mistimes": ("true", 0.3, 200), "mistakes": ("pseudo", 0.15, 310), "distrust": ("true", 0.3, 420)}
PAIRS = pd.DataFrame({"Host": ["mistakes", "Mistimes"], "Donor": ["mistimes", "mistakes"]})


@pytest.fixture
def tokens(tmp_path):
    rows = []
    for speaker, fs in {"ann": 16000, "bo": 22050}.items():
        for word, (label, length, hertz) in WORDS.items():
            for take in range(2):
                path, t = (
                    tmp_path / f"corpus/{speaker}/{word}{take}.wav",
                    np.arange(round((0.7 + length) * fs)) / fs,
                )
                path.parent.mkdir(parents=True, exist_ok=True)
                soundfile.write(path, 0.9 * 0.1**take * np.sin(2 * np.pi * hertz * t + 2 * take), fs, "FLOAT")
                end = 0.2 + length
                phones = [Interval(0, 0.2, "a"), Interval(0.2, end, label), Interval(end, end + 0.5, "t")]
                write_textgrid(
                    [Tier("words", [Interval(0.2, end + 0.5, word)]), Tier("phones", phones)],
                    path.with_suffix(".TextGrid"),
                )
                rows.append((str(path), 0.2, end, speaker, word, label))
    return pd.DataFrame(rows, columns=["path", "start", "end", "speaker", "word", "label"])


def part(row, start, end):
    x, fs = read_audio(row.path)
    return x[round(start * fs) : round(end * fs)], fs


def hertz(x, fs):
    return np.abs(np.fft.rfft(x * np.hanning(len(x)), fs)).argmax()


def test_the_donors_token_is_spliced_in_at_the_hosts_level_without_a_click(tokens, tmp_path):
    stimuli(tokens, tmp_path / "set", splice=PAIRS)
    table = load_tokens(tmp_path / "set/tokens.csv")
    assert table["kind"].tolist() == 8 * ["spliced", "control"]
    for row in table.itertuples():
        (inside, fs), (after, _) = (
            part(row, row.start + 0.01, row.end - 0.01),
            part(row, row.end + 0.01, row.end + 0.4),
        )
        label, length, pitch = WORDS[row.donor_word]
        assert (row.label == row.host_label) == (row.kind == "control")
        assert row.label == label
        assert row.donor_file != row.host_file
        assert (row.donor_word == row.word) == (row.kind == "control")
        assert hertz(inside, fs) == pytest.approx(pitch, abs=2)
        assert hertz(after, fs) == pytest.approx(WORDS[row.word][2], abs=2)
        assert row.end - row.start == pytest.approx(length, abs=0.0041)
        assert inside.std() == pytest.approx(after.std(), rel=0.05)
        whole = read_audio(row.path)[0]
        assert (
            np.abs(sosfiltfilt(butter(4, 2500, "high", fs=fs, output="sos"), whole)).max()
            < 0.005 * np.abs(whole).max()
        )

        tiers = read_textgrid(row.path.replace(".wav", ".TextGrid"))
        phones = [each for each in find_tier(tiers, "phones").intervals if each.label]
        assert [each.label for each in phones] == ["a", label, "t"]
        assert phones[1][:2] == pytest.approx((row.start, row.end), abs=1e-4)
        (word,) = (each for each in find_tier(tiers, "words").intervals if each.label)
        assert (word.label, word.end) == (row.word, pytest.approx(row.end + 0.5, abs=1e-4))


def test_loud_noise_lowers_the_whole_set_and_clips_nothing(tokens, tmp_path):
    stimuli(tokens[:2], tmp_path / "set", conditions=["white:-25", "pink:10"])
    sounds = {
        key: [read_audio(path)[0] for path in rows["path"]]
        for key, rows in load_tokens(tmp_path / "set/tokens.csv").groupby("condition")
    }
    assert 0.9 < max(np.abs(x).max() for x in sounds["white:-25"]) < 0.99
    for quiet, noisy in zip(sounds["quiet"], sounds["pink:10"], strict=True):
        speech, noise = quiet[5000:-5000], (noisy - quiet)[1000:-1000]
        assert 20 * np.log10(speech.std() / noise.std()) == pytest.approx(10, abs=0.7)


def test_a_model_hears_the_same_files(tokens, tmp_path, cochlearn):
    tokens.to_csv(tmp_path / "corpus/tokens.csv", index=False)
    PAIRS.to_csv(tmp_path / "pairs.csv", index=False, sep=";")
    for _ in range(2):
        done = cochlearn(
            "stimuli",
            "corpus/tokens.csv",
            "--splice",
            "pairs.csv",
            "--in",
            "babble:5",
            "-o",
            "set",
            cwd=tmp_path,
        )
        assert "Wrote 32 stimuli" in done.stderr
    heard = predict(
        train(tokens, "label", features="durations", classifier="logistic"), tmp_path / "set/tokens.csv"
    ).table
    assert len(heard) == 32
    assert (heard["predicted"] == heard["label"]).all()


def test_a_host_without_a_donor_or_a_control_is_listed(tokens, tmp_path):
    lacking = tokens.drop(index=[3, 6, 7])  # ann has one mistakes, and bo no mistimes
    made = stimuli(lacking, tmp_path / "set", splice=PAIRS)
    assert set(made.table["word"]) == {"mistimes"}
    assert [reason.split(",")[0] for reason in made.skipped["reason"]] == [
        "its speaker has no other token of its class",
        *2 * ["its speaker has no token of 'mistimes' to splice in"],
    ]
    with pytest.raises(ValueError, match="no token has 'misfits'"):
        stimuli(tokens, tmp_path / "other", splice=PAIRS.replace("mistakes", "misfits"))
    assert not (tmp_path / "other").exists()
