"""Release 0.1.0 kept copies of what had been erased, and whatever a killed process had half written."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import migrations

ANSWERS_FILE = "unaided-answers.csv"
FOLLOW_UP_TITLE = re.compile(r"(.+), version (\d+), with its people's answers")
EXCLUDED = "Excluded from the analysis"


def unlink_copied_answers(apps: Any, _: object) -> None:
    """A follow-up's data set now names the version whose answers it stands for, and holds none itself."""
    Dataset, Job, Version = (apps.get_model("studyapp", name) for name in ("Dataset", "Job", "Version"))
    follow_ups = list(Job.objects.filter(kind="follow-up", state="done").order_by("pk"))
    made_by = {}
    for job in follow_ups:
        if build := Job.objects.filter(pk=job.result["next_job"]).first():
            made_by[build.dataset_id] = job
    imports = list(Job.objects.filter(kind="import"))
    same_name = [job for job in imports if ANSWERS_FILE in job.arguments["files"].values()]
    titles = {job.result.get("dataset"): job.arguments["name"] for job in imports}

    for dataset in Dataset.objects.filter(roles__expert=ANSWERS_FILE):
        job = made_by.get(dataset.pk)
        if job is None:  # a later copy of such a data set, or a researcher's own file of that name
            if any(upload.created_at <= dataset.created_at for upload in same_name):
                continue
            if title := FOLLOW_UP_TITLE.fullmatch(dataset.name or titles.get(dataset.pk, "")):
                versions = Version.objects.filter(study__name=title[1], number=title[2]).values_list("pk", flat=True)
                earlier = [
                    job for job in follow_ups if job.version_id in versions and job.ended_at <= dataset.created_at
                ]
                job = earlier[-1] if earlier else None
        dataset.answers_of_id = job.version_id if job else None
        dataset.answers_until = job.ended_at if job else dataset.created_at
        dataset.save(update_fields=["answers_of", "answers_until"])

        folder = f"datasets/{dataset.key.hex}"
        if default_storage.exists(f"{folder}/manifest.json"):
            with default_storage.open(f"{folder}/manifest.json") as file:
                copy = json.load(file)["files"][ANSWERS_FILE]
            default_storage.save(f"{folder}/{copy}", ContentFile(b"id,label\n"))


def erase_reasons(apps: Any, _: object) -> None:
    """Those given for excluding people who have since withdrawn, or whose study has been deleted."""
    Participant, Study, Job, LooseFolder = (
        apps.get_model("studyapp", name) for name in ("Participant", "Study", "Job", "LooseFolder")
    )
    withdrawn = Participant.objects.filter(status="withdrawn")
    gone = {
        (str(study), f"{'p' if kind == 'person' else kind}{number}-{serial:04}")
        for study, kind, number, serial in withdrawn.values_list("study", "kind", "version__number", "serial")
    }
    studies = {str(pk) for pk in Study.objects.values_list("pk", flat=True)}
    for entry in apps.get_model("admin", "LogEntry").objects.filter(change_message__contains=f": {EXCLUDED}: "):
        who = entry.change_message.partition(": ")[0]
        if entry.object_id not in studies or (entry.object_id, who) in gone:
            entry.change_message = f"{who}: {EXCLUDED}. The reason has been erased."
            entry.save(update_fields=["change_message"])

    with_reasons = withdrawn.exclude(exclusion_reason="")
    exports = Job.objects.filter(version__in=with_reasons.values("version"), arguments__simulated=False)
    for job in exports.exclude(files=[]):  # made since the withdrawal, so they quote the reason
        LooseFolder.objects.create(folder=f"jobs/{job.pk}/{job.attempt}")
    exports.update(files=[])
    with_reasons.update(exclusion_reason="")


def mark_unfinished_pilots(apps: Any, _: object) -> None:
    for version in apps.get_model("studyapp", "Version").objects.only("pk"):
        present = version.participants.filter(kind="simulated").count()
        last = version.jobs.filter(kind="simulate", state="done").order_by("ended_at").last()
        if present and (last is None or last.result["participants"] != present):
            version.pilot_unfinished = True
            version.save(update_fields=["pilot_unfinished"])


def record_loose_folders(apps: Any, _: object) -> None:
    """For the next sweep. A bucket is not searched, because a copy of this database may be using it too."""
    Dataset, Job, LooseFolder, TrainedModel, Version = (
        apps.get_model("studyapp", name) for name in ("Dataset", "Job", "LooseFolder", "TrainedModel", "Version")
    )
    if not Job.objects.exists():  # a new database knows nothing of the files that are there
        return
    named = {
        *(f"datasets/{key.hex}" for key in Dataset.objects.values_list("key", flat=True)),
        *(f"stimuli/{key.hex}" for key in Version.objects.values_list("key", flat=True)),
        *(f"models/{digest}" for digest in TrainedModel.objects.values_list("digest", flat=True)),
    }
    found: set[str] = set()
    for job in Job.objects.all():
        if job.files:
            named.add(f"jobs/{job.pk}/{job.attempt}")
        if job.kind in ("export", "report"):
            found |= {f"jobs/{job.pk}/{attempt}" for attempt in range(1, job.attempt + 1)}
        for folder in (job.arguments.get("folder"), "/".join(job.checkpoint.split("/")[:2])):
            if folder:  # an upload or a checkpoint, which lasts as long as its job
                named.add(folder)
                LooseFolder.objects.create(folder=folder, job_id=job.pk)
    if not settings.REMOTE_STORAGE:
        root = Path(settings.MEDIA_ROOT)
        for pattern in ("datasets/*", "stimuli/*", "models/*", "uploads/*", "checkpoints/*", "jobs/*/*"):
            found |= {path.relative_to(root).as_posix() for path in root.glob(pattern) if path.is_dir()}
    LooseFolder.objects.bulk_create(LooseFolder(folder=folder) for folder in sorted(found - named))


def name_workdirs(apps: Any, _: object) -> None:
    """So that training which was cut short can still resume. A follow-up's folder holds answers, and is swept."""
    Job = apps.get_model("studyapp", "Job")
    for job in Job.objects.exclude(state="done").filter(dataset__answers_until=None):
        if job.kind == "experiment":
            job.workdir = hashlib.sha256(f"{job.arguments['key']}/{job.arguments['run']}".encode()).hexdigest()
        elif job.checkpoint:
            job.workdir = job.checkpoint.split("/")[1]
        job.save(update_fields=["workdir"])


def overwrite_remnants(apps: Any, schema_editor: Any) -> None:
    """SQLite may hold old bytes of erased rows in the unused parts of its pages."""
    withdrawals = apps.get_model("studyapp", "Participant").objects.filter(status="withdrawn")
    deletions = apps.get_model("admin", "LogEntry").objects.filter(change_message__startswith="Deleted, with ")
    if schema_editor.connection.vendor == "sqlite" and (withdrawals.exists() or deletions.exists()):
        schema_editor.execute("VACUUM")
        schema_editor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class Migration(migrations.Migration):
    atomic = False  # VACUUM cannot run in a transaction. Each other step has its own, and is safe to repeat

    dependencies = [("studyapp", "0004_erasure"), ("admin", "0003_logentry_add_action_flag_choices")]

    operations = [
        migrations.RunPython(unlink_copied_answers, atomic=True),
        migrations.RunPython(erase_reasons, atomic=True),
        migrations.RunPython(mark_unfinished_pilots, atomic=True),
        migrations.RunPython(record_loose_folders, atomic=True),
        migrations.RunPython(name_workdirs, atomic=True),
        migrations.RunPython(overwrite_remnants),
    ]
