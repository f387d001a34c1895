"""Read tables as Excel, R, Praat and people save them."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from ...runtime import StrPath
from ...runtime.formulas import restore
from ...runtime.tables import check_table_name
from ...runtime.tables import write_table as write_table
from ...runtime.wording import listing
from ..columns import MISSING, find_column, numeric_column
from ..text import decode, read_bytes, tidy

MAX_TABLE_BYTES = 2**30
MAX_CELLS = 100_000_000
MAX_ROWS, MAX_COLUMNS = 20_000_000, 16_384

_HEAD = 60  # the rows from which the separator and the header are told
_TOO_LARGE = f"more than the limit of {MAX_CELLS:,} cells, {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns"
_CONTINENTAL = r"[-+]?(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?"

_Row = list[str]


def _filled(row: _Row) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\n]+\n?|\n", text))


def _rows(text: str, separator: str, *, quotes: bool = True) -> Iterator[_Row]:
    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    return csv.reader(_lines(text), delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True)


def _widths(head: str, separator: str) -> tuple[bool, list[int]]:
    """Whether quotes make sense with this separator, and the number of cells in each row."""
    widths = []
    try:
        for row in _rows(head, separator):
            widths += [len(row)] if row else []
    except csv.Error as error:
        if not widths or "end of data" not in str(error):  # the head may well end inside a cell
            return False, [len(line.split(separator)) for line in head.splitlines()]
    return True, widths


def _separator(text: str, spaces: bool) -> str:
    """The separator that divides the most of the first rows, and divides them most evenly."""
    scores = {}
    head = "".join(islice(filter(str.strip, _lines(text)), _HEAD))
    trials = {separator: _widths(head, separator) for separator in "\t;,|"}
    for separator, (sound, widths) in trials.items():
        divided = [width for width in widths if width > 1]
        if divided and (2 * len(divided) > len(widths) or (len(divided) > 1 and widths[-1] > 1)):
            scores[separator] = sound, len(divided) + max(Counter(divided).values())
    if scores:
        best = max(scores, key=scores.__getitem__)
        one_quoted_column = not scores[best][0] and trials[","][0] and best not in head.partition("\n")[0]
        return "," if one_quoted_column else best
    return " " if spaces and all(" " in line.strip() for line in head.splitlines()) else ","


def _split_header(rows: Iterator[_Row]) -> tuple[_Row, Iterator[_Row], int]:
    """The header, the rows below it, and the number of rows above it: blank ones, and a narrower title."""
    numbered = list(islice(((n, row) for n, row in enumerate(rows) if _filled(row)), _HEAD))
    if not numbered:
        raise ValueError("the table is empty")
    head = [row for _, row in numbered]
    counts = [_filled(row) for row in head]
    widest = max(counts)

    def is_header(n: int) -> bool:
        if counts[n] == widest:
            return True
        # A header may leave columns unnamed, but then the wider row below it is data, with a number in it.
        below_is_names = counts[n + 1] > counts[n] and not any(c.strip()[:1].isdigit() for c in head[n + 1])
        return counts[n] > 1 and 2 * counts[n] > widest and not below_is_names

    first = next(filter(is_header, range(len(head))))
    return head[first], chain(head[first + 1 :], rows), numbered[first][0]


def _parse(data: bytes | memoryview, separator: str, width: int, skip: int = 0) -> pa.Table:
    """Split rows of `width` cells into columns of text."""
    names = [str(n) for n in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=2**24, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=not skip),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _from_rows(rows: Iterator[_Row], row_names: bool = False) -> tuple[_Row, pa.Table]:
    """The header and cells of rows that may differ in length."""
    header, body, _ = _split_header(rows)
    head = list(islice(body, _HEAD))
    if row_names and head and all(len(row) == len(header) + 1 and row[0].isdigit() for row in head if row):
        header = ["", *header] if any(row[-1] for row in head if row) else header  # R's write.table
    width = len(header)
    if width > MAX_COLUMNS:
        raise ValueError(_TOO_LARGE)
    even = io.StringIO("," * (width - 1) + "\n")
    even.seek(0, io.SEEK_END)
    write = csv.writer(even).writerow
    for number, row in enumerate(filter(any, chain(head, body)), 1):
        if len(row) > width and _filled(row[width:]):
            raise ValueError(
                f"data row {number} ({listing(row, 3)}) has {len(row)} cells, but the header has {width}; "
                "name every column, and put quotes around a cell that holds the separator"
            )
        if number * width > MAX_CELLS:
            raise ValueError(_TOO_LARGE)
        write(row if len(row) == width else (row + [""] * width)[:width])
    return header, _parse(even.getvalue().encode(), ",", width)


def _from_text(text: str, suffix: str) -> tuple[_Row, pa.Table, str]:
    if len(text) > MAX_ROWS and text.count("\n") > MAX_ROWS:
        raise ValueError(_TOO_LARGE)
    if declared := re.match(r'\s*+"?sep=(.)"?.*\n', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text, spaces=suffix not in (".csv", ".tsv"))
    if len(text) > MAX_CELLS and text.count(separator) + text.count("\n") > MAX_CELLS:
        raise ValueError(_TOO_LARGE)
    if '"' not in text and separator != " ":
        header, _, above = _split_header(_rows(text, separator))
        if len(header) > MAX_COLUMNS:
            raise ValueError(_TOO_LARGE)
        try:
            return header, _parse(text.encode(), separator, len(header), above + 1), separator
        except pa.ArrowInvalid:
            pass  # Arrow takes only rows of one length
    # Arrow also lets a stray quote swallow the rows below it, so the csv module reads whatever has quotes.
    rows = _rows(text, separator)
    try:
        return *_from_rows(rows, separator != ","), separator
    except csv.Error as error:
        if separator == "\t":  # Praat quotes nothing, and SAMPA marks stress with a quote
            return *_from_rows(_rows(text, separator, quotes=False), True), separator
        line = rows.line_num  # pyright: ignore[reportAttributeAccessIssue]
        raise ValueError(f"a quote is not closed or not doubled, at or above line {line} ({error})") from None


def _cell_text(value: object) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, str):
        return unescape(value)
    return "" if value is None else str(value).upper() if isinstance(value, bool) else str(value)


def _workbook_rows(data: bytes, source: StrPath) -> Iterator[_Row]:
    from openpyxl import load_workbook

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_TABLE_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_TABLE_BYTES // 2**20:,} MB")
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # pyright: ignore[reportAttributeAccessIssue]
        used = [sheet for sheet in sheets if any(map(any, islice(sheet.values, _HEAD)))]
        if len(used) > 1:
            warnings.warn(f"{source}: only the first sheet, {used[0].title!r}, is read", stacklevel=1)
        cells = 0
        for row in used[0].values if used else ():
            if (cells := cells + len(row) + 1) > MAX_CELLS:
                raise ValueError(_TOO_LARGE)
            yield [_cell_text(value) for value in row]
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        LookupError,
        SyntaxError,
        TypeError,
    ) as error:
        raise ValueError(
            f"this is not a readable .xlsx workbook ({error}); save it as .xlsx or CSV"
        ) from None


def _from_parquet(data: bytes) -> tuple[_Row, pa.Table]:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(data))
    rows, width = file.metadata.num_rows, file.metadata.num_columns
    if rows * width > MAX_CELLS or rows > MAX_ROWS or width > MAX_COLUMNS:
        raise ValueError(_TOO_LARGE)
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    columns = [column.cast(pa.string()).fill_null("") for column in file.read(names).columns]
    return names, pa.table(columns, names=names)


def _frame(header: _Row, cells: pa.Table) -> pd.DataFrame:
    """Trim the cells, and drop blank rows, blank columns and the row numbers of R and pandas."""
    call = pyarrow.compute.call_function
    names, columns = [], []
    used = pa.repeat(False, len(cells))
    for n, (name, raw) in enumerate(zip(map(tidy, header), cells.columns, strict=True)):
        column = call("utf8_trim_whitespace", [raw])
        filled = call("not_equal", [column, ""])
        if not name:
            values = column.filter(filled)
            if not len(values) or (n == 0 and call("all", [call("ascii_is_decimal", [values])]).as_py()):
                continue
        names.append(name or f"column {n + 1}")
        columns.append(column)
        used = call("or", [used, filled])
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"more than one column is called {listing(repeated)}; give each its own name")
    table = pa.table(columns, names=names)
    return (table if call("all", [used]).as_py() or not names else table.filter(used)).to_pandas()


def _with_decimal_points(frame: pd.DataFrame, source: StrPath) -> pd.DataFrame:
    """Rewrite the numbers of a table whose semicolons make room for decimal commas."""
    numeric = [
        name
        for name, text in frame.items()
        if (text.str.fullmatch(_CONTINENTAL) | text.str.lower().isin(MISSING)).all()
    ]
    decimal = {name for name in numeric if frame[name].str.contains(",").any()}
    for name in numeric if decimal else ():
        if name not in decimal and frame[name].str.contains(r"[0-9]\.").any():
            message = f"{source}: the table has decimal commas, so points in column {name!r} mark thousands"
            warnings.warn(message, stacklevel=1)
        frame[name] = frame[name].str.replace(".", "", regex=False).str.replace(",", ".")
    return frame


def read_table(path: StrPath, numeric: Iterable[str] = ()) -> pd.DataFrame:
    """Read a table from delimited text, ``.xlsx`` or Parquet.

    The separator, the encoding and a title above the header are found from the content. Blank rows and the
    spaces around cells are dropped.

    Parameters
    ----------
    numeric : list of str
        Columns to read as floats, in any letter case; they take the spelling given here. All other columns
        are text, so ``01`` is not ``1``, and ``NA`` is a word.
    """
    data = read_bytes(path, MAX_TABLE_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{path}: this is an old .xls or a protected workbook; save it as .xlsx or CSV")
    text = None if data.startswith((b"PK\x03\x04", b"PAR1\x15")) else decode(data, path)
    separator = None
    try:
        if text is not None:
            del data
            header, cells, separator = _from_text(text, Path(path).suffix.lower())
        else:
            header, cells = (
                _from_rows(_workbook_rows(data, path)) if data[1:2] == b"K" else _from_parquet(data)
            )
        frame = _frame(header, cells)
    except (ValueError, csv.Error, pa.ArrowException, OSError) as error:
        raise ValueError(f"{path}: {tidy(str(error))}") from None
    if text is not None and "'" in text:
        frame = frame.apply(restore).set_axis(restore(pd.Series(frame.columns)).tolist(), axis=1)
    if separator == ";":
        frame = _with_decimal_points(frame, path)
    wanted = {
        find_column(frame, name, path): name for name in ([numeric] if isinstance(numeric, str) else numeric)
    }
    if not wanted:
        return frame
    columns = {
        wanted.get(c, c): numeric_column(frame, c, path) if c in wanted else frame[c] for c in frame.columns
    }
    return pd.DataFrame(columns)


def protect_other_table(path: StrPath, columns: list[str]) -> None:
    """Raise `ValueError` unless `path` is free, or holds an earlier report with just these columns."""
    check_table_name(path)
    with suppress(ValueError):
        if not Path(path).exists() or read_table(path).columns.tolist() == columns:
            return
    raise ValueError(f"{path}: this file is not an earlier report, so it is not replaced; move it first")
