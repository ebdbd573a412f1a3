"""A researcher's word on whether a payment was made, or ever will be. None of it sends anything."""

from collections.abc import Collection

from django.db import transaction
from django.utils import timezone

from ml_core.errors import InputError
from studyapp.models import Campaign, Payment
from studyapp.recruitment.accounting import budget, ledger
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.accounting.outcomes import list_doubts, payments_outcome

State = Payment.State

VERDICTS: dict[str, str] = {State.PAID: "paid", State.OWED: "not paid", State.WRITTEN_OFF: "written off"}
CHANGED = "Those payments have changed since you looked, so nothing was recorded."


@transaction.atomic
def payments_settle(campaign: Campaign, tickets: Collection[str], state: str, *, by: str) -> str:
    """Move them to one of the states in `VERDICTS`."""
    books = Books(campaign.locked())
    named = set(tickets)
    verdict = VERDICTS[state]
    payments = books.named_by(named)
    if not named or len(payments) != len(named):
        raise InputError(f"{CHANGED} Look again.")
    if state in Payment.SETTLED and all(payment.state == state for payment in payments):
        return f"Marked as {verdict} already: {books.described(payments)}."
    if {payment.ticket for payment in payments} != named:
        raise InputError(f"{CHANGED} {payments_outcome(books, payments)}")
    for payment in payments:
        _require_open_question(payment, state, books)
    if not ledger.move_if_unchanged(payments, state, note=f"Marked as {verdict} by {by}."):
        raise InputError(f"{CHANGED} Look again.")
    if state == State.OWED:
        _release_held_bonuses(books, named)
    budget.recount(campaign)
    return " ".join([f"Marked as {verdict}: {books.described(payments)}.", *_doubts_left(payments, state, books)])


def _doubts_left(settled: list[Payment], state: str, books: Books) -> list[str]:
    """`books` are from before the change."""
    if state == State.OWED and (doubts := list_doubts(settled)):
        return [*doubts, "If they were, mark them as paid now, or they will be paid twice."]
    lists = {payment.batch for payment in settled}
    others = set(books.payments) - set(settled)
    left_out = [payment for payment in books.payments if payment in others and payment.batch in lists]
    if state == State.PAID and (doubts := list_doubts(left_out)):
        return [*doubts, "If they were, mark them as paid too."]
    return []


def _require_open_question(payment: Payment, state: str, books: Books) -> None:
    name = str(payment).capitalize()
    if payment.state in (State.PAID, State.SENDING):
        raise InputError(f"{name} is {payment.state}, so there is nothing to settle.")
    if payment.state not in (State.UNKNOWN, State.RESTORED):
        return
    if state == State.WRITTEN_OFF:
        raise InputError(f"{name} may have been paid. Mark it as paid or as not paid before you write it off.")
    ready = ledger.shows_by(payment)
    if state == State.OWED and not books.by_hand and ready > timezone.now():
        raise InputError(f"{name} may still be on its way. Look at the platform again after {ready:%H:%M} UTC.")


def _release_held_bonuses(books: Books, tickets: set[str]) -> None:
    """Only a decision on a held bonus sets the platform's record aside: one on an unknown bonus may predate it."""
    for account in books.accounts:
        bonus = account.bonus
        if bonus and bonus.ticket in tickets and bonus.state == State.OWED:
            Payment.objects.filter(pk=bonus.pk).update(other_bonuses=len(account.bonuses_shown))
