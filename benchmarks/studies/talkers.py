"""What the syntax and social studies share: reading a user's table, talker folds, and writing a report."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...corpora import write_table
from ...corpora.columns import column_named
from ...reports import Page, latex_table, markdown_table, save_figure
from ...runtime import StrPath

TALKER_COLUMNS = ("speaker", "talker", "participant", "subject")
MAX_FOLDS = 40


def first_column(table: pd.DataFrame, names: Iterable[str]) -> str | None:
    """The first of `names` that the table has, in its own spelling."""
    return next(filter(None, (column_named(table, name) for name in names)), None)


def needed_column(table: pd.DataFrame, names: tuple[str, ...], source: StrPath) -> str:
    """As `first_column`, but one must be there."""
    if (found := first_column(table, names)) is None:
        raise ValueError(f"{source}: the study needs a column called one of {', '.join(names)}")
    return found


def set_aside(
    table: pd.DataFrame, tokens: pd.DataFrame, faults: Mapping[str, pd.Series], skipped: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `tokens` with no fault; and `skipped` with the others' rows of `table`, each with its reason."""
    reasons = np.select([fault.to_numpy(bool) for fault in faults.values()], list(faults), "")
    lists = [each for each in (skipped, table.assign(reason=reasons)[reasons != ""]) if len(each)]
    return tokens[reasons == ""].reset_index(drop=True), pd.concat(lists) if lists else skipped


def two_values(values: pd.Series, what: str, source: StrPath) -> None:
    """Refuse a column that has not exactly two values."""
    if len(found := sorted(values.unique())) != 2:
        raise ValueError(f"{source}: the study needs two {what}, not {len(found)}: {', '.join(found[:8])}")


def talker_folds(talkers: pd.Series, seed: int) -> list[np.ndarray]:
    """A mask of test tokens for each fold: one talker each, or a share of them if there are many."""
    codes, names = talkers.factorize(sort=True)
    folds = np.random.default_rng(seed).permutation(len(names))[codes] % MAX_FOLDS
    return [folds == fold for fold in np.unique(folds)]


class Report:
    """A page whose tables and figures are also written as files of their own."""

    def __init__(self, page: Page, folder: Path) -> None:
        self.page, self.folder = page, folder

    def table(self, name: str, table: pd.DataFrame, caption: str, formats: Mapping[str, str]) -> None:
        """Add a table, and write it as CSV, Markdown and LaTeX."""
        self.page.table(table, caption, formats=formats)
        write_table(table, self.folder / f"{name}.csv")
        (self.folder / f"{name}.md").write_text(markdown_table(table, formats=formats), encoding="utf-8")
        (self.folder / f"{name}.tex").write_text(latex_table(table, formats=formats), encoding="utf-8")

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Add a figure, and write it as PNG and PDF. A notice of synthetic data goes on it too."""
        if "synthetic" in (self.page.notice or ""):
            figure.suptitle("Synthetic data", x=0.01, ha="left", fontsize=8, color="#666666")
        self.page.figure(figure, caption)
        for kind in ("png", "pdf"):
            save_figure(figure, self.folder / f"{name}.{kind}")

    def finish(self, skipped: pd.DataFrame) -> str:
        """Write skipped.csv and report.html. Returns a line about skipped tokens, if there are any."""
        write_table(skipped, self.folder / "skipped.csv")
        line = f"Skipped {len(skipped)}; skipped.csv gives the reasons." if len(skipped) else ""
        if line:
            self.page.paragraph(line)
        (self.folder / "report.html").write_text(self.page.html(), encoding="utf-8")
        return line
