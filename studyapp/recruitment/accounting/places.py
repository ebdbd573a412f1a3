"""A campaign's places: how many are taken, on offer, stopped or yet to be published."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

from studyapp.design.stored import protocol_of
from studyapp.models import Campaign, Posting, Submission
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

    @cached_property
    def finished(self) -> int:
        """Finishers who hold a place. Those of a rehearsal hold none in any group, so they are counted."""
        if self.campaign.sandbox:
            return self.campaign.participants.exclude(finished_at=None).count()
        return sum(self.version.groups.values_list("finished", flat=True))

    @property
    def missing(self) -> int:
        """Places that have yet to be published. A finisher who has not submitted counts twice, which errs low."""
        return max(0, self.protocol.target - self.finished - self.vacant)

    def _vacant_where(self, states: Collection[str]) -> int:
        return sum(self.vacant_in(posting) for posting in self.postings if posting.state in states)

    @cached_property
    def _used(self) -> Counter[int]:
        free = [Status.ACTIVE, Status.RELEASED]
        if self.recruiter.rejection_frees_place:
            free.append(Status.REJECTED)
        return Counter(work.posting_id for work in self.submissions if work.status not in free)
