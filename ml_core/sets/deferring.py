"""D-CP (Babbar, Bhatt and Weller, 2022): defer some cases to a person, and calibrate sets for the rest alone."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from ml_core.errors import InputError
from ml_core.sets.conformal import kth_smallest
from ml_core.sets.inputs import Flags, Floats, as_labels, as_matrix, as_vector, check_probabilities
from ml_core.sets.method import Method, Predictor, Seed, generator


@dataclass(frozen=True)
class DeferralPolicy:
    """Defer the cases that score above `cutoff`, and a random `tie_share` of those that score exactly that."""

    cutoff: float
    tie_share: float = 1.0

    @classmethod
    def at_rate(cls, tuning_scores: ArrayLike, rate: float) -> "DeferralPolicy":
        """The policy that defers a share `rate` of these cases, ties or not. They must not be used to calibrate.

        >>> DeferralPolicy.at_rate([1, 2, 2, 3], 0.5)
        DeferralPolicy(cutoff=2.0, tie_share=0.5)
        """
        scores = as_vector(tuning_scores, "tuning_scores")
        if not 0 <= rate < 1:
            raise InputError(f"deferral rate: should be at least 0 and under 1, such as 0.2, not {rate!r}.")
        if rate == 0:
            return cls(math.inf)
        share = Fraction(str(rate))
        if share * len(scores) < 1:
            raise InputError(
                f"deferring {rate:g} of the items takes at least {math.ceil(1 / share):,} tuning items to set the "
                f"cut-off, and there are {len(scores):,}. Add items, or raise the rate."
            )
        wanted = math.floor(share * len(scores))
        cutoff = kth_smallest(scores, len(scores) + 1 - wanted)
        return cls(cutoff, float((wanted - np.sum(scores > cutoff)) / np.sum(scores == cutoff)))

    def defers(self, scores: ArrayLike, rng: Seed = None) -> Flags:
        values = as_vector(scores, "defer_scores")
        deferred, tied = values > self.cutoff, np.flatnonzero(values == self.cutoff)
        deferred[tied] = generator(rng).random(len(tied)) < self.tie_share
        return deferred


def least_confident(probabilities: ArrayLike) -> Floats:
    """A deferral score for a model that has none: minus the top probability."""
    return -as_matrix(probabilities).max(axis=1).astype(np.float64)


@dataclass(frozen=True)
class Decisions:
    """A deferred case has no labels, but so may a kept one: go by the flag."""

    sets: Flags  # (n, K)
    deferred: Flags  # (n,)

    @classmethod
    def of(cls, sets: Flags, deferred: Flags) -> "Decisions":
        return cls(sets & ~deferred[:, None], deferred)


@dataclass(frozen=True)
class DeferringPredictor:
    predictor: Predictor
    policy: DeferralPolicy
    rng: np.random.Generator  # for the policy's ties alone, so that batching changes nothing

    def predict(self, probabilities: ArrayLike, defer_scores: ArrayLike, *, u: ArrayLike | None = None) -> Decisions:
        sets = self.predictor.predict(probabilities, u=u)
        deferred = self.policy.defers(as_vector(defer_scores, "defer_scores", len(sets)), self.rng)
        return Decisions.of(sets, deferred)


@dataclass(frozen=True)
class DCP:
    """`method`, whose guarantee then holds among the cases that `policy` keeps, however poor the policy is.

    >>> from ml_core.sets import LAC
    >>> dcp = DCP(LAC(alpha=0.5), DeferralPolicy(cutoff=1))
    >>> decisions = dcp.calibrate([[0.8, 0.2], [0.9, 0.1]], [0, 1], [0, 5]).predict([[0.9, 0.1]] * 2, [0, 5])
    >>> decisions.sets.tolist(), decisions.deferred.tolist()
    ([[True, False], [False, False]], [False, True])
    """

    method: Method
    policy: DeferralPolicy

    def calibrate(
        self,
        probabilities: ArrayLike,
        labels: ArrayLike,
        defer_scores: ArrayLike,
        rng: Seed = None,
        *,
        u: ArrayLike | None = None,
    ) -> DeferringPredictor:
        """`defer_scores` (n,) must follow from the inputs alone, never from the labels. Higher defers sooner."""
        matrix, rng = as_matrix(probabilities), generator(rng)
        check_probabilities(matrix)
        labels, draws = as_labels(labels, matrix.shape), self.method.draws(len(matrix), rng, u)
        (ties,) = rng.spawn(1)
        kept = ~self.policy.defers(as_vector(defer_scores, "defer_scores", len(matrix)), ties)
        predictor = self.method.calibrate(matrix[kept], labels[kept], rng, u=draws[kept])
        return DeferringPredictor(predictor, self.policy, ties)
