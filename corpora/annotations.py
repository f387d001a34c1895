"""The annotation of a recording, wherever it is."""

from pathlib import Path

from ..runtime.wording import cause
from .folders import find_annotation
from .formats.labels import read_tiers_for
from .tiers import Tier


def annotation_of(audio: str, named: str = "") -> list[Tier]:
    """The tiers of a recording, from the file `named` or else from the one beside it."""
    path = Path(named) if named else find_annotation(audio)
    if path is None:
        return []
    try:
        return read_tiers_for(audio, path)
    except (ValueError, OSError) as error:
        raise ValueError(f"{path.name}: {cause(error, str(path))}") from None
