"""A version's life after its build: launched, paused, closed; or, while it is a draft, discarded."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ml_core.errors import InputError, suggestion
from ml_core.options import parse_toml
from ml_core.progress import Progress, silent
from studyapp import audit, storage
from studyapp.design.wording import CONSENT
from studyapp.models import Campaign, Participant, Study, Version
from studyapp.models.sql import trials_delete

DELETED_AT_ONCE = 100


def study_named(name: str) -> Study:
    if study := Study.objects.filter(name=name).first():
        return study
    known = Study.objects.values_list("name", flat=True)
    remedy = suggestion(name, known) if known else "Build one with `setwise build`, or check SETWISE_HOME."
    raise InputError(f'There is no study called "{name}". {remedy}')


def launch_concerns(version: Version) -> list[str]:
    """What a researcher has to confirm before this version opens."""
    if version.state != Version.State.DRAFT:
        return []
    concerns = version.concerns
    if _consent_is_default(version):
        concerns.append(
            "The consent form is still the default text, which names no researcher, contact or ethics approval. "
            'To use your own, write it under Wording in the admin, or as consent = "..." under [wording] in the '
            "study file, and build again."
        )
    if (running := version.study.launched) and running.state != Version.State.CLOSED:
        concerns.append(
            f"Version {running.number} will close to new participants. Those under way can finish it, "
            "and its answers are never pooled with the new version's."
        )
    return concerns


def _consent_is_default(version: Version) -> bool:
    """Read from the study file, because a draft's design holds the default of the release that built it."""
    wording = parse_toml(version.source, version).get("wording", {})
    return wording.get("consent", CONSENT).split() == CONSENT.split()


@transaction.atomic
def version_launch(version: Version, *, confirmed: bool, by: User | None) -> None:
    """Open the newest version, or one that was paused or closed, to participants."""
    study = study_lock(version.study_id)
    current = study.versions.filter(pk=version.pk).first()
    if current is None or (current.state != Version.State.DRAFT and current != study.launched):
        raise InputError(f"{version} has been replaced by a newer build. Launch that one.")
    if (concerns := launch_concerns(current)) and not confirmed:
        raise InputError("\n".join([*concerns, "Nothing was launched. To launch anyway, confirm with --yes."]))
    study.versions.exclude(pk=version.pk).exclude(state=Version.State.DRAFT).update(state=Version.State.CLOSED)
    version.state, version.launched_at = Version.State.OPEN, current.launched_at or timezone.now()
    version.save(update_fields=["state", "launched_at"])
    Campaign.of(version)
    audit.record(by, study, f"Launched version {version.number}.")


@transaction.atomic
def study_stop(study: Study, state: str, *, by: User | None) -> Version:
    """Pause or close: nobody new gets in, and those under way can finish."""
    version = study_lock(study.pk).launched
    if version is None:
        raise InputError(f"{study} has not been launched, so there is nothing to stop.")
    version.state = state
    version.save(update_fields=["state"])
    audit.record(by, study, f"Version {version.number} is {state}.")
    return version


def participants_delete(participants: QuerySet[Participant], progress: Progress = silent) -> None:
    """A few at a time: outside a transaction, that keeps nobody in a live study waiting for the database."""
    ids = list(participants.values_list("pk", flat=True))
    for first in range(0, len(ids), DELETED_AT_ONCE):
        progress("Removing the earlier pilot", first / len(ids))
        batch = ids[first : first + DELETED_AT_ONCE]
        with transaction.atomic():
            trials_delete(batch)
            Participant.objects.filter(pk__in=batch).delete()


def draft_discard(study: Study) -> None:
    """A draft has met only previews and simulated participants, so nothing is lost with it."""
    if draft := study.versions.filter(state=Version.State.DRAFT).first():
        folders = [draft.stimuli_folder, *(job.folder for job in draft.jobs.exclude(files=[]))]
        draft.jobs.update(files=[])
        draft.participants.all().delete()
        draft.delete()
        storage.delete_after_commit(folders)


def study_lock(study_id: int) -> Study:
    """Arrivals, launches and builds of one study take turns. SQLite has one writer anyway."""
    return Study.objects.select_for_update(no_key=True).get(pk=study_id)
