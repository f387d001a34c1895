"""The envelope without a cochlea: the rectified, downsampled waveform."""

import numpy as np

from ...runtime.compiled import summing_kernel
from ...runtime.types import Singles
from ..kernels import TICK
from ..response import Ear, Response, Stimulus
from ..sound import BLOCK, RATE

# Recorders and resamplers each treat the top of the band in their own way, so it is cut at 6.5 kHz.
_CUT, _REACH = 2 * 6500 / RATE, 12
_SINC = np.sinc(_CUT * np.arange(-_REACH, _REACH + 1)) * np.hanning(2 * _REACH + 3)[1:-1]
_LOW_PASS = (_SINC / _SINC.sum()).astype(np.float32)
# A triangle two ticks wide, as in the cochlea.
_TRIANGLE = (1 - np.abs(np.arange(-TICK, TICK, dtype=float)) / TICK) / TICK


@summing_kernel
def _rectify(x: Singles, low_pass: Singles, triangle: Singles, out: Singles) -> None:
    hop = len(triangle) // 2
    passed = np.empty(129 * hop, np.float32)
    for first in range(0, len(out), 128):
        target = out[first : first + 128]
        passed[:] = 0
        for k in range(len(low_pass)):
            source, tap = x[first * hop + k :], low_pass[k]
            for n in range((len(target) + 1) * hop):
                passed[n] += tap * source[n]
        for t in range(len(target)):
            total = np.float32(0)
            for n in range(len(triangle)):
                total += triangle[n] * abs(passed[np.uint64(t * hop + n)])
            target[t] = total


def listen(stimulus: Stimulus) -> Response:
    """The mean absolute value around the start of each tick, in model units."""
    first, triangle = stimulus.first, (_TRIANGLE * stimulus.gain).astype(np.float32)
    out = np.empty((stimulus.last - first + _REACH) // TICK + 2, np.float32)  # until the filters have run out
    for tick in range(0, len(out), BLOCK // TICK):
        part, start = out[tick : tick + BLOCK // TICK], first + tick * TICK
        block = stimulus.sound.read(start - TICK - _REACH, start + len(part) * TICK + _REACH)
        _rectify(block, _LOW_PASS, triangle, part)
    no_bands = np.empty((0, 0), np.float32)
    return Response(np.empty(0), no_bands, no_bands, out)


EAR = Ear("rectifier", "the rectified waveform, with no cochlea", listen, version=1, has_bands=False)
