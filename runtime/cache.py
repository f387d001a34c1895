"""A store of extracted features, so that a rerun or a resumed run does only what is left."""

import hashlib
import os
import sqlite3
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

LIMIT_MB = 2000.0


def entry_key(path: str, status: os.stat_result, *rest: object) -> bytes:
    """The key of a result. A copy can keep a file's size and modification time, but not its change time."""
    file = path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return hashlib.blake2b(ascii((file, rest)).encode(), digest_size=20).digest()


def outwait(statuses: Iterable[os.stat_result]) -> None:
    """Wait until the file system's clock has passed the newest file, so that any later change shows."""
    newest = max((status.st_ctime_ns for status in statuses), default=0)
    tick = 0.02 if newest % 10**9 else 2.0
    time.sleep(min(max(newest / 1e9 + tick - time.time(), 0), tick))


class Cache:
    """Bytes by key, in one SQLite file. The entries used longest ago make room for new ones.

    The folder is `COCHLEARN_CACHE`, or the user's cache folder; the limit is `COCHLEARN_CACHE_MB`.
    A cache that cannot be used gives one warning, and the work goes on without it.
    """

    def __init__(self, enabled: bool) -> None:
        folder = os.environ.get("COCHLEARN_CACHE") or user_cache_path("cochlearn")
        self.path, self.enabled = Path(folder, "features.sqlite"), enabled
        try:
            self.limit = float(os.environ.get("COCHLEARN_CACHE_MB") or LIMIT_MB) * 1e6
        except ValueError:
            raise ValueError("COCHLEARN_CACHE_MB must be a number of megabytes") from None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = sqlite3.connect(self.path, timeout=60)  # never held open, since workers are forked
        try:
            database.executescript(
                """PRAGMA auto_vacuum = INCREMENTAL;
                CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, used REAL, value BLOB);
                CREATE INDEX IF NOT EXISTS by_use ON entries (used);"""
            )
            with database:
                yield database
        finally:
            database.close()

    def _give_up(self, error: Exception) -> None:
        self.enabled = False
        warnings.warn(
            f"{self.path}: going on without the cache ({error}); it is safe to delete", stacklevel=2
        )

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The entries that exist."""
        if not self.enabled:
            return {}
        try:
            with self._transaction() as database:
                rows = (
                    database.execute("SELECT key, value FROM entries WHERE key = ?", (key,)) for key in keys
                )
                found = dict(row for cursor in rows for row in cursor)
                now = time.time()  # marking an entry rewrites it, so that is done once an hour at most
                marks = ((now, key, now - 3600) for key in found)
                database.executemany("UPDATE entries SET used = ? WHERE key = ? AND used < ?", marks)
                return found
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)
            return {}

    def put(self, entries: dict[bytes, bytes]) -> None:
        """Store entries, all or none."""
        if not self.enabled or not entries:
            return
        try:
            with self._transaction() as database:
                rows = ((key, time.time(), value) for key, value in entries.items())
                database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
                used = """SELECT (page_count - freelist_count) * page_size
                    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
                oldest = "DELETE FROM entries WHERE key = (SELECT key FROM entries ORDER BY used LIMIT 1)"
                while database.execute(used).fetchone()[0] > self.limit and database.execute(oldest).rowcount:
                    pass
                database.executescript("PRAGMA incremental_vacuum")
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)
