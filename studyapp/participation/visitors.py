"""Who a request says that it is from, and whether they are known."""

import hashlib
from contextlib import suppress
from typing import NamedTuple

from studyapp.design.questions import storable
from studyapp.models import Participant, Version
from studyapp.models.sql import participant_find
from studyapp.participation.destinations import Destination
from studyapp.participation.refusals import Refused
from studyapp.participation.requests import Enrolment
from studyapp.participation.served import served
from studyapp.recruitment import recruiter_for
from studyapp.recruitment.recruiters.base import Arrival, BadArrival

Kind = Participant.Kind

LONGEST_PARAMETER = 200  # the rest is cut off, since a visitor cannot mend their link


class Recognised(NamedTuple):
    participant_id: int
    proven: bool  # by their secret, and not by their id alone
    visitor: Participant
    destination: Destination  # the one by whose rules their link was read


def recognise(destination: Destination, request: Enrolment) -> Recognised | None:
    """An earlier version may have read links another way, and its people can still come back by theirs."""
    for candidate in [destination, *_earlier(destination)]:
        with suppress(Refused):
            visitor = visitor_from(candidate, request)
            if known := _by_secret(visitor):
                return Recognised(known, True, visitor, candidate)
            if known := _by_id(visitor):
                return Recognised(known, False, visitor, candidate)
    return None


def _by_secret(visitor: Participant) -> int | None:
    return participant_find(visitor.study_id, resume_hash=visitor.resume_hash) if visitor.resume_hash else None


def _by_id(visitor: Participant) -> int | None:
    return participant_find(visitor.study_id, kind=visitor.kind, person=visitor.person) if visitor.person else None


def _earlier(destination: Destination) -> list[Destination]:
    version = destination.version
    if destination.preview or version.number == 1:
        return []
    earlier = Version.objects.filter(study_id=version.study_id, number__lt=version.number).order_by("-number")
    return [Destination(served(pk), False) for pk in earlier.values_list("pk", flat=True)]


def visitor_from(destination: Destination, request: Enrolment) -> Participant:
    """An unsaved participant, holding all that the request says of who they are."""
    options = destination.version.protocol.recruitment
    recruiter = recruiter_for(options.via, request.arrival)
    try:
        arrival = Arrival() if destination.preview else recruiter.arrive(request.arrival, options)
    except BadArrival as error:
        raise Refused("bad_link", str(error)) from None
    kind = (Kind.PREVIEW if destination.preview or arrival.sandbox else Kind.PERSON).value
    # A secret is bound to its person, so a link passed on with its fragment does not pass on the place.
    proof = repr((kind, arrival.person, request.arrival.get("preview"), request.resume))
    wanted = [name for name in options.parameters if name in request.arrival]
    return Participant(
        study_id=destination.version.study_id,
        kind=kind,
        platform="" if destination.preview else recruiter.name,
        person=arrival.person,
        assignment=arrival.assignment,
        arrival=arrival.details,
        link_parameters={name: storable(request.arrival[name][:LONGEST_PARAMETER]) for name in wanted},
        resume_hash=hashlib.sha256(proof.encode()).hexdigest() if request.resume else "",
        flags=["automation"] if request.automation else [],
    )
