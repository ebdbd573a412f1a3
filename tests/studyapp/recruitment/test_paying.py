"""Whatever goes wrong, the fake platform's own record of money paid has each payment in it once at most."""

from decimal import Decimal

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from ml_core.errors import InputError
from studyapp.models import Participant, Payment
from studyapp.recruitment.accounting import ledger
from studyapp.recruitment.paying.sending import payments_send
from studyapp.recruitment.paying.settling import payments_settle
from studyapp.recruitment.platforms import base
from tests import programs
from tests.studies import Person
from tests.studyapp.recruitment.fixtures import time_passes, together, work_through

BONUS_CALL = {"mturk": "SendBonus", "prolific": "pay"}
APPROVAL_CALL = {"mturk": "ApproveAssignment", "prolific": "review"}
BASE, BONUS = ("A1", "base", "1.50"), ("A1", "bonus", "0.14")


def bonus():
    return Payment.objects.get(purpose="bonus", participant__person="A1")


def test_finishers_get_their_base_and_a_bonus_for_each_right_answer_that_counts(recruit, via):
    study = recruit(via, trials="count = 3\npractice = 1\nattention_checks = 1")
    study.finisher("A1", correct=3), study.finisher("A2", correct=0), study.finisher("A3", submits=False)
    assert "base pay for 2 and a bonus for 1" in study.run("pay")
    assert "Nobody can be paid" in study.run("pay")
    assert sorted(study.fake.paid) == [BASE, ("A1", "bonus", "0.21"), ("A2", "base", "1.50")]


def test_nothing_is_paid_without_confirmation(recruit, via, setwise):
    study = recruit(via)
    study.finisher("A1")
    with pytest.raises(InputError, match="--yes"):
        setwise("pay", "zoo", "--live")
    study.periodic_check()
    assert study.fake.paid == []


def test_exclusion_and_withdrawal_leave_pay_alone(recruit, via):
    study = recruit(via)
    person = Person(arrival=(arrival := study.fake.accept("A1")))
    assert work_through(person)["bonus"] == "0.14 USD"
    study.fake.submit(arrival)
    Participant.objects.update(exclusion_reason="careless")
    assert person.post("withdraw", {}).status_code == 200
    study.run("pay")
    assert study.fake.paid == [BASE, BONUS]


def test_finishing_many_times_at_once_is_owed_once(recruit):
    study = recruit("mturk")
    person = Person(arrival=study.fake.accept("A1")).answer_all()
    assert together(lambda: person.finish().status_code, 4) == [200] * 4
    base = Payment.objects.get(purpose="base")
    with pytest.raises(IntegrityError):
        Payment.objects.create(participant=base.participant, purpose="base", amount=1, fee=0)


def test_workers_who_pay_at_once_pay_once(recruit, via):
    study = recruit(via)
    for name in ("A1", "A2", "A3", "A4"):
        study.finisher(name)
    study.periodic_check()
    tickets = [payment.ticket for payment in study.books.payable]
    together(lambda: payments_send(study.campaign, tickets, by="test"), 4)
    assert len(study.fake.paid) == len(set(study.fake.paid)) == 8
    assert study.fake.calls.count(APPROVAL_CALL[via]) == 4
    assert set(Payment.objects.values_list("state", flat=True)) == {"paid"}


def test_of_two_who_have_both_prepared_a_batch_only_one_sends_it(recruit):
    study = recruit("prolific")
    study.finisher("A1")
    study.periodic_check()
    first, second = (
        next(books.recruiter.connect(books.campaign).bonus_transfers([(bonus(), books.submissions[0])]))
        for books in (study.books, study.books)
    )
    assert [ledger.transfer_make(study.campaign, one, by="test") for one in (first, second)] == [True, False]
    assert study.fake.paid == [BONUS]


def test_a_confirmation_covers_only_those_who_were_shown(recruit, via):
    study = recruit(via)
    study.finisher("A1")
    study.periodic_check()
    tickets = [payment.ticket for payment in study.books.payable]
    study.finisher("A2")
    payments_send(study.campaign, tickets, by="test")
    assert study.fake.paid == [BASE, BONUS]


@pytest.mark.parametrize("mishap", ["lose-reply", "fault", "hang"])
def test_a_bonus_whose_reply_is_lost_is_never_sent_again(recruit, via, mishap, monkeypatch):
    study = recruit(via)
    study.finisher("A1")
    study.fake.mishaps[BONUS_CALL[via]] = [mishap]
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 2)
    with pytest.raises(InputError, match="Paying has stopped"):
        study.run("pay")
    assert bonus().state == "unknown"
    time_passes(days=1)
    study.run("pay")
    assert study.fake.paid == [BASE, BONUS]
    assert study.fake.calls.count(BONUS_CALL[via]) == 1
    # Only Mechanical Turk's record names the payment.
    assert bonus().state == {"mturk": "paid", "prolific": "unknown"}[via]


def test_a_process_killed_between_the_call_and_the_commit_does_not_pay_again(recruit, via):
    study = recruit(via)
    study.finisher("A1")
    study.fake.mishaps[BONUS_CALL[via]] = ["hang"]
    with programs.started("pay", "zoo", "--live", "--yes") as program:
        assert study.fake.hanging.wait(60), program.printed
    assert bonus().state == "sending"
    study.fake.shows_bonuses = False  # Prolific takes some minutes
    study.run("pay")
    time_passes(minutes=6)
    study.run("pay")
    assert study.fake.paid == [BASE, BONUS]
    assert bonus().state == {"mturk": "paid", "prolific": "unknown"}[via]


def test_a_bonus_that_never_arrived_is_sent_once_a_person_says_so_and_not_too_soon(recruit, via):
    study = recruit(via)
    study.finisher("A1")
    study.fake.mishaps[BONUS_CALL[via]] = ["drop"]
    with pytest.raises(InputError):
        study.run("pay")
    assert f"setwise settle zoo {bonus().pk}" in study.run("payments")
    with pytest.raises(InputError, match="may still be on its way"):
        study.run("settle", bonus().pk, "--unpaid")
    time_passes(hours=1)
    study.run("pay")
    assert study.fake.paid == [BASE]
    study.run("settle", bonus().pk, "--unpaid")
    study.run("pay")
    assert study.fake.paid == [BASE, BONUS]


def test_a_wrong_verdict_and_its_double_click_are_caught_by_the_platforms_record(recruit):
    study = recruit("prolific")
    study.finisher("A1")
    study.fake.mishaps["pay"] = ["lose-reply"]
    with pytest.raises(InputError):
        study.run("pay")
    time_passes(hours=1)
    study.periodic_check()
    ticket = bonus().ticket
    payments_settle(study.campaign, [ticket], "owed", by="test")
    with pytest.raises(InputError, match="changed since you looked"):
        payments_settle(study.campaign, [ticket], "owed", by="test")
    study.run("pay")
    assert "held back" in study.disagreements[0][1]
    study.run("settle", bonus().pk, "--paid")
    assert (study.fake.paid, study.disagreements) == ([BASE, BONUS], [])
    with pytest.raises(InputError, match="nothing to settle"):
        study.run("settle", bonus().pk, "--unpaid")


def test_a_repeated_token_is_not_taken_for_a_refusal(recruit):
    study = recruit("mturk")
    study.finisher("A1")
    study.run("pay")
    study.fake.bonuses.clear()  # neither side's record shows it any more, so only the token is left
    Payment.objects.filter(purpose="bonus").update(state="owed")
    with pytest.raises(InputError, match="made already"):
        study.run("pay")
    assert (study.fake.paid, bonus().state) == ([BASE, BONUS], "unknown")


def test_a_ledger_that_has_forgotten_a_payment_does_not_pay_again(recruit, via):
    study = recruit(via)
    study.finisher("A1")
    study.run("pay")
    Payment.objects.update(state="owed", batch="")
    study.campaign.submissions.delete()
    study.run("pay")
    assert study.fake.paid == [BASE, BONUS]
    assert study.fake.calls.count(BONUS_CALL[via]) == 1


def test_no_bonus_is_sent_unless_the_platform_has_said_what_it_has_paid_already(recruit, via):
    study = recruit(via)
    study.finisher("A1"), study.finisher("A2")
    study.fake.mishaps.update(ListBonusPayments=["throttle"] * 4, submission=["throttle"] * 4)
    with pytest.raises(InputError, match="still owed"):
        study.run("pay")
    assert [person for person, purpose, _ in study.fake.paid if purpose == "bonus"] == ["A2"]


def test_a_bonus_paid_on_the_platform_holds_ours_until_a_person_says_that_it_is_another(recruit, via):
    study = recruit(via)
    study.fake.pay_bonus_by_hand(study.finisher("A1"), "0.50")
    study.run("pay")
    assert BONUS not in study.fake.paid
    study.run("settle", bonus().pk, "--unpaid")
    study.run("pay")
    assert study.fake.paid == [("A1", "bonus", "0.50"), BASE, BONUS]


@pytest.mark.parametrize("mishap", ["lose-reply", "drop"])
def test_an_unclear_approval_is_settled_by_the_platforms_record(recruit, via, mishap):
    study = recruit(via)
    study.finisher("A1"), study.finisher("A2", correct=0)
    study.fake.mishaps[APPROVAL_CALL[via]] = [mishap]
    with pytest.raises(InputError):
        study.run("pay")
    assert study.fake.calls.count(APPROVAL_CALL[via]) == 1
    study.run("pay")
    assert study.fake.paid == [BASE, ("A2", "base", "1.50"), BONUS]


def test_an_empty_balance_leaves_the_bonus_owed_until_it_is_topped_up(recruit, via):
    study = recruit(via)
    study.finisher("A1")
    study.fake.balance = 0
    with pytest.raises(InputError, match="insufficient funds"):
        study.run("pay")
    assert bonus().state == "owed"
    study.fake.balance = 1000
    study.run("pay")
    assert study.fake.paid == [BASE, BONUS]


def test_one_refusal_does_not_keep_the_others_waiting(recruit, via):
    study = recruit(via)
    for name in ("A2", "A1", "A3"):
        study.finisher(name)
    study.fake.closed_accounts.add("A1")
    with pytest.raises(InputError, match="cannot be paid"):
        study.run("pay")
    assert [person for person, purpose, _ in study.fake.paid if purpose == "bonus"] == ["A2", "A3"]
    assert bonus().state == "owed"


def test_an_approval_that_prolific_ignores_is_not_recorded_as_paid(recruit):
    study = recruit("prolific")
    study.fake.submit(arrival := study.finisher("A1"), "REJECTED")
    study.periodic_check()
    with pytest.raises(InputError, match="left the submission as REJECTED"):
        study.run("review", arrival["SESSION_ID"], "--approve")
    assert set(Payment.objects.values_list("state", flat=True)) == {"owed"}


def test_throttling_is_waited_out_on_mechanical_turk(recruit):
    study = recruit("mturk")
    study.finisher("A1")
    for operation in ("ListAssignmentsForHIT", "ApproveAssignment", "SendBonus"):
        study.fake.mishaps[operation] = ["throttle"] * 3
    study.run("pay")
    assert study.fake.paid == [BASE, BONUS]


def test_prolifics_pay_call_is_not_repeated_even_when_it_is_throttled(recruit):
    study = recruit("prolific")
    study.finisher("A1")
    study.fake.mishaps.update(list=["throttle"], prepare=["throttle"], pay=["throttle"])
    with pytest.raises(InputError, match="throttled"):
        study.run("pay")
    assert (study.fake.calls.count("pay"), bonus().state) == (1, "owed")


@pytest.mark.parametrize(("setting", "value"), [("hundredths", 10_000), ("hundredths", 1), ("fee", 2)])
def test_a_quote_that_differs_from_our_sum_is_not_paid(recruit, setting, value):
    study = recruit("prolific")
    study.finisher("A1")
    setattr(study.fake, setting, value)
    with pytest.raises(InputError, match="Prolific quotes"):
        study.run("pay")
    assert ("pay" in study.fake.calls, bonus().state) == (False, "owed")


def test_the_ledger_keeps_the_batch_and_exactly_the_fees_quoted(recruit):
    study = recruit("prolific")
    for correct in (1, 2, 3):
        study.finisher(f"A{correct}", correct=correct)
    study.run("pay")
    ((batch, (_, _, quote)),) = study.fake.batches.items()
    assert ledger.total(Payment.objects.filter(batch=batch)) == Decimal(quote["total_amount"]) / 100 == Decimal("0.56")


def test_the_budget_holds_across_payments_until_it_is_raised(recruit):
    study = recruit("mturk")
    study.finisher("A1")
    study.run("pay")
    assert study.books.spent == Decimal("1.97")  # 1.50 and 0.14, with 0.30 and 0.03 in fees
    with pytest.raises(InputError, match="already spent"):
        study.run("budget", "1.96")
    study.run("budget", "3.93")
    study.finisher("A2")
    assert "Held back: a bonus for 1, 0.17 USD" in study.run("pay")
    with pytest.raises(InputError, match=r"to 3\.94 USD, over its budget of 3\.93"):
        study.run("pay")
    assert study.fake.paid == [BASE, BONUS, ("A2", "base", "1.50")]
    study.run("budget", "3.94")
    study.run("pay")
    assert len(study.fake.paid) == 4


def test_claims_made_at_once_cannot_pass_the_budget_together(recruit):
    study = recruit("mturk")
    for name in ("A1", "A2", "A3", "A4"):
        study.finisher(name, correct=0)
    study.run("budget", "3.60")
    rows = list(Payment.objects.all())

    def claim_one():
        try:
            return ledger.claim(study.campaign, [rows.pop()], "sending")
        except InputError:
            return False

    assert sum(together(claim_one, 4)) == Payment.objects.filter(state="sending").count() == 2


def test_the_ledger_is_added_up_once_for_a_run_and_again_only_when_the_budget_seems_spent(recruit):
    study = recruit("mturk")
    for name in ("A1", "A2", "A3"):
        study.finisher(name)
    study.run("budget", "5.57")  # three times 1.80, and one bonus of 0.17: not all that is owed
    study.periodic_check()
    *bases, refused, last, too_many = Payment.objects.order_by("purpose", "pk")
    with CaptureQueriesContext(connection) as queries:
        assert all(ledger.claim(study.campaign, [payment], "sending") for payment in [*bases, refused])
    assert sum("SUM(" in query["sql"] for query in queries) == 1
    ledger.move_if_unchanged([refused], "owed")
    assert ledger.claim(study.campaign, [last], "sending")
    with pytest.raises(InputError, match="over its budget"):
        ledger.claim(study.campaign, [too_many], "sending")


def test_no_platform_is_called_inside_a_transaction(recruit, via):
    study = recruit(via)
    with transaction.atomic(), pytest.raises(RuntimeError, match="transaction"):
        study.run("pay")


def test_the_sandbox_is_the_default_and_rehearses_everything_without_touching_real_money(recruit, platforms, setwise):
    study, sandbox = recruit("mturk", publish=False, countries='["US"]'), platforms["sandbox"]
    setwise("simulate", "zoo", "--participants", 4)
    assert "no real money" in setwise("publish", "zoo", "--yes")
    assert [len(hit["QualificationRequirements"]) for hit in sandbox.hits.values()] == [1]
    work_through(Person(arrival=(arrival := sandbox.accept("A1"))))
    sandbox.submit(arrival)
    assert "Nobody can be paid" in study.run("pay")
    setwise("pay", "zoo", "--yes")
    assert (sandbox.paid, study.fake.calls) == ([BASE, BONUS], [])
    assert (study.books.finished, study.books.spent, Payment.objects.count()) == (0, 0, 2)
