"""Refuse classes that were recorded through different microphones or filters.

A channel colours the pauses as it does the speech, and a class of speech does not. The labels only decide
whether to go on, so nothing of them reaches a model.
"""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from ..evaluation.groups import determines, group_codes, label_codes
from ..features.colouring import BANDS, PAUSE, SPEECH
from ..features.settings import FeatureSettings
from ..runtime.types import Floats

_IN_PAUSES, _IN_SPEECH, _APART = 6.0, 3.0, 0.8  # what shows two channels: dB, dB, and the pauses' AUC
_SHARED = 2.0  # dB within which a band is then the same in both
_LEVEL, _FEWEST = 0.001, 4  # no class with fewer speakers or files could reach that p
_TELLING = 0.4  # with pauses in fewer of a class's recordings, they may be its own weak sounds

Confound = tuple[str, str]
"""What differs, and what to do about it, if anything helps."""


class _Recordings(NamedTuple):
    """Those of one class: a row for each speaker, or else for each file."""

    mirrored: Floats
    pauses: Floats
    medians: Floats
    """Of the speech and of the pauses, in each band. They are blank if too few have a pause."""

    @classmethod
    def of(cls, units: pd.DataFrame) -> Self:
        paused = units[units[PAUSE[0]].notna()]
        medians = paused[SPEECH + PAUSE].median().to_numpy().reshape(2, -1)
        blank = 0 if len(paused) >= _TELLING * len(units) else np.nan
        return cls(units[["mirrored"]].to_numpy(), paused[PAUSE].to_numpy(), medians + blank)


def _separation(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """For each column, the AUC in its better direction, and Mann and Whitney's two-sided p."""
    m, n = len(first), len(second)
    ranks = pd.DataFrame(np.concatenate([first, second])).rank().to_numpy()
    total, spread = (ranks[:m] - (m + n + 1) / 2).sum(axis=0), ranks.var(axis=0) * m * n / (m + n - 1)
    return 0.5 + np.abs(total) / (m * n), 2 * special.ndtr(-np.abs(total) / np.sqrt(spread + 1e-9))


def _remedy(unlike: np.ndarray) -> str:
    """The options that keep only the bands around the middle that are not `unlike`."""
    lower, upper = BANDS[:-1][unlike], BANDS[1:][unlike]
    if ((upper > 500) & (lower < 2000)).any():
        return ""
    options = [f"--band-low {low.max()}"] if len(low := upper[upper <= 500]) else []
    options += [f"--band {high.min()}"] if len(high := lower[lower >= 2000]) else []
    return f"give {' '.join(options)} to hear only what they share"


def _upsampling(first: _Recordings, second: _Recordings) -> Confound | None:
    """Such a file has lost treble all through its band, so that no narrower band makes it like the others."""
    mirrored = first.mirrored, second.mirrored
    if not any(each.any() for each in mirrored) or _separation(*mirrored)[1] >= _LEVEL:
        return None
    return "in how many were upsampled without a filter, which colours them", "use their original files"


def _channels(first: _Recordings, second: _Recordings, heard: np.ndarray) -> Confound | None:
    speech, pause = first.medians - second.medians
    speech, pause = speech * np.sign(pause), np.abs(pause)
    # Some of the speech gets into its pauses, but far less than half of a difference in dB.
    if not (plain := (pause > np.maximum(_IN_PAUSES, speech / 2)) & (speech > _IN_SPEECH)).any():
        return None
    auc, p = _separation(first.pauses, second.pauses)
    unlike, sure = heard & (np.minimum(speech, pause) > _SHARED), p < _LEVEL
    if not ((plain & sure & (auc > _APART)).any() and (unlike & sure).any()):
        return None
    band = np.argmax(np.where(unlike, pause, 0))
    size = f"by {pause[band]:.0f} dB from {BANDS[band]} to {BANDS[band + 1]} Hz"
    return f"even in their pauses, {size}, as microphones or filters do", _remedy(unlike)


def find_confound(
    survey: pd.DataFrame, labels: pd.Series, groups: list[pd.Series], settings: FeatureSettings
) -> Confound | None:
    """How two classes' recordings differ within the band that is heard, if they do.

    The unit of evidence is the first of the `groups` that the label belongs to: speaker, or recording.
    """
    y, codes = label_codes(labels), map(group_codes, groups)
    if (unit := next((each for each in codes if determines(each, y)), None)) is None:
        return None
    units = survey.loc[labels.index].groupby([labels, unit]).median().dropna(subset="rate")
    heard = (BANDS[:-1] >= (settings.band_low or 0)) & (BANDS[1:] <= (settings.band or np.inf))
    classes = [(name, _Recordings.of(own)) for name, own in units.groupby(level=0) if len(own) >= _FEWEST]
    for (one, first), (other, second) in combinations(classes, 2):
        if found := _upsampling(first, second) or _channels(first, second, heard):
            return f"the recordings of {one!r} and {other!r} differ {found[0]}", found[1]
    return None
