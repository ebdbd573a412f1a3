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
from studyapp.jobs.running import Run
from studyapp.design.stored import design_of
from studyapp.participation.simulation import simulation_inputs
from studyapp.recruitment.costs import estimate

CURVE_POINTS = 12


@dataclass(frozen=True)
class SampleSize:
    per_condition: int
    curve: list[tuple[int, float]]  # people a condition, and the power with them


def family_size(design: Design) -> int:
    """The number of tests that Holm's correction covers."""
    return max(1, len(design.primary_comparisons))


def size_for_effect(
    effect_size: float, *, power: float, significance: float, tests: int, paired: bool = False
) -> SampleSize:
    needed = min_sample_size(effect_size, power=power, significance=significance, tests=tests, paired=paired)
    if math.isinf(needed):
        raise InputError("No number of participants can find an effect that small. Give a larger effect size.")
    sizes = sorted({*_sizes_up_to(2 * int(needed)), int(needed)})
    curve = [
        (size, power_at(effect_size, size, significance=significance, tests=tests, paired=paired)) for size in sizes
    ]
    return SampleSize(int(needed), curve)


def what_it_takes(design: Design, per_condition: int) -> str:
    people = per_condition * len(design.conditions)
    cost = estimate(design, people)
    return f"{per_condition:,} a condition, {people:,} in all" + (f", costing {cost}" if cost else "")


def power_job(run: Run) -> dict[str, Any]:
    """Simulate the study many times. The effects are those of the simulated participant, so this is only a plan."""
    version, options = run.job.required_version(), run.job.arguments
    design = design_of(version)
    pool, advice = simulation_inputs(version)
    stated = {key: options[key] for key in ("skill", "reliance") if options.get(key) is not None}
    behaviour = design.simulation.parse(design.simulation.model_dump() | stated, "The simulated participant")
    blueprint = Blueprint(
        pool,
        dict(zip(design.methods, advice, strict=True)),
        groups=_groups(design, version.build["shared_list"]),
        plan=design.analysis,
        behaviour=behaviour,
        answer_first=[condition.name for condition in design.conditions if condition.timing == "after-answer"],
        set_only=[condition.name for condition in design.conditions if condition.answer_from == "set"],
        seed=design.seed,
    )
    sizes = _sizes_up_to(options.get("up_to") or 2 * design.recruitment.per_condition)
    found = simulate_power(blueprint, sizes, studies=options["studies"], progress=run.progress)
    skill = f"errors drawn from {behaviour.answers}" if behaviour.answers else f"skill {behaviour.skill:g}"
    return {
        "assumed": f"{found.studies:,} simulated studies; {skill}, reliance {behaviour.reliance:g}",
        "sizes": found.sizes,
        "comparisons": [
            {
                "name": _name(contrast),
                "effect_size": float(found.effect_sizes[at]),
                "paired": found.paired[at],
                "power": found.power[:, at].tolist(),
                "needs": what_it_takes(design, needed) if needed else f"more than {found.sizes[-1]:,} a condition",
            }
            for at, (contrast, needed) in enumerate(zip(found.contrasts, found.needed(options["power"]), strict=True))
        ],
    }


def _groups(design: Design, shared_list: list[int] | None) -> list[list[BlockPlan]]:
    """A group for each condition, with one block."""
    return [
        [BlockPlan([name], design.trials.count, shared_list=shared_list, asked_once=design.asked_once)]
        for name in design.names
    ]


def _sizes_up_to(largest: int) -> list[int]:
    return sorted({max(2, round(size)) for size in np.linspace(0, largest, CURVE_POINTS + 1)[1:]})


def _name(contrast: Contrast) -> str:
    trials = "" if contrast.subset.name == "all" else f" ({contrast.subset.name})"
    return f"{contrast.metric}{trials}: {contrast.a} against {contrast.b}"
