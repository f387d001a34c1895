"""Test close results by refitting under shuffled labels (Ojala and Garriga 2010)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil

from ..runtime.types import Floats
from .design import FEWEST_SHUFFLES
from .scores import Estimate
from .shuffling import shuffles
from .statistics import ALPHA, Inference
from .trials import Result, Trials
from .variance import Sandwich

Refit = Callable[[Sequence[Trials], Sequence[Result]], Sequence[Sequence[Floats | None]]]
"""For each relabelling, the held-out probabilities of each result's models, or None if they failed."""

# These say only where refits are spent. The test that a result gets holds its level either way.
SHUFFLES = 250
PLAIN, HOPELESS, NO_GAIN = 1 / SHUFFLES, 0.25, 0.5  # of the corrected t test's p
FEW_UNITS = 50  # words or speakers that own the label; the t test is weakest with few
_BASELINE_BUDGETS = 20  # the user asked this question, and the t test is weak at it
_BATCH = 10  # shuffles between looks, whatever the number of workers


@dataclass(frozen=True)
class Question:
    """Whether a score is above chance, or differs from another. `family` such questions share the 5%."""

    test: str
    metric: str
    first: int
    second: int | None = None
    family: int = 1

    @property
    def results(self) -> list[int]:
        return [self.first] if self.second is None else [self.first, self.second]

    @property
    def given(self) -> int | None:
        """The result whose knowledge of the labels a shuffle must keep."""
        return self.second if self.test == "baseline" else None

    def estimate(self, estimates: Mapping[int, Estimate]) -> Estimate:
        first = estimates[self.first]
        return first if self.second is None else first - estimates[self.second]

    def ask(self, trials: Trials, estimates: Mapping[int, Estimate], sandwich: Sandwich) -> Inference:
        """The corrected t test."""
        estimate, null = self.estimate(estimates), 0.5 if self.second is None else 0.0
        spread = sandwich.spread(trials, estimate, self.metric, null)
        return Inference(
            estimate.value, spread, null, self.test != "difference", nested=self.test == "baseline"
        )


@dataclass(frozen=True)
class Plan:
    """The most shuffles that a question gets, and whether its statistic is t or the AUC itself."""

    shuffles: int
    studentised: bool


def plan_shuffles(
    trials: Trials,
    results: Sequence[Result],
    sandwich: Sandwich,
    answers: Mapping[Question, Inference],
    costs: Sequence[float],
) -> dict[Question, Plan]:
    """A plan for each close question. `costs` are each result's refit, as a share of the budget."""
    aucs = {i: trials.estimate(result, "auc") for i, result in enumerate(results)}
    uneven = {
        question: sandwich.groups_differ(trials, question.estimate(aucs))
        for question, answer in answers.items()
        if question.metric == "auc"
        and min(PLAIN, ALPHA / question.family) <= answer.nominal < (NO_GAIN if answer.nested else HOPELESS)
    }
    owned = sandwich.units is not None
    close = [question for question in uneven if owned or not uneven[question]]
    plans, chosen = {}, trials.design.shuffles
    for question in close:
        # Chance does not pay for the differences, and each baseline has shuffles of its own.
        alike = [each for each in close if each.given == question.given]
        alike = [each for each in alike if question.test == "difference" or each.test != "difference"]
        cost = sum(costs[result] for result in {result for each in alike for result in each.results})
        most = int(1 / max(cost, 1 / SHUFFLES)) if chosen is None else chosen
        least = max(FEWEST_SHUFFLES, ceil(question.family / ALPHA))  # or no p could be small enough
        if question.test == "baseline":
            needed = least * cost <= _BASELINE_BUDGETS
        else:
            needed = owned and sandwich.size <= FEW_UNITS and question.test == "chance"
        if most >= least or (needed and chosen is None):
            # A variance from a few words is noisy. Where shuffling them is exact, the AUC does better alone.
            exact = owned and question.test == "chance" and not uneven[question]
            plans[question] = Plan(max(most, least), studentised=not exact)
    return plans


def permutation_tests(
    trials: Trials,
    results: Sequence[Result],
    sandwich: Sandwich,
    answers: Mapping[Question, Inference],
    plans: Mapping[Question, Plan],
    refit: Refit,
) -> dict[Question, Inference]:
    """Shuffle for each planned question, until its p can no longer be under 5% (Besag and Clifford 1991)."""
    found = dict(answers)
    for given in dict.fromkeys(question.given for question in plans):
        relabellings = shuffles(trials, None if given is None else results[given].probabilities)
        alike = {question: plan for question, plan in plans.items() if question.given == given}
        found |= _shuffled(relabellings, results, sandwich, answers, alike, refit)
    return found


def _shuffled(
    relabellings: Iterator[Trials],
    results: Sequence[Result],
    sandwich: Sandwich,
    answers: Mapping[Question, Inference],
    plans: Mapping[Question, Plan],
    refit: Refit,
) -> dict[Question, Inference]:
    found, done = dict(answers), 0

    def is_open(question: Question) -> bool:
        most = plans[question].shuffles
        in_reach = found[question].as_extreme + 1 < ALPHA * (most + 1)
        return done < most and (in_reach or done < max(FEWEST_SHUFFLES, question.family / ALPHA))

    while (asked := list(filter(is_open, plans))) and (batch := list(islice(relabellings, _BATCH))):
        needed = sorted({result for question in asked for result in question.results})
        for other, refitted in zip(batch, refit(batch, [results[i] for i in needed]), strict=True):
            estimates = {
                i: other.estimate(replace(results[i], probabilities=probabilities), "auc")
                for i, probabilities in zip(needed, refitted, strict=True)
                if probabilities is not None
            }
            for question in asked:
                if done >= plans[question].shuffles or not estimates.keys() >= set(question.results):
                    continue
                if plans[question].studentised:
                    draw = question.ask(other, estimates, sandwich)
                else:
                    draw = replace(answers[question], estimate=question.estimate(estimates).value)
                found[question] = replace(found[question], draws=(*found[question].draws, draw.nominal))
            done += 1
    # If too many refits failed for a small p to be possible, the t test stands.
    enough = [each for each in plans if len(found[each].draws) >= max(2, each.family) / ALPHA]
    return {question: found[question] for question in enough}
