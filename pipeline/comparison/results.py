"""What a comparison found, as tables."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ...classifiers.catalogue import Classifier
from ...corpora import Selection
from ...evaluation.agreement import FEWEST_GROUPS, MEASURES, agreement, psychometric, shares
from ...evaluation.groups import renumber
from ...evaluation.scores import BY_CLASS, METRICS, score
from ...evaluation.significance import significance
from ...evaluation.trials import Result, Trials
from ...runtime.options import Run
from ...runtime.tables import beside
from ...runtime.types import Codes, Floats
from ..cues import own_cue_effects
from ..dataset import Dataset
from ..learners import predicted_columns
from ..recipe import Recipe
from .fitting import refit, refit_cost
from .listening import Listening

PAIR = ["features", "classifier"]


@dataclass(repr=False, eq=False)
class Results:
    """The tables of a comparison. Each is worked out when it is first asked for."""

    data: Dataset
    selection: Selection
    recipe: Recipe
    classifiers: Mapping[str, Classifier]
    trials: Trials
    results: list[Result]
    run: Run = field(default_factory=Run)
    baseline: str | None = None
    failures: list[tuple[str, str, str]] = field(default_factory=list)
    """The features, the classifier and the reason, for each that gave no result."""
    listening: Listening = field(default_factory=Listening)
    may_refit: bool = True

    def _stacked(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        """One table for each result, under each other and headed by the result's names."""
        keys = [(result.features, result.classifier) for result in self.results]
        return pd.concat(tables, keys=keys, names=PAIR).reset_index(PAIR).reset_index(drop=True)

    def _with_tokens(self, table: pd.DataFrame, rows: Codes, leading: list[str]) -> pd.DataFrame:
        whole = beside(self.data.tokens.iloc[rows].reset_index(drop=True), table)
        return whole[[*leading, *whole.columns.drop(leading)]]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each result, group, repeat and fold. Scores that need a missing class are blank."""
        trials, tables = self.trials, []
        for result in self.results:
            table = trials.table.copy()
            for metric in METRICS[:-1]:
                table[metric] = score(metric, trials.y, result.probabilities, trials.folds.codes).values
            table.loc[~trials.complete, list(BY_CLASS)] = np.nan
            tables.append(table.assign(vectors=np.nan if result.kept is None else result.vectors))
        return self._stacked(tables)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each result: means over folds, the AUC's 95% interval, and its p against chance.

        Both are adjusted for the number of results.
        """
        by_group = self.scores.groupby([*PAIR, "group"], sort=False)[METRICS].mean()
        table = by_group.groupby(PAIR, sort=False).mean().reset_index()
        chance = self.tests[self.tests["test"] == "chance"]
        return table.assign(
            auc=chance["estimate"],
            balanced_accuracy=[self.trials.estimate(r, "balanced_accuracy").value for r in self.results],
            auc_low=chance["ci_low_holm"],
            auc_high=chance["ci_high_holm"],
            p=chance["p_holm"],
            auc_pooled=self.trials.pooled,
            tokens=len(self.data.tokens),
        )

    @cached_property
    def speakers(self) -> pd.DataFrame:
        """A row for each result and speaker: the scores that the ANOVA compares."""
        if self.trials.subject is None:
            return pd.DataFrame(columns=[*PAIR, "speaker", *METRICS])
        tables = [
            pd.DataFrame({metric: self.trials.by_subject(result, metric) for metric in METRICS})
            for result in self.results
        ]
        return self._stacked([table.reset_index(names="speaker") for table in tables])

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each token's held-out prediction, for each result and repeat, in the order of the input."""
        trials = self.trials
        order = np.lexsort((trials.rows, trials.of_split["repeat"]))
        places = trials.of_split[["repeat", "fold"]]
        tables = [places.join(predicted_columns(r.probabilities, trials.classes)) for r in self.results]
        table = self._stacked([table.iloc[order] for table in tables])
        return self._with_tokens(table, np.tile(trials.rows[order], len(tables)), [*PAIR, "repeat", "fold"])

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Each result against chance, what each set adds to the baseline, and each difference."""
        data, trials, recipe = self.data, self.trials, self.recipe
        places = {(result.features, result.classifier): i for i, result in enumerate(self.results)}
        gains = [
            (i, places[self.baseline, classifier])
            for (features, classifier), i in places.items()
            if self.baseline
            and (self.baseline, classifier) in places
            and set(features.split("+")) > set(self.baseline.split("+"))
        ]
        costs = [refit_cost(data, trials, recipe, name, self.classifiers[by]) for name, by in places]
        again = partial(refit, data, recipe, self.classifiers, self.run)
        # Shuffling the labels would not reach a model that learns from answers.
        allowed = self.may_refit and self.listening.targets is None
        return significance(trials, self.results, again if allowed else None, costs, gains)

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """The summary as recorded (`quiet`) and in each listening condition, with its `noise` and `snr`."""
        tables = [self.summary.assign(condition="quiet", noise="", snr=np.nan)]
        for n, heard in enumerate(self.listening.conditions):
            results = [replace(result, probabilities=result.in_conditions[n]) for result in self.results]
            summary = replace(self, results=results, may_refit=False).summary
            tables.append(summary.assign(condition=heard.name, noise=heard.kind, snr=heard.snr))
        table = pd.concat(tables, ignore_index=True)[["condition", "noise", "snr", *self.summary.columns]]
        return table if self.listening.conditions else table[:0]

    @cached_property
    def cues(self) -> pd.DataFrame:
        """The direction and size of each cue's difference between the classes, as `explain` gives them."""
        return (
            own_cue_effects(self.data, self.recipe, self.trials.design)
            if self.recipe.cues
            else pd.DataFrame()
        )

    def token_probabilities(self, result: Result) -> Floats:
        """Each token's held-out probabilities, as the mean over the repeats."""
        return pd.DataFrame(result.probabilities).groupby(self.trials.rows).mean().to_numpy()

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """A row for each result: its agreement with the listeners, their ceiling, and the intervals."""
        if (counts := self.listening.counts) is None:
            return pd.DataFrame(columns=[*PAIR, *MEASURES])
        trials, answered = self.trials, counts.any(axis=1)
        groups = next(
            (
                codes
                for each in trials.clusters
                if (codes := renumber(each[answered])).max() + 1 >= FEWEST_GROUPS
            ),
            renumber(trials.tokens[answered]),
        )
        models = [self.token_probabilities(result)[answered] for result in self.results]
        table = agreement(
            trials.token_classes[answered], counts[answered], models, groups, trials.design.seed
        )
        return self.summary[PAIR].join(table).assign(tokens=answered.sum())

    @cached_property
    def psychometric(self) -> pd.DataFrame:
        """At each step of the continuum, the share of each class for the listeners and for each result."""
        counts, steps, classes = self.listening.counts, self.listening.steps, self.trials.classes
        if counts is None or steps is None:
            return pd.DataFrame(columns=["class", "source", "step", "share", "margin", "boundary", "slope"])
        used = counts.any(axis=1) & steps.notna().to_numpy()
        sources = {"listeners": shares(counts[used])}
        sources |= {f"{r.features}, {r.classifier}": self.token_probabilities(r)[used] for r in self.results}
        return psychometric(steps.to_numpy()[used], sources, classes)

    def prototype_counts(self, result: Result) -> pd.DataFrame:
        """The `row` of each token that an RVM `kept`, and the models it `trained`; most often kept first."""
        size = len(self.data.tokens)
        chosen = result.kept if self.classifiers[result.classifier].prototypes else None
        kept = np.bincount(np.concatenate([np.zeros(0, int), *(chosen or [])]), minlength=size)
        trained = np.bincount(np.concatenate([split.train for split in self.trials.splits]), minlength=size)
        table = pd.DataFrame({"row": np.arange(size), "kept": kept, "trained": trained})
        return table[kept > 0].sort_values("kept", ascending=False, kind="stable")

    @cached_property
    def prototypes(self) -> pd.DataFrame:
        """Each RVM's relevance vectors: a token was `kept` by so many of the models that it `trained`."""
        table = self._stacked([self.prototype_counts(result) for result in self.results])
        return self._with_tokens(table.drop(columns="row"), table["row"].to_numpy(), PAIR)

    @property
    def skipped(self) -> pd.DataFrame:
        """The tokens that could not be used, each with its reason."""
        return self.data.skipped

    @cached_property
    def settings(self) -> dict[str, object]:
        """Every setting that was used."""
        recipe = self.recipe.as_json()
        recipe["feature_settings"] = recipe.pop("settings")
        return {
            "source": self.data.name,
            "selection": self.selection.given,
            **asdict(self.trials.design),
            "hold_out": list(self.trials.design.hold_out),
            **recipe,
            "feature_versions": {name: each.versions for name, each in self.recipe.sets.items()},
            "classifiers": list(self.classifiers),
            "baseline": self.baseline,
            "test_in": [heard.name for heard in self.listening.conditions],
            "responses": self.listening.options.responses
            if isinstance(self.listening.options.responses, str)
            else None,
            "train_on_responses": self.listening.options.train_on_responses,
            "classes": self.trials.classes,
        }
