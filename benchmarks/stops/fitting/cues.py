"""Fit the weights of the detector's cues to the tuning half, and print them for corpora/stops/weights.py.

python -m cochlearn.benchmarks.stops.fitting.cues $COCHLEARN_DATA/speech
"""

import sys
from math import isnan
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ....corpora.stops.cues import Cues, burst_cues, burst_place, voicing_cues, voicing_place, vowel_like
from ....runtime.types import Floats
from ..marks import CONDITIONS, heard_in, marked
from .hearing import analysed

_RIDGE = 1.5
_WEIGHTS = {"autovot": 4.0, "emodb no stop": 0.5}  # so that German does not drown English


class Choice(NamedTuple):
    """The times that one landmark may have. The last is that of having none."""

    names: list[str]  # of each row of each cue
    cues: Floats  # (times, names)
    credit: Floats  # from 0 to 1, for choosing each
    weight: float


def _choice(where: range, cues: Cues, mark: float, spread: float, weight: float) -> Choice:
    names = [name for name, cue in cues.items() for _ in np.atleast_2d(cue)]
    rows = np.vstack([np.vstack([*cues.values()]).T, np.zeros(len(names))])
    credit = np.nan_to_num(np.exp(-0.5 * ((np.array(where) - mark) / spread) ** 2))
    return Choice(names, rows, np.append(credit, isnan(mark)) + 1e-3, weight)  # a mark can be wrong


def _fit(choices: list[Choice], may_lack: bool) -> dict[str, list[float]]:
    """A conditional logit: the weights under which the hand marks are the most probable times."""
    keep = slice(None if may_lack else -1)
    cues = np.vstack([each.cues[keep] for each in choices])
    credit = np.concatenate([each.credit[keep] for each in choices])
    owner = np.repeat(np.arange(len(choices)), [len(each.credit[keep]) for each in choices])
    counts = np.array([each.weight for each in choices])

    def loss(weights: Floats) -> tuple[float, Floats]:
        chance = np.exp(cues @ weights)
        chance /= np.bincount(owner, chance)[owner]
        earned = np.bincount(owner, chance * credit)
        slope = (counts[owner] * chance * (1 - credit / earned[owner])) @ cues
        return float(_RIDGE * weights @ weights / 2 - counts @ np.log(earned)), _RIDGE * weights + slope

    best = minimize(loss, np.zeros(cues.shape[1]), jac=True, method="L-BFGS-B", tol=1e-7).x
    names = np.array(choices[0].names)
    return {name: best[names == name].round(2).tolist() for name in choices[0].names}


def main(speech: Path) -> None:
    """Each condition has other errors in its boundaries."""
    bursts, onsets, rng = [], [], np.random.default_rng(0)
    for seed, condition in enumerate(CONDITIONS, 1):
        for token in (heard_in(each, condition, rng) for each in marked(speech, seed) if each.tuning):
            tracks, (start, end, burst, voicing) = analysed(token)
            weight = _WEIGHTS.get(token.group, 1.0)
            vowel, end = vowel_like(tracks), round(end)
            where, place = burst_place(vowel, round(start), end)
            found = where, place | burst_cues(tracks, vowel, where)
            if voicing < burst:  # deepvot marks the vowel of a prevoiced stop, a little after its burst
                bursts.append(_choice(*found, burst - 5, 5, weight))
            else:
                bursts.append(_choice(*found, burst, 1.5, weight))
            if token.group == "deepvot":  # and its voicing is marked about a period later than the others'
                voicing -= 5
            if voicing > burst:
                where, place = voicing_place(vowel, round(burst), end)
                cues = place | voicing_cues(tracks, vowel, where, round(burst), end)
                onsets.append(_choice(where, cues, voicing, 2.5, weight))
    for name, weights in {"BURST": _fit(bursts, True), "VOICING": _fit(onsets, False)}.items():
        print(f"{name} = {{", *(f'    "{cue}": {row},' for cue, row in weights.items()), "}", sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
