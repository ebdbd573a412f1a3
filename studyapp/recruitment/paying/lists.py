"""Paying by hand. A payment goes on one list only, so pasting each list once pays everyone once."""

import csv
import io
import secrets
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from ml_core.errors import InputError
from ml_core.writing import guard_cell
from studyapp.models import Campaign, Invitation, Payment
from studyapp.recruitment.accounting import budget, ledger
from studyapp.recruitment.accounting.accounts import Account
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.accounting.outcomes import payments_outcome


@dataclass(frozen=True)
class PayList:
    name: str
    payments: list[Payment]
    parts: dict[str, str]  # by heading, the text to paste

    @property
    def in_doubt(self) -> bool:
        """It came from a backup, so it is to be compared with what has been paid, and not pasted."""
        return self.payments[0].state == Payment.State.RESTORED

    @property
    def tickets(self) -> str:
        return " ".join(payment.ticket for payment in self.payments)


def list_issue(campaign: Campaign, tickets: Collection[str], *, by: str) -> PayList:
    books = Books(campaign)
    confirmed = set(tickets)
    name = f"list-{secrets.token_hex(3)}"
    if not books.by_hand:
        raise InputError(f"{campaign} was published from Setwise, so it is paid through {books.recruiter.title}.")
    due = books.within_budget([payment for payment in books.due if payment.ticket in confirmed])
    budget.recount(campaign)
    if not due or not ledger.claim(campaign, due, Payment.State.LISTED, batch=name, note=f"Listed by {by}."):
        books = Books(campaign)
        raise InputError(f"No further list was made. {payments_outcome(books, books.named_by(tickets))}")
    return next(issued for issued in open_lists(Books(campaign)) if issued.name == name)


def open_lists(books: Books) -> list[PayList]:
    """Those that nobody has yet marked as paid, or taken back."""
    batches = defaultdict(list)
    states = [Payment.State.LISTED]
    if books.by_hand:
        states.append(Payment.State.RESTORED)
    invitations = dict(Invitation.objects.filter(used_by__version=books.version).values_list("used_by", "key"))
    for account in books.accounts:
        for payment in account.payments:
            if payment.state in states:
                payee = _payee(account, invitations.get(payment.participant_id), books)
                batches[payment.batch].append((payee, payment))
    return [PayList(name, [payment for _, payment in rows], _parts(rows, books)) for name, rows in batches.items()]


def _payee(account: Account, invitation: str | None, books: Books) -> str:
    """Someone without an id is known by their invitation, or else by a completion code that is theirs alone."""
    own_code = account.participant.code if account.participant and not books.options.completion_code else ""
    return guard_cell(account.person or invitation or own_code or account.name)


def _parts(rows: list[tuple[str, Payment]], books: Books) -> dict[str, str]:
    base = [(who, row.amount) for who, row in rows if row.purpose == Payment.Purpose.BASE]
    bonuses = [(who, row.amount) for who, row in rows if row.purpose == Payment.Purpose.BONUS]
    if books.options.via == "link":
        parts = {"Base pay": _csv(base), "Bonuses": _csv(bonuses)}
    else:
        parts = {"Approve": _csv([(who,) for who, _ in base]), "Bonuses": _csv(bonuses)}
    return {heading: text for heading, text in parts.items() if text}


def _csv(rows: Collection[tuple[object, ...]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().rstrip("\n")
