"""From a track of any length to a fixed number of frames."""

import numpy as np
from numba import njit

from ..auditory.kernels import Floats, Singles


@njit(cache=True, nogil=True, error_model="numpy")
def part_means(track: Singles, edges: Floats) -> Floats:
    """The mean of a track (frames, values) between each token's edges (tokens, parts + 1).

    Edges are in frames, and a frame that lies partly inside counts for that part. Outside the track,
    its first or last frame goes on. The result has the axes token, part and value.
    """
    means = np.zeros((len(edges), edges.shape[1] - 1, track.shape[1]))
    for token in range(len(edges)):
        for part in range(edges.shape[1] - 1):
            start, end = edges[token, part], max(edges[token, part + 1], edges[token, part] + 1e-6)
            for frame in range(int(np.floor(start)), int(np.ceil(end))):
                share = (min(frame + 1, end) - max(frame, start)) / (end - start)
                row = min(max(frame, 0), len(track) - 1)
                for value in range(track.shape[1]):
                    means[token, part, value] += share * track[row, value]
    return means


def divide(spans: Floats, parts: int) -> Floats:
    """The edges of equal parts of each span: (tokens, parts + 1)."""
    return spans[:, :1] + (spans[:, 1:] - spans[:, :1]) * (np.arange(parts + 1) / parts)


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{n}" for n in range(1, count + 1)]
