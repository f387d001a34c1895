"""The stretch of a recording that gives a token its context, with each analysis of it done once."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..auditory.level import GRID, presentation_gain, survey
from ..auditory.periodicity import track_octaves
from ..auditory.response import Ear, Response, Stimulus
from ..auditory.sketch import Prominence, find_events
from ..auditory.sound import RATE, Readable, Sound
from ..runtime.types import Floats, Singles
from .alike import excerpt, narrowed
from .settings import FeatureSettings

SECTION = 30.0
"""A longer recording is analysed in equal sections of at most this many seconds, and only where needed."""
_SETTLE = 2.0  # seconds after which hair cell and sketch have forgotten where the analysis began
_OVERHANG = 1.0  # seconds that a token may reach out of its section
_WHOLE = 0.001  # seconds that a token may lack of being its whole recording


@dataclass
class Passage:
    """A stretch of a recording, as a feature set gets it. Times and frames count from its first sample.

    Attributes
    ----------
    recording : Recording
        At its own rate, unless the settings name a band.
    sound : Sound
        The same at 16 kHz, without the beeps and knocks that lie outside the tokens.
    first, last : int
        The stretch, in samples of `sound`.
    rms : float
        Of the whole recording's active speech.
    settings : FeatureSettings
    ear : Ear or None
        The set's ear, which gives `response` and `events`.
    with_bands : bool
        Whether the ear's one pass keeps its channels apart as well.

    Examples
    --------
    >>> from cochlearn.auditory import find_ear
    >>> from cochlearn.auditory.sound import Clip
    >>> clip = Clip(np.sin(np.arange(8000)), 16000)
    >>> passage, _, spans = next(passages(clip, np.array([[0.1, 0.2]]), FeatureSettings()))
    >>> passage.through(find_ear("meddis")).response.power.shape[1]
    32
    """

    recording: Readable
    sound: Sound
    first: int
    last: int
    rms: float
    settings: FeatureSettings
    ear: Ear | None = None
    with_bands: bool = False
    _tracks: dict[str, Floats] = field(default_factory=dict)  # what is the same for every ear

    def through(self, ear: Ear | None, with_bands: bool = True) -> "Passage":
        """The same passage as an ear hears it."""
        stretch = self.recording, self.sound, self.first, self.last, self.rms
        return Passage(*stretch, self.settings, ear, with_bands, self._tracks)

    @cached_property
    def gain(self) -> float:
        """The factor from samples to model units."""
        return presentation_gain(self.rms, self.settings.level, self.settings.calibration)

    @property
    def stimulus(self) -> Stimulus:
        """What the ear is given."""
        channels, fibre = self.settings.n_channels, self.settings.fibre
        return Stimulus(self.sound, self.first, self.last, self.gain, channels, fibre, self.with_bands)

    @cached_property
    def response(self) -> Response:
        """What the ear makes of it."""
        if self.ear is None:
            raise ValueError("a feature set that takes a response must declare an ear")
        return self.ear.hear(self.stimulus)

    @cached_property
    def events(self) -> Prominence:
        """The primal sketch of the response."""
        return find_events(self.response.summed)

    @property
    def octaves(self) -> Floats:
        """log2 of the pitch, and 0 where unvoiced."""
        if "octaves" not in self._tracks:
            self._tracks["octaves"] = track_octaves(self.sound, self.first, self.last, self.rms)
        return self._tracks["octaves"]

    def is_whole(self, spans: Floats) -> NDArray[np.bool_]:
        """Which tokens are the whole recording."""
        return spans[:, 1] - spans[:, 0] > self.sound.duration - _WHOLE

    def original(self, start: float, end: float) -> Singles:
        """The waveform between two times, at the recording's own rate."""
        first, last = (round((self.first / RATE + time) * self.recording.fs) for time in (start, end))
        return self.recording.read(first, last)


def passages(
    recording: Readable, spans: Floats, settings: FeatureSettings
) -> Iterator[tuple[Passage, list[int], Floats]]:
    """Share out tokens among passages: each passage, its tokens' indices, and their spans within it.

    A token's passage follows from its own span and the recording's length, never from other tokens.
    """
    if not settings.trim and settings.margin is None:
        yield from _sections(narrowed(recording, settings), spans, settings)
        return
    for index, (start, end) in enumerate(spans.tolist()):
        clip, span = excerpt(recording, start, end, settings)
        for passage, _, local in _sections(narrowed(clip, settings), np.array([span]), settings):
            yield passage, [index], local


def _adjoins_speech(sound: Sound, first: int, last: int, rms: float) -> bool:
    """Whether the 50 ms on either side of a stretch come within 10 dB of the speech."""
    reach = RATE // 20
    return any(sound.read(start, start + reach).std() > 0.3 * rms for start in (first - reach, last))


def _sections(
    recording: Readable, spans: Floats, settings: FeatureSettings
) -> Iterator[tuple[Passage, list[int], Floats]]:
    sound = Sound.reading(recording)
    rms, origin, intrusions, over_speech = survey(sound)
    size = sound.duration / max(np.ceil(sound.duration / SECTION), 1)
    members: dict[tuple[int, int, tuple[tuple[int, int], ...]], list[int]] = {}
    for index, (start, end) in enumerate(spans.tolist()):
        section = (start + end) / 2 // size * size if size < sound.duration else 0.0
        low, high = section - _OVERHANG, section + size + _OVERHANG
        if start < low or end > high:
            low, high = start, end
        first = origin + max(int((low - _SETTLE) * RATE) // GRID * GRID, 0)
        last = min(int((high + _SETTLE) * RATE), sound.samples)
        # A beep or knock would move the mean spectrum, the median pitch and the ends of a clip. So it is
        # heard only by a token that was marked out around it, or by a clip whose speech would go with it.
        if end - start <= sound.duration - _WHOLE:
            held = tuple((a, b) for a, b in intrusions if a < end * RATE and start * RATE < b)
        else:
            held = tuple(
                (a, b) for a, b in intrusions if (a, b) in over_speech or _adjoins_speech(sound, a, b, rms)
            )
        members.setdefault((first, last, held), []).append(index)
    for (first, last, held), indices in members.items():
        heard = sound.without([each for each in intrusions if each not in held])
        yield (
            Passage(recording, heard, first, last, rms, settings),
            indices,
            spans[indices] - first / RATE,
        )
