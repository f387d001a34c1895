"""List the public data sets, and build one in the data folder."""

import os
from pathlib import Path
from typing import Annotated

import pandas as pd

from ...runtime import StrPath
from ...runtime.options import Run, takes_options
from ...runtime.output import staged_folder
from .declaration import SETS, read_pins
from .download import download


def data_folder() -> Path:
    """Where public data sets are built and looked for.

    Returns
    -------
    Path
        The folder that the variable ``COCHLEARN_DATA`` names, or else ``data`` in the working folder.

    Examples
    --------
    >>> from cochlearn.corpora.public import data_folder
    >>> (data_folder() / "speech" / "digits.csv").name
    'digits.csv'
    """
    return Path(os.environ.get("COCHLEARN_DATA") or "data")


def data_sets() -> pd.DataFrame:
    """The public data sets that `download_data` can build. Nothing is downloaded.

    Returns
    -------
    DataFrame
        By `name`: the `content`, `credit` and `licence`; the `repositories` that the files come from, and as
        `origin` whether those are the publisher's; the `files` and `megabytes` to download; the main `output`
        within the data folder; and a `command` to try, with ``{file}`` for it or ``{folder}`` for its folder.

    Examples
    --------
    >>> from cochlearn.corpora.public import data_sets
    >>> data_sets().loc["digits", ["licence", "output"]].tolist()
    ['CC BY-SA 4.0', 'speech/digits.csv']
    """
    rows = []
    for name in SETS:
        declared, pins = SETS[name], read_pins(name)
        repositories = dict.fromkeys("/".join(["github.com", *pin.folder.split("/")[:2]]) for pin in pins)
        rows.append(
            {
                "name": name,
                "content": declared.content,
                "credit": declared.credit,
                "licence": declared.licence,
                "repositories": ", ".join(repositories),
                "origin": declared.origin,
                "files": len(pins),
                "megabytes": sum(pin.size for pin in pins) / 1e6,
                "output": declared.outputs[0],
                "command": declared.command,
            }
        )
    return pd.DataFrame(rows).set_index("name")


@takes_options
def download_data(
    name: str,
    output: StrPath | None = None,
    *,
    mirror: str | None = None,
    run: Annotated[Run, "jobs", "progress"],
) -> Path:
    """Download a public data set, check each file's checksum, and build its tables.

    Finished downloads stay in the cache, so a second call gets only what is missing. The set appears whole or
    not at all, and never in place of a file of yours. A failure of the network raises `ConnectionError`, and
    a wrong checksum `ValueError`.

    Parameters
    ----------
    name : str
        One of those in `data_sets`.
    output : path, optional
        The data folder, which all the sets can share. By default, `data_folder`.
    mirror : str, optional
        The address of a server that has the same paths as raw.githubusercontent.com, to use in its place.
    run : Run, optional
        Its `jobs` align the sets that need it. They and `progress` may also be given as keywords.

    Returns
    -------
    Path
        The set's main file, usually its token table.

    Examples
    --------
    >>> from cochlearn.corpora.public import download_data
    >>> download_data("voicing", "data").as_posix()  # doctest: +SKIP
    'data/speech/voicing.csv'
    """
    declared, name = SETS[name], name.strip().lower()
    folder = data_folder() if output is None else Path(output)
    with staged_folder(folder, job=f"data {name}", names=declared.outputs) as stage:
        declared.build(download(read_pins(name), mirror, run.progress), stage, run)
    return folder / declared.outputs[0]
