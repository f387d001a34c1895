"""The built-in feature sets. Each file declares, as `SET`, the set that it is named after."""

from ...runtime.catalogue import Catalogue

SETS = Catalogue.of_folder("feature set", __name__, __file__, "SET")
