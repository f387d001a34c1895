"""Tables as text: one way of printing numbers, for HTML, Markdown and LaTeX."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .text import printable

MISSING = "–"
_P_VALUE = re.compile(r"(.*[ _])?p([ _](value|holm|adjusted))?|p \(.*\)", re.IGNORECASE)
_PRINTED_NUMBER = re.compile(r"[-+−]?\d+\.\d+( to [+−]?\d+\.\d+)?|–")
_MARKDOWN = re.compile(r"[\\`*\[\]>|~&$]|<(?! )|(?<![^\W_])_|_(?![^\W_])")  # `_` inside a word is plain text
_LATEX = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]*"}  # `\\[` and `\\*` are commands, and a row may start with either
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "–": "--",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "η": r"$\eta$",
    }
)


@dataclass(frozen=True)
class Column:
    """A column as it is printed. Numbers are set flush right."""

    name: str
    cells: list[str]
    numeric: bool


def intervals(low: ArrayLike, high: ArrayLike, digits: ArrayLike = 3) -> list[str]:
    """A column of intervals, as a paper prints them.

    Parameters
    ----------
    low, high : array-like of shape (rows,)
    digits : int, or array-like of shape (rows,)
        Decimal places.

    Returns
    -------
    list of str

    Examples
    --------
    >>> intervals([-0.014, 0.5], [0.2, 0.75], digits=2)
    ['−0.01 to 0.20', '0.50 to 0.75']
    """
    rows = zip(*np.broadcast_arrays(low, high, digits), strict=True)
    return [f"{a:z.{places}f} to {b:z.{places}f}".replace("-", "−") for a, b, places in rows]


def _number_format(values: pd.Series) -> str:
    """The same decimals down a column, enough for three or four digits of its largest value."""
    sizes = np.abs(values.dropna().to_numpy(float))
    sizes = sizes[np.isfinite(sizes)]
    largest = sizes.max(initial=0)
    if largest >= 1e9 or 0 < largest < 0.01:
        return ".3g"
    if largest > 1 and (sizes == sizes.round()).all():
        return ".0f"
    return "z.3f" if largest < 10 else "z.1f"


def rounded(values: ArrayLike) -> list[str]:
    """Measurements as a column of a table prints them, for use in a sentence too."""
    return _column("", pd.Series(np.asarray(values, float)), None).cells


def _column(name: str, values: pd.Series, spec: str | None) -> Column:
    values = values.infer_objects()
    is_flag = pd.api.types.is_bool_dtype(values)
    is_float = pd.api.types.is_float_dtype(values)
    is_p = is_float and spec is None and _P_VALUE.fullmatch(name)
    if is_float and spec is None:
        spec = ".3f" if is_p else _number_format(values)

    def cell(value: object, missing: bool) -> str:
        if missing:
            return MISSING
        if is_flag:
            return "yes" if value else "no"
        if isinstance(value, float):
            return "< 0.001" if is_p and 0 <= value < 0.001 else format(value, spec or ".4g")
        return printable(format(value, spec) if spec else value)

    cells = [cell(value, missing) for value, missing in zip(values.tolist(), values.isna(), strict=True)]
    numeric = pd.api.types.is_numeric_dtype(values) or all(map(_PRINTED_NUMBER.fullmatch, cells))
    return Column(printable(name), cells, numeric and not is_flag)


def printed_columns(frame: pd.DataFrame, formats: Mapping[str, str] | None = None) -> list[Column]:
    """The columns of `frame` as text, after its index if that has a name."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n in frame.columns]
    return [_column(name, frame.iloc[:, i], (formats or {}).get(name)) for i, name in enumerate(names)]


def _padded(cells: list[str], right: bool) -> list[str]:
    width = min(max(3, *map(len, cells)), 40)
    return [cell.rjust(width) if right else cell.ljust(width) for cell in cells]


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def markdown_table(frame: pd.DataFrame, *, formats: Mapping[str, str] | None = None, note: str = "") -> str:
    """A table in GitHub's Markdown, in which every label stays text.

    Parameters
    ----------
    frame : DataFrame
        The index is printed only if it has a name. Floats get the same decimals down a column, and
        a column named like ``p``, ``p_value`` or ``paper p`` prints small values as ``< 0.001``.
    formats : mapping of column name to format, optional
        Python format specifications, such as ``{"F": ".2f"}``.
    note : str
        A line to print under the table.

    Returns
    -------
    str

    Examples
    --------
    >>> print(markdown_table(pd.DataFrame({"features": ["energy"], "auc": [0.7664]})), end="")
    | features |   auc |
    | -------- | ----: |
    | energy   | 0.766 |
    """
    columns = []
    for column in printed_columns(frame, formats):
        cells = [_markdown(cell) for cell in (column.name, *column.cells)]
        name, *cells = _padded(cells, column.numeric)
        columns.append([name, "-" * (len(name) - 1) + (":" if column.numeric else "-"), *cells])
    table = "".join(f"| {' | '.join(row)} |\n" for row in zip(*columns, strict=True))
    return f"{table}\n{_markdown(printable(note))}\n" if note else table


def _latex(text: str) -> str:
    """Escape `text`, and keep `--`, `''` and `,,` from joining into ligatures."""
    return "{}".join(part.translate(_LATEX) for part in re.split(r"(?<=([-',]))(?=\1)", text)[::2])


def latex_table(frame: pd.DataFrame, *, formats: Mapping[str, str] | None = None, note: str = "") -> str:
    r"""A ``booktabs`` tabular for ``\input``, in which every label stays text.

    Parameters
    ----------
    frame, formats, note
        As for `markdown_table`.

    Returns
    -------
    str

    Examples
    --------
    >>> print(latex_table(pd.DataFrame({"log_loss": [0.5]})).splitlines()[3])
    log\_loss \\
    """
    printed = printed_columns(frame, formats)
    columns = []
    for column in printed:
        cells = [re.sub("^-", "−", c) for c in column.cells] if column.numeric else column.cells
        columns.append(_padded([_latex(cell) for cell in (column.name, *cells)], column.numeric))
    rows = [" & ".join(row) + r" \\" for row in zip(*columns, strict=True)]
    alignment = "".join("r" if column.numeric else "l" for column in printed)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *rows[:1], r"\midrule", *rows[1:]]
    lines.append(r"\bottomrule")
    if note:
        lines.append(rf"\multicolumn{{{len(printed)}}}{{l}}{{{_latex(printable(note))}}} \\")
    lines.append(r"\end{tabular}")
    needs = r"% Needs \usepackage{booktabs}"
    if any(character > "\u017f" for line in lines for character in line):
        needs += ", and XeLaTeX or LuaLaTeX with a font that has these symbols (for IPA, Charis SIL)"
    return "\n".join([needs + ".", *lines, ""])
