"""What a design plans for its blocks is what its report does."""

import pandas as pd
import pytest

from ml_core.errors import InputError

CONDITIONS = {"alone": 'advice = "none"', "top1": 'advice = "top1"', "raps": 'advice = "raps"'}
EXCESS_BIAS = '[[analysis.primary]]\nmetric = "excess_bias"\na = "raps"\nb = "top1"\n'
BETWEEN = 'between = ["top1", "raps"]'


def blocks(*tables):
    return "".join(f'[[blocks]]\nname = "b{at}"\ncount = 3\n{table}\n' for at, table in enumerate(tables))


def comparisons(setwise, folder):
    setwise("simulate", "zoo", "--participants", 12)
    setwise("report", "zoo", "--simulated", "--out", folder)
    return pd.read_csv(folder / "comparisons.csv")


@pytest.mark.parametrize("key", ['where = { label = "cat" }', 'balance = ["label"]', 'items = "common"'])
def test_excess_bias_against_other_items_is_refused(build, key):
    with pytest.raises(InputError, match="excess_bias needs answers without advice to the same items"):
        build(conditions=CONDITIONS, more=blocks('condition = "alone"', f"{BETWEEN}\n{key}") + EXCESS_BIAS)


@pytest.mark.parametrize(("key", "reported"), [('balance = ["label"]', True), ("", False)])
def test_excess_bias_is_reported_only_against_the_same_items(build, setwise, tmp_path, key, reported):
    build(conditions=CONDITIONS, more=blocks(f'condition = "alone"\n{key}', f'{BETWEEN}\nbalance = ["label"]'))
    assert ("excess_bias" in set(comparisons(setwise, tmp_path).metric)) == reported
