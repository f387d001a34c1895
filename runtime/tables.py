"""Write tables as CSV, TSV, Parquet or Excel workbooks."""

import re
from math import isfinite
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from . import StrPath
from .formulas import defuse
from .output import staged_file

_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_575, 16_384, 32_767
_NEEDS_QUOTES = '[,;|\t\n\r"]'


def as_text(values: pd.Series) -> pd.Series:
    """Any column as text, with a blank where a value is missing."""
    return values.astype(str).where(values.notna(), "")


def beside(tokens: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The tokens' columns and then the results. A token column with a result's name becomes `NAME.input`."""
    taken = {*tokens.columns, *results.columns}
    renamed = {}
    for name in tokens.columns.intersection(results.columns):
        renamed[name] = name
        while renamed[name] in taken:
            renamed[name] += ".input"
    return pd.concat([tokens.rename(columns=renamed), results.set_axis(tokens.index)], axis=1)


def check_table_name(path: StrPath) -> None:
    """Raise `ValueError` unless `write_table` can write a file of this name."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{path}: a table's name must end in {', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]}")
    if Path(path).is_dir():
        raise ValueError(f"{path}: this is a folder; give a file name")


def _columns(frame: pd.DataFrame) -> list[tuple[pd.Series, bool]]:
    """Each column, and whether it is text. Whatever is not a number becomes text."""
    return [
        (values, False) if values.dtype.kind in "iuf" else (as_text(values), True)
        for _, values in frame.items()
    ]


def _write_text(frame: pd.DataFrame, path: Path, separator: str) -> None:
    names = defuse(pd.Series(frame.columns, dtype=str)).tolist()
    columns = _columns(frame)
    # All text is quoted or none, the header too, so that no other separator can make sense of the file.
    texts = [pd.Series(names, dtype=str), *(values for values, is_text in columns if is_text)]
    quoted = any(values.str.contains(_NEEDS_QUOTES).any() for values in texts)
    header = ['"' + name.replace('"', '""') + '"' for name in names] if quoted else names
    arrays = [pa.array(defuse(values) if is_text else values) for values, is_text in columns]
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
    )
    with path.open("wb") as file:
        file.write((separator.join(header) + "\n").encode())
        # If a column's first chunk is empty, as after joining to an empty table, Arrow writes 8 KB of
        # uninitialised memory into the file.
        pyarrow.csv.write_csv(pa.table(arrays, names=names).combine_chunks(), file, options)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    from pyarrow import parquet

    columns, names = _columns(frame), list(map(str, frame.columns))
    table = pa.table([pa.array(values) for values, _ in columns], names=names)
    texts = [name for name, (_, is_text) in zip(names, columns, strict=True) if is_text]
    parquet.write_table(table, path, use_dictionary=texts)  # pyright: ignore[reportArgumentType]


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("table")
    sheet.freeze_panes = "A2"
    unsafe = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

    def cell(value: object) -> object:
        # The type is set by hand: openpyxl would make "=1" a formula, and round a float to 16 digits.
        if isinstance(value, str):
            made = WriteOnlyCell(sheet, unsafe.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
            made.data_type = "s"
            return made if value else None
        if not isinstance(value, int | float) or value != value:
            return None
        made = WriteOnlyCell(sheet, repr(value))
        made.data_type = "n" if isfinite(value) else "s"
        return made

    sheet.append([cell(str(name)) for name in frame.columns])
    for row in zip(*(values for values, _ in _columns(frame)), strict=True):
        sheet.append([cell(value.item() if hasattr(value, "item") else value) for value in row])
    book.save(path)


def write_table(frame: pd.DataFrame, path: StrPath) -> None:
    """Write a table atomically and without its index, as ``.csv``, ``.tsv``, ``.parquet`` or ``.xlsx``.

    Text that a spreadsheet would run as a formula stays text: in CSV and TSV it follows an apostrophe, which
    `read_table` removes. Floats keep every digit, and a missing value is a blank.

    Parameters
    ----------
    frame : DataFrame
    path : path

    Examples
    --------
    >>> write_table(pd.DataFrame({"word": ["-ing"], "ms": [81.5]}), "words.csv")
    >>> Path("words.csv").read_text().split()
    ['word,ms', "'-ing,81.5"]
    """
    check_table_name(path)
    suffix = Path(path).suffix.lower()
    if suffix == ".xlsx":
        longest = [values.str.len().max() for values, is_text in _columns(frame) if is_text and len(values)]
        if (
            len(frame) > _SHEET_ROWS
            or frame.shape[1] > _SHEET_COLUMNS
            or max(longest, default=0) > _CELL_LENGTH
        ):
            raise ValueError(
                f"{path}: the table or one of its cells is too large for Excel; write .csv instead"
            )
    with staged_file(path) as staged:
        if suffix == ".xlsx":
            _write_workbook(frame, staged)
        elif suffix == ".parquet":
            _write_parquet(frame, staged)
        else:
            _write_text(frame, staged, "\t" if suffix == ".tsv" else ",")
