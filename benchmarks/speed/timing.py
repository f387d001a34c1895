"""Time a job beside its peers."""

import gc
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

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

    There are at least two, since the first may load or compile code.
    """
    times: list[float] = []
    gc.collect()
    while len(times) < 2 or sum(times[1:]) < budget:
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


class Usage(NamedTuple):
    """What a whole process took, its workers included."""

    wall: float
    cpu: float
    peak_mb: float  # resident, in the largest single process
    stdout: str


# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call([sys.executable, *sys.argv[1:]])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(code)
"""


def process(*arguments: object, runs: int = 1) -> Usage:
    """Run Python with these arguments, and return the quickest of `runs`."""
    usages = []
    for _ in range(runs):
        done = subprocess.run(
            [sys.executable, "-c", _LAUNCHER, *map(str, arguments)], capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        stdout, _, last = done.stdout.rstrip().rpartition("\n")
        wall, cpu, peak = map(float, last.split())
        usages.append(Usage(wall, cpu, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), stdout))
    return min(usages)


def command(*arguments: object, runs: int = 1) -> Usage:
    """Run `cochlearn` with these arguments."""
    return process("-m", "cochlearn.cli", *arguments, runs=runs)
