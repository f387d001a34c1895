"""The syntax study's tokens, from a table of durations or from aligned recordings of the sentences."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ....corpora import Corpus, Selection, class_labels, load_corpus, numeric_column, synthetic_syntax
from ....corpora.columns import SPEAKER_COLUMNS, usual_column
from ....corpora.text import fold_word
from ....runtime import StrPath
from ....runtime.skipped import set_aside
from ....runtime.wording import listing
from ..common import chosen_column, joined_columns, needed_column, two_values, usable
from ..options import Columns, Setup
from .verbs import stressed_vowel, verb_fault

LABEL_COLUMNS = ("label", "syntax", "voice", "voicing", "class")
CONTEXT_COLUMNS = ("context", "vowel", "phoneme", "phone")
DURATION_COLUMNS = ("duration", "duration_ms", "vowel_ms", "duration_s")
_KEYS = ["path", "speaker"]
_AUXILIARIES = ["is", "are", "was", "were"]
_VOWEL = r"[ˈˌ]?[AEIOUaeiouæɑɒɐɔəɚɛɜɝɪʉʊʌ]"  # how one begins in ARPAbet or the IPA


def _candidates(words: pd.DataFrame) -> pd.DataFrame:
    """The middle words of "was WORDing" and "was WORD by", with their class and any `fault` as verbs."""
    words = words.assign(word=words["label"].map(fold_word))
    before, after = (words.groupby(_KEYS)["word"].shift(step, fill_value="") for step in (1, -1))
    words["label"] = np.select([words["word"].str.endswith("ing"), after == "by"], ["active", "passive"], "")
    found = words[before.isin(_AUXILIARIES) & words["label"].ne("")]
    others = set(found["word"])
    faults = [verb_fault(*pair, others) for pair in zip(found["word"], after[found.index], strict=True)]
    return found.assign(fault=faults)


def _vowels_of(verbs: pd.DataFrame, phones: pd.DataFrame) -> pd.DataFrame:
    """The vowels inside the verbs, in order. `verb` is the index of each one's verb."""
    phones = phones[phones["label"].str.match(_VOWEL)]
    vowels = phones[[*_KEYS, "start", "end"]].assign(
        vowel=phones["label"], at=(phones.start + phones.end) / 2
    )
    spans = verbs[[*_KEYS, "word", "label"]].assign(at=verbs["start"], until=verbs["end"], verb=verbs.index)
    inside = pd.merge_asof(vowels.sort_values("at"), spans.sort_values("at"), on="at", by=_KEYS)
    return inside[inside["at"] < inside["until"]]


def stem_vowels(folder: StrPath, annotations: StrPath | None) -> Corpus:
    """The stressed vowel of each verb in "was VERBing" (active) or "was VERBed by" (passive)."""
    corpus = load_corpus(folder, "words", annotations=annotations)
    found = _candidates(corpus.tokens)
    if found.empty:
        raise ValueError(f'{folder}: no recording has "was VERBing" or "was VERBed by"')
    verbs = found[found["fault"] == ""]
    vowels = _vowels_of(verbs, load_corpus(folder, "phones", annotations=annotations).tokens)
    chosen, faults = [], found["fault"].replace("", "no vowel").to_dict()
    for verb, own in vowels.groupby("verb"):
        word = own["word"].iloc[0]
        if (n := stressed_vowel(word, own["vowel"].tolist())) is None:
            faults[verb] = f"the stressed vowel of {word!r} is not known; give it a 1 in the phones tier"
        else:
            faults[verb] = ""
            chosen.append(own.index[n])
    reasons = list(faults.values())
    if not chosen:
        raise ValueError(f"{folder}: no verb can be measured; {found['path'].iloc[0]}: {reasons[0]}")
    _, skipped = set_aside(found[["path", "start", "end", "speaker"]], reasons, corpus.skipped)
    recordings = corpus.tokens[_KEYS].drop_duplicates()
    no_verb = np.where(recordings["path"].isin(found["path"]), "", "no active or passive")
    _, skipped = set_aside(recordings, no_verb, skipped)
    tokens = vowels.loc[chosen].reset_index(drop=True)
    tokens["vowel"] = tokens["vowel"].str.strip("012ˈ")
    return Corpus(tokens[[*_KEYS, "start", "end", "word", "vowel", "label"]], skipped, corpus.inputs)


def _listed(source: StrPath, selection: Selection) -> Corpus:
    """A folder's tokens are its stem vowels, unless it has a table or the user selects intervals."""
    if (table := Path(source, "tokens.csv")).is_file():
        return load_corpus(table, **vars(selection))
    if selection.tier or selection.phones or not Path(source).is_dir():
        return load_corpus(source, **vars(selection))
    vowels = stem_vowels(source, selection.annotations)
    return load_corpus(vowels, **vars(replace(selection, annotations=None)))


def read_durations(setup: Setup, selection: Selection, columns: Columns) -> tuple[Corpus, str]:
    """Tokens with `talker`, `context`, `label` and `log_duration` (of seconds), and a description of them."""
    name = setup.data or "the synthetic set"
    corpus = _listed(name, selection) if setup.data else load_corpus(synthetic_syntax.tokens(setup.seed))
    table = corpus.tokens
    talker = needed_column(table, columns.speaker, SPEAKER_COLUMNS, name, "--speaker")
    label = needed_column(table, columns.label, LABEL_COLUMNS, name, "--label")
    usual = usual_column(table, *CONTEXT_COLUMNS)
    context = columns.context or ([usual] if usual else [])
    if not chosen_column(table, columns.cues, DURATION_COLUMNS, name) and {"start", "end"} <= set(table):
        cue, values = "end - start", numeric_column(table, "end", name) - numeric_column(table, "start", name)
    else:
        cue = needed_column(table, columns.cues, DURATION_COLUMNS, name, "--cues")
        values = numeric_column(table, cue, name)
    if values.median() < 0:
        unit, logs = "log seconds", values
    else:  # no vowel lasts three seconds, or under three milliseconds
        unit, per_second = ("milliseconds", 1000) if values.median() > 3 else ("seconds", 1)
        logs = np.log(values.where(values > 0) / per_second)
    tokens = pd.DataFrame(
        {
            "talker": table[talker].astype(str),
            "context": joined_columns(table, context, name) if context else "all",
            "label": class_labels(table, label, name),
            "log_duration": logs,
        }
    )
    faults = {f"no {talker}": tokens["talker"] == "", f"no {label}": tokens["label"] == ""}
    faults["no positive duration"] = tokens["log_duration"].isna()
    corpus = usable(corpus, tokens, faults)
    tokens = corpus.tokens
    two_values(tokens["label"], f"classes in {label!r}", name)
    if tokens.groupby("label")["talker"].nunique().min() < 2:
        raise ValueError(f"{name}: talkers are held out, so each class needs at least two of them")
    description = (
        f"{len(tokens)} tokens from {tokens['talker'].nunique()} talkers. The class is {label!r}, the cue is "
        f"{cue!r} (read as {unit}), and "
        + (f"the context is {listing(context)}." if context else "there is no context.")
    )
    return corpus, description
