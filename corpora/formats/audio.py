"""Read one channel of a recording, whole or in stretches."""

import os
import threading
import warnings
from collections.abc import Iterator
from math import isinf, isnan
from typing import Literal, Self

import numpy as np
import soundfile
from numpy.typing import NDArray

from ...runtime import StrPath
from . import decoders
from .audio_faults import AudioError, FatalAudioError, is_truncated
from .channels import Channels
from .decoders import BLOCK, MAX_HOURS, DecodingError, Spool

MIN_RATE, MAX_RATE = 1_000, 768_000
OVERHANG = 2
"""The samples by which a token may pass an end of its recording, as rounded times do."""

_Block = NDArray[np.int16 | np.float32]

_SEEKABLE = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")  # the codings, FLAC's too, where a seek is exact
_MP3_PADDING = 3 * 1152  # samples, at both ends together
_UNKNOWN = 2**63 - 1  # libsndfile's length for a stream that does not give one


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
    by_ffmpeg : bool
        Whether FFmpeg decoded it, and not libsndfile.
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
        self.warnings: list[str] = []
        self.fs: int = 0
        self.frames: int = 0
        self.channels: int = 0
        self._position = 0
        self._held: NDArray[np.float32] | None = None
        self._lock = threading.RLock()
        self._spool: Spool | None = None  # the decoded channel of a compressed file
        self._compared: Channels | None = None
        self._column = None if channel is None else channel - 1
        try:
            self._file = file = soundfile.SoundFile(self.path)
        except (soundfile.LibsndfileError, TypeError):  # TypeError: headerless, named .raw
            self._file = file = None
        self._subtype = file.subtype if file is not None else ""
        self.by_ffmpeg: bool = (
            file is None
            or self._subtype.startswith("MPEG")
            or file.frames == _UNKNOWN
            or (file.format == "OGG" and decoders.is_chained(self.path))
        )
        try:
            if file is not None and not self.by_ffmpeg:
                self.fs, self.frames, self.channels = file.samplerate, file.frames, file.channels
                self._validate()
                if is_truncated(file, self.path):
                    self._note(decoders.truncation(self.frames / self.fs))
            if self.by_ffmpeg or not self._subtype.startswith(_SEEKABLE):
                self._unpack(self._column or 0)
            # FFmpeg removes an MP3's delay only for encoders that it knows, and libsndfile for any.
            stated = file.frames if file is not None and file.format == "MP3" else self.frames
            if 0 < self.frames - stated <= _MP3_PADDING and decoders.has_xing_header(self.path):
                self.by_ffmpeg = False
                self._unpack(self._column or 0)
        except BaseException:
            self.close()
            raise

    def _unpack(self, column: int) -> None:
        """Decode the whole of a compressed file, keep one channel, and compare it with the others."""
        if self._spool:
            self._spool.close()
        self._spool, self._compared = Spool(), None
        decode: decoders.Decoder = decoders.with_ffmpeg if self.by_ffmpeg else decoders.with_libsndfile
        try:
            for fs, block in decode(self.path, self._note):
                self.fs, self.channels = fs, block.shape[1]
                self.frames = self._spool.frames + len(block)
                self._validate()
                self._spool.append(block[:, column])
                if self.channels > 1:
                    self._compared = self._compared or Channels(fs)
                    self._compared.add(block)
        except DecodingError as error:
            raise AudioError(f"{self.path}: {error}") from None
        if not self._spool.frames:
            raise AudioError(f"{self.path}: it holds no sound that can be decoded; record or export it again")

    def _validate(self) -> None:
        if fault := self._fault():
            raise AudioError(f"{self.path}: {fault}")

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
            return decoders.TOO_LONG
        if self.channel is not None and not 1 <= self.channel <= self.channels:
            return f"it has no channel {self.channel}: it has {self.channels}, counted from 1"
        return None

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
        if self._held is not None:
            return self._held[first:last].copy()
        column = self._choose()
        if self._spool:
            with self._lock:
                return self._checked(self._spool.read(first, last - first)).astype(np.float32)
        if last - first > 16 * BLOCK:  # a compressed file may claim more than it holds
            self._decode(last - 1, 1, "int16")
        samples = np.empty(last - first, np.float32)
        for start, block, scale in self._blocks(first, last):
            np.multiply(self._checked(block[:, column]), scale, out=samples[start - first :][: len(block)])
        return samples

    def hold(self) -> None:
        """Keep the samples in memory, if the recording is short, so that reading them again costs nothing.

        Examples
        --------
        >>> import soundfile
        >>> soundfile.write("a.flac", 0.1 * np.sin(np.arange(8000)), 16000)
        >>> with Recording("a.flac") as recording:
        ...     recording.hold()
        """
        if self.frames <= 4 * BLOCK:
            self._held = self.read()

    def _blocks(self, first: int, last: int) -> Iterator[tuple[int, _Block, np.float32]]:
        step = BLOCK // self.channels
        # Whole numbers come out of libsndfile several times as fast as floats, and NumPy scales them.
        dtype, scale = ("int16", 2.0**-15) if self._subtype == "PCM_16" else ("float32", 1.0)
        for start in range(first, last, step):
            yield start, self._decode(start, min(step, last - start), dtype), np.float32(scale)

    def _compare(self) -> Channels:
        if self._compared is None:
            compared = Channels(self.fs)
            for _, block, scale in self._blocks(0, self.frames):
                compared.add(np.multiply(block, scale, dtype=np.float32))
            self._compared = compared
        return self._compared

    def _are_identical(self) -> bool:
        """The usual case in a file that is read in place, and much quicker to tell than any other."""
        return all((block[:, 1:] == block[:, :1]).all() for _, block, _ in self._blocks(0, self.frames))

    def _choose(self) -> int:
        """The channel to read, from 0. It is decided once, for the whole file."""
        with self._lock:
            if self._column is None and (
                self.channels == 1 or (not self._compared and self._are_identical())
            ):
                self._column = 0
            if self._column is None:
                live = self._compare().live()
                if not self._compare().are_one(live):
                    raise AudioError(
                        f"{self.path}: its {self.channels} channels differ; choose one with --channel "
                        f"{live[0] + 1}, or map speakers to channels with --channel A=1,B=2"
                    )
                column = int(live[0])
                if len(live) < self.channels:
                    dead = min(set(range(self.channels)).difference(live.tolist())) + 1
                    remedy = f"give --channel {column + 1} to confirm that"
                    self._note(f"channel {dead} is silent, so channel {column + 1} is used; {remedy}")
                if self._spool and column:
                    self._unpack(column)
                self._column = column
            return self._column

    def require_live_channel(self) -> None:
        """Raise `AudioError` if the channel that was asked for is dead, and another is not.

        Examples
        --------
        >>> import soundfile
        >>> soundfile.write("a.wav", np.outer(np.sin(np.arange(8000)), [0, 0.1]), 16000)
        >>> with Recording("a.wav", 2) as recording:
        ...     recording.require_live_channel()
        """
        if self.channel is not None and self.channels > 1:
            with self._lock:
                live = self._compare().live() + 1
            if self.channel not in live:
                remedy = f"the sound is in channel {live[0]}, so give --channel {live[0]} or none"
                raise AudioError(f"{self.path}: channel {self.channel} is silent; {remedy}")

    def _decode(self, start: int, count: int, dtype: Literal["int16", "float32"]) -> _Block:
        assert self._file is not None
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

    def _checked(self, chosen: _Block) -> _Block:
        if (self.by_ffmpeg or self._subtype in ("FLOAT", "DOUBLE")) and len(chosen):
            peak = np.abs(chosen).max()
            if not np.isfinite(peak):
                raise FatalAudioError(f"{self.path}: it has samples that are not finite (NaN or infinity)")
            if peak > 1 and not self.by_ffmpeg:  # lossy codecs overshoot
                self._note("samples exceed full scale, and are read unclipped; check how it was exported")
        return chosen

    def close(self) -> None:
        """Close the file."""
        for each in (self._file, self._spool):
            if each is not None:
                each.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_audio(path: StrPath, channel: int | None = None) -> Recording:
    """Open a recording for random access, as a context manager.

    Parameters
    ----------
    path : path
        An audio or video file. The content decides, not the extension.
    channel : int, optional
        Counted from 1. Without it, the live channels must carry one sound: they are never averaged.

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
        An audio or video file. The content decides, not the extension.
    channel : int, optional
        Counted from 1. Without it, the live channels must carry one sound: they are never averaged.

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
