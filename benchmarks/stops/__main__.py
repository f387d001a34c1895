"""The stop detector against hand marks. A stop that it skips counts as a miss.

python -m cochlearn.benchmarks.stops $COCHLEARN_DATA/speech [--tuning]
"""

import argparse
from math import isnan, nan
from pathlib import Path

import numpy as np
import pandas as pd

from ...auditory.sound import Clip
from ...corpora.stops.detector import find_stop
from .marks import CONDITIONS, Marked, all_tokens, heard_in, lookalikes
from .rejoining import KINDS, all_rejoined


def score(token: Marked) -> dict[str, float]:
    """Whether each measure of a token is right, and how certain the detector was."""
    stop = find_stop(Clip(token.x, token.fs), token.start, token.end, alone=token.group == "deepvot")
    if not token.released:
        return {"listed": stop is None}
    if isnan(token.burst):
        return {"burst found": stop is not None}
    burst, vot = (stop.burst, stop.vot) if stop else (nan, nan)
    if token.group in ("deepvot", "spliced prevoiced"):
        return {"sign of VOT": vot * (token.voicing - token.burst) > 0}
    if token.group == "emodb voiced" or isnan(token.voicing):  # prevoicing is not marked
        return {"burst": abs(burst - token.burst) <= 0.005}
    return {
        "burst": abs(burst - token.burst) <= 0.005,
        "VOT": abs(vot - (token.voicing - token.burst)) <= 0.005,
        "certainty": stop.burst_certainty * stop.voicing_certainty if stop else 0.0,
    }


def _tokens(speech: Path) -> list[Marked]:
    """Each half's stops are rejoined to the sounds of that half."""
    tokens, rng = all_tokens(speech) + lookalikes(speech), np.random.default_rng(1)
    for half in [[each for each in tokens if each.tuning == tuning] for tuning in (True, False)]:
        stops = [each for each in half if each.group in ("autovot", "emodb voiceless")]
        tokens += all_rejoined(stops, half, dict.fromkeys(KINDS, 1), rng)
    return tokens


def main() -> None:
    """Print the percentage that is right, for each half and condition."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--tuning", action="store_true", help="leave the held-out half unseen")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    tokens = [each for each in _tokens(arguments.speech) if each.tuning or not arguments.tuning]
    rows = pd.DataFrame(
        {"set": each.group, "half": "tuning" if each.tuning else "held out", "condition": condition}
        | score(heard_in(each, condition, rng))
        for condition in CONDITIONS
        for each in tokens
    )
    long = rows.drop(columns="certainty").melt(["set", "half", "condition"], var_name="measure").dropna()
    right = (100 * long["value"].astype(float)).groupby([long[name] for name in long.columns[:4]])
    print(right.mean().unstack(["half", "condition"]).sort_index(axis=1).round(1).to_string())
    recorded = rows[rows["condition"] == "recorded"]
    print(pd.crosstab(recorded["set"], recorded["half"]).to_string())
    timed = recorded.dropna(subset="VOT")
    quarter = pd.qcut(timed["certainty"], 4, labels=["least certain", "second", "third", "most certain"])
    print(
        (100 * timed["VOT"].astype(float))
        .groupby([timed["half"], quarter])
        .mean()
        .unstack()
        .round()
        .to_string()
    )


if __name__ == "__main__":
    main()
