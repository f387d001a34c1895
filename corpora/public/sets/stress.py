"""170 sentences of LibriSpeech, with their vowels' stress and the Helsinki corpus's word prominence."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..aligned import NEEDS, align, place, spoken, vowel_table
from ..declaration import DataSet, Files

_TABLE = "speech/stress.csv"
_CORPUS = "librispeech_stress"
_CLASSES = {"0": "unstressed", "1": "stressed"}

_Rated = tuple[str, str, str]  # a word, its class of prominence, and the number behind the class


def _rated_chapters(file: Path) -> dict[str, list[_Rated]]:
    """The words of each SPEAKER-CHAPTER, without the punctuation."""
    chapters, chapter = defaultdict(list), ""
    for word, label, *rest in (line.split("\t") for line in file.read_text("utf-8").splitlines()):
        if word == "<file>":
            chapter = "-".join(label.split("_")[:2])
        elif any(map(str.isalpha, word)):
            chapters[chapter].append((word.lower(), label, rest[1]))
    return chapters


def _rated_words(recording: Path, chapter: list[_Rated]) -> Iterator[dict[str, object]]:
    """The labels were made on other cuts of these readings, so a sentence is found by its words."""
    words, written = spoken(recording, "words"), [word for word, _, _ in chapter]
    said = [word.label for word in words]
    found = [first for first in range(len(written)) if written[first : first + len(said)] == said]
    if len(found) != 1:
        return
    for (start, end, word), (_, label, real) in zip(words, chapter[found[0] :], strict=False):
        if label != "NA":
            rating = {"label": int(label), "prominence_real": float(real)}
            yield place(recording) | rating | {"word": word, "start": round(start, 5), "end": round(end, 5)}


def _build(files: Files, folder: Path, run: Run) -> None:
    corpus = folder / "speech" / _CORPUS
    recordings, chapters = align(files, corpus, run), _rated_chapters(files["test.txt"])
    words = (row for each in recordings for row in _rated_words(each, chapters[each.stem.rsplit("-", 1)[0]]))
    write_table(pd.DataFrame(words), corpus / "words.csv")
    vowels = vowel_table(recordings)
    write_table(vowels, corpus / "vowels.csv")
    tokens = vowels.query("n_syllables > 1 and stress_ambiguous == 0 and label in ['0', '1']")
    tokens = tokens.assign(path=f"{_CORPUS}/" + tokens["path"], label=tokens["label"].map(_CLASSES))
    write_table(tokens[["path", "start", "end", "speaker", "word", "vowel", "label"]], folder / _TABLE)


SET = DataSet(
    content=f"About 1,500 stressed and unstressed vowels in 170 read sentences, 37 speakers; {NEEDS}",
    credit=(
        "LibriSpeech (Panayotov, Chen, Povey & Khudanpur 2015); the Helsinki Prosody Corpus (Talman, Suni, "
        "Celikkanat, Kakouros, Tiedemann & Vainio 2019)"
    ),
    licence="CC BY 4.0",
    origin="a mirror for the audio, and the publisher of the prominence labels",
    outputs=(_TABLE, f"speech/{_CORPUS}/words.csv", f"speech/{_CORPUS}/vowels.csv"),
    command="compare {file} --label label --hold-out speaker -o results/stress",
    build=_build,
)
