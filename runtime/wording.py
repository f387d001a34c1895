"""Phrases for messages and reports."""

from collections.abc import Iterable
from itertools import islice

from . import StrPath


def listing(names: Iterable[object], most: int = 12) -> str:
    """The first few of `names`, quoted, for a message."""
    shown = [repr(str(name)[:40]) for name in islice(names, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most)) or "none"


def cause(error: Exception, path: StrPath) -> str:
    """The message of `error` without the name of the file, for a table that has the name beside it."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).removeprefix(f"{path}: ")


def joined(items: Iterable[object]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def counted(number: int, noun: str) -> str:
    """`1 token`, or `1,200 tokens`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
