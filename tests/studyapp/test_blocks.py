"""Designs in which conditions belong to trials, as participants meet them through the API."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from ml_core.errors import InputError
from studyapp.design.definition import Design
from studyapp.models import Answer, Participant
from tests.studies import CONDITIONS, Person, study_text, try_enrol

FOUR = {"unaided": CONDITIONS["none"], "one": CONDITIONS["top1"], "sets": CONDITIONS["raps"], "lac": 'advice = "lac"'}
BASELINE = '[[blocks]]\nname = "baseline"\ncondition = "unaided"\ncount = 3\n'
WITHIN = '[[blocks]]\nwithin = ["one", "sets", "lac"]\n'
MIXED = '[[blocks]]\nbetween = [["unaided", "one"], ["sets", "lac"]]\n'


def rows(person):
    return list(person.row.trials.order_by("number").values_list("block", "condition", "role"))


def complete(person):
    """With the middle of every scale."""
    person.answer_all()
    for number, step in enumerate(person.state["protocol"]["steps"]):
        if step["kind"] == "questions":
            given = {question["name"]: 5 for question in step["questions"]}
            assert person.post("responses", {"step": number, "responses": given}).status_code == 200
    assert person.finish().status_code == 200
    return person


def test_a_baseline_comes_first_and_each_order_is_given_equally_often(launch):
    launch(conditions=FOUR, more=f"[recruitment]\nper_condition = 12\n{BASELINE}{WITHIN}")
    people = [Person() for _ in range(12)]
    assert try_enrol().json()["error"] == "full"
    orders = Counter(tuple(name for _, name, _ in rows(person)[4::4]) for person in people)
    assert sorted(orders.values()) == [2] * 6
    for person in people:
        assert rows(person)[:4] == [("baseline", "unaided", "practice"), *[("baseline", "unaided", "main")] * 3]
        assert Counter(rows(person)[4:]) == {("main", name, "main"): 4 for name in ("one", "sets", "lac")}
        assert person.row.trials.values("item").distinct().count() == 16
        assert [step["kind"][0] for step in person.state["protocol"]["steps"]] == list("it" + "itq" * 3)
        assert not any(f'"{name}"' in person.response.text for name in [*FOUR, "baseline"])


def test_arms_and_orders_stay_balanced_under_concurrent_enrolment_and_drop_out(launch):
    launch(conditions=FOUR, more=f"[recruitment]\nper_condition = 4\n{MIXED}")

    def enrol(_):
        try:
            return try_enrol().status_code
        finally:
            connection.close()

    def arrive_at_once():
        with ThreadPoolExecutor(6) as pool:
            return Counter(pool.map(enrol, range(12)))

    assert arrive_at_once() == {200: 8, 409: 4}
    lapsed = list(Participant.objects.filter(group__name__startswith="sets").values_list("pk", flat=True))
    lapsed.append(Participant.objects.filter(group__name="one, unaided").first().pk)
    Participant.objects.filter(pk__in=lapsed).update(last_seen_at=timezone.now() - timedelta(hours=1))
    assert arrive_at_once()[200] == 3
    holding = Counter(Participant.objects.exclude(pk__in=lapsed).values_list("group__name", flat=True))
    assert holding == dict.fromkeys(["unaided, one", "one, unaided", "sets, lac", "lac, sets"], 2)


def test_a_person_has_the_same_position_in_every_block_between_people(launch):
    blocks = '[[blocks]]\nname = "a"\nbetween = ["unaided", "one"]\n[[blocks]]\nname = "b"\nbetween = ["sets", "lac"]'
    launch(conditions=FOUR, more=blocks)
    assert {(rows(person)[0][1], rows(person)[-1][1]) for person in [Person(), Person()]} == {
        ("unaided", "sets"),
        ("one", "lac"),
    }


def test_interleaved_conditions_are_shuffled_and_each_trial_says_what_it_asks(launch):
    conditions = FOUR | {"lac": 'advice = "lac"\ntiming = "after-answer"\nwording = { advice_title = "Bob says" }'}
    block = '[[blocks]]\nwithin = ["unaided", "one", "sets", "lac"]\ninterleave = true\ncount = 5\npractice = 0'
    launch(conditions=conditions, more=block)
    first, second = Person(), Person()
    assert Counter(rows(first)) == Counter(rows(second)) == {("main", name, "main"): 5 for name in FOUR}
    assert rows(first) != rows(second)
    asked = {
        "unaided": ({"final": ["confidence"]}, {}),
        "one": ({"final": ["confidence", "utility"]}, {}),
        "lac": ({"initial": ["confidence"], "final": ["confidence"]}, {"advice_title": "Bob says"}),
    }
    for trial, (_, name, _) in zip(first.trials, rows(first), strict=True):
        assert (trial["asks"], trial["wording"]) == asked.get(name, asked["one"])
    late = next(trial["number"] for trial in first.trials if not trial["advised"])
    first.answer(late, stage="initial")
    assert first.post("advice", {"number": late}).json()["asks"]["final"] == ["confidence", "utility"]
    assert [step["kind"] for step in first.state["protocol"]["steps"]] == ["instructions", "trials"]
    assert first.state["protocol"]["wording"]["advice_title"] == "The AI suggests"


def test_each_block_has_its_own_feedback_ratings_items_and_questions(launch):
    own = 'feedback = true\nratings = "none"\nwhere = { label = ["cat", "dog"] }\nbalance = ["label"]\ncount = 4\n'
    further = 'questions = [{ name = "bet", question = "How much?", kind = "number", min = 0, max = 5 }]\n'
    launch(
        conditions=FOUR, trials="count = 1\npractice = 0", more=BASELINE.replace("count = 3\n", own) + WITHIN + further
    )
    person = Person()
    assert Counter(person.row.trials.filter(block="baseline").values_list("item__label", flat=True)) == {
        "cat": 2,
        "dog": 2,
    }
    assert "feedback" in person.answer(1, confidence=None, utility=None).json()
    assert person.answer(5).json()["detail"] == "Trial 5: bet must be a number from 0 to 5."
    assert person.answer(5, responses={"bet": 2.5, "other": 1}).json() == {"saved": [5]}
    stored = Answer.objects.order_by("trial__number").values_list("confidence", "responses")
    assert list(stored) == [(None, None), (5, {"bet": 2.5})]


def test_a_common_list_meets_every_condition_through_the_orders(launch):
    launch(conditions=FOUR, more=f'{BASELINE}{WITHIN}items = "common"')
    met = Counter(
        pair for _ in range(6) for pair in Person().row.trials.filter(block="main").values_list("item", "condition")
    )
    assert (len(met), set(met.values())) == (12 * 3, {2})


def test_advice_on_an_item_that_comes_again_waits_for_its_first_answer(launch):
    items = 'items = ["item1"]\npractice = 0\n'
    blocks = f'[[blocks]]\nname = "a"\ncondition = "none"\n{items}[[blocks]]\nname = "b"\ncondition = "top1"\n{items}'
    launch(conditions=["none", "top1"], more=blocks)
    person = Person()
    assert [trial["advice"] for trial in person.trials] == [[], []]
    assert person.post("advice", {"number": 2}).json()["error"] == person.answer(2).json()["error"] == "too_early"
    person.answer(1)
    assert len(person.post("advice", {"number": 2}).json()["advice"]) == 1
    assert person.answer(2).status_code == 200


def test_feedback_on_an_item_that_comes_again_waits_too(launch):
    items = 'items = ["item1"]\npractice = 0\nfeedback = true\n'
    blocks = f'[[blocks]]\nname = "a"\ncondition = "asked"\n{items}[[blocks]]\nname = "b"\ncondition = "asked"\n{items}'
    launch(conditions={"asked": 'advice = "top1"\ntiming = "on-request"'}, more=blocks)
    person = Person()
    assert person.answer(2).json()["error"] == "too_early"
    assert not Answer.objects.exists()
    assert ["feedback" in person.answer(number).json() for number in (1, 2)] == [True, True]


def test_a_place_is_held_for_as_long_as_the_opening_questions_take(launch):
    survey = "".join(f'[[survey]]\nname = "q{n}"\nquestion = "?"\nwhen = "before"\n' for n in range(18))
    launch(conditions=["top1"], more=f"[recruitment]\nper_condition = 1\n{survey}")
    Person()
    for minutes, status in [(10, 409), (15, 200)]:
        then = timezone.now() - timedelta(minutes=minutes)
        Participant.objects.update(started_at=then, last_seen_at=then)
        assert try_enrol().status_code == status


def test_questions_are_saved_step_by_step_and_the_code_waits_for_all(launch):
    survey = '[[survey]]\nname = "age"\nquestion = "Age?"\nkind = "number"\nmin = 18\nwhen = "before"\n'
    launch(conditions=FOUR, more=f"{BASELINE}{WITHIN}{survey}")
    person = Person(resume="secret")
    assert person.post("responses", {"step": 5, "responses": {"trust": 9}}).json()["error"] == "missing_answers"
    assert person.answer_all().finish().json()["steps"] == [0, 5, 8]
    for step, given in [(0, {"age": 17}), (0, {"age": True}), (0, {"age": 10**400}), (1, {}), (99, {})]:
        assert person.post("responses", {"step": step, "responses": given}).status_code == 400
    for step, given in [(0, {"age": 30}), (0, {"age": 31}), (5, {"trust": 2}), (8, {"trust": 3})]:
        assert person.post("responses", {"step": step, "responses": given}).json() == {"saved": step}
    assert Person(resume="secret").state["answered_steps"] == [0, 5, 8]
    assert person.finish(trust=4).status_code == 200
    assert person.row.responses == {"0": {"age": 30}, "5": {"trust": 2}, "8": {"trust": 3}, "11": {"trust": 4}}
    person.post("withdraw", {})
    assert person.row.responses == {}


def test_the_bonus_counts_every_block_and_each_debrief_is_given(launch):
    told = {name: f'{FOUR[name]}\nwording = {{ debrief = "About {name}." }}' for name in ("one", "sets")}
    launch(conditions=FOUR | told, more=f"[recruitment]\npay = 1\nbonus_per_correct = 0.10\n{BASELINE}{WITHIN}")
    person = Person()
    for trial in person.row.trials.all():
        person.answer(trial.number, label=trial.item.label)
    assert str(complete(person).row.payments.get(purpose="bonus").amount) == "1.50"
    assert all(f"About {name}." in person.state["protocol"]["wording"]["debrief"] for name in told)


def test_orders_that_would_take_endless_groups_are_refused_at_once():
    conditions = {f"c{number}": FOUR["one"] for number in range(19)}
    blocks = [f'[[blocks]]\nname = "b{k}"\ncount = 1\nwithin = {list(conditions)[:k]}' for k in (19, 17, 16, 13, 11, 9)]
    with pytest.raises(InputError, match="more than 1,000 groups"):
        Design.from_toml(study_text(conditions=conditions, more="\n".join(blocks)), "study.toml")


SCALE = '[[survey]]\nname = "a"\nquestion = "?"\nscale = "s"\n[[survey]]\nname = "b"\nquestion = "?"\nscale = "s"\n'
TRUST = '[[analysis.primary]]\nmetric = "trust"\na = "one"\nb = "sets"\n'


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (WITHIN, 'no block has the condition "unaided"'),
        (BASELINE + WITHIN.replace("sets", "set"), 'Did you mean "sets"'),
        (BASELINE + WITHIN + 'condition = "one"', "exactly one of"),
        (BASELINE + WITHIN.replace("lac", "one"), "names one twice"),
        (BASELINE + "interleave = true\n" + WITHIN, "needs several conditions"),
        (BASELINE + BASELINE + WITHIN, '2 are called "baseline"'),
        (MIXED + '[[blocks]]\nname = "b"\nbetween = ["one", "sets", "lac"]', "equally many entries"),
        (BASELINE + WITHIN + 'items = ["a", "b", "c", "d"]', "for each of 3 conditions"),
        (BASELINE + WITHIN + "count = 2000", "the limit is 5,000"),
        (BASELINE + WITHIN + "feedbak = true", 'Did you mean "feedback"'),
        (MIXED + '[[survey]]\nname = "a"\nquestion = "?"\nwhen = "mian"', 'Did you mean "main"'),
        (SCALE + "points = 5", "the same when and points"),
        (BASELINE + WITHIN + "interleave = true\n" + TRUST, 'nobody rates trust under "one"'),
        ('[models.weak]\nprobabilities = "weak.csv"', 'no condition has model = "weak"'),
    ],
)
def test_a_design_that_cannot_be_run_is_refused(more, message):
    with pytest.raises(InputError, match=message):
        Design.from_toml(study_text(conditions=FOUR, more=more), "study.toml")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('wording = { consent = "Mine" }', "before a person has a condition"),
        ('wording = { advise_title = "Bob" }', 'Did you mean "advice_title"'),
        ('model = "weak"', r"Add \[models.weak\]"),
    ],
)
def test_a_condition_that_cannot_be_run_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Design.from_toml(study_text(conditions={"one": f"{FOUR['one']}\n{keys}"}), "study.toml")
