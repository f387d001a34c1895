"""The default ideal compensator: crossed effects of class, talker and context on any number of cues.

With each cue standardised by its training mean and standard deviation, a token of class k is::

    Normal(intercept + class[k] + talker[t] + context[v] + cell[t, v] + gain[t] * contrast[k], Sigma[k])

`contrast[k]` is the class's training mean less the mean of those means. So a talker's gain widens or narrows
the distances between the classes, cue by cue, as anti_mu does in the thesis; at -2 it mirrors them.

The intercept and the class effects have fixed normal priors. Every other *term* has a covariance of its own,
with the prior of Huang and Wand (half-t standard deviations, uniform correlations). The classes' Sigmas are
inverse-Wishart about a common scale, so that a small class borrows from the others. `sampler` holds
the priors' constants and the Gibbs sampler.

A hidden token may also be a *stray*, such as a mismeasurement, from a wide Cauchy distribution. It then
informs no parameter, so it cannot spoil the other tokens' answers. Its own class probabilities are those it
would have as an ordinary token.
"""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from ...base import safe_log, sum_by
from ..chains import Tokens
from .arrays import Design, Jumps, Loose, Moments, State
from .sampler import CLASS_SD, FIXED, INTERCEPT_SD, OWN_COVARIANCE, advance

_STRAY_ODDS = 1e-4
_LEAST_VARIANCE = 1e-3  # within a class, for a cue that the class decides
_TALKER, _CONTEXT, _CLASS = 0, 1, 2
_TERMS = {
    "intercept": (),
    "class": (_CLASS,),
    "talker": (_TALKER,),
    "context": (_CONTEXT,),
    "cell": (_TALKER, _CONTEXT),
    "gain": (_TALKER,),
}


def _number(keys: np.ndarray, factors: tuple[int, ...]) -> np.ndarray:
    """Number the combinations of some factors, in sorted order. `keys` has a row for each factor."""
    codes = np.zeros(keys.shape[1], np.intp)
    for factor in factors:
        codes = codes * (keys[factor].max() + 1) + keys[factor]
    return pd.factorize(codes, sort=True)[0]


def _stray_density(y: np.ndarray) -> np.ndarray:
    """log(_STRAY_ODDS * the standard Cauchy density), without the 2π that the sampler leaves out."""
    d = (~np.isnan(y)).sum(axis=1)
    constant = np.log(_STRAY_ODDS) + gammaln((d + 1) / 2) - gammaln(0.5) + d / 2 * np.log(2)
    return constant - (d + 1) / 2 * np.log1p(np.nansum(y**2, axis=1))


def choose_terms(tokens: Tokens) -> list[str]:
    """The terms that the design can tell from one another and from noise. The cues play no part."""
    keys = np.stack([tokens.talkers, tokens.contexts, tokens.labels])
    trained = keys[:, tokens.labels >= 0]

    def crossed(one: int, other: int) -> bool:
        sizes = [_number(trained, factors).max() + 1 for factors in [(one,), (other,), (one, other)]]
        return max(sizes[:2]) < sizes[2] < trained.shape[1]  # crossed, and with repeats

    useful = {
        "talker": tokens.talkers.any(),
        "context": tokens.contexts.any(),
        "cell": crossed(_TALKER, _CONTEXT),
        "gain": crossed(_TALKER, _CLASS),
    }
    return [name for name in _TERMS if useful.get(name, True)]


class CrossedModel:
    """The default model of some tokens, whose cues less `centre` and over `unit` are on the priors' scale.

    `means` (classes, cues) are the classes' training means, which give the contrasts. `ridge` is the weight,
    in tokens, of a further prior that keeps each Sigma from collapsing in any direction.
    """

    def __init__(
        self, tokens: Tokens, centre: np.ndarray, unit: np.ndarray, means: np.ndarray, ridge: float = 0.0
    ) -> None:
        self.tokens, self.centre, self.unit, self.terms = tokens, centre, unit, choose_terms(tokens)
        self.y = y = (tokens.values - centre) / unit
        cells, talkers, contexts = tokens.cells
        k, d = len(tokens.priors), y.shape[1]
        self.keys = np.stack([talkers.repeat(k), contexts.repeat(k), np.tile(np.arange(k), len(talkers))])
        levels = np.stack([_number(self.keys, _TERMS[name]) for name in self.terms])
        self.starts = np.concatenate([[0], np.cumsum(levels.max(axis=1) + 1)])
        self.levels = levels + self.starts[:-1, None]  # (terms, groups): rows of the table of effects
        self.means = (means - centre) / unit
        self.gain = self.terms.index("gain") if "gain" in self.terms else -1
        self.loadings = np.ones((len(self.terms), k, d))
        if self.gain > 0:
            self.loadings[self.gain] = self.means - self.means.mean(axis=0)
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
        products = np.array([x.T @ x for x in by_class])
        residuals = (y - self.means[tokens.labels])[tokens.labels >= 0]
        products += ridge * np.diag(np.nanmean(residuals**2, axis=0) + _LEAST_VARIANCE)
        log_prior = safe_log(np.vstack([np.eye(k), tokens.priors]))[tokens.labels[loose]]
        stray = np.where(tokens.labels[loose] < 0, _stray_density(y[loose]), -np.inf)
        log_prior = np.column_stack([log_prior, stray])
        filled = np.ascontiguousarray(np.nan_to_num(y[loose]))
        self.data = (
            Design(self.levels, self.loadings, self.gain, self.starts, *self._nestings()),
            Moments(counts, sum_by(groups, y[settled], len(counts)), products),
            Loose(filled, cells[loose] * k, log_prior, pattern.ravel()[1:].copy(), masks.copy(order="C")),
            self._jumps(counts, cells[loose] * k),
        )

    def _nestings(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of terms of which the second is nested in the first, and each level's parent."""
        factors = [set(_TERMS[name]) for name in self.terms if name != "gain"]
        pairs = [
            (p, c) for p, outer in enumerate(factors) for c, inner in enumerate(factors) if outer < inner
        ]
        parents = np.zeros((len(pairs), self.starts[-1]), np.intp)
        for row, (parent, child) in zip(parents, pairs, strict=True):
            row[self.levels[child]] = self.levels[parent]
        return np.array(pairs), parents

    def _jumps(self, counts: np.ndarray, groups: np.ndarray) -> Jumps:
        moves, members, placed = [np.empty((0, 4), np.intp)], [np.empty(0, np.intp)], 0
        for term, levels in list(enumerate(self.levels))[FIXED:]:
            free = np.flatnonzero(np.bincount(levels, counts)[levels[groups]] == 0)
            free = free[np.argsort(levels[groups[free]], kind="stable")]
            level, first, size = np.unique(levels[groups[free]], return_index=True, return_counts=True)
            moves.append(np.stack(np.broadcast_arrays(term, level, placed + first, placed + first + size), 1))
            members.append(free)
            placed += len(free)
        return Jumps(np.concatenate(moves), np.concatenate(members))

    def start(self, rng: np.random.Generator) -> State:
        """Effects scattered about the class and talker means, with wide covariances."""
        tokens, y = self.tokens, np.nan_to_num(self.y)
        k, d, known, means = len(tokens.priors), y.shape[1], tokens.labels >= 0, self.means
        residuals = y - np.vstack([means, tokens.priors @ means])[tokens.labels]
        variance = residuals[known].var(axis=0) + 1e-4
        effects = rng.normal(0, 0.2 * np.sqrt(variance), (self.starts[-1], d))
        effects[1 : 1 + k] += means
        for term, name in enumerate(self.terms):
            if name in ("talker", "context"):
                codes = tokens.talkers if name == "talker" else tokens.contexts
                # A mean that a stray cannot pull far. One or two tokens are left to the jumps.
                middle = pd.DataFrame(residuals).groupby(codes).median().to_numpy()
                near, sizes = (residuals - middle[codes]).clip(-3, 3), np.bincount(codes)[:, None]
                centres = np.where(sizes > 2, middle + sum_by(codes, near, len(sizes)) / sizes, 0)
                effects[self.starts[term] : self.starts[term + 1]] += centres
                residuals = residuals - centres[codes]
        spreads = variance * np.exp(rng.normal(-0.7, 0.7, (len(self.terms), d)))
        spreads[:FIXED] = [[INTERCEPT_SD**2], [CLASS_SD**2]]
        noise = np.tile(np.diag(variance), (k, 1, 1))
        spreads, common = spreads[:, :, None] * np.eye(d), OWN_COVARIANCE * np.diag(variance)
        fit = (effects[self.levels] * self.loadings[:, self.keys[_CLASS]]).sum(axis=0)
        return State(effects, spreads, np.linalg.inv(spreads), noise, common, fit)

    def advance(
        self, state: State, rng: np.random.Generator, thin: int, draws: np.ndarray, proba: np.ndarray
    ) -> None:
        """See `chains.Model`."""
        advance(rng, thin, draws, proba, state, self.data)

    def parameters(self, draws: np.ndarray) -> tuple[np.ndarray, list[tuple[str, int, int, int, int]]]:
        """The draws in the cues' units, and each column's name, talker, context, class and cue (or -1)."""
        k, d = len(self.tokens.priors), len(self.unit)
        draws = draws.reshape(len(draws), -1, d)
        effects = draws[:, self.scales :] * self.unit
        parts = [
            np.exp(draws[:, : self.scales]) * self.unit,
            self.centre + effects[:, :1] + effects[:, 1 : 1 + k],
        ]
        if self.gain > 0:  # a ratio, which has no unit
            parts[0][:, -1] /= self.unit
            effects[:, self.starts[self.gain] :] /= self.unit
        keys = [("sigma", -1, -1, label) for label in range(k)]
        keys += [(f"{name}_sd", -1, -1, -1) for name in self.terms[FIXED:]]
        keys += [("mean", -1, -1, label) for label in range(k)]
        offsets = np.zeros((len(draws), self.levels.shape[1] // k, d))
        for levels, name in list(zip(self.levels, self.terms, strict=True))[FIXED:]:
            rows, example = np.unique(levels, return_index=True)
            applies = np.isin(np.arange(3), _TERMS[name])[:, None]
            keys += [(name, *key) for key in np.where(applies, self.keys[:, example], -1).T.tolist()]
            parts.append(effects[:, rows])
            if name != "gain":
                offsets -= effects[:, levels[::k]]
        keys += [("offset", t, v, -1) for t, v, _ in self.keys[:, ::k].T.tolist()]
        values = np.concatenate([*parts, offsets], axis=1).reshape(len(draws), -1)
        return values, [(*key, cue) for key in keys for cue in range(d)]
