"""How often the tests of `compare` find an effect in synthetic data that has none, and one that is planted.

Run it with ``python -m cochlearn.benchmarks.false_positives``. The mixed model needs statsmodels.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..evaluation.design import Design
from ..evaluation.groups import group_codes
from ..evaluation.significance import significance
from ..evaluation.splitters import deal_splits
from ..evaluation.trials import Result, Trials
from ..runtime.types import Floats

CUES = 5
SETS = {"first": slice(CUES), "second": slice(CUES, None), "both": slice(None)}
NULL_SHUFFLES = 100  # fewer than the default, to save time; the number bears on power only


@dataclass(frozen=True)
class Case:
    """A design in which every speaker says every item.

    `owner` is what the label belongs to: the `token`, the `word` or the `speaker`; with `habit`, each
    speaker has a class rate of their own. `slopes` gives each speaker a real cue, in a random direction.
    `effect` is what the table of power adds to one cue of the first set, from each class to the next.
    """

    speakers: int
    items: int
    effect: float
    owner: str = "token"
    classes: int = 2
    slopes: float = 0.0
    word_spread: float = 1.0
    options: dict[str, Any] = field(default_factory=lambda: {"hold_out": ("speaker",)})


_WORDS, _BOTH = {"hold_out": ("word",)}, {"hold_out": ("speaker", "word")}
CASES = {
    "one speaker": Case(1, 150, 0.6, options={}),
    "2 speakers held out": Case(2, 60, 1.2),
    "5 speakers held out": Case(5, 40, 0.7),
    "20 speakers held out": Case(20, 10, 0.7),
    "10 speakers held out, 5 repeats": Case(10, 12, 0.9, options={"hold_out": ("speaker",), "repeats": 5}),
    "10 speakers held out, 4 classes": Case(10, 20, 0.35, classes=4),
    "8 speakers, each with a cue of their own": Case(8, 30, 2.0, slopes=1.5),
    "20 speakers, each with a class rate of their own": Case(20, 10, 1.2, "habit"),
    "20 speakers, each of one class": Case(20, 10, 2.0, "speaker"),
    "5 speakers, a model each": Case(5, 40, 0.8, options={"per": "speaker"}),
    "10 words held out": Case(5, 20, 3.0, "word", options=_WORDS),
    "20 words held out": Case(5, 40, 2.0, "word", options=_WORDS),
    "30 words held out": Case(5, 60, 1.5, "word", options=_WORDS),
    "20 words and 6 speakers held out": Case(6, 40, 2.0, "word", options=_BOTH),
    "20 words, each held out alone (pooled AUC)": Case(5, 40, 2.0, "word", options=_WORDS | {"folds": 20}),
    "20 words held out, a model for each of 5 speakers": Case(
        5, 40, 2.0, "word", options=_WORDS | {"per": "speaker"}
    ),
    "12 similar words held out": Case(8, 24, 0.9, "word", word_spread=0.3, options=_WORDS),
    "27 similar words and 17 speakers held out": Case(17, 54, 0.45, "word", word_spread=0.3, options=_BOTH),
}


def simulate(case: Case, seed: int, effect: float = 0.0, added: float = 0.0) -> tuple[pd.DataFrame, Floats]:
    """Tokens, and two sets of cues in which speakers and words differ.

    Only one cue of each set tells the label: by `effect` in the first, and by `added` in the second.
    """
    rng = np.random.default_rng(seed)
    speaker, item = np.indices((case.speakers, case.items)).reshape(2, -1)
    word = item // 2
    habit = rng.random(len(item)) < rng.beta(1, 2, case.speakers)[speaker]
    y = {"token": item, "word": word, "speaker": speaker, "habit": habit}[case.owner] % case.classes

    def noise(codes: np.ndarray) -> Floats:
        return rng.normal(size=(codes.max() + 1, 2 * CUES))[codes]

    x = noise(np.arange(len(y))) + noise(speaker) + case.slopes * noise(speaker) * (y[:, None] - 0.5)
    tokens = pd.DataFrame({"speaker": speaker, "label": y})
    if case.owner == "word":
        x, tokens = x + case.word_spread * noise(word), tokens.assign(word=word)
    x[:, [0, CUES]] += np.outer(y, [effect, added])
    return tokens.astype(str), x


def discriminant(x: Floats, trials: Trials, names: Sequence[str]) -> list[Floats]:
    """Linear discriminant analysis in all folds at once, which is what makes thousands of runs affordable."""
    training = np.zeros((len(trials.splits), len(x)))
    for inside, split in zip(training, trials.splits, strict=True):
        inside[split.train] = 1
    members = training[:, None] * (trials.token_classes == np.arange(len(trials.classes))[:, None])
    counts, fold, found = members.sum(axis=2) + 1e-9, trials.folds.codes, []
    for name in names:
        cues = x[:, SETS[name]]
        means = members @ cues / counts[..., None]
        scatter = (training[:, None] * cues.T) @ cues - (means.swapaxes(1, 2) * counts[:, None]) @ means
        slopes = means @ np.linalg.inv(scatter / counts.sum(axis=1)[:, None, None])
        offsets = np.log(counts) - (slopes * means).sum(axis=2) / 2
        odds = np.einsum("tkc,tc->tk", slopes[fold], cues[trials.rows]) + offsets[fold]
        found.append(special.softmax(odds, axis=1))
    return found


def run_tests(case: Case, seed: int, effect: float, names: Sequence[str], added: float = 0.0) -> pd.DataFrame:
    """The table of tests for one data set. With the set `both`, the first is its baseline."""
    tokens, x = simulate(case, seed, effect, added)
    design = Design(
        label="label",
        speaker="speaker",
        seed=seed,
        shuffles=None if effect and len(names) == 1 else NULL_SHUFFLES,
        **case.options,
    )
    twins, y = np.arange(len(x)), tokens["label"].to_numpy(int)
    held = [group_codes(tokens[name]) for name in design.hold_out] or [twins]
    models = tokens[design.per] if design.per else pd.Series("all", tokens.index)
    groups = {name: np.flatnonzero(models == name) for name in sorted(models.unique())}
    splits = [s for name, rows in groups.items() for s in deal_splits(design, name, rows, y, held)]
    trials = Trials(tokens, twins, design, splits)
    results = [Result(n, "lda", p, None) for n, p in zip(names, discriminant(x, trials, names), strict=True)]
    return significance(trials, results, partial(_refit, x), gains=[(1, 0)] if "both" in names else [])


def _refit(x: Floats, shuffles: Sequence[Trials], results: Sequence[Result]) -> list[list[Floats]]:
    return [discriminant(x, trials, [result.features for result in results]) for trials in shuffles]


def mixed_model_p(case: Case, seed: int, effect: float) -> float:
    """Wald's one-sided p for the label, with random intercepts. This model is told which cue to look at."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    tokens, x = simulate(case, seed, effect)
    table = tokens.assign(cue=x[:, 0], label=tokens["label"].astype(int), everyone=0)
    if "word" in table:
        crossed = {name: f"0 + C({name})" for name in ("speaker", "word")}
        model = MixedLM.from_formula("cue ~ label", table, vc_formula=crossed, groups="everyone")
    else:
        slopes = "~label" if case.slopes else "1"
        model = MixedLM.from_formula("cue ~ label", table, re_formula=slopes, groups="speaker")
    with warnings.catch_warnings(action="ignore"):
        return float(special.ndtr(-model.fit().tvalues["label"]))


def null_rates(case: Case, runs: int) -> dict[str, float]:
    """With no effect: the share of runs with p < 0.05 against chance, and for the two sets' difference."""
    tests = pd.concat(run_tests(case, seed, 0, ["first", "second"]) for seed in range(runs))
    chance = tests[tests["test"] == "chance"]
    difference = tests[(tests["test"] == "difference") & (tests["metric"] == "auc")]
    return {
        "above chance": (chance["p"] < 0.05).mean(),
        "interval holds 0.5": ((chance["ci_low"] <= 0.5) & (chance["ci_high"] >= 0.5)).mean(),
        "difference": (difference["p"][difference["decides"]] < 0.05).mean(),
        "ANOVA alone": (difference["p"][difference["method"] == "anova"] < 0.05).mean(),
    }


def power(case: Case, runs: int) -> dict[str, float]:
    """With the planted effect: how often it is found, and how often the interval holds the mean AUC."""
    chance = pd.concat(run_tests(case, seed, case.effect, ["first"]) for seed in range(runs))
    truth = chance["estimate"].mean()
    return {
        "AUC": truth,
        "interval holds it": ((chance["ci_low"] <= truth) & (chance["ci_high"] >= truth)).mean(),
        "found": (chance["p"] < 0.05).mean(),
    }


def second_set(case: Case, runs: int) -> dict[str, float]:
    """How often the first set is found to be ahead of the second, and the second to add to the first."""

    def rows(test: str, names: list[str], added: float, seeds: int) -> pd.DataFrame:
        tests = pd.concat(run_tests(case, seed, case.effect, names, added) for seed in range(seeds))
        return tests[(tests["test"] == test) & (tests["metric"] == "auc") & tests["decides"]]

    ahead = rows("difference", ["first", "second"], 0.0, runs)
    nothing, gain = (
        rows("baseline", ["first", "both"], *how) for how in [(0.0, 2 * runs), (case.effect, runs)]
    )
    return {
        "first ahead": (ahead["p"] < 0.05).mean(),
        "false gain": (nothing["p"] < 0.05).mean(),
        "true gain": gain["estimate"].mean(),
        "gain found": (gain["p"] < 0.05).mean(),
    }


def mixed_model_power(case: Case, runs: int) -> dict[str, float]:
    """How often the mixed model finds the planted effect."""
    return {"mixed model": float(np.mean([mixed_model_p(case, s, case.effect) < 0.05 for s in range(runs)]))}


if __name__ == "__main__":
    from ..reports import markdown_table

    nulls = [{"design": name, **null_rates(case, 200)} for name, case in CASES.items()]
    print(markdown_table(pd.DataFrame(nulls)))
    planted = [{"design": n, **power(case, 100), **mixed_model_power(case, 100)} for n, case in CASES.items()]
    print(markdown_table(pd.DataFrame(planted)))
    print(
        markdown_table(pd.DataFrame([{"design": n, **second_set(c, 100)} for n, c in CASES.items()])), end=""
    )
