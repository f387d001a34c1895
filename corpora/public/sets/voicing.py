"""AutoVOT's tutorial data: /b/ and /p/ in minimal pairs, in the sentence "now move the ... above the ..."."""

from pathlib import Path, PurePosixPath

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ...formats.textgrid import read_textgrid
from ..declaration import DataSet, Files
from ..writing import copy

_TABLE = "speech/voicing.csv"
_MANIFEST = "speech/autovot/manifest.csv"


def _marks(grid: Path, hand_marked: bool) -> dict[str, object]:
    """The target word, which is the one that the VOT interval lies in."""
    tiers = {tier.name: [each for each in tier.intervals if each.label] for tier in read_textgrid(grid)}
    vot = tiers["vot"][-1]  # two files have a `vot` interval and then the real one, `pos`
    word = max(tiers["words"], key=lambda word: min(word.end, vot.end) - max(word.start, vot.start))
    marks: dict[str, object] = {
        "word": word.label.lower(),
        "phone": next(phone.label for phone in tiers["phones"] if phone.start >= word.start),
        "word_start": round(word.start, 5),
        "word_end": round(word.end, 5),
    }
    if hand_marked:
        vot_ms = round(1000 * (vot.end - vot.start), 1)
        marks |= {"vot_start": round(vot.start, 5), "vot_end": round(vot.end, 5), "vot_ms": vot_ms}
    return marks


def _build(files: Files, folder: Path, run: Run) -> None:
    rows = []
    for name in (PurePosixPath(name) for name in files if name.endswith(".wav")):
        split, label, _ = name.parts
        speaker, grid = name.stem.split("_")[1], files[str(name.with_suffix(".TextGrid"))]
        audio, textgrid = f"{speaker}/{name.name}", f"{speaker}/{name.stem}.TextGrid"
        copy(files[str(name)], (folder / _MANIFEST).parent / audio)
        copy(grid, (folder / _MANIFEST).parent / textgrid)
        hand_marked = split == "train"  # in the other files the interval is only a window to search
        source = {"source_split": split, "textgrid": textgrid, "vot_hand_marked": int(hand_marked)}
        rows.append({"path": audio, "speaker": speaker, "label": label} | _marks(grid, hand_marked) | source)
    manifest = pd.DataFrame(rows)
    write_table(manifest, folder / _MANIFEST)
    tokens = manifest.assign(path="autovot/" + manifest["path"])
    tokens = tokens.rename(columns={"word_start": "start", "word_end": "end"})
    write_table(tokens[["path", "start", "end", "speaker", "word", "label"]], folder / _TABLE)


SET = DataSet(
    content="208 words in /b/–/p/ minimal pairs, 2 speakers, with TextGrids and 150 hand-marked VOTs",
    credit="Meghan Clayards and Michael Wagner; the tutorial data of AutoVOT (Keshet, Sonderegger & Knowles)",
    licence="LGPL-3.0 repository; none of the data's own",
    origin="the publisher",
    outputs=(_TABLE, _MANIFEST),
    command="compare {file} --label label --hold-out speaker -o results/voicing",
    build=_build,
)
