"""The studies' own options. Nothing heavy is imported."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from ...runtime import StrPath
from ...runtime.options import Run, listed, option

Workers = Annotated[Run, "jobs", "scheduler", "progress"]
"""The part of a `Run` that applies to a study that extracts no features."""


@dataclass(frozen=True)
class Setup:
    """What every study takes."""

    data: StrPath | None = option(None, "Run the study on your own data.", Path)
    seed: int = option(0, "The seed of every random choice.", int)
    pdf: bool = option(True, "Write the figures as PDF, beside PNG and SVG.", bool)

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise ValueError(f"seed must be 0 or more, not {self.seed}")


@dataclass(frozen=True)
class Columns:
    """The columns of a user's table. Where one is not named, the study looks for its usual names."""

    label: str | None = option(None, "The column that holds the two classes.", str, metavar="COL")
    speaker: str | None = option(None, "The speaker's column.", str, metavar="COL")
    cues: str | None = option(None, "The one column of durations or centres of gravity.", str, metavar="COL")
    context: tuple[str, ...] = option(
        (), "The phonetic context, or the talker's group.", list[str], metavar="COL,COL", convert=listed
    )
