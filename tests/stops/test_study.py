"""The prefix study on a corpus whose stops are single phones."""

import numpy as np
import pandas as pd
import pytest

from cochlearn.benchmarks.studies.options import Columns
from cochlearn.benchmarks.studies.prefix.corpus import prefix_corpus
from cochlearn.benchmarks.studies.prefix.segments import SHARE, by_class, mixed_difference
from cochlearn.corpora import Selection
from cochlearn.pipeline import extract_features

from .speech import write_word


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """VOT is 40 ms longer after a true prefix, and closure is the same."""
    folder = tmp_path_factory.mktemp("prefix")
    for n in range(16):
        write_word(
            folder / f"corpus/s{n // 8}/{n}.wav", f"dis{'abcdefgh'[n % 8]}", 0.06, 0.02 + n % 2 * 0.04, n
        )
    write_word(folder / "corpus/s0/vowel.wav", "disa", 0.06, 0.02, labels=["D", "IH0", "S", "AH0", "L"])
    classes = {"word": [f"dis{letter}" for letter in "abcdefgh"], "label": ["pseudo", "true"] * 4}
    pd.DataFrame(classes).to_csv(folder / "classes.csv", index=False)
    return folder


@pytest.mark.parametrize(
    "options", [{}, {"phones": 5}, {"split_stops": True}, {"phones": 5, "split_stops": True}]
)
def test_the_five_segments_are_measured(folder, options):
    corpus = prefix_corpus(folder / "corpus", Selection(join=folder / "classes.csv", **options), Columns())
    assert set(corpus.tokens["phones"]) == {"D IH0 S T-closure T-release"}
    assert corpus.skipped["reason"].tolist() == ["its last phone, 'AH0', is no stop"]
    table = by_class(extract_features(corpus, "durations")).set_index("segment")
    assert table.loc[["closure", "VOT"], "difference"].tolist() == pytest.approx([0, 40], abs=3)
    assert table.loc[SHARE, "mean_true"] == pytest.approx(100 * 100 / 160, abs=3)


def test_the_mixed_model_agrees_with_statsmodels():
    formulas = pytest.importorskip("statsmodels.formula.api")
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"word": rng.integers(14, size=120), "speaker": rng.integers(7, size=120), "all": 1})
    table["second"] = (table["word"] < 5).astype(float)
    effects = rng.normal(size=14)[table["word"]] + rng.normal(size=7)[table["speaker"]]
    table["y"] = table["second"] + effects + rng.normal(size=120)
    parts = {name: f"0 + C({name})" for name in ("word", "speaker")}
    fit = formulas.mixedlm("y ~ second", table, groups="all", re_formula="0", vc_formula=parts).fit()
    found = mixed_difference(
        table["y"].to_numpy(), table["second"].to_numpy(), [table[name] for name in parts]
    )
    assert found == pytest.approx((fit.params["second"], fit.bse["second"]), rel=0.01)
