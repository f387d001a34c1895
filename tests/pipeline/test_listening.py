"""`compare` in noise, and beside listeners' answers."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.special import expit
from scipy.stats import pearsonr

from cochlearn.evaluation.agreement import agreement, drawn_answers
from cochlearn.pipeline import compare


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """Synthetic tokens, whose class is a faint high tone beside a loud low one."""
    folder, rng, t = tmp_path_factory.mktemp("tones"), np.random.default_rng(0), np.arange(6400) / 16000
    for n in range(60):
        x = np.sin(2 * np.pi * rng.uniform(150, 250) * t) + 0.03 * (n % 2) * np.sin(2 * np.pi * 3000 * t)
        soundfile.write(folder / f"{n}.wav", 0.3 * x, 16000)
    table = pd.DataFrame(
        {"path": [f"{n}.wav" for n in range(60)], "label": np.arange(60) % 2, "speaker": np.arange(60) // 10}
    )
    table.assign(start=0.1, end=0.3).to_csv(folder / "tokens.csv", index=False)
    return folder / "tokens.csv"


def test_a_faint_cue_goes_as_the_noise_rises_and_training_is_unchanged(tones, tmp_path):
    options = {"features": "spectral", "classifiers": "logistic", "shuffles": 0}
    soundfile.write(tmp_path / "dry.wav", np.eye(50)[7], 16000)
    found = compare(
        tones, "label", test_in=["white:70", "white:-10", f"room:{tmp_path / 'dry.wav'}"], **options
    )
    table = found.conditions.set_index("condition")
    assert list(table.columns[2:]) == list(found.summary.columns)
    assert table.loc[["quiet", "white:70", "room:dry"], "accuracy"].min() == 1
    assert table.loc["white:-10", "accuracy"] < 0.7
    pd.testing.assert_frame_equal(found.predictions, compare(tones, "label", **options).predictions)
    again = compare(tones, "label", test_in="white:-10", cache=False, **options).conditions
    assert again["log_loss"].iloc[1] == table.loc["white:-10", "log_loss"]


def test_the_command_writes_the_conditions(tones, tmp_path, cochlearn):
    arguments = (
        "compare",
        tones,
        "--label",
        "label",
        "-c",
        "gaussian",
        "-o",
        tmp_path / "out",
        "--shuffles",
        0,
    )
    done = cochlearn(*arguments, "-f", "spectral", "--test-in", "babble:0", "--test-in", "pink:10")
    assert "babble:0" in done.stderr
    assert pd.read_csv(tmp_path / "out/conditions.csv")["condition"].tolist() == [
        "quiet",
        "babble:0",
        "pink:10",
    ]
    assert (tmp_path / "out/conditions.png").exists()
    assert "changes the sound" in cochlearn(*arguments, "--cues", "end", "--test-in", "pink:10").stderr


@pytest.fixture(scope="module")
def continuum():
    """Simulated listeners, whose boundary is at step 5.5 where that of the labels is at 4.5."""
    rng, step = np.random.default_rng(1), np.tile(np.arange(1, 9), 30)
    voiceless = rng.binomial(20, expit(1.2 * (step - 5.5)))
    table = pd.DataFrame(
        {
            "id": np.arange(240),
            "speaker": np.arange(240) // 24,
            "step": step,
            "vot": step + rng.normal(0, 0.3, 240),
        }
    )
    return table.assign(label=np.where(step > 4, "p", "b"), heard_b=20 - voiceless, HEARD_P=voiceless)


OPTIONS = {"cues": "vot", "classifiers": "logistic", "shuffles": 0}


def test_agreement_is_pearsons_r_and_the_cross_entropy(continuum):
    found = compare(continuum, "label", responses="heard_*", **OPTIONS)
    p, share, is_p = (
        found.predictions["p.p"].clip(1e-15, 1 - 1e-15),
        continuum["HEARD_P"] / 20,
        continuum["label"] == "p",
    )
    row = found.agreement.iloc[0]
    assert row["token_r"] == pytest.approx(pearsonr(p.where(is_p, 1 - p), share.where(is_p, 1 - share))[0])
    assert row["cross_entropy"] == pytest.approx(
        -(share * np.log(p) + (1 - share) * np.log(1 - p)).mean(), rel=0.02
    )
    assert row["token_r_low"] < row["token_r"] < row["token_r_high"] < row["token_r_ceiling"] < 1
    assert np.isnan(row["confusion_r"])


def test_a_model_that_learns_from_answers_takes_the_listeners_boundary(continuum, tmp_path):
    plain, taught = (
        compare(continuum, "label", responses="heard_*", train_on_responses=on, **OPTIONS)
        for on in (False, True)
    )
    for found, boundary in (plain, 4.5), (taught, 5.5):
        fits = found.psychometric.groupby("source")[["boundary", "slope"]].first()
        assert fits.loc["listeners"].tolist() == pytest.approx([5.5, 1.2], abs=0.1)
        assert fits.loc["cues, logistic", "boundary"] == pytest.approx(boundary, abs=0.15)
    assert taught.agreement["cross_entropy"].item() < 0.7 * plain.agreement["cross_entropy"].item()
    taught.write(tmp_path)
    assert {"agreement.csv", "agreement.png", "psychometric.png"} <= {
        file.name for file in tmp_path.iterdir()
    }


def test_a_table_of_trials_gives_what_its_counts_give(continuum, tones, tmp_path):
    trials = pd.concat(
        pd.DataFrame({"ID": continuum["id"].repeat(continuum[column]), "Response": answer})
        for answer, column in {"B": "heard_b", "p ": "HEARD_P"}.items()
    )
    pd.concat([trials, pd.DataFrame({"ID": [0, 999], "Response": ["NA", "b"]})]).to_csv(
        tmp_path / "t.csv", sep=";", index=False
    )
    by_trial, by_count = (
        compare(continuum, "label", responses=r, **OPTIONS) for r in (tmp_path / "t.csv", "heard_*")
    )
    pd.testing.assert_frame_equal(by_trial.agreement, by_count.agreement)
    assert {"Left out 1 trial with no answer.", "Left out 1 trial of no token."} <= set(by_trial.notes)

    files = pd.DataFrame(
        {
            "file": [f"C:\\\\lab\\\\{n}.mp3" for n in range(50)],
            "speaker": "listener",
            "answer": np.arange(50) % 2,
        }
    )
    found = compare(tones, "label", features="spectral", classifiers="logistic", shuffles=0, responses=files)
    assert found.agreement["tokens"].item() == 50
    assert found.agreement["cross_entropy"].item() < 0.1


@pytest.mark.parametrize(
    ("responses", "cause"),
    [
        ("said_*", "must match a column for each answer"),
        ("trials.csv", "no such table"),
        (pd.DataFrame({"speaker": [0, 1], "response": "b"}), "does not tell the tokens apart"),
        (pd.DataFrame({"id": [0, 1], "response": "left"}), "none of the listeners' answers"),
    ],
)
def test_answers_that_cannot_be_used_are_refused(continuum, responses, cause):
    with pytest.raises(ValueError, match=cause):
        compare(continuum, "label", responses=responses, **OPTIONS)


def test_the_true_probabilities_reach_the_ceiling():
    rng, y = np.random.default_rng(0), np.arange(1500) % 5
    pull = 8 * np.eye(5) + rng.gamma(0.5, 0.6, (5, 5))
    truth = np.array([rng.dirichlet(pull[k]) for k in y])
    counts = np.column_stack([rng.multinomial(10, truth), np.zeros(1500)])
    row = agreement(y, counts, [truth], np.arange(1500) // 50, 0).iloc[0]
    assert row["token_r"] == pytest.approx(row["token_r_ceiling"], abs=0.03)
    assert row["token_r"] < 0.85
    means = [
        np.array([each[y == k].mean(0) for k in range(5)])[~np.eye(5, dtype=bool)]
        for each in (truth, counts[:, :5] / 10)
    ]
    assert row["confusion_r"] == pytest.approx(pearsonr(*means)[0])
    assert row["cross_entropy_ceiling"] < row["cross_entropy"]


def test_drawn_answers_keep_the_proportions():
    drawn = drawn_answers(np.tile([14.0, 5, 1, 3], (4000, 1)), 5, 0)
    assert np.bincount(drawn.ravel()) / drawn.size == pytest.approx([0.7, 0.25, 0.05], abs=0.005)


def test_the_finding_gives_a_cues_direction_and_size(continuum):
    found = compare(continuum.assign(vot_ms=10 * continuum["vot"]), "label", **OPTIONS | {"cues": "vot_ms"})
    assert "In “p”, compared with “b”, vot_ms is 40" in found.finding
    assert found.cues["difference"].item() == pytest.approx(40, abs=1)
