"""Ways in which a model could be tested on what it has learned. All the data is synthetic."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn.corpora import Selection, load_corpus
from cochlearn.evaluation.groups import predicts
from cochlearn.evaluation.twins import equal_rows
from cochlearn.pipeline import compare
from cochlearn.pipeline.comparison.copies import token_codes
from cochlearn.pipeline.comparison.splits import training_groups
from cochlearn.pipeline.dataset import Dataset

CUES = list("abcdef")


def noise(rows=100, speakers=1):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, len(CUES))).round(3), columns=CUES)
    return table.assign(
        label=rng.choice(["x", "y"], rows), speaker=np.arange(rows) % speakers, id=range(rows)
    )


def run(table, **options):
    return compare(table, "label", **{"cues": CUES, "classifiers": "gaussian", "shuffles": 0, **options})


def test_a_word_is_held_out_whenever_it_helps_to_predict_the_label():
    rng, words = np.random.default_rng(0), np.arange(400) % 40
    leaning = (words % 2) ^ (rng.random(400) < 0.25)
    assert run(noise(400).assign(word=words, label=leaning)).settings["hold_out"] == ["word"]
    assert np.mean([predicts(words, rng.integers(2, size=400)) for _ in range(200)]) < 0.08
    assert not predicts(np.arange(400), leaning)


@pytest.mark.parametrize(
    ("speakers", "rename", "together"),
    [(1, lambda s: s, True), (6, lambda s: s + 10, True), (6, lambda s: np.arange(100) // 17, False)],
    ids=["one speaker", "each speaker under two names", "copies among all speakers"],
)
def test_no_model_is_tested_on_a_copy_of_a_row_that_it_learned(speakers, rename, together):
    table = noise(speakers=speakers)
    found = run(pd.concat([table, table.assign(speaker=rename(table["speaker"]), id=table["id"] + 100)]))
    for split in found.trials.splits:
        assert not set(split.train % 100) & set(split.test % 100)
    folds = found.predictions["fold"].to_numpy()
    assert (folds[:100] == folds[100:]).all() == together
    assert any("recur in 100 tokens" in note for note in found.notes)


def test_rows_that_recur_by_nature_are_not_copies():
    rng = np.random.default_rng(0)
    natural = [
        rng.integers(3, size=(300, 3)),
        rng.normal(40, 15, size=(300, 1)).round(),
        rng.normal(40, 15, size=(3000, 2)).round(),
        rng.integers(2, size=(30, 20))[rng.integers(30, size=900)],  # the features of thirty phones
        rng.normal(size=(7, 2))[np.arange(140) % 7],  # the steps of a continuum
    ]
    for values in natural:
        assert equal_rows(pd.DataFrame(values)).max() + 1 == len(values)
    ratings = rng.integers(7, size=(100, 8))
    assert equal_rows(pd.DataFrame(np.vstack([ratings, ratings]))).max() + 1 == 100


def test_copied_files_and_overlapping_stretches_are_one_token(tmp_path):
    for seed, name in enumerate("ab"):
        soundfile.write(tmp_path / f"{name}.wav", np.random.default_rng(seed).uniform(-1, 1, 8000), 8000)
    shutil.copy(tmp_path / "a.wav", tmp_path / "copy.wav")
    rows = [("a", 0, 0.2), ("copy", 0, 0.2), ("a", 0.1, 0.3), ("a", 0.299, 0.5), ("b", 0, 0.2)]
    table = pd.DataFrame(
        [(str(tmp_path / f"{n}.wav"), *t) for n, *t in rows], columns=["path", "start", "end"]
    )
    assert pd.factorize(token_codes(Dataset.open(table, Selection())))[0].tolist() == [0, 0, 0, 1, 2]


def test_a_model_of_all_the_tokens_tunes_for_new_words_if_they_give_the_label():
    table = noise(120, speakers=4).assign(word=np.arange(120) // 6)
    for label, size in ((table["word"] % 2, 20), (np.arange(120) // 4 % 2, 4)):
        data = Dataset.open(
            table.assign(label=label, word=table["word"] // (1 if size == 20 else 4)), Selection()
        )
        assert training_groups(data.with_text(["label"]), "label", "speaker").max() + 1 == size


def recordings(root, folders):
    rng = np.random.default_rng(0)
    for folder, label in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        for take in range(2):
            soundfile.write(root / folder / f"{label}_{take}.wav", rng.uniform(-0.1, 0.1, 2400), 8000)
    return root


def from_folder(source, **options):
    return compare(source, "label", features="energy", classifiers="gaussian", shuffles=0, jobs=1, **options)


def test_both_folder_levels_are_held_out_if_either_could_be_the_speaker(tmp_path):
    recordings(tmp_path, [(f"day{d}/wav/S{s}", "xy"[s % 2]) for d in range(3) for s in range(6)])
    for found in (
        from_folder(tmp_path, names="{label}_*"),
        from_folder(load_corpus(tmp_path, names="{label}_*")),
    ):
        parts = found.data.tokens["path"].str.split("/")
        for level in (parts.str[-4].to_numpy(), parts.str[-2].to_numpy()):
            assert not any(set(level[split.train]) & set(level[split.test]) for split in found.trials.splits)
        assert "'day0', 'day1', 'day2'" in found.notes[0]
        assert "'S0', 'S1'" in found.notes[1]
    assert from_folder(tmp_path, names="{speaker}/{label}_*").settings["hold_out"] == ["speaker"]


@pytest.mark.parametrize("inner", ["{label}", "S{speaker}-take{label}"])
def test_inner_folders_that_cannot_cross_the_speakers_change_nothing(inner, tmp_path):
    folders = [(f"S{s}/{inner.format(label=label, speaker=s)}", label) for s in range(3) for label in "xy"]
    assert from_folder(recordings(tmp_path, folders), names="{label}_*").settings["hold_out"] == ["speaker"]


def test_a_layout_that_is_unsound_under_one_reading_stops_the_run(tmp_path):
    recordings(tmp_path, [(f"day{d}/S{s}", "xy"[s]) for d in range(3) for s in range(2)])
    with pytest.raises(ValueError, match=r"speakers could be.*'day0'.*'S0'.*--names"):
        from_folder(tmp_path, names="{label}_*")
    assert from_folder(tmp_path, names="{label}_*", speaker="speaker").settings["hold_out"] == ["speaker"]
