"""Amazon Mechanical Turk: the study is an external question, shown in a frame."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from studyapp.design.recruitment import Recruitment
from studyapp.models import Campaign, Participant
from studyapp.recruitment.platforms.base import Platform
from studyapp.recruitment.recruiters.base import Arrival, BadArrival, Recruiter, identifier

LIVE, SANDBOX = "https://www.mturk.com", "https://workersandbox.mturk.com"
NOT_ACCEPTED = "ASSIGNMENT_ID_NOT_AVAILABLE"


class MechanicalTurk(Recruiter):
    name = "mturk"
    title = "Mechanical Turk"
    credentials = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    posting_parameter = "hitId"
    has_sandbox = True
    places_per_posting = 9  # a tenth would double the fee on all of them
    rejection_frees_place = False
    fee_percent = Decimal(20)

    def is_browsing(self, query: Mapping[str, str]) -> bool:
        return query.get("assignmentId") == NOT_ACCEPTED

    def arrive(self, query: Mapping[str, str], options: Recruitment) -> Arrival:
        if self.is_browsing(query):
            raise BadArrival("This is a preview. Accept the HIT to take part.")
        site = query.get("turkSubmitTo", "").rstrip("/")
        if site not in (LIVE, SANDBOX):
            raise BadArrival(f"turkSubmitTo must be {LIVE} or {SANDBOX}.")
        details = {"hitId": identifier(query, "hitId", required=False), "turkSubmitTo": site}
        return Arrival(identifier(query, "workerId"), identifier(query, "assignmentId"), details, site == SANDBOX)

    def way_back(self, participant: Participant, options: Recruitment) -> dict[str, Any]:
        # It has to be a real form, posted by the worker's browser, with a field besides the assignment's id.
        fields = {"assignmentId": participant.assignment, "code": participant.code}
        return {"form": {"action": f"{participant.arrival['turkSubmitTo']}/mturk/externalSubmit", "fields": fields}}

    def api(self, campaign: Campaign) -> Platform:
        from studyapp.recruitment.platforms.mturk import MechanicalTurkAPI

        return MechanicalTurkAPI(campaign)
