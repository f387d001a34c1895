"""How far beeps and knocks move the level of real speech: `python -m cochlearn.benchmarks.intrusions DATA`.

The intrusions are synthetic. The search for them was developed on every other speaker and on other seeds.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import soundfile
from numpy.random import Generator
from scipy.signal import butter, fftconvolve, sosfilt

from ..auditory.level import survey
from ..auditory.sound import RATE, Sound
from ..corpora import read_audio
from ..reports import markdown_table
from ..runtime.types import Floats

SPEECH = {
    "sentence": [
        "librispeech_stress/manifest.csv",
        "arctic_stress/manifest.csv",
        "emodb/tokens.csv",
    ],
    "word": ["hillenbrand/tokens.csv", "fsdd/manifest.csv"],
}
LOUDEST = 35
"""An intrusion's loudest 32 ms are from 0 to this many decibels over the level of the speech."""


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _times(seconds: float) -> Floats:
    return np.arange(round(seconds * RATE)) / RATE


def _gated(rng: Generator, partials: dict[float, float]) -> Floats:
    """Steady sinusoids that are switched or faded on and off, once or a few times."""
    t = _times(length := _between(rng, 0.05, 1))
    ramp = rng.choice([1e-9, 0.005, 0.02, length / 2])
    x = sum(size * np.sin(2 * np.pi * hertz * t) for hertz, size in partials.items() if hertz < 7500)
    x = x * np.sin(np.pi / 2 * np.minimum(np.minimum(t, length - t) / ramp, 1)) ** 2
    return np.tile(np.r_[x, 0 * x], rng.integers(1, 4) if length < 0.2 else 1)[: -len(x)]


def _struck(rng: Generator, hertz: float, decay: float) -> Floats:
    """Up to four modes, of which the higher die sooner."""
    t, ratios = _times(6 * decay), np.r_[1, rng.uniform(1.2, 3.5, rng.integers(4))][:, None]
    sizes = rng.uniform(0.3, 1, ratios.shape) / ratios
    return (sizes * np.sin(2 * np.pi * hertz * ratios * t) * np.exp(-t * ratios**0.5 / decay)).sum(axis=0)


def _burst(rng: Generator, low: float, high: float, decay: float) -> Floats:
    t, band = _times(6 * decay), butter(rng.integers(1, 3), [low, high], "band", fs=RATE, output="sos")
    return np.asarray(sosfilt(band, rng.normal(size=len(t)) * np.exp(-t / decay)))


def beep(rng: Generator) -> Floats:
    return _gated(rng, {_between(rng, 250, 4000): 1})


def buzzer(rng: Generator) -> Floats:
    """A square wave, a sawtooth, or two tones as a telephone's keys make."""
    hertz, step = _between(rng, 300, 2000), rng.integers(3)
    harmonics = {k * hertz: 1 / k for k in range(1, 26, step or 1)}
    return _gated(rng, harmonics if step else {hertz: 1, hertz * rng.uniform(1.2, 2): 1})


def chime(rng: Generator) -> Floats:
    return _struck(rng, _between(rng, 400, 2000), _between(rng, 0.06, 0.3))


def clap(rng: Generator) -> Floats:
    return _burst(rng, _between(rng, 300, 1500), _between(rng, 2000, 7500), _between(rng, 0.004, 0.04))


def knock(rng: Generator) -> Floats:
    """One to three raps on something that rings, or dull thuds."""
    decay = _between(rng, 0.008, 0.04)
    rings = rng.random() < 0.6
    x = (
        _struck(rng, _between(rng, 70, 600), decay)
        if rings
        else _burst(rng, 40, _between(rng, 150, 900), decay)
    )
    x = np.pad(x, (0, RATE // 4 - len(x)))
    return np.trim_zeros(np.concatenate([x * rng.uniform(0.6, 1) for _ in range(rng.choice([1, 1, 2, 3]))]))


KINDS: list[Callable[[Generator], Floats]] = [beep, buzzer, chime, clap, knock]


class Case(NamedTuple):
    speech: Floats
    intrusion: Floats
    facts: dict[str, str | float]


def decibels(x: Floats) -> float:
    return float(20 * np.log10(survey(Sound.of(x, RATE)).rms))


def _powers(x: Floats) -> Floats:
    return fftconvolve(x * x, np.full(512, 1 / 512))


def mixed(speech: Floats, intrusion: Floats, over: float, on: bool, rng: Generator) -> tuple[Floats, Floats]:
    """Both on one time axis. One that is `on` the speech starts or is centred where the speech is loud."""
    level = 10 ** (decibels(speech) / 10)
    intrusion = intrusion * np.sqrt(level * 10 ** (over / 10) / _powers(intrusion).max())
    if on:
        start = rng.choice(np.flatnonzero(_powers(speech) > level / 10)) - 256
        start -= rng.choice([0, int(_powers(intrusion).argmax())])
    else:
        gap = round(rng.uniform(0.05, 1) * RATE)
        start = rng.choice([-gap - len(intrusion), len(speech) + gap])
    before, after = max(-start, 0) + 1600, max(start + len(intrusion) - len(speech), 0) + 1600
    speech = np.pad(speech, (before, after))
    speech += rng.normal(0, np.sqrt(level) * _between(rng, 1e-3, 1e-2), len(speech))
    return speech, np.pad(intrusion, (before + start, len(speech) - before - start - len(intrusion)))


def recordings(data: Path, unit: str, development: bool) -> list[list[Path]]:
    """The recordings of half the speakers of each corpus."""
    found = []
    for name in SPEECH[unit]:
        table = pd.read_csv(path := data / "speech" / name)
        speakers = sorted(set(table["speaker"]))[not development :: 2]
        found.append([path.parent / each for each in table["path"][table["speaker"].isin(speakers)]])
    return found


def cases(data: Path, count: int, development: bool = False) -> Iterator[Case]:
    """Of each kind, `count` beside and on sentences and words. A quarter echo in a real room."""
    rng = np.random.default_rng(0 if development else 1)
    rooms = [soundfile.read(path)[0] for path in sorted((data / "noise" / "rooms").glob("*.flac"))]
    for unit in SPEECH:
        corpora = recordings(data, unit, development)
        for place, kind, n in product(["beside", "on"], KINDS, range(count)):
            paths = corpora[n % len(corpora)]
            sound = Sound.of(*read_audio(paths[rng.integers(len(paths))]))
            intrusion, over, echoes = kind(rng), rng.uniform(0, LOUDEST), rng.random() < 0.25
            if echoes:
                intrusion = fftconvolve(intrusion, rooms[rng.integers(len(rooms))][: RATE // 2])
            both = mixed(sound.read(0, sound.samples).astype(float), intrusion, over, place == "on", rng)
            yield Case(
                *both, {"where": f"{place} a {unit}", "kind": kind.__name__, "over": over, "room": echoes}
            )


def summary(errors: pd.DataFrame) -> pd.DataFrame:
    """The percentage within 1.5 dB for each kind, and for all kinds within 1.5, 3 and 6 dB."""
    within = {f"all, {most:g} dB": errors["error"].abs() < most for most in (1.5, 3, 6)}
    kinds = within["all, 1.5 dB"].groupby([errors["where"], errors["kind"]]).mean().unstack()
    return (100 * kinds.join(pd.DataFrame(within).groupby(errors["where"]).mean())).round(1).reset_index()


def main(data: Path) -> None:
    rows = [
        facts | {"error": decibels(speech + intrusion) - decibels(speech)}
        for speech, intrusion, facts in cases(data, 200)
    ]
    print(markdown_table(summary(pd.DataFrame(rows))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
