"""Whether the study's items are enough to give every participant all of their blocks."""

import math
from collections import Counter
from typing import NamedTuple

import pandas as pd

from ml_core.data.splits import unit_numbers
from ml_core.errors import InputError, suggestion
from ml_core.item_lists import Candidates
from studyapp.design.blocks import Block
from studyapp.design.definition import Design
from studyapp.design.groups import GroupPlan


class Demand(NamedTuple):
    """So many items are drawn from a block's, each of a unit that the person has not been given."""

    block: str
    items: int


def listed_ids(block: Block) -> list[str]:
    return block.trials.items if isinstance(block.trials.items, list) else []


def check_supply(design: Design, pool: pd.DataFrame, columns: list[str], shares: str) -> None:
    """`pool` is the study split, and `shares` says how it came to be no larger."""
    pool = pool.reset_index(drop=True)
    pool["_unit"] = unit_numbers(pool, design.data.unit)
    offered = {}
    for block in design.all_blocks:
        place = key_place(design, block)
        _check_columns(block, pool, columns, place)
        offered[block.name] = pool.loc[Candidates.of(pool, where=block.where).ranks]
        if outside := set(listed_ids(block)) - set(offered[block.name].id):
            raise InputError(f'{place}items: "{min(outside)}" does not match the block\'s where. Change one.')
    listed = pool[pool.id.isin([id_ for block in design.all_blocks for id_ in listed_ids(block)])]
    if len(mates := listed[listed["_unit"].duplicated(keep=False)].sort_values("_unit")):
        ids = " and ".join(f'"{id_}"' for id_ in mates.id[:2])
        raise InputError(f"trials.items: {ids} have the same {design.data.unit}. Keep one of each.")

    units = {name: set(items["_unit"].tolist()) for name, items in offered.items()}
    for demands in dict.fromkeys(_demands(design, group) for group in design.groups):
        _check_demands(design, demands, units, set(listed["_unit"].tolist()), shares)
    for block in design.all_blocks:
        _check_shares(block, offered[block.name], key_place(design, block))


def key_place(design: Design, block: Block) -> str:
    """What a message puts before one of the block's keys."""
    return f'blocks: in "{block.name}", ' if design.blocks else "trials."


def _check_columns(block: Block, pool: pd.DataFrame, columns: list[str], place: str) -> None:
    known = ["label", *columns]
    for column in block.trials.balance:
        if column not in known:
            raise InputError(f'{place}balance: the items have no column "{column}". {suggestion(column, known)}')
    for column, wanted in (block.where or {}).items():
        if column not in ["id", *known]:
            raise InputError(f'{place}where: the items have no column "{column}". {suggestion(column, known)}')
        values = sorted(pool[column].unique())
        if absent := sorted(set(wanted) - set(values)):
            raise InputError(
                f'{place}where: none of the study\'s {len(pool):,} items has {column} = "{absent[0]}". '
                f"{suggestion(absent[0], values)}"
            )


def _check_shares(block: Block, items: pd.DataFrame, place: str) -> None:
    for column in block.trials.balance:
        sizes = items.groupby(column)["_unit"].nunique()
        share = math.ceil(block.trials.count * block.most_conditions / len(sizes))
        if sizes.min() < share:
            raise InputError(
                f"{place}balance: an equal share is {share} items, and the study has {sizes.min()} whose {column} is "
                f'"{sizes.idxmin()}". Add some, or lower count.'
            )


def _demands(design: Design, group: GroupPlan) -> tuple[Demand, ...]:
    """In the order in which they are met: the build draws the shared lists, and then a person gets their own."""
    shared = [
        Demand(block.name, block.trials.count * block.most_conditions)
        for block in design.all_blocks
        if block.trials.items != "random" and not listed_ids(block)
    ]
    own: Counter[str] = Counter()
    for run in group.runs:
        trials = run.block.trials
        own[run.block.name] += run.practice + (run.length if trials.items == "random" else trials.attention_checks)
    return (*shared, *map(Demand._make, own.items()))


def _check_demands(
    design: Design, demands: tuple[Demand, ...], units: dict[str, set[int]], listed: set[int], shares: str
) -> None:
    """Draws are random, so each must be possible even if all the earlier ones took as many of its units as they can."""
    for number, (name, count) in enumerate(demands):
        free = units[name] - listed
        overlaps = [(earlier.items, units[earlier.block] & free) for earlier in demands[:number]]
        contested = set().union(*(overlap for _, overlap in overlaps))
        taken = min(len(contested), sum(min(items, len(overlap)) for items, overlap in overlaps))
        if len(free) - taken < count:
            raise InputError(
                _shortage(design, name, has=len(units[name]), left=len(free) - taken, needs=count, shares=shares)
            )


def _shortage(design: Design, block: str, *, has: int, left: int, needs: int, shares: str) -> str:
    opening, unit = f"{design.data.items}: too few items. {shares}", design.data.unit
    if not design.blocks:
        of_units = f" with {has:,} different {unit}" if unit else ""
        needed = design.all_blocks[0].most_items
        return f"{opening}{of_units}, but each participant needs {needed:,}. Add items, or lower trials.count."
    what = f"different {unit}" if unit else "of those"
    taken = f", and other blocks and shared lists can take {has - left:,} of them" if left < has else ""
    return (
        f'{opening}. The block "{block}" draws on {has:,} {what}{taken}, but it needs {needs:,} for each participant, '
        "with any practice and attention checks. Add items, lower count, or give the blocks different items with where."
    )
