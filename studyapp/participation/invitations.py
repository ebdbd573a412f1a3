"""Making and cancelling a study's single-use links. Enrolment uses them up."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from ml_core.errors import InputError
from studyapp import audit
from studyapp.design.lifecycle import invitations_require, require_link, study_lock
from studyapp.models import Invitation, Study

MOST_AT_ONCE = 2_000  # more would keep participants waiting for the database


@transaction.atomic
def invitations_create(study: Study, count: int, *, by: User | None) -> list[Invitation]:
    """From then on the study's own link lets no newcomer in."""
    if not 1 <= count <= MOST_AT_ONCE:
        raise InputError(f"Make from 1 to {MOST_AT_ONCE:,} invitations at a time.")
    require_link(study.launched or study.newest)
    study_lock(study.pk)
    invitations_require(study, True, by=by)
    audit.record(by, study, f"Invitations made: {count:,}.")
    return Invitation.objects.bulk_create(Invitation(study=study) for _ in range(count))


@transaction.atomic
def invitations_cancel(study: Study, *, by: User | None) -> str:
    """All that are unused, as after a list of them has leaked."""
    study_lock(study.pk)
    count, _ = unused_invitations(study).delete()
    outcome = f"Unused invitations cancelled: {count:,}."
    audit.record(by, study, outcome)
    return outcome


def unused_invitations(study: Study) -> QuerySet[Invitation]:
    return study.invitations.filter(used_by=None).order_by("pk")


def invitations_standing(study: Study) -> str:
    unused = unused_invitations(study).count()
    who = "Newcomers need an invitation." if study.by_invitation else "Anyone with the study's link can join."
    return f"{who} Invitations: {unused:,} unused, {study.invitations.count() - unused:,} used."
