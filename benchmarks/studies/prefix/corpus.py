"""Find the prefix study's tokens, and their two classes, in a user's table or folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ....corpora import Corpus, class_labels, find_column, load_corpus
from ....corpora.columns import column_named
from ....pipeline.dataset import SPEAKER_COLUMNS
from ....runtime import StrPath
from ....runtime.wording import listing

CLASSES = ("pseudo", "true")
_TABLES = {f"{stem}.{kind}" for stem in ("tokens", "manifest") for kind in ("csv", "tsv", "xlsx")}


def _listed(data: StrPath, selection: dict[str, Any]) -> Corpus:
    folder = Path(data)
    if not folder.is_dir() or {"tier", "names"} & selection.keys():
        return load_corpus(data, **selection)
    if "join" in selection:  # the first four phones of each word that the table gives a class
        join = selection["join"]
        words = join if isinstance(join, str | Path) else join[0]
        return load_corpus(data, **{"phones": 4, "words": words, **selection})
    if tables := sorted(file for file in folder.iterdir() if file.name.lower() in _TABLES):
        return load_corpus(tables[-1], **selection)
    try:
        return load_corpus(data, tier="target", **selection)
    except ValueError as error:
        remedy = "the study needs a `target` tier, a tokens.csv, or --join with a table of word and label"
        raise ValueError(f"{error}; {remedy}") from error


def _classes(tokens: pd.DataFrame, data: StrPath) -> pd.Series:
    """The column that says true or pseudo, whatever its name, or else a `label` of two classes."""
    for column in sorted(tokens.columns, key=lambda name: name != "label"):
        text = tokens[column].astype(str).str.strip().str.casefold()
        if column != "word" and set(CLASSES) <= set(text):
            return text.where(text.isin(CLASSES), "")
    labels = class_labels(tokens, find_column(tokens, "label", data), data)
    if len(found := sorted(set(labels) - {""})) != 2:
        count = "only one class" if len(found) == 1 else f"{len(found)} classes"
        raise ValueError(
            f"{data}: the study needs two classes, such as true and pseudo, "
            f"but 'label' has {count}: {listing(found)}"
        )
    return labels


def _without(corpus: Corpus, unusable: pd.Series, reason: str) -> Corpus:
    listed = corpus.tokens[unusable].reindex(columns=corpus.skipped.columns).assign(reason=reason)
    skipped = pd.concat([corpus.skipped, listed], ignore_index=True)
    return Corpus(corpus.tokens[~unusable].reset_index(drop=True), skipped, corpus.inputs)


def prefix_corpus(data: StrPath, selection: dict[str, Any]) -> Corpus:
    """The tokens of the two classes, which are in `label`. Any other token is listed as skipped."""
    corpus = _listed(data, selection)
    find_column(corpus.tokens, "path", data)
    labels = _classes(corpus.tokens, data)
    tokens = corpus.tokens.assign(label=labels)
    columns = (column_named(tokens, name) for name in SPEAKER_COLUMNS)
    if column := next((name for name in columns if name and tokens[name].ne("").any()), None):
        tokens["speaker"] = class_labels(tokens, column, data)
    else:
        tokens = tokens.drop(columns="speaker", errors="ignore")
    reason = "its class is neither {} nor {}".format(*sorted(set(labels) - {""}))
    corpus = _without(replace(corpus, tokens=tokens), labels == "", reason)
    return _without(corpus, corpus.tokens["speaker"] == "", "its speaker is blank") if column else corpus
