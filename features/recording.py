"""Measure the tokens of one recording, with every set, in one analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..auditory.sound import Readable
from ..corpora import AudioError, FatalAudioError, open_audio, sample_span
from ..runtime.types import Floats
from ..runtime.wording import cause
from .passage import passages
from .sets import AUDIO_SETS
from .settings import FeatureSettings

SHORTEST = 0.002  # seconds


class Clip:
    """An array that stands in for an open file."""

    def __init__(self, samples: NDArray[Any], fs: Any) -> None:
        self.samples, self.fs, self.frames = samples, fs, len(samples)

    def read(self, first: int, last: int, /) -> NDArray[Any]:
        return self.samples[first:last]


class Request(NamedTuple):
    """One channel of a file, and its tokens."""

    path: str
    channel: int | None
    rows: list[int]  # positions in the token table
    times: list[tuple[float, float]]  # NaN for an edge of the file


@dataclass
class Measured:
    """The values of a recording's tokens, and why some have none."""

    values: dict[str, Floats]  # for each set, (tokens, names)
    faults: dict[int, str] = field(default_factory=dict)  # by position among these tokens
    warnings: list[str] = field(default_factory=list)
    fatal: bool = False


def token_times(tokens: pd.DataFrame) -> list[tuple[float, float]]:
    """Each token's start and end, NaN for an edge of the file."""
    edges = (tokens[name].tolist() if name in tokens else [np.nan] * len(tokens) for name in ("start", "end"))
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


@lru_cache(maxsize=256)
def width(name: str, settings: FeatureSettings) -> int:
    return len(AUDIO_SETS[name].names(settings))


def measure(
    recording: Readable, times: Sequence[tuple[float, float]], sets: Sequence[str], settings: FeatureSettings
) -> Measured:
    """Measure tokens of an open recording or a `Clip`."""
    found = Measured({name: np.zeros((len(times), width(name, settings))) for name in sets})
    spans = {}
    for index, (start, end) in enumerate(times):
        try:
            first, last = sample_span(start, end, recording.fs, recording.frames)
            if last - first < SHORTEST * recording.fs:
                raise ValueError(f"the token is shorter than {SHORTEST * 1000:g} ms")
            spans[index] = first, last
        except ValueError as error:
            found.faults[index] = str(error)

    def analyse(source: Readable, indices: list[int], samples: list[tuple[int, int]]) -> None:
        with_bands = any(AUDIO_SETS[name].needs_bands for name in sets)
        for passage, members, local in passages(source, np.array(samples) / source.fs, settings, with_bands):
            rows = [indices[member] for member in members]
            for name in sets:
                found.values[name][rows] = AUDIO_SETS[name].measure(passage, local)

    if settings.isolated:
        for index, (first, last) in spans.items():
            analyse(Clip(recording.read(first, last), recording.fs), [index], [(0, last - first)])
    elif spans:
        analyse(recording, list(spans), list(spans.values()))
    return found


def measure_file(request: Request, sets: Sequence[str], settings: FeatureSettings) -> Measured:
    """Measure tokens of a file. If it cannot be used, that is the fault of each."""
    try:
        with open_audio(request.path, request.channel) as recording:
            found = measure(recording, request.times, sets, settings)
            found.warnings += recording.warnings
            return found
    except AudioError as error:
        faults = dict.fromkeys(range(len(request.rows)), cause(error, request.path))
        return Measured({}, faults, fatal=isinstance(error, FatalAudioError))
    except ValueError as error:
        raise ValueError(f"{request.path}: {error}") from error
