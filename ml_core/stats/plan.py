"""The analysis plan: the [analysis] table of a study file, which is frozen with the design."""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from ml_core.errors import refuse_problems, suggestion
from ml_core.options import Options
from ml_core.stats.measures import COMPARED, MEASURES, Scope

DEFAULT_METRICS = ("accuracy", "utility", "trust")
# Pairs grow with the square of the conditions. Each costs people in a between-person study, which keeps their number
# down, but interleaving makes hundreds of conditions cheap.
EVERY_PAIR_BETWEEN = 50
EVERY_PAIR_WITHIN = 12
Flag = Literal[
    "too-fast",
    "same-answer",
    "failed-check",
    "automation",
    "resumed-by-id",
    "repeated-trials",
    "unconfirmed-arrival",
    "address-burst",
]


def compares_every_pair(conditions: int, *, within: bool) -> bool:
    """Otherwise only the declared pairs are compared. `within` says whether anybody has several conditions."""
    return conditions <= (EVERY_PAIR_WITHIN if within else EVERY_PAIR_BETWEEN)


class Primary(Options):
    """One comparison that the study is meant to decide."""

    metric: str = Field("accuracy", description=f"What is compared: {', '.join(COMPARED)}.")
    a: str = Field(description="The first condition. Differences are a minus b.")
    b: str = Field(description="The second condition.")
    trials: Scope = Field(
        "all",
        description="The trials that count. deferred means the items that either condition defers. "
        "Measures of advice always use the items that both keep.",
    )

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, metric: str) -> str:
        if metric not in COMPARED:
            raise ValueError(f'unknown metric "{metric}". {suggestion(metric, COMPARED)}')
        return metric

    @model_validator(mode="after")
    def _can_be_compared(self) -> Self:
        if self.a == self.b:
            raise ValueError(f'a and b are both "{self.a}". Name two different conditions.')
        if self.metric == "trust" and self.trials != "all":
            raise ValueError("trust is asked once, not on each trial. Remove trials.")
        if self.trials == "deferred" and MEASURES[self.metric].about_advice:
            raise ValueError(f"a deferred trial has no advice, so it has no {self.metric}. Compare accuracy there.")
        return self

    def lacking(self, unaided: Collection[str]) -> list[str]:
        """Those of its conditions that have no such measure, because they give no advice."""
        needs_advice = self.metric == "trust" or MEASURES[self.metric].about_advice
        return [name for name in (self.a, self.b) if needs_advice and name in unaided]


class Exclusions(Options):
    """Rules that leave people out of the analysis. They never affect pay."""

    flags: list[Flag] = Field([], description="Exclude people who have any of these quality flags.")
    max_failed_checks: int | None = Field(
        None, ge=0, description="Exclude people who failed more attention checks than this."
    )
    min_seconds: float | None = Field(
        None, gt=0, description="Exclude people who took less than this from enrolment to finish."
    )


class AnalysisPlan(Options):
    primary: list[Primary] = Field(
        [],
        description="The comparisons that Holm's correction covers; the rest are exploratory. "
        "With none, every pair of conditions on accuracy, utility and trust. Past "
        f"{EVERY_PAIR_BETWEEN} conditions, or {EVERY_PAIR_WITHIN} if people have several, there is no default.",
    )
    exclude: Exclusions = Field(Exclusions(), description="Who is left out of the analysis. By default nobody.")
    significance: float = Field(
        0.05, gt=0, lt=0.5, description="The chance of any false finding among the primary comparisons."
    )
    conventions: Literal["standard", "slides"] = Field(
        "standard",
        description="standard: Welch's or the paired test. slides: Student's for Welch's, standard deviations with "
        "divisor N and 1.96 standard errors, to compare with Babbar's published tables.",
    )

    @field_validator("primary")
    @classmethod
    def _declared_once(cls, primary: list[Primary]) -> list[Primary]:
        keys = [(each.metric, each.trials, {each.a, each.b}) for each in primary]
        for at, key in enumerate(keys):
            if key in keys[:at]:
                raise ValueError(f"comparison {at + 1} repeats comparison {keys.index(key) + 1}. Remove one.")
        return primary

    def check(self, condition_names: Collection[str], *, unaided: Collection[str] = ()) -> None:
        """Refuse comparisons that could never be made. `unaided` names the conditions without advice."""
        problems = []
        for number, each in enumerate(self.primary, start=1):
            problems += [
                f'primary[{number}]: unknown condition "{name}". {suggestion(name, condition_names)}'
                for name in (each.a, each.b)
                if name not in condition_names
            ]
            problems += [
                f'primary[{number}]: "{name}" gives no advice, so it has no {each.metric}. Compare something else.'
                for name in each.lacking(unaided)
            ]
            if each.metric == "excess_bias" and not unaided:
                problems.append(f'primary[{number}]: excess_bias needs a condition with advice = "none". Add one.')
        refuse_problems("analysis", problems)

    def family(
        self, condition_names: Sequence[str], *, unaided: Collection[str] = (), within: bool = False
    ) -> list[Primary]:
        """The comparisons that Holm's correction covers. With none, the study is descriptive."""
        if self.primary or not compares_every_pair(len(condition_names), within=within):
            return self.primary
        pairs = list(combinations(condition_names, 2))
        default = [Primary(metric=metric, a=a, b=b) for metric in DEFAULT_METRICS for a, b in pairs]
        return [each for each in default if not each.lacking(unaided)]
