"""What has come of paying and publishing, in words.

These are read from the books, and not counted by the run that reports them. A run that was stopped and begun again, or
that another got ahead of, therefore tells the whole result.
"""

from studyapp.models import Payment
from studyapp.recruitment.accounting.books import Books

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
    return " ".join(sentences)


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
    return outcome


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
