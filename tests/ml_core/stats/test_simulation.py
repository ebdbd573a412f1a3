import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ml_core.errors import InputError
from ml_core.stats.human_answers import read_human_answers
from ml_core.stats.simulation import Behaviour, Pool, Shown, respond
from tests.ml_core.stats.example import example_items

POOL, ADVICE = example_items(1000)
LISTS = np.random.default_rng(0).integers(1000, size=(4000, 15))
ITEMS = pd.DataFrame({"id": ["a", "b", "c", "d"], "label": ["cat", "cat", "dog", "cat"]})


def answer(condition, **behaviour):
    return respond(Behaviour(**behaviour), POOL, ADVICE[condition], LISTS, np.random.default_rng(1))


@pytest.mark.parametrize(("skill", "spread"), [(0, 0.3), (0.3, 1), (0.85, 0.3), (1, 0.3)])
def test_unaided_accuracy_is_the_stated_skill(skill, spread):
    responses = answer("none", skill=skill, spread=spread)
    assert np.mean(responses.final == POOL.labels[LISTS]) == pytest.approx(skill, abs=0.012)


def test_hard_items_are_missed_more_often():
    right, hard = answer("none").first == POOL.labels[LISTS], POOL.difficulty[LISTS] > 0.5
    assert right[hard].mean() < right[~hard].mean() - 0.2


@pytest.mark.parametrize("reliance", [0, 0.4, 1])
def test_people_who_disagree_with_the_advice_take_it_as_often_as_stated(reliance):
    responses, shown = answer("d-raps", reliance=reliance), ADVICE["d-raps"]
    disagree = ~shown.deferred[LISTS] & ~shown.holds(LISTS, responses.first)
    assert shown.holds(LISTS, responses.final)[disagree].mean() == pytest.approx(reliance, abs=0.012)
    assert (responses.final == responses.first)[~disagree].all()


def test_ratings_and_times_are_ones_that_a_person_could_give():
    responses = answer("raps")
    for ratings in (responses.confidence, responses.first_confidence, responses.utility, responses.trust):
        assert 1 <= ratings.min() < ratings.max() <= 10
    assert responses.ms.min() > 0
    assert responses.trust.shape == (4000,)


def test_a_deferred_item_shows_no_labels():
    shown = Shown.of([[2, 0], [1], []], [False, True, False])
    assert shown.holds(np.array([0, 0, 1, 2]), np.array([2, 1, 1, 0])).tolist() == [True, False, False, False]


def bags(tmp_path, text, pool_ids=("a", "c", "d")):
    (tmp_path / "people.csv").write_text(text)
    return read_human_answers(tmp_path / "people.csv", ITEMS, classes=["cat", "dog", "fox"], pool_ids=pool_ids)


def test_an_item_gets_its_own_human_answers_or_else_those_of_its_class(tmp_path):
    answers = bags(tmp_path, "id,label\na,cat\nc,fox\nb,fox\na,dog\nb,fox\nelsewhere,dog\n")
    labels = np.array([0, 1, 0])
    pool, lists = Pool(labels, np.zeros(3), labels, 3, answers), np.tile(np.arange(3), (8000, 1))
    responses = respond(
        Behaviour(answers="people.csv"), pool, Shown.of([[]] * 3, [False] * 3), lists, np.random.default_rng(0)
    )
    shares = [np.bincount(column, minlength=3) / 8000 for column in responses.final.T]
    np.testing.assert_allclose(shares, [[0.5, 0.5, 0], [0, 0, 1], [0.25, 0.25, 0.5]], atol=0.02)


def test_people_who_borrow_human_answers_still_differ_in_skill(tmp_path):
    labels = np.zeros(1, dtype=int)
    pool = Pool(labels, np.zeros(1), labels, 3, bags(tmp_path, "id,label\na,cat\na,dog\n", ["a"]))

    def deviation(spread):
        behaviour, lists = Behaviour(answers="people.csv", spread=spread), np.zeros((500, 400), dtype=int)
        final = respond(behaviour, pool, Shown.of([[]], [False]), lists, np.random.default_rng(0)).final
        return np.mean(final == 0, axis=1).std()

    assert deviation(0) == pytest.approx(np.sqrt(0.25 / 400), rel=0.1)
    assert deviation(0.3) > 0.09


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\na,catt\n", 'row 2: unknown label "catt". Did you mean "cat"'),
        ("id,label\nz,cat\n", "no answer about any item"),
        ("id,label\na,cat\n", 'no answer to any item of the class "dog"'),
        ("id,answer\na,cat\n", 'no "label" column'),
    ],
)
def test_unusable_human_answers_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        bags(tmp_path, text)


def test_real_peoples_answers_give_their_accuracy(real_data, tmp_path):
    counts = np.load(real_data / "human_labels" / "cifar10h-counts.npy")[:1000]
    truth = pd.read_csv(real_data / "cifar10" / "test.csv.gz").label[:1000]
    classes = list(np.load(real_data / "cifar10" / "test_probs.npz")["classes"])
    item, label = np.divmod(np.arange(counts.size).repeat(counts.ravel().astype(int)), 10)
    pd.DataFrame({"id": item, "label": np.array(classes)[label]}).to_csv(tmp_path / "people.csv", index=False)
    items = pd.DataFrame({"id": truth.index.astype(str), "label": truth})
    answers = read_human_answers(tmp_path / "people.csv", items, classes=classes, pool_ids=list(items.id))
    labels = truth.map(classes.index).to_numpy()
    pool = Pool(labels, np.zeros(1000), labels, 10, answers)
    responses = respond(Behaviour(answers="people.csv"), pool, ADVICE["none"], LISTS, np.random.default_rng(1))
    expected = (counts[np.arange(1000), labels] / counts.sum(axis=1)).mean()
    assert np.mean(responses.final == labels[LISTS]) == pytest.approx(expected, abs=0.004)


def test_validating_a_study_imports_nothing_slow():
    script = "import sys, ml_core.stats.plan, ml_core.stats.simulation; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy.stats", "statsmodels", "matplotlib", "django"} & set(loaded)
