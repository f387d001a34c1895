"""Fit the judge of releases to the tuning half, and replace corpora/stops/release.npz.

python -m cochlearn.benchmarks.stops.fitting.release $COCHLEARN_DATA/speech

It needs PyTorch, and takes some minutes. It learns from what the rest of the detector takes for bursts.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ....corpora.stops import release
from ....corpora.stops.detector import Candidate, likeliest
from ....corpora.stops.tracks import Tracks
from ....runtime.types import Floats
from ..marks import Marked, aligned, all_tokens, lookalikes
from ..rejoining import all_rejoined
from .descent import Weights, descend, drawn, dropout, save, stacked
from .examples import Halves
from .hearing import analysed, varied
from .synthetic import synthetic

_ROUNDS, _MEMBERS, _STEPS, _BATCH, _WIDTH = 7, 3, 4500, 64, 28
_LEVELS = 16  # the inputs that are levels come first
# How often a token is used in each round. The default is once.
_USES = {"autovot": 4, "deepvot": 4, "emodb voiceless": 3, "emodb voiced": 3, "emodb before no vowel": 1.5}
_USES |= {
    "spliced to silence": 0.4,
    "spliced prevoiced": 0.7,
    "librispeech no stop": 0.8,
    "emodb no stop": 1.5,
}
_USES |= {"emodb first of two": 3, "emodb glottal stop": 2, "emodb after a pause": 2}
_REJOINED = {"release": 1, "vowel": 0.8, "cut vowel": 0.6, "onset": 0.5, "second stop": 0.2, "pause": 0.15}
_REJOINED |= {"edge": 0.1, "noise": 0.25, "next word": 0.1}
_SYNTHETIC = 900  # in each round
# The chance that a token has a burst against its label, or none. The default is 0.003.
_DOUBT = {"emodb unreleased": 0.15, "librispeech stop": 0.04, "emodb before no vowel": 0.03}
_DOUBT |= {"librispeech no stop": 0.015, "emodb no stop": 0.015}


class Example(NamedTuple):
    """The likeliest burst of one token, as it was heard once."""

    inputs: Halves
    released: bool
    doubt: float
    uses: float


def _candidate(tracks: Tracks, times: Floats, alone: bool) -> Candidate | None:
    return likeliest(tracks, round(times[0]), min(round(times[1]), len(tracks)), alone)


def _plain_stops(tokens: list[Marked]) -> Iterator[Marked]:
    """The aligned stops whose landmarks are beyond doubt, with those for marks. They bring more voices."""
    for token in (each for each in tokens if each.group == "librispeech stop"):
        tracks, times = analysed(token)
        found = _candidate(tracks, times, alone=True)
        if found and min(found.by_network, found.by_cues) > 0.5 and found.onset.certainty > 0.6:
            burst, voicing = (
                token.start + (each.time - times[0]) / 1000 for each in (found.burst, found.onset)
            )
            yield replace(token, burst=burst, voicing=voicing)


def _tokens(speech: Path, seed: int, rng: np.random.Generator) -> Iterator[Marked]:
    tokens = [each for each in all_tokens(speech, seed) + lookalikes(speech, seed) if each.tuning]
    tokens += aligned(speech / "arctic_stress", rng)
    for token in tokens:
        yield from [token] * int(_USES.get(token.group, 1) + rng.random())
    stops = [each for each in tokens if each.group in ("autovot", "emodb voiceless", "emodb voiced")]
    yield from all_rejoined(2 * stops + list(_plain_stops(tokens)), tokens, _REJOINED, rng)
    yield from (synthetic(rng) for _ in range(_SYNTHETIC))


def _example(token: Marked, rng: np.random.Generator) -> Example | None:
    alone = rng.random() < 0.5 or token.group == "deepvot"
    if rng.random() < 0.08 and token.group.endswith(("autovot", "voiceless", "voiced", "release", "vowel")):
        token, alone = replace(token, end=token.end + rng.uniform(0, 0.15)), True  # a stop and its vowel
    elif rng.random() < 0.05 and token.group.startswith(("rejoined", "spliced")):
        token, alone = replace(token, start=max(token.start - rng.uniform(0, 0.1), 0)), False
    as_it_is = 0.6 if token.group.endswith(("cut vowel", "noise")) else 0.3
    tracks, times = analysed(token) if rng.random() < as_it_is else varied(token, rng)
    found = _candidate(tracks, times, alone)
    # DeepVOT marks the vowel of a prevoiced stop, which is some way after its burst.
    if not found or abs(found.burst.time - times[2]) > (15 if token.group == "deepvot" else 6):
        return None
    if token.released:
        uses = 2 if found.by_cues < 3 else 1
    elif min(found.by_network, found.by_cues) < -4 and rng.random() > 0.15:
        return None  # too easy to learn from
    else:
        uses = 2 if found.by_network > -3 else 1
        # Unedited speech has true bursts in a glottal attack or a hard [f], and those that nobody marked.
        uses *= 0.3 if token.group.startswith(("emodb", "librispeech", "rejoined to onset")) else 1
    return Example(
        found.surroundings(tracks).astype(np.float16), token.released, _DOUBT.get(token.group, 0.003), uses
    )


def examples(speech: Path, seed: int) -> list[Example]:
    """One round, with its own errors in the boundaries, splices and synthetic tokens."""
    rng = np.random.default_rng([seed, 9])
    return [example for token in _tokens(speech, seed, rng) if (example := _example(token, rng))]


def _fit_one(data: list[Example], seed: int) -> Weights:
    torch.manual_seed(seed)
    rng, (times, count), weights = np.random.default_rng(seed), data[0].inputs.shape, {}
    for layer in range(release.LAYERS):
        weights |= {f"kernel {layer}": drawn(4 * count, _WIDTH), f"bias {layer}": torch.zeros(1, _WIDTH)}
        times, count = times // 2 - 1, _WIDTH
    weights |= {"hidden": drawn(times * count, _WIDTH), "hidden bias": torch.zeros(1, _WIDTH)}
    weights |= {"output": drawn(_WIDTH, 1), "offset": torch.zeros(1, 1)}
    uses = np.array([each.uses for each in data])
    batches = iter(rng.choice(len(data), (_STEPS, _BATCH), p=uses / uses.sum()))

    def loss() -> torch.Tensor:
        inputs, released, doubt, _ = map(stacked, zip(*(data[n] for n in next(batches)), strict=True))
        inputs[..., :_LEVELS] += 0.075 * torch.randn(_BATCH, 1, _LEVELS) + 0.15 * torch.randn(_BATCH, 1, 1)
        odds = release.forward(inputs, weights, torch.cat, dropout(0.25, _BATCH, 1, times * count))
        return -(torch.sigmoid(odds * (2 * released - 1)) * (1 - doubt) + doubt).log().mean()

    descend(weights, loss, _STEPS, rate=0.004, decay=dict.fromkeys(weights, 0.7))
    return weights


def fit(data: list[Example]) -> Weights:
    """Several networks, along a first axis."""
    members = [_fit_one(data, seed) for seed in range(_MEMBERS)]
    return {name: torch.stack([each[name] for each in members]).half() for name in members[0]}


if __name__ == "__main__":
    save(
        "release", fit([each for seed in range(1, _ROUNDS + 1) for each in examples(Path(sys.argv[1]), seed)])
    )
