"""A listener's beliefs about context: from what the user states to a weight for each context and token."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd

from .base import Table, read_levels

MAX_CONTEXTS = 2000

Belief = str | Mapping[Any, Any] | pd.Series | pd.DataFrame | None
"""What a user states of the contexts: see `predict_proba`."""
Weights = tuple[np.ndarray, np.ndarray]
"""A table of distinct beliefs (beliefs, contexts), and the row of it that each token uses."""


@dataclass(frozen=True)
class Contexts:
    """Crossed context variables, such as gender by age. A context is a flat index into their levels."""

    columns: list[str]
    levels: list[list[str]]
    shares: np.ndarray  # (contexts,): how common each is, and so the belief of a listener told nothing
    any_case: bool  # whether "Female" is "female"; in a phonetic alphabet "E" is not "e"

    @classmethod
    def from_table(cls, X: Table, columns: list[str], any_case: bool) -> tuple[Self, np.ndarray]:
        """The contexts of a training table, and each token's (-1 where a variable is blank)."""
        levels = []
        for name in columns:
            found = [text for (text,) in read_levels(X, name)[1] if text]
            if not found:
                raise ValueError(f"the column {name!r} is empty")
            levels.append(sorted({text.casefold() if any_case else text: text for text in found}.values()))
        size = np.prod([len(each) for each in levels], dtype=float)
        if size > MAX_CONTEXTS:
            raise ValueError(f"{' by '.join(columns)} makes {size:.0f} contexts; the limit is {MAX_CONTEXTS}")
        contexts = cls(columns, levels, np.ones(int(size)), any_case)
        codes = np.zeros(len(X), np.intp)
        for j, each in enumerate(levels):
            level = contexts._known(X, j)
            codes = np.where((codes < 0) | (level < 0), -1, codes * len(each) + level)
        counts = np.bincount(codes[codes >= 0], minlength=int(size)) + 1 / size
        return cls(columns, levels, counts / counts.sum(), any_case), codes

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of levels of each variable."""
        return tuple(len(each) for each in self.levels)

    @property
    def names(self) -> pd.Index:
        """A name for each context: a level, or a tuple of them."""
        if len(self.columns) > 1:
            return pd.MultiIndex.from_product(self.levels, names=self.columns)
        return pd.Index(self.levels[0], name=self.columns[0]) if self.columns else pd.Index([""])

    def weights(self, X: Table | None, n: int, belief: Belief, talker: str | None) -> Weights:
        """Weigh the contexts for the `n` tokens of `X`.

        A variable takes its stated belief, or else the value in its column, or else is marginalised
        given the others.
        """
        if isinstance(belief, pd.DataFrame) and isinstance(belief.columns, pd.MultiIndex):
            if set(belief.columns) != set(self.names):
                raise ValueError(f"a joint belief needs a column for each of {self.names.tolist()}")
            return _checked(belief[self.names].to_numpy(float)), _rows(belief, X, n, talker)
        stated = self._by_variable(belief)
        rows, parts, variables = np.zeros(n, np.intp), [], range(len(self.levels))
        for j, levels in enumerate(self.levels):
            if j in stated:
                table, index = self._stated(stated[j], j, X, n, talker)
            elif isinstance(X, pd.DataFrame) and self.columns[j] in X.columns:
                table, index = np.vstack([np.eye(len(levels)), np.ones(len(levels))]), self._known(X, j)
            else:
                continue
            rows, _ = pd.factorize(rows * len(table) + index % len(table))
            parts.append((j, table, index))
        example = np.zeros(rows.max(initial=0) + 1, np.intp)
        example[rows] = np.arange(n)
        factors = {
            j: table[index[example]].reshape([len(example), *(-1 if i == j else 1 for i in variables)])
            for j, table, index in (parts if n else ())
        }
        # p(other variables | stated ones, known values), times the stated beliefs
        rest = [j for j in variables if j not in stated]
        weights: Any = prod((factors.get(j, 1) for j in rest), start=self.shares.reshape(1, *self.shape))
        weights = weights / weights.sum(axis=tuple(j + 1 for j in rest), keepdims=True)
        weights = prod((factors.get(j, 1) for j in stated), start=weights)
        weights = weights.reshape(len(weights), -1)
        return weights / weights.sum(axis=1, keepdims=True), rows

    def _find(self, j: int, names: Iterable[object]) -> np.ndarray:
        """The numbers of some levels of variable `j`; -1 for a name that is not one."""
        fold = str.casefold if self.any_case else str
        numbers = {fold(level): number for number, level in enumerate(self.levels[j])}
        return np.array([numbers.get(fold(str(name).strip()), -1) for name in names], np.intp)

    def _known(self, X: Table, j: int) -> np.ndarray:
        codes, found = read_levels(X, self.columns[j])
        return self._find(j, [text for (text,) in found])[codes]

    def _by_variable(self, belief: Belief) -> dict[int, Belief]:
        if belief is None:
            return {}
        if not self.columns:
            raise ValueError("a belief needs a listener that was fitted with a context or group")
        if isinstance(belief, pd.Series):
            belief = belief.to_dict()
        if isinstance(belief, Mapping) and set(belief) <= set(self.columns):
            return {self.columns.index(name): belief[name] for name in map(str, belief)}
        if len(self.columns) > 1:
            raise ValueError(f"state a belief by its variable, as in {{{self.columns[0]!r}: {{...}}}}")
        return {0: belief}

    def _stated(self, belief: Belief, j: int, X: Table | None, n: int, talker: str | None) -> Weights:
        if isinstance(belief, str):
            belief = {belief: 1.0}
        if isinstance(belief, Mapping) and any(isinstance(each, Mapping) for each in belief.values()):
            tables = [self._stated(each, j, X, 1, None)[0] for each in belief.values()]
            return np.vstack(tables), _talker_rows(list(belief), X, talker)
        if not isinstance(belief, Mapping | pd.Series | pd.DataFrame):
            raise ValueError(f"a belief gives probabilities by name, as in {{{self.levels[j][0]!r}: 0.3}}")
        names = list(belief.keys())
        numbers = self._find(j, names)
        if (numbers < 0).any():
            unknown = names[numbers.argmin()]
            raise ValueError(
                f"the belief names {unknown!r}, but {self.columns[j]} is one of {self.levels[j]}"
            )
        values = np.column_stack(np.broadcast_arrays(*(np.asarray(belief[name], float) for name in names)))
        table = np.zeros((len(values), len(self.levels[j])))
        table[:, numbers] = values
        if len(unnamed := np.setdiff1d(np.arange(table.shape[1]), numbers)):
            table[:, unnamed] = np.maximum(1 - values.sum(axis=1, keepdims=True), 0) / len(unnamed)
        return _checked(table), _rows(belief if isinstance(belief, pd.DataFrame) else table, X, n, talker)


def _checked(table: np.ndarray) -> np.ndarray:
    sums = table.sum(axis=1, keepdims=True)
    bad = ~(table >= 0).all(axis=1) | (np.abs(sums[:, 0] - 1) > 1e-3)
    if bad.any():
        raise ValueError(f"a belief must be probabilities that sum to 1, not {table[bad.argmax()].tolist()}")
    return table / sums


def _rows(table: pd.DataFrame | np.ndarray, X: Table | None, n: int, talker: str | None) -> np.ndarray:
    """The row of a table of beliefs that each token uses: its talker's, its own, or the only one."""
    if isinstance(table, pd.DataFrame) and talker is not None:
        by_token = table.index.name != talker and table.index.equals(getattr(X, "index", pd.RangeIndex(n)))
        if not by_token:
            return _talker_rows(table.index.tolist(), X, talker)
    if len(table) not in (1, n):
        raise ValueError(f"there are {n} tokens but {len(table)} beliefs; for one a talker, set `talker`")
    return np.arange(n) % len(table)


def _talker_rows(names: list[object], X: Table | None, talker: str | None) -> np.ndarray:
    if talker is None or X is None:
        raise ValueError("a belief for each talker needs the listener's `talker` column")
    codes, talkers = read_levels(X, talker)
    numbers = {str(name).strip(): number for number, name in enumerate(names)}
    if absent := [name for (name,) in talkers if name not in numbers]:
        raise ValueError(f"there is no belief for the talker {absent[0]!r}")
    return np.array([numbers[name] for (name,) in talkers], np.intp)[codes]
