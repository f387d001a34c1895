"""What a comparison found, as tables."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ...classifiers.catalogue import Classifier
from ...corpora import Selection
from ...evaluation.scores import BY_CLASS, METRICS, score
from ...evaluation.significance import significance
from ...evaluation.trials import Result, Trials
from ...runtime.options import Run
from ...runtime.tables import beside
from ...runtime.types import Codes
from ..dataset import Dataset
from ..learners import predicted_columns
from ..recipe import Recipe
from .fitting import refit, refit_cost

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
        return significance(trials, self.results, again, costs, gains)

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
            "classes": self.trials.classes,
        }
