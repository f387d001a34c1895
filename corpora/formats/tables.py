"""Read tables as Excel, R, Praat and people save them."""

import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from ...runtime import StrPath
from ...runtime.formulas import restore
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
_BAD_WORKBOOK = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, SyntaxError, TypeError
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'

_Row = list[str]


def _filled(row: _Row) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def _check_size(rows: int, width: int) -> None:
    if rows * width > MAX_CELLS or rows > MAX_ROWS or width > MAX_COLUMNS:
        raise ValueError(_TOO_LARGE)


def _parse(text: str, separator: str, quotes: bool, width: int = 0) -> tuple[pa.Table, np.ndarray]:
    """The cells of delimited text, filled out with blanks to the longest row, and the length of each row.

    Arrow takes rows of one `width`, by default that of the last line. It hands back the others, which are
    padded and parsed in their turn.
    """
    width = width or min(text.count(separator, text.rfind("\n", 0, -1) + 1) + 1, MAX_COLUMNS)
    names, others = [str(n) for n in range(width)], []

    def hand_back(row: pyarrow.csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    dialect = pyarrow.csv.ParseOptions(delimiter=separator, quote_char='"' if quotes else False)
    dialect.newlines_in_values, dialect.invalid_row_handler = quotes, hand_back
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode() or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
        dialect,
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    widths = np.full(len(cells) + len(others), width)
    if not others:
        return cells, widths
    widths[[row.number - 1 for row in others]] = [row.actual_columns for row in others]
    _check_size(len(widths), widest := max(int(widths.max()), width))
    padded = "\n".join(row.text + separator * (widest - row.actual_columns) for row in others)
    cells = pa.concat_tables([cells, _parse(padded, separator, quotes, widest)[0]], promote_options="default")
    places = np.argsort(widths != width, kind="stable")  # of each row of `cells` in the text
    columns = [column.fill_null("") for column in cells.take(np.argsort(places)).columns]
    return pa.table(columns, cells.column_names), widths


def _sound_rows(text: str, separator: str) -> int:
    """Where the first row with a stray quote starts, or else the end. Arrow would let it swallow the rest."""
    if '"' not in text:
        return len(text)
    cell = rf' *+(?:{_QUOTED}|(?!")[^{re.escape(separator)}\n]*+)'
    sound = re.match(rf"(?:{cell}(?:{re.escape(separator)}{cell})*+(?:\n|\Z))*+", text)
    return sound.end() if sound else 0


def _split(text: str, separator: str) -> tuple[pa.Table, np.ndarray]:
    """`_parse`, where spaces may come before a quote, and a run of spaces may be one separator."""
    if separator == " " or ('"' in text and ' "' in text):
        text = re.sub(rf"(?<![^{re.escape(separator)}\n])(?: *+({_QUOTED})| +)", r"\1", text)
    return _parse(text, separator, quotes='"' in text)


def _widths(head: str, separator: str) -> tuple[bool, list[int]]:
    """Whether quotes make sense with this separator, and the number of cells in each row."""
    end = _sound_rows(head, separator)
    # The head may well end inside a cell.
    if end == len(head) or (end and _sound_rows(head[end:] + '"', separator)):
        return True, _split(head[:end], separator)[1].tolist() if separator in head else [1]
    return False, [len(line.split(separator)) for line in head.splitlines()]


def _separator(text: str, spaces: bool) -> str:
    """The separator that divides the most of the first rows, and divides them most evenly."""
    scores = {}
    lines = (match[0] for match in re.finditer(r"[^\n]+\n?", text))
    head = "".join(islice(filter(str.strip, lines), _HEAD))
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


def _header_row(head: list[_Row]) -> int:
    """Which of these rows is the header. Those above it are a narrower title."""
    counts = [_filled(row) for row in head]
    widest = max(counts)

    def is_header(n: int) -> bool:
        if counts[n] == widest:
            return True
        # A header may leave columns unnamed, but then the wider row below it is data, with a number in it.
        below_is_names = counts[n + 1] > counts[n] and not any(c.strip()[:1].isdigit() for c in head[n + 1])
        return counts[n] > 1 and 2 * counts[n] > widest and not below_is_names

    return next(filter(is_header, range(len(head))))


def _has_row_names(header: _Row, rows: list[_Row], separator: str, quoted: bool) -> bool:
    """Whether each row starts with a name of its own that the header lacks, as R's write.table has it."""
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    distinct = len({row[0] for row in rows}) == len(rows)
    if separator != ",":
        return all(row[0].isdigit() for row in rows) or (distinct and (quoted or len(rows) > 2))
    # A decimal comma makes the rows longer too.
    whole = [all(cell.lstrip("-").isdigit() for cell in column) for column in zip(*rows, strict=True)]
    return quoted and distinct and not any(map(all, pairwise(whole)))


def _survey_rows(header: _Row, rows: list[_Row]) -> int:
    """How many more rows Qualtrics' header has: the questions, and in CSV their identifiers."""
    for count, row in enumerate(rows[:2], 1):
        if any(re.match(r"""\{["']ImportId["']""", cell) for cell in row):
            return count
    return int(bool(rows) and ("ResponseId", "Response ID") in zip(header, rows[0], strict=False))


def _under_header(
    cells: pa.Table, widths: np.ndarray, separator: str = "", quoted: bool = False
) -> tuple[_Row, pa.Table]:
    """The header, and the cells below it. `quoted` says whether a text file starts with a quote."""
    blocks = (cells.slice(start, 2 * _HEAD).to_pydict() for start in range(0, len(cells), 2 * _HEAD))
    rows = (row for block in blocks for row in zip(*block.values(), strict=True))
    numbered = ((n, list(row[: widths[n]])) for n, row in enumerate(rows))
    filled = ((n, row) for n, row in numbered if _filled(row))
    if not (head := list(islice(filled, _HEAD))):
        raise ValueError("the table is empty")
    (place, header), *below = head[_header_row([row for _, row in head]) :]
    if extra := _survey_rows(header, [row for _, row in below]):
        place, below = below[extra - 1][0], below[extra:]
    if separator and _has_row_names(header, [row for _, row in below], separator, quoted):
        header = ["", *header]
    width, body = len(header), cells.slice(place + 1)
    if any(cell.strip() for column in body.columns[width:] for cell in column.unique().to_pylist()):
        data = enumerate((row for _, row in chain(below, filled)), 1)
        number, row = next((number, row) for number, row in data if _filled(row[width:]))
        first = listing(map(str.strip, row), 3)
        raise ValueError(
            f"data row {number} ({first}) has {len(row)} cells, but the header has {width}; "
            "name every column, and put quotes around a cell that holds the separator"
        )
    return header, body.select(range(width))


def _from_text(text: str, suffix: str) -> tuple[_Row, pa.Table, str]:
    if len(text) > MAX_ROWS and text.count("\n") > MAX_ROWS:
        raise ValueError(_TOO_LARGE)
    if fenced := re.match(r"\s*+```\w*+[ \t]*+\n", text):  # copied from Markdown
        text = text[fenced.end() :].rstrip(" \n").removesuffix("```")
    if declared := re.match(r'\s*+"?sep=(.)"?.*\n', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text, spaces=suffix not in (".csv", ".tsv"))
    if len(text) > MAX_CELLS and text.count(separator) + text.count("\n") > MAX_CELLS:
        raise ValueError(_TOO_LARGE)
    if (end := _sound_rows(text, separator)) == len(text):
        cells, widths = _split(text, separator)
    elif separator == "\t":  # Praat quotes nothing, and SAMPA marks stress with a quote
        cells, widths = _parse(text, separator, quotes=False)
    else:
        line = text.count("\n", 0, end) + 1
        raise ValueError(f"a quote is not closed or not doubled, in the row that starts on line {line}")
    return *_under_header(cells, widths, separator, text.startswith('"')), separator


def _cell_text(value: object) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, str):
        return unescape(value)
    return "" if value is None else str(value).upper() if isinstance(value, bool) else str(value)


def _from_workbook(data: bytes, source: StrPath) -> tuple[_Row, pa.Table]:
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
        rows, size = [], 0
        for row in used[0].values if used else ():
            if (size := size + len(row) + 1) > MAX_CELLS:
                raise ValueError(_TOO_LARGE)
            rows.append([_cell_text(value) for value in row])
    except _BAD_WORKBOOK as error:
        remedy = "save it as .xlsx or CSV"
        raise ValueError(f"this is not a readable .xlsx workbook ({error}); {remedy}") from None
    rows = list(filter(any, rows))
    _check_size(len(rows), max(map(len, rows), default=0))
    cells = pa.table({str(n): column for n, column in enumerate(zip_longest(*rows, fillvalue=""))})
    return _under_header(cells, np.array(list(map(len, rows))))


def _from_parquet(data: bytes) -> tuple[_Row, pa.Table]:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(data))
    _check_size(file.metadata.num_rows, file.metadata.num_columns)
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
    r"""Read a table from delimited text, ``.xlsx`` or Parquet.

    The separator, the encoding and a title above the header are found from the content. Blank rows and the
    spaces around cells are dropped.

    Parameters
    ----------
    path : path
        The table.
    numeric : list of str, optional
        Columns to read as floats, in any letter case; they take the spelling given here. All other columns
        are text, so ``01`` is not ``1``, and ``NA`` is a word.

    Returns
    -------
    DataFrame
        The rows below the header.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("stops.csv").write_text("speaker;VOT\n01;12,5")
    >>> read_table("stops.csv", numeric=["vot"]).to_dict("list")
    {'speaker': ['01'], 'vot': [12.5]}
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
            header, cells = _from_workbook(data, path) if data.startswith(b"PK") else _from_parquet(data)
        frame = _frame(header, cells)
    except (ValueError, pa.ArrowException, OSError) as error:
        raise ValueError(f"{path}: {tidy(str(error))}") from None
    if text is not None and "'" in text:
        frame = frame.apply(restore).set_axis(restore(pd.Series(frame.columns)).tolist(), axis=1)
    if separator == ";":
        frame = _with_decimal_points(frame, path)
    names = [numeric] if isinstance(numeric, str) else numeric
    wanted = {find_column(frame, name, path): name for name in names}
    if not wanted:
        return frame
    columns = {c: numeric_column(frame, c, path) if c in wanted else frame[c] for c in frame.columns}
    return pd.DataFrame({wanted.get(name, name): values for name, values in columns.items()})
