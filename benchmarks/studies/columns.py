"""The options that tell a study which columns of a user's table to use. Nothing heavy is imported."""

from dataclasses import dataclass

from ...runtime.options import listed, option


@dataclass(frozen=True)
class Columns:
    """Where one is not named, the study looks for its usual names."""

    label: str | None = option(None, "The column that holds the two classes.", str, metavar="COL")
    speaker: str | None = option(None, "The speaker's column.", str, metavar="COL")
    cues: str | None = option(
        None,
        "The one numeric column: the duration (syntax) or centre of gravity (social).",
        str,
        metavar="COL",
    )
    context: tuple[str, ...] = option(
        (),
        "The columns of the phonetic context (syntax) or the talker's group (social).",
        list[str],
        metavar="COL,COL",
        convert=listed,
    )
