"""The primal sketch's prominence against phoneticians' ratings of German syllables and words.

python -m cochlearn.benchmarks.prominence_ratings $COCHLEARN_DATA/speech/emodb
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from ..auditory import prominence
from ..corpora import Interval, load_tokens, numeric_column, read_audio
from ..pipeline import interval_scores
from ..reports import markdown_table

EARS = "meddis", "adaptive", "mel", "rectifier"
RESAMPLES = 1000


def _measures(tokens: pd.DataFrame) -> pd.DataFrame:
    """Each token's score through each ear, and its duration."""
    table = pd.DataFrame(np.nan, tokens.index, [f"sketch, {ear}" for ear in EARS])
    for path, own in tokens.sort_values("start").groupby("path"):
        sound, spans = (
            read_audio(str(path)),
            [Interval(a, b, "") for a, b in zip(own["start"], own["end"], strict=True)],
        )
        table.loc[own.index] = np.column_stack(
            [interval_scores(prominence(*sound, ear=ear), spans) for ear in EARS]
        )
    return table.assign(duration=tokens["end"] - tokens["start"])


def correlations(path: Path) -> pd.Series:
    """Spearman's ρ of each measure with the ratings, and its 95% interval from resampling the speakers."""
    tokens = load_tokens(path)
    measures, ratings = _measures(tokens), numeric_column(tokens, "prominence", path)

    def rho(rows: np.ndarray) -> pd.Series:
        ranks = measures.iloc[rows].reset_index(drop=True).rank()
        return ranks.corrwith(ratings.iloc[rows].reset_index(drop=True).rank())

    speakers, rng = list(tokens.groupby("speaker").indices.values()), np.random.default_rng(0)
    draws = rng.integers(len(speakers), size=(RESAMPLES, len(speakers)))
    low, high = (
        pd.DataFrame([rho(np.concatenate([speakers[i] for i in draw])) for draw in draws])
        .quantile([0.025, 0.975])
        .to_numpy()
    )
    cells = zip(rho(np.arange(len(tokens))), low, high, strict=True)
    return pd.Series([f"{value:.2f} ({a:.2f} to {b:.2f})" for value, a, b in cells], measures.columns)


if __name__ == "__main__":
    columns = {unit: correlations(Path(sys.argv[1], f"{unit}.csv")) for unit in ("syllables", "words")}
    print(markdown_table(pd.DataFrame(columns).reset_index(names="measure")), end="")
