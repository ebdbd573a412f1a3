"""How many people a study needs, and what they cost: for an effect size, or by simulating the study itself."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ml_core.errors import InputError
from ml_core.stats.blueprint import BlockPlan, Blueprint
from ml_core.stats.contrasts import Contrast
from ml_core.stats.inference.sample_size import min_sample_size, power_at
from ml_core.stats.power import simulate_power
from studyapp.design.definition import Design
from studyapp.design.protocol import Block, Group
from studyapp.design.questions import RATINGS
from studyapp.design.stored import design_of, protocol_of
from studyapp.jobs.arguments import PowerArguments
from studyapp.jobs.running import Run
from studyapp.models import Version
from studyapp.participation.served import ServedVersion, served
from studyapp.participation.simulated_people import simulation_inputs
from studyapp.recruitment.costs import estimate
from studyapp.reporting.layout import per_arm

CURVE_POINTS = 12


@dataclass(frozen=True)
class SampleSize:
    per_arm: int
    curve: list[tuple[int, float]]  # people an arm, and the power with them


def family_size(design: Design) -> int:
    """The number of tests that Holm's correction covers."""
    return max(1, len(design.primary_comparisons))


def size_for_effect(
    effect_size: float, *, power: float, significance: float, tests: int, paired: bool = False, arms: int = 1
) -> SampleSize:
    """`arms` is the number of arms whose people enter a paired test together."""
    needed = min_sample_size(effect_size, power=power, significance=significance, tests=tests, paired=paired)
    if math.isinf(needed):
        raise InputError("No number of participants can find an effect that small. Give a larger effect size.")
    pooled = arms if paired else 1
    in_each_arm = math.ceil(needed / pooled)
    sizes = sorted({*_sizes_up_to(2 * in_each_arm), in_each_arm})
    curve = [
        (size, power_at(effect_size, size * pooled, significance=significance, tests=tests, paired=paired))
        for size in sizes
    ]
    return SampleSize(in_each_arm, curve)


def what_it_takes(version: Version, design: Design, in_each_arm: int) -> str:
    people = in_each_arm * design.arms
    parts = [f"{in_each_arm:,} {per_arm(design)}"] if design.arms > 1 else []
    parts.append(f"{people:,} in all")
    if cost := estimate(protocol_of(version), people):
        parts.append(f"costing {cost}")
    return ", ".join(parts)


def power_job(run: Run) -> dict[str, Any]:
    """Simulate the study many times. The effects are those of the simulated participant, so this is only a plan."""
    version, options = run.job.required_version(), PowerArguments.of(run.job)
    design = design_of(version)
    pool, advice = simulation_inputs(version)
    stated = options.model_dump(include={"skill", "reliance"}, exclude_none=True)
    behaviour = design.simulation.parse(design.simulation.model_dump() | stated, "The simulated participant")
    blueprint = Blueprint(
        pool,
        advice,
        groups=arm_plans(served(version.pk)),
        plan=design.analysis,
        behaviour=behaviour,
        answer_first=[condition.name for condition in design.conditions if condition.timing == "after-answer"],
        set_only=[condition.name for condition in design.conditions if condition.answer_from == "set"],
        seed=design.seed,
    )
    sizes = _sizes_up_to(options.up_to or 2 * design.recruitment.per_condition)
    found = simulate_power(blueprint, sizes, studies=options.studies, progress=run.progress)
    skill = f"errors drawn from {behaviour.answers}" if behaviour.answers else f"skill {behaviour.skill:g}"
    too_many = f"more than {found.sizes[-1]:,} {per_arm(design)}"
    return {
        "assumed": f"{found.studies:,} simulated studies; {skill}, reliance {behaviour.reliance:g}",
        "sizes": found.sizes,
        "comparisons": [
            {
                "name": _name(contrast),
                "effect_size": float(found.effect_sizes[at]),
                "paired": found.paired[at],
                "power": found.power[:, at].tolist(),
                "needs": what_it_takes(version, design, needed) if needed else too_many,
            }
            for at, (contrast, needed) in enumerate(zip(found.contrasts, found.needed(options.power), strict=True))
        ],
    }


def arm_plans(study: ServedVersion) -> list[list[BlockPlan]]:
    """The blocks of each arm. Simulated people neither learn nor tire, so one group stands for all of its orders."""
    by_arm = {group.arm: group for group in study.protocol.groups}
    return [[_block_plan(study, group, block) for block in study.protocol.blocks] for group in by_arm.values()]


def _block_plan(study: ServedVersion, group: Group, block: Block) -> BlockPlan:
    conditions = [name for step in group.trial_steps.values() if step.block == block.name for name in step.conditions]
    # A rating of a whole interleaved block has no condition, and enters no comparison.
    asked_once = {
        question.name
        for step in group.question_steps.values()
        for question in step.questions
        if question.name in RATINGS and question.block == block.name and question.condition
    }
    on_each_trial = block.ratings_asked(is_check=False, is_final=True, labels_shown=True)
    return BlockPlan(
        conditions,
        block.count,
        name=block.name,
        items=study.candidates[block.name].ranks.tolist() if block.where else None,
        shared_list=block.shared_list,
        asked_once=asked_once,
        never_asked=set(RATINGS) - asked_once - set(on_each_trial),
    )


def _sizes_up_to(largest: int) -> list[int]:
    return sorted({max(2, round(size)) for size in np.linspace(0, largest, CURVE_POINTS + 1)[1:]})


def _name(contrast: Contrast) -> str:
    trials = "" if contrast.subset.name == "all" else f" ({contrast.subset.name})"
    return f"{contrast.metric}{trials}: {contrast.a} against {contrast.b}"
