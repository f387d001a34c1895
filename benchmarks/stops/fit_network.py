"""Fit the stop detector's network to the tuning half, and replace corpora/stops/network.npz.

python -m cochlearn.benchmarks.stops.fit_network $COCHLEARN_DATA/speech

It needs PyTorch, and takes some minutes.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ...corpora.stops import network
from ...runtime.types import Floats
from .examples import Choice, Example, Halves, examples

_ROUNDS, _STEPS, _BATCH, _WIDTH = 20, 4500, 48, 32


def _stacked(arrays: Sequence[Halves]) -> torch.Tensor:
    return torch.from_numpy(np.stack(arrays)).float()


def _surprise(
    scores: torch.Tensor, choices: list[Choice], weights: torch.Tensor, none: float
) -> torch.Tensor:
    """A conditional logit: minus the log of the credit that is earned. `none` is the score of no time."""
    allowed, cues, credit = map(_stacked, zip(*choices, strict=True))
    scores = torch.nn.functional.pad(scores + cues @ weights + allowed, (0, 1), value=none)
    return -(scores.softmax(1) * credit).sum(1).log().mean()


def _initial(example: Example) -> dict[str, torch.Tensor]:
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


def fit(data: list[Example]) -> dict[str, Floats]:
    """The weights under which the hand marks are the most probable times."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    rng, weights = np.random.default_rng(0), _initial(data[0])
    optimiser = torch.optim.Adam([each.requires_grad_() for each in weights.values()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.008, _STEPS, pct_start=0.1)
    scale = torch.tensor([1, 1, 0.05])  # the last score is summed over tens of milliseconds
    for _ in range(_STEPS):
        batch = [data[n] for n in rng.integers(len(data), size=_BATCH)]
        scores = network.forward(_stacked([each.inputs for each in batch]), weights, torch.cat) * scale
        bursts, onsets, between = scores.unbind(-1)
        loss = _surprise(bursts, [each.burst for each in batch], weights["burst cues"], 0)
        onsets = onsets + between.cumsum(1)
        loss += _surprise(onsets, [each.voicing for each in batch], weights["voicing cues"], -np.inf)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        with torch.no_grad():  # weight decay
            weights["kernels"] *= 1 - 0.25 * schedule.get_last_lr()[0]
        schedule.step()
    weights |= {name: weights[name] * scale for name in ("output", "offset")}
    return {name: each.detach().numpy() for name, each in weights.items()}


if __name__ == "__main__":
    np.savez(network.WEIGHTS, allow_pickle=False, **fit(list(examples(Path(sys.argv[1]), _ROUNDS))))
