"""Time a job beside its peers."""

import gc
import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

Job = Callable[[], object]


@dataclass(frozen=True)
class Row:
    """One line of results. Costs are seconds unless `note` says otherwise; less is better."""

    task: str
    input: str
    cost: float
    peers: Mapping[str, float] = field(default_factory=dict)
    peak_mb: float | None = None
    note: str = ""


def peer(name: str) -> Any:
    """Import a peer, or say how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ValueError(f'{name} is missing: install the peers with pip install ".[bench]"') from error


def cpu_seconds(job: Job, budget: float = 0.5) -> float:
    """The least CPU time of `job` over the runs that fit in `budget` seconds.

    The first run, which may load or compile code, counts only if it takes over ten times the budget.
    """
    times: list[float] = []
    gc.collect()
    while not times or (times[0] < 10 * budget and (len(times) < 3 or sum(times[1:]) < budget)):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def peak_mb(job: Job) -> float:
    """The most memory that `job` holds at once in Python, NumPy and Numba allocations."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def measure(task: str, input: str, job: Job, peers: Mapping[str, Job], note: str = "") -> Row:
    """Time `job` and each peer in CPU seconds."""
    job()  # compile
    costs = {name: cpu_seconds(other) for name, other in peers.items()}
    return Row(task, input, cpu_seconds(job), costs, peak_mb(job), note)
