"""Three sets of the KEEL repository, on which the classifiers are timed and compared."""

from pathlib import Path

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..declaration import DataSet, Files

_MAGIC = "fLength fWidth fSize fConc fConc1 fAsym fM3Long fM3Trans fAlpha fDist"
_COLUMNS = {
    "phoneme": [f"x{number}" for number in range(1, 6)],
    "magic": _MAGIC.split(),
    "vowel": ["split", "speaker", "sex", *(f"x{number}" for number in range(1, 11))],
}


def _build(files: Files, folder: Path, run: Run) -> None:
    for name, columns in _COLUMNS.items():
        table = pd.read_csv(files[f"{name}.dat"], names=[*columns, "label"])
        if "split" in table:
            table["split"] = table["split"].map({0: "train", 1: "test"})
        write_table(table, folder / "tabular" / f"{name}.csv")


SET = DataSet(
    content="Three tables for classifiers: phoneme (5,404 rows), magic (19,020) and Deterding's vowels (990)",
    credit="The KEEL repository",
    licence="none stated",
    origin="a mirror",
    outputs=tuple(f"tabular/{name}.csv" for name in _COLUMNS),
    command="compare {file} --label label --cues x1,x2,x3,x4,x5 -o results/phoneme",
    build=_build,
)
