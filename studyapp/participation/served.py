"""A version as participants are served it. A version never changes, so each process reads it once."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import pandas as pd

from ml_core.data.splits import unit_numbers
from ml_core.item_lists import Candidates, Ranks
from studyapp.design.protocol import Group
from studyapp.design.stored import protocol_of
from studyapp.models import Item, Version


class ServedVersion:
    def __init__(self, version: Version) -> None:
        self.id, self.study_id, self.number = version.pk, version.study_id, version.number
        self.protocol = protocol_of(version)
        self.groups = {
            row.pk: ServedGroup(self, row.pk, self.protocol.groups[row.position]) for row in version.groups.all()
        }

    @cached_property
    def candidates(self) -> dict[str, Candidates]:
        """By block, the items that its lists are drawn from."""
        return {block.name: Candidates.of(self._pool, block.balance, block.where) for block in self.protocol.blocks}

    @cached_property
    def units(self) -> Ranks | None:
        return unit_numbers(self._pool, self.protocol.unit) if self.protocol.unit else None

    @cached_property
    def _pool(self) -> pd.DataFrame:
        """By rank, the item columns that lists depend on. Most studies have none, and then no item is read."""
        names = {name for block in self.protocol.blocks for name in [*block.balance, *block.where]}
        if self.protocol.unit:
            names.add(self.protocol.unit)
        if not names:
            return pd.DataFrame(index=range(self.protocol.pool_size))
        rows = Item.objects.filter(version_id=self.id).order_by("rank").values_list("name", "label", "columns")
        cells = ({"id": id_, "label": label} | columns for id_, label, columns in rows.iterator())
        return pd.DataFrame([{name: row[name] for name in names} for row in cells])


@dataclass(frozen=True, eq=False)
class ServedGroup:
    """A group's row in the database, with its plan in the protocol."""

    version: ServedVersion
    id: int
    plan: Group


@lru_cache(maxsize=64)
def served(version_id: int) -> ServedVersion:
    return ServedVersion(Version.objects.only("key", "study_id", "number").get(pk=version_id))
