"""`data`: list the public data sets, or download one."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..runtime.options import Run
from ..runtime.wording import counted
from .command import command
from .terminal import say

app = typer.Typer()


@command(app, compiles=False)
def data(
    name: Annotated[str | None, typer.Argument(help="The set to download. Without it, list them.")] = None,
    *,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The data folder. Default: $COCHLEARN_DATA, or else ./data."),
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A server to use in place of raw.githubusercontent.com.")
    ] = None,
    run: Annotated[Run, "jobs", "progress"],
) -> None:
    """List the public data sets, or download one and build its token table."""
    from ..corpora.public import data_sets, download_data

    sets = data_sets().to_dict("index")
    if name is None:
        for each, about in sets.items():
            print(f"{each}: {about['content']}")
            print(f"  by       {about['credit']}")
            print(f"  licence  {about['licence']}")
            print(f"  from     {about['repositories']} ({about['origin']})")
            print(f"  size     {about['megabytes']:.1f} MB in {counted(about['files'], 'file')}\n")
        say("To download one: cochlearn data NAME")
        return
    file = download_data(name, output, mirror=mirror, run=run)
    about = sets[name.strip().lower()]
    places = {"file": shlex.quote(file.as_posix()), "folder": shlex.quote(file.parent.as_posix())}
    say(f"Wrote {file if '{file}' in about['command'] else file.parent}: {about['content']}")
    say(f"Please credit: {about['credit']}. Licence: {about['licence']}.")
    say(f"Next: cochlearn {about['command'].format(**places)}")
