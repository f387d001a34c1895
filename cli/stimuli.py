"""`stimuli`: sounds for a listening experiment."""

from pathlib import Path
from typing import Annotated

import typer

from .. import pipeline
from ..corpora.selection import Selection
from ..runtime.options import Run
from .command import Folder, Seed, Source, command
from .terminal import say

app = typer.Typer()


@command(app)
def stimuli(
    source: Source,
    output: Folder,
    *,
    splice: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="Columns host and donor: put each donor's token in place of the host's."
        ),
    ] = None,
    conditions: Annotated[
        list[str] | None,
        typer.Option(
            "--in", metavar="CONDITION", help="Also write each in KIND:SNR or room:FILE. May be repeated."
        ),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of classes. Default: label.")
    ] = None,
    seed: Seed = 0,
    selection: Selection,
    run: Annotated[Run, "keep_going"],
) -> None:
    """Write tokens as stimuli, spliced and in noise, with TextGrids and a token table."""
    made = pipeline.stimuli(
        source,
        output,
        splice=splice,
        conditions=conditions or (),
        label=label,
        seed=seed,
        selection=selection,
        run=run,
    )
    if len(made.skipped):
        say(f"Skipped {len(made.skipped):,}; the reasons are in {output / 'skipped.csv'}")
    say(f"Wrote {len(made.table):,} stimuli; they are listed in {output / 'tokens.csv'}")
