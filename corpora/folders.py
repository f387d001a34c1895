"""Find the recordings in a folder, and the annotation of each."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..runtime import StrPath
from ..runtime.suffixes import ANNOTATION_SUFFIXES, AUDIO_SUFFIXES, ORIGINALS
from .formats.labels import read_transcript
from .text import fold, tidy

NO_AUDIO = "no audio: no recording has this name; add the recording, or correct the name"
MAX_FILES = 5_000_000

_LITTER = ("__MACOSX", "$RECYCLE.BIN", "@eaDir", "report_audio")  # the last holds the clips of a report
# Folders that say what kind of file they hold. They name no speaker, and parallel trees differ only in them.
_KIND = "wav flac audio sound recording textgrid grid annotation label lab txt transcript alignment aligned"
_KINDS = frozenset(kind + plural for kind in _KIND.split() for plural in ("", "s"))


class File(NamedTuple):
    """A file found under a folder."""

    path: str
    folders: tuple[str, ...]  # between that folder and the file
    stem: str
    suffix: str  # in lower case


@dataclass
class Folder:
    """What a folder holds."""

    root: StrPath
    recordings: list[File] = field(default_factory=list)
    annotations: list[File] = field(default_factory=list)  # and transcripts
    faults: list[tuple[str, str]] = field(default_factory=list)  # path and reason
    others: Counter[str] = field(default_factory=Counter)  # the remaining files, counted by suffix


def _drop_converted(found: Folder) -> None:
    """A video or the like beside a sound file of its name is the same take, and must not count twice."""
    if any(file.suffix in ORIGINALS for file in found.recordings):
        sounds = {
            (file.folders, fold(file.stem)) for file in found.recordings if file.suffix not in ORIGINALS
        }
        files, found.recordings = found.recordings, []
        for file in files:
            if file.suffix in ORIGINALS and (file.folders, fold(file.stem)) in sounds:
                found.others[file.suffix] += 1
            else:
                found.recordings.append(file)


def scan(root: StrPath) -> Folder:
    """List the recordings and annotations under `root`, in order of name. Links are followed, once."""
    if not os.path.isdir(root):
        raise ValueError(f"{root}: no such folder")
    found, count = Folder(root), 0
    seen: set[str] = set()
    pending: list[tuple[str, tuple[str, ...]]] = [(os.path.abspath(root), ())]
    inside = os.path.join(os.path.realpath(root), "")
    while pending:
        directory, folders = pending.pop()
        real = os.path.join(os.path.realpath(directory), "")
        # A link to a folder above would bring in its neighbours, and one to a folder inside would repeat it.
        nested = real.startswith(inside) or inside.startswith(real)
        if real in seen or (folders and nested and os.path.islink(directory)):
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
        except OSError as error:
            found.faults.append((directory, f"the folder cannot be read: {error.strerror}"))
            continue
        if (count := count + len(entries)) > MAX_FILES:
            raise ValueError(f"{root}: more than the limit of {MAX_FILES:,} files; take it in parts")
        below = []
        for entry in entries:
            stem, dot, extension = entry.name.rpartition(".")
            suffix = dot + extension.lower()
            is_folder = entry.is_dir()
            if entry.name.startswith(".") or entry.name in _LITTER:
                continue
            if not (is_folder or suffix in AUDIO_SUFFIXES or suffix in ANNOTATION_SUFFIXES):
                found.others[suffix if dot else "no extension"] += 1
                continue
            shown = entry.path.encode(errors="replace").decode()
            if shown != entry.path and not entry.name.isascii():
                found.faults.append((shown, "its name is not valid Unicode; rename it"))
            elif is_folder:
                below.append((entry.path, (*folders, entry.name)))
            else:
                files = found.recordings if suffix in AUDIO_SUFFIXES else found.annotations
                files.append(File(entry.path, folders, stem, suffix))
        pending += reversed(below)
    _drop_converted(found)
    return found


@lru_cache(maxsize=1024)
def _telling(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(tidy(name) for name in folders if fold(name) not in _KINDS)


def speaker_of(file: File) -> str:
    """The first folder level, passing over folders such as ``wav``. With none, the folder it lies in."""
    return (_telling(file.folders) or _enclosing(os.path.dirname(file.path)))[0]


@lru_cache(maxsize=16)
def _enclosing(directory: str) -> tuple[str, ...]:
    return _telling(Path(directory).parts[1:])[-1:] or ("",)


def _preferred(paths: Iterable[str], stem: str) -> list[str]:
    """Annotations in order of preference. A stem in another case counts only if none has the same case."""
    pairs = [os.path.splitext(path) for path in paths]
    if len(pairs) > 1:
        pairs = [pair for pair in pairs if os.path.basename(pair[0]) == stem] or pairs
        pairs.sort(key=lambda pair: ANNOTATION_SUFFIXES.index(pair[1].lower()))
    return ["".join(pair) for pair in pairs]


def pair_up(recordings: list[File], annotations: list[File]) -> dict[str, list[str]]:
    """For the path of each recording, its annotations and transcripts, best first.

    They have its stem, and lie in its folder or in the same place in a parallel tree. Where one of the two
    trees is flat, the stem alone pairs them, provided that no other recording has it.
    """

    def place(file: File) -> tuple[str, ...]:
        return tuple(name.lower() for name in _telling(file.folders))

    by_place: dict[tuple[str, tuple[str, ...]], list[File]] = defaultdict(list)
    by_stem: dict[str, list[File]] = defaultdict(list)
    for file in annotations:
        by_place[stem := fold(file.stem), place(file)].append(file)
        by_stem[stem].append(file)
    stems = [fold(file.stem) for file in recordings]
    uses, paired = Counter(stems), {}
    for recording, stem in zip(recordings, stems, strict=True):
        files = by_place.get((stem, own := place(recording)), [])
        if not files and uses[stem] == 1:
            files = [file for file in by_stem.get(stem, []) if not (own and place(file))]
            files = files if len(set(map(place, files))) == 1 else []
        files = sorted(files, key=lambda file: file.folders != recording.folders)
        paired[recording.path] = _preferred((file.path for file in files), recording.stem)
    return paired


def pair_folders(audio: Folder, texts: Folder) -> tuple[dict[str, list[str]], list[File]]:
    """`pair_up` for two folders, which may be the same, and the annotations that have no recording."""
    if not audio.recordings:
        raise ValueError(f"{audio.root}: no audio files in this folder or below it")
    if not texts.annotations:
        return {file.path: [] for file in audio.recordings}, []
    paired = pair_up(audio.recordings, texts.annotations)
    used = {path for paths in paired.values() for path in paths}
    return paired, [file for file in texts.annotations if file.path not in used]


@lru_cache(maxsize=4096)
def _names(directory: str, modified: int) -> dict[str, list[str]]:
    """The entries of a folder by folded stem. `modified` is there to expire the cache."""
    names = defaultdict(list)
    for name in sorted(os.listdir(directory)):
        names[fold(os.path.splitext(name)[0])].append(name)
    return names


def _namesakes(path: str) -> list[str]:
    """The entries beside `path` that have its stem, in any case and any encoding of accents."""
    directory, name = os.path.split(path)
    try:
        names = _names(directory, os.stat(directory).st_mtime_ns)
    except OSError:
        return []
    return [os.path.join(directory, each) for each in names.get(fold(os.path.splitext(name)[0]), [])]


def beside(audio: StrPath) -> list[str]:
    """The annotations and transcripts in the folder of a recording, best first."""
    path = os.path.abspath(audio)
    stem = os.path.splitext(path)[0]
    if os.path.isfile(usual := stem + ".TextGrid"):
        return [usual]
    files = (file for file in _namesakes(path) if os.path.splitext(file)[1].lower() in ANNOTATION_SUFFIXES)
    return _preferred(files, os.path.basename(stem))


def first_annotation(files: Iterable[str]) -> str | None:
    """The first of `files` that is not a plain transcript. Its reader will report an unreadable one."""
    for file in files:
        try:
            if read_transcript(file) is None:
                return file
        except (ValueError, OSError):
            return file
    return None


def find_annotation(audio: StrPath) -> Path | None:
    """Find the TextGrid or label file beside a recording.

    Parameters
    ----------
    audio : path
        The recording, which is not opened.

    Returns
    -------
    Path or None
        None if it has no annotation, or only a plain transcript.

    Examples
    --------
    >>> from cochlearn.corpora import Interval, Tier, write_textgrid
    >>> write_textgrid([Tier("words", [Interval(0, 0.2, "yes"), Interval(0.2, 0.5, "no")])], "a.TextGrid")
    >>> find_annotation("a.wav").name
    'a.TextGrid'
    """
    found = first_annotation(beside(audio))
    return Path(found) if found else None


def locate(written: str, base: str) -> str:
    """The absolute path of a file that a table names, perhaps as Windows or macOS would spell it."""
    path = os.path.normpath(os.path.join(base, written))
    if os.path.exists(path):
        return path
    return _respelled(os.path.normpath(os.path.join(base, os.path.expanduser(written.replace("\\", "/")))))


def _respelled(path: str) -> str:
    directory, name = os.path.split(path)
    if os.path.exists(path) or not name or "\0" in path or len(path) > 1024:
        return path
    others = _namesakes(os.path.join(_respelled(directory), name))
    same = [other for other in others if fold(os.path.basename(other)) == fold(name)]
    return same[0] if len(same) == 1 else path
