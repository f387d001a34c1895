"""Split the stops of a token table, and find the stop that each token ends in."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from math import isnan
from typing import NamedTuple

import pandas as pd

from ...runtime.options import Run
from ...runtime.skipped import set_aside
from ..annotations import annotation_of, tier_names
from ..folders import find_annotation
from ..formats.audio import Recording
from ..intervals import phone_and_stress
from ..recordings import Request, file_statuses, requests, text_column, token_times, visit_recordings
from ..tiers import TierNames
from .columns import as_columns, split_segments
from .detector import Stop
from .phones import TOUCHING, Phones
from .symbols import NOISE, RELEASE

_NEAR = 0.04  # seconds from a token's rough end to the stop that it ends in

Owner = tuple[str, str, TierNames]  # an annotation, a speaker, and the tiers that the user named


class Splitting(NamedTuple):
    """Which stops to split, and how many segments a token keeps."""

    stops: Collection[str] = ()  # in place of the known ones
    segments: int | None = None
    last_only: bool = False  # only a token's last phone, which must be a stop


class Split(NamedTuple):
    """The columns of a token whose stops have been split."""

    start: float
    end: float
    phones: str
    split_ms: str
    stress: str
    next_phone: str


class NoPhones(NamedTuple):
    """Why a token has no tier of phones."""

    reason: str
    unreadable: bool  # it has an annotation, which cannot be read


def owners(tokens: pd.DataFrame) -> list[Owner]:
    """What leads from each token's recording to its phones."""
    return list(
        zip(
            text_column(tokens, "annotation"), text_column(tokens, "speaker"), tier_names(tokens), strict=True
        )
    )


def by_owner(
    path: str, owned: list[Owner], stops: Collection[str]
) -> Iterator[tuple[list[int], Phones | NoPhones]]:
    """The positions of each speaker's tokens in one recording, with the phones or why there are none."""
    groups: dict[Owner, list[int]] = defaultdict(list)
    for position, owner in enumerate(owned):
        groups[owner].append(position)
    for (annotation, speaker, names), positions in groups.items():
        tiers = None
        try:
            tiers = annotation_of(path, annotation, names, needed=True)
            found = Phones(tiers, speaker, stops)
        except ValueError as error:
            found = NoPhones(str(error), tiers is None and bool(annotation or find_annotation(path)))
        yield positions, found


def wanted_phones(phones: Phones, span: tuple[float, float], how: Splitting) -> range:
    """The phones of a token, as far as it takes to make up the count of segments."""
    inside, total = phones.inside(*span), 0
    for n in inside if how.segments else ():
        total += 2 if phones.counts_twice(n) else 1
        if how.segments and total >= how.segments:
            return range(inside.start, n + 1)
    return inside


def _split_token(phones: Phones, inside: range, span: tuple[float, float], how: Splitting) -> Split | str:
    if not inside:
        return "it holds no phone"
    first, last = phones.rough[inside[0]], phones.rough[inside[-1]]
    if how.last_only and not phones.counts_twice(inside[-1]):
        return f"its last phone, {last.label!r}, is no stop"
    segments = []
    for n in inside:
        phone = phones[n]
        if not phones.counts_twice(n) or (how.last_only and n != inside[-1]):
            segments.append((phone.segments[0].start, phone.segments[-1].end, phone.label))
        elif phone.fault:
            return f"its {phone.label!r} cannot be split: {phone.fault}"
        else:
            segments += phone.segments
    if how.segments and len(segments) < how.segments:
        return f"it has {len(segments)} segments, fewer than {how.segments}"
    after = phones.neighbour(inside[-1], 1)
    following = [label for _, _, label in segments[how.segments or len(segments) :]] + [
        after.label if after else ""
    ]
    starts, ends, labels = zip(*segments[: how.segments], strict=True)
    return Split(
        starts[0] if how.segments or abs(span[0] - first.start) < TOUCHING else span[0],
        ends[-1] if how.segments or abs(span[1] - last.end) < TOUCHING else span[1],
        *as_columns([(label, round(end - start, 9)) for start, end, label in segments[: how.segments]]),
        "".join(phone_and_stress(label)[1] for label in labels),
        following[0],
    )


def _split_recording(
    how: Splitting, audio: Recording, request: Request, owned: list[Owner]
) -> list[Split | str]:
    found: list[Split | str] = [""] * len(owned)
    for positions, phones in by_owner(request.path, owned, how.stops):
        if isinstance(phones, NoPhones):
            for position in positions:
                found[position] = phones.reason
            continue
        ranges = [wanted_phones(phones, request.times[position], how) for position in positions]
        # The release of a stop just before a token decides where the token starts.
        reach = [range(max(each.start - 1, 0), each.stop) for each in ranges if each]
        phones.split(audio, (n for each in reach for n in each))
        for position, inside in zip(positions, ranges, strict=True):
            found[position] = _split_token(phones, inside, request.times[position], how)
    return found


def split_corpus(
    tokens: pd.DataFrame, skipped: pd.DataFrame, how: Splitting
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tokens with their measured edges and segments, and `skipped` with those that have none."""
    wanted, owned, run = requests(tokens), owners(tokens), Run(jobs=1, keep_going=True)
    jobs = [(request, [owned[row] for row in request.rows]) for request in wanted]
    found: list[Split | str] = [""] * len(tokens)
    work = partial(_split_recording, how)
    for visits in visit_recordings(work, jobs, file_statuses(wanted, run), run, "Splitting stops"):
        for visit in visits:
            for position, row in enumerate(visit.request.rows):
                found[row] = visit.value[position] if visit.value else visit.fault
    tokens, skipped = set_aside(tokens, [each if isinstance(each, str) else "" for each in found], skipped)
    columns = pd.DataFrame([each for each in found if isinstance(each, Split)], columns=list(Split._fields))
    if not how.segments:  # the token has the phones that it had
        columns = columns.drop(columns=["stress", "next_phone"])
    return tokens.reset_index(drop=True).assign(**{name: columns[name] for name in columns.columns}), skipped


def share_ending_in_stops(tokens: pd.DataFrame, length: int) -> float:
    """The share of tokens that are that many phones, the last a stop that the corpus leaves whole."""
    owned, votes = owners(tokens), []
    for request in requests(tokens):
        for positions, phones in by_owner(request.path, [owned[row] for row in request.rows], ()):
            if isinstance(phones, Phones):
                for inside in (phones.inside(*request.times[position]) for position in positions):
                    whole = len(inside) == length and not phones.marks_closures
                    votes.append(whole and not phones.alphabet.is_no_stop(phones[inside[-1]].label))
    return sum(votes) / max(len(votes), 1)


def _last_stop(phones: Phones, start: float, end: float) -> Stop | str | tuple[float, float]:
    inside = phones.inside(start, end)
    own = bool(inside) and abs(phones.rough[inside[-1]].end - end) < TOUCHING
    if own and any(abs(phones.rough[n].start - start) < TOUCHING for n in inside):
        phone = phones[n := inside[-1]]  # the token was made from these phones
        if phone.stop or phone.fault:
            return phone.stop or phone.fault
        if phones.alphabet.is_no_stop(phone.label):
            return f"its last phone, {phone.label!r}, is no stop"
        if not phones.voicing_may_follow(n):
            return f"{phones[n + 1].label!r} follows its stop, so it has no VOT"
        return phone.start, phone.end
    for n in reversed(phones.inside(start - 2 * _NEAR, end + 2 * _NEAR)):
        phone = phones[n]
        near = isnan(end) or (phone.start < end <= phone.end + _NEAR and not phone.end < start + TOUCHING)
        if near and phone.stop and not phone.stop.burst > end + _NEAR:
            return phone.stop
    return start, end


def last_stops(tokens: pd.DataFrame) -> list[Stop | str | tuple[float, float]]:
    """What the annotation says of the stop that each token ends in.

    That is its marked landmarks, or why it has none, or else the rough boundaries to measure it from.
    """
    spans, owned = token_times(tokens), owners(tokens)
    for row, segments in enumerate(split_segments(tokens)):
        if segments and segments[-1][0].endswith((RELEASE, NOISE)) and not isnan(end := spans[row][1]):
            spans[row] = end - sum(seconds for _, seconds in segments[-2:]), end
    found: list[Stop | str | tuple[float, float]] = list(spans)
    for request in requests(tokens):
        for positions, phones in by_owner(request.path, [owned[row] for row in request.rows], ()):
            if isinstance(phones, Phones):
                for row in (request.rows[position] for position in positions):
                    found[row] = _last_stop(phones, *spans[row])
            elif phones.unreadable:
                warnings.warn(f"{request.path}: its annotation is left out: {phones.reason}", stacklevel=1)
    return found
