"""Letting a person in: once, however often they ask."""

import secrets
from collections.abc import Callable
from typing import Any

from django.utils import timezone

from ml_core.seeds import stream
from studyapp.design.languages import direction
from studyapp.design.lifecycle import study_lock
from studyapp.models import Invitation, Participant, Study
from studyapp.models.sql import select_rows, short_transaction
from studyapp.participation import dealing
from studyapp.participation.allocation import arm_allocate, open_arms
from studyapp.participation.bursts import burst_flag
from studyapp.participation.completion import ending
from studyapp.participation.comprehension import TRIES
from studyapp.participation.consent import consent_check
from studyapp.participation.entrances import Entrance, entrance_find
from studyapp.participation.frozen import frozen
from studyapp.participation.readmission import readmit, way_out
from studyapp.participation.refusals import Refused
from studyapp.participation.requests import Enrolment, storable
from studyapp.participation.seats import Identity
from studyapp.participation.visitors import Recognised, participant_find, recognise, visitor_from
from studyapp.recruitment.arrivals import arrival_confirm, inviting_version, needs_confirming
from studyapp.recruitment.recruiters.base import BadArrival

Kind, Status = Participant.Kind, Participant.Status


def participant_enrol(request: Enrolment, *, admit: Callable[[], None], address: str | None = None) -> dict[str, Any]:
    """Resume the person if they are known, and otherwise give them a place. `admit` may refuse a newcomer."""
    entrance = entrance_find(request.study, request.arrival)
    flags: list[str] = []
    if request.consent and _from_platform(entrance):
        door = known.entrance if (known := recognise(entrance, request)) else entrance
        visitor = visitor_from(door, request)
        if needs_confirming(visitor, door.version.id):
            admit()  # first, so that made-up links cannot use up the platform's rate limit
            admit, flags = lambda: None, _platform_flags(visitor)
    with short_transaction():
        study_lock(entrance.version.study_id)
        entrance = entrance_find(request.study, request.arrival)  # it may have closed while we waited
        known = recognise(entrance, request)
        if known and (known.proven or request.consent):
            return _resume(known)
        if not request.consent:
            raise Refused("consent_required", "Nobody is enrolled without consent.")
        visitor = visitor_from(entrance, request)
        visitor.flags += flags
        invited_to = _invited_to(entrance, visitor)
        _check_welcome(entrance, visitor, invited_to)
        invitation = _invitation(entrance, request)
        consent_check(entrance.version, request.consent_id)
        _seat(visitor, entrance, admit, invited=bool(invited_to), address=address)
        if invitation:
            invitation.used_by = visitor
            invitation.save(update_fields=["used_by"])
        return _state(visitor, proven=True)


def turned_away(entrance: Entrance, request: Enrolment) -> str | None:
    """Why this visitor could not get in just now, so that the page need not ask for their consent first."""
    if recognise(entrance, request):
        return None
    try:
        visitor = visitor_from(entrance, request)
        invited_to = _invited_to(entrance, visitor)
        _check_welcome(entrance, visitor, invited_to)
        _invitation(entrance, request)
    except Refused as refusal:
        return refusal.reason
    full = visitor.kind == Kind.PERSON and not open_arms(entrance.version, invited=bool(invited_to))
    return "full" if full else None


def _from_platform(entrance: Entrance) -> bool:
    return entrance.version.design.recruitment.via != "link" and not entrance.preview


def _invited_to(entrance: Entrance, visitor: Participant) -> int | None:
    return inviting_version(visitor) if _from_platform(entrance) else None


def _platform_flags(visitor: Participant) -> list[str]:
    try:
        return [] if arrival_confirm(visitor) else ["unconfirmed-arrival"]
    except BadArrival as error:
        raise Refused("bad_link", str(error)) from None


def _resume(recognised: Recognised) -> dict[str, Any]:
    participant_id, proven, visitor, entrance = recognised
    known = Participant.objects.select_for_update().get(pk=participant_id)
    if known.status != Status.STARTED:
        if visitor.assignment != known.assignment:  # submitting a second assignment would be paid a second time
            raise Refused("taken_part", "You have already taken part in this study.")
        return _state(known, proven=proven, bar=readmit(known))
    if _invited_to(entrance, visitor) not in (None, known.version_id):  # one person in two versions' books
        raise Refused("taken_part", "You have already begun an earlier version of this study.")
    if bar := readmit(known):
        return _state(known, proven=proven, bar=bar)
    if not proven:
        known.flags = sorted({*known.flags, "resumed-by-id"})
    if visitor.assignment:  # someone who let an assignment lapse and took another goes on under the new one
        known.platform, known.assignment, known.arrival = visitor.platform, visitor.assignment, visitor.arrival
    known.save(update_fields=["flags", "platform", "assignment", "arrival"])
    return _state(known, proven=proven)


def _check_welcome(entrance: Entrance, visitor: Participant, invited_to: int | None) -> None:
    if not entrance.is_open or invited_to not in (None, entrance.version.id):
        raise Refused("closed", "This study is not taking participants.")
    related = entrance.version.design.recruitment.exclude_studies
    if related and visitor.kind == Kind.PERSON:
        if not visitor.person:
            raise Refused("bad_link", "This study needs the link to carry a participant id.")
        studies = Study.objects.filter(name__in=related).values_list("pk", flat=True)
        if any(participant_find(study_id, kind=visitor.kind, person=visitor.person) for study_id in studies):
            raise Refused("taken_part", "You have already taken part in a related study.")


def _invitation(entrance: Entrance, request: Enrolment) -> Invitation | None:
    """The unused one in a newcomer's link, if the study asks for one. Under the study's lock, only one gets it."""
    if not entrance.by_invitation:
        return None
    if not (key := storable(request.arrival.get(Invitation.PARAMETER, ""))):
        raise Refused("invitation_needed", "This study takes only people who have an invitation link.")
    invitation = Invitation.objects.filter(study_id=entrance.version.study_id, key=key).first()
    if invitation is None:
        raise Refused("invitation_unknown", "This invitation is not one of the study's, or has been cancelled.")
    if invitation.used_by_id:
        raise Refused("invitation_used", "This invitation has been used.")
    return invitation


def _seat(
    newcomer: Participant, entrance: Entrance, admit: Callable[[], None], *, invited: bool, address: str | None
) -> None:
    version = entrance.version
    statement = "SELECT COALESCE(MAX(serial), 0) + 1 FROM studyapp_participant WHERE version_id = %s AND kind = %s"
    ((newcomer.serial,),) = select_rows(statement, [version.id, newcomer.kind])
    rng = stream(version.design.seed, "participant", newcomer.kind, newcomer.serial)
    arms = list(version.arms.values())
    arm = entrance.preview or (
        arm_allocate(version, rng, invited=invited)
        if newcomer.kind == Kind.PERSON
        else arms[newcomer.serial % len(arms)]
    )
    admit()

    newcomer.key = secrets.token_hex(16)
    newcomer.version_id, newcomer.condition_id = version.id, arm.condition_id
    newcomer.cleared = not version.design.comprehension
    newcomer.started_at = newcomer.last_seen_at = timezone.now()
    if address and newcomer.kind == Kind.PERSON:
        burst_flag(newcomer, address)
    newcomer.save(force_insert=True)
    drawn = dealing.list_draw(version, rng)
    cards = dealing.cards_read(version, [rank for _, rank in drawn])
    dealing.trials_save(dealing.trials_deal(newcomer.pk, arm, drawn, cards, rng))


def _state(participant: Participant, *, proven: bool, bar: str | None = None) -> dict[str, Any]:
    """Where the participant stands. It tells which trials are answered, but no final answer."""
    arm = frozen(participant.version_id).arms[participant.condition_id]
    answers = select_rows(
        "SELECT t.number, a.stage, a.label FROM studyapp_trial t JOIN studyapp_answer a ON a.trial_id = t.id"
        " WHERE t.participant_id = %s ORDER BY t.number",
        [participant.pk],
    )
    answered = [number for number, stage, _ in answers if stage == "final"]
    first = {number: label for number, stage, label in answers if stage == "initial"}
    # The page reminds people of a first answer. Someone who knows only their id is not told it.
    reminders = {number: first[number] for number in first.keys() - answered} if proven else {}
    return {
        "token": Identity(participant.key, proven).token,
        "status": participant.status,
        "labels": arm.version.labels,
        "trials": dealing.trials_shown(participant.pk, arm),
        "answered": answered,
        "answered_first": list(first),
        "first_answers": reminders,
        "cleared": participant.cleared,
        "tries_left": TRIES - len(participant.comprehension),
        "may_withdraw": proven,
        "anonymous": not participant.person,
        "protocol": arm.protocol,
        "direction": direction(arm.version.design.wording.language),
        "ending": ending(participant, arm) if participant.code and not participant.is_voided else None,
        "barred": bar,
        "way_out": way_out(participant) if bar or participant.status != Status.STARTED else None,
    }
