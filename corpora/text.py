"""Text files, and the comparison of names that people typed."""

import codecs
import os
import re
import unicodedata
from itertools import islice

from ..runtime import StrPath

MAX_TEXT_BYTES = 128 * 2**20
"""The largest annotation, transcript, word list or dictionary."""

# Unicode, and the code pages in which Excel saves text on Windows.
_ENCODINGS = (
    "utf-8 utf-8-sig utf-16 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp932 gb18030 cp949 cp950"
)
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][@-~\x80-\xff]*+")


def read_bytes(path: StrPath, limit: int = MAX_TEXT_BYTES) -> bytes:
    """Read a whole file, unless it is larger than `limit`."""
    if not os.path.isfile(path):
        raise ValueError(f"{path}: {'this is not a file' if os.path.exists(path) else 'no such file'}")
    if os.path.getsize(path) > limit:
        raise ValueError(f"{path}: larger than the limit of {limit // 2**20:,} MB; split the file")
    with open(path, "rb") as file:
        return file.read()


def _telling_words(data: bytes) -> bytes:
    """The first words that are not ASCII. Among a table's numbers they would be too few to judge by."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data[:2]
    words = []
    for match in islice(_BEYOND_ASCII.finditer(b"" if data.isascii() else data), 2000):
        before = data[max(match.start() - 12, 0) : match.start()]
        words.append(re.split(rb"[^A-Za-z]", before)[-1] + match[0])
    # A letter on its own or doubled, such as a vowel's symbol, is a letter in every code page.
    return b" ".join(word for word in dict.fromkeys(words) if len(set(word)) > 1)


def decode(data: bytes, source: StrPath) -> str:
    """Turn Unicode, or a Windows code page, into text whose lines end in a line feed."""
    from chardet import detect_all

    guesses = detect_all(
        _telling_words(data),
        ignore_threshold=True,
        include_encodings=_ENCODINGS.split(),
        empty_input_encoding="cp1252",
        compat_names=False,
    )
    merits = {guess["encoding"] or "utf-8": guess["confidence"] for guess in guesses}
    # A few accents fit many code pages, so the commonest is given a start.
    merits["cp1252"] = 3 * merits.get("cp1252", 0) + 0.02
    try:
        text = data.decode(max(merits, key=merits.__getitem__))
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise ValueError(f"{source}: this is not text in Unicode or a Windows code page; save it as UTF-8")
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
