"""The options that choose tokens, shared by every command that takes a SOURCE."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(kind: Any, metavar: str, help: str) -> Any:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=help)]


Channel = Annotated[
    list[str] | None,
    typer.Option(metavar="N|SPEAKER=N", help="The channel to read, from 1, or each speaker's: A=1,B=2."),
]

_OPTIONS = {
    "tier": _option(str, "NAME", "Make a token of each interval of this tier that is not silent."),
    "match": _option(str, "REGEX", "Keep the intervals whose text contains this pattern."),
    "words": _option(Path, "FILE", "Keep the tokens of the words in this list."),
    "phones": _option(int, "N", "Cut each word down to its first N phones."),
    "join": _option(
        list[Path], "TABLE", "Add this table's columns, such as each word's class. May be repeated."
    ),
    "names": _option(str, "TEMPLATE", "Take columns from folder and file names: '{speaker}/{label}_*'."),
    "channel": Channel,
    "annotations": _option(Path, "FOLDER", "Where the annotations are, if not with the recordings."),
}


def parse_channels(values: list[str] | None) -> int | dict[str, int] | None:
    """Turn ``2`` into a channel, and ``A=1,B=2`` into a map. A bare number in a map is for all others."""
    channels = {}
    for item in ",".join(values).split(",") if values else ():
        speaker, _, number = item.rpartition("=")
        if not number.strip().isdecimal() or int(number) < 1 or (speaker.strip() or "*") in channels:
            raise ValueError(f"--channel {item!r}: give one number from 1, or one for each speaker: A=1,B=2")
        channels[speaker.strip() or "*"] = int(number)
    return channels["*"] if list(channels) == ["*"] else channels or None


def selects_tokens(command: Callable[..., None]) -> Callable[..., None]:
    """Add the selection options to a command, which gets those that were given as `selection`.

    It goes below ``@app.command()``, and the command passes them on: ``load_corpus(source, **selection)``.
    """
    signature = inspect.signature(command, eval_str=True)
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        each.replace(kind=keyword) for name, each in signature.parameters.items() if name != "selection"
    ]
    parameters += [
        inspect.Parameter(n, keyword, default=None, annotation=kind) for n, kind in _OPTIONS.items()
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _OPTIONS}
        given["channel"] = parse_channels(given["channel"])
        command(
            **arguments, selection={name: value for name, value in given.items() if value not in (None, [])}
        )

    run.__signature__ = signature.replace(parameters=parameters)  # pyright: ignore[reportAttributeAccessIssue]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
