"""Whether a design records what its primary comparisons need. One without values would drop out of Holm's family."""

from collections.abc import Collection, Sequence

from ml_core.stats.measures import MEASURES
from ml_core.stats.plan import AnalysisPlan, Primary
from studyapp.design.conditions import ConditionDesign

# The facts of a trial that only one timing of the advice records.
TIMING_FOR = {
    "first_correct": "after-answer",
    "first_outside": "after-answer",
    "switched": "after-answer",
    "requested": "on-request",
}
# These come to the same value for everyone whose answers are limited to the set.
FIXED_BY_THE_SET = ("adoption", "accuracy_missed", "switching_to_advice")


def unmeasurable(plan: AnalysisPlan, conditions: Sequence[ConditionDesign], asked_once: Collection[str]) -> list[str]:
    by_name = {condition.name: condition for condition in conditions}
    return [
        f"analysis.primary[{number}]: {problem}"
        for number, primary in enumerate(plan.primary, start=1)
        if (problem := _problem(primary, [by_name[primary.a], by_name[primary.b]], asked_once))
    ]


def _problem(primary: Primary, pair: list[ConditionDesign], asked_once: Collection[str]) -> str | None:
    metric = primary.metric
    for timing in {TIMING_FOR[fact] for fact in MEASURES[metric].facts if fact in TIMING_FOR}:
        if lacking := [condition.name for condition in pair if condition.timing != timing]:
            return f'{metric} needs timing = "{timing}", which "{lacking[0]}" lacks. Add it, or compare something else.'
    if metric in asked_once and primary.trials != "all":
        return f'with ratings = "end", {metric} is asked once, and not on {primary.trials} trials. Remove trials.'
    if primary.trials == "deferred" and not any(condition.defers for condition in pair):
        return f'neither "{primary.a}" nor "{primary.b}" defers any item. Remove trials, or add a deferral_rate.'
    if metric in FIXED_BY_THE_SET and all(condition.answer_from == "set" for condition in pair):
        return f'with answer_from = "set" in both conditions, {metric} cannot vary. Compare something else.'
    return None
