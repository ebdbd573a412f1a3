"""What a build makes of blocks and of several models."""

import json

import numpy as np
import pandas as pd
import pytest

from ml_core.errors import InputError
from ml_core.item_lists import Seen
from studyapp.design.stored import protocol_of
from studyapp.management.summary import build_summary
from studyapp.participation.served import served
from tests.studies import ANIMALS, CONDITIONS, Person

BY_SITE = 'balance = ["site"]'
WEAK = '[models.weak]\nprobabilities = "weak.csv"'
TWO_MODELS = {"strong": 'advice = "top1"', "weak": 'advice = "top1"\nmodel = "weak"'}


@pytest.fixture
def data(data):
    """One item in ten is from the south. The weak model knows only ants and bees, and has its columns reversed."""
    items = pd.read_csv(data / "items.csv")
    items.assign(site=np.where(items.index % 10, "north", "south")).to_csv(data / "items.csv", index=False)
    strong = pd.read_csv(data / "probabilities.csv", index_col="id")
    weak = pd.DataFrame(np.random.default_rng(1).dirichlet(np.ones(6), len(strong)), strong.index, ANIMALS)
    weak = weak.mask(items.set_index("id").label.isin(["ant", "bee"]), strong)
    weak[ANIMALS[::-1]].to_csv(data / "weak.csv")
    return data


def blocks(first="", second="", trials="practice = 0"):
    tables = (
        f'[[blocks]]\nname = "first"\ncondition = "none"\n{first}\n'
        f'[[blocks]]\nname = "second"\nwithin = ["top1", "raps"]\n{second}\n'
    )
    return {"conditions": ["none", "top1", "raps"], "trials": trials, "more": tables}


def test_common_lists_share_no_item_and_each_share_spans_the_difficulties(build):
    version = build(**blocks("count = 20", "count = 4", trials='items = "common"'))
    first, second = (block.shared_list for block in protocol_of(version).blocks)
    assert len({*first, *second}) == 20 + 2 * 4
    for share in (second[:4], second[4:]):
        assert min(share) < 45 < 75 < max(share)
    assert list(version.groups.values_list("name", flat=True)) == ["top1, raps", "raps, top1"]


def test_a_pool_that_is_just_large_enough_serves_everyone(launch):
    version = launch(**blocks('count = 40\nitems = "common"', "count = 39", trials="practice = 2"))
    for _ in range(4):
        assert Person().row.trials.values("item").distinct().count() == version.items.count() == 120


def test_a_blocks_coverage_is_that_of_its_items_as_they_are_drawn(build):
    def hits(version):
        rows = [(item.columns["site"], item.label in item.advice["top1"]) for item in version.items.all()]
        return pd.DataFrame(rows, columns=["site", "hit"]).groupby("site").hit.mean()

    south = build(**blocks("count = 1", 'count = 2\nwhere = { site = "south" }'))
    assert south.build["blocks"]["second"]["coverage"]["top1"] == pytest.approx(hits(south)["south"])
    assert south.build["blocks"]["first"]["coverage"] == {"none": None}
    even = build(**blocks("count = 1", 'count = 2\nbalance = ["site"]'))
    assert even.build["blocks"]["second"]["coverage"]["top1"] == pytest.approx(hits(even).mean())


def test_coverage_follows_the_draws_where_some_combinations_have_no_items(build, data):
    """Only ants and bees are from the south, so the two columns cannot both have equal shares."""
    items = pd.read_csv(data / "items.csv")
    items.assign(site=np.where(items.label.isin(["ant", "bee"]), "south", "north")).to_csv(data / "items.csv")
    version = build(conditions=TWO_MODELS, more=WEAK, trials='count = 12\npractice = 0\nbalance = ["site", "label"]')
    hits = np.array([item.label in item.advice["weak"] for item in version.items.order_by("rank")])
    candidates, rng = served(version.pk).candidates["main"], np.random.default_rng(5)
    drawn = [candidates.draw(12, Seen(), rng) for _ in range(500)]
    assert version.build["blocks"]["main"]["coverage"]["weak"] == pytest.approx(hits[drawn].mean(), abs=0.015)
    assert abs(hits[drawn].mean() - hits.mean()) > 0.03


def test_an_id_may_be_listed_in_two_blocks(build):
    version = build(**blocks('items = ["item1", "item2"]', 'items = ["item2", "item1"]'))
    first, second = (block.shared_list for block in protocol_of(version).blocks)
    assert first == second[::-1] == [version.items.get(name=name).rank for name in ("item1", "item2")]


SOUTH = 'where = { site = "south" }'


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (blocks("count = 41", "count = 40"), r'"second" draws on 120 .* can take 41 of them, but it needs 80'),
        (blocks("count = 30", f"count = 1\n{SOUTH}"), r'"second" draws on (\d+) .* can take \1 of them'),
        (blocks(f"count = 1\n{SOUTH}", 'items = "common"'), r'"first" draws on (\d+) .* can take \1 of them'),
        (blocks('where = { sight = "south" }'), r'"first", where: .* no column "sight". Did you mean "site"'),
        (blocks('where = { site = ["north", "soutj"] }'), r'has site = "soutj". Did you mean "south"'),
        (blocks(f'items = ["item1"]\n{SOUTH}'), r'"item1" does not match the block\'s where'),
        (blocks(second="count = 1", trials='items = ["item1", "item2"]'), r'"first" and "second" would each show'),
        (blocks('items = ["item1"]', 'example_items = ["item1"]'), "both a trial and an example"),
        (blocks('example_items = ["item1"]', 'example_items = ["item7"]'), "one example picture"),
        (blocks(second='count = 20\nbalance = ["site"]'), r'"second", balance: an equal share is 20 items'),
        (blocks(f"count = 20\n{BY_SITE}", f"count = 10\n{BY_SITE}"), 'too few items have site = "south"'),
        (blocks("count = 60", f"count = 8\n{BY_SITE}"), 'too few items have site = "south"'),
    ],
)
def test_blocks_that_cannot_be_given_are_refused(build, parts, message):
    with pytest.raises(InputError, match=message):
        build(**parts)


def test_a_primary_comparison_needs_items_in_its_own_block(build):
    easy = [item.name for item in build().items.all() if item.label in item.advice["top1"]][:2]
    parts = blocks(second=f"items = {json.dumps(easy)}")
    parts["more"] += '[[analysis.primary]]\nmetric = "accuracy_missed"\na = "top1"\nb = "raps"'
    with pytest.raises(InputError, match='none of the items that "top1" shows'):
        build(**parts)


def test_each_condition_gets_the_advice_that_its_model_would_give_alone(build, data):
    sets = 'advice = "lac"\nalpha = 0.3\nshow_confidence = true'
    conditions = TWO_MODELS | {"sets": f'{sets}\nmodel = "weak"'}
    both = build(conditions=conditions, more=WEAK)
    alone = build(name="alone", conditions={"sets": sets}, model='probabilities = "weak.csv"')
    plain = build(name="plain")
    tables = {"default": "probabilities.csv", "weak": "weak.csv"}
    tables = {model: pd.read_csv(data / name, index_col="id") for model, name in tables.items()}

    items, own = list(both.items.all()), dict(alone.items.values_list("name", "advice"))
    for item in items:
        assert item.model_labels == {model: table.loc[item.name].idxmax() for model, table in tables.items()}
        assert item.advice["weak"] == [item.model_labels["weak"]]
        assert item.advice["sets"] == own[item.name]["sets"]
        assert item.probabilities == {"weak": pytest.approx(dict(tables["weak"].loc[item.name, item.advice["sets"]]))}
    assert {item.name: item.rank for item in items} == dict(plain.items.values_list("name", "rank"))
    accuracy = np.mean([item.model_labels["weak"] == item.label for item in items])
    assert both.build["diagnostics"]["conditions"]["weak"]["coverage"] == pytest.approx(accuracy)
    assert f'The model "weak" is right on {accuracy:.1%}' in build_summary(both)


def test_models_with_other_classes_and_matches_across_models_are_refused(build, data):
    with pytest.raises(InputError, match='"three" has another model'):
        build(
            conditions={"three": 'advice = "top-k"', "sets": 'advice = "raps"\nmatch = "three"\nmodel = "weak"'},
            more=WEAK,
        )
    weak = pd.read_csv(data / "weak.csv", index_col="id")
    (0.99 * weak).assign(gnu=0.01).to_csv(data / "weak.csv")
    with pytest.raises(InputError, match=r"models.weak: all models need the same classes.* also has gnu"):
        build(conditions=TWO_MODELS, more=WEAK)


@pytest.mark.parametrize(
    ("kind", "difference", "more", "told"),
    [
        ("raps", "", "", True),
        ("raps", 'timing = "after-answer"', "", False),
        ("raps", 'order = "rank"', "", False),
        ("top1", 'order = "rank"', "", True),
        ("raps", 'wording = { instructions_advice = "A friend helps." }', "", False),
        ("raps", 'model = "twin"', '[models.twin]\nprobabilities = "probabilities.csv"', False),
        ("raps", "", '[[blocks]]\nwithin = ["a", "b"]\ninterleave = true', False),
        ("raps", "", '[[blocks]]\nwithin = ["a", "b"]', True),
    ],
)
def test_alike_advice_is_a_concern_only_if_nothing_else_differs(build, kind, difference, more, told):
    version = build(conditions={"a": CONDITIONS[kind], "b": f"{CONDITIONS[kind]}\n{difference}"}, more=more)
    assert any("different advice on only" in concern for concern in version.concerns) == told


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ('between = ["top1", "sets"]', 'between = ["a", "b"]', []),  # one test after two trainings
        ('within = ["a", "top1"]', 'within = ["b", "sets"]', []),  # a pre-test and a post-test
        ('between = ["top1", "sets"]', 'within = ["a", "b"]', ['"a" and "b"']),
        ('within = ["top1", "sets"]', 'between = ["a", "b"]', ['"a" and "b"']),
        ('between = ["top1", "one"]', 'between = ["a", "b"]', ['"top1" and "one"']),
    ],
)
def test_the_same_advice_under_two_names_is_no_concern_if_its_place_differs(build, first, second, alike):
    advice = {"top1": 'advice = "top1"', "sets": 'advice = "top-k"\nk = 3', "one": 'advice = "top-k"\nk = 1'}
    conditions = {name: keys for name, keys in advice.items() if f'"{name}"' in first + second}
    more = f'[[blocks]]\nname = "first"\n{first}\n[[blocks]]\nname = "second"\n{second}'
    version = build(conditions=conditions | dict.fromkeys("ab", CONDITIONS["none"]), more=more)
    assert [concern.split(" give ")[0] for concern in version.concerns if "different advice" in concern] == alike


def test_many_interleaved_conditions_have_a_short_summary_and_few_pairs(build):
    conditions = {f"a{step}": f'advice = "raps"\nalpha = {0.05 + step / 200}' for step in range(60)}
    block = f"[[blocks]]\nwithin = {json.dumps(list(conditions))}\ninterleave = true\ncount = 1"
    version = build(conditions=conditions, more=block)
    assert (len(version.build["diagnostics"]["pairs"]), version.concerns) == (59, [])
    assert len(build_summary(version).splitlines()) < 30
