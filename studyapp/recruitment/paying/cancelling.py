"""What voiding or replacing people means for their payments, the budget and the places on a platform."""

from collections.abc import Sequence

from studyapp.models import Campaign, Participant, Payment, Submission, Version
from studyapp.recruitment.accounting import budget, ledger
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.accounting.outcomes import coming_back_outcome, list_doubts

State = Payment.State

CANCELLED = "Cancelled, because the participant was voided."


def payments_cancel(person: Participant) -> list[Payment]:
    """Write off those that are owed or listed. Call it in a transaction. One that may have gone is left alone."""
    campaign = Campaign.of(person.version).locked()
    open_payments = person.payments.filter(state__in=[State.OWED, State.LISTED])
    cancelled = list(open_payments)
    for payment in cancelled:
        ledger.move(open_payments.filter(pk=payment.pk), State.WRITTEN_OFF, note=_note(payment))
    budget.recount(campaign)
    return cancelled


def _note(cancelled: Payment) -> str:
    if cancelled.state == State.OWED:
        return CANCELLED
    return f"{ledger.CANCELLED_ON} {cancelled.batch}, because the participant was voided. It may have been paid."


def cancellation_outcome(people: Sequence[Participant]) -> list[str]:
    """Read from the books, so that a second try tells the same."""
    return [sentence for books in _books_of(people) for sentence in _cancellations(books, set(people))]


def freed_places_outcome(people: Sequence[Participant]) -> list[str]:
    return [sentence for books in _books_of(people) for sentence in _places(books)]


def restoration_outcome(person: Participant) -> list[str]:
    """What taking back a voiding or a replacement means for their payments and the budget."""
    books = Books(Campaign.of(person.version))
    written_off = list(person.payments.filter(state=State.WRITTEN_OFF).order_by("pk"))
    sentences = list_doubts(written_off)
    if sentences:
        sentences.append("Look at what you have paid, and then mark them as paid or as not paid.")
    elif written_off:
        sentences.append("A payment that was cancelled stays written off, until you mark it as not paid.")
    return [*sentences, _progress(books), *_budget(books)]


def _books_of(people: Sequence[Participant]) -> list[Books]:
    versions = Version.objects.filter(pk__in={person.version_id for person in people}).order_by("number")
    return [Books(Campaign.of(version)) for version in versions]


def _cancellations(books: Books, people: set[Participant]) -> list[str]:
    accounts = [account for account in books.accounts if account.participant in people]
    payments = [payment for account in accounts for payment in account.payments]
    sentences = []
    if cancelled := [payment for payment in payments if payment.state == State.WRITTEN_OFF]:
        sentences.append(f"Cancelled: {books.described(cancelled)}.")
    if doubts := list_doubts(cancelled):
        sentences += [*doubts, "If they were, mark them as paid. If not, take a fresh copy of the list to pay from."]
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
    sentences = [_progress(books)]
    if version.state != Version.State.OPEN:
        return [*sentences, f"It is {version.state}, so nobody can take a free place."]
    if books.on_platform and books.missing:
        sentences.append(f"Places to publish on {books.recruiter.title}: {books.missing:,}. Publishing is up to you.")
    elif books.by_hand and books.options.via != "link":
        but = ", except those that you reject or that are returned" if books.recruiter.rejection_frees_place else ""
        sentences.append(f"Add the free places on {books.recruiter.title} yourself{but}.")
    elif version.study.by_invitation:
        sentences.append("Each newcomer needs an unused invitation.")
    return [*sentences, *coming_back_outcome(books), *_budget(books)]


def _progress(books: Books) -> str:
    return f"{books.version} now has {books.finished:,} of {books.protocol.target:,} finished."


def _budget(books: Books) -> list[str]:
    unfilled = max(0, books.protocol.target - books.finished)
    if books.on_platform:
        unfilled = books.missing + books.coming_back
    needed = books.promised + budget.full_cost(books.campaign, unfilled)
    money = books.options.money
    if needed > books.cap:
        return [
            f"It could cost {money(needed)} in all, over its budget of {money(books.cap)}. "
            f"{budget.how_to_raise(books.campaign, needed)}"
        ]
    return [f"Its budget is {money(books.cap)}."] if books.cap else []
