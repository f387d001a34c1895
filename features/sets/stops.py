"""`stops`: the closure and the voice onset time of the stop that a token is, or ends in."""

import numpy as np
import pandas as pd

from ...auditory.sound import RATE
from ...corpora.stops.detector import NO_BURST, NO_VOICING, Stop, find_stop
from ...corpora.stops.split import last_stops
from ...runtime.types import Floats
from ..landmarks import LandmarkSet, Located
from ..passage import Passage


def _milliseconds(stop: Stop) -> Floats:
    return (1000 * np.array([stop.burst - stop.start, stop.vot])).round(1)


def stops(passage: Passage, spans: Floats) -> Floats:
    """Milliseconds, (tokens, 2). A token that is a whole recording is taken to be one stop and its vowel."""
    values, whole = np.full((len(spans), 2), np.nan), passage.is_whole(spans)
    for row, (start, end) in enumerate(spans + passage.first / RATE):
        if stop := find_stop(passage.recording, start, end, alone=whole[row]):
            values[row] = _milliseconds(stop)
    return values


def locate(tokens: pd.DataFrame) -> Located:
    """A stop that is marked, as on the tier that `segment` wrote, is not measured again."""
    located = Located({}, {}, {})
    for row, found in enumerate(last_stops(tokens)):
        if isinstance(found, str):
            located.faults[row] = found
        elif not isinstance(found, Stop):
            located.spans[row] = found
        elif np.isnan(found.vot):
            located.faults[row] = NO_VOICING
        else:
            located.values[row] = _milliseconds(found)
    return located


SET = LandmarkSet(
    "stops",
    "the closure duration and voice onset time of the token's last stop",
    lambda settings: ["closure_ms", "vot_ms"],
    stops,
    version=1,
    locate=locate,
    lacks=lambda values: NO_BURST if np.isnan(values[0]) else NO_VOICING,
)
