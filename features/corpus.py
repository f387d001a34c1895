"""Measure every token of a table, from the cache or from the audio."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd
import soundfile
import soxr

from ..corpora import Recording
from ..corpora.faults import NO_SIGNAL, silent_tokens
from ..corpora.recordings import Request, file_statuses, requests, visit_recordings
from ..runtime.cache import Cache, entry_key, outwait
from ..runtime.lanes import LANES
from ..runtime.options import Run
from .catalogue import FeatureSet
from .landmarks import LandmarkSet
from .listening import Condition
from .recording import Measured, Measurer
from .settings import FeatureSettings

READING = 4
"""The version of what comes before every set: decoding, level and passages."""

_version = cache(version)


class Measurements(NamedTuple):
    """The features of all the tokens of a table."""

    features: pd.DataFrame  # columns `SET.NAME`, and the index of the tokens
    reasons: np.ndarray  # why a token cannot be used, or a blank
    settings: FeatureSettings  # with any blank filled in


def _definition(declared: FeatureSet, settings: FeatureSettings, condition: Condition | None) -> str | None:
    """All that a set's values depend on but the audio, or None if that is not known."""
    if None in declared.versions.values():
        return None
    libraries = np.__version__, numba.__version__, soxr.__version__, soundfile.__libsndfile_version__
    heard, own = replace(settings, segment_tier=None, n_segments=None), [*map(_version, declared.libraries)]
    more = declared.fingerprint and declared.fingerprint(settings), condition and condition.fingerprint
    return ascii((declared.name, declared.versions, READING, heard, libraries, own, LANES, more))


def _pack(found: Measured, by_ffmpeg: bool) -> bytes:
    """Only a file's content tells whether PyAV decodes it, so its version is here and not in the key."""
    header = _version("av") if by_ffmpeg else None, list(found.faults.items())
    return json.dumps(header).encode() + b"\n" + found.values.tobytes()


def _unpack(entry: bytes, tokens: int) -> Measured | None:
    header, _, values = entry.partition(b"\n")
    decoder, faults = json.loads(header)
    if decoder and decoder != _version("av"):
        return None
    return Measured(np.frombuffer(values).reshape(tokens, -1), dict(faults))


def _measure(
    measurer: Measurer, condition: Condition | None, recording: Recording, request: Request, names: list[str]
) -> tuple[dict[str, Measured], bool]:
    if not measurer.settings.isolated:  # all of it will be read
        recording.hold()
    found = measurer(condition.apply(recording) if condition else recording, request.times, names)
    silent = dict.fromkeys(silent_tokens(recording, request.times), NO_SIGNAL)
    for each in found.values():
        each.faults = silent | each.faults
    return found, recording.by_ffmpeg


def _from_audio(
    tokens: pd.DataFrame, measurer: Measurer, run: Run, condition: Condition | None
) -> dict[str, Measured]:
    table = {name: Measured(np.zeros((len(tokens), width))) for name, width in measurer.widths.items()}

    def fill(request: Request, name: str, found: Measured) -> None:
        table[name].values[request.rows] = found.values
        table[name].faults |= {request.rows[index]: fault for index, fault in found.faults.items()}

    wanted, store = requests(tokens), Cache(run.cache)
    statuses = file_statuses(wanted, run)
    definitions = {
        name: _definition(each, measurer.settings, condition)
        for name, each in measurer.sets.items()
        if run.cache
    }
    keys = {
        (rows[0], name): entry_key(path, statuses[path], channel, times, definition)
        for path, channel, rows, times in wanted
        for name, definition in definitions.items()
        if definition and path in statuses
    }
    stored, left = store.get(keys.values()), []
    for request in wanted:
        needed = []
        for name in table:
            entry = stored.pop(keys.get((request.rows[0], name), b""), None)
            if entry and (found := _unpack(entry, len(request.rows))):
                fill(request, name, found)
            else:
                needed.append(name)
        if needed:
            left.append((request, needed))
    if keys and left:
        outwait(statuses.values())
    work = partial(_measure, measurer, condition)
    stage = f"Hearing in {condition.name}" if condition else "Extracting features"
    for visits in visit_recordings(work, left, statuses, run, stage, measurer.warm_up):
        entries = {}
        for visit in visits:
            if visit.fault:
                next(iter(table.values())).faults |= dict.fromkeys(visit.request.rows, visit.fault)
            measured, by_ffmpeg = visit.value or ({}, False)
            for name, found in measured.items():
                fill(visit.request, name, found)
                # A file with a warning is read again next time, so that the warning is given again.
                if not visit.warnings and (key := keys.get((visit.request.rows[0], name))):
                    entries[key] = _pack(found, by_ffmpeg)
        store.put(entries)
    return table


def _at_landmarks(
    tokens: pd.DataFrame,
    declared: LandmarkSet,
    settings: FeatureSettings,
    run: Run,
    condition: Condition | None,
) -> Measured:
    """Landmarks may lie past a token's rough edges, so it is never cut out first."""
    spans, marked, faults = declared.locate(tokens)
    values, rows = np.zeros((len(tokens), len(declared.names(settings)))), list(spans)
    for row, own in marked.items():
        values[row] = own
    if spans:
        starts, ends = np.array([*spans.values()], float).T
        parts = tokens.iloc[rows].assign(start=starts, end=ends)
        measurer = Measurer([declared], replace(settings, isolated=False, trim=False, margin=None))
        heard = _from_audio(parts, measurer, run, condition)[declared.name]
        values[rows] = heard.values
        faults |= {rows[index]: fault for index, fault in heard.faults.items()}
    return Measured(values, faults)


def measure_tokens(
    tokens: pd.DataFrame,
    sets: Sequence[FeatureSet],
    settings: FeatureSettings,
    run: Run,
    condition: Condition | None = None,
) -> Measurements:
    """Measure a token table, as it was recorded or in a listening `condition`.

    A token that one set cannot use has a reason, and its row means nothing.
    """
    found: dict[str, Measured] = {}
    for each in sets:
        if each.read:
            file_statuses(requests(tokens), run)
            values, faults, settings = each.read(tokens, settings)
            found[each.name] = Measured(values, faults)
        elif isinstance(each, LandmarkSet):
            file_statuses(requests(tokens), run)
            found[each.name] = _at_landmarks(tokens, each, settings, run, condition)
    if heard := [each for each in sets if each.name not in found]:
        found |= _from_audio(tokens, Measurer(heard, settings), run, condition)
    reasons = np.full(len(tokens), "", object)
    for part in found.values():
        reasons[list(part.faults)] = list(part.faults.values())
    parts = [found[each.name].values for each in sets]
    columns = [column for each in sets for column in each.columns(settings)]
    values = np.hstack(parts) if len(parts) > 1 else parts[0]
    return Measurements(pd.DataFrame(values, tokens.index, columns, copy=False), reasons, settings)
