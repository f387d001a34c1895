"""What an explanation found, as tables."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from ...evaluation.trials import Result
from ...runtime.types import Codes
from ..comparison.run import Comparison
from .description import Description
from .refits import Model, audible, learning_curves

if TYPE_CHECKING:
    from .gating import Gating

REGIONS = ["start", "end", "low_hz", "high_hz", "stronger_in", "p"]


@dataclass(repr=False, eq=False)
class Findings:
    """The tables of an explanation. Each is worked out when it is first asked for."""

    comparison: Comparison
    description: Description

    @cached_property
    def best(self) -> int:
        """The row of the comparison's summary whose model is explained."""
        return int(self.comparison.summary["auc"].to_numpy().argmax())

    @property
    def _result(self) -> Result:
        return self.comparison.results[self.best]

    @cached_property
    def model(self) -> Model:
        found, result = self.comparison, self._result
        recipe = replace(found.recipe, features=(result.features,))
        return Model(
            found.data, found.trials, recipe, found.classifiers[result.classifier], self.description.run
        )

    @cached_property
    def _audible(self) -> tuple[Model, Codes]:
        assert self.description.audio
        return audible(self.model, self.description.audio, self.description.tokens.index)

    @cached_property
    def gates(self) -> "Gating | None":
        if self.description.audio is None:
            return None
        from .gating import gating

        model, rows = self._audible
        return gating(model, self.description.audio, rows)

    @property
    def cues(self) -> pd.DataFrame:
        """A row for each cue and pair of classes. `difference` is the `second` class minus the `first`."""
        return self.description.cues

    @property
    def regions(self) -> pd.DataFrame:
        """The regions of the cochleagram that survive correction."""
        pictures = self.description.pictures
        return pictures.regions if pictures else pd.DataFrame(columns=REGIONS)

    @property
    def gating(self) -> pd.DataFrame:
        """The held-out AUC once a share of the token is `heard`."""
        return self.gates.table if self.gates else pd.DataFrame(columns=["heard", "auc"])

    @cached_property
    def importance(self) -> pd.DataFrame:
        """The held-out AUC that is lost without each group of features, each band and each part."""
        from .importance import IMPORTANCE, feature_losses, sound_losses

        if (audio := self.description.audio) is None:
            return pd.DataFrame(feature_losses(self.model.sampled()), columns=IMPORTANCE)
        model, rows = self._audible
        return pd.DataFrame(feature_losses(model) + sound_losses(model, audio, rows), columns=IMPORTANCE)

    @cached_property
    def learning(self) -> pd.DataFrame:
        """The held-out AUC from fewer training tokens, speakers and words."""
        return learning_curves(self.model, self._result)

    @property
    def skipped(self) -> pd.DataFrame:
        """The tokens that the model could not use. Each still counts for the cues that it has."""
        return self.comparison.skipped
