"""Tell a plain transcript from an annotation with times."""

import re
from pathlib import Path

from ...runtime import StrPath
from ..text import read_text

TRANSCRIPT_SUFFIXES = (".lab", ".txt")
"""Files that hold either timed labels or only the words."""
ANNOTATION_SUFFIXES = (".textgrid", ".phn", ".wrd", ".phones", ".words", ".segs", *TRANSCRIPT_SUFFIXES)
"""In order of preference, where a recording has several."""

NUMBER = r"[-+]?(?:\d{1,20}(?:[.,]\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?"
SPAN = re.compile(rf"\s*+({NUMBER})\s++({NUMBER})(?:\s++(.*))?")
XWAVES_HEADER = re.compile(r"^#[ \t]*+$", re.MULTILINE)


def is_timed(text: str, suffix: str) -> bool:
    if suffix not in TRANSCRIPT_SUFFIXES:
        return True
    head = [line for line in text[:4000].split("\n") if line.strip()]
    spans = [span for line in head[:5] if (span := SPAN.fullmatch(line))]
    if XWAVES_HEADER.search(text, 0, 4000) or len(spans) > 1:
        return True
    # One line that starts with two whole numbers is as likely a TIMIT sentence, or spoken digits.
    return any(
        span.string.count("\t") == 2
        or "." in span[2]
        or (suffix == ".lab" and len(span[2]) > 5 and len((span[3] or "").split()) == 1)
        for span in spans
    )


def read_transcript(path: StrPath) -> str | None:
    """The words of a plain transcript, or None if the file is an annotation with times."""
    suffix = Path(path).suffix.lower()
    if suffix not in TRANSCRIPT_SUFFIXES or is_timed(text := read_text(path), suffix):
        return None
    return re.sub(r"^0 \d{4,} ", "", text.strip())  # a TIMIT sentence starts with its span in samples
