"""`extract`, `prominence` and `plot`: what the ear model makes of recordings."""

from typing import Any

import typer

from .options import (
    Cache,
    Calibration,
    Features,
    File,
    Isolated,
    Jobs,
    KeepGoing,
    Normalise,
    Scheduler,
    SegmentTier,
    Source,
)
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
