"""The settings that every feature set is measured under."""

from dataclasses import dataclass
from numbers import Integral

from ..auditory.level import LEVEL, presentation_gain
from ..auditory.validation import within


@dataclass(frozen=True)
class FeatureSettings:
    """How tokens are analysed. Model files store these fields by name."""

    isolated: bool = False  # cut each token out first, as if it were a recording of its own
    level: float = LEVEL  # dB SPL at which the active speech is presented
    calibration: float | None = None  # dB SPL of a signal with RMS 1, to keep the true level instead
    n_channels: int = 32  # of the cochlea
    n_frames: int = 10  # of `energy` and `sketch`
    n_neighbours: int = 4  # events kept on each side of the most prominent
    segment_tier: str | None = None  # the tier that `durations` reads; by default the phones
    n_segments: int | None = None  # that a token must have; by default the commonest number

    def __post_init__(self) -> None:
        presentation_gain(1.0, self.level, self.calibration)
        limits = {"n_channels": (8, 1024), "n_frames": (1, 1000), "n_neighbours": (0, 1000)}
        if self.n_segments is not None:
            limits["n_segments"] = (1, 1000)
        for name, (least, most) in limits.items():
            if not isinstance(getattr(self, name), Integral):
                raise ValueError(f"{name} must be a whole number, not {getattr(self, name)!r}")
            within(getattr(self, name), name, least, most)
