"""The released sets' accuracy on real speech: `python -m cochlearn.benchmarks.real_speech DATA/speech`."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import soundfile
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..auditory import Sound
from ..auditory.level import survey
from ..classifiers import RVMClassifier
from ..corpora import load_tokens, read_audio
from ..pipeline import compare, extract_features, predict, train
from ..reports import markdown_table

SETS = ["auditory", "mfcc", "cochlear", "energy"]
SNR_DB = 10


class Task(NamedTuple):
    metric: str
    held_out: str
    folds: int
    repeats: int
    development: Any  # which of the sorted speakers the settings were chosen on


TASKS = {
    "stress": Task("auc", "speaker", 5, 1, lambda n: n % 2 == 0),
    "voicing": Task("auc", "speaker", 2, 1, lambda n: n == 0),
    "digits": Task("accuracy", "speaker", 6, 1, lambda n: n < 4),
    "prefix": Task("auc", "word", 5, 20, lambda n: n % 3 != 2),
}


def _score(task: Task, truth: Any, probabilities: Any, classes: Any) -> float:
    if task.metric == "accuracy":
        return float(np.mean(np.asarray(classes)[probabilities.argmax(axis=1)] == truth))
    auc: Any = roc_auc_score(truth == classes[1], probabilities[:, 1])
    return auc


def _with_noise(tokens: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The same tokens in copies of their recordings, with white noise under the active speech."""
    rng, copies = np.random.default_rng(0), {}
    for number, path in enumerate(tokens["path"].unique()):
        x, fs = read_audio(path)
        noisy = x + rng.normal(0, survey(Sound.of(x, fs)).rms * 10 ** (-SNR_DB / 20), len(x))
        copies[path] = str(folder / f"{number}.wav")
        soundfile.write(copies[path], 0.9 * noisy / np.abs(noisy).max(), fs)
    return tokens.assign(path=tokens["path"].map(copies))


def _in_noise(task: Task, name: str, tokens: pd.DataFrame, noisy: pd.DataFrame, folds: Any) -> float:
    """Train on clean tokens and test on noisy ones, in the given folds: (repeats, tokens)."""
    clean, heard = (extract_features(table, name).features.to_numpy() for table in (tokens, noisy))
    labels, scores = tokens["label"].to_numpy(str), []
    for test in (dealt == fold for dealt in folds for fold in np.unique(dealt)):
        model = make_pipeline(StandardScaler(), RVMClassifier()).fit(clean[~test], labels[~test])
        if len(set(labels[test])) > 1:
            scores.append(_score(task, labels[test], model.predict_proba(heard[test]), model.classes_))
    return float(np.mean(scores))


def _task_scores(task: Task, tokens: pd.DataFrame) -> Iterator[tuple[str, float]]:
    design: Any = {"hold_out": [task.held_out], "folds": task.folds, "repeats": task.repeats}
    found = compare(tokens, "label", features=SETS, classifiers=["rvm", "svm"], **design)
    summary = found.summary.set_index(["features", "classifier"])[task.metric].to_dict()
    for name in SETS:
        yield f"{name}, RVM", summary[name, "rvm"]
    for name in SETS[:2]:
        yield f"{name}, SVM", summary[name, "svm"]
    speakers = [name for n, name in enumerate(sorted(set(tokens["speaker"]))) if not task.development(n)]
    by_rvm = {
        name: found.predictions.query(f"features == '{name}' and classifier == 'rvm'") for name in SETS[:2]
    }
    classes = sorted(set(tokens["label"]))
    for name, rows in by_rvm.items():
        runs = (run for _, run in rows[rows["speaker"].isin(speakers)].groupby("repeat"))
        scores = [
            _score(task, run["label"], run[[f"p.{c}" for c in classes]].to_numpy(), classes) for run in runs
        ]
        yield f"{name}, RVM, test speakers only", float(np.mean(scores))
    with tempfile.TemporaryDirectory() as folder:
        noisy = _with_noise(tokens, Path(folder))
        for name, rows in by_rvm.items():
            folds = rows["fold"].to_numpy().reshape(task.repeats, len(tokens))
            yield f"{name}, RVM, tested at {SNR_DB} dB SNR", _in_noise(task, name, tokens, noisy, folds)


def _vowel_identity(tokens: pd.DataFrame) -> float:
    """The AUC of each vowel's share of stressed tokens, in the same folds."""
    folds = compare(tokens, "label", features="energy", classifiers="rvm", hold_out=["speaker"]).predictions[
        "fold"
    ]
    stressed, scores = tokens["label"] == "stressed", []
    for test in (folds.to_numpy() == fold for fold in folds.unique()):
        shares = stressed[~test].groupby(tokens["vowel"][~test]).mean()
        scores.append(roc_auc_score(stressed[test], tokens["vowel"][test].map(shares).fillna(0.5)))
    return float(np.mean(scores))


def _other_corpus(speech: Path) -> Iterator[tuple[str, float]]:
    vowels = load_tokens(speech / "arctic_stress" / "vowels.csv")
    vowels = vowels.query("label in ['0', '1'] and n_syllables != '1' and stress_ambiguous == '0'")
    for name in SETS[:2]:
        table = predict(train(speech / "stress.csv", "label", features=name), vowels).table
        right = (table["predicted"] == "stressed") == (table["label"] == "1")
        yield f"Accuracy on {len(table)} ARCTIC vowels, trained on stress.csv: {name}", float(right.mean())


def main(speech: Path) -> None:
    """Print the tables of docs/features.md."""
    columns = {}
    for name, task in TASKS.items():
        if (table := speech / f"{name}.csv").exists():
            title = f"{name}, {'AUC' if task.metric == 'auc' else task.metric}"
            columns[title] = dict(_task_scores(task, load_tokens(table)))
        else:
            print(f"{name} is left out; `cochlearn data {name}` makes its table")
    print(
        markdown_table(pd.DataFrame(columns).map("{:.3f}".format).reset_index(names="features, classifier"))
    )
    if not ((speech / "stress.csv").exists() and (speech / "arctic_stress").exists()):
        print("The checks are left out; they need `cochlearn data stress` and `cochlearn data arctic`")
        return
    identity = (
        "AUC on stress.csv from the vowel's identity alone",
        _vowel_identity(load_tokens(speech / "stress.csv")),
    )
    others = [identity, *_other_corpus(speech)]
    print(
        markdown_table(
            pd.DataFrame([(name, f"{value:.3f}") for name, value in others], columns=["check", "figure"])
        )
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
