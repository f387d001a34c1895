"""Read any annotation: TextGrids, ELAN files, and TIMIT, HTK, xwaves and Audacity label files."""

import os
import re
import warnings
from collections.abc import Iterator
from math import inf
from pathlib import Path

from ...runtime import StrPath
from ...runtime.suffixes import ANNOTATION_SUFFIXES, UNREAD_FORMATS
from ..marks import is_silence
from ..text import read_text
from ..tiers import MAX_INTERVALS, Interval, Tier
from .audio import open_audio
from .elan import read_elan
from .textgrid import read_textgrid

SAMPLE_SUFFIXES = (".phn", ".wrd")
"""TIMIT's files, whose times are in samples."""
TRANSCRIPT_SUFFIXES = (".lab", ".txt")
"""Files that hold either timed labels or only the words."""

_TIER_OF_SUFFIX = {".phn": "phones", ".wrd": "words", ".phones": "phones", ".words": "words"}
_PARTNER = {".phn": ".wrd", ".wrd": ".phn", ".phones": ".words", ".words": ".phones"}

_TIMIT_RATE = 16_000
_SLIP = 0.02  # seconds; a boundary that is out of order by less is still about right
_HTK_RATE = 10_000_000
_NUMBER = r"[-+]?(?:\d{1,20}(?:[.,]\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?"
_SPAN = re.compile(rf"\s*+({_NUMBER})\s++({_NUMBER})(?:\s++(.*))?")
_XWAVES_LINE = re.compile(rf"\s*+({_NUMBER})\s++-?\d++(?:\s++(.*))?")
_XWAVES_HEADER = re.compile(r"^#[ \t]*+$", re.MULTILINE)


def _number(text: str) -> float:
    return float(text.replace(",", "."))  # older Audacity writes the decimal mark of its locale


def _fields(text: str, pattern: re.Pattern[str], expected: str, first_line: int = 1) -> Iterator[list[str]]:
    for number, line in enumerate(text.split("\n"), first_line):
        # Audacity puts a label's frequencies after a backslash.
        if line.strip() and not line.startswith("\\"):
            if not (match := pattern.fullmatch(line)):
                raise ValueError(f"line {number} is not {expected}: {line[:40]!r}")
            yield [field.strip() for field in match.groups("")]


def _is_timed(text: str, suffix: str) -> bool:
    if suffix not in TRANSCRIPT_SUFFIXES:
        return True
    head = [line for line in text[:4000].split("\n") if line.strip()]
    spans = [span for line in head[:5] if (span := _SPAN.fullmatch(line))]
    if _XWAVES_HEADER.search(text, 0, 4000) or len(spans) > 1:
        return True
    # One line that starts with two whole numbers is as likely a TIMIT sentence, or spoken digits.
    return any(
        span.string.count("\t") == 2
        or "." in span[2]
        or (suffix == ".lab" and len(span[2]) > 5 and len((span[3] or "").split()) == 1)
        for span in spans
    )


def _xwaves(text: str, header_end: int) -> list[Interval]:
    """Each line gives the end of a segment, a colour and a label. Fields after a semicolon are notes."""
    first_line = text.count("\n", 0, header_end) + 1
    rows = list(_fields(text[header_end:], _XWAVES_LINE, "'end colour label'", first_line))
    ends = [_number(end) for end, _ in rows]
    intervals, start, known = [], 0.0, True
    for n, (end, (_, label)) in enumerate(zip(ends, rows, strict=True)):
        label = label.partition(";")[0].strip()
        later = ends[n + 1 : n + 3]
        too_late = len(later) == 2 and all(start <= time < end for time in later)
        if end < start or too_late:
            # Both segments at a wrong boundary are returned backwards, since neither has a known length.
            intervals.append(Interval(start, -inf, label))
            known = not too_late and (n == 0 or start - end < _SLIP)
        else:
            intervals.append(Interval(start, end, label) if known else Interval(end, -inf, label))
            start, known = end, True
    return intervals


def _forwards(intervals: list[Interval], path: str) -> list[Interval]:
    """Give no length to intervals that end before they start, so that only their own tokens are skipped."""
    if not (backward := [each for each in intervals if each.end < each.start]):
        return intervals
    first = f"{backward[0].label[:40]!r} at {backward[0].start:g} s ends before it starts"
    if len(backward) == len(intervals) or len(backward) > max(2, len(intervals) / 2):
        raise ValueError(f"{first}, and most times are out of order; correct them")
    warnings.warn(f"{path}: {first}, so {len(backward):,} labels are given no length", stacklevel=1)
    return [each._replace(end=max(each.start, each.end)) for each in intervals]


def _htk(intervals: list[Interval]) -> list[Tier]:
    """A label may be followed by a score, and the first phone of a word by that word."""
    phones: list[Interval] = []
    words: list[Interval] = []
    for start, end, text in intervals:
        phone, *rest = text.split() or [""]
        phones.append(Interval(start, end, phone))
        if word := next((field for field in rest if not re.fullmatch(_NUMBER, field)), None):
            words.append(Interval(start, end, word))
        elif words and not is_silence(phone):
            words[-1] = words[-1]._replace(end=end)
    return [Tier("words", words), Tier("phones", phones)] if words else [Tier("", phones)]


def _parse(text: str, path: str, fs: float) -> list[Tier]:
    suffix = Path(path).suffix.lower()
    if text.count("\n") > MAX_INTERVALS:
        raise ValueError(f"more than the limit of {MAX_INTERVALS:,} lines; split the file")
    if not _is_timed(text, suffix):
        raise ValueError("this is a transcript, with no times; align it with `cochlearn align`")
    rate = 1
    if header := _XWAVES_HEADER.search(text, 0, 4000):
        intervals = _xwaves(text, header.end())
    else:
        rows = list(_fields(text, _SPAN, "'start end label'"))
        if suffix != ".txt" and all(start.isdecimal() and end.isdecimal() for start, end, _ in rows):
            rate = fs if suffix in SAMPLE_SUFFIXES else _HTK_RATE
        intervals = [Interval(_number(a) / rate, _number(b) / rate, label) for a, b, label in rows]
    intervals = sorted(_forwards(intervals, path), key=lambda interval: interval[:2])
    if suffix == ".phones":  # Buckeye has ey+1 for ey
        intervals = [each._replace(label=re.sub(r"(?<=[a-z])\+\d$", "", each.label)) for each in intervals]
    if suffix in _TIER_OF_SUFFIX:
        return [Tier(_TIER_OF_SUFFIX[suffix], intervals)]
    return _htk(intervals) if rate == _HTK_RATE else [Tier("", intervals)]


def annotation_files(path: StrPath) -> list[str]:
    """The files that `read_tiers` reads: `path`, and the other of a pair such as ``.PHN`` and ``.WRD``."""
    stem, suffix = os.path.splitext(path)
    partner = _PARTNER.get(suffix.lower())
    others = [stem + partner, stem + partner.upper()] if partner else []
    return [os.fspath(path), *[other for other in others if os.path.isfile(other)][:1]]


def not_read(kind: str) -> str:
    """The fault of an annotation in a format that is not read."""
    return f"annotations in {kind} format are not read; export it as a Praat TextGrid or an ELAN file"


def read_tiers(path: StrPath, fs: float | None = None) -> list[Tier]:
    """Read a TextGrid, an ELAN file, or a TIMIT, HTK, xwaves (Festival, Buckeye) or Audacity label file.

    A file of phones is read together with the file of words beside it, and the other way round.

    Parameters
    ----------
    path : path
        The annotation. Its extension tells the format.
    fs : float, optional
        The recording's rate, for ``.phn`` and ``.wrd`` files, which count samples. By default TIMIT's 16 kHz.

    Returns
    -------
    list of Tier
        With times in seconds.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.wrd").write_text("0 8000 yes")
    >>> read_tiers("a.wrd")[0].intervals
    [Interval(start=0.0, end=0.5, label='yes')]
    """
    suffix = Path(path).suffix.lower()
    if suffix in UNREAD_FORMATS:
        raise ValueError(f"{path}: {not_read(UNREAD_FORMATS[suffix])}")
    if suffix == ".eaf":
        return read_elan(path)
    if suffix not in ANNOTATION_SUFFIXES[1:]:
        return read_textgrid(path)
    tiers = []
    for file in annotation_files(path):
        text = read_text(file)
        try:
            tiers += _parse(text, file, fs or _TIMIT_RATE)
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
    return tiers


def read_tiers_for(audio: StrPath, annotation: StrPath) -> list[Tier]:
    """Read a recording's annotation. The recording is opened only if the times count its samples."""
    if Path(annotation).suffix.lower() not in SAMPLE_SUFFIXES:
        return read_tiers(annotation)
    with open_audio(audio) as recording:
        return read_tiers(annotation, recording.fs)


def read_transcript(path: StrPath) -> str | None:
    """The words of a plain transcript, or None if the file is an annotation with times."""
    suffix = Path(path).suffix.lower()
    if suffix not in TRANSCRIPT_SUFFIXES or _is_timed(text := read_text(path), suffix):
        return None
    return re.sub(r"^0 \d{4,} ", "", text.strip())  # a TIMIT sentence starts with its span in samples
