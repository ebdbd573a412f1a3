"""Deleting a study, with everything that its participants gave."""

from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from ml_core.errors import InputError
from ml_core.options import parse_toml
from studyapp import audit, storage
from studyapp.building.hidden import study_hide
from studyapp.building.leftovers import leftovers_remove
from studyapp.building.unaided import expert_forget
from studyapp.design.lifecycle import study_lock
from studyapp.design.sharing import require_owner
from studyapp.jobs.leftovers import features_forget, files_sweep
from studyapp.jobs.queueing import outputs_discard
from studyapp.models import Dataset, Job, Participant, Study, TrainedModel, Version
from studyapp.participation.withdrawal import training_restart
from studyapp.recruitment.accounting.deleting import books_require_closed


def people_in(study: Study) -> int:
    return Participant.objects.filter(version__study=study, kind=Participant.Kind.PERSON).count()


def study_delete(study: Study, *, by: User, confirmation: str) -> None:
    """One short transaction makes it vanish. Its rows and files go after that, at the next sweep if this is killed."""
    require_owner(study, by)
    files_sweep()  # a killed command's job would seem to be still at work
    checked_at, people = timezone.now(), people_in(study)
    if people and confirmation.strip() != study.name:
        raise InputError(f"Nothing was deleted. To erase the answers of {people:,} people, type {study}.")
    _require_idle(study)
    books_require_closed(study)  # slow with many people, so it is checked before the lock
    networks, first_tries = _networks_used(study), _first_tries(study)
    with transaction.atomic():
        if study_lock(study.pk).hidden:
            raise InputError(f"{study} has already been deleted.")
        _require_idle(study)
        _require_no_finisher(study, since=checked_at)
        Job.objects.filter(pk__in=first_tries).update(study=study)
        _files_discard(study)
        study.jobs.all().delete()
        audit.reasons_erase(study)
        audit.record(by, study, f"Deleted, with {people:,} people's answers.", deletion=True)
        study_hide(study)
    features_forget(networks)
    leftovers_remove()


def under_way_warning(study: Study) -> str | None:
    """Why deleting the study now would strand people, if it would."""
    for version in study.versions.exclude(state=Version.State.DRAFT).defer("source", "build"):
        minutes = version.design["recruitment"]["idle_minutes"]
        under_way = Participant.objects.filter(
            condition__version=version,
            kind=Participant.Kind.PERSON,
            status=Participant.Status.STARTED,
            last_seen_at__gt=timezone.now() - timedelta(minutes=minutes),
        ).count()
        if under_way:
            who = "1 person is" if under_way == 1 else f"{under_way:,} people are"
            return (
                f"{who} still under way in version {version.number}, and would lose their work and any pay for it. "
                f"The study can be deleted once they have finished, or have been idle for {minutes:g} minutes."
            )
    return None


def _require_idle(study: Study) -> None:
    if study.versions.filter(state=Version.State.OPEN).exists():
        raise InputError(f"{study} is open. Close it first.")
    if warning := under_way_warning(study):
        raise InputError(f"Nothing was deleted. {warning}")
    if job := study.jobs.filter(state__in=Job.ACTIVE).first():
        raise InputError(f"{job} is still at work on {study}. Cancel it, or wait for it.")


def _require_no_finisher(study: Study, *, since: datetime) -> None:
    if Participant.objects.filter(version__study=study, kind=Participant.Kind.PERSON, finished_at__gte=since).exists():
        raise InputError("Nothing was deleted, because someone has just finished and may be owed pay. Try again.")


def _networks_used(study: Study) -> set[str]:
    return set(study.versions.exclude(model=None).values_list("design__model__network", flat=True))


def _first_tries(study: Study) -> list[int]:
    """Builds that stopped before the study existed. Only their study file says whose they are."""
    builds = Job.objects.filter(kind="build", study=None, owner=study.owner).exclude(state__in=Job.ACTIVE)
    return [job.pk for job in builds if parse_toml(job.arguments["source"], job).get("name") == study.name]


def _files_discard(study: Study) -> None:
    versions = list(study.versions.only("key", "study", "model"))
    storage.discard(version.stimuli_folder for version in versions)
    outputs_discard(study.jobs.all())

    training_restart(Job.objects.filter(dataset__answers_of__in=versions))
    for dataset in Dataset.objects.filter(answers_of__in=versions):
        expert_forget(dataset)

    study.versions.update(model=None)
    models = TrainedModel.objects.filter(pk__in=[version.model_id for version in versions], versions=None)
    storage.discard(model.folder for model in models)
    models.delete()
