"""Read and write Praat's TextGrids."""

import re
import struct
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from math import isfinite
from operator import gt, lt
from typing import Generic, TypeVar

from ...runtime import StrPath
from ...runtime.output import staged_file
from ..text import decode, read_bytes
from ..tiers import MAX_INTERVALS, Interval, Tier

MAX_TIERS = 10_000

# Praat's text forms are one sequence of numbers and strings; words, [indices] and ! comments between them
# mean nothing. The pattern matches at every position and never backtracks, so the time is linear.
_VALUE = re.compile(
    r"""[A-Za-z \n\t=:?<>]*+ (?: (?: \[[0-9 ]{0,12}+\] | ![^\n]*+ | \s ) [A-Za-z \n\t=:?<>]*+ )*+
        ( "[^"]*+ (?:""[^"]*+)*+ "? | [^\s"!]++ | \Z )""",
    re.VERBOSE,
)
_BINARY = b"ooBinaryFile\x08TextGrid"
_CHRONOLOGICAL = "Praat chronological TextGrid text file"
TOO_MANY = f"more than the limit of {MAX_INTERVALS:,} intervals or {MAX_TIERS:,} tiers; split the file"
_ENDS_EARLY = "it ends early: the file is truncated, or a tier has fewer intervals than its size says"

_Data = TypeVar("_Data", list[str], bytes)
_Columns = tuple[list[float], list[float], list[str]]  # starts, ends, labels


def _strings(values: list[str]) -> list[str]:
    texts = dict.fromkeys(values, "")  # labels repeat, so each is unquoted once
    for value in texts:
        if value[0] != '"':
            raise ValueError(f"found {value[:40]!r} in place of a quoted text; check the quotes and sizes")
        if value.count('"') % 2:
            raise ValueError("a text has no closing quote: the file is truncated, or a quote is not doubled")
        texts[value] = value[1:-1].replace('""', '"')
    return list(map(texts.__getitem__, values))


def _numbers(values: list[str]) -> list[float]:
    try:
        return list(map(float, values))
    except ValueError as error:
        value = str(error).partition(": ")[2][:40]
        raise ValueError(f"found {value} in place of a number; check the quotes and sizes") from None


@dataclass
class _Cursor(Generic[_Data]):
    """A place in the values of a file."""

    values: _Data
    position: int = 0

    def take(self, count: int) -> _Data:
        self.position += count
        if self.position > len(self.values):
            raise ValueError(_ENDS_EARLY)
        return self.values[self.position - count : self.position]

    def more(self) -> bool:
        return self.position < len(self.values)


class _TextValues(_Cursor[list[str]]):
    """The values of the long, short and chronological forms."""

    def __init__(self, text: str) -> None:
        parts = _VALUE.split(text, maxsplit=4 * MAX_INTERVALS + 5 * MAX_TIERS + 10)
        if parts[-1]:
            raise ValueError(TOO_MANY)
        super().__init__(list(filter(None, parts)))

    def number(self) -> float:
        return _numbers(self.take(1))[0]

    def string(self) -> str:
        return _strings(self.take(1))[0]

    count, class_name = number, string

    def columns(self, count: int, points: bool) -> _Columns:
        width = 2 if points else 3
        values = self.take(count * width)
        starts = _numbers(values[::width])
        return starts, starts if points else _numbers(values[1::3]), _strings(values[width - 1 :: width])


class _BinaryValues(_Cursor[bytes]):
    """The values of the binary form, which are big-endian."""

    def number(self) -> float:
        return struct.unpack(">d", self.take(8))[0]

    def count(self) -> float:
        return int.from_bytes(self.take(4), signed=True)

    def class_name(self) -> str:
        return self.take(self.take(1)[0]).decode("latin-1")

    def string(self) -> str:
        length = int.from_bytes(self.take(2))
        if length != 0xFFFF:
            return self.take(length).decode("latin-1")
        units, missing = b"", int.from_bytes(self.take(2))
        while missing:  # the length counts characters, and a surrogate pair is one
            more = self.take(2 * missing)
            units, missing = units + more, sum(0xD8 <= byte < 0xDC for byte in more[::2])
        return units.decode("utf-16-be")

    def columns(self, count: int, points: bool) -> _Columns:
        starts, ends, labels = [], [], []
        for _ in range(count):
            starts.append(self.number())
            ends.append(starts[-1] if points else self.number())
            labels.append(self.string())
        return starts, ends, labels


_Values = _TextValues | _BinaryValues
_Heading = tuple[bool, str, float, float]  # whether it holds points, name, start, end


def _count(values: _Values, limit: int) -> int:
    count = values.count()
    if count < 0 or count % 1:
        raise ValueError(f"found {count:g} in place of a size")
    if count > limit:
        raise ValueError(TOO_MANY)
    return int(count)


def _heading(values: _Values) -> _Heading:
    kind = values.class_name()
    if kind not in ("IntervalTier", "TextTier"):
        raise ValueError(f"found {kind[:40]!r} in place of a tier's class; check the size of the tier before")
    return kind == "TextTier", values.string(), values.number(), values.number()


def _tier_by_tier(values: _Values, count: int) -> Iterator[tuple[_Heading, _Columns]]:
    room = MAX_INTERVALS
    for _ in range(count):
        heading, size = _heading(values), _count(values, room)
        room -= size
        yield heading, values.columns(size, heading[0])
    if values.more():
        raise ValueError("it holds more tiers or intervals than its sizes say; correct the sizes")


def _chronological(values: _TextValues, count: int) -> Iterable[tuple[_Heading, _Columns]]:
    tiers: list[tuple[_Heading, _Columns]] = [(_heading(values), ([], [], [])) for _ in range(count)]
    for _ in range(MAX_INTERVALS + 1):
        if not values.more():
            return tiers
        number = values.number()
        if number % 1 or not 1 <= number <= count:
            raise ValueError(f"an interval belongs to tier {number:g}, but there are {count} tiers")
        heading, (starts, ends, labels) = tiers[int(number) - 1]
        starts.append(values.number())
        ends.append(starts[-1] if heading[0] else values.number())
        labels.append(values.string())
    raise ValueError(TOO_MANY)


def _parse(content: bytes | str) -> Iterable[tuple[_Heading, _Columns]]:
    if isinstance(content, bytes):
        values = _BinaryValues(content, len(_BINARY))
        exists = values.take(17)[-1]  # after the grid's start and end
        return _tier_by_tier(values, _count(values, MAX_TIERS) if exists else 0)
    if _CHRONOLOGICAL in content[:200]:
        values = _TextValues(content)
        values.take(3)  # the form, start and end
        return _chronological(values, _count(values, MAX_TIERS))
    if not (header := re.search(r'"ooTextFile[^"]*"[^"]*"TextGrid[^"]*"', content[:1000])):
        raise ValueError("this is not a TextGrid: Praat's header is missing, or names another class")
    values = _TextValues(content[header.end() :])
    values.take(2)  # start and end
    absent = not values.more() and "<absent>" in content
    return _tier_by_tier(values, 0 if absent else _count(values, MAX_TIERS))


def _check_times(name: str, starts: Sequence[float], ends: Sequence[float], *others: float) -> None:
    if not isfinite(sum(starts) + sum(ends) + sum(others)):
        raise ValueError(f"tier {name[:40]!r} has a time that is not a finite number")
    if any(map(gt, starts, ends)):
        start, end = next(pair for pair in zip(starts, ends, strict=True) if gt(*pair))
        fault = f"an interval ends ({end:g} s) before it starts ({start:g} s)"
        raise ValueError(f"in tier {name[:40]!r}, {fault}")


def _build(heading: _Heading, columns: _Columns, path: StrPath) -> Tier:
    (points, name, start, end), (starts, ends, _) = heading, columns
    _check_times(name, starts, ends, start, end)
    # Twice as fast as calling Interval, whose constructor is written in Python.
    intervals = list(map(tuple.__new__, repeat(Interval), zip(*columns, strict=True)))
    if not all(map(lt, starts, starts[1:])):
        if points:
            intervals = list({point.start: point for point in reversed(intervals)}.values())
        if len(intervals) < len(starts):
            message = f"{path}: tier {name!r} has points at the same time; as in Praat, the first is kept"
            warnings.warn(message, stacklevel=1)
        intervals.sort(key=lambda interval: interval[:2])
    return Tier(name, intervals, "point" if points else "interval", start, end)


def read_textgrid(path: StrPath) -> list[Tier]:
    """Read a TextGrid in the long, short, chronological or binary form.

    Labels are returned as they were typed, with their spaces and Praat's backslash trigraphs.

    Parameters
    ----------
    path : path
        The TextGrid.

    Returns
    -------
    list of Tier
        Each has a `name` and `intervals` of `start`, `end` and `label`. A point has ``start == end``.

    Examples
    --------
    >>> from cochlearn.corpora import Interval, Tier, write_textgrid
    >>> write_textgrid([Tier("words", [Interval(0, 0.2, "yes"), Interval(0.2, 0.5, "no")])], "a.TextGrid")
    >>> read_textgrid("a.TextGrid")[0].intervals[1]
    Interval(start=0.2, end=0.5, label='no')
    """
    data = read_bytes(path)
    content = data if data.startswith(_BINARY) else decode(data, path)
    del data
    try:
        return [_build(heading, columns, path) for heading, columns in _parse(content)]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""').replace("\0", "") + '"'


def _tiled(intervals: list[Interval], start: float, end: float) -> Iterator[Interval]:
    """Fill the gaps with empty intervals, as Praat's editor needs."""
    reached = start
    # Of two intervals with one start Praat keeps the first, so the longer one goes first.
    for interval in sorted(intervals, key=lambda interval: (interval.start, -interval.end)):
        if interval.start > reached:
            yield Interval(reached, interval.start, "")
        yield interval
        reached = max(reached, interval.end)
    if reached < end or not intervals:
        yield Interval(reached, end, "")


def _long_form(tiers: Sequence[Tier], start: float, end: float) -> Iterator[str]:
    span = f"xmin = {start!r}", f"xmax = {end!r}"
    yield from ('File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span)
    yield from ("tiers? <exists>", f"size = {len(tiers)}", "item []:")
    for number, tier in enumerate(tiers, 1):
        if tier.kind == "point":
            kind, noun, items = "TextTier", "points", tier.intervals
            fields = "number = {0!r}", "mark = {2}"
        else:
            kind, noun = "IntervalTier", "intervals"
            items = list(_tiled([Interval(*each) for each in tier.intervals], start, end))
            fields = "xmin = {0!r}", "xmax = {1!r}", "text = {2}"
        heading = f'class = "{kind}"', f"name = {_quoted(tier.name)}", *span, f"{noun}: size = {len(items)}"
        yield "\n        ".join([f"    item [{number}]:", *heading])
        template = "\n            ".join([f"        {noun} [{{3}}]:", *fields])
        for n, (a, b, label) in enumerate(items, 1):
            yield template.format(float(a), float(b), _quoted(label), n)


def write_textgrid(tiers: Sequence[Tier], path: StrPath) -> None:
    """Write tiers atomically, in Praat's long form and UTF-8.

    Every tier is given the time that they cover together, and gaps become empty intervals.

    Parameters
    ----------
    tiers : list of Tier
        At least one.
    path : path
        The file to write or replace.

    Examples
    --------
    >>> from cochlearn.corpora import Interval, Tier, read_textgrid
    >>> write_textgrid([Tier("words", [Interval(0.2, 0.5, "no")])], "a.TextGrid")
    >>> [interval.label for interval in read_textgrid("a.TextGrid")[0].intervals]
    ['', 'no']
    """
    edges = [float(time) for tier in tiers for time in (tier.start or 0, tier.end) if time is not None]
    try:
        for tier in tiers:
            starts, ends = ([float(each[side]) for each in tier.intervals] for side in (0, 1))
            _check_times(tier.name, starts, ends, *edges)
            edges += [min(starts), max(ends)] if starts else []
        if not tiers:
            raise ValueError("a TextGrid needs at least one tier")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    with staged_file(path) as staged, staged.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in _long_form(tiers, min(edges), max(edges)))
