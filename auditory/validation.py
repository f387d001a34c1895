"""Checks on what callers pass to the ear."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

NOT_FINITE = "the signal has a non-finite sample (NaN or infinity)"


def waveform(x: ArrayLike) -> np.ndarray:
    """One channel of real samples, not copied."""
    samples = np.asarray(x)
    if samples.ndim != 1:
        raise ValueError(f"expected one channel of samples, but the shape is {samples.shape}; pick a channel")
    if samples.dtype.kind not in "fiu":
        raise ValueError(f"expected real numbers as samples, not {samples.dtype}")
    if not len(samples):
        raise ValueError("the signal has no samples")
    return samples


def finite(x: ArrayLike) -> NDArray[np.float64]:
    """Contiguous float64 with no NaN or infinity."""
    values = np.ascontiguousarray(x, np.float64)
    if not np.isfinite(values).all():
        raise ValueError(NOT_FINITE)
    return values


def positive(value: float, name: str) -> float:
    if not 0 < value < np.inf:
        raise ValueError(f"{name} must be a positive number, not {value}")
    return float(value)


def within(value: float, name: str, least: float, most: float) -> None:
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value}")
