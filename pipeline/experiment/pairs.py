"""Which token is spliced into which, and what controls for it."""

from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...corpora import read_table
from ...corpora.columns import SPEAKER_COLUMNS, usual_column
from ...corpora.recordings import text_column
from ...corpora.text import fold_word
from ...runtime import StrPath
from ...runtime.tables import as_text

MOST_SPLICES = 100_000


class Splice(NamedTuple):
    """Rows of the token table: the `donor`'s token takes the place of the `host`'s."""

    host: int
    donor: int
    control: int  # a donor of the host's own class


def _shared(a: str, b: str) -> int:
    """The letters with which both words begin."""
    return sum(takewhile(bool, map(str.__eq__, a, b)))


class _Tokens:
    """The columns by which a table of splices finds its tokens."""

    def __init__(self, tokens: pd.DataFrame, labels: list[str]) -> None:
        self.labels, self.phones = labels, text_column(tokens, "phones")
        self.words = [fold_word(word) for word in text_column(tokens, "word")]
        self.speakers = text_column(tokens, usual_column(tokens, *SPEAKER_COLUMNS) or "")
        self.stretches = (
            tokens.groupby(list(tokens.filter(["path", "start", "end", "channel"])), dropna=False)
            .ngroup()
            .tolist()
        )
        paths, ids = [Path(path) for path in tokens["path"]], usual_column(tokens, "id", "token")
        self.named: dict[str, list[int]] = {}
        # A later kind of name wins: a file, then a word, then the token's own.
        for names in (
            [p.name for p in paths],
            [p.stem for p in paths],
            self.words,
            as_text(tokens[ids]) if ids else [],
        ):
            rows: dict[str, list[int]] = {}
            for row, name in enumerate(names):
                rows.setdefault(fold_word(name), []).append(row)
            self.named |= rows
        self.named.pop("", None)
        self.of_speaker: dict[str, list[int]] = {}
        for row, speaker in enumerate(self.speakers):
            self.of_speaker.setdefault(speaker, []).append(row)

    def beside(self, host: int, rows: list[int]) -> list[int]:
        """Those of `rows` that are other tokens of the host's speaker."""
        return [
            r
            for r in rows
            if self.speakers[r] == self.speakers[host] and self.stretches[r] != self.stretches[host]
        ]

    def controls(self, host: int, donor: int) -> list[int]:
        """The speaker's other tokens of the host's class that are most like it: at best, the same word."""
        rows = [
            r
            for r in self.beside(host, self.of_speaker[self.speakers[host]])
            if self.labels[r] == self.labels[host]
        ]
        word, rows = self.words[host], [row for row in rows if row != donor]
        likeness = [
            (
                self.words[r] == word,
                self.phones[r] == self.phones[host],
                _shared(self.words[r], word),
            )
            for r in rows
        ]
        best = max(likeness, default=None)
        return [row for row, own in zip(rows, likeness, strict=True) if own == best]


def plan_splices(
    tokens: pd.DataFrame, labels: list[str], table: StrPath | pd.DataFrame
) -> tuple[list[Splice], np.ndarray]:
    """The splices that a table asks for, and for each host that gets none, the reason."""
    source = "the table of splices" if isinstance(table, pd.DataFrame) else table
    pairs = table if isinstance(table, pd.DataFrame) else read_table(table)
    columns = [usual_column(pairs, *names) for names in (("host", "stem"), ("donor", "prefix"), ("control",))]
    if not (columns[0] and columns[1]):
        raise ValueError(
            f"{source}: it needs the columns host and donor, each with a word or a recording's name"
        )
    known, splices, reasons = _Tokens(tokens, labels), [], np.full(len(tokens), "", object)
    cells = (as_text(pairs[column]).tolist() if column else [""] * len(pairs) for column in columns)
    for names in dict.fromkeys(zip(*cells, strict=True)):
        hosts, donors, controls = (known.named.get(fold_word(name), []) for name in names)
        if not (hosts and donors and (controls or not names[2])):
            missing = names[0] if not hosts else names[1] if not donors else names[2]
            raise ValueError(
                f"{source}: no token has {missing!r} as its word, its id or its recording's name"
            )
        for turn, host in enumerate(hosts):
            # Donors take turns. One that the table names singly may be another speaker's.
            own = known.beside(host, donors) or (donors if len(hosts) == len(donors) == 1 else [])
            if not own:
                reasons[host] = f"its speaker has no token of {names[1]!r} to splice in"
                continue
            donor = own[turn % len(own)]
            if not (alike := known.beside(host, controls) if controls else known.controls(host, donor)):
                reasons[host] = "its speaker has no other token of its class, to make the control from"
            elif labels[control := alike[turn % len(alike)]] != labels[host]:
                raise ValueError(f"{source}: the control {names[2]!r} is not of the class of {names[0]!r}")
            else:
                splices.append(Splice(host, donor, control))
        if len(splices) > MOST_SPLICES:
            raise ValueError(f"{source}: it asks for more than {MOST_SPLICES:,} splices; select fewer tokens")
    return splices, reasons
