"""Decode a compressed recording once, from start to end, which is the only way that is exact."""

import os
import tempfile
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import soundfile

from ...runtime.types import Singles

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

MAX_HOURS = 48
TOO_LONG = f"its header gives no length, or one past the limit of {MAX_HOURS} hours; split or re-save it"
BLOCK = 2**20
"""Values decoded at once, however many channels there are."""

Decoder = Callable[[str, Callable[[str], None]], Iterator[tuple[int, Singles]]]
"""Takes a path and a function that notes a warning. Yields the rate, and blocks of (frames, channels)."""

# Only containers that hold their own sound, and no protocol: a playlist must not open what it names.
_CONTAINERS = "aac,ac3,aiff,amr,asf,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,w64,wav,wv"
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
_HELD = 2**25  # bytes of decoded sound that stay in memory
_SLACK = 0.25  # seconds of padding that a stated duration may include
_PAGE = 2**16  # no Ogg page is longer


class DecodingError(ValueError):
    """Why a file cannot be decoded, as "problem; remedy"."""


def truncation(seconds: float) -> str:
    return f"truncated: it holds {seconds:g} s, less than its header says; copy or export it again"


def _last_page(path: str) -> bytes:
    """An Ogg file's last page, from its flags on."""
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _PAGE, 0))
        return file.read().rpartition(b"OggS\0")[2]


def is_chained(path: str) -> bool:
    """Whether an Ogg file ends in another stream than it began with. libsndfile reads only the first."""
    with open(path, "rb") as file:
        return _last_page(path)[9:13] != file.read(18)[14:]


def ends_stream(path: str) -> bool:
    """Whether an Ogg file's last page is whole, and marked as the last."""
    page = _last_page(path)
    return len(page) > 21 and bool(page[0] & 4) and len(page) >= 22 + page[21] + sum(page[22:][: page[21]])


def has_xing_header(path: str) -> bool:
    """Whether an MP3's first frame, after any ID3 tag, states the number of frames."""
    with open(path, "rb") as file:
        start = file.read(10)
        tag = 10 + sum(byte << 7 * (3 - n) for n, byte in enumerate(start[6:]))
        file.seek(tag if start.startswith(b"ID3") else 0)
        frame = file.read(64)
    return b"Xing" in frame or b"Info" in frame


class _InOrder(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after each read, which disturbs the decoder."""
        return False


def with_libsndfile(path: str, note: Callable[[str], None]) -> Iterator[tuple[int, Singles]]:
    """For codecs that libsndfile decodes exactly but cannot seek in: Vorbis, Opus, GSM and ADPCM."""
    try:
        with _InOrder(path) as file:
            while len(block := file.read(BLOCK // file.channels, "float32", always_2d=True)):
                yield file.samplerate, np.asarray(block, np.float32)
    except soundfile.LibsndfileError:
        raise DecodingError("truncated or damaged; copy or export it again") from None


def _stated_seconds(container: "InputContainer", stream: "AudioStream") -> float:
    """The length that a header gives, and 0 where FFmpeg could only guess it from the bit rate."""
    name = container.format.name
    if "mp4" in name or (name == "mp3" and stream.start_time):  # only a LAME header gives a delay
        return float((stream.duration or 0) * (stream.time_base or 0))
    if "webm" in name and len(container.streams) == 1:
        return (container.duration or 0) / 1e6 - float((stream.start_time or 0) * (stream.time_base or 0))
    return 0.0


def _open(file: BinaryIO) -> "InputContainer":
    import av

    file.seek(0)
    return av.open(file, "r", container_options=_OPTIONS)


def _is_too_long(file: BinaryIO) -> bool:
    """A stated length may be a guess, so one past the limit is confirmed by adding up the packets."""
    with _open(file) as container:
        if not container.streams.audio or (container.duration or 0) / 1e6 <= MAX_HOURS * 3600:
            return False
        lengths = (float((each.duration or 0) * (each.time_base or 0)) for each in container.demux(audio=0))
        return any(seconds > MAX_HOURS * 3600 for seconds in accumulate(lengths))


def _frames(container: "InputContainer", note: Callable[[str], None]) -> Iterator["AudioFrame"]:
    """The first audio track. A damaged packet becomes silence, so that later sound keeps its time."""
    import av
    from av.error import FFmpegError

    stream, seconds, lost = container.streams.audio[0], 0.0, 0.0
    for packet in container.demux(stream):
        try:
            frames = stream.decode(packet)
        except FFmpegError:
            lost += float((packet.duration or 0) * (packet.time_base or 0))
            continue
        for frame in frames:
            if lost > 10:
                raise DecodingError(f"damaged from {seconds:g} s on; copy or export it again")
            if count := round(lost * frame.sample_rate):
                note("damaged in places, which are read as silence; copy or export it again")
                gap = av.AudioFrame(frame.format.name, frame.layout.name, count)
                gap.sample_rate = frame.sample_rate
                for plane in gap.planes:
                    plane.update(bytes(plane.buffer_size))
                yield gap
            seconds, lost = seconds + lost + frame.samples / frame.sample_rate, 0.0
            yield frame
    if seconds + _SLACK < _stated_seconds(container, stream):
        note(truncation(seconds))


def with_ffmpeg(path: str, note: Callable[[str], None]) -> Iterator[tuple[int, Singles]]:
    """For MP3, and all that libsndfile does not read."""
    import av
    from av.error import FFmpegError

    try:
        with open(path, "rb") as file:
            if _is_too_long(file):
                raise DecodingError(TOO_LONG)
            with _open(file) as container:
                if not container.streams.audio:
                    raise DecodingError("it has no sound track; record or export it again")
                gather, forms = av.AudioResampler("flt", frame_size=2**16), set()

                def blocks(frame: "AudioFrame | None") -> Iterator[tuple[int, Singles]]:
                    for each in gather.resample(frame):
                        samples = np.asarray(each.to_ndarray(), np.float32)
                        yield each.sample_rate, samples.reshape(each.samples, -1)

                for frame in _frames(container, note):
                    forms.add((frame.sample_rate, frame.layout.nb_channels))
                    if len(forms) > 1:
                        raise DecodingError("its rate or channels change part of the way through; split it")
                    frame.pts = None
                    yield from blocks(frame)
                yield from blocks(None)
    except DecodingError:
        raise
    except (FFmpegError, OSError, ValueError) as error:
        detail = getattr(error, "strerror", None) or error
        remedy = "convert it to WAV or FLAC" if os.access(path, os.R_OK) else "permission denied"
        raise DecodingError(f"cannot be read as audio ({detail}); {remedy}") from None


class Spool:
    """One decoded channel: in memory if it is short, and otherwise in a temporary file with no name."""

    def __init__(self) -> None:
        self._file, self.frames = tempfile.SpooledTemporaryFile(_HELD), 0  # noqa: SIM115

    def append(self, samples: Singles) -> None:
        try:
            self._file.write(samples.tobytes())
            self._file.flush()
        except OSError as error:
            remedy = f"make room in {tempfile.gettempdir()}, or convert it to FLAC"
            raise DecodingError(f"its decoded sound cannot be stored ({error.strerror}); {remedy}") from None
        self.frames += len(samples)

    def read(self, first: int, count: int) -> Singles:
        self._file.seek(4 * first)
        return np.frombuffer(self._file.read(4 * count), np.float32)

    def close(self) -> None:
        self._file.close()
