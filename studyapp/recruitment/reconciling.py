"""The periodic check with the platform. It never pays, approves or rejects."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from ml_core.errors import InputError
from studyapp.models import Campaign, Posting, Version
from studyapp.recruitment import RECRUITERS
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.accounting.ledger import lost_payments_mark
from studyapp.recruitment.accounting.outcomes import funds_outcome, places_outcome
from studyapp.recruitment.paying.reviewing import returns_request
from studyapp.recruitment.places.publishing import campaign_refill
from studyapp.recruitment.places.stopping import funds_release, postings_stop
from studyapp.recruitment.reading import campaign_read, watched_postings

EVERY = timedelta(minutes=1)


def reconcile_due() -> None:
    """Any number of workers may call this: a campaign goes to the one that moves its time on."""
    lost_payments_mark()
    reachable = [name for name, recruiter in RECRUITERS.items() if recruiter.has_credentials]
    unchecked = Q(restored_at__isnull=False, checked_at=None, version__protocol__recruitment__via__in=reachable)
    wanted = Q(pk__in=watched_postings().values("campaign")) | Q(pk__in=_unreleased().values("campaign")) | unchecked
    for campaign in Campaign.objects.filter(wanted, due_at__lte=timezone.now()):
        if Campaign.objects.filter(pk=campaign.pk, due_at=campaign.due_at).update(due_at=timezone.now() + EVERY):
            with suppress(InputError):  # it is on the campaign's page
                campaign_reconcile(campaign, only_watched=True)


def places_withdraw(version: Version) -> list[str]:
    """Bring the platform into line with a version that has just been paused or closed, and say how that went.

    A failure is reported and not raised, since the version has changed all the same and the periodic check tries again.
    """
    notes = []
    for campaign in version.campaigns.order_by("sandbox"):
        books = Books(campaign)
        if books.on_platform:
            notes.append(_withdraw(campaign))
        elif books.by_hand and books.recruiter.credentials:
            notes.append(f"If you set the study up on {books.recruiter.title} yourself, stop it there too.")
    return notes


def _withdraw(campaign: Campaign) -> str:
    with suppress(InputError):  # it is among the books' errors
        campaign_reconcile(campaign)
    campaign.refresh_from_db()
    books = Books(campaign)
    if books.errors:
        return (
            f"Its places may still be on offer on {books.recruiter.title}. {' '.join(books.errors)} "
            "While Setwise's workers run, they try again every minute."
        )
    closed = books.version.state == Version.State.CLOSED
    if closed and books.recruiter.reserves_funds and not books.unconfirmed:
        return f"{places_outcome(books)} {funds_outcome(books)}"
    return places_outcome(books)


def campaign_reconcile(campaign: Campaign, *, only_watched: bool = False) -> None:
    row = Campaign.objects.filter(pk=campaign.pk)
    try:
        _reconcile(campaign, only_watched)
    except InputError as error:
        row.update(error=str(error))
        raise
    row.update(error="")


def _reconcile(campaign: Campaign, only_watched: bool) -> None:
    platform = Books(campaign).recruiter.connect(campaign)
    books = campaign_read(campaign, platform, only_watched=only_watched)
    campaign.refresh_from_db()
    version = campaign.version
    # Whoever took a place now would only be turned away.
    if campaign.paused or version.state != Version.State.OPEN or books.finished >= books.protocol.target:
        postings_stop(campaign, platform)
    else:
        if any(posting.state == Posting.State.OPEN for posting in books.postings):
            platform.keep_out_repeaters()
        campaign_refill(campaign, platform)
    if version.state == Version.State.CLOSED:
        funds_release(campaign, platform)
    returns_request(books, platform)


def _unreleased() -> QuerySet[Posting]:
    """Those of a closed version that still hold funds, however long ago they were paused."""
    reserving = [name for name, recruiter in RECRUITERS.items() if recruiter.reserves_funds]
    closed = Version.objects.filter(state=Version.State.CLOSED, protocol__recruitment__via__in=reserving)
    return Posting.objects.filter(campaign__version__in=closed, state=Posting.State.STOPPED, error="")
