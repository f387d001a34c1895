"""Find the tokens that are copies of each other: the same audio, or the same values."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from ...corpora.recordings import token_times
from ...evaluation.groups import renumber
from ...evaluation.twins import equal_rows, linked
from ...runtime.types import Codes
from ..dataset import Dataset
from ..recipe import CUES

_SHARED = 0.1  # of the shorter token; less than this is two neighbours with a rough boundary
_ENDLESS = 1e9  # seconds
_OPENING = 1 << 16  # bytes


def _opening(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.sha256(file.read(_OPENING)).digest()


def _whole(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _contents(paths: pd.Series) -> Codes:
    """Number the files by their content. One is read only as far as it takes to tell it from the others."""
    keys: dict[str, Hashable] = {path: () if os.path.isfile(path) else path for path in paths.unique()}
    steps: list[Callable[[str], Hashable]] = [os.path.getsize, _opening, _whole]
    for step in steps:
        counts = Counter(keys.values())
        for path in [path for path, key in keys.items() if counts[key] > 1]:
            try:
                keys[path] = keys[path], step(path)
            except OSError:  # a table of cues may name recordings that cannot be read
                keys[path] = path
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys.values()))}
    return np.array([numbers[keys[path]] for path in paths])


def _stretches(tokens: pd.DataFrame) -> Codes:
    """Number the stretches of audio, with one number for those that overlap."""
    starts, ends = np.array(token_times(tokens), dtype=float).T
    starts, ends = np.nan_to_num(starts), np.nan_to_num(ends, nan=_ENDLESS)
    sounds = pd.DataFrame({"file": _contents(tokens["path"]), "channel": tokens.get("channel", 0)})
    sound = sounds.groupby(["file", "channel"], dropna=False).ngroup().to_numpy()
    codes, furthest = np.arange(len(tokens)), None  # the token that reaches furthest so far
    for row in np.lexsort((ends, starts, sound)):
        same = furthest is not None and sound[row] == sound[furthest]
        if same:
            shorter = min(ends[row] - starts[row], ends[furthest] - starts[furthest])
            if min(ends[row], ends[furthest]) - starts[row] >= _SHARED * shorter:
                codes[row] = codes[furthest]
        if not same or ends[row] > ends[furthest]:
            furthest = row
    return renumber(codes)


def token_codes(data: Dataset) -> Codes:
    """Number the tokens, with one number for all copies, so that none is ever tested against its own."""
    measured = [column for part in data.parts.values() for column in part]
    cues = [column.removeprefix(f"{CUES}.") for column in data.parts.get(CUES, [])]
    groupings = [equal_rows(data.values[measured])]
    if cues:  # as they were given, since normalising can make copies differ
        groupings += [equal_rows(data.tokens[cues]), equal_rows(data.tokens.astype(str))]
    if "path" not in data.tokens:
        return linked(groupings)
    # They are numbered by file and time, so that the order of the rows does not change the folds.
    keys = [key for key in ("path", "start", "end", "channel") if key in data.tokens]
    places = data.tokens.groupby(keys, dropna=False).ngroup()
    return renumber(places.groupby(linked([*groupings, _stretches(data.tokens)])).transform("min").to_numpy())
