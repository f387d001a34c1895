"""`extract`, `prominence` and `plot`: what the ear model makes of recordings."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import Cache, Calibration, Features, File, Isolated, Jobs, KeepGoing, Normalise, Scheduler, SegmentTier, Source
from .selection import selects_tokens
from .terminal import progress_bars, say, say_skipped

app = typer.Typer()


@app.command()
@selects_tokens
def extract(
    source: Source,
    output: File,
    selection: dict[str, Any],
    features: Features = None,
    isolated: Isolated = False,
    calibration: Calibration = None,
    segment_tier: SegmentTier = None,
    normalise: Normalise = None,
    keep_going: KeepGoing = False,
    jobs: Jobs = None,
    cache: Cache = True,
    scheduler: Scheduler = None,
) -> None:
    """Write a table of features, with a row for each token."""
    from ..corpora import load_corpus
    from ..features import FeatureSettings
    from ..pipeline import extract_features

    with progress_bars() as progress:
        found = extract_features(
            load_corpus(source, **selection),
            features or "auditory",
            FeatureSettings(isolated=isolated, calibration=calibration, segment_tier=segment_tier),
            normalise=normalise,
            output=output,
            jobs=jobs,
            cache=cache,
            scheduler=scheduler,
            keep_going=keep_going,
            progress=progress,
        )
    say(f"Wrote {found.features.shape[1]} features of {len(found.tokens):,} tokens to {output}")
    say_skipped(len(found.skipped), output)


@app.command()
@selects_tokens
def prominence(
    source: Source,
    output: File,
    selection: dict[str, Any],
    textgrids: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write TextGrids with events and word scores.")
    ] = None,
    cochlea: Annotated[bool, typer.Option(help="Use the cochlea, or else the rectified waveform.")] = True,
    calibration: Calibration = None,
    keep_going: KeepGoing = False,
    jobs: Jobs = None,
) -> None:
    """Write the events of whole recordings, with their prominence scores."""
    from ..corpora import load_corpus
    from ..pipeline import corpus_events

    with progress_bars() as progress:
        events = corpus_events(
            load_corpus(source, **selection),
            cochlea=cochlea,
            calibration=calibration,
            output=output,
            textgrids=textgrids,
            jobs=jobs,
            keep_going=keep_going,
            progress=progress,
        )
    say(
        f"Wrote {len(events.table):,} events to {output}"
        + (f", and TextGrids to {textgrids}" if textgrids else "")
    )
    say_skipped(len(events.skipped), output)


@app.command()
def plot(
    audio: Annotated[Path, typer.Argument(help="A recording.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png, .svg or .pdf file.")],
    start: Annotated[float | None, typer.Option(help="In seconds.")] = None,
    end: Annotated[float | None, typer.Option(help="In seconds.")] = None,
    channel: Annotated[int | None, typer.Option(min=1, help="The channel to read, from 1.")] = None,
    tier: Annotated[list[str] | None, typer.Option(help="A tier to show. May be repeated.")] = None,
    calibration: Calibration = None,
) -> None:
    """Draw a recording's waveform, cochleagram and rhythmograms, with its labels."""
    from ..pipeline import plot_recording

    with progress_bars():
        plot_recording(
            audio, start=start, end=end, channel=channel, tiers=tier, calibration=calibration, output=output
        )
    say(f"Wrote {output}")
