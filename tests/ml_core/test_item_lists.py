import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.item_lists import Candidates, Seen

# Each of 160 photographs at two levels of noise, the noisier being the more difficult.
POOL = pd.DataFrame({"photograph": np.tile(np.arange(160), 2), "noise": np.repeat(["110", "125"], 160)})
POOL["label"] = POOL.photograph % 16


@given(st.integers(1, 150), st.sampled_from([[], ["noise"], ["label", "noise"]]), st.integers(0, 1000))
def test_nobody_is_given_two_items_of_a_unit(count, balance, seed):
    candidates, seen, rng = Candidates.of(POOL, balance), Seen(POOL.photograph.to_numpy()), np.random.default_rng(seed)
    drawn = candidates.draw(count, seen, rng) + candidates.draw_spares(10, count, seen, rng)
    assert POOL.photograph[drawn].nunique() == count + 10


@given(st.integers(1, 64), st.integers(0, 1000))
def test_each_balanced_column_is_as_even_as_the_count_allows(count, seed):
    drawn = Candidates.of(POOL, ["label", "noise"]).draw(
        count, Seen(POOL.photograph.to_numpy()), np.random.default_rng(seed)
    )
    for column in ("label", "noise"):
        counts = POOL[column][drawn].value_counts().reindex(POOL[column].unique(), fill_value=0)
        assert counts.max() - counts.min() <= 1


def test_lists_of_one_item_are_balanced_together():
    lists = Candidates.of(POOL, ["label"]).draw_shares(32, 1, Seen(), np.random.default_rng(0))
    assert POOL.label[np.ravel(lists)].value_counts().tolist() == [2] * 16


def test_a_rare_value_gets_as_large_a_share_as_a_common_one():
    pool = pd.DataFrame({"group": ["rare"] * 10 + ["common"] * 990}).sample(frac=1, random_state=0, ignore_index=True)
    drawn = Candidates.of(pool, ["group"]).draw(12, Seen(), np.random.default_rng(0))
    assert pool.group[drawn].value_counts().to_dict() == {"rare": 6, "common": 6}


@pytest.mark.parametrize("balance", [[], ["label"]])
def test_avoiding_units_favours_no_item_and_no_position(balance):
    candidates, rng = Candidates.of(POOL, balance), np.random.default_rng(0)
    lists = np.array([candidates.draw(32, Seen(POOL.photograph.to_numpy()), rng) for _ in range(400)])
    assert (lists >= 160).mean() == pytest.approx(0.5, abs=0.01)
    assert np.abs(lists.mean(axis=0) - 159.5).max() < 20
    assert len(np.unique(lists)) == len(POOL)
