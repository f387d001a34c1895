"""Fit the stop detector's network to the tuning half, and replace corpora/stops/network.npz.

python -m cochlearn.benchmarks.stops.fitting.network $COCHLEARN_DATA/speech

It needs PyTorch, and takes some minutes.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from ....corpora.stops import network
from .descent import Weights, descend, save, stacked
from .examples import Choice, Example, examples

_ROUNDS, _STEPS, _BATCH, _WIDTH = 20, 4500, 48, 32


def _surprise(
    scores: torch.Tensor, choices: list[Choice], weights: torch.Tensor, none: float
) -> torch.Tensor:
    """A conditional logit: minus the log of the credit that is earned. `none` is the score of no time."""
    allowed, cues, credit = map(stacked, zip(*choices, strict=True))
    scores = torch.nn.functional.pad(scores + cues @ weights + allowed, (0, 1), value=none)
    return -(scores.softmax(1) * credit).sum(1).log().mean()


def _initial(example: Example) -> Weights:
    layers, inputs, width = len(network.DILATIONS), example.inputs.shape[1], _WIDTH
    return {
        "input": torch.randn(inputs, width) / inputs**0.5,
        "kernels": torch.randn(layers, 3 * width, width) / (12 * width) ** 0.5,
        "biases": torch.zeros(layers, width),
        "output": torch.zeros(width, 3),
        "offset": torch.tensor([-4.0, 0, 0]),
        "burst cues": torch.tensor([-2.5, -1.5, 0, -1]),
        "voicing cues": torch.tensor([-2.0, -4, -1]),
    }


def fit(data: list[Example]) -> Weights:
    """The weights under which the hand marks are the most probable times."""
    torch.manual_seed(0)
    rng, weights = np.random.default_rng(0), _initial(data[0])
    scale = torch.tensor([1, 1, 0.05])  # the last score is summed over tens of milliseconds

    def loss() -> torch.Tensor:
        batch = [data[n] for n in rng.integers(len(data), size=_BATCH)]
        scores = network.forward(stacked([each.inputs for each in batch]), weights, torch.cat) * scale
        bursts, onsets, between = scores.unbind(-1)
        total = _surprise(bursts, [each.burst for each in batch], weights["burst cues"], 0)
        onsets = onsets + between.cumsum(1)
        return total + _surprise(onsets, [each.voicing for each in batch], weights["voicing cues"], -np.inf)

    descend(weights, loss, _STEPS, rate=0.008, decay={"kernels": 0.25})
    return weights | {name: weights[name] * scale for name in ("output", "offset")}


if __name__ == "__main__":
    save("network", fit(list(examples(Path(sys.argv[1]), _ROUNDS))))
