"""What the sets' builders share."""

import shutil
from pathlib import Path

import soundfile


def copy(source: Path, target: Path) -> None:
    """Copy a file unchanged, and make its folder."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def copy_as_flac(source: Path, target: Path) -> float:
    """Copy a 16-bit recording without loss. Returns its duration."""
    samples, fs = soundfile.read(source, dtype="int16")
    target.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(target, samples, fs)
    return len(samples) / fs
