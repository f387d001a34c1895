"""`segment`: split stops into closure and release, to correct in Praat."""

from typing import Annotated

import typer

from .. import pipeline
from ..corpora.selection import Selection
from ..runtime.options import Run
from ..runtime.wording import counted
from .command import Folder, Source, command
from .terminal import say

app = typer.Typer()


@command(app, compiles=False)
def segment(
    source: Source, output: Folder, selection: Selection, run: Annotated[Run, "jobs", "keep_going"]
) -> None:
    """Write TextGrids with each stop split into closure and release, and list the least certain first."""
    found = pipeline.segment(source, output, selection=selection, run=run)
    say(f"Split {counted(len(found.stops), 'stop')} in {counted(len(found.textgrids), 'TextGrid')}.")
    say(f"{output / 'stops.csv'} lists them, the least certain first.")
    if len(found.skipped):
        say(f"Skipped {len(found.skipped):,}; the reasons are in {output / 'skipped.csv'}")
    say(f"Correct the tier split-stops in Praat, then give later commands --annotations {output}")
