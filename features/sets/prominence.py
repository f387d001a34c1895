"""`prominence`: the prefix study's scores of the events in the primal sketch."""

import numpy as np

from ...auditory.ears import meddis
from ...auditory.sound import RATE
from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..frames import numbered
from ..passage import Passage
from ..settings import FeatureSettings


def prominence_names(settings: FeatureSettings) -> list[str]:
    count = settings.n_neighbours
    return [*numbered("before", count)[::-1], "peak", *numbered("after", count)]


def prominence(passage: Passage, spans: Floats) -> Floats:
    """Each token's event scores in order of time, with the greatest in the middle and zeros to fill."""
    events, side = passage.events, passage.settings.n_neighbours
    centres = events.centres.clip(
        1e-3 - passage.first / RATE, passage.sound.duration - passage.first / RATE - 1e-3
    )
    rows = np.zeros((len(spans), 2 * side + 1))
    for row, (start, end) in zip(rows, spans.tolist(), strict=True):
        scores = events.scores[(start <= centres) & (centres < end)]
        if len(scores):
            peak = scores.argmax()
            kept = scores[max(peak - side, 0) : peak + side + 1]
            row[max(side - peak, 0) :][: len(kept)] = kept
    return rows


SET = FeatureSet(
    "prominence",
    "the prominence scores of the auditory primal sketch, aligned on the greatest event",
    prominence_names,
    prominence,
    version=1,
    ear=meddis.EAR,
)
