"""The one rule for writing: outputs appear whole or not at all, and never in place of a user's file.

A file that the user did not name is replaced or removed only if cochlearn wrote it and it is unedited. One
that the user named is replaced, unless it is an input, a recording, an annotation, or someone else's file in
a source folder. Wherever `inputs` are asked for, they are the files that are read and the source folders.

Call `check_file` or `check_folder` before the work. The writers check again, so forgetting costs only time.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from . import StrPath
from .changes import Changes, blaming, new_scratch
from .record import RECORD, Record, digest, locked_record
from .suffixes import ANNOTATION_SUFFIXES, AUDIO_SUFFIXES, UNSOUGHT_AUDIO

_RECORDING = "a recording"
_KINDS = {
    **dict.fromkeys([*AUDIO_SUFFIXES, *UNSOUGHT_AUDIO], _RECORDING),
    **dict.fromkeys(ANNOTATION_SUFFIXES, "an annotation"),
}
_FOLDER_JOB = "{}/"  # the job of a named file is its name, which cannot end in a slash


class SourceTable(str):
    """Among inputs, the path of a token table that is the source.

    Its own folder and those on the way down to its recordings are source folders, but not their other
    subfolders. A table of cues has none.
    """


def _identity(path: StrPath) -> object:
    """What a file is known by under any of its names, or None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if status.st_ino:
        return status.st_dev, status.st_ino
    # Some network and cloud drives give every file the inode 0. They ignore letter case, too.
    return os.path.realpath(path).casefold()


def _inputs_among(files: Iterable[StrPath], inputs: Iterable[StrPath]) -> list[StrPath]:
    existing = [(identity, file) for file in files if (identity := _identity(file))]
    if not existing:
        return []
    read = set(map(_identity, inputs))
    return [file for identity, file in existing if identity in read]


def protect_inputs(outputs: Iterable[StrPath], inputs: Iterable[StrPath]) -> None:
    """Raise `ValueError` if writing one of `outputs` would replace one of `inputs`."""
    if same := _inputs_among(outputs, inputs):
        raise ValueError(f"{same[0]}: this is an input; choose another output name")


def _named_kind(path: StrPath) -> str | None:
    """What the name says that a file is, if that is something that cannot be made again."""
    return _KINDS.get(os.path.splitext(path)[1].lower())


def _kind(path: StrPath) -> str | None:
    return _named_kind(path) or _named_kind(os.path.realpath(path))


def as_source(path: StrPath) -> str:
    """A source as it is given among `inputs`: a folder, a recording or a `SourceTable`."""
    full = os.path.abspath(path)
    return full if os.path.isdir(full) or _named_kind(full) == _RECORDING else SourceTable(full)


def _above(path: StrPath) -> set[Path]:
    """The folders that hold `path`, as it is written and with its links followed."""
    return {*Path(os.path.abspath(path)).parents, *Path(os.path.realpath(path)).parents}


def near_table(path: StrPath, table: StrPath) -> bool:
    """Whether `path` lies in the same folder as `table`, or below it."""
    return bool(_inputs_among(_above(path), [os.path.dirname(os.path.abspath(table))]))


def _in_source_folder(path: StrPath, inputs: Sequence[StrPath]) -> bool:
    if _inputs_among(_above(path), inputs):
        return True
    if not any(near_table(path, each) for each in inputs if isinstance(each, SourceTable)):
        return False
    folders = {os.path.dirname(os.path.abspath(each)) for each in inputs if _named_kind(each) == _RECORDING}
    leading = {above for folder in map(Path, folders) for above in (folder, *folder.parents)}
    return bool(_inputs_among([Path(path).absolute().parent], leading))


def needs_record(path: StrPath, inputs: Iterable[StrPath]) -> bool:
    """Whether a named output could be replaced later only with proof that cochlearn wrote it."""
    return _kind(path) is not None or _in_source_folder(path, list(inputs))


def _refusal(record: Record, names: list[str]) -> ValueError:
    why = "it has been edited since cochlearn wrote it"
    if not record.lists(names[0]):
        why = "cochlearn has no record of writing it"
    more = f" and {len(names) - 1:,} more like it" if names[1:] else ""
    return ValueError(
        f"{record.folder / names[0]}: this file is not replaced, because {why}; "
        f"choose another output, or move or delete it{more}"
    )


def _check_parents(path: Path) -> None:
    nearest = next((each for each in (path, *path.parents) if os.path.lexists(each)), None)
    if nearest and not nearest.is_dir():
        raise ValueError(f"{nearest}: this is a file; give a folder name")


def check_file(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Raise `ValueError` unless the file that the user named may be written."""
    file, inputs = Path(path), list(inputs)
    if file.is_dir():
        raise ValueError(f"{path}: this is a folder; give a file name")
    _check_parents(file.parent)
    if not os.path.lexists(file):
        return
    protect_inputs([path], inputs)
    if not needs_record(file, inputs):
        return
    record = Record(file.parent)
    # Only a file such as model.txt, which this very name was given to before, is not what its name says.
    if (kind := _kind(file)) and not (file.name in record.jobs and record.owns(file.name)):
        raise ValueError(f"{path}: this is {kind}, so it is not replaced; choose another output name")
    if not record.owns(file.name):
        raise _refusal(record, [file.name])


def check_folder(path: StrPath, names: Iterable[StrPath] = (), inputs: Iterable[StrPath] = ()) -> None:
    """Raise `ValueError` unless files with these `names`, relative to the folder `path`, may be written."""
    folder, wanted = Path(path), [Path(name).as_posix() for name in names]
    _check_parents(folder)
    if not folder.exists():
        return
    record = Record(folder)
    for name in {Path(name).parent: name for name in wanted}.values():
        _check_parents((folder / name).parent)
        if not record.holds(name):
            raise ValueError(f"{(folder / name).parent}: this leads out of {folder}; choose another output")
    present = [name for name in wanted if os.path.lexists(folder / name)]
    protect_inputs((folder / name for name in present), inputs)
    if foreign := [name for name in present if not record.owns(name)]:
        raise _refusal(record, foreign)


@contextmanager
def staging(target: Path, name: str) -> Iterator[Path]:
    """A temporary path that stands for `target`, also in the message of a failure."""
    stage = new_scratch(target) / name
    try:
        yield stage
    except OSError as error:
        failed = Path(str(error.filename or stage))  # a full disk names no file
        if error.errno and failed.is_relative_to(stage):
            error.filename = str(target / failed.relative_to(stage))
        raise
    finally:
        shutil.rmtree(stage.parent, ignore_errors=True)


@contextmanager
def staged_file(path: StrPath) -> Iterator[Path]:
    """Give a temporary path with the same name; it becomes `path` if the block succeeds.

    This is for the writers of one format, which know no inputs. The writer of TextGrids may replace one.
    """
    target = Path(path).absolute()
    if target.is_dir() or target.suffix.lower() != ".textgrid":
        check_file(path)
    with staging(target, target.name) as stage:
        yield stage
        with blaming(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            os.replace(stage, target)


def publish(
    folder: Path,
    staged: Mapping[str, Path],
    job: str,
    inputs: Iterable[StrPath],
    changes: Changes,
    named: Sequence[str] = (),
) -> None:
    """Move `staged` files into `folder` under their names, and remove the others that `job` wrote before.

    The files that are `named` are in place already, and are only recorded if they need to be.
    """
    inputs = list(inputs)
    files = {name: digest(folder / name) for name in named if needs_record(folder / name, inputs)}
    files |= {name: digest(file) for name, file in staged.items()}
    changes.make_folder(folder)
    with locked_record(folder) as record:
        check_folder(folder, staged, inputs)
        earlier = [folder / n for n in record.jobs.get(job, {}) if n not in files and record.owns(n)]
        needed = set(_inputs_among(earlier, [*inputs, *(folder / name for name in named)]))
        for file in earlier:
            if file not in needed:
                changes.remove(file, folder)
        for name, file in staged.items():
            changes.put(file, folder / name)
        record.save(job, files, changes)


def remember(path: StrPath) -> None:
    """Record a named output that has just been written, so that it may be written again."""
    file = Path(path).absolute()
    with Changes() as changes, locked_record(file.parent) as record:
        record.save(file.name, record.jobs.get(file.name, {}) | {file.name: digest(file)}, changes)


@contextmanager
def staged_folder(
    path: StrPath,
    inputs: Iterable[StrPath] = (),
    *,
    job: str = "files",
    names: Iterable[StrPath] = (),
    changes: Changes | None = None,
) -> Iterator[Path]:
    """Give an empty folder; if the block succeeds, all its files move into `path`, and otherwise none.

    What an earlier run of the same `job` wrote there and this one does not is removed, unless it has been
    edited. Other files stay. The `names` that will be written are checked before the block starts. With
    `changes`, the move is taken back if their own block fails later.
    """
    target, inputs = Path(path).absolute(), list(inputs)
    check_folder(path, names, inputs)
    with staging(target, "output") as stage:
        stage.mkdir()
        yield stage
        files = (file for file in sorted(stage.rglob("*")) if file.is_file() and file != stage / RECORD)
        staged = {file.relative_to(stage).as_posix(): file for file in files}
        if not staged and not target.exists():
            return
        with nullcontext(changes) if changes else Changes() as moves:
            publish(target, staged, _FOLDER_JOB.format(job), inputs, moves)


def written_before(path: StrPath, job: str) -> set[Path]:
    """The real paths of the unedited files that `staged_folder` put into the folder `path` for `job`."""
    record = Record(Path(path))
    names = filter(record.owns, record.jobs.get(_FOLDER_JOB.format(job), {}))
    return {Path(path, name).resolve() for name in names}


def job_for(command: str, source: StrPath, folder: StrPath) -> str:
    """A job for a command that writes a file for each recording, so that other sources' files stay."""
    try:
        where = os.path.relpath(os.path.realpath(source), os.path.realpath(folder))
    except ValueError:  # on another drive
        where = os.path.realpath(source)
    return f"{command} {Path(where).as_posix()}"
