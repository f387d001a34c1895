"""The one way to drop a token with its reason, and the list of such tokens beside an output."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import StrPath
from .output import protect_inputs, staged_file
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


@contextmanager
def with_skipped(output: StrPath, skipped: pd.DataFrame, inputs: Iterable[StrPath]) -> Iterator[None]:
    """If the block writes `output`, list `skipped` beside it, or remove the list of an earlier run."""
    listing = skipped_path(output)
    protect_inputs([output, listing], inputs)
    if skipped.empty:
        yield
        listing.unlink(missing_ok=True)
        return
    with staged_file(listing) as stage:
        write_table(skipped, stage)
        yield
