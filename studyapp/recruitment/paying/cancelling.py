"""What voiding or replacing people means for their payments, the budget and the places on a platform."""

from collections.abc import Sequence

from studyapp.models import Campaign, Participant, Payment, Submission, Version
from studyapp.recruitment.accounting import budget, ledger
from studyapp.recruitment.accounting.books import Books

State = Payment.State

CANCELLED = "Cancelled, because the participant was voided."
CANCELLED_ON_A_LIST = "Cancelled while it was on a list, because the participant was voided."


def payments_cancel(person: Participant) -> list[Payment]:
    """Write off those that are owed or listed. Call it in a transaction. One that may have gone is left alone."""
    campaign = Campaign.of(person.version).locked()
    open_payments = person.payments.filter(state__in=[State.OWED, State.LISTED])
    cancelled = list(open_payments)
    ledger.move(open_payments.filter(state=State.OWED), State.WRITTEN_OFF, note=CANCELLED)
    ledger.move(open_payments.filter(state=State.LISTED), State.WRITTEN_OFF, note=CANCELLED_ON_A_LIST)
    budget.recount(campaign)
    return cancelled


def cancellation_outcome(people: Sequence[Participant]) -> list[str]:
    """Read from the books, so that a second try tells the same."""
    return [sentence for books in _books_of(people) for sentence in _cancellations(books, set(people))]


def freed_places_outcome(people: Sequence[Participant]) -> list[str]:
    return [sentence for books in _books_of(people) for sentence in _places(books)]


def _books_of(people: Sequence[Participant]) -> list[Books]:
    versions = Version.objects.filter(pk__in={person.version_id for person in people}).order_by("number")
    return [Books(Campaign.of(version)) for version in versions]


def _cancellations(books: Books, people: set[Participant]) -> list[str]:
    accounts = [account for account in books.accounts if account.participant in people]
    payments = [payment for account in accounts for payment in account.payments]
    sentences = []
    if cancelled := [payment for payment in payments if payment.state == State.WRITTEN_OFF]:
        sentences.append(f"Cancelled: {books.described(cancelled)}.")
    if lists := sorted({payment.batch for payment in cancelled if payment.note == CANCELLED_ON_A_LIST}):
        sentences.append(
            f"Some were on {', '.join(lists)}. Take a fresh copy of the list before you pay it. "
            "If you have paid them already, mark their payments as paid."
        )
    if paid := [payment for payment in payments if payment.state == State.PAID]:
        sentences.append(f"Paid already: {books.described(paid)}. Setwise cannot take that back, so it stays spent.")
    if doubtful := [payment for payment in payments if payment.state not in Payment.SETTLED]:
        sentences.append(
            f"Perhaps paid, so not cancelled: {books.described(doubtful)}. Settle it; Setwise will not send it again."
        )
    undecided = (Submission.Status.ACTIVE, Submission.Status.SUBMITTED)
    by_hand_on_platform = books.by_hand and books.options.via != "link"
    if by_hand_on_platform or any(account.status in undecided for account in accounts):
        sentences.append(
            f"{books.recruiter.title} pays a submission in time unless it is rejected or returned, so review theirs."
        )
    return sentences


def _places(books: Books) -> list[str]:
    version = books.version
    sentences = [f"{version} now has {books.finished:,} of {books.protocol.target:,} finished."]
    if version.state != Version.State.OPEN:
        return [*sentences, f"It is {version.state}, so nobody can take a free place."]
    if books.on_platform and books.missing:
        sentences.append(f"Places to publish on {books.recruiter.title}: {books.missing:,}. Publishing is up to you.")
    elif books.by_hand and books.options.via != "link":
        sentences.append(f"Add the free places on {books.recruiter.title} yourself.")
    elif version.study.by_invitation:
        sentences.append("Each newcomer needs an unused invitation.")
    unfilled = books.missing if books.on_platform else max(0, books.protocol.target - books.finished)
    needed = books.promised + budget.full_cost(books.campaign, unfilled)
    money = books.options.money
    if needed > books.cap:
        sentences.append(
            f"Filling it could cost {money(needed)} in all, over its budget of {money(books.cap)}. "
            f"{budget.how_to_raise(books.campaign, needed)}"
        )
    elif books.cap:
        sentences.append(f"Its budget is {money(books.cap)}.")
    return sentences
