"""`stops`: the closure and the voice onset time of the stop that a token is, or ends in."""

import numpy as np

from ...auditory.sound import RATE
from ...corpora.stops.detector import find_stop
from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..passage import Passage


def stops(passage: Passage, spans: Floats) -> Floats:
    """Milliseconds, (tokens, 2). A token that is a whole recording is taken to be one stop and its vowel."""
    values = np.full((len(spans), 2), np.nan)
    recording, whole = passage.recording, passage.is_whole(spans)
    for row, (start, end) in enumerate(spans + passage.first / RATE):
        if stop := find_stop(recording, start, end, alone=whole[row]):
            values[row] = stop.burst - stop.start, stop.vot
    return (1000 * values).round(1)


SET = FeatureSet(
    "stops",
    "the closure duration and voice onset time of the token's last stop",
    lambda settings: ["closure_ms", "vot_ms"],
    stops,
    version=1,
)
