"""Find the columns of a table, and read them as numbers or as classes."""

import re
import warnings
from collections import defaultdict
from os.path import basename

import numpy as np
import pandas as pd
import pyarrow as pa

from ..runtime import StrPath
from ..runtime.tables import as_text
from ..runtime.wording import listing
from .text import fold, tidy

_NO_VALUE = ("#null!", "#n/a", "#div/0!", "#nv", "#n/d", "#н/д")  # from SPSS and Excel; never a class either
MISSING = ("", "na", "n/a", "nan", "null", "none", "--undefined--", "undefined", "?", "-", ".", *_NO_VALUE)
"""How R, Excel, Praat and people write a missing number, in lower case."""

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_GROUPED = r"[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+"

SPEAKER_COLUMNS = ("speaker", "talker", "subject", "participant")
_DENIALS = {"", "no", "n", "false", "f", "0", "0.0", "na", "none", "real", "natural"}


def column_named(table: pd.DataFrame, name: str) -> str | None:
    """The column called `name`, or else the only one so called in another letter case."""
    if name in table.columns:
        return name
    wanted = fold(name)
    found = [column for column in table.columns if fold(str(column)) == wanted]
    return found[0] if len(found) == 1 else None


def find_column(table: pd.DataFrame, name: str, source: StrPath = "the table") -> str:
    """Find a column whatever its letter case.

    Parameters
    ----------
    table : DataFrame
        Any table.
    name : str
        The column, in any letter case.
    source : path, optional
        What messages call the table.

    Returns
    -------
    str
        The table's own spelling of `name`.

    Raises
    ------
    ValueError
        If there is no such column.

    Examples
    --------
    >>> find_column(pd.DataFrame({"VOT": [12]}), "vot")
    'VOT'
    """
    if (column := column_named(table, name)) is None:
        raise ValueError(f"{source}: no column {name!r}; the columns are {listing(table.columns, 30)}")
    return column


def _floats(text: pd.Series) -> np.ndarray:
    return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)


def numeric_column(table: pd.DataFrame, name: str, source: StrPath = "the table") -> pd.Series:
    """A column as floats, with NaN for blanks, ``NA`` and ``--undefined--``.

    A decimal comma is understood, unless it could as well separate thousands.

    Parameters
    ----------
    table : DataFrame
        Any table.
    name : str
        The column, in any letter case.
    source : path, optional
        What messages call the table.

    Returns
    -------
    Series of float
        With the table's index.

    Raises
    ------
    ValueError
        Naming the row and the value, if one is not a finite number.

    Examples
    --------
    >>> numeric_column(pd.DataFrame({"vot": ["12,5", "NA"]}), "vot").tolist()
    [12.5, nan]
    """
    values = table[column := find_column(table, name, source)]

    def refuse(bad: pd.Series | np.ndarray, fault: str) -> None:
        if bad.any():
            row = int(np.argmax(bad))
            value = str(values.iloc[row])[:40]
            raise ValueError(f"{source}: {value!r} in column {column!r}, data row {row + 1}, {fault}")

    try:
        numeric = pd.api.types.is_numeric_dtype(values)
        numbers = values.to_numpy(float, na_value=np.nan) if numeric else _floats(values)
    except pa.ArrowException:
        text = as_text(values).str.strip().str.replace("−", "-")
        text = text.mask(text.str.lower().isin(MISSING))
        if text.str.fullmatch(_GROUPED + r"\.[0-9]+", na=False).any():  # as in 1,234.5
            text = text.mask(
                text.str.fullmatch(_GROUPED + r"(?:\.[0-9]+)?", na=False), text.str.replace(",", "")
            )
        commas = text.str.contains(",", regex=False, na=False)
        if text.str.contains(".", regex=False, na=False).any():
            refuse(commas, "has a comma, and the column has decimal points; use one decimal mark alone")
        if text[commas].str.fullmatch(_GROUPED).all():
            refuse(commas, "may have a decimal comma or a thousands separator; write it without a comma")
        text = text.str.replace(",", ".")
        refuse(~text.str.fullmatch(_NUMBER, na=True), "is not a number; correct it or leave it blank")
        numbers = _floats(text)
    refuse(np.isinf(numbers), "is not a finite number")
    return pd.Series(numbers, index=table.index, name=column, copy=True)


def _letters(label: str) -> int:
    return sum(map(str.isalpha, label))


def _are_symbols(spellings: list[str], among_words: bool) -> bool:
    """Whether case tells these apart, as in SAMPA's ``s`` and ``S``, ``e:`` and ``E:``, ``ts`` and ``tS``."""
    letters = _letters(spellings[0])
    if letters <= 1 or (letters == 2 and not among_words):
        return True
    return letters <= 3 and any(re.search("[a-z][A-Z]", spelling) for spelling in spellings)


def one_spelling(values: pd.Series, where: str, *, symbols: bool) -> pd.Series:
    """Give values that differ only in case or spaces their commonest spelling, and warn of it."""
    text = as_text(values)
    counts = text.value_counts(sort=False).to_dict()
    tidied = {str(value): "" if fold(str(value)) in _NO_VALUE else tidy(str(value)) for value in counts}
    groups: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for value, spelling in tidied.items():
        groups[spelling.lower().replace(" ", "")][spelling] += counts[value]
    among_words = any(_letters(key) > 2 and key not in ("sil", "spn", "pau") for key in groups)
    chosen, merged, apart = {}, [], []
    for group in (group for group in groups.values() if len(group) > 1):
        spellings = sorted(group, key=lambda spelling: (-group[spelling], spelling.swapcase()))
        if symbols and _are_symbols(spellings, among_words):
            apart.append("/".join(spellings))
        else:
            chosen |= dict.fromkeys(spellings, spellings[0])
            merged.append("/".join(spellings))
    if merged:
        message = f"{where}: spellings that differ only in case or spaces are taken as one: {listing(merged)}"
        warnings.warn(message, stacklevel=1)
    if apart:
        message = f"{where}: these differ only in case, and are kept apart as phone symbols: {listing(apart)}"
        warnings.warn(message, stacklevel=1)
    final = {value: chosen.get(spelling, spelling) for value, spelling in tidied.items()}
    return text if all(old == new for old, new in final.items()) else text.map(final)


def class_labels(table: pd.DataFrame, name: str, source: StrPath = "the table") -> pd.Series:
    """A column as class names, with a blank where there is none.

    Words that differ only in case or spaces become one class. Phone symbols (``s`` and ``S``) stay apart.
    Either way there is a warning.

    Parameters
    ----------
    table : DataFrame
        Any table.
    name : str
        The column, in any letter case.
    source : path, optional
        What messages call the table.

    Returns
    -------
    Series of str
        With the table's index.

    Examples
    --------
    >>> class_labels(pd.DataFrame({"label": ["true ", "pseudo", None]}), "label").tolist()
    ['true', 'pseudo', '']
    """
    column = find_column(table, name, source)
    return one_spelling(table[column], f"{source}, column {column!r}", symbols=True)


def usual_column(table: pd.DataFrame, *names: str) -> str | None:
    """The first column that has one of these names, in any case, and is not empty."""
    found = (column for name in names for column in table.columns if fold(str(column)) == fold(name))
    return next((column for column in found if table[column].fillna("").ne("").any()), None)


def is_synthetic(tokens: pd.DataFrame) -> bool:
    """Whether a column `synthetic` says so of any token, or else the name of every recording does."""
    if column := usual_column(tokens, "synthetic"):
        return not _DENIALS.issuperset(fold(value) for value in as_text(tokens[column]).unique())
    return "path" in tokens and all(
        basename(path).startswith("synthetic") for path in tokens["path"].unique()
    )
