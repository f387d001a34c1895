"""What a comparison needs to test in noise, and to be set beside listeners."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...corpora import numeric_column
from ...evaluation.agreement import drawn_answers
from ...runtime.options import Run
from ...runtime.types import Floats
from ...runtime.wording import counted
from ..dataset import Dataset
from ..extraction import normalise_by
from ..recipe import Recipe
from .options import ListeningOptions
from .responses import read_answers

COPIES = 5
"""To learn from answers, a classifier gets each token this often, with classes in their proportions."""


@dataclass(frozen=True)
class Heard:
    """The tokens' features in one condition. A token that cannot be measured there has none."""

    name: str
    kind: str
    snr: float
    features: pd.DataFrame


@dataclass(frozen=True)
class Listening:
    """For each token of a comparison: its features in each condition, and the answers that it got."""

    options: ListeningOptions = field(default_factory=ListeningOptions)
    conditions: tuple[Heard, ...] = ()
    counts: Floats | None = None  # for each class, and last for all other answers
    steps: pd.Series | None = None  # of the continuum
    targets: np.ndarray | None = None  # to train on in place of the labels: (tokens, COPIES)
    notes: tuple[str, ...] = ()


class Plan:
    """The options, checked against the tokens before any slow step."""

    def __init__(
        self, data: Dataset, label: str, recipe: Recipe, options: ListeningOptions, seed: int
    ) -> None:
        self.options, self.label, self.seed = options, label, seed
        self.answers = None if options.responses is None else read_answers(data, options.responses, label)
        self.continuum = (
            data.find(options.continuum) if options.continuum else data.usual("continuum", "step")
        )
        self.conditions = []
        if options.test_in:
            if recipe.transformers or not any(each.measure for each in recipe.sets.values()):
                raise ValueError(
                    "--test-in changes the sound, so it needs feature sets that cochlearn measures from it"
                )
            from ...features.listening import find_conditions  # a table of cues need not load the ear

            self.conditions = find_conditions(options.test_in, seed, data.tokens)
        self.inputs = [str(each.file) for each in self.conditions if each.file]
        if self.answers and not isinstance(options.responses, pd.DataFrame):
            self.inputs.append(str(options.responses))
        if self.answers:
            self.answers.by_class(data.tokens.index, data.classes(label))

    def trainable(self, data: Dataset) -> Dataset:
        """Without the tokens that have nothing to be learned from."""
        if not (self.answers and self.options.train_on_responses):
            return data
        counts = self.answers.by_class(data.tokens.index, data.classes(self.label))
        return data.without(~counts[:, :-1].any(axis=1), "no listener gave it one of the classes")

    def _heard(self, data: Dataset, recipe: Recipe, run: Run) -> list[Heard]:
        from ...features.corpus import measure_tokens

        sets, heard = [each for each in recipe.sets.values() if each.measure], []
        assert recipe.settings
        for condition in [*([None] if data.extraction else []), *self.conditions]:
            features, reasons, _ = measure_tokens(data.tokens, sets, recipe.settings, run, condition)
            features = features.where(pd.Series(reasons == "", features.index), axis=0)
            if recipe.normalise:
                features = normalise_by(features, data.values[recipe.normalise])
            if condition:
                heard.append(Heard(condition.name, condition.kind, condition.snr, features))
            elif not np.allclose(features, data.values[features.columns]):
                raise ValueError(
                    "these features were changed after they were measured; for test_in, pass the tokens"
                )
        return heard

    def carry_out(self, data: Dataset, recipe: Recipe, run: Run) -> Listening:
        """Measure the tokens that are in use in each condition, and look up their answers."""
        heard = self._heard(data, recipe, run) if self.conditions else []
        notes = [
            f"In {each.name}, {counted(lost, 'token')} could not be measured, and count as guesses."
            for each in heard
            if (lost := int(each.features.isna().any(axis=1).sum()))
        ]
        if heard and (recipe.cues or not all(each.measure for each in recipe.sets.values())):
            notes.append("Cues and annotated durations are the same in every listening condition.")
        if not self.answers:
            return Listening(self.options, tuple(heard), notes=tuple(notes))
        classes = data.classes(self.label)
        counts, steps, targets = self.answers.by_class(data.tokens.index, classes), None, None
        if counts.any(axis=1).sum() < 3:
            raise ValueError(f"{data.name}: under three of the tokens in use have listeners' answers")
        notes += self.answers.notes
        if unanswered := int((~counts.any(axis=1)).sum()):
            notes.append(
                f"The agreement leaves out {counted(unanswered, 'token')} that no listener answered."
            )
        if other := counts[:, -1].sum() / counts.sum():
            notes.append(
                f"Of the listeners' answers, {other:.1%} are none of the classes. They count as errors."
            )
        if self.continuum:
            try:
                steps = numeric_column(data.tokens, self.continuum, data.name).rename(self.continuum)
            except ValueError:
                if self.options.continuum:
                    raise
        if self.options.train_on_responses:
            targets = np.array(classes, dtype=str)[drawn_answers(counts, COPIES, self.seed)]
        return Listening(self.options, tuple(heard), counts, steps, targets, tuple(notes))
