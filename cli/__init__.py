"""The `cochlearn` command: parse arguments, call one library function, print.

The packages import their modules on first use, so that `--help` loads nothing heavy.
"""

import atexit
import gc
import sys
import warnings

import typer

from . import compare, corpus, data, explain, extract, models, segment, stimuli, studies
from .terminal import say

app = typer.Typer(
    help="From recorded speech to a classification result, through a model of the ear.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (extract, compare, explain, models, corpus, data, segment, stimuli, studies):
    app.add_typer(module.app)


def main() -> None:
    """Run a command, and turn bad input into one line on standard error."""
    # Imports make many objects and little garbage. Collecting seldom, and not at exit, saves a quarter
    # of a short command's time.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    try:
        app()
    except (ValueError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        say(f"error: {error.filename}: {error.strerror}" if named else f"error: {error}")  # pyright: ignore[reportAttributeAccessIssue]
        sys.exit(1)
