"""Whether the items that people will see include any that each primary comparison counts."""

from collections.abc import Mapping, Sequence

from ml_core.errors import refuse_problems
from ml_core.stats.measures import MEASURES
from ml_core.stats.plan import Primary
from studyapp.building.block_items import BlockItems
from studyapp.design.definition import Design
from studyapp.models import Item

# These count only the trials whose set holds the true label, or only those whose set misses it.
COUNTS_HITS = {"accuracy_covered": True, "accuracy_missed": False}


def check_comparable(design: Design, items: Sequence[Item], blocks: Mapping[str, BlockItems]) -> None:
    by_rank = {item.rank: item for item in items}
    measured, problems = design.measured, []
    for number, primary in enumerate(design.analysis.primary, start=1):
        if measured.asked_once(primary):
            continue
        for name in (primary.a, primary.b):
            shown = (by_rank[rank] for block in measured.blocks_for(primary, name) for rank in blocks[block.name].ranks)
            if not any(_counts(item, primary, name) for item in shown):
                problems.append(
                    f'primary[{number}]: none of the items that "{name}" shows would count towards {primary.metric} on '
                    f"{primary.trials} trials. Change the comparison, or the items."
                )
    refuse_problems("analysis", problems)


def _counts(item: Item, primary: Primary, condition: str) -> bool:
    advice = item.advice
    deferred = advice[primary.a] is None or advice[primary.b] is None
    in_scope = {
        "all": True,
        "deferred": deferred,
        "non-deferred": not deferred,
        "easy": not item.difficult,
        "difficult": item.difficult,
    }
    if not in_scope[primary.trials] or (deferred and MEASURES[primary.metric].about_advice):
        return False
    return primary.metric not in COUNTS_HITS or (item.label in advice[condition]) == COUNTS_HITS[primary.metric]
