"""Writing a backup while a study runs."""

import json
import os
import zipfile
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from ml_core.errors import InputError
from ml_core.progress import Progress, silent
from studyapp import storage
from studyapp.backups.databases import database_dump
from studyapp.backups.inventory import Owner, expected_names, holds_data, named_folders
from studyapp.backups.layout import DATABASE, FILES, FORMAT, MANIFEST
from studyapp.models.remnants import purge_deleted

TRIES = 3


def backup_write(path: Path, progress: Progress = silent, *, allow_missing: bool = False) -> list[str]:
    """The file appears only when it is whole, and only its owner can read it. Returns the files that it lacks."""
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or remove it.")
    if not holds_data():  # as when a scheduled backup runs in another folder
        raise InputError(f"{settings.HOME} holds no data, so nothing was backed up. Check SETWISE_HOME.")
    try:
        with storage.scratch(within=path.parent) as beside:
            draft = beside / "backup.zip"
            draft.touch(mode=0o600)
            missing = _write_consistent(draft, progress)
            if missing and not allow_missing:
                raise InputError(
                    f"Nothing was backed up, because storage lacks {len(missing):,} of the files that the database "
                    f"names, such as {missing[0]}. Check SETWISE_STORAGE_URL and {settings.MEDIA_ROOT}. If they are "
                    "lost, --allow-missing saves the answers and the rest."
                )
            with draft.open("r+b") as file:  # Windows cannot flush a file that is open for reading only
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
    return missing


def _write_consistent(path: Path, progress: Progress) -> list[str]:
    """Start again if the folders that the database names change under it. Stored files are only ever deleted whole."""
    for _ in range(TRIES):
        folders = named_folders()
        with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
            _add_database(archive, progress)
            if named_folders().keys() != folders.keys():
                continue
            missing = _add_files(archive, folders, progress)
            archive.writestr(MANIFEST, _manifest())
        if folders.keys() <= named_folders().keys():
            return missing
    raise InputError("Studies kept being built or deleted during the backup. Try again when that has stopped.")


def _add_database(archive: zipfile.ZipFile, progress: Progress) -> None:
    progress("Copying the database", 0)
    with storage.scratch() as local:
        database_dump(local / DATABASE)
        purge_deleted()  # a withdrawal could not, while the copy was being read
        archive.write(local / DATABASE, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)


def _add_files(archive: zipfile.ZipFile, folders: dict[str, Owner], progress: Progress) -> list[str]:
    """Returns those that are missing."""
    missing = []
    for done, (folder, owner) in enumerate(folders.items()):
        try:
            with storage.local_folder(folder) as local:
                expected = expected_names(owner, local)
                names = storage.names_in(local)
                for at, name in enumerate(names):
                    progress("Copying the files", (done + at / len(names)) / len(folders))
                    archive.write(local / name, f"{FILES}/{folder}/{name}")
            missing += [f"{folder}/{name}" for name in sorted(expected.difference(names))]
        except FileNotFoundError:  # it is being deleted
            missing.append(folder)
    return missing


def _manifest() -> str:
    manifest = {
        "format": FORMAT,
        "database": connection.vendor,
        "migrations": sorted(MigrationLoader(connection).applied_migrations),
        "secret_key": None if os.environ.get("SETWISE_SECRET_KEY") else settings.SECRET_KEY,
        "taken_at": timezone.now().isoformat(timespec="seconds"),
    }
    return json.dumps(manifest)
