"""Messages and progress bars, all on standard error."""

import gc
import io
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..runtime.progress import Progress


def write_unicode() -> None:
    """Let no character stop a command. Files and pipes get UTF-8, and not Windows' code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def say(message: str) -> None:
    """Print one line. Control characters in users' file names and labels become spaces."""
    print("".join(c if c.isprintable() else " " for c in message), file=sys.stderr, flush=True)


def say_skipped(count: int, output: Path) -> None:
    """Count the tokens that are listed beside an output file."""
    from ..runtime.skipped import skipped_path

    if count:
        say(f"Skipped {count:,}; the reasons are in {skipped_path(output)}")


def _announce_compiling() -> None:
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, event: object) -> None:
            if not self.given:
                self.given = True
                say("Compiling for this processor. That takes some seconds, and only the first time.")
                gc.set_threshold(3_000_000)  # the compiler makes millions of objects, and keeps most

        def on_end(self, event: object) -> None:
            pass

    event.register("numba:compile", Notice())


@contextmanager
def progress_bars(compiles: bool = True) -> Iterator[Progress]:
    """Show a bar for each stage on a terminal, and none in a log. Say if the work `compiles` kernels."""
    if compiles:
        _announce_compiling()
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich import console, markup, progress

    # No refreshing thread, since workers are forked from this process.
    terminal = console.Console(stderr=True)
    with progress.Progress(
        console=terminal, transient=True, auto_refresh=False, redirect_stdout=False
    ) as bars:
        tasks: dict[str, progress.TaskID] = {}
        drawn = 0.0

        def update(stage: str, done: int, total: int) -> None:
            nonlocal drawn
            if stage not in tasks:
                tasks[stage] = bars.add_task(markup.escape(stage))
            bars.update(tasks[stage], completed=done, total=total, visible=done < total)
            if done in (0, total) or time.monotonic() > drawn + 0.1:
                bars.refresh()
                drawn = time.monotonic()

        yield update
