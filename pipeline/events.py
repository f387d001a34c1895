"""`prominence`: the events of whole recordings, as a table and as TextGrids."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd

from ..auditory import Ear, Prominence, Sound, find_events
from ..auditory.rhythm import envelope, sketch_ear
from ..corpora import (
    Corpus,
    Interval,
    Recording,
    Selection,
    Tier,
    find_annotation,
    load_corpus,
    write_textgrid,
)
from ..corpora.annotations import annotation_of, tier_names
from ..corpora.recordings import Request, file_statuses, requests, text_column, visit_recordings
from ..corpora.tiers import TierNames
from ..features.settings import FeatureSettings
from ..runtime import StrPath
from ..runtime.changes import Changes
from ..runtime.options import Run, takes_options
from ..runtime.output import job_for, staged_folder, written_before
from ..runtime.skipped import check_with_skipped, set_aside, with_skipped
from ..runtime.tables import check_table_name, write_table
from ..runtime.types import Codes, Floats
from .extraction import require_one, source_folders

_SCORED = {"words": "word", **dict.fromkeys(["syllables", "syllable", "syll", "syl", "mas"], "syllable")}


@dataclass(frozen=True)
class Events:
    """The outcome of `corpus_events`.

    Attributes
    ----------
    table : DataFrame
        A row for each event.
    skipped : DataFrame
        The tokens whose recordings could not be used, and why.

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("beat.wav", np.sin(np.arange(8000)) * np.hanning(8000) / 2, 16000)
    >>> corpus_events("beat.wav").skipped.empty
    True
    """

    table: pd.DataFrame
    skipped: pd.DataFrame


@dataclass(frozen=True)
class _Task:
    speaker: str
    annotation: str
    tiers: TierNames
    textgrid: Path | None  # to write
    again: bool  # the annotation is what the last run wrote


def _holders(events: Prominence, intervals: Sequence[Interval]) -> Codes:
    """For each event, the index of the interval that holds its centre, or -1."""
    starts, ends = np.array([each[:2] for each in intervals]).reshape(-1, 2).T
    index = np.searchsorted(starts, events.centres, side="right") - 1
    return np.where(events.centres < np.append(ends, -np.inf)[index], index, -1)


def interval_scores(events: Prominence, intervals: Sequence[Interval]) -> Floats:
    """The prominence of words or syllables: the sum of the scores of their events.

    Parameters
    ----------
    events : Prominence
    intervals : list of Interval
        In order of time.

    Returns
    -------
    ndarray of shape (intervals,)

    Examples
    --------
    >>> events = find_events(1000 * np.eye(1000)[200])
    >>> interval_scores(events, [Interval(0, 0.5, "ba"), Interval(0.5, 1, "")]) > 0
    array([ True, False])
    """
    return np.bincount(_holders(events, intervals) + 1, events.scores, len(intervals) + 1)[1:].astype(float)


def _unused(name: str, taken: set[str]) -> str:
    """`name`, or `name_2` and so on, whichever is first free in any letter case. It is then taken."""
    free, number = name, 1
    while free.casefold() in taken:
        free = f"{name}_{(number := number + 1)}"
    taken.add(free.casefold())
    return free


def _without_added(tiers: Sequence[Tier]) -> list[Tier]:
    """The tiers of a TextGrid that `_hear` wrote, less the scores and the events that it put last."""
    own = list(tiers[:-1])
    while own and re.search(r" score(_\d+)?$", own[-1].name):
        own.pop()
    return own


def _events(ear: Ear, settings: FeatureSettings, sound: Sound) -> Prominence:
    drive, start = envelope(
        sound, ear, settings.n_channels, settings.level, settings.calibration, settings.fibre
    )
    return find_events(drive, start=start)


def _hear(ear: Ear, settings: FeatureSettings, recording: Recording, request: Request, task: _Task) -> dict:
    """The columns of a recording's events. Its TextGrid is written on the way."""
    events, duration = _events(ear, settings, Sound.reading(recording)), recording.frames / recording.fs
    try:
        tiers = annotation_of(request.path, task.annotation, task.tiers)
    except ValueError as error:
        tiers = []
        recording.warnings.append(f"{request.path}: its annotation is left out: {error}")
    tiers = _without_added(tiers) if task.again else tiers
    own = {"path": request.path, "channel": request.channel, "speaker": task.speaker}
    times = events.times.clip(0, duration).round(6)
    parents = pd.arrays.IntegerArray(events.parents + 1, events.parents < 0)
    columns = {
        **{name: value for name, value in own.items() if value},
        "event": np.arange(1, len(events) + 1),
        "time": times,
        "score": events.scores,
        "parent": parents,
        "width": events.lifetimes.round(6),
    }
    # With a channel for each speaker, the other speakers' words are not in this channel.
    shared = request.channel is None or not any(tier.speaker == task.speaker for tier in tiers)
    added, names = [], {tier.name.casefold() for tier in tiers}
    for tier in tiers:
        if (
            tier.role in _SCORED
            and tier.kind == "interval"
            and (shared or tier.speaker in (None, task.speaker))
        ):
            spoken = tier.spoken()
            labels = np.array([*(each.label for each in spoken), ""], object)[_holders(events, spoken)]
            earlier = columns.get(_SCORED[tier.role], labels)
            columns[_SCORED[tier.role]] = np.where(earlier == "", labels, earlier)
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
    return columns


def _textgrid_names(wanted: Sequence[Request]) -> Iterator[str]:
    """The recordings' own folders and names, made distinct by the channel or a number."""
    drives = defaultdict(list)
    for request in wanted:
        drives[os.path.splitdrive(request.path)[0].casefold()].append(os.path.dirname(request.path))
    roots = {drive: os.path.commonpath(folders) for drive, folders in drives.items()}
    taken: set[str] = set()
    several = len({request.path for request in wanted}) < len(wanted)
    for path, channel, *_ in wanted:
        drive = os.path.splitdrive(path)[0]
        stem = os.path.splitext(os.path.relpath(path, roots[drive.casefold()]))[0]
        if len(roots) > 1:  # Windows drives have no folder in common, so each gets one
            stem = os.path.join(re.sub(r"\W+", "_", drive).strip("_"), stem)
        yield _unused(stem + (f"_channel{channel}" if several and channel else ""), taken) + ".TextGrid"


@takes_options
def corpus_events(
    source: StrPath | pd.DataFrame | Corpus,
    *,
    cochlea: bool = True,
    ear: str | Ear = "meddis",
    output: StrPath | None = None,
    textgrids: StrPath | None = None,
    settings: Annotated[FeatureSettings, "level", "calibration", "n_channels", "fibre"],
    selection: Selection,
    run: Annotated[Run, "jobs", "keep_going", "progress"],
) -> Events:
    """Find the events of each whole recording that a source names.

    Parameters
    ----------
    source : path, DataFrame or Corpus
    cochlea, ear
        As for `auditory.prominence`.
    output : path, optional
        Write the table there as well.
    textgrids : path, optional
        Write new TextGrids into this folder: the recording's own tiers, a score for each word and
        syllable, and a tier of events. Only TextGrids that cochlearn wrote, unedited, are replaced.
    settings, selection, run : optional
        The options below, as whole groups.

    Returns
    -------
    Events

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("beat.wav", np.sin(np.arange(8000)) * np.hanning(8000) / 2, 16000)
    >>> corpus_events("beat.wav").table.columns[-5:].tolist()
    ['event', 'time', 'score', 'parent', 'width']
    """
    corpus, listener = load_corpus(source, selection=selection), sketch_ear(cochlea, ear)
    if output is not None:
        check_table_name(output)
    wanted = requests(corpus.tokens)
    statuses = file_statuses(wanted, run)
    speakers, annotations = (text_column(corpus.tokens, name) for name in ("speaker", "annotation"))
    named = tier_names(corpus.tokens)
    owned = [annotations[each.rows[0]] or find_annotation(each.path) for each in wanted]
    job, earlier = "", set[Path]()
    if textgrids is not None:
        origin = source if isinstance(source, str | os.PathLike) else wanted[0].path
        job = job_for("prominence", origin, textgrids)
        earlier = written_before(textgrids, job)
    # TextGrids that were written among the recordings are found as their annotations the next time.
    read = [*corpus.inputs, *filter(None, owned)]
    again = {str(path) for path in read if earlier and Path(path).resolve() in earlier}
    inputs = [*(path for path in read if str(path) not in again), *(request.path for request in wanted)]
    inputs += source_folders(source, selection)
    names = list(_textgrid_names(wanted))
    if output is not None:
        check_with_skipped(output, inputs)
    with Changes() as changes, ExitStack() as grids:
        stage, jobs = None, []
        if textgrids is not None:
            stage = grids.enter_context(
                staged_folder(textgrids, inputs, job=job, names=names, changes=changes)
            )
        for request, name, annotation in zip(wanted, names, owned, strict=True):
            heard_here = {speakers[row] for row in request.rows}
            speaker = heard_here.pop() if len(heard_here) == 1 else ""
            grid = stage and stage / name
            jobs.append(
                (
                    request,
                    _Task(
                        speaker,
                        annotations[request.rows[0]],
                        named[request.rows[0]],
                        grid,
                        str(annotation) in again,
                    ),
                )
            )
        work, warm_up = (
            partial(_hear, listener, settings),
            partial(_events, listener, settings, Sound.of([0.0], 16000)),
        )
        tables, reasons = {}, np.full(len(corpus.tokens), "", object)
        for visits in visit_recordings(work, jobs, statuses, run, "Finding events", warm_up):
            for visit in visits:
                reasons[visit.request.rows] = visit.fault
                if visit.value:
                    tables[visit.request.rows[0]] = pd.DataFrame(visit.value)
        require_one(corpus.tokens, reasons)
        table = pd.concat([tables[row] for row in sorted(tables)], ignore_index=True)
        table = table.astype({"channel": "Int64"}) if "channel" in table else table
        events = Events(table, set_aside(corpus.tokens, reasons, corpus.skipped)[1])
        grids.close()  # they move into place, and back again if the table cannot be written
        if output is not None:
            with with_skipped(output, events.skipped, inputs):
                write_table(events.table, output)
    return events
