"""Whether someone who has begun may go on, and their way out if not."""

from django.utils import timezone

from studyapp.models import Answer, Participant, Trial, Version
from studyapp.participation.allocation import arms_with_room, place_renew
from studyapp.participation.refusals import Refused
from studyapp.participation.served import served
from studyapp.recruitment import RECRUITERS
from studyapp.recruitment.arrivals import inviting_version

Status = Participant.Status

BARS = {
    "voided": "The researcher has cancelled this participation.",
    "ended": "The study has closed, and the time to finish it is over.",
    "place_lost": "This place lapsed before its first trial, and the condition has filled since.",
}


def readmit(participant: Participant) -> str | None:
    """Renew their place, or give the key in `BARS` that keeps them out.

    The caller holds the study's lock, and then the participant's.
    """
    if participant.is_voided and participant.status != Status.WITHDRAWN:
        return "voided"
    if participant.status != Status.STARTED:
        return None
    if participant.kind == Participant.Kind.PERSON:
        if Version.objects.only("final_at").get(pk=participant.version_id).is_final:
            return "ended"
        if place_renew(served(participant.version_id), participant.pk):
            return None
        if not _has_begun_trials(participant) and not _has_room(participant):
            return "place_lost"
    Participant.objects.filter(pk=participant.pk).update(last_seen_at=timezone.now())
    return None


def refusal_for(participant: Participant, bar: str) -> Refused:
    return Refused(bar, BARS[bar], way_out=way_out(participant))


def way_out(participant: Participant) -> str | None:
    """Where someone who cannot finish gives their place back to the platform."""
    if participant.code or not participant.platform:
        return None
    return RECRUITERS[participant.platform].way_out(participant, served(participant.version_id).protocol.recruitment)


def _has_begun_trials(participant: Participant) -> bool:
    """They have seen their condition, so turning them away could bias the comparison."""
    return Answer.objects.filter(trial__participant=participant, trial__role=Trial.Role.MAIN).exists()


def _has_room(participant: Participant) -> bool:
    invited = inviting_version(participant) is not None
    version = served(participant.version_id)
    return version.groups[participant.group_id].plan.arm in arms_with_room(version, invited=invited)
