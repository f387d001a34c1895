"""The dealing of rows into folds, for the machines' own tuning and for the splitters."""

import numpy as np

from ..runtime.types import Codes


def deal_folds(classes: Codes, folds: int, order: Codes) -> Codes:
    """A fold number for each row: every class, however rare, is dealt out in turn, in this `order`."""
    dealt = np.empty(len(classes), dtype=np.intp)
    dealt[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % folds
    return dealt
