"""Every comparison of a study: which are made, on which trials, and which of them are primary."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ml_core.seeds import stream
from ml_core.stats.inference.comparison import Comparison, Estimate, compare, estimate, holm
from ml_core.stats.inference.odds import OddsRatio, odds_ratio
from ml_core.stats.inference.permutation import permutation_p
from ml_core.stats.measures import COMPARED, MEASURES, Values
from ml_core.stats.plan import AnalysisPlan
from ml_core.stats.trials import Subset, Trials


@dataclass(frozen=True)
class Question:
    """Condition a against condition b, on one measure and one subset of trials."""

    metric: str
    a: str
    b: str
    subset: Subset


@dataclass(frozen=True)
class Finding:
    question: Question
    comparison: Comparison
    odds: OddsRatio | None  # for accuracy
    primary: bool = False
    p_holm: float | None = None
    p_permutation: float | None = None  # for primary comparisons
    significant: bool = False  # after Holm's correction; never an exploratory comparison


def primary_questions(trials: Trials, plan: AnalysisPlan) -> list[Question]:
    """The Holm family, grouped by measure. The default one leaves out what was not measured."""
    family = plan.family(list(trials.groups))
    questions = [
        Question(each.metric, each.a, each.b, trials.subset(each.metric, each.trials, (each.a, each.b)))
        for each in family
        if plan.primary or (trials.has(each.metric, each.a) and trials.has(each.metric, each.b))
    ]
    # Two declarations can come to the same thing, such as all and non-deferred trials where nothing is deferred.
    distinct = {_identity(question): question for question in questions}.values()
    metrics = [question.metric for question in distinct]
    return sorted(distinct, key=lambda question: (metrics.index(question.metric), question.subset.name))


@dataclass(frozen=True)
class Analysis:
    trials: Trials
    plan: AnalysisPlan
    seed: int = 0

    @property
    def slides(self) -> bool:
        return self.plan.conventions == "slides"

    @property
    def conditions(self) -> list[str]:
        return list(self.trials.groups)

    @cached_property
    def strata(self) -> list[str]:
        return list(next(iter(self.trials.groups.values())).strata) if self.trials.groups else []

    @cached_property
    def measured(self) -> dict[str, list[str]]:
        """For each measure that the data allows, the conditions that have it."""
        found = {metric: [name for name in self.conditions if self.trials.has(metric, name)] for metric in MEASURES}
        return {metric: names for metric, names in found.items() if names}

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """In the order of the conditions, except where the plan names them the other way round."""
        declared = {frozenset((each.a, each.b)): (each.a, each.b) for each in reversed(self.plan.primary)}
        return [declared.get(frozenset(pair), pair) for pair in combinations(self.conditions, 2)]

    @cached_property
    def primary(self) -> list[Finding]:
        findings = [self._answer(question) for question in primary_questions(self.trials, self.plan)]
        adjusted = holm([np.nan if each.comparison.p_value is None else each.comparison.p_value for each in findings])
        return [
            replace(
                each,
                primary=True,
                p_holm=None if np.isnan(p_holm) else p_holm,
                p_permutation=self._permutation(each.question),
                significant=p_holm <= self.plan.significance,
            )
            for each, p_holm in zip(findings, adjusted.tolist(), strict=True)
        ]

    def findings(self, a: str, b: str) -> list[Finding]:
        """Everything that can be compared between two conditions, and their primary comparisons in any case."""
        primary = {
            each.question: each for each in self.primary if (each.question.a, each.question.b) in ((a, b), (b, a))
        }
        questions = {_identity(question): question for question in [*self._questions(a, b), *primary]}
        found = [primary.get(question) or self._answer(question) for question in questions.values()]
        return [each for each in found if each.primary or each.comparison.a.n or each.comparison.b.n]

    def estimate(self, metric: str, condition: str, subset: Subset) -> Estimate:
        minus = self.trials.baseline(condition, subset) if metric == "excess_bias" else None
        return estimate(self.trials.values(metric, condition, subset), minus=minus, slides=self.slides)

    def person_values(self, metric: str, condition: str, subset: Subset) -> Values:
        values = self.trials.values(metric, condition, subset)
        if metric != "excess_bias":
            return values
        baseline = estimate(self.trials.baseline(condition, subset)).mean
        return values - (np.nan if baseline is None else baseline)

    def against_unaided(self, condition: str, subset: Subset) -> Comparison:
        """Whether a condition's excess bias differs from zero."""
        bias = self.trials.values("excess_bias", condition, subset)
        return compare(bias, self.trials.baseline(condition, subset), slides=self.slides)

    @cached_property
    def people_alone(self) -> Estimate:
        """The accuracy of everyone who had no advice."""
        return estimate(self._unaided_accuracy(), slides=self.slides)

    def gain_over_people(self, condition: str) -> Estimate:
        team = self.trials.values("accuracy", condition, Subset())
        return estimate(team, minus=self._unaided_accuracy(), slides=self.slides)

    def _unaided_accuracy(self) -> list[float]:
        return [value for name in self.trials.unaided for value in self.trials.values("accuracy", name, Subset())]

    def _questions(self, a: str, b: str) -> Iterator[Question]:
        for metric in COMPARED:
            if {a, b} <= set(self.measured.get(metric, ())):
                scopes = ["all", "non-deferred", "deferred", *self.strata]
                subsets = dict.fromkeys(self.trials.subset(metric, scope, (a, b)) for scope in scopes)
                yield from (Question(metric, a, b, each) for each in subsets if self.trials.applies(metric, each))

    def _values(self, question: Question) -> tuple[Values, Values]:
        a, b = (self.trials.values(question.metric, name, question.subset) for name in (question.a, question.b))
        return a, b

    def _answer(self, question: Question) -> Finding:
        baselines = None
        if question.metric == "excess_bias":
            baselines = (
                self.trials.baseline(question.a, question.subset),
                self.trials.baseline(question.b, question.subset),
            )
        comparison = compare(*self._values(question), slides=self.slides, baselines=baselines)
        return Finding(question, comparison, self._odds(question) if question.metric == "accuracy" else None)

    def _odds(self, question: Question) -> OddsRatio | None:
        a, b = self.trials.groups[question.a], self.trials.groups[question.b]
        chosen = np.concatenate([a.mask(question.subset), b.mask(question.subset)])
        if not chosen.any():
            return None
        person = np.concatenate([a.person, a.people + b.person])[chosen]
        item = None if a.item is None or b.item is None else np.concatenate([a.item, b.item])[chosen]
        correct = np.concatenate([a.facts["correct"], b.facts["correct"]])[chosen]
        return odds_ratio(correct, person < a.people, person=person, item=item)

    def _permutation(self, question: Question) -> float | None:
        if question.metric == "excess_bias":  # it rests on a third group, so its two are not exchangeable
            return None
        rng = stream(self.seed, "permutation", question.metric, question.a, question.b, question.subset.name)
        return permutation_p(*self._values(question), rng)


def _identity(question: Question) -> tuple[str, frozenset[str], Subset]:
    return question.metric, frozenset((question.a, question.b)), question.subset
