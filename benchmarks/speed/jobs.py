"""Whole jobs as processes, in wall-clock seconds on all cores unless the row says otherwise."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import soundfile

from ...pipeline import extract_features
from . import scripts
from .speech import write_corpus
from .timing import Row, Usage, command, measure, process


def _row(task: str, about: str, used: Usage, peers: Mapping[str, Usage] | None = None) -> Row:
    return Row(
        task, about, used.wall, {name: other.wall for name, other in (peers or {}).items()}, used.peak_mb
    )


@contextmanager
def _empty(variable: str, folder: Path) -> Iterator[None]:
    """Point a cache at a new folder."""
    before, os.environ[variable] = os.environ.get(variable), tempfile.mkdtemp(dir=folder)
    try:
        yield
    finally:
        del os.environ[variable]
        os.environ.update({variable: before} if before else {})


def _first_extraction(table: Path, folder: Path, *options: object, runs: int = 3) -> Usage:
    """With default settings, so that filling the feature cache is counted."""
    usages = []
    for _ in range(runs):
        with _empty("COCHLEARN_CACHE", folder):
            usages.append(command("extract", table, "-o", folder / "out.csv", *options))
    return min(usages)


def _extraction(data: Path | None, folder: Path, full: bool) -> Iterator[Row]:
    table = data / "speech" / "digits.csv" if data else write_corpus(folder / "clips", None, 1200, 0.4, 8000)
    about, output = "digits.csv" if data else "1,200 clips", folder / "out.csv"
    script = {
        "librosa MFCC": process("-P", scripts.__file__, "librosa MFCC", table, folder / "peer.csv", runs=7)
    }
    yield _row("extract", about, _first_extraction(table, folder, runs=7), script)
    with _empty("COCHLEARN_CACHE", folder):
        yield _row("extract again, cached", about, command("extract", table, "-o", output, runs=4), script)
    for files in (1000, 10000)[: 1 + full]:
        table = write_corpus(folder / "large", data, files, 5.0, 16000)
        about = f"{10 * files:,} tokens, {files * 5 / 3600:.1f} h"
        one = _first_extraction(table, folder, "--jobs", 1, runs=2)
        yield _row(
            "extract --jobs 2",
            about,
            _first_extraction(table, folder, "--jobs", 2, runs=2),
            {"--jobs 1": one},
        )
        shutil.rmtree(table.parent)


def _long_recordings(data: Path | None, folder: Path, full: bool) -> Iterator[Row]:
    for minutes, fs in [(12, 16000), (12, 48000), (120, 16000), (120, 48000)][: 2 + 2 * full]:
        table = write_corpus(folder / "long", data, 1, minutes * 60, fs, every=minutes * 12)
        audio, about = table.with_name("0.wav"), f"{minutes} min, {fs // 1000} kHz"
        options = audio, "-o", folder / "events.csv"
        yield _row("prominence", about, command("prominence", *options, runs=2))
        yield _row(
            "prominence --textgrids", about, command("prominence", *options, "--textgrids", folder / "grids")
        )
        job, reading = partial(extract_features, table, cache=False, jobs=1), partial(soundfile.read, audio)
        yield measure("extract_features(), 5 tokens", about, job, {"soundfile.read": reading}, "CPU time")
        if minutes == 12:
            drawn = command("plot", audio, "--start", 60, "--end", 65, "-o", folder / "plot.png", runs=2)
            yield _row("plot, 5 s", about, drawn)
        shutil.rmtree(table.parent)


def _study(name: str, folder: Path) -> Usage:
    with _empty("COCHLEARN_CACHE", folder):
        return command("reproduce", name, "-o", folder / name)


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield _row("--help", "", command("--help", runs=3))
        yield from _extraction(data, folder, full)
        yield from _long_recordings(data, folder, full)
        with _empty("NUMBA_CACHE_DIR", folder), _empty("COCHLEARN_CACHE", folder):
            yield _row(
                "reproduce prefix, first run", "synthetic", command("reproduce", "prefix", "-o", folder / "p")
            )
        for study in ("prefix", "syntax", "social", "tipping") if full else ():
            yield _row(f"reproduce {study}", "default data", min(_study(study, folder) for _ in range(2)))
