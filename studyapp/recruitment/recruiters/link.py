"""A plain link, which also serves CloudResearch Connect, SONA and a classroom."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from studyapp.design.recruitment import Recruitment
from studyapp.design.wording import fill
from studyapp.models import Participant
from studyapp.recruitment.recruiters.base import Arrival, Recruiter, identifier


class Link(Recruiter):
    name = "link"
    title = "A link"

    def arrive(self, query: Mapping[str, str], options: Recruitment) -> Arrival:
        return Arrival(identifier(query, options.id_parameter, required="{id}" in options.return_url))

    def way_back(self, participant: Participant, options: Recruitment) -> dict[str, Any]:
        if not options.return_url or participant.kind != Participant.Kind.PERSON:
            return {}
        values = {"id": quote(participant.person, safe=""), "code": quote(participant.code, safe="")}
        return {"return_url": fill(options.return_url, **values)}
