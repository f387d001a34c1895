"""The prefix study's vectors: energy frames, prominence scores and the smooth sketch."""

import numpy as np

from ..auditory.cochlea import TICK_RATE
from ..auditory.scale_space import smooth_at
from ..auditory.sketch import Prominence
from ..auditory.sound import RATE
from ..runtime.compiled import summing_kernel
from ..runtime.types import Floats, Singles
from .frames import divide, numbered
from .passage import Passage
from .settings import FeatureSettings

LOUDNESS = 0.3  # Stevens's exponent from energy to loudness
SKETCH_WIDTHS = np.array([8.0, 16.0, 32.0, 64.0])  # in ticks, which are milliseconds


def energy_names(settings: FeatureSettings) -> list[str]:
    return numbered("", settings.n_frames)


@summing_kernel
def _mean_squares(x: Singles, edges: Floats) -> Floats:
    """Between each token's edges, to the nearest sample."""
    means = np.empty((len(edges), edges.shape[1] - 1))
    for token in range(len(edges)):
        for frame in range(edges.shape[1] - 1):
            first = round(edges[token, frame])
            part, total = x[first : max(round(edges[token, frame + 1]), first + 1)], 0.0
            for n in range(len(part)):
                total += np.float64(part[n]) ** 2
            means[token, frame] = total / max(len(part), 1)
    return means


def energy(passage: Passage, spans: Floats) -> Floats:
    """The mean square of equal frames at the presentation level, compressed."""
    edges = divide((spans * RATE).round(), passage.settings.n_frames)
    means = _mean_squares(passage.sound.read(passage.first, passage.last), edges)
    return (means * passage.gain**2) ** LOUDNESS


def prominence_names(settings: FeatureSettings) -> list[str]:
    count = settings.n_neighbours
    return [*numbered("before", count)[::-1], "peak", *numbered("after", count)]


def _aligned(events: Prominence, passage: Passage, spans: Floats) -> Floats:
    """Each token's event scores in order of time, with the greatest in the middle and zeros to fill."""
    side = passage.settings.n_neighbours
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


def prominence(passage: Passage, spans: Floats) -> Floats:
    return _aligned(passage.events, passage, spans)


def prominence_ncm(passage: Passage, spans: Floats) -> Floats:
    return _aligned(passage.events_ncm, passage, spans)


def sketch_names(settings: FeatureSettings) -> list[str]:
    return [name for width in SKETCH_WIDTHS for name in numbered(f"{width:g}ms_", settings.n_frames)]


def sample_sketch(passage: Passage, spans: Floats, frames: int, widths: Floats) -> Floats:
    """The rhythmogram at the middle of equal frames: (tokens, widths × frames)."""
    middles = divide(spans * TICK_RATE, 2 * frames)[:, 1::2]
    values = smooth_at(passage.response.summed, middles.ravel(), widths)
    return values.reshape(-1, len(spans), frames).swapaxes(0, 1).reshape(len(spans), -1)


def sketch(passage: Passage, spans: Floats) -> Floats:
    return sample_sketch(passage, spans, passage.settings.n_frames, SKETCH_WIDTHS)
