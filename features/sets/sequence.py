"""`sequence`: a token as frames of spectrum and melody, with its duration, beat, voice and context."""

from itertools import accumulate

import numpy as np

from ...auditory.ears import adaptive
from ...auditory.periodicity import PITCH_RATE
from ...auditory.response import FRAME_RATE
from ...classifiers.sequences.layout import Layout, Part
from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..frames import divide, numbered, part_means
from ..passage import Passage
from ..sequence.edges import EDGES, TEXTURE, edges
from ..sequence.extent import extent
from ..sequence.shape import HISS, SHAPE, hiss, shape
from ..sequence.spectrum import BANDS, EMPHASIS, EXPONENT, FRAMES, band_levels
from ..sequence.voice import BROAD_BANDS, ENDING, VOICE, ending, register, voice, voiced_spans
from .auditory import BEAT, CONTEXT, beat_and_context
from .pitch import melody

_FLANK = np.array([0.0, 0.03, 0.08, 0.16, 0.3])  # the edges of the frames beside a token, in seconds from it
_FLANKS = [
    f"{side}{n}_band{band}"
    for side in ("before", "after")
    for n in range(1, len(_FLANK))
    for band in range(1, BROAD_BANDS + 1)
]
_BROADEN = (
    np.repeat(np.eye(BROAD_BANDS, dtype=np.float32), BANDS // BROAD_BANDS, axis=0) * BROAD_BANDS / BANDS
)
_SEMITONES = 3.0  # pitch is compressed past this far from the median, so that an octave error counts less

# Each part's tracks, frames and expected weight.
_PARTS = {
    "spectrum": (numbered("band", BANDS), FRAMES, 0.7),
    "shape": (SHAPE, 1, 0.15),
    "hiss": (HISS, 1, 0.08),
    "edges": (EDGES, FRAMES, 0.6),
    "texture": (TEXTURE, 1, 0.2),
    "melody": (["pitch"], FRAMES, 0.03),
    "ending": (ENDING, 1, 0.015),
    "source": ([*numbered("voicing_", FRAMES), *numbered("loudness_", FRAMES)], 1, 0.015),
    "duration": (["log_duration"], 1, 0.08),
    "register": (["log2_pitch"], 1, 0.03),
    "voice": (VOICE, 1, 0.035),
    "beat": (BEAT, 1, 0.02),
    "context": (CONTEXT, 1, 0.1),
    "flanks": (_FLANKS, 1, 0.05),
}
_EMPHASIS = {"spectrum": tuple(EMPHASIS.tolist())}
_ONE_UNIT = "spectrum", "shape", "edges", "texture", "flanks"
_STARTS = accumulate((len(tracks) * frames for tracks, frames, _ in _PARTS.values()), initial=0)
PARTS = {
    name: Part(name, start, len(tracks), frames, weight, name in _ONE_UNIT, _EMPHASIS.get(name))
    for (name, (tracks, frames, weight)), start in zip(_PARTS.items(), _STARTS, strict=False)
}
_NAMES = [
    name
    for tracks, frames, _ in _PARTS.values()
    for track in tracks
    for name in (numbered(f"{track}_", frames) if frames > 1 else [track])
]


def _flanks(broad: np.ndarray, spans: Floats) -> Floats:
    before = part_means(broad, (spans[:, :1] - _FLANK[::-1]) * FRAME_RATE)[:, ::-1]
    after = part_means(broad, (spans[:, 1:] + _FLANK) * FRAME_RATE)
    return np.concatenate([before, after], axis=1).reshape(len(spans), -1)


def sequence(passage: Passage, spans: Floats) -> Floats:
    """A token that is its whole recording is trimmed, and has zeros for its context and its flanks."""
    levels, power, gains = band_levels(passage)
    whole, flanks = passage.is_whole(spans), np.zeros((len(spans), len(_FLANKS)))
    heard, presence = spans, None
    if whole.any():
        core, presence = extent(power, levels)
        heard = np.where(whole[:, None], core / FRAME_RATE, spans)
    if not whole.all():
        flanks[~whole] = _flanks(levels @ _BROADEN, spans[~whole])
    borders, tune = divide(heard, FRAMES), melody(passage)
    contour, frames = part_means(tune, borders * PITCH_RATE), part_means(levels, borders * FRAME_RATE)
    voiced = voiced_spans(tune, spans * PITCH_RATE)
    pitch = np.full((len(spans), 1), register(passage.octaves))
    # The voice keeps the tilt of the spectrum, which the frames have lost.
    tilted = levels @ (_BROADEN * gains[:, None] ** -EXPONENT)
    columns = [
        frames.swapaxes(1, 2).reshape(len(spans), -1),
        shape(frames, pitch),
        hiss(frames),
        *edges(levels, spans * FRAME_RATE, whole, presence),
        np.arcsinh(part_means(tune, divide(voiced, FRAMES))[:, :, 0] / _SEMITONES),
        np.arcsinh(ending(tune, voiced) / _SEMITONES),
        contour[:, :, 1],
        frames.sum(axis=2) / BANDS,
        np.log(heard[:, 1:] - heard[:, :1]),
        pitch,
        *voice(tilted, tune, heard),
        beat_and_context(passage, spans, heard),
        flanks,
    ]
    return np.concatenate(columns, axis=1)


LAYOUT = Layout(tuple(PARTS.values()))
SET = FeatureSet(
    "sequence",
    f"{FRAMES} frames of band levels, edges and pitch, with duration, beat and up to 0.3 s of context",
    lambda settings: list(_NAMES),
    sequence,
    version=2,
    ear=adaptive.EAR,
    needs_bands=True,
    layout=LAYOUT,
)
