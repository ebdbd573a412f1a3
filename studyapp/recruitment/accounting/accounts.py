"""One person's payments here, beside their submissions on the platform."""

from dataclasses import dataclass, field
from functools import cached_property

from studyapp.models import Participant, Payment, Submission

State, Status = Payment.State, Submission.Status
HANDED_IN = (Status.SUBMITTED, Status.APPROVED)


@dataclass
class Account:
    person: str
    name: str = ""  # what exports call them
    participant: Participant | None = None
    base: Payment | None = None
    bonus: Payment | None = None
    submissions: list[Submission] = field(default_factory=list)
    other_version: int | None = None  # of this study, in whose books they have earned their pay

    @cached_property
    def submission(self) -> Submission | None:
        """The one that they are paid on, however many they have. The platform, not a link, says whose it is."""
        ours = self.participant.assignment if self.participant else None
        return min(
            self.submissions,
            key=lambda work: (work.status != Status.APPROVED, work.status not in HANDED_IN, work.assignment != ours),
            default=None,
        )

    @property
    def status(self) -> str | None:
        return self.submission.status if self.submission else None

    @property
    def payments(self) -> list[Payment]:
        return [payment for payment in (self.base, self.bonus) if payment]

    @property
    def owed(self) -> list[Payment]:
        return [] if self.status == Status.REJECTED else [row for row in self.payments if row.state == State.OWED]

    @property
    def restored(self) -> list[Payment]:
        return [row for row in self.payments if row.state == State.RESTORED]

    @property
    def left_early(self) -> bool:
        """They were screened out, or withdrew."""
        left = (Participant.Status.SCREENED_OUT, Participant.Status.WITHDRAWN)
        return bool(self.participant and self.participant.status in left)

    @property
    def gave_back(self) -> bool:
        """They finished, and then returned their submission unpaid. One that timed out may still be approved."""
        returned = self.submission and self.submission.returned and self.status == Status.RELEASED
        return bool(returned and self.base and self.base.state in Payment.UNSPENT)

    @property
    def is_voided(self) -> bool:
        return bool(self.participant and self.participant.is_voided)

    @property
    def may_be_approved(self) -> bool:
        unpaid = self.base.state == State.OWED if self.base else not self.other_version
        return unpaid and self.status != Status.APPROVED

    @property
    def bonuses_shown(self) -> list[str]:
        return [bonus for work in self.submissions for bonus in work.bonuses]

    @property
    def bonus_in_doubt(self) -> bool:
        """The platform has paid a bonus that may be this one: by hand, say, or before a backup was restored."""
        return bool(self.bonus and len(self.bonuses_shown) > self.bonus.other_bonuses)
