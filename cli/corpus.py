"""`check` and `align`: get a corpus ready."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import Folder, Jobs, Source
from .selection import Channel, parse_channels, selects_tokens
from .terminal import progress_bars, say

app = typer.Typer()


@app.command()
@selects_tokens
def check(
    source: Source,
    selection: dict[str, Any],
    label: Annotated[str | None, typer.Option(help="The column of classes. Default: label.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the problems as a table.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Summarise a corpus, and list every problem with its file and remedy."""
    from ..corpora import check_corpus, write_table
    from ..corpora.checks import PROBLEM_COLUMNS
    from ..corpora.formats.tables import protect_other_table

    if output:
        protect_other_table(output, PROBLEM_COLUMNS)
    with progress_bars(compiles=False) as progress:
        report = check_corpus(source, label, jobs=jobs, progress=progress, **selection)
    typer.echo(report)
    if output:
        write_table(report.problems, output)


@app.command()
def align(
    folder: Annotated[Path, typer.Argument(help="English recordings, each with a .lab or .txt transcript.")],
    output: Folder,
    dictionary: Annotated[Path | None, typer.Option(help="More words, each with its ARPAbet phones.")] = None,
    tier: Annotated[
        list[str] | None,
        typer.Option(help="Take utterances from this TextGrid tier instead. Repeat it for each speaker."),
    ] = None,
    transcripts: Annotated[
        Path | None, typer.Option(help="Where they are, if not with the recordings.")
    ] = None,
    channel: Channel = None,
    lenient: Annotated[bool, typer.Option("--lenient", help="Keep alignments that fit poorly.")] = False,
    jobs: Jobs = None,
) -> None:
    """Turn recordings and transcripts into TextGrids of words and phones."""
    from ..corpora import align_corpus
    from ..runtime.wording import listing

    with progress_bars(compiles=False) as progress:
        done = align_corpus(
            folder,
            output,
            dictionary=dictionary,
            tiers=tier or (),
            transcripts=transcripts,
            channel=parse_channels(channel),
            lenient=lenient,
            jobs=jobs,
            progress=progress,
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
