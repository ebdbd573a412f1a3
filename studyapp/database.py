"""Creating and migrating the database on first use, and refusing one that is not fit for use."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock, ReadWriteLock

from ml_core.errors import InputError

ADVISORY_LOCK = int.from_bytes(b"setwise")
# Until a restore ends, the database may lack its files, or show as owed what has been paid since the backup.
RESTORE_UNFINISHED = settings.HOME / "restore-unfinished"


class UnusableDatabase(InputError):
    """It can be reached, but only a restore or an upgrade makes it fit for use."""


def database_prepare() -> None:
    if RESTORE_UNFINISHED.exists():
        raise UnusableDatabase("A restore has not finished. If it was stopped, run it again with --overwrite.")
    database_migrate()


def database_migrate() -> None:
    try:
        with damage_explained(), _migration_lock():
            executor = MigrationExecutor(connection)
            known = executor.loader.disk_migrations
            if any(name not in known for name in executor.loader.applied_migrations if name[0] == "studyapp"):
                raise UnusableDatabase("The database was last used by a newer Setwise. Upgrade this one.")
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise InputError(f"The database cannot be opened ({error}). Check DATABASE_URL and SETWISE_HOME.") from None


@contextmanager
def damage_explained() -> Iterator[None]:
    """SQLite finds damage only when it reads the page, which can be at any point of a command."""
    try:
        yield
    except DatabaseError as error:
        if not getattr(error.__cause__, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise
        raise UnusableDatabase(
            f"The database in {settings.HOME} is damaged ({error}). Copy that folder if you may need to salvage "
            "answers from it, then run: setwise restore BACKUP --overwrite"
        ) from None


def home_lock() -> ReadWriteLock:
    """Servers and workers share it, and a restore needs it alone. A damaged database cannot say who is running."""
    return ReadWriteLock(settings.HOME / ".running.lock")


@contextmanager
def _migration_lock() -> Iterator[None]:
    """Machines that start together may share nothing but the database."""
    if connection.vendor == "sqlite":
        with FileLock(settings.HOME / ".migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])
