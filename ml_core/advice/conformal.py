"""Conformal conditions: LAC, APS and RAPS, each with or without deferral."""

from abc import abstractmethod
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ml_core.advice.base import DEFAULT_ALPHA, Advice, AllowEmpty, Alpha, Conditions, matched_condition
from ml_core.advice.baselines import TopK
from ml_core.advice.calibrating import Calibrated, Calibration, miss_rate_of_top
from ml_core.advice.deferring import DeferralRate, MayDefer
from ml_core.advice.model_outputs import Cases, ModelOutputs
from ml_core.errors import InputError
from ml_core.sets import APS, LAC, RAPS, Conformal, tune_raps


class _Conformal(MayDefer):
    alpha: Alpha = DEFAULT_ALPHA
    match: str | None = Field(None, description="The name of a top-k condition whose coverage to match, not alpha.")
    calibrate_by: str | None = Field(
        None, description='Keep the promise within each "class", or within each value of this column of the items.'
    )
    allow_empty: AllowEmpty = False

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if self.match and (self.alpha != DEFAULT_ALPHA or self.calibrate_by):
            raise ValueError("match sets one coverage for all items, so it cannot go with alpha or calibrate_by.")
        if self.calibrate_by == "label":
            raise ValueError('calibrate_by = "label" would let the true label shape its own set. Write "class".')
        return self

    def check(self, conditions: Conditions) -> None:
        if self.match:
            self._k_to_match(self.match, conditions)

    def advise_kept(self, outputs: ModelOutputs, conditions: Conditions) -> Advice:
        result = self._calibrate(Calibration(outputs), outputs.tuning, conditions)
        settings = result.settings | {"calibration_items": len(outputs.calibration)}
        guarantee = f"The set holds the true label {result.how_often}, on average over items and calibrations."
        return Advice(result.sets, np.zeros(len(result.sets), bool), result.promised, guarantee, settings)

    def _calibrate(self, calibration: Calibration, tuning: Cases, conditions: Conditions) -> Calibrated:
        if self.match:
            k = self._k_to_match(self.match, conditions)
            return calibration.matching(self._method(miss_rate_of_top(k, tuning), tuning, calibration.outputs), k)
        calibration.require(LAC(self.alpha))  # before tuning, whose own shortage is the lesser one
        method = self._method(self.alpha, tuning, calibration.outputs)
        if self.calibrate_by == "class":
            return calibration.by_class(method)
        return calibration.by_column(method, self.calibrate_by) if self.calibrate_by else calibration.overall(method)

    @abstractmethod
    def _method(self, alpha: float, tuning: Cases, outputs: ModelOutputs) -> Conformal: ...

    def _k_to_match(self, name: str, conditions: Conditions) -> int:
        other = matched_condition(name, conditions)
        if not isinstance(other, TopK):
            raise InputError(f'match: "{name}" is {other.advice}. Name a condition whose advice is top-k.')
        if other.defers and other.rate != self.rate:
            raise InputError(
                f'match: "{name}" defers items, so its coverage can be matched only on the items that it keeps. '
                f"Use d-lac, d-aps or d-raps with deferral_rate = {other.rate:g}."
            )
        return other.k


class _Deferring(_Conformal):
    deferral_rate: DeferralRate = 0.2

    @property
    def defers(self) -> bool:
        return True


class _Lac(_Conformal):
    def _method(self, alpha: float, tuning: Cases, outputs: ModelOutputs) -> Conformal:
        return LAC(alpha, allow_empty=self.allow_empty)


class _Aps(_Conformal):
    randomized: bool = Field(True, description="Let chance decide each set's last label, which keeps sets smaller.")

    def _method(self, alpha: float, tuning: Cases, outputs: ModelOutputs) -> Conformal:
        return APS(alpha, self.randomized, allow_empty=self.allow_empty)


class _Raps(_Aps):
    lam: float | None = Field(None, ge=0, description="The penalty for each rank beyond k_reg. Tuned if left out.")
    k_reg: int | None = Field(None, ge=0, description="How many ranks go unpenalised. Tuned if left out.")

    def _method(self, alpha: float, tuning: Cases, outputs: ModelOutputs) -> Conformal:
        if self.lam is not None and self.k_reg is not None:
            return RAPS(alpha, self.lam, self.k_reg, self.randomized, allow_empty=self.allow_empty)
        method = RAPS(alpha, randomized=self.randomized, allow_empty=self.allow_empty)
        rng = outputs.rng("u", "tuning")
        return tune_raps(method, tuning.probabilities, tuning.labels, rng, lam=self.lam, k_reg=self.k_reg)


class LacSets(_Lac):
    """Every label whose probability reaches a calibrated threshold: the smallest sets."""

    advice: Literal["lac"] = "lac"


class ApsSets(_Aps):
    """Top labels until their probabilities add up to a calibrated total: sets that grow with difficulty."""

    advice: Literal["aps"] = "aps"


class RapsSets(_Raps):
    """APS with a penalty on long sets."""

    advice: Literal["raps"] = "raps"


class DeferringLac(_Deferring, _Lac):
    """LAC on the items that are not deferred."""

    advice: Literal["d-lac"] = "d-lac"


class DeferringAps(_Deferring, _Aps):
    """APS on the items that are not deferred."""

    advice: Literal["d-aps"] = "d-aps"


class DeferringRaps(_Deferring, _Raps):
    """RAPS on the items that are not deferred."""

    advice: Literal["d-raps"] = "d-raps"
