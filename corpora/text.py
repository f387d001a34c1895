"""Text files, and the comparison of names that people typed."""

import os
import unicodedata
from math import inf

from ..runtime import StrPath

MAX_TEXT_BYTES = 128 * 2**20
"""The largest annotation, transcript, word list or dictionary."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(path: StrPath, limit: int = MAX_TEXT_BYTES) -> bytes:
    """Read a whole file, unless it is larger than `limit`."""
    if not os.path.isfile(path):
        raise ValueError(f"{path}: {'this is not a file' if os.path.exists(path) else 'no such file'}")
    if os.path.getsize(path) > limit:
        raise ValueError(f"{path}: larger than the limit of {limit // 2**20:,} MB; split the file")
    with open(path, "rb") as file:
        return file.read()


def decode(data: bytes, source: StrPath) -> str:
    """Turn UTF-8, UTF-16 or Windows-1252 into text whose lines end in a line feed."""
    from charset_normalizer import from_bytes

    # Phonetic symbols look like noise to the library's judge of prose. So every encoding in which all the
    # bytes are valid is accepted, and their order decides.
    matches = from_bytes(
        data, steps=1, chunk_size=32, threshold=inf, preemptive_behaviour=False, cp_isolation=_ENCODINGS
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise ValueError(f"{source}: this is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: StrPath, limit: int = MAX_TEXT_BYTES) -> str:
    """Read a text file of at most `limit` bytes."""
    return decode(read_bytes(path, limit), path)


def tidy(text: str) -> str:
    """Compose accents, trim the ends, and make each run of white space one space."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The form in which two names are compared, whatever their case, accents' encoding and spacing."""
    return tidy(text).lower()


def fold_word(text: str) -> str:
    """As `fold`, and without the punctuation around a word."""
    word = fold(text).replace("’", "'")
    return word.strip('.,;:!?¿¡…"“”„«»() ') or word
