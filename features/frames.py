"""From a track of any length to a fixed number of frames."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.compiled import kernel
from ..runtime.types import Floats, Singles


def part_means(track: Singles, edges: Floats) -> Floats:
    """The mean of a track (frames, values) between each token's edges (tokens, parts + 1).

    Edges are in frames, and a frame that lies partly inside counts for that part. Outside the track,
    its first or last frame goes on. The result has the axes token, part and value.
    """
    means = np.zeros((len(edges), edges.shape[1] - 1, track.shape[1]))
    _add_means(np.ascontiguousarray(track), np.ascontiguousarray(edges), means)  # one layout, compiled once
    return means


@kernel
def _add_means(track: Singles, edges: Floats, means: Floats) -> None:
    for token in range(len(edges)):
        for part in range(edges.shape[1] - 1):
            start, end = edges[token, part], max(edges[token, part + 1], edges[token, part] + 1e-6)
            for frame in range(int(np.floor(start)), int(np.ceil(end))):
                share = (min(frame + 1, end) - max(frame, start)) / (end - start)
                row = min(max(frame, 0), len(track) - 1)
                for value in range(track.shape[1]):
                    means[token, part, value] += share * track[row, value]


@kernel
def time_to_reach(track: NDArray[Any], spans: Floats, shares: Floats) -> Floats:
    """The frames from each span's start until a positive track has run up each share of its sum there."""
    times = np.empty((len(spans), len(shares)))
    for token in range(len(spans)):
        start, end, total = spans[token, 0], spans[token, 1], 0.0
        frames = range(int(start), min(int(end) + 1, len(track)))
        for n in frames:
            total += (min(n + 1, end) - max(n, start)) * track[n]
        for k in range(len(shares)):
            left, times[token, k] = shares[k] * total, 0.0
            for n in frames:
                step = min(min(n + 1, end) - max(n, start), max(left, 0.0) / track[n])
                times[token, k] += step
                left -= step * track[n]
    return times


def divide(spans: Floats, parts: int) -> Floats:
    """The edges of equal parts of each span: (tokens, parts + 1)."""
    return spans[:, :1] + (spans[:, 1:] - spans[:, :1]) * (np.arange(parts + 1) / parts)


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{n}" for n in range(1, count + 1)]
