"""Leaving people out of the analysis, and giving their places to others.

excluded   they keep their place and their pay
replaced   they keep their pay, and lose their place
voided     they lose both, and cannot go on
"""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction

from ml_core.errors import InputError
from studyapp import audit
from studyapp.design.lifecycle import study_lock
from studyapp.design.questions import storable
from studyapp.models import Participant
from studyapp.models.places import place_free, place_restore
from studyapp.participation.readmission import BARS, readmit
from studyapp.participation.selection import analysis_plan, is_left_out
from studyapp.recruitment.paying.cancelling import (
    cancellation_outcome,
    freed_places_outcome,
    payments_cancel,
    restoration_outcome,
)

Freed, Status = Participant.Freed, Participant.Status

LONGEST_REASON = 1000
NAMES_SHOWN = 20


@transaction.atomic  # so that a withdrawal finds the reason in the log too
def participant_exclude(participant: Participant, reason: str, *, by: User | None) -> None:
    reason, person = _checked(reason), participant.locked()
    if person.status == Status.WITHDRAWN:
        raise InputError(f"{person} has withdrawn, so there is nothing to exclude.")
    person.exclusion_reason = reason
    person.save(update_fields=["exclusion_reason"])
    _log_reason(person, by=by)


@transaction.atomic
def participant_include(participant: Participant, *, by: User | None) -> str:
    """Undo an exclusion, a replacement or a voiding."""
    study_lock(participant.study_id)
    person = participant.locked()
    if person.place_freed == Freed.RETURNED:
        raise InputError(f"{person} returned their submission. They count again once you have approved or paid it.")
    had_lost_place = bool(person.place_freed)
    place_restore(person, exclusion_reason="")
    outcome = "Included in the analysis again."
    if had_lost_place:
        outcome = " ".join([outcome, _place_give_back(person), *restoration_outcome(person)])
    audit.record(by, person.study, f"{person}: {outcome}")
    return outcome


def void_question(people: Sequence[Participant]) -> str:
    return (
        f"This voids {len(people):,}: {listed(people)}. They lose their places, cannot go on, and are left out of "
        "the analysis. Their owed and listed payments are cancelled; what has been paid stays paid."
    )


def replace_question(people: Sequence[Participant]) -> str:
    return (
        f"This frees the places of {len(people):,}: {listed(people)}. They keep their pay, "
        "so those who take their places cost extra."
    )


def participants_void(people: Sequence[Participant], reason: str, *, by: User | None) -> list[str]:
    """Returns what came of it. Each has a transaction of their own, and voiding someone again changes nothing."""
    reason = _checked(reason)
    _require_people(people)
    if by and not by.has_perm("studyapp.spend") and any(person.payments.exists() for person in people):
        raise InputError("Voiding cancels payments, so it takes a researcher who may publish and pay.")
    for person in people:
        _void(person, reason, by=by)
    return [f"Voided: {listed(people)}.", *cancellation_outcome(people), *freed_places_outcome(people)]


def participants_replace(people: Sequence[Participant], reason: str = "", *, by: User | None) -> list[str]:
    """Returns what came of it. `reason` excludes those whom nothing excludes yet."""
    _require_people(people)
    reason = _checked(reason) if reason else ""
    for person in people:
        _reason_to_replace(person, reason)  # all are checked before any is changed
    for person in people:
        _replace(person, reason, by=by)
    return [f"Replaced, with no change to their pay: {listed(people)}.", *freed_places_outcome(people)]


def listed(people: Sequence[Participant]) -> str:
    names = ", ".join(map(str, people[:NAMES_SHOWN]))
    return f"{names} and {len(people) - NAMES_SHOWN:,} more" if len(people) > NAMES_SHOWN else names


def _place_give_back(person: Participant) -> str:
    """Someone who is under way is let back in by the same rule as if they had come back themselves."""
    if person.finished_at:
        return "They hold their place again, even if someone else has taken it."
    if person.status != Status.STARTED:
        return "They left before the end, so they hold no place."
    if bar := readmit(person):
        return f"They cannot go on. {BARS[bar]}"
    return "They can go on, and hold their place again until it lapses as an idle person's does."


@transaction.atomic
def _void(participant: Participant, reason: str, *, by: User | None) -> None:
    person = participant.locked()
    if not person.is_voided:
        place_free(person, Freed.VOIDED, exclusion_reason=f"Voided: {reason}")
        _log_reason(person, by=by)
        audit.record(by, person.study, f"{person}: Voided.")
    for payment in payments_cancel(person):
        audit.record(by, person.study, f"{person}: Cancelled {payment}, of {payment.amount}.")


@transaction.atomic
def _replace(participant: Participant, reason: str, *, by: User | None) -> None:
    person = participant.locked()
    if person.place_freed:
        return
    earlier_reason = person.exclusion_reason
    place_free(person, Freed.REPLACED, exclusion_reason=_reason_to_replace(person, reason))
    if person.exclusion_reason != earlier_reason:
        _log_reason(person, by=by)
    audit.record(by, person.study, f"{person}: Replaced.")


def _reason_to_replace(person: Participant, reason: str) -> str:
    """The exclusion reason that they are left with. A rule of the plan needs none."""
    if person.is_voided:
        raise InputError(f"{person} has been voided, so their place is free already.")
    if not person.finished_at:
        raise InputError(f"{person} has not finished, so there is nobody to replace. To stop them, void them.")
    if is_left_out(person, analysis_plan(person.version)):
        return person.exclusion_reason
    if not reason:
        raise InputError(f"{person} is not excluded. Give a reason, to exclude and replace them.")
    return reason


def _require_people(people: Sequence[Participant]) -> None:
    if not people:
        raise InputError("Choose at least one participant.")
    for person in people:
        if person.kind != Participant.Kind.PERSON:
            raise InputError(f"{person} is a {person.kind} participant, and holds no place.")


def _checked(reason: str) -> str:
    reason = storable(reason)
    if not 0 < len(reason) <= LONGEST_REASON:
        raise InputError(f"Give a reason, of up to {LONGEST_REASON:,} characters. Exports quote it.")
    return reason


def _log_reason(person: Participant, *, by: User | None) -> None:
    """In the form that `audit.reasons_erase` looks for."""
    if person.exclusion_reason:
        audit.record(by, person.study, f"{person}: {audit.EXCLUDED}: {person.exclusion_reason}")
