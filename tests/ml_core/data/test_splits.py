import numpy as np
import pandas as pd
import pytest

from ml_core.data.splits import assign_splits

NAMES = ("train", "tuning", "calibration", "study")


def items(splits, **columns):
    ids = [f"{row:03}" for row in range(len(splits))]
    return pd.DataFrame({"id": ids, "label": "x", "split": splits, "_digest": ids} | columns)


@pytest.mark.parametrize(
    ("given", "training", "sizes"),
    [
        ({"": 100}, True, (60, 8, 16, 16)),
        ({"": 100}, False, (0, 20, 40, 40)),
        ({"train": 50, "test": 50}, True, (50, 10, 20, 20)),
        ({"train": 50, "val": 50}, True, (50, 10, 20, 20)),
        ({"train": 50, "val": 10, "test": 40}, True, (50, 10, 20, 20)),
        ({"calibration": 70, "test": 30}, False, (0, 10, 70, 20)),
        ({"tuning": 5, "calibration": 15, "test": 80}, False, (0, 5, 15, 80)),
        ({"calibration": 60, "study": 40}, False, (0, 0, 60, 40)),
    ],
)
def test_every_item_goes_to_exactly_one_split(given, training, sizes):
    splits = assign_splits(items(np.repeat(list(given), list(given.values()))), seed=1, training=training)
    assert tuple(len(getattr(splits, name)) for name in NAMES) == sizes
    assert sorted(np.concatenate([getattr(splits, name) for name in NAMES])) == list(range(100))


def test_identical_items_never_reach_two_splits():
    table = items(["study", "study", "study", "study", "study", "train"], _digest=list("aabbcc"), label=list("xxxyxx"))
    splits = assign_splits(table, seed=1, training=True)
    assert (list(splits.study), list(splits.train)) == ([0], [5])
    assert [(group.ids, group.outcome.split(":")[0]) for group in splits.duplicates] == [
        (["000", "001"], "merged"),
        (["002", "003"], "dropped"),
        (["004", "005"], "kept only in training"),
    ]


def test_reserved_items_go_to_the_study():
    splits = assign_splits(items([""] * 100), seed=1, training=True, reserved=["003", "050"])
    assert {3, 50} <= set(splits.study)


def test_rows_of_a_unit_stay_in_one_split_whatever_their_order():
    table = items([""] * 300, lesion=[str(row // 3) if row < 270 else "" for row in range(300)])
    found = []
    for rows in (table, table[::-1].reset_index(drop=True)):
        splits = assign_splits(rows, seed=1, training=True, unit="lesion", reserved=["000"])
        found.append({name: sorted(rows.id[getattr(splits, name)]) for name in NAMES})
    assert found[0] == found[1]
    lesions = [set(table.lesion[table.id.isin(ids)]) - {""} for ids in found[0].values()]
    assert sum(map(len, lesions)) == 90
    assert sum(map(len, found[0].values())) == 300
    assert {"000", "001", "002"} <= set(found[0]["study"])


def test_a_unit_that_the_given_splits_share_goes_to_the_earliest():
    table = items(["train", "test", "study", "calibration", "study"], lesion=list("aabbc"))
    splits = assign_splits(table, seed=1, training=False, unit="lesion")
    assert [sorted(getattr(splits, name)) for name in NAMES] == [[0, 1], [], [2, 3], [4]]
    assert splits.moved == ["001", "002"]


@pytest.mark.parametrize(("held_out", "sizes"), [([], [0, 0, 0, 100]), (["tuning"], [0, 20, 0, 80])])
def test_the_study_takes_the_share_of_splits_that_are_not_needed(held_out, sizes):
    splits = assign_splits(items([""] * 100), seed=1, training=False, held_out=held_out)
    assert [len(getattr(splits, name)) for name in NAMES] == sizes
