"""`sketch`: the smooth primal sketch at a fixed number of frames."""

import numpy as np

from ...auditory.ears import meddis
from ...auditory.response import TICK_RATE
from ...auditory.scale_space import smooth_at
from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..frames import divide, numbered
from ..passage import Passage
from ..settings import FeatureSettings

SKETCH_WIDTHS = np.array([8.0, 16.0, 32.0, 64.0])  # in ticks, which are milliseconds


def sketch_names(settings: FeatureSettings) -> list[str]:
    return [name for width in SKETCH_WIDTHS for name in numbered(f"{width:g}ms_", settings.n_frames)]


def sample_sketch(passage: Passage, spans: Floats, frames: int, widths: Floats) -> Floats:
    """The rhythmogram at the middle of equal frames: (tokens, widths × frames)."""
    middles = divide(spans * TICK_RATE, 2 * frames)[:, 1::2]
    values = smooth_at(passage.response.summed, middles.ravel(), widths)
    return values.reshape(-1, len(spans), frames).swapaxes(0, 1).reshape(len(spans), -1)


def sketch(passage: Passage, spans: Floats) -> Floats:
    return sample_sketch(passage, spans, passage.settings.n_frames, SKETCH_WIDTHS)


SET = FeatureSet(
    "sketch",
    "the rhythmogram at four widths in equal frames",
    sketch_names,
    sketch,
    version=1,
    ear=meddis.EAR,
)
