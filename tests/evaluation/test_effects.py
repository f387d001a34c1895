import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from cochlearn.evaluation.effects import class_effect, class_pairs, cue_effects


def crossed(seed, level, *, effect=0.0, slope=0.0, speakers=12, words=12):
    """Speakers say most of the words. The label belongs to `level`."""
    rng = np.random.default_rng(seed)
    table = pd.MultiIndex.from_product([range(speakers), range(words), range(2)]).to_frame(False)
    table = table.set_axis(["speaker", "word", "token"], axis=1).sample(frac=0.7, random_state=seed)
    table["second"] = table[level] % 2 == 1
    table["side"] = table["second"] - 0.5
    own = effect + rng.normal(0, slope, speakers)[table["speaker"]]
    table["cue"] = own * table["side"] + rng.normal(size=len(table))
    table["cue"] += rng.normal(0, 2, speakers)[table["speaker"]] + rng.normal(0, 1, words)[table["word"]]
    return table


def effect_in(table):
    groups = {name: table[name].to_numpy() for name in ("speaker", "word")}
    return class_effect(table["cue"].to_numpy(), table["second"].to_numpy(), groups)


@pytest.mark.parametrize("level", ["token", "word", "speaker"])
def test_agrees_with_the_mixed_model_of_statsmodels(level):
    formulas = pytest.importorskip("statsmodels.formula.api")
    table = crossed(1, level, effect=1, slope=1)
    terms = {name: f"0 + C({name})" for name in ("speaker", "word")}
    terms |= {f"{name} slope": f"0 + C({name}):side" for name in ("speaker", "word") if name != level}
    with warnings.catch_warnings(action="ignore"):
        fit = formulas.mixedlm("cue ~ side", table, groups=np.zeros(len(table)), vc_formula=terms).fit()
    difference, spread = effect_in(table)
    assert difference == pytest.approx(fit.params["side"], abs=0.02 * fit.bse["side"] + 0.005)
    assert np.sqrt(spread.variance) == pytest.approx(fit.bse["side"], rel=0.03)


@pytest.mark.parametrize("level", ["token", "word", "speaker"])
def test_the_interval_covers_the_truth(level):
    found = [effect_in(crossed(seed, level, effect=1, slope=0.7)) for seed in range(80)]
    assert np.mean([abs(difference - 1) < spread.margin() for difference, spread in found]) >= 0.89


def test_without_groups_it_is_the_t_test():
    values, second = np.random.default_rng(0).normal(size=40), np.arange(40) >= 20
    difference, spread = class_effect(values, second, {})
    expected = stats.ttest_ind(values[second], values[~second], equal_var=False).confidence_interval()
    assert [difference - spread.margin(), difference + spread.margin()] == pytest.approx(
        list(expected), abs=0.005
    )


def test_a_speaker_who_says_more_of_one_class_makes_no_difference():
    speakers = np.repeat(np.arange(10), 20)
    second = np.tile(np.arange(20), 10) < 2 * speakers + 1
    values = 10.0 * speakers + np.random.default_rng(0).normal(size=200)
    assert values[second].mean() - values[~second].mean() > 20
    assert abs(class_effect(values, second, {"speaker": speakers}).difference) < 0.5


def test_each_cue_keeps_the_tokens_that_have_it():
    table = crossed(0, "token", effect=-2)
    cues = pd.DataFrame({"whole": table["cue"], "gappy": table["cue"].where(table["word"] > 3), "flat": 1.0})
    y, speakers = table["second"].to_numpy(int), table["speaker"].to_numpy()
    found = cue_effects(cues, dict.fromkeys(cues, "ms"), y, ["a", "b"], {"speaker": speakers}, speakers)
    assert found["tokens"].tolist() == [len(table), (table["word"] > 3).sum(), len(table)]
    assert found["survives"].tolist() == [True, True, False]
    assert found.loc[0, ["first", "second", "speakers_showing", "speakers"]].tolist() == ["a", "b", 12, 12]
    assert found.loc[0, "difference"] == pytest.approx(-2, abs=0.4)
    assert found.loc[0, "auc"] == pytest.approx(roc_auc_score(y, -table["cue"]))


def test_many_classes_are_set_against_the_commonest():
    assert class_pairs(np.arange(3)) == [(0, 1), (0, 2), (1, 2)]
    assert class_pairs(np.append(np.arange(20), 7)) == [(7, other) for other in range(20) if other != 7]
