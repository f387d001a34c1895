"""Fit the weights of the voicing's cues to the tuning half, and replace corpora/stops/voicing.npz.

python -m cochlearn.benchmarks.stops.fitting.voicing $COCHLEARN_DATA/speech

It needs PyTorch, and takes a minute.
"""

import sys
from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ....corpora.stops.cues import rows, voicing_cues, voicing_place, voicing_score, vowel_like
from ....runtime.types import Floats
from ..marks import all_tokens
from .descent import Weights, descend, drawn, dropout, save, stacked
from .hearing import analysed, varied

# So that German does not drown English.
_USES = {"autovot": 3, "deepvot": 1, "emodb voiceless": 1, "emodb voiced": 0.7, "emodb fricative": 0.5}
_AS_RECORDED, _ROUNDS = 3, 7
_SPAN = 150  # milliseconds that are scored
_STEPS, _BATCH = 600, 48
_WIDTHS = (24, 24, 0, 0)  # of each member's hidden layer: those with none carry best to another language


class Example(NamedTuple):
    """The times that the onset of voicing may have."""

    cues: Floats  # (_SPAN, cues)
    allowed: Floats  # 0, or minus infinity
    credit: Floats  # up to 1, for choosing each
    uses: float


def examples(speech: Path) -> Iterator[Example]:
    """Each round has other errors in its boundaries."""
    for seed in range(_ROUNDS):
        rng = np.random.default_rng(seed)
        for token in (each for each in all_tokens(speech, seed) if each.tuning and each.group in _USES):
            tracks, (start, end, burst, voicing) = (
                analysed(token) if seed < _AS_RECORDED else varied(token, rng)
            )
            voicing -= 5 * (token.group == "deepvot")  # which marks it about a period later than the others
            burst = round(max(start, voicing - 50) if isnan(burst) else burst)  # a fricative has none
            if burst < min(voicing, len(tracks) - 10):
                vowel, end = vowel_like(tracks), min(round(end), len(tracks))
                where, place = voicing_place(vowel, burst, end)
                cues, times = rows(place | voicing_cues(tracks, vowel, where, burst, end)), np.arange(_SPAN)
                yield Example(
                    cues.take(times, axis=0, mode="clip").astype(np.float32),
                    np.where(times < len(where), 0, -np.inf),
                    np.exp(-0.5 * ((where.start + times - voicing) / 2.5) ** 2) + 1e-3,  # a mark can be wrong
                    _USES[token.group],
                )


def _fit_one(data: list[Example], seed: int, width: int) -> Weights:
    torch.manual_seed(seed)
    rng, count = np.random.default_rng(seed), data[0].cues.shape[1]
    weights = {"direct": torch.zeros(count), "hidden": drawn(count, width)}
    weights |= {"hidden bias": torch.zeros(width), "output": drawn(width)}
    uses = np.array([each.uses for each in data])

    def loss() -> torch.Tensor:
        batch = [data[n][:3] for n in rng.choice(len(data), _BATCH, p=uses / uses.sum())]
        cues, allowed, credit = map(stacked, zip(*batch, strict=True))
        scores = voicing_score(cues, weights, dropout(0.2, _BATCH, _SPAN, width)) + allowed
        return 3e-4 * weights["direct"].square().sum() - (scores.softmax(1) * credit).sum(1).log().mean()

    descend(weights, loss, _STEPS, rate=0.04, decay=dict.fromkeys(["hidden", "hidden bias", "output"], 0.3))
    return weights


def fit(data: list[Example]) -> Weights:
    """The mean of several conditional logits, as one with a wider hidden layer."""
    members = [_fit_one(data, seed, width) for seed, width in enumerate(_WIDTHS)]
    joined = {name: torch.cat([each[name] for each in members], -1) for name in members[0]}
    direct = joined["direct"].reshape(len(members), -1).mean(0)
    return joined | {"direct": direct, "output": joined["output"] / len(members)}


if __name__ == "__main__":
    save("voicing", fit(list(examples(Path(sys.argv[1])))))
