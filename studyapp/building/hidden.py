"""Adding and removing versions whole or not at all, although their rows are too many for one transaction.

The rows are written and deleted a few at a time under a hidden study, which nothing lists and no link leads to. One
short transaction moves a version out of it or into it.
"""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from uuid import uuid4

from django.contrib.auth.models import User
from django.db.models import Max, QuerySet

from studyapp.design.stored import protocol_of
from studyapp.models import Participant, Payment, Posting, Study, Submission, Version
from studyapp.models.remnants import centres, remnants_erase
from studyapp.models.sql import items_delete, trials_delete
from studyapp.models.turns import write_in_turns
from studyapp.storage.loose import being_written

ROWS_AT_ONCE = 200
TRIALS_AT_ONCE = 1_000


def hidden_study_create(owner: User) -> Study:
    """Its id is negative, so that it uses up none of the numbers in real studies' addresses."""
    return Study.with_hidden.create(pk=-1 - secrets.randbits(62), name=_hidden_name(), owner=owner, hidden=True)


def study_hide(study: Study) -> None:
    """For good. Its name is free at once."""
    Study.objects.filter(pk=study.pk).update(name=_hidden_name(), hidden=True)


def hidden_studies_delete() -> None:
    """All but those that a build is still filling. A deletion that was cut short goes on where it stopped."""
    for study in Study.with_hidden.filter(hidden=True).order_by("pk"):
        if not any(being_written(version.stimuli_folder) for version in study.versions.only("key", "study")):
            # Read again, because a build that has just finished has taken its version out.
            for version in study.versions.defer("source", "build"):
                _version_delete(version)
            if not study.participants.exists():  # a discarded draft's are deleted with another hidden study
                study.delete()


def participants_delete(version: Version, ids: Sequence[int], progress: Callable[[float], None] | None = None) -> None:
    at_once = max(1, min(ROWS_AT_ONCE, TRIALS_AT_ONCE // protocol_of(version).all_trials))
    write_in_turns(_participants_delete, ids, at_once=at_once, progress=progress)


def _participants_delete(ids: Sequence[int]) -> None:
    trials_delete(ids)
    Payment.objects.filter(participant__in=ids).delete()
    Participant.objects.filter(pk__in=ids).delete()


def _version_delete(version: Version) -> None:
    people = _ids(version.participants.filter(kind=Participant.Kind.PERSON))
    unfinished = _ids(version.participants.filter(status=Participant.Status.STARTED))
    participants_delete(version, unfinished)  # first, since they could still come back and answer
    participants_delete(version, _ids(version.participants.all()))
    if people:  # they may have shared pages with the participants of other studies
        others = _ids(Participant.objects.filter(pk__range=(people[0], people[-1])))
        around = centres([people[0], *others, people[-1]])
        write_in_turns(lambda pks: remnants_erase(Participant, pks[0]), around, at_once=1)

    submissions = _ids(Submission.objects.filter(posting__campaign__version=version))
    write_in_turns(lambda ids: Submission.objects.filter(pk__in=ids).delete(), submissions, at_once=ROWS_AT_ONCE)
    Posting.objects.filter(campaign__version=version).delete()

    last_rank = version.items.aggregate(last=Max("rank"))["last"] or 0
    write_in_turns(partial(items_delete, version.pk), range(last_rank + 1), at_once=ROWS_AT_ONCE)
    version.delete()


def _ids(rows: QuerySet) -> list[int]:
    return sorted(rows.values_list("pk", flat=True))


def _hidden_name() -> str:
    return f"~{uuid4().hex}"  # no study file can choose it
