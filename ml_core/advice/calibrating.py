"""The four ways in which a conformal condition gets its thresholds."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ml_core.advice.base import percent, readable, require_cases
from ml_core.advice.model_outputs import Cases, ModelOutputs
from ml_core.errors import InputError, listing, suggestion
from ml_core.sets import ByClass, ByGroup, Conformal, match_top_k, true_ranks
from ml_core.sets.inputs import Flags


@dataclass(frozen=True)
class Calibrated:
    sets: Flags  # of every study item, deferred or not
    promised: float
    how_often: str  # completes "the set holds the true label ..."
    settings: dict[str, Any]

    @classmethod
    def at_alpha(cls, method: Conformal, sets: Flags, scope: str = "", **settings: Any) -> "Calibrated":
        how_often = f"at least {percent(1 - method.alpha)} of the time{scope}"
        return cls(sets, 1 - method.alpha, how_often, asdict(method) | settings)


class Calibration:
    """The calibration items, and the study items that their thresholds are applied to."""

    def __init__(self, outputs: ModelOutputs) -> None:
        self.outputs = outputs
        self.cases, self._u = outputs.calibration, outputs.draws("calibration")
        self._what = outputs.calibration_name
        self._study, self._study_u = outputs.study.probabilities, outputs.draws("study")

    def require(self, method: Conformal) -> None:
        require_cases(method, len(self.cases), self._what)

    def overall(self, method: Conformal) -> Calibrated:
        predictor = method.calibrate(self.cases.probabilities, self.cases.labels, u=self._u)
        return Calibrated.at_alpha(
            method, predictor.predict(self._study, u=self._study_u), threshold=readable(predictor.threshold)
        )

    def matching(self, method: Conformal, k: int) -> Calibrated:
        predictor = match_top_k(method, k, self.cases.probabilities, self.cases.labels, u=self._u)
        promised = 1 - predictor.method.alpha
        how_often = f"at least as often as the top {k} labels do (about {promised:.1%} of the time)"
        settings = asdict(predictor.method) | {"threshold": readable(predictor.threshold), "matched_k": k}
        return Calibrated(predictor.predict(self._study, u=self._study_u), promised, how_often, settings)

    def by_class(self, method: Conformal) -> Calibrated:
        classes = self.outputs.classes
        self._require_each(method, "class", classes, [classes[label] for label in self.cases.labels])
        predictor = ByClass(method).calibrate(self.cases.probabilities, self.cases.labels, u=self._u)
        thresholds = dict(zip(classes, map(readable, predictor.thresholds.tolist()), strict=True))
        sets = predictor.predict(self._study, u=self._study_u)
        return Calibrated.at_alpha(method, sets, " for each class", calibrate_by="class", thresholds=thresholds)

    def by_column(self, method: Conformal, column: str) -> Calibrated:
        known = [name for name in self.cases.columns if name not in ("id", "label", "split") and name[:1] != "_"]
        if column not in known:
            raise InputError(
                f'calibrate_by: the items have no column "{column}". {suggestion(column, ["class", *known])}'
            )
        groups, study_groups = (list(map(str, cases.columns[column])) for cases in (self.cases, self.outputs.study))
        self._require_each(method, column, sorted({*groups, *study_groups}), groups)
        predictor = ByGroup(method).calibrate(self.cases.probabilities, self.cases.labels, groups, u=self._u)
        thresholds = {group: readable(threshold) for group, threshold in predictor.thresholds.items()}
        sets = predictor.predict(self._study, study_groups, u=self._study_u)
        return Calibrated.at_alpha(method, sets, f" for each {column}", calibrate_by=column, thresholds=thresholds)

    def _require_each(self, method: Conformal, kind: str, names: Iterable[str], members: Iterable[str]) -> None:
        counts = Counter(members)
        if short := [f'"{name}" has {counts[name]}' for name in names if counts[name] < method.min_cases]:
            raise InputError(
                f"too few items to calibrate by {kind}: at alpha = {method.alpha:g} each {kind} takes at least "
                f"{method.min_cases:,} {self._what}. Add items, raise alpha, or remove calibrate_by:\n{listing(short)}"
            )


def miss_rate_of_top(k: int, tuning: Cases) -> float:
    """About the alpha that matching will arrive at, for tuning; kept within what these cases can support."""
    misses = int(np.sum(true_ranks(tuning.probabilities, tuning.labels) > k))
    return (max(misses, 1) + 0.5) / (len(tuning) + 1) if len(tuning) else 0.5
