"""Each class's mean cochleagram and rhythmogram, and the regions where two classes differ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...evaluation.clusters import Contrast, compare_pictures, find_regions
from ...evaluation.groups import determines
from ...evaluation.statistics import ALPHA
from ...features.frames import part_means
from ...runtime.progress import Progress
from ...runtime.types import Codes, Floats, Singles
from ..cues import SHARE
from .hearing import CENTRES, FRAMES, WIDTHS, Heard, decibels
from .phones import Cues, Segments

COLUMNS = 40

_RANGE = 70.0  # dB under the loud cells, where digital silence is taken to lie
_UNCHANGED = 1.0  # dB
_BETTER = 1.25  # times as many cells must be unchanged, for another level to be preferred


def _edges(centres: Floats) -> Floats:
    """The bounds of cells with these centres, halfway between them on a log scale."""
    logs = np.log(centres)
    return np.exp(np.convolve(np.pad(logs, 1, mode="reflect", reflect_type="odd"), [0.5, 0.5], "valid"))


@dataclass(frozen=True)
class Pictures:
    """The tokens' pictures on one time axis, along which their segment boundaries line up."""

    heard: Heard
    segments: Segments
    y: Codes
    classes: list[str]
    groups: dict[str, Codes]
    speakers: Codes | None
    calibrated: bool
    seed: int
    progress: Progress

    @cached_property
    def channels(self) -> slice:
        """Those inside the recordings' band."""
        return slice(*np.searchsorted(CENTRES, self.heard.band))

    @property
    def centres(self) -> Floats:
        return CENTRES[self.channels]

    @property
    def milliseconds(self) -> float:
        """The tokens' mean duration."""
        return 1000 * float(np.nanmean(self.heard.seconds))

    def _class_gaps(self, values: np.ndarray) -> Floats:
        """Each other class's mean less the first's, within speakers if they have several classes."""
        table = pd.DataFrame(values.reshape(len(values), -1))
        if self.speakers is not None and not determines(self.speakers, self.y):
            table = table - table.groupby(self.speakers).transform("mean")
        means = table.groupby(self.y).mean().reindex(range(len(self.classes))).to_numpy()
        return means - means[self.y[0]]

    @cached_property
    def _level(self) -> tuple[str, Floats]:
        """What the levels are relative to, and the dB to add to each token for it.

        Bringing each recording to one level turns a boost in one band into a cut everywhere else, and not
        doing so turns a louder recording into a boost everywhere. So the reference is the one that leaves
        most unchanged between the classes: in the sound around the tokens, or without any, in the tokens.
        """
        heard, others = self.heard, np.arange(len(self.classes)) != self.y[0]
        if self.calibrated:
            return "calibrated", np.zeros(len(self.y))
        sides = np.isfinite(heard.flanks).any(axis=2).mean(axis=0) > 2 / 3
        cells = heard.flanks[:, sides, self.channels] if sides.any() else heard.levels[:, self.channels, ::4]
        gaps = self._class_gaps(cells)
        choices = {
            "presented": np.zeros(len(self.y)),
            "recorded": np.nanmedian(heard.gain_db) - heard.gain_db,
        }
        if not sides.any():
            choices["matched"] = -np.median(np.nan_to_num(gaps), axis=1)[self.y]
        best, most = "", -1.0
        for name, added in choices.items():
            unchanged = np.nansum(np.exp(-0.5 * ((gaps + self._class_gaps(added))[others] / _UNCHANGED) ** 2))
            if unchanged > _BETTER * most + 0.02 * gaps[others].size or not best:
                best, most = name, unchanged
        return best, choices[best]

    @property
    def reference(self) -> str:
        """`presented`, `recorded`, `matched` (by the classes' median difference) or `calibrated`."""
        return self._level[0]

    @property
    def cues(self) -> Cues:
        """Those that the level bears on, and the spectrum's centre of gravity."""
        added = 0 if self.reference == "matched" else self._level[1]
        energy = np.maximum(self.heard.energy, np.nanmax(self.heard.energy) * 10 ** (-_RANGE / 10))
        power = (10 ** (self.heard.levels[:, self.channels].astype(float) / 10)).sum(axis=2)
        return {
            ("loudness", "dB"): decibels(energy.mean(axis=1)) + added,
            ("loudness rise", "dB"): decibels(energy[:, 2]) - decibels(energy[:, 0]),
            ("centre of gravity", "Hz"): power @ self.centres / power.sum(axis=1),
        }

    @cached_property
    def stack(self) -> Singles:
        """For each usable token the cochleagram, a blank row and the rhythmogram: (tokens, rows, columns)."""
        usable = self.heard.usable
        levels = (self.heard.levels[:, self.channels] + self._level[1][:, None, None].astype(np.float32))[
            usable
        ]
        levels = np.maximum(levels, levels.mean(axis=0).max() - _RANGE)
        rows = np.concatenate([levels, np.zeros_like(levels[:, :1]), self.heard.rhythm[usable]], axis=1)
        shares = np.linspace(0, 1, COLUMNS + 1)
        edges = np.array(
            [np.interp(shares, self.segments.boundaries, own) for own in self.segments.shares[usable]]
        )
        edges = FRAMES * (edges + np.arange(len(edges), dtype=float)[:, None])
        track = np.ascontiguousarray(rows.swapaxes(1, 2), np.float32).reshape(-1, rows.shape[1])
        return part_means(track, edges).swapaxes(1, 2).astype(np.float32)

    @property
    def cochleagram(self) -> slice:
        """Its rows in the stack."""
        return slice(len(self.centres))

    @property
    def rhythmogram(self) -> slice:
        return slice(len(self.centres) + 1, None)

    def mean(self, label: int) -> Floats:
        return self.stack[self.y[self.heard.usable] == label].mean(axis=0, dtype=float)

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """Their p allows for the cues that are tested beside them."""
        usable = self.heard.usable
        groups = {name: codes[usable] for name, codes in self.groups.items()}
        found = compare_pictures(self.stack, self.y[usable], groups, self.seed, self.progress)
        return [each._replace(p=np.minimum(each.p / SHARE, 1)) for each in found]

    def _regions(self, rows: slice, edges: Floats, bounds: list[str], size: str) -> pd.DataFrame:
        found = []
        for first, second, difference, p, _ in self.contrasts:
            for region in find_regions(difference[rows], p[rows], ALPHA):
                heights, times = np.nonzero(region.core)
                gap = difference[rows][region.core].mean()
                weaker, stronger = (first, second) if gap > 0 else (second, first)
                span = times.min() / COLUMNS, (times.max() + 1) / COLUMNS
                band = edges[heights.min()], edges[heights.max() + 1]
                names = self.classes[stronger], region.p, self.classes[weaker]
                found.append((*span, *band, *names, abs(gap), *np.multiply(span, self.milliseconds).round()))
        columns = ["start", "end", *bounds, "stronger_in", "p", "weaker_in", size, "start_ms", "end_ms"]
        return pd.DataFrame(found, columns=columns)

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The box around each region's cells that have at least half of its greatest difference."""
        edges = _edges(CENTRES)[self.channels.start :].round()
        return self._regions(self.cochleagram, edges, ["low_hz", "high_hz"], "difference_db")

    @cached_property
    def rhythm_regions(self) -> pd.DataFrame:
        return self._regions(
            self.rhythmogram, _edges(WIDTHS).round(1), ["low_width_ms", "high_width_ms"], "difference"
        )
