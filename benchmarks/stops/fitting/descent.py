"""Gradient descent, for the fits that need PyTorch."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch

from ....corpora.stops.weights import FOLDER

Weights = dict[str, torch.Tensor]


def stacked(arrays: Sequence[np.ndarray]) -> torch.Tensor:
    """A batch."""
    return torch.from_numpy(np.stack(arrays)).float()


def drawn(*shape: int) -> torch.Tensor:
    """First weights for a layer with `shape[0]` inputs."""
    return torch.randn(*shape) / (3 * shape[0]) ** 0.5


def dropout(share: float, *shape: int) -> torch.Tensor:
    """A mask that silences that share of some units, and keeps their mean."""
    return (torch.rand(*shape) > share) / (1 - share)


def descend(
    weights: Weights, loss: Callable[[], torch.Tensor], steps: int, rate: float, decay: Mapping[str, float]
) -> None:
    """Change the weights so as to lower `loss`, which draws a new batch each time."""
    torch.set_flush_denormal(True)
    groups = [
        {"params": [each.requires_grad_()], "weight_decay": decay.get(name, 0)}
        for name, each in weights.items()
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        schedule.step()


def save(name: str, weights: Weights) -> None:
    """Replace the weights that the detector uses."""
    arrays = {key: each.detach().numpy() for key, each in weights.items()}
    np.savez(FOLDER / f"{name}.npz", allow_pickle=False, **arrays)
