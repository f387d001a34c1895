"""Turn a folder of recordings and transcripts into TextGrids of words and phones."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import nan
from pathlib import Path
from typing import Annotated, NamedTuple

import pandas as pd

from ...runtime import StrPath
from ...runtime.options import Run, takes_options
from ...runtime.output import check_folder
from ...runtime.skipped import SKIPPED_COLUMNS, set_aside, write_skipped
from ...runtime.wording import cause, listing
from ...runtime.workers import run_tasks
from ..folders import NO_AUDIO, File, beside, pair_folders, scan, speaker_of
from ..formats.audio import open_audio, sample_span
from ..formats.labels import read_tiers, read_transcript
from ..formats.textgrid import write_textgrid
from ..selection import Selection
from ..tiers import Tier, is_silence, matching_tiers
from .decoder import align_utterance, check_length
from .grammar import Slot, fewest_words, vocabulary
from .lexicon import Lexicon, read_dictionary
from .phones import Pronunciation
from .search import pocketsphinx
from .transcript import read_slots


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

    Examples
    --------
    >>> from cochlearn.corpora import align_corpus
    >>> import soundfile
    >>> soundfile.write("a.wav", 0.1 * np.sin(np.arange(8000)), 16000)
    >>> align_corpus(".", "aligned").skipped["reason"].tolist()
    ['no transcript; add a .lab or .txt file of the same name, or give --tier']
    """

    written: list[Path]
    kept: list[Path]
    skipped: pd.DataFrame
    unknown: dict[str, int]


class _Utterance(NamedTuple):
    start: float
    end: float
    speaker: str
    slots: list[Slot]


class _Job(NamedTuple):
    audio: str
    utterances: list[_Utterance]
    pronunciations: dict[str, list[Pronunciation]]
    named: bool  # whether tiers carry their speaker's name


_Fault = tuple[str, float, float, str, str]  # as `SKIPPED_COLUMNS`


def _utterances(files: list[str], tiers: Sequence[str], speaker: str, lexicon: Lexicon) -> list[_Utterance]:
    """What is said in a recording: its transcript, or the intervals of the tiers that were asked for."""
    texts = ((file, read_transcript(file)) for file in files)
    if not tiers:
        text = next((text for _, text in texts if text is not None), None)
        if text is None:
            raise ValueError("no transcript; add a .lab or .txt file of the same name, or give --tier")
        return [_Utterance(nan, nan, speaker, read_slots(text, lexicon))]
    grid = next((file for file, text in texts if text is None), None)
    every = read_tiers(grid) if grid else []
    found = {id(tier): tier for name in tiers for tier in matching_tiers(every, name)}.values()
    utterances = [
        _Utterance(start, end, tier.speaker or (tier.name if len(tiers) > 1 else speaker), slots)
        for tier in found
        for start, end, label in tier.intervals
        if not is_silence(label) and (slots := read_slots(label, lexicon))
    ]
    if not utterances:
        raise ValueError(f"no text on tier {listing(tiers)}; the tiers are {listing(t.name for t in every)}")
    return utterances


def _align(job: _Job, selection: Selection, lenient: bool) -> tuple[list[Tier], list[_Fault], list[str]]:
    """The tiers of one recording, the utterances that failed, and any warnings about its audio."""
    tiers: dict[str, Tier] = {}
    faults, notes = [], []
    for start, end, speaker, slots in job.utterances:
        try:
            if not slots:
                raise ValueError("the transcript has no words")
            if unknown := dict.fromkeys(word for word in vocabulary(slots) if not job.pronunciations[word]):
                remedy = "respell them, or give --dictionary"
                raise ValueError(f"not in the dictionary: {listing(unknown)}; {remedy}")
            with open_audio(job.audio, selection.channel_of(speaker)) as recording:
                fs = recording.fs
                first, last = sample_span(start, end, fs, recording.frames)
                check_length((last - first) / fs, fewest_words(slots))
                x = recording.read(first, last)
            aligned = align_utterance(x, fs, slots, job.pronunciations, first / fs, lenient)
        except ValueError as error:
            faults.append((job.audio, start, end, speaker, cause(error, job.audio)))
            continue
        notes = recording.warnings
        for role, intervals in zip(("words", "phones"), aligned, strict=True):
            name = f"{speaker} - {role}" if job.named else role
            before = tiers[name].intervals if name in tiers else []
            tiers[name] = Tier(name, [*before, *intervals], end=recording.frames / fs)
    return list(tiers.values()), faults, notes


def _align_all(
    planned: dict[Path, _Job], selection: Selection, lenient: bool, run: Run
) -> tuple[list[Path], list[_Fault]]:
    """Write each TextGrid as soon as it is ready. Returns those written, and the utterances that failed."""
    # The first task runs alone, before any worker starts, so it is an empty one.
    targets, jobs = list(planned), [_Job("", [], {}, False), *planned.values()]
    work, written, faults = partial(_align, selection=selection, lenient=lenient), set(), {}
    # Processes, because pocketsphinx holds the interpreter's lock.
    for done, (index, (tiers, failed, notes)) in enumerate(run_tasks(work, jobs, run, processes=True)):
        faults[index] = failed
        if tiers:
            write_textgrid(tiers, targets[index - 1])
            written.add(targets[index - 1])
        for note in notes:
            warnings.warn(note, stacklevel=4)
        run.progress("Aligning", done, len(planned))
    return [path for path in targets if path in written], [f for n in sorted(faults) for f in faults[n]]


def _target(recording: File, output: Path) -> tuple[Path, bool]:
    """Where a recording's TextGrid goes, and whether a TextGrid is there already in any spelling."""
    target = output.joinpath(*recording.folders, recording.stem + ".TextGrid")
    grids = [Path(other) for other in beside(target) if other.lower().endswith(".textgrid")]
    return (grids[0], True) if grids else (target, os.path.lexists(target))


@takes_options
def align_corpus(
    folder: StrPath,
    output: StrPath,
    *,
    dictionary: StrPath | None = None,
    tiers: Sequence[str] = (),
    transcripts: StrPath | None = None,
    lenient: bool = False,
    selection: Annotated[Selection, "channel"],
    run: Annotated[Run, "jobs", "progress"],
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
    lenient : bool
        Keep alignments that fit poorly, which usually means a wrong transcript.
    selection : Selection, optional
        Only its `channel` applies, which may also be given as a keyword.
    run : Run, optional
        Where the work runs. `jobs` and `progress` may also be given as keywords.

    Returns
    -------
    Alignment
        The TextGrids written and kept, the failures, and the unknown words.

    Examples
    --------
    A word that no dictionary has fails its recording:

    >>> from pathlib import Path
    >>> import soundfile
    >>> soundfile.write("a.wav", 0.1 * np.sin(np.arange(8000)), 16000)
    >>> _ = Path("a.lab").write_text("xqzt")
    >>> done = align_corpus(".", "aligned")
    >>> done.written, done.unknown
    ([], {'xqzt': 1})
    """
    output = Path(output).absolute()
    check_folder(output, ["skipped.csv"], [dictionary] if dictionary else [])
    bundled = pocketsphinx().get_model_path("en-us/cmudict-en-us.dict")
    lexicon = Lexicon(bundled, read_dictionary(dictionary) if dictionary else {})
    pronounce = cache(lexicon.pronounce)
    found = scan(folder)
    paired, lone = pair_folders(found, scan(transcripts) if transcripts else found)
    unpaired = [(file.path, NO_AUDIO) for file in lone if file.suffix == ".lab"]
    faults: list[_Fault] = [(path, nan, nan, "", reason) for path, reason in found.faults + unpaired]
    planned: dict[Path, _Job] = {}
    kept, unknown = [], Counter[str]()
    for file in found.recordings:
        files, speaker, (target, exists) = paired[file.path], speaker_of(file), _target(file, output)
        try:
            if exists and tiers and files[:1] == [str(target)]:
                remedy = "choose another output folder"
                raise ValueError(f"its TextGrid is the transcript, and is not replaced; {remedy}")
            if target in planned:
                raise ValueError(f"{Path(planned[target].audio).name} has the same name; rename one of them")
            if exists:
                kept.append(target)
                continue
            utterances = _utterances(files, tiers, speaker, lexicon)
        except (ValueError, OSError) as error:
            faults.append((file.path, nan, nan, speaker, str(error)))
            continue
        words = [word for utterance in utterances for word in vocabulary(utterance.slots)]
        unknown.update(word for word in words if not pronounce(word))
        named = any(utterance.speaker != speaker for utterance in utterances)
        planned[target] = _Job(file.path, utterances, {word: pronounce(word) for word in words}, named)

    written, failed = _align_all(planned, selection, lenient, run)
    rows = pd.DataFrame(faults + failed, columns=SKIPPED_COLUMNS)
    _, skipped = set_aside(rows.drop(columns="reason"), rows["reason"])
    write_skipped(output, skipped, "align")
    return Alignment(written, kept, skipped, dict(unknown.most_common()))
