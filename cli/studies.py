"""`synth` and `reproduce`: the published studies and their synthetic stand-in data."""

import inspect
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..benchmarks.studies.options import Columns, Setup
from ..corpora.selection import Selection
from ..runtime.options import Run
from .command import Folder, Seed, command
from .terminal import say

app = typer.Typer()


@command(app)
def synth(
    study: Literal["prefix", "syntax"], output: Folder, run: Annotated[Run, "progress"], seed: Seed = 0
) -> None:
    """Write a synthetic data set with the design of a study."""
    import_module(f"..corpora.synthetic_{study}", __package__).write(output, seed=seed, progress=run.progress)
    say(f"Wrote synthetic data to {output}")


@command(app)
def reproduce(
    study: Literal["prefix", "tipping", "syntax", "social"],
    setup: Setup,
    columns: Columns,
    selection: Selection,
    run: Run,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: results/STUDY.")] = None,
) -> None:
    """Run a published study, and write its tables, figures and report.html.

    The options that name columns and select tokens are for --data, in every study but tipping.
    """
    output = output or Path("results", study)
    run_study = import_module(f"..benchmarks.studies.{study}.study", __package__).run
    given = {}
    for group in (columns, selection, run):
        for name, value in vars(group).items():
            if value == getattr(type(group), name):
                continue
            flag = f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
            if name not in inspect.signature(run_study).parameters:
                raise ValueError(f"{flag} does not apply to the {study} study")
            if setup.data is None and group is not run:
                raise ValueError(f"{flag} is for your own tokens, so it needs --data")
            given[name] = value
    for line in run_study(output, setup, **given).splitlines():
        say(line)
    say(f"Wrote {output / 'report.html'}")
