"""Handing out the files that a job left."""

import zipfile
from shutil import copyfileobj

from django.core.files.storage import default_storage
from django.http import FileResponse, Http404

from studyapp import storage
from studyapp.models import Job

# A report quotes participants, so it may run nothing and fetch nothing.
REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def job_file(job: Job, name: str) -> FileResponse:
    if name not in job.files:
        raise Http404
    file = default_storage.open(f"{job.folder}/{name}")
    return FileResponse(
        file, as_attachment=not name.endswith(".html"), headers={"Content-Security-Policy": REPORT_POLICY}
    )


def job_zip(job: Job) -> FileResponse:
    if not job.files:
        raise Http404
    packed = storage.scratch_file()  # the response closes it
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in job.files:
            with (
                default_storage.open(f"{job.folder}/{name}") as file,
                archive.open(name, "w", force_zip64=True) as member,
            ):
                copyfileobj(file, member)
    packed.seek(0)
    simulated = "-simulated" if job.arguments.get("simulated") else ""
    return FileResponse(packed, as_attachment=True, filename=f"{job.study}-{job.kind}{simulated}.zip")
