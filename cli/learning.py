"""The options that `compare` and `train` share."""

from typing import Annotated, Any

import typer

CLASSIFIERS = "rvm, rvm-cv, svm, rvm-em, gaussian, centred, compensator or mixture"

Label = Annotated[str, typer.Option(metavar="COL", help="The column that holds the classes.")]
Cues = Annotated[
    list[str] | None,
    typer.Option(metavar="COL,COL", help="Numeric columns, which make the feature set `cues`."),
]
Log = Annotated[bool, typer.Option("--log", help="Use the logarithms of the cues.")]
Speaker = Annotated[
    str | None,
    typer.Option(
        metavar="COL", help="The speaker's column. Default: speaker, talker, subject or participant."
    ),
]
Context = Annotated[
    list[str] | None, typer.Option(metavar="COL,COL", help="The columns that a listener conditions on.")
]


def feature_settings(isolated: bool, calibration: float | None, segment_tier: str | None) -> Any:
    """The `FeatureSettings` that the options ask for, or None, which spares a table of cues their import."""
    if not isolated and calibration is None and segment_tier is None:
        return None
    from ..features import FeatureSettings

    return FeatureSettings(isolated=isolated, calibration=calibration, segment_tier=segment_tier)
