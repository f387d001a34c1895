"""Meddis's inner hair cell, with the constants of Meddis, Hewitt & Shackleton (1990)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.types import Floats
from .kernels import run_cells
from .validation import finite


@dataclass(frozen=True)
class Fibre:
    """The constants of one kind of nerve fibre, under Meddis's letters. Flows are per second."""

    A: float  # permeability offset
    B: float  # permeability half-saturation
    g: float  # greatest release from the free pool
    y: float = 5.05  # replenishment
    l: float = 2500.0  # loss from the cleft  # noqa: E741
    r: float = 6580.0  # reuptake from the cleft
    x: float = 66.31  # reprocessing
    M: float = 1.0  # capacity of the free pool
    h: float = 50000.0  # spikes/s for each unit in the cleft

    def _resting_cleft(self) -> tuple[float, float]:
        k = self.g * self.A / (self.A + self.B)
        return k, self.M * self.y * k / (self.l * k + self.y * (self.l + self.r))

    @property
    def resting_rate(self) -> float:
        """Spikes/s in silence."""
        return self.h * self._resting_cleft()[1]

    def _returned(self, fs: float) -> float:
        """The share of the cleft that one step sends to w, times the share of w that one sends to q."""
        return self.r * self.x / fs**2

    def constants(self, fs: float) -> tuple[float, ...]:
        """Those of one step, as `_cell_step` takes them."""
        if not self.l + self.r < fs < np.inf:
            raise ValueError(
                f"the hair cell gives negative rates up to {self.l + self.r:g} Hz; resample first"
            )
        scale = fs / (self.g * self._returned(fs))
        keep = 1 - self.y / fs, 1 - (self.l + self.r) / fs, 1 - self.x / fs
        return self.A, self.B * scale, scale, 1 / self._returned(fs), *keep

    def empty(self, fs: float) -> float:
        """The step's c when the cleft is empty.

        The pool's refill y·M comes by way of c and w, as if the cleft always held y·M/r more than it does.
        That saves an addition, and keeps c from decaying into slow subnormal numbers. The unit of c is
        free, and is the one in which the step adds `scale` to it, which saves a constant.
        """
        _, _, scale, _, _, keep_c, _ = self.constants(fs)
        return scale / (1 - keep_c)

    def _unit(self, fs: float) -> float:
        """The step's c for each of Meddis's units in the cleft."""
        return self.empty(fs) * self.r / (self.y * self.M)

    def rest(self, fs: float) -> tuple[float, float, float]:
        """The step's q, c and w in silence. Its w is all that flows into the pool in one step."""
        k, cleft = self._resting_cleft()
        c = cleft * self._unit(fs) + self.empty(fs)
        return cleft * (self.l + self.r) / k * self._unit(fs) / self._returned(fs), c, c * fs / self.x

    def spikes(self, fs: float) -> float:
        """Spikes/s for each unit of the step's c above `empty`."""
        return self.h / self._unit(fs)


FIBRES = {"high": Fibre(A=5.0, B=300.0, g=2000.0), "medium": Fibre(A=10.0, B=3000.0, g=1000.0)}


def find_fibre(name: str) -> Fibre:
    if name not in FIBRES:
        raise ValueError(f"fibre must be 'high' or 'medium', not {name!r}")
    return FIBRES[name]


def meddis(s: ArrayLike, fs: float, fibre: str = "high") -> Floats:
    """The firing rate of an auditory nerve fibre, in float64, starting from rest.

    Parameters
    ----------
    s : array of shape (..., samples)
        The stimulus in model units: RMS 1 is 30 dB SPL.
    fs : float
        The sample rate, above 9,080 Hz.
    fibre : {"high", "medium"}
        The fibre's spontaneous rate.

    Returns
    -------
    array of the shape of `s`
        Spikes/s.

    Examples
    --------
    >>> meddis(np.zeros(2), 16000).round(3)
    array([64.768, 64.768])
    """
    cell, stimulus = find_fibre(fibre), finite(s)
    rate = np.empty_like(stimulus)
    rows = (-1, stimulus.shape[-1]) if stimulus.size else (0, 0)
    constants = cell.constants(fs), cell.rest(fs), cell.empty(fs), cell.spikes(fs)
    run_cells(stimulus.reshape(rows), *constants, rate.reshape(rows))
    return rate
