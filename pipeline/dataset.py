"""From a source to what a classifier sees: the one path that `compare`, `train` and `predict` share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from os.path import basename
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import pipeline
from ..corpora import Corpus, class_labels, find_column, load_corpus, numeric_column
from ..runtime import StrPath
from ..runtime.tables import beside

if TYPE_CHECKING:
    from ..features import FeatureSettings
    from .extraction import Extraction

    Source = StrPath | pd.DataFrame | Corpus | Extraction

Names = str | Iterable[str] | None

SPEAKER_COLUMNS = ("speaker", "talker", "subject", "participant")
MOST_CLASSES = 500

# The z-score of one token is 0, and those of two are -1 and 1, whatever was said.
FEWEST_TO_NORMALISE = 4


def listed(names: Names) -> list[str]:
    """Names given singly, as a list or joined by commas, each once."""
    items = [names] if isinstance(names, str) else names or []
    return list(dict.fromkeys(part.strip() for item in items for part in item.split(",") if part.strip()))


@dataclass(frozen=True)
class Recipe:
    """How tokens become a classifier's input. A model file holds it, so that `predict` does the same."""

    features: list[str]
    cues: list[str]
    log: bool
    speaker: str | None
    context: list[str]
    normalise: str | None
    settings: "FeatureSettings | None"

    @property
    def audio_sets(self) -> list[str]:
        """The feature sets that come from the recordings."""
        parts = (part for name in self.features for part in name.split("+"))
        return [part for part in dict.fromkeys(parts) if part != "cues"]

    @property
    def covariates(self) -> list[str]:
        """The text columns that a listener is told."""
        return list(dict.fromkeys([self.speaker, *self.context] if self.speaker else self.context))


@dataclass(frozen=True)
class Dataset:
    """The tokens still in use, and those set aside.

    `values` has a row for each token: the features as `SET.NAME`, and the text columns in use (label,
    speaker and so on) with their spelling made uniform. `tokens` stays as the user gave it.
    """

    name: str
    tokens: pd.DataFrame
    values: pd.DataFrame
    skipped: pd.DataFrame
    inputs: list[Any]
    selection: dict[str, Any]
    sets: dict[str, list[str]] = field(default_factory=dict)
    settings: "FeatureSettings | None" = None
    """Those of features that were extracted beforehand."""

    @classmethod
    def open(cls, source: "Source", selection: dict[str, Any] | None = None) -> "Dataset":
        """List the tokens of a source, without opening its audio."""
        name = fspath(source) if isinstance(source, str | PathLike) else "the token table"
        if isinstance(source, str | PathLike | pd.DataFrame):
            source = load_corpus(source, **(selection or {}))
        elif selection:
            raise ValueError("these tokens are already selected; give the selection to load_corpus")
        tokens = source.tokens.reset_index(drop=True)
        inputs = [*source.inputs, *(tokens["path"].unique() if "path" in tokens else [])]
        if isinstance(source, Corpus):
            return cls(name, tokens, tokens[[]], source.skipped, inputs, selection or {})
        sets = {
            key: source.columns(key)
            for key in dict.fromkeys(c.split(".")[0] for c in source.features.columns)
        }
        features = source.features.reset_index(drop=True)
        return cls(name, tokens, features, source.skipped, inputs, {}, sets, source.settings)

    def find(self, name: str) -> str:
        """The column that the user means by `name`."""
        return find_column(self.tokens, name, self.name)

    def usual(self, *names: str) -> str | None:
        """The first column that has one of these names, in any case, and is not empty."""
        for name in names:
            for column in self.tokens.columns:
                if str(column).casefold() == name and self.tokens[column].fillna("").ne("").any():
                    return column
        return None

    @property
    def synthetic(self) -> bool:
        """Whether a column or the recordings' names say that the data is synthetic."""
        if self.usual("synthetic"):
            return True
        return "path" in self.tokens and all(basename(p).startswith("synthetic") for p in self.tokens["path"])

    def columns(self, features: str) -> list[str]:
        """The columns of a feature set, or of several joined by `+`."""
        return [column for part in features.split("+") for column in self.sets[part]]

    def without(self, unusable: Any, reason: str) -> "Dataset":
        """Set tokens aside, listing the reason."""
        unusable = np.asarray(unusable)
        if not unusable.any():
            return self
        if unusable.all():
            raise ValueError(f"{self.name}: no token is left to use: {reason}")
        rows = self.tokens[unusable]
        rows = beside(rows, pd.DataFrame({"reason": [reason] * len(rows)}))
        skipped = pd.concat([self.skipped, rows]) if len(self.skipped) else rows
        skipped = skipped[[*skipped.columns.drop("reason"), "reason"]].reset_index(drop=True)
        return replace(self, tokens=self.tokens[~unusable], values=self.values[~unusable], skipped=skipped)

    def with_text(self, columns: Iterable[str | None], *, required: bool = False) -> "Dataset":
        """Add text columns to `values`. If they are `required`, a token with a blank is set aside."""
        data = self
        for column in filter(None, columns):
            text = class_labels(data.tokens, data.find(column), data.name)
            data = replace(data, values=data.values.assign(**{column: text}))
            if required:
                data = data.without(text == "", f"its {column} is blank")
        return data

    def with_groups(self, columns: Iterable[str]) -> "Dataset":
        """Add columns that are to be held out. A token with a blank could be anyone's, so it is set aside."""
        data = self
        for column in columns:
            if column not in data.values:
                text = data.tokens[column].fillna("").astype(str).str.strip()
                data = replace(data, values=data.values.assign(**{column: text}))
            data = data.without(data.values[column] == "", f"its {column} is blank")
        return data

    def with_cues(self, recipe: Recipe, *, complete: bool) -> "Dataset":
        """Add the set `cues`. A token needs one cue at least, or all of them if `complete`."""
        if not recipe.cues:
            return self
        cues = {}
        for cue in recipe.cues:
            values = numeric_column(self.tokens, self.find(cue), self.name)
            if recipe.log and (values <= 0).any():
                raise ValueError(
                    f"{self.name}: --log needs positive cues, but {cue!r} is zero or less in "
                    f"{(values <= 0).sum()} of {len(values)} rows"
                )
            cues[f"cues.{cue}"] = np.log(values) if recipe.log else values
        data = replace(self, values=self.values.assign(**cues), sets={**self.sets, "cues": list(cues)})
        for cue in recipe.cues if complete else []:
            reason = f"its {cue} is missing, and the RVM and SVM need every cue"
            data = data.without(data.values[f"cues.{cue}"].isna(), reason)
        return data.without(data.values[list(cues)].isna().all(axis=1), "it has no value for any cue")

    def with_audio(self, recipe: Recipe, **running: Any) -> tuple["Dataset", Recipe]:
        """Extract the sets that are still missing. The recipe comes back with its settings resolved."""
        sets = [name for name in recipe.audio_sets if name not in self.sets]
        if not sets:
            return self, recipe
        if "path" not in self.tokens:
            raise ValueError(
                f"{self.name}: there is no path column, so no audio for {sets[0]}; "
                "name the numeric columns with --cues"
            )
        corpus = Corpus(self.tokens.reset_index(drop=True), self.skipped, ())
        found = pipeline.extract_features(corpus, sets, recipe.settings, **running)
        rows = found.tokens.index.to_numpy()
        values = self.values.iloc[rows]
        return replace(
            self,
            tokens=self.tokens.iloc[rows],
            values=pd.concat([values, found.features.set_axis(values.index)], axis=1),
            skipped=found.skipped,
            sets={**self.sets, **{name: found.columns(name) for name in sets}},
        ), replace(recipe, settings=found.settings)

    def normalised(self, recipe: Recipe) -> "Dataset":
        """Turn every feature into z-scores within the groups of the column that the recipe names."""
        if (by := recipe.normalise) is None:
            return self
        few = self.values.groupby(by)[by].transform("size") < FEWEST_TO_NORMALISE
        data = self.without(few, f"its {by} has under {FEWEST_TO_NORMALISE} tokens, too few to normalise")
        columns = [column for part in data.sets.values() for column in part]
        scores = pipeline.normalise_by(data.values[columns], data.values[by])
        return replace(data, values=pd.concat([data.values.drop(columns=columns), scores], axis=1))

    def classes(self, label: str) -> list[str]:
        """The sorted classes, of which there must be two or more."""
        classes = sorted(self.values[label].unique())
        if len(classes) < 2:
            found = f"only one class, {classes[0]!r}" if classes else "no class"
            lost = f" after {len(self.skipped)} tokens were skipped" if len(self.skipped) else ""
            raise ValueError(f"{self.name}: column {label!r} has {found}{lost}; two or more are needed")
        if len(classes) > np.clip(len(self.tokens) / 2, 20, MOST_CLASSES):
            raise ValueError(
                f"{self.name}: column {label!r} has {len(classes)} values in {len(self.tokens)} tokens, "
                "which is too many for classes; check --label"
            )
        return classes


def make_recipe(
    data: Dataset,
    label: str,
    *,
    features: Names,
    cues: Names,
    log: bool,
    speaker: str | None,
    context: Names,
    normalise: str | None,
    settings: "FeatureSettings | None",
) -> Recipe:
    """Check the user's choices against the table, and fill in the defaults."""
    cues, context = (list(dict.fromkeys(map(data.find, listed(names)))) for names in (cues, context))
    sets = listed("+".join(listed(name.lower().split("+"))) for name in listed(features))
    named = any("cues" in name.split("+") for name in sets)
    if (named or log) and not cues:
        raise ValueError(f"{'--log' if log else '-f cues'} needs --cues, to name the numeric columns")
    if cues and not named:
        sets.append("cues")
    normalise = data.find(normalise) if normalise else None
    speaker = data.find(speaker) if speaker else data.usual(*SPEAKER_COLUMNS)
    for option, columns in {"--cues": cues, "--context": context, "--normalise": [normalise]}.items():
        if label in columns:
            raise ValueError(f"{data.name}: {label!r} is the label, so {option} would give the answer away")
    return Recipe(
        features=sets or list(data.sets) or ["auditory"],
        cues=cues,
        log=log,
        speaker=None if speaker == label else speaker,
        context=context,
        normalise=normalise,
        settings=data.settings or settings,
    )
