"""The arrays that `model` prepares for `sampler`.

A *group* is one class in one cell (talker by context); a cell's groups are adjacent. A *level* is one
effect of one term, such as one talker's. Labelled tokens with every cue are *settled*, and enter only
through their counts and sums. The others are *loose*: each sweep draws their labels and missing cues.
"""

from typing import NamedTuple

import numpy as np


class Design(NamedTuple):
    """How the levels add up to the groups' means."""

    levels: np.ndarray  # (terms, groups)
    loadings: np.ndarray  # (terms, classes, cues): what an effect is multiplied by; 1 but for the gain
    gain: int  # the number of the talkers' gain among the terms, or -1
    starts: np.ndarray  # (terms + 1,): each term's first level
    pairs: np.ndarray  # (pairs, 2): terms of which the second is nested in the first
    parents: np.ndarray  # (pairs, levels): the level of the first in which each of the second's lies


class Moments(NamedTuple):
    """Sufficient statistics."""

    counts: np.ndarray  # (groups,)
    sums: np.ndarray  # (groups, cues)
    products: np.ndarray  # (classes, cues, cues); only the lower triangle is used


class Loose(NamedTuple):
    """The loose tokens, the hidden ones last."""

    y: np.ndarray  # (tokens, cues), zero where missing
    group: np.ndarray  # (tokens,): the first group of the token's cell
    log_prior: np.ndarray  # (tokens, classes + 1); the last is the log joint density of being a stray
    pattern: np.ndarray  # (tokens,): the row of `masks` that says which cues the token has
    masks: np.ndarray  # (patterns, cues); the last has every cue


class Jumps(NamedTuple):
    """The levels that no settled token anchors, and which may therefore have several modes."""

    moves: np.ndarray  # (moves, 4): term, level, first and last place in `members`
    members: np.ndarray  # loose tokens


class Noise(NamedTuple):
    """Each class's covariance over each pattern of cues."""

    precision: np.ndarray  # (patterns, classes, cues, cues), zero for a missing cue
    log_det: np.ndarray  # (patterns, classes)


class State(NamedTuple):
    """One chain's parameters."""

    effects: np.ndarray  # (levels, cues)
    spreads: np.ndarray  # (terms, cues, cues): the covariance of each term's effects
    inverses: np.ndarray  # of `spreads`
    sigmas: np.ndarray  # (classes, cues, cues)
    common: np.ndarray  # (cues, cues): the scale of the prior of `sigmas`
    fit: np.ndarray  # (groups, cues): each group's mean


Data = tuple[Design, Moments, Loose, Jumps]
