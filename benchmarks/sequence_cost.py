"""What `sequence` and its kernel cost: `python -m cochlearn.benchmarks.sequence_cost DATA/speech`."""

import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ..classifiers import WarpingRVM, warped_distances
from ..features.sets.sequence import LAYOUT, vary
from ..pipeline import extract_features
from .speed.timing import peer


def _seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main(speech: Path) -> None:
    """Print the figures of docs/sequence.md."""
    random = np.random.RandomState(0)
    A, matrix = random.normal(size=(400, 16, 18)), peer("dtaidistance.dtw_ndim").distance_matrix_fast
    ours = _seconds(lambda: warped_distances(A, A, 5))
    theirs = _seconds(lambda: matrix(A, window=6, parallel=False, inner_dist="euclidean"))
    print(f"Warping: {400 * 399 / 2e6 / ours:.1f} million pairs a second, {theirs / ours:.0f} × dtaidistance")
    for table in (speech / "stress.csv", speech / "digits.csv"):
        new, old = (
            _seconds(partial(extract_features, table, name, jobs=1, cache=False))
            for name in ("sequence", "auditory")
        )
        print(f"Extraction of {table.name}: {new:.2f} s, {new / old:.2f} times auditory")
    found = extract_features(speech / "stress.csv", "sequence", jobs=1)
    X, labels, speakers = found.features.to_numpy(), found.tokens["label"], found.tokens["speaker"]
    for size in (5_000, 50_000):  # synthetic: noisy copies of the real tokens
        rows = np.arange(size) % len(X)
        many = np.vstack([vary(X, random) for _ in range(0, size, len(X))])[:size]
        took = _seconds(partial(WarpingRVM(LAYOUT).fit, many, labels.iloc[rows], speakers.iloc[rows]), 1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"The RVM on {size:,} tokens: {took:.1f} s, and {peak:.1f} GB at the peak")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
