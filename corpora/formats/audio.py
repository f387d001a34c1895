"""Read one channel of a recording, whole or in stretches."""

import os
import re
import threading
import warnings
from math import isinf, isnan
from typing import Literal, Self

import numpy as np
import soundfile
from numpy.typing import NDArray

from ...runtime import StrPath

MAX_HOURS = 48
MIN_RATE, MAX_RATE = 1_000, 768_000
OVERHANG = 2
"""The samples by which a token may pass an end of its recording, as rounded times do."""

_Block = NDArray[np.int16 | np.float32]

_BLOCK = 2**20  # values decoded at once, however many channels there are
_SHORT_CHUNK = re.compile(r"(?:data|SSND|Riff size|riff) *: (\d+) \(should be (\d+)\)")
_STREAMED = range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000)  # sizes that mean "unknown"


class AudioError(ValueError):
    """A recording that cannot be used. Its tokens are skipped and listed.

    Examples
    --------
    >>> from pathlib import Path
    >>> from cochlearn.corpora import read_audio
    >>> _ = Path("a.wav").write_text("not audio")
    >>> try:
    ...     read_audio("a.wav")
    ... except AudioError as error:
    ...     print(str(error).rpartition("; ")[2])
    convert it to WAV or FLAC
    """


class FatalAudioError(AudioError):
    """A missing file or a sample that is not finite. It stops a run, unless that is told to keep going.

    Examples
    --------
    >>> from cochlearn.corpora import read_audio
    >>> try:
    ...     read_audio("gone.wav")
    ... except FatalAudioError as error:
    ...     print(error)
    gone.wav: no such audio file; correct the path, or restore the file
    """


class Recording:
    """One channel of an open audio file. `open_audio` makes one, and threads may share it.

    Parameters
    ----------
    path : path
        The audio file.
    channel : int, optional
        As in `open_audio`.

    Attributes
    ----------
    fs : int
        The sample rate in hertz.
    frames : int
        The length in samples.
    channels : int
        The number of channels in the file.
    warnings : list of str
        What is amiss with a file that can still be read, a line each. Reading may add to it.

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("a.wav", 0.1 * np.sin(np.arange(8000)), 16000)
    >>> with Recording("a.wav") as recording:
    ...     recording.fs, recording.frames, recording.channels
    (16000, 8000, 1)
    """

    def __init__(self, path: StrPath, channel: int | None = None) -> None:
        self.path, self.channel = os.fspath(path), channel
        if not os.path.isfile(self.path):
            raise FatalAudioError(f"{path}: no such audio file; correct the path, or restore the file")
        try:
            self._file = soundfile.SoundFile(self.path)
        except (soundfile.LibsndfileError, TypeError) as error:  # TypeError: headerless, named .raw
            detail = str(getattr(error, "error_string", error)).rstrip(".")
            remedy = "convert it to WAV or FLAC" if os.access(path, os.R_OK) else "permission denied"
            raise AudioError(f"{path}: cannot be read as audio ({detail}); {remedy}") from None
        self.fs: int = self._file.samplerate
        self.frames: int = self._file.frames
        self.channels: int = self._file.channels
        self.warnings: list[str] = []
        self._subtype = self._file.subtype
        self._lock = threading.Lock()
        self._position = 0
        if fault := self._fault():
            self.close()
            raise AudioError(f"{path}: {fault}")
        if self._is_truncated():
            held = f"{self.frames / self.fs:g} s"
            self._note(f"truncated: it holds {held}, less than its header says; copy or export it again")

    def _note(self, text: str) -> None:
        if (line := f"{self.path}: {text}") not in self.warnings:
            self.warnings.append(line)

    def _fault(self) -> str | None:
        if self.frames <= 0 and os.path.getsize(self.path) > 1024:
            remedy = "repair it (sox --ignore-length)"
            return f"its header claims no samples, though the file is not empty; {remedy}"
        if self.frames <= 0:
            return "it holds no samples; record or export it again"
        if not MIN_RATE <= self.fs <= MAX_RATE:
            return f"its rate of {self.fs} Hz is outside the limits of {MIN_RATE} to {MAX_RATE} Hz"
        if self.frames > MAX_HOURS * 3600 * self.fs:
            remedy = "split or re-save it"
            return f"its header gives no length, or one past the limit of {MAX_HOURS} hours; {remedy}"
        if self.channel is not None and not 1 <= self.channel <= self.channels:
            return f"it has no channel {self.channel}: it has {self.channels}, counted from 1"
        return None

    def _is_truncated(self) -> bool:
        """libsndfile shortens such a file without complaint, and only its log or the header tells."""
        if self._file.format == "NIST":
            with open(self.path, "rb") as file:
                count = re.search(rb"sample_count -i (\d+)", file.read(1024))
            return count is not None and int(count[1]) > self.frames
        sizes = [map(int, pair) for pair in _SHORT_CHUNK.findall(self._file.extra_info)]
        return any(
            claimed > held + 8 and not any(claimed in unknown for unknown in _STREAMED)
            for claimed, held in sizes
        )

    def read(self, first: int = 0, last: int | None = None) -> NDArray[np.float32]:
        """Read a stretch of the recording.

        Parameters
        ----------
        first, last : int, optional
            The first sample, and the one after the last. By default, the whole recording.

        Returns
        -------
        float32 array of shape (last - first,)
            With full scale at 1.

        Raises
        ------
        AudioError
            If the stretch is damaged, or its channels differ and none was chosen.
        """
        last = self.frames if last is None else last
        if not 0 <= first <= last <= self.frames:
            raise ValueError(f"{self.path}: samples {first} to {last} are outside its {self.frames} samples")
        if last - first > 16 * _BLOCK:  # a compressed file may claim more than it holds
            self._decode(last - 1, 1, "int16")
        samples = np.empty(last - first, np.float32)
        step = _BLOCK // self.channels
        # Whole numbers come out of libsndfile several times as fast as floats, and NumPy scales them.
        dtype, scale = ("int16", 2.0**-15) if self._subtype == "PCM_16" else ("float32", 1.0)
        for start in range(first, last, step):
            block = self._decode(start, min(step, last - start), dtype)
            np.multiply(self._pick(block), np.float32(scale), out=samples[start - first :][:step])
        return samples

    def _decode(self, start: int, count: int, dtype: Literal["int16", "float32"]) -> _Block:
        block = np.empty((count, self.channels), dtype)
        with self._lock:
            try:
                if start != self._position:
                    self._file.seek(start)
                complete = self._file.buffer_read_into(block, dtype) == count
            except soundfile.LibsndfileError:
                complete = False
            self._position = start + count if complete else -1
        if not complete:
            end = (start + count) / self.fs
            raise AudioError(f"{self.path}: truncated or damaged before {end:g} s; copy or export it again")
        return block

    def _pick(self, block: _Block) -> _Block:
        chosen = block[:, (self.channel or 1) - 1]
        if self._subtype in ("FLOAT", "DOUBLE"):
            peak = np.abs(chosen).max()
            if not np.isfinite(peak):
                raise FatalAudioError(f"{self.path}: it has samples that are not finite (NaN or infinity)")
            if peak > 1:
                self._note("samples exceed full scale, and are read unclipped; check how it was exported")
        if self.channel is None and any((other != chosen).any() for other in block.T[1:]):
            raise AudioError(
                f"{self.path}: its {self.channels} channels differ; choose one with --channel 1, "
                "or map speakers to channels with --channel A=1,B=2"
            )
        return chosen

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_audio(path: StrPath, channel: int | None = None) -> Recording:
    """Open a recording for random access, as a context manager.

    Parameters
    ----------
    path : path
        A file in any format that libsndfile reads. The content decides, not the extension.
    channel : int, optional
        Counted from 1. Without it, the channels must be identical: they are never averaged.

    Returns
    -------
    Recording
        Open until its block ends.

    Raises
    ------
    AudioError
        If the file cannot be used.

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("a.wav", 0.1 * np.sin(np.arange(8000)), 16000)
    >>> with open_audio("a.wav") as recording:
    ...     recording.read(1000, 1160).shape
    (160,)
    """
    return Recording(path, None if channel is None else int(channel))


def read_audio(path: StrPath, channel: int | None = None) -> tuple[NDArray[np.float32], int]:
    """Read the whole of one channel of a recording.

    Parameters
    ----------
    path : path
        A file in any format that libsndfile reads. The content decides, not the extension.
    channel : int, optional
        Counted from 1. Without it, the channels must be identical: they are never averaged.

    Returns
    -------
    samples : float32 array of shape (samples,)
        With full scale at 1.
    fs : int
        The sample rate in hertz.

    Raises
    ------
    AudioError
        If the file cannot be used.

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("a.wav", 0.1 * np.sin(np.arange(8000)), 16000)
    >>> samples, fs = read_audio("a.wav")
    >>> len(samples) / fs
    0.5
    """
    with open_audio(path, channel) as recording:
        samples = recording.read()
    for message in recording.warnings:
        warnings.warn(message, stacklevel=2)
    return samples, recording.fs


def sample_span(start: float, end: float, fs: float, frames: int) -> tuple[int, int]:
    """Turn a token's times into its first and last (exclusive) sample.

    A time that is NaN means that edge of the recording. Times go to the nearest sample, and a token that
    overhangs the recording by up to two samples is clipped.

    Parameters
    ----------
    start, end : float
        The token's times in seconds.
    fs : float
        The sample rate in hertz.
    frames : int
        The recording's length in samples.

    Returns
    -------
    first, last : int
        The token is ``samples[first:last]``.

    Raises
    ------
    ValueError
        If the token lies further out, or holds no sample.

    Examples
    --------
    >>> sample_span(0.5, 1.0, 16000, 15999)
    (8000, 15999)
    """
    if isinf(start * fs) or isinf(end * fs):
        raise ValueError("the token's start or end is not a finite time")
    first = 0 if isnan(start) else round(start * fs)
    last = frames if isnan(end) else round(end * fs)
    if first < -OVERHANG:
        raise ValueError(f"the token starts at {start:g} s, before the audio")
    if last > frames + OVERHANG or first >= frames:
        edge = f"ends at {end:g}" if last > frames else f"starts at {start:g}"
        raise ValueError(f"the token {edge} s, but the audio is only {frames / fs:g} s long")
    if last <= max(first, 0):
        raise ValueError("the token ends before it starts" if last < first else "the token has no length")
    return max(first, 0), min(last, frames)
