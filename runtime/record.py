"""A folder's record of the files that cochlearn wrote there, by which it tells them from the user's.

The record is a hidden JSON file. For each job, such as a report, it gives each file's name within the folder
and the SHA-256 of its content. It is only a claim: a file counts as cochlearn's if it lies in the folder and
has that content now.
"""

import hashlib
import json
import os
import time
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .changes import Changes, blaming

RECORD = ".cochlearn"
_LONGEST_TURN = 60.0  # seconds, after which a lock is taken to have been left by a killed process


def digest(file: Path) -> str:
    """The SHA-256 of a file's content."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _folded(name: str) -> str:
    """What the spellings of one name on Windows and macOS have in common."""
    return unicodedata.normalize("NFC", name).casefold()


def _read(file: Path) -> dict[str, dict[str, str]]:
    """The jobs of a record. One that is missing or damaged claims nothing."""
    try:
        jobs = json.loads(file.read_bytes()) if file.is_file() else {}
        return {
            job: {name: content for name, content in files.items() if isinstance(content, str)}
            for job, files in jobs.items()
        }
    except (OSError, ValueError, AttributeError, RecursionError):
        return {}


class Record:
    """What cochlearn has written into `folder`. Names are relative to it, with forward slashes."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._real = folder, Path(os.path.realpath(folder))
        self.jobs = _read(folder / RECORD)
        self._claims = {(_folded(name), sha) for files in self.jobs.values() for name, sha in files.items()}
        self._names = {name for name, _ in self._claims}

    def holds(self, name: str) -> bool:
        """Whether `name` stays within the folder, whatever links it passes through."""
        if "\0" in name or Path(name).anchor or ".." in Path(name).parts:
            return False
        return Path(os.path.realpath((self.folder / name).parent)).is_relative_to(self._real)

    def lists(self, name: str) -> bool:
        """Whether a file of this name was written, edited since or not."""
        return _folded(name) in self._names

    def owns(self, name: str) -> bool:
        """Whether the file is there, just as cochlearn wrote it."""
        file = self.folder / name
        if not (self.lists(name) and os.path.isfile(file) and self.holds(name)) or file.is_symlink():
            return False
        with blaming(file):
            return (_folded(name), digest(file)) in self._claims

    def save(self, job: str, files: Mapping[str, str], changes: Changes) -> None:
        """Make `files`, names with their digests, all that `job` has here. Call it once they are in place."""
        jobs = {job: dict(files)} if files else {}
        for other, theirs in self.jobs.items():
            left = {n: sha for n, sha in theirs.items() if n not in files and os.path.isfile(self.folder / n)}
            if left and other != job:
                jobs[other] = left
        if jobs and jobs != self.jobs:
            changes.write(self.folder / RECORD, json.dumps(jobs, indent=1, sort_keys=True).encode())
        elif self.jobs and not jobs:
            changes.remove(self.folder / RECORD, self.folder)


@contextmanager
def locked_record(folder: Path) -> Iterator[Record]:
    """The record of a folder that exists, while other commands that write there wait their turn."""
    lock, deadline = folder / f"{RECORD}-lock", time.time() + _LONGEST_TURN
    with blaming(folder):
        while True:
            with suppress(FileExistsError):
                lock.mkdir()  # atomic on network drives too, and it leaves no file behind
                break
            with suppress(FileNotFoundError):
                if time.time() > min(deadline, lock.lstat().st_mtime + _LONGEST_TURN):
                    break
            time.sleep(0.02)
    try:
        yield Record(folder)
    finally:
        with suppress(OSError):
            lock.rmdir()
