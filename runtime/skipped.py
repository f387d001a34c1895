"""The one way to drop a token with its reason, and the list of such tokens beside an output."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import StrPath
from .changes import Changes
from .output import check_file, check_folder, needs_record, publish, staged_folder, staging
from .tables import beside, write_table

SKIPPED_COLUMNS = ["path", "start", "end", "speaker", "reason"]


def none_skipped() -> pd.DataFrame:
    """The empty list of skipped tokens."""
    return pd.DataFrame(columns=SKIPPED_COLUMNS).astype(str).astype({"start": float, "end": float})


def set_aside(
    tokens: pd.DataFrame, reasons: ArrayLike, skipped: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Drop each token whose reason is not blank.

    Returns the other tokens with their index, and `skipped` with the dropped ones added. These keep their own
    columns, since a table of cues has nothing else to know them by, and `reason` comes last.
    """
    skipped = none_skipped() if skipped is None else skipped
    why = np.asarray(reasons, object)
    unusable = why.astype(bool)
    if not unusable.any():
        return tokens, skipped
    rows = beside(tokens[unusable], pd.DataFrame({"reason": why[unusable]}, dtype=str))
    rows = pd.concat([skipped, rows]) if len(skipped) or "path" in rows else rows
    return tokens[~unusable], rows[[*rows.columns.drop("reason"), "reason"]].reset_index(drop=True)


def skipped_path(output: StrPath) -> Path:
    """Where the tokens that `output` lacks are listed."""
    return Path(output).with_name(f"{Path(output).stem}.skipped.csv")


def check_with_skipped(output: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Raise `ValueError` unless `output` may be written, and a list of skipped tokens beside it."""
    inputs = list(inputs)
    check_file(output, inputs)
    check_folder(Path(output).parent, [skipped_path(output).name], inputs)


def write_skipped(folder: StrPath, skipped: pd.DataFrame, job: str, inputs: Iterable[StrPath] = ()) -> None:
    """List `skipped` in a folder's skipped.csv, or remove the list of an earlier run of `job`."""
    with staged_folder(folder, inputs, job=job) as stage:
        if len(skipped):
            write_table(skipped, stage / "skipped.csv")


@contextmanager
def with_skipped(output: StrPath, skipped: pd.DataFrame, inputs: Iterable[StrPath]) -> Iterator[None]:
    """If the block writes `output`, list `skipped` beside it, or remove the list of an earlier run.

    If either cannot be written, both stay as they were.
    """
    inputs = list(inputs)
    check_with_skipped(output, inputs)
    file = Path(output).absolute()
    listing = skipped_path(file)
    if skipped.empty and not listing.exists() and not needs_record(file, inputs):
        yield
        return
    with Changes() as changes:
        changes.expect(file)
        yield
        with staging(listing, listing.name) as stage:
            if len(skipped):
                write_table(skipped, stage)
            staged = {listing.name: stage} if len(skipped) else {}
            publish(file.parent, staged, file.name, inputs, changes, named=[file.name])
