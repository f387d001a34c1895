"""Inner folders, which may be the real speakers: `day/speaker/` looks like `speaker/day/`."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...corpora import Selection
from ...corpora.folders import File, speaker_of
from ...corpora.text import fold
from ..dataset import Dataset

SUBFOLDER = "subfolder"


def subfolder_columns(data: Dataset) -> list[str]:
    """The columns that `with_subfolders` added."""
    return [name for name in data.values.columns if name.startswith(SUBFOLDER) and name in data.tokens]


def _folders_below(directory: str, root: str, speaker: str) -> list[str] | None:
    """The folders below the one that `speaker` was read from. None if it was not read from a folder."""
    folders = Path(os.path.relpath(directory, root)).parts
    # `speaker_of` gives nothing for a folder such as `wav`, which only says what kind of file it holds.
    names = [name for name in (speaker_of(File("", (folder,), "", "")) for folder in folders) if name]
    return names[1:] if names[:1] == [speaker] else None


def _root(data: Dataset, directories: list[str]) -> str | None:
    """The folder that the tokens were listed from, unless a table listed them."""
    if os.path.isdir(data.name):
        return os.path.abspath(data.name)
    tables = {os.fspath(each) for each in data.inputs if Path(each).suffix.lower() in (".csv", ".tsv")}
    return None if tables or os.path.exists(data.name) else os.path.commonpath(directories)


def with_subfolders(data: Dataset, label: str, speaker: str | None, selection: Selection) -> Dataset:
    """Where the speaker was guessed from the first folder level, add a column for each level below it.

    Holding those out too gives a sound result whichever level the speakers are. A level that the label,
    or another column, was read from is known to be no speaker.
    """
    if "path" not in data.tokens or "speaker" not in data.tokens or speaker not in (None, "speaker"):
        return data
    directories = data.tokens["path"].map(os.path.dirname)
    root = _root(data, list(directories.unique()))
    if root is None or "{speaker}" in (selection.names or "").lower():
        return data
    places = list(zip(directories, data.tokens["speaker"], strict=True))
    below = {place: _folders_below(place[0], root, place[1]) for place in set(places)}
    if any(folders is None for folders in below.values()):
        return data
    levels = pd.DataFrame([below[place] for place in places], index=data.tokens.index)
    known = [data.tokens[name].astype(str).map(fold) for name in (label, data.usual("word")) if name]
    added = {}
    for _, names in levels.items():
        if names.nunique() > 1 and not any(names.fillna("").map(fold).eq(each).all() for each in known):
            name = f"{SUBFOLDER}{len(added) + 1}" if added else SUBFOLDER
            added[name] = names.fillna(data.tokens["speaker"] + "/").astype(str)
    added = {name: values for name, values in added.items() if name not in data.tokens}
    return replace(data, tokens=data.tokens.assign(**added), values=data.values.assign(**added))
