"""DeepVOT's sample: word-initial stops with hand-marked VOT, some of them prevoiced."""

from pathlib import Path, PurePosixPath

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ...formats.textgrid import read_textgrid
from ..declaration import DataSet, Files
from ..writing import copy, copy_as_flac

_TABLE = "speech/deepvot/tokens.csv"
_SPELLINGS = {"c": "k", "q": "k"}
_LOOK_PREVOICED = (155, 219, 233)  # model-labelled; they are marked positive, and left so


def _build(files: Files, folder: Path, run: Run) -> None:
    session = {tier.name: tier.intervals for tier in read_textgrid(files["001_WA_BM_picName1.TextGrid"])}
    rows, home = [], (folder / _TABLE).parent
    for name in (PurePosixPath(name) for name in files if name.endswith(".wav")):
        number = int(name.stem.split("_")[0])  # of the clip's interval in the session's VOT tier
        time = session["VOT"][number].start
        picture = next(text for start, end, text in session["text"] if start <= time < end)
        word = picture.split("-")[0].replace("'", "")
        grid, stem = files[str(name.with_suffix(".TextGrid"))], f"audio/{number:03}_{word}"
        copy_as_flac(files[str(name)], home / f"{stem}.flac")
        copy(grid, home / f"{stem}.TextGrid")
        start, end, _ = read_textgrid(grid)[0].intervals[1]
        sign = -1 if name.parent.name == "prevoiced" else 1
        rows.append(
            {
                "path": f"{stem}.flac",
                "speaker": "s001",
                "label": _SPELLINGS.get(word[0], word[0]),
                "word": word,
                "vot_start": start,
                "vot_end": end,
                "vot_ms": round(sign * 1000 * (end - start), 1),
                "suspect_sign": int(number in _LOOK_PREVOICED),
            }
        )
    write_table(pd.DataFrame(rows).sort_values("path"), folder / _TABLE)


SET = DataSet(
    content="135 stops with hand-marked VOT, 38 of them prevoiced, 1 speaker; a clip is its VOT ± 50 ms",
    credit="Yossi Adi, Joseph Keshet, Olga Dmitrieva and Matt Goldrick (2016)",
    licence="MIT repository; none of the data's own",
    origin="the publisher",
    outputs=(_TABLE,),
    command="check {file}",
    build=_build,
)
