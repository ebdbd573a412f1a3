"""One value a person, and how two such sets of values are brought together for a test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ml_core.stats.inference.comparison import differences
from ml_core.stats.measures import Integers, Values


@dataclass(frozen=True)
class Scores:
    people: Integers  # each once
    values: Values  # NaN for someone who has none

    @classmethod
    def means(cls, people: Integers, person: Integers, values: Values) -> "Scores":
        """The mean of each person's values that are not NaN. `person` holds positions in `people`."""
        present = ~np.isnan(values)
        person = person[present]
        totals = np.bincount(person, values[present], minlength=len(people))
        with np.errstate(invalid="ignore"):
            return cls(people, totals / np.bincount(person, minlength=len(people)))

    @classmethod
    def pooled(cls, parts: Sequence["Scores"]) -> "Scores":
        """Everyone in any of the parts, once. Someone who is in several gets the mean of their values."""
        if not parts:
            return cls(np.empty(0, dtype=np.int64), np.empty(0))
        person, people = pd.factorize(np.concatenate([part.people for part in parts]))
        return cls.means(people, person, np.concatenate([part.values for part in parts]))

    @cached_property
    def present(self) -> Integers:
        """The people who have a value."""
        return self.people[~np.isnan(self.values)]

    def overlaps(self, other: "Scores") -> bool:
        return bool(np.isin(self.present, other.present, assume_unique=True).any())

    def paired_with(self, other: "Scores") -> tuple["Scores", "Scores"]:
        """Both on the same people, with a value only for those who have one in each."""
        there = pd.Index(other.people).get_indexer(pd.Index(self.people))
        shared = there >= 0
        people = self.people[shared]
        pairs = np.array([self.values[shared], other.values[there[shared]]])
        pairs[:, np.isnan(pairs).any(axis=0)] = np.nan
        return Scores(people, pairs[0]), Scores(people, pairs[1])

    def minus(self, other: "Scores") -> "Scores":
        """Each person's own difference."""
        first, second = self.paired_with(other)
        return Scores(first.people, differences(first.values, second.values))


@dataclass(frozen=True)
class Samples:
    """What a test compares: the mean of a, less the mean of b, less the mean of `baseline`."""

    a: Scores
    b: Scores
    paired: bool
    baseline: Scores | None = None  # of people who are in neither a nor b
    left_out: int = 0  # of a paired test: the people who have a value on one side only


def samples_for(a: Scores, b: Scores, baselines: tuple[Scores, Scores] | None = None) -> Samples:
    """Choose the test. If anybody has a value on both sides, it is paired and rests on those people alone.

    `baselines` are two scores of the unaided trials, to be subtracted from a and from b. People who had unaided trials
    themselves are their own baseline. Otherwise the baseline is a further, independent sample.
    """
    baseline = None
    if baselines:
        under_a, under_b = baselines
        own_a, own_b = a.overlaps(under_a), b.overlaps(under_b)
        if own_a and own_b:
            a, b = a.minus(under_a), b.minus(under_b)
        elif own_a:
            a = a.minus(under_a.minus(under_b))
        elif own_b:
            b = b.minus(under_b.minus(under_a))
        else:
            baseline = under_a.minus(under_b)
    if not a.overlaps(b):
        return Samples(a, b, paired=False, baseline=baseline)
    left_out = len(np.setxor1d(a.present, b.present, assume_unique=True))
    return Samples(*a.paired_with(b), paired=True, baseline=baseline, left_out=left_out)
