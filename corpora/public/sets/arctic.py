"""Sixty sentences of CMU ARCTIC, each read by the speakers bdl and slt."""

from pathlib import Path

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..aligned import NEEDS, align, vowel_table
from ..declaration import DataSet, Files

_TABLE = "speech/arctic_stress/vowels.csv"


def _build(files: Files, folder: Path, run: Run) -> None:
    write_table(vowel_table(align(files, (folder / _TABLE).parent, run)), folder / _TABLE)


SET = DataSet(
    content=f"120 read sentences with their transcripts and vowels, 2 speakers; {NEEDS}",
    credit="CMU ARCTIC, by John Kominek and Alan W Black (2003)",
    licence="free for any purpose; © 2003 Carnegie Mellon University",
    origin="mirrors",
    outputs=(_TABLE,),
    command="check {file}",
    build=_build,
)
