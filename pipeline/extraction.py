"""Extract features from every token of a corpus, on all cores, with a cache."""

import json
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from ..corpora import Corpus, class_labels, load_corpus, write_table
from ..features.sets.durations import durations
from ..features.recording import Clip, Measured, Request, measure, measure_file, requests, width
from ..features.catalogue import column_names, parse_sets
from ..features.settings import FeatureSettings
from ..runtime import StrPath
from ..runtime.cache import Cache, entry_key, outwait
from ..runtime.options import Run
from ..runtime.output import protect_inputs
from ..runtime.progress import Progress, silent
from ..runtime.skipped import with_skipped
from ..runtime.tables import beside, check_table_name
from ..runtime.workers import count_workers, run_tasks

_Job = tuple[Request, list[str]]  # a recording, and the sets that it still needs
_OPENING = 30_000  # opening a recording takes as long as analysing this many bytes


@dataclass(frozen=True)
class Extraction:
    """The features of the usable tokens, in the input's order, and an account of the others."""

    tokens: pd.DataFrame
    features: pd.DataFrame  # columns `SET.NAME`; the index of `tokens`
    skipped: pd.DataFrame  # path, start, end, speaker, reason
    settings: FeatureSettings  # with the number of segments filled in
    inputs: tuple[StrPath, ...] = ()

    def columns(self, sets: str) -> list[str]:
        """The columns of a set, or of several joined by `+`."""
        return [column for name in parse_sets(sets) for column in column_names(name, self.settings)]

    def write(self, path: StrPath) -> None:
        """Write the tokens' columns and their features, with NAME.skipped.csv beside them if need be."""
        with with_skipped(path, self.skipped, self.inputs):
            write_table(beside(self.tokens, self.features), path)


def normalise_by(features: pd.DataFrame, groups: Any) -> pd.DataFrame:
    """Turn each feature into z-scores within each group, such as the speaker. A constant becomes 0."""
    grouped = features.groupby(np.asarray(groups))
    varies = grouped.transform("max") > grouped.transform("min")
    scores = (features - grouped.transform("mean")) / grouped.transform("std", ddof=0)
    return scores.where(varies | features.isna(), 0.0)


def with_faults(corpus: Corpus, faults: dict[int, str]) -> pd.DataFrame:
    """The corpus's list of skipped tokens, and the rows that have a fault."""
    if not faults:
        return corpus.skipped
    rows = sorted(faults)
    listed = corpus.tokens.iloc[rows].reindex(columns=["path", "start", "end", "speaker"])
    listed = listed.assign(reason=[faults[row] for row in rows])
    if len(rows) == len(corpus.tokens):
        raise ValueError(
            f"{listed['path'].iloc[0]}: {faults[rows[0]]}" + "; no token can be used" * (len(rows) > 1)
        )
    return pd.concat([corpus.skipped, listed] if len(corpus.skipped) else [listed], ignore_index=True)


def file_statuses(wanted: Sequence[Request], keep_going: bool) -> dict[str, os.stat_result]:
    """The status of each recording. A missing one stops the run before any work is done."""
    statuses = {}
    for request in wanted:
        try:
            statuses[request.path] = os.stat(request.path)
        except OSError as error:
            if not keep_going:
                raise ValueError(f"{request.path}: {error.strerror}; --keep-going skips its tokens") from None
    return statuses


def _measure_batch(sets: list[str], settings: FeatureSettings, batch: list[_Job]) -> list[Measured]:
    if not batch:  # load the kernels for whole clips and for tokens in context
        measure(Clip(np.zeros(160, np.float32), 16000), [(0, 0.01), (0, 0.005)], sets, settings)
    return [measure_file(request, needed, settings) for request, needed in batch]


def _batches(jobs: list[_Job], sizes: list[int], workers: int) -> Iterator[list[_Job]]:
    """Batches small enough to share out evenly and to lose little, and large enough to be worth sending."""
    most, size, batch = min(max(sum(sizes) / (8 * workers), 4e6), 48e6), 0, []
    for job, own in zip(jobs, sizes, strict=True):
        batch.append(job)
        if (size := size + own) >= most:
            yield batch
            size, batch = 0, []
    if batch:
        yield batch


class _Table:
    """The features of all tokens, filled in one recording at a time from the cache or from the audio."""

    def __init__(self, rows: int, sets: list[str], settings: FeatureSettings) -> None:
        edges = np.cumsum([0, *(width(name, settings) for name in sets)]).tolist()
        self.columns = {name: slice(*edges[i : i + 2]) for i, name in enumerate(sets)}
        self.values = np.zeros((rows, edges[-1]))
        self.faults: dict[int, str] = {}

    def fill(self, request: Request, found: Measured) -> None:
        for name, values in found.values.items():
            self.values[request.rows, self.columns[name]] = values
        for index, fault in found.faults.items():
            self.faults.setdefault(request.rows[index], fault)


def _pack(found: Measured, name: str) -> bytes:
    return json.dumps(list(found.faults.items())).encode() + b"\n" + found.values[name].tobytes()


def _unpack(entry: bytes, name: str, tokens: int) -> Measured:
    faults, _, values = entry.partition(b"\n")
    return Measured({name: np.frombuffer(values).reshape(tokens, -1)}, dict(json.loads(faults)))


def _from_audio(
    tokens: pd.DataFrame,
    sets: list[str],
    settings: FeatureSettings,
    store: Cache,
    keep_going: bool,
    progress: Progress,
    jobs: int | None,
    scheduler: str | None,
) -> _Table:
    wanted, table = requests(tokens), _Table(len(tokens), sets, settings)
    statuses = file_statuses(wanted, keep_going)
    keys, heard = {}, astuple(replace(settings, segment_tier=None, n_segments=None))
    libraries = {name: version("librosa") if name == "mfcc" else None for name in sets}
    for path, channel, rows, times in wanted if store.enabled else ():
        for name in sets if path in statuses else ():
            keys[rows[0], name] = entry_key(
                path, statuses[path], channel, times, name, heard, libraries[name]
            )
    stored, left, done = store.get(keys.values()), [], 0
    for request in wanted:
        needed = []
        for name in sets:
            if entry := stored.pop(keys.get((request.rows[0], name), b""), None):
                table.fill(request, _unpack(entry, name, len(request.rows)))
            else:
                needed.append(name)
        left += [(request, needed)] if needed else []
        done += 0 if needed else len(request.rows)
    progress("Extracting features", done, len(tokens))
    if store.enabled and left:
        outwait(statuses.values())

    sizes = [_OPENING + (statuses[job.path].st_size if job.path in statuses else 0) for job, _ in left]
    batches = list(_batches(left, sizes, count_workers(jobs)))
    batches = [[], *batches] if len(batches) > 1 or (scheduler and batches) else batches
    work = partial(_measure_batch, sets, settings)
    for index, results in run_tasks(work, batches, Run(jobs, scheduler=scheduler), processes=True):
        entries, fatal = {}, None
        for (request, _), found in zip(batches[index], results, strict=True):
            table.fill(request, found)
            done += len(request.rows)
            for warning in found.warnings:
                warnings.warn(warning, stacklevel=3)
            if found.fatal and not keep_going:
                fatal = fatal or f"{request.path}: {found.faults[0]}; --keep-going skips its tokens"
            # A file with a warning is read again next time, so that the warning is given again.
            for name in () if found.warnings else found.values:
                if key := keys.get((request.rows[0], name)):
                    entries[key] = _pack(found, name)
        store.put(entries)
        if fatal:
            raise ValueError(fatal)
        progress("Extracting features", done, len(tokens))
    return table


def extract_features(
    source: StrPath | pd.DataFrame | Corpus,
    sets: str | Sequence[str] = "auditory",
    settings: FeatureSettings | None = None,
    *,
    normalise: str | None = None,
    output: StrPath | None = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    keep_going: bool = False,
    progress: Progress = silent,
) -> Extraction:
    """Measure every token. One that some set cannot use is left out of all, and listed.

    Parameters
    ----------
    source : path, token table or Corpus
    sets : str or list of str
        Names of feature sets; `a+b` joins two.
    normalise : str, optional
        A column, such as `speaker`, within whose groups the features become z-scores.
    output : path, optional
        Write the table there as well.
    jobs : int, optional
        Local workers; by default one for each core. The result does not depend on it.
    cache : bool
        Reuse and keep the results for each recording.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the same files.
    keep_going : bool
        List missing files and non-finite samples too, where by default they stop the run.
    """
    names, settings = parse_sets(sets), settings or FeatureSettings()
    corpus = source if isinstance(source, Corpus) else load_corpus(source)
    tokens = corpus.tokens
    if "path" not in tokens:
        table = corpus.inputs[0] if corpus.inputs else "the table"
        raise ValueError(f"{table}: there is no column 'path', so there is no audio to measure")
    inputs = (*corpus.inputs, *set(tokens["path"].tolist()))
    if output is not None:
        check_table_name(output)
        protect_inputs([output], inputs)
    groups = None if normalise is None else class_labels(tokens, normalise, "the token table")

    parts, faults = {}, {}
    if "durations" in names:
        file_statuses(requests(tokens), keep_going)
        parts["durations"], faults, settings = durations(tokens, settings)
    if heard := [name for name in names if name != "durations"]:
        table = _from_audio(tokens, heard, settings, Cache(cache), keep_going, progress, jobs, scheduler)
        parts |= {name: table.values[:, columns] for name, columns in table.columns.items()}
        faults |= table.faults
    if groups is not None:
        faults = dict.fromkeys(np.flatnonzero(groups == "").tolist(), f"its {normalise} is blank") | faults
    skipped, usable = with_faults(corpus, faults), np.ones(len(tokens), bool)
    usable[list(faults)] = False
    values = np.hstack([parts[name] for name in names]) if len(names) > 1 else parts[names[0]]
    columns = [column for name in names for column in column_names(name, settings)]
    features = pd.DataFrame(values[usable] if faults else values, tokens.index[usable], columns, copy=False)
    if groups is not None:
        features = normalise_by(features, groups[usable])
    if isinstance(source, pd.DataFrame) and len(source) == len(tokens):
        tokens, features = tokens.set_axis(source.index), features.set_axis(source.index[usable])
    found = Extraction(tokens[usable], features, skipped, settings, inputs)
    if output is not None:
        found.write(output)
    return found
