"""Read speech with transcripts: align it, and list its vowels with their dictionary stress."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ...runtime.options import Run
from ..align.corpus import align_corpus
from ..formats.textgrid import read_textgrid
from ..marks import is_silence
from ..tiers import Interval, find_tier
from .writing import copy

NEEDS = "it is aligned here, which needs the extra `align`"
_VOWEL_LETTERS = "AEIOU"  # in ARPAbet, vowels and nothing else start with one


def align(folder: Path, suffix: str, run: Run) -> list[Path]:
    """Give each recording in the speakers' folders a TextGrid. Returns the recordings that have one."""
    with tempfile.TemporaryDirectory() as scratch:
        # The corpora's own transcripts are right, so a poor fit is no reason to drop a sentence.
        done = align_corpus(folder, scratch, lenient=True, jobs=run.jobs, progress=run.progress)
        targets = {grid: folder / grid.parent.name / grid.name for grid in done.written}
        for grid, target in targets.items():
            copy(grid, target)
    for path, reason in zip(done.skipped["path"], done.skipped["reason"], strict=True):
        warnings.warn(f"{Path(path).name} is left out: {reason}", stacklevel=2)
    return sorted(grid.with_suffix(suffix) for grid in targets.values())


def spoken(recording: Path, tier: str) -> list[Interval]:
    """The words or the phones of a recording that `align` has done."""
    intervals = find_tier(read_textgrid(recording.with_suffix(".TextGrid")), tier).intervals
    return [interval for interval in intervals if not is_silence(interval.label)]


def place(recording: Path) -> dict[str, object]:
    """The first columns of a table that lies beside the speakers' folders."""
    return {"path": f"{recording.parent.name}/{recording.name}", "speaker": recording.parent.name}


def _vowels(recording: Path) -> Iterator[dict[str, object]]:
    every = [phone for phone in spoken(recording, "phones") if phone.label[0] in _VOWEL_LETTERS]
    for word in spoken(recording, "words"):
        vowels = [vowel for vowel in every if word.start <= vowel.start < word.end]
        for start, end, label in vowels:
            yield place(recording) | {
                "label": label[2:],
                "vowel": label[:2],
                "word": word.label,
                "n_syllables": len(vowels),
                "stress_ambiguous": int(not all(vowel.label[2:] for vowel in vowels)),
                "start": round(start, 5),
                "end": round(end, 5),
            }


def vowel_table(recordings: list[Path]) -> pd.DataFrame:
    """A row for each vowel. Its `label` is the stress digit, or blank if the dictionary has several."""
    return pd.DataFrame(row for recording in recordings for row in _vowels(recording))
