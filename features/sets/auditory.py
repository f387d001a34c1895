"""`auditory`: a token's spectral shape and beat, and how it stands out from what surrounds it."""

import numpy as np

from ...auditory.ears import meddis
from ...auditory.response import FRAME_RATE, LOUDNESS, TICK_RATE
from ...auditory.scale_space import smooth_at
from ...runtime.compiled import kernel, step
from ...runtime.types import Floats, Singles
from ..catalogue import FeatureSet
from ..contours import FRAMES
from ..frames import numbered, part_means
from ..passage import Passage
from ..settings import FeatureSettings
from .cochlear import cochlear_contours, cochlear_names
from .pitch import melody, pitch_steps
from .sketch import sample_sketch

_BEAT_WIDTHS = np.array([16.0, 32.0])  # ticks
_SONORANT = 300.0, 3800.0  # the band whose loudness marks a syllable
_REACHES = 30, 60  # frames to each side: about one syllable, and two
_GAP = 3  # frames beside the token that its own peak may spill into
_NEXT, _NEXT_WIDTH = np.array([60.0, 120.0, 180.0]), np.array([24.0])  # ticks after the token
BEAT = [*(name for width in _BEAT_WIDTHS for name in numbered(f"beat{width:g}ms_", FRAMES)), "log_loudness"]
CONTEXT = [
    *(
        f"{measure}_over_{side}{reach * 1000 // FRAME_RATE}ms"
        for reach in _REACHES
        for side in ("before", "after")
        for measure in ("mean", "peak")
    ),
    "rise_into",
    "rise_out_of",
    *numbered("next_", len(_NEXT)),
]


@step
def _mean_and_peak(
    loudness: Singles, start: float, end: float, gap_before: int, gap_after: int
) -> tuple[float, float]:
    """Between two times in frames, with silence outside the track. The peak leaves out the gaps."""
    total = peak = 1e-9
    for n in range(max(int(start), 0), min(int(end) + 1, len(loudness))):
        total += (min(n + 1, end) - max(n, start)) * loudness[n]
        share = min(n + 1, end - gap_after) - max(n, start + gap_before)
        peak = max(peak, share * loudness[n])
    return total / (end - start), peak


@kernel
def _contrasts(loudness: Singles, spans: Floats) -> Floats:
    """The token's share of its own and a neighbouring stretch's loudness: a half if they are equal."""
    out = np.empty((len(spans), 4 * len(_REACHES)))
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        own = _mean_and_peak(loudness, start, end, 0, 0)
        for i, reach in enumerate(_REACHES):
            before = _mean_and_peak(loudness, start - reach, start, 0, _GAP)
            after = _mean_and_peak(loudness, end, end + reach, _GAP, 0)
            for k in range(2):
                out[token, 4 * i + k] = own[k] / (own[k] + before[k])
                out[token, 4 * i + 2 + k] = own[k] / (own[k] + after[k])
    return out


def auditory_names(settings: FeatureSettings) -> list[str]:
    return [*cochlear_names(settings), *BEAT, *CONTEXT]


def beat_and_context(passage: Passage, spans: Floats, trimmed: Floats) -> Floats:
    """A token that is its whole recording has no context, and zeros in those columns."""
    sonorant = passage.response.power[:, slice(*np.searchsorted(passage.response.centres, _SONORANT))]
    loudness = (sonorant**LOUDNESS).mean(axis=1)
    total = part_means(loudness[:, None], trimmed * FRAME_RATE)[:, 0] * (trimmed[:, 1:] - trimmed[:, :1])
    context, inner = np.zeros((len(spans), len(CONTEXT))), ~passage.is_whole(spans)
    if inner.any():
        parts = spans[inner]
        following = smooth_at(
            passage.response.summed, (parts[:, 1:] * TICK_RATE + _NEXT).ravel(), _NEXT_WIDTH
        )
        contrasts = _contrasts(loudness, parts * FRAME_RATE)
        context[inner] = np.hstack(
            [contrasts, pitch_steps(melody(passage), parts), following.reshape(len(parts), -1)]
        )
    beat = sample_sketch(passage, trimmed, FRAMES, _BEAT_WIDTHS)
    return np.concatenate([beat, np.log(total + 1e-3), context], axis=1)


def auditory(passage: Passage, spans: Floats) -> Floats:
    shape, trimmed = cochlear_contours(passage, spans)
    return np.concatenate([shape, beat_and_context(passage, spans, trimmed)], axis=1)


SET = FeatureSet(
    "auditory",
    "spectral shape over time, beat, duration, and contrast with up to 0.3 s of context",
    auditory_names,
    auditory,
    version=1,
    ear=meddis.EAR,
    needs_bands=True,
)
