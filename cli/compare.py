"""`compare`: cross-validate classifiers on feature sets."""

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
from .terminal import say

app = typer.Typer()

Classifiers = Annotated[
    list[str] | None,
    typer.Option(
        "--classifier", "-c", help=f"{', '.join(CLASSIFIERS)}. May be repeated. Default: rvm and svm."
    ),
]
Pdf = Annotated[bool, typer.Option("--pdf", help="Write the figures as PDF too.")]


@command(app)
def compare(
    source: Source,
    label: Label,
    output: Folder,
    *,
    classifiers: Classifiers = None,
    pdf: Pdf = False,
    options: FeatureOptions,
    design: DesignOptions,
    settings: FeatureSettings | None,
    selection: Selection,
    run: Run,
) -> None:
    """Cross-validate classifiers on feature sets, and write tables, tests, figures and report.html."""
    if output.is_file():
        raise ValueError(f"{output}: this is a file; give a folder name")
    groups = {"options": options, "design": design, "settings": settings, "selection": selection, "run": run}
    comparison = pipeline.compare(source, label, classifiers=classifiers, **groups)
    run.progress("Writing the report", 0, 1)
    comparison.write(output, pdf=pdf)
    run.progress("Writing the report", 1, 1)
    for line in [
        *str(comparison).splitlines(),
        comparison.finding,
        *(f"note: {n}" for n in comparison.notes),
    ]:
        say(line)
    if len(comparison.skipped):
        say(f"Skipped {len(comparison.skipped):,}; the reasons are in {output / 'skipped.csv'}")
    say(f"Wrote {output / 'report.html'}")
