"""Whether the items that people will see include any that each primary comparison counts."""

from collections.abc import Sequence

from ml_core.errors import refuse_problems
from ml_core.stats.measures import MEASURES
from ml_core.stats.plan import Primary
from studyapp.design.definition import Design
from studyapp.models import Item

# These count only the trials whose set holds the true label, or only those whose set misses it.
COUNTS_HITS = {"accuracy_covered": True, "accuracy_missed": False}


def check_comparable(design: Design, items: Sequence[Item], shared_list: list[int] | None) -> None:
    if shared_list:
        ranks = set(shared_list)
        items = [item for item in items if item.rank in ranks]
    refuse_problems(
        "analysis",
        [
            f'primary[{number}]: none of the items that "{name}" shows would count towards {primary.metric} on '
            f"{primary.trials} trials. Change the comparison, or the items."
            for number, primary in enumerate(design.analysis.primary, start=1)
            for name in (primary.a, primary.b)
            if primary.metric not in design.asked_once
            and not any(_counts(item, primary, name, design) for item in items)
        ],
    )


def _counts(item: Item, primary: Primary, condition: str, design: Design) -> bool:
    advice = dict(zip(design.names, item.advice, strict=True))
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
