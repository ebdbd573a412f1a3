"""A campaign's places: how many are taken, on offer, stopped or yet to be published."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

from django.db.models import QuerySet

from studyapp.design.stored import protocol_of
from studyapp.models import Campaign, Participant, Posting, Submission
from studyapp.recruitment import RECRUITERS

Status = Submission.Status


class Places:
    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.version = campaign.version
        self.protocol = protocol_of(self.version)
        self.options = self.protocol.recruitment
        self.recruiter = RECRUITERS[self.options.via]
        self.postings = list(campaign.postings.all())
        self.submissions = list(campaign.submissions.order_by("pk"))

    @property
    def offered(self) -> int:
        return sum(posting.places for posting in self.postings)

    @property
    def wasted(self) -> int:
        """Places that went to rejected work, on a platform that does not offer those again."""
        rejected = sum(work.status == Status.REJECTED for work in self.submissions)
        return 0 if self.recruiter.rejection_frees_place else rejected

    def under_way_in(self, posting: Posting) -> int:
        return sum(work.posting_id == posting.pk and work.status == Status.ACTIVE for work in self.submissions)

    def vacant_in(self, posting: Posting) -> int:
        """Places that may yet be handed in."""
        if posting.state == Posting.State.ENDED:
            return self.under_way_in(posting)
        return max(0, posting.places - self._used[posting.pk])

    @property
    def vacant(self) -> int:
        return sum(map(self.vacant_in, self.postings))

    @property
    def on_offer(self) -> int:
        return self._vacant_where([Posting.State.OPEN])

    @property
    def stopped(self) -> int:
        return self._vacant_where(Posting.RESTARTABLE)

    @property
    def unconfirmed(self) -> int:
        return self._vacant_where(Posting.UNCONFIRMED)

    @property
    def holding_funds(self) -> list[Posting]:
        """Those that are off offer, but for which the platform still keeps money aside."""
        return [
            posting
            for posting in self.postings
            if self.recruiter.reserves_funds
            and posting.state in Posting.RESTARTABLE
            and (posting.state == Posting.State.STOPPED or self.vacant_in(posting))
        ]

    @property
    def releasable(self) -> list[Posting]:
        """Those that hold funds, and that nobody is under way in."""
        return [posting for posting in self.holding_funds if not posting.error and not self.under_way_in(posting)]

    @cached_property
    def finished(self) -> int:
        """Finishers who hold a place. Those of a rehearsal hold none in any group, so they are counted."""
        if self.campaign.sandbox:
            return self.campaign.participants.exclude(finished_at=None).count()
        return sum(self.version.groups.values_list("finished", flat=True))

    @cached_property
    def coming_back(self) -> int:
        """Places of voided people, which the platform offers again by itself once their work is turned down."""
        if not self.recruiter.rejection_frees_place:
            return 0
        voided = self.campaign.participants.filter(place_freed=Participant.Freed.VOIDED)
        live = [posting for posting in self.postings if posting.state != Posting.State.ENDED]
        return self._submissions_of(voided, Status.SUBMITTED, live)

    @cached_property
    def surplus(self) -> int:
        """Vacant places beyond those needed, as when one that has been replaced is then given back as well."""
        if not self.recruiter.rejection_frees_place:
            return 0
        needed = max(0, self.protocol.target - self.finished)
        finishers = self.campaign.participants.filter(place_freed="").exclude(finished_at=None)
        yet_to_submit = self._submissions_of(finishers, Status.ACTIVE, self.postings)
        return max(0, self.vacant - yet_to_submit - needed)

    @property
    def missing(self) -> int:
        """Places that have yet to be published. A finisher who has not submitted counts twice, which errs low."""
        return max(0, self.protocol.target - self.finished - self.vacant - self.coming_back)

    def _submissions_of(self, people: QuerySet[Participant], status: str, postings: list[Posting]) -> int:
        ids = set(people.values_list("person", flat=True))
        posting_ids = {posting.pk for posting in postings}
        theirs = (work for work in self.submissions if work.person in ids and work.posting_id in posting_ids)
        return sum(work.status == status for work in theirs)

    def _vacant_where(self, states: Collection[str]) -> int:
        return sum(self.vacant_in(posting) for posting in self.postings if posting.state in states)

    @cached_property
    def _used(self) -> Counter[int]:
        free = [Status.ACTIVE, Status.RELEASED]
        if self.recruiter.rejection_frees_place:
            free.append(Status.REJECTED)
        return Counter(work.posting_id for work in self.submissions if work.status not in free)
