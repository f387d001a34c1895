"""The listener who is unsure of the talker's social group (Wilbanks, equations 3 and 4)."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize
from scipy.special import logsumexp, softmax

from ..catalogue import Classifier, State, Task
from .base import Columns, Priors, Table, as_list, read_levels, read_priors, safe_log, sum_by
from .beliefs import Belief, Weights
from .gaussian import ContextListener


@dataclass(eq=False, repr=False)
class MixtureListener(ContextListener):
    """An ideal listener whose likelihood is a mixture over social groups, weighted by a belief.

    The `belief` of `predict_proba` may also be given for each talker, as ``{talker: {group: p}}`` or as a
    DataFrame indexed by talker, or be ``"infer"``, which works it out from the talker's own tokens and
    ignores the group columns. With no belief, a group is known where `X` gives it; elsewhere it is inferred
    if `X` has the talker column, and marginalised if not. Group names match in any letter case.

    Parameters
    ----------
    cues, covariance, priors, log
        As in `GaussianListener`. By default each class in each group has its own covariance.
    group : str or list of str, optional
        The social cue, or several crossed ones.
    talker : str, optional
        The column that says which tokens share a talker, and so a group.

    Attributes
    ----------
    classes_, priors_, categories_
        As in `GaussianListener`.

    Examples
    --------
    >>> listener = MixtureListener.from_parameters(
    ...     means={"s": {"female": 6058, "male": 5082}, "sh": {"female": 4186, "male": 3364}},
    ...     sds={"s": {"female": 701, "male": 726}, "sh": {"female": 561, "male": 404}},
    ... )
    >>> round(listener.boundary({"female": 0.3, "male": 0.7}), -1)
    4350.0
    """

    cues: Columns = None
    _: KW_ONLY
    group: Columns = None
    talker: str | None = None
    covariance: str = "separate"
    priors: Priors = None
    log: bool | Sequence[str] = False
    _any_case = True

    def _grouping(self) -> list[str]:
        return as_list(self.group) + as_list(self.talker)

    def _learn(self, X: Table, values: np.ndarray, labels: np.ndarray) -> None:
        self._fit_categories(X, values, labels, as_list(self.group))

    @classmethod
    def from_parameters(
        cls,
        means: Mapping[Any, Any],
        sds: Mapping[Any, Any],
        *,
        cues: Columns = None,
        group: Columns = "group",
        talker: str | None = None,
        priors: Priors = "uniform",
    ) -> Self:
        """Build a listener from the means and standard deviations of normal categories.

        Parameters
        ----------
        means, sds : mapping
            ``{class: {group: value}}``, or ``{class: value}`` for no groups. With crossed social cues a
            group is a tuple. With several cues, which are taken as independent, a value is a sequence.
        cues, group, talker, priors
            As in the constructor. With no `cues`, the listener takes arrays.

        Returns
        -------
        MixtureListener
            Ready to predict.
        """
        classes = sorted(means)
        grouped = isinstance(means[classes[0]], Mapping)
        columns = as_list(group) if grouped else []
        keys = [key if isinstance(key, tuple) else (key,) for key in means[classes[0]]] if grouped else []
        if {len(key) for key in keys} - {len(columns)}:
            raise ValueError(f"each group must have one level for each of {columns}; see `group`")
        levels = [sorted(set(each)) for each in zip(*keys, strict=True)]

        def table(values: Mapping[Any, Any], what: str) -> np.ndarray:
            def value(name: object, key: tuple[object, ...]) -> np.ndarray:
                try:
                    found = values[name][key if len(key) > 1 else next(iter(key))] if key else values[name]
                    return np.atleast_1d(np.asarray(found, float))
                except (KeyError, TypeError) as error:
                    category = ", ".join(map(str, (name, *key)))
                    raise ValueError(f"{what} has no number for {category}") from error

            return np.array([[value(name, key) for name in classes] for key in product(*levels)])

        centres, spreads = table(means, "means"), table(sds, "sds")
        names = as_list(cues) or list(range(centres.shape[2]))
        if len(classes) < 2 or centres.shape != spreads.shape or len(names) != centres.shape[2]:
            raise ValueError("give a mean and a standard deviation for each cue, in at least two classes")
        if not (np.isfinite(centres + spreads) & (spreads > 0)).all():
            raise ValueError("means must be finite, and standard deviations positive")
        shares = read_priors(priors, np.array(classes), np.full(len(classes), 1 / len(classes)))
        return cls.from_state(
            {
                "cues": names,
                "logged": [False] * len(names),
                "classes": classes,
                "class_shares": shares,
                "priors": shares,
                "talker": talker,
                "context": columns,
                "levels": [list(map(str, each)) for each in levels],
                "context_shares": np.full(len(centres), 1 / len(centres)),
                "means": centres,
                "scales": spreads[..., None] ** 2 * np.eye(len(names)),
                "dof": np.full(centres.shape[:2], np.inf),
            }
        )

    def boundary(self, belief: Belief = None) -> float:
        """The cue value between two classes' means at which they are equally probable.

        Parameters
        ----------
        belief : mapping, optional
            The probability of each group. By default, their shares of the training tokens.

        Returns
        -------
        float
            In the cue's own unit.
        """
        values = self.categories_.means
        if values.shape[1:] != (2, 1):
            raise ValueError("a boundary needs one cue and two classes")
        weights = self.contexts_.weights(None, 1, belief, None)

        def log_odds(x: float) -> float:
            first, second = self._log_likelihood(np.array([[x]]), weights)[:, 0] + safe_log(self.priors_)
            return first - second

        low, high = sorted(weights[0][0] @ values[:, :, 0])
        if log_odds(low) * log_odds(high) > 0:
            raise ValueError("one class is the more probable at both means, so no boundary lies between them")
        root: Any = brentq(log_odds, low, high, xtol=1e-10 * (high - low))
        return float(np.exp(root) if self.logged_[0] else root)

    def infer_belief(self, X: Table) -> pd.DataFrame:
        """The probability of each group (columns) for each talker (rows), from unlabelled tokens alone.

        The talker is taken to use the classes as often as the training talkers did. With no `talker`
        column set, all the tokens are one talker's.

        Parameters
        ----------
        X : DataFrame or array of shape (tokens, cues)

        Returns
        -------
        DataFrame of shape (talkers, groups)
        """
        values = self._read_cues(X)
        codes, talkers = read_levels(X if self.talker else values, self.talker)
        evidence = sum_by(codes, self._evidence(values), len(talkers)) + np.log(self.contexts_.shares)
        index = pd.Index(["".join(name) for name in talkers], name=self.talker)
        return pd.DataFrame(softmax(evidence, axis=1), index=index, columns=self.contexts_.names)

    def fit_belief(
        self, X: Table, responses: ArrayLike | pd.DataFrame, *, by: str | None = None, lapse: float = 0.0
    ) -> pd.DataFrame:
        """The belief that best explains listeners' responses, by maximum likelihood.

        Parameters
        ----------
        X : DataFrame or array of shape (stimuli, cues)
        responses : array of shape (stimuli,), or DataFrame
            The class that was answered; or counts of answers, with a column for each class.
        by : str, optional
            A column of `X`, such as the voice or the listener, each of whose values gets its own belief.
            By default the `talker` column, if `X` has it.
        lapse : float
            The share of responses that are random guesses.

        Returns
        -------
        DataFrame
            A row for each value of `by` and a column for each group.
        """
        values, classes = self._read_cues(X), self.classes_.tolist()
        if not isinstance(responses, pd.DataFrame):
            responses = pd.get_dummies(np.asarray(responses))
        if unknown := [name for name in responses.columns if name not in classes]:
            raise ValueError(f"the response {unknown[0]!r} is not one of the classes {classes}")
        counts = responses.reindex(columns=classes, fill_value=0).to_numpy(float)
        if len(counts) != len(values) or not (counts >= 0).all() or not 0 <= lapse < 1:
            raise ValueError("give responses (or counts of them) for each stimulus, and a lapse from 0 to 1")
        by = by or (self.talker if self._has_talkers(X) else None)
        codes, names = read_levels(X if by else values, by)
        groups = range(len(self.contexts_.shares))
        joint = np.stack([self.categories_.log_density(values, g).T for g in groups], axis=2)
        joint = softmax(joint + safe_log(self.priors_)[:, None], axis=(1, 2))
        beliefs = [_most_likely(joint[codes == i], counts[codes == i], lapse) for i in range(len(names))]
        index = pd.Index(["".join(name) for name in names], name=by)
        return pd.DataFrame(beliefs, index=index, columns=self.contexts_.names)

    def _has_talkers(self, X: Table) -> bool:
        return isinstance(X, pd.DataFrame) and self.talker in X.columns

    def _evidence(self, values: np.ndarray) -> np.ndarray:
        """log p(token | group): shape (tokens, groups)."""
        shares, groups = safe_log(self.class_shares_)[:, None], range(len(self.contexts_.shares))
        each = [logsumexp(self.categories_.log_density(values, g) + shares, axis=0) for g in groups]
        return np.array(each).T

    def _weights(self, X: Table, values: np.ndarray, belief: Belief) -> Weights:
        infer = isinstance(belief, str) and belief == "infer"
        known, stated = (None, None) if infer else (X, belief)
        table, rows = self.contexts_.weights(known, len(values), stated, self.talker)
        unsure = (table.max(axis=1) < 1).any()
        if not unsure or not (infer or (belief is None and self._has_talkers(X))):
            return table, rows
        # Each token's belief comes from the talker's other tokens: Bayes' rule then adds its own.
        codes, talkers = read_levels(X if self.talker else values, self.talker)
        evidence = self._evidence(values)
        others = sum_by(codes, evidence, len(talkers))[codes] - evidence
        others[np.array([name == ("",) for name in talkers], bool)[codes]] = 0
        return softmax(others + safe_log(table)[rows], axis=1), np.arange(len(values))

    def _state(self) -> State:
        return {**super()._state(), "talker": self.talker}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.group, self.talker = list(state["context"]), state["talker"]


def _most_likely(joint: np.ndarray, counts: np.ndarray, lapse: float) -> np.ndarray:
    """The belief under which `counts` (stimuli, classes) are likeliest, given p(class, cues | group)."""
    guess, counts = lapse / joint.shape[1] + 1e-300, counts / max(counts.sum(), 1e-300)

    def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        belief = softmax(logits)
        mixed = joint @ belief
        total = mixed.sum(axis=1, keepdims=True)
        answer = guess + (1 - lapse) * mixed / total
        slope = (1 - lapse) * counts / answer / total
        slope -= (slope * mixed).sum(axis=1, keepdims=True) / total
        return -(counts * np.log(answer)).sum(), -belief * np.einsum("nk,nkg->g", slope, joint)

    groups = joint.shape[2]
    options = {"gtol": 1e-10, "ftol": 1e-14}
    bounds = [(-15, 15)] * groups
    return softmax(minimize(loss, np.zeros(groups), jac=True, bounds=bounds, options=options).x)


def _for_task(task: Task) -> MixtureListener:
    if not task.context:
        raise ValueError("mixture needs the talkers' social group: name its column with --context")
    return MixtureListener(task.columns, group=task.context, talker=task.speaker, log=task.logged)


MIXTURE = Classifier(
    "mixture",
    "the mixture listener",
    "The mixture listener modelled each class as a mixture over social groups.",
    _for_task,
    MixtureListener.from_state,
    listener=True,
)
