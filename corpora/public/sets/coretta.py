"""Coretta's (2019) durations of English vowels before voiced and voiceless stops."""

from pathlib import Path

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..declaration import DataSet, Files

_TABLE = "cues/coretta2019_english_durations.csv"
_COLUMNS = {
    "speaker": "talker",
    "word": "word",
    "vowel": "vowel",
    "vowel_ipa": "vowel_ipa",
    "place": "place",
    "voicing": "voicing",
    "num_syl": "syllables",
    "v1_duration": "vowel_ms",
    "c2_clos_duration": "closure_ms",
    "rel_rel": "release_to_release_ms",
    "speech_rate": "speech_rate",
}


def _build(files: Files, folder: Path, run: Run) -> None:
    table = pd.read_csv(files["eng-durations.csv"])[list(_COLUMNS)]
    write_table(table.rename(columns=_COLUMNS).round(3), folder / _TABLE)


SET = DataSet(
    content="The durations of 1,800 English vowels before voiced and voiceless stops, 15 talkers",
    credit="Stefano Coretta (2019)",
    licence="CC BY 4.0",
    origin="the publisher",
    outputs=(_TABLE,),
    command=(
        "compare {file} --label voicing --cues vowel_ms --log --speaker talker --context vowel,syllables "
        "--hold-out talker -c gaussian -c centred -o results/coretta"
    ),
    build=_build,
)
