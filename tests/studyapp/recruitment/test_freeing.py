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
from tests.studyapp.recruitment.fixtures import url, work_through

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
    assert f"were on {listed.row.payments.first().batch}" in printed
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


def full_on_prolific(recruit):
    study = recruit("prolific")
    arrivals = [study.finisher(name, correct=3) for name in ("A1", "A2", "A3", "A4")]
    study.periodic_check()
    return study, arrivals


def test_a_voided_persons_place_is_left_for_prolific_to_offer_again(recruit):
    study, (first, second, *_) = full_on_prolific(recruit)
    printed = void(study, "p1-0001", "p1-0002")
    assert "Places to publish" not in printed
    assert "submissions hold: 2" in printed
    with pytest.raises(InputError, match="submissions hold: 2"):
        study.run("publish")
    study.run("review", first["SESSION_ID"], "--reject", "x" * 100)
    study.fake.submit(second, "APPROVED")
    study.periodic_check()
    assert (study.fake.on_offer, study.books.missing) == (1, 1)
    study.run("publish")
    assert (study.fake.on_offer, len(study.fake.studies)) == (2, 1)


@pytest.mark.parametrize("paused", [False, True])
def test_a_place_that_is_replaced_and_then_returned_is_on_offer_once(recruit, paused):
    study, (first, *_) = full_on_prolific(recruit)
    study.run("replace", "p1-0001", "--reason", "careless", "--yes")
    study.run("publish")
    if paused:
        study.fake.press("PAUSE")
        study.periodic_check()
    study.fake.submit(first, "RETURNED")
    study.periodic_check()
    if paused:
        assert study.fake.on_offer == 0
        study.run("publish")
    assert study.fake.on_offer == study.fake.reserved == 1
    study.periodic_check()
    study.finisher("A5", correct=3)
    study.run("pay")
    assert (study.books.finished, len(study.fake.paid), len(study.fake.studies)) == (4, 8, 2)


def test_a_study_with_too_many_places_is_replaced_only_once_nobody_is_under_way(recruit):
    study, (first, *_) = full_on_prolific(recruit)
    study.run("replace", "p1-0001", "p1-0002", "--reason", "careless", "--yes")
    study.run("publish")
    newcomer = study.finisher("A5", submits=False)
    study.periodic_check()
    assert study.books.postings[0].state == "open"
    study.fake.submit(first, "RETURNED")
    study.periodic_check()
    study.periodic_check()
    assert (study.fake.on_offer, len(study.fake.studies)) == (0, 1)
    study.fake.submit(newcomer)
    study.periodic_check()
    assert (study.fake.on_offer, study.books.errors) == (1, [])


def test_withdrawing_does_not_hide_a_burst(recruit):
    study = recruit("link", publish=False, per_condition=3)
    for name in "abcdef":  # four withdraw before it is a burst, and two after
        (person,) = fill(study, name)
        assert person.post("withdraw", {}).status_code == 200
    assert "0 of 6 finished" in void(study, "--flag", "address-burst")
    assert study.books.due == []


def test_someone_without_an_id_is_known_by_their_invitation(recruit, admin_client, tmp_path):
    study = recruit("link", publish=False, completion_code='"DONE"')
    key = study.run("invite", "--count", 1).split()[0].split("=")[1]
    work_through(person := Person(arrival={"invitation": key}))
    assert f"\n{key},1.50\n" in study.run("pay")
    assert key in admin_client.get(reverse("admin:studyapp_participant_change", args=[person.row.pk])).text
    study.run("export", "--out", tmp_path / "ids", "--platform-ids")
    assert (tmp_path / "ids/participants.csv").read_text().endswith(f",{key}\n")
    study.run("export", "--out", tmp_path / "plain")
    assert key not in (tmp_path / "plain/participants.csv").read_text()


def test_a_payment_that_was_cancelled_on_a_list_is_always_said_to_be_perhaps_paid(recruit, admin_client):
    study = recruit("link", publish=False)
    person, _ = fill(study, "ab")
    study.run("pay")
    payment = person.row.payments.first()
    doubt = f"on {payment.batch} when they were cancelled, and may have been paid"
    assert doubt in void(study, "p1-0001")
    assert doubt in study.run("settle", payment.batch, "--paid")
    assert doubt in participant_include(person.row, by=None)
    assert doubt in study.run("pay")
    for shown in (study.run("payments"), admin_client.get(url(study, "change")).text):
        assert f"cancelled on {payment.batch}, perhaps paid" in shown
    assert "It may have been paid." in admin_client.get(url(study, "payment", payment.pk)).text
    assert doubt in study.run("settle", payment.pk, "--unpaid")


@pytest.mark.parametrize("command", ["replace", "void"])
def test_paying_both_someone_who_is_included_again_and_their_replacement_takes_a_larger_budget(recruit, command):
    study = recruit("link", publish=False)
    first, *_ = fill(study)
    study.run(command, "p1-0001", "--reason", "a mistake", "--yes")
    fill(study, "e")
    assert "5 of 4 finished" in participant_include(first.row, by=None)
    study.run("settle", *first.row.payments.values_list("pk", flat=True), "--unpaid")
    assert "setwise budget zoo 8.55" in study.run("pay")
    assert study.books.spent == 4 * EACH
    study.run("budget", "8.55")
    study.run("pay")
    assert study.books.spent == 5 * EACH


@pytest.mark.parametrize("taken", [False, True])
def test_including_someone_who_had_not_begun_says_whether_they_can_go_on(recruit, taken):
    study = recruit("link", publish=False)
    person, *_ = [Person() for _ in range(4)]
    void(study, "p1-0001")
    if taken:
        Person()
    outcome = participant_include(person.row, by=None)
    assert ("They cannot go on" if taken else "hold their place again") in outcome
    assert try_enrol().json()["error"] == "full"
    assert person.answer(1).json().get("error") == ("place_lost" if taken else None)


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
