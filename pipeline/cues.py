"""The user's own cues, the groups that tokens share, and a difference in words."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..corpora import numeric_column
from ..evaluation.design import Design
from ..evaluation.effects import cue_effects
from ..evaluation.groups import determines, group_codes, label_codes
from ..runtime.types import Codes
from ..runtime.wording import joined
from .dataset import Dataset
from .recipe import CUES, Recipe

Row = Mapping[Any, Any]

SHARE = 0.5
"""Of the error rate, for the cues and for the regions."""

_UNITS = {
    "ms": "ms",
    "s": "s",
    "sec": "s",
    "hz": "Hz",
    "db": "dB",
    "st": "semitones",
    "semitones": "semitones",
}
_MOST_NAMED = 3


def unit_of(column: str) -> str:
    """The unit that a name such as `vot_ms` or `F1 (Hz)` ends in, or a blank."""
    words = re.findall(r"[^\W_]+", column.lower())
    return _UNITS.get(words[-1], "") if len(words) > 1 else ""


def own_cues(data: Dataset, recipe: Recipe) -> pd.DataFrame:
    """The columns of `--cues` in their own units, whatever `--log` and `--normalise` do for the model."""
    cues = {cue: np.asarray(numeric_column(data.tokens, cue, data.name), float) for cue in recipe.cues}
    usable = data.values[data.columns(CUES)].notna().to_numpy()
    return pd.DataFrame(cues, data.tokens.index).where(usable)


def _codes(column: pd.Series) -> Codes:
    """Number a column's values. A token with a blank is a group of its own."""
    text = column.fillna("").astype(str)
    return np.where(text.str.strip() == "", len(text) + np.arange(len(text)), group_codes(text))


def speaker_codes(data: Dataset, design: Design) -> Codes | None:
    column = design.speaker or design.per
    return _codes(data.tokens[column]) if column else None


def groupings(data: Dataset, design: Design) -> dict[str, Codes]:
    """The speakers, the words, and whatever else is held out.

    The recordings count too if the label belongs to them, or if nothing else says who is speaking.
    """
    columns = [design.speaker or design.per, data.usual("word"), *design.hold_out]
    groups = {name: _codes(data.tokens[name]) for name in columns if name and name != design.label}
    if "path" in data.tokens and "path" not in groups:
        files, y = pd.factorize(data.tokens["path"].fillna(""))[0], label_codes(data.values[design.label])
        if not design.speaker or (determines(files, y) and 2 * files.max() < len(y)):
            groups["recording"] = files
    return groups


def own_cue_effects(data: Dataset, recipe: Recipe, design: Design) -> pd.DataFrame:
    """The direction and size of each of the user's cues, as in `explain`'s cues.csv."""
    return cue_effects(
        own_cues(data, recipe),
        {cue: unit_of(cue) for cue in recipe.cues},
        label_codes(data.values[design.label]),
        data.classes(design.label),
        groupings(data, design),
        speaker_codes(data, design),
    )


def decimals(row: Row) -> int:
    """Enough places for two digits of the difference, or of its interval's width if that is wider."""
    size = max(abs(row["difference"]), row["ci_high"] - row["ci_low"])
    return int(np.clip(1 - np.floor(np.log10(size)), 0, 9)) if size > 0 else 0


def cue_phrase(row: Row) -> str:
    """Such as `duration is 18 ms longer (11 to 25; 9 of 10 speakers)`, of the second class."""
    more, places = row["difference"] > 0, decimals(row)
    words = ("shorter", "longer") if row["unit"] in ("ms", "s") else ("lower", "higher")
    low, high = (row["ci_low"], row["ci_high"]) if more else (-row["ci_high"], -row["ci_low"])
    size = f"{abs(row['difference']):.{places}f} {row['unit']}".strip().replace(" %", " percentage points")
    shared = pd.notna(row["speakers"]) and row["speakers"] > 1
    speakers = f"; {row['speakers_showing']} of {row['speakers']} speakers" if shared else ""
    return f"{row['cue']} is {size} {words[int(more)]} ({low:.{places}f} to {high:.{places}f}{speakers})"


def clearest_pair(effects: pd.DataFrame) -> tuple[str, str]:
    """The classes that one surviving cue tells apart best, or else one cue."""
    best = effects.sort_values(["survives", "auc"], ascending=False, kind="stable").iloc[0]
    return best["first"], best["second"]


def surviving(effects: pd.DataFrame, pair: tuple[str, str]) -> pd.DataFrame:
    """A pair's cues that survive correction, the best AUC first."""
    rows = effects[effects["survives"] & (effects["first"] == pair[0]) & (effects["second"] == pair[1])]
    return rows.sort_values("auc", ascending=False, kind="stable")


def cue_sentence(effects: pd.DataFrame) -> str:
    """The cues that survive correction, with their direction and size. Of several pairs, the clearest."""
    if not effects["survives"].any():
        return "No single cue is shown to differ between the classes."
    first, second = pair = clearest_pair(effects)
    phrases = map(cue_phrase, surviving(effects, pair).head(_MOST_NAMED).to_dict("records"))
    return f"In “{second}”, compared with “{first}”, {joined(phrases)}."
