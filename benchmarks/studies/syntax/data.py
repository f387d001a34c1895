"""The syntax study's tokens, from a table of durations or from aligned recordings of the sentences."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ....corpora import Corpus, class_labels, load_corpus, numeric_column
from ....runtime import StrPath
from ..talkers import TALKER_COLUMNS, first_column, needed_column, set_aside, two_values

LABEL_COLUMNS = ("label", "syntax", "voice", "voicing", "class")
CONTEXT_COLUMNS = ("context", "vowel", "phoneme", "phone")
DURATION_COLUMNS = ("duration", "duration_ms", "vowel_ms", "duration_s")
_AUXILIARIES = ["is", "are", "was", "were"]
_VOWEL = r"[AEIOUaeiouæɑɒɐɔəɚɛɜɝɪʉʊʌ]"  # how one begins in ARPAbet or the IPA


@dataclass(frozen=True)
class Durations:
    """`tokens` has `talker`, `context`, `label` and `log_duration` (of seconds)."""

    tokens: pd.DataFrame
    skipped: pd.DataFrame
    inputs: tuple[Path, ...]
    description: str
    synthetic: bool


def stem_vowels(folder: StrPath) -> Corpus:
    """The stressed vowel of each verb in "was VERBing" (active) or "was VERBed by" (passive)."""
    corpus, keys = load_corpus(folder, "words"), ["path", "speaker"]
    needed_column(corpus.tokens, ("speaker",), folder)
    words = corpus.tokens.assign(word=corpus.tokens["label"].str.lower().str.strip(".,!? "))
    before, after = (words.groupby(keys)["word"].shift(step) for step in (1, -1))
    words["label"] = np.select([words["word"].str.endswith("ing"), after == "by"], ["active", "passive"], "")
    verbs = words[before.isin(_AUXILIARIES) & words["label"].ne("")]
    phones = load_corpus(folder, "phones").tokens
    phones = phones[phones["label"].str.match(_VOWEL)]
    phones = phones[[*keys, "start", "end"]].assign(vowel=phones["label"], at=(phones.start + phones.end) / 2)
    spans = verbs[[*keys, "word", "label"]].assign(at=verbs["start"], until=verbs["end"], verb=verbs.index)
    inside = pd.merge_asof(phones.sort_values("at"), spans.sort_values("at"), on="at", by=keys)
    inside = inside[inside["at"] < inside["until"]]
    inside = inside.assign(weak=~inside["vowel"].str.endswith("1")).sort_values(["verb", "weak", "at"])
    tokens = inside.drop_duplicates("verb")
    if tokens.empty:
        raise ValueError(f'{folder}: no recording has "was VERBing" or "was VERBed by" with a vowel aligned')
    no_vowel = verbs.loc[verbs.index.difference(pd.Index(tokens["verb"])), [*keys, "start", "end"]]
    no_verb = words.loc[~words["path"].isin(verbs["path"]), keys].drop_duplicates()
    skipped = [
        corpus.skipped,
        no_vowel.assign(reason="no vowel"),
        no_verb.assign(reason="no active or passive"),
    ]
    tokens = tokens.assign(vowel=tokens["vowel"].str.rstrip("012")).reset_index(drop=True)
    return Corpus(
        tokens[[*keys, "start", "end", "word", "vowel", "label"]], pd.concat(skipped), corpus.inputs
    )


def read_durations(source: StrPath | pd.DataFrame, name: StrPath) -> Durations:
    """Read a table, a folder that holds tokens.csv, or a folder of aligned recordings, called `name`."""
    if not isinstance(source, pd.DataFrame) and Path(source, "tokens.csv").is_file():
        source = Path(source, "tokens.csv")
    is_folder = not isinstance(source, pd.DataFrame) and Path(source).is_dir()
    corpus = stem_vowels(name) if is_folder else load_corpus(source)
    table = corpus.tokens
    talker, label = needed_column(table, TALKER_COLUMNS, name), needed_column(table, LABEL_COLUMNS, name)
    context = first_column(table, CONTEXT_COLUMNS)
    if first_column(table, DURATION_COLUMNS) is None and {"start", "end"} <= set(table.columns):
        cue, values = "end - start", numeric_column(table, "end", name) - numeric_column(table, "start", name)
    else:
        values = numeric_column(table, cue := needed_column(table, DURATION_COLUMNS, name), name)
    if values.median() < 0:
        unit, logs = "log seconds", values
    else:  # no vowel lasts three seconds, or under three milliseconds
        unit, per_second = ("milliseconds", 1000) if values.median() > 3 else ("seconds", 1)
        logs = np.log(values.where(values > 0) / per_second)
    tokens = pd.DataFrame(
        {
            "talker": table[talker].astype(str),
            "context": table[context].astype(str) if context else "all",
            "label": class_labels(table, label, name),
            "log_duration": logs,
        }
    )
    faults = {f"no {talker}": tokens["talker"] == "", f"no {label}": tokens["label"] == ""}
    faults["no positive duration"] = tokens["log_duration"].isna()
    tokens, skipped = set_aside(table, tokens, faults, corpus.skipped)
    two_values(tokens["label"], f"classes in {label!r}", name)
    if tokens.groupby("label")["talker"].nunique().min() < 2:
        raise ValueError(f"{name}: talkers are held out, so each class needs at least two of them")
    description = (
        f"{len(tokens)} tokens from {tokens['talker'].nunique()} talkers. The class is {label!r}, the cue is "
        f"{cue!r} (read as {unit}), and "
        + (f"the context is {context!r}." if context else "there is no context.")
    )
    return Durations(tokens, skipped, corpus.inputs, description, "synthetic" in table.columns)
