"""The Free Spoken Digit Dataset: takes 0 to 19 of each speaker's ten digits."""

from pathlib import Path

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..declaration import DataSet, Files
from ..writing import copy

_TABLE = "speech/digits.csv"
_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def _build(files: Files, folder: Path, run: Run) -> None:
    rows = {}
    for name, file in files.items():
        digit, speaker, take = name.removesuffix(".wav").split("_")
        path = f"fsdd/{speaker}/{name}"
        copy(file, folder / "speech" / path)
        rows[speaker, digit, int(take)] = {"path": path, "speaker": speaker, "label": _WORDS[int(digit)]}
    write_table(pd.DataFrame(rows[key] for key in sorted(rows)), folder / _TABLE)


SET = DataSet(
    content="1,200 spoken digits at 8 kHz, 6 speakers",
    credit="Free Spoken Digit Dataset, by Zohar Jackson and contributors",
    licence="CC BY-SA 4.0",
    origin="the publisher",
    outputs=(_TABLE,),
    command="compare {file} --label label --hold-out speaker -o results/digits",
    build=_build,
)
