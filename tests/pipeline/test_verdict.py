"""What a comparison of synthetic cues says: the finding, the baseline, failures and the methods."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import ColumnTransformer
from sklearn.metrics import balanced_accuracy_score

from cochlearn.pipeline import compare
from cochlearn.pipeline.comparison.methods import methods


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    speaker, word = np.indices((10, 30)).reshape(2, -1)
    y = (word % 3 == 0).astype(int)
    duration = rng.normal(size=300) + 1.5 * y
    cues = {
        "duration": duration,
        "echo": duration + rng.normal(size=300),
        "new": rng.normal(size=300) + 2 * y,
    }
    return pd.DataFrame({"speaker": speaker, "word": word, "label": y, **cues})


def run(table, **options):
    return compare(
        table, "label", **{"cues": "duration", "classifiers": "gaussian", "shuffles": 0, **options}
    )


def test_a_baseline_leads_the_report_with_what_each_set_adds(table):
    sets = [(name, ColumnTransformer([(name, "passthrough", [name])])) for name in ("echo", "new")]
    found = run(table, features=sets, baseline="cues", hold_out="speaker")
    auc = found.summary.set_index("features")["auc"]
    assert list(auc.index) == ["cues", "echo", "new", "cues+echo", "cues+new"]
    gains = found.tests.query("test == 'baseline'").set_index("features")
    assert gains["estimate"].tolist() == pytest.approx((auc[gains.index] - auc["cues"]).tolist())
    assert found.finding.startswith("Beyond cues, new adds information")
    assert "echo is not shown to add" in found.finding
    with pytest.raises(ValueError, match="needs another feature set"):
        run(table, baseline="cues")


def test_balanced_accuracy_is_scikit_learns(table):
    found = run(table)
    folds = [fold for _, fold in found.predictions.astype({"label": str}).groupby("fold")]
    expected = np.mean([balanced_accuracy_score(fold["label"], fold["predicted"]) for fold in folds])
    assert found.summary["balanced_accuracy"].item() == pytest.approx(expected)


class Failing(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise ValueError("there are too few tokens")

    def predict_proba(self, X):
        raise NotImplementedError


def test_one_classifiers_failure_leaves_the_others_results(table):
    found = run(table, classifiers=[Failing(), "gaussian"])
    assert found.summary["classifier"].tolist() == ["gaussian"]
    assert found.notes[0] == "There is no result for failing on cues: there are too few tokens."
    assert "Failing" not in methods(found)
    with pytest.raises(ValueError, match="failing on cues: there are too few"):
        run(table, classifiers=Failing())


def test_the_methods_are_those_of_the_run(table):
    grid, plain = methods(run(table, normalise="speaker")), methods(run(table, hold_out="none"))
    assert "5 × 5 grid" in grid
    assert "25-fold" not in grid
    assert "variance by speaker and word" in grid
    assert "z-scores within each speaker, using all its tokens" in grid
    assert "All other fitting" in grid
    assert "5-fold cross-validation, stratified by class" in plain
    assert "All fitting, scaling and tuning" in plain
    assert "permutation" not in grid + plain


def test_the_page_rounds_its_numbers(table):
    page = run(table, classifiers="rvm", hold_out="speaker")._repr_html_()
    cells = pd.Series(page.split("&lt;td")[1:]).str.extract(r"&gt;(.*?)&lt;")[0]
    assert cells.str.fullmatch(r"-?\d\.\d{3}").sum() > 5
    assert not cells.str.contains(r"\.\d{4}").any()
