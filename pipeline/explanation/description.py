"""What the tokens are like, with no model: each cue's difference, and the regions that differ."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...evaluation.design import Design
from ...evaluation.effects import cue_effects
from ...evaluation.groups import label_codes
from ...features.catalogue import find_set
from ...features.settings import FeatureSettings
from ...runtime.options import Run
from ...runtime.types import Codes
from ..cues import SHARE, groupings, own_cues, speaker_codes, unit_of
from ..dataset import Dataset
from ..recipe import Recipe

if TYPE_CHECKING:
    from .hearing import Heard
    from .phones import Segments
    from .pictures import Pictures

MOST_HEARD = 5000
"""Of more tokens than this, a sample is measured."""

_SILENT = 0.2  # seconds of silence at the ends of whole files, beyond which they are trimmed
_THIRDS = "first", "middle", "last"


def sample(y: Codes, most: int, seed: int) -> np.ndarray:
    """Which tokens are in a sample of `most`, to which the classes contribute equally as far as they can."""
    order = np.random.default_rng(seed).permutation(len(y))
    turns = pd.Series(y[order]).groupby(y[order]).cumcount().to_numpy()
    return np.isin(np.arange(len(y)), order[np.argsort(turns, kind="stable")[:most]])


@dataclass(frozen=True)
class Audio:
    """What was measured in the recordings, for the tokens at `rows`."""

    rows: Codes
    settings: FeatureSettings
    heard: "Heard"
    segments: "Segments"
    cues: dict[tuple[str, str], np.ndarray]
    notes: tuple[str, ...]


def _has_audio(data: Dataset) -> bool:
    """A table of cues may name recordings that are elsewhere."""
    return "path" in data.tokens and any(
        Path(path).is_file() for path in data.tokens["path"].dropna().unique()
    )


def _measure(data: Dataset, design: Design, recipe: Recipe, run: Run) -> Audio:
    # A table of cues need not load the ear.
    from ...features.survey import survey_tokens
    from .hearing import hear
    from .phones import name_stops, shared_segments, stop_cues, token_phones, vowel_cues

    notes, everyone, run = [], data.tokens.index, replace(run, keep_going=True)
    if len(everyone) > MOST_HEARD:
        data = data.without(
            ~sample(label_codes(data.values[design.label]), MOST_HEARD, design.seed), "not sampled"
        )
        notes.append(f"The acoustic cues and the pictures are of a random {MOST_HEARD:,} of the tokens.")
    # Any set of the ear's will do to settle the band and the context that the tokens share.
    probe = replace(recipe, features=("energy",), sets={"energy": find_set("energy")}, normalise=None)
    bare = replace(data, values=data.values[[design.label]], parts={}, extraction=None, notes=())
    data, probe = bare.with_features(probe, run)
    tokens, settings, y = (
        data.tokens,
        probe.settings or FeatureSettings(),
        label_codes(data.values[design.label]),
    )
    if not settings.trim and survey_tokens(tokens, run)["silence"].median() > _SILENT:
        settings = replace(settings, trim=True, margin=None)
        notes.append(
            "The tokens are whole files with silent ends, so they are explained without that silence."
        )
    heard, phones = hear(tokens, settings, run), token_phones(tokens)
    segments = shared_segments(tokens, phones, y, heard.seconds, settings, run)
    cues = {("duration", "ms"): 1000 * heard.seconds}
    if len(segments.names) > 1:
        cues |= {
            (f"{segments.title(n)} duration", "ms"): 1000 * own for n, own in enumerate(segments.seconds.T)
        }
    cues["pitch", "semitones"] = heard.semitones[:, 0]
    for third, values in zip(_THIRDS, heard.semitones[:, 1:].T, strict=True):
        cues[f"pitch in the {third} third", "semitones"] = values
    cues["pitch rise", "semitones"] = heard.semitones[:, 3] - heard.semitones[:, 1]
    cues["voiced share", "%"] = 100 * heard.voiced
    cues |= vowel_cues(tokens, phones, y, heard, settings, run)
    if "vowel" in segments.names:
        cues.pop(("vowel duration", "ms"), None)
    asked = any(each.measure is find_set("stops").measure for each in recipe.sets.values())
    cues |= stop_cues(
        tokens, phones, asked or name_stops(data.classes(design.label)), y, heard, settings, run
    )
    return Audio(everyone.get_indexer(tokens.index), settings, heard, segments, cues, (*data.notes, *notes))


@dataclass(frozen=True)
class Description:
    """All the labelled tokens' measurements, and the tests on them. Another `y` changes only the tests."""

    tokens: pd.DataFrame
    y: Codes
    classes: list[str]
    groups: dict[str, Codes]
    speakers: Codes | None
    own: pd.DataFrame
    audio: Audio | None
    seed: int
    run: Run

    @classmethod
    def of(cls, data: Dataset, design: Design, recipe: Recipe, run: Run) -> "Description":
        return cls(
            data.tokens,
            label_codes(data.values[design.label]),
            data.classes(design.label),
            groupings(data, design),
            speaker_codes(data, design),
            own_cues(data, recipe),
            _measure(data, design, recipe, run) if _has_audio(data) else None,
            design.seed,
            run,
        )

    @cached_property
    def pictures(self) -> "Pictures | None":
        if self.audio is None:
            return None
        from .pictures import Pictures

        rows = self.audio.rows
        groups = {name: codes[rows] for name, codes in self.groups.items()}
        speakers = None if self.speakers is None else self.speakers[rows]
        calibrated = self.audio.settings.calibration is not None
        return Pictures(
            self.audio.heard,
            self.audio.segments,
            self.y[rows],
            self.classes,
            groups,
            speakers,
            calibrated,
            self.seed,
            self.run.progress,
        )

    @cached_property
    def measures(self) -> tuple[pd.DataFrame, dict[str, str]]:
        """Each token's cues, NaN where it has none, and their units."""
        table, units = self.own.reset_index(drop=True), {str(cue): unit_of(str(cue)) for cue in self.own}
        if self.audio and self.pictures:
            from .phones import applies

            for (cue, unit), values in (self.audio.cues | self.pictures.cues).items():
                # Pitch means something even if many of the tokens are unvoiced there.
                if applies(np.isfinite(values), self.y[self.audio.rows], share=1 / 3):
                    name = f"measured {cue}" if cue in units else cue
                    table[name], units[name] = pd.Series(values, self.audio.rows), unit
        return table, units

    @cached_property
    def cues(self) -> pd.DataFrame:
        share = SHARE if self.audio else 1.0
        return cue_effects(
            *self.measures, self.y, self.classes, self.groups, self.speakers, share, self.run.progress
        )
