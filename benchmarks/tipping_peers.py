"""What speed costs in quality: the RVM beside fastrvm at the same width, and beside the SVM on vowels.

Run as ``python -m cochlearn.benchmarks.tipping_peers FOLDER``, with the extra `bench` installed.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from ..classifiers import RVMClassifier, SVMClassifier
from ..reports import markdown_table
from .speed.timing import peer
from .studies.tipping.data import FILES, Split, draws, read_set, read_splits


def quality(model: Any, part: Split) -> tuple[float, float]:
    """The test log loss and the log evidence of a fitted two-class RVM, ours or fastrvm's."""
    evidence = model.log_evidence_ if isinstance(model, RVMClassifier) else np.ravel(model.scores_)[-1]
    return float(log_loss(part.y_test, model.predict_proba(part.X_test))), float(evidence)


def two_classes(folder: Path) -> pd.DataFrame:
    """Means over five splits or draws of each two-class set, at gamma = 1/d."""
    sets = {name: read_splits(folder / f"{stem}.csv")[:5] for name, stem in FILES.items()}
    for name in ("phoneme", "magic"):
        X, y, _ = read_set(folder / f"{name}.csv")
        sets |= {f"{name}, {rows} rows": draws(X, y, rows, 5) for rows in (160, 800)}
    table = []
    for name, parts in sets.items():
        ours, theirs = (
            np.mean([quality(make(gamma=1 / p.X.shape[1]).fit(p.X, p.y), p) for p in parts], axis=0)
            for make in (RVMClassifier, peer("fastrvm").RVC)
        )
        table.append((name, ours[0], theirs[0], round(ours[1], 1), round(theirs[1], 1)))
    return pd.DataFrame(
        table, columns=["Data set", "Log loss", "fastrvm's loss", "Log evidence", "fastrvm's evidence"]
    )


def vowels(folder: Path) -> pd.DataFrame:
    """Eleven vowels of new speakers, with each machine's defaults."""
    (part,) = read_splits(folder / "vowel.csv")
    table = []
    for name, model in {
        "RVM": RVMClassifier(),
        "SVM": SVMClassifier(),
        "fastrvm": peer("fastrvm").RVC(),
    }.items():
        p = model.fit(part.X, part.y).predict_proba(part.X_test)
        kept = model.relevance_ if name == "fastrvm" else model.vector_indices_
        table.append((name, np.mean(p.argmax(axis=1) == part.y_test), log_loss(part.y_test, p), len(kept)))
    return pd.DataFrame(table, columns=["Machine", "Accuracy", "Log loss", "Vectors"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for study in (vowels, two_classes):
        print(markdown_table(study(Path(sys.argv[1]))), flush=True)
