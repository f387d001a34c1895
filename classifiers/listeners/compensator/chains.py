"""Run Markov chains until they agree, and describe their draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import fft, special, stats

MAX_RHAT = 1.05
_BLOCKS = 10  # stretches of a chain whose means give the Monte Carlo error
PARAMETER_KEYS = ["parameter", "talker", "context", "class", "cue"]


class ConvergenceError(ValueError):
    """The chains still disagreed after the longest run allowed.

    Attributes
    ----------
    args : tuple of str
        The message, which says how far apart they were and what to try.

    Examples
    --------
    >>> from cochlearn.classifiers import IdealCompensator
    >>> heard = pd.DataFrame({"ms": [90, 95, 130, 135, 150, 155, 190, 195], "who": list("aaaabbbb")})
    >>> listener = IdealCompensator(["ms"], talker="who", tolerance=1e-9, max_sweeps=500)
    >>> try:
    ...     listener.fit(heard, list("ttddttdd")).predict(heard.assign(who="new"))
    ... except ConvergenceError as error:
    ...     print(str(error).partition(" (")[0])
    the compensator could not settle on an answer
    """


@dataclass(frozen=True)
class Tokens:
    """Training tokens followed by tokens whose class is hidden. Names are replaced by numbers from 0."""

    values: np.ndarray  # (tokens, cues); every token has at least one cue
    labels: np.ndarray  # -1 where hidden
    talkers: np.ndarray
    contexts: np.ndarray
    priors: np.ndarray  # (classes,), of a hidden token

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each token's cell, then each cell's talker and context. Cells are in order of talker."""
        width = self.contexts.max() + 1
        cells, keys = pd.factorize(self.talkers * width + self.contexts, sort=True)
        return cells, keys // width, keys % width


class Model(Protocol):
    """A model of some `Tokens`, with its sampler."""

    size: int  # numbers in a draw
    shared: int  # how many of them, from the first, belong to no one talker or context

    def start(self, rng: np.random.Generator) -> Any:
        """A random starting state."""
        ...

    def advance(
        self, state: Any, rng: np.random.Generator, thin: int, draws: np.ndarray, proba: np.ndarray
    ) -> None:
        """Fill `draws` (with as many numbers as it has columns), one every `thin` sweeps.

        Adds the hidden tokens' class probabilities in every sweep to `proba`.
        """
        ...


def sample(
    model: Model,
    shape: tuple[int, int],
    *,
    columns: int,
    chains: int,
    draws: int,
    tolerance: float,
    max_sweeps: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sample until the chains agree. A run that fails the checks is the warm-up of a longer, thinned one.

    Returns the draws (chains, draws, columns), and the hidden tokens' probabilities, of the given `shape`,
    with their Monte Carlo standard errors.
    """
    rngs = np.random.default_rng(seed).spawn(chains)
    states = [model.start(rng) for rng in rngs]
    length, thin = -(-draws // _BLOCKS), 1
    kept, block = np.empty((chains, _BLOCKS, length, columns)), np.zeros(shape)
    for state, rng in zip(states, rngs, strict=True):
        model.advance(state, rng, max(150, draws // 5), np.empty((1, columns)), block)
    while True:
        means, squares = np.zeros((chains, *shape)), np.zeros(shape)
        for chain, (state, rng) in enumerate(zip(states, rngs, strict=True)):
            for part in kept[chain]:
                block[:] = 0
                model.advance(state, rng, thin, part, block)
                block /= length * thin
                means[chain] += block / _BLOCKS
                squares += block**2
        proba, blocks = means.mean(axis=0), chains * _BLOCKS
        error = np.sqrt(np.maximum(squares / blocks - proba**2, 0) / (blocks - 1))
        result = kept.reshape(chains, -1, columns)
        rhat = _rhat(_split(result[:, :, : model.shared])).max()
        # A chain that stays in a mode of its own shows in the gap between chains, however long the run.
        worst, gap = error.max(initial=0), np.ptp(means, axis=0).max(initial=0)
        if rhat <= MAX_RHAT and worst <= tolerance and gap <= 5 * np.sqrt(chains) * tolerance:
            return result, proba, error
        most = max_sweeps // (_BLOCKS * length)
        if thin >= most or not np.isfinite(rhat + worst):
            apart = (
                f"its runs gave one token probabilities {gap:.2f} apart"
                if gap >= 0.005
                else "its runs disagree"
            )
            raise ConvergenceError(
                f"the compensator could not settle on an answer ({apart}); it needs more tokens, "
                "or fewer cues that do not repeat one another; the listener centred needs neither"
            )
        thin = min(most, thin * (2 if worst < 1.3 * tolerance else 4))


def _split(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    flat = draws.reshape(-1, draws.shape[2])
    return special.ndtri((stats.rankdata(flat, axis=0) - 0.375) / (len(flat) + 0.25)).reshape(draws.shape)


def _variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance within chains, and the estimate of the whole variance."""
    within, n = draws.var(axis=1, ddof=1).mean(axis=0), draws.shape[1]
    return within, within * (n - 1) / n + draws.mean(axis=1).var(axis=0, ddof=1)


def _rhat(draws: np.ndarray) -> np.ndarray:
    within, whole = _variances(draws)
    return np.sqrt(np.divide(whole, within, out=np.ones_like(whole), where=within != 0))


def r_hat(draws: np.ndarray) -> np.ndarray:
    """Rank-normalised split R-hat of `draws` (chains, draws, parameters): the worse of bulk and tails."""
    halves = _split(draws)
    folded = np.abs(halves - np.median(halves, axis=(0, 1)))
    return np.maximum(_rhat(_normal_scores(halves)), _rhat(_normal_scores(folded)))


def bulk_ess(draws: np.ndarray) -> np.ndarray:
    """Bulk effective sample size of `draws` (chains, draws, parameters), by Geyer's monotone sequence."""
    z = _normal_scores(_split(draws))
    chains, n, _ = z.shape
    spectrum = np.asarray(fft.rfft(z - z.mean(axis=1, keepdims=True), 2 * n, axis=1))
    covariance = np.asarray(fft.irfft((np.abs(spectrum) ** 2).mean(axis=0), axis=0))[: n - n % 2] / n
    within, whole = _variances(z)
    correlation = 1 - (within - covariance) / np.where(whole > 0, whole, np.nan)
    correlation[0] = 1
    pairs = np.minimum.accumulate(np.maximum(correlation[::2] + correlation[1::2], 0))
    return chains * n / np.maximum(2 * pairs.sum(axis=0) - 1, 1 / np.log10(chains * n))


@dataclass(frozen=True)
class Posterior:
    """What `IdealCompensator.posterior` has inferred.

    Attributes
    ----------
    draws : DataFrame
        A row for each chain and draw. Columns are keyed by parameter, talker, context, class and cue
        ("" where a key does not apply), as in ``draws["offset", "S1", "IH"]``.
    proba, proba_error : DataFrame of shape (tokens, classes)
        The class probabilities of the tokens given, and their Monte Carlo standard errors.
    compensated : DataFrame of shape (tokens, cues)
        Those tokens' cues (their logs, if the listener takes logs) plus the mean offset of their cell.

    Examples
    --------
    >>> from cochlearn.classifiers import IdealCompensator
    >>> heard = pd.DataFrame({"ms": [90, 95, 130, 135, 150, 155, 190, 195], "who": list("aaaabbbb")})
    >>> posterior = IdealCompensator(["ms"], talker="who").fit(heard, list("ttddttdd")).posterior()
    >>> posterior.summary(parameter="offset")["talker"].tolist()
    ['a', 'b']
    """

    draws: pd.DataFrame
    proba: pd.DataFrame
    proba_error: pd.DataFrame
    compensated: pd.DataFrame

    def summary(self, level: float = 0.95, **keys: str | Sequence[str]) -> pd.DataFrame:
        """Describe the draws of each parameter.

        Parameters
        ----------
        level : float
            The probability inside the central credible interval.
        **keys : str or list of str
            Narrow the rows, as in ``summary(parameter="offset", talker=["S1", "S2"])``.

        Returns
        -------
        DataFrame
            A row for each parameter: its keys, `mean`, `sd`, `lower`, `upper`, `r_hat` and bulk `ess`.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level}")
        draws = self.draws
        for key, wanted in keys.items():
            draws = draws.loc[:, draws.columns.isin(np.atleast_1d(wanted), level=key)]
            if draws.empty:
                raise ValueError(f"no {key} is called {wanted!r}")
        values, chains = draws.to_numpy(), len(self.draws.index.unique("chain"))
        by_chain = values.reshape(chains, -1, values.shape[1])
        parts = np.array_split(by_chain, 1 + values.shape[1] // 256, axis=2)
        lower, upper = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0)
        columns = {
            "mean": values.mean(axis=0),
            "sd": values.std(axis=0, ddof=1),
            "lower": lower,
            "upper": upper,
            "r_hat": np.concatenate([r_hat(part) for part in parts]),
            "ess": np.concatenate([bulk_ess(part) for part in parts]),
        }
        return pd.DataFrame(columns, index=draws.columns).reset_index()
