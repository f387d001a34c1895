"""The audio that the speed suite runs on."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from numpy.typing import NDArray

from ...corpora import Interval, Tier, write_textgrid


@cache
def _material(data: Path | None, fs: int) -> NDArray[np.float32]:
    """LibriSpeech sentences, or else synthetic bursts of noise, each followed by digital silence."""
    if data:
        files = sorted((data / "speech" / "librispeech_stress").glob("*/*.flac"))[::4]
        parts = [soundfile.read(file, dtype="float32")[0] for file in files]
    else:
        swell = np.sin(np.arange(80000) * 4 * np.pi / 16000) ** 2
        parts = list((np.random.default_rng(0).normal(0, 0.05, (40, 80000)) * swell).astype(np.float32))
    return soxr.resample(np.concatenate([np.pad(part, (0, 16000)) for part in parts]), 16000, fs)


def speech(data: Path | None, seconds: float, fs: int = 16000) -> NDArray[np.float32]:
    """So many seconds, repeating the material if need be."""
    return np.resize(_material(data, fs)[fs // 2 :], round(seconds * fs))


def write_corpus(
    folder: Path, data: Path | None, files: int, seconds: float, fs: int, every: float = 0.5
) -> Path:
    """Write WAV files with TextGrids, and a table with a token of 0.3 s `every` so many seconds."""
    folder.mkdir()
    starts = np.arange(0, seconds - 0.299, every).round(3)
    phones = [Interval(t + k / 10, t + (k + 1) / 10, "a") for t in starts.tolist() for k in range(3)]
    material = np.tile(_material(data, fs), 2) if files > 1 else speech(data, seconds, fs)
    # A token of digital silence would be refused, so the pauses get a room's noise, 60 dB under full scale.
    material = material + np.resize(np.random.default_rng(0).normal(0, 1e-3, fs).astype("f"), len(material))
    for n in range(files):
        first = n * round(seconds * fs) % (len(material) // 2)
        soundfile.write(folder / f"{n}.wav", material[first : first + round(seconds * fs)], fs)
        write_textgrid([Tier("phones", phones)], folder / f"{n}.TextGrid")
    paths = np.repeat([f"{n}.wav" for n in range(files)], len(starts))
    table = pd.DataFrame(
        {"path": paths, "start": np.tile(starts, files), "end": np.tile(starts + 0.3, files)}
    )
    table.round(3).to_csv(folder / "tokens.csv", index=False)
    return folder / "tokens.csv"
