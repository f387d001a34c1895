"""Stops and other sounds with rough boundaries, in a half for tuning and a half that is held out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from math import isnan, nan
from pathlib import Path

import numpy as np
import pandas as pd
import soxr

from ...corpora import Interval, find_tier, read_audio, read_tiers
from ...runtime.types import Floats
from .splicing import with_prevoicing, without_release

_TUNING = {"1054", "s03", "s09", "s11", "s13", "s16", "deepvot even"}
_VOWELS = frozenset("aeiouyAEIOUY@269")  # the first letters of SAMPA symbols
_NO_STOPS = frozenset("mnNlsSzfvxCXhaeiouEIOUY@62")
_BURSTS = {"P", "T", "K", "B", "D", "G", "CH", "JH", "DH"}  # the ARPAbet phones that may have one
_MANNERS = dict.fromkeys("mnN", "nasal") | dict.fromkeys("sSfxCX", "fricative")

Sounds = dict[tuple[str, str], list[Floats]]  # by speaker and manner


@dataclass(frozen=True)
class Marked:
    """A token, its rough boundaries and its hand marks, which are NaN if it has no burst."""

    group: str
    speaker: str
    x: Floats
    fs: int
    start: float
    end: float
    burst: float = nan
    voicing: float = nan

    @property
    def tuning(self) -> bool:
        """Whether it is in the half that weights are fitted to. LibriSpeech's odd-numbered readers are."""
        return self.speaker in _TUNING or (
            self.group.startswith("librispeech") and int(self.speaker) % 2 == 1
        )

    @property
    def released(self) -> bool:
        """LibriSpeech has no hand marks, but a stop before a vowel is nearly always released."""
        return not isnan(self.burst) or self.group == "librispeech stop"


@cache
def _read(path: Path) -> tuple[Floats, int]:
    samples, fs = read_audio(path)
    return samples.astype(float), fs


@cache
def _intervals(path: Path, tier: str) -> Sequence[Interval]:
    return find_tier(read_tiers(path), tier).intervals


def rough(start: float, end: float, rng: np.random.Generator) -> tuple[float, float]:
    """Boundaries up to 20 ms off, and 10 ms on average, on a grid of 10 ms."""
    start, end = np.round(np.array([start, end]) + rng.uniform(-0.02, 0.02, 2), 2).clip(0)
    return start, max(end, start + 0.01)


def _autovot(folder: Path) -> Iterator[Marked]:
    for row in pd.read_csv(folder / "manifest.csv").query("vot_hand_marked == 1").to_dict("records"):
        phones = _intervals(folder / row["textgrid"], "phones")
        start, end, _ = next(each for each in phones if each.start >= row["word_start"] - 0.001)
        sound, marks = _read(folder / row["path"]), (row["vot_start"], row["vot_end"])
        yield Marked("autovot", str(row["speaker"]), *sound, start, end, *marks)


def _emodb(folder: Path, rng: np.random.Generator) -> Iterator[Marked]:
    for row in pd.read_csv(folder / "stops.csv").to_dict("records"):
        sound, marks = _read(folder / row["path"]), (row["burst"], row["vowel_onset"])
        span = rough(row["start"], row["vowel_onset"], rng)
        yield Marked(f"emodb {row['voicing']}", row["speaker"], *sound, *span, *marks)


def _emodb_others(folder: Path, rng: np.random.Generator) -> Iterator[Marked]:
    """Closures that have no burst marked near them, and one in four of the other phones that have none."""
    for row in pd.read_csv(folder / "tokens.csv").to_dict("records"):
        path = folder / row["path"]
        segments = _intervals(path.with_suffix(".TextGrid"), "segments")
        bursts = np.array([each.start for each in segments if each.label.startswith("!")])
        for start, end, label in segments:
            closure = label in set("ptkbdg")
            wanted = closure or (label[:1] in _NO_STOPS and rng.random() < 0.25)
            if wanted and not np.any((bursts > start - 0.04) & (bursts < end + 0.06)):
                group = "emodb unreleased" if closure else "emodb no stop"
                yield Marked(group, row["speaker"], *_read(path), *rough(start, end, rng))


def _emodb_clusters(folder: Path, rng: np.random.Generator) -> Iterator[Marked]:
    """Released stops before a consonant or a pause, and voiceless fricatives with their onset of voicing."""
    for row in pd.read_csv(folder / "tokens.csv").to_dict("records"):
        path, speaker = folder / row["path"], row["speaker"]
        phones, segments = (
            _intervals(path.with_suffix(".TextGrid"), tier) for tier in ("phones", "segments")
        )
        bursts = np.array([each.start for each in segments if each.label.startswith("!")])
        for (start, end, label), after in pairwise(phones):
            own = bursts[(bursts > start + 0.001) & (bursts < end)]
            near = np.any((bursts > start - 0.04) & (bursts < end + 0.06))
            if label in set("ptkbdg") and len(own) and after.label[:1] not in _VOWELS:
                yield Marked("emodb before no vowel", speaker, *_read(path), *rough(start, end, rng), own[0])
            elif _MANNERS.get(label) == "fricative" and after.label[:1] in _VOWELS and not near:
                yield Marked("emodb fricative", speaker, *_read(path), *rough(start, end, rng), nan, end)


def _emodb_lookalikes(folder: Path, rng: np.random.Generator) -> Iterator[Marked]:
    """Closures that run into another stop's, glottal stops, and other phones just after a pause."""
    for row in pd.read_csv(folder / "tokens.csv").to_dict("records"):
        segments = _intervals((path := folder / row["path"]).with_suffix(".TextGrid"), "segments")
        for before, (start, end, label), after in zip(segments, segments[1:], segments[2:], strict=False):
            if label in set("ptkbdg") and after.label.removeprefix("_") in set("ptkbdg") - {label}:
                group = "emodb first of two"
            elif label == "?":
                group = "emodb glottal stop"
            elif not before.label and label[:1] in _NO_STOPS and after.label[:1] != "!":
                group = "emodb after a pause"
            else:
                continue
            yield Marked(group, row["speaker"], *_read(path), *rough(start, end, rng))


def _deepvot(folder: Path, rng: np.random.Generator) -> Iterator[Marked]:
    """Whole clips with 0 to 200 ms of faint noise on each side. One speaker, so the halves take turns."""
    for number, row in enumerate(pd.read_csv(folder / "tokens.csv").to_dict("records")):
        x, fs = _read(folder / row["path"])
        before, after = (rng.normal(0, 0.001 * x.std(), rng.integers(fs // 5)) for _ in range(2))
        x = np.concatenate([before, x, after])
        marks = [row[name] + len(before) / fs for name in ("vot_start", "vot_end")]
        half = "deepvot odd" if number % 2 else "deepvot even"
        yield Marked("deepvot", half, x, fs, 0, len(x) / fs, *marks[:: int(np.sign(row["vot_ms"]))])


def aligned(folder: Path, rng: np.random.Generator) -> Iterator[Marked]:
    """By forced alignment: stops before a vowel, and half of the phones away from stops."""
    for row in pd.read_csv(folder / "manifest.csv").to_dict("records"):
        phones = _intervals(folder / row["textgrid"], "phones")
        for before, (start, end, label), after in zip(phones, phones[1:], phones[2:], strict=False):
            stresses = ("1",) if label in ("T", "D") else ("0", "1", "2")  # the rest may be flaps
            if label in set("PTKBDG") and after.label.endswith(stresses):
                group = "librispeech stop"
            elif label and not _BURSTS & {before.label, label, after.label} and rng.random() < 0.5:
                group = "librispeech no stop"
            else:
                continue
            yield Marked(group, str(row["speaker"]), *_read(folder / row["path"]), start, end)


def _sounds(emodb: Path) -> Sounds:
    """Each speaker's long nasals and fricatives, with the speech after them."""
    sounds: Sounds = defaultdict(list)
    for row in pd.read_csv(emodb / "tokens.csv").to_dict("records"):
        x, fs = _read(path := emodb / row["path"])
        for start, end, label in _intervals(path.with_suffix(".TextGrid"), "segments"):
            if label in _MANNERS and end - start > 0.06:
                onward = x[round((start + 0.01) * fs) :]
                sounds[row["speaker"], _MANNERS[label]].append(onward[: fs // 4])
                if _MANNERS[label] == "nasal" and end - start > 0.08:
                    sounds[row["speaker"], "murmur"].append(onward[: round((end - start - 0.015) * fs)])
    return sounds


def _unreleased(stops: list[Marked], sounds: Sounds, rng: np.random.Generator) -> Iterator[Marked]:
    """Each voiceless or English stop without its release, before several kinds of sound."""
    for stop in (each for each in stops if each.group in ("autovot", "emodb voiceless")):
        following = {"vowel": stop.x[round(stop.voicing * stop.fs) :][: stop.fs // 4], "silence": None}
        for manner in ("nasal", "fricative"):
            if choices := sounds[stop.speaker, manner]:
                following[manner] = choices[rng.integers(len(choices))]
        times = stop.start, stop.burst, stop.voicing
        for name, sound in following.items():
            x, start, end = without_release(stop.x, stop.fs, times, sound, rng)
            yield Marked(f"spliced to {name}", stop.speaker, x, stop.fs, start, rough(start, end, rng)[1])


def _prevoiced(stops: list[Marked], sounds: Sounds, rng: np.random.Generator) -> Iterator[Marked]:
    """Each German stop with a short lag, given a voice bar. English and German have few of their own."""
    for stop in stops:
        lag, murmurs = stop.voicing - stop.burst, sounds[stop.speaker, "murmur"]
        if murmurs and lag < 0.02 and stop.burst > 0.02:
            murmur = murmurs[rng.integers(len(murmurs))]
            x, start, burst = with_prevoicing(stop.x, stop.fs, stop.burst, stop.voicing, murmur, rng)
            span = rough(start, burst + lag, rng)
            yield Marked("spliced prevoiced", stop.speaker, x, stop.fs, *span, burst, start)


def marked(speech: Path, seed: int = 0) -> list[Marked]:
    """The tokens that people marked. The seed chooses the errors of the boundaries."""
    rng, emodb = np.random.default_rng(seed), speech / "emodb"
    stops = [*_autovot(speech / "autovot"), *_emodb(emodb, rng), *_deepvot(speech / "deepvot", rng)]
    return [*stops, *_emodb_others(emodb, rng)]


def all_tokens(speech: Path, seed: int = 0) -> list[Marked]:
    """Those, and then more of EmoDB's, the aligned and the spliced ones."""
    tokens, sounds, rng = marked(speech, seed), _sounds(speech / "emodb"), np.random.default_rng([seed, 1])
    read = aligned(speech / "librispeech_stress", rng)
    spliced = [*_unreleased(tokens, sounds, rng), *_prevoiced(tokens, sounds, rng)]
    return [*tokens, *_emodb_clusters(speech / "emodb", rng), *read, *spliced]


def lookalikes(speech: Path, seed: int = 0) -> list[Marked]:
    """More of EmoDB's sounds that have no release."""
    return list(_emodb_lookalikes(speech / "emodb", np.random.default_rng([seed, 2])))


def heard_in(token: Marked, condition: str, rng: np.random.Generator) -> Marked:
    """The token as `recorded`, at `8 kHz`, or in white `noise` at 25 dB SNR."""
    if condition == "8 kHz":
        return replace(token, x=soxr.resample(token.x, token.fs, 8000), fs=8000)
    if condition == "noise":
        return replace(token, x=token.x + rng.normal(0, token.x.std() / 10 ** (25 / 20), len(token.x)))
    return token


CONDITIONS = ("recorded", "8 kHz", "noise")
