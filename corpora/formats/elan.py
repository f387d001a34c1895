"""Read ELAN's files."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from ...runtime import StrPath
from ..text import read_bytes, tidy
from ..tiers import MAX_INTERVALS, Interval, Tier
from .textgrid import MAX_TIERS, TOO_MANY

if TYPE_CHECKING:
    from pympi import Eaf

_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"

_Span = tuple[float, float]  # milliseconds


def _load(path: StrPath) -> "Eaf":
    from pympi.Elan import Eaf, parse_eaf

    data = read_bytes(path)
    if data.count(b"<ANNOTATION>") > MAX_INTERVALS or data.count(b"<TIER ") > MAX_TIERS:
        raise ValueError(f"{path}: {TOO_MANY}")
    del data
    document = Eaf()
    document.remove_tier("default")
    document.adocument[_SCHEMA] = ""  # the parser expects it, and some programs do not write it
    try:
        parse_eaf(path, document, suppress_version_warning=True)
    except Exception as error:  # the parser raises plain Exception
        raise ValueError(f"{path}: this is not a readable ELAN file; open and save it in ELAN") from error
    return document


def _spans(document: "Eaf") -> dict[str, _Span]:
    """The times of each annotation that has any.

    One that refers to another takes its times, unless it is one of several that divide it. ELAN draws
    those, and unaligned boundaries, at equal steps, but nobody has measured them.
    """
    spans: dict[str, _Span] = {}
    heirs: dict[str, list[str]] = defaultdict(list)
    for aligned, referring, *_ in document.tiers.values():
        for name, (first, last, *_) in aligned.items():
            start, end = document.timeslots.get(first), document.timeslots.get(last)
            if start is not None and end is not None and start <= end:
                spans[name] = start, end
        parts: dict[str, list[str]] = defaultdict(list)
        for name, (parent, *_) in referring.items():
            parts[parent].append(name)
        for parent, names in parts.items():
            if len(names) == 1:
                heirs[parent] += names
    pending = list(spans)
    while pending:
        parent = pending.pop()
        for name in heirs.pop(parent, []):
            spans[name] = spans[parent]
            pending.append(name)
    return spans


def _origin(document: "Eaf", path: StrPath) -> float:
    """Where in the recording ELAN's time 0 lies, in milliseconds."""
    media = document.media_descriptors
    own = [each for each in media if Path(path).stem in unquote(each.get("MEDIA_URL", ""))] or media
    sound = [each for each in own if each.get("MIME_TYPE", "").startswith("audio")] or own
    origin = sound[0].get("TIME_ORIGIN", "0") if sound else "0"
    if not origin.removeprefix("-").isdecimal():
        raise ValueError(f"{path}: the media offset {origin[:40]!r} is not a number; correct it in ELAN")
    return float(origin)


def read_elan(path: StrPath) -> list[Tier]:
    """The tiers of an ``.eaf`` file, each with its participant, and with the labels that have no times."""
    document = _load(path)
    spans, origin, tiers = _spans(document), _origin(document, path), []
    for name, (aligned, referring, attributes, _) in document.tiers.items():
        labels = {key: each[2] for key, each in aligned.items()}
        labels |= {key: each[1] for key, each in referring.items()}
        intervals = sorted(
            Interval((spans[key][0] + origin) / 1000, (spans[key][1] + origin) / 1000, label)
            for key, label in labels.items()
            if key in spans
        )
        untimed = tuple(label for key, label in labels.items() if key not in spans and label.strip())
        participant = tidy(attributes.get("PARTICIPANT", "")) or _inherited(document, attributes)
        tiers.append(Tier(name, intervals, participant=participant, untimed=untimed))
    return tiers


def _inherited(document: "Eaf", attributes: dict[str, str]) -> str | None:
    """The participant of the nearest tier above that names one."""
    for _ in range(20):  # deeper than any real hierarchy, and a damaged one may be a circle
        if (parent := document.tiers.get(attributes.get("PARENT_REF"))) is None:
            break
        attributes = parent[2]
        if participant := tidy(attributes.get("PARTICIPANT", "")):
            return participant
    return None
