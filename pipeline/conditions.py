"""Recording conditions: what some tokens share, and what a model needs of new ones. No label is used."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..auditory.defaults import LEVEL
from ..auditory.sound import RATE
from ..features.catalogue import FeatureSet
from ..features.settings import FLAT, FeatureSettings, band_and_rate
from ..runtime.wording import counted

FEW = 0.02
"""Up to this share of the tokens, poorer ones are set aside rather than made the rule for all."""

_ALIKE = 0.8  # a band that is this share of another is not told from it
_FULL = 0.71  # an ordinary recording has at least this share of the band that its rate allows
_UNCUT, _SOME = 0.9, 0.1  # a cut under this share of it counts too, if this share of the tokens have one
_BASS = 10.0  # dB by which narrow recordings lack the others' bass, if they were high-passed as well
_TELEPHONE_LOW = 350.0
_WHOLE = 0.001  # seconds around a token that is its whole recording
_CONTEXT = 0.3  # seconds that the feature sets look to either side
_SHORT = 0.25  # a token lacks context if it has under this share of what others have
_HISS_EDGE = 4560.0  # the least band that gives `cochlear` its hiss
_NO_HISS = 1.0  # at the usual level, its mean is under this in recordings upsampled from 8 kHz
_Z_SCORES = 1e-9  # their mean is under this, but not exactly 0
_SILENCE = 0.03  # seconds of silence at a clip's ends that are worth trimming


@dataclass(frozen=True)
class Needs:
    """What a model needs of new tokens, and what it brings richer ones down to. Model files store it."""

    edge: float = 0.0
    """The frequency up to which the training recordings had sound."""
    rate: int | None = None
    """Their sample rate, if the features depend on it."""
    room: float = 0.0
    """The least context, in seconds on one side."""
    margin: float | None = None
    """The most context that they had, if that was little. Clips have 0."""


@dataclass
class Hearing:
    """How to hear some tokens: the settings, a reason for each that must go, and what to tell the user."""

    settings: FeatureSettings
    reasons: pd.Series
    notes: list[str] = field(default_factory=list)
    needs: Needs = Needs()

    def kept(self, survey: pd.DataFrame) -> pd.DataFrame:
        return survey[survey["rate"].notna() & (self.reasons[survey.index] == "")]

    def change(self, note: str, **settings: object) -> None:
        if (changed := replace(self.settings, **settings)) != self.settings:
            self.settings = changed
            self.notes.append(note)

    def refuse(self, lacking: pd.Series, reason: str) -> None:
        self.reasons[lacking.index[lacking.to_numpy()]] = reason


def _quantile(values: pd.Series, share: float) -> float:
    """One of the values, with at most `share` of them below it."""
    return float(np.sort(values.to_numpy())[int(share * len(values))])


def _rates(survey: pd.DataFrame, raw: bool) -> pd.Series:
    """Each recording's sample rate, as far as the features reach."""
    return survey["rate"] if raw else survey["rate"].clip(upper=RATE)


def _edges(survey: pd.DataFrame, raw: bool, full: float = _FULL) -> pd.Series:
    """Each recording's band, as far as the features reach."""
    limit = _rates(survey, raw) / 2
    return survey["edge"].where(survey["edge"] < full * limit, limit)


def _share_band(hearing: Hearing, survey: pd.DataFrame, raw: bool, portable: bool) -> None:
    edges, (asked, _) = _edges(survey, raw), band_and_rate(hearing.settings)
    wanted = min(asked / FLAT, np.inf if raw else RATE / 2) if asked else _quantile(edges, FEW)
    cause = "--band asks for" if asked else "nearly all the others have"
    for edge in edges[edges < _ALIKE * wanted].unique():
        reason = f"its recording has no sound above {edge:.0f} Hz, which {cause}; "
        hearing.refuse(edges == edge, reason + f"--band {FLAT * edge // 100 * 100:.0f} keeps it")
    if (survey := hearing.kept(survey)).empty:
        return
    edges, cut = edges[survey.index], _edges(survey, raw, _UNCUT) < _rates(survey, raw) / 2
    if partly_cut := _SOME < cut.mean() < 1 - FEW:
        edges = _edges(survey, raw, _UNCUT)
    # All that is above the ear's rate passes one and the same resampler, which 16 kHz does not.
    rates = survey["rate"] if raw else survey["rate"].clip(upper=RATE + 1)
    low, usual = _quantile(edges, FEW), float(rates.mode().iloc[0])
    edge = _quantile(edges[edges <= low / _ALIKE], 0.25)
    filtered, richer = edge < _FULL * usual / 2, edges > low / _ALIKE
    mixed = partly_cut or (rates != usual).mean() > FEW or richer.mean() > (0 if filtered else FEW)
    band = FLAT * edge // 100 * 100
    if (mixed or (filtered and portable)) and band < (asked or np.inf):
        some = "The recordings differ in band or sample rate, and some" if mixed else "The recordings"
        cause = f"{some} have no sound above about {edge:.0f} Hz"
        hearing.change(f"{cause}, so all were heard up to {band:.0f} Hz.", band=band, rate=None)
        bass = survey["bass"]
        if richer.any() and bass[~richer].median() < bass[richer].median() - _BASS:
            note = f"The narrow ones lack the bass too, so all were heard from {_TELEPHONE_LOW:.0f} Hz."
            hearing.change(note, band_low=max(hearing.settings.band_low or 0, _TELEPHONE_LOW))
    rate = round(usual) if raw or usual < RATE else None
    if hearing.settings.band or hearing.settings.rate:
        band, rate = band_and_rate(hearing.settings)
        edge, rate = min(edge, band / FLAT if band else (rate or np.inf) / 2), None
    elif rate and (odd := int((rates != usual).sum())):
        hearing.change(f"{counted(odd, 'token')} had to be brought to the others' {rate} Hz.", rate=rate)
    hearing.needs = replace(hearing.needs, edge=edge, rate=rate)


def _share_context(hearing: Hearing, survey: pd.DataFrame) -> None:
    room = survey["room"].clip(upper=hearing.settings.margin)
    whole = room < _WHOLE
    if not (hearing.settings.isolated or hearing.settings.trim):
        least = max(min(_SHORT * _quantile(room, 1 - FEW), _CONTEXT), _WHOLE)
        bare = room < least
        if whole.all():
            hearing.needs = replace(hearing.needs, margin=0.0)
        elif bare.mean() <= FEW:
            reason = "it has little or no sound around it, unlike nearly all the others; --isolated keeps it"
            hearing.refuse(lacking := room < max(least / 2, _WHOLE), reason)
            least, most = min(least, _CONTEXT / 2, float(room[~lacking].min())), float(room.max())
            hearing.needs = replace(hearing.needs, room=least, margin=most if most < _CONTEXT else None)
        else:
            note = (
                f"{counted(int(bare.sum()), 'token')} of {len(room):,} had little or no sound around them, "
                "so every token was cut out of its recording and heard alone."
            )
            hearing.change(note, isolated=True, margin=None)
    mixed = hearing.settings.isolated and FEW < whole.mean() < 1 - FEW
    if mixed and _quantile(survey["silence"][whole], 0.75) > _SILENCE:
        note = "Some tokens are whole files with silent ends, so every token was trimmed to its sound."
        hearing.change(note, trim=True)


def shared_conditions(
    survey: pd.DataFrame, sets: Iterable[FeatureSet], settings: FeatureSettings, *, portable: bool
) -> Hearing:
    """Hear all tokens in the band that they share, and all with context or all without.

    If the settings must be `portable` to other recordings, they name even a band that all these have.
    """
    hearing, raw = Hearing(settings, pd.Series("", survey.index, object)), [each.raw for each in sets]
    if len(hearing.kept(survey)):
        _share_band(hearing, hearing.kept(survey), any(raw), portable)
    if len(hearing.kept(survey)) and not all(raw):
        _share_context(hearing, hearing.kept(survey))
    return hearing


def model_conditions(
    survey: pd.DataFrame, sets: Iterable[FeatureSet], settings: FeatureSettings, needs: Needs
) -> Hearing:
    """Bring tokens down to a model's conditions, and give a reason to each that lacks them."""
    hearing, raw = Hearing(settings, pd.Series("", survey.index, object)), any(each.raw for each in sets)
    hearing.refuse(
        survey["room"] < needs.room,
        "it has little or no sound around it, and the model learned from tokens in context; "
        "give start and end in the whole recording, or train with --isolated",
    )
    edges = _edges(survey, raw)
    for edge in edges[edges < _ALIKE * needs.edge].unique():
        hearing.refuse(
            edges == edge,
            f"its recording has no sound above {edge:.0f} Hz, and the model learned from a wider band; "
            f"train with --band {FLAT * edge // 100 * 100:.0f}",
        )
    survey = hearing.kept(survey)
    if needs.rate and (_rates(survey, raw) != needs.rate).any():
        hearing.change(f"The recordings were brought to the model's {needs.rate} Hz.", rate=needs.rate)
    if needs.margin is not None and (survey["room"] >= needs.margin + _WHOLE).any():
        note = "The model learned from tokens with little or no context, so these were cut out likewise."
        hearing.change(note, **({"margin": needs.margin} if needs.margin else {"isolated": True}))
    return hearing


def inferred_needs(means: Mapping[str, float], settings: FeatureSettings | None) -> Needs:
    """What the means of a version 1 model's features show of its training tokens.

    The hiss band is exactly 0 at 8 kHz, and so are the contrasts with the context in a clip.
    """
    hiss = [mean for name, mean in means.items() if ".hiss_db_" in name]
    contrasts = [mean for name, mean in means.items() if ".mean_over_" in name]
    needs = Needs()
    if hiss and not any(hiss):
        needs = Needs(rate=8000)
    elif hiss:
        usual = settings and settings.level == LEVEL and settings.calibration is None
        wide = not usual or (level := np.mean(hiss)) > _NO_HISS or abs(level) < _Z_SCORES
        needs = Needs(edge=_HISS_EDGE / _ALIKE) if wide else Needs(rate=RATE)
    if not contrasts or (settings and settings.isolated):
        return needs
    if not any(contrasts):
        return replace(needs, margin=0.0)
    # A contrast is a half in running speech, and near 1 beside nothing.
    contrast = float(np.mean(contrasts))
    if abs(contrast) < _Z_SCORES or 0.4 < contrast < 0.8:
        return replace(needs, room=_SHORT * _CONTEXT)
    return replace(needs, room=_WHOLE if contrast >= 0.8 else 0.0)
