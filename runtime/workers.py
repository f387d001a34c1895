"""Run independent tasks on threads, on processes or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Task = TypeVar("Task")
Result = TypeVar("Result")

_ATTEMPTS = 3  # pools to try, if workers keep being killed


def count_workers(jobs: int | None) -> int:
    """`jobs`, or else the cores that this process may use."""
    if jobs is None:
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if jobs < 1:
        raise ValueError(f"jobs must be 1 or more, not {jobs}")
    return jobs


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _local(workers: int, processes: bool) -> Iterator[tuple[futures.Executor, int]]:
    if not processes or multiprocessing.current_process().daemon:
        pool = futures.ThreadPoolExecutor(workers)
    elif sys.platform == "linux":  # a fork starts at once, with the compiled kernels already loaded
        pool = futures.ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _follow_parent)
    else:
        from joblib.externals.loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(workers, initializer=_follow_parent)
    try:
        yield pool, workers
    finally:
        pool.shutdown(wait=True)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[futures.Executor, int]]:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise ValueError('--scheduler needs Dask: pip install ".[cluster]"') from error
    try:
        client: Any = Client(address, timeout=10, set_as_default=False)
    except OSError as error:
        raise ValueError(f"{address}: no Dask scheduler answers at this address") from error
    with client:
        pool = client.get_executor(pure=False)
        try:
            yield pool, max(sum(client.nthreads().values()), 256)  # workers may join later
        finally:
            pool.shutdown(wait=False)


def _on_one_thread(function: Callable[[Task], Result], task: Task) -> Result:
    """A cluster's workers inherit no limit, and BLAS rounds differently on several threads."""
    threadpool_limits(1)  # not undone, since the worker's other tasks may be running
    return function(task)


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    processes: bool = False,
) -> Iterator[tuple[int, Result]]:
    """Yield (index, `function(task)`) for each task, in the order in which they finish.

    Parameters
    ----------
    jobs : int, optional
        Local workers; by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, to run there instead.
    processes : bool
        Use processes, for work that holds the interpreter's lock. The first task then runs here, so
        that kernels are compiled once and not by every worker. Tasks of a killed worker run again.
    """
    left, workers = dict(enumerate(tasks)), count_workers(jobs)
    with threadpool_limits(1):  # sums come out the same for any number of workers
        while left and ((processes and 0 in left) or (not scheduler and min(workers, len(left)) == 1)):
            index = next(iter(left))
            yield index, function(left.pop(index))
        sent = partial(_on_one_thread, function) if scheduler else function
        for _ in range(_ATTEMPTS):
            if not left:
                return
            try:
                with (
                    _cluster(scheduler)
                    if scheduler
                    else _local(min(workers, len(left)), processes) as started
                ):
                    yield from _drain(*started, sent, left)
            except futures.BrokenExecutor:
                continue
        if left:
            raise ValueError("workers keep being killed, perhaps for lack of memory; try fewer --jobs")


def _drain(
    pool: futures.Executor, workers: int, function: Callable[[Task], Result], left: dict[int, Task]
) -> Iterator[tuple[int, Result]]:
    """Run the tasks in `left`, removing each as it finishes. Few wait in the pool, so it stops promptly."""
    waiting, running = iter(list(left)), {}
    try:
        while left:
            for index in islice(waiting, 2 * workers - len(running)):
                running[pool.submit(function, left[index])] = index
            done = futures.wait(running, return_when=futures.FIRST_COMPLETED).done
            for future in sorted(done, key=lambda future: future.exception() is not None):
                index = running.pop(future)
                yield index, future.result()
                del left[index]
    finally:
        for future in running:
            future.cancel()
