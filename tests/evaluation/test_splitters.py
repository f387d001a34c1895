import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

from cochlearn.evaluation import HeldOutFolds
from cochlearn.evaluation.groups import crossed, determines, group_codes
from cochlearn.pipeline import compare


def deal_folds(y, columns, folds, seed):
    return HeldOutFolds(n_splits=folds, random_state=seed).split(y, y, np.column_stack(columns))


@given(st.integers(0, 10**6), st.lists(st.integers(2, 30), min_size=1, max_size=3), st.integers(2, 6))
def test_each_token_is_tested_once_and_no_held_out_value_leaks(seed, sizes, folds):
    rng = np.random.default_rng(seed)
    columns = [rng.integers(size, size=80) for size in sizes]
    splits = list(deal_folds(rng.integers(3, size=80), columns, folds, seed))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(80))
    for train, test in splits:
        assert not any(set(codes[train]) & set(codes[test]) for codes in columns)


def test_folds_share_each_class_evenly():
    words = np.repeat(np.arange(40), 3)
    y = (words < 10).astype(int)
    for groups in (words, np.arange(120)):
        for _, test in deal_folds(y, [groups], 5, 0):
            assert np.bincount(y[test]).tolist() == [18, 6]


def test_as_many_folds_as_speakers_leaves_one_out_however_uneven_they_are():
    speakers = np.repeat(np.arange(6), [100, 1, 2, 40, 3, 3])
    splits = deal_folds(speakers % 2, [speakers], 15, 0)
    assert sorted(np.unique(speakers[test]).item() for _, test in splits) == list(range(6))


def test_seeds_give_different_partitions():
    speakers = np.repeat(np.arange(20), np.arange(20) + 5)
    y = np.arange(len(speakers)) % 2
    partitions = {
        frozenset(tuple(test) for _, test in deal_folds(y, [speakers], 5, seed)) for seed in range(10)
    }
    assert len(partitions) == 10


def test_a_nested_column_needs_no_folds_of_its_own():
    recordings = np.arange(60) // 3
    assert [codes.max() + 1 for codes in crossed([recordings, recordings // 4])] == [5]
    assert len(crossed([recordings, np.arange(60) % 3])) == 2


def test_spellings_of_a_word_are_one_group():
    assert group_codes(pd.Series(["Café", "cafe\u0301 ", "01", "1"])).tolist() == [2, 2, 0, 1]


def test_one_exception_does_not_hide_that_the_word_gives_the_label():
    words = np.arange(200) % 20
    y = words % 2
    y[0] = 1
    assert determines(words, y)
    assert not determines(words, np.arange(200) // 100)


def test_the_splitter_deals_the_folds_of_compare_and_works_in_scikit_learn():
    speaker, word = np.indices((6, 10)).reshape(2, -1)
    x = np.random.default_rng(0).normal(size=60) + 4 * (word % 2)
    table = pd.DataFrame({"speaker": speaker, "word": word, "label": word % 2, "x": x})
    folds = HeldOutFolds(["speaker", "word"], 3, n_repeats=2, random_state=4)
    found = compare(table, "label", cues="x", classifiers="gaussian", folds=3, repeats=2, seed=4)
    tests = [test.tolist() for _, test in folds.split(table, table["label"])]
    assert tests == [split.test.tolist() for split in found.trials.splits]

    data, groups, folds = (table[["x"]], table["label"]), table[["speaker", "word"]], HeldOutFolds(n_splits=3)
    assert len(cross_val_score(LogisticRegression(), *data, groups=groups, cv=folds)) == 9
    assert (
        GridSearchCV(LogisticRegression(), {"C": [1, 10]}, cv=folds).fit(*data, groups=groups).best_score_
        > 0.9
    )
