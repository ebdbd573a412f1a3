"""A version's life after its build: launched, paused and closed."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from ml_core.errors import InputError, suggestion
from ml_core.options import parse_toml
from studyapp import audit
from studyapp.design.wording import CONSENT
from studyapp.models import Campaign, Study, Version


def study_named(name: str) -> Study:
    if study := Study.objects.filter(name=name).first():
        return study
    known = Study.objects.values_list("name", flat=True)
    remedy = suggestion(name, known) if known else "Build one with `setwise build`, or check SETWISE_HOME."
    raise InputError(f'There is no study called "{name}". {remedy}')


def version_numbered(study: Study, number: int) -> Version:
    if version := study.versions.filter(number=number).first():
        return version
    raise InputError(f"{study} has no version {number}. Its newest is {study.newest.number}.")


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
    earlier = version.study.launched
    if earlier and earlier.state != Version.State.CLOSED:
        concerns.append(
            f"Version {earlier.number} will close to new participants. Those under way can finish it, "
            "and its answers are never pooled with the new version's."
        )
    if earlier and earlier.state != Version.State.OPEN:
        concerns.append(
            f"This freezes the draft, version {version.number}, and version {earlier.number} can then never open "
            f"again. To open version {earlier.number} instead, use Open again on its page in the admin, or: "
            f"setwise launch {version.study} --study-version {earlier.number}"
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
    if study.hidden or current is None or (current.state != Version.State.DRAFT and current != study.launched):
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


def study_lock(study_id: int) -> Study:
    """Arrivals, launches and builds of one study take turns. SQLite has one writer anyway."""
    return Study.with_hidden.select_for_update(no_key=True).get(pk=study_id)
