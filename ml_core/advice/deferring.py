"""Deferral, for any kind of advice: some items go to the person unaided, and the advice is made for the rest."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from ml_core.advice.base import Advice, AdviceOptions, Conditions
from ml_core.advice.deferral_scores import DeferralScore
from ml_core.advice.evidence import Cases, Evidence, ExpertAnswers
from ml_core.sets import Decisions, DeferralPolicy
from ml_core.sets.inputs import Flags

DeferralRate = Annotated[float, Field(ge=0, lt=1, description="The share of items that people answer without advice.")]


@dataclass(frozen=True)
class Deferral:
    """A score and its cut-off. Neither has seen a calibration or study item."""

    score: DeferralScore
    policy: DeferralPolicy

    @classmethod
    def at_rate(cls, rate: float, tuning: Cases, training: ExpertAnswers) -> Self:
        score = DeferralScore.for_team_accuracy(tuning, training)
        return cls(score, DeferralPolicy.at_rate(score.of(tuning), rate))

    def defers(self, cases: Cases, rng: np.random.Generator) -> Flags:
        return self.policy.defers(self.score.of(cases), rng)


class MayDefer(AdviceOptions):
    """A kind that says only how to advise. If it has the key `deferral_rate`, the deferring is done here."""

    @abstractmethod
    def advise_kept(self, evidence: Evidence, conditions: Conditions) -> Advice:
        """Advice on every study item, tuned and calibrated on the items that are left in `evidence`."""

    @property
    def rate(self) -> float:
        return getattr(self, "deferral_rate", 0)

    @property
    def defers(self) -> bool:
        return self.rate > 0

    def advise(self, evidence: Evidence, conditions: Conditions) -> Advice:
        if not self.rate:
            return self.advise_kept(evidence, conditions)
        deferral = Deferral.at_rate(self.rate, evidence.tuning, evidence.training)
        deferred = {split: deferral.defers(cases, evidence.rng("ties", split)) for split, cases in evidence.splits}
        advice = self.advise_kept(evidence.without(deferred["tuning"], deferred["calibration"]), conditions)
        decisions = Decisions.of(advice.sets, deferred["study"])
        return replace(
            advice,
            sets=decisions.sets,
            deferred=decisions.deferred,
            guarantee=f"Among the items that are not deferred, {advice.guarantee[0].lower()}{advice.guarantee[1:]}",
            settings=advice.settings | {"deferral_rate": self.rate} | deferral.score.settings(deferral.policy),
            notes=(*advice.notes, *deferral.score.notes),
        )


def team_accuracy(cases: Cases, deferred: Flags) -> float | None:
    """The model's answer on kept cases and the expert's on deferred ones, over the cases that the expert answered."""
    if cases.expert_correct is None or np.isnan(cases.expert_correct).all():
        return None
    correct = np.where(deferred, cases.expert_correct, cases.top1 == cases.labels)
    return float(correct[~np.isnan(cases.expert_correct)].mean())
