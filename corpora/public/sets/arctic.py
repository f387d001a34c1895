"""Sixty sentences of CMU ARCTIC, each read by the speakers bdl and slt."""

import re
from pathlib import Path

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..aligned import NEEDS, align, vowel_table
from ..declaration import DataSet, Files
from ..writing import copy

_TABLE = "speech/arctic_stress/vowels.csv"


def _build(files: Files, folder: Path, run: Run) -> None:
    corpus = (folder / _TABLE).parent
    prompts = dict(re.findall(r'\( (\w+) "(.*)" \)', files["cmuarctic.data"].read_text("utf-8")))
    for name in (name for name in files if name.endswith(".wav")):
        copy(files[name], corpus / name)
        words = re.findall(r"[a-z]+(?:'[a-z]+)*", prompts[Path(name).stem].lower())
        (corpus / name).with_suffix(".lab").write_bytes(f"{' '.join(words)}\n".encode())
    write_table(vowel_table(align(corpus, ".wav", run)), folder / _TABLE)


SET = DataSet(
    content=f"120 read sentences with their transcripts and vowels, 2 speakers; {NEEDS}",
    credit="CMU ARCTIC, by John Kominek and Alan W Black (2003)",
    licence="free for any purpose; © 2003 Carnegie Mellon University",
    origin="mirrors",
    outputs=(_TABLE,),
    command="check {file}",
    build=_build,
)
