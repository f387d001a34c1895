"""What each token's recording holds: its band, and the sound around the token. It reads a few seconds."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from ..corpora import Recording, sample_span
from ..corpora.recordings import Request, file_statuses, requests, visit_recordings
from ..runtime.cache import Cache, entry_key, outwait
from ..runtime.options import Run
from ..runtime.types import Floats
from .alike import loud_part
from .colouring import MEASURES, colouring

_VERSION = "survey 3"
_COLUMNS = ["rate", *MEASURES, "room", "silence"]
_PIECES, _PIECE = 8, 0.4  # of a longer recording, this many pieces of this many seconds are read
_HELD = 15.0  # seconds of FLAC that take as long to decode as those seeks do


def _survey(recording: Recording, request: Request, _: object) -> Floats:
    fs, frames, spans = recording.fs, recording.frames, {}
    for index, (start, end) in enumerate(request.times):
        try:
            spans[index] = sample_span(start, end, fs, frames)
        except ValueError:
            continue  # measuring gives the reason
    size = round(_PIECE * fs)
    if frames <= _PIECES * size:
        pieces = [recording.read(0, frames)]
    else:  # at some of the tokens, and throughout
        starts = sorted({first for first, _ in spans.values()})
        starts = starts[:: len(starts) // (_PIECES // 2) + 1]
        starts += np.linspace(0, frames - size, _PIECES - len(starts) + 2)[1:-1].astype(int).tolist()
        if frames <= _HELD * fs:
            recording.hold()
        pieces = [recording.read(first, min(first + size, frames)) for first in sorted(starts)]
    shared = [fs, *colouring(pieces, fs, frames / fs)]
    rows = np.full((len(request.times), len(_COLUMNS)), np.nan)
    for index, (first, last) in spans.items():
        silence = 0.0
        if last - first == frames:
            x = pieces[0] if len(pieces) == 1 else np.concatenate([recording.read(0, size), *pieces])
            onset, offset = loud_part(x, fs)
            silence = (onset + len(x) - offset) / fs
        rows[index] = [*shared, max(first, frames - last) / fs, silence]
    return rows


def survey_tokens(tokens: pd.DataFrame, run: Run) -> pd.DataFrame:
    """A row for each token, which is blank if the token cannot be read.

    `rate` is the sample rate, and the `MEASURES` are the recording's. `room` is the longer of the stretches
    before and after the token, and `silence` what a token that is its whole recording has at its ends, in
    seconds.
    """
    wanted, store = requests(tokens), Cache(run.cache)
    statuses = file_statuses(wanted, run)
    keys = {
        rows[0]: entry_key(path, statuses[path], channel, times, _VERSION)
        for path, channel, rows, times in wanted
        if path in statuses
    }
    table, stored, left = np.full((len(tokens), len(_COLUMNS)), np.nan), store.get(keys.values()), []
    for request in wanted:
        if entry := stored.get(keys.get(request.rows[0], b"")):
            table[request.rows] = np.frombuffer(entry).reshape(-1, len(_COLUMNS))
        else:
            left.append((request, None))
    if left and run.cache:
        outwait(statuses.values())
    with warnings.catch_warnings(action="ignore"):  # measuring reports each fault, and once
        tolerant = replace(run, keep_going=True)
        for visits in visit_recordings(_survey, left, statuses, tolerant, "Checking the recordings"):
            found = [(visit.request.rows, visit.value) for visit in visits if visit.value is not None]
            for rows, values in found:
                table[rows] = values
            store.put({keys[rows[0]]: values.tobytes() for rows, values in found})
    return pd.DataFrame(table, tokens.index, _COLUMNS)
