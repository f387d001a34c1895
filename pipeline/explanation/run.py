"""`explain`: which cue carries a distinction, where and when, and what a model makes of it."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike

from ...corpora import Selection
from ...evaluation.design import DesignOptions
from ...features.settings import FeatureSettings
from ...reports.files import check_report
from ...runtime import StrPath
from ...runtime.options import Run, takes_options
from ..comparison.layout import with_subfolders
from ..comparison.run import compare
from ..dataset import Dataset, Source
from ..options import FeatureOptions
from .description import Description
from .results import Findings
from .wording import caveats, finding


def check_output(folder: StrPath, inputs: Iterable[StrPath], *, pdf: bool = True) -> None:
    """Raise `ValueError` if the report could not be written there."""
    check_report(
        folder,
        tables=["cues", "regions", "importance"],
        data=["gating", "rhythm_regions", "learning", "measures"],
        figures=["cues", "where", "classes", "gating", "importance", "learning"],
        pdf=pdf,
        inputs=inputs,
    )


class Explanation(Findings):
    """The outcome of `explain`. Each table is worked out when it is first asked for.

    Attributes
    ----------
    finding : str
    notes : list of str
        The result in words, and what a reader must know to trust it.
    cues : DataFrame
        Each cue's `difference` in its `unit`, the `second` class minus the `first`, and whether it `survives`
        correction for all the cues and regions.
    regions : DataFrame
        Where the cochleagrams differ: `start` to `end`, as shares of the token, and `low_hz` to `high_hz`.
    gating : DataFrame
        The held-out `auc` once a share of the token is `heard`.
    importance : DataFrame
        The `auc_lost` without each group of features, each band and each part of the token.
    learning : DataFrame
        The held-out `auc` from fewer training tokens, speakers and words.
    skipped : DataFrame
        The tokens that the model could not use.
    comparison : Comparison
        The cross-validation whose best model is explained.
    description : Description
        The measured cues and the mean pictures that the tables and figures come from.

    Examples
    --------
    >>> table = pd.DataFrame({"stop": ["b"] * 20 + ["p"] * 20, "vot_ms": [*range(5, 25), *range(50, 70)]})
    >>> explain(table, "stop", cues="vot_ms").cues[["cue", "unit", "second", "difference", "survives"]]
          cue unit second  difference  survives
    0  vot_ms   ms      p        45.0      True
    """

    @property
    def finding(self) -> str:
        """The result in a few sentences. They name only what survives correction."""
        return finding(self)

    @property
    def notes(self) -> list[str]:
        """What a reader must know to trust the figures."""
        return caveats(self)

    def write(self, folder: StrPath, *, pdf: bool = True) -> None:
        """Write the tables, the figures as PNG, SVG and PDF, and report.html. All of them appear, or none."""
        from .report import make_report

        check_output(folder, self.comparison.data.inputs, pdf=pdf)
        report, progress = make_report(self), self.description.run.progress
        progress("Writing the report", 0, 1)
        report.write(folder, self.comparison.data.inputs, pdf=pdf)
        progress("Writing the report", 1, 1)

    def _repr_html_(self) -> str:
        from .report import make_report

        return make_report(self)._repr_html_()

    def __repr__(self) -> str:
        return self.finding


@takes_options
def explain(
    source: Source,
    label: str,
    *,
    classifiers: object = None,
    baseline: str | None = None,
    output: StrPath | None = None,
    pdf: bool = True,
    options: FeatureOptions,
    design: DesignOptions,
    settings: FeatureSettings | None,
    selection: Selection,
    run: Run,
) -> Explanation:
    """Find which cues tell the classes apart and by how much, where and when, and what a model uses.

    The cues and regions describe the tokens, whatever the model. Gating, importance and the learning curves
    are of the model; of several feature sets and classifiers, the one with the best held-out AUC.

    Parameters
    ----------
    source : path, DataFrame, Corpus or Extraction
        A folder, a token table or a table of cues.
    label : str
        The column that holds the classes.
    classifiers : list, default ``["rvm"]``
        Names, or scikit-learn classifiers.
    baseline : str, optional
        A feature set that each of the others is joined to, as in `compare`.
    output : path, optional
        Write the report to this folder as well. One that would be refused is refused before the work.
    pdf : bool
        Whether that report has its figures as PDF too.
    options, design, settings, selection, run : optional
        The options below, as whole groups.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> table = pd.DataFrame({"stop": ["b"] * 20 + ["p"] * 20, "vot_ms": [*range(5, 25), *range(50, 70)]})
    >>> explain(table, "stop", cues="vot_ms").finding.partition(". ")[0]
    'In “p”, compared with “b”, vot_ms is 45 ms longer (41 to 49)'
    """
    if output is not None:
        check_output(output, [source] if isinstance(source, str | PathLike) else [], pdf=pdf)
    groups = {"options": options, "design": design, "settings": settings, "selection": selection, "run": run}
    comparison = compare(source, label, classifiers=classifiers or "rvm", baseline=baseline, **groups)
    data, recipe, settled = comparison.data, comparison.recipe, comparison.trials.design
    if len(data.skipped):  # a token that the model cannot use may still have most of the cues
        data = Dataset.open(source, selection)
        recipe = replace(recipe, settings=data.settled(settings))
        data = data.labelled(settled.label, recipe, complete=False)
        data = with_subfolders(data, settled.label, recipe.speaker, selection)
    explanation = Explanation(comparison, Description.of(data, settled, recipe, run))
    if output is not None:
        explanation.write(output, pdf=pdf)
    return explanation
