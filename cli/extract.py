"""`extract`, `prominence` and `plot`: what the ear model makes of recordings."""

from pathlib import Path
from typing import Annotated

import typer

from .. import pipeline
from ..auditory.ears import EARS
from ..corpora.selection import Selection
from ..features.settings import FeatureSettings
from ..pipeline.options import FeatureOptions
from ..runtime.options import Run
from .command import File, Source, command
from .terminal import say, say_skipped

app = typer.Typer()

EarName = Annotated[str, typer.Option(help=f"The ear that stands for the cochlea: {', '.join(EARS)}.")]


@command(app)
def extract(
    source: Source,
    output: File,
    options: Annotated[FeatureOptions, "features", "normalise"],
    settings: FeatureSettings,
    selection: Selection,
    run: Run,
) -> None:
    """Write a table of features, with a row for each token."""
    sets, by = options.features or "auditory", options.normalise
    found = pipeline.extract_features(
        source, sets, settings, normalise=by, output=output, selection=selection, run=run
    )
    for note in found.notes:
        say(note)
    say(f"Wrote {found.features.shape[1]} features of {len(found.tokens):,} tokens to {output}")
    say_skipped(len(found.skipped), output)


@command(app)
def prominence(
    source: Source,
    output: File,
    *,
    textgrids: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write TextGrids with events and word scores.")
    ] = None,
    cochlea: Annotated[bool, typer.Option(help="Use the cochlea, or else the rectified waveform.")] = True,
    ear: EarName = "meddis",
    settings: Annotated[FeatureSettings, "calibration", "fibre"],
    selection: Selection,
    run: Annotated[Run, "jobs", "keep_going"],
) -> None:
    """Write the events of whole recordings, with their prominence scores."""
    groups = {"settings": settings, "selection": selection, "run": run}
    events = pipeline.corpus_events(
        source, cochlea=cochlea, ear=ear, output=output, textgrids=textgrids, **groups
    )
    grids = f", and TextGrids to {textgrids}" if textgrids else ""
    say(f"Wrote {len(events.table):,} events to {output}{grids}")
    say_skipped(len(events.skipped), output)


@command(app)
def plot(
    audio: Annotated[Path, typer.Argument(help="A recording.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png, .svg or .pdf file.")],
    *,
    start: Annotated[float | None, typer.Option(help="In seconds.")] = None,
    end: Annotated[float | None, typer.Option(help="In seconds.")] = None,
    tier: Annotated[list[str] | None, typer.Option(help="A tier to show. May be repeated.")] = None,
    formants: Annotated[bool, typer.Option("--formants", help="Draw F1 to F3 on the cochleagram.")] = False,
    ear: EarName = "meddis",
    settings: Annotated[FeatureSettings, "calibration", "fibre"],
    selection: Annotated[Selection, "channel", "annotations", "word_tier", "phone_tier"],
    run: Annotated[Run, "progress"],
) -> None:
    """Draw a recording's waveform, cochleagram and rhythmograms, with its labels."""
    pipeline.plot_recording(
        audio,
        start=start,
        end=end,
        tiers=tier,
        formants=formants,
        ear=ear,
        output=output,
        settings=settings,
        selection=selection,
    )
    say(f"Wrote {output}")
