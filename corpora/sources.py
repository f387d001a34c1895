"""Read a folder, a table or one recording as rows, and find the annotation of each row."""

import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from ..runtime import StrPath
from ..runtime.skipped import none_skipped, set_aside
from ..runtime.suffixes import AUDIO_SUFFIXES, UNREAD_FORMATS
from ..runtime.tables import as_text
from .columns import column_named, numeric_column, one_spelling
from .folders import NO_AUDIO, File, beside, locate, pair_folders, pair_up, scan, speaker_of
from .formats.tables import read_table
from .recordings import text_column
from .summaries import summary_reasons
from .text import tidy

_KNOWN_COLUMNS = (
    "path",
    "start",
    "end",
    "channel",
    "speaker",
    "word",
    "label",
    "annotation",
    "word_tier",
    "phone_tier",
)


@dataclass
class Account:
    """What has been skipped and read so far."""

    skipped: pd.DataFrame = field(default_factory=none_skipped)
    inputs: list[StrPath] = field(default_factory=list)

    def drop(self, tokens: pd.DataFrame, reasons: ArrayLike) -> pd.DataFrame:
        """`set_aside` the tokens that have a reason, and number the others afresh."""
        tokens, self.skipped = set_aside(tokens, reasons, self.skipped)
        return tokens.reset_index(drop=True)

    def read_table(self, path: StrPath) -> pd.DataFrame:
        """Read a table, in which paths are relative to its own folder."""
        self.inputs.append(path)
        return _located(_with_known_names(read_table(path)), os.path.dirname(os.path.abspath(path)))


def _with_known_names(table: pd.DataFrame) -> pd.DataFrame:
    """Put the names that have a meaning in lower case."""
    return table.rename(columns={own: name for name in _KNOWN_COLUMNS if (own := column_named(table, name))})


def _located(table: pd.DataFrame, base: str) -> pd.DataFrame:
    """Make paths absolute."""
    for name in {"path", "annotation"}.intersection(table.columns):
        written = as_text(table[name]).tolist()
        found = {path: locate(path, base) if path else "" for path in dict.fromkeys(written)}
        table[name] = pd.Series([found[path] for path in written], index=table.index, dtype=str)
    return table


def _from_table(table: pd.DataFrame, source: StrPath, base: str, account: Account) -> pd.DataFrame:
    table = _with_known_names(table)
    table = _located(account.drop(table, summary_reasons(table)), base)
    if "speaker" in table:
        table["speaker"] = one_spelling(table["speaker"], f"{source}, column 'speaker'", symbols=False)
    if "word" in table:
        words = as_text(table["word"])
        table["word"] = words.map({word: tidy(word) for word in words.unique()}).astype(str)
    if "path" not in table:
        return table
    for name in {"start", "end"}.intersection(table.columns):
        table[name] = numeric_column(table, name, source)
    blank = table.filter(["start", "end"]).isna()
    if count := int(blank.loc[:, ~blank.all()].any(axis=1).sum()):
        fault = f"{count:,} rows have no start or no end, so they reach that edge of their recording"
        warnings.warn(f"{source}: {fault}", stacklevel=1)
    return account.drop(table, ["" if path else "the row has no path" for path in table["path"].tolist()])


def _from_files(files: list[File]) -> pd.DataFrame:
    return pd.DataFrame({"path": [file.path for file in files], "speaker": list(map(speaker_of, files))})


def read_source(
    source: StrPath | pd.DataFrame, name: StrPath, apart: StrPath | None, account: Account
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The rows of a source. For a folder, also the files that may annotate each recording.

    `name` stands for the source in messages, and `apart` is the folder of annotations, if they have one.
    """
    if isinstance(source, pd.DataFrame):
        return _from_table(source, name, os.getcwd(), account), {}
    if os.path.isdir(source):
        folder = scan(source)
        other = folder if apart is None else scan(apart)
        paired, lone = pair_folders(folder, other)
        if faults := dict(folder.faults + other.faults):
            account.drop(pd.DataFrame({"path": list(faults), "speaker": ""}), list(faults.values()))
        if lone := [file for file in lone if file.suffix != ".txt" and file.suffix not in UNREAD_FORMATS]:
            account.drop(_from_files(lone), [NO_AUDIO] * len(lone))
        return _from_files(folder.recordings), paired
    if not os.path.exists(source):
        raise ValueError(f"{source}: no such file or folder")
    if Path(source).suffix.lower() in AUDIO_SUFFIXES:
        return _from_files([File(os.path.abspath(source), (), "", "")]), {}
    if Path(source).suffix.lower() in (".textgrid", ".eaf"):
        raise ValueError(f"{source}: this is an annotation; give its recording or its folder, with --tier")
    account.inputs.append(source)
    return _from_table(read_table(source), name, os.path.dirname(os.path.abspath(source)), account), {}


def candidates(rows: pd.DataFrame, paired: dict[str, list[str]], apart: StrPath | None) -> list[list[str]]:
    """The files that may annotate each row. `paired` is from `read_source`."""
    paths = rows["path"].tolist()
    if not paired and apart is None:
        found = {path: beside(path) for path in set(paths)}
        named = text_column(rows, "annotation")
        return [[own] if own else found[path] for path, own in zip(paths, named, strict=True)]
    if not paired and apart is not None:
        annotations = scan(apart).annotations
        depth = max((len(file.folders) for file in annotations), default=0)
        files = [
            File(p, Path(p).parent.parts[-depth:] if depth else (), Path(p).stem, "") for p in set(paths)
        ]
        paired = pair_up(files, annotations)
    return [paired[path] for path in paths]
