"""What Setwise needs from a platform's API, and the two ways in which a call to it can fail."""

import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import TypeVar
from uuid import UUID

from django.db import connection

from ml_core.errors import InputError
from studyapp.design.stored import protocol_of
from studyapp.models import Campaign, Payment, Posting, Submission

TIMEOUT_SECONDS = 30
THROTTLE_PAUSES = [0.5, 1, 2, 4, 8]
SECRETS = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "PROLIFIC_API_TOKEN"]

Reply = TypeVar("Reply")


class PlatformError(InputError):
    """Its message is stored and shown, and a platform's own words may quote the credentials."""

    def __init__(self, message: str) -> None:
        for secret in filter(None, map(credential, SECRETS)):
            message = message.replace(secret, "***")
        super().__init__(message[:1000])


class Declined(PlatformError):
    """The platform has certainly not done it."""


class Throttled(Declined):
    pass


class NotFound(Declined):
    pass


class Unclear(PlatformError):
    """The platform may or may not have done it."""


@dataclass(frozen=True)
class Listing:
    """A posting as the platform sees it. The submissions are not saved."""

    state: Posting.State
    places: int
    submissions: list[Submission]


@dataclass(frozen=True)
class Transfer:
    """One call that pays. Nothing is paid until `send` is called."""

    payments: list[Payment]
    send: Callable[[], object]
    batch: str = ""
    fees: dict[int, Decimal] = field(default_factory=dict)  # by payment, where the platform has quoted them


class Platform(ABC):
    """Every method raises `Declined` or `Unclear`, and none repeats a call whose outcome is unclear."""

    creates_drafts = False

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.version = campaign.version
        self.protocol = protocol_of(campaign.version)
        self.options = self.protocol.recruitment

    @abstractmethod
    def create(self, posting: Posting, url: str) -> str:
        """Returns the platform's id for it."""

    @abstractmethod
    def labels(self) -> Iterator[tuple[str, str]]:
        """The id of everything that this account has published, and the text that would hold its `Posting.label`."""

    @cached_property
    def published(self) -> dict[UUID, str]:
        """The ids of this version's postings, by key, whether or not the database knows of them."""
        label = re.compile(self.version.key.hex + "-([0-9a-f]{32})")
        return {UUID(found[1]): remote_id for remote_id, text in self.labels() if (found := label.search(text))}

    @abstractmethod
    def read(self, posting: Posting) -> Listing: ...

    @abstractmethod
    def start(self, posting: Posting) -> None: ...

    @abstractmethod
    def stop(self, posting: Posting) -> None:
        """Take its places off offer. Those under way can finish."""

    def release(self, posting: Posting) -> None:  # noqa: B027  (only where the recruiter `reserves_funds`)
        """Give up the places of one that has been stopped, for good, to get their funds back."""

    @abstractmethod
    def extend(self, posting: Posting, added: int) -> None:
        """`posting.places` is already the new total."""

    @abstractmethod
    def keep_out_repeaters(self) -> None: ...

    @abstractmethod
    def approve(self, submission: Submission) -> None:
        """This pays the base. No platform pays it twice on one submission."""

    @abstractmethod
    def reject(self, submission: Submission, reason: str) -> None: ...

    def request_return(self, submission: Submission, reason: str) -> None:
        raise Declined("This platform has no returns. Approve the work, or reject it.")

    @abstractmethod
    def bonuses_on(self, submission: Submission) -> list[str]:
        """Each bonus that has been paid on it: the amount, and the reason if the platform keeps one."""

    @abstractmethod
    def bonus_transfers(self, bonuses: list[tuple[Payment, Submission]]) -> Iterator[Transfer]: ...


def credential(name: str) -> str:
    return os.environ.get(name, "").strip()


def retry_if_throttled(call: Callable[[], Reply]) -> Reply:
    """Repeat a call for as long as it is throttled, which is the one failure that did nothing and will pass."""
    for pause in THROTTLE_PAUSES:
        try:
            return call()
        except Throttled:
            time.sleep(pause)
    return call()


def require_no_transaction() -> None:
    """A rollback would forget a call that the platform remembers, and a slow reply would hold up every answer."""
    if connection.in_atomic_block:
        raise RuntimeError("A platform must not be called inside a database transaction.")
