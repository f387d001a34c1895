"""Keep text from running as a formula when a spreadsheet opens a CSV file.

Such a cell is written after an apostrophe, and read without it. Text that already starts that way gains one
more, so that every cell reads back as it was.
"""

import pandas as pd

# SAMPA's schwa starts many symbols (@, @U, @:), so @ counts only with the marks of a call or a reference.
_FORMULA = r"\s*(?:=[\s\S]|[-+][-+\s]*[^-+\s]|@[\s\S]*[(|!+*/&=])"
_NUMBER = r"[-+][0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?"


def _is_formula(text: pd.Series) -> pd.Series:
    bare = text.str.lstrip("'")
    return bare.str.match(_FORMULA) & ~bare.str.fullmatch(_NUMBER)


def defuse(text: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet would run."""
    if not text.str.match(r"[-+=@'\s]").any():
        return text
    return text.mask(_is_formula(text), "'" + text)


def restore(text: pd.Series) -> pd.Series:
    """Undo `defuse`."""
    marked = text.str.startswith("'")
    return text.mask(marked & _is_formula(text), text.str[1:]) if marked.any() else text
