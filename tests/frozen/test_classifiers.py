"""The estimators' probabilities, the folds that `compare` deals, and its held-out probabilities."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from cochlearn import classifiers
from cochlearn.classifiers import catalogue
from cochlearn.pipeline import compare

from . import inputs

CUES = ["vot", "f0"]
MACHINES = {
    "rvm": classifiers.RVMClassifier,
    "rvm-cv": partial(classifiers.RVMClassifier, gamma="cv"),
    "svm": classifiers.SVMClassifier,
    "rvm-em": classifiers.EMRVMClassifier,
}
LISTENERS = {
    "gaussian": partial(classifiers.GaussianListener, CUES, context="vowel", log=True),
    "centred": partial(classifiers.CentredListener, CUES, talker="speaker", context="vowel", log=True),
    "compensator": partial(
        classifiers.IdealCompensator, CUES, talker="speaker", context="vowel", log=True, random_state=0
    ),
    "mixture": partial(classifiers.MixtureListener, CUES, group="sex", talker="speaker", log=True),
}
CLASSIFIERS = [*MACHINES, *LISTENERS]
CONTEXTS = {"centred": "vowel", "compensator": "vowel", "mixture": "sex"}

DESIGNS = {
    "default": {},
    "plain": {"hold_out": []},
    "seed": {"hold_out": [], "seed": 7, "folds": 3},
    "speaker": {"hold_out": ["speaker"]},
    "each_speaker": {"hold_out": ["speaker"], "folds": 10},
    "speaker_word": {"hold_out": ["speaker", "word"], "folds": 3},
    "per": {"per": "speaker", "hold_out": []},
    "per_word": {"per": "speaker", "hold_out": ["word"]},
    "repeats": {"hold_out": ["speaker"], "repeats": 3},
    "plain_repeats": {"hold_out": [], "repeats": 2},
}


def estimator_probabilities(name, classes):
    table = inputs.cues(classes)
    old = table["speaker"] < "s4"
    if name in MACHINES:
        x = np.log(table[CUES].to_numpy())
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        return MACHINES[name]().fit(x[old], table["label"][old]).predict_proba(x[~old])
    x = table.drop(columns="label")
    return LISTENERS[name]().fit(x[old], table["label"][old]).predict_proba(x[~old])


def predictions(table, name, **options):
    found = compare(table, "label", cues=CUES, log=True, classifiers=name, jobs=1, **options)
    return found.predictions.sort_values(["repeat", "item"])


def folds(design):
    table = inputs.cues(speakers=8, words=20)
    return predictions(table, "gaussian", **DESIGNS[design])[["repeat", "fold"]].to_numpy(int)


def uncalibrated(name):
    """The frozen values are the RVM's before calibration, which has tests of its own."""
    declared = catalogue.CLASSIFIERS[name]
    return replace(declared, make=lambda task: declared.make(task).set_params(calibrate=False))


def held_out(name, classes=2, **design):
    design = design or {"hold_out": ["speaker"], "folds": 3}
    classifier = uncalibrated(name) if name in ("rvm", "rvm-cv") else name
    table = predictions(inputs.cues(classes), classifier, context=CONTEXTS.get(name), **design)
    return table.filter(regex=r"^p\.").to_numpy(float)


# What each file in data/classifiers holds.
FILES = {
    "estimators": {
        f"{name}-{classes}": partial(estimator_probabilities, name, classes)
        for name in CLASSIFIERS
        for classes in (2, 3)
    },
    "folds": {design: partial(folds, design) for design in DESIGNS},
    "compare": {
        **{name: partial(held_out, name) for name in CLASSIFIERS},
        "rvm-three_classes": partial(held_out, "rvm", 3),
        "rvm-normalised": partial(held_out, "rvm", hold_out=["speaker"], normalise="speaker"),
        "svm-plain": partial(held_out, "svm", hold_out=[], folds=2),
        # A fold's number does not say what its model learned from, but the probabilities do.
        **{
            f"gaussian-{design}": partial(held_out, "gaussian", **DESIGNS[design])
            for design in ["speaker_word", "per", "per_word", "repeats"]
        },
    },
}


def check(file, case):
    found = FILES[file][case]()
    with np.load(inputs.DATA / "classifiers" / f"{file}.npz") as frozen:
        expected = frozen[case]
    assert found.shape == expected.shape
    if case.startswith("compensator"):
        # It samples, and another processor's rounding can send the chains along another path.
        np.testing.assert_allclose(found, expected, rtol=0, atol=0.08)
        assert np.abs(found - expected).mean() < 0.015
    elif case.startswith("rvm-em"):
        # sklearn-rvm's optimiser stops early, at a point that depends on the linear algebra's rounding.
        np.testing.assert_allclose(found, expected, rtol=0, atol=0.04)
        assert np.abs(found - expected).mean() < 0.004
    else:
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("case", FILES["estimators"])
def test_an_estimator_gives_the_same_probabilities(case):
    check("estimators", case)


@pytest.mark.parametrize("design", FILES["folds"])
def test_compare_deals_the_same_folds(design):
    check("folds", design)


@pytest.mark.parametrize("case", FILES["compare"])
def test_compare_gives_the_same_held_out_probabilities(case):
    check("compare", case)
