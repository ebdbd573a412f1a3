"""A verdict on one submission. What these say is stored, so it names no platform id."""

from contextlib import suppress
from functools import partial

from ml_core.errors import InputError
from studyapp.models import Payment, Submission
from studyapp.recruitment.accounting import budget, ledger
from studyapp.recruitment.accounting.accounts import Account
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.paying.sending import work_approve
from studyapp.recruitment.platforms.base import Declined, Platform, Transfer
from studyapp.recruitment.reading import campaign_read
from studyapp.recruitment.recruiters.base import RETURN_REASONS

Status = Submission.Status


def submission_approve(work: Submission, *, by: str) -> str:
    """Approve what Setwise would not by itself: work that did not finish here, timed out or was rejected."""
    campaign = work.posting.campaign
    platform, books, work = _looked_up(work)
    account = books.account_of(work)
    if work.status == Status.APPROVED:
        return f"The work of {_name(account)} was approved already."
    if account.base and account.base.state == Payment.State.WRITTEN_OFF:
        raise InputError(f"Their base pay, {account.base}, was written off. Mark it as not paid first.")
    if not account.may_be_approved:
        raise InputError("This person has been paid once, or may have been. Setwise will not pay them again.")
    if account.base:
        if not ledger.transfer_make(campaign, Transfer([account.base], partial(work_approve, platform, work)), by=by):
            raise InputError("Someone else is paying this person just now.")
    else:
        budget.require_within_budget(campaign, budget.spent(campaign) + budget.base_cost(campaign, 1))
        work_approve(platform, work)
        budget.recount(campaign)
    return f"Approved the work of {_name(account)}."


def submission_reject(work: Submission, reason: str) -> str:
    if not (reason := reason.strip()):
        raise InputError("Give a reason for the rejection. The participant reads it.")
    platform, books, work = _looked_up(work)
    name = _name(books.account_of(work))
    if work.status == Status.REJECTED:
        return f"The work of {name} was rejected already."
    if work.status != Status.SUBMITTED:
        raise InputError(f"That work is {work.get_status_display().lower()}, so it cannot be rejected.")
    if not books.may_reject(work):
        raise InputError(
            f"{books.recruiter.title} forbids rejecting someone who failed the comprehension questions or withdrew. "
            "Ask them to return their submission, or approve it."
        )
    platform.reject(work, reason)
    Submission.objects.filter(pk=work.pk).update(status=Status.REJECTED)
    return f"Rejected the work of {name}."


def submission_request_return(work: Submission, reason: str) -> str:
    """A return pays nothing, frees the place, and does not count against the participant."""
    if not (reason := reason.strip()):
        raise InputError("Give a reason for asking. The participant reads it.")
    platform, books, work = _looked_up(work)
    name = _name(books.account_of(work))
    if work.return_requested:
        return f"A return was requested already from {name}."
    if work.status != Status.SUBMITTED:
        raise InputError(f"That work is {work.get_status_display().lower()}, so no return can be requested.")
    _request_return(platform, work, reason)
    return f"Requested a return from {name}."


def returns_request(books: Books, platform: Platform) -> None:
    """Ask those who were screened out or withdrew, and submitted without the code that would have asked them."""
    for account in books.accounts:
        work = account.submission
        participant = account.participant
        if not (work and participant and account.left_early) or participant.finished_at:
            continue
        if books.may_request_return(work) and books.is_current(work):
            with suppress(Declined):  # it stays among the disagreements
                _request_return(platform, work, RETURN_REASONS[participant.status])


def _request_return(platform: Platform, work: Submission, reason: str) -> None:
    platform.request_return(work, reason)
    Submission.objects.filter(pk=work.pk).update(return_requested=True)


def _name(account: Account) -> str:
    return account.name or "someone who never joined"


def _looked_up(work: Submission) -> tuple[Platform, Books, Submission]:
    """The submission as the platform has it now."""
    campaign = work.posting.campaign
    platform = Books(campaign).recruiter.connect(campaign)
    books = campaign_read(campaign, platform)
    return platform, books, books.submissions[books.submissions.index(work)]
