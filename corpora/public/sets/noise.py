"""Three noises and a room's impulse response, for testing in adverse conditions."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

from ....runtime.options import Run
from ..declaration import DataSet, Files

_SOURCES = {
    "noise/cafe.flac": "coffee-shop.ogg",
    "noise/rain.flac": "rain.ogg",
    "noise/wind.flac": "wind.ogg",
    "noise/rooms/seminar_room.flac": "rir_clap.wav",
}
_FS = 16000
_PEAK = 0.9
_LONGEST = 30  # seconds


def _build(files: Files, folder: Path, run: Run) -> None:
    for output, name in _SOURCES.items():
        channels, fs = soundfile.read(files[name], always_2d=True)
        x = soxr.resample(channels.mean(axis=1), fs, _FS)[: _LONGEST * _FS]
        (folder / output).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / output, _PEAK * x / np.abs(x).max(), _FS)


SET = DataSet(
    content="The noise of a café, rain and wind, and a seminar room's response to a clap, at 16 kHz",
    credit=(
        "stephan (café), alex36917 (rain) and felix.blume (wind), the last two edited by Porrumentzio; "
        "spatialaudio's Communication Acoustics exercises (room)"
    ),
    licence="public domain (café), CC BY (rain), CC0 (wind, room)",
    origin="a mirror for the noises, and the room's publisher",
    outputs=tuple(_SOURCES),
    command="check {folder}",
    build=_build,
)
