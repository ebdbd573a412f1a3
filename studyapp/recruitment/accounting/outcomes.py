"""What has come of paying and publishing, in words.

These are read from the books, and not counted by the run that reports them. A run that was stopped and begun again, or
that another got ahead of, therefore tells the whole result.
"""

from collections import defaultdict
from collections.abc import Sequence

from studyapp.models import Payment
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.accounting.ledger import was_cancelled_on_a_list

State = Payment.State

HEADINGS = {
    "Paid": [State.PAID],
    "Perhaps paid, so do not pay these by hand": [State.SENDING, State.UNKNOWN, State.RESTORED],
    "Put on a list already": [State.LISTED],
    "Still owed": [State.OWED],
    "Written off": [State.WRITTEN_OFF],
}


def payments_outcome(books: Books, payments: list[Payment]) -> str:
    sentences = []
    for heading, states in HEADINGS.items():
        if these := [payment for payment in payments if payment.state in states]:
            sentences.append(f"{heading}: {books.described(these)}.")
    return " ".join([*sentences, *list_doubts(payments)])


def list_doubts(payments: Sequence[Payment]) -> list[str]:
    """A sentence for each list from which some of these were cancelled."""
    numbers = defaultdict(list)
    for payment in filter(was_cancelled_on_a_list, payments):
        numbers[payment.batch].append(str(payment.pk))
    return [
        f"Payments that were on {name} when they were cancelled, and may have been paid from it: {', '.join(these)}."
        for name, these in numbers.items()
    ]


def coming_back_outcome(books: Books) -> list[str]:
    if not books.coming_back:
        return []
    return [
        f"Places that voided people's submissions hold: {books.coming_back:,}. {books.recruiter.title} offers each "
        "again once it is rejected or returned, so it can be published only if it is approved."
    ]


def nothing_payable(books: Books) -> str:
    not_owed = [payment for payment in books.payments if payment.state != State.OWED]
    return f"Nobody can be paid just now. {payments_outcome(books, not_owed)}".strip()


def places_outcome(books: Books) -> str:
    title = books.recruiter.title
    where = f"{title} (sandbox)" if books.campaign.sandbox else title
    outcome = f"Places on offer on {where}: {books.on_offer:,}."
    if books.unconfirmed:
        outcome += (
            f" {title} has not confirmed {books.unconfirmed:,} more, which may be on offer too. "
            "Do not publish them by hand: a check finds out in about five minutes."
        )
    return " ".join([outcome, *coming_back_outcome(books)])


def funds_outcome(books: Books) -> str:
    """For a closed version."""
    title = books.recruiter.title
    if not books.holding_funds:
        return f"{title} has released the funds for the unused places."
    under_way = sum(map(books.under_way_in, books.holding_funds))
    return (
        f"{title} still reserves the funds for the unused places. People under way there: {under_way:,}. "
        "Setwise releases the funds at its first check after they have finished."
    )
