"""Turn a folder, a table or one recording into the token table."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan
from pathlib import Path
from typing import Any

import pandas as pd

from ..runtime import StrPath
from ..runtime.skipped import SKIPPED_COLUMNS
from ..runtime.tables import as_text
from ..runtime.wording import cause, listing
from .columns import column_named, numeric_column, one_spelling
from .folders import (
    AUDIO_SUFFIXES,
    NO_AUDIO,
    File,
    beside,
    first_annotation,
    locate,
    pair_up,
    scan,
    speaker_of,
)
from .formats.labels import annotation_files, read_tiers_for
from .formats.tables import read_table
from .intervals import Token, Wanted, Within, select
from .joins import join_table, name_fields, read_words
from .text import fold, tidy

MAX_TOKENS = 20_000_000

Channels = int | Mapping[str, int]

_KNOWN_COLUMNS = ("path", "start", "end", "channel", "speaker", "word", "label", "annotation")
_Skip = tuple[str, float, float, str, str]


@dataclass(frozen=True)
class Corpus:
    """The tokens of a source, and an account of what was left out.

    Attributes
    ----------
    tokens : DataFrame
        The token table. ``path`` is absolute; ``start`` and ``end`` are floats, NaN for an edge of the file;
        ``channel`` is a nullable integer; other columns read from files are text.
    skipped : DataFrame
        ``path``, ``start``, ``end``, ``speaker`` and ``reason``, for each file or token that cannot be used.
    inputs : tuple of Path
        The tables, word lists and annotations that were read.
    """

    tokens: pd.DataFrame
    skipped: pd.DataFrame
    inputs: tuple[Path, ...] = ()


class NoTokensError(ValueError):
    """A selection that leaves no token. `skipped` is as in `Corpus`."""

    def __init__(self, message: str, skipped: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.skipped = pd.DataFrame(columns=SKIPPED_COLUMNS) if skipped is None else skipped


@dataclass
class _Account:
    """What has been read and skipped so far."""

    skips: list[_Skip] = field(default_factory=list)
    inputs: list[StrPath] = field(default_factory=list)

    def skip_file(self, path: str, reason: str, speaker: str = "") -> None:
        self.skips.append((path, nan, nan, speaker, reason))

    def drop(self, tokens: pd.DataFrame, faults: Sequence[str | None]) -> pd.DataFrame:
        """List the tokens that have a fault, and return the others."""
        if not any(faults):
            return tokens
        bad = pd.Series([bool(fault) for fault in faults], index=tokens.index)
        defaults = {"path": "", "start": nan, "end": nan, "speaker": ""}
        columns = [
            tokens[name][bad].tolist() if name in tokens else [blank] * int(bad.sum())
            for name, blank in defaults.items()
        ]
        self.skips += zip(*columns, filter(None, faults), strict=True)  # pyright: ignore[reportAttributeAccessIssue]
        return tokens[~bad].reset_index(drop=True)


def _with_known_names(table: pd.DataFrame, base: str) -> pd.DataFrame:
    """Put the names that have a meaning in lower case, and make paths absolute."""
    table = table.rename(columns={own: name for name in _KNOWN_COLUMNS if (own := column_named(table, name))})
    for name in {"path", "annotation"}.intersection(table.columns):
        written = as_text(table[name]).tolist()
        found = {path: locate(path, base) if path else "" for path in dict.fromkeys(written)}
        table[name] = pd.Series([found[path] for path in written], index=table.index, dtype=str)
    return table


def _from_table(table: pd.DataFrame, base: str, source: StrPath, account: _Account) -> pd.DataFrame:
    table = _with_known_names(table.reset_index(drop=True), base)
    if "speaker" in table:
        table["speaker"] = one_spelling(table["speaker"], f"{source}, column 'speaker'", symbols=False)
    if "word" in table:
        words = as_text(table["word"])
        table["word"] = words.map({word: tidy(word) for word in words.unique()}).astype(str)
    if "path" not in table:
        return table
    for name in {"start", "end"}.intersection(table.columns):
        table[name] = numeric_column(table, name, source)
    blank = table.filter(["start", "end"]).isna()
    if count := int(blank.loc[:, ~blank.all()].any(axis=1).sum()):
        message = (
            f"{source}: {count:,} rows have no start or no end, so they reach that edge of their recording"
        )
        warnings.warn(message, stacklevel=1)
    return account.drop(table, ["" if path else "the row has no path" for path in table["path"].tolist()])


def _from_folder(
    root: StrPath, apart: StrPath | None, account: _Account
) -> tuple[pd.DataFrame, list[list[str]]]:
    """One row for each recording, and the files that may annotate each."""
    folder = scan(root)
    other = folder if apart is None else scan(apart)
    if not folder.recordings:
        raise ValueError(f"{root}: no audio files in this folder or below it")
    candidates = list(pair_up(folder.recordings, other.annotations)) if other.annotations else []
    for path, reason in dict.fromkeys(folder.faults + other.faults):
        account.skip_file(path, reason)
    paired = {path for paths in candidates for path in paths}
    for file in other.annotations:
        if file.path not in paired and file.suffix != ".txt":
            account.skip_file(file.path, NO_AUDIO, speaker_of(file))
    columns = {
        "path": [file.path for file in folder.recordings],
        "speaker": list(map(speaker_of, folder.recordings)),
    }
    return pd.DataFrame(columns), candidates or [[] for _ in folder.recordings]


def _candidates(table: pd.DataFrame, apart: StrPath | None) -> list[list[str]]:
    """The files that may annotate each row of a table."""
    paths = table["path"].tolist()
    distinct = list(dict.fromkeys(paths))
    if apart is None:
        found = dict(zip(distinct, map(beside, distinct), strict=True))
        named = table["annotation"].tolist() if "annotation" in table else [""] * len(paths)
        return [[own] if own else found[path] for path, own in zip(paths, named, strict=True)]
    annotations = scan(apart).annotations
    depth = max((len(file.folders) for file in annotations), default=0)
    files = [File(str(p), p.parent.parts[-depth:] if depth else (), p.stem, "") for p in map(Path, distinct)]
    found = dict(zip(distinct, pair_up(files, annotations), strict=True))
    return [found[path] for path in paths]


def _read_tokens(
    audio: str, files: list[str], account: _Account, *choice: Any
) -> tuple[str, list[Token] | str]:
    """The annotation of a recording, and its tokens or the reason why it has none."""
    annotation = first_annotation(files)
    if annotation is None:
        remedy = "align its transcript with `cochlearn align`" if files else "add a TextGrid of the same name"
        return "", f"no annotation; {remedy}, or give the folder of annotations with --annotations"
    account.inputs += annotation_files(annotation)
    try:
        return annotation, select(read_tiers_for(audio, annotation), *choice)
    except (ValueError, OSError) as error:
        return annotation, f"{os.path.basename(annotation)}: {cause(error, annotation)}"


def _from_tiers(
    rows: pd.DataFrame, candidates: list[list[str]], account: _Account, *choice: Any
) -> pd.DataFrame:
    """Replace each row by the tokens that lie within it. The row's other columns are carried along."""
    blanks = {"path": "", "start": nan, "end": nan, "speaker": ""}
    spans = zip(*(rows[n].tolist() if n in rows else [b] * len(rows) for n, b in blanks.items()), strict=True)
    by_speaker = not rows["path"].is_unique  # a table with a row for each speaker of a dialogue
    read: dict[tuple[str, ...], tuple[str, Within | str]] = {}
    tokens: list[Token] = []
    origins: list[int] = []
    annotations: list[str] = []
    for n, ((path, start, end, speaker), files) in enumerate(zip(spans, candidates, strict=True)):
        if (key := (path, *files)) not in read:
            annotation, found = _read_tokens(path, files, account, *choice)
            read[key] = annotation, found if isinstance(found, str) else Within(found)
        annotation, found = read[key]
        annotations.append(annotation)
        if isinstance(found, str):
            account.skips.append((path, start, end, speaker, found))
            continue
        tokens += found.between(start, end, speaker if by_speaker else None)
        origins += [n] * (len(tokens) - len(origins))
        if len(tokens) > MAX_TOKENS:
            raise ValueError(
                f"{path}: the corpus passes the limit of {MAX_TOKENS:,} tokens here; take it in parts"
            )
    carried = rows.assign(annotation=annotations).iloc[origins].reset_index(drop=True)
    if not tokens:
        return carried
    columns = dict(zip(Token._fields, zip(*tokens, strict=True), strict=True))
    table = pd.DataFrame({"path": carried["path"], "start": columns.pop("start"), "end": columns.pop("end")})
    faults = columns.pop("fault")
    if "speaker" in carried:
        speakers = zip(columns["speaker"], carried["speaker"].tolist(), strict=True)
        columns["speaker"] = tuple(named or own for named, own in speakers)
    for name, values in columns.items():
        if any(value is not None for value in values):
            table[name] = pd.Series([value or "" for value in values], dtype=str)
    kept = [name for name in carried if name not in table or name == "label"]
    return account.drop(_add_columns(table, carried[kept]), faults)


def _add_columns(tokens: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Add or replace columns. An interval's own text moves to ``text`` when another label takes its place."""
    displaced = "label" in added and "label" in tokens and "text" not in tokens
    if displaced and not ("word" in tokens and tokens["label"].equals(tokens["word"])):
        tokens = tokens.assign(text=tokens["label"])
    order = list(dict.fromkeys([*tokens.columns, *added.columns]))
    return pd.concat([tokens.drop(columns=added.columns, errors="ignore"), added], axis=1)[order]


def _channels(tokens: pd.DataFrame, channel: Channels | None, source: StrPath) -> pd.Series:
    """The channel of each token: its own, or else the one given for its speaker or for all."""
    numbers = (
        numeric_column(tokens, "channel", source) if "channel" in tokens else pd.Series(nan, tokens.index)
    )
    if isinstance(channel, Mapping):
        speakers = tokens["speaker"].map(fold) if "speaker" in tokens else pd.Series("", tokens.index)
        known = set(speakers.unique())
        if unknown := [name for name in channel if name != "*" and fold(name) not in known]:
            names = listing(tokens["speaker"].unique() if "speaker" in tokens else ())
            message = f"{source}: --channel names {listing(unknown)}, but the tokens' speakers are {names}"
            warnings.warn(message, stacklevel=1)
        numbers = numbers.fillna(speakers.map({fold(name): float(n) for name, n in channel.items()}))
        channel = channel.get("*")
    numbers = numbers if channel is None else numbers.fillna(channel)
    if len(bad := numbers[(numbers < 1) | (numbers > 1024) | (numbers % 1 > 0)]):
        raise ValueError(f"{source}: channel {bad.iloc[0]:g} does not exist; channels are counted from 1")
    return numbers.astype("Int64")


def load_corpus(
    source: StrPath | pd.DataFrame | Corpus,
    tier: str | None = None,
    match: str | None = None,
    *,
    words: StrPath | Iterable[str] | None = None,
    phones: int | None = None,
    join: StrPath | Iterable[StrPath] | None = None,
    names: str | None = None,
    channel: Channels | None = None,
    annotations: StrPath | None = None,
) -> Corpus:
    """List the tokens of a folder, a table or one recording, with what had to be left out.

    Parameters
    ----------
    source : path, DataFrame or Corpus
        In a folder the speaker is the first folder level, and each recording is a token.
    tier : str, optional
        Make a token of each interval of this tier that is not silent. ``words`` and ``phones`` stand for
        their usual names too, and a number counts tiers from 1. The next three options imply ``words``.
    match : str, optional
        Keep the intervals whose text contains this regular expression. On words, case is ignored.
    words : path or list of str, optional
        Keep the tokens that are, or lie in, one of these words.
    phones : int, optional
        Cut each word down to its first so many phones.
    join : path or list of paths, optional
        Tables whose columns are added, matched on the columns that they share with the tokens.
    names : str, optional
        Take columns from folder and file names, with a template such as ``{speaker}/{label}_*``.
    channel : int or dict, optional
        The channel, from 1, or a map from speakers to channels, in which ``*`` stands for all others.
    annotations : path, optional
        A folder of annotations that is laid out like the folder of recordings.

    Raises
    ------
    ValueError
        If the source cannot be read, or no token is left.
    """
    if phones is not None and phones < 1:
        raise ValueError(f"phones must be at least 1, not {phones}")
    account, candidates = _Account(), None
    if isinstance(source, Corpus):
        if all(option is None for option in (tier, match, words, phones, join, names, channel, annotations)):
            return source
        account = _Account(list(source.skipped.itertuples(index=False, name=None)), list(source.inputs))
        source = source.tokens
    wanted = Wanted(match, None if words is None else read_words(words))
    account.inputs += [words] if isinstance(words, str | os.PathLike) else []
    name = "the table" if isinstance(source, pd.DataFrame) else source
    if isinstance(source, pd.DataFrame):
        tokens = _from_table(source, os.getcwd(), name, account)
    elif os.path.isdir(source):
        tokens, candidates = _from_folder(source, annotations, account)
    elif not os.path.exists(source):
        raise ValueError(f"{source}: no such file or folder")
    elif Path(source).suffix.lower() in AUDIO_SUFFIXES:
        path = os.path.abspath(source)
        tokens = pd.DataFrame({"path": [path], "speaker": [speaker_of(File(path, (), "", ""))]})
    elif Path(source).suffix.lower() == ".textgrid":
        raise ValueError(f"{source}: this is an annotation; give its recording or its folder, with --tier")
    else:
        account.inputs.append(source)
        tokens = _from_table(read_table(source), os.path.dirname(os.path.abspath(source)), name, account)

    narrowed = match is not None or words is not None
    if tier is None and phones is None and narrowed and "word" in tokens:
        matches = wanted.matcher(any_case=True)
        kept = [word for word in as_text(tokens["word"]).unique() if matches(word) and wanted.lists(word)]
        tokens, narrowed = tokens[tokens["word"].isin(kept)].reset_index(drop=True), False
    tier = "words" if tier is None and (narrowed or phones) else tier
    if "path" not in tokens and any(option is not None for option in (tier, names, channel, annotations)):
        raise ValueError(f"{name}: it has no column 'path', so it has no recordings to select from")
    if names is not None:
        fields, faults = name_fields(tokens["path"], names)
        tokens = account.drop(_add_columns(tokens, fields), faults)
        candidates = candidates and [files for files, bad in zip(candidates, faults, strict=True) if not bad]
    if tier is not None:
        candidates = candidates or _candidates(tokens, annotations)
        tokens = _from_tiers(tokens, candidates, account, str(tier), wanted, phones)
    elif annotations is not None or (candidates and _lie_apart(tokens["path"].tolist(), candidates)):
        tokens["annotation"] = [
            first_annotation(files) or "" for files in candidates or _candidates(tokens, annotations)
        ]
    for file in [join] if isinstance(join, str | os.PathLike) else join or ():
        account.inputs.append(file)
        table = _with_known_names(read_table(file), os.path.dirname(os.path.abspath(file)))
        if len(tokens):
            added, faults = join_table(tokens, table, file)
            tokens = account.drop(_add_columns(tokens, added), faults)
    if "path" in tokens and (channel is not None or "channel" in tokens):
        tokens["channel"] = _channels(tokens, channel, name)

    skipped = pd.DataFrame(account.skips, columns=SKIPPED_COLUMNS)
    if tokens.empty:
        why = "nothing fits the selection" if narrowed or tier else "there are no rows"
        if len(skipped):
            path, reason = skipped.loc[
                skipped["reason"] == skipped["reason"].mode()[0], ["path", "reason"]
            ].iloc[0]
            why = f"{len(skipped):,} skipped, such as {path or 'a row'}: {reason}"
        raise NoTokensError(f"{name}: no tokens: {why}", skipped)
    skipped = skipped.astype({"path": str, "start": float, "end": float, "speaker": str, "reason": str})
    return Corpus(tokens, skipped, tuple(map(Path, dict.fromkeys(account.inputs))))


def _lie_apart(paths: list[str], candidates: list[list[str]]) -> bool:
    pairs = zip(paths, candidates, strict=True)
    return any(files and os.path.dirname(files[0]) != os.path.dirname(path) for path, files in pairs)


def load_tokens(
    source: StrPath | pd.DataFrame, tier: str | None = None, match: str | None = None, **selection: Any
) -> pd.DataFrame:
    """The token table of a folder, a table or one recording.

    It takes the arguments of `load_corpus`, and warns of anything that had to be left out.
    """
    corpus = load_corpus(source, tier, match, **selection)
    if count := len(corpus.skipped):
        first = "; ".join(f"{row.path}: {row.reason}" for row in corpus.skipped.head(3).itertuples())
        warnings.warn(f"{count:,} skipped (load_corpus lists them all): {first}", stacklevel=2)
    return corpus.tokens
