"""The time-warping kernel: a weighted sum of squared distances, one or two for each part of a row."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np

from ...runtime.types import Floats, Singles
from ..catalogue import State
from .layout import Layout, Part
from .warping import warped_distances

_DIMENSIONS = 18  # a frame and its slopes are reduced to this many principal components
_REACH = 1 / 8  # slopes are taken over this share of the frames to each side
_WILDEST = 6.0  # standard deviations, past which a value counts as no farther
_RIGID = 0.06  # the most weight that a sequence is expected to have without warping
_OTHERS = 0.5  # the expected weight of columns that are in no part


@dataclass(frozen=True)
class Term:
    """One of the kernel's distances. With a `band` the frames are warped; with 0 they stay in step."""

    part: Part
    band: int
    centre: Floats  # of each track
    scale: Floats  # multiplies each track; 0 for one that never varied
    axes: Floats  # from a frame and its slopes to their principal components; empty if there is one frame
    weight: float

    def _tracks(self, rows: Floats) -> Singles:
        part = self.part
        values = rows[:, part.columns].reshape(len(rows), part.tracks, part.frames) - self.centre[:, None]
        values *= self.scale[:, None]
        scores = values.swapaxes(1, 2).astype(np.float32, order="C")
        np.clip(scores, -_WILDEST, _WILDEST, out=scores)
        if part.frames == 1:
            return scores
        frames, reach = np.arange(part.frames), max(round(_REACH * part.frames), 1)
        slopes = scores.take(frames + reach, axis=1, mode="clip")
        slopes -= scores.take(frames - reach, axis=1, mode="clip")
        return np.concatenate([scores, slopes], axis=2)

    def frames(self, rows: Floats) -> Singles:
        """The rows as this term compares them: (rows, frames, dimensions)."""
        tracks = self._tracks(rows)
        if not self.axes.size:
            return tracks
        return (tracks.reshape(-1, len(self.axes)) @ self.axes.astype(np.float32)).reshape(
            *tracks.shape[:2], -1
        )

    @classmethod
    def of(cls, part: Part, rows: Floats) -> Self:
        """The term without warping, scaled to some training rows."""
        values = rows[:, part.columns].reshape(len(rows), part.tracks, part.frames)
        centre, spread = values.mean(axis=(0, 2)), values.std(axis=(0, 2))
        varies = spread > 1e-6 * np.abs(centre)
        unit = np.sqrt(np.mean(spread**2)) if part.one_unit else spread
        scale = varies / np.where(varies, unit, 1) * np.array(part.emphasis or 1.0)
        term = cls(part, 0, centre, scale, np.empty((0, 0)), part.weight)
        if part.frames == 1:
            return term
        flat = term._tracks(rows).reshape(-1, 2 * part.tracks).astype(float)
        return replace(term, axes=np.linalg.eigh(flat.T @ flat)[1][:, : -_DIMENSIONS - 1 : -1].copy())


def squared_distances(A: Singles, B: Singles, band: int) -> Singles:
    """Between each pair of sequences (rows, frames, dimensions), warped if there is a band."""
    if band:
        distances = warped_distances(A, B, band)
        return np.square(distances, out=distances)
    A, B = A.reshape(len(A), -1), B.reshape(len(B), -1)
    squares = A @ B.T  # of an array with itself, NumPy works out only half
    squares *= -2
    squares += np.einsum("ij,ij->i", A, A)[:, None]
    squares += np.einsum("ij,ij->i", B, B)
    return np.maximum(squares, 0, out=squares)


def similarity(distances: np.ndarray, gamma: float = 1.0) -> np.ndarray:
    """The Laplacian kernel. On warped distances it is far nearer to positive definite than a Gaussian."""
    values = distances * -gamma
    return np.exp(np.maximum(values, -40, out=values), out=values)


def _parts(layout: Layout, width: int) -> Iterator[Part]:
    free = np.ones(width, bool)
    for part in layout.parts:
        if not 0 <= part.start < part.columns.stop <= width:
            raise ValueError(
                f"the layout's {part.name} ends at column {part.columns.stop}, but rows have {width}"
            )
        free[part.columns] = False
        if part.weight:
            yield part
    for is_free, run in groupby(range(width), free.__getitem__):
        if is_free:
            columns = list(run)
            yield Part("others", columns[0], len(columns), weight=_OTHERS * min(len(columns), 10) / 10)


def make_terms(layout: Layout, rows: Floats, band: float) -> list[Term]:
    """A term for each part that varies, with its expected weight. A sequence has a warped one as well."""
    terms = []
    for part in _parts(layout, rows.shape[1]):
        term, frames = Term.of(part, rows), round(band * part.frames) * (part.frames > 1)
        if term.scale.any():
            terms += (
                [replace(term, band=frames), replace(term, weight=min(part.weight, _RIGID))]
                if frames
                else [term]
            )
    return terms


@dataclass(frozen=True)
class WarpingKernel:
    """A kernel whose terms are scaled and weighted."""

    terms: list[Term]

    def embed(self, rows: Floats) -> list[Singles]:
        """The frames of each warped term, and last those of all the others side by side."""
        warped, rigid, made = [], [np.zeros((len(rows), 1, 1), np.float32)], {}
        for term in self.terms:
            if term.part.start not in made:
                made[term.part.start] = term.frames(rows)
            frames = made[term.part.start] * np.float32(np.sqrt(term.weight))
            if term.band:
                warped.append(frames)
            else:
                rigid.append(frames.reshape(len(rows), 1, -1))
        return [*warped, np.concatenate(rigid, axis=2)]

    def distances(self, A: list[Singles], B: list[Singles]) -> Singles:
        """Between each pair of embedded rows."""
        total = squared_distances(A[-1], B[-1], 0)
        for a, b, band in zip(A, B, (term.band for term in self.terms if term.band), strict=False):
            total += squared_distances(a, b, band)
        return np.sqrt(total, out=total)

    def among(self, rows: Floats) -> Singles:
        """The distances between some rows, each worked out once."""
        embedded = self.embed(rows)
        np.fill_diagonal(distances := self.distances(embedded, embedded), 0)
        return distances

    def to_state(self) -> State:
        state: dict = {"terms": [[asdict(t.part), t.band, t.weight] for t in self.terms]}
        for number, term in enumerate(self.terms):
            state |= {f"{name}{number}": getattr(term, name) for name in ("centre", "scale", "axes")}
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            [
                Term(Part(**part), band, state[f"centre{n}"], state[f"scale{n}"], state[f"axes{n}"], weight)
                for n, (part, band, weight) in enumerate(state["terms"])
            ]
        )
