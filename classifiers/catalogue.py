"""How a classifier is declared, and the names that the commands know."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..runtime.catalogue import Catalogue

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from .sequences.layout import Layout

State = Mapping[str, Any]
"""A fitted model as arrays and JSON values."""


@dataclass(frozen=True)
class Task:
    """What a classifier is told of the table that it will learn from.

    Attributes
    ----------
    columns : list of str
        The features.
    logged : list of str
        Those that are best heard on a log scale.
    speaker : str or None
    context : list of str
        The text columns that a listener conditions on.
    layout : Layout, optional
        Where the columns hold sequences of frames, if any do.

    Examples
    --------
    >>> Task(["cues.vot"], [], "speaker", []).speaker
    'speaker'
    """

    columns: list[str]
    logged: list[str]
    speaker: str | None
    context: list[str]
    layout: "Layout | None" = None


@dataclass(frozen=True)
class Classifier:
    """A classifier as `compare`, `train` and model files know it.

    Attributes
    ----------
    name : str
    title : str
        What a sentence calls it, such as "the RVM".
    description : str
        Its sentence in the methods paragraph.
    make : callable
        From a `Task` to an unfitted scikit-learn classifier. It gets the run's seed as `random_state`, and
        the held-out `groups` if its `fit` takes them. `vector_indices_` are the tokens that it keeps.
    restore : callable, optional
        Rebuilds the estimator from what its `to_state()` gave. Without it, a model cannot be saved.
    version : int
        Of that state. A model file with a newer one is refused.
    listener : bool
        Whether it takes the table, with speaker, context and missing cues. Others get standardised arrays.
    adapts : bool
        Whether it adjusts to each speaker and context from the unlabelled tokens that it is given.
    samples : bool
        Whether predicting starts a sampler, and so is too slow to try when a model is opened.
    prototypes : bool
        Whether the tokens that it keeps are typical of their classes.
    on_sequences : str
        What the methods paragraph says instead when a set has a layout. A classifier with such a sentence
        uses the task's layout, and then gets its arrays unscaled.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> Classifier("bayes", "naive Bayes", "Features were independent.", lambda task: GaussianNB()).name
    'bayes'
    """

    name: str
    title: str
    description: str
    make: "Callable[[Task], BaseEstimator]"
    restore: "Callable[[State], BaseEstimator] | None" = None
    version: int = 1
    listener: bool = False
    adapts: bool = False
    samples: bool = False
    prototypes: bool = False
    on_sequences: str = ""


CLASSIFIERS = Catalogue[Classifier](
    "classifier",
    __package__,
    {
        "rvm": "rvm.estimator:RVM",
        "rvm-cv": "rvm.estimator:TUNED_RVM",
        "rvm-em": "rvm.em:EM_RVM",
        "svm": "svm.estimator:SVM",
        "logistic": "logistic:LOGISTIC",
        "gaussian": "listeners.gaussian:GAUSSIAN",
        "centred": "listeners.centred:CENTRED",
        "compensator": "listeners.compensator.estimator:COMPENSATOR",
        "mixture": "listeners.mixture:MIXTURE",
    },
)
