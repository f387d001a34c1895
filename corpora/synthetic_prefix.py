"""A synthetic corpus with the design of the prefix study, whose own recordings are not public.

Durations come from real speech: 98 tokens of mis- or dis- before /p t k/ and a stressed syllable, from
LibriSpeech and CMU ARCTIC. Everything else is assumed, and marked so. No value was chosen by looking
at a classifier's score. docs/prefix-study.md states them all.
"""

import io
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from ..runtime import StrPath
from ..runtime.changes import blaming
from ..runtime.output import staged_folder
from ..runtime.progress import Progress, silent
from ..runtime.tables import write_table
from .formats.textgrid import write_textgrid
from .tiers import Interval, Tier
from .voice import FS, add_noise, add_voicing

PAIRS = (  # the true prefix, the pseudo prefix, and the stop that follows both
    ("mistimes", "mistakes", "t"),
    ("mistiming", "mistaking", "t"),
    ("mistyped", "mistook", "t"),
    ("mistuned", "mystique", "t"),
    ("mistitled", "mysterious", "t"),
    ("discolour", "discover", "k"),
    ("discomfort", "discussion", "k"),
    ("distasteful", "distinctive", "t"),
    ("distrust", "distress", "t"),
    ("displease", "displays", "p"),
)
SEGMENTS = ("c1", "v", "s", "closure", "vot")

# Measured, for the first consonant, the vowel, [s] and the whole stop, by regressing log duration on
# class and prefix.
MEDIAN_S = np.array([0.048, 0.043, 0.106, 0.064])  # of pseudo dis-
TRUE_RATIO = np.array([1.08, 1.43, 0.90, 1.41])
MIS_RATIO = np.array([1.39, 1.01, 1.09, 0.97])
LOG_SD = np.array([0.31, 0.25, 0.22, 0.21])
SPEAKER_SHARE = WORD_SHARE = 0.1  # of that variance

# Assumed.
NUCLEAR_RATIO = 1.05  # a nuclear token is longer by this factor, and a post-nuclear one shorter
CLARITY = {"true": 0.7, "pseudo": 0.4}  # how far the vowel lies from a central one towards [ɪ]
CLARITY_SD = 0.25
LEVEL_SD_DB = 2.5  # of each segment, and of the recording, alike in both classes
VOICES = ((115, 1.0), (205, 1.16), (130, 1.04), (185, 1.12), (100, 0.96))  # f0, and the scale of formants

_FORMANTS = {  # of a man's voice; a consonant's are where its transitions point
    "ə": (500, 1450, 2500),
    "central": (460, 1600, 2500),
    "ɪ": (390, 2000, 2620),
    "ɛ": (600, 1720, 2520),
    "m": (260, 1050, 2300),
    "d": (230, 1700, 2650),
    "s": (320, 1650, 2650),
    "p": (380, 1150, 2300),
    "t": (380, 1750, 2700),
    "k": (340, 2100, 2450),
}
_HIGH_FORMANTS = (3500, 4500, 5500, 6500)
_BANDWIDTHS = np.array([70, 100, 150, 250, 350, 500, 700])
_BURSTS = {"d": (3600, 2000), "p": (900, 1500), "t": (4200, 2000), "k": (2100, 600)}  # centre, bandwidth
_SILENCE, _SCHWA, _NEXT_VOWEL = 0.02, 0.06, 0.09  # seconds of context
_VOWEL_RMS = 0.03
_FLOOR_DB = -45


def _durations(row: dict, effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Seconds for the five segments, in whole samples. `effects` is the speaker's and word's part."""
    accent = np.log(NUCLEAR_RATIO) * (1 if row["stress"] == "nuclear" else -1)
    token_sd = np.sqrt(LOG_SD**2 * (1 - SPEAKER_SHARE - WORD_SHARE) - accent**2)
    median = MEDIAN_S * TRUE_RATIO ** (row["label"] == "true") * MIS_RATIO ** (row["prefix"] == "mis")
    *syllable, stop = median * np.exp(effects + accent + rng.normal(0, token_sd))
    # VOT takes 30% of a median pseudo stop and more of a longer one. So it is longer after a true
    # prefix, as the paper says, yet the split tells nothing of the class that the measured stop does not.
    odds = 0.3 / 0.7 * (stop / MEDIAN_S[3]) ** 2 * rng.lognormal(0, 0.3)
    return np.round(FS * np.array([*syllable, stop / (1 + odds), stop * odds / (1 + odds)])) / FS


def _speak(
    row: dict, stop: str, edges: np.ndarray, voice: tuple[float, float], rng: np.random.Generator
) -> np.ndarray:
    """Synthesise [ə], the five segments and [ɛ], between `edges`."""
    begin, onset, vowel, fricative, closure, release, voicing, end = edges
    first, nuclear = row["prefix"][0], row["stress"] == "nuclear"
    f0, scale = voice
    sound = np.zeros(round((end + _SILENCE) * FS))

    def level(decibels: float) -> float:
        return 10 ** (rng.normal(decibels, LEVEL_SD_DB) / 20)

    # Voicing runs up to [s], and starts again after the VOT. A nuclear accent rises to the second vowel.
    pitch = (
        f0 * rng.lognormal(0, 0.05) * np.array([1, 1.05, 1.3, 1.25] if nuclear else [0.95, 0.92, 0.9, 0.85])
    )
    pulses = []
    for time, finish, (low, high) in ((begin, fricative, pitch[:2]), (voicing, end, pitch[2:])):
        start = time
        while time < finish:
            period = rng.lognormal(0, 0.01) / (low + (high - low) * (time - start) / (finish - start))
            pulses.append((time, period))
            time += period
    onsets, periods = np.transpose(pulses)
    schwa, murmur, nucleus = level(-2), level(-8 if first == "m" else -18), level(0)
    stressed = level(6 if nuclear else 2)
    ramp = 0.25 * min(vowel - onset, fricative - vowel, 0.04)
    loudness = [
        *((begin, 0.2 * schwa), (begin + 0.02, schwa), (onset - ramp, schwa), (onset, murmur)),
        *((vowel - ramp, murmur), (vowel + ramp, nucleus), (fricative - 2 * ramp, nucleus)),
        *((fricative, 0.25 * nucleus), (voicing, 0.5 * stressed), (voicing + 0.02, stressed)),
        *((end - 0.03, stressed), (end - 0.005, 0)),
    ]
    gains = (
        np.interp(onsets, *np.transpose(loudness))
        * np.sqrt(periods * FS)
        * rng.lognormal(0, 0.04, len(onsets))
    )

    target = {name: np.array([*values, *_HIGH_FORMANTS]) * scale for name, values in _FORMANTS.items()}
    clarity = rng.normal(CLARITY[row["label"]], CLARITY_SD)
    middle = target["central"] + clarity * (target["ɪ"] - target["central"])
    path = [
        *((onset - 0.03, target["ə"]), (onset, target[first]), (vowel - ramp, target[first])),
        *((vowel, (target[first] + middle) / 2), ((vowel + fricative) / 2, middle)),
        *((fricative, (target["s"] + middle) / 2), (release, target[stop]), (release + 0.06, target["ɛ"])),
    ]
    knots, tracks = zip(*path, strict=True)
    formants = np.column_stack([np.interp(onsets, knots, track) for track in np.transpose(tracks)])
    shut = (onsets >= onset) & (onsets < vowel - ramp / 2)  # a closed mouth damps all but the lowest formant
    bandwidths = _BANDWIDTHS * np.where(shut[:, None], [1, 3, 3, 3, 3, 3, 3], 1)
    in_band = target["ə"] < 7000  # a shorter vocal tract has fewer formants below the Nyquist frequency
    add_voicing(sound, onsets, gains, formants[:, in_band], bandwidths[:, in_band])

    def burst(time: float, consonant: str, height: float) -> None:
        centre, bandwidth = _BURSTS[consonant]
        envelope = [(time, height), (time + 0.004, 0.4 * height), (time + 0.014, 0)]
        add_noise(sound, envelope, [(centre * scale, bandwidth)], rng)

    if first == "d":
        burst(vowel - ramp, "d", level(-8))
    hiss, length = level(-7), closure - fricative
    envelope = [
        (fricative - 0.005, 0),
        (fricative + 0.3 * length, hiss),
        (closure - 0.2 * length, hiss),
        (closure, 0),
    ]
    add_noise(sound, envelope, [(5000 * scale, 900), (6400 * scale, 1400)], rng)
    burst(release, stop, level(-5))
    breath = level(-15)
    peaks = [(formant, 300) for formant in (target[stop] + target["ɛ"])[1:4] / 2]
    add_noise(sound, [(release, breath), (voicing, 0.7 * breath), (voicing + 0.008, 0)], peaks, rng)
    sound += rng.normal(0, 10 ** (_FLOOR_DB / 20), len(sound))
    sound *= _VOWEL_RMS * level(0)
    return sound / max(1, np.abs(sound).max() / 0.95)


def _tiers(row: dict, stop: str, edges: np.ndarray) -> list[Tier]:
    bounds = [0, *edges.tolist(), edges[-1] + _SILENCE]
    phones = ["", "ə", row["prefix"][0], "ɪ", "s", f"{stop}̚", f"{stop}ʰ", "ɛ", ""]

    def tier(name: str, cuts: list[int], labels: list[str]) -> Tier:
        times = [round(float(bounds[cut]), 7) for cut in cuts]
        return Tier(name, list(map(Interval, times, times[1:], labels)))

    return [
        tier("words", [0, 1, 2, 8, 9], ["", "a", row["word"], ""]),
        tier("phones", list(range(10)), phones),
        tier("target", [0, 2, 7, 9], ["", row["label"], ""]),
    ]


def _name(speaker: str, word: str, stress: str, repetition: int) -> str:
    return f"{speaker}/synthetic_{speaker}_{word}_{stress}_{repetition}"


def _write_sound(path: Path, sound: np.ndarray) -> None:
    """By way of memory, since libsndfile does not say why a write failed."""
    soundfile.write(buffer := io.BytesIO(), sound, FS, "PCM_16", format="WAV")
    with blaming(path):
        path.write_bytes(buffer.getvalue())


def write(
    output: StrPath, *, speakers: int = 5, repetitions: int = 5, seed: int = 0, progress: Progress = silent
) -> Path:
    """Write the synthetic corpus: a WAV file and a TextGrid for each token, and ``tokens.csv``.

    Parameters
    ----------
    output : path
        A folder. Each speaker gets a folder inside it.
    speakers, repetitions : int
        Each speaker says 20 words under two stresses, `repetitions` times. The defaults give the
        paper's 1,000 tokens.
    seed : int
        The seed of every random choice.
    progress : callable, optional
        Called with the name of a stage, the steps done and the steps in all.

    Returns
    -------
    Path
        The token table.

    Examples
    --------
    >>> len(pd.read_csv(write("prefix", speakers=1, repetitions=1)))
    40
    """
    if speakers < 1 or repetitions < 1:
        raise ValueError(f"{output}: a corpus needs at least one speaker and one repetition")
    rng = np.random.default_rng(seed)
    word_effects = rng.normal(0, LOG_SD * WORD_SHARE**0.5, (len(PAIRS), 2, 4))
    design = list(product(range(len(PAIRS)), (0, 1), ("nuclear", "post-nuclear"), range(1, repetitions + 1)))
    rows = []
    takes = [
        _name(f"S{number + 1}", PAIRS[pair][member], stress, repetition)
        for number, (pair, member, stress, repetition) in product(range(speakers), design)
    ]
    names = ["tokens.csv", *(take + suffix for take in takes for suffix in (".wav", ".TextGrid"))]
    with staged_folder(output, job="synth", names=names) as folder:
        for number in range(speakers):
            speaker = f"S{number + 1}"
            (folder / speaker).mkdir()
            speaker_effect = rng.normal(0, LOG_SD * SPEAKER_SHARE**0.5)
            for pair, member, stress, repetition in design:
                word, stop = PAIRS[pair][member], PAIRS[pair][2]
                row = {
                    "speaker": speaker,
                    "word": word,
                    "prefix": f"{word[0]}is",
                    "stress": stress,
                    "repetition": repetition,
                    "label": ("true", "pseudo")[member],
                }
                durations = _durations(row, speaker_effect + word_effects[pair, member], rng)
                edges = np.cumsum([_SILENCE, _SCHWA, *durations, _NEXT_VOWEL]).round(7)
                name = _name(speaker, word, stress, repetition)
                sound = _speak(row, stop, edges, VOICES[number % len(VOICES)], rng)
                _write_sound(folder / f"{name}.wav", sound)
                write_textgrid(_tiers(row, stop, edges), folder / f"{name}.TextGrid")
                place = {"path": f"{name}.wav", "start": edges[1], "end": edges[6]}
                cues = {f"{s}_ms": round(1000 * d, 4) for s, d in zip(SEGMENTS, durations, strict=True)}
                rows.append(place | row | cues | {"synthetic": "yes"})
                progress("Synthesising", len(rows), speakers * len(design))
        write_table(pd.DataFrame(rows), folder / "tokens.csv")
    return Path(output, "tokens.csv")
