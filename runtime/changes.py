"""Changes to several files that are all made, or all taken back."""

import filecmp
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Make a failure name `path`, and not a temporary file."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or str(error)
        if isinstance(error, PermissionError) and os.path.isfile(path):
            reason += "; if another program has it open, close it there"
        raise OSError(error.errno, reason, str(path)) from error


def new_scratch(near: Path) -> Path:
    """Make a hidden folder on the file system of `near`, so that what it holds can be renamed into place."""
    parent = next(folder for folder in (near, *near.parents) if folder.is_dir())
    # Not `mkdtemp`: on Windows, files keep its owner-only permissions after they have been moved out.
    scratch = parent / f".cochlearn-{secrets.token_hex(6)}"
    with blaming(near):
        scratch.mkdir()
    return scratch


def _alike(first: Path, second: Path) -> bool:
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False


class Changes:
    """Replace and remove files within a `with` block. If the block fails, each is put back as it was."""

    def __init__(self) -> None:
        self._before: dict[Path, Path | None] = {}  # a file's old self, or None if it is new
        self._scratches: dict[Path, Path] = {}
        self._made: list[Path] = []
        self._emptied: set[Path] = set()

    def _spare_name(self, path: Path) -> Path:
        if path.parent not in self._scratches:
            self._scratches[path.parent] = new_scratch(path.parent)
        return self._scratches[path.parent] / path.name

    def make_folder(self, folder: Path) -> None:
        """Make `folder` and its parents, where they are missing."""
        if not folder.is_dir():
            self.make_folder(folder.parent)
            self._made.append(folder)
            folder.mkdir(exist_ok=True)

    def expect(self, path: Path) -> None:
        """Keep what is at `path` now, since it is about to be replaced."""
        if path in self._before:
            return
        self.make_folder(path.parent)
        # A copy, so that the file is never missing, and one that is held open is never touched.
        with blaming(path):
            exists = os.path.lexists(path)
            spare = self._spare_name(path) if exists else None
            if spare:
                shutil.copy2(path, spare, follow_symlinks=False)
        self._before[path] = spare

    def put(self, staged: Path, path: Path) -> None:
        """Move the finished file `staged` to `path`."""
        self.expect(path)
        with blaming(path):
            os.replace(staged, path)

    def write(self, path: Path, content: bytes) -> None:
        """Make `content` the file at `path`."""
        self.expect(path)
        with blaming(path):
            staged = self._spare_name(path).with_name(secrets.token_hex(6))
            staged.write_bytes(content)
        self.put(staged, path)

    def remove(self, path: Path, root: Path) -> None:
        """Remove a file, and in the end any folders below `root` that this leaves empty."""
        self.expect(path)
        with blaming(path):
            path.unlink(missing_ok=True)
        self._emptied.update(folder for folder in path.parents if root in folder.parents)

    def _take_back(self) -> None:
        for path, spare in reversed(self._before.items()):
            try:
                if spare:
                    os.replace(spare, path)
                else:
                    path.unlink(missing_ok=True)
            except OSError:
                # Usually this is the file that could not be replaced. If not, its old self must survive.
                if spare and not _alike(spare, path):
                    self._scratches.pop(path.parent, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._take_back()
        for scratch in self._scratches.values():
            shutil.rmtree(scratch, ignore_errors=True)
        for folder in sorted(self._made if failure else self._emptied, reverse=True):
            with suppress(OSError):
                folder.rmdir()
