"""The feature sets as scikit-learn transformers."""

import warnings
from collections.abc import Sequence
from dataclasses import fields, replace
from math import nan
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..auditory.response import Ear
from ..auditory.sound import Clip, check_rate
from ..auditory.validation import waveform
from ..corpora import load_tokens
from ..runtime.options import Run
from ..runtime.types import Floats
from .catalogue import FeatureSet, find_set
from .corpus import measure_tokens
from .recording import Measurer
from .sets.sequence import LAYOUT
from .settings import FeatureSettings

Tokens = pd.DataFrame | Sequence | np.ndarray
_RUN = Run(jobs=1, cache=False, keep_going=True)  # every fault comes back as a reason, and is then raised


def _table(X: Tokens) -> pd.DataFrame:
    """A user's table with its known columns in their proper types, and every row kept."""
    if not isinstance(X, pd.DataFrame):
        raise ValueError("expected a token table; load_tokens makes one")
    with warnings.catch_warnings(action="ignore"):
        tokens = load_tokens(X)
    if "path" not in tokens or len(tokens) < len(X):
        raise ValueError("every token needs a recording, in a column called path")
    return tokens


class _Transformer(TransformerMixin, BaseEstimator):
    """A set as a transformer. Those of its parameters that are named as settings are the settings."""

    features: str | FeatureSet
    fs: float | None = None
    ear: str | Ear | None = None
    settings: FeatureSettings | None = None

    def _set(self) -> FeatureSet:
        return find_set(self.features).on(self.ear) if self.ear else find_set(self.features)

    def _given(self) -> FeatureSettings:
        own = {
            each.name: vars(self)[each.name] for each in fields(FeatureSettings) if each.name in vars(self)
        }
        return replace(self.settings, **own) if self.settings else FeatureSettings(**own)

    def _settings(self) -> FeatureSettings:
        if not self._set().read:
            return self._given()
        check_is_fitted(self)
        return self.settings_

    def fit(self, X: Tokens, y: object = None) -> Self:
        """Check the settings, and count the segments if the set needs that. Labels are not used."""
        read, settings = self._set().read, self._given()
        self.settings_ = read(_table(X), settings)[2] if read else settings
        return self

    def transform(self, X: Tokens) -> Floats:
        """Measure tokens.

        Parameters
        ----------
        X : DataFrame or list
            A token table, a list of (samples, fs) pairs, or a list of arrays at the rate `fs`.

        Returns
        -------
        ndarray of shape (tokens, features)

        Raises
        ------
        ValueError
            For a token that cannot be used; `pipeline.extract_features` lists it instead.
        """
        declared, settings = self._set(), self._settings()
        if isinstance(X, str) or not hasattr(X, "__len__"):
            raise ValueError(
                f"expected a token table or a list of arrays; for a path, call load_tokens({X!r})"
            )
        if isinstance(X, pd.DataFrame) or declared.read:
            found = measure_tokens(tokens := _table(X), [declared], settings, _RUN)
            if len(faulty := np.flatnonzero(found.reasons)):
                raise ValueError(f"{tokens['path'].iloc[faulty[0]]}: {found.reasons[faulty[0]]}")
            return found.features.to_numpy(copy=True)
        measure = Measurer([declared], settings)
        values = np.empty((len(X), measure.widths[declared.name]))
        for row, item in enumerate(X):
            try:
                one = measure(self._clip(item), [(nan, nan)], [declared.name])[declared.name]
                if one.faults:
                    raise ValueError(one.faults[0])
            except ValueError as error:
                raise ValueError(f"array {row}: {error}") from None
            values[row] = one.values[0]
        return values

    def _clip(self, item: Sequence | np.ndarray) -> Clip:
        paired = isinstance(item, tuple | list) and len(item) == 2 and np.ndim(item[0]) > 0
        samples, fs = item if paired else (item, self.fs)
        if fs is None:
            raise ValueError("its sample rate is unknown; set fs, or pass (samples, fs) pairs")
        check_rate(fs)
        return Clip(waveform(samples), fs)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The names of the columns, as `SET.NAME`."""
        return np.array(self._set().columns(self._settings()), object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = bool(self._set().read)
        tags.input_tags.two_d_array = False
        return tags


class Features(_Transformer):
    """Any feature set as a transformer. Nothing is learned from the labels.

    Parameters
    ----------
    features : str or FeatureSet
        `SET`, `SET@EAR`, or a set of your own.
    settings : FeatureSettings, optional
        The named transformers take `isolated`, `level`, `calibration`, `n_channels` and `fibre` one by one.
    fs : float, optional
        The sample rate, if the tokens are bare arrays.
    ear : str or Ear, optional
        Another ear than the set's own.

    Examples
    --------
    >>> Features("sketch@mel", fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 40)
    """

    def __init__(
        self,
        features: str | FeatureSet = "auditory",
        settings: FeatureSettings | None = None,
        *,
        fs: float | None = None,
        ear: str | Ear | None = None,
    ) -> None:
        self.features, self.settings, self.fs, self.ear = features, settings, fs, ear


class _FromAudio(_Transformer):
    def __init__(
        self,
        *,
        fs: float | None = None,
        ear: str | Ear | None = None,
        isolated: bool = False,
        level: float = FeatureSettings.level,
        calibration: float | None = None,
        n_channels: int = FeatureSettings.n_channels,
        fibre: str = FeatureSettings.fibre,
    ) -> None:
        self.fs, self.ear, self.isolated, self.level = fs, ear, isolated, level
        self.calibration, self.n_channels, self.fibre = calibration, n_channels, fibre


class _Framed(_Transformer):
    def __init__(
        self,
        n_frames: int = FeatureSettings.n_frames,
        *,
        fs: float | None = None,
        ear: str | Ear | None = None,
        isolated: bool = False,
        level: float = FeatureSettings.level,
        calibration: float | None = None,
        n_channels: int = FeatureSettings.n_channels,
        fibre: str = FeatureSettings.fibre,
    ) -> None:
        self.n_frames, self.fs, self.ear, self.isolated, self.level = n_frames, fs, ear, isolated, level
        self.calibration, self.n_channels, self.fibre = calibration, n_channels, fibre


class ProminenceScores(_Transformer):
    """`prominence`: the score of the most prominent event, with its neighbours or zeros.

    Parameters
    ----------
    n_neighbours : int
        The events on each side.
    cochlea : bool
        Without it the set is `prominence_ncm`, from the rectified waveform.
    fs, ear, isolated, level, calibration, n_channels, fibre
        As for `Features`.

    Examples
    --------
    >>> ProminenceScores(2, fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 5)
    """

    def __init__(
        self,
        n_neighbours: int = FeatureSettings.n_neighbours,
        *,
        cochlea: bool = True,
        fs: float | None = None,
        ear: str | Ear | None = None,
        isolated: bool = False,
        level: float = FeatureSettings.level,
        calibration: float | None = None,
        n_channels: int = FeatureSettings.n_channels,
        fibre: str = FeatureSettings.fibre,
    ) -> None:
        self.n_neighbours, self.cochlea, self.fs, self.ear = n_neighbours, cochlea, fs, ear
        self.isolated, self.level, self.calibration = isolated, level, calibration
        self.n_channels, self.fibre = n_channels, fibre

    @property
    def features(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        return "prominence" if self.cochlea else "prominence_ncm"


class EnergyFrames(_Framed):
    """`energy`: the energy of equal frames, compressed by the power 0.3.

    Parameters
    ----------
    n_frames : int
        The equal frames that the token is divided into.
    fs, ear, isolated, level, calibration, n_channels, fibre
        As for `Features`.

    Examples
    --------
    >>> EnergyFrames(fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 10)
    """

    features = "energy"


class SketchFrames(_Framed):
    """`sketch`: the smooth sketch at four widths, sampled at equal frames.

    Parameters
    ----------
    n_frames : int
        The equal frames that the token is divided into.
    fs, ear, isolated, level, calibration, n_channels, fibre
        As for `Features`.

    Examples
    --------
    >>> SketchFrames(fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 40)
    """

    features = "sketch"


class AuditoryFeatures(_FromAudio):
    """`auditory`: spectral shape, beat, duration, and contrast with the context.

    Parameters
    ----------
    fs, ear, isolated, level, calibration, n_channels, fibre
        As for `Features`.

    Examples
    --------
    >>> AuditoryFeatures(fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 97)
    """

    features = "auditory"


class SequenceFrames(_FromAudio):
    """`sequence`: 16 frames of the adaptive ear's bands and of pitch, with duration, beat, voice and context.

    Give its `layout` to `WarpingRVM` or `WarpingSVM`, with no scaler between.

    Parameters
    ----------
    fs, ear, isolated, level, calibration, n_channels, fibre
        As for `Features`.

    Examples
    --------
    >>> SequenceFrames(fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 1454)
    """

    features = "sequence"
    layout = LAYOUT


class CochlearShape(_FromAudio):
    """`cochlear`: the shape of the band levels at six points in the token, and its duration.

    Parameters
    ----------
    fs, ear, isolated, level, calibration, n_channels, fibre
        As for `Features`.

    Examples
    --------
    >>> CochlearShape(fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 71)
    """

    features = "cochlear"


class MFCCFrames(_FromAudio):
    """`mfcc`: librosa's MFCCs, framed and normalised as `cochlear` is.

    Parameters
    ----------
    fs, ear, isolated, level, calibration, n_channels, fibre
        As for `Features`.

    Examples
    --------
    >>> MFCCFrames(fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 80)
    """

    features = "mfcc"


class PitchContour(_FromAudio):
    """`pitch`: semitones from the recording's median in five parts, voicing, and the rise at each edge.

    Parameters
    ----------
    fs, ear, isolated, level, calibration, n_channels, fibre
        As for `Features`.

    Examples
    --------
    >>> PitchContour(fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 8)
    """

    features = "pitch"


class SpectralMoments(_FromAudio):
    """`spectral`: centre of gravity, spread, skew and kurtosis, as in Praat.

    Parameters
    ----------
    fs, ear, isolated, level, calibration, n_channels, fibre
        As for `Features`.

    Examples
    --------
    >>> SpectralMoments(fs=16000).fit_transform([np.sin(np.arange(3200))]).shape
    (1, 4)
    """

    features = "spectral"


class SegmentDurations(_Transformer):
    """`durations`: the seconds that each segment inside a token lasts, from its annotation.

    Parameters
    ----------
    segment_tier : str, optional
        By default the tier of phones.
    n_segments : int, optional
        By default the commonest number in `fit`. A token with another number raises `ValueError`.

    Examples
    --------
    >>> from cochlearn.corpora import Interval, Tier, write_textgrid
    >>> write_textgrid([Tier("phones", [Interval(0, 0.1, "m"), Interval(0.1, 0.3, "i")])], "mi.TextGrid")
    >>> SegmentDurations().fit_transform(pd.DataFrame({"path": ["mi.wav"], "annotation": ["mi.TextGrid"]}))
    array([[0.1, 0.2]])
    """

    features = "durations"

    def __init__(self, segment_tier: str | None = None, n_segments: int | None = None) -> None:
        self.segment_tier, self.n_segments = segment_tier, n_segments
