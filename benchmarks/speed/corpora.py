"""Annotations, token tables and audio, beside praatio, Praat and plain pandas. All input is synthetic."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from ...corpora import (
    Interval,
    Tier,
    load_tokens,
    open_audio,
    read_audio,
    read_table,
    read_textgrid,
    write_table,
    write_textgrid,
)
from .timing import Row, measure, peer

_FS = 16_000
_WORDS_IN_A_FILE = 100


def _tier(name: str, count: int, seconds: float, labels: list[str]) -> Tier:
    times = (np.arange(count + 1) * seconds / count).round(6).tolist()
    return Tier(name, [Interval(times[n], times[n + 1], labels[n % len(labels)]) for n in range(count)])


def _textgrids(folder: Path) -> Iterator[Row]:
    praatio, praat = peer("praatio.textgrid"), peer("parselmouth")
    path = str(folder / "long.TextGrid")
    write_textgrid([_tier("phones", 10_000, 813.7, ["m", "ɪ", "s", "tʰ", ""])], path)

    def with_praat() -> object:
        grid = praat.read(path)  # one call for all the intervals is Praat's quickest way into Python
        lines = praat.praat.call(grid, "List", False, 12, False, True).splitlines()[1:]
        return [
            (float(start), float(end), label) for start, label, end in (line.split("\t") for line in lines)
        ]

    peers = {"praatio": lambda: praatio.openTextgrid(path, includeEmptyIntervals=True), "Praat": with_praat}
    yield measure("Read a TextGrid", "10,000 synthetic intervals", lambda: read_textgrid(path), peers)


def _listing(folder: Path, count: int) -> Row:
    praatio = peer("praatio.textgrid")
    root, grid = folder / f"corpus{count}", folder / "one.TextGrid"
    phones = _tier("phones", 4 * _WORDS_IN_A_FILE, 40, ["M", "IH1", "S", "T"])
    write_textgrid([_tier("words", _WORDS_IN_A_FILE, 40, ["mist", "missed"]), phones], grid)
    for n in range(count // _WORDS_IN_A_FILE):
        (speaker := root / f"s{n % 10}").mkdir(parents=True, exist_ok=True)
        shutil.copy(grid, speaker / f"{n}.TextGrid")
        (speaker / f"{n}.wav").touch()  # listing opens no audio

    def script() -> pd.DataFrame:
        grids = ((p, praatio.openTextgrid(str(p), False)) for p in sorted(root.rglob("*.TextGrid")))
        return pd.DataFrame(
            (str(path.with_suffix(".wav")), path.parent.name, *entry)
            for path, tiers in grids
            for entry in tiers.getTier("words").entries
        )

    return measure(
        "List the tokens of a folder",
        f"{count:,} synthetic words",
        lambda: load_tokens(root, "words"),
        {"praatio script": script},
        "The script leaves out each word's phones, stress and neighbours.",
    )


def _tables(folder: Path, count: int) -> Iterator[Row]:
    rng, path = np.random.default_rng(0), folder / "features.csv"
    frame = pd.DataFrame(rng.normal(size=(count, 150))).add_prefix("f.")
    frame.insert(0, "speaker", [f"s{n % 40}" for n in range(count)])
    size, numbers = f"{count:,} × 150 synthetic floats", frame.columns[1:].tolist()
    peers = {"pandas": lambda: frame.to_csv(path, index=False)}
    yield measure("Write a CSV table", size, lambda: write_table(frame, path), peers)
    peers = {"pandas": lambda: pd.read_csv(path, dtype={"speaker": str})}
    note = "pandas is told the separator, encoding and header, and checks no cell."
    yield measure("Read a CSV table", size, lambda: read_table(path, numbers), peers, note)


def _audio(folder: Path, minutes: int) -> Iterator[Row]:
    noise = np.random.default_rng(0).integers(-9000, 9000, minutes * 60 * _FS, dtype=np.int16)
    clips, long = [folder / f"{n}.wav" for n in range(1200)], folder / "long.wav"
    for clip in clips:
        soundfile.write(clip, noise[: _FS * 4 // 10], _FS)
    soundfile.write(long, noise, _FS)
    peers = {"soundfile": lambda: sum(len(soundfile.read(clip, dtype="float32")[0]) for clip in clips)}
    yield measure(
        "Read clips", "1,200 × 0.4 s of noise", lambda: sum(len(read_audio(c)[0]) for c in clips), peers
    )

    def in_blocks() -> None:
        with open_audio(long) as recording:
            for first in range(0, recording.frames, 10 * _FS):
                recording.read(first, first + 10 * _FS)

    peers = {"soundfile": lambda: sum(map(len, soundfile.blocks(long, 10 * _FS, dtype="float32")))}
    yield measure("Read a recording in blocks", f"{minutes} min of noise", in_blocks, peers)


def _compressed(folder: Path, seconds: int) -> Iterator[Row]:
    noise = np.random.default_rng(0).normal(0, 0.1, seconds * _FS)
    for path in folder / "sound.mp3", folder / "sound.ogg":
        with soundfile.SoundFile(path, "w", _FS, 1) as file:
            for block in np.split(noise, seconds):
                file.write(block)
        peers = {"soundfile": partial(soundfile.read, path, dtype="float32")}
        yield measure(f"Read {path.suffix}", f"{seconds} s of noise", partial(read_audio, path), peers)


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    """Time each reader and writer."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _textgrids(folder)
        for count in (10_000, 100_000):
            yield _listing(folder, count)
        yield from _tables(folder, 100_000 if full else 5_000)
        yield from _audio(folder, 120 if full else 10)
        for seconds in 2, 300:
            yield from _compressed(folder, seconds)
