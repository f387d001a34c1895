"""Summarise a corpus, and list its problems with their remedies. Nothing is changed."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Annotated, TypeVar

import pandas as pd

from ..runtime import StrPath
from ..runtime.options import Run, takes_options
from ..runtime.wording import cause
from .annotations import tier_names
from .columns import class_labels, column_named
from .faults import MOST_CLASSES, SILENT, class_faults, level_faults, silent_tokens, tier_faults
from .folders import beside, first_annotation, scan
from .formats.audio import AudioError, Recording, sample_span
from .formats.labels import annotation_files, read_tiers
from .recordings import Request, file_statuses, requests, text_column, visit_recordings
from .selection import Selection
from .text import fold
from .tiers import TierNames, with_roles
from .tokens import Corpus, NoTokensError, load_corpus

PROBLEM_COLUMNS = ["path", "problem", "remedy"]

_Name = TypeVar("_Name", str, int)


@dataclass(frozen=True)
class CorpusReport:
    """What `check_corpus` found. ``str()`` gives it as text.

    Attributes
    ----------
    tokens, usable, recordings : int
        Tokens selected, those of them that can be read, and the audio files that they lie in.
    hours : float
        The length of those files.
    speakers, classes : dict
        Usable tokens for each speaker and class.
    rates, tiers : dict
        Recordings for each sample rate and tier name.
    problems : DataFrame
        ``path``, ``problem`` and ``remedy``.
    unused : dict
        The files of a folder that were not used, counted by extension.

    Examples
    --------
    >>> import soundfile
    >>> from cochlearn.corpora import check_corpus
    >>> soundfile.write("a.wav", np.zeros(8000), 16000)
    >>> check_corpus("a.wav").problems["problem"].tolist()
    ['the audio is silent']
    """

    tokens: int
    usable: int
    recordings: int
    hours: float
    speakers: dict[str, int]
    classes: dict[str, int]
    rates: dict[int, int]
    tiers: dict[str, int]
    problems: pd.DataFrame
    unused: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        def counts(values: Mapping[_Name, int], unit: str = "") -> str:
            shown = [f"{name}{unit} ({count:,})" for name, count in list(values.items())[:MOST_CLASSES]]
            if len(values) > len(shown):
                shown.append(f"and {len(values) - len(shown):,} more")
            return ", ".join(shown) or "none"

        lines = [
            f"Tokens      {self.usable:,} usable of {self.tokens:,}",
            f"Speakers    {len(self.speakers):,}: {counts(self.speakers)}",
            f"Classes     {len(self.classes):,}: {counts(self.classes)}",
        ]
        if self.recordings:
            length = f"{self.hours:.3g} hours ({self.hours * 3600:,.1f} s)"
            lines.append(f"Recordings  {self.recordings:,}, {length}")
            lines += [f"Rates       {counts(self.rates, ' Hz')}", f"Tiers       {counts(self.tiers)}"]
        if self.unused:
            lines.append(f"Not used    {sum(self.unused.values()):,} files: {counts(self.unused)}")
        lines.append(f"Problems    {len(self.problems):,}")
        lines += [f"{path}: {problem}; {remedy}" for path, problem, remedy in self.problems.to_numpy()]
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


@dataclass
class _File:
    """What is found out about a recording, or about one channel of it."""

    path: str
    fs: int = 0
    frames: int = 0
    usable: list[int] = field(default_factory=list)  # positions in the token table
    faults: list[tuple[str, str]] = field(default_factory=list)  # a file, and "problem; remedy"
    annotation: str | None = None
    names: TierNames | None = None
    tiers: list[str] = field(default_factory=list)
    roles: set[str] = field(default_factory=set)


def _inspect_channel(recording: Recording, request: Request, _: None) -> _File:
    found = _File(request.path, recording.fs, recording.frames)
    try:
        texts = [*level_faults(recording), *recording.warnings]
    except AudioError as error:  # caught here, since the rate and length of such a file still count
        texts = [str(error)]
    else:
        silent = {request.rows[index] for index in silent_tokens(recording, request.times)}
        if silent and SILENT not in texts:
            texts.append(f"{len(silent):,} of its tokens have no signal; check their times and their channel")
        for row, (start, end) in zip(request.rows, request.times, strict=True):
            try:
                sample_span(start, end, found.fs, found.frames)
                if row not in silent:
                    found.usable.append(row)
            except ValueError as error:
                texts.append(f"{error} (token at {start:g} s); correct its times")
    recording.warnings.clear()  # they are listed, and not given as warnings
    found.faults = [(found.path, text.removeprefix(f"{found.path}: ")) for text in texts]
    return found


def _inspect(tokens: pd.DataFrame, run: Run) -> list[_File]:
    """Read each recording, and then its annotation."""
    wanted, named = requests(tokens), text_column(tokens, "annotation")
    jobs = [(request, None) for request in wanted]
    batches = visit_recordings(_inspect_channel, jobs, file_statuses(wanted, run), run, "Checking")
    files: dict[str, _File] = {}
    names = tier_names(tokens)
    for visit in sorted(chain.from_iterable(batches), key=lambda visit: visit.request.rows[0]):
        path = visit.request.path
        found = visit.value or _File(path, faults=[(path, visit.fault)])
        if path not in files:
            annotation = named[visit.request.rows[0]] or first_annotation(beside(path))
            files[path] = _File(path, annotation=annotation, names=names[visit.request.rows[0]])
        file = files[path]
        file.fs, file.frames = found.fs or file.fs, found.frames or file.frames
        file.usable += found.usable
        file.faults += found.faults
    for file in files.values():
        _inspect_annotation(file)
    return list(files.values())


def _inspect_annotation(file: _File) -> None:
    if file.annotation:
        try:
            tiers = with_roles(read_tiers(file.annotation, file.fs or None), file.names)
        except (ValueError, OSError) as error:
            file.faults.append((file.annotation, cause(error, file.annotation)))
            return
        file.roles = {tier.role for tier in tiers}
        file.tiers = list(dict.fromkeys(tier.name or "(unnamed)" for tier in tiers))
        file.faults += [(file.annotation, text) for text in tier_faults(tiers, file.fs, file.frames)]


def _corpus_faults(files: list[_File], source: str) -> Iterator[tuple[str, str]]:
    """What shows only when recordings are compared."""
    annotated = any(file.annotation for file in files)
    tiers = Counter(role for file in files for role in file.roles)
    usual = [role for role in ("words", "phones") if 2 * tiers[role] > len(files)]
    stems: dict[str, str] = {}
    for file in files:
        if not file.annotation and file.fs and (annotated or beside(file.path)):
            yield file.path, "no annotation; add a TextGrid of the same name, or run `cochlearn align`"
        for role in (role for role in usual if file.roles and role not in file.roles):
            yield file.annotation or "", f"no tier of {role}, which most files have; add it, or rename it"
        if (other := stems.setdefault(fold(os.path.splitext(file.path)[0]), file.path)) != file.path:
            yield file.path, f"{os.path.basename(other)} has the same name; if it is a copy, remove one"
    if len(rates := sorted({file.fs for file in files if file.fs})) > 1:
        text = f"the recordings have {len(rates)} sample rates, from {rates[0]} to {rates[-1]} Hz"
        yield source, f"{text}; resample them to one rate, or the bandwidth may give away the class"


def _problems(faults: list[tuple[str, str]]) -> pd.DataFrame:
    rows = []
    for path, text in sorted(dict.fromkeys(faults), key=lambda fault: fault[0]):
        problem, _, remedy = text.rpartition("; ")
        if remedy.startswith("the tiers are"):
            problem, remedy = text, "choose one with --tier, or rename it"
        rows.append((path, problem, remedy) if problem else (path, text, "correct it, or leave it out"))
    return pd.DataFrame(rows, columns=PROBLEM_COLUMNS, dtype=str)


def _tally(values: Iterable[_Name]) -> dict[_Name, int]:
    return dict(Counter(filter(None, values)).most_common())


def _unused(source: str, corpus: Corpus, files: list[_File]) -> dict[str, int]:
    """Count by extension the files of a folder that gave no token, annotation or column."""
    used = {file.path for file in files if file.usable} | set(map(os.path.abspath, corpus.inputs))
    used.update(path for file in files if file.annotation for path in annotation_files(file.annotation))
    folder, inside = scan(source), os.path.join(os.path.abspath(source), "")
    known = {file.path: file.suffix for file in folder.recordings + folder.annotations}
    counts = folder.others + Counter(suffix for path, suffix in known.items() if path not in used)
    tables = (path for path in used if path.startswith(inside) and path not in known)
    return dict((counts - Counter(os.path.splitext(path)[1].lower() for path in tables)).most_common())


@takes_options
def check_corpus(
    source: StrPath,
    label: str | None = None,
    *,
    selection: Selection,
    run: Annotated[Run, "jobs", "progress"],
) -> CorpusReport:
    """Read every recording and annotation of a source, and report on them.

    Parameters
    ----------
    source : path
        A folder, a table or one recording.
    label : str, optional
        The column of classes. By default ``label``, if there is one.
    selection : Selection, optional
        The options that choose tokens. Each may also be given as a keyword.
    run : Run, optional
        Where the work runs. `jobs` and `progress` may also be given as keywords.

    Returns
    -------
    CorpusReport
        Counts, and each problem with its file and remedy.

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("a.wav", 0.1 * np.sin(np.arange(8000)), 16000)
    >>> report = check_corpus("a.wav")
    >>> report.usable, report.rates, len(report.problems)
    (1, {16000: 1}, 0)
    """
    name = os.fspath(source)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            corpus, faults = load_corpus(source, selection=selection), []
        except NoTokensError as error:
            corpus = Corpus(pd.DataFrame(), error.skipped)
            faults = [(name, "no tokens are selected; see the other problems, and check the selection")]
        tokens = corpus.tokens
        files = _inspect(tokens, replace(run, keep_going=True)) if "path" in tokens else []
        faults += [fault for file in files for fault in file.faults]
        usable = tokens.iloc[sorted(row for file in files for row in file.usable)] if files else tokens
        classes = pd.Series(dtype=str)
        if len(usable) and (label or column_named(usable, "label")):
            classes = class_labels(usable, label or "label", name)
            faults += [(name, text) for text in class_faults(usable, classes)]
    for warning in (warning for warning in caught if warning.category is UserWarning):
        path, _, text = str(warning.message).partition(": ")
        faults.append((path, f"{text}; correct the file if that is not meant"))
    faults += _corpus_faults(files, name)
    for row in corpus.skipped.to_dict("records"):
        where = "" if pd.isna(start := row.get("start")) else f"token at {start:g} s: "
        faults.append((row.get("path") or name, where + row["reason"]))
    if files:
        same = tokens.filter(["path", "start", "end", "channel", "speaker"]).duplicated()
        faults += [(path, "a token is listed twice; remove the copy") for path in tokens["path"][same]]
    return CorpusReport(
        tokens=len(tokens),
        usable=len(usable),
        recordings=len(files),
        hours=sum(file.frames / file.fs for file in files if file.fs) / 3600,
        speakers=_tally(text_column(usable, "speaker")),
        classes=_tally(classes.tolist()),
        rates=_tally(file.fs for file in files),
        tiers=_tally(tier for file in files for tier in file.tiers),
        problems=_problems(faults),
        unused=_unused(name, corpus, files) if os.path.isdir(name) else {},
    )
