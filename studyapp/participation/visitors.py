"""Who a request says that it is from, and whether they are known."""

import hashlib
from contextlib import suppress
from typing import NamedTuple

from studyapp.models import Participant, Version
from studyapp.models.sql import select_rows
from studyapp.participation.entrances import Entrance
from studyapp.participation.frozen import frozen
from studyapp.participation.refusals import Refused
from studyapp.participation.requests import Enrolment, storable
from studyapp.recruitment import recruiter_for
from studyapp.recruitment.recruiters.base import Arrival, BadArrival

Kind = Participant.Kind

LONGEST_PARAMETER = 200  # the rest is cut off, since a visitor cannot mend their link


class Recognised(NamedTuple):
    participant_id: int
    proven: bool  # by their secret, and not by their id alone
    visitor: Participant
    entrance: Entrance  # the one by whose rules their link was read


def recognise(entrance: Entrance, request: Enrolment) -> Recognised | None:
    """An earlier version may have read links another way, and its people can still come back by theirs."""
    for door in [entrance, *_earlier(entrance)]:
        with suppress(Refused):
            visitor = visitor_from(door, request)
            if visitor.resume_hash and (known := participant_find(visitor.study_id, resume_hash=visitor.resume_hash)):
                return Recognised(known, True, visitor, door)
            if visitor.person and (
                known := participant_find(visitor.study_id, kind=visitor.kind, person=visitor.person)
            ):
                return Recognised(known, False, visitor, door)
    return None


def _earlier(entrance: Entrance) -> list[Entrance]:
    version = entrance.version
    if entrance.preview or version.number == 1:
        return []
    earlier = Version.objects.filter(study_id=version.study_id, number__lt=version.number).order_by("-number")
    return [Entrance(frozen(pk), False) for pk in earlier.values_list("pk", flat=True)]


def visitor_from(entrance: Entrance, request: Enrolment) -> Participant:
    """An unsaved participant, holding all that the request says of who they are."""
    options = entrance.version.design.recruitment
    recruiter = recruiter_for(options.via, request.arrival)
    try:
        arrival = Arrival() if entrance.preview else recruiter.arrive(request.arrival, options)
    except BadArrival as error:
        raise Refused("bad_link", str(error)) from None
    kind = (Kind.PREVIEW if entrance.preview or arrival.sandbox else Kind.PERSON).value
    # A secret is bound to its person, so a link passed on with its fragment does not pass on the place.
    proof = repr((kind, arrival.person, request.arrival.get("preview"), request.resume))
    wanted = [name for name in options.parameters if name in request.arrival]
    return Participant(
        study_id=entrance.version.study_id,
        kind=kind,
        platform="" if entrance.preview else recruiter.name,
        person=arrival.person,
        assignment=arrival.assignment,
        arrival=arrival.details,
        link_parameters={name: storable(request.arrival[name][:LONGEST_PARAMETER]) for name in wanted},
        resume_hash=hashlib.sha256(proof.encode()).hexdigest() if request.resume else "",
        flags=["automation"] if request.automation else [],
    )


def participant_find(study_id: int, **fields: str) -> int | None:
    """A participant's id. The unique indexes leave blanks out, and serve only a query that visibly does too."""
    column = "person" if "person" in fields else "resume_hash"
    matching = " AND ".join(f"{name} = %s" for name in fields)
    rows = select_rows(
        f"SELECT id FROM studyapp_participant WHERE study_id = %s AND {matching} AND {column} > ''",
        [study_id, *fields.values()],
    )
    return rows[0][0] if rows else None
