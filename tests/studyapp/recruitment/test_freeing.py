"""Voiding and replacing people, and what follows for places, pay and the budget."""

from decimal import Decimal

import pandas as pd
import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission
from django.urls import reverse
from rest_framework.authtoken.models import Token

from ml_core.errors import InputError
from studyapp.models import Participant, Payment
from studyapp.participation.exclusion import participant_exclude, participant_include
from tests.studies import Person, try_enrol
from tests.studyapp.recruitment.fixtures import work_through

EACH = Decimal("1.71")  # 1.50, and 0.07 for each of three right answers


def fill(study, names="abcd"):
    people = [Person(arrival={"pid": name}, resume=name) for name in names]
    for person in people:
        work_through(person, correct=3)
    return people


def void(study, *who):
    return study.run("void", *who, "--reason", "a script", "--yes")


def states(person):
    return set(person.row.payments.values_list("state", flat=True))


def test_voiding_frees_places_cancels_what_is_unpaid_and_keeps_the_record(recruit, tmp_path):
    study = recruit("link", publish=False)
    (paid,) = fill(study, "a")
    study.run("pay")
    study.run("settle", Payment.objects.first().batch, "--paid")
    listed, honest = fill(study, "bc")
    study.run("pay")
    (owed,) = fill(study, "d")
    assert try_enrol().json()["error"] == "full"

    with pytest.raises(InputError, match="Nothing was done"):
        study.run("void", "p1-0001", "--reason", "a script")
    printed = void(study, "p1-0001", "p1-0002", "p1-0004")
    assert printed == void(study, "p1-0001", "p1-0002", "p1-0004")
    assert "Cancelled: base pay for 2 and a bonus for 2, 3.42 USD" in printed
    assert "Paid already: base pay for 1 and a bonus for 1, 1.71 USD" in printed
    assert f"Some were on {listed.row.payments.first().batch}" in printed
    assert list(map(states, [paid, listed, honest, owed])) == [{"paid"}, {"written-off"}, {"listed"}, {"written-off"}]
    assert "b,1.50" not in study.run("payments")
    assert owed.finish().json()["error"] == "voided"
    assert Person(arrival={"pid": "d"}).state["ending"] is None

    fill(study, "efg")
    assert try_enrol().json()["error"] == "full"
    study.run("pay")
    assert study.books.spent == study.books.cap == 5 * EACH
    study.run("export", "--out", tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out/participants.csv").excluded) == [1, 1, 0, 1, 0, 0, 0]


def test_someone_voided_midway_is_stopped_and_can_still_withdraw(recruit):
    study = recruit("link", publish=False)
    person, *_ = [Person() for _ in range(4)]
    person.answer(2)
    void(study, "p1-0001")
    assert person.answer(3).json()["error"] == "voided"
    assert Person().row.group == person.row.group
    assert person.post("withdraw", {}).status_code == 200
    assert person.row.exclusion_reason == ""
    assert not LogEntry.objects.filter(change_message__contains="a script").exists()


def test_a_payment_in_doubt_is_not_cancelled_and_is_never_sent_after_a_voiding(recruit):
    study = recruit("link", publish=False)
    fill(study, "a")
    Payment.objects.update(state="unknown")
    assert "Perhaps paid, so not cancelled" in void(study, "p1-0001")
    Payment.objects.update(state="owed")
    assert study.books.due == []


def test_a_whole_burst_is_voided_by_its_flag_and_a_mistake_can_be_undone(recruit):
    study = recruit("link", publish=False, per_condition=3)
    first, *_ = fill(study, "abcdef")
    for wrong, message in [(["p1-0009"], "no participant"), (["--flag", "burst"], "no flag"), ([], "Name either")]:
        with pytest.raises(InputError, match=message):
            void(study, *wrong)
    assert "0 of 6 finished" in void(study, "--flag", "address-burst")
    participant_include(first.row, by=None)
    assert (study.books.finished, first.finish().status_code) == (1, 200)


def test_replacing_frees_those_whom_the_researcher_or_the_plan_excludes_and_keeps_their_pay(recruit):
    study = recruit("link", publish=False, more='[analysis.exclude]\nflags = ["resumed-by-id"]')
    by_hand, by_plan, *_ = fill(study)
    participant_exclude(by_hand.row, "careless", by=None)
    Participant.objects.filter(pk=by_plan.row.pk).update(flags=["resumed-by-id"])
    with pytest.raises(InputError, match="p1-0003 is not excluded"):
        study.run("replace", "p1-0001", "p1-0003", "--yes")
    assert study.books.finished == 4
    assert "p1-0001, p1-0002." in study.run("replace", "--yes")
    fill(study, "ef")
    assert try_enrol().json()["error"] == "full"
    study.run("pay")
    assert study.books.spent == 6 * EACH


def test_a_budget_that_was_set_does_not_grow_by_itself(recruit):
    study = recruit("link", publish=False, budget="6.84")
    fill(study)
    assert "setwise budget zoo 8.55" in study.run("replace", "p1-0001", "--reason", "careless", "--yes")
    assert study.books.cap == 4 * EACH


def test_a_replaced_place_can_be_published_and_everyone_is_paid(recruit, via):
    study = recruit(via)
    for name in ("A1", "A2", "A3", "A4"):
        study.finisher(name, correct=3)
    study.periodic_check()
    assert "Places to publish" in study.run("replace", "p1-0001", "--reason", "careless", "--yes")
    study.periodic_check()
    assert study.books.on_offer == 0
    study.run("publish")
    study.finisher("A5", correct=3)
    study.run("pay")
    assert [payment.state for payment in study.books.payments] == ["paid"] * 10


@pytest.mark.parametrize(("status", "finished"), [("RETURNED", 3), ("TIMED-OUT", 4)])
def test_a_finisher_who_returns_their_submission_frees_their_place(recruit, status, finished):
    study = recruit("prolific")
    first, *_ = [study.finisher(name, correct=3) for name in ("A1", "A2", "A3", "A4")]
    study.periodic_check()
    study.fake.submit(first, status)
    study.periodic_check()
    study.periodic_check()
    assert study.books.finished == finished
    if status == "RETURNED":
        assert "Returned" in Participant.objects.get(person="A1").exclusion_reason
        study.finisher("A5", correct=3)
        study.run("pay")
        assert Payment.objects.filter(state="paid").count() == 8
        assert study.books.promised <= study.books.cap

        Payment.objects.update(state="paid")  # as if by hand
        study.periodic_check()
        assert (study.books.finished, Participant.objects.get(person="A1").exclusion_reason) == (5, "")


def test_the_admin_and_the_api_void_and_replace(recruit, owner, client):
    study = recruit("link", publish=False)
    people = fill(study)
    study.version.study.researchers.add(owner)
    page = reverse("admin:studyapp_study_places", args=[study.version.study_id])
    voiding = {"participant": ["p1-0001"], "reason": "a script", "void": ""}
    assert "may publish and pay" in client.post(page, voiding, follow=True).text
    owner.user_permissions.add(Permission.objects.get(codename="spend"))
    assert "Voided: p1-0001." in client.post(page, voiding, follow=True).text
    participant_exclude(people[1].row, "careless", by=None)
    assert 'value="p1-0002" aria-label="Choose p1-0002" checked' in client.get(page).text
    client.post(reverse("admin:studyapp_participant_replace", args=[people[1].row.pk]))

    token = {"Authorization": f"Token {Token.objects.create(user=owner).key}"}
    for action, name in [("void", "p1-0003"), ("replace", "p1-0004")]:
        address, body = f"/api/v1/studies/zoo/{action}/", {"participants": [name], "reason": "careless"}
        assert "Nothing was done" in client.post(address, body, "application/json", headers=token).json()["detail"]
        reply = client.post(address, body | {"yes": True}, "application/json", headers=token)
        assert reply.json()["participants"] == [name]
    assert [person.row.place_freed for person in people] == ["voided", "replaced", "voided", "replaced"]
