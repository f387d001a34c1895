"""`explain`: which cue carries a distinction, where and when."""

from typing import Annotated

import typer

from .. import pipeline
from ..classifiers.catalogue import CLASSIFIERS
from ..corpora.selection import Selection
from ..evaluation.design import DesignOptions
from ..features.settings import FeatureSettings
from ..pipeline.options import FeatureOptions
from ..runtime.options import Run
from .command import Folder, Label, Source, command
from .compare import Baseline
from .terminal import say

app = typer.Typer()

Classifiers = Annotated[
    list[str] | None,
    typer.Option(
        "--classifier",
        "-c",
        help=f"{', '.join(CLASSIFIERS)}. Of several, the best is explained. Default: rvm.",
    ),
]
Pdf = Annotated[bool, typer.Option(help="Write the figures as PDF, as well as PNG and SVG.")]


@command(app)
def explain(
    source: Source,
    label: Label,
    output: Folder,
    *,
    classifiers: Classifiers = None,
    baseline: Baseline = None,
    pdf: Pdf = True,
    options: FeatureOptions,
    design: DesignOptions,
    settings: FeatureSettings | None,
    selection: Selection,
    run: Run,
) -> None:
    """Say which cues tell the classes apart and by how much, where and when, and what a model uses."""
    groups = {"options": options, "design": design, "settings": settings, "selection": selection, "run": run}
    found = pipeline.explain(
        source, label, classifiers=classifiers, baseline=baseline, output=output, pdf=pdf, **groups
    )
    for line in [found.finding, *(f"note: {note}" for note in found.notes)]:
        say(line)
    if len(found.skipped):
        say(f"Skipped {len(found.skipped):,}; the reasons are in {output / 'skipped.csv'}")
    say(f"Wrote {output / 'report.html'}")
