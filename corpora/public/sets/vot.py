"""Chodroff & Wilson's (2018) word-initial stops, in the words that were spoken in isolation."""

from pathlib import Path

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..declaration import DataSet, Files
from ..rdata import read_data_frame

_TABLE = "cues/chodroff_wilson_vot_isolated.csv"
_COLUMNS = {
    "Talker": "talker",
    "gender": "gender",
    "category": "stop",
    "voicing": "voicing",
    "Word": "word",
    "Vowel": "vowel",
    "VOT": "vot_ms",
    "f0": "f0_hz",
    "vowel_duration": "vowel_ms",
    "word_duration": "word_ms",
}


def _build(files: Files, folder: Path, run: Run) -> None:
    source = read_data_frame(files["ChodroffWilson2018.RData"]).query("speechstyle == 'isolated'")
    table = source[list(_COLUMNS)].rename(columns=_COLUMNS).round(2)
    table["stop"] = table["stop"].str.strip("/")
    table["voicing"] = table["voicing"].map({"yes": "voiced", "no": "voiceless"})
    write_table(table, folder / _TABLE)


SET = DataSet(
    content="The VOT, f0 and vowel duration of 6,709 English stops, 24 talkers",
    credit="Chodroff & Wilson (2018)",
    licence="inside a GPL-3 package",
    origin="a mirror",
    outputs=(_TABLE,),
    command=(
        "compare {file} --label voicing --cues vot_ms,f0_hz --speaker talker -c gaussian -c centred "
        "-o results/vot"
    ),
    build=_build,
)
