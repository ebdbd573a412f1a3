"""Stored folders come and go with the rows that name them, even when a process is killed between the two.

A folder is recorded as loose before it is written, and again in the transaction that deletes its row. Only recorded
folders are ever swept, so opening the wrong database can never empty the storage.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.utils import timezone

from ml_core.errors import InputError
from studyapp.models.jobs import COMMAND_STOPPED, SILENCE, Job, LooseFolder
from studyapp.storage import temporary
from studyapp.storage.files import delete_folder

# Another machine's lease cannot be seen from here. Without a job to go by, its folder is left alone for this long.
DISTANT_LEASE = timedelta(days=1)

logger = logging.getLogger(__name__)


@contextmanager
def new_folder(folder: str, *, job: Job | None = None) -> Iterator[None]:
    """Write `folder` in this block. Unless a `keep` is committed, it is deleted when the block or the process ends."""
    for stale in LooseFolder.objects.filter(folder=folder):  # a restored database gives out job numbers again
        _delete(stale)
    with temporary.lease() as lease:
        loose = LooseFolder.objects.create(folder=folder, lease=lease, job_id=job.pk if job else None)
        try:
            yield
        finally:
            if LooseFolder.objects.filter(pk=loose.pk).exists():
                _delete(loose)


def keep(folder: str) -> None:
    """Call it in the transaction that saves the row which names a new folder."""
    kept, _ = LooseFolder.objects.filter(folder=folder).exclude(lease="").delete()
    if not kept:
        raise InputError("This work was silent for so long that its files were removed. Run it again.")


def keep_for(job: Job, folder: str) -> None:
    """The folder outlasts any crash of the job, and is deleted once the job has ended."""
    LooseFolder.objects.create(folder=folder, job_id=job.pk)


def discard(folders: Iterable[str]) -> None:
    """Call it in the transaction that deletes the rows which name them. The next sweep deletes the files."""
    LooseFolder.objects.bulk_create(LooseFolder(folder=folder) for folder in folders)


def being_written(folder: str) -> bool:
    return LooseFolder.objects.filter(folder=folder).exclude(lease="").exists()


def sweep() -> None:
    """Delete the scratch space and the loose folders that no live process or job needs."""
    live, abandoned = temporary.leases()
    if abandoned:
        _killed_commands_fail(abandoned)
    for loose in LooseFolder.objects.exclude(lease__in=live).order_by("pk"):
        if loose.lease in abandoned or not _needed(loose):
            _delete(loose)
    for name in abandoned:
        temporary.lease_remove(name)
    temporary.stray_files_remove()


def _killed_commands_fail(abandoned: set[str]) -> None:
    """A worker's job is run again, but nobody takes over a command's, and until it ends it keeps its files."""
    theirs = LooseFolder.objects.filter(lease__in=abandoned).values("job_id")
    Job.objects.filter(pk__in=theirs, queue=Job.Queue.HERE).fail(COMMAND_STOPPED)


def _needed(loose: LooseFolder) -> bool:
    """By a job, or by a process on another machine."""
    if loose.job_id is None:
        return bool(loose.lease) and timezone.now() - loose.created_at < DISTANT_LEASE
    job = Job.objects.filter(pk=loose.job_id).only("state", "heard_at").first()
    if job is None:
        return False
    still_stopping = bool(loose.lease) and timezone.now() - job.heard_at < SILENCE
    return job.active or still_stopping


def _delete(loose: LooseFolder) -> None:
    row = LooseFolder.objects.filter(pk=loose.pk)
    if not row.update(lease="", job_id=None):  # from now on nobody can keep it, unless someone just has
        return
    try:
        delete_folder(loose.folder)
    except Exception as error:  # a bucket that is out of reach is no reason to fail a withdrawal
        logger.warning("%s was not deleted (%s). The next sweep tries again.", loose.folder, error)
    else:
        row.delete()
