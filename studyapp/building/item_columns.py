"""The researcher's own columns of the study's items: kept for exports, and used to draw lists."""

import pandas as pd

from ml_core.data.sources import Sources
from ml_core.data.splits import unit_numbers
from ml_core.errors import InputError, suggestion
from studyapp.design.definition import Design


def kept_columns(sources: Sources) -> list[str]:
    """All but those that an export has already, and a text that is the item itself."""
    items = sources.items
    known = {"id", "label"} if sources.images else {"id", "label", "text"}
    if (items.split == "").all():
        known.add("split")
    return [name for name in items if name not in known and name not in ("_digest", "_place")]


def check_pool(design: Design, pool: pd.DataFrame, columns: list[str], summary: str) -> None:
    """Whether the study's items can give everyone a list. `summary` says how they came to be so few."""
    trials, unit = design.trials, design.data.unit
    units = pd.Series(unit_numbers(pool, unit), pool.index)
    if units.nunique() < (needed := trials.count + trials.practice + trials.attention_checks):
        of_units = f" with {units.nunique():,} different {unit}" if unit else ""
        raise InputError(
            f"{design.data.items}: too few items. {summary}{of_units}, but each participant needs {needed}. "
            "Add items, or lower trials.count."
        )
    for column in trials.balance:
        if column not in (known := ["label", *columns]):
            raise InputError(f'trials.balance: the items have no column "{column}". {suggestion(column, known)}')
        sizes = units.groupby(pool[column]).nunique()
        if sizes.min() < (share := -(-trials.count // len(sizes))):
            raise InputError(
                f"trials.balance: an equal share is {share} items, and the study has {sizes.min()} whose {column} is "
                f'"{sizes.idxmin()}". Add some, or lower trials.count.'
            )
    if isinstance(trials.items, list) and (shared := units[pool.id.isin(trials.items)].duplicated(keep=False)).any():
        ids = " and ".join(f'"{id_}"' for id_ in pool.id[shared.index[shared]][:2])
        raise InputError(f"trials.items: {ids} have the same {unit} as another listed item. Keep one of each.")
