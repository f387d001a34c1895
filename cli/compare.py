"""`compare`: cross-validate classifiers on feature sets."""

from typing import Annotated

import typer

from .. import pipeline
from ..classifiers.catalogue import CLASSIFIERS
from ..corpora.selection import Selection
from ..evaluation.design import DesignOptions
from ..features.settings import FeatureSettings
from ..pipeline.comparison.options import ListeningOptions
from ..pipeline.options import FeatureOptions
from ..reports.files import check_report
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
Baseline = Annotated[
    str | None, typer.Option(metavar="SET", help="Test what each other feature set adds to this one.")
]
EmbedAudio = Annotated[
    bool, typer.Option("--embed-audio", help="Put the prototypes' clips inside report.html, not beside it.")
]


@command(app)
def compare(
    source: Source,
    label: Label,
    output: Folder,
    *,
    classifiers: Classifiers = None,
    baseline: Baseline = None,
    pdf: Pdf = False,
    embed_audio: EmbedAudio = False,
    options: FeatureOptions,
    design: DesignOptions,
    listening: ListeningOptions,
    settings: FeatureSettings | None,
    selection: Selection,
    run: Run,
) -> None:
    """Cross-validate classifiers on feature sets, and write tables, tests, figures and report.html."""
    data = ["scores", "speakers", "predictions", "tests", "prototypes", *(["cues"] if options.cues else [])]
    figures = ["scores", "bars", "roc", "calibration", "confusion"]
    more = [
        name
        for name, asked in {"conditions": listening.test_in, "agreement": listening.responses}.items()
        if asked
    ]
    check_report(
        output, tables=["summary", *more], data=data, figures=figures + more, pdf=pdf, inputs=[source]
    )
    groups = {"options": options, "design": design, "settings": settings, "selection": selection, "run": run}
    comparison = pipeline.compare(
        source, label, classifiers=classifiers, baseline=baseline, listening=listening, **groups
    )
    table = str(comparison)  # this runs the tests, which show their own progress
    run.progress("Writing the report", 0, 1)
    comparison.write(output, pdf=pdf, embed_audio=embed_audio)
    run.progress("Writing the report", 1, 1)
    for line in [
        *table.splitlines(),
        comparison.finding,
        *(f"note: {n}" for n in comparison.notes),
    ]:
        say(line)
    if len(comparison.skipped):
        say(f"Skipped {len(comparison.skipped):,}; the reasons are in {output / 'skipped.csv'}")
    say(f"Wrote {output / 'report.html'}")
