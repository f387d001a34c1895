"""Atomic output: a file or folder appears whole or not at all, and never in place of an input."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import stat
from pathlib import Path

from . import StrPath


def _identity(path: StrPath) -> tuple[int, int] | None:
    """What a file is known by under any of its names, if it exists."""
    try:
        status = stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def protect_inputs(outputs: Iterable[StrPath], inputs: Iterable[StrPath]) -> None:
    """Raise `ValueError` if writing one of `outputs` would replace one of `inputs`."""
    existing: dict[object, StrPath] = {identity: path for path in outputs if (identity := _identity(path))}
    for path in inputs if existing else ():
        if output := existing.get(_identity(path)):
            raise ValueError(f"{output}: this is an input; choose another output name")


@contextmanager
def _scratch(near: Path) -> Iterator[Path]:
    """A hidden folder on the file system of `near`, so that what it holds can be renamed into place."""
    parent = next(folder for folder in (near, *near.parents) if folder.is_dir())
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".cochlearn-", dir=parent))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(near)) from error
    try:
        yield scratch
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).startswith(str(scratch))):
            error.filename = str(near)  # a full disk names no file, or only the scratch one
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def staged_file(path: StrPath) -> Iterator[Path]:
    """Give a temporary path with the same name; it becomes `path` if the block succeeds."""
    target = Path(path).absolute()
    if target.is_dir():
        raise ValueError(f"{path}: this is a folder; give a file name")
    with _scratch(target) as scratch:
        yield scratch / target.name
        target.parent.mkdir(parents=True, exist_ok=True)
        (scratch / target.name).replace(target)


@contextmanager
def staged_folder(path: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[Path]:
    """Give an empty folder; its files move into `path` if the block succeeds.

    Other files in `path` stay. If one of `inputs` would be replaced, nothing moves.
    """
    target = Path(path).absolute()
    if target.is_file():
        raise ValueError(f"{path}: this is a file; give a folder name")
    with _scratch(target) as scratch:
        stage = scratch / "output"
        stage.mkdir()
        yield stage
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            stage.rename(target)
            return
        moves = {file: target / file.relative_to(stage) for file in stage.rglob("*") if file.is_file()}
        protect_inputs(moves.values(), inputs)
        for file, destination in moves.items():
            destination.parent.mkdir(parents=True, exist_ok=True)
            file.replace(destination)
