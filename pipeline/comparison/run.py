"""`compare`: cross-validate classifiers on feature sets, and test the results."""

from functools import cached_property

from ...corpora import Selection
from ...evaluation.design import DesignOptions
from ...evaluation.scores import METRICS
from ...evaluation.statistics import anova as anova
from ...evaluation.trials import Trials
from ...features.settings import FeatureSettings
from ...runtime import StrPath
from ...runtime.options import Run, takes_options
from ..dataset import Dataset, Source
from ..learners import find_classifiers
from ..options import FeatureOptions, several
from .fitting import cross_validate
from .results import PAIR, Results
from .splits import make_design, make_splits, token_codes
from .wording import caveats, findings


class Comparison(Results):
    """The outcome of `compare`. Each table is worked out when it is first asked for.

    Attributes
    ----------
    summary : DataFrame
        A row for each feature set and classifier.
    scores, speakers, predictions : DataFrame
        The same by fold, by speaker and by token.
    tests : DataFrame
        Each result against chance, and each difference between two results.
    prototypes, skipped : DataFrame
        The tokens that each RVM kept, and those that could not be used.
    finding : str
    notes : list of str
        The result in words, and what a reader must know to trust it.
    data, selection, recipe, classifiers, trials, results
        The tokens, options and held-out probabilities that the tables are made from.

    Examples
    --------
    >>> table = pd.DataFrame({"stop": ["b"] * 20 + ["p"] * 20, "vot": [*range(5, 25), *range(50, 70)]})
    >>> comparison = compare(table, "stop", cues="vot", classifiers="gaussian")
    >>> len(comparison.scores), len(comparison.predictions)
    (5, 40)
    """

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know to trust the figures."""
        return caveats(self)

    @property
    def finding(self) -> str:
        """The result in a sentence or two."""
        return findings(self)

    def write(self, folder: StrPath, *, pdf: bool = False) -> None:
        """Write the tables, figures, settings and report.html. All of them appear, or none.

        Figures are PNG and SVG, and with `pdf` also PDF, which takes longer than the other two together.
        """
        from .report import make_report

        make_report(self).write(folder, self.data.inputs, pdf=pdf)

    def _repr_html_(self) -> str:
        from .report import make_report

        return make_report(self)._repr_html_()

    def __repr__(self) -> str:
        table = self.summary[[*PAIR, *METRICS]].round({"vectors": 1}).dropna(axis=1, how="all")
        table["p"] = ["<0.001" if p < 0.001 else f"{p:.3f}" for p in self.summary["p"]]
        return table.round(3).to_string(index=False, na_rep="-")


@takes_options
def compare(
    source: Source,
    label: str,
    *,
    classifiers: object = None,
    options: FeatureOptions,
    design: DesignOptions,
    settings: FeatureSettings | None,
    selection: Selection,
    run: Run,
) -> Comparison:
    """Cross-validate every classifier on every feature set, with the same tokens and folds for all.

    Any scikit-learn transformer of the token table works in `features`. It is fitted in each training fold,
    and gets the labels only as `y`. A (name, estimator) pair names a transformer or a classifier.

    Parameters
    ----------
    source : path, DataFrame, Corpus or Extraction
        A folder, a token table or a table of cues.
    label : str
        The column that holds the classes.
    classifiers : list, default ``["rvm", "svm"]``
        Names, or scikit-learn classifiers, which get standardised features.
    options, design, settings, selection, run : optional
        The options below, as whole groups.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> table = pd.DataFrame({"speaker": list("abcd") * 10, "stop": ["b"] * 20 + ["p"] * 20})
    >>> table["vot"] = [*range(5, 25), *range(50, 70)]
    >>> compare(table, "stop", cues="vot", classifiers="gaussian").summary[["classifier", "auc"]]
      classifier  auc
    0   gaussian  1.0
    """
    data = Dataset.open(source, selection)
    label = data.find(label)
    recipe = data.recipe(label, options, settings)
    chosen = find_classifiers(several([] if classifiers is None else classifiers) or ("rvm", "svm"), recipe)
    complete = not all(each.listener for each in chosen.values())
    data = data.labelled(label, recipe, complete=complete, per=design.per and data.find(design.per))
    design = make_design(data, label, recipe.speaker, design)
    data = data.with_groups(design.hold_out)
    if recipe.sets:
        make_splits(data, design, keep_going=run.keep_going)  # refuse a hopeless design before the slow step
    data, recipe = data.with_features(recipe, run)
    data, splits = make_splits(data, design, keep_going=run.keep_going)
    trials = Trials(data.values, token_codes(data), design, splits)
    results = cross_validate(data, trials, recipe, list(chosen.values()), run)
    return Comparison(data, selection, recipe, chosen, trials, results)
