"""Options in frozen groups, each declared once for the library and the command line.

A group is a frozen dataclass whose fields are made by `option`. A function names the groups that it needs as
parameters, and `takes_options` lets its callers give their fields as plain keywords. This module and those
that declare groups import nothing heavy, so that `--help` is quick.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from types import UnionType
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

from .progress import Progress, silent

Value = TypeVar("Value")
Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Option:
    """What `option` records about a field."""

    help: str
    typed: object = None
    flags: tuple[str, ...] = ()
    metavar: str | None = None
    convert: Callable[[Any], object] | None = None


def option(
    default: Value,
    help: str,
    typed: object = None,
    *flags: str,
    metavar: str | None = None,
    convert: Callable[[Any], object] | None = None,
) -> Value:
    """Declare a field of a group.

    `typed` is its type on the command line, such as `list[str]` for an option that may be repeated; without
    one it is for Python alone. `flags` replace `--its-name`. `convert` tidies what a user gives.
    """
    return field(default=default, metadata={"option": Option(help, typed, flags, metavar, convert)})


def listed(names: Names) -> tuple[str, ...]:
    """Names given singly, as a list or joined by commas, each once."""
    items = [names] if isinstance(names, str) else names or []
    return tuple(dict.fromkeys(part.strip() for item in items for part in item.split(",") if part.strip()))


@dataclass(frozen=True)
class Group:
    """A parameter that is a group, and the fields of it that apply: `Annotated[Run, "jobs"]` takes one."""

    name: str
    kind: type
    options: dict[str, tuple[object, Option]]
    """The default and the declaration of each field."""
    optional: bool
    """Whether the function gets None if nothing of the group is given."""

    def build(self, whole: object, keywords: dict[str, object]) -> object:
        """The group from `whole`, which may be one or a dict, and from the `keywords` that are its own."""
        given = dict(whole) if isinstance(whole, Mapping) else {}
        given |= {name: keywords.pop(name) for name in self.options if name in keywords}
        if whole is None and not given and self.optional:
            return None
        for name, (default, declared) in self.options.items():
            if name in given and given[name] is None:
                given[name] = default
            elif name in given and declared.convert:
                given[name] = declared.convert(given[name])
        return replace(cast(Any, whole), **given) if isinstance(whole, self.kind) else self.kind(**given)


def groups_of(signature: inspect.Signature) -> list[Group]:
    """The parameters that are groups. A field that the function declares itself is left to it."""
    groups = []
    for name, parameter in signature.parameters.items():
        kind = parameter.annotation
        kind, *chosen = get_args(kind) if get_origin(kind) is Annotated else (kind,)
        optional = isinstance(kind, UnionType)
        kind = get_args(kind)[0] if optional else kind
        if isinstance(kind, type) and is_dataclass(kind) and "option" in fields(kind)[0].metadata:
            options: dict = {
                each.name: (each.default, each.metadata["option"])
                for each in fields(kind)
                if each.name not in signature.parameters and (not chosen or each.name in chosen)
            }
            groups.append(Group(name, kind, options, optional))
    return groups


def _with_section(owner: object, title: str, options: dict[str, tuple[object, Option]], before: str) -> str:
    """The owner's docstring, with a section that lists the options."""
    entries = "".join(
        f"{name} : default {getattr(default, '__name__', repr(default))}\n"
        + textwrap.fill(declared.help, 100, initial_indent="    ", subsequent_indent="    ")
        + "\n"
        for name, (default, declared) in options.items()
    )
    start, heading, rest = (inspect.getdoc(owner) or "").partition(f"{before}\n---")
    return f"{start.rstrip()}\n\n{title}\n{'-' * len(title)}\n{entries}\n{heading}{rest}"


def documented(group: type[Value]) -> type[Value]:
    """List a group's fields in its docstring."""
    options: dict = {each.name: (each.default, each.metadata["option"]) for each in fields(cast(Any, group))}
    group.__doc__ = _with_section(group, "Parameters", options, "Examples")
    return group


def takes_options(function: Callable[..., Value]) -> Callable[..., Value]:
    """Let callers give the fields of a function's groups as keywords, and list them in its docstring."""
    signature = inspect.signature(function)
    groups = groups_of(signature)
    own = [
        p.replace(default=None) if p.name in {g.name for g in groups} else p
        for p in signature.parameters.values()
    ]
    options = {name: declared for group in groups for name, declared in group.options.items()}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=options[name][0]) for name in options
    ]
    positions = [p.name for p in own if p.kind is p.POSITIONAL_OR_KEYWORD]

    @functools.wraps(function)
    def call(*arguments: object, **keywords: object) -> Value:
        given = dict(zip(positions, arguments, strict=False))
        if len(given) < len(arguments) or given.keys() & keywords.keys():
            signature.bind(*arguments, **keywords)  # raises Python's own TypeError
        given |= keywords
        for group in groups:
            given[group.name] = group.build(given.get(group.name), given)
        return function(**given)

    cast(Any, call).__signature__ = signature.replace(parameters=own + added)
    call.__doc__ = _with_section(function, "Other Parameters", options, "Returns")
    return call


@dataclass(frozen=True)
class Run:
    """Where and how the work runs. Only `keep_going` can change the result."""

    jobs: int | None = option(None, "Cores to use. Default: all.", int)
    cache: bool = option(True, "Reuse features that were extracted before.", bool)
    scheduler: str | None = option(
        None, "The address of a Dask scheduler whose workers see the same files.", str, metavar="ADDRESS"
    )
    keep_going: bool = option(
        False,
        "Skip and list what would stop the run: missing files and non-finite samples.",
        bool,
        "--keep-going",
    )
    progress: Progress = option(
        silent, "Called with the name of a stage, the steps done and the steps in all."
    )

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise ValueError(f"jobs must be 1 or more, not {self.jobs}")
