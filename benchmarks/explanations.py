"""Whether `explain` finds a cue that was planted in real speech, and nothing where there is none.

`python -m cochlearn.benchmarks.explanations DATA/speech [planted|null]`
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
import soundfile
from scipy import signal

from ..corpora import Interval, Tier, load_tokens, read_audio, write_textgrid
from ..evaluation.groups import renumber
from ..pipeline import Explanation, explain
from ..pipeline.explanation.phones import token_phones
from ..reports import markdown_table
from ..runtime.types import Floats

RUNS, TOKENS = 200, 300

_RAMP = 0.004  # seconds


class Token(NamedTuple):
    """A recording, and the boundaries of its token's segments in samples."""

    x: Floats
    fs: int
    edges: np.ndarray

    def blended(self, other: Floats, start: float, end: float) -> "Token":
        """With `other` in place of the sound between two shares of the token."""
        first, last = self.edges[0] + np.array([start, end]) * (self.edges[-1] - self.edges[0])
        places = np.arange(len(self.x))
        inside = (np.minimum(places - first, last - places) / (_RAMP * self.fs)).clip(0, 1)
        return self._replace(x=self.x + inside * (other - self.x))


def band(token: Token, low: float, high: float, db: float, start: float, end: float) -> Token:
    hertz = np.fft.rfftfreq(len(token.x), 1 / token.fs)
    gains = np.where((low <= hertz) & (hertz <= high), 10 ** (db / 20), 1)
    return token.blended(np.fft.irfft(np.fft.rfft(token.x) * gains, len(token.x)), start, end)


def longer_last_segment(token: Token, seconds: float) -> Token:
    """Go back in the middle of the last segment, and say that stretch again."""
    added, fade = round(seconds * token.fs), np.linspace(0, 1, round(_RAMP * token.fs))
    back = (token.edges[-2] + token.edges[-1] - added) // 2
    head, tail = token.x[: back + added + len(fade)].copy(), token.x[back:]
    head[-len(fade) :] += fade * (tail[: len(fade)] - head[-len(fade) :])
    edges = np.append(token.edges[:-1], token.edges[-1] + added)
    return Token(np.concatenate([head, tail[len(fade) :]]), token.fs, edges)


def pitch_step(token: Token, semitones: float, start: float) -> Token:
    """Play the end of the token faster, as on a tape, so that its formants rise too."""
    first = round(token.edges[0] + start * (token.edges[-1] - token.edges[0]))
    faster = np.asarray(signal.resample_poly(token.x[first:], round(1000 * 2 ** (-semitones / 12)), 1000))
    other = np.concatenate([token.x[:first], faster, np.zeros(len(token.x))])[: len(token.x)]
    return token.blended(other, start, 1)


class Plant(NamedTuple):
    name: str
    table: str
    change: Callable[[Token], Token]
    cut_out: bool = False


VOWELS = "hillenbrand/tokens.csv"
PLANTS = [
    Plant(
        "+10 dB at 2000–3500 Hz, 60–90%",
        "stress.csv",
        partial(band, low=2000, high=3500, db=10, start=0.6, end=0.9),
    ),
    Plant(
        "+12 dB at 300–900 Hz, 50–80%, in clips",
        VOWELS,
        partial(band, low=300, high=900, db=12, start=0.5, end=0.8),
        cut_out=True,
    ),
    Plant(
        "−10 dB at 1000–2000 Hz, 0–30%",
        "stress.csv",
        partial(band, low=1000, high=2000, db=-10, start=0, end=0.3),
    ),
    Plant("+6 dB throughout", VOWELS, partial(band, low=0, high=np.inf, db=6, start=0, end=1)),
    Plant("last segment 40 ms longer", "prefix.csv", partial(longer_last_segment, seconds=0.04)),
    Plant("+2 semitones from 60%", VOWELS, partial(pitch_step, semitones=2, start=0.6)),
]


def planted(tokens: pd.DataFrame, plant: Plant, folder: Path, seed: int = 0) -> pd.DataFrame:
    """Give the tokens random labels, and write each to a file of its own, with the cue in class `b`."""
    rows, labels = [], np.random.default_rng(seed).permutation(np.resize(["a", "b"], len(tokens)))
    for n, (row, phones) in enumerate(zip(tokens.to_dict("records"), token_phones(tokens), strict=True)):
        x, fs = read_audio(row["path"])
        times = [row["start"], *(phone.start for phone in phones[1:]), row["end"]]
        token = Token(np.asarray(x, float), fs, np.round(np.multiply(times, fs)).astype(int))
        x, fs, edges = plant.change(token) if labels[n] == "b" else token
        reach, path = 0 if plant.cut_out else fs // 2, folder / f"{n}.wav"
        first = max(edges[0] - reach, 0)
        soundfile.write(path, x[first : edges[-1] + reach] / 8, fs, "FLOAT")
        times = ((edges - first) / fs).tolist()
        if phones:
            intervals = [Interval(times[k], times[k + 1], phone.label) for k, phone in enumerate(phones)]
            write_textgrid([Tier("phones", intervals)], path.with_suffix(".TextGrid"))
        rows.append([str(path), times[0], times[-1], row["speaker"], row["word"], labels[n]])
    return pd.DataFrame(rows, columns=["path", "start", "end", "speaker", "word", "label"])


def _some(path: Path) -> pd.DataFrame:
    tokens = load_tokens(path)
    return tokens.sample(min(TOKENS, len(tokens)), random_state=0).sort_index()


def find_planted(speech: Path) -> Iterator[tuple[Plant, Explanation]]:
    for plant in PLANTS:
        with TemporaryDirectory() as folder:
            yield (
                plant,
                explain(planted(_some(speech / plant.table), plant, Path(folder)), "label", cache=False),
            )


def false_reports(found: Explanation, level: str | None, runs: int = RUNS) -> dict[str, float]:
    """How often runs report a cue, a region or either, with labels dealt to tokens or to `level`."""
    description, reported = found.description, []
    units = renumber(description.groups[level]) if level else np.arange(len(description.y))
    for run in range(runs):
        # A third are in one class, since uneven classes are the harder case.
        y = np.random.default_rng(run).permutation(np.resize([0, 0, 1], units.max() + 1))[units]
        null = replace(description, y=y, seed=run)
        assert null.pictures
        regions = len(null.pictures.regions) + len(null.pictures.rhythm_regions)
        reported.append([null.cues["survives"].any(), regions > 0])
    cue, region = np.transpose(reported)
    return {"a cue": cue.mean(), "a region": region.mean(), "either": (cue | region).mean()}


def main(speech: Path, *parts: str) -> None:
    if "planted" in parts:
        for plant, found in find_planted(speech):
            gates = " ".join(f"{auc:.2f}" for auc in found.gating["auc"])
            print(
                f"{plant.name}, in {plant.table}\n  {found.finding}\n  AUC at each tenth: {gates}", flush=True
            )
    if "null" in parts:
        rows = []
        for table, level in [("stress.csv", None), ("stress.csv", "speaker"), ("prefix.csv", "word")]:
            found = explain(_some(speech / table), "label", features="energy", classifiers="logistic")
            rows.append({"tokens": table, "labels dealt to": level or "token", **false_reports(found, level)})
        print(markdown_table(pd.DataFrame(rows)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *(sys.argv[2:] or ["planted", "null"]))
