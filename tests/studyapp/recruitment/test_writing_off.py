"""Payments that cannot be made."""

import re
from decimal import Decimal

import pytest

from ml_core.errors import InputError
from studyapp.models import Payment, Study
from studyapp.participation.deletion import study_delete
from tests.studies import Person
from tests.studyapp.recruitment.fixtures import url, work_through


@pytest.fixture
def refused(recruit, via):
    study = recruit(via)
    study.finisher("A1")
    study.fake.closed_accounts.add("A1")
    with pytest.raises(InputError, match="Still owed: a bonus for 1"):
        study.run("pay")
    return study


def delete(study):
    study_delete(study.version.study, by=study.version.study.owner, confirmation="zoo")


@pytest.mark.parametrize(("verdict", "is_spent"), [("write-off", False), ("paid", True)])
def test_a_refused_bonus_is_settled_in_the_admin(refused, admin_client, verdict, is_spent):
    before, page = refused.books.spent, admin_client.get(url(refused, "change"))
    (found,) = page.context["disagreements"]
    assert "cannot be paid" in found.text
    assert f'value="{verdict}"' in page.text
    admin_client.post(url(refused, "settle"), {"tickets": found.tickets, "verdict": verdict})
    refused.fake.closed_accounts.clear()
    refused.run("pay")
    assert (refused.books.owed, refused.disagreements, len(refused.fake.paid)) == (0, [], 1)
    assert (refused.books.spent > before) == is_spent


def test_the_commands_that_the_messages_name_lead_to_deletion(refused, setwise):
    refused.run("close")
    with pytest.raises(InputError) as blocked:
        delete(refused)
    printed = setwise(*re.search(r"setwise (payments .*)", str(blocked.value))[1].split())
    settle = re.search(r"setwise (settle zoo \d+.*) --paid \| --write-off", printed)[1]
    assert "Marked as written off: a bonus for 1" in setwise(*settle.split(), "--write-off")
    delete(refused)
    assert not Study.objects.exists()


def test_a_write_off_can_be_taken_back(refused):
    bonus = Payment.objects.get(purpose="bonus")
    refused.run("settle", bonus.pk, "--write-off")
    assert f"payment {bonus.pk}  p1-0001  A1  bonus 0.14  written off" in refused.run("payments")
    refused.run("settle", bonus.pk, "--unpaid")
    refused.fake.closed_accounts.clear()
    assert "Paid: a bonus for 1" in refused.run("pay")


def test_a_payment_that_may_have_been_made_is_not_written_off(recruit):
    study = recruit("prolific")
    study.finisher("A1")
    study.fake.mishaps["pay"] = ["lose-reply"]
    with pytest.raises(InputError, match="Perhaps paid"):
        study.run("pay")
    with pytest.raises(InputError, match="may have been paid"):
        study.run("settle", Payment.objects.get(purpose="bonus").pk, "--write-off")


def test_base_pay_that_is_written_off_is_recorded_if_the_platform_pays_it_anyway(recruit):
    study = recruit("prolific")
    arrival = study.finisher("A1", correct=0)
    study.run("settle", Payment.objects.get().pk, "--write-off")
    assert "still waiting for review" in study.run("payments")
    study.fake.submit(arrival, "APPROVED")
    study.periodic_check()
    assert (Payment.objects.get().state, study.books.spent) == ("paid", Decimal("2.28"))


def test_one_payment_on_a_list_is_written_off_from_its_own_page(recruit, admin_client):
    study = recruit("link", publish=False, bonus_per_correct=None)
    for name in ("aa", "bb"):
        work_through(Person(arrival={"pid": name}))
    study.run("pay")
    own_page = url(study, "payment", Payment.objects.get(participant__person="aa").pk)
    assert own_page in admin_client.get(url(study, "change")).text
    ticket = re.search(r'name="tickets" value="(.*?)"', admin_client.get(own_page).text)[1]
    page = admin_client.post(url(study, "settle"), {"tickets": ticket, "verdict": "write-off"}, follow=True)
    assert [issued.parts for issued in page.context["lists"]] == [{"Base pay": "bb,1.50"}]


def test_a_refused_payment_takes_up_none_of_the_budget_that_another_could_use(refused):
    refused.finisher("A2")
    refused.periodic_check()
    books = refused.books
    refused.run("budget", books.spent + books.owed - Decimal("0.01"))
    assert "Paid: base pay for 1 and a bonus for 1" in refused.run("pay")
