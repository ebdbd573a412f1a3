"""Where a design puts its conditions, and which of its comparisons are therefore within people."""

from ml_core.stats.layout import Layout
from ml_core.stats.plan import Primary
from studyapp.design.definition import Design


def layout_of(design: Design) -> Layout:
    return Layout(design.measured.blocks_by_condition, within=design.is_within)


def _arms_with_both(design: Design, primary: Primary) -> int:
    """The number of arms whose people have a value in both of its conditions, in the blocks that it is limited to."""

    def arms_with(condition: str) -> set[int]:
        blocks = design.measured.blocks_with_values(primary, condition)
        return {arm for arm in range(design.arms) for block in blocks if condition in block.conditions_in(arm)}

    return len(arms_with(primary.a) & arms_with(primary.b))


def is_paired(design: Design, primary: Primary) -> bool:
    return _arms_with_both(design, primary) > 0


def paired_arms(design: Design) -> int:
    """The fewest arms that enter one of the paired primary tests. In a crossover, both do."""
    counts = (_arms_with_both(design, primary) for primary in design.primary_comparisons)
    return min((count for count in counts if count), default=1)


def all_paired(design: Design) -> bool:
    """Whether a sample size can be planned for the paired test alone."""
    return design.is_within and all(is_paired(design, primary) for primary in design.primary_comparisons)


def per_arm(design: Design) -> str:
    """The words that follow a number of people such as `per_condition`."""
    if not design.is_within:
        return "a condition"
    return "an arm" if design.arms > 1 else "in all"
