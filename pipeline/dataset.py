"""From a source to what a classifier sees: the one path that `compare`, `train` and `predict` share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from os import PathLike, fspath

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..corpora import Corpus, Selection, class_labels, find_column, load_corpus, numeric_column
from ..corpora.columns import SPEAKER_COLUMNS, usual_column
from ..features.settings import FeatureSettings
from ..runtime import StrPath
from ..runtime.options import Run
from ..runtime.skipped import set_aside
from .extraction import Extraction, extract_features, normalise_by
from .options import FeatureOptions
from .recipe import CUES, Recipe

Source = StrPath | pd.DataFrame | Corpus | Extraction

MOST_CLASSES = 500

# The z-score of one token is 0, and those of two are -1 and 1, whatever was said.
FEWEST_TO_NORMALISE = 4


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
    inputs: list[StrPath]
    parts: dict[str, list[str]] = field(default_factory=dict)
    """The columns of each set in `values`."""
    extraction: Extraction | None = None
    """The source, if its features were extracted beforehand."""
    notes: tuple[str, ...] = ()
    """Sentences on what was done to the tokens, for the terminal and the report."""

    @classmethod
    def open(cls, source: Source, selection: Selection) -> "Dataset":
        """List the tokens of a source, without opening its audio."""
        name = fspath(source) if isinstance(source, str | PathLike) else "the token table"
        if not isinstance(source, Corpus | Extraction):
            source = load_corpus(source, selection=selection)
        elif selection.given:
            raise ValueError("these tokens are already selected; give the selection to load_corpus")
        tokens = source.tokens.reset_index(drop=True)
        inputs = [*source.inputs, *(tokens["path"].unique() if "path" in tokens else [])]
        if isinstance(source, Corpus):
            return cls(name, tokens, tokens[[]], source.skipped, inputs)
        parts = {key: source.columns(key) for key in source.sets}
        return cls(
            name, tokens, source.features.reset_index(drop=True), source.skipped, inputs, parts, source
        )

    def find(self, name: str) -> str:
        """The column that the user means by `name`."""
        return find_column(self.tokens, name, self.name)

    def usual(self, *names: str) -> str | None:
        """The first column that has one of these names, and is not empty."""
        return usual_column(self.tokens, *names)

    def settled(self, wanted: FeatureSettings | None) -> FeatureSettings | None:
        """The settings to measure under. Features that were extracted beforehand must have the `wanted`."""
        if self.extraction is None:
            return wanted
        held = self.extraction.settings
        for name, value in vars(wanted).items() if wanted else ():
            if value != getattr(held, name) and (name, value) != ("n_segments", None):
                raise ValueError(
                    f"these features were extracted with other settings: {name} is {getattr(held, name)!r}, "
                    f"not {value!r}; extract them again, or pass the tokens instead"
                )
        return held

    def recipe(self, label: str, options: FeatureOptions, settings: FeatureSettings | None) -> Recipe:
        """Check the user's choices against the table, and fill in the defaults."""
        cues, context = (
            tuple(dict.fromkeys(map(self.find, names))) for names in (options.cues, options.context)
        )
        normalise = self.find(options.normalise) if options.normalise else None
        speaker = self.find(options.speaker) if options.speaker else self.usual(*SPEAKER_COLUMNS)
        for option, columns in {"--cues": cues, "--context": context, "--normalise": [normalise]}.items():
            if label in columns:
                raise ValueError(
                    f"{self.name}: {label!r} is the label, so {option} would give the answer away"
                )
        speaker = None if speaker == label else speaker
        options = replace(options, cues=cues, context=context, normalise=normalise, speaker=speaker)
        return Recipe.of(options, self.settled(settings), self.extraction.sets if self.extraction else {})

    def columns(self, features: str) -> list[str]:
        """The columns of a feature set, or of several joined by `+`. A transformer has none yet."""
        return [column for part in features.split("+") for column in self.parts.get(part, [])]

    def without(self, unusable: ArrayLike, reason: str) -> "Dataset":
        """Set tokens aside, listing the reason."""
        unusable = np.asarray(unusable)
        if not unusable.any():
            return self
        if unusable.all():
            raise ValueError(f"{self.name}: no token is left to use: {reason}")
        tokens, skipped = set_aside(self.tokens, np.where(unusable, reason, ""), self.skipped)
        return replace(self, tokens=tokens, values=self.values[~unusable], skipped=skipped)

    def labelled(self, label: str, recipe: Recipe, *, complete: bool, per: str | None = None) -> "Dataset":
        """Add all that needs no audio: the cues, the classes, and the other text columns."""
        data = self.with_cues(recipe, complete=complete)
        data = data.with_text([label, per, recipe.normalise], required=True).with_text(recipe.covariates)
        data.classes(label)
        return data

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
            cues[f"{CUES}.{cue}"] = np.log(values) if recipe.log else values
        data = replace(self, values=self.values.assign(**cues), parts={**self.parts, CUES: list(cues)})
        for cue in recipe.cues if complete else []:
            reason = f"its {cue} is missing, and only the listeners can do without a cue"
            data = data.without(data.values[f"{CUES}.{cue}"].isna(), reason)
        return data.without(data.values[list(cues)].isna().all(axis=1), "it has no value for any cue")

    def with_features(self, recipe: Recipe, run: Run) -> tuple["Dataset", Recipe]:
        """Measure the sets that are still missing, and normalise. The recipe comes back filled in."""
        sets = [each for name, each in recipe.sets.items() if name not in self.parts]
        if not sets:
            return self._normalised(recipe), recipe
        if "path" not in self.tokens:
            raise ValueError(
                f"{self.name}: there is no path column, so no audio for {sets[0].name}; "
                "name the numeric columns with --cues"
            )
        corpus = Corpus(self.tokens.reset_index(drop=True), self.skipped, ())
        found = extract_features(corpus, sets, recipe.settings, run=run)
        rows = found.tokens.index.to_numpy()
        values = self.values.iloc[rows]
        data = replace(
            self,
            tokens=self.tokens.iloc[rows],
            values=pd.concat([values, found.features.set_axis(values.index)], axis=1),
            skipped=found.skipped,
            parts=self.parts | {name: found.columns(name) for name in found.sets},
        )
        return data._normalised(recipe), replace(recipe, settings=found.settings)

    def _normalised(self, recipe: Recipe) -> "Dataset":
        """Turn every feature into z-scores within the groups of the column that the recipe names."""
        if (by := recipe.normalise) is None:
            return self
        few = self.values.groupby(by)[by].transform("size") < FEWEST_TO_NORMALISE
        data = self.without(few, f"its {by} has under {FEWEST_TO_NORMALISE} tokens, too few to normalise")
        columns = [column for part in data.parts.values() for column in part]
        scores = normalise_by(data.values[columns], data.values[by])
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
