"""What Setwise needs from a place that participants come from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import ROUND_UP, Decimal
from typing import Any

from ml_core.errors import InputError
from studyapp.design.recruitment import CENT, Recruitment
from studyapp.models import Campaign, Participant
from studyapp.recruitment.platforms.base import Platform, credential

# Brackets, $, % and "undefined" mean a placeholder that was never filled in, which would make everyone the same person.
_ID = re.compile(r"(?!undefined$|null$)[^{}\[\]<>$%\x00-\x1f]{1,200}")
RETURN_REASONS: dict[str, str] = {
    Participant.Status.SCREENED_OUT: "The comprehension questions were not passed in two tries.",
    Participant.Status.WITHDRAWN: "You chose to withdraw.",
}


class BadArrival(Exception):
    """The link's parameters cannot be accepted. They are a visitor's input, whatever platform they claim."""


@dataclass(frozen=True)
class Arrival:
    person: str = ""
    assignment: str = ""
    details: dict[str, str] = field(default_factory=dict)
    sandbox: bool = False


class Recruiter(ABC):
    name: str
    title: str
    credentials: tuple[str, ...] = ()  # the environment variables that its API needs
    posting_parameter = ""  # the link's name for the HIT or study that a visitor comes from
    link_query = ""
    has_sandbox = False
    confirms_arrivals = False
    places_per_posting = 10**9
    rejection_frees_place = True
    takes_returns = False  # a participant can be asked to give a submission back
    reserves_funds = False  # for places that are off offer too, until they are given up
    code_actions: Mapping[str, str] = {}  # by status: what a researcher has to set each completion code to do
    fee_percent = Decimal(0)
    minimum_hourly: Mapping[str, Decimal] = {}  # by currency

    @abstractmethod
    def arrive(self, query: Mapping[str, str], options: Recruitment) -> Arrival:
        """Who has come, going by the link's query parameters."""

    @abstractmethod
    def way_back(self, participant: Participant, options: Recruitment) -> dict[str, Any]:
        """How a finisher returns: {"return_url": ...}, {"form": {"action": ..., "fields": ...}} or {}."""

    def is_browsing(self, query: Mapping[str, str]) -> bool:
        """Whether the visitor is only looking at the task, and has not taken it."""
        return False

    def confirm(self, visitor: Participant) -> None:  # noqa: B027  (most platforms cannot be asked)
        """Ask the platform whether it sent this visitor. Raises `BadArrival` or `PlatformError`."""

    def codes(self, version_id: int, options: Recruitment) -> dict[str, str]:
        """The completion codes that everyone shares, by the status that earns each."""
        return {Participant.Status.FINISHED.value: options.completion_code} if options.completion_code else {}

    def way_out(self, participant: Participant, options: Recruitment) -> str | None:
        """The address at which someone who cannot finish gives their place back."""
        return None

    def fee(self, options: Recruitment, amount: Decimal) -> Decimal:
        """On one payment. It is rounded up, so that an estimate never falls short."""
        percent = self.fee_percent if options.fee_percent is None else options.fee_percent
        return (amount * percent / 100).quantize(CENT, ROUND_UP)

    def api(self, campaign: Campaign) -> Platform:
        """Imports its client only now, since that is slow."""
        raise InputError(f"{self.title} has no platform to call. Share the link, and pay from a list.")

    @property
    def has_credentials(self) -> bool:
        return bool(self.credentials) and all(map(credential, self.credentials))

    def connect(self, campaign: Campaign) -> Platform:
        if self.credentials and not self.has_credentials:
            names = " and ".join(self.credentials)
            raise InputError(f"{self.title} needs {names} in the environment of this command, server or worker.")
        return self.api(campaign)


def identifier(query: Mapping[str, str], name: str, *, required: bool = True) -> str:
    value = query.get(name, "").strip()
    if (value or required) and not _ID.fullmatch(value):
        raise BadArrival(f"The link's {name} is missing or is not an id.")
    return value
