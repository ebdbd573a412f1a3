from collections import Counter
from itertools import pairwise, permutations

import pytest

from ml_core.counterbalancing import williams_orders


@pytest.mark.parametrize("conditions", range(2, 9))
def test_each_condition_is_equally_often_in_each_place_and_after_each_other(conditions):
    orders, times = williams_orders(conditions), 1 + conditions % 2
    assert len(orders) == times * conditions
    assert all(Counter(place) == dict.fromkeys(range(conditions), times) for place in zip(*orders, strict=True))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert neighbours == dict.fromkeys(permutations(range(conditions), 2), times)
