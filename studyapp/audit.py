"""The log of who launched, excluded, paid or deleted what. Entries outlive their study."""

import getpass

from django.contrib.admin.models import CHANGE, DELETION, LogEntry
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType

from studyapp.models import Participant, Study
from studyapp.models.remnants import centres, remnants_erase

EXCLUDED = "Excluded from the analysis"


def record(user: User | None, study: Study, message: str, *, deletion: bool = False) -> None:
    """A command has no logged-in user, so it is put down to the study's owner and the account that ran it."""
    if user is None:
        message = f"{message} (From the command line, by the account {getpass.getuser()}.)"
    LogEntry.objects.log_actions((user or study.owner).pk, [study], DELETION if deletion else CHANGE, message)


def reasons_erase(study: Study, participant: Participant | None = None) -> None:
    """Why someone was excluded is said of them, and may quote them. That they were excluded stays in the log."""
    entries = LogEntry.objects.filter(
        content_type=ContentType.objects.get_for_model(Study),
        object_id=str(study.pk),
        change_message__contains=f": {EXCLUDED}: ",
    )
    if participant:
        entries = entries.filter(change_message__startswith=f"{participant}: ")
    found = list(entries.order_by("pk"))
    for entry in found:
        who = entry.change_message.partition(": ")[0]
        entry.change_message = f"{who}: {EXCLUDED}. The reason has been erased."
    LogEntry.objects.bulk_update(found, ["change_message"])
    for pk in centres([entry.pk for entry in found]):
        remnants_erase(LogEntry, pk)
