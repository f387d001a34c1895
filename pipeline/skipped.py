"""NAME.skipped.csv, the list of unusable tokens that goes beside an output file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from ..corpora import StrPath, protect_inputs, staged_file, write_table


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
