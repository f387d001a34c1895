"""Listening conditions, as users name them: `white:10`, `cafe.flac:5` or `room:hall.wav`."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import soxr

from ..auditory.level import survey
from ..auditory.noise import SPECTRA, InNoise, InRoom, seamless, steady_noise
from ..auditory.sound import RATE, Readable, Sound
from ..auditory.validation import within
from ..corpora import AudioError, open_audio
from ..corpora.recordings import requests
from ..runtime.types import Singles

VERSION = 1
_LOOP = 30  # seconds of made noise
_LONGEST_NOISE, _LONGEST_ROOM = 300, 20  # seconds that are read of a file
_TALKERS, _EXCERPT, _MOST_EXCERPTS = 8, 3 * RATE, 200
_FORMS = "give KIND:SNR, where KIND is white, pink, speech, babble or a sound file; or room:FILE"


@dataclass(frozen=True, eq=False)
class Condition:
    """A noise at a signal-to-noise ratio, or a room."""

    kind: str  # a made noise, or the name of a file without its folder and extension
    snr: float  # NaN for a room
    seed: int
    source: tuple[Singles, float] | None = None  # a recorded noise or response, and its rate
    file: Path | None = None
    _at_rate: dict[float, Singles] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """As a table shows it. It names no folder."""
        return f"room:{self.kind}" if math.isnan(self.snr) else f"{self.kind}:{self.snr:g}"

    @property
    def fingerprint(self) -> str:
        """All that its sound depends on, for the cache's keys."""
        digest = self.source and (hashlib.blake2b(self.source[0].tobytes()).hexdigest(), self.source[1])
        return ascii((VERSION, self.name, self.seed, digest))

    def _sound(self, fs: float) -> Singles:
        if fs not in self._at_rate:
            if self.source is None:
                sound = steady_noise(self.kind, round(_LOOP * fs), fs, self.seed)
            else:
                sound = self.source[0] if self.source[1] == fs else soxr.resample(*self.source, fs)
                sound = sound if math.isnan(self.snr) else seamless(sound, fs)
            self._at_rate[fs] = sound
        return self._at_rate[fs]

    def apply(self, recording: Readable, stream: int | None = None) -> Readable:
        """A recording in this condition.

        Each `stream` gets another stretch of the noise. By default it follows from the recording's samples,
        so that it is the same wherever the file lies, and whichever other files are used.
        """
        sound = self._sound(recording.fs)
        if math.isnan(self.snr):
            return InRoom(recording, sound)
        if stream is None:
            opening = np.asarray(recording.read(0, min(recording.frames, RATE)), np.float32)
            stream = recording.frames + int(np.count_nonzero(np.diff(opening) > 0)) * 2**32
        offset = np.random.default_rng([self.seed, stream]).integers(len(sound))
        return InNoise(recording, sound, self.snr, int(offset))


def _read(path: Path, seconds: float) -> tuple[Singles, float]:
    with open_audio(path, 1) as recording:
        samples = recording.read(0, min(recording.frames, round(seconds * recording.fs)))
    if not samples.any():
        raise ValueError(f"{path}: it is silent, so it can be neither a noise nor a room")
    return samples, recording.fs


def _babble(tokens: pd.DataFrame, seed: int) -> tuple[Singles, float]:
    """Eight voices at once, each a chain of excerpts from the corpus's own recordings at one level."""
    rng, wanted, excerpts = np.random.default_rng(seed), requests(tokens), []
    for index in np.resize(rng.permutation(len(wanted)), _MOST_EXCERPTS):
        try:
            with open_audio(wanted[index].path, wanted[index].channel) as recording:
                sound = Sound.reading(recording)
                first = int(rng.integers(max(sound.samples - _EXCERPT, 0) + 1))
                excerpt = sound.read(first, min(first + _EXCERPT, sound.samples))
        except AudioError:  # its tokens are listed when they are measured
            continue
        if len(excerpt) and (rms := survey(Sound(excerpt, len(excerpt))).rms):
            edge = np.minimum(np.arange(len(excerpt)), np.arange(len(excerpt))[::-1])
            excerpts.append((excerpt - excerpt.mean()) / rms * np.minimum(edge / (0.01 * RATE), 1))
    if not excerpts:
        raise ValueError("babble is made from the recordings, and none of them can be read")
    voices = (np.concatenate([excerpts[i] for i in rng.permutation(len(excerpts))]) for _ in range(_TALKERS))
    mixed = np.sum(
        [np.resize(np.roll(each, rng.integers(len(each))), _LOOP * RATE) for each in voices], axis=0
    )
    return mixed.astype(np.float32), RATE


def _parse(text: str, seed: int, tokens: pd.DataFrame, babble: list[tuple[Singles, float]]) -> Condition:
    head, _, tail = text.strip().partition(":")
    if head.strip().lower() == "room" and tail:
        file = Path(tail.strip()).expanduser()
        return Condition(file.stem, math.nan, seed, _read(file, _LONGEST_ROOM), file)
    kind, _, level = (part.strip() for part in text.rpartition(":"))  # a Windows path has a colon too
    try:
        snr = float(level.lower().removesuffix("db").replace("−", "-").replace(",", "."))
    except ValueError:
        raise ValueError(f"the condition {text!r} is not understood: {_FORMS}") from None
    within(snr, f"the SNR of {text!r}", -60, 120)
    if kind.lower() in SPECTRA:
        return Condition(kind.lower(), snr, seed)
    if kind.lower() == "babble":
        babble[:] = babble or [_babble(tokens, seed)]
        return Condition("babble", snr, seed, babble[0])
    if not (file := Path(kind).expanduser()).is_file():
        raise ValueError(f"the condition {text!r} names no noise and no file: {_FORMS}")
    return Condition(file.stem, snr, seed, _read(file, _LONGEST_NOISE), file)


def find_conditions(texts: str | Iterable[str], seed: int, tokens: pd.DataFrame) -> list[Condition]:
    """The conditions that a user names, each once. Babble is made from the recordings of `tokens`."""
    found: dict[str, Condition] = {}
    babble: list[tuple[Singles, float]] = []
    for text in [texts] if isinstance(texts, str) else texts:
        condition = _parse(text, seed, tokens, babble)
        if found.setdefault(condition.name, condition).fingerprint != condition.fingerprint:
            raise ValueError(f"two conditions would both be called {condition.name!r}; rename one's file")
    return list(found.values())
