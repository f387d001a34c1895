"""Read listeners' answers: columns of counts in the token table, or a table with a row for each trial."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...corpora import numeric_column, read_table
from ...corpora.columns import MISSING, usual_column
from ...corpora.joins import join_table
from ...corpora.text import fold, tidy
from ...runtime.tables import as_text
from ...runtime.types import Floats
from ...runtime.wording import counted, listing
from ..dataset import Dataset

_ANSWERS = "response", "answer", "heard", "choice"
_FILES = "path", "file", "filename", "stimulus"
_IDS = "token", "id", "stimulus", "item"


@dataclass(frozen=True)
class Answers:
    """How often each token, by its index, got each answer; and what the user should know of that."""

    counts: pd.DataFrame
    notes: tuple[str, ...] = ()

    def by_class(self, tokens: pd.Index, classes: Sequence[str]) -> Floats:
        """The counts of these tokens for each class, and last those of all other answers."""
        exact, folded = {tidy(name): k for k, name in enumerate(classes)}, [fold(name) for name in classes]
        loose = {name: k for k, name in enumerate(folded) if folded.count(name) == 1}
        places = [exact.get(tidy(name), loose.get(fold(name), len(classes))) for name in self.counts.columns]
        if min(places) == len(classes):
            raise ValueError(
                f"none of the listeners' answers ({listing(self.counts.columns)}) "
                f"is a class ({listing(classes)})"
            )
        return self.counts.loc[tokens].to_numpy(float) @ np.eye(len(classes) + 1)[places]


def _from_columns(data: Dataset, pattern: str, label: str) -> Answers:
    before, _, after = map(re.escape, pattern.strip().partition("*"))
    found = {
        column: re.fullmatch(f"{before}(.+){after}", str(column), re.I) for column in data.tokens.columns
    }
    columns = {match[1]: column for column, match in found.items() if match and column != label}
    if len(columns) < 2:
        raise ValueError(
            f"{data.name}: --responses {pattern!r} must match a column for each answer, "
            f"but the columns are {listing(data.tokens.columns, 20)}"
        )
    counts = pd.DataFrame(
        {name: numeric_column(data.tokens, own, data.name) for name, own in columns.items()}
    )
    if (wrong := (counts.lt(0) | counts.gt(1e8)).any()).any():
        raise ValueError(
            f"{data.name}: {columns[str(wrong.idxmax())]!r} holds a number that cannot be a count"
        )
    return Answers(counts.fillna(0))


def _keys(tokens: pd.DataFrame, trials: pd.DataFrame, answer: str) -> pd.DataFrame:
    """The columns by which the trials name their tokens, under the tokens' names for them."""
    for name in _IDS:
        own, theirs = usual_column(trials, name), usual_column(tokens, name)
        if own and theirs and as_text(tokens[theirs]).is_unique:
            return trials[[own]].set_axis([theirs], axis=1)
    names = {
        own: name for name in tokens.columns if (own := usual_column(trials, str(name))) and own != answer
    }
    keys = trials[list(names)].rename(columns=names)
    if "path" not in tokens or not (file := usual_column(trials, *_FILES)):
        return keys
    # An experiment runs in another folder, so a file is known by as much of its path's end as tells it apart.
    paths = [
        fold(os.path.splitext(path)[0]).replace("\\", "/").split("/") for path in tokens["path"].unique()
    ]
    ends: dict[str, set[str]] = {}
    for parts, path in zip(paths, tokens["path"].unique(), strict=True):
        for depth in range(1, len(parts) + 1):
            ends.setdefault("/".join(parts[-depth:]), set()).add(path)

    def locate(text: str) -> str:
        parts = re.sub(r"\.[a-z]\w{1,3}$", "", fold(text)).replace("\\", "/").split("/")
        found = next(filter(None, (ends.get("/".join(parts[start:])) for start in range(len(parts)))), {text})
        if len(found) > 1:
            raise ValueError(f"{text!r} could be any of {len(found)} recordings; give its folder too")
        return next(iter(found))

    written = as_text(trials[file])
    return keys.filter(["start", "end", "channel"]).assign(
        path=written.map({text: locate(text) for text in written.unique()})
    )


def _from_trials(data: Dataset, trials: pd.DataFrame, source: str, label: str) -> Answers:
    if not (answer := usual_column(trials, *_ANSWERS)):
        raise ValueError(f"{source}: a table of trials needs a column called {' or '.join(_ANSWERS)}")
    try:
        keys = _keys(data.tokens, trials, answer).apply(as_text)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
    if keys.columns.empty:
        raise ValueError(f"{source}: no column names the token; add one called file, or id to both tables")
    given = as_text(trials[answer]).str.strip()
    answered = given.isin(data.values[label].unique()) | ~given.map(fold).isin(MISSING)
    stimuli = keys.groupby(list(keys), sort=False).ngroup()
    table = keys.assign(**{"stimulus number": stimuli}).drop_duplicates(ignore_index=True)
    numbers = join_table(data.tokens[list(keys)], table, source)[0]["stimulus number"].astype(float)
    if numbers.isna().all():
        raise ValueError(f"{source}: no trial is of any token, going by {listing(keys.columns)}")
    if numbers.dropna().duplicated().any():
        raise ValueError(f"{source}: {listing(keys.columns)} does not tell the tokens apart; add start or id")
    counts = (
        pd.crosstab(stimuli[answered], given[answered]).reindex(numbers).fillna(0).set_axis(data.tokens.index)
    )
    lost = {"with no answer": (~answered).sum(), "of no token": (answered & ~stimuli.isin(numbers)).sum()}
    return Answers(
        counts, tuple(f"Left out {counted(int(n), 'trial')} {why}." for why, n in lost.items() if n)
    )


def read_answers(data: Dataset, responses: object, label: str) -> Answers:
    """The answers that `--responses` names."""
    if isinstance(responses, pd.DataFrame):
        return _from_trials(data, responses, "the table of trials", label)
    if os.path.isfile(name := str(responses)):
        return _from_trials(data, read_table(name), name, label)
    if "*" not in name:
        raise ValueError(
            f"{name}: no such table of trials; for columns of counts give a pattern, as 'heard_*'"
        )
    return _from_columns(data, name, label)
