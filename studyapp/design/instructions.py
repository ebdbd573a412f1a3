"""What people are told before each run of trials. The page and the write-up both take it from the protocol."""

from collections.abc import Mapping

from studyapp.design.conditions import ConditionDesign
from studyapp.design.definition import Design
from studyapp.design.groups import GroupPlan, Run
from studyapp.design.languages import money_text, number_text
from studyapp.design.protocol import InstructionsStep
from studyapp.design.wording import PLACEHOLDER, fill, shared_changes


def instructions_step(
    design: Design, group: GroupPlan, number: int, coverage: Mapping[str, float | None]
) -> InstructionsStep:
    """Before the group's run of this `number`. `coverage` is each condition's on the block's items."""
    run, pay = group.runs[number], design.recruitment
    words, hit_rate = design.wording_in(run.conditions), _hit_rate(run, coverage)
    is_first = number == 0
    values = {
        "count": sum(each.length for each in group.runs),
        "part": number + 1,
        "parts": len(group.runs),
        "part_count": run.length,
        "bonus": money_text(pay.bonus_per_correct, pay.currency, words.language),
        "hit_rate": hit_rate,
        "seconds": number_text(run.block.trials.seconds or 0, words.language),
    }
    keys = paragraphs_read(design, group, number, has_rate=hit_rate is not None)
    texts = [fill(getattr(words, key), **values) for key in keys]
    return InstructionsStep(
        conditions=run.conditions,
        title=words.instructions_title if is_first else fill(words.part_title, **values),
        paragraphs=[text for text in [*texts, run.block.instructions] if text],
        hit_rate=hit_rate if "{hit_rate}" in words.instructions_hit_rate else None,
        has_comprehension=is_first and bool(design.comprehension),
    )


def paragraphs_read(design: Design, group: GroupPlan, number: int, *, has_rate: bool) -> list[str]:
    """The keys of those that apply to the run, and of those that its conditions word for themselves."""
    run, is_first, has_parts = group.runs[number], number == 0, len(group.runs) > 1
    paragraphs = {
        "instructions": is_first,
        "instructions_part": has_parts,
        **_on_advice(design, [design.condition(name) for name in run.conditions], has_parts, has_rate),
        "instructions_time_limit": run.block.trials.seconds,
        "instructions_bonus": is_first and design.recruitment.bonus_per_correct,
        "instructions_practice": run.practice,
    }
    own = _own_paragraphs(design, run, has_rate)
    return [key for key, applies in paragraphs.items() if applies or key in own]


def _own_paragraphs(design: Design, run: Run, has_rate: bool) -> set[str]:
    """A condition's own text is its treatment, so it is read wherever its placeholders can be filled."""
    known = {"hit_rate": has_rate, "seconds": run.block.trials.seconds, "bonus": design.recruitment.bonus_per_correct}
    missing = {name for name, value in known.items() if not value}
    changes = shared_changes([design.condition(name).wording for name in run.conditions])
    own = {key for key, text in changes.items() if text and missing.isdisjoint(PLACEHOLDER.findall(text))}
    # A condition that has practice or a time limit in only some of its runs speaks of it only before those.
    trials = [block.trials for block in design.all_blocks if own and run.conditions[0] in block.conditions]
    if any(each.practice for each in trials):
        own.discard("instructions_practice")
    if any(each.seconds for each in trials):
        own.discard("instructions_time_limit")
    return own


def _on_advice(design: Design, conditions: list[ConditionDesign], has_parts: bool, has_rate: bool) -> dict[str, bool]:
    """Which paragraphs apply. Of interleaved conditions, people are told only what holds for all."""
    advised = [condition for condition in conditions if not condition.unaided]
    timings = {condition.timing for condition in advised}
    limits = {condition.answer_from for condition in advised}
    return {
        "instructions_unaided": has_parts and not advised,
        "instructions_advice": bool(advised),
        "instructions_hit_rate": has_rate,
        # Every advised condition is told, so that the warning is not one more difference between them.
        "instructions_deferral": bool(advised) and any(other.defers for other in design.conditions),
        "instructions_varying": 0 < len(advised) < len(conditions) or len(timings) > 1 or len(limits) > 1,
        "instructions_on_request": timings == {"on-request"},
        "instructions_after_answer": timings == {"after-answer"},
        "instructions_from_set": limits == {"set"},
    }


def _hit_rate(run: Run, coverage: Mapping[str, float | None]) -> int | None:
    """The percentage over the run's advised conditions. Advice that sometimes misses is never rounded to 100."""
    shares = [share for name in run.conditions if (share := coverage.get(name)) is not None]
    if not shares or run.block.trials.hand_picked:
        return None
    mean = sum(shares) / len(shares)
    return 100 if mean == 1 else min(round(100 * mean), 99)
