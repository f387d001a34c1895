"""`compare`: cross-validate classifiers on feature sets, and test the results."""

from dataclasses import replace
from functools import cached_property

from ...corpora import Selection
from ...evaluation.agreement import MEASURES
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
from ..recipe import Recipe
from .fitting import cross_validate
from .layout import with_subfolders
from .listening import Plan
from .options import ListeningOptions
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
        Each result against chance, what each set adds to the baseline, and each difference.
    conditions, agreement, psychometric : DataFrame
        The scores in each condition of `test_in`, and the models beside the listeners' `responses`.
    cues : DataFrame
        The difference between the classes in each of the user's cues, with its interval.
    prototypes, skipped : DataFrame
        The tokens that each RVM kept, and those that could not be used.
    finding : str
    notes : list of str
        The result in words, and what a reader must know to trust it.
    failures : list of (str, str, str)
        The features, the classifier and the reason, for each that gave no result.
    data, selection, recipe, classifiers, trials, results, run, baseline, listening, may_refit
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

    def write(self, folder: StrPath, *, pdf: bool = False, embed_audio: bool = False) -> None:
        """Write the tables, figures, settings and report.html. All of them appear, or none.

        Figures are PNG and SVG, and with `pdf` also PDF, which takes longer than the other two together.
        Clips of the prototypes go beside the page, or with `embed_audio` inside it.
        """
        from .report import make_report

        make_report(self, "embedded" if embed_audio else "beside").write(folder, self.data.inputs, pdf=pdf)

    def _repr_html_(self) -> str:
        from .report import make_report

        return make_report(self, "none")._repr_html_()

    def __repr__(self) -> str:
        summary = self.summary
        table = summary[[*PAIR, *METRICS]].round({"vectors": 1}).dropna(axis=1, how="all")
        table["p"] = ["<0.001" if p < 0.001 else f"{p:.3f}" for p in summary["p"]]
        tables = [
            table,
            self.conditions[["condition", *PAIR, "auc", "accuracy"]],
            self.agreement[[*PAIR, *MEASURES]],
        ]
        return "\n\n".join(each.round(3).to_string(index=False, na_rep="-") for each in tables if len(each))


def _with_baseline(
    data: Dataset, label: str, options: FeatureOptions, settings: FeatureSettings | None, baseline: str
) -> Recipe:
    """The baseline first, then each other set alone, and then each joined to the baseline."""
    others = options.features or data.recipe(label, options, settings).features
    if others == (baseline,) and options.cues and "path" in data.tokens:
        others = data.recipe(label, replace(options, cues=(), log=False), settings).features
    recipe = data.recipe(label, replace(options, features=(baseline, *others)), settings)
    base = recipe.features[0]
    joined = ["+".join(dict.fromkeys(f"{base}+{name}".split("+"))) for name in recipe.features[1:]]
    if not set(joined) - {base}:
        raise ValueError(f"--baseline {baseline} needs another feature set to add to it; name one with -f")
    known = {frozenset(name.split("+")) for name in recipe.features}
    new = [name for name in dict.fromkeys(joined) if frozenset(name.split("+")) not in known]
    return replace(recipe, features=(*recipe.features, *new))


@takes_options
def compare(
    source: Source,
    label: str,
    *,
    classifiers: object = None,
    baseline: str | None = None,
    options: FeatureOptions,
    design: DesignOptions,
    listening: ListeningOptions,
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
    baseline : str, optional
        A feature set. Each other set is joined to it too, and the gain in AUC is tested.
    options, design, listening, settings, selection, run : optional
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
    if baseline:
        recipe = _with_baseline(data, label, options, settings, baseline)
    else:
        recipe = data.recipe(label, options, settings)
    chosen = find_classifiers(several([] if classifiers is None else classifiers) or ("rvm", "svm"), recipe)
    complete = not all(each.listener for each in chosen.values())
    data = data.labelled(label, recipe, complete=complete, per=design.per and data.find(design.per))
    if not options.speaker:
        data = with_subfolders(data, label, recipe.speaker, selection)
    design = make_design(data, label, recipe.speaker, design)
    plan = Plan(data, label, recipe, listening, design.seed)
    data = plan.trainable(replace(data, inputs=[*data.inputs, *plan.inputs]).with_groups(design.hold_out))
    if recipe.sets:
        make_splits(data, design, keep_going=run.keep_going)  # refuse a hopeless design before the slow step
    data, recipe = data.with_features(recipe, run, label)
    data, splits = make_splits(data, design, keep_going=run.keep_going)
    trials = Trials(data.values, token_codes(data), design, splits)
    failures: list[tuple[str, str, str]] = []
    heard = plan.carry_out(data, recipe, run)
    data = data.noting(*heard.notes)
    results = cross_validate(
        data, trials, recipe, list(chosen.values()), run, lambda *why: failures.append(why), heard
    )
    base = recipe.features[0] if baseline else None
    comparison = Comparison(data, selection, recipe, chosen, trials, results, run, base, failures, heard)
    if run.scheduler:  # the tests may refit, and the cluster may be gone by the time that they are asked for
        _ = comparison.tests
    return comparison
