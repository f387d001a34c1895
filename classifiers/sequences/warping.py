"""Dynamic time warping between many sequences of one length, with one pair in each lane of a vector."""

import numpy as np

from ...runtime.compiled import kernel, step
from ...runtime.lanes import LANES, Number, load, root, splat, store
from ...runtime.types import Singles

_FAR = 1e30


@step
def _advance(costs: Singles, j: int, left: Number, diagonal: Number, square: Number) -> tuple:
    """Sakoe and Chiba's symmetric step into cell j of a row. `costs` holds the row before, and then this."""
    cost, above = root(square), load(costs, j)
    total = min(min(above, diagonal + cost), left) + cost
    store(costs, j, total)
    return total, above


@step
def _warp(a: Singles, others: Singles, band: int, costs: Singles, squares: Singles) -> Number:
    """The cost of the best path from `a`, (frames, tracks), to each of `others`, (frames, tracks, lanes)."""
    frames, tracks = a.shape
    for j in range(frames):
        store(costs, j, splat(_FAR))
    for i in range(frames):
        first, last = max(i - band, 0), min(i + band + 1, frames)
        for j in range(first, last, 3):  # three cells at a time keep the processor's adders busy
            p = q = r = splat(0.0)
            at = j * tracks
            for k in range(tracks):
                value = a[np.uint64(i), np.uint64(k)]
                x = load(others, at + k) - value
                y = load(others, at + tracks + k) - value
                z = load(others, at + 2 * tracks + k) - value
                p, q, r = p + x * x, q + y * y, r + z * z
            store(squares, j, p)
            store(squares, j + 1, q)
            store(squares, j + 2, r)
        left = splat(_FAR)
        diagonal = load(costs, first - 1) if first else splat(_FAR if i else 0.0)
        for j in range(first, last):
            left, diagonal = _advance(costs, j, left, diagonal, load(squares, j))
    return load(costs, frames - 1)


@kernel
def _warp_all(A: Singles, blocks: Singles, band: int, triangle: bool, out: Singles) -> None:
    """Each block of sequences stays in the first cache while all of A passes it."""
    frames = A.shape[1]
    costs, squares = np.empty((2, (frames + 2) * LANES), np.float32)
    for block in range(len(blocks)):
        for row in range(block * LANES if triangle else 0, len(A)):
            total = _warp(A[row], blocks[block], band, costs, squares)
            store(out, row * len(blocks) + block, total * (0.5 / frames))
    for row in range(len(A) if triangle else 0):
        for column in range(row):
            out[column, row] = out[row, column]


def _pack(sequences: np.ndarray) -> Singles:
    """Sequences (rows, frames, tracks) as blocks (blocks, frames + 2, tracks, lanes), filled with 0."""
    rows, frames, tracks = sequences.shape
    padded = np.zeros((-(-rows // LANES) * LANES, frames + 2, tracks), np.float32)
    padded[:rows, :frames] = sequences
    return padded.reshape(-1, LANES, frames + 2, tracks).transpose(0, 2, 3, 1).copy()


def warped_distances(A: np.ndarray, B: np.ndarray, band: int) -> Singles:
    """The dynamic time warping distance from each of some sequences to each of some others.

    It is the mean Euclidean distance between frames along the best path, with symmetric steps.

    Parameters
    ----------
    A, B : array of shape (sequences, frames, tracks)
        With the same frames and tracks.
    band : int
        The most frames by which the path may leave the diagonal.

    Returns
    -------
    ndarray of shape (len(A), len(B))

    Examples
    --------
    >>> early, late = np.array([[0, 1, 0, 0], [0, 0, 1, 0]]).reshape(2, 1, 4, 1)
    >>> warped_distances(early, late, 0).item(), warped_distances(early, late, 1).item()
    (0.5, 0.0)
    """
    if A.ndim != 3 or A.shape[1:] != B.shape[1:] or not A.shape[1] or band < 0:
        raise ValueError(
            f"warping needs two arrays of (sequences, frames, tracks) that differ only in their sequences, "
            f"and a band of 0 or more, not {A.shape}, {B.shape} and {band}"
        )
    A32 = np.ascontiguousarray(A, np.float32)
    blocks = _pack(B)
    out = np.empty((len(A), len(blocks) * LANES), np.float32)
    _warp_all(A32, blocks, min(band, A.shape[1]), A is B, out)
    return out[:, : len(B)]
