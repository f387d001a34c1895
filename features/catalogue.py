"""How a feature set is declared, and finding sets by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..auditory.ears import find_ear
from ..runtime.catalogue import check_name
from ..runtime.options import listed
from .sets import SETS
from .settings import FeatureSettings

if TYPE_CHECKING:
    import pandas as pd

    from ..auditory.response import Ear
    from ..classifiers.sequences.layout import Layout
    from ..runtime.types import Floats
    from .passage import Passage

    Reader = Callable[[pd.DataFrame, FeatureSettings], tuple[Floats, dict[int, str], FeatureSettings]]


@dataclass(frozen=True)
class FeatureSet:
    """A feature set as the commands, the cache and model files know it.

    Attributes
    ----------
    name : str
    description : str
        A phrase for the methods paragraph.
    names : callable
        From the settings to the names of its columns.
    measure : callable
        From a `Passage` and its tokens' spans, (tokens, 2) in seconds, to values of shape (tokens, names).
        A token with a value that is not finite is skipped.
    version : int, optional
        It goes up whenever the values change. Without one, they are never cached.
    ear : Ear, optional
        The ear whose response it takes from the passage. A set that reads only the waveform has none.
    needs_bands : bool
        Whether it takes the response's channels, and not only their sum.
    read : callable, optional
        In place of `measure`, for a set that needs no audio: from the token table and the settings to the
        values, the faults by row, and the settings with any blank filled in.
    logged : bool
        Whether a listener hears its values on a log scale.
    libraries : tuple of str
        Packages whose version can change the values.
    fingerprint : callable, optional
        From the settings to what else the values depend on, such as a pretrained model's files. It is part
        of the cache's keys.
    caveat : str
        What a report must say of it.
    raw : bool
        Whether it reads only the token's own samples, over the recording's whole band.
    layout : Layout, optional
        Where its columns hold sequences of frames. The RVM and the SVM then warp them in time.

    Examples
    --------
    >>> find_set("sketch").on("mel").columns(FeatureSettings())[0]
    'sketch@mel.8ms_1'
    """

    name: str
    description: str
    names: Callable[[FeatureSettings], list[str]]
    measure: "Callable[[Passage, Floats], Floats] | None" = None
    version: int | None = None
    ear: "Ear | None" = None
    needs_bands: bool = False
    read: "Reader | None" = None
    logged: bool = False
    libraries: tuple[str, ...] = ()
    fingerprint: Callable[[FeatureSettings], str] | None = None
    caveat: str = ""
    raw: bool = False
    layout: "Layout | None" = None

    def __post_init__(self) -> None:
        check_name(self.name)

    def on(self, ear: "str | Ear") -> "FeatureSet":
        """This set on another ear, as `SET@EAR`."""
        ear = find_ear(ear)
        if self.ear is None:
            raise ValueError(f"{self.name} is not taken from an ear's response, so it cannot be @{ear.name}")
        if self.needs_bands and not ear.has_bands:
            raise ValueError(f"{self.name} needs frequency bands, and the ear {ear.name} has none")
        return replace(self, name=f"{self.name.partition('@')[0]}@{ear.name}", ear=ear)

    def columns(self, settings: FeatureSettings) -> list[str]:
        """Its columns, as `SET.NAME`."""
        return [f"{self.name}.{column}" for column in self.names(settings)]

    @property
    def versions(self) -> dict[str, int | None]:
        """What its values depend on, as the cache and model files record it."""
        return {"set": self.version} | ({self.ear.name: self.ear.version} if self.ear else {})


def find_set(name: "str | FeatureSet") -> FeatureSet:
    """A built-in feature set by its name.

    Parameters
    ----------
    name : str or FeatureSet
        `SET` or `SET@EAR`. A `FeatureSet` is returned as it is.

    Returns
    -------
    FeatureSet

    Examples
    --------
    >>> find_set("prominence").ear.name, find_set("prominence@rectifier").ear.name
    ('meddis', 'rectifier')
    """
    if isinstance(name, FeatureSet):
        return name
    own, at, ear = name.partition("@")
    return SETS[own].on(ear) if at else SETS[own]


def set_names(joined: str) -> tuple[str, ...]:
    """The single names in `a+b`, in lower case and each once."""
    return listed(joined.lower().replace(" ", "").split("+"))


def find_sets(sets: "str | FeatureSet | Iterable[str | FeatureSet]") -> list[FeatureSet]:
    """The sets in a list or in names such as `a+b`, each once."""
    items = [sets] if isinstance(sets, str | FeatureSet) else sets
    found = [
        find_set(one) for item in items for one in (set_names(item) if isinstance(item, str) else [item])
    ]
    if not found:
        raise ValueError(f"no feature set is named; choose from {', '.join(SETS)}")
    by_name = {each.name: each for each in found}
    if clash := next((each for each in found if each != by_name[each.name]), None):
        raise ValueError(f"two different feature sets are called {clash.name!r}")
    return list(by_name.values())
