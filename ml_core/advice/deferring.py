"""Deferral, for any kind of advice: some items go to the person unaided, and the advice is made for the rest."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from ml_core.advice.base import Advice, AdviceOptions, Conditions
from ml_core.advice.deferral_scores import DeferralScore
from ml_core.advice.model_outputs import Cases, ExpertAnswers, ModelOutputs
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
    def advise_kept(self, outputs: ModelOutputs, conditions: Conditions) -> Advice:
        """Advice on every study item, tuned and calibrated on the items that are left in `outputs`."""

    @property
    def rate(self) -> float:
        return getattr(self, "deferral_rate", 0)

    @property
    def defers(self) -> bool:
        return self.rate > 0

    def advise(self, outputs: ModelOutputs, conditions: Conditions) -> Advice:
        if not self.rate:
            return self.advise_kept(outputs, conditions)
        deferral, deferred, kept = outputs.remembered(("deferral", self.rate), lambda: _defer(self.rate, outputs))
        advice = self.advise_kept(kept, conditions)
        decisions = Decisions.of(advice.sets, deferred)
        return replace(
            advice,
            sets=decisions.sets,
            deferred=decisions.deferred,
            guarantee=f"Among the items that are not deferred, {advice.guarantee[0].lower()}{advice.guarantee[1:]}",
            settings=advice.settings | {"deferral_rate": self.rate} | deferral.score.settings(deferral.policy),
            notes=(*advice.notes, *deferral.score.notes),
        )


def _defer(rate: float, outputs: ModelOutputs) -> tuple[Deferral, Flags, ModelOutputs]:
    """The deferral, the study items that it defers, and what it leaves to tune and calibrate on."""
    deferral = Deferral.at_rate(rate, outputs.tuning, outputs.training)
    deferred = {split: deferral.defers(cases, outputs.rng("ties", split)) for split, cases in outputs.splits}
    return deferral, deferred["study"], outputs.without(deferred["tuning"], deferred["calibration"])


def team_accuracy(cases: Cases, deferred: Flags) -> float | None:
    """The model's answer on kept cases and the expert's on deferred ones, over the cases that the expert answered."""
    if cases.expert_correct is None or np.isnan(cases.expert_correct).all():
        return None
    correct = np.where(deferred, cases.expert_correct, cases.top1 == cases.labels)
    return float(correct[~np.isnan(cases.expert_correct)].mean())
