"""Summarise a corpus, and list its problems with their remedies. Nothing is changed."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from ..runtime import StrPath
from ..runtime.progress import Progress, silent
from ..runtime.wording import cause, listing
from .columns import class_labels, column_named
from .folders import beside, first_annotation
from .formats.audio import OVERHANG, Recording, open_audio, sample_span
from .formats.labels import read_tiers
from .text import fold
from .tiers import Interval, Tier, is_silence
from .tokens import Corpus, NoTokensError, load_corpus

PROBLEM_COLUMNS = ["path", "problem", "remedy"]

_BLOCK = 2**20
_FULL_SCALE = 0.98  # the top of mu-law, and just below that of 8 bits
_LENGTH_SLACK = 0.05  # seconds by which a grid may differ from its audio: aligners round to frames
_MOST_CLASSES = 12


@dataclass(frozen=True)
class CorpusReport:
    """What `check_corpus` found. ``str()`` gives it as text.

    Attributes
    ----------
    tokens, usable, recordings : int
        Tokens selected, those of them that can be read, and the audio files that they lie in.
    hours : float
        The length of those files.
    speakers, classes : dict
        Usable tokens for each speaker and class.
    rates, tiers : dict
        Recordings for each sample rate and tier name.
    problems : DataFrame
        ``path``, ``problem`` and ``remedy``.
    """

    tokens: int
    usable: int
    recordings: int
    hours: float
    speakers: dict[str, int]
    classes: dict[str, int]
    rates: dict[int, int]
    tiers: dict[str, int]
    problems: pd.DataFrame

    def __str__(self) -> str:
        def counts(values: dict[Any, int], unit: str = "") -> str:
            shown = [f"{name}{unit} ({count:,})" for name, count in list(values.items())[:_MOST_CLASSES]]
            more = [f"and {len(values) - len(shown):,} more"] * (len(values) > len(shown))
            return ", ".join(shown + more) or "none"

        length = f"{self.hours:.3g} hours ({self.hours * 3600:,.1f} s)"
        audio = [f"Recordings  {self.recordings:,}, {length}", f"Rates       {counts(self.rates, ' Hz')}"]
        lines = [
            f"Tokens      {self.usable:,} usable of {self.tokens:,}",
            f"Speakers    {len(self.speakers):,}: {counts(self.speakers)}",
            f"Classes     {len(self.classes):,}: {counts(self.classes)}",
            *([*audio, f"Tiers       {counts(self.tiers)}"] if self.recordings else []),
            f"Problems    {len(self.problems):,}",
        ]
        lines += [
            f"{path}: {problem}; {remedy}" for path, problem, remedy in self.problems.to_numpy().tolist()
        ]
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


@dataclass
class _File:
    """A recording, and what is found out about it. A fault is a file and "problem; remedy"."""

    path: str
    annotation: str | None
    tokens: list[tuple[int, float, float, int | None]] = field(default_factory=list)  # row, times, channel
    usable: list[int] = field(default_factory=list)
    fs: int = 0
    frames: int = 0
    tiers: list[str] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)


def _level_faults(recording: Recording) -> Iterator[str]:
    """Read all the samples, which also finds damage and channels that differ."""
    clipped, varies = 0, False
    for first in range(0, recording.frames, _BLOCK):
        x = recording.read(first, min(first + _BLOCK, recording.frames))
        low, high = x.min(), x.max()
        varies |= bool(high > low)
        for edge in (edge for edge in (low, high) if abs(edge) >= _FULL_SCALE):
            flat = x == edge  # a peak that merely touches full scale is not flat for three samples
            clipped += int(flat.sum()) if np.any(flat[2:] & flat[1:-1] & flat[:-2]) else 0
    if not varies:
        yield "the audio is silent; check the channel, or record it again"
    elif clipped:
        yield f"clipping: {clipped:,} samples are at full scale; record with less gain, or leave it out"


def _tier_faults(tiers: Sequence[Tier], fs: int, frames: int) -> Iterator[str]:
    def some(found: Sequence[Interval], tier: Tier, what: str) -> str:
        return f"tier {tier.name!r} has {len(found)} {what}, the first at {found[0].start:g} s"

    ends = [tier.end for tier in tiers if tier.end is not None]
    reach = max([*ends, *(tier.intervals[-1].end for tier in tiers if tier.intervals)], default=0)
    spoken = [[each for each in tier.intervals if not is_silence(each.label)] for tier in tiers]
    if fs:
        cut = any(each[-1].end * fs > frames + OVERHANG + 0.5 for each in spoken if each)
        longer = cut or reach > frames / fs + _LENGTH_SLACK
        if longer or (ends and reach < frames / fs - _LENGTH_SLACK):
            lengths = (
                f"({reach:g} s) is {'longer' if longer else 'shorter'} than its audio ({frames / fs:g} s)"
            )
            yield f"the annotation {lengths}; check that they belong together and that neither was cut"
    if repeated := [name for name, count in Counter(tier.name for tier in tiers).items() if count > 1]:
        yield f"more than one tier is called {listing(repeated)}; rename one, or give --tier a number"
    for tier, intervals in zip(tiers, spoken, strict=True):
        if overlaps := [b for a, b in pairwise(intervals) if b.start < a.end - 1e-6]:
            yield some(overlaps, tier, "overlapping intervals") + "; move their boundaries"
        if tier.kind == "interval" and (empty := [each for each in intervals if each.end == each.start]):
            yield some(empty, tier, "labelled intervals of no length") + "; move their boundaries"
        if unknown := [each for each in intervals if each.label.strip() in ("spn", "<unk>")]:
            yield some(unknown, tier, "unknown words") + "; add them to the aligner's dictionary"


def _inspect_audio(file: _File) -> _File:
    for channel in dict.fromkeys(token[3] for token in file.tokens):
        try:
            with open_audio(file.path, channel) as recording:
                file.fs, file.frames = recording.fs, recording.frames
                texts = [*_level_faults(recording), *recording.warnings]
        except (ValueError, OSError) as error:
            file.faults.append((file.path, cause(error, file.path)))
            continue
        for row, start, end, _ in (token for token in file.tokens if token[3] == channel):
            try:
                sample_span(start, end, file.fs, file.frames)
                file.usable.append(row)
            except ValueError as error:
                texts.append(f"{error} (token at {start:g} s); correct its times")
        file.faults += [(file.path, text.removeprefix(f"{file.path}: ")) for text in texts]
    return file


def _inspect_annotation(file: _File) -> None:
    if file.annotation:
        try:
            tiers = read_tiers(file.annotation, file.fs or None)
        except (ValueError, OSError) as error:
            file.faults.append((file.annotation, cause(error, file.annotation)))
            return
        file.tiers = list(dict.fromkeys(tier.name or "(unnamed)" for tier in tiers))
        file.faults += [(file.annotation, text) for text in _tier_faults(tiers, file.fs, file.frames)]


def _files(tokens: pd.DataFrame) -> list[_File]:
    blanks = {"path": "", "annotation": "", "start": nan, "end": nan, "channel": pd.NA}
    columns = [
        tokens[name].tolist() if name in tokens else [blank] * len(tokens) for name, blank in blanks.items()
    ]
    files: dict[str, _File] = {}
    for row, (path, annotation, start, end, channel) in enumerate(zip(*columns, strict=True)):
        if path not in files:
            files[path] = _File(path, annotation or first_annotation(beside(path)))
        files[path].tokens.append((row, start, end, None if channel is pd.NA else channel))
    return list(files.values())


def _corpus_faults(files: list[_File], source: str) -> Iterator[tuple[str, str]]:
    """What shows only when recordings are compared."""
    annotated = any(file.annotation for file in files)
    tiers = Counter(Tier(name, ()).role for file in files for name in file.tiers)
    usual = [role for role in ("words", "phones") if 2 * tiers[role] > len(files)]
    stems: dict[str, str] = {}
    for file in files:
        if not file.annotation and file.fs and (annotated or beside(file.path)):
            yield file.path, "no annotation; add a TextGrid of the same name, or run `cochlearn align`"
        roles = {Tier(name, ()).role for name in file.tiers}
        for role in (role for role in usual if roles and role not in roles):
            yield file.annotation or "", f"no tier of {role}, which most files have; add it, or rename it"
        if (other := stems.setdefault(fold(os.path.splitext(file.path)[0]), file.path)) != file.path:
            yield file.path, f"{os.path.basename(other)} has the same name; if it is a copy, remove one"
    if len(rates := sorted({file.fs for file in files if file.fs})) > 1:
        text = f"the recordings have {len(rates)} sample rates, from {rates[0]} to {rates[-1]} Hz"
        yield source, f"{text}; resample them to one rate, or the bandwidth may give away the class"


def _class_faults(tokens: pd.DataFrame, classes: pd.Series) -> Iterator[str]:
    counts = classes[classes != ""].value_counts()
    if blank := int((classes == "").sum()):
        yield f"{blank:,} tokens have no {classes.name}; fill it in, or they are left out of the scores"
    if len(counts) == 1:
        yield f"every token is of class {counts.index[0]!r}; give classes with --join, --names or --label"
    if not 1 < len(counts) <= _MOST_CLASSES:  # probably the words themselves
        return
    if len(rare := counts[counts < 5]):
        yield f"fewer than 5 tokens of class {listing(rare.index)}; correct the spelling, or add tokens"
    if "speaker" in tokens and tokens["speaker"].nunique() > 1:
        spread = tokens["speaker"].groupby(classes).nunique().drop("", errors="ignore")
        if len(lone := spread[spread == 1]):
            yield f"only one speaker has class {listing(lone.index)}; add more, or voice is a cue to it"


def _problems(faults: list[tuple[str, str]]) -> pd.DataFrame:
    rows = []
    for path, text in sorted(dict.fromkeys(faults), key=lambda fault: fault[0]):
        problem, _, remedy = text.rpartition("; ")
        if remedy.startswith("the tiers are"):
            problem, remedy = text, "choose one with --tier, or rename it"
        rows.append((path, problem, remedy) if problem else (path, text, "correct it, or leave it out"))
    return pd.DataFrame(rows, columns=PROBLEM_COLUMNS, dtype=str)


def check_corpus(
    source: StrPath,
    label: str | None = None,
    *,
    jobs: int | None = None,
    progress: Progress = silent,
    **selection: Any,
) -> CorpusReport:
    """Read every recording and annotation of a source, and report on them.

    Parameters
    ----------
    label : str, optional
        The column of classes. By default ``label``, if there is one.
    **selection
        The options of `load_corpus`.
    """
    name = os.fspath(source)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            corpus, faults = load_corpus(source, **selection), []
        except NoTokensError as error:
            corpus = Corpus(pd.DataFrame(), error.skipped)
            faults = [(name, "no tokens are selected; see the other problems, and check the selection")]
        tokens = corpus.tokens
        files = _files(tokens) if "path" in tokens else []
        with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
            for done, file in enumerate(pool.map(_inspect_audio, files), 1):
                _inspect_annotation(file)
                faults += file.faults
                progress("Checking", done, len(files))
        usable = tokens.iloc[sorted(row for file in files for row in file.usable)] if files else tokens
        classes = pd.Series(dtype=str)
        if len(usable) and (label or column_named(usable, "label")):
            classes = class_labels(usable, label or "label", name)
            faults += [(name, text) for text in _class_faults(usable, classes)]
    for warning in (warning for warning in caught if warning.category is UserWarning):
        path, _, text = str(warning.message).partition(": ")
        faults.append((path, f"{text}; correct the file if that is not meant"))
    faults += _corpus_faults(files, name)
    for path, start, reason in corpus.skipped[["path", "start", "reason"]].to_numpy().tolist():
        faults.append((path or name, reason if pd.isna(start) else f"token at {start:g} s: {reason}"))
    if files:
        same = tokens.duplicated(
            [column for column in ("path", "start", "end", "channel", "speaker") if column in tokens]
        )
        faults += [(path, "a token is listed twice; remove the copy") for path in tokens["path"][same]]

    def tally(values: Any) -> dict[Any, int]:
        return dict(Counter(value for value in values if value).most_common())

    return CorpusReport(
        tokens=len(tokens),
        usable=len(usable),
        recordings=len(files),
        hours=sum(file.frames / file.fs for file in files if file.fs) / 3600,
        speakers=tally(usable["speaker"].tolist() if "speaker" in usable else ()),
        classes=tally(classes.tolist()),
        rates=tally(file.fs for file in files),
        tiers=tally(tier for file in files for tier in file.tiers),
        problems=_problems(faults),
    )
