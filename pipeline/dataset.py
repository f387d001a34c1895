"""From a source to what a classifier sees: the one path that `compare`, `train` and `predict` share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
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
from ..runtime.wording import counted, listing
from .cells import Extent, missing_labels, ordinary_extent
from .conditions import Hearing, Needs, model_conditions, shared_conditions
from .extraction import Extraction, extract_features, normalise_by, source_folders, too_few_to_normalise
from .options import FeatureOptions
from .recipe import CUES, Recipe

Source = StrPath | pd.DataFrame | Corpus | Extraction

MOST_CLASSES = 500
_WILD_REMEDY = "correct it, or give --keep-extremes to compare or train"
_FILLED_IN = "n_segments", "segment_tier"  # settings that measuring fills in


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
    extents: Mapping[str, Extent] = field(default_factory=dict)
    """The ordinary range of each cue."""
    needs: Needs = Needs()
    """What a model of these tokens needs of others."""

    @classmethod
    def open(cls, source: Source, selection: Selection) -> "Dataset":
        """List the tokens of a source, without opening its audio."""
        name = fspath(source) if isinstance(source, str | PathLike) else "the token table"
        folders = source_folders(source, selection)
        if not isinstance(source, Corpus | Extraction):
            source = load_corpus(source, selection=selection)
        elif selection.given:
            raise ValueError("these tokens are already selected; give the selection to load_corpus")
        tokens = source.tokens.reset_index(drop=True)
        inputs = [*source.inputs, *folders, *(tokens["path"].unique() if "path" in tokens else [])]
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
            if value != getattr(held, name) and not (value is None and name in _FILLED_IN):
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
        return self.except_for(np.where(unusable, reason, "")) if np.any(unusable) else self

    def except_for(self, reasons: ArrayLike) -> "Dataset":
        """Set aside each token whose reason is not blank."""
        reasons = np.asarray(reasons, object)
        unusable = reasons.astype(bool)
        if not unusable.any():
            return self
        if unusable.all():
            raise ValueError(f"{self.name}: no token is left to use: {reasons[0]}")
        tokens, skipped = set_aside(self.tokens, reasons, self.skipped)
        return replace(self, tokens=tokens, values=self.values[~unusable], skipped=skipped)

    def noting(self, *notes: str) -> "Dataset":
        """Add sentences for the terminal and the report."""
        return replace(self, notes=(*self.notes, *notes))

    def labelled(self, label: str, recipe: Recipe, *, complete: bool, per: str | None = None) -> "Dataset":
        """Add all that needs no audio: the cues, the classes, and the other text columns."""
        data = self._without_missing(label, recipe).with_cues(recipe, complete=complete)
        data = data.with_text([label, per, recipe.normalise], required=True).with_text(recipe.covariates)
        data.classes(label)
        return data

    def _without_missing(self, label: str, recipe: Recipe) -> "Dataset":
        """Set aside the tokens whose label stands for a missing one. In other columns, NA is a word."""
        missing = missing_labels(self.tokens[label], recipe.keep_labels)
        if not (found := [text for text in missing.unique() if text]):
            return self
        reasons = {
            text: f"its {label} is {text}, which is taken as missing; --keep-label '{text}' makes it a class"
            for text in found
        }
        return self.except_for(missing.map(reasons | {"": ""})).noting(
            f"Left out {counted(int(missing.ne('').sum()), 'token')} whose {label} is missing "
            f"({listing(found)}). If that is a class, give --keep-label '{found[0]}'."
        )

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

    def _without_wild(self, cues: pd.DataFrame, known: Mapping[str, Extent]) -> "Dataset":
        """Set aside the tokens with a cue that lies far outside the `known` extent, or else the others'."""
        reasons, extents, notes = np.full(len(cues), "", object), {}, []
        for cue in map(str, cues):
            values = cues[cue].to_numpy()
            if (extent := known.get(cue) or ordinary_extent(values)) is None:
                continue
            extents[cue], wild = extent, extent.excludes(values)
            usual = f"far outside the usual {extent.low:g} to {extent.high:g}"
            reasons[wild] = [f"its {cue} is {value:g}, {usual}; {_WILD_REMEDY}" for value in values[wild]]
            if wild.any():
                shown = listing([f"{value:g}" for value in np.unique(values[wild])])
                notes.append(f"Left out {counted(int(wild.sum()), 'token')} whose {cue} is {usual}: {shown}.")
        return replace(self.except_for(reasons), extents=extents).noting(*notes)

    def with_cues(
        self, recipe: Recipe, *, complete: bool, extents: Mapping[str, Extent] | None = None
    ) -> "Dataset":
        """Add the set `cues`. A token needs one cue at least, or all if `complete`, and no wild one."""
        if not recipe.cues:
            return self
        table = pd.DataFrame(
            {cue: numeric_column(self.tokens, self.find(cue), self.name) for cue in recipe.cues}
        )
        data, cues = self if recipe.keep_extremes else self._without_wild(table, extents or {}), {}
        for cue in recipe.cues:
            values = table[cue].loc[data.tokens.index]
            if recipe.log and (values <= 0).any():
                raise ValueError(
                    f"{self.name}: --log needs positive cues, but {cue!r} is zero or less in "
                    f"{(values <= 0).sum()} of {len(values)} rows"
                )
            cues[f"{CUES}.{cue}"] = np.log(values) if recipe.log else values
        data = replace(data, values=data.values.assign(**cues), parts={**data.parts, CUES: list(cues)})
        for cue in recipe.cues if complete else []:
            reason = f"its {cue} is missing, and only the listeners can do without a cue"
            data = data.without(data.values[f"{CUES}.{cue}"].isna(), reason)
        return data.without(data.values[list(cues)].isna().all(axis=1), "it has no value for any cue")

    def with_features(
        self, recipe: Recipe, run: Run, label: str | None = None, *, portable: bool = False
    ) -> tuple["Dataset", Recipe]:
        """Measure all the tokens under the conditions that they share. The recipe comes back filled in.

        It is `portable` if it must suit other recordings too, as a model's must. The classes of `label`
        must not differ in how they were recorded.
        """
        return self._heard(recipe, run, partial(shared_conditions, portable=portable), label)

    def with_features_for(self, needs: Needs, recipe: Recipe, run: Run) -> "Dataset":
        """Measure the tokens that have what a model needs, under its conditions."""
        return self._heard(recipe, run, partial(model_conditions, needs=needs))[0]

    def _heard(
        self, recipe: Recipe, run: Run, decide: Callable[..., Hearing], label: str | None = None
    ) -> tuple["Dataset", Recipe]:
        sets = [each for each in recipe.sets.values() if not each.read]
        if not sets or "path" not in self.tokens:
            return self._measured(recipe, run)
        from ..features.survey import survey_tokens  # a table of cues need not load the ear

        settings = recipe.settings or FeatureSettings()
        survey = survey_tokens(self.tokens, replace(run, keep_going=True) if self.extraction else run)
        hearing = decide(survey, sets, settings)
        data = replace(self.except_for(hearing.reasons), needs=hearing.needs).noting(*hearing.notes)
        if lacking := len(self.tokens) - len(data.tokens):
            data = data.noting(f"Left out {counted(lacking, 'token')} for lack of band or context.")
        if label:
            data = data._unconfounded(label, survey, replace(recipe, settings=hearing.settings))
        if self.extraction and hearing.settings != settings:
            data = data._to_measure_again(recipe, hearing.settings, run)
        return data._measured(replace(recipe, settings=hearing.settings), run)

    def _unconfounded(self, label: str, survey: pd.DataFrame, recipe: Recipe) -> "Dataset":
        from .confounds import find_confound

        groups = [self.values[name] for name in [recipe.speaker] if name] + [self.tokens["path"]]
        confound = find_confound(survey, self.values[label], groups, recipe.settings or FeatureSettings())
        if confound is None:
            return self
        what, remedy = confound
        if recipe.keep_confound:
            return self.noting(f"A result may come from the equipment alone: {what}.")
        ways = filter(None, [remedy, "give --keep-confound to go on regardless"])
        raise ValueError(f"{self.name}: {what}, and a classifier could use that; {', or '.join(ways)}")

    def _to_measure_again(self, recipe: Recipe, wanted: FeatureSettings, run: Run) -> "Dataset":
        """Forget the features that were extracted beforehand, unless the user has changed them since."""
        held = [name for name in recipe.sets if name in self.parts]
        columns = self.columns("+".join(held))
        parts = {name: part for name, part in self.parts.items() if name not in held}
        bare = replace(self, values=self.values.drop(columns=columns), parts=parts)
        fresh = bare._measured(replace(recipe, normalise=None), run)[0].values[columns]
        if len(fresh) < len(self.values) or not np.allclose(fresh, self.values[columns]):
            changes = sorted(vars(wanted).items() - vars(recipe.settings).items())
            raise ValueError(
                "the recordings of these features differ in band or context, from one another or from the "
                "model's; pass the tokens instead, or extract them again with "
                + ", ".join(f"{name}={value}" for name, value in changes)
            )
        return bare

    def _measured(self, recipe: Recipe, run: Run) -> tuple["Dataset", Recipe]:
        """Measure the sets that are still missing, and normalise."""
        sets = [each for name, each in recipe.sets.items() if name not in self.parts]
        if not sets:
            return self.noting(*self.extraction.notes if self.extraction else ())._normalised(recipe), recipe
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
        return data.noting(*found.notes)._normalised(recipe), replace(recipe, settings=found.settings)

    def _normalised(self, recipe: Recipe) -> "Dataset":
        """Turn every feature into z-scores within the groups of the column that the recipe names."""
        if (by := recipe.normalise) is None:
            return self
        data = self.except_for(too_few_to_normalise(self.values[by], by))
        columns = [column for part in data.parts.values() for column in part]
        scores = normalise_by(data.values[columns], data.values[by])
        return replace(data, values=pd.concat([data.values.drop(columns=columns), scores], axis=1))

    def classes(self, label: str) -> list[str]:
        """The sorted classes, of which there must be two or more."""
        classes = sorted(self.values[label].unique())
        if len(classes) < 2:
            found = f"only one class, {classes[0]!r}" if classes else "no class"
            told = f". {' '.join(self.notes)}" if self.notes else ""
            lost = f" after {len(self.skipped)} tokens were skipped" if len(self.skipped) else ""
            raise ValueError(f"{self.name}: column {label!r} has {found}{lost}; two or more are needed{told}")
        if len(classes) > np.clip(len(self.tokens) / 2, 20, MOST_CLASSES):
            raise ValueError(
                f"{self.name}: column {label!r} has {len(classes)} values in {len(self.tokens)} tokens, "
                "which is too many for classes; check --label"
            )
        return classes
