import numpy as np
import pandas as pd
import pytest

from cochlearn.corpora import load_tokens, read_audio, read_table, read_textgrid, synthetic_prefix

CUES = ["c1_ms", "v_ms", "s_ms", "closure_ms", "vot_ms"]


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    tokens = load_tokens(synthetic_prefix.write(tmp_path_factory.mktemp("synthetic")))
    return tokens.astype(dict.fromkeys(CUES, float))


def grid(token):
    return {tier.name: tier.intervals for tier in read_textgrid(token.path.replace(".wav", ".TextGrid"))}


def test_it_has_the_papers_design(tokens):
    assert tokens.groupby(["speaker", "label", "prefix", "stress"]).size().tolist() == [25] * 40
    assert set(tokens.groupby(["speaker", "word", "stress"]).size()) == {5}
    assert set(tokens["synthetic"]) == {"yes"}


def test_textgrids_give_the_five_segments_exactly(tokens):
    for token in tokens.iloc[::25].itertuples():
        tiers = grid(token)
        inside = [p for p in tiers["phones"] if token.start <= p.start and p.end <= token.end]
        assert [1000 * (p.end - p.start) for p in inside] == pytest.approx([getattr(token, c) for c in CUES])
        assert (token.start, token.end, token.label) in tiers["target"]
        samples, fs = read_audio(token.path)
        assert tiers["phones"][-1].end == pytest.approx(len(samples) / fs)
        assert np.abs(samples).max() < 0.96


def test_praat_hears_each_segment_where_the_textgrid_puts_it(tokens):
    parselmouth = pytest.importorskip("parselmouth")
    rows = []
    for token in tokens.iloc[::20].itertuples():
        sound = parselmouth.Sound(token.path)
        _, _, _, vowel, fricative, closure, _, stressed, _ = grid(token)["phones"]
        parts = [sound.extract_part(p.start + 0.005, p.end - 0.001) for p in (vowel, fricative, closure)]
        middle = (stressed.start + stressed.end) / 2
        rows.append(
            [
                *(part.to_spectrum().get_centre_of_gravity() for part in parts[:2]),
                parts[0].get_intensity() - parts[2].get_intensity(),
                sound.to_pitch(pitch_floor=70).get_value_at_time(middle),
                sound.to_formant_burg().get_value_at_time(1, middle),
            ]
        )
    vowel_hz, fricative_hz, closure_db, f0, f1 = np.transpose(rows)
    assert vowel_hz.max() < 1500 < 4000 < fricative_hz.min()
    assert closure_db.min() > 25
    assert 70 < f0.min() < f0.max() < 320
    assert 500 < np.median(f1) < 750


def test_classes_differ_as_the_paper_says_and_overlap(tokens):
    cues = tokens[CUES].assign(
        length=tokens["end"] - tokens["start"], s_share=tokens["s_ms"] / (tokens["v_ms"] + tokens["s_ms"])
    )
    true, pseudo = (cues[tokens["label"] == label] for label in ("true", "pseudo"))
    assert np.sign(true.median() - pseudo.median())[["length", "vot_ms", "s_share"]].tolist() == [1, 1, -1]
    assert (true.quantile(0.1) < pseudo.quantile(0.9)).all()


def test_durations_are_those_of_real_speech(tokens, data):
    columns = ["c1_ms", "v_ms", "s_ms", "next_ms"]
    real = read_table(data / "speech/prefix.csv", numeric=columns).query("paper_like == '1'")
    made = tokens.assign(next_ms=tokens["closure_ms"] + tokens["vot_ms"])
    real, made = (np.log(t.query("prefix == 'dis'").set_index("label")[columns]) for t in (real, made))
    pd.testing.assert_frame_equal(real.groupby("label").mean(), made.groupby("label").mean(), atol=0.12)
    np.testing.assert_allclose(made.loc["pseudo"].std(), real.loc["pseudo"].std(), rtol=0.2)


def test_the_seed_fixes_every_byte(tmp_path):
    def written(name, seed):
        folder = synthetic_prefix.write(tmp_path / name, speakers=1, repetitions=1, seed=seed).parent
        return [file.read_bytes() for file in sorted(folder.rglob("*.*"))]

    first = written("a", 1)
    assert len(first) == 2 * 40 + 2  # with tokens.csv and the record
    assert first == written("b", 1) != written("c", 2)
