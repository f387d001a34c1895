"""Tell a beep, a buzzer or a chime from a voice, by how few and how steady its spectral lines are."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..runtime.compiled import summing_kernel
from ..runtime.types import Singles
from .sound import RATE

FRAME = 512
_STEP = 128
_TAPER = np.hanning(FRAME).astype(np.float32)
_VOICE_TOP = 420  # hertz: few voices have a higher fundamental
_LOW = round(_VOICE_TOP * FRAME / RATE)


@summing_kernel
def _predict(x: Singles, lag: int) -> tuple[float, float]:
    """The factor from a sample to the sum of its neighbours at `lag`, and the error: 0 for a sinusoid."""
    own = around = shared = 1e-30
    for n in range(lag, len(x) - lag):
        pair = x[np.uint64(n - lag)] + x[np.uint64(n + lag)]
        own, around, shared = own + x[n] * x[n], around + pair * pair, shared + pair * x[n]
    return shared / own, (around - shared * shared / own) / own


def is_sinusoid(x: Singles) -> bool:
    """Whether x is one sinusoid, either above a voice's fundamental or steadier than one."""
    if _predict(x, 13)[1] > 0.01 or _predict(x, 20)[1] > 0.01:
        return False
    high = _predict(x, 1)[0] < 2 * np.cos(2 * np.pi * _VOICE_TOP / RATE)
    return bool(high) or _predict(x, len(x) // 3)[1] < 0.004


def _lines(spectra: NDArray[np.complexfloating]) -> tuple[int, float, float]:
    """The strongest bin, the share of the power outside the two strongest lines, and the low bins' share."""
    power = (spectra * spectra.conj()).real.sum(axis=0, dtype=float) + 1e-30
    strongest, total, low = int(power.argmax()), power.sum(), power[: _LOW - 1].sum()
    for _ in range(2):
        line = power.argmax()
        power[max(line - 2, 0) : line + 3] = 0
    return strongest, power.sum() / total, low / total


def _spectra(x: Singles) -> NDArray[np.complexfloating]:
    return np.fft.rfft(sliding_window_view(x - x.mean(), FRAME)[::_STEP] * _TAPER)


def lasting(x: Singles, tone: Singles) -> int:
    """For how many samples from its start the lines of a `FRAME` of a tone hold most of the power of x."""
    own, powers = np.abs(_spectra(tone)[0]) ** 2, np.abs(_spectra(x)) ** 2
    held = powers[:, own > 0.003 * own.max()].sum(axis=1) > 0.8 * powers.sum(axis=1)
    # Where an echo cancels the tone, a frame or two are only clicks and noise.
    ended = ~sliding_window_view(np.r_[held, [False] * 4], 4).any(axis=1)
    return int(ended.argmax()) * _STEP


def _wobble(spectra: NDArray[np.complexfloating], line: int) -> float:
    """How far the frequency in a bin strays over time, as a share of it."""
    turns = spectra[2:, line] * spectra[:-2, line].conj()
    strays = np.abs(np.angle(turns * turns.sum().conj()))
    order = np.argsort(strays)
    weights = np.cumsum(np.abs(turns[order]))
    usual = strays[order[np.searchsorted(weights, 0.6 * weights[-1])]]
    return float(usual * FRAME / (2 * np.pi * 2 * _STEP * line))


def is_tone(x: Singles) -> bool:
    """Whether x is mostly one or two steady lines, even in a room or with fainter speech under it."""
    if len(x) < FRAME + 3 * _STEP:
        return False
    glimpse = x[None, (len(x) - FRAME) // 4 :][:, :FRAME]
    _, rest, low = _lines(np.fft.rfft(glimpse * _TAPER))
    if rest > (0.2 if low < 0.2 else 1e-3):  # most vowels are settled here
        return False
    spectra = _spectra(x)
    strongest, rest, low = _lines(spectra)
    if strongest < _LOW // 2 or rest > 0.125:
        return False
    if strongest < _LOW:  # a nasal or a close vowel is nearly as pure
        return rest < 3e-4 and _wobble(spectra, strongest) < 0.002
    # An echo bends the frequency of a tone, so the purer the sound, the more it may stray.
    allowed = 0.006 if rest < 1e-3 else 0.002 if rest < 0.03 and low < 0.004 else 0.0004
    if _wobble(spectra, strongest) > allowed:
        return False
    # A synthetic vowel can be as steady, but then so is its fundamental.
    fundamental = 2 + int(np.abs(spectra[:, 2 : _LOW - 2]).sum(axis=0).argmax())
    return low < 1e-4 or _wobble(spectra, fundamental) > 0.003
