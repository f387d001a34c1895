"""`sequence`: a token as frames of spectrum and melody, with its duration, beat, voice and context."""

from itertools import accumulate

import numpy as np

from ...auditory.ears import adaptive
from ...auditory.periodicity import PITCH_RATE
from ...auditory.response import FRAME_RATE
from ...classifiers.sequences.layout import Layout, Part
from ...runtime.types import Floats
from ..catalogue import FeatureSet
from ..contours import trim
from ..frames import divide, numbered, part_means
from ..passage import Passage
from ..sequence.copies import in_noise, shifted
from ..sequence.spectrum import BANDS, EXPONENT, band_gains, band_levels
from ..sequence.voice import BROAD_BANDS, VOICE, register, voice
from .auditory import BEAT, CONTEXT, beat_and_context
from .pitch import melody

FRAMES = 16
_TRIM_LEVEL = 10 ** (-14 / 10)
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
_JITTER = 0.3  # of each standard deviation, by which a copy's other columns differ from its token's

# Each part's tracks, frames and expected weight. The passage's spectrum is only there to make copies from.
_PARTS = {
    "spectrum": (numbered("band", BANDS), FRAMES, 1.0),
    "melody": (["semitones", "voicing", "loudness"], FRAMES, 0.04),
    "duration": (["log_duration"], 1, 0.1),
    "register": (["log2_pitch"], 1, 0.03),
    "voice": (VOICE, 1, 0.05),
    "beat": (BEAT, 1, 0.02),
    "context": (CONTEXT, 1, 0.1),
    "flanks": (_FLANKS, 1, 0.05),
    "passage": (numbered("passage_band", BANDS), 1, 0.0),
}
_STARTS = accumulate((len(tracks) * frames for tracks, frames, _ in _PARTS.values()), initial=0)
PARTS = {
    name: Part(name, start, len(tracks), frames, weight, one_unit=name in ("spectrum", "flanks"))
    for (name, (tracks, frames, weight)), start in zip(_PARTS.items(), _STARTS, strict=False)
}
_NAMES = [
    name
    for tracks, frames, _ in _PARTS.values()
    for track in tracks
    for name in (numbered(f"{track}_", frames) if frames > 1 else [track])
]


def sequence(passage: Passage, spans: Floats) -> Floats:
    """A token that is its whole recording is trimmed, and has zeros for its context and its flanks."""
    levels, power, mean = band_levels(passage)
    whole = passage.is_whole(spans)[:, None]
    heard = np.where(whole, trim(power, _TRIM_LEVEL) / FRAME_RATE, spans) if whole.any() else spans
    edges, tune, broad = divide(heard, FRAMES), melody(passage), levels @ _BROADEN
    spectrum = part_means(levels, edges * FRAME_RATE)
    tracks = [spectrum, part_means(tune, edges * PITCH_RATE), spectrum.mean(axis=2, keepdims=True)]
    before = part_means(broad, (spans[:, :1] - _FLANK[::-1]) * FRAME_RATE)[:, ::-1]
    after = part_means(broad, (spans[:, 1:] + _FLANK) * FRAME_RATE)
    # The voice keeps the tilt of the spectrum, which the frames have lost.
    tilted = levels @ (_BROADEN * band_gains(mean)[:, None] ** -EXPONENT)
    columns = [
        np.concatenate(tracks, axis=2).swapaxes(1, 2).reshape(len(spans), -1),
        np.log(heard[:, 1:] - heard[:, :1]),
        np.full((len(spans), 1), register(passage.octaves)),
        *voice(tilted, tune, heard),
        beat_and_context(passage, spans, heard),
        np.where(whole, 0, np.concatenate([before, after], axis=1).reshape(len(spans), -1)),
        np.broadcast_to(mean**EXPONENT, (len(spans), BANDS)),
    ]
    return np.concatenate(columns, axis=1)


def vary(rows: Floats, seeds: np.random.RandomState) -> Floats:
    """A copy of each row, in noise and shifted along the cochlea."""
    random, spectrum = np.random.default_rng(seeds.randint(2**31)), PARTS["spectrum"].columns
    levels = rows[:, spectrum].reshape(len(rows), BANDS, FRAMES).swapaxes(1, 2)
    noisy = in_noise(levels, rows[:, PARTS["passage"].columns] ** (1 / EXPONENT), random)
    others = rows[:, spectrum.stop :]
    jittered = others + _JITTER * others.std(axis=0) * random.standard_normal(others.shape, np.float32)
    return np.hstack([shifted(noisy, random).swapaxes(1, 2).reshape(len(rows), -1), jittered])


LAYOUT = Layout(tuple(PARTS.values()), vary)
SET = FeatureSet(
    "sequence",
    f"{FRAMES} frames of band levels and pitch, with duration, beat, voice quality and up to 0.3 s of context",
    lambda settings: list(_NAMES),
    sequence,
    version=1,
    ear=adaptive.EAR,
    needs_bands=True,
    layout=LAYOUT,
)
