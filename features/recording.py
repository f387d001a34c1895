"""Measure the tokens of one recording, with every set, in one analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..auditory.level import survey
from ..auditory.sound import Clip, Readable, Sound
from ..corpora import sample_span
from ..runtime.types import Floats
from .catalogue import FeatureSet
from .landmarks import LandmarkSet
from .passage import passages
from .settings import FeatureSettings

SHORTEST = 0.002  # seconds


@dataclass
class Measured:
    """One set's values for some tokens, and why some of those have none."""

    values: Floats
    faults: dict[int, str] = field(default_factory=dict)  # by position among the tokens


def _lack(declared: FeatureSet, values: Floats) -> str:
    return (
        declared.lacks(values)
        if isinstance(declared, LandmarkSet)
        else f"{declared.name} has no value for it"
    )


class Measurer:
    """Some feature sets under one group of settings."""

    def __init__(self, sets: Sequence[FeatureSet], settings: FeatureSettings) -> None:
        self.sets, self.settings = {each.name: each for each in sets}, settings
        self.widths = {each.name: len(each.names(settings)) for each in sets}

    def __call__(
        self, recording: Readable, times: Sequence[tuple[float, float]], names: Sequence[str]
    ) -> dict[str, Measured]:
        """Measure tokens of an open recording or a `Clip`, with the sets that are named."""
        spans, faults = {}, {}
        for index, (start, end) in enumerate(times):
            try:
                first, last = sample_span(start, end, recording.fs, recording.frames)
                if last - first < SHORTEST * recording.fs:
                    raise ValueError(f"the token is shorter than {SHORTEST * 1000:g} ms")
                spans[index] = first, last
            except ValueError as error:
                faults[index] = str(error)
        found = {name: Measured(np.zeros((len(times), self.widths[name])), dict(faults)) for name in names}
        if self.settings.isolated:
            for index, (first, last) in spans.items():
                self._analyse(
                    Clip(recording.read(first, last), recording.fs), {index: (0, last - first)}, found
                )
        elif spans:
            self._analyse(recording, spans, found)
        return found

    def _analyse(
        self, source: Readable, spans: dict[int, tuple[int, int]], found: dict[str, Measured]
    ) -> None:
        sets, indices = [self.sets[name] for name in found], list(spans)
        with_bands = {each.ear: False for each in sets} | {
            each.ear: True for each in sets if each.needs_bands
        }
        for passage, members, local in passages(
            source, np.array([*spans.values()]) / source.fs, self.settings
        ):
            rows = [indices[member] for member in members]
            heard = {ear: passage.through(ear, bands) for ear, bands in with_bands.items()}
            for each in sets:
                assert each.measure
                found[each.name].values[rows] = values = each.measure(heard[each.ear], local)
                if not np.isfinite(values).all():
                    for row in np.compress(~np.isfinite(values).all(axis=1), rows).tolist():
                        found[each.name].faults[row] = _lack(each, found[each.name].values[row])

    def warm_up(self) -> None:
        """Load the kernels for whole clips and for tokens in context."""
        n = np.arange(3200)
        vowel = (n % 100 / 50 - 1) * np.hanning(len(n))
        humming = np.r_[0.03 * np.sin(n / 30), vowel].astype(np.float32)  # and the one that looks for hum
        self(Clip(humming, 16000), [(0, 0.4), (0.2, 0.3)], list(self.sets))
        survey(Sound.of(np.r_[4 * np.sin(n / 2), 0 * n, vowel], 16000))  # and those that tell a beep
