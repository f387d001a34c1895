"""The prefix study's results as tables and sentences, with the paper's own figures beside them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import nan
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ....corpora.columns import is_synthetic
from ....pipeline import Comparison, Extraction
from .segments import by_class, printed

FOLDS = 5
PER_SPEAKER, POOLED, NEW_WORDS = "per speaker", "pooled", "new words"
_HOW = {PER_SPEAKER: "a model for each speaker", POOLED: "speakers pooled", NEW_WORDS: "words held out"}

MODELS = {
    ("durations", "rvm"): "RVM",
    ("durations", "svm"): "SVM",
    ("durations", "gaussian"): "Gaussian",
    ("prominence", "rvm"): "APS",
    ("energy", "rvm"): "energy",
    ("prominence_ncm", "rvm"): "NCM",
    ("sketch", "rvm"): "sketch",
}


class Contrast(NamedTuple):
    """Two models on one measure, and the paper's F(1, 4) and p where it tests them."""

    simulation: str
    metric: str
    first: str
    second: str
    paper_f: float = nan
    paper_p: float = nan
    paper_sign: int = 0  # of first minus second, where the paper finds a significant difference


CONTRASTS = [
    Contrast("A", "auc", "RVM", "SVM", 7.31, 0.053),
    Contrast("A", "vectors", "RVM", "SVM", 34.42, 0.004, -1),
    Contrast("B", "auc", "APS", "energy", 11.94, 0.025, -1),
    Contrast("B", "vectors", "APS", "energy", 0.02, 0.90),
    Contrast("C", "auc", "APS", "NCM", 12.27, 0.025, +1),
    Contrast("C", "vectors", "APS", "NCM", 54.49, 0.0018, -1),
    Contrast("added", "auc", "Gaussian", "RVM"),
    Contrast("added", "auc", "Gaussian", "SVM"),
    Contrast("added", "auc", "sketch", "energy"),
    Contrast("added", "vectors", "sketch", "energy"),
]


def _outcome(contrast: Contrast, sign: int) -> str:
    """The significant difference in words, given the sign of first minus second."""
    if not sign:
        return "no clear difference"
    higher, lower = (contrast.first, contrast.second)[::sign]
    return f"{higher} higher" if contrast.metric == "auc" else f"{lower} sparser"


@dataclass(frozen=True)
class Study:
    """What was run, and what came of it. A `generated` corpus lasts only as long as the run."""

    source: Path
    generated: bool
    found: Extraction
    comparisons: dict[str, list[Comparison]]

    @cached_property
    def synthetic(self) -> bool:
        return is_synthetic(self.found.tokens)

    @property
    def main_design(self) -> str:
        """The paper's where the corpus allows it, and otherwise the strictest."""
        return next(name for name in (PER_SPEAKER, NEW_WORDS, POOLED) if name in self.comparisons)

    def table(self, of: Callable[[Comparison], pd.DataFrame]) -> pd.DataFrame:
        """One table of every comparison, under each other, with its `design` and `model` in front."""
        parts = {name: pd.concat(map(of, pair)) for name, pair in self.comparisons.items()}
        table = pd.concat(parts, names=["design", None]).reset_index("design").reset_index(drop=True)
        models = [MODELS[pair] for pair in zip(table["features"], table["classifier"], strict=True)]
        table.insert(1, "model", models, allow_duplicates=True)
        return table

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.table(lambda comparison: comparison.summary)

    @cached_property
    def tests(self) -> pd.DataFrame:
        return self.table(lambda comparison: comparison.tests)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A row for each design and contrast. Where a t test stands in for the ANOVA, `f` is t squared."""
        tests = {}
        for test in self.tests.query("test == 'difference' and decides").to_dict("records"):
            versus = MODELS[test["versus_features"], test["versus_classifier"]]
            tests[test["design"], test["metric"], test["model"], versus] = test
            flipped = {"estimate": -test["estimate"], "ci_low": -test["ci_high"], "ci_high": -test["ci_low"]}
            tests[test["design"], test["metric"], versus, test["model"]] = test | flipped
        rows = []
        for design in self.comparisons:
            for contrast in CONTRASTS:
                test = tests[design, contrast.metric, contrast.first, contrast.second]
                sign = (1 if test["estimate"] > 0 else -1) if test["p"] < 0.05 else 0
                row = {"design": design} | {name: getattr(contrast, name) for name in Contrast._fields[:4]}
                row["difference"] = test["estimate"]
                row |= {name: test[name] for name in ("ci_low", "ci_high", "method", "df")}
                row["f"] = test["statistic"] ** (1 if test["method"] == "anova" else 2)
                row |= {"p": test["p"], "eta_squared": test["effect_size"]}
                row |= {"outcome": _outcome(contrast, sign), "paper_f": contrast.paper_f}
                paper = None if contrast.simulation == "added" else _outcome(contrast, contrast.paper_sign)
                rows.append(row | {"paper_p": contrast.paper_p, "paper_outcome": paper})
        return pd.DataFrame(rows)

    @cached_property
    def speakers(self) -> pd.DataFrame:
        """Each speaker's tokens of each class, and whether they were enough for a model of their own."""
        tokens = self.found.tokens
        counts = pd.crosstab(tokens.get("speaker", pd.Series("all", tokens.index)), tokens["label"])
        own = self.comparisons[PER_SPEAKER][0].speakers["speaker"] if PER_SPEAKER in self.comparisons else []
        counts = counts.iloc[(-counts.min(axis=1)).argsort(kind="stable")]  # the best supplied first
        counts = counts.add_suffix(" tokens").assign(**{"own model": counts.index.isin(own)})
        return counts.rename_axis(index="speaker", columns=None).reset_index()

    @cached_property
    def segments(self) -> pd.DataFrame:
        return by_class(self.found)

    def lead(self) -> str:
        """The result in two sentences."""
        scores = self.summary[self.summary["design"] == self.main_design].set_index("model")
        findings = self.findings[self.findings["design"] == self.main_design]
        claims = findings[findings["paper_p"] < 0.05]
        recurring = (claims["outcome"] == claims["paper_outcome"]).sum()
        share = ("None", "One", "Two", "Three", "All")[recurring]
        corpus, design = "the synthetic" if self.synthetic else "this", _HOW[self.main_design]
        auc = scores["auc"]
        return (
            f"On {corpus} corpus, with {design}, the RVM has an AUC of {auc['RVM']:.2f} from segment "
            f"durations, {auc['APS']:.2f} from the primal sketch's prominence scores and "
            f"{auc['energy']:.2f} from energy (chance is 0.5). {share} of the paper's four significant "
            "differences can be seen here."
        )

    def shortfall(self) -> str | None:
        """Who lacked the tokens for a model of their own."""
        lacking, everyone = (~self.speakers["own model"]).sum(), len(self.speakers)
        if PER_SPEAKER not in self.comparisons:
            cause = f"Fewer than two speakers have {FOLDS} tokens of each class"
            cause = cause if "speaker" in self.found.tokens else "No column names the speaker"
            return (
                f"{cause}, so the paper's speaker-dependent models and its ANOVA over them could not be "
                "run. The results are those of pooled models."
            )
        if lacking:
            return (
                f"A speaker needs {FOLDS} tokens of each class for a model of their own, which leaves out "
                f"{lacking} of the {everyone}. Their tokens count in the pooled models only."
            )
        return None

    def brief(self) -> str:
        """A few lines for the terminal."""
        columns = ["features", "classifier", "auc", "accuracy", "vectors"]
        scores = self.summary.loc[self.summary["design"] == self.main_design, columns]
        table = scores.round(3).round({"vectors": 1}).to_string(index=False, na_rep="-")
        used = f"{len(self.found.tokens):,} tokens used"
        if skipped := len(self.found.skipped):
            used += f", {skipped:,} skipped: see skipped.csv"
        segments = printed(self.segments).to_string(index=False, float_format="{:.1f}".format) + "\n"
        return "\n".join(
            filter(None, [*self.found.notes, segments, table, self.lead(), self.shortfall(), used])
        )
