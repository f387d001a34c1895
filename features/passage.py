"""The stretch of a recording that gives a token its context, with each analysis of it done once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..auditory.cochlea import FRAME_RATE, Cochlea, Response
from ..auditory.level import GRID, presentation_gain, survey
from ..auditory.periodicity import track_octaves
from ..auditory.rectifier import rectified
from ..auditory.rhythm import RECOVERY
from ..auditory.sketch import Prominence, find_events
from ..auditory.sound import RATE, Readable, Sound
from ..runtime.types import Floats, Singles
from .settings import FeatureSettings

SECTION = 30.0
"""A longer recording is analysed in equal sections of at most this many seconds, and only where needed."""
_SETTLE = 2.0  # seconds after which hair cell and sketch have forgotten where the analysis began
_OVERHANG = 1.0  # seconds that a token may reach out of its section


@dataclass
class Passage:
    """Samples `first` to `last` of a sound. Times and frames count from `first`."""

    recording: Readable  # at its own rate
    sound: Sound
    first: int
    last: int
    rms: float  # of the whole recording's active speech
    settings: FeatureSettings
    with_bands: bool  # whether the one pass of the cochlea keeps its channels apart as well

    @cached_property
    def gain(self) -> float:
        return presentation_gain(self.rms, self.settings.level, self.settings.calibration)

    @cached_property
    def response(self) -> Response:
        ear = Cochlea(RATE, self.settings.n_channels, gain=self.gain)
        bands = self.with_bands
        return ear.listen(self.sound, self.first, self.last + RECOVERY, rate=bands, power=bands, summed=True)

    @property
    def band_power(self) -> Singles:
        """(frames, channels), without the silence that the ear hears afterwards."""
        return self.response.power[: -((self.first - self.last) * FRAME_RATE // RATE)]

    @cached_property
    def events(self) -> Prominence:
        return find_events(self.response.summed)

    @cached_property
    def envelope_ncm(self) -> Singles:
        return rectified(self.sound, self.first, self.last, self.gain)

    @cached_property
    def events_ncm(self) -> Prominence:
        return find_events(self.envelope_ncm)

    @cached_property
    def octaves(self) -> Floats:
        """log2 of the pitch, and 0 where unvoiced."""
        return track_octaves(self.sound, self.first, self.last, self.rms)

    def is_whole(self, spans: Floats) -> NDArray[np.bool_]:
        """Which tokens are the whole recording."""
        return spans[:, 1] - spans[:, 0] > self.sound.duration - 0.001

    def original(self, start: float, end: float) -> Singles:
        """The waveform between two times, at the recording's own rate."""
        first, last = (round((self.first / RATE + time) * self.recording.fs) for time in (start, end))
        return self.recording.read(first, last)


def passages(
    recording: Readable, spans: Floats, settings: FeatureSettings, with_bands: bool
) -> Iterator[tuple[Passage, list[int], Floats]]:
    """Share out tokens among passages: each passage, its tokens' indices, and their spans within it.

    A token's passage follows from its own span and the recording's length, never from other tokens.
    """
    sound = Sound.reading(recording)
    rms, origin = survey(sound)
    size = sound.duration / max(np.ceil(sound.duration / SECTION), 1)
    members: dict[tuple[int, int], list[int]] = {}
    for index, (start, end) in enumerate(spans.tolist()):
        section = (start + end) / 2 // size * size if size < sound.duration else 0.0
        low, high = section - _OVERHANG, section + size + _OVERHANG
        if start < low or end > high:
            low, high = start, end
        first = origin + max(int((low - _SETTLE) * RATE) // GRID * GRID, 0)
        members.setdefault((first, min(int((high + _SETTLE) * RATE), sound.samples)), []).append(index)
    for (first, last), indices in members.items():
        yield (
            Passage(recording, sound, first, last, rms, settings, with_bands),
            indices,
            spans[indices] - first / RATE,
        )
