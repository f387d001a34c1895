"""What a user would write instead of `extract`: plain scripts over other libraries.

Run as `python scripts.py PEER tokens.csv out.csv`. It imports nothing of cochlearn, and each peer only
what it needs. Like `extract`, a peer analyses each recording once and then takes each token's part.
"""

import csv
import sys
from collections.abc import Callable
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

Spans = list[tuple[float, float]]


def _pool(frames: Any, rate: float, spans: Spans) -> list[Any]:
    return [frames[:, int(start * rate) : int(end * rate) + 1].mean(axis=1) for start, end in spans]


def _window(fs: int) -> dict[str, Any]:
    return {"n_fft": 1 << (fs // 40).bit_length(), "win_length": fs // 40, "hop_length": fs // 100}


def mel(x: Any, fs: int, bands: int = 64) -> Any:
    """librosa's mel spectrogram, 25 ms every 10 ms."""
    return import_module("librosa").feature.melspectrogram(y=x, sr=fs, n_mels=bands, **_window(fs))


def _mfcc(path: Path, spans: Spans) -> list[Any]:
    x, fs = soundfile.read(path, dtype="float32")
    frames = import_module("librosa").feature.mfcc(y=x, sr=fs, n_mfcc=13, n_mels=40, **_window(fs))
    return _pool(frames, 100, spans)


def _rms(path: Path, spans: Spans) -> list[Any]:
    x, fs = soundfile.read(path, dtype="float32")
    frames = import_module("librosa").feature.rms(y=x, frame_length=fs // 40, hop_length=fs // 100)
    return _pool(frames, 100, spans)


def _pitch(path: Path, spans: Spans) -> list[Any]:
    track = import_module("parselmouth").Sound(str(path)).to_pitch(0.01)
    return _pool(np.pad(track.selected_array["frequency"], 2)[None], 100, spans)


def _moments(path: Path, spans: Spans) -> list[Any]:
    sound = import_module("parselmouth").Sound(str(path))
    spectra = (sound.extract_part(start, end).to_spectrum() for start, end in spans)
    return [
        [s.get_centre_of_gravity(), s.get_standard_deviation(), s.get_skewness(), s.get_kurtosis()]
        for s in spectra
    ]


def _durations(path: Path, spans: Spans) -> list[Any]:
    grid = import_module("praatio.textgrid").openTextgrid(str(path.with_suffix(".TextGrid")), False)
    starts, ends = np.array([entry[:2] for entry in grid.getTier("phones").entries]).T
    lengths = ends - starts
    return [lengths[first:last] for first, last in np.searchsorted((starts + ends) / 2, spans)]


PEERS: dict[str, Callable[[Path, Spans], list[Any]]] = {
    "librosa MFCC": _mfcc,
    "librosa RMS": _rms,
    "Praat pitch": _pitch,
    "Praat moments": _moments,
    "praatio": _durations,
}


def run(peer: str, table: Path) -> Any:
    """The peer's values for each token of a table."""
    values = []
    with table.open(newline="") as file:
        for path, rows in groupby(csv.DictReader(file), lambda row: row["path"]):
            spans = [(float(row.get("start", 0)), float(row.get("end", 1e6))) for row in rows]
            values += PEERS[peer](table.parent / path, spans)
    return np.array(values)


if __name__ == "__main__":
    np.savetxt(sys.argv[3], run(sys.argv[1], Path(sys.argv[2])), delimiter=",")
