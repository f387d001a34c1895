"""The types of array that the packages share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Codes = NDArray[np.integer]
"""Whole numbers that stand for rows, classes or groups."""
