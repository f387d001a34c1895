"""Hillenbrand et al.'s (1995) measurements of twelve vowels, with their listeners' votes."""

from pathlib import Path

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..declaration import DataSet, Files
from ..rdata import read_data_frame

_TABLE = "cues/hillenbrand1995_vowels.csv"
GROUPS = {"m": "man", "w": "woman", "b": "boy", "g": "girl"}
_NAMES = {"speaker": "talker", "type": "group", "dur": "duration_ms", "correct": "listener_pct_correct"}
_TOKEN = ["file", "speaker", "type", "vowel", "ipa"]
# The source fills in the formants at 20% and 80% where Hillenbrand could not measure them.
_CUES = ["dur", "f0", "f1", "f2", "f3", "f1_2", "f2_2", "f1_8", "f2_8"]


def _build(files: Files, folder: Path, run: Run) -> None:
    source = read_data_frame(files["h95_data.RDS"]).sort_values("file")
    source["type"] = source["type"].map(GROUPS)
    votes = source[sorted(set(source["vowel"]))].add_prefix("votes_")
    write_table(source[[*_TOKEN, *_CUES, "correct"]].rename(columns=_NAMES).join(votes), folder / _TABLE)


SET = DataSet(
    content="The durations, f0 and formants of 1,668 vowels, 139 talkers, with 20 listeners' votes",
    credit="Hillenbrand, Getty, Clark & Wheeler (1995)",
    licence="MIT repository",
    origin="Santiago Barreda, with Hillenbrand's permission",
    outputs=(_TABLE,),
    command=(
        "compare {file} --label vowel --cues duration_ms,f0,f1_2,f2_2,f1_8,f2_8 --log --speaker talker "
        "-c gaussian -c centred -o results/hillenbrand"
    ),
    build=_build,
)
