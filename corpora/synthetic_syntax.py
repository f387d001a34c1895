"""Synthetic vowel durations with the design of the active/passive recordings in Knutsen (2021).

Eight talkers say 28 pairs such as "The bear was licking the dog" and "The bear was licked by the dog". The
verbs are the thesis's. The effect sizes are round numbers of ours, not fitted to its results.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from ..runtime import StrPath
from ..runtime.output import staged_folder
from ..runtime.progress import Progress, silent
from ..runtime.tables import write_table

TALKERS = 8
VOWELS = {  # a typical duration in milliseconds, and the verbs, each of which is in two sentence pairs
    "IH": (70, ["kick", "kiss", "lick", "pinch"]),
    "UH": (75, ["push"]),
    "AH": (90, ["punch", "scrub", "shove", "touch"]),
    "OW": (115, ["comb", "poke"]),
    "EY": (120, ["chase"]),
    "AA": (125, ["wash"]),
    "AE": (130, ["trap"]),
}
# On a natural log scale, so 0.1 is about 10%.
PASSIVE_LENGTHENING = 0.15
SPREAD = {"talker": 0.12, "talker's lengthening": 0.03, "talker by vowel": 0.05, "verb": 0.03, "token": 0.1}


def tokens(seed: int = 0) -> pd.DataFrame:
    """Make the table of vowel durations.

    Parameters
    ----------
    seed : int
        The seed of every random choice.

    Returns
    -------
    DataFrame
        `speaker`, `pair`, `verb`, `vowel`, `label`, `vowel_ms` and `synthetic`.

    Examples
    --------
    >>> tokens().shape
    (448, 7)
    """
    rng = np.random.default_rng(seed)
    pairs = [(verb, vowel) for vowel, (_, verbs) in VOWELS.items() for verb in verbs for _ in range(2)]
    table = pd.DataFrame(
        [
            (f"S{talker + 1}", number + 1, verb, vowel, label)
            for talker in range(TALKERS)
            for number, (verb, vowel) in enumerate(pairs)
            for label in ("active", "passive")
        ],
        columns=["speaker", "pair", "verb", "vowel", "label"],
    )

    def effect(name: str, *columns: str) -> np.ndarray:
        levels = table.groupby(list(columns)).ngroup().to_numpy()
        return rng.normal(0, SPREAD[name], levels.max() + 1)[levels]

    side = np.where(table["label"] == "passive", 0.5, -0.5)
    change = side * (PASSIVE_LENGTHENING + effect("talker's lengthening", "speaker"))
    change += effect("talker", "speaker") + effect("talker by vowel", "speaker", "vowel")
    change += effect("verb", "verb") + rng.normal(0, SPREAD["token"], len(table))
    typical = np.array([VOWELS[vowel][0] for vowel in table["vowel"]])
    return table.assign(vowel_ms=np.round(typical * np.exp(change), 1), synthetic="yes")


def write(output: StrPath, *, seed: int = 0, progress: Progress = silent) -> Path:
    """Write the table of `tokens` as ``tokens.csv``.

    Parameters
    ----------
    output : path
        A folder.
    seed : int
        The seed of every random choice.
    progress : callable, optional
        Called with the name of a stage, the steps done and the steps in all.

    Returns
    -------
    Path
        The token table.

    Examples
    --------
    >>> write("syntax").name
    'tokens.csv'
    """
    with staged_folder(output, job="synth", names=["tokens.csv"]) as stage:
        write_table(tokens(seed), stage / "tokens.csv")
    progress("Synthesising", 1, 1)
    return Path(output, "tokens.csv")
