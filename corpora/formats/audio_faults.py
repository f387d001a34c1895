"""The errors of a recording, and the signs that one has been cut short."""

import re

import soundfile

from .decoders import ends_stream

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


def is_truncated(opened: soundfile.SoundFile, path: str) -> bool:
    """libsndfile shortens such a file without complaint, and only its log or the header tells."""
    if opened.format == "NIST":
        with open(path, "rb") as file:
            count = re.search(rb"sample_count -i (\d+)", file.read(1024))
        return count is not None and int(count[1]) > opened.frames
    if opened.format == "OGG":  # its last page should say that it is the last
        return not ends_stream(path)
    sizes = [map(int, pair) for pair in _SHORT_CHUNK.findall(opened.extra_info)]
    return any(
        claimed > held + 8 and not any(claimed in unknown for unknown in _STREAMED) for claimed, held in sizes
    )
