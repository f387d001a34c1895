"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Source = Annotated[Path, typer.Argument(help="A folder, a token table or one audio file.")]
Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
File = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of every random choice.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. Default: all.")]
Cache = Annotated[bool, typer.Option(help="Reuse features that were extracted before.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler to run on.")]
Features = Annotated[
    list[str] | None,
    typer.Option(
        "--features",
        "-f",
        help="A feature set: auditory (default), cochlear, sketch, prominence, prominence_ncm, energy, "
        "durations, spectral, pitch or mfcc. a+b joins two. May be repeated.",
    ),
]
Isolated = Annotated[bool, typer.Option("--isolated", help="Cut each token out of its recording first.")]
Calibration = Annotated[
    float | None,
    typer.Option(help="For calibrated recordings: the level in dB SPL of a signal with RMS 1."),
]
KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Skip and list missing files and non-finite samples too.")
]
SegmentTier = Annotated[
    str | None, typer.Option(help="The tier whose intervals `durations` measures. Default: the phones.")
]
Normalise = Annotated[
    str | None, typer.Option(metavar="COL", help="Turn features into z-scores within each speaker in COL.")
]
