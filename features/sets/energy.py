"""`energy`: the prefix study's frames of energy."""

import numpy as np

from ...auditory.response import LOUDNESS
from ...auditory.sound import RATE
from ...runtime.compiled import summing_kernel
from ...runtime.types import Floats, Singles
from ..catalogue import FeatureSet
from ..frames import divide, numbered
from ..passage import Passage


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


SET = FeatureSet(
    "energy",
    "the energy of equal frames, to the power 0.3",
    lambda settings: numbered("", settings.n_frames),
    energy,
    version=1,
)
