"""The events of whole recordings, as a table and as TextGrids."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..auditory import Prominence, Sound, sound_events
from ..corpora import AudioError, Corpus, FatalAudioError, Interval, Tier, find_annotation, is_silence, load_corpus, open_audio, write_table, write_textgrid
from ..features.sets.durations import annotation_of, text_column
from ..features.recording import Request, requests
from ..runtime import StrPath
from ..runtime.options import Run
from ..runtime.output import protect_inputs, staged_folder
from ..runtime.progress import Progress, silent
from ..runtime.skipped import with_skipped
from ..runtime.tables import check_table_name
from ..runtime.types import Floats
from ..runtime.wording import cause
from ..runtime.workers import run_tasks
from .extraction import file_statuses, with_faults

_SCORED = {"words": "word", **dict.fromkeys(["syllables", "syllable", "syll", "syl", "mas"], "syllable")}


@dataclass(frozen=True)
class Events:
    """The events of a corpus, and the recordings that could not be used."""

    table: pd.DataFrame
    skipped: pd.DataFrame


@dataclass(frozen=True)
class _Task:
    request: Request
    speaker: str
    annotation: str
    textgrid: Path | None  # to write


@dataclass
class _Heard:
    columns: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    fault: AudioError | None = None


def _holders(events: Prominence, intervals: Sequence[Interval]) -> Any:
    """For each event, the index of the interval that holds its centre, or -1."""
    starts, ends = np.array([each[:2] for each in intervals]).reshape(-1, 2).T
    index = np.searchsorted(starts, events.centres, side="right") - 1
    return np.where(events.centres < np.append(ends, -np.inf)[index], index, -1)


def interval_scores(events: Prominence, intervals: Sequence[Interval]) -> Floats:
    """The prominence of words or syllables, in order of time: the sum of the scores of their events."""
    return np.bincount(_holders(events, intervals) + 1, events.scores, len(intervals) + 1)[1:].astype(float)


def _unused(name: str, taken: set[str]) -> str:
    """`name`, or `name_2` and so on, whichever is first free in any letter case. It is then taken."""
    free, number = name, 1
    while free.casefold() in taken:
        free = f"{name}_{(number := number + 1)}"
    taken.add(free.casefold())
    return free


def _hear(cochlea: bool, calibration: float | None, task: _Task) -> _Heard:
    path, channel = task.request.path, task.request.channel
    try:
        with open_audio(path, channel) as recording:
            events = sound_events(Sound.reading(recording), cochlea=cochlea, calibration=calibration)
            duration, heard = recording.frames / recording.fs, _Heard(warnings=list(recording.warnings))
    except AudioError as error:
        return _Heard(fault=error)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    try:
        tiers = annotation_of(path, task.annotation)
    except ValueError as error:
        tiers = []
        heard.warnings.append(f"{path}: its annotation is left out: {error}")
    times = events.times.clip(0, duration).round(6)
    parents = pd.arrays.IntegerArray(events.parents + 1, events.parents < 0)
    heard.columns = {
        "event": np.arange(1, len(events) + 1),
        "time": times,
        "score": events.scores,
        "parent": parents,
        "width": events.lifetimes.round(6),
    }
    # With a channel for each speaker, the other speakers' words are not in this channel.
    shared = channel is None or not any(tier.speaker == task.speaker for tier in tiers)
    added, names = [], {tier.name.casefold() for tier in tiers}
    for tier in tiers:
        if (
            tier.role in _SCORED
            and tier.kind == "interval"
            and (shared or tier.speaker in (None, task.speaker))
        ):
            spoken = [each for each in tier.intervals if not is_silence(each.label)]
            labels = np.array([*(each.label for each in spoken), ""], object)[_holders(events, spoken)]
            earlier = heard.columns.get(_SCORED[tier.role], labels)
            heard.columns[_SCORED[tier.role]] = np.where(earlier == "", labels, earlier)
            scores = zip(spoken, interval_scores(events, spoken), strict=True)
            scored = [each._replace(label=f"{score:.1f}") for each, score in scores]
            added.append(Tier(_unused(f"{tier.name} score", names), scored))
    if task.textgrid:
        points = [
            Interval(t, t, f"{s:.1f}") for t, s in zip(times.tolist(), events.scores.tolist(), strict=True)
        ]
        added.append(Tier(_unused("events", names), points, "point", 0.0, duration))
        task.textgrid.parent.mkdir(parents=True, exist_ok=True)
        write_textgrid([*tiers, *added], task.textgrid)
    return heard


def _textgrid_names(wanted: Sequence[Request]) -> Iterator[str]:
    """The recordings' own folders and names, made distinct by the channel or a number."""
    root = os.path.commonpath([os.path.dirname(request.path) for request in wanted])
    taken: set[str] = set()
    several = len({request.path for request in wanted}) < len(wanted)
    for path, channel, *_ in wanted:
        stem = os.path.splitext(os.path.relpath(path, root))[0]
        yield _unused(stem + (f"_channel{channel}" if several and channel else ""), taken) + ".TextGrid"


def _table(tasks: Iterable[_Task], heard: Iterable[_Heard]) -> pd.DataFrame:
    frames = []
    for task, found in zip(tasks, heard, strict=True):
        own = {"path": task.request.path, "channel": task.request.channel, "speaker": task.speaker}
        if found.columns:
            frames.append(pd.DataFrame({name: value for name, value in own.items() if value} | found.columns))
    table = pd.concat(frames, ignore_index=True)
    return table.astype({"channel": "Int64"}) if "channel" in table else table


def corpus_events(
    source: StrPath | pd.DataFrame | Corpus,
    *,
    cochlea: bool = True,
    calibration: float | None = None,
    output: StrPath | None = None,
    textgrids: StrPath | None = None,
    jobs: int | None = None,
    keep_going: bool = False,
    progress: Progress = silent,
) -> Events:
    """Find the events of each whole recording that a source names.

    Parameters
    ----------
    output : path, optional
        Write the table there as well.
    textgrids : path, optional
        Write new TextGrids into this folder: the recording's own tiers, a score for each word and
        syllable, and a tier of events.

    The other parameters are those of `auditory.prominence` and `extract_features`.
    """
    corpus = source if isinstance(source, Corpus) else load_corpus(source)
    if output is not None:
        check_table_name(output)
    wanted = requests(corpus.tokens)
    file_statuses(wanted, keep_going)
    speakers, annotations = (text_column(corpus.tokens, name) for name in ("speaker", "annotation"))
    owned = [annotations[each.rows[0]] or find_annotation(each.path) for each in wanted]
    inputs = [*corpus.inputs, *(request.path for request in wanted), *filter(None, owned)]
    names = list(_textgrid_names(wanted))
    if textgrids is not None:
        protect_inputs((Path(textgrids, name) for name in names), inputs)
    with ExitStack() as stack:
        stage = None if textgrids is None else stack.enter_context(staged_folder(textgrids))
        tasks = []
        for request, name in zip(wanted, names, strict=True):
            heard_here = {speakers[row] for row in request.rows}
            speaker = heard_here.pop() if len(heard_here) == 1 else ""
            tasks.append(_Task(request, speaker, annotations[request.rows[0]], stage and stage / name))
        heard, faults = [_Heard()] * len(tasks), {}
        for done, (index, found) in enumerate(
            run_tasks(partial(_hear, cochlea, calibration), tasks, Run(jobs)), 1
        ):
            heard[index], request = found, wanted[index]
            for warning in found.warnings:
                warnings.warn(warning, stacklevel=2)
            if isinstance(found.fault, FatalAudioError) and not keep_going:
                raise found.fault
            if found.fault:
                faults |= dict.fromkeys(request.rows, cause(found.fault, request.path))
            progress("Finding events", done, len(tasks))
        skipped = with_faults(corpus, faults)
        events = Events(_table(tasks, heard), skipped)
        if output is not None:
            with with_skipped(output, skipped, inputs):
                write_table(events.table, output)
    return events
