"""Withdrawing from a study, which erases what the participant answered."""

from typing import Any

from django.db import transaction

from studyapp import storage
from studyapp.jobs.queueing import jobs_restart
from studyapp.models import Job, Participant
from studyapp.models.sql import purge_deleted
from studyapp.participation.refusals import Refused
from studyapp.participation.seats import Identity, seated


def participant_withdraw(identity: Identity) -> None:
    """Erase what they answered. That they were randomised, and anything they are owed, stays on record."""
    if not identity.proven:
        raise Refused("not_allowed", "Only the browser that enrolled can withdraw. Otherwise ask the researcher.")
    with seated(identity) as seat:
        answers_erase(Participant.objects.get(pk=seat.id))


@transaction.atomic
def answers_erase(participant: Participant) -> None:
    Participant.objects.select_for_update().get(pk=participant.pk)  # no answer may slip in meanwhile
    participant.trials.all().delete()
    erased: dict[str, Any] = {"survey": {}, "comprehension": [], "flags": [], "checks_failed": 0}
    Participant.objects.filter(pk=participant.pk).update(status=Participant.Status.WITHDRAWN, **erased)
    transaction.on_commit(purge_deleted, robust=True)
    if participant.kind == Participant.Kind.PERSON:  # stored exports and reports hold their answers too
        of_people = Job.objects.filter(version_id=participant.version_id, arguments__simulated=False)
        jobs_restart(of_people)
        copies = of_people.exclude(files=[])
        folders = [job.folder for job in copies]
        copies.update(files=[])
        storage.delete_after_commit(folders)
