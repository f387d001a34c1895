"""The ideal compensator (Knutsen 2021): infer how to compensate and what was said, together."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ...catalogue import Classifier, State
from ...folds import Seed
from ..base import (
    Columns,
    Level,
    Listener,
    Priors,
    Table,
    as_list,
    compensated,
    has_cues,
    read_levels,
    read_priors,
)
from .chains import PARAMETER_KEYS, ConvergenceError, Posterior, Tokens, sample
from .crossed.model import CrossedModel
from .thesis import ThesisModel

Sampled = CrossedModel | ThesisModel
MAX_CUES = 32
_SETTINGS = ("talker", "model", "chains", "draws", "tolerance", "max_sweeps")
_TOKENS_A_CUE = 15  # with fewer, a covariance can collapse in some direction, and the chains stick there
_PATIENCE = 2000  # sweeps that such scarce tokens get before their ranks are tried
_DRAWS = {"crossed": 500, "thesis": 2000}
_TOLERANCE = {"crossed": 0.02, "thesis": 0.005}


@dataclass(eq=False, repr=False)
class IdealCompensator(Listener):
    """A listener who infers talkers' and contexts' offsets jointly with the hidden classes.

    `fit` only keeps the labelled tokens. Each call of `predict_proba` or `posterior` samples one posterior
    for those and all the tokens it is given, so a token is judged with its talker's other tokens in the
    batch. Talkers and contexts may be new; a name seen in training means the same talker or context.

    Parameters
    ----------
    cues : list of str, optional
        The cue columns. By default, every column but the talker's and the context's.
    talker : str, optional
    context : str or list of str, optional
        The columns to compensate for. Several context columns make one context of each combination.
    model : {"crossed", "thesis"}
        "crossed" takes any cues and classes in any units, and has talker and context main effects.
        "thesis" is the published model and priors, for two classes and one cue in log seconds.
    priors : "uniform", mapping or array, optional
        Class priors of the hidden tokens. By default the training shares, or a half in the thesis's model.
    log : bool or list of str
        Take the logarithm of every cue, or of those named.
    chains, draws : int
        The number of chains, and of draws kept from each (by default 500, or 2000 in the thesis's model).
    tolerance : float
        The largest Monte Carlo standard error allowed in any token's probability (by default 0.02, or
        0.005 in the thesis's model).
    max_sweeps : int
        Chains that disagree run longer, up to this length. Then `predict_proba` tries the default model on
        the cues' ranks, with a warning, and otherwise `ConvergenceError` is raised.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (classes,)
    talkers_, contexts_ : list of tuple
        The names seen in training.
    ridge_ : float
        The weight of a prior that steadies the covariances, if there are under 15 tokens for each cue.
    tokens_ : Tokens
        The labelled tokens. `to_state` saves their cues.

    Examples
    --------
    >>> heard = pd.DataFrame({"ms": [90, 95, 130, 135, 150, 155, 190, 195], "who": list("aaaabbbb")})
    >>> listener = IdealCompensator(["ms"], talker="who").fit(heard, list("ttddttdd"))
    >>> listener.predict(pd.DataFrame({"ms": [200, 204, 240, 243], "who": "slow"})).tolist()
    ['t', 't', 'd', 'd']
    """

    cues: Columns = None
    _: KW_ONLY
    talker: str | None = None
    context: Columns = None
    model: str = "crossed"
    priors: Priors = None
    log: bool | Sequence[str] = False
    chains: int = 4
    draws: int | None = None
    tolerance: float | None = None
    max_sweeps: int = 50_000
    random_state: Seed = 0

    def _grouping(self) -> list[str]:
        return as_list(self.talker) + as_list(self.context)

    def _learn(self, X: Table, values: np.ndarray, labels: np.ndarray) -> None:
        if self.model not in ("crossed", "thesis"):
            raise ValueError(f"model must be 'crossed' or 'thesis', not {self.model!r}")
        if self.chains < 2 or (self.draws or 10) < 10 or not (self.tolerance or 1) > 0:
            raise ValueError("the sampler needs at least 2 chains, 10 draws and a positive tolerance")
        if self.model == "thesis":
            if values.shape[1] != 1 or len(self.classes_) != 2:
                raise ValueError("the thesis's model takes one cue and two classes; use the default model")
            self.priors_ = read_priors(self.priors, self.classes_, np.full(2, 0.5))
        if values.shape[1] > MAX_CUES:
            raise ValueError(
                f"the compensator takes up to {MAX_CUES} cues, not {values.shape[1]}; try centred"
            )
        if (constant := _constant(values)).all():
            raise ValueError(f"the cue {self.cues_[0]!r} never varies, so there is nothing to go by")
        scarce = len(values) < _TOKENS_A_CUE * values.shape[1]
        self.ridge_ = (len(constant) - 1) / 2 if scarce or constant.any() else 0.0
        heard = self._usable(values, labels)
        talkers, self.talkers_ = _extend([], X, values, self.talker, heard)
        contexts, self.contexts_ = _extend([], X, values, self.context, heard)
        self.tokens_ = Tokens(values[heard], labels[heard], talkers, contexts, self.priors_)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31))

    def predict_proba(self, X: Table, *, priors: Priors = None) -> np.ndarray:
        """The posterior probability of each class.

        Parameters
        ----------
        X : DataFrame or array of shape (tokens, cues)
            A missing cue (NaN) is marginalised.
        priors : "uniform", mapping or array, optional
            Class priors for these tokens, in place of the listener's own.

        Returns
        -------
        ndarray of shape (tokens, classes)
        """
        values = self._read_cues(X)
        model, _, _ = self._model(X, values, priors)
        brief = self.ridge_ and self.model == "crossed"
        try:
            return self._sample(model, values, model.shared, _PATIENCE if brief else None)[1]
        except ConvergenceError:
            if self.model == "thesis":
                raise
        model = _crossed(_normal_scores(model.tokens), 2.0 * len(self.cues_))
        proba = self._sample(model, values, model.shared)[1]
        warnings.warn(
            "the compensator could not settle on the cues as given, so it used their ranks", stacklevel=2
        )
        return proba

    def posterior(self, X: Table | None = None, *, priors: Priors = None) -> Posterior:
        """Draws of every parameter, with the probabilities and compensated cues of some tokens.

        Parameters
        ----------
        X : DataFrame or array of shape (tokens, cues), optional
            Without it, the posterior is given the training tokens alone.
        priors : "uniform", mapping or array, optional
            Class priors for these tokens, in place of the listener's own.

        Returns
        -------
        Posterior
        """
        check_is_fitted(self, "tokens_")
        if X is None:
            X = pd.DataFrame(columns=[*self.cues_, *self._grouping()])
            values = np.empty((0, len(self.cues_)))
        else:
            values = self._read_cues(X)
        model, talkers, contexts = self._model(X, values, priors)
        raw, proba, error = self._sample(model, values, model.size)
        draws, keys = model.parameters(raw.reshape(-1, raw.shape[2]))

        names, *numbers = zip(*keys, strict=True)
        levels = (talkers, contexts, [(str(c),) for c in self.classes_], [(str(c),) for c in self.cues_])
        texts = [np.array([*map(", ".join, each), ""], object) for each in levels]  # -1 picks the blank
        keyed = [np.array(names, object), *(text[list(n)] for text, n in zip(texts, numbers, strict=True))]
        columns = pd.MultiIndex.from_arrays(keyed, names=PARAMETER_KEYS)
        rows = pd.MultiIndex.from_product(list(map(range, raw.shape[:2])), names=["chain", "draw"])

        offsets = draws.mean(axis=0)[keyed[0] == "offset"].reshape(-1, len(self.cues_))
        values[has_cues(values)] += offsets[model.tokens.cells[0][model.tokens.labels < 0]]
        index = X.index if isinstance(X, pd.DataFrame) else None
        return Posterior(
            draws=pd.DataFrame(draws, index=rows, columns=columns, copy=False).sort_index(axis=1),
            proba=pd.DataFrame(proba, index=index, columns=self.classes_),
            proba_error=pd.DataFrame(error, index=index, columns=self.classes_),
            compensated=pd.DataFrame(values, index=index, columns=self.cues_),
        )

    def _model(
        self, X: Table, values: np.ndarray, priors: Priors
    ) -> tuple[Sampled, list[Level], list[Level]]:
        """The model of the training tokens and these, and the names of its talkers and contexts."""
        trained, heard = self.tokens_, has_cues(values)
        talkers, talker_names = _extend(self.talkers_, X, values, self.talker, heard)
        contexts, context_names = _extend(self.contexts_, X, values, self.context, heard)
        tokens = Tokens(
            np.concatenate([trained.values, values[heard]]),
            np.concatenate([trained.labels, np.full(heard.sum(), -1)]),
            np.concatenate([trained.talkers, talkers]),
            np.concatenate([trained.contexts, contexts]),
            read_priors(priors, self.classes_, self.priors_),
        )
        if self.model == "thesis":
            return ThesisModel(tokens), talker_names, context_names
        return _crossed(tokens, self.ridge_), talker_names, context_names

    def _sample(
        self, model: Sampled, values: np.ndarray, columns: int, sweeps: int | None = None
    ) -> tuple[np.ndarray, ...]:
        """The draws, and each token's probabilities and their errors. A token with no cue gets the priors."""
        heard = has_cues(values)
        proba = np.tile(model.tokens.priors, (len(values), 1))
        error = np.zeros_like(proba)
        draws, proba[heard], error[heard] = sample(
            model,
            (int(heard.sum()), len(self.classes_)),
            columns=columns,
            chains=self.chains,
            draws=self.draws or _DRAWS[self.model],
            tolerance=self.tolerance or _TOLERANCE[self.model],
            max_sweeps=min(self.max_sweeps, sweeps or self.max_sweeps),
            seed=self.seed_,
        )
        return draws, proba, error

    def _state(self) -> State:
        return {
            **{name: getattr(self, name) for name in _SETTINGS},
            "context": as_list(self.context),
            "seed": self.seed_,
            "ridge": self.ridge_,
            "talker_names": [list(name) for name in self.talkers_],
            "context_names": [list(name) for name in self.contexts_],
            "values": self.tokens_.values,
            "labels": self.tokens_.labels,
            "talkers": self.tokens_.talkers,
            "contexts": self.tokens_.contexts,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.set_params(context=list(state["context"]), **{name: state[name] for name in _SETTINGS})
        self.seed_, self.ridge_ = int(state["seed"]), float(state.get("ridge", 0.0))
        self.talkers_ = [tuple(name) for name in state["talker_names"]]
        self.contexts_ = [tuple(name) for name in state["context_names"]]
        values = np.asarray(state["values"], float)
        numbers = [np.asarray(state[key], np.intp) for key in ("labels", "talkers", "contexts")]
        labels, talkers, contexts = numbers
        # The samplers index without bounds checks, so a damaged file must not reach them.
        names = (self.classes_, self.talkers_, self.contexts_)
        if (
            values.shape != (len(labels), len(self.cues_))
            or self.priors_.shape != self.classes_.shape
            or (self.model == "thesis" and len(self.classes_) != 2)
            or not all(
                codes.shape == labels.shape and np.array_equal(np.unique(codes), np.arange(len(each)))
                for codes, each in zip(numbers, names, strict=True)
            )
        ):
            raise ValueError("the compensator's training tokens are damaged")
        self.tokens_ = Tokens(values, labels, talkers, contexts, self.priors_)


def _constant(values: np.ndarray) -> np.ndarray:
    return np.nanmin(values, axis=0) == np.nanmax(values, axis=0)


def _crossed(tokens: Tokens, ridge: float) -> CrossedModel:
    """The default model, on the training tokens' scale. A cue that never varied in them is not heard."""
    values, labels = tokens.values[tokens.labels >= 0], tokens.labels[tokens.labels >= 0]
    centre, constant = np.nanmean(values, axis=0), _constant(values)
    means = pd.DataFrame(values).groupby(labels).mean().to_numpy()
    tokens = replace(tokens, values=np.where(constant, centre, tokens.values))
    unit = np.where(constant, 1, np.nanstd(values, axis=0))
    return CrossedModel(tokens, centre, unit, np.where(np.isnan(means), centre, means), ridge)


def _normal_scores(tokens: Tokens) -> Tokens:
    """The tokens with each cue made normal by its ranks, which leaves no skew and no outlier."""
    ranks = pd.DataFrame(tokens.values).rank()
    scores = ndtri(((ranks - 0.5) / ranks.count()).to_numpy())
    return replace(tokens, values=scores)


def _extend(
    known: list[Level], X: Table, values: np.ndarray, columns: Columns, rows: np.ndarray
) -> tuple[np.ndarray, list[Level]]:
    """Number the talkers or contexts of some `rows`, new names after the `known`. Also returns the names."""
    codes, names = read_levels(X if as_list(columns) else values, columns)
    numbers = {name: number for number, name in enumerate(known)}
    renumbered = np.zeros(len(names), np.intp)
    for code in np.flatnonzero(np.bincount(codes[rows])):
        renumbered[code] = numbers.setdefault(names[code], len(numbers))
    return renumbered[codes[rows]], list(numbers)


COMPENSATOR = Classifier(
    "compensator",
    "the ideal compensator",
    "The ideal compensator inferred speaker and context offsets jointly with the test labels.",
    lambda task: IdealCompensator(**compensated(task, "compensator")),
    IdealCompensator.from_state,
    listener=True,
    adapts=True,
    samples=True,
)
