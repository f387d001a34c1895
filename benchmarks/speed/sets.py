"""Each feature set from WAV files, as function, transformer and command, beside a plain script."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ... import features
from ...corpora import load_tokens
from ...pipeline import extract_features
from . import scripts
from .speech import write_corpus
from .timing import Row, command, cpu_seconds, peak_mb, process

_SETS = {
    "sequence": (features.SequenceFrames(), "librosa MFCC"),
    "auditory": (features.AuditoryFeatures(), "librosa MFCC"),
    "cochlear": (features.CochlearShape(), "librosa MFCC"),
    "sketch": (features.SketchFrames(), "librosa MFCC"),
    "prominence": (features.ProminenceScores(), "librosa MFCC"),
    "prominence_ncm": (features.ProminenceScores(cochlea=False), "librosa MFCC"),
    "mfcc": (features.MFCCFrames(), "librosa MFCC"),
    "energy": (features.EnergyFrames(), "librosa RMS"),
    "pitch": (features.PitchContour(), "Praat pitch"),
    "spectral": (features.SpectralMoments(), "Praat moments"),
    "durations": (features.SegmentDurations(n_segments=3), "praatio"),
}
_CORPORA = {"1,000 clips": (1000, 0.3), "100 sentences": (100, 5.0), "1 hour": (1, 3600.0)}


def _rows(table: Path, about: str) -> Iterator[Row]:
    tokens, output = load_tokens(table), table.with_name("out.csv")
    called, scripted = {}, {}
    for name, (transformer, peer) in _SETS.items():
        if peer not in called:
            called[peer] = cpu_seconds(partial(scripts.run, peer, table), 0.3)
            scripted[peer] = process(
                "-P", scripts.__file__, peer, table, table.with_name("peer.csv"), runs=2
            ).cpu
        jobs = {
            "function": partial(extract_features, table, name, jobs=1, cache=False),
            "transformer": partial(transformer.fit(tokens[:1]).transform, tokens),
        }
        for interface, job in jobs.items():
            yield Row(
                f"{name}, {interface}", about, cpu_seconds(job, 0.3), {peer: called[peer]}, peak_mb(job)
            )
        used = command("extract", table, "-f", name, "-o", output, "--no-cache", "--jobs", 1, runs=2)
        yield Row(f"{name}, command", about, used.cpu, {peer: scripted[peer]}, used.peak_mb)


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    for fs in (16000, 48000)[: 1 + full]:
        for about, (files, seconds) in list(_CORPORA.items())[: 2 + full]:
            with tempfile.TemporaryDirectory() as folder:
                table = write_corpus(Path(folder, "corpus"), data, files, seconds, fs)
                yield from _rows(table, f"{about}, {fs // 1000} kHz")
