"""The ideal listener (Knutsen 2021, equations 1 to 5)."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from ..catalogue import Classifier, State
from .base import Columns, Listener, Priors, Table, as_list, read_priors, safe_log
from .beliefs import Belief, Contexts, Weights
from .categories import Categories, fit_categories


def normalise(log_joint: np.ndarray) -> np.ndarray:
    """Bayes' rule (equation 1): from log joint probabilities (classes, tokens) to (tokens, classes)."""
    log_joint -= log_joint.max(axis=0)
    np.exp(log_joint, out=log_joint)
    log_joint /= log_joint.sum(axis=0)
    return log_joint.T


class ContextListener(Listener):
    """Base of the listeners that have a Gaussian category for each class in each context."""

    covariance: str
    _any_case = False  # whether the names of contexts match in any letter case

    def likelihood(self, X: Table, belief: Belief = None) -> np.ndarray:
        """The density p(cues | class) under a belief. Logged cues stay logged.

        Parameters
        ----------
        X : DataFrame or array of shape (tokens, cues)
        belief : mapping or DataFrame, optional
            As in `predict_proba`.

        Returns
        -------
        ndarray of shape (tokens, classes)
        """
        values = self._hear(X)
        return np.exp(self._log_likelihood(values, self._weights(X, values, belief))).T

    def predict_proba(self, X: Table, belief: Belief = None, *, priors: Priors = None) -> np.ndarray:
        """The posterior probability of each class.

        Parameters
        ----------
        X : DataFrame or array of shape (tokens, cues)
            A missing cue (NaN) is marginalised.
        belief : mapping or DataFrame, optional
            The probability of each context: ``{"tense": 0.8, "lax": 0.2}``, with numbers or an array of
            one for each token; or, for crossed variables, one such belief under each column's name.
            Levels that are not named share what is left. With no belief, a context is known where `X`
            gives it, and marginalised where its column is absent or blank, or holds a new value.
        priors : "uniform", mapping or array, optional
            Class priors for these tokens, in place of the listener's own.

        Returns
        -------
        ndarray of shape (tokens, classes)
        """
        return self._posterior(X, self._hear(X), belief, priors)

    def staged_predict_proba(
        self,
        X: Table,
        belief: Belief = None,
        *,
        priors: Priors = None,
        segments: Sequence[Columns] | None = None,
    ) -> Iterator[np.ndarray]:
        """The posterior after each successive segment, with the cues still to come marginalised.

        Parameters
        ----------
        X, belief, priors
            As in `predict_proba`.
        segments : list, optional
            The cue or cues of each segment, in the order they are heard. By default each cue is a segment.

        Returns
        -------
        iterator of ndarray of shape (tokens, classes)
        """
        values = self._hear(X)
        heard = np.full_like(values, np.nan)
        for segment in [[cue] for cue in self.cues_] if segments is None else map(as_list, segments):
            for cue in segment:
                if cue not in self.cues_:
                    raise ValueError(f"a segment names {cue!r}, but the cues are {self.cues_}")
                j = [name == cue for name in self.cues_].index(True)
                heard[:, j] = values[:, j]
            yield self._posterior(X, heard, belief, priors)

    def _hear(self, X: Table) -> np.ndarray:
        """The values to which the categories apply."""
        return self._read_cues(X)

    def _posterior(self, X: Table, values: np.ndarray, belief: Belief, priors: Priors) -> np.ndarray:
        joint = self._log_likelihood(values, self._weights(X, values, belief))
        joint += safe_log(read_priors(priors, self.classes_, self.priors_))[:, None]
        return normalise(joint)

    def _weights(self, X: Table, values: np.ndarray, belief: Belief) -> Weights:
        return self.contexts_.weights(X, len(values), belief, None)

    def _log_likelihood(self, values: np.ndarray, weights: Weights) -> np.ndarray:
        """log Σ p(context) p(cues | class, context) (equations 4 and 5): shape (classes, tokens)."""
        table, rows = weights
        if table.shape[1] == 1:
            return self.categories_.log_density(values, 0)
        result = np.full((len(self.classes_), len(values)), -np.inf)
        for context in np.flatnonzero(table.any(axis=0)):
            weight = table[:, context][rows]
            tokens = slice(None) if weight.all() else np.flatnonzero(weight)
            term = self.categories_.log_density(values[tokens], int(context)) + np.log(weight[tokens])
            result[:, tokens] = np.logaddexp(result[:, tokens], term)
        return result

    def _fit_categories(self, X: Table, values: np.ndarray, labels: np.ndarray, columns: list[str]) -> None:
        self.contexts_, contexts = Contexts.from_table(X if columns else values, columns, self._any_case)
        if (blank := contexts < 0).any():
            message = f"{blank.sum()} tokens with a blank {' or '.join(columns)} count only toward the priors"
            warnings.warn(message, stacklevel=4)
            values, labels, contexts = values[~blank], labels[~blank], contexts[~blank]
        self._usable(values, labels)
        shape = (*self.contexts_.shape, len(self.classes_))
        self.categories_ = fit_categories(values, labels, contexts, shape, self.covariance)

    def _state(self) -> State:
        return {
            "context": self.contexts_.columns,
            "levels": self.contexts_.levels,
            "context_shares": self.contexts_.shares,
            "means": self.categories_.means,
            "scales": self.categories_.scales,
            "dof": self.categories_.dof,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        levels = [list(each) for each in state["levels"]]
        shares = np.asarray(state["context_shares"])
        self.contexts_ = Contexts(list(state["context"]), levels, shares, self._any_case)
        self.categories_ = Categories(*(np.asarray(state[key], float) for key in ("means", "scales", "dof")))


@dataclass(eq=False, repr=False)
class GaussianListener(ContextListener):
    """The ideal listener: Bayes' rule over Gaussian categories whose parameters are uncertain.

    Parameters
    ----------
    cues : list of str, optional
        The cue columns, in the order they are heard. By default, every column but the context's.
    context : str or list of str, optional
        Columns on which the categories depend, such as the preceding vowel.
    covariance : {"auto", "shared", "separate"}
        One covariance for all categories, one for each, or a blend chosen by the evidence.
    priors : "uniform", mapping or array, optional
        Class priors. By default, the classes' shares of the training tokens.
    log : bool or list of str
        Take the logarithm of every cue, or of those named.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (classes,)
    categories_ : Categories
        `means`, `scales` and `dof` of the Student t predictive of each context and class.

    Examples
    --------
    >>> listener = GaussianListener().fit([[90], [100], [110], [140], [150], [160]], list("tttddd"))
    >>> listener.predict([[105], [135]]).tolist()
    ['t', 'd']
    """

    cues: Columns = None
    _: KW_ONLY
    context: Columns = None
    covariance: str = "auto"
    priors: Priors = None
    log: bool | Sequence[str] = False

    def _grouping(self) -> list[str]:
        return as_list(self.context)

    def _learn(self, X: Table, values: np.ndarray, labels: np.ndarray) -> None:
        self._fit_categories(X, values, labels, as_list(self.context))

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.context = list(state["context"])


GAUSSIAN = Classifier(
    "gaussian",
    "the Gaussian listener",
    "The Gaussian listener modelled each class as a normal distribution of the features.",
    lambda task: GaussianListener(task.columns, log=task.logged),  # the baseline, told nothing of the speaker
    GaussianListener.from_state,
    listener=True,
)
