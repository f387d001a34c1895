"""`synth` and `reproduce`: the published studies and their synthetic stand-in data."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from .options import Folder, Jobs, Seed
from .selection import selects_tokens
from .terminal import progress_bars, say

app = typer.Typer()


@app.command()
def synth(study: Literal["prefix", "syntax"], output: Folder, seed: Seed = 0) -> None:
    """Write a synthetic data set with the design of a study."""
    with progress_bars() as progress:
        import_module(f"..corpora.synthetic_{study}", __package__).write(output, seed=seed, progress=progress)
    say(f"Wrote synthetic data to {output}")


@app.command()
@selects_tokens
def reproduce(
    study: Literal["prefix", "tipping", "syntax", "social"],
    selection: dict[str, Any],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: results/STUDY.")] = None,
    data: Annotated[Path | None, typer.Option(help="Run the study on your own data.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Run a published study, and write its tables, figures and report.html."""
    output = output or Path("results", study)
    if selection and (study != "prefix" or data is None):
        raise ValueError(f"--{next(iter(selection))} selects tokens, so it needs `reproduce prefix --data`")
    options = {"selection": selection} if selection else {}
    with progress_bars() as progress:
        summary = import_module(f"..benchmarks.studies.{study}.study", __package__).run(
            output, data=data, seed=seed, jobs=jobs, progress=progress, **options
        )
    for line in [*summary.splitlines(), f"Wrote {output / 'report.html'}"]:
        say(line)
