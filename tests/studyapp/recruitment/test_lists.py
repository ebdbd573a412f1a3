"""Running on a platform without its API."""

import re

import pytest

from ml_core.errors import InputError
from studyapp.recruitment.paying.lists import list_issue
from tests.studies import Person, try_enrol
from tests.studyapp.recruitment.fixtures import work_through


def list_name(printed):
    return re.search(r"list-\w+", printed)[0]


@pytest.fixture
def tokenless(recruit, monkeypatch):
    monkeypatch.delenv("PROLIFIC_API_TOKEN")
    return recruit("prolific", publish=False)


def test_prolific_runs_on_a_pasted_link_and_code_and_pasted_lists(tokenless):
    printed = tokenless.run("publish")
    assert "/s/zoo/?PROLIFIC_PID={{%PROLIFIC_PID%}}" in printed
    code = work_through(Person(arrival={"PROLIFIC_PID": "aa"}))["code"]
    assert re.search(r"Code if finished: +(\w+)", printed)[1] == code
    work_through(Person(arrival={"PROLIFIC_PID": "bb"}), correct=0)
    Person(arrival={"PROLIFIC_PID": "unfinished"})

    printed = tokenless.run("pay")
    name = list_name(printed)
    assert f"Approve ({name}):\naa\nbb\n\nBonuses ({name}):\naa,0.14\n" in printed
    assert tokenless.fake.calls == []


def test_a_payment_is_on_one_list_only_unless_that_list_is_taken_back(tokenless):
    work_through(Person(arrival={"PROLIFIC_PID": "aa"}))
    tickets = [payment.ticket for payment in tokenless.books.payable]
    first = list_name(tokenless.run("pay"))
    with pytest.raises(InputError, match="on a list already"):
        list_issue(tokenless.campaign, tickets, by="test")
    assert "aa,0.14" in tokenless.run("payments")

    work_through(Person(arrival={"PROLIFIC_PID": "bb"}))
    printed = tokenless.run("pay")
    assert ("\naa" in printed, "bb,0.14" in printed) == (False, True)
    tokenless.run("settle", first, "--paid")
    tokenless.run("settle", list_name(printed), "--unpaid")
    printed = tokenless.run("pay")
    assert ("\naa" in printed, "bb,0.14" in printed) == (False, True)


def test_an_id_cannot_add_an_amount_to_a_list(tokenless, recruit):
    assert try_enrol(arrival={"PROLIFIC_PID": "aa,500"}).json()["error"] == "bad_link"
    study = recruit("link", publish=False, bonus_per_correct=None)
    for person in ("aa,500", "=1+1"):
        Person(arrival={"pid": person}).complete()
    code = Person().complete()["code"]
    assert f'\n"aa,500",1.50\n\'=1+1,1.50\n{code},1.50\n' in study.run("pay")


def test_the_budget_holds_back_only_the_last_to_finish(recruit):
    study = recruit("link", publish=False, budget="3.50")
    late, *others = (Person(arrival={"pid": name}) for name in ("aa", "bb", "cc"))
    for person in (*others, late):
        work_through(person)
    printed = study.run("pay")
    assert "bb,1.50\ncc,1.50\n" in printed
    assert "bb,0.14\ncc,0.14\n" in printed
    assert "aa," not in printed  # their bonus would fit, but waits with their base pay
    assert "Held back: base pay for 1 and a bonus for 1" in printed
    with pytest.raises(InputError, match=r"over its budget .* setwise budget zoo 4\.92"):
        study.run("pay")
    study.run("budget", "4.92")
    assert "aa,1.50" in study.run("pay")


def test_a_study_for_course_credit_involves_no_money(launch, setwise):
    launch()
    Person().complete()
    assert "Nobody can be paid" in setwise("pay", "zoo")
    assert "/s/zoo/" in setwise("publish", "zoo")


def test_what_is_owed_on_an_earlier_version_is_not_forgotten(recruit):
    old = recruit("link", publish=False)
    work_through(Person(arrival={"pid": "aa"}))
    recruit("link", publish=False, pay="9.00")
    assert "setwise payments zoo --study-version 1" in old.run("payments")
    assert "aa,1.50" in old.run("pay", "--study-version", 1)
