"""Give tokens more columns: from another table, or from the names of folders and files."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from ..runtime import StrPath
from ..runtime.suffixes import AUDIO_SUFFIXES
from ..runtime.tables import as_text
from ..runtime.wording import listing
from .columns import column_named, numeric_column
from .formats.tables import read_table
from .text import fold, fold_word, read_text, tidy

# These describe a token. A joined table is matched on them only if it shares no other column.
_DESCRIPTIONS = ("label", "channel", "stress", "phones", "previous_phone", "next_phone")
_FILE_COLUMNS = ("file", "filename")


def read_words(source: StrPath | Iterable[str]) -> frozenset[str]:
    """The folded words of a list, of a file with one on each line, or of a table's ``word`` column."""
    if not isinstance(source, str | os.PathLike):
        return frozenset(map(fold_word, source))
    workbook = Path(source).suffix.lower() in (".xlsx", ".parquet")
    lines = [] if workbook else read_text(source).split("\n")
    cells = [[cell.strip(' "') for cell in re.split("[,;\t]", line)] for line in lines]
    if workbook or any("word" in map(fold, row) and sum(map(bool, row)) > 1 for row in cells[:10]):
        table = read_table(source)
        column = column_named(table, "word")
        words = table[column].tolist() if column else [table.columns[0], *table.iloc[:, 0]]
    else:
        words = [cell for row in cells if not row[0].startswith(("#", "sep=")) for cell in row if cell]
        words = words[1:] if words and fold(words[0]) in ("word", "words") else words
    if not any(words):
        raise ValueError(f"{source}: the word list is empty")
    return frozenset(map(fold_word, filter(None, words)))


def _without_extension(name: str) -> str:
    stem, suffix = os.path.splitext(name := tidy(name).replace("\\", "/"))
    return stem if suffix.lower() in AUDIO_SUFFIXES or suffix.lower() == ".textgrid" else name


def _key_of(column: str) -> Callable[[str], str]:
    """How the values of a column are compared. Phone symbols keep their case."""
    if column in _FILE_COLUMNS:
        return lambda name: fold(_without_extension(name).rpartition("/")[2])
    if column in ("path", "phone", "phones", "previous_phone", "next_phone"):
        return tidy
    if column in ("label", "text"):
        return lambda label: tidy(label) if sum(map(str.isalpha, label)) <= 2 else fold_word(label)
    return fold_word if column == "word" else fold


def join_table(tokens: pd.DataFrame, table: pd.DataFrame, source: StrPath) -> tuple[pd.DataFrame, list[str]]:
    """The columns that `table` adds to each token, and for each token why it has none (or a blank).

    Rows are matched on the columns that the two share. A column ``file`` is matched with the file's name.
    """
    own = {str(name): values for name, values in tokens.items()}
    if "path" in tokens and "path" not in table:
        own = dict.fromkeys(_FILE_COLUMNS, tokens["path"]) | own
    if "label" in tokens:
        own = {"text": tokens["label"]} | own
    shared = {name: column for name in own if (column := column_named(table, name))}
    keys = [name for name in shared if name not in _DESCRIPTIONS] or list(shared)[:1]
    if not keys:
        raise ValueError(
            f"{source}: it shares no column with the tokens; it has {listing(table.columns)}, "
            f"and needs one of {listing(own, 20)}"
        )
    table = table.rename(columns={column: name for name, column in shared.items()})
    if "speaker" in keys and {"path", *_FILE_COLUMNS}.intersection(keys):
        # A list of files that has none of the folders' names says who the speakers are.
        known = set(map(fold, own["speaker"].unique()))
        keys = [name for name in keys if name != "speaker" or known.intersection(map(fold, table[name]))]
    for name in {"start", "end"}.intersection(keys):
        own[name], table[name] = own[name].round(4), numeric_column(table, name, source).round(4)

    def rows(columns: Sequence[pd.Series]) -> list[tuple[str, ...]]:
        folded = [
            map(cache(_key_of(name)), as_text(c).tolist()) for name, c in zip(keys, columns, strict=True)
        ]
        return list(zip(*folded, strict=True))

    def describe(key: tuple[str, ...]) -> str:
        return ", ".join(f"{name} {value!r}" for name, value in zip(keys, key, strict=True))

    added = table.drop(columns=keys)
    contents = added.to_numpy().tolist()
    position: dict[tuple[str, ...], int] = {}
    for n, key in enumerate(rows([table[name] for name in keys])):
        if contents[position.setdefault(key, n)] != contents[n] and any(key):
            raise ValueError(f"{source}: {describe(key)} has rows that disagree; keep one of them")
    wanted = rows([own[name] for name in keys])
    file = os.path.basename(source)
    faults = ["" if key in position else f"{file} has no row for {describe(key)}" for key in wanted]
    return added.reindex([position.get(key, -1) for key in wanted]).set_axis(tokens.index), faults


def name_fields(paths: pd.Series, template: str) -> tuple[pd.DataFrame, list[str]]:
    """The fields of a template such as ``{speaker}/{label}_*`` in each path, and why a path has none.

    The template is matched with the end of the path, without the extension.
    """
    parts = re.split(r"(\{[^{}]*\}|\*)", _without_extension(template))
    fields = [part[1:-1].strip() for part in parts[1::2] if part != "*"]
    if not fields or not all(fields) or len(set(fields)) < len(fields) or len(parts) > 25:
        raise ValueError(
            f"--names {template!r} needs 1 to 12 different fields, as in '{{speaker}}/{{label}}_*'"
        )
    if reserved := {"path", "start", "end", "annotation"}.intersection(fields):
        raise ValueError(f"--names {template!r}: {listing(reserved)} cannot be taken from a name")
    # Each field ends at the first place where the text after it fits. Atomic groups keep the time linear.
    pattern = re.escape(parts[0])
    for n in range(1, len(parts), 2):
        field = "[^/]*?" if parts[n] == "*" else "([^/]+?)"
        pattern += f"(?>{field}{re.escape(parts[n + 1])}{'$' * (n + 2 == len(parts))})"
    match, depth = re.compile(pattern, re.IGNORECASE).match, "".join(parts[::2]).count("/") + 1

    @cache
    def values(path: str) -> tuple[str, ...] | None:
        found = match(tidy("/".join(os.path.splitext(path)[0].split(os.sep)[-depth:])))
        return found.groups() if found else None

    found = [values(path) for path in paths.tolist()]
    table = pd.DataFrame([row or [""] * len(fields) for row in found], index=paths.index, columns=fields)
    return table, ["" if row else f"its name does not fit {template!r}" for row in found]


def add_columns(tokens: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Add or replace columns. An interval's own text moves to ``text`` when another label takes its place."""
    displaced = "label" in added and "label" in tokens and "text" not in tokens
    if displaced and not ("word" in tokens and tokens["label"].equals(tokens["word"])):
        tokens = tokens.assign(text=tokens["label"])
    order = list(dict.fromkeys([*tokens.columns, *added.columns]))
    return pd.concat([tokens.drop(columns=added.columns, errors="ignore"), added], axis=1)[order]
