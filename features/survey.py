"""What each token's recording holds: its band, and the sound around the token. It reads a few seconds."""

import json
import warnings
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..auditory.sound import Readable
from ..corpora import sample_span
from ..corpora.recordings import Request, file_statuses, requests, visit_recordings
from ..runtime.cache import Cache, entry_key, outwait
from ..runtime.options import Run
from ..runtime.types import Floats, Singles
from .alike import loud_part

_VERSION = "survey 2"
_COLUMNS = ["rate", "edge", "bass", "room", "silence"]
_PIECES, _PIECE = 8, 0.4  # of a longer recording, this many pieces of this many seconds are read
_FRAME, _POOLED = 0.032, 4  # seconds in a frame, and frequencies in one step of the spectrum
_STEP = _POOLED / _FRAME  # hertz
_LOWEST_EDGE = 2500.0  # below this, a steep fall belongs to the sound and not to the channel
_BRIEF = 0.4  # seconds
_KNEE = 1.08  # a filter's nominal edge over the frequency where it starts to fall


class _Cut(NamedTuple):
    """A fall that a filter makes and speech does not."""

    width: float  # hertz
    fall: float  # dB within that width
    depth: float  # dB under the peak, for all that lies beyond
    highest: float = np.inf  # a softer fall counts only near the telephone's band, where voices are strong


_CUTS = _Cut(750, 34, 55), _Cut(1750, 46, 72), _Cut(750, 28, 50, 4700), _Cut(1750, 38, 60, 4700)
_BRIEF_CUTS = _Cut(750, 38, 65), _Cut(1750, 54, 80)  # a lone vowel can fall steeply by itself


@lru_cache(maxsize=8)
def _window(size: int) -> Singles:
    return np.kaiser(size, 12).astype(np.float32)  # its side lobes lie under the noise of 16 bits


def _spectrum(pieces: list[np.ndarray], fs: float) -> Floats | None:
    """The long-term spectrum in dB under its peak, or None for under one frame of sound."""
    size = round(_FRAME * fs)
    frames = [sliding_window_view(x, size)[:: size // 2] for x in pieces if len(x) >= size]
    if not frames:
        return None
    power = np.square(np.abs(np.asarray(fft.rfft(np.concatenate(frames) * _window(size)))), dtype=float).sum(
        0
    )
    power = power[: len(power) // _POOLED * _POOLED].reshape(-1, _POOLED).sum(1)
    peak = power[1:].max()
    return 10 * np.log10(power / peak + 1e-12) if 0 < peak < np.inf else None


def _cut_off(levels: Floats, seconds: float) -> float:
    """The frequency where a filter cut the spectrum off, or infinity."""
    beyond, first = np.maximum.accumulate(levels[::-1])[::-1], round(_LOWEST_EDGE / _STEP)
    for width, fall, depth, highest in _BRIEF_CUTS if seconds < _BRIEF else _CUTS:
        steps = round(width / _STEP)
        places = np.arange(first, len(levels) - steps - 1)
        places = places[beyond[places + steps] < -depth]
        if not len(places):
            continue
        below = np.median(levels[places[:, None] - np.arange(8)], axis=1)
        falls = below - beyond[places + steps]
        if falls.max() > fall:
            best = falls.argmax()
            knee = int(np.flatnonzero(levels > below[best] - falls[best] / 2)[-1])
            while knee > first and levels[knee - 4 : knee].max() - levels[knee] > 5:
                knee -= 1
            if (edge := _KNEE * (knee + 0.5) * _STEP) < highest:
                return edge
    return np.inf


def _survey(recording: Readable, request: Request, _: object) -> list[list[float]]:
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
        pieces = [recording.read(first, min(first + size, frames)) for first in sorted(starts)]
    edge, bass = fs / 2, np.nan
    if (levels := _spectrum(pieces, fs)) is not None and len(levels) > 8:
        edge, bass = min(_cut_off(levels, frames / fs), edge), levels[:2].mean() - levels[3:8].mean()
    rows = [[np.nan] * len(_COLUMNS) for _ in request.times]
    for index, (first, last) in spans.items():
        silence = 0.0
        if last - first == frames:
            x = pieces[0] if len(pieces) == 1 else np.concatenate([recording.read(0, size), *pieces])
            onset, offset = loud_part(x, fs)
            silence = (onset + len(x) - offset) / fs
        rows[index] = [fs, edge, bass, max(first, frames - last) / fs, silence]
    return rows


def survey_tokens(tokens: pd.DataFrame, run: Run) -> pd.DataFrame:
    """A row for each token, which is blank if the token cannot be read.

    `rate` is the sample rate and `edge` the frequency where the recording's content ends. `bass` is its level
    under 250 Hz against that from 375 to 1000 Hz, in dB. `room` is the longer of the stretches before and
    after the token, and `silence` what a token that is its whole recording has at its ends, in seconds.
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
            table[request.rows] = json.loads(entry)
        else:
            left.append((request, None))
    if left and run.cache:
        outwait(statuses.values())
    with warnings.catch_warnings(action="ignore"):  # measuring reports each fault, and once
        tolerant = replace(run, keep_going=True)
        for visits in visit_recordings(_survey, left, statuses, tolerant, "Checking the recordings"):
            found = [visit for visit in visits if visit.value]
            for visit in found:
                table[visit.request.rows] = visit.value
            store.put({keys[visit.request.rows[0]]: json.dumps(visit.value).encode() for visit in found})
    return pd.DataFrame(table, tokens.index, _COLUMNS)
