"""The people whom a researcher names, or means, when they void or replace some."""

import re
from collections.abc import Collection
from typing import get_args

from django.db.models import QuerySet

from ml_core.errors import InputError, suggestion
from ml_core.stats.plan import AnalysisPlan, Flag
from studyapp.design.stored import design_of
from studyapp.models import Participant, Study, Version

_PSEUDONYM = re.compile(r"p([0-9]{1,9})-([0-9]{1,9})")


def people_named(study: Study, names: Collection[str]) -> list[Participant]:
    """By what exports and the admin call them."""
    people = {}
    for name in names:
        match = _PSEUDONYM.fullmatch(name)
        person = match and _people(study).filter(version__number=match[1], serial=match[2]).first()
        if not person:
            raise InputError(f'{study} has no participant "{name[:80]}". Name people as exports do, like p1-0007.')
        people[person.pk] = person
    return list(people.values())


def people_to_void(study: Study, names: Collection[str], *, flag: str | None, version: Version) -> list[Participant]:
    """Those who are named, or else those of the version who have the flag."""
    if bool(names) == bool(flag):
        raise InputError("Name either the participants to void, or a flag that they have.")
    people = people_named(study, names) if names else people_flagged(version, flag)
    if not people:
        raise InputError(f"{version} has nobody left to void who is flagged {flag}.")
    return people


def people_flagged(version: Version, flag: str | None = None) -> list[Participant]:
    """Those who have this flag, or any, and have not been voided."""
    if flag is not None and flag not in get_args(Flag):
        raise InputError(f'There is no flag "{flag[:80]}". {suggestion(flag, get_args(Flag))}')
    people = _people(version.study).filter(version=version).exclude(flags=[])
    return [person for person in people if not person.is_voided and (flag is None or flag in person.flags)]


def people_to_replace(study: Study, names: Collection[str], *, version: Version) -> list[Participant]:
    """Those who are named, or else all of the version's excluded finishers."""
    people = people_named(study, names) if names else excluded_finishers(version)
    if not people:
        raise InputError(f"{version} has no excluded finisher who still holds a place.")
    return people


def excluded_finishers(version: Version) -> list[Participant]:
    """Finishers who hold a place, although the analysis leaves them out."""
    people = _people(version.study).filter(version=version, place_freed="").exclude(finished_at=None)
    plan = analysis_plan(version)
    return [person for person in people if is_left_out(person, plan)]


def analysis_plan(version: Version) -> AnalysisPlan:
    return design_of(version).analysis


def is_left_out(finisher: Participant, plan: AnalysisPlan) -> bool:
    """By a researcher, by their own withdrawal or by a rule of the plan."""
    rules = plan.exclude
    if finisher.exclusion_reason or finisher.status == Participant.Status.WITHDRAWN:
        return True
    if rules.max_failed_checks is not None and finisher.checks_failed > rules.max_failed_checks:
        return True
    time_taken = (finisher.finished_at or finisher.started_at) - finisher.started_at
    if rules.min_seconds is not None and time_taken.total_seconds() < rules.min_seconds:
        return True
    return any(flag in finisher.flags for flag in rules.flags)


def _people(study: Study) -> QuerySet[Participant]:
    people = study.participants.filter(kind=Participant.Kind.PERSON)
    return people.prefetch_related("version").order_by("version_id", "serial")
