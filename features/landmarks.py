"""A feature set that measures one part of each token, which an annotation may place or already mark."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from ..runtime.types import Floats
from .catalogue import FeatureSet


class Located(NamedTuple):
    """What the annotations say of a table's tokens. The keys are positions in the table."""

    spans: dict[int, tuple[float, float]]  # to measure in the audio
    values: dict[int, Floats]  # that are marked
    faults: dict[int, str]


@dataclass(frozen=True, kw_only=True)
class LandmarkSet(FeatureSet):
    """`locate` comes before `measure`, and `lacks` gives the reason for a row that has a gap."""

    locate: Callable[[pd.DataFrame], Located]
    lacks: Callable[[Floats], str]
