"""`check` and `align`: get a corpus ready."""

from pathlib import Path
from typing import Annotated

import typer

from ..corpora.selection import Selection
from ..runtime.options import Run
from .command import Folder, Source, command
from .terminal import say

app = typer.Typer()


@command(app, compiles=False)
def check(
    source: Source,
    selection: Selection,
    run: Annotated[Run, "jobs"],
    label: Annotated[str | None, typer.Option(help="The column of classes. Default: label.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the problems as a table.")
    ] = None,
) -> None:
    """Summarise a corpus, and list every problem with its file and remedy."""
    from ..corpora import check_corpus, write_table
    from ..runtime.tables import check_table_name

    if output:
        check_table_name(output)
    report = check_corpus(source, label, selection=selection, run=run)
    typer.echo(report)
    if output:
        write_table(report.problems, output)


@command(app, compiles=False)
def align(
    folder: Annotated[Path, typer.Argument(help="English recordings, each with a .lab or .txt transcript.")],
    output: Folder,
    selection: Annotated[Selection, "channel"],
    run: Annotated[Run, "jobs"],
    dictionary: Annotated[Path | None, typer.Option(help="More words, each with its ARPAbet phones.")] = None,
    tier: Annotated[
        list[str] | None,
        typer.Option(help="Take utterances from this TextGrid tier instead. Repeat it for each speaker."),
    ] = None,
    transcripts: Annotated[
        Path | None, typer.Option(help="Where they are, if not with the recordings.")
    ] = None,
    lenient: Annotated[bool, typer.Option("--lenient", help="Keep alignments that fit poorly.")] = False,
) -> None:
    """Turn recordings and transcripts into TextGrids of words and phones."""
    from ..corpora import align_corpus
    from ..runtime.wording import listing

    done = align_corpus(
        folder,
        output,
        dictionary=dictionary,
        tiers=tier or (),
        transcripts=transcripts,
        lenient=lenient,
        selection=selection,
        run=run,
    )
    if done.unknown:
        say(f"Not in the dictionary (add them with --dictionary): {listing(done.unknown, 50)}")
    if len(done.skipped):
        say(f"Skipped {len(done.skipped):,}; the reasons are in {output / 'skipped.csv'}")
    if done.kept:
        say(f"Kept {len(done.kept):,} TextGrids that were already there; delete one to align it again")
    if not done.written and not done.kept:
        first = done.skipped.iloc[0]
        raise ValueError(f"{folder}: nothing could be aligned; {first['path']}: {first['reason']}")
    say(f"Wrote {len(done.written):,} TextGrids to {output}")
