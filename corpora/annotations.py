"""The annotation of a recording, wherever it is."""

import os
import warnings
from pathlib import Path

import pandas as pd

from ..runtime.suffixes import UNREAD_FORMATS
from ..runtime.wording import cause
from .folders import find_annotation
from .formats.labels import not_read, read_tiers_for
from .recordings import text_column
from .tiers import Tier, TierNames, with_roles

# Such files are often no annotations, so they are mentioned only where one is needed.
_PERHAPS = {"_annot.json": "EMU", ".json": "JSON", ".xml": "XML"}


def tier_names(tokens: pd.DataFrame) -> list[TierNames]:
    """The tiers of words and phones that each token names."""
    return list(map(TierNames, text_column(tokens, "word_tier"), text_column(tokens, "phone_tier")))


def unread_beside(audio: str) -> str:
    """What to say of a JSON or XML file that has the recording's name, or a blank if there is none."""
    for ending, kind in _PERHAPS.items():
        if os.path.isfile(path := os.path.splitext(audio)[0] + ending):
            return f"{os.path.basename(path)}: {not_read(kind)}"
    return ""


def annotation_of(
    audio: str, named: str = "", names: TierNames | None = None, *, needed: bool = False
) -> list[Tier]:
    """The tiers of a recording, from the file `named` or else from the one beside it.

    Unless they are `needed`, a missing annotation, or one in a format that is not read, gives none.
    """
    path = Path(named) if named else find_annotation(audio)
    if path is None:
        if needed:
            raise ValueError(unread_beside(audio) or "no annotation; add a TextGrid of the same name")
        return []
    if not needed and (kind := UNREAD_FORMATS.get(path.suffix.lower())):
        warnings.warn(f"{path}: {not_read(kind)}", stacklevel=1)
        return []
    try:
        return with_roles(read_tiers_for(audio, path), names)
    except (ValueError, OSError) as error:
        raise ValueError(f"{path.name}: {cause(error, str(path))}") from None
