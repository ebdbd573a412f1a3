"""Places and money in a design with blocks. The sums are worked by hand."""

from decimal import Decimal

import pytest

from studyapp.design.lifecycle import launch_concerns
from tests.studies import CONDITIONS, Person
from tests.studyapp.recruitment.fixtures import Recruiting, recruitment

THREE = {name: CONDITIONS[name] for name in ("none", "top1", "raps")}
BASELINE = '[[blocks]]\nname = "baseline"\ncondition = "none"\ncount = 3\nattention_checks = 1\n'
# Two arms. The first has two orders, and 3 + 2 * 4 = 11 trials that count. The second has one order, and 7.
UNEVEN = f'{BASELINE}[[blocks]]\nbetween = [["top1", "raps"], ["raps"]]\n'


def answer_rightly(person):
    for trial in person.row.trials.select_related("item").order_by("number"):
        assert person.answer(trial.number, label=trial.asked_label or trial.item.label).status_code == 200
    for number, step in enumerate(person.state["protocol"]["steps"]):
        if step["kind"] == "questions":
            person.post("responses", {"step": number, "responses": {"trust": 5}})
    assert person.finish().status_code == 200


def test_places_follow_the_arms_and_the_budget_covers_a_bonus_in_every_block(platforms, launch, setwise):
    version = launch(conditions=THREE, more=f"{recruitment('mturk')}\n{UNEVEN}")
    study = Recruiting(platforms["mturk"], version, setwise)
    # Each of 2 * 2 people: 1.50 and its fee of 0.30, and 11 * 0.07 = 0.77 and its fee of 0.16.
    assert "up to 10.92 USD (base 6.00 USD, bonuses 3.08 USD, fees 1.84 USD)" in study.run("publish")
    assert (version.groups.count(), study.books.offered, study.books.cap) == (3, 4, Decimal("10.92"))

    for worker in ("A1", "A2", "A3", "A4"):
        arrival = study.fake.accept(worker)
        answer_rightly(Person(arrival=arrival))
        study.fake.submit(arrival)
    study.run("pay")
    books = study.books
    assert sorted(str(account.bonus.amount) for account in books.accounts) == ["0.49", "0.49", "0.77", "0.77"]
    assert {payment.state for payment in books.payments} == {"paid"}
    assert (books.finished, books.missing, books.spent) == (4, 0, Decimal("10.24"))


@pytest.mark.parametrize(
    ("baseline", "main", "asks"),
    [("", 'items = "common"\nfeedback = true', True), ('items = "common"', "feedback = true", False)],
)
def test_launch_asks_about_any_block_whose_labels_can_be_learned_for_a_bonus(build, baseline, main, asks):
    blocks = f'{BASELINE}{baseline}\n[[blocks]]\nbetween = ["top1", "raps"]\n{main}\n'
    version = build(conditions=THREE, more=f"{recruitment('link')}\n{blocks}")
    assert any("earn the full bonus" in concern for concern in launch_concerns(version)) == asks
