"""A study's trials as arrays, and their reduction to one value a person. Reports and power simulations share it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ml_core.stats.measures import MEASURES, Integers, Mask, Values


@dataclass(frozen=True)
class Subset:
    """The trials in a stratum (None for any) whose items are kept by every condition in `kept_by`.

    With `deferred_by`, they are instead those whose items any of these conditions defers.
    """

    stratum: str | None = None
    kept_by: frozenset[str] = frozenset()
    deferred_by: frozenset[str] | None = None

    @property
    def name(self) -> str:
        if self.deferred_by is not None:
            return "deferred"
        return self.stratum or ("non-deferred" if self.kept_by else "all")


@dataclass(frozen=True)
class Group:
    """The trials of one condition's people. Every array has an entry for each trial."""

    people: int
    person: Integers  # from 0
    facts: Mapping[str, Values]  # what `MEASURES` are made of; NaN where a fact does not apply
    strata: Mapping[str, Mask]
    keeps: Mapping[str, Mask]  # for each condition that defers: it is known to keep the item
    holds: Mapping[str, Values]  # for each advised condition: its advice on the item holds the answer
    item: Integers | None = None
    defers: Mapping[str, Mask] = field(default_factory=dict)  # like `keeps`: it is known to defer the item

    def mask(self, subset: Subset) -> Mask:
        chosen = np.ones(len(self.person), dtype=bool)
        if subset.stratum:
            chosen &= self.strata.get(subset.stratum, False)
        for name in subset.kept_by:
            chosen &= self.keeps[name]
        if subset.deferred_by is not None:
            chosen &= np.any([self.defers[name] for name in subset.deferred_by], axis=0)
        return chosen

    def reduce(self, values: Values, chosen: Mask, how: str = "mean") -> Values:
        """One value a person; NaN for anyone with no value among the chosen trials."""
        at = np.flatnonzero(chosen & ~np.isnan(values))
        person, values = self.person[at], values[at]
        if how == "median":
            return pd.Series(values).groupby(person).median().reindex(range(self.people)).to_numpy()
        with np.errstate(invalid="ignore"):
            return np.bincount(person, values, self.people) / np.bincount(person, minlength=self.people)

    def divides_people(self, chosen: Mask) -> bool:
        return bool(np.isin(self.person[chosen], self.person[~chosen]).any())


@dataclass(frozen=True)
class Trials:
    groups: Mapping[str, Group]
    unaided: tuple[str, ...] = ()
    deferring: frozenset[str] = frozenset()
    asked_once: frozenset[str] = frozenset({"trust"})  # ratings of the whole session, repeated on each trial
    _cache: dict[tuple[str, str, str, Subset], Values] = field(default_factory=dict, init=False, repr=False)

    def subset(self, metric: str, scope: str, conditions: Collection[str]) -> Subset:
        """The trials on which `conditions` are compared. `scope` is all, non-deferred, deferred or a stratum.

        Measures of the advice use only the items that all of them keep. Otherwise a condition that defers would look
        better merely for having left the hard items out.
        """
        if scope == "deferred":
            return Subset(deferred_by=self.deferring.intersection(conditions))
        kept_only = metric not in self.asked_once and (MEASURES[metric].about_advice or scope == "non-deferred")
        stratum = None if scope in ("all", "non-deferred") else scope
        return Subset(stratum, self.deferring.intersection(conditions if kept_only else ()))

    def applies(self, metric: str, subset: Subset) -> bool:
        """Deferred trials have no advice to measure, and a rating of the whole session belongs to no part of it."""
        if subset.deferred_by is None:
            return True
        return bool(subset.deferred_by) and not MEASURES[metric].about_advice and metric not in self.asked_once

    def has(self, metric: str, condition: str) -> bool:
        if metric == "excess_bias" and np.isnan(self.baseline(condition, Subset())).all():
            return False
        return not np.isnan(self.values(metric, condition, Subset())).all()

    def values(self, metric: str, condition: str, subset: Subset, *, sets_of: str | None = None) -> Values:
        """One value for each person of `condition`. For excess bias, subtract the mean of `baseline`."""
        key = (metric, condition, sets_of or condition, subset)
        if key not in self._cache:
            self._cache[key] = self._reduce(*key)
        return self._cache[key]

    def baseline(self, condition: str, subset: Subset) -> Values:
        """For each unaided person, the bias that they would show if they had been given this condition's sets."""
        scores = [self.values("excess_bias", name, subset, sets_of=condition) for name in self.unaided]
        return np.concatenate(scores) if scores else np.empty(0)

    def _reduce(self, metric: str, condition: str, sets_of: str, subset: Subset) -> Values:
        measure, group = MEASURES[metric], self.groups[condition]
        facts = {**group.facts, "held": group.holds[sets_of]} if sets_of in group.holds else group.facts
        chosen = group.mask(subset)
        measured = facts.keys() >= set(measure.facts) and self.applies(metric, subset)
        if not measured or (metric in self.asked_once and group.divides_people(chosen)):
            return np.full(group.people, np.nan)
        return group.reduce(measure.formula(*(facts[name] for name in measure.facts)), chosen, measure.reduce)


def advice_facts(
    *, offered: Mask, size: Values, answer_in: Values, label_in: Values, first_in: Values
) -> dict[str, Values]:
    """The facts about shown sets, from their sizes and whether they hold the answer, the truth and the first answer.

    `offered` is false on deferred trials and in conditions without advice. An offered set that was empty, or was not
    asked for, still counts: the answer is simply not inside it.
    """
    shown = size > 0
    return {
        "adopted": np.where(offered, answer_in, np.nan),
        "covered": np.where(shown, label_in, np.nan),
        "size": np.where(shown, size, np.nan),
        "first_outside": np.where(shown, 1 - first_in, np.nan),
    }
