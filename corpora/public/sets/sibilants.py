"""The spectra of word-initial sibilants in LibriSpeech, from a case study of PolyglotDB."""

from pathlib import Path

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..declaration import DataSet, Files

_TABLE = "cues/librispeech_sibilants.csv"


def _genders(file: Path) -> dict[int, str]:
    rows = (line.split("|") for line in file.read_text("utf-8").splitlines() if not line.startswith(";"))
    return {int(row[0]): {"F": "female", "M": "male"}[row[1].strip()] for row in rows}


def _build(files: Files, folder: Path, run: Run) -> None:
    source = pd.read_csv(files["sibilant_spectral_output.csv"], keep_default_na=False, na_values=[""])
    source = source[source["phone_label"].isin(["S", "SH"])].sort_values("speaker", kind="stable")
    table = {
        "talker": source["speaker"],
        "gender": source["speaker"].map(_genders(files["SPEAKERS.TXT"])),
        "phone": source["phone_label"].str.lower(),
        "word": source["word_label"],
        "next_phone": source["following_phone_label"],
        "vowel": source["nucleus"],
        "duration_ms": (1000 * source["phone_duration"]).round().astype(int),
        "speech_rate": source["utterance_speech_rate"].round(2),
        "cog_hz": source["cog"].round(1),
        "peak_hz": source["peak"].round(1),
    }
    write_table(pd.DataFrame(table), folder / _TABLE)


SET = DataSet(
    content="Automatic measurements of 3,939 /s/ and /ʃ/, 40 talkers",
    credit="Montreal Corpus Tools, on LibriSpeech (Panayotov, Chen, Povey & Khudanpur 2015)",
    licence="MIT repository; LibriSpeech is CC BY 4.0",
    origin="the publisher, and a mirror for the talkers' genders",
    outputs=(_TABLE,),
    command="reproduce social --data {file}",
    build=_build,
)
