"""Turn a source and a selection into the token table."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ..runtime import StrPath
from ..runtime.options import listed, takes_options
from ..runtime.skipped import none_skipped
from ..runtime.tables import as_text
from ..runtime.wording import cause, listing
from .annotations import tier_names, unread_beside
from .columns import numeric_column
from .folders import first_annotation
from .formats.labels import annotation_files, read_tiers_for
from .intervals import Token, Wanted, Within, select
from .joins import add_columns, join_table, name_fields, read_words
from .recordings import text_column, token_times
from .selection import Selection
from .sources import Account, candidates, read_source
from .stops.columns import SPLIT_MS
from .stops.symbols import closed_by
from .text import fold
from .tiers import TierNames, role_of, with_roles

MAX_TOKENS = 20_000_000


@dataclass(frozen=True)
class Corpus:
    """The tokens of a source, and an account of what was left out.

    Attributes
    ----------
    tokens : DataFrame
        The token table. ``path`` is absolute; ``start`` and ``end`` are floats, NaN for an edge of the file;
        ``channel`` is a nullable integer; other columns read from files are text.
    skipped : DataFrame
        A row for each file or token that cannot be used: its own columns, and then ``reason``.
    inputs : tuple of Path
        The tables, word lists and annotations that were read.

    Examples
    --------
    >>> from cochlearn.corpora import load_corpus
    >>> corpus = load_corpus(pd.DataFrame({"path": ["a.wav", ""], "label": ["yes", "no"]}))
    >>> len(corpus.tokens), corpus.skipped["reason"].tolist()
    (1, ['the row has no path'])
    """

    tokens: pd.DataFrame
    skipped: pd.DataFrame
    inputs: tuple[Path, ...] = ()


class NoTokensError(ValueError):
    """A selection that leaves no token. `skipped` is as in `Corpus`."""

    def __init__(self, message: str, skipped: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.skipped = none_skipped() if skipped is None else skipped


def _read_tokens(
    audio: str, files: list[str], names: TierNames, wanted: Wanted, account: Account
) -> tuple[str, Within, str]:
    """The annotation of a recording, its tokens, and the reason if they cannot be read."""
    annotation = first_annotation(files)
    if annotation is None:
        remedy = "align its transcript with `cochlearn align`" if files else "add a TextGrid of the same name"
        fault = f"no annotation; {remedy}, or give the folder of annotations with --annotations"
        return "", Within([]), unread_beside(audio) or fault
    account.inputs += annotation_files(annotation)
    try:
        tiers = with_roles(read_tiers_for(audio, annotation), names)
        return annotation, Within(select(tiers, wanted)), ""
    except (ValueError, OSError) as error:
        return annotation, Within([]), f"{os.path.basename(annotation)}: {cause(error, annotation)}"


def _from_tiers(rows: pd.DataFrame, files: list[list[str]], wanted: Wanted, account: Account) -> pd.DataFrame:
    """Replace each row by the tokens that lie within it. The row's other columns are carried along."""
    by_speaker = not rows["path"].is_unique  # a table with a row for each speaker of a dialogue
    read: dict[tuple[str, ...], tuple[str, Within, str]] = {}
    tokens: list[Token] = []
    origins, annotations, reasons = [], [], []
    places = zip(rows["path"].tolist(), token_times(rows), text_column(rows, "speaker"), files, strict=True)
    names = tier_names(rows)
    for n, (path, (start, end), speaker, own) in enumerate(places):
        if (key := (path, *names[n], *own)) not in read:
            read[key] = _read_tokens(path, own, names[n], wanted, account)
        annotation, found, reason = read[key]
        annotations.append(annotation)
        reasons.append(reason)
        tokens += found.between(start, end, speaker if by_speaker else None)
        origins += [n] * (len(tokens) - len(origins))
        if len(tokens) > MAX_TOKENS:
            raise ValueError(
                f"{path}: the corpus passes the limit of {MAX_TOKENS:,} tokens here; take it in parts"
            )
    account.drop(rows, reasons)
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
    return account.drop(add_columns(table, carried[kept]), faults)


def _channels(tokens: pd.DataFrame, selection: Selection, source: StrPath) -> pd.Series:
    """The channel of each token: its own, or else the one given for its speaker or for all."""
    speakers = pd.Series(text_column(tokens, "speaker"), tokens.index)
    numbers = speakers.map({name: selection.channel_of(name) for name in speakers.unique()}).astype(float)
    if "channel" in tokens:
        numbers = numeric_column(tokens, "channel", source).fillna(numbers)
    if isinstance(selection.channel, Mapping):
        known = {"*", *map(fold, speakers.unique())}
        if unknown := [name for name in selection.channel if fold(name) not in known]:
            names = listing(filter(None, speakers.unique()))
            message = f"{source}: --channel names {listing(unknown)}, but the tokens' speakers are {names}"
            warnings.warn(message, stacklevel=1)
    if len(bad := numbers[(numbers < 1) | (numbers > 1024) | (numbers % 1 > 0)]):
        raise ValueError(f"{source}: channel {bad.iloc[0]:g} does not exist; channels are counted from 1")
    return numbers.astype("Int64")


def _lie_apart(paired: dict[str, list[str]], paths: list[str]) -> bool:
    """Whether the annotation of any of these recordings is in another folder."""
    firsts = ((path, paired[path][0]) for path in paths if paired.get(path))
    return any(os.path.dirname(path) != os.path.dirname(first) for path, first in firsts)


def _no_tokens(name: StrPath, why: str, skipped: pd.DataFrame) -> NoTokensError:
    if len(skipped):
        usual = skipped[skipped["reason"] == skipped["reason"].mode()[0]].iloc[0]
        why = f"{len(skipped):,} skipped, such as {usual.get('path') or 'a row'}: {usual['reason']}"
    return NoTokensError(f"{name}: no tokens: {why}", skipped)


def _split(source: StrPath | pd.DataFrame | Corpus, selection: Selection, name: StrPath) -> Corpus:
    from .stops.split import Splitting, split_corpus  # only this needs the audio

    if selection.phones and role_of(str(selection.tier)) == "phones":
        raise ValueError(f"{name}: --phones takes the first phones of a word; give a tier of words")
    whole = load_corpus(source, selection=selection.unsplit())
    if "path" not in whole.tokens:
        raise ValueError(f"{name}: it has no column 'path', so it has no stops to split")
    if SPLIT_MS in whole.tokens:  # a table of tokens that were split before
        return whole
    tokens, skipped = split_corpus(
        whole.tokens, whole.skipped, Splitting(listed(selection.stops), selection.phones)
    )
    if tokens.empty:
        raise _no_tokens(name, "", skipped)
    labels = set(" ".join(tokens["phones"].unique()).split())
    if not any(map(closed_by, labels)):
        remedy = f"name the stops with --stops, from {listing(sorted(labels))}"
        raise ValueError(f"{name}: no token has a stop to split; {remedy}")
    return Corpus(tokens, skipped, whole.inputs)


@takes_options
def load_corpus(
    source: StrPath | pd.DataFrame | Corpus,
    tier: str | None = None,
    match: str | None = None,
    *,
    selection: Selection,
) -> Corpus:
    """List the tokens of a source, with what had to be left out.

    Parameters
    ----------
    source : path, DataFrame or Corpus
        A folder, a table or one recording. In a folder the speaker is the first folder level.
        A `Corpus` comes back as it is, unless something is selected from it.
    tier : str, optional
        Make a token of each interval of this tier that is not silent. ``words`` and ``phones`` stand for
        their usual names too, and a number counts tiers from 1.
        `match`, `words` and `phones` imply ``words``.
    match : str, optional
        Keep the intervals whose text contains this regular expression. On words, case is ignored.
    selection : Selection, optional
        The options that choose tokens. Each may also be given as a keyword.

    Returns
    -------
    Corpus
        The token table, the skipped list and the files that were read.

    Raises
    ------
    ValueError
        If the source cannot be read, or no token is left.

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("a.wav", 0.1 * np.sin(np.arange(8000)), 16000)
    >>> from cochlearn.corpora import Interval, Tier, write_textgrid
    >>> write_textgrid([Tier("words", [Interval(0, 0.2, "yes"), Interval(0.2, 0.5, "no")])], "a.TextGrid")
    >>> corpus = load_corpus(".", words=["no"])
    >>> corpus.tokens[["start", "end", "word"]]
       start  end word
    0    0.2  0.5   no
    """
    selection = replace(selection, **Selection(tier, match).given)
    name = "the table" if isinstance(source, pd.DataFrame | Corpus) else source
    if selection.splits:
        return _split(source, selection, name)
    tier, match, words, apart = selection.tier, selection.match, selection.words, selection.annotations
    account = Account()
    if isinstance(source, Corpus):
        if not selection.given:
            return source
        account, source = Account(source.skipped, list(source.inputs)), source.tokens
    chosen = None if words is None else read_words(words)
    wanted = Wanted("words" if tier is None else str(tier), match, chosen, selection.phones)
    if isinstance(words, str | os.PathLike):
        account.inputs.append(words)
    tokens, paired = read_source(source, name, apart, account)

    by_tier = tier is not None or selection.phones is not None
    if not by_tier and (match is not None or words is not None):
        if "word" in tokens:
            matches = wanted.matcher(any_case=True)
            kept = [word for word in as_text(tokens["word"]).unique() if matches(word) and wanted.lists(word)]
            tokens = tokens[tokens["word"].isin(kept)].reset_index(drop=True)
        else:
            by_tier = True
    tiers = {key: str(value) for key, value in selection.given.items() if key in ("word_tier", "phone_tier")}
    of_recordings = selection.given.keys() & {"names", "channel", "annotations", *tiers}
    if "path" not in tokens and (by_tier or of_recordings):
        raise ValueError(f"{name}: it has no column 'path', so it has no recordings to select from")
    tokens = tokens.assign(**tiers)  # as columns, they reach whatever reads the annotations later
    if selection.names is not None:
        fields, faults = name_fields(tokens["path"], selection.names)
        tokens = account.drop(add_columns(tokens, fields), faults)
    if by_tier:
        tokens = tokens.drop(columns=SPLIT_MS, errors="ignore")
        tokens = _from_tiers(tokens, candidates(tokens, paired, apart), wanted, account)
    elif apart is not None or (paired and _lie_apart(paired, tokens["path"].tolist())):
        tokens["annotation"] = [first_annotation(files) or "" for files in candidates(tokens, paired, apart)]
    for file in [selection.join] if isinstance(selection.join, str | os.PathLike) else selection.join or ():
        table = account.read_table(file)
        if len(tokens):
            added, faults = join_table(tokens, table, file)
            tokens = account.drop(add_columns(tokens, added), faults)
    if "path" in tokens and (selection.channel is not None or "channel" in tokens):
        tokens["channel"] = _channels(tokens, selection, name)
    skipped = account.skipped.fillna({"path": "", "speaker": ""})
    if tokens.empty:
        raise _no_tokens(name, "nothing fits the selection" if by_tier else "there are no rows", skipped)
    return Corpus(tokens, skipped, tuple(map(Path, dict.fromkeys(account.inputs))))


@takes_options
def load_tokens(
    source: StrPath | pd.DataFrame, tier: str | None = None, match: str | None = None, *, selection: Selection
) -> pd.DataFrame:
    """The token table of a source. It warns of anything that had to be left out.

    Parameters
    ----------
    source : path or DataFrame
        A folder, a table or one recording. In a folder the speaker is the first folder level.
    tier : str, optional
        Make a token of each interval of this tier that is not silent. ``words`` and ``phones`` stand for
        their usual names too, and a number counts tiers from 1.
        `match`, `words` and `phones` imply ``words``.
    match : str, optional
        Keep the intervals whose text contains this regular expression. On words, case is ignored.
    selection : Selection, optional
        The options that choose tokens. Each may also be given as a keyword.

    Returns
    -------
    DataFrame
        A row for each token, as in `Corpus`.

    Raises
    ------
    ValueError
        If the source cannot be read, or no token is left.

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("a.wav", 0.1 * np.sin(np.arange(8000)), 16000)
    >>> from cochlearn.corpora import Interval, Tier, write_textgrid
    >>> write_textgrid([Tier("words", [Interval(0, 0.2, "yes"), Interval(0.2, 0.5, "no")])], "a.TextGrid")
    >>> load_tokens(".", "words", "^y")["label"].tolist()
    ['yes']
    """
    corpus = load_corpus(source, tier, match, selection=selection)
    if count := len(corpus.skipped):
        rows = corpus.skipped.head(3).to_dict("records")
        first = "; ".join(f"{row.get('path', '')}: {row['reason']}" for row in rows)
        warnings.warn(f"{count:,} skipped (load_corpus lists them all): {first}", stacklevel=3)
    return corpus.tokens
