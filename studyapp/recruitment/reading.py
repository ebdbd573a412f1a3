"""Bringing our copy of the platform's records up to date. This spends nothing, and changes nothing there."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from studyapp.models import Campaign, Participant, Payment, Posting, Submission, Version
from studyapp.models.places import place_free, place_lapse, place_restore
from studyapp.recruitment.accounting import budget
from studyapp.recruitment.accounting.accounts import Account
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.accounting.evidence import payments_learn
from studyapp.recruitment.accounting.ledger import LOST_AFTER, lost_payments_mark, shows_by
from studyapp.recruitment.platforms.base import Declined, Listing, Platform

State, Status = Payment.State, Submission.Status

WATCH = timedelta(days=1)
RETURNED = "Returned their submission on the platform."


def watched_postings() -> QuerySet[Posting]:
    """One that was last seen on offer counts however long ago that was, as after a long outage."""
    running = Q(error="") & ~Q(state__in=Posting.OFF_OFFER)
    return Posting.objects.filter(Q(watched_until__gt=timezone.now()) | running)


def campaign_read(campaign: Campaign, platform: Platform, *, only_watched: bool = False) -> Books:
    """A posting that the platform will not show is marked and passed over. No reply at all is an error."""
    if campaign.version.state == Version.State.DRAFT:
        return Books(campaign)
    lost_payments_mark()
    if restored := Books(campaign).unchecked:
        _adopt_postings(campaign, platform)
    if restored or not only_watched:
        campaign.postings.update(watched_until=timezone.now() + WATCH)
    for posting in watched_postings().filter(campaign=campaign):
        try:
            _read(posting, platform)
        except Declined as error:
            campaign.postings.filter(pk=posting.pk).update(error=str(error))
    books = Books(campaign)
    payments_learn(books, bonuses_read=_read_doubtful_bonuses(books, platform))
    for account in books.accounts:
        _places_update(account)
    budget.recount(campaign)
    campaign.checked_at = timezone.now()
    campaign.save(update_fields=["checked_at"])
    return Books(campaign)


def bonuses_read(account: Account, platform: Platform) -> None:
    """It takes a call for each person, so it is done only before a bonus is sent and while one is in doubt."""
    for work in account.submissions:
        if len(shown := platform.bonuses_on(work)) > len(work.bonuses):
            work.bonuses = shown
            work.save(update_fields=["bonuses"])


def _read_doubtful_bonuses(books: Books, platform: Platform) -> set[str]:
    read = set()
    now = timezone.now()
    for account in books.accounts:
        if not (bonus := account.bonus) or account.status != Status.APPROVED:
            continue
        if bonus.state == State.UNKNOWN or (bonus.state == State.RESTORED and shows_by(bonus) <= now):
            with suppress(Declined):  # it stays in doubt
                bonuses_read(account, platform)
                read.add(account.person)
    return read


def _adopt_postings(campaign: Campaign, platform: Platform) -> None:
    """Those published after a backup. Unknown, their places would be offered again and their people paid by hand."""
    known = set(campaign.postings.values_list("key", flat=True))
    for key, remote_id in platform.published.items():
        if key not in known:
            found = {"campaign": campaign, "remote_id": remote_id, "watched_until": timezone.now() + WATCH}
            places = platform.read(Posting(**found)).places
            Posting.objects.get_or_create(key=key, defaults=found | {"places": places, "state": Posting.State.UNKNOWN})


def _read(posting: Posting, platform: Platform) -> None:
    given_up = posting.changed_at < timezone.now() - LOST_AFTER
    in_flight = posting.state == Posting.State.SENDING and not given_up
    unchanged = Posting.objects.filter(pk=posting.pk, changed_at=posting.changed_at)
    if not posting.remote_id and not in_flight:
        posting.remote_id = platform.published.get(posting.key, "")
        if not posting.remote_id and given_up:
            unchanged.delete()
    if not posting.remote_id:
        return
    before = {(work.person, work.assignment): work for work in posting.submissions.all()}
    listing = platform.read(posting)
    with transaction.atomic():
        posting.campaign.locked()
        _store(posting, listing, before)
        if not in_flight:  # or else what was read may be older than what is being sent
            unchanged.update(remote_id=posting.remote_id, state=listing.state, places=listing.places)


def _store(posting: Posting, listing: Listing, before: dict[tuple[str, str], Submission]) -> None:
    """A row that has changed since `before`, as by an approval, is newer than the listing and is left alone."""
    new = []
    for work in listing.submissions:
        if (old := before.get((work.person, work.assignment))) is None:
            work.posting = posting
            new.append(work)
            continue
        if (old.status, old.returned) != (work.status, work.returned):
            posting.submissions.filter(pk=old.pk, status=old.status).update(status=work.status, returned=work.returned)
        if work.return_requested and not old.return_requested:
            posting.submissions.filter(pk=old.pk).update(return_requested=True)
    Submission.objects.bulk_create(new, ignore_conflicts=True)
    undecided = any(work.status in (Status.ACTIVE, Status.SUBMITTED) for work in listing.submissions)
    lively = undecided or listing.state == Posting.State.OPEN
    watch = {"watched_until": timezone.now() + WATCH} if lively else {}
    Posting.objects.filter(pk=posting.pk).update(error="", **watch)


def _places_update(account: Account) -> None:
    """Someone who has given their place back stops holding one in their group at once."""
    person = account.participant
    if person is None or person.kind != Participant.Kind.PERSON:
        return
    if account.status in (Status.RELEASED, Status.REJECTED):
        place_lapse(person)
    if account.gave_back and not person.place_freed:
        _finisher_release(person)
    elif person.place_freed == Participant.Freed.RETURNED and not account.gave_back:
        _finisher_take_back(person)


@transaction.atomic
def _finisher_release(person: Participant) -> None:
    """To return a submission is to leave the study unpaid, so their answers are left out of the analysis."""
    person = person.locked()
    if not person.place_freed:
        place_free(person, Participant.Freed.RETURNED, exclusion_reason=person.exclusion_reason or RETURNED)


@transaction.atomic
def _finisher_take_back(person: Participant) -> None:
    """They have been approved or paid after all. A researcher's own exclusion stays."""
    person = person.locked()
    if person.place_freed == Participant.Freed.RETURNED:
        place_restore(person, exclusion_reason="" if person.exclusion_reason == RETURNED else person.exclusion_reason)
