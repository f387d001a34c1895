"""Hand-marked stops with rough boundaries, in a half for tuning and a half that is held out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from math import nan
from pathlib import Path

import numpy as np
import pandas as pd
import soxr

from ...corpora import find_tier, read_audio, read_tiers
from ...runtime.types import Floats

_TUNING = {"1054", "s03", "s09", "s11", "s13", "s16"}
_NO_STOPS = frozenset("mnNlsSzfvxCXhaeiouEIOUY@62")  # the first letters of SAMPA symbols


@dataclass(frozen=True)
class Marked:
    """A token, its rough boundaries and its hand marks, which are NaN if it has no burst."""

    group: str
    tuning: bool
    x: Floats
    fs: int
    start: float
    end: float
    burst: float = nan
    voicing: float = nan


@lru_cache(maxsize=1)
def _read(path: Path) -> tuple[Floats, int]:
    samples, fs = read_audio(path)
    return samples.astype(float), fs


def _rough(start: float, end: float, rng: np.random.Generator) -> tuple[float, float]:
    """Boundaries up to 20 ms off, and 10 ms on average, on a grid of 10 ms."""
    start, end = np.round(np.array([start, end]) + rng.uniform(-0.02, 0.02, 2), 2).clip(0)
    return start, max(end, start + 0.01)


def _autovot(folder: Path) -> Iterator[Marked]:
    for row in pd.read_csv(folder / "manifest.csv").query("vot_hand_marked == 1").to_dict("records"):
        phones = find_tier(read_tiers(folder / row["textgrid"]), "phones").intervals
        start, end, _ = next(each for each in phones if each.start >= row["word_start"] - 0.001)
        sound, marks = _read(folder / row["path"]), (row["vot_start"], row["vot_end"])
        yield Marked("autovot", str(row["speaker"]) in _TUNING, *sound, start, end, *marks)


def _emodb(folder: Path, rng: np.random.Generator) -> Iterator[Marked]:
    for row in pd.read_csv(folder / "stops.csv").to_dict("records"):
        sound, marks = _read(folder / row["path"]), (row["burst"], row["vowel_onset"])
        span = _rough(row["start"], row["vowel_onset"], rng)
        yield Marked(f"emodb {row['voicing']}", row["speaker"] in _TUNING, *sound, *span, *marks)


def _emodb_others(folder: Path, rng: np.random.Generator) -> Iterator[Marked]:
    """Closures that have no burst marked near them, and one in four of the other phones that have none."""
    for row in pd.read_csv(folder / "tokens.csv").to_dict("records"):
        path = folder / row["path"]
        segments = find_tier(read_tiers(path.with_suffix(".TextGrid")), "segments").intervals
        bursts = np.array([each.start for each in segments if each.label.startswith("!")])
        for start, end, label in segments:
            closure = label in set("ptkbdg")
            wanted = closure or (label[:1] in _NO_STOPS and rng.random() < 0.25)
            if wanted and not np.any((bursts > start - 0.04) & (bursts < end + 0.06)):
                group = "emodb unreleased" if closure else "emodb no stop"
                yield Marked(group, row["speaker"] in _TUNING, *_read(path), *_rough(start, end, rng))


def _deepvot(folder: Path, rng: np.random.Generator) -> Iterator[Marked]:
    """Whole clips with 0 to 200 ms of faint noise on each side. One speaker, so the halves take turns."""
    for number, row in enumerate(pd.read_csv(folder / "tokens.csv").to_dict("records")):
        x, fs = _read(folder / row["path"])
        before, after = (rng.normal(0, 0.001 * x.std(), rng.integers(fs // 5)) for _ in range(2))
        x = np.concatenate([before, x, after])
        marks = [row[name] + len(before) / fs for name in ("vot_start", "vot_end")]
        yield Marked(
            "deepvot", number % 2 == 0, x, fs, 0, len(x) / fs, *marks[:: int(np.sign(row["vot_ms"]))]
        )


def marked(speech: Path, seed: int = 0) -> list[Marked]:
    """All the tokens. The seed chooses the errors of the boundaries."""
    rng, emodb = np.random.default_rng(seed), speech / "emodb"
    stops = [*_autovot(speech / "autovot"), *_emodb(emodb, rng), *_deepvot(speech / "deepvot", rng)]
    return [*stops, *_emodb_others(emodb, rng)]


def heard_in(token: Marked, condition: str, rng: np.random.Generator) -> Marked:
    """The token as `recorded`, at `8 kHz`, or in white `noise` at 25 dB SNR."""
    if condition == "8 kHz":
        return replace(token, x=soxr.resample(token.x, token.fs, 8000), fs=8000)
    if condition == "noise":
        return replace(token, x=token.x + rng.normal(0, token.x.std() / 10 ** (25 / 20), len(token.x)))
    return token


CONDITIONS = ("recorded", "8 kHz", "noise")
