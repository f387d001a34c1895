"""The feature sets by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..runtime.types import Floats
from . import beats, melody, moments, recommended, shape
from .passage import Passage
from .settings import FeatureSettings


@dataclass(frozen=True)
class AudioSet:
    """A set that is measured from the audio."""

    names: Callable[[FeatureSettings], list[str]]
    measure: Callable[[Passage, Floats], Floats]  # spans (tokens, 2) to values (tokens, names)
    needs_bands: bool = False


AUDIO_SETS = {
    "auditory": AudioSet(recommended.auditory_names, recommended.auditory, needs_bands=True),
    "cochlear": AudioSet(shape.cochlear_names, shape.cochlear, needs_bands=True),
    "energy": AudioSet(beats.energy_names, beats.energy),
    "prominence": AudioSet(beats.prominence_names, beats.prominence),
    "prominence_ncm": AudioSet(beats.prominence_names, beats.prominence_ncm),
    "sketch": AudioSet(beats.sketch_names, beats.sketch),
    "spectral": AudioSet(moments.spectral_names, moments.spectral),
    "pitch": AudioSet(melody.pitch_names, melody.pitch),
    "mfcc": AudioSet(shape.mfcc_names, shape.mfcc),
}
SET_NAMES = (*AUDIO_SETS, "durations")


def parse_sets(sets: str | Iterable[str]) -> list[str]:
    """The single sets in names such as `a+b`, each once."""
    joined = sets if isinstance(sets, str) else "+".join(sets)
    names = list(dict.fromkeys(name.strip().lower() for name in joined.replace(",", "+").split("+")))
    for name in names:
        if name not in SET_NAMES:
            raise ValueError(f"there is no feature set {name!r}; choose from {', '.join(SET_NAMES)}")
    return names


def column_names(name: str, settings: FeatureSettings) -> list[str]:
    """A set's columns, as `SET.NAME`."""
    own = (
        range(1, (settings.n_segments or 0) + 1) if name == "durations" else AUDIO_SETS[name].names(settings)
    )
    return [f"{name}.{column}" for column in own]
