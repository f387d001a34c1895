"""What the studies share: reading a user's table, and the files that each of them writes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...corpora import Corpus, find_column
from ...corpora.columns import is_synthetic, usual_column
from ...reports import Report
from ...runtime import StrPath
from ...runtime.skipped import none_skipped, set_aside
from ...runtime.wording import listing
from .options import Setup


def chosen_column(table: pd.DataFrame, name: str | None, usual: Sequence[str], source: StrPath) -> str | None:
    """The column that the user names, or else the first of the `usual` ones."""
    return find_column(table, name, source) if name else usual_column(table, *usual)


def needed_column(
    table: pd.DataFrame, name: str | None, usual: Sequence[str], source: StrPath, option: str
) -> str:
    """As `chosen_column`, but one must be there. The error points to the `option` that names it."""
    if column := chosen_column(table, name, usual, source):
        return column
    raise ValueError(f"{source}: the study needs a column called one of {', '.join(usual)}, or {option}")


def joined_columns(table: pd.DataFrame, names: Sequence[str], source: StrPath) -> pd.Series:
    """One column of text, with a value for each combination of these columns' values."""
    cells = (table[find_column(table, name, source)].fillna("").astype(str) for name in names)
    return pd.Series(list(map(" ".join, zip(*cells, strict=True))), table.index, name=", ".join(names))


def usable(corpus: Corpus, tokens: pd.DataFrame, faults: Mapping[str, pd.Series]) -> Corpus:
    """The `tokens`, made row by row from the corpus's, that have none of the faults. The rest are skipped."""
    reasons = np.select([fault.to_numpy(bool) for fault in faults.values()], list(faults), "")
    kept, skipped = set_aside(corpus.tokens, reasons, corpus.skipped)
    if "synthetic" not in tokens and is_synthetic(corpus.tokens):
        tokens = tokens.assign(synthetic="yes")
    return replace(corpus, tokens=tokens.loc[kept.index].reset_index(drop=True), skipped=skipped)


def two_values(values: pd.Series, what: str, source: StrPath) -> list[str]:
    """The values that are not blank. Raises `ValueError` unless there are two."""
    if len(found := sorted(set(values) - {""})) != 2:
        count = "only one" if len(found) == 1 else len(found)
        raise ValueError(f"{source}: the study needs two {what}, but has {count}: {listing(found)}")
    return found


def finish(report: Report, output: StrPath, setup: Setup, corpus: Corpus | None, **settings: object) -> str:
    """End the report and write it. Returns a line for the terminal if tokens were skipped."""
    skipped, inputs = (corpus.skipped, corpus.inputs) if corpus else (none_skipped(), ())
    report.skipped(skipped).heading("Settings").settings({"data": setup.data, "seed": setup.seed, **settings})
    report.write(output, inputs, pdf=setup.pdf)
    return f"Skipped {len(skipped):,}; skipped.csv gives the reasons." if len(skipped) else ""


_PLAIN = "belief group class listener model talker accuracy balanced_accuracy mean_posterior log_loss"
HEADINGS = {
    **{name: name.replace("_", " ").capitalize() for name in _PLAIN.split()},
    "variance_reduction": "Variance removed",
    "boundary_hz": "Boundary (Hz)",
    "mean_hz": "Mean (Hz)",
    "sd_hz": "SD (Hz)",
    "p_at_5500_hz": "Probability at 5,500 Hz",
}
"""How the listener studies print their tables' columns."""
