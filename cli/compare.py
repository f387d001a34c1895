"""`compare`: cross-validate classifiers on feature sets."""

from typing import Annotated, Any

import typer

from .learning import CLASSIFIERS, Context, Cues, Label, Log, Speaker, feature_settings
from .options import Cache, Calibration, Features, Folder, Isolated, Jobs, KeepGoing, Normalise, Scheduler, Seed, SegmentTier, Source
from .selection import selects_tokens
from .terminal import progress_bars, say

app = typer.Typer()


@app.command()
@selects_tokens
def compare(
    source: Source,
    label: Label,
    output: Folder,
    selection: dict[str, Any],
    features: Features = None,
    cues: Cues = None,
    log: Log = False,
    classifier: Annotated[
        list[str] | None,
        typer.Option("--classifier", "-c", help=f"{CLASSIFIERS}. May be repeated. Default: rvm and svm."),
    ] = None,
    per: Annotated[
        str | None, typer.Option(metavar="COL", help="Build separate models for each value of this column.")
    ] = None,
    hold_out: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL,COL",
            help="No value of these columns is in both training and test. Default: the speaker, and `word` "
            "where it determines the label. `none` gives plain stratified folds.",
        ),
    ] = None,
    folds: Annotated[int, typer.Option(help="The number of folds; fewer where there are fewer groups.")] = 5,
    repeats: Annotated[int, typer.Option(help="Run the cross-validation this often, with other folds.")] = 1,
    seed: Seed = 0,
    speaker: Speaker = None,
    context: Context = None,
    normalise: Normalise = None,
    isolated: Isolated = False,
    calibration: Calibration = None,
    segment_tier: SegmentTier = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Write the figures as PDF too.")] = False,
    jobs: Jobs = None,
    cache: Cache = True,
    scheduler: Scheduler = None,
    keep_going: KeepGoing = False,
) -> None:
    """Cross-validate classifiers on feature sets, and write tables, tests, figures and report.html."""
    from .. import pipeline

    if output.is_file():
        raise ValueError(f"{output}: this is a file; give a folder name")
    with progress_bars() as progress:
        comparison = pipeline.compare(
            source,
            label,
            features=features,
            classifiers=classifier,
            cues=cues,
            log=log,
            per=per,
            hold_out=hold_out,
            folds=folds,
            repeats=repeats,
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
        progress("Writing the report", 0, 1)
        comparison.write(output, pdf=pdf)
    for line in [
        *str(comparison).splitlines(),
        comparison.finding,
        *(f"note: {n}" for n in comparison.notes),
    ]:
        say(line)
    if len(comparison.skipped):
        say(f"Skipped {len(comparison.skipped):,}; the reasons are in {output / 'skipped.csv'}")
    say(f"Wrote {output / 'report.html'}")
