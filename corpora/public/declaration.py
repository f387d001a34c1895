"""What a public data set declares, and the files that it is pinned to.

Beside each set's module lies NAME.pins. A line ``OWNER/REPOSITORY/COMMIT/FOLDER/`` names a folder on GitHub,
and each line after it gives the SHA-256, the size in bytes and the name of a file in that folder.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...runtime.catalogue import Catalogue
from ...runtime.options import Run

Files = Mapping[str, Path]
"""Where each downloaded file is, by its name in the pins."""

PINS = Path(__file__).with_name("sets")


@dataclass(frozen=True)
class DataSet:
    """A public data set, and how its tables are built."""

    content: str
    credit: str
    licence: str
    origin: str  # whether the pinned repositories are the publisher's or mirrors
    outputs: tuple[str, ...]  # the main files, within the data folder; `command` takes the first
    command: str  # one to try next, with {file} for the first output or {folder} for its folder
    build: Callable[[Files, Path, Run], None]  # writes into an empty stand-in for the data folder


class Pin(NamedTuple):
    """One file at one commit."""

    folder: str
    name: str
    size: int
    sha256: str


def read_pins(name: str) -> list[Pin]:
    """The files of the set called `name`."""
    pins, folder = [], ""
    for line in (PINS / f"{name}.pins").read_text("utf-8").splitlines():
        if line.endswith("/"):
            folder = line
        else:
            sha256, size, file = line.split()
            pins.append(Pin(folder, file, int(size), sha256))
    return pins


SETS = Catalogue[DataSet].of_folder("data set", f"{__package__}.sets", str(PINS / "__init__.py"), "SET")
