"""What a comparison found, as tables, and writing them."""

import json
import platform
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from .. import reports
from ..corpora import write_table
from ..evaluation.scores import METRICS, score
from ..evaluation.significance import significance
from ..evaluation.statistics import anova as anova
from ..runtime import StrPath
from ..runtime.output import staged_folder
from ..runtime.tables import beside
from .dataset import Recipe
from .learners import predicted_columns
from .validation import Result, Trials
from .wording import caveats, findings

PAIR = ["features", "classifier"]


class Comparison:
    """The outcome of `compare`. Each table is worked out when it is first asked for."""

    def __init__(self, trials: Trials, recipe: Recipe, results: list[Result]) -> None:
        self.trials, self.recipe, self.results = trials, recipe, results

    def _stacked(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        """One table for each result, under each other and headed by the result's names."""
        keys = [(result.features, result.classifier) for result in self.results]
        return pd.concat(tables, keys=keys, names=PAIR).reset_index(PAIR).reset_index(drop=True)

    def _with_tokens(self, table: pd.DataFrame, rows: Any, leading: list[str]) -> pd.DataFrame:
        whole = beside(self.trials.data.tokens.iloc[rows].reset_index(drop=True), table)
        return whole[[*leading, *whole.columns.drop(leading)]]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each result, group, repeat and fold. A fold that lacks a class has no AUC."""
        trials, tables = self.trials, []
        for result in self.results:
            table = trials.table.copy()
            for metric in METRICS[:-1]:
                table[metric] = score(metric, trials.y, result.probabilities, trials.folds.codes).values
            table["auc"] = table["auc"].where(trials.complete)
            tables.append(table.assign(vectors=np.nan if result.kept is None else result.vectors))
        return self._stacked(tables)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each result: means over folds, the AUC's 95% interval, and its p against chance."""
        by_group = self.scores.groupby([*PAIR, "group"], sort=False)[METRICS].mean()
        table = by_group.groupby(PAIR, sort=False).mean().reset_index()
        chance = self.tests[self.tests["test"] == "chance"]
        return table.assign(
            auc=chance["estimate"],
            auc_low=chance["ci_low"],
            auc_high=chance["ci_high"],
            p=chance["p"],
            auc_pooled=self.trials.pooled,
            tokens=len(self.trials.data.tokens),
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
        """Each result against chance, and each difference between two results."""
        return significance(self.trials, self.results)

    def prototype_counts(self, result: Result) -> pd.DataFrame:
        """The `row` of each token that an RVM `kept`, and the models it `trained`; most often kept first."""
        size = len(self.trials.data.tokens)
        chosen = result.kept if result.classifier.startswith("rvm") else None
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
        return self.trials.data.skipped

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know to trust the figures."""
        return caveats(self.trials, self.recipe, self.results)

    @property
    def finding(self) -> str:
        """The result in a sentence or two."""
        return findings(self.trials, self.summary, self.tests)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings and versions used."""
        recipe = asdict(self.recipe)
        recipe["feature_settings"] = recipe.pop("settings")
        packages = [
            "cochlearn",
            "numpy",
            "scipy",
            "numba",
            "scikit-learn",
            "pandas",
            "soxr",
            "librosa",
            "sklearn-rvm",
        ]
        return {
            "source": self.trials.data.name,
            "selection": self.trials.data.selection,
            **asdict(self.trials.design),
            **recipe,
            "classifiers": list(dict.fromkeys(result.classifier for result in self.results)),
            "classes": self.trials.classes,
            "versions": {"python": platform.python_version(), **{name: version(name) for name in packages}},
        }

    def write(self, folder: StrPath, *, pdf: bool = False) -> None:
        """Write the tables, figures, settings and report.html. All of them appear, or none.

        Figures are PNG and SVG, and with `pdf` also PDF, which takes longer than the other two together.
        """
        from .report import draw_figures, make_page, printed_summary

        with staged_folder(folder, self.trials.data.inputs) as stage:
            for name in ("summary", "scores", "speakers", "predictions", "tests", "prototypes", "skipped"):
                write_table(getattr(self, name), stage / f"{name}.csv")
            figures = draw_figures(self)
            texts = {
                "summary.md": reports.markdown_table(printed_summary(self)),
                "summary.tex": reports.latex_table(printed_summary(self)),
                "settings.json": json.dumps(self.settings, indent=2, default=str) + "\n",
                "report.html": make_page(self, figures).html(),
            }
            for name, text in texts.items():
                (stage / name).write_text(text, encoding="utf-8")
            for name, figure in figures.items():
                for kind in ("png", "svg", "pdf") if pdf else ("png", "svg"):
                    reports.save_figure(figure, stage / f"{name}.{kind}", dpi=200)

    def _repr_html_(self) -> str:
        from .report import draw_figures, make_page

        return make_page(self, draw_figures(self))._repr_html_()

    def __repr__(self) -> str:
        table = self.summary[[*PAIR, *METRICS]].round({"vectors": 1}).dropna(axis=1, how="all")
        table["p"] = ["<0.001" if p < 0.001 else f"{p:.3f}" for p in self.summary["p"]]
        return table.round(3).to_string(index=False, na_rep="-")
