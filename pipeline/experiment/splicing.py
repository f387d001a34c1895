"""Cut a token out with its carrier, and splice another token in its place."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

import numpy as np
import pandas as pd
import soxr

from ...auditory.level import survey
from ...auditory.sound import Sound, padded
from ...corpora import Interval, Tier, open_audio, sample_span
from ...corpora.recordings import requests, text_column
from ...runtime.types import Singles

LEVEL = 0.05
"""The RMS of the active speech in every stimulus: 26 dB under full scale."""
WHOLE = 20.0  # seconds; a longer recording is cut down to the token and a margin
MARGIN = 1.0
LEAD = 0.25  # seconds of silence at both ends, in which a noise starts and a room dies away
_FADE = 0.005
_SLIDE = 0.002  # how far a cut may move, so that the periods on its two sides line up


@dataclass(frozen=True)
class Carrier:
    """A stretch of speech, the samples `first` to `last` that are its token, and its annotation."""

    samples: Singles
    fs: int
    first: int
    last: int
    tiers: list[Tier]


def faded(x: Singles, length: int) -> Singles:
    """With a raised cosine at both ends."""
    edge = np.minimum(np.arange(len(x)), np.arange(len(x))[::-1]) / max(length, 1)
    return (x * np.sin(np.pi / 2 * np.minimum(edge, 1)) ** 2).astype(np.float32)


def _moved(tier: Tier, start: float, end: float, shift: float) -> list[Interval]:
    """What a tier has between two times, `shift` later."""
    cut = (
        Interval(max(a, start), min(b, end), text)
        for a, b, text in tier.intervals
        if b >= start and a <= end and text
    )
    kept = (
        each
        for each in cut
        if (each.start <= each.end < end if tier.kind == "point" else each.end - each.start > 1e-6)
    )
    return [Interval(a + shift, b + shift, text) for a, b, text in kept]


def read_carrier(token: pd.DataFrame, annotation_of: Callable[[str, str], list[Tier]]) -> Carrier:
    """The one token of a table, in its sentence, at the common level and between silences."""
    (request,) = requests(token)
    with open_audio(request.path, request.channel) as recording:
        fs, frames = recording.fs, recording.frames
        first, last = sample_span(*request.times[0], fs, frames)
        margin = frames if frames <= WHOLE * fs else round(MARGIN * fs)
        start, end = max(first - margin, 0), min(last + margin, frames)
        samples = recording.read(start, end)
    if not (rms := survey(Sound.of(samples, fs)).rms):
        raise ValueError(f"{request.path}: the token is silent")
    lead = round(LEAD * fs)
    samples = np.pad(faded((samples - samples.mean()) * (LEVEL / rms), round(_FADE * fs)), lead)
    own = annotation_of(request.path, text_column(token, "annotation")[0])
    first, last, tiers = first - start + lead, last - start + lead, []

    def snapped(time: float) -> float:
        """A boundary at the token's edge goes just there, so that a cut leaves no sliver of an interval."""
        return next((edge / fs for edge in (first, last) if abs(time * fs - edge) < 2), time)

    for tier in own:
        moved = _moved(tier, start / fs, end / fs, (lead - start) / fs)
        tiers.append(
            Tier(tier.name, [Interval(snapped(a), snapped(b), text) for a, b, text in moved], tier.kind)
        )
    return Carrier(samples, fs, first, last, tiers)


def _best_cut(host: Singles, at: int, donor: Singles, near: int, fs: int) -> int:
    """The place close to `near` where the donor's wave is most like the host's at the cut."""
    half, slide = round(_FADE * fs), round(_SLIDE * fs)
    wanted, around = (
        padded(host, at - half, at + half),
        padded(donor, near - half - slide, near + half + slide),
    )
    windows = np.lib.stride_tricks.sliding_window_view(around, 2 * half)
    likeness = windows @ wanted / (np.linalg.norm(windows, axis=1) * np.linalg.norm(wanted) + 1e-9)
    # Noise has no periods to line up, and its cut stays where it was marked.
    return near - slide + int(likeness.argmax()) if likeness.max() > 0.6 else near


def _spliced_tier(tier: Tier, host: Carrier, donor: Carrier, length: int) -> Tier:
    """The host's tier. What lies wholly in the token is the donor's, and what holds the token stretches."""
    start, end, new_end = host.first / host.fs, host.last / host.fs, (host.first + length) / host.fs
    near = 1e-6

    def time(t: float) -> float:
        return t if t <= start else float(np.interp(t, [start, end], [start, new_end])) + max(t - end, 0)

    own = [Interval(time(a), time(b), text) for a, b, text in tier.intervals]
    theirs = next((each for each in donor.tiers if (each.name, each.kind) == (tier.name, tier.kind)), None)
    inside = [each for each in own if start - near <= each.start and each.end <= new_end + near]
    if theirs is None or not inside:
        return replace(tier, intervals=own)
    cuts = donor.first / donor.fs, donor.last / donor.fs
    given = _moved(theirs, *cuts, 0)
    times = np.interp([each[:2] for each in given], cuts, [start, new_end]).tolist()
    given = [Interval(a, b, each.label) for (a, b), each in zip(times, given, strict=True)]
    whole = replace(tier, intervals=own)
    return replace(tier, intervals=[*_moved(whole, 0, start, 0), *given, *_moved(whole, new_end, inf, 0)])


def splice(host: Carrier, donor: Carrier) -> Carrier:
    """The host with the donor's token in place of its own, cross-faded over 5 ms at both cuts."""
    original = donor
    if donor.fs != host.fs:
        ratio, samples = host.fs / donor.fs, soxr.resample(donor.samples, donor.fs, host.fs)
        donor = Carrier(samples, host.fs, round(donor.first * ratio), round(donor.last * ratio), donor.tiers)
    fs, half = host.fs, round(_FADE * host.fs / 2)
    if donor.last - donor.first < 2 * (_FADE + _SLIDE) * fs:
        raise ValueError("the token to splice in is too short to cross-fade")
    first = _best_cut(host.samples, host.first, donor.samples, donor.first, fs)
    last = _best_cut(host.samples, host.last, donor.samples, donor.last, fs)
    pieces = (
        host.samples[: host.first + half],
        donor.samples[first - half : last + half],
        host.samples[host.last - half :],
    )
    samples, rise = pieces[0], np.sin(np.pi / 2 * (np.arange(2 * half) + 0.5) / (2 * half)) ** 2
    for piece in pieces[1:]:
        before, after = samples[-2 * half :], piece[: 2 * half]
        # Like waves add in amplitude and unlike ones in power; this keeps the level for either.
        alike = max(before @ after / (np.linalg.norm(before) * np.linalg.norm(after) + 1e-12), 0)
        joint = (before * (1 - rise) + after * rise) / np.sqrt(1 - 2 * (1 - alike) * rise * (1 - rise))
        samples = np.concatenate([samples[: -2 * half], joint, piece[2 * half :]], dtype=np.float32)
    tiers = [_spliced_tier(tier, host, original, last - first) for tier in host.tiers]
    return Carrier(samples, fs, host.first, host.first + last - first, tiers)
