"""Where two classes' pictures differ: a cluster permutation test at the level where the label varies.

Where the label belongs to speakers or words, it is shuffled among them. Where it varies within them, the two
classes are swapped within whole speakers, and within whole words. A region must stand out at every level.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from ..runtime.progress import Progress, silent
from ..runtime.types import Codes, Floats, Singles
from .effects import FEWEST_TOKENS, class_pairs
from .mixed import Factor, MixedModel

PERMUTATIONS = 999
FORMING = 0.01
"""The two-sided p under which a cell can join a cluster."""
FEWEST_TO_SWAP = 8
"""Fewer groups can be swapped in too few ways for any result, so they are taken as they are."""

_FORMING_Z = -special.ndtri(FORMING / 2)
_PROBES = 6  # cells from which the variance of speakers and words is estimated
_WITHIN_PICTURE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))


class Contrast(NamedTuple):
    """Two classes' pictures, compared. Each array has the shape of a picture."""

    first: int
    second: int
    difference: Floats
    """The second class minus the first."""
    p: Floats
    """Of the cluster that each cell lies in, corrected for all clusters and pairs; 1 outside any."""
    levels: list[str]
    """The groupings at which it was tested."""


class Region(NamedTuple):
    """Touching cells that differ in one direction."""

    cells: NDArray[np.bool_]
    core: NDArray[np.bool_]
    """The cells with at least half of the region's greatest difference."""
    p: float


def _at_level(whole: MixedModel, level: Factor) -> tuple[MixedModel, float]:
    """The model without other factors' terms that would absorb a difference, and what a test then overlooks.

    That is the difference's variance over the part of it that shows between the groups of `level`.
    """
    kept = [t for t in whole.terms if t.factor is level or not (t.is_slope or t.factor.owns_label)]
    model = MixedModel(whole.second, kept)
    weights = model.weights
    total = weights @ weights + sum(whole.variances(weights, factor).sum() for factor in whole.factors)
    shown = (term.ratio * (level.indicator(weights).T @ term.columns).power(2).sum() for term in whole.terms)
    return model, max(total / (weights @ weights + sum(shown)), 1)


def _scores(whole: MixedModel, values: Floats, level: Factor, rng: np.random.Generator) -> Singles:
    """Each cell's z, for the true labels and then for each permutation: (1 + permutations, cells)."""
    model, overlooked = _at_level(whole, level)
    residuals = model.residuals(values)
    if level.owns_label:
        ratio = next(term.ratio for term in model.terms if term.factor is level)
        sizes, member = np.bincount(level.codes), level.indicator()
        parts = member.T @ residuals / np.sqrt(sizes / (1 + sizes * ratio))[:, None]
        parts -= parts.mean(axis=0)
        labels = member.T @ model.contrast / sizes
        draws = np.tile((labels - labels.mean()) / labels.std(), (1 + PERMUTATIONS, 1))
        draws[1:] = rng.permuted(draws[1:], axis=1)
    else:
        parts = level.indicator(model.contrast).T @ residuals
        draws = rng.choice([-1.0, 1.0], (1 + PERMUTATIONS, level.size))
        draws[0] = 1
    size = np.linalg.norm(parts, axis=0)
    scores = draws.astype(np.float32) @ (parts / np.where(size > 1e-9, size, np.inf)).astype(np.float32)
    explained = np.minimum(scores[0] ** 2 / level.size, 1)
    scores[0] /= np.sqrt(explained + overlooked * (1 - explained))  # which divides its t by √overlooked
    return scores


def _masses(scores: Singles, groups: int) -> tuple[Floats, Floats]:
    """The signed mass of each cell's cluster in the first picture, and the greatest mass in each other.

    A cell weighs the cube of its excess over the threshold. Speech varies in large patches, so with a plain
    sum a wide and faint cluster of chance would outweigh a small and sharp one that is real.
    """
    # A score is scaled by a sum of squares that includes it, and so cannot exceed √groups.
    threshold = np.sqrt(-groups * np.expm1(-(_FORMING_Z**2) / (groups - 1.5)))
    observed, greatest = np.zeros(scores.shape[1:]), np.zeros(len(scores))
    for sign in (1, -1):
        inside = sign * scores > threshold
        clusters = np.zeros(scores.shape, np.int32)
        ndimage.label(inside, _WITHIN_PICTURE, output=clusters)
        places = np.flatnonzero(inside)
        members, explained = clusters.ravel()[places], scores.ravel()[places].astype(float) ** 2 / groups
        normal = np.sqrt(-(groups - 1.5) * np.log1p(-np.minimum(explained, 0.9999)))  # Wallace's z for a t
        mass = np.bincount(members, (normal - _FORMING_Z) ** 3, minlength=1)
        observed += sign * mass[clusters[0]]
        np.maximum.at(greatest, places // observed.size, mass[members])
    return observed, greatest[1:]


def _levels(model: MixedModel, tokens: int) -> list[Factor]:
    levels = [each for each in model.factors if each.owns_label or each.size >= FEWEST_TO_SWAP]
    return levels or [Factor("token", np.arange(tokens), False, 0)]


def compare_pictures(
    pictures: Singles, y: Codes, groups: Mapping[str, Codes], seed: int = 0, progress: Progress = silent
) -> list[Contrast]:
    """Test `pictures`, (tokens, rows, columns), for each pair of classes. A constant row parts clusters."""
    rng, shape, counts = np.random.default_rng(seed), pictures.shape[1:], np.bincount(y)
    pairs = [pair for pair in class_pairs(y) if counts[list(pair)].min() >= FEWEST_TOKENS]
    found, by_chance = [], {}
    for done, (first, second) in enumerate(pairs):
        progress("Testing regions", done, len(pairs))
        used = np.isin(y, (first, second))
        values = pictures[used].reshape(used.sum(), -1).astype(float)
        values -= values.mean(axis=0)
        probes = np.linspace(0, values.shape[1], min(_PROBES, len(values) // 3) + 2).astype(int)[1:-1]
        model = MixedModel.fit(
            values[:, probes], y[used] == second, {n: codes[used] for n, codes in groups.items()}
        )
        masses = {}
        for level in _levels(model, len(values)):
            scores = _scores(model, values, level, rng).reshape(-1, *shape)
            masses[level.name], greatest = _masses(scores, level.size)
            by_chance[level.name] = np.maximum(by_chance.get(level.name, 0), greatest)
        found.append(((model.weights @ values).reshape(shape), masses))
    progress("Testing regions", len(pairs), len(pairs))
    contrasts = []
    for (first, second), (difference, masses) in zip(pairs, found, strict=True):
        # A permutation that restores the labels must count as a tie, whatever the rounding.
        beaten = [
            np.searchsorted(np.sort(by_chance[name]), mass * np.sign(difference) * (1 - 1e-3))
            for name, mass in masses.items()
        ]
        p = (1 + PERMUTATIONS - np.min(beaten, axis=0)) / (1 + PERMUTATIONS)
        contrasts.append(Contrast(first, second, difference, p, list(masses)))
    return contrasts


def find_regions(difference: Floats, p: Floats, alpha: float) -> Sequence[Region]:
    """The regions whose `p` is `alpha` or less, the greatest summed difference first."""
    regions = []
    for sign in (1, -1):
        clusters = np.zeros(p.shape, np.int32)
        ndimage.label((p <= alpha) & (sign * difference > 0), output=clusters)
        for number in range(1, clusters.max() + 1):
            cells = clusters == number
            core = cells & (sign * difference >= (sign * difference)[cells].max() / 2)
            regions.append(Region(cells, core, float(p[cells].max())))
    return sorted(regions, key=lambda region: -abs(difference[region.cells].sum()))
