"""One scikit-learn transformer for each feature set."""

import warnings
from dataclasses import fields, replace
from math import nan
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..auditory.sound import check_rate
from ..auditory.validation import waveform
from ..corpora import load_tokens
from ..runtime.types import Floats
from .durations import durations
from .recording import Clip, measure, measure_file, requests, width
from .sets import column_names
from .settings import FeatureSettings

_DEFAULT = FeatureSettings()


def _refuse(name: str, faults: dict[int, str]) -> None:
    if faults:
        raise ValueError(f"{name}: {next(iter(faults.values()))}")


class _FeatureSet(TransformerMixin, BaseEstimator):
    _set: ClassVar[str]

    def _settings(self) -> FeatureSettings:
        return FeatureSettings(
            **{f.name: vars(self)[f.name] for f in fields(_DEFAULT) if f.name in vars(self)}
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns, as `SET.NAME`."""
        return np.array(column_names(self._set, self._settings()), object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self._set == "durations"
        tags.input_tags.two_d_array = False
        return tags


class _FromAudio(_FeatureSet):
    """A set that is measured from the audio. Nothing is learned from the tokens.

    Parameters
    ----------
    fs : float, optional
        The sample rate, if the tokens are bare arrays.
    isolated : bool
        Cut each token out of its recording before analysing it.
    level : float
        The level in dB SPL at which the active speech is presented.
    calibration : float, optional
        The level in dB SPL of a signal with RMS 1. If given, the true level is kept instead.
    n_channels : int
        Of the cochlea, in the sets that use it.
    """

    def __init__(
        self,
        *,
        fs: float | None = None,
        isolated: bool = False,
        level: float = _DEFAULT.level,
        calibration: float | None = None,
        n_channels: int = _DEFAULT.n_channels,
    ) -> None:
        self.fs = fs
        self.isolated = isolated
        self.level = level
        self.calibration = calibration
        self.n_channels = n_channels

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings."""
        self._settings()
        return self

    def transform(self, X: Any) -> Floats:
        """Measure a token table, a list of (samples, fs) pairs, or a list of arrays at the rate `fs`.

        A token that cannot be used raises `ValueError`; `pipeline.extract_features` lists it instead.
        """
        settings, name = self._settings(), self._set
        if isinstance(X, str) or not hasattr(X, "__len__"):
            raise ValueError(
                f"expected a token table or a list of arrays; for a path, call load_tokens({X!r})"
            )
        values = np.empty((len(X), width(name, settings)))
        if isinstance(X, pd.DataFrame):
            for request in requests(_table(X)):
                found = measure_file(request, [name], settings)
                _refuse(request.path, found.faults)
                for warning in found.warnings:
                    warnings.warn(warning, stacklevel=2)
                values[request.rows] = found.values[name]
            return values
        for row, item in enumerate(X):
            try:
                found = measure(self._clip(item), [(nan, nan)], [name], settings)
            except ValueError as error:
                raise ValueError(f"array {row}: {error}") from None
            _refuse(f"array {row}", found.faults)
            values[row] = found.values[name][0]
        return values

    def _clip(self, item: Any) -> Clip:
        paired = isinstance(item, tuple | list) and len(item) == 2 and np.ndim(item[0]) > 0
        samples, fs = item if paired else (item, self.fs)
        if fs is None:
            raise ValueError("its sample rate is unknown; set fs, or pass (samples, fs) pairs")
        check_rate(fs)
        return Clip(waveform(samples), fs)


def _table(X: Any) -> pd.DataFrame:
    """A user's table with its known columns in their proper types, and every row kept."""
    if not isinstance(X, pd.DataFrame):
        raise ValueError("expected a token table; load_tokens makes one")
    with warnings.catch_warnings(action="ignore"):
        tokens = load_tokens(X)
    if "path" not in tokens or len(tokens) < len(X):
        raise ValueError("every token needs a recording, in a column called path")
    return tokens


class _Framed(_FromAudio):
    def __init__(
        self,
        n_frames: int = _DEFAULT.n_frames,
        *,
        fs: float | None = None,
        isolated: bool = False,
        level: float = _DEFAULT.level,
        calibration: float | None = None,
        n_channels: int = _DEFAULT.n_channels,
    ) -> None:
        super().__init__(
            fs=fs, isolated=isolated, level=level, calibration=calibration, n_channels=n_channels
        )
        self.n_frames = n_frames


class EnergyFrames(_Framed):
    """`energy`: the energy of `n_frames` equal frames, compressed by the power 0.3.

    Examples
    --------
    >>> EnergyFrames(fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 10)
    """

    _set = "energy"


class SketchFrames(_Framed):
    """`sketch`: the smooth sketch at four widths, sampled at `n_frames` equal frames."""

    _set = "sketch"


class ProminenceScores(_FromAudio):
    """`prominence`: the score of the most prominent event, with `n_neighbours` on each side or zeros.

    With `cochlea=False` it is `prominence_ncm`, from the rectified waveform.
    """

    def __init__(
        self,
        n_neighbours: int = _DEFAULT.n_neighbours,
        *,
        cochlea: bool = True,
        fs: float | None = None,
        isolated: bool = False,
        level: float = _DEFAULT.level,
        calibration: float | None = None,
        n_channels: int = _DEFAULT.n_channels,
    ) -> None:
        super().__init__(
            fs=fs, isolated=isolated, level=level, calibration=calibration, n_channels=n_channels
        )
        self.n_neighbours = n_neighbours
        self.cochlea = cochlea

    @property
    def _set(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        return "prominence" if self.cochlea else "prominence_ncm"


class AuditoryFeatures(_FromAudio):
    """`auditory`, the recommended set: spectral shape, beat, duration, and contrast with the context."""

    _set = "auditory"


class CochlearShape(_FromAudio):
    """`cochlear`: the shape of the cochlea's band levels at six points in the token, and its duration."""

    _set = "cochlear"


class MFCCFrames(_FromAudio):
    """`mfcc`, the baseline: librosa's MFCCs, framed and normalised as `cochlear` is."""

    _set = "mfcc"


class PitchContour(_FromAudio):
    """`pitch`: semitones from the recording's median in five parts, voicing, and the rise at each edge."""

    _set = "pitch"


class SpectralMoments(_FromAudio):
    """`spectral`: centre of gravity, spread, skew and kurtosis, as in Praat."""

    _set = "spectral"


class SegmentDurations(_FeatureSet):
    """`durations`: the seconds that each segment inside a token lasts, from its annotation.

    Parameters
    ----------
    segment_tier : str, optional
        By default the tier of phones.
    n_segments : int, optional
        By default the commonest number in `fit`. A token with another number raises `ValueError`.
    """

    _set = "durations"

    def __init__(self, segment_tier: str | None = None, n_segments: int | None = None) -> None:
        self.segment_tier = segment_tier
        self.n_segments = n_segments

    def _settings(self) -> FeatureSettings:
        check_is_fitted(self)
        return replace(super()._settings(), n_segments=self.n_segments_)

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Count the segments."""
        self.n_segments_ = durations(_table(X), super()._settings())[2].n_segments
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        """Measure a token table."""
        tokens = _table(X)
        values, faults, _ = durations(tokens, self._settings())
        if faults:
            _refuse(tokens["path"].iloc[next(iter(faults))], faults)
        return values
