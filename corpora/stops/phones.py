"""One speaker's phones in one recording, with each stop split into closure and release on demand."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

from ..intervals import timed
from ..text import tidy
from ..tiers import Interval, Tier, find_tier
from .detector import NO_BURST, Audio, Stop, find_stop
from .symbols import (
    CLOSURE,
    NOISE,
    PREVOICING_TIER,
    RELEASE,
    SPLIT_TIER,
    UNRELEASED,
    Alphabet,
    closed_by,
    releases,
)

TOUCHING = 0.001  # seconds between boundaries that are the same one
_SHORTEST = 0.005  # seconds that are left of a phone that a release runs into
_SECOND_CLOSURE = 0.02  # the least seconds between the bursts of two stops
_OVERRUN = 0.045  # seconds by which a release may run into a pause and still end in voicing


@dataclass
class Phone:
    """A phone as it was annotated, and the segments that it counts as."""

    start: float
    end: float
    label: str
    segments: list[Interval]
    pending: bool = False  # a stop that has yet to be measured
    stop: Stop | None = None
    fault: str = ""  # why a stop has no closure and release


def _own(tiers: Sequence[Tier], role: str, phones: Tier) -> Tier | None:
    return next((each for each in tiers if each.role == role and each.speaker == phones.speaker), None)


def _spoken(tier: Tier | None) -> list[Interval]:
    intervals = replace(timed(tier), holds="phones").spoken() if tier else []
    return [Interval(start, end, tidy(label)) for start, end, label in intervals if end > start]


def _grouped(segments: list[Interval]) -> list[Phone]:
    """Join each closure that is marked to its release."""
    phones: list[Phone] = []
    for segment in segments:
        start, end, label = segment
        last = phones[-1] if phones and start - phones[-1].end < TOUCHING else None
        if (
            last
            and len(last.segments) == 1
            and closed_by(last.segments[0].label)
            and releases(label, last.label)
        ):
            stop = Stop(last.start, start, nan if label.endswith(NOISE) else end, nan)
            phones[-1] = Phone(last.start, end, last.label, [*last.segments, segment], stop=stop)
        elif label.endswith((RELEASE, NOISE)):
            fault = "its release is marked, but no closure"
            phones.append(Phone(start, end, label.rpartition("-")[0], [segment], fault=fault))
        elif name := closed_by(label) or (label.endswith(UNRELEASED) and label.removesuffix(UNRELEASED)):
            phones.append(Phone(start, end, name, [segment], fault="it is marked as unreleased"))
        else:
            phones.append(Phone(start, end, label, [segment]))
    return phones


class Phones(list[Phone]):
    """Those of the tier that `segment` wrote, if there is one, and otherwise those of the phones tier."""

    def __init__(self, tiers: Sequence[Tier], speaker: str = "", stops: Collection[str] = ()) -> None:
        self.annotation, self.tier = tiers, find_tier(tiers, "phones", speaker)
        rough, corrected = _grouped(_spoken(self.tier)), _own(tiers, SPLIT_TIER, self.tier)
        super().__init__(_grouped(_spoken(corrected)) if corrected else rough)
        self.alphabet = Alphabet.of((each.label for each in self), stops)
        # A corpus that marks closures itself, as TIMIT does, is left as it is.
        marked = sum(each.stop is not None for each in rough)
        self.marks_closures = 0 < marked >= sum(self._is_plain_stop(each) for each in rough)
        # Tokens have the boundaries of the phones tier, which a long release can leave far behind.
        self.rough = rough if len(rough) == len(self) else self
        self._middles = [(each.start + each.end) / 2 for each in self.rough]
        leads = _spoken(_own(tiers, PREVOICING_TIER, self.tier))
        middles = [(each.start + each.end) / 2 for each in leads]
        for n, phone in enumerate(self):
            phone.pending = self._is_plain_stop(phone) and not self.marks_closures
            k = bisect_left(middles, phone.stop.burst) if phone.stop else 0
            if phone.stop and k and leads[k - 1].end > phone.start + TOUCHING:
                phone.stop = phone.stop._replace(prevoicing=leads[k - 1].start)
            if phone.stop and not corrected and not self.voicing_may_follow(n):
                phone.stop = phone.stop._replace(voicing=nan)

    def _is_plain_stop(self, phone: Phone) -> bool:
        return not (phone.stop or phone.fault) and self.alphabet.is_stop(phone.label)

    def counts_twice(self, n: int) -> bool:
        """Whether it is a stop that has, or should have, two segments. The user's list overrules the tier."""
        phone, named = self[n], self.alphabet.named
        return bool(phone.pending or phone.stop or phone.fault) and (not named or phone.label in named)

    def inside(self, start: float, end: float) -> range:
        """The phones whose middle lies between two times, which are NaN for an edge of the recording."""
        first = 0 if isnan(start) else bisect_left(self._middles, start)
        return range(first, len(self) if isnan(end) else bisect_left(self._middles, end))

    def neighbour(self, n: int, step: int) -> Phone | None:
        """The phone before (-1) or after (1) number `n`, unless there is a pause between them."""
        first, second = sorted((n, n + step))
        touch = first >= 0 and second < len(self) and self[second].start - self[first].end < TOUCHING
        return self[n + step] if touch else None

    def voicing_may_follow(self, n: int) -> bool:
        """False before another stop or a fricative, where a stop has no VOT."""
        after = self.neighbour(n, 1)
        return not (after and self.alphabet.is_obstruent(after.label))

    def split(self, audio: Audio, numbers: Iterable[int]) -> None:
        """Measure those of these phones that are pending. Their neighbours make room for them."""
        for n in sorted(set(numbers)):
            if (phone := self[n]).pending and phone.end > audio.frames / audio.fs + _OVERRUN:
                phone.pending, phone.fault = False, "it lies past the end of its recording"
            elif phone.pending:
                phone.pending, phone.stop = False, self._measure(audio, n)
                if phone.stop:
                    self._place(n, phone.stop)
                else:
                    phone.fault = NO_BURST
                    phone.segments = [phone.segments[0]._replace(label=phone.label + UNRELEASED)]

    def _measure(self, audio: Audio, n: int) -> Stop | None:
        phone, before, after = self[n], self.neighbour(n, -1), self.neighbour(n, 1)
        stop = find_stop(audio, phone.start, phone.end, alone=True)
        if not stop or self._belongs_to_next(audio, n, stop.burst):
            return None
        if not self.voicing_may_follow(n) or (not after and stop.voicing > phone.end + _OVERRUN):
            stop = stop._replace(voicing=nan, prevoicing=nan, voicing_certainty=1.0)
        earliest = self[n - 1].segments[-1].start + _SHORTEST if n else 0.0
        if before and not self.alphabet.is_no_stop(before.label):  # whose burst it may be
            earliest = phone.segments[0].start
        start = max(stop.start, earliest, phone.segments[0].start if stop.start >= phone.start else 0.0)
        end = phone.end if isnan(stop.voicing) else stop.voicing
        return stop._replace(start=start) if start + TOUCHING < stop.burst < end - TOUCHING else None

    def _belongs_to_next(self, audio: Audio, n: int, burst: float) -> bool:
        """Whether it is the one burst of two stops, as in "act". An aligner may part them anywhere."""
        if not (after := self.neighbour(n, 1)) or not self.alphabet.is_any_stop(after.label):
            return False
        if not (second := after.stop or find_stop(audio, after.start, after.end, alone=True)):
            second = find_stop(audio, self[n].start, after.end, alone=True)
        return second is not None and burst > second.burst - _SECOND_CLOSURE

    def _place(self, n: int, stop: Stop) -> None:
        phone, voiced = self[n], not isnan(stop.voicing)
        start, burst, end = (
            round(t, 4) for t in (stop.start, stop.burst, stop.voicing if voiced else phone.end)
        )
        start = phone.segments[0].start if abs(start - phone.segments[0].start) < 1e-4 else start
        end = end if voiced else phone.end
        phone.segments = [
            Interval(start, burst, phone.label + CLOSURE),
            Interval(burst, end, phone.label + (RELEASE if voiced else NOISE)),
        ]
        if n and (last := self[n - 1].segments[-1]).end > start:
            self[n - 1].segments[-1] = last._replace(end=start)
        joined = self.neighbour(n, 1) is not None
        for later in range(n + 1, len(self)):
            for k, segment in enumerate(segments := self[later].segments):
                if segment.start >= end and not joined:
                    return
                segments[k] = Interval(end, max(segment.end, end + _SHORTEST), segment.label)
                end, joined = segments[k].end, False

    def tiers(self) -> list[Tier]:
        """The segments, and the prevoicing, as tiers to correct."""
        prefix = f"{self.tier.speaker} - " if self.tier.speaker else ""
        leads: list[Interval] = []
        for phone in self:
            if phone.stop and not isnan(phone.stop.prevoicing):
                start = max(round(phone.stop.prevoicing, 4), leads[-1].end if leads else 0.0)
                leads.append(Interval(start, phone.segments[0].end, phone.label))
        segments = [segment for phone in self for segment in phone.segments]
        return [Tier(prefix + SPLIT_TIER, segments), Tier(prefix + PREVOICING_TIER, leads)]
