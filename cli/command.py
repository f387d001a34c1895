"""Turn a function that takes option groups into a command."""

import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from ..runtime.options import Option, Run, groups_of
from .terminal import progress_bars

Source = Annotated[Path, typer.Argument(help="A folder, a token table or one audio file.")]
Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
File = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Label = Annotated[str, typer.Option(metavar="COL", help="The column that holds the classes.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of every random choice.")]

Body = Callable[..., None]


def _parameter(name: str, default: object, option: Option) -> inspect.Parameter:
    declared = typer.Option(*option.flags, help=option.help, metavar=option.metavar)
    annotation = Annotated[cast(Any, option.typed) | None, declared]
    shown = None if default == () else default
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=shown, annotation=annotation)


def command(app: typer.Typer, *, compiles: bool = True) -> Callable[[Body], Body]:
    """Add a command to `app`. Each of its parameters that is a group becomes that group's options.

    A `Run` comes with progress bars. Unless the work never `compiles` kernels, it says when it does.
    """

    def add(body: Body) -> Body:
        signature = inspect.signature(body)
        groups = groups_of(signature)
        own = [p for p in signature.parameters.values() if p.name not in {group.name for group in groups}]
        added = [
            _parameter(name, default, option)
            for group in groups
            for name, (default, option) in group.options.items()
            if option.typed
        ]

        @functools.wraps(body)
        def run(**arguments: object) -> None:
            for parameter in added:
                if arguments[parameter.name] in (parameter.default, []):
                    del arguments[parameter.name]
            with ExitStack() as stack:
                for group in groups:
                    built = group.build(None, arguments)
                    if isinstance(built, Run):
                        built = replace(built, progress=stack.enter_context(progress_bars(compiles)))
                    arguments[group.name] = built
                body(**arguments)

        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own] + added
        cast(Any, run).__signature__ = signature.replace(parameters=parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return app.command()(run)

    return add
