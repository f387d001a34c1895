"""The built-in ears. Each file declares, as `EAR`, the ear that it is named after."""

from typing import TYPE_CHECKING

from ...runtime.catalogue import Catalogue

if TYPE_CHECKING:
    from ..response import Ear

EARS: "Catalogue[Ear]" = Catalogue.of_folder("ear", __name__, __file__, "EAR")


def find_ear(ear: "str | Ear") -> "Ear":
    """A built-in ear by its name.

    Parameters
    ----------
    ear : str or Ear
        An `Ear` is returned as it is.

    Returns
    -------
    Ear

    Examples
    --------
    >>> find_ear("rectifier").has_bands
    False
    """
    return EARS[ear] if isinstance(ear, str) else ear
