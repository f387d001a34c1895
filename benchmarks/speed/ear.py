"""The ear model's functions at 64 channels, beside the filters alone and a mel spectrogram."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import sosfilt

from ... import auditory
from ...auditory.cochlea import HIGH, LOW
from ...auditory.filterbank import design_filters
from ...runtime.compiled import FEATURES
from .scripts import mel
from .speech import speech
from .timing import Row, cpu_seconds, measure, peak_mb, peer

_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}


def sections(centres: Any, fs: float) -> Any:
    """The same gammatone filters in SciPy's form: (channels, 4, 6)."""
    taps, gains = design_filters(centres, fs)
    sos = np.array([[[1, b - a1, 0, 1, -a1, -a2] for b in rest] for a1, a2, *rest in taps])
    sos[:, 0, :3] *= gains[:, None]
    return sos


def _filters_alone(x: Any, fs: int, n_channels: int) -> Any:
    """The job for `sosfilt`. A tiny offset spares it slow subnormal numbers in digital silence."""
    bank, x = sections(auditory.centre_frequencies(n_channels, LOW, HIGH), fs), x + np.float64(1e-12)
    return lambda: [sosfilt(sos, x)[-1] for sos in bank]


def _stream(x: Any, fs: int) -> None:
    ear = auditory.Cochlea(fs, 64)
    for first in range(0, len(x), fs // 10):
        ear.process(x[first : first + fs // 10])


def _functions(data: Path | None, seconds: float, fs: int) -> Iterator[Row]:
    x, about = speech(data, seconds, fs), f"{seconds:g} s, {fs // 1000} kHz"
    peers = {"sosfilt": cpu_seconds(_filters_alone(x, fs, 64)), "mel": cpu_seconds(partial(mel, x, fs))}
    jobs = {
        "cochleagram": partial(auditory.cochleagram, x, fs, 64),
        "prominence": partial(auditory.prominence, x, fs, 64),
        "prominence, adaptive ear": partial(auditory.prominence, x, fs, 64, ear="adaptive"),
        "rhythmogram": partial(auditory.rhythmogram, x, fs, n_channels=64),
    }
    for task, job in jobs.items():
        yield Row(task, about, cpu_seconds(job), peers, peak_mb(job))


def _for_avx2(data: Path | None) -> Iterator[Row]:
    """The first input in a process of its own, since Numba chooses its processor once."""
    command = [sys.executable, "-m", __name__, *([str(data)] if data else [])]
    for line in subprocess.check_output(command, env=os.environ | _AVX2, text=True).splitlines():
        yield replace(Row(**json.loads(line)), note="compiled for AVX2")


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    if "avx512f" in FEATURES:
        yield from _for_avx2(data)
    for fs in 16000, 48000:
        for seconds in (60, 0.3, 5, 3600)[: 3 + full]:
            yield from _functions(data, seconds, fs)

    x, about = speech(data, 60), "60 s, 16 kHz"
    for count in (8, 20, 32, 100, 128):
        job = partial(auditory.cochleagram, x, 16000, count)
        yield measure(
            f"cochleagram, {count} channels", about, job, {"sosfilt": _filters_alone(x, 16000, count)}
        )
    yield measure(
        "Cochlea, 0.1 s blocks", about, partial(_stream, x, 16000), {"sosfilt": _filters_alone(x, 16000, 64)}
    )

    x, about = speech(data, 5).astype(np.float64) + 1e-12, "5 s, 16 kHz"
    centres, package = auditory.centre_frequencies(64, LOW, HIGH), peer("gammatone.filters")
    bank = sections(centres, 16000)
    peers = {
        "sosfilt": lambda: np.array([sosfilt(sos, x) for sos in bank]),
        "gammatone": partial(package.erb_filterbank, x, package.make_erb_filters(16000, centres)),
    }
    yield measure("gammatone, float64", about, partial(auditory.gammatone, x, 16000, centres), peers)
    yield measure("meddis, float64", about, partial(auditory.meddis, 3500 * peers["sosfilt"](), 16000), {})
    peers = {
        "Praat": partial(peer("parselmouth").Sound(x, 16000).to_pitch, 0.01),
        "pYIN": partial(
            peer("librosa").pyin, x, fmin=60, fmax=500, sr=16000, frame_length=1024, hop_length=160
        ),
    }
    yield measure("pitch", about, partial(auditory.pitch, x, 16000), peers)


if __name__ == "__main__":
    for row in _functions(Path(sys.argv[1]) if sys.argv[1:] else None, 60, 16000):
        print(json.dumps(asdict(row)))
