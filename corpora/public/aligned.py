"""Read speech with transcripts: align it, and list its vowels with their dictionary stress."""

import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import pandas as pd

from ...runtime.options import Run
from ..align.corpus import align_corpus
from ..formats.textgrid import read_textgrid
from ..marks import is_silence
from ..tiers import Interval, find_tier
from .declaration import Files
from .writing import copy

NEEDS = "it is aligned here, which needs the extra `align`"
_VOWEL_LETTERS = "AEIOU"  # in ARPAbet, vowels and nothing else start with one


def _transcripts(files: Files) -> dict[str, str]:
    """Each sentence's words, from LibriSpeech's lists and ARCTIC's prompts."""
    texts = {}
    for name, file in files.items():
        if name.endswith(".trans.txt"):
            texts |= dict(line.split(" ", 1) for line in file.read_text("utf-8").splitlines())
        elif name == "cmuarctic.data":
            texts |= dict(re.findall(r'\( (\w+) "(.*)" \)', file.read_text("utf-8")))
    return {name: " ".join(re.findall(r"\w+(?:'\w+)*", text.lower())) for name, text in texts.items()}


def align(files: Files, folder: Path, run: Run, dictionary: Path | None = None) -> list[Path]:
    """Put each recording in its speaker's folder, with transcript and TextGrid. Returns those aligned."""
    transcripts, recordings = _transcripts(files), []
    for name in (PurePosixPath(name) for name in files if name.endswith((".flac", ".wav"))):
        recording = folder / name.parts[0] / name.name
        copy(files[str(name)], recording)
        recording.with_suffix(".lab").write_bytes(f"{transcripts[name.stem]}\n".encode())
        recordings.append(recording)
    with tempfile.TemporaryDirectory() as scratch:
        # The corpora's own transcripts are right, so a poor fit is no reason to drop a sentence.
        done = align_corpus(
            folder, scratch, dictionary=dictionary, lenient=True, jobs=run.jobs, progress=run.progress
        )
        for grid in done.written:
            copy(grid, folder / grid.parent.name / grid.name)
    if not done.written:
        raise ValueError(f"no sentence could be aligned: {done.skipped['reason'].iloc[0]}")
    for path, reason in zip(done.skipped["path"], done.skipped["reason"], strict=True):
        warnings.warn(f"{Path(path).name} is left out: {reason}", stacklevel=2)
    return sorted(each for each in recordings if each.with_suffix(".TextGrid").is_file())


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
