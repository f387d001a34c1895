"""One pass over the audio for what `explain` describes: cochleagram, rhythmogram, pitch and loudness."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd

from ...auditory.ears import meddis
from ...auditory.filterbank import centre_frequencies
from ...auditory.periodicity import PITCH_RATE
from ...auditory.response import FRAME_RATE, HIGH, LOW
from ...auditory.sound import RATE
from ...features.catalogue import FeatureSet
from ...features.corpus import measure_tokens
from ...features.frames import divide, numbered, part_means
from ...features.passage import Passage
from ...features.sets.sketch import sample_sketch
from ...features.settings import FeatureSettings
from ...runtime.options import Run
from ...runtime.types import Floats, Singles

CHANNELS, FRAMES = 32, 80
CENTRES = centre_frequencies(CHANNELS, LOW, HIGH)
WIDTHS = 4 * 2 ** (np.arange(9) / 2)
"""Of the rhythmogram's filters, in milliseconds."""

# A fourth-order gammatone's envelope peaks 3 / (2 pi b) after a click. In frames:
_DELAYS = np.round(FRAME_RATE * 3 / (2 * np.pi * 1.019 * (24.7 + 0.108 * CENTRES))).astype(int)
_FLANK = np.array([0.03, 0.13])  # seconds from the token, between which its surroundings are sampled
_SHORTEST_FLANK = 0.02
_TINY = 1e-12
_SIZES = {
    "power": FRAMES * CHANNELS,
    "rhythm": FRAMES * len(WIDTHS),
    "flanks": 2 * CHANNELS,
    "octaves": 4,  # in the token, and in each third of it
    "energy": 3,
    **dict.fromkeys(["voiced", "seconds", "gain", "top"], 1),
}


def _voice(octaves: Floats, start: float, end: float) -> list[float]:
    """The median pitch of the voiced frames in the token and in its thirds, or 0; then the voiced share."""
    edges, found = np.linspace(start, end, 4) * PITCH_RATE, []
    for low, high in [(edges[0], edges[3]), *pairwise(edges)]:
        first = min(max(round(low), 0), len(octaves) - 1)
        found.append(octaves[first : max(round(high), first + 1)])
    medians = [float(np.median(part[part > 0])) if part.any() else 0.0 for part in found]
    return [*medians, float(np.mean(found[0] > 0))]


def _measure(passage: Passage, spans: Floats) -> Floats:
    """The bands' power is taken ahead of the hair cells, whose adaptation would spread a cue over time."""
    heard = passage.response.power
    power = np.take_along_axis(heard, np.minimum(np.arange(len(heard))[:, None] + _DELAYS, len(heard) - 1), 0)
    origin, flanks = passage.first / RATE, []
    for edges in (spans[:, :1] - _FLANK[::-1], spans[:, 1:] + _FLANK):
        edges = edges.clip(-origin, passage.sound.duration - origin)
        flanks.append(part_means(power, edges * FRAME_RATE)[:, 0] * (np.diff(edges) > _SHORTEST_FLANK))
    squares = np.square(passage.stimulus.samples)[:, None]
    voice = np.array([_voice(passage.octaves, start, end) for start, end in spans.tolist()])
    columns = [
        part_means(power, divide(spans * FRAME_RATE, FRAMES)).swapaxes(1, 2).reshape(len(spans), -1),
        sample_sketch(passage, spans, FRAMES, WIDTHS),
        *flanks,
        voice[:, :4],
        part_means(squares, divide(spans * RATE, 3))[:, :, 0],
        voice[:, 4:],
        np.diff(spans),
        np.tile([passage.gain, min(passage.recording.fs, RATE) / 2], (len(spans), 1)),
    ]
    return np.concatenate(columns, axis=1)


_SET = FeatureSet(
    "picture",
    "the cochleagram, rhythmogram, pitch and loudness",
    lambda settings: numbered("", sum(_SIZES.values())),
    _measure,
    ear=meddis.EAR,
    needs_bands=True,
)


@dataclass(frozen=True)
class Heard:
    """The tokens as the ear gets them. Each array has a row for each token, and NaN for what is missing."""

    levels: Singles
    """In dB SPL: (tokens, channels, frames)."""
    rhythm: Singles
    """(tokens, widths, frames)."""
    flanks: Floats
    """The levels just before and after: (tokens, 2, channels)."""
    semitones: Floats
    """In the token, and in each third of it."""
    energy: Floats
    """The mean square in each third, in model units."""
    voiced: Floats
    seconds: Floats
    gain_db: Floats
    """By which the recording was raised to the level of presentation."""
    band: tuple[float, float]
    """The frequencies that all the tokens have."""

    @property
    def usable(self) -> np.ndarray:
        return np.isfinite(self.seconds)


def decibels(power: Floats) -> Floats:
    """From model units to dB SPL."""
    return 30 + 10 * np.log10(power + _TINY)


def hear(tokens: pd.DataFrame, settings: FeatureSettings, run: Run) -> Heard:
    table, reasons, _ = measure_tokens(tokens, [_SET], replace(settings, n_channels=CHANNELS), run)
    values = np.where((reasons == "")[:, None], table.to_numpy(), np.nan)
    part = dict(zip(_SIZES, np.split(values, list(accumulate(_SIZES.values()))[:-1], axis=1), strict=True))
    top = np.nanmin(part["top"], initial=RATE / 2)
    return Heard(
        decibels(part["power"]).astype(np.float32).reshape(len(values), CHANNELS, FRAMES),
        part["rhythm"].astype(np.float32).reshape(len(values), len(WIDTHS), FRAMES),
        decibels(np.where(part["flanks"] > _TINY, part["flanks"], np.nan)).reshape(len(values), 2, CHANNELS),
        12 * np.where(part["octaves"] > 0, part["octaves"], np.nan),
        part["energy"].copy(),
        part["voiced"][:, 0].copy(),
        part["seconds"][:, 0].copy(),
        20 * np.log10(part["gain"][:, 0]),
        (settings.band_low or 0.0, min(settings.band or np.inf, 0.95 * float(top))),
    )
