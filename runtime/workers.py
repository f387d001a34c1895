"""Run independent tasks on threads, on processes or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from .options import Run

Task = TypeVar("Task")
Result = TypeVar("Result")
Submit = Callable[..., futures.Future]

FORKS = sys.platform == "linux"
"""A fork starts at once, with the compiled kernels already loaded. Elsewhere it is unsafe or impossible."""
_ATTEMPTS = 3  # pools to try, if workers keep being killed


def count_workers(jobs: int | None) -> int:
    """`jobs`, or else the cores that this process may use."""
    return jobs or (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """The threaded libraries. Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


_inherited: Callable[..., object]  # in a forked worker, the function that it runs


def _inherit(function: Callable[..., object], parent: int) -> None:
    """A fork inherits its function, so a user's own ear or set need not be one that can be pickled."""
    global _inherited
    _inherited = function
    _follow_parent(parent)


def _call_inherited(task: object) -> object:
    return _inherited(task)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""

    def wait() -> None:
        if sys.platform == "win32" and (process := multiprocessing.parent_process()):
            process.join()
        else:  # an orphan gets another parent; loky gives its workers nothing else to wait on here
            while os.getppid() == parent:
                time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _local(function: Callable[..., object], workers: int, processes: bool) -> Iterator[tuple[Submit, int]]:
    if not processes or multiprocessing.current_process().daemon:
        pool = futures.ThreadPoolExecutor(workers)
    elif FORKS:
        pool = futures.ProcessPoolExecutor(
            workers, multiprocessing.get_context("fork"), _inherit, (function, os.getpid())
        )
        function = _call_inherited
    else:
        from joblib.externals.loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(workers, initializer=_follow_parent, initargs=(os.getpid(),))
        function = partial(_on_one_thread, function)
    try:
        yield partial(pool.submit, function), workers
    finally:
        pool.shutdown(wait=True)


def _is_no_cancellation(record: Any) -> bool:
    import asyncio

    return not (
        record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError | futures.CancelledError)
    )


@contextmanager
def _cluster(function: Callable[..., object], address: str) -> Iterator[tuple[Submit, int]]:
    import asyncio
    import logging

    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError
    except ModuleNotFoundError as error:
        raise ValueError('--scheduler needs Dask: pip install ".[cluster]"') from error
    try:
        client: Any = Client(address, timeout=10, set_as_default=False)
    except OSError as error:
        raise ValueError(f"{address}: no Dask scheduler answers at this address") from error
    # A client whose scheduler has gone may log a traceback as it closes, even after this block has ended.
    logging.getLogger("distributed.client").addFilter(_is_no_cancellation)
    with client:
        pool = client.get_executor(pure=False)
        workers = max(sum(client.nthreads().values()), 256)  # more may join later
        try:
            yield partial(pool.submit, _on_one_thread, function), workers
        except KilledWorker as error:
            raise ValueError(
                f"{address}: its workers keep dying, perhaps for lack of memory; see their logs"
            ) from error
        except (futures.CancelledError, asyncio.CancelledError, ClosedClientError, CommClosedError) as error:
            raise ValueError(f"{address}: the Dask scheduler has gone; start it, and run again") from error
        finally:
            pool.shutdown(wait=False)


def _on_one_thread(function: Callable[[Task], Result], task: Task) -> Result:
    """Workers that are not forks inherit no limit, and BLAS rounds differently on several threads."""
    _libraries(len(sys.modules)).limit(limits=1)  # not undone, since the worker's other tasks may be running
    return function(task)


def run_tasks(
    function: Callable[[Task], Result], tasks: Iterable[Task], run: Run, *, processes: bool = False
) -> Iterator[tuple[int, Result]]:
    """Yield (index, `function(task)`) for each task, in the order in which they finish.

    They run on threads, or on the cluster of `run.scheduler`. `processes` are for work that holds the
    interpreter's lock. The first task then runs here, so that kernels are compiled once and not by every
    worker, and the tasks of a killed worker run again.
    """
    left, workers = dict(enumerate(tasks)), count_workers(run.jobs)
    with _libraries(len(sys.modules)).limit(limits=1):  # sums come out the same for any number of workers
        while left and ((processes and 0 in left) or (not run.scheduler and min(workers, len(left)) == 1)):
            index = next(iter(left))
            yield index, function(left.pop(index))
        for _ in range(_ATTEMPTS):
            if not left:
                return
            local = partial(_local, function, min(workers, len(left)), processes)
            try:
                with _cluster(function, run.scheduler) if run.scheduler else local() as (submit, size):
                    yield from _drain(submit, size, left)
            except futures.BrokenExecutor:
                continue
        if left:
            raise ValueError("workers keep being killed, perhaps for lack of memory; try fewer --jobs")


def map_tasks(
    function: Callable[[Task], Result], tasks: Sequence[Task], run: Run, stage: str
) -> list[Result]:
    """The results of `run_tasks` in the order of the tasks, with progress shown as `stage`."""
    done: dict[int, Result] = {}
    run.progress(stage, 0, len(tasks))
    for index, result in run_tasks(function, tasks, run):
        done[index] = result
        run.progress(stage, len(done), len(tasks))
    return [done[index] for index in range(len(tasks))]


def _drain(submit: Submit, workers: int, left: dict[int, Task]) -> Iterator[tuple[int, Any]]:
    """Run the tasks in `left`, removing each as it finishes. Few wait in the pool, so it stops promptly."""
    waiting, running = iter(list(left)), {}
    try:
        while left:
            for index in islice(waiting, 2 * workers - len(running)):
                running[submit(left[index])] = index
            done = futures.wait(running, return_when=futures.FIRST_COMPLETED).done
            for future in sorted(done, key=lambda future: future.exception() is not None):
                index = running.pop(future)
                yield index, future.result()
                del left[index]
    finally:
        for future in running:
            future.cancel()
