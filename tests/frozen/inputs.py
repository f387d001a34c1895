"""The synthetic input of the frozen tests. Changing any of it makes the files in data/ wrong.

Nothing here uses the package. The random numbers are `RandomState`'s, whose stream NumPy never changes.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

DATA = Path(__file__).parent / "data"


def _syllable(rng, fs, strong):
    """A hiss, a vowel whose pitch and formants glide, and a hum. A strong one is longer, louder, higher."""
    lengths = np.round(
        rng.uniform([0.04, 0.08, 0.04], [0.08, 0.14, 0.07]) + np.array([0, 0.04, 0]) * strong, 3
    )
    f0, glide, f1, f2, height = rng.uniform([110, -0.5, 350, 1000, 0.4], [150, 0.5, 750, 2200, 0.8])
    hiss, vowel, hum = (np.arange(round(length * fs)) / fs for length in lengths)
    f0, height = f0 + 25 * strong, height + 0.35 * strong

    hertz, phases = rng.uniform([[2500], [0]], [[7500], [2 * np.pi]], (2, 60))[..., None]
    noise = ((hertz < 0.47 * fs) * np.sin(2 * np.pi * hertz * hiss + phases)).sum(0)

    def voice(t, formants):
        k = np.arange(1, 19)[:, None]
        weights = 0.5 / k + sum(1 / (1 + ((k * f0 - formant) / 120) ** 2) for formant in formants)
        return (weights * np.sin(2 * np.pi * k * f0 * (t + glide * t**2) + k**2)).sum(0)

    parts = [
        0.08 * noise,
        height * voice(vowel, [f1 + 600 * vowel, f2 - 1500 * vowel]),
        0.25 * voice(hum, [250]),
    ]
    return [0.08 * part * np.sin(np.linspace(0, np.pi, len(part))) ** 0.7 for part in parts]


def _textgrid(path, seconds, tiers):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, seconds, "<exists>", len(tiers)]
    for name, spoken in tiers.items():
        intervals, now = [], 0
        for start, end, text in [*spoken, (seconds, seconds, "")]:
            intervals += [(a, b, t) for a, b, t in [(now, start, ""), (start, end, text)] if b > a]
            now = end
        lines += ['"IntervalTier"', f'"{name}"', 0, seconds, len(intervals)]
        lines += [f'{start}\n{end}\n"{text}"' for start, end, text in intervals]
    path.write_text("".join(f"{line}\n" for line in lines))


def recording(path, seed, syllables, fs=16000, pause=0.1, first=0):
    """Write weak and strong syllables in turn, with a TextGrid, and return a token for each syllable."""
    rng = np.random.RandomState(seed)
    pieces, phones, rows = [], [], []
    for strong in (first + np.arange(syllables)) % 2:
        pieces.append(np.zeros(round(pause * rng.uniform(0.3, 1.7) * fs)))
        parts = _syllable(rng, fs, strong)
        edges = (sum(map(len, pieces)) + np.cumsum([0, *map(len, parts)])) / fs
        pieces += parts
        phones += zip(edges[:-1], edges[1:], ["S", "AA", "M"], strict=True)
        rows.append((str(path), edges[0], edges[-1], "strong" if strong else "weak", f"s{seed}"))
    x = np.concatenate([*pieces, np.zeros(round(0.12 * fs))])
    soundfile.write(path, x + 1e-4 * rng.standard_normal(len(x)), fs, "FLOAT")
    rhymes = [(phones[n + 1][0], phones[n + 2][1], "AAM") for n in range(0, len(phones), 3)]
    _textgrid(path.with_suffix(".TextGrid"), len(x) / fs, {"phones": phones, "rhymes": rhymes})
    return pd.DataFrame(rows, columns=["path", "start", "end", "label", "speaker"])


def in_context(folder, seeds, syllables, fs=16000):
    """Tokens in running speech, with a recording and a speaker for each seed."""
    tables = [recording(folder / f"speech{seed}_{fs}.wav", seed, syllables, fs) for seed in seeds]
    return pd.concat(tables, ignore_index=True)


def clips(folder, seeds, fs=16000):
    """Tokens that are whole recordings, each of one syllable between silences."""
    tables = [recording(folder / f"clip{seed}_{fs}.wav", seed, 1, fs, first=seed) for seed in seeds]
    return pd.concat(tables, ignore_index=True).drop(columns=["start", "end", "speaker"])


def cues(classes=2, speakers=6, words=12, seed=0):
    """Two overlapping cues to a stop's class. Every speaker says every word, and a word has one class."""
    rng = np.random.RandomState(seed)
    speaker, word = np.divmod(np.arange(speakers * words), words)
    label, vowel, female = word % classes, word // classes % 2, speaker % 2
    values = np.outer(label, [0.5, 0.06]) + np.outer(vowel, [0.2, 0.02]) + np.outer(female, [0.05, 0.2])
    values += rng.normal(0, [0.12, 0.03], (speakers, 2))[speaker] + rng.normal(0, [0.22, 0.05], values.shape)
    return pd.DataFrame(
        {
            "item": [f"t{n:03}" for n in range(len(word))],
            "speaker": [f"s{n}" for n in speaker],
            "sex": np.array(["m", "f"])[female],
            "word": [f"w{n:02}" for n in word],
            "vowel": np.array(["a", "i"])[vowel],
            "label": np.array(["b", "p", "ph"])[label],
            "vot": (20 * np.exp(values[:, 0])).round(2),
            "f0": (130 * np.exp(values[:, 1])).round(2),
        }
    )
