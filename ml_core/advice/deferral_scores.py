"""Scores that rank items for deferral: the model's own, or one that is learned from its outputs and the expert."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy.special import expit, logit

from ml_core.advice.model_outputs import Cases, ExpertAnswers
from ml_core.sets import DeferralPolicy, least_confident
from ml_core.sets.inputs import Flags, Floats

ScoreName = Literal["defer_score", "expert_confidence", "learned", "least_confident"]

LEAST_CONFIDENT_NOTE = (
    "The least confident items were deferred, because the model has no deferral score, and there are no answers of an "
    "expert on training or tuning items to learn one from."
)
SUREST = 1 - 1e-6  # keeps the logit of a saturated probability finite
NEWTON_STEPS = 50


@dataclass(frozen=True)
class DeferralScore:
    name: ScoreName
    of: Callable[[Cases], Floats]  # higher defers sooner

    @classmethod
    def for_team_accuracy(cls, tuning: Cases, training: ExpertAnswers) -> Self:
        """Highest where the expert is furthest ahead of the model."""
        if tuning.defer_score is not None:
            return cls("defer_score", lambda cases: np.asarray(cases.defer_score))
        if tuning.expert_confidence is not None:
            return cls("expert_confidence", lambda cases: np.asarray(cases.expert_confidence) - cases.top1_probability)
        if team := Team.learn(tuning, training):
            return cls("learned", lambda cases: team.expert_right(cases) - team.model_right(cases))
        return cls("least_confident", lambda cases: least_confident(cases.probabilities))

    @classmethod
    def for_expert_risk(cls, tuning: Cases, training: ExpertAnswers) -> Self:
        """Highest where the expert is best. The other score also defers where both are bad, if the model is worse."""
        if tuning.expert_confidence is not None:
            return cls("expert_confidence", lambda cases: np.asarray(cases.expert_confidence))
        team = Team.learn(tuning, training)
        if tuning.defer_score is None and team and team.expert_is_uneven:
            return cls("learned", team.expert_right)
        return cls.for_team_accuracy(tuning, training)

    @property
    def notes(self) -> tuple[str, ...]:
        return (LEAST_CONFIDENT_NOTE,) if self.name == "least_confident" else ()

    def settings(self, policy: DeferralPolicy) -> dict[str, Any]:
        return {"deferral_score": self.name, "deferral_cutoff": policy.cutoff if policy.cutoff < np.inf else None}


@dataclass(frozen=True)
class Team:
    """How likely the model and the expert each are to be right on an item, judged from the model's outputs on it."""

    intercept: float  # and slope: they turn the logit of the model's confidence into that of its accuracy
    slope: float
    expert_by_class: Floats  # (K,), the expert's accuracy on each true class

    @classmethod
    def learn(cls, tuning: Cases, training: ExpertAnswers) -> Self | None:
        """None without answers. The model's outputs on its own training items would flatter it, so they go unused."""
        answers = training + tuning.expert_answers
        if not len(answers):
            return None
        intercept, slope = _platt_scaling(_confidence(tuning), tuning.top1 == tuning.labels)
        return cls(intercept, slope, accuracy_by_class(answers, classes=tuning.probabilities.shape[1]))

    @property
    def expert_is_uneven(self) -> bool:
        return bool(np.ptp(self.expert_by_class) > 0)

    def model_right(self, cases: Cases) -> Floats:
        return expit(self.intercept + self.slope * _confidence(cases))

    def expert_right(self, cases: Cases) -> Floats:
        """Either the model's answer is the true class, or one of the others is, in proportion to its probability."""
        others = cases.probabilities.astype(np.float64) + 1e-12  # a one-hot row leaves them equally likely
        others[np.arange(len(cases)), cases.top1] = 0
        on_others = others @ self.expert_by_class / others.sum(axis=1)
        model_right = self.model_right(cases)
        return model_right * self.expert_by_class[cases.top1] + (1 - model_right) * on_others


def accuracy_by_class(answers: ExpertAnswers, *, classes: int) -> Floats:
    """Each class's mean, shrunk to the overall one as far as chance could explain the differences.

    This is the one-way random-effects estimate, with its two variances from the analysis of variance.
    """
    labels, correct = answers.labels, answers.correct
    counts = np.bincount(labels, minlength=classes)
    overall, seen = correct.mean(), np.count_nonzero(counts)
    if seen < 2 or seen == len(labels):
        return np.full(classes, overall)
    means = np.bincount(labels, correct, classes) / np.maximum(counts, 1)
    within = np.sum((correct - means[labels]) ** 2) / (len(labels) - seen)
    beyond_chance = counts @ (means - overall) ** 2 - (seen - 1) * within
    between = beyond_chance / (len(labels) - counts @ counts / len(labels))
    if between < 1e-12:
        return np.full(classes, overall)
    weights = np.divide(counts * between, counts * between + within, out=np.zeros(classes), where=counts > 0)
    return overall + weights * (means - overall)


def _confidence(cases: Cases) -> Floats:
    return logit(np.clip(cases.top1_probability, 1 - SUREST, SUREST))


def _platt_scaling(confidence: Floats, right: Flags) -> tuple[float, float]:
    """Logistic regression, with a standard normal prior around (0, 1), which takes the model at its word."""
    inputs = np.column_stack([np.ones(len(confidence)), confidence])
    prior, weights = np.array([0.0, 1.0]), np.zeros(2)  # Newton's method can overshoot from a confident start
    for _ in range(NEWTON_STEPS):
        fitted = expit(inputs @ weights)
        gradient = inputs.T @ (right - fitted) - (weights - prior)
        curvature = (inputs.T * (fitted * (1 - fitted))) @ inputs + np.eye(2)
        weights += np.linalg.solve(curvature, gradient)
    return float(weights[0]), float(weights[1])
