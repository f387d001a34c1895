"""The one loop over a corpus's recordings: open each, in batches on all cores, and account for faults."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf, nan
from typing import Generic, NamedTuple, TypeVar

import pandas as pd

from ..runtime.options import Run
from ..runtime.types import Singles
from ..runtime.wording import cause
from ..runtime.workers import count_workers, run_tasks
from .formats.audio import AudioError, FatalAudioError, Recording, open_audio, sample_span

Task = TypeVar("Task")
Value = TypeVar("Value")

_OPENING = 30_000  # opening a recording takes as long as analysing this many bytes
_REMEDY = "--keep-going skips its tokens"


class Request(NamedTuple):
    """One channel of a file, and its tokens."""

    path: str
    channel: int | None
    rows: list[int]  # positions in the token table
    times: list[tuple[float, float]]  # NaN for an edge of the file


@dataclass
class Visit(Generic[Value]):
    """What came of one recording: a `value`, or else the `fault` of all its tokens."""

    request: Request
    value: Value | None = None
    fault: str = ""
    fatal: bool = False
    warnings: list[str] = field(default_factory=list)


def text_column(tokens: pd.DataFrame, name: str) -> list[str]:
    """A column that may be missing, or have gaps, which are then blank."""
    return tokens[name].fillna("").tolist() if name in tokens else [""] * len(tokens)


def token_times(tokens: pd.DataFrame) -> list[tuple[float, float]]:
    """Each token's start and end, NaN for an edge of the file."""
    edges = (tokens[name].tolist() if name in tokens else [nan] * len(tokens) for name in ("start", "end"))
    return list(zip(*edges, strict=True))


def requests(tokens: pd.DataFrame) -> list[Request]:
    """Group a token table by recording and channel."""
    if "path" not in tokens:
        raise ValueError("the table has no path column, so there is no audio to measure")
    channels = tokens["channel"].fillna(0).tolist() if "channel" in tokens else [0] * len(tokens)
    found: dict[tuple[str, int], Request] = {}
    for row, (path, channel, span) in enumerate(
        zip(tokens["path"].tolist(), channels, token_times(tokens), strict=True)
    ):
        request = found.setdefault((path, channel), Request(path, channel or None, [], []))
        request.rows.append(row)
        request.times.append(span)
    return list(found.values())


def file_statuses(wanted: Sequence[Request], run: Run) -> dict[str, os.stat_result]:
    """The status of each recording. A missing one stops the run before any work is done."""
    statuses = {}
    for request in wanted:
        try:
            statuses[request.path] = os.stat(request.path)
        except OSError as error:
            if not run.keep_going:
                raise ValueError(f"{request.path}: {error.strerror}; {_REMEDY}") from None
    return statuses


def _visit_batch(
    work: Callable[[Recording, Request, Task], Value],
    warm_up: Callable[[], object] | None,
    batch: list[tuple[Request, Task]],
) -> list[Visit[Value]]:
    if warm_up and not batch:
        warm_up()
    visits: list[Visit[Value]] = []
    for request, task in batch:
        try:
            with open_audio(request.path, request.channel) as recording:
                recording.require_live_channel()
                visits.append(Visit(request, work(recording, request, task), warnings=recording.warnings))
        except AudioError as error:
            visits.append(
                Visit(request, None, cause(error, request.path), isinstance(error, FatalAudioError))
            )
        except ValueError as error:
            raise ValueError(f"{request.path}: {error}") from error
    return visits


def _batches(jobs: Sequence[Task], sizes: list[int], workers: int) -> Iterator[list[Task]]:
    """Batches small enough to share out evenly and to lose little, and large enough to be worth sending."""
    most, size, batch = min(max(sum(sizes) / (8 * workers), 4e6), 48e6), 0, []
    for job, own in zip(jobs, sizes, strict=True):
        batch.append(job)
        if (size := size + own) >= most:
            yield batch
            size, batch = 0, []
    if batch:
        yield batch


def visit_recordings(
    work: Callable[[Recording, Request, Task], Value],
    jobs: Sequence[tuple[Request, Task]],
    statuses: dict[str, os.stat_result],
    run: Run,
    stage: str,
    warm_up: Callable[[], object] | None = None,
) -> Iterator[list[Visit[Value]]]:
    """Call `work` with each open recording and its task, and yield the batches as they finish.

    Warnings are given here. A fatal fault stops the run once its batch has been yielded, unless the run keeps
    going. `warm_up` loads the kernels before any worker starts, so that not each of them compiles.
    """
    sizes = [_OPENING + (statuses[each.path].st_size if each.path in statuses else 0) for each, _ in jobs]
    batches = list(_batches(jobs, sizes, count_workers(run.jobs)))
    if batches and (run.scheduler or min(len(batches), count_workers(run.jobs)) > 1):
        batches.insert(0, [])
    done, total = 0, sum(len(request.rows) for request, _ in jobs)
    run.progress(stage, done, total)
    for _, visits in run_tasks(partial(_visit_batch, work, warm_up), batches, run, processes=True):
        for warning in (warning for visit in visits for warning in visit.warnings):
            warnings.warn(warning, stacklevel=2)
        yield visits
        if not run.keep_going and (fatal := next((visit for visit in visits if visit.fatal), None)):
            raise ValueError(f"{fatal.request.path}: {fatal.fault}; {_REMEDY}")
        done += sum(len(visit.request.rows) for visit in visits)
        run.progress(stage, done, total)


def read_token(token: pd.Series, longest: float = inf) -> tuple[Singles, int]:
    """The samples of one row of a token table, up to `longest` seconds of them, and their rate."""
    request = requests(token.to_frame().T)[0]
    with open_audio(request.path, request.channel) as recording:
        first, last = sample_span(*request.times[0], recording.fs, recording.frames)
        return recording.read(first, round(min(last, first + longest * recording.fs))), recording.fs
