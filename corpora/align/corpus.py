"""Turn a folder of recordings and transcripts into TextGrids of words and phones."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...runtime import StrPath
from ...runtime.output import protect_inputs
from ...runtime.progress import Progress, silent
from ...runtime.wording import cause, listing
from ..folders import NO_AUDIO, File, beside, pair_up, scan, speaker_of
from ..formats.audio import open_audio, sample_span
from ..formats.labels import read_tiers, read_transcript
from ..formats.textgrid import write_textgrid
from ..text import fold
from ..tiers import Tier, is_silence, matching_tiers
from .decoder import align_utterance, check_length, pocketsphinx
from .lexicon import Lexicon, Pronunciation, read_dictionary

if TYPE_CHECKING:  # the workers import this module, and need no pandas
    import pandas as pd

_BYTES_FOR_A_WORKER = 2_000_000  # about a minute of audio, which repays starting a process


@dataclass(frozen=True)
class Alignment:
    """What `align_corpus` did.

    Attributes
    ----------
    written, kept : list of Path
        The new TextGrids, and those that were there already and were left alone.
    skipped : DataFrame
        The recordings and utterances that failed, each with its reason.
    unknown : dict
        The words with no pronunciation, commonest first, and how often each occurs.
    """

    written: list[Path]
    kept: list[Path]
    skipped: pd.DataFrame
    unknown: dict[str, int]


class _Utterance(NamedTuple):
    start: float
    end: float
    speaker: str
    words: list[str]


class _Job(NamedTuple):
    audio: str
    utterances: list[_Utterance]
    pronunciations: dict[str, list[Pronunciation]]
    channels: dict[str, int | None]  # by speaker
    named: bool  # whether tiers carry their speaker's name
    lenient: bool


_Skip = tuple[str, float, float, str, str]


def _utterances(files: list[str], tiers: Sequence[str], speaker: str, lexicon: Lexicon) -> list[_Utterance]:
    """What is said in a recording: its transcript, or the intervals of the tiers that were asked for."""
    texts = ((file, read_transcript(file)) for file in files)
    if not tiers:
        text = next((text for _, text in texts if text is not None), None)
        if text is None:
            raise ValueError("no transcript; add a .lab or .txt file of the same name, or give --tier")
        return [_Utterance(nan, nan, speaker, lexicon.words(text))]
    grid = next((file for file, text in texts if text is None), None)
    every = read_tiers(grid) if grid else []
    found = {id(tier): tier for name in tiers for tier in matching_tiers(every, name)}.values()
    utterances = [
        _Utterance(start, end, tier.speaker or (tier.name if len(tiers) > 1 else speaker), words)
        for tier in found
        for start, end, label in tier.intervals
        if not is_silence(label) and (words := lexicon.words(label))
    ]
    if not utterances:
        raise ValueError(f"no text on tier {listing(tiers)}; the tiers are {listing(t.name for t in every)}")
    return utterances


def _align(job: _Job, utterance: _Utterance) -> tuple[Tier, Tier, list[str]]:
    if not utterance.words:
        raise ValueError("the transcript has no words")
    if unknown := dict.fromkeys(word for word in utterance.words if not job.pronunciations[word]):
        raise ValueError(f"not in the dictionary: {listing(unknown)}; respell them, or give --dictionary")
    with open_audio(job.audio, job.channels[utterance.speaker]) as recording:
        fs = recording.fs
        first, last = sample_span(utterance.start, utterance.end, fs, recording.frames)
        check_length((last - first) / fs, len(utterance.words))
        words, phones = align_utterance(
            recording.read(first, last), fs, utterance.words, job.pronunciations, first / fs, job.lenient
        )
    prefix, end = f"{utterance.speaker} - " if job.named else "", recording.frames / fs
    return (
        Tier(prefix + "words", words, end=end),
        Tier(prefix + "phones", phones, end=end),
        recording.warnings,
    )


def _run(job: _Job) -> tuple[list[Tier], list[_Skip], list[str]]:
    """The tiers of one recording, the utterances that failed, and any warnings about its audio."""
    tiers: dict[str, Tier] = {}
    skips, notes = [], []
    for utterance in job.utterances:
        try:
            *pair, notes = _align(job, utterance)
        except ValueError as error:
            skips.append(
                (job.audio, utterance.start, utterance.end, utterance.speaker, cause(error, job.audio))
            )
            continue
        for tier in pair:
            before = tiers[tier.name].intervals if tier.name in tiers else []
            tiers[tier.name] = Tier(tier.name, [*before, *tier.intervals], end=tier.end)
    return list(tiers.values()), skips, notes


def _run_all(jobs: list[_Job], workers: int | None) -> Iterable[tuple[list[Tier], list[_Skip], list[str]]]:
    worthwhile = (
        sum(os.path.getsize(job.audio) for job in jobs if os.path.isfile(job.audio)) // _BYTES_FOR_A_WORKER
    )
    if min(len(jobs), worthwhile) <= 1 or workers == 1:
        return map(_run, jobs)
    import joblib  # processes, because pocketsphinx holds the interpreter's lock

    count = min(workers or joblib.cpu_count(), len(jobs), worthwhile)
    results = joblib.Parallel(count, return_as="generator")(map(joblib.delayed(_run), jobs))
    return results  # pyright: ignore[reportReturnType]


def _targets(recordings: list[File], output: Path) -> Iterator[tuple[Path, bool]]:
    """Where each recording's TextGrid goes, and whether a TextGrid is there already in any spelling."""
    for file in recordings:
        target = output.joinpath(*file.folders, file.stem + ".TextGrid")
        grids = [Path(other) for other in beside(target) if other.lower().endswith(".textgrid")]
        yield (grids[0], True) if grids else (target, os.path.lexists(target))


def align_corpus(
    folder: StrPath,
    output: StrPath,
    *,
    dictionary: StrPath | None = None,
    tiers: Sequence[str] = (),
    transcripts: StrPath | None = None,
    channel: int | Mapping[str, int] | None = None,
    lenient: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Alignment:
    """Align English recordings with their transcripts, and write a TextGrid of words and phones for each.

    A TextGrid that is already in `output` is never replaced, since someone may have corrected it. So a second
    run aligns only what the first one left. What failed is listed in ``skipped.csv``.

    Parameters
    ----------
    folder : path
        Recordings, each with a ``.lab`` or ``.txt`` file of the same name.
    output : path
        Gets the same subfolders as `folder`, and may be `folder` itself.
    dictionary : path, optional
        Lines of a word and its ARPAbet phones. They take the place of the model's own entries.
    tiers : list of str, optional
        Take the text from these tiers of each recording's TextGrid, an utterance to an interval.
        If there are several, each is a speaker.
    transcripts : path, optional
        The folder of transcripts, if they are not with the recordings.
    channel : int or dict, optional
        As in `load_corpus`.
    lenient : bool
        Keep alignments that fit poorly, which usually means a wrong transcript.
    """
    import pandas as pd

    from ...runtime.skipped import SKIPPED_COLUMNS
    from ...runtime.tables import write_table
    from ..formats.tables import protect_other_table

    output = Path(output).absolute()
    if output.is_file():
        raise ValueError(f"{output}: this is a file; give a folder name")
    protect_inputs([report := output / "skipped.csv"], [dictionary] if dictionary else [])
    protect_other_table(report, SKIPPED_COLUMNS)
    bundled = pocketsphinx().get_model_path("en-us/cmudict-en-us.dict")
    lexicon = Lexicon(bundled, read_dictionary(dictionary) if dictionary else {})
    pronounce = cache(lexicon.pronounce)
    channels = (
        {fold(name): n for name, n in channel.items()} if isinstance(channel, Mapping) else {"*": channel}
    )
    found = scan(folder)
    if not found.recordings:
        raise ValueError(f"{folder}: no audio files in this folder or below it")
    texts = (scan(transcripts) if transcripts else found).annotations
    paired = list(pair_up(found.recordings, texts))
    used = {file for files in paired for file in files}
    lone = [(file.path, NO_AUDIO) for file in texts if file.path not in used and file.suffix == ".lab"]
    skips: list[_Skip] = [(path, nan, nan, "", reason) for path, reason in found.faults + lone]
    planned: dict[Path, _Job] = {}
    kept, unknown = [], Counter[str]()
    for file, files, (target, exists) in zip(
        found.recordings, paired, _targets(found.recordings, output), strict=True
    ):
        try:
            if exists and tiers and files[:1] == [str(target)]:
                raise ValueError(
                    "its TextGrid is the transcript, and is not replaced; choose another output folder"
                )
            if target in planned:
                raise ValueError(
                    f"{os.path.basename(planned[target].audio)} has the same name; rename one of them"
                )
            if exists:
                kept.append(target)
                continue
            utterances = _utterances(files, tiers, speaker_of(file), lexicon)
        except (ValueError, OSError) as error:
            skips.append((file.path, nan, nan, speaker_of(file), str(error)))
            continue
        words = [word for utterance in utterances for word in utterance.words]
        unknown.update(word for word in words if not pronounce(word))
        speakers = {each.speaker: channels.get(fold(each.speaker), channels.get("*")) for each in utterances}
        named = list(speakers) != [speaker_of(file)]
        planned[target] = _Job(
            file.path, utterances, {word: pronounce(word) for word in words}, speakers, named, lenient
        )

    written = []
    for done, (target, (aligned, failed, notes)) in enumerate(
        zip(planned, _run_all(list(planned.values()), jobs), strict=True), 1
    ):
        if aligned:
            write_textgrid(aligned, target)
            written.append(target)
        skips += failed
        for note in notes:
            warnings.warn(note, stacklevel=2)
        progress("Aligning", done, len(planned))
    skipped = pd.DataFrame(skips, columns=SKIPPED_COLUMNS)
    if skips:
        write_table(skipped, report)
    else:
        report.unlink(missing_ok=True)
    return Alignment(written, kept, skipped, dict(unknown.most_common()))
