"""The settings that every feature set is measured under."""

from dataclasses import dataclass
from numbers import Integral

from ..auditory.defaults import LEVEL, N_CHANNELS
from ..runtime.options import documented, option

FLAT = 0.85
"""Resamplers and codecs leave a signal as it was up to this share of the frequency where they cut it off."""

_RATES = 8000, 11025, 16000, 22050, 32000, 44100, 48000, 96000, 192_000
_LIMITS = {
    "n_channels": (8, 1024),
    "n_frames": (1, 1000),
    "n_neighbours": (0, 1000),
    "n_segments": (1, 1000),
    "neural_layer": (0, 1000),
}
_RANGES = {"band": (1000, 96_000), "band_low": (20, 900), "rate": (1000, 768_000), "margin": (0.001, 10)}


@documented
@dataclass(frozen=True)
class FeatureSettings:
    """How tokens are analysed. Model files store these fields by name.

    Examples
    --------
    >>> FeatureSettings(isolated=True).level
    75.0
    """

    isolated: bool = option(False, "Cut each token out of its recording first.", bool, "--isolated")
    level: float = option(LEVEL, "The level in dB SPL at which the active speech is presented.")
    calibration: float | None = option(
        None, "To keep the true level: the level in dB SPL of a signal with RMS 1.", float, metavar="DB"
    )
    n_channels: int = option(N_CHANNELS, "The channels of the ear.")
    n_frames: int = option(10, "The frames of `energy` and `sketch`.")
    n_neighbours: int = option(4, "The events that `prominence` keeps on each side of the greatest.")
    segment_tier: str | None = option(
        None, "The tier whose intervals `durations` measures. Default: the phones.", str, metavar="NAME"
    )
    n_segments: int | None = option(
        None, "The segments that a token must have. Default: the commonest number."
    )
    fibre: str = option(
        "high", "The nerve fibres' spontaneous rate.", str, metavar="high|medium", convert=str.lower
    )
    band: float | None = option(
        None, "Hear nothing above this frequency. Default: what the recordings share.", float, metavar="HZ"
    )
    band_low: float | None = option(None, "Hear nothing below this frequency.", float, metavar="HZ")
    rate: int | None = option(None, "The sample rate to bring recordings to. Default: one that suits `band`.")
    trim: bool = option(False, "Cut each token out, and drop the silence at its ends.", bool, "--trim")
    margin: float | None = option(None, "Cut each token out with this many seconds on each side.")
    neural_model: str = option(
        "facebook/wav2vec2-base-960h",
        "The pretrained model of `wav2vec2`: a hub name or a folder.",
        str,
        metavar="NAME|FOLDER",
    )
    neural_layer: int = option(7, "The layer of that model whose states `wav2vec2` takes.", int, metavar="N")

    def __post_init__(self) -> None:
        from ..auditory.haircell import find_fibre
        from ..auditory.level import presentation_gain
        from ..auditory.validation import within

        presentation_gain(1.0, self.level, self.calibration)
        find_fibre(self.fibre)
        for name, (least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None:
                within(value, name, least, most)
        if self.margin is not None and (self.isolated or self.trim):
            raise ValueError("a token that is isolated or trimmed has no margin")
        for name, (least, most) in _LIMITS.items():
            if isinstance(value := getattr(self, name), Integral):
                within(int(value), name, least, most)
            elif value is not getattr(FeatureSettings, name):
                raise ValueError(f"{name} must be a whole number, not {value!r}")


def band_and_rate(settings: FeatureSettings) -> tuple[float | None, int | None]:
    """The band in force, and its one sample rate. It stops short of where that rate's own filter sets in."""
    if settings.band is None:
        return None, settings.rate
    rate = settings.rate or next(rate for rate in _RATES if rate >= 2 * settings.band)
    return min(settings.band, FLAT * rate / 2), rate
