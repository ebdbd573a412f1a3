"""Prolific. Without an API token, a researcher pastes the link and the codes, and pays from lists."""

import hashlib
import re
from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import urlencode

from studyapp.design.recruitment import Recruitment
from studyapp.models import Campaign, Participant, Version
from studyapp.recruitment.platforms.base import Declined, Platform, Throttled
from studyapp.recruitment.recruiters.base import Arrival, BadArrival, Recruiter, identifier

COMPLETE = "https://app.prolific.com/submissions/complete"
PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
OUTCOMES = (Participant.Status.FINISHED, Participant.Status.SCREENED_OUT, Participant.Status.WITHDRAWN)
# These ids go into the API's paths, and into lists where a comma would start an amount.
_PLAIN = re.compile(r"[A-Za-z0-9_-]*")


class Prolific(Recruiter):
    name = "prolific"
    title = "Prolific"
    credentials = ("PROLIFIC_API_TOKEN",)
    posting_parameter = "STUDY_ID"
    confirms_arrivals = True
    takes_returns = True
    reserves_funds = True
    code_actions = {
        Participant.Status.FINISHED: "Manually review",
        Participant.Status.SCREENED_OUT: "Request a return",
        Participant.Status.WITHDRAWN: "Request a return",
    }
    link_query = "?" + "&".join(f"{name}={{{{%{name}%}}}}" for name in PARAMETERS)
    fee_percent = Decimal(52)  # its higher rate, 42.8%, with 20% VAT on that; quotes are checked against it
    minimum_hourly = {"USD": Decimal(8), "GBP": Decimal(6)}

    def arrive(self, query: Mapping[str, str], options: Recruitment) -> Arrival:
        person, study, session = (identifier(query, name, required=name == "PROLIFIC_PID") for name in PARAMETERS)
        if not _PLAIN.fullmatch(person + study + session):
            raise BadArrival("The link does not hold Prolific's ids.")
        return Arrival(person, session, {"STUDY_ID": study})

    def confirm(self, visitor: Participant) -> None:
        from studyapp.recruitment.platforms.prolific_http import call_once

        stranger = BadArrival("Prolific does not know of this submission. Open the study from Prolific.")
        if not visitor.assignment:
            raise stranger
        study = visitor.arrival["STUDY_ID"]
        ask = partial(call_once, "GET", seconds=4)  # someone is waiting
        try:
            work = ask(f"submissions/{visitor.assignment}/", needs=["participant", "study_id"])
        except Throttled:
            raise
        except Declined:
            ask(f"studies/{study}/")  # if this is refused too, the fault is our token's and not theirs
            raise stranger from None
        if (work["participant"], work["study_id"]) != (visitor.person, study):
            raise stranger

    def codes(self, version_id: int, options: Recruitment) -> dict[str, str]:
        """They follow from the data set's key, which every process can read and no participant sees."""
        version_key, dataset_key = Version.objects.values_list("key", "dataset__key").get(pk=version_id)
        derived = {outcome.value: _short_hash(f"{version_key}{dataset_key}{outcome}") for outcome in OUTCOMES}
        return derived | super().codes(version_id, options)

    def way_back(self, participant: Participant, options: Recruitment) -> dict[str, Any]:
        return {"return_url": _completion_url(participant.code)}

    def way_out(self, participant: Participant, options: Recruitment) -> str | None:
        """Someone who was stopped midway leaves by the code for withdrawing, which asks for a return too."""
        codes = self.codes(participant.version_id, options)
        return _completion_url(codes.get(participant.status, codes[Participant.Status.WITHDRAWN]))

    def api(self, campaign: Campaign) -> Platform:
        from studyapp.recruitment.platforms.prolific import ProlificAPI

        return ProlificAPI(campaign, self)


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8].upper()


def _completion_url(code: str) -> str:
    return f"{COMPLETE}?{urlencode({'cc': code})}"
