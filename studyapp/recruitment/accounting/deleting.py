"""A study may be deleted only once its books are closed."""

from ml_core.errors import InputError
from studyapp.models import Campaign, Payment, Posting, Study, Submission
from studyapp.recruitment.accounting.books import Books


def books_require_closed(study: Study) -> None:
    for campaign in Campaign.objects.filter(version__study=study):
        if reason := _unfinished_business(Books(campaign)):
            command = f"setwise payments {study} --study-version {campaign.version.number}"
            raise InputError(f"{campaign} {reason}. Nothing was deleted. See its recruiting page, or: {command}")


def _unfinished_business(books: Books) -> str | None:
    if books.campaign.sandbox:
        return None
    if books.unchecked:
        return "has not been checked with its platform since a backup was restored"
    if any(posting.state not in Posting.OFF_OFFER for posting in books.postings):
        return "is still on offer, so unpublish it first"
    if books.holding_funds:
        return f"has funds reserved on {books.recruiter.title}, which are released once it is closed"
    if any(work.status in (Submission.Status.ACTIVE, Submission.Status.SUBMITTED) for work in books.submissions):
        return "has submissions that are under way or not reviewed"
    if books.owed or books.campaign.unpaid.exclude(state=Payment.State.OWED).exists():
        return "has payments that are owed or in doubt, so pay, settle or write off each one first"
    return None
