"""Messages and progress bars, all on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..corpora import Progress


def say(message: str) -> None:
    """Print one line. Control characters in users' file names and labels become spaces."""
    print("".join(c if c.isprintable() else " " for c in message), file=sys.stderr, flush=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show a bar for each stage on a terminal, and nothing in a log."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich import console, markup, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(markup.escape(stage))
            bars.update(tasks[stage], completed=done, total=total)

        yield update
