"""Cue sizes, `explain`, testing in noise, `stimuli` and the linear baseline."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from ...classifiers import LogisticClassifier
from ...corpora import synthetic_prefix
from ...evaluation.effects import class_effect
from .timing import Row, command, measure, peer


def _effect(speakers: int, words: int) -> Row:
    random = np.random.default_rng(0)
    speaker, word = np.indices((speakers, words)).reshape(2, -1)
    cue = (
        random.normal(size=speakers)[speaker]
        + random.normal(size=words)[word]
        + random.normal(size=len(word))
    )
    table = pd.DataFrame({"cue": cue, "side": word % 2 - 0.5, "speaker": speaker, "word": word})
    terms = {"speaker": "0 + C(speaker)", "word": "0 + C(word)", "slope": "0 + C(speaker):side"}

    def script() -> object:
        with warnings.catch_warnings(action="ignore"):
            mixed = peer("statsmodels.formula.api").mixedlm
            return mixed("cue ~ side", table, groups=0 * word, vc_formula=terms).fit()

    job = partial(class_effect, cue, word % 2 == 1, {"speaker": speaker, "word": word})
    size = f"synthetic, {speakers} speakers × {words} words"
    return measure("A cue's difference and interval", size, job, {"statsmodels": script})


def _logistic(count: int, columns: int) -> Row:
    (X, y), ours = make_classification(count, columns, random_state=0)[:2], LogisticClassifier()
    search = GridSearchCV(LogisticRegression(), {"C": list(ours.Cs)}, cv=ours.cv, scoring="neg_log_loss")
    size, peers = f"synthetic, {count:,} × {columns}", {"GridSearchCV": partial(search.fit, X, y)}
    return measure("Logistic fit, with its search", size, partial(ours.fit, X, y), peers)


def _commands(table: Path, about: str, folder: Path) -> Iterator[Row]:
    options = "--label", "label", "--hold-out", "speaker", "--no-cache"
    jobs = {
        "compare": ("compare", table, *options),
        "compare --test-in, 2 noises": (
            "compare",
            table,
            *options,
            "--test-in",
            "white:10",
            "--test-in",
            "babble:5",
        ),
        "explain": ("explain", table, *options),
        "stimuli --in babble:5": ("stimuli", table, "--in", "babble:5"),
    }
    for number, (task, arguments) in enumerate(jobs.items()):
        used = command(*arguments, "-o", folder / f"{table.stem}{number}", runs=1 + (not number))
        yield Row(task, about, used.wall, {}, used.peak_mb, "wall clock, on all cores")


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    yield from (_effect(10, 10), _effect(30, 40), _logistic(200, 10), _logistic(5000, 100))
    with tempfile.TemporaryDirectory() as name:
        if data:
            for table in ("voicing.csv", "stress.csv")[: 1 + full]:
                yield from _commands(data / "speech" / table, table, Path(name))
        else:
            synthetic_prefix.write(Path(name, "corpus"))
            yield from _commands(Path(name, "corpus", "tokens.csv"), "synthetic", Path(name))
