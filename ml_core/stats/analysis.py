"""Every comparison of a study: which are made, by which test, and which of them are primary."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from ml_core.seeds import stream
from ml_core.stats.contrasts import Contrast, primary_contrasts
from ml_core.stats.inference.comparison import Comparison, Estimate, compare, estimate, holm
from ml_core.stats.inference.odds import OddsRatio, odds_ratio
from ml_core.stats.inference.permutation import permutation_p, sign_flip_p
from ml_core.stats.measures import COMPARED, MEASURES
from ml_core.stats.plan import AnalysisPlan, compares_every_pair
from ml_core.stats.scores import Samples, Scores, samples_for
from ml_core.stats.trials import Subset, TrialTable


@dataclass(frozen=True)
class ContrastResult:
    contrast: Contrast
    comparison: Comparison
    odds: OddsRatio | None  # for accuracy
    left_out: int  # of a paired test: the people who have a value in only one of the conditions
    primary: bool = False
    p_holm: float | None = None
    p_permutation: float | None = None  # for primary comparisons
    significant: bool = False  # after Holm's correction; never an exploratory comparison


@dataclass(frozen=True)
class Analysis:
    trials: TrialTable
    plan: AnalysisPlan
    seed: int = 0

    @property
    def slides(self) -> bool:
        return self.plan.conventions == "slides"

    @property
    def conditions(self) -> list[str]:
        return list(self.trials.rows)

    @property
    def strata(self) -> list[str]:
        return list(self.trials.strata)

    @property
    def within(self) -> bool:
        return self.trials.layout.within

    @property
    def every_pair(self) -> bool:
        return compares_every_pair(len(self.conditions), within=self.within)

    @cached_property
    def measured(self) -> dict[str, list[str]]:
        """For each measure that the data allows, the conditions that have it."""
        found = {metric: [name for name in self.conditions if self.trials.has(metric, name)] for metric in MEASURES}
        return {metric: names for metric, names in found.items() if names}

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The pairs that are compared. A pair that the plan names keeps the direction that it first has there."""
        declared: dict[frozenset[str], tuple[str, str]] = {}
        for each in self.plan.primary:
            declared.setdefault(frozenset((each.a, each.b)), (each.a, each.b))
        if not self.every_pair:
            return list(declared.values())
        return [declared.get(frozenset(pair), pair) for pair in combinations(self.conditions, 2)]

    @cached_property
    def primary(self) -> list[ContrastResult]:
        results = [self._test(contrast) for contrast in primary_contrasts(self.trials, self.plan)]
        adjusted = holm([np.nan if each.comparison.p_value is None else each.comparison.p_value for each in results])
        return [
            replace(
                each,
                primary=True,
                p_holm=None if np.isnan(p_holm) else p_holm,
                p_permutation=self._permutation_p(each.contrast),
                significant=p_holm <= self.plan.significance,
            )
            for each, p_holm in zip(results, adjusted.tolist(), strict=True)
        ]

    def results(self, a: str, b: str) -> list[ContrastResult]:
        """Everything that can be compared between two conditions, and their primary comparisons in any case."""
        primary = {each.contrast.key: each for each in self._primary_by_pair.get(frozenset((a, b)), [])}
        found = {each.key: primary.get(each.key) or self._test(each) for each in self._contrasts(a, b)} | primary
        return [each for each in found.values() if each.primary or each.comparison.a.n or each.comparison.b.n]

    def estimate(self, metric: str, condition: str, subset: Subset) -> Estimate:
        if metric == "excess_bias":
            return self._excess(*self._with_unaided(metric, condition, subset))
        return estimate(self.trials.scores(metric, condition, subset).values, slides=self.slides)

    def person_scores(self, metric: str, condition: str, subset: Subset) -> Scores:
        """The values whose mean is the condition's `estimate`."""
        if metric != "excess_bias":
            return self.trials.scores(metric, condition, subset)
        own, unaided = self._with_unaided(metric, condition, subset)
        if own.overlaps(unaided):
            return own.minus(unaided)
        baseline = estimate(unaided.values).mean
        return Scores(own.people, own.values - (np.nan if baseline is None else baseline))

    def against_unaided(self, condition: str, subset: Subset) -> Comparison:
        """Whether a condition's excess bias differs from zero."""
        return self._compare(samples_for(*self._with_unaided("excess_bias", condition, subset)))

    @cached_property
    def people_alone(self) -> Estimate:
        """The accuracy of everyone who had trials without advice, on those trials."""
        return estimate(self.trials.unaided_scores("accuracy", Subset()).values, slides=self.slides)

    def gain_over_people(self, condition: str) -> Estimate:
        return self._excess(*self._with_unaided("accuracy", condition, Subset()))

    @cached_property
    def _primary_by_pair(self) -> dict[frozenset[str], list[ContrastResult]]:
        by_pair: dict[frozenset[str], list[ContrastResult]] = {}
        for each in self.primary:
            by_pair.setdefault(each.contrast.pair, []).append(each)
        return by_pair

    def _with_unaided(self, metric: str, condition: str, subset: Subset) -> tuple[Scores, Scores]:
        """A condition's scores, and the unaided ones that they are measured against."""
        shared = self.trials.beside_unaided([condition], subset)
        baseline = self.trials.baseline_for([condition], shared)
        sets_of = condition if metric == "excess_bias" else None
        own = self.trials.scores(metric, condition, shared)
        return own, self.trials.unaided_scores(metric, baseline, sets_of=sets_of)

    def _excess(self, own: Scores, unaided: Scores) -> Estimate:
        if own.overlaps(unaided):
            return estimate(own.minus(unaided).values, slides=self.slides)
        return estimate(own.values, minus=unaided.values, slides=self.slides)

    def _contrasts(self, a: str, b: str) -> Iterator[Contrast]:
        scopes = ["all", "non-deferred", "deferred", *self.strata]
        for metric in COMPARED:
            if not {a, b} <= set(self.measured.get(metric, ())):
                continue
            for subset in dict.fromkeys(self.trials.contrast_subset(metric, scope, a, b) for scope in scopes):
                if self.trials.applies(metric, (a, b), subset):
                    yield Contrast(metric, a, b, subset)

    def _compare(self, samples: Samples) -> Comparison:
        baseline = samples.baseline.values if samples.baseline else None
        return compare(samples.a.values, samples.b.values, paired=samples.paired, minus=baseline, slides=self.slides)

    def _test(self, contrast: Contrast) -> ContrastResult:
        samples = contrast.samples(self.trials)
        comparison = self._compare(samples)
        if baselines := contrast.baselines(self.trials):
            a, b = contrast.scores(self.trials)
            if samples.paired:
                a, b = a.paired_with(samples.a)[0], b.paired_with(samples.b)[0]
            comparison = replace(comparison, a=self._excess(a, baselines[0]), b=self._excess(b, baselines[1]))
        odds = self._odds(contrast, samples) if contrast.metric == "accuracy" else None
        return ContrastResult(contrast, comparison, odds, samples.left_out)

    def _odds(self, contrast: Contrast, samples: Samples) -> OddsRatio | None:
        """On the trials of the people whom the t test compares."""
        trials, sides = self.trials, []
        for name, scores in ((contrast.a, samples.a), (contrast.b, samples.b)):
            rows = trials.rows[name]
            chosen = trials.mask(name, contrast.subset) & np.isin(trials.person[rows], scores.present)
            sides.append(rows.start + np.flatnonzero(chosen))
        both = np.concatenate(sides)
        if not both.size:
            return None
        return odds_ratio(
            trials.facts["correct"][both],
            in_a=np.arange(len(both)) < len(sides[0]),
            person=pd.factorize(trials.person[both])[0],
            item=None if trials.item is None else trials.item[both],
        )

    def _permutation_p(self, contrast: Contrast) -> float | None:
        samples = contrast.samples(self.trials)
        if samples.baseline:  # it rests on a further group, so a and b are not exchangeable
            return None
        rng = stream(self.seed, "permutation", contrast.metric, contrast.a, contrast.b, contrast.subset.name)
        if samples.paired:
            return sign_flip_p(samples.a.minus(samples.b).values, rng)
        return permutation_p(samples.a.values, samples.b.values, rng)
