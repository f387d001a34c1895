"""The default ideal compensator: crossed effects of class, talker and context on any number of cues.

With each cue standardised by its training mean and standard deviation, a token of class k is::

    cues ~ Normal(intercept + class[k] + talker[t] + context[v]
                  + talker_context[t, v] + talker_class[t, k] + context_class[v, k], Sigma[k])

The intercept and the class effects have fixed normal priors. Every other *term* has a covariance of its own,
with the prior of Huang and Wand (half-t standard deviations, uniform correlations). The classes' Sigmas are
inverse-Wishart about a common scale, so that a small class borrows from the others. `crossed_sampler` holds
the priors' constants and the Gibbs sampler.
"""

from typing import Any

import numpy as np
import pandas as pd

from .chains import Tokens
from .crossed_sampler import CLASS_SD, FIXED, INTERCEPT_SD, OWN_COVARIANCE, advance
from .listener import safe_log, sum_by

_TALKER, _CONTEXT, _CLASS = 0, 1, 2
_TERMS = {
    "intercept": (),
    "class": (_CLASS,),
    "talker": (_TALKER,),
    "context": (_CONTEXT,),
    "talker_context": (_TALKER, _CONTEXT),
    "talker_class": (_TALKER, _CLASS),
    "context_class": (_CONTEXT, _CLASS),
}


def _number(keys: np.ndarray, factors: tuple[int, ...]) -> np.ndarray:
    """Number the combinations of some factors, in sorted order. `keys` has a row for each factor."""
    codes = np.zeros(keys.shape[1], np.intp)
    for factor in factors:
        codes = codes * (keys[factor].max() + 1) + keys[factor]
    return pd.factorize(codes, sort=True)[0]


def choose_terms(tokens: Tokens) -> list[str]:
    """The terms that the design can tell from one another and from noise. The cues play no part."""
    keys = np.stack([tokens.talkers, tokens.contexts, tokens.labels])
    trained = keys[:, tokens.labels >= 0]
    sizes = {factors: _number(trained, factors).max() + 1 for factors in _TERMS.values()}
    terms = list(_TERMS)[:FIXED]
    for name, factors in list(_TERMS.items())[FIXED:]:
        if len(factors) == 1:
            useful = keys[factors[0]].max() > 0
        else:
            useful = max(sizes[(factor,)] for factor in factors) < sizes[factors] < trained.shape[1]
        if useful:
            terms.append(name)
    return terms


class CrossedModel:
    """The default model of some tokens, whose cues less `centre` and over `unit` are on the priors' scale.

    A *group* is one class in one cell. Labelled tokens with every cue enter only through their groups'
    counts and sums; the others are *loose*, and are completed in each sweep.
    """

    def __init__(self, tokens: Tokens, centre: np.ndarray, unit: np.ndarray) -> None:
        self.tokens, self.centre, self.unit, self.terms = tokens, centre, unit, choose_terms(tokens)
        self.y = y = (tokens.values - centre) / unit
        cells, talkers, contexts = tokens.cells
        k, d = len(tokens.priors), y.shape[1]
        self.keys = np.stack([talkers.repeat(k), contexts.repeat(k), np.tile(np.arange(k), len(talkers))])
        levels = np.stack([_number(self.keys, _TERMS[name]) for name in self.terms])
        self.starts = np.concatenate([[0], np.cumsum(levels.max(axis=1) + 1)])
        self.levels = levels + self.starts[:-1, None]  # (terms, groups): rows of the table of effects
        self.scales = k + len(self.terms) - FIXED
        self.shared, self.size = (self.scales + 1 + k) * d, (self.scales + int(self.starts[-1])) * d

        seen = ~np.isnan(y)
        settled = (tokens.labels >= 0) & seen.all(axis=1)
        groups, loose = (cells * k + tokens.labels)[settled], np.flatnonzero(~settled)
        counts = np.bincount(groups, minlength=levels.shape[1]).astype(float)
        by_class = [y[settled & (tokens.labels == label)] for label in range(k)]
        masks, pattern = np.unique(
            np.vstack([np.ones((1, d), bool), seen[loose]]), axis=0, return_inverse=True
        )
        self.data = (
            (self.levels, self.starts, *self._nestings()),
            (counts, sum_by(groups, y[settled], len(counts)), np.array([x.T @ x for x in by_class])),
            (
                np.ascontiguousarray(np.nan_to_num(y[loose])),
                cells[loose] * k,
                safe_log(np.vstack([np.eye(k), tokens.priors]))[tokens.labels[loose]],
                pattern.ravel()[1:].copy(),
                np.ascontiguousarray(masks),
            ),
            self._jumps(counts, cells[loose] * k),
        )

    def _nestings(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of terms of which the second is nested in the first, and each level's parent."""
        factors = [set(_TERMS[name]) for name in self.terms]
        pairs = [
            (p, c) for p, outer in enumerate(factors) for c, inner in enumerate(factors) if outer < inner
        ]
        parents = np.zeros((len(pairs), self.starts[-1]), np.intp)
        for row, (parent, child) in zip(parents, pairs, strict=True):
            row[self.levels[child]] = self.levels[parent]
        return np.array(pairs), parents

    def _jumps(self, counts: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The levels that no settled token anchors, which may have several modes.

        Returns a row for each (term, level, first and last place in the list of tokens, whether the move is
        the sign flip), and that list.
        """
        moves, members, placed = [np.empty((0, 5), np.intp)], [np.empty(0, np.intp)], 0
        for term, name in enumerate(self.terms):
            if name not in ("talker", "context", "talker_context", "talker_class"):
                continue
            flip = name == "talker_class"
            owner = self.levels[self.terms.index("talker") if flip else term]
            free = np.flatnonzero(np.bincount(owner, counts)[owner[groups]] == 0)
            free = free[np.argsort(self.levels[term, groups[free]], kind="stable")]
            level, first, size = np.unique(
                self.levels[term, groups[free]], return_index=True, return_counts=True
            )
            columns = np.broadcast_arrays(term, level, placed + first, placed + first + size, flip)
            moves.append(np.stack(columns, axis=1))
            members.append(free)
            placed += len(free)
        return np.concatenate(moves), np.concatenate(members)

    def start(self, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Effects scattered about the class and talker means, with wide covariances."""
        tokens, y = self.tokens, np.nan_to_num(self.y)
        k, d, known = len(tokens.priors), y.shape[1], tokens.labels >= 0
        means = (
            sum_by(tokens.labels[known], y[known], k)
            / np.bincount(tokens.labels[known], minlength=k).clip(1)[:, None]
        )
        residuals = y - np.vstack([means, tokens.priors @ means])[tokens.labels]
        variance = residuals[known].var(axis=0) + 1e-4
        effects = rng.normal(0, 0.2 * np.sqrt(variance), (self.starts[-1], d))
        effects[1 : 1 + k] += means
        for term, name in enumerate(self.terms):
            if name in ("talker", "context"):
                codes = tokens.talkers if name == "talker" else tokens.contexts
                centres = sum_by(codes, residuals, codes.max() + 1) / (np.bincount(codes)[:, None] + k)
                effects[self.starts[term] : self.starts[term + 1]] += centres
                residuals = residuals - centres[codes]
        spreads = variance * np.exp(rng.normal(-0.7, 0.7, (len(self.terms), d)))
        spreads[:FIXED] = [[INTERCEPT_SD**2], [CLASS_SD**2]]
        noise = np.tile(np.diag(variance), (k, 1, 1))
        return effects, spreads[:, :, None] * np.eye(d), noise, OWN_COVARIANCE * np.diag(variance)

    def advance(
        self, state: Any, rng: np.random.Generator, thin: int, draws: np.ndarray, proba: np.ndarray
    ) -> None:
        """See `chains.Model`."""
        advance(rng, thin, draws, proba, state, *self.data)

    def parameters(self, draws: np.ndarray) -> tuple[np.ndarray, list[tuple[str, int, int, int, int]]]:
        """The draws in the cues' units, and each column's name, talker, context, class and cue (or -1)."""
        k, d = len(self.tokens.priors), len(self.unit)
        draws = draws.reshape(len(draws), -1, d)
        effects = draws[:, self.scales :] * self.unit
        parts = [
            np.exp(draws[:, : self.scales]) * self.unit,
            self.centre + effects[:, :1] + effects[:, 1 : 1 + k],
        ]
        keys = [("sigma", -1, -1, label) for label in range(k)]
        keys += [(f"{name}_sd", -1, -1, -1) for name in self.terms[FIXED:]]
        keys += [("mean", -1, -1, label) for label in range(k)]
        offsets = np.zeros((len(draws), self.levels.shape[1] // k, d))
        for levels, name in list(zip(self.levels, self.terms, strict=True))[FIXED:]:
            rows, example = np.unique(levels, return_index=True)
            applies = np.isin(np.arange(3), _TERMS[name])[:, None]
            keys += [(name, *key) for key in np.where(applies, self.keys[:, example], -1).T.tolist()]
            parts.append(effects[:, rows])
            if _CLASS not in _TERMS[name]:
                offsets -= effects[:, levels[::k]]
        keys += [("offset", t, v, -1) for t, v, _ in self.keys[:, ::k].T.tolist()]
        values = np.concatenate([*parts, offsets], axis=1).reshape(len(draws), -1)
        return values, [(*key, cue) for key in keys for cue in range(d)]
