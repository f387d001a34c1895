"""Turn a function that takes option groups into a command."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from ..runtime import StrPath
from ..runtime.options import Option, Run, groups_of
from ..runtime.output import (
    SourceTable,
    as_source,
    check_file,
    check_folder,
    near_table,
    needs_record,
    remember,
)
from .terminal import progress_bars, write_unicode

Source = Annotated[Path, typer.Argument(help="A folder, a token table or one audio file.")]
Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
File = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Label = Annotated[str, typer.Option(metavar="COL", help="The column that holds the classes.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of every random choice.")]

Body = Callable[..., None]

_WRITTEN = ("output", "textgrids")  # every other path on a command line is read


def _parameter(name: str, default: object, option: Option) -> inspect.Parameter:
    declared = typer.Option(*option.flags, help=option.help, metavar=option.metavar)
    annotation = Annotated[cast(Any, option.typed) | None, declared]
    shown = None if default == () else default
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=shown, annotation=annotation)


def _paths(values: Iterable[object]) -> list[StrPath]:
    """The files and folders among a command's arguments."""
    items = (item for value in values for item in (value if isinstance(value, list | tuple) else [value]))
    return [item for item in items if isinstance(item, Path)]


def _with_recordings(output: Path, inputs: list[StrPath]) -> list[StrPath]:
    """Add the recordings that a source table names, if it is they that decide what becomes of `output`."""
    for table in inputs:
        if isinstance(table, SourceTable) and output.is_file() and near_table(output, table):
            from ..corpora import load_tokens

            with suppress(ValueError, OSError, KeyError):  # the command itself reports a bad table
                return [*inputs, *load_tokens(table)["path"].unique()]
    return inputs


@contextmanager
def _guarded(output: Path, kind: object, inputs: list[StrPath]) -> Iterator[None]:
    """Refuse an output before any work. Afterwards record a file that could not otherwise be replaced."""
    if kind == File:
        from ..runtime.skipped import check_with_skipped

        check_with_skipped(output, _with_recordings(output, inputs))
    elif kind == Folder:
        check_folder(output)
    elif output.is_file():
        check_file(output, _with_recordings(output, inputs))
    yield
    if output.is_file() and needs_record(output, _with_recordings(output, inputs)):
        remember(output)


def command(app: typer.Typer, *, compiles: bool = True) -> Callable[[Body], Body]:
    """Add a command to `app`. Each of its parameters that is a group becomes that group's options.

    A `Run` comes with progress bars. Unless the work never `compiles` kernels, it says when it does.
    The `output` is checked against the other paths before the command starts.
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
            write_unicode()
            for parameter in added:
                if arguments[parameter.name] in (parameter.default, []):
                    del arguments[parameter.name]
            with ExitStack() as stack:
                if isinstance(output := arguments.get("output"), Path):
                    inputs = _paths(value for name, value in arguments.items() if name not in _WRITTEN)
                    if isinstance(source := arguments.get("source"), Path):
                        inputs.append(as_source(source))
                    stack.enter_context(_guarded(output, signature.parameters["output"].annotation, inputs))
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
