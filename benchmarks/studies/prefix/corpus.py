"""Find the prefix study's tokens, and their two classes, in a user's table or folder."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from ....corpora import Corpus, Selection, class_labels, find_column, load_corpus
from ....corpora.columns import SPEAKER_COLUMNS
from ....corpora.stops.columns import SPLIT_MS
from ....corpora.stops.detector import NO_VOICING
from ....corpora.stops.split import Splitting, share_ending_in_stops, split_corpus
from ....corpora.stops.symbols import NOISE
from ....runtime import StrPath
from ....runtime.options import listed
from ..common import chosen_column, two_values, usable
from ..options import Columns

CLASSES = ("pseudo", "true")
_TABLES = {f"{stem}.{kind}" for stem in ("tokens", "manifest") for kind in ("csv", "tsv", "xlsx")}


def _listed(data: StrPath, selection: Selection) -> Corpus:
    folder, options = Path(data), vars(selection)
    if not folder.is_dir() or selection.tier or selection.names:
        return load_corpus(data, **options)
    if join := selection.join:  # the first four phones of each word that the table gives a class
        words = selection.words or (join if isinstance(join, str | PathLike) else next(iter(join)))
        return load_corpus(data, **vars(replace(selection, phones=selection.phones or 4, words=words)))
    if tables := sorted(file for file in folder.iterdir() if file.name.lower() in _TABLES):
        return load_corpus(tables[-1], **options)
    try:
        return load_corpus(data, **vars(replace(selection, tier="target")))
    except ValueError as error:
        remedy = "the study needs a `target` tier, a tokens.csv, or --join with a table of word and label"
        raise ValueError(f"{error}; {remedy}") from error


def _segmented(data: StrPath, selection: Selection) -> Corpus:
    """The paper's five segments, if the corpus has the stop after [s] as one phone. Others stay as they are.

    Only that stop is split, since the /d/ of dis- is one segment, as the /m/ of mis- is.
    """
    five = selection.phones in (None, 5) or (selection.phones == 4 and selection.splits)
    if not five:
        return _listed(data, selection)
    four = replace(selection, phones=selection.phones and 4, split_stops=False, stops=None)
    corpus = _listed(data, four)
    # Tokens that the user cut are kept as they are, unless nearly all of them can be split.
    needed = 0.5 if selection.splits or selection.phones or (selection.join and Path(data).is_dir()) else 0.9
    unsplit = "path" in corpus.tokens and SPLIT_MS not in corpus.tokens
    if not unsplit or share_ending_in_stops(corpus.tokens, 4) < needed:
        return corpus if four == selection else _listed(data, selection)
    tokens, skipped = split_corpus(
        corpus.tokens, corpus.skipped, Splitting(listed(selection.stops), last_only=True)
    )
    if tokens.empty:
        raise ValueError(f"{skipped['path'].iloc[-1]}: {skipped['reason'].iloc[-1]}; no token can be used")
    corpus = Corpus(tokens, skipped, corpus.inputs)
    return usable(corpus, tokens, {NO_VOICING: tokens["phones"].str.endswith(NOISE)})


def _classes(tokens: pd.DataFrame, label: str | None, data: StrPath) -> pd.Series:
    """The column that says true or pseudo, whatever its name, or else `label`."""
    others = sorted(tokens.columns.drop("word", errors="ignore"), key=lambda name: name != "label")
    for column in [find_column(tokens, label, data)] if label else others:
        text = tokens[column].astype(str).str.strip().str.casefold()
        if set(CLASSES) <= set(text):
            return text.where(text.isin(CLASSES), "")
    return class_labels(tokens, label or "label", data)


def prefix_corpus(data: StrPath, selection: Selection, columns: Columns) -> Corpus:
    """The tokens of the two classes, which are in `label`. Any other token is listed as skipped."""
    corpus = _segmented(data, selection)
    find_column(corpus.tokens, "path", data)
    labels = _classes(corpus.tokens, columns.label, data)
    first, second = two_values(labels, f"classes in {labels.name!r}, such as true and pseudo", data)
    faults = {f"its class is neither {first} nor {second}": labels == ""}
    tokens = corpus.tokens.assign(label=labels)
    if speaker := chosen_column(corpus.tokens, columns.speaker, SPEAKER_COLUMNS, data):
        tokens["speaker"] = class_labels(corpus.tokens, speaker, data)
        faults["its speaker is blank"] = tokens["speaker"] == ""
    else:
        tokens = tokens.drop(columns="speaker", errors="ignore")
    return usable(corpus, tokens, faults)
