"""What can be wrong with a recording, an annotation or the classes. A fault reads "problem; remedy"."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ..runtime.types import Singles
from ..runtime.wording import listing
from .formats.audio import OVERHANG, Recording, sample_span
from .tiers import Interval, Tier, is_silence

_BLOCK = 2**20
_FULL_SCALE = 0.98  # the top of mu-law, and just below that of 8 bits
_LENGTH_SLACK = 0.05  # seconds by which a grid may differ from its audio: aligners round to frames
_STEP = 2.0**-15  # of 16 bits
_DITHER = 24 * _STEP  # from peak to peak, with noise shaping
_FLANK = 0.25  # seconds: a closure lies nearer than this to the speech around it
MOST_CLASSES = 12
SILENT = "the audio is silent; check the channel, or record it again"
NO_SIGNAL = "the token has no signal, only silence or dither; check its times and its channel"


def _is_blank(x: Singles, fs: int) -> bool:
    """Whether samples are constant, or dither. Faint speech is told from dither by its rise and fall."""
    spread = x.max() - x.min()
    if spread > _DITHER:
        return False
    if spread == 0 or (spread <= 2 * _STEP and not (x % _STEP).any()):
        return True
    size = min(fs // 25, len(x))
    powers = x[: len(x) // size * size].reshape(-1, size).var(axis=1)
    return bool(powers.max() < min(3 * np.median(powers), (3 * _STEP) ** 2))


def silent_tokens(recording: Recording, times: Sequence[tuple[float, float]]) -> Iterator[int]:
    """The positions of the tokens that have no signal, in them or beside them."""
    flank = round(_FLANK * recording.fs)
    for index, (start, end) in enumerate(times):
        try:
            first, last = sample_span(start, end, recording.fs, recording.frames)
        except ValueError:
            continue  # it has another fault
        middle = (first + last) // 2
        glimpse = recording.read(middle, min(middle + 256, last))
        if abs(glimpse[0] - glimpse[-1]) > _DITHER or glimpse.max() - glimpse.min() > _DITHER:
            continue  # nearly every token is settled here
        first, last = max(first - flank, 0), min(last + flank, recording.frames)
        pieces = (recording.read(at, min(at + _BLOCK, last)) for at in range(first, last, _BLOCK))
        if all(_is_blank(piece, recording.fs) for piece in pieces):
            yield index


def level_faults(recording: Recording) -> Iterator[str]:
    """Read all the samples, which also finds damage and channels that differ."""
    clipped, varies = 0, False
    for first in range(0, recording.frames, _BLOCK):
        x = recording.read(first, min(first + _BLOCK, recording.frames))
        low, high = x.min(), x.max()
        varies = varies or not _is_blank(x, recording.fs)
        for edge in (edge for edge in (low, high) if abs(edge) >= _FULL_SCALE):
            flat = x == edge  # a peak that merely touches full scale is not flat for three samples
            clipped += int(flat.sum()) if np.any(flat[2:] & flat[1:-1] & flat[:-2]) else 0
    if not varies:
        yield SILENT
    elif clipped:
        yield f"clipping: {clipped:,} samples are at full scale; record with less gain, or leave it out"


def tier_faults(tiers: Sequence[Tier], fs: int, frames: int) -> Iterator[str]:
    """The faults of an annotation. `fs` is 0 if its recording cannot be opened."""

    def some(found: Sequence[Interval], tier: Tier, what: str) -> str:
        return f"tier {tier.name!r} has {len(found)} {what}, the first at {found[0].start:g} s"

    ends = [tier.end for tier in tiers if tier.end is not None]
    reach = max([*ends, *(tier.intervals[-1].end for tier in tiers if tier.intervals)], default=0)
    spoken = [[each for each in tier.intervals if not is_silence(each.label)] for tier in tiers]
    if fs:
        cut = any(each[-1].end * fs > frames + OVERHANG + 0.5 for each in spoken if each)
        longer = cut or reach > frames / fs + _LENGTH_SLACK
        if longer or (ends and reach < frames / fs - _LENGTH_SLACK):
            than = f"{'longer' if longer else 'shorter'} than its audio ({frames / fs:g} s)"
            remedy = "check that they belong together and that neither was cut"
            yield f"the annotation ({reach:g} s) is {than}; {remedy}"
    if repeated := [name for name, count in Counter(tier.name for tier in tiers).items() if count > 1]:
        yield f"more than one tier is called {listing(repeated)}; rename one, or give --tier a number"
    for tier, intervals in zip(tiers, spoken, strict=True):
        if overlaps := [b for a, b in pairwise(intervals) if b.start < a.end - 1e-6]:
            yield some(overlaps, tier, "overlapping intervals") + "; move their boundaries"
        if tier.kind == "interval" and (empty := [each for each in intervals if each.end == each.start]):
            yield some(empty, tier, "labelled intervals of no length") + "; move their boundaries"
        if unknown := [each for each in intervals if each.label.strip() in ("spn", "<unk>")]:
            yield some(unknown, tier, "unknown words") + "; add them to the aligner's dictionary"


def class_faults(tokens: pd.DataFrame, classes: pd.Series) -> Iterator[str]:
    """What would keep these classes from being compared fairly."""
    counts = classes[classes != ""].value_counts()
    if blank := int((classes == "").sum()):
        yield f"{blank:,} tokens have no {classes.name}; fill it in, or they are left out of the scores"
    if len(counts) == 1:
        yield f"every token is of class {counts.index[0]!r}; give classes with --join, --names or --label"
    if not 1 < len(counts) <= MOST_CLASSES:  # probably the words themselves
        return
    if len(rare := counts[counts < 5]):
        yield f"fewer than 5 tokens of class {listing(rare.index)}; correct the spelling, or add tokens"
    if "speaker" in tokens and tokens["speaker"].nunique() > 1:
        spread = tokens["speaker"].groupby(classes).nunique().drop("", errors="ignore")
        if len(lone := spread[spread == 1]):
            yield f"only one speaker has class {listing(lone.index)}; add more, or voice is a cue to it"
