"""`train` and `predict`: save a model, and use it on new tokens."""

from pathlib import Path
from typing import Annotated

import typer

from .. import pipeline
from ..classifiers.catalogue import CLASSIFIERS
from ..corpora.selection import Selection
from ..evaluation.design import DesignOptions
from ..features.settings import FeatureSettings
from ..pipeline.options import FeatureOptions
from ..runtime.options import Run
from .command import File, Label, Source, command
from .terminal import say, say_skipped

app = typer.Typer()


@command(app)
def train(
    source: Source,
    label: Label,
    output: File,
    *,
    classifier: Annotated[str, typer.Option("--classifier", "-c", help=f"{', '.join(CLASSIFIERS)}.")] = "rvm",
    options: FeatureOptions,
    design: Annotated[DesignOptions, "seed"],
    settings: FeatureSettings | None,
    selection: Selection,
    run: Run,
) -> None:
    """Fit one classifier to all the tokens, and save it with its feature settings."""
    groups = {"options": options, "design": design, "settings": settings, "selection": selection, "run": run}
    model = pipeline.train(source, label, classifier=classifier, **groups)
    model.save(output)
    for note in model.notes:
        say(f"note: {note}")
    say_skipped(len(model.skipped), output)
    say(f"Wrote {output}: {model}")


@command(app)
def predict(
    model: Annotated[Path, typer.Argument(help="A file that `train` wrote.")],
    source: Source,
    output: File,
    options: Annotated[FeatureOptions, "speaker"],
    settings: Annotated[FeatureSettings, "calibration", "segment_tier"],
    selection: Selection,
    run: Run,
) -> None:
    """Classify new tokens with a saved model."""
    from ..runtime.tables import check_table_name

    check_table_name(output)
    prediction = pipeline.predict(
        model, source, options=options, settings=settings, selection=selection, run=run
    )
    prediction.write(output)
    for note in prediction.notes:
        say(f"note: {note}")
    say_skipped(len(prediction.skipped), output)
    say(f"Wrote {len(prediction.table):,} predictions to {output}")
