"""Hillenbrand et al.'s (1995) recordings of /hVd/ words, with the vowels' times, formants and votes."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..declaration import DataSet, Files
from ..writing import copy_as_flac
from . import hillenbrand
from .hillenbrand import GROUPS

_TABLE = "speech/hillenbrand/tokens.csv"
_VOWELS = ("iy", "ih", "ei", "eh", "ae", "ah", "aw", "oa", "oo", "uw", "uh", "er")  # as the votes are
_WORDS = ("heed", "hid", "hayed", "head", "had", "hod", "hawed", "hoed", "hood", "who'd", "hud", "heard")


def _read_rows(file: Path, columns: Sequence[str]) -> pd.DataFrame:
    """The first numbers of each token's line, by its name, such as m01ae. Other lines explain the columns."""
    lines = (line.split() for line in file.read_text("latin-1").splitlines())
    rows = {
        cells[0][:5]: cells[1 : len(columns) + 1]
        for cells in lines
        if cells and re.match(r"[mwbg]\d\d[a-z]{2}", cells[0])
    }
    return pd.DataFrame(rows.values(), list(rows), list(columns)).apply(pd.to_numeric).sort_index()


def _read_measurements(file: Path, columns: Sequence[str]) -> pd.DataFrame:
    """As `_read_rows`, with a blank for each 0, which marks a formant that could not be measured."""
    table = _read_rows(file, columns).astype("Int64")
    return table.mask(table == 0)


def _build(files: Files, folder: Path, run: Run) -> None:
    times = (_read_rows(files["timedata.dat"], ["start", "end", "steady1", "steady2"]) / 1000).round(4)
    name = times.index.to_series()
    path = "audio/" + name + ".flac"
    durations = []
    for done, each in enumerate(name, 1):
        durations.append(copy_as_flac(files[f"{each}.wav"], (folder / _TABLE).parent / path[each]))
        run.progress("Building", done, len(name))
    tokens = pd.DataFrame(
        {
            "path": path,
            "start": times["start"],
            "end": times["end"],
            "speaker": name.str[:3],
            "label": name.str[3:],
            "word": name.str[3:].map(dict(zip(_VOWELS, _WORDS, strict=True))),
            "group": name.str[0].map(GROUPS),
            "file_dur": durations,
            "steady1": times["steady1"],
            "steady2": times["steady2"],
        }
    )
    votes = _read_rows(files["iddata.dat"], ["correct", *(f"heard_{vowel}" for vowel in _VOWELS)])
    votes = votes.drop(columns="correct")
    contour = [f"F{formant}_{percent}" for percent in range(10, 90, 10) for formant in (1, 2, 3)]
    measured = _read_measurements(files["bigdata.dat"], ["dur_ms", "f0", "F1", "F2", "F3", *contour])
    write_table(tokens.join(votes).assign(n_listeners=votes.sum(axis=1)).join(measured), folder / _TABLE)


SET = DataSet(
    content="Recordings of 1,668 /hVd/ words, 139 talkers, with hand-edited formants and 20 listeners' votes",
    credit=hillenbrand.SET.credit,
    licence="© 1995 James Hillenbrand; MIT at github.com/santiagobarreda/hillenbrand_et_al_1995",
    origin="mirrors",
    outputs=(_TABLE,),
    command="compare {file} --label label --hold-out speaker -o results/vowels",
    build=_build,
)
