"""How tokens become a classifier's input: the user's options, checked and filled in."""

from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Self

from sklearn.base import BaseEstimator

from ..features.catalogue import FeatureSet, find_set, find_sets, set_names
from ..features.settings import FeatureSettings
from ..runtime.catalogue import check_name
from .options import FeatureOptions

CUES = "cues"
"""The set that is made of the user's own numeric columns."""

DEFAULT_SET = "sequence"
"""What `compare` and `train` measure when they are given neither features nor cues."""


def named(item: object, taken: Container[str]) -> tuple[str, BaseEstimator]:
    """A user's estimator with a free name: the one that it is paired with, or else its class's."""
    name, estimator = item if isinstance(item, tuple) else (type(item).__name__.lower(), item)
    if not hasattr(estimator, "fit") or isinstance(estimator, type):
        raise ValueError(f"{estimator!r} is neither a name nor an instance of a scikit-learn estimator")
    check_name(name)
    free, number = name, 1
    while free in taken:
        free = f"{name}-{(number := number + 1)}"
    return free, estimator  # pyright: ignore[reportReturnType]


@dataclass(frozen=True, kw_only=True)
class Recipe(FeatureOptions):
    """The options as they apply to one table. A model file holds them, so that `predict` does the same.

    Each of `features` is the names of one or more parts, joined by `+`. A part is the cues, one of the `sets`
    that are measured once for all tokens, or one of the `transformers` that are fitted in each training fold.
    """

    features: tuple[str, ...] = ()  # pyright: ignore[reportIncompatibleVariableOverride]
    settings: FeatureSettings | None = None
    sets: Mapping[str, FeatureSet] = field(default_factory=dict)
    transformers: Mapping[str, BaseEstimator] = field(default_factory=dict)

    @classmethod
    def of(
        cls, options: FeatureOptions, settings: FeatureSettings | None, known: Mapping[str, FeatureSet]
    ) -> Self:
        """Look up the features. By default they are the cues, or else the `known` sets of an extraction."""
        names, sets, transformers = [], [], {}
        for item in options.features or ([] if options.cues else list(known) or [DEFAULT_SET]):
            if isinstance(item, FeatureSet):
                names.append(item.name)
                sets.append(item)
            elif isinstance(item, str):
                parts = (item,) if item in known else set_names(item)
                names.append("+".join(parts))
                sets += [known.get(part) or find_set(part) for part in parts if part != CUES]
            else:
                name, transformer = named(item, {*transformers, *known, *map(str, options.features), CUES})
                if not hasattr(transformer, "transform"):
                    raise ValueError(f"{name} has no transform method, so it cannot give features")
                names.append(name)
                transformers[name] = transformer
        with_cues = any(CUES in name.split("+") for name in names)
        if (with_cues or options.log) and not options.cues:
            raise ValueError(
                f"{'--log' if options.log else '-f cues'} needs --cues, to name the numeric columns"
            )
        if options.cues and not with_cues:
            names.append(CUES)
        by_name = {each.name: each for each in find_sets(sets)} if sets else {}
        chosen: dict = vars(options) | {"features": tuple(dict.fromkeys(names))}
        return cls(**chosen, settings=settings, sets=by_name, transformers=transformers)

    @property
    def covariates(self) -> list[str]:
        """The text columns that a listener is told."""
        return list(dict.fromkeys([self.speaker, *self.context] if self.speaker else self.context))

    def as_json(self) -> dict:
        """The options and the settings as plain values."""
        options = {each.name: getattr(self, each.name) for each in fields(FeatureOptions)}
        plain = {name: list(value) if isinstance(value, tuple) else value for name, value in options.items()}
        return plain | {"settings": self.settings and asdict(self.settings)}
