"""Taking places off a platform, and getting their funds back."""

from studyapp.models import Campaign, Posting
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.places.publishing import posting_record
from studyapp.recruitment.platforms.base import Declined, Platform
from studyapp.recruitment.reading import campaign_read

State = Posting.State


def campaign_unpublish(campaign: Campaign) -> str:
    """Those who have taken a place can still finish it, and are paid."""
    Campaign.objects.filter(pk=campaign.pk).update(paused=True)
    recruiter = Books(campaign).recruiter
    postings_stop(campaign, recruiter.connect(campaign))
    message = f"{campaign} is no longer on offer on {recruiter.title}. Those under way can finish."
    if Books(campaign).holding_funds:
        message += " The funds for its places stay reserved until you close the study."
    return message


def postings_stop(campaign: Campaign, platform: Platform) -> None:
    """One that the platform refuses to stop does not keep the others running."""
    refusals = []
    for posting in campaign.postings.exclude(state__in=Posting.OFF_OFFER).exclude(remote_id=""):
        try:
            platform.stop(posting)
            posting_record(posting, state=State.STOPPED)
        except Declined as error:
            refusals.append(f"{posting} is still on offer. {error}")
    if refusals:
        raise Declined(" ".join(refusals))


def funds_release(campaign: Campaign, platform: Platform) -> None:
    """Only once nobody is under way: Prolific promises that they can finish in a paused study, but not after that."""
    if not Books(campaign).releasable:
        return
    books = campaign_read(campaign, platform)  # someone may have taken a place just before the pause
    for posting in books.releasable:
        platform.release(posting)
        posting_record(posting, state=State.ENDED)
