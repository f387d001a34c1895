"""`train` and `predict`: save a model, and use it on new tokens."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .learning import CLASSIFIERS, Context, Cues, Label, Log, Speaker, feature_settings
from .options import Cache, Calibration, Features, File, Isolated, Jobs, KeepGoing, Normalise, Scheduler, Seed, SegmentTier, Source
from .selection import selects_tokens
from .terminal import progress_bars, say, say_skipped

app = typer.Typer()


@app.command()
@selects_tokens
def train(
    source: Source,
    label: Label,
    output: File,
    selection: dict[str, Any],
    features: Features = None,
    cues: Cues = None,
    log: Log = False,
    classifier: Annotated[str, typer.Option("--classifier", "-c", help=f"{CLASSIFIERS}.")] = "rvm",
    seed: Seed = 0,
    speaker: Speaker = None,
    context: Context = None,
    normalise: Normalise = None,
    isolated: Isolated = False,
    calibration: Calibration = None,
    segment_tier: SegmentTier = None,
    jobs: Jobs = None,
    cache: Cache = True,
    scheduler: Scheduler = None,
    keep_going: KeepGoing = False,
) -> None:
    """Fit one classifier to all the tokens, and save it with its feature settings."""
    from .. import pipeline

    with progress_bars() as progress:
        model = pipeline.train(
            source,
            label,
            features=features,
            classifier=classifier,
            cues=cues,
            log=log,
            seed=seed,
            speaker=speaker,
            context=context,
            normalise=normalise,
            settings=feature_settings(isolated, calibration, segment_tier),
            selection=selection,
            jobs=jobs,
            cache=cache,
            scheduler=scheduler,
            keep_going=keep_going,
            progress=progress,
        )
    model.save(output)
    say_skipped(len(model.skipped), output)
    say(f"Wrote {output}: {model}")


@app.command()
@selects_tokens
def predict(
    model: Annotated[Path, typer.Argument(help="A file that `train` wrote.")],
    source: Source,
    output: File,
    selection: dict[str, Any],
    speaker: Speaker = None,
    calibration: Calibration = None,
    segment_tier: SegmentTier = None,
    jobs: Jobs = None,
    cache: Cache = True,
    scheduler: Scheduler = None,
    keep_going: KeepGoing = False,
) -> None:
    """Classify new tokens with a saved model."""
    from .. import pipeline
    from ..runtime.tables import check_table_name

    check_table_name(output)
    with progress_bars() as progress:
        prediction = pipeline.predict(
            model,
            source,
            speaker=speaker,
            calibration=calibration,
            segment_tier=segment_tier,
            selection=selection,
            jobs=jobs,
            cache=cache,
            scheduler=scheduler,
            keep_going=keep_going,
            progress=progress,
        )
    prediction.write(output)
    say_skipped(len(prediction.skipped), output)
    say(f"Wrote {len(prediction.table):,} predictions to {output}")
